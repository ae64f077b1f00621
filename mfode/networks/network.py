"""Networks, in which each vertex learns whom to call.

A uniformly drawn vertex calls a neighbour, who calls a neighbour of its own. If the call is
returned, both draws gain the reward of the edge. All draws come from one table of weights.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mfode.errors import InputError
from mfode.model.model import Model
from mfode.model.moves import Chance, Choice
from mfode.model.payoffs import Payoff
from mfode.model.tables import NumberTable, is_symbolic, to_number
from mfode.model.weight_table import WeightTable
from mfode.networks.graph_input import GraphLimits, convert_graph

if TYPE_CHECKING:
    import networkx

# The table of weights has an entry for each pair of vertices.
NETWORK_LIMITS = GraphLimits("network", max_vertices=1_000, max_edges=100_000)


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """The graph of a network model. Its numbers are fractions or sympy expressions.

    Attributes
    ----------
    vertices : tuple
    edges : array [edge, end]
        Indices into `vertices`. Each edge is listed once, with the smaller index first, in
        lexicographic order.
    prior : array [vertex]
        The probability that each vertex is the first caller.
    rewards, initial : arrays [edge]
    table_name : str
        The name of the symmetric table of weights, ``[vertex, vertex]``.
    """

    vertices: tuple[Any, ...]
    edges: NDArray[np.intp]
    prior: NDArray[Any]
    rewards: NDArray[Any]
    initial: NDArray[Any]
    table_name: str

    @cached_property
    def w(self) -> NDArray[Any]:
        """The coefficient of each edge in the field: its reward times its two ends' priors."""
        return self.rewards * self.prior[self.edges].sum(axis=1)

    def select_edges(self, table: NDArray[Any]) -> NDArray[Any]:
        """Return the entries ``[..., edge]`` of an array ``[..., vertex, vertex]``."""
        return table[..., self.edges[:, 0], self.edges[:, 1]]

    def to_table(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the symmetric array ``[..., vertex, vertex]`` with `values` ``[..., edge]``."""
        size, (tails, heads) = len(self.vertices), self.edges.T
        table = np.zeros((*values.shape[:-1], size, size), values.dtype)
        table[..., tails, heads] = table[..., heads, tails] = values
        return table

    def to_networkx(self) -> "networkx.Graph":
        """Return the graph, with each edge's reward as its ``weight``."""
        import networkx as nx

        graph = nx.empty_graph(self.vertices)
        for (first, second), reward in zip(self.edges, self.rewards, strict=True):
            graph.add_edge(self.vertices[first], self.vertices[second], weight=reward)
        return graph

    def __repr__(self) -> str:
        return f"<Network of {len(self.vertices):,} vertices and {len(self.edges):,} edges>"


def make_network_model(graph: Any, *, initial: Any = 1, weight: str | None = "weight") -> Model:
    """Build the model in which each vertex of `graph` learns which neighbour to call.

    A uniformly drawn ``caller`` draws a neighbour, the ``callee``, who draws a neighbour of its
    own, the ``reply``. If that is the caller, both draws gain the edge's reward. They come from one
    table, ``links``, which stays symmetric.

    Parameters
    ----------
    graph : networkx.Graph
        An undirected graph without self-loops or isolated vertices.
    initial : number
        The initial weight of every edge.
    weight : str or None
        The edge attribute that holds the rewards. An edge without it has the reward 1.

    Examples
    --------
    >>> import networkx
    >>> print(make_network_model(networkx.petersen_graph()))
    network on Petersen Graph
    """
    arrays = convert_graph(graph, weight, NETWORK_LIMITS)
    if arrays.is_directed:
        raise InputError(
            "a network must be undirected: convert it with graph.to_undirected(), or add "
            ":directed=false to the name of its file"
        )
    initial = to_number(initial, "initial")
    if not is_symbolic(initial) and initial <= 0:
        raise InputError(f"initial must be positive, not {initial}")
    vertices, (tails, heads), rewards = arrays.vertices, arrays.edges.T, arrays.weights
    # A pair without an edge is never drawn. It has the first reward, so equal rewards are constant.
    is_edge, reward_codes = np.zeros((2, len(vertices), len(vertices)), np.intp)
    is_edge[tails, heads] = is_edge[heads, tails] = 1
    reward_codes[tails, heads] = reward_codes[heads, tails] = rewards.codes
    pair, is_returned = ("caller", "callee"), np.eye(len(vertices), dtype=np.intp)
    links = WeightTable("links", NumberTable.from_codes(pair, (Fraction(0), initial), is_edge))
    caller = Chance("caller", vertices)
    callee = Choice("callee", vertices, [caller], weights=links["caller", "callee"])
    reply = Choice("reply", vertices, [callee], weights=links["callee", "reply"])
    factors = (
        NumberTable.from_codes(("caller", "reply"), (Fraction(0), Fraction(1)), is_returned),
        NumberTable.from_codes(pair, rewards.values, reward_codes),
    )
    settings = {} if rewards.values == (1,) else {"rewards": rewards}
    settings |= {} if initial == 1 else {"initial": initial}
    model = Model([caller, callee, reply], Payoff(factors), f"network on {arrays.name}")
    return model.with_settings(**settings)


def find_network(model: Model) -> Network | None:
    """Return the network that `model` describes, whatever its moves are named, or None."""
    if not _has_network_moves(model):
        return None
    caller, (callee, reply) = model.chances[0], model.choices
    initial = callee.initial
    if callee.allowed.diagonal().any() or not np.array_equal(initial.codes, initial.codes.T):
        return None
    rewards = _find_rewards(model)
    if rewards is None:
        return None
    edges = np.argwhere(np.triu(callee.allowed))
    forward, backward = tuple(edges.T), tuple(edges.T[::-1])
    edge_rewards, prior = rewards[forward], caller.probabilities.exact
    is_positive = all(is_symbolic(value) or value > 0 for value in {*edge_rewards, *prior})
    if not (is_positive and np.array_equal(edge_rewards, rewards[backward])):
        return None
    edge_initials = np.array(initial.values, object)[initial.codes[forward]]
    return Network(caller.values, edges, prior, edge_rewards, edge_initials, reply.weights.name)


def _has_network_moves(model: Model) -> bool:
    if len(model.moves) != 3 or model.choices != model.moves[1:] or not model.has_one_payoff:
        return False
    caller, (callee, reply) = model.moves[0], model.choices
    return (
        callee.dims == callee.subscripts == (caller.name, callee.name)
        and reply.dims == (callee.name, reply.name)
        and model.urn_owners[reply.name] is callee
        and caller.labels == callee.labels == reply.labels
    )


def _find_rewards(model: Model) -> NDArray[Any] | None:
    """Return the payoffs ``[caller, callee]`` of returned calls, or None if any other is paid."""
    caller, callee, reply = model.names
    size = model.moves[0].size
    indices = {caller: np.arange(size)[:, None], callee: np.arange(size)}
    indices[reply] = indices[caller]
    allowed = model.choices[0].allowed
    rewards: Any = np.ones(np.count_nonzero(allowed), object)
    pays_only_returns = False
    for factor in model.payoff.factors:
        codes = np.broadcast_to(factor.codes[tuple(map(indices.get, factor.moves))], (size, size))
        rewards = rewards * np.array(factor.values, object)[codes[allowed]]
        if {caller, reply} <= {*factor.moves}:
            is_paid = factor.where(lambda payoff: payoff != 0).nonzero()
            callers, replies = [is_paid[factor.moves.index(name)] for name in (caller, reply)]
            pays_only_returns |= np.array_equal(callers, replies)
    table = np.zeros((size, size), object)
    table[allowed] = rewards
    return table if pays_only_returns else None

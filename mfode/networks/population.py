"""Populations, in which the agents at the vertices of a graph play a sender-receiver game.

A directed edge is drawn. Its tail, the *speaker*, plays the sender, and its head, the *hearer*,
plays the receiver. Each agent has urns of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mfode.errors import InputError
from mfode.model.game import Game, as_model
from mfode.model.model import Model
from mfode.model.moves import Chance, Choice, Lookup, Move, replace_move
from mfode.model.tables import NumberTable
from mfode.model.weight_table import WeightTable
from mfode.networks.graph_input import GraphLimits, convert_graph

if TYPE_CHECKING:
    import networkx

POPULATION_LIMITS = GraphLimits("population", max_vertices=100_000, max_edges=500_000)

_PAIRING_MOVES = ("edge", "speaker", "hearer")
_SHARED_TABLE_NAME = "lexicon"


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    """The graph of a population model, and the game that its agents play.

    Attributes
    ----------
    agents : tuple
    pairs : array [edge, end]
        The speaker and the hearer of each value of the move ``edge``, as indices into `agents`.
        An undirected edge is listed in both directions.
    game : Model
        The game of one pair, with the first agent's initial weights.
    """

    agents: tuple[Any, ...]
    pairs: NDArray[np.intp]
    game: Model

    @cached_property
    def edges(self) -> NDArray[np.intp]:
        """The distinct edges ``[edge, end]`` without direction, with the smaller index first."""
        keys = np.unique(np.sort(self.pairs, axis=1) @ [len(self.agents), 1])
        return np.stack(np.divmod(keys, len(self.agents)), axis=1)

    @property
    def is_directed(self) -> bool:
        """Whether some edge is drawn in only one direction."""
        return len(self.pairs) < 2 * len(self.edges)

    def to_networkx(self) -> "networkx.Graph":
        """Return the undirected graph of the agents."""
        import networkx as nx

        graph = nx.empty_graph(self.agents)
        graph.add_edges_from((self.agents[i], self.agents[j]) for i, j in self.edges)
        return graph

    def __repr__(self) -> str:
        return f"<Population of {len(self.agents):,} agents that play the {self.game}>"


def make_population_model(
    graph: Any, game: Game | Model, shared: bool = False, *, weight: str | None = None
) -> Model:
    """Build the model in which the neighbours in `graph` play `game` with one another.

    The moves are ``edge``, a directed edge; its tail ``speaker`` and its head ``hearer``; and then
    the moves of `game`, whose first choice is the speaker's and whose second is the hearer's.

    Parameters
    ----------
    graph : networkx.Graph or networkx.DiGraph
        A graph without self-loops or isolated vertices. An undirected edge has both directions.
    game : Game or Model
        A game with two choices: a sender's, and then a receiver's.
    shared : bool
        Whether each agent has one table by state and signal, ``lexicon``, and sends with its rows
        and receives with its columns. By default it has separate tables to send and to receive.
    weight : str, optional
        The edge attribute in proportion to which edges are drawn; an edge without it has the
        weight 1. By default edges are drawn uniformly, and if their ``weight`` differs, the
        model's heading says so.

    Examples
    --------
    >>> import networkx
    >>> model = make_population_model(networkx.cycle_graph(10), Game(2, 2), shared=True)
    >>> model.weight_tables
    {'lexicon': <WeightTable lexicon by speaker, state, signal>}
    """
    game = as_model(game)
    _check_game(game)
    arrays = convert_graph(graph, weight or "weight", POPULATION_LIMITS)
    pairs, frequencies = arrays.edges, arrays.weights
    if not arrays.is_directed:
        pairs = np.stack([pairs, pairs[:, ::-1]], axis=1).reshape(-1, 2)
    is_weighted = len(frequencies.values) > 1
    is_uniform = weight is None or not is_weighted
    weights = frequencies.exact.repeat(len(pairs) // len(arrays.edges))
    edge = Chance("edge", len(pairs), None if is_uniform else weights / weights.sum())
    speaker = Lookup("speaker", arrays.vertices, pairs[:, 0], [edge])
    hearer = Lookup("hearer", arrays.vertices, pairs[:, 1], [edge])
    moves: dict[str, Move] = {move.name: move for move in (edge, speaker, hearer)}
    agents = dict(zip(game.choices, (speaker, hearer), strict=True))
    tables = _index_lexicon(game, speaker) if shared else {}
    for move in game.moves:
        if isinstance(move, Chance):
            moves[move.name] = replace_move(move, moves)
            continue
        sees = [agents[move], *(moves[seen.name] for seen in move.sees)]
        initial = None if shared else _repeat_for_agents(move.initial, agents[move])
        options: Any = {"weights": tables.get(move.name), "invention": move.invention}
        moves[move.name] = Choice(move.name, move.values, sees, initial, move.payoff, **options)
    name = f"population that plays the {game.name or 'game'} on {arrays.name}"
    settings: dict[str, Any] = dict(game.settings) | ({"shared": "true"} if shared else {})
    if is_weighted:
        settings["frequencies"] = "uniform" if is_uniform else frequencies
    return Model(moves.values(), game.payoff, name).with_settings(**settings)


def find_population(model: Model) -> Population | None:
    """Return the population that `model` describes, or None."""
    if model.names[:3] != _PAIRING_MOVES or len(model.choices) != 2:
        return None
    edge, speaker, hearer, *game_moves = model.moves
    if not (isinstance(speaker, Lookup) and isinstance(hearer, Lookup)):
        return None
    agents = dict(zip(model.choices, (speaker, hearer), strict=True))
    observed = [move.dims[isinstance(move, Choice) :] for move in game_moves]
    payoff_moves = [payoff.moves for payoff in (model.payoff, *model.payoffs.values())]
    if (
        speaker.sees != (edge,)
        or hearer.sees != (edge,)
        or speaker.labels != hearer.labels
        or any(choice.sees[:1] != (agent,) for choice, agent in agents.items())
        or set(_PAIRING_MOVES) & set().union(*observed, *payoff_moves)
    ):
        return None
    moves: dict[str, Move] = {}
    for move in game_moves:
        if isinstance(move, Chance):
            moves[move.name] = replace_move(move, moves)
            continue
        sees = [moves[seen.name] for seen in move.sees[1:]]
        initial = NumberTable.from_codes(move.dims[1:], move.initial.values, move.initial.codes[0])
        moves[move.name] = Choice(
            move.name, move.values, sees, initial, move.payoff, invention=move.invention
        )
    pairs = np.stack([speaker.indices, hearer.indices], axis=1)
    return Population(speaker.values, pairs, Model(moves.values(), model.payoff))


def _check_game(game: Model) -> None:
    if len(game.choices) != 2:
        raise InputError(
            f"a population plays a game with two choices, a sender's and a receiver's, and the "
            f"{game} has {len(game.choices)}"
        )
    if game.has_shared_weights:
        raise InputError(
            f"the choices of the {game} share weights: give each its own, and pass shared=True"
        )
    for name in set(_PAIRING_MOVES).intersection(game.names):
        raise InputError(f"a population has its own move {name!r}: rename that of the {game}")


def _index_lexicon(game: Model, speaker: Lookup) -> dict[str, Any]:
    """Return the argument ``weights`` of each choice of `game`, if an agent has one table."""
    signal, act = game.choices
    if game.has_invention:
        raise InputError(f"the {game} invents options, which needs separate tables: omit shared")
    if len(signal.sees) != 1 or len(act.sees) != 1 or act.shape != signal.shape[::-1]:
        raise InputError(
            f"shared=True needs one table by state and signal, but {signal.name} has the shape "
            f"{signal.shape} and {act.name} has {act.shape}, which is not its transpose"
        )
    if not np.array_equal(signal.initial.exact, act.initial.exact.T):
        raise InputError(
            f"shared=True needs the initial weights of {act.name} to be the transpose of those "
            f"of {signal.name}"
        )
    lexicon = WeightTable(_SHARED_TABLE_NAME, _repeat_for_agents(signal.initial, speaker))
    return {
        signal.name: lexicon[("speaker", *signal.dims)],
        act.name: lexicon[("hearer", *act.dims[::-1])],
    }


def _repeat_for_agents(table: NumberTable, agent: Lookup) -> NumberTable:
    codes = np.broadcast_to(table.codes, (agent.size, *table.shape))
    return NumberTable((agent.name, *table.moves), table.values, codes)

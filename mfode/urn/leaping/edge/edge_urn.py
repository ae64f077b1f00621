"""The urn that the edge leap simulates: the paper's game, or a network on any graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.graphs.edge_lists import NO_EDGE, index_edges, list_complete_edges
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.networks.network import Network
from mfode.urn.leaping.records import EDGE, NO_STAR, VERTEX, IncidenceList, StructArray

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class EdgeUrn:
    """One weight for each edge of a graph.

    A round starts at a vertex, which draws one of its edges. It succeeds if the other end draws the
    same edge. In a game the states come first among the vertices, and only they start rounds.

    Attributes
    ----------
    source : Game or Model
    ends : array [edge, end]
    prior : array
        The probability of starting at each vertex that can start a round.
    rewards, initial : arrays [edge]
    edge_indices : dict of arrays
        For each urn owner of the model, the edge that each of its weights belongs to.
    """

    source: Game | Model
    ends: NDArray[np.intp]
    prior: Floats
    has_uniform_prior: bool
    rewards: Floats
    initial: Floats
    edge_indices: dict[str, NDArray[np.intp]]

    @classmethod
    def from_game(cls, game: Game) -> "EdgeUrn":
        """Return the urn of `game`, whose edges are in row-major order."""
        indices = np.arange(game.initial_array.size).reshape(game.shape)
        ends = list_complete_edges(*game.shape)
        rewards, initial = game.reward_array.ravel(), game.initial_array.ravel()
        edge_indices = {"signal": indices, "act": indices.T}
        return cls(
            game, ends, game.prior_array, game.has_uniform_prior, rewards, initial, edge_indices
        )

    @classmethod
    def from_network(cls, model: Model, network: Network) -> "EdgeUrn":
        """Return the urn of the `network` that `model` describes."""
        indices = {model.choices[0].name: index_edges(len(network.vertices), network.edges)}
        prior, rewards, initial = (
            array.astype(float) for array in (network.prior, network.rewards, network.initial)
        )
        is_uniform = len(set(network.prior)) == 1
        return cls(model, network.edges, prior, is_uniform, rewards, initial, indices)

    def expand_to_urns(self, values: Floats) -> dict[str, Floats]:
        """Return the arrays by urn owner that hold the `values` ``[..., edge]``, and else 0."""
        return {
            name: np.where(indices == NO_EDGE, 0.0, values[..., indices])
            for name, indices in self.edge_indices.items()
        }

    def select_edges(self, urns: dict[str, Floats]) -> Floats:
        """Invert `expand_to_urns`."""
        name, indices = next(iter(self.edge_indices.items()))
        edges, positions = np.unique(indices, return_index=True)
        entries: Any = (..., *np.unravel_index(positions[edges != NO_EDGE], indices.shape))
        return urns[name][entries]

    def build_records(self) -> tuple[StructArray, StructArray, IncidenceList]:
        """Return the edge and vertex records at the initial weights, and their incidence list."""
        degrees = np.bincount(self.ends.ravel())
        priors = np.pad(self.prior, (0, len(degrees) - len(self.prior)))[self.ends]
        edges = np.zeros(len(self.ends) + 1, EDGE)
        edges["state"][:-1], edges["signal"][:-1] = self.ends.T
        edges["prior"][:-1] = priors.sum(axis=1)
        edges["reverse_share"][:-1] = priors[:, 1] / priors.sum(axis=1)
        edges["reward"][:-1] = self.rewards
        edges["initial"][:-1] = edges["weight"][:-1] = self.initial
        edges["centre"] = NO_STAR
        edges["in_bulk"][-1] = True
        vertices = np.zeros(len(degrees), VERTEX)
        vertices["first_edge"], vertices["end_edge"] = degrees.cumsum() - degrees, degrees.cumsum()
        incidence = self.ends.ravel().argsort(kind="stable") // 2
        return edges, vertices, incidence.astype(np.uint32)

"""Solutions of the paper's mean-field ODE dx/dt = F(x), equation (6)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfode.base.formatting import format_quantity
from mfode.model import formulas
from mfode.model.game import Game
from mfode.ode.flow_base import MeanFieldFlow, format_range
from mfode.process.game import EdgeProcess
from mfode.process.state import Array, Arrays

# Measures read the weights at no more than this total, so that their shares remain finite.
_MAX_TOTAL_WEIGHT = 1e300


@dataclass(frozen=True, eq=False, repr=False)
class Flow(MeanFieldFlow):
    """Solutions of the mean-field ODE. Leading axes ``...`` are those of the starts.

    Attributes
    ----------
    process : EdgeProcess
    x : array [..., time, states, signals]
        The points, each on the simplex and on the face of its start.
    times, rounds : array [..., time]
        The ODE's time, and the number of rounds that the urn takes to get there in the mean.
    total_weight : array [..., time]
        The urn's total weight T in the mean. Like `rounds`, it is infinite past 1e308.
    """

    default_measure = "H"

    process: EdgeProcess
    x: Array
    total_weight: Array

    @property
    def game(self) -> Game:
        """The game."""
        return self.process.source

    @cached_property
    def urns(self) -> Arrays:
        """The weights that `x` represents, by table. They are infinite past 1e308."""
        total = self.total_weight[..., None, None]
        return _split_edges(np.multiply(self.x, total, out=np.zeros_like(self.x), where=self.x > 0))

    @cached_property
    def strategies(self) -> Arrays:
        """The probability of each option in each urn, by choice; 0 in an urn with no weight."""
        return _compute_strategies(self.x)

    @cached_property
    def H(self) -> Array:
        """The communication potential, which is non-decreasing (Proposition 4.1)."""
        return self.measure("H")

    @cached_property
    def p(self) -> Array:
        """The derivative of H in the ODE's time."""
        return self.measure("p")

    def __repr__(self) -> str:
        first, last = (
            format_range(formulas.compute_potential(self.x[..., index, :, :], self.game.w_array))
            for index in (0, -1)
        )
        start_count = self.times[..., 0].size
        return (
            f"Flow of the {self.game} from {format_quantity(start_count, 'start')}: "
            f"H goes from {first} to {last} by time {format_range(self.times[..., -1])}"
        )

    def _read_weights(self, block: slice) -> Arrays:
        total = np.minimum(self.total_weight.flat[block], _MAX_TOTAL_WEIGHT)
        return _split_edges(self._read_points(block) * total[:, None, None])

    def _read_strategies(self, block: slice) -> Arrays:
        return _compute_strategies(self._read_points(block))

    def _read_points(self, block: slice) -> Array:
        # numpy is slow along short axes, so the longest axis is made the innermost.
        x = self._select_block(self.x, block)
        return np.asfortranarray(x) if len(x) > x.shape[-1] else x


def _split_edges(weights: Array) -> Arrays:
    return {"signal": weights, "act": weights.mT}


def _compute_strategies(x: Array) -> Arrays:
    strategies = {}
    for name, weights in _split_edges(x).items():
        totals = weights.sum(axis=-1, keepdims=True)
        strategies[name] = weights / np.where(totals > 0, totals, 1)
    return strategies

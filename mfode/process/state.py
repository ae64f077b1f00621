"""The state of a batch of runs, as a measure reads it."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.model.model import Model
from mfode.model.payoffs import Payoff

Array = NDArray[Any]
Arrays = dict[str, Array]


class Tally(NamedTuple):
    """A running total of `payoff`, accumulated separately for each value combination of `moves`."""

    moves: tuple[str, ...]
    payoff: Payoff
    dtype: type = np.float64

    def get_shape(self, model: Model) -> tuple[int, ...]:
        """Return the shape of one run's totals."""
        return tuple(model[name].size for name in self.moves)

    def count_entries(self, model: Model) -> int:
        """Return the number of one run's totals."""
        return math.prod(self.get_shape(model))


class UrnState:
    """The urns of a batch of runs. Every array has the leading axes ``run``, or ``run, round``.

    Attributes
    ----------
    arrays : dict
        The saved arrays, which `UrnProcess.state_schema` describes.
    rounds : int or array
        The number of rounds played, or those numbers along the axis ``round``.
    """

    def __init__(
        self,
        arrays: Mapping[str, Array],
        rounds: Any,
        read_weights: Callable[[Mapping[str, Array]], Arrays],
        read_strategies: Callable[["UrnState"], Arrays],
    ) -> None:
        self.arrays, self.rounds = arrays, rounds
        self._read_weights, self._read_strategies = read_weights, read_strategies

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of the leading axes."""
        return len(next(iter(self.arrays.values()))), *np.shape(self.rounds)

    @cached_property
    def weights(self) -> Arrays:
        """The weights ``[..., information set, option]``, by the name of their table."""
        return self._read_weights(self.arrays)

    @cached_property
    def strategies(self) -> Arrays:
        """The probabilities ``[..., information set, option]``, by the name of their choice."""
        return self._read_strategies(self)

    def divide_by_rounds(self, total: Array) -> Array:
        """Return `total` divided by the rounds played; NaN before the first round."""
        return total / np.where(self.rounds == 0, np.nan, self.rounds)

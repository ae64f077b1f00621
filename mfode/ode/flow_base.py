"""The base classes of flows: their process, their measures by name, and their display."""

import html
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NoReturn

import numpy as np

from mfode.base.attributes import convert_property_errors
from mfode.errors import InputError
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.process.general import UrnProcess
from mfode.process.measure import Measure, resolve_measure_name
from mfode.process.state import Array, Arrays, UrnState
from mfode.rules.rule import Rule

# Measures are evaluated in blocks of this many entries, which fit the processor's cache.
_ENTRIES_PER_BLOCK = 2**15


class _FlowArrays(dict[str, Array]):
    """The `UrnState.arrays` of a flow, in which no rounds are played."""

    def __missing__(self, name: str) -> NoReturn:
        raise InputError(
            f"this measure reads the array {name!r} of simulated runs, which a flow does not "
            "have: use a measure of the strategies or the weights"
        )


class _FlowState(UrnState):
    """A `block` of the points of some solutions, along one leading axis."""

    def __init__(self, block: slice, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._block = block

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of the leading axis."""
        return (self._block.stop - self._block.start,)


@convert_property_errors
@dataclass(frozen=True, eq=False, repr=False)
class Solutions(ABC):
    """Solutions of an ODE. Leading axes ``...`` are those of the starts."""

    # The measure that plots show unless another is named, and what their time axis calls the ODE.
    default_measure: ClassVar[str]
    equation_name: ClassVar[str] = "ODE"

    process: UrnProcess
    times: Array

    @property
    @abstractmethod
    def strategies(self) -> Arrays:
        """The probabilities ``[..., time, information set, option]``, by choice."""

    @property
    def game(self) -> Game | Model:
        """The game or the model."""
        return self.process.source

    @property
    def measures(self) -> dict[str, Measure]:
        """The definitions of the measures, by name: those of the process that need no history."""
        return {
            name: measure
            for name, measure in self.process.measures.items()
            if not (name.startswith("cumulative_") or measure.is_sampled)
        }

    def measure_name(self, name: str | None = None) -> str:
        """Return the key of `measures` that `name` refers to. None is the default measure."""
        return resolve_measure_name(name or self.default_measure, self.measures, "this flow has")

    def measure(self, name: str | None = None) -> Array:
        """Return one of `measures` along each solution, as an array ``[..., time]``."""
        measure = self.measures[self.measure_name(name)]
        step = max(1, _ENTRIES_PER_BLOCK // max(self.process.entry_count, measure.temporary_size))
        values = np.empty(math.prod(self._shape))
        for first in range(0, len(values), step):
            block = slice(first, min(first + step, len(values)))
            values[block] = measure.evaluate(self._make_state(block))
        return values.reshape(self._shape)

    @cached_property
    def expected_payoff(self) -> Array:
        """The mean payoff of a round played at each point."""
        return self.measure("expected_payoff")

    @cached_property
    def expected_success(self) -> Array:
        """The probability that a round of a `Game` succeeds at each point."""
        return self.measure("expected_success")

    def get_shared_axis(self) -> tuple[Array, bool]:
        """Return the sample times that all starts share, and whether they are numbers of rounds."""
        return self.times.reshape(-1, self.times.shape[-1])[0], False

    def plot(self: Any, **options: Any) -> Any:
        """Draw the solutions against time, with `mfode.plots.flow_curves`."""
        from mfode import plots

        return plots.flow_curves(self, **options)

    def _repr_html_(self) -> str:
        return html.escape(repr(self))

    @property
    def _shape(self) -> tuple[int, ...]:
        """The axes ``[..., time]`` of a measure."""
        return self.times.shape

    def _select_block(self, array: Array, block: slice) -> Array:
        """Return a `block` of the points of `array`, with the axes of `_shape` flattened."""
        return array.reshape(-1, *array.shape[len(self._shape) :])[block]

    def _make_state(self, block: slice) -> UrnState:
        return _FlowState(
            block,
            _FlowArrays(self._read_arrays(block)),
            self._read_rounds(block),
            lambda _: self._read_weights(block),
            lambda _: self._read_strategies(block),
        )

    def _read_arrays(self, block: slice) -> Arrays:
        return {}

    def _read_strategies(self, block: slice) -> Arrays:
        return {name: self._select_block(array, block) for name, array in self.strategies.items()}

    @abstractmethod
    def _read_weights(self, block: slice) -> Arrays:
        """Return the weights at a `block` of the flattened points, by table."""

    def _read_rounds(self, block: slice) -> Array | None:
        return None


@dataclass(frozen=True, eq=False, repr=False)
class MeanFieldFlow(Solutions):
    """Solutions of the mean-field ODE of a process."""

    rounds: Array

    @property
    def rule(self) -> Rule:
        """The rule."""
        return self.process.rule

    def get_shared_axis(self) -> tuple[Array, bool]:
        """Return the sample times that all starts share, and whether they are numbers of rounds."""
        times, _ = super().get_shared_axis()
        if (self.times == times).all():
            return times, False
        return self.rounds.reshape(-1, len(times))[0], True

    def _read_rounds(self, block: slice) -> Array:
        return self.rounds.flat[block]


def format_range(values: Array) -> str:
    """Return the range of `values`, or their one value."""
    low, high = f"{np.min(values):.4g}", f"{np.max(values):.4g}"
    return low if low == high else f"{low}–{high}"

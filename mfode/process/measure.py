"""The `Measure` class, and the parsing of measure names and thresholds."""

import math
import reprlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mfode.base.numbers import to_fraction
from mfode.errors import InputError
from mfode.process.state import Array, UrnState

Range = tuple[float, float]

# The relative rounding error of a measure that is a sum over many entries.
_ROUNDING_ERROR = 4e-15
_BOUNDS_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Measure:
    """A number for each run, such as its expected payoff.

    Parameters
    ----------
    title : str
        Its name in tables and on axes.
    function : function of an `UrnState`
        It returns an array with the state's leading axes.
    bounds : (float, float), or a function that returns them
        The scale on which the measure lies. A threshold outside it raises `InputError`.
    find_maximum : function, optional
        It returns the maximum value that any strategies attain, which plots mark.
    find_range : function, optional
        It returns tighter bounds, which give the mean a narrower interval.
    axis_label : str, optional
        Its name on axes, instead of `title`. It may hold matplotlib's mathematics.
    is_summarized, is_swept : bool
        Whether summaries show the measure, and whether sweeps report it.
    is_sampled : bool
        Whether `function` gives a probability, and the measure is the share of test rounds in which
        an event of that probability happens.
    temporary_size : int
        The number of floats that `function` needs for each run and round, besides the weights.

    Examples
    --------
    >>> first_act = Measure("first act", lambda state: state.strategies["act"][..., 0, 0], (0, 1))
    >>> first_act.range
    (0, 1)
    """

    title: str
    function: Callable[[UrnState], Array]
    bounds: Range | Callable[[], Range] = (-math.inf, math.inf)
    _: KW_ONLY
    find_maximum: Callable[[], float] | None = None
    find_range: Callable[[], Range] | None = None
    axis_label: str | None = None
    is_summarized: bool = True
    is_swept: bool = True
    is_sampled: bool = False
    temporary_size: int = 0

    @cached_property
    def maximum(self) -> float | None:
        """The maximum value that any strategies attain, or None if it is not known."""
        return self.find_maximum() if self.find_maximum else None

    @cached_property
    def range(self) -> Range:
        """The tightest known bounds that hold for every run."""
        if self.find_range:
            return self.find_range()
        low, high = self.get_bounds()
        return low, high if self.maximum is None else self.maximum

    def evaluate(self, state: UrnState) -> Array:
        """Return the values in `state`, unless their shape is wrong or they are out of `bounds`."""
        values = np.asarray(self.function(state))
        if values.shape != state.shape:
            raise InputError(
                f"the measure {self.title!r} returned shape {values.shape}, not {state.shape}: "
                "keep the state's leading axes, as in array[..., 0, 0] or array.sum(axis=(-2, -1))"
            )
        # Bounds that a function computes can cost more than the measure, so are not checked.
        low, high = (-math.inf, math.inf) if callable(self.bounds) else self.bounds
        out_of_bounds_values = values[
            (values < low - _BOUNDS_TOLERANCE) | (values > high + _BOUNDS_TOLERANCE)
        ]
        if out_of_bounds_values.size:
            raise InputError(
                f"the measure {self.title!r} returned {out_of_bounds_values[0]:.12g}, "
                f"outside its bounds {low:g} to {high:g}: correct its function or its bounds"
            )
        return values

    def get_bounds(self) -> Range:
        """Return `bounds` as numbers."""
        return self.bounds() if callable(self.bounds) else self.bounds


def resolve_measure_name(
    name: str, measure_names: Collection[str], message_prefix: str = "there is"
) -> str:
    """Return the member of `measure_names` that `name` denotes.

    ``"expected"`` is ``"expected_success"``, or ``"expected_payoff"`` where there is no success.
    The error message starts with `message_prefix`.
    """
    spelling = str(name).strip().replace(" ", "_").replace("-", "_")
    for key in (str(name), spelling, f"{spelling}_success", f"{spelling}_payoff"):
        if key in measure_names:
            return key
    raise InputError(
        f"{message_prefix} no measure {reprlib.repr(name)}; choose from {', '.join(measure_names)}"
    )


def parse_threshold(value: Any, measures: Iterable[Measure]) -> float:
    """Return `value` as a threshold, unless it is outside the bounds of all of `measures`."""
    threshold, measures = float(to_fraction(value, "threshold")), list(measures)
    lows, highs = zip(*(measure.get_bounds() for measure in measures), strict=True)
    low, high, title = min(lows), max(highs), measures[0].title
    if is_above(np.array(threshold), high) or is_above(np.array(low), threshold):
        span = f"is at least {low:g}" if high == math.inf else f"lies from {low:g} to {high:g}"
        is_percentage = title.endswith("success") and 1 < threshold <= 100
        hint = f"; for {threshold:g}%, give {threshold / 100:g}" if is_percentage else ""
        raise InputError(f"{title} {span}, so the threshold cannot be {threshold:.12g}{hint}")
    return threshold


def is_above(values: Array, threshold: float) -> Array:
    """Return whether each value exceeds `threshold` by more than rounding.

    So 0.2 + 0.2 + 0.2 is not above 0.6. Rules that end in pure strategies often give such ties.
    """
    return values > threshold + _ROUNDING_ERROR * abs(threshold)

"""Means and shares over runs, with their confidence intervals."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from numpy.typing import NDArray

from mfode.base.formatting import count_significant_digits, format_interval_name, format_run_count
from mfode.base.intervals import compute_mean_interval, compute_wilson_interval
from mfode.base.table import ShownAsTable, Table
from mfode.process import Measure


@dataclass(frozen=True, repr=False)
class Estimate:
    """A `value` estimated from `runs` runs, with its interval [`low`, `high`] at `confidence`."""

    name: str
    value: float
    low: float
    high: float
    confidence: float
    runs: int

    def to_dict(self) -> dict[str, Any]:
        """Return the estimate as JSON data, with None in place of NaN or infinity."""
        return {
            key: None if x != x or x in (math.inf, -math.inf) else x
            for key, x in asdict(self).items()
        }

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        if math.isnan(self.low):
            return f"{self.name}: {self.value:.4g} (no interval)"
        digit_count = count_significant_digits(self.low, self.high, minimum=4)
        value, low, high = (f"{x:.{digit_count}g}" for x in (self.value, self.low, self.high))
        interval = f"{format_interval_name(self.confidence)} {low} to {high}"
        return f"{self.name}: {value} ({interval}, {format_run_count(self.runs)})"


class Estimates(ShownAsTable, dict[str, Estimate]):
    """An `Estimate` for each signal, by its name."""

    def table(self) -> Table:
        """Return a table with one row for each signal."""
        rows = [
            (name, estimate.runs, estimate.value, estimate.low, estimate.high)
            for name, estimate in self.items()
        ]
        intervals = format_interval_name(next(iter(self.values())).confidence)
        caption = f"Mean information in each signal, in the runs that send it, with {intervals}s"
        return Table(("signal", "runs", "bits", "low", "high"), rows, caption)


def estimate_share(name: str, hit_count: int, run_count: int, confidence: float) -> Estimate:
    """Estimate the share `hit_count` / `run_count`, with Wilson's interval."""
    low, high = compute_wilson_interval(hit_count, run_count, confidence)
    return Estimate(name, hit_count / run_count, float(low), float(high), confidence, run_count)


def estimate_mean(measure: Measure, values: NDArray[Any], confidence: float) -> Estimate:
    """Estimate the mean of `measure` from its `values`."""
    name, run_count = f"mean {measure.title}", len(values)
    if not run_count:
        return Estimate(name, math.nan, math.nan, math.nan, confidence, 0)
    mean = float(values.mean())
    squared_deviations = ((values - mean) ** 2).sum()
    low, high = compute_mean_interval(
        mean, squared_deviations, run_count, measure.range, confidence
    )
    return Estimate(name, mean, float(low), float(high), confidence, run_count)

"""The exponent of the power law by which a measure converges to its limit.

The points along one run depend on each other, so the error that a regression reports would be far
too small. Each run therefore gets an exponent of its own, by least squares on logarithmic axes,
and the interval comes from the spread between the runs, which are independent.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mfode.base.formatting import format_count, format_interval_name, format_run_count
from mfode.base.intervals import compute_mean_interval, compute_normal_quantile
from mfode.base.numbers import to_count, to_fraction
from mfode.base.table import ShownAsTable, Table
from mfode.errors import InputError
from mfode.process.state import Array
from mfode.urn.measures.estimates import Estimate
from mfode.urn.measures.general import make_read_only
from mfode.urn.measures.record import Record

_DEFAULT_ROUND_RATIO = 100
_MIN_FIT_POINTS = 4
_ROUNDING_TOLERANCE = 1e-14
_SPACING_TOLERANCE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Convergence(ShownAsTable):
    """A fit of distance = c n^(-a) to each run, after n rounds.

    Attributes
    ----------
    quantity : str
        The distance in words: that from the limit, or the change between recorded rounds.
    between : (int, int)
        The first and last rounds that were used.
    rounds, distances : array
        The points that were fitted; `distances` is ``[run, round]``.
    confidence : float
    """

    quantity: str
    between: tuple[int, int]
    rounds: Array
    distances: Array
    confidence: float

    @property
    def exponents(self) -> Array:
        """Each run's a."""
        return self._fit_exponents(slice(None))

    @property
    def exponent(self) -> Estimate:
        """The mean of a over the runs. It describes the fitted rounds, and is not a forecast."""
        return self._estimate_mean("all these rounds", self.exponents)

    @property
    def drift(self) -> Estimate:
        """The exponent a in the later half of the rounds, minus that in the earlier half."""
        earlier, later = self._fit_halves()
        return self._estimate_mean("later minus earlier", later - earlier, minimum=-1)

    @property
    def is_drifting(self) -> bool:
        """Whether the interval of `drift` excludes 0, so that no single power law fits."""
        return self.drift.low > 0 or self.drift.high < 0

    def table(self) -> Table:
        """Return the mean exponent over all the fitted rounds, and over each half of them."""
        halves = map(self._estimate_mean, ("earlier half", "later half"), self._fit_halves())
        rows = [
            tuple(estimate.to_dict()[key] for key in ("name", "value", "low", "high"))
            for estimate in (self.exponent, *halves, self.drift)
        ]
        first, last = map(format_count, self.between)
        caption = (
            f"The {self.quantity} shrinks like n^(-a) from round {first} to {last}: the mean of a "
            f"over {format_run_count(len(self.distances))}, with "
            f"{format_interval_name(self.confidence)}s."
        )
        if self.is_drifting:
            caption += " The exponent is still changing, so it is not that of the limit."
        return Table(("fitted to", "exponent a", "low", "high"), rows, caption)

    def plot(self, ax: Any = None) -> Any:
        """Draw the distances and the fitted power, on logarithmic axes."""
        from mfode import plots

        return plots.convergence_fit(self, ax=ax)

    def _fit_exponents(self, part: slice) -> Array:
        return -np.polyfit(np.log(self.rounds[part]), np.log(self.distances[:, part]).T, 1)[0]

    def _fit_halves(self) -> tuple[Array, Array]:
        middle = len(self.rounds) // 2
        return self._fit_exponents(slice(middle)), self._fit_exponents(slice(middle, None))

    def _estimate_mean(self, part: str, values: Array, minimum: float = 0) -> Estimate:
        """Estimate the mean of `values`, allowing for rare runs anywhere from `minimum` to 1.

        An exponent is 0 in a run that has stalled, and 1 where a wrong weight has stopped growing.
        """
        run_count, mean = len(values), float(values.mean())
        bounds = values.min(initial=minimum), values.max(initial=1)
        low, high = compute_mean_interval(
            mean, run_count * values.var(), run_count, bounds, self.confidence
        )
        return Estimate(part, mean, float(low), float(high), self.confidence, run_count)


def fit_convergence(
    record: Record, measure: str | None, confidence: float, limit: Any, between: Any
) -> Convergence:
    """Fit a power law to each run in `record`; see `Runs.convergence`."""
    compute_normal_quantile(confidence)
    title = record.process.get_measure(measure).title
    is_selected = _select_fit_rounds(record.rounds, between)
    rounds, values = record.rounds[is_selected], record.measure(measure)[:, is_selected]
    span = int(rounds[0]), int(rounds[-1])
    if limit is None:
        quantity, (rounds, distances) = f"change in {title}", _compute_changes(rounds, values)
    else:
        quantity = f"distance of {title} from its limit"
        distances = abs(values - _parse_limits(limit, len(record))[:, None])
    is_degenerate = ~(distances > _ROUNDING_TOLERANCE * abs(values).max(axis=1, keepdims=True))
    if is_degenerate.any():
        first = format_count(round(rounds[is_degenerate.any(axis=0)][0]))
        raise InputError(
            f"no power fits, because in {format_run_count(int(is_degenerate.any(axis=1).sum()))} "
            f"the {quantity} is 0, undefined or lost in rounding, first near round {first}: choose "
            "other rounds with between=, or other runs with runs[mask]"
        )
    return Convergence(
        quantity, span, make_read_only(rounds), make_read_only(distances), confidence
    )


def _select_fit_rounds(rounds: Array, between: Any) -> Array:
    if between is None:
        between = int(rounds[-1]) // _DEFAULT_ROUND_RATIO, int(rounds[-1])
    if np.shape(between) != (2,):
        raise InputError(f"between takes the first and the last round to fit, not {between!r}")
    first, last = (to_count(end, "an entry of between", minimum=0) for end in between)
    is_selected = (max(first, 1) <= rounds) & (rounds <= last)
    if is_selected.sum() <= _MIN_FIT_POINTS:
        raise InputError(
            f"a fit needs {_MIN_FIT_POINTS + 1} recorded rounds, and from {first:,} to {last:,} "
            f'there are {is_selected.sum()}: simulate with record="log", or widen between='
        )
    return is_selected


def _compute_changes(rounds: Array, values: Array) -> tuple[Array, Array]:
    """Return the changes over steps of equal ratio, since the others are not comparable."""
    steps = np.diff(np.log(rounds))
    is_evenly_spaced = abs(steps / np.median(steps) - 1) <= _SPACING_TOLERANCE
    if is_evenly_spaced.sum() < max(_MIN_FIT_POINTS, len(steps) / 2):
        raise InputError(
            "without limit=, the recorded rounds must be evenly spaced on a logarithmic scale: "
            'simulate with record="log"'
        )
    return rounds[1:][is_evenly_spaced], abs(np.diff(values))[:, is_evenly_spaced]


def _parse_limits(limit: Any, run_count: int) -> Array:
    if np.shape(limit) not in ((), (run_count,)):
        raise InputError(
            f"limit has shape {np.shape(limit)}: give one limit, or one for each of the "
            f"{format_run_count(run_count)}"
        )
    limits = np.ravel(limit)
    if limits.dtype.kind == "f":
        return limits
    return np.array([float(to_fraction(entry, "limit")) for entry in limits.tolist()])

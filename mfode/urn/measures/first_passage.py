"""First-passage times: the rounds that the runs take to exceed a threshold.

A run is observed only at the recorded rounds, and one that has not passed by the last of them is
*censored*: its time is only known to be longer. All are censored at the same round, so the plain
share that has passed is the Kaplan-Meier estimate, and a quantile is an order statistic.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfode.base.formatting import format_count, format_interval_name, format_run_count
from mfode.base.intervals import compute_normal_quantile, compute_wilson_interval
from mfode.base.numbers import to_fraction
from mfode.base.table import ShownAsTable, Table
from mfode.errors import InputError
from mfode.process.measure import is_above, parse_threshold
from mfode.process.state import Array
from mfode.urn.measures.general import make_read_only
from mfode.urn.measures.record import Record

_DEFAULT_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Quantile:
    """The time that a `share` of the runs take. Infinity means "beyond the record".

    Attributes
    ----------
    share : float
    after, by : float
        That share had passed `by` this recorded round, but not at the one before, `after`.
    low, high : float
        An interval for the quantile of all possible runs. It assumes no form of distribution, and
        is widened outwards to recorded rounds.
    """

    share: float
    after: float
    by: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Passage(ShownAsTable):
    """The times at which runs were first observed to pass a threshold.

    Attributes
    ----------
    event : str
        A description of the threshold condition.
    times : array
        Each run's recorded round, or infinity if it is censored.
    rounds : array
        The recorded rounds.
    fell_back : int
        The number of runs that passed, but were not above the threshold at the last of them.
    confidence : float
    """

    event: str
    times: Array
    rounds: Array
    fell_back: int
    confidence: float

    @property
    def censored(self) -> Array:
        """Whether each run had still not passed at the last recorded round."""
        return np.isinf(self.times)

    @property
    def median(self) -> Quantile:
        """The time that half of the runs take."""
        return self.quantile(0.5)

    @property
    def remark(self) -> str:
        """A sentence with the numbers of censored runs and of runs that fell below again."""
        censored, last = int(self.censored.sum()), format_count(int(self.rounds[-1]))
        suffix = f", and {self.fell_back:,} had passed but fallen back" * bool(self.fell_back)
        return (
            f"Of {format_run_count(len(self.times))}, {censored:,} had not passed by round "
            f"{last}{suffix}."
        )

    def quantile(self, share: Any) -> Quantile:
        """Return the time that a `share` of all the runs take, including the censored ones."""
        from scipy.stats import binom

        q, run_count = to_fraction(share, "share"), len(self.times)
        if not 0 < q < 1:
            raise InputError(f"the share must lie strictly between 0 and 1, not {share}")
        # The k-th time is at index k, between the bounds that hold for any run.
        ordered = np.concatenate([[0], np.sort(self.times), [np.inf]])
        tail = (1 - self.confidence) / 2
        low_rank, high_rank = binom.ppf([tail, 1 - tail], run_count, float(q)).astype(int)
        by, low, high = map(float, ordered[[math.ceil(q * run_count), low_rank, high_rank + 1]])
        return Quantile(
            float(q), self._find_previous_round(by), by, self._find_previous_round(low), high
        )

    def table(self, shares: Any = _DEFAULT_SHARES) -> Table:
        """Return the quantiles. A cell is empty where the time lies beyond the record."""
        rows = [
            (q.share, *(int(n) if n < math.inf else None for n in (q.after, q.by, q.low, q.high)))
            for q in map(self.quantile, shares)
        ]
        caption = f"Rounds until {self.event}, with {format_interval_name(self.confidence)}s. "
        caption += self.remark
        if any(None in row for row in rows):
            caption += " An empty cell is beyond the record."
        return Table(("share of runs", "after round", "by round", "low", "high"), rows, caption)

    def distribution(self) -> Table:
        """Return the share that had passed by each recorded round, with Wilson's interval."""
        run_count = len(self.times)
        passed = np.searchsorted(np.sort(self.times), self.rounds, "right")
        columns = (
            self.rounds,
            passed,
            passed / run_count,
            *compute_wilson_interval(passed, run_count, self.confidence),
        )
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        caption = (
            f"Runs by the round until {self.event}, with {format_interval_name(self.confidence)}s"
        )
        return Table(("round", "runs passed", "share", "low", "high"), rows, caption)

    def plot(self, ax: Any = None) -> Any:
        """Draw the share of the runs that had passed by each recorded round."""
        from mfode import plots

        return plots.passage_curve(self, ax=ax)

    def _find_previous_round(self, time: float) -> float:
        earlier = self.rounds[self.rounds < time]
        return float(earlier[-1]) if len(earlier) else 0.0


def compute_passage(
    record: Record, threshold: Any, measure: str | None, confidence: float, stay: bool
) -> Passage:
    """Compute the first-passage times of the runs in `record`; see `Runs.time_to`."""
    compute_normal_quantile(confidence)
    definition = record.process.get_measure(measure)
    level = parse_threshold(threshold, [definition])
    above = is_above(record.measure(measure), level)
    if stay:
        above = np.logical_and.accumulate(above[:, ::-1], axis=1)[:, ::-1]
    passed = above.any(axis=1)
    times = make_read_only(np.where(passed, record.rounds[above.argmax(axis=1)], np.inf))
    event = f"{definition.title} {'stays' if stay else 'is'} above {level:.12g}"
    return Passage(event, times, record.rounds, int((passed & ~above[:, -1]).sum()), confidence)

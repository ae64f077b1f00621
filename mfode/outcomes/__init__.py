"""Shares of trials by class, their intervals, and the comparison of several sources."""

from mfode.outcomes.comparison import Comparison, Row, compare
from mfode.outcomes.observed import observed_play
from mfode.outcomes.play import Play
from mfode.outcomes.series import ShareSeries, across
from mfode.outcomes.shares import Outcome, Outcomes, Source

__all__ = [
    "Comparison",
    "Outcome",
    "Outcomes",
    "Play",
    "Row",
    "ShareSeries",
    "Source",
    "across",
    "compare",
    "observed_play",
]

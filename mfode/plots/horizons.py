"""The empirical limit law as a function of the horizon."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from mfode.base.formatting import format_quantity
from mfode.errors import InputError
from mfode.outcomes import Outcomes, compare
from mfode.plots.bars import describe_selection, parse_max_rows
from mfode.plots.drawing import text
from mfode.plots.drawing.axes import add_legend, draw_estimate_curve, set_log_scale
from mfode.plots.drawing.style import create_axes, with_plot_style
from mfode.plots.drawing.validation import check_type


@with_plot_style
def limit_law_by_horizon(
    outcomes: Sequence[Outcomes], *, most: int = 4, ax: Axes | None = None
) -> Axes:
    """Draw the share of each limit graph, and of unsettled runs, against the number of rounds.

    Parameters
    ----------
    outcomes : list of Outcomes
        One for each horizon of one game. `Runs.extend` continues runs from one to the next.
    most : int
        The maximum number of separate limit graphs. The rarer ones share one curve.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    check_type(outcomes, "outcomes", (list, tuple), "a list with the outcomes at each horizon")
    for horizon_outcomes in outcomes:
        check_type(
            horizon_outcomes, "each item of outcomes", Outcomes, "the result of runs.outcomes()"
        )
    rounds = np.array([horizon_outcomes.rounds for horizon_outcomes in outcomes])
    if None in set(rounds) or len(set(rounds)) < max(2, len(rounds)):
        raise InputError(
            "outcomes must cover two or more horizons, each once, not the rounds "
            f"{reprlib.repr(rounds.tolist())}"
        )
    if rounds.min() == 0:
        raise InputError("outcomes includes round 0, which a log axis cannot show: omit it")
    if len({horizon_outcomes.game for horizon_outcomes in outcomes}) > 1:
        raise InputError("the outcomes must all be those of one game")
    comparison = compare([outcomes[index] for index in rounds.argsort()], parse_max_rows(most))
    nonempty_rows = [
        row for row in comparison.rows if any(outcome.count for outcome in row.outcomes)
    ]

    ax = ax or create_axes()
    entries = []
    for series_index, row in enumerate(nonempty_rows):
        estimates = np.transpose([outcome.estimate for outcome in row.outcomes])
        line = draw_estimate_curve(ax, np.sort(rounds), estimates, series_index)
        entries.append((line, text.wrap_clauses(row.label, 52)))
    set_log_scale(ax.xaxis, rounds)
    ax.set(xlabel="rounds $n$", ylabel="share of runs", ylim=(-0.03, 1.03))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    min_runs, max_runs = (
        extremum(horizon_outcomes.runs for horizon_outcomes in outcomes) for extremum in (min, max)
    )
    sizes = f"{min_runs:,} to " * (min_runs < max_runs) + format_quantity(max_runs, "run")
    noun = "Outcomes" if outcomes[0].pending is None else "Limit graphs"
    note = f"{noun} of {sizes}, with {comparison.intervals}. {describe_selection(comparison)}"
    add_legend(ax, entries, note.strip())
    return ax

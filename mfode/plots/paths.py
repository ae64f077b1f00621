"""H along single runs, and the limit that each one reaches (Theorems 2.1 and 2.3)."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from mfode.base.formatting import format_percentage, format_quantity
from mfode.base.numbers import to_count
from mfode.errors import InputError
from mfode.plots.curves import require_record, set_rounds_axis
from mfode.plots.drawing import text
from mfode.plots.drawing.axes import add_legend, draw_maximum_line
from mfode.plots.drawing.glyphs import build_captioned_glyphs, lay_out_class
from mfode.plots.drawing.style import GREY, NON_GRAPH_COLOURS, PAGE, create_axes, with_plot_style
from mfode.plots.drawing.validation import check_type

if TYPE_CHECKING:
    from mfode.outcomes import Outcomes
    from mfode.urn import Runs

# The minimum distance between the glyphs of two levels, as a fraction of the axis.
_MIN_LEVEL_GAP = 0.125
_LEADER_LENGTH = 11


@with_plot_style
def run_paths(
    runs: Runs, *, most: int = 300, outcomes: Outcomes | None = None, ax: Axes | None = None
) -> Axes:
    """Draw H along each run, coloured by the H of its limit graph (Theorems 2.1 and 2.3).

    Beside each level are its share of all the runs, and its most frequent limit graph. Runs
    outside the six most frequent levels are grey, like the unsettled ones.

    Parameters
    ----------
    runs : Runs
        Of the paper's rule, simulated with ``record=``.
    most : int
        How many runs to draw, from the first.
    outcomes : Outcomes, optional
        The outcomes of a larger simulation whose first runs are `runs`. They give the shares.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    record, round_mask = require_record(runs)
    drawn_count = min(len(runs), to_count(most, "most"))
    rounds, values = record.rounds[round_mask], record.H[:drawn_count, round_mask]
    game = runs.process.require_edge_weights("the glyphs of run_paths")
    outcomes = runs.outcomes() if outcomes is None else _check_outcomes_include_runs(outcomes, runs)
    outcomes_by_H = outcomes.by_H()
    maximum = runs.process.get_measure("H").maximum
    heights = np.array([values.min(), maximum, *outcomes_by_H], dtype=float)
    value_range = max(np.ptp(heights), 0.2 * heights.max())
    limits = heights.min() - 0.04 * value_range, heights.max() + 0.06 * value_range
    levels = sorted(list(outcomes_by_H)[: len(NON_GRAPH_COLOURS)], reverse=True)

    palette = dict(zip(levels, NON_GRAPH_COLOURS, strict=False))
    colours = np.full(outcomes.runs, GREY)
    for level, colour in palette.items():
        colours[outcomes_by_H[level].members] = colour
    ax = ax or create_axes(0.7 * PAGE, 2.7)
    _draw_paths(ax, rounds, values, colours[:drawn_count])
    set_rounds_axis(ax, rounds)
    is_reached = np.isclose(np.array(levels, dtype=float), heights[1]).any()
    entries = list(draw_maximum_line(ax, None if is_reached else maximum))
    ax.set_ylim(limits)
    ax.set_ylabel(text.get_measure_label("H"))

    modal_outcomes = {
        outcome.H: outcome for outcome in sorted(outcomes, key=lambda outcome: outcome.count)
    }
    layouts = [
        lay_out_class(modal_outcomes[level].support, game, numbered=False) for level in levels
    ]
    shares = [format_percentage(outcomes_by_H[level].share) for level in levels]
    label_heights = _separate_labels(levels, _MIN_LEVEL_GAP * value_range, limits[0])
    for level, label_height, canvas in zip(
        levels, label_heights, build_captioned_glyphs(layouts, shares), strict=True
    ):
        canvas.draw_in_margin(ax, "right", label_height, _LEADER_LENGTH)
        ax.annotate(
            "",
            (1, float(level)),
            (_LEADER_LENGTH, label_height),
            xycoords=ax.get_yaxis_transform(),
            textcoords=("offset points", "data"),
            arrowprops={"arrowstyle": "-", "color": palette[level], "lw": 0.6, "shrinkA": 0},
        )

    if grey_count := np.count_nonzero(colours == GREY):
        name = "unsettled" if len(levels) == len(outcomes_by_H) else "unsettled or at another level"
        share = format_percentage(int(grey_count) / outcomes.runs)
        entries.append((Line2D([], [], color=GREY, linewidth=0.6), f"{name}: {share}"))
    total = format_quantity(outcomes.runs, "run")
    sample = f"The first {drawn_count:,} of {total}" if drawn_count < outcomes.runs else total
    explanation = ""
    if levels:
        explanation = (
            " A run's colour shows the value of $H$ at which it ends. Beside each value are the"
            " most frequent limit graph there, and the share of all runs that end at that value."
        )
    add_legend(ax, entries, f"{sample}.{explanation}")
    return ax


def _check_outcomes_include_runs(outcomes: Outcomes, runs: Runs) -> Outcomes:
    from mfode.outcomes import Outcomes

    check_type(outcomes, "outcomes", Outcomes, "the result of runs.outcomes()")
    if (
        (outcomes.game, outcomes.rounds) != (runs.game, runs.rounds)
        or outcomes.runs < len(runs)
        or _get_limit_classes(outcomes, len(runs)) != _get_limit_classes(runs.outcomes(), len(runs))
    ):
        raise InputError("outcomes must come from a simulation whose first runs are `runs`")
    return outcomes


def _get_limit_classes(outcomes: Outcomes, count: int) -> dict[int, Any]:
    """Return the class of the limit graph of each settled run among the first `count`."""
    return {
        run: outcome.graph_class
        for outcome in outcomes
        for run in outcome.members[outcome.members < count].tolist()
    }


def _separate_labels(levels: list[Fraction], gap: float, min_height: float) -> list[float]:
    """Return heights near the decreasing `levels`, at least `gap` apart and `min_height` high."""
    steps = gap * np.arange(len(levels))
    offset_levels = np.minimum.accumulate(np.array(levels, dtype=float) + steps)
    return (np.maximum(offset_levels, min_height + gap * (len(levels) - 1)) - steps).tolist()


def _draw_paths(ax: Axes, rounds: Any, values: Any, colours: Any) -> None:
    # Grey goes underneath, and the rarer colours on top, where they can be seen.
    _, kinds, sizes = np.unique(colours, return_inverse=True, return_counts=True)
    order = np.lexsort([-sizes[kinds], colours != GREY])
    paths = np.stack([np.broadcast_to(rounds, values.shape), values], axis=-1)
    style: dict[str, Any] = {"linewidths": 0.45, "alpha": min(1, 6 / len(values) ** 0.5)}
    ax.add_collection(LineCollection(list(paths[order]), colors=list(colours[order]), **style))

"""Bar charts of the share of runs or starts in each limit graph or modal strategy profile."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mfode.base.formatting import format_percentage
from mfode.base.numbers import to_count
from mfode.outcomes import Comparison, Outcomes, Play, Row, compare
from mfode.outcomes.limit_graphs import LabelledLimit, Limit
from mfode.outcomes.network_graphs import StarCount
from mfode.outcomes.shares import UNSETTLED, describe_nearness
from mfode.plots.drawing import text
from mfode.plots.drawing.axes import add_legend
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.glyphs import build_captioned_glyphs, lay_out_class, should_number
from mfode.plots.drawing.graph_layout import lay_out_graph
from mfode.plots.drawing.network_glyphs import build_margin_glyphs, can_draw_glyphs, find_subgraph
from mfode.plots.drawing.strips import lay_out_strips
from mfode.plots.drawing.style import (
    BLACK,
    BLUE,
    COLUMN,
    NON_GRAPH_COLOURS,
    POINTS_PER_INCH,
    create_axes,
    get_small_font_size,
    tint_colour,
    with_plot_style,
)
from mfode.plots.drawing.validation import check_type

if TYPE_CHECKING:
    from mfode.ode import Basins

MAX_ROWS = 200

_COLOURS = (BLUE, *NON_GRAPH_COLOURS)
_LABEL_LINE_LENGTH = 34
_MIN_ROW_HEIGHT = 23
_MIN_BAR_AREA_WIDTH = 135
_MAX_STRIP_WIDTH = 230


@with_plot_style
def limit_law(outcomes: Outcomes, *, most: int = 10, ax: Axes | None = None) -> Axes:
    """Draw the share of runs in each limit graph or modal strategy profile, with its interval.

    Parameters
    ----------
    outcomes : Outcomes
        From `Runs.outcomes`. Unsettled runs get a bar of their own, and widen the other intervals.
    most : int
        The maximum number of separate limit graphs. Rarer ones share one bar, which counts them.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    check_type(outcomes, "outcomes", Outcomes, "the result of runs.outcomes()")
    comparison = compare([outcomes], parse_max_rows(most))
    ax = _draw_bars(comparison, ax)
    ax.set_xlabel(f"share of {text.format_powers(outcomes.source.sample)}")
    add_legend(ax, [], _build_note(comparison))
    return ax


@with_plot_style
def basin_shares(
    basins: Basins | Sequence[Basins],
    *,
    outcomes: Outcomes | None = None,
    most: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of starts in each basin, beside the urn's outcomes if they are given.

    Parameters
    ----------
    basins : Basins or list of Basins
        From `mfode.ode.basins` or `mfode.ode.replicator_basins`, for one game.
    outcomes : Outcomes, optional
        From `Runs.outcomes`, for the same game.
    most : int
        The maximum number of separate limit graphs. Rarer ones share one row, which counts them.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    from mfode.ode.basin_results import Basins, ModelBasins

    results: list[Any] = list(basins) if isinstance(basins, list | tuple) and basins else [basins]
    for result in results:
        check_type(result, "basins", (Basins, ModelBasins), "basins from mfode.ode")
    sources = [result.outcomes() for result in results]
    if outcomes is not None:
        check_type(outcomes, "outcomes", Outcomes, "the result of runs.outcomes()")
        sources.insert(0, outcomes)
    comparison = compare(sources, parse_max_rows(most))
    ax = _draw_bars(comparison, ax)
    trials = dict.fromkeys(f"{outcomes.source.trial}s" for outcomes in sources)
    ax.set_xlabel(f"share of {' or '.join(trials)}")
    names = [
        f"{text.format_name(result.source.name, 40)}, {text.format_powers(result.source.sample)}"
        for result in sources
    ]
    entries = zip(ax.containers[-len(sources) :], names, strict=True)
    add_legend(ax, list(entries), _build_note(comparison))
    return ax


def parse_max_rows(max_rows: Any) -> int:
    """Validate the argument ``most``, the number of limits that get their own row."""
    return to_count(max_rows, "most", maximum=MAX_ROWS)


def describe_selection(comparison: Comparison) -> str:
    """Return a sentence on how the limits were selected, or "" if all are shown."""
    if comparison.shown == comparison.classes:
        return ""
    noun = f"{comparison.sources[0].source.heading}s"
    return (
        f"Shown separately: the most frequent {comparison.shown:,} "
        f"of {comparison.classes:,} {noun}."
    )


def _build_note(comparison: Comparison) -> str:
    nearness = describe_nearness(comparison.sources)
    intervals = f"Lines are {comparison.intervals}."
    has_examples = any(
        isinstance(row.kind, StarCount) and _has_glyph(row) for row in comparison.rows
    )
    examples = "A picture shows one graph of its row." * has_examples
    return " ".join(filter(None, [nearness, examples, intervals, describe_selection(comparison)]))


def _draw_bars(comparison: Comparison, ax: Axes | None) -> Axes:
    rows, source_count = comparison.rows, len(comparison.sources)
    size = get_small_font_size()
    names = comparison.format_labels(
        lambda label: text.wrap_clauses(label, _LABEL_LINE_LENGTH),
        lambda label: text.format_name(label, _LABEL_LINE_LENGTH, max_lines=len(label)),
    )
    name_width, name_height = np.max([text.measure_text(name, size) for name in names], axis=0)
    margins = _draw_limits(rows, comparison.sources[0].game) | _draw_profiles(rows)
    margins |= _draw_subgraphs(rows)
    margin = max((canvas.right - canvas.left for canvas in margins.values()), default=0) + 10
    if ax is None:
        max_height = max((canvas.bottom - canvas.top for canvas in margins.values()), default=0)
        row_height = max(name_height + 5, max_height + 5, _MIN_ROW_HEIGHT, 9.5 * source_count + 6)
        width = max(COLUMN, (name_width + margin + _MIN_BAR_AREA_WIDTH) / POINTS_PER_INCH)
        ax = create_axes(width, (len(rows) * row_height + 42) / POINTS_PER_INCH)

    thickness = 0.5 if source_count == 1 else 0.82 / source_count
    table = np.array([[outcome.estimate for outcome in row.outcomes] for row in rows])
    for source_index, (shares, lows, highs) in enumerate(table.transpose(1, 2, 0)):
        row_positions = np.arange(len(rows)) + thickness * (source_index - (source_count - 1) / 2)
        colour = tint_colour(
            _COLOURS[source_index % len(_COLOURS)], 0.6 if source_count == 1 else 0.85
        )
        ax.barh(row_positions, shares, 0.9 * thickness, color=colour, linewidth=0)
        ax.hlines(row_positions, lows, highs, color=BLACK, linewidth=0.8, zorder=3)
        for row_y, share, high in zip(row_positions, shares, highs, strict=True):
            label_style: dict[str, Any] = {"textcoords": "offset points", "va": "center_baseline"}
            ax.annotate(format_percentage(share), (high, row_y), (3, 0), size=size, **label_style)
    ax.set(xlim=(0, min(1, 1.05 * table.max())), ylim=(len(rows) - 0.5, -0.5))
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if table.max() > 0.1 else 1))
    ax.set_yticks(range(len(rows)), names, linespacing=1.1)
    ax.tick_params(axis="y", length=0, pad=margin)
    for row_y, canvas in margins.items():
        canvas.draw_in_margin(ax, "left", row_y, 3)
    return ax


def _draw_limits(rows: Sequence[Row], game: Any) -> dict[int, Canvas]:
    """Draw the graph and the H of each row that is one limit."""
    limits = {
        row_index: row.kind for row_index, row in enumerate(rows) if isinstance(row.kind, Limit)
    }
    if not limits:
        return {}
    numbered = should_number(game)
    layouts = [
        lay_out_graph(limit.support, order="given")
        if isinstance(limit, LabelledLimit)
        else lay_out_class(limit.support, game, numbered=numbered)
        for limit in limits.values()
    ]
    captions = [text.format_potential(limit.H) for limit in limits.values()]
    return dict(
        zip(limits, build_captioned_glyphs(layouts, captions, numbered=numbered), strict=True)
    )


def _has_glyph(row: Row) -> bool:
    subgraph = find_subgraph(row.kind)
    return subgraph is not None and can_draw_glyphs(subgraph.network)


def _draw_subgraphs(rows: Sequence[Row]) -> dict[int, Canvas]:
    """Draw a subgraph of each row of a small network, and its H if it is a limit that has one."""
    drawn = {index: row for index, row in enumerate(rows) if _has_glyph(row)}
    if not drawn:
        return {}
    has_limits = rows[-1].label == UNSETTLED
    levels = [row.outcomes[0].H if has_limits else None for row in drawn.values()]
    captions = ["" if H is None else text.format_potential(H) for H in levels]
    subgraphs: list[Any] = [find_subgraph(row.kind) for row in drawn.values()]
    return dict(zip(drawn, build_margin_glyphs(subgraphs, captions), strict=True))


def _draw_profiles(rows: Sequence[Row]) -> dict[int, Canvas]:
    """Draw the payoff of each row with one modal strategy profile, and its strips if they fit."""
    profiles = {
        row_index: row.kind for row_index, row in enumerate(rows) if isinstance(row.kind, Play)
    }
    if not profiles:
        return {}
    layouts = lay_out_strips(
        next(iter(profiles.values())).kind.model,
        [profile.responses for profile in profiles.values()],
        [profile.favoured for profile in profiles.values()],
    )
    strips = dict(zip(profiles, layouts, strict=True))
    width = max(layout.width for layout in layouts)
    canvases = {row_index: Canvas() for row_index in profiles}
    for row_index, canvas in canvases.items():
        if width <= _MAX_STRIP_WIDTH:
            strips[row_index].draw(canvas, -width - 5, -strips[row_index].height / 2)
        canvas.add_text(
            0, 0, f"payoff\n{text.format_number(profiles[row_index].payoff)}", horizontal="left"
        )
    right = max((canvas.right for canvas in canvases.values()), default=0)
    for canvas in canvases.values():
        canvas.right = right
    return canvases

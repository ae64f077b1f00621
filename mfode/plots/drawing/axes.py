"""Components that several charts share: legends, confidence bands, colour bars and log axes."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, NullLocator
from matplotlib.transforms import Bbox, offset_copy

from mfode.plots.drawing import text as labels
from mfode.plots.drawing.notes import route_note
from mfode.plots.drawing.style import (
    GREY,
    POINTS_PER_INCH,
    get_series_style,
    get_small_font_size,
    grow_figure,
    is_managed,
    style_ticks,
)

LegendEntries = Sequence[tuple[Any, str]]

_LEGEND_SPACING = {
    "frameon": False,
    "borderpad": 0,
    "borderaxespad": 0.3,
    "handlelength": 2.0,
    "handletextpad": 0.5,
    "columnspacing": 1.2,
    "labelspacing": 0.3,
}
_MAX_MARKERS = 30
_COLOUR_BAR_WIDTH = 7


def estimate_axes_width(ax: Axes) -> float:
    """Return the approximate final width of `ax`, in points."""
    return ax.bbox.width / ax.figure.dpi * POINTS_PER_INCH


def add_legend(
    ax: Axes, entries: LegendEntries, note: str = "", *, offset_lines: float = 3.3
) -> None:
    """Add a legend and a note below a plot, so that they cover no data.

    In a figure from `create_axes`, they are the figure's legend. In the user's figure, they belong
    to the axes and are placed `offset_lines` lines of text below them.
    """
    size, note = get_small_font_size(), route_note(note)
    if not entries and not note:
        return
    figure: Figure = ax.figure.figure  # type: ignore[assignment]
    max_width = (
        figure.get_figwidth() * POINTS_PER_INCH - 10 if is_managed(ax) else estimate_axes_width(ax)
    )
    note = note and labels.wrap_to_width(note, max_width, size)
    columns, height = _choose_legend_columns([text for _, text in entries], max_width)
    handles = [handle for handle, _ in entries]
    # A leading space keeps older matplotlib from dropping a label that starts with _.
    texts = [" " * text.startswith("_") + text for _, text in entries]
    options: dict[str, Any] = {
        "ncols": columns,
        "title": note or None,
        "fontsize": size,
        "title_fontsize": size,
        **_LEGEND_SPACING,
    }
    if is_managed(ax):
        legend = figure.legend(handles, texts, loc="outside lower center", **options)
    else:
        legend_transform = offset_copy(ax.transAxes, figure, y=-offset_lines * size, units="points")
        legend = ax.legend(
            handles,
            texts,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=legend_transform,
            **options,
        )
    legend.get_title().set(color=GREY, multialignment="center", linespacing=1.15)
    for text in legend.get_texts():
        text.set_linespacing(1.1)
    # The note is the legend's title, moved below the entries.
    legend.get_children()[0].get_children().reverse()
    grow_figure(ax, height + (labels.measure_text(note, size)[1] if note else 0) + 4)


def _choose_legend_columns(texts: list[str], max_width: float) -> tuple[int, float]:
    """Return the column count and height of a legend: fewest rows in `max_width`, then columns."""
    size = get_small_font_size()
    sizes = np.array([labels.measure_text(text, size) for text in texts]).reshape(-1, 2)
    sizes += 3.7 * size, 0.2 * size  # the handle, and the spaces
    for rows in range(1, len(texts) + 1):
        columns = np.array_split(sizes, math.ceil(len(texts) / rows))
        if rows == len(texts) or sum(column[:, 0].max() for column in columns) <= max_width + size:
            return len(columns), max(column[:, 1].sum() for column in columns)
    return 1, 0


def set_log_scale(axis: Any, values: Any) -> None:
    """Make an axis logarithmic, with as many ticks as suit the range of `values`."""
    getattr(axis.axes, f"set_{axis.axis_name}scale")("log", nonpositive="mask")
    decades = math.log10(np.max(values) / np.min(values))
    is_narrow = axis.axis_name == "x" and estimate_axes_width(axis.axes) < 150
    if decades >= 1.5:
        axis.set_major_locator(LogLocator(numticks=5 if is_narrow else 9))
        axis.set_minor_formatter(NullFormatter())
    if decades > 4:
        axis.set_minor_locator(NullLocator())


def draw_maximum_line(ax: Axes, value: float | None) -> LegendEntries:
    """Draw a line at the maximum `value`, as a reference for runs with a suboptimal limit."""
    if value is None:
        return []
    line = ax.axhline(value, color=GREY, linewidth=0.6, dashes=(6, 2), zorder=1)
    ax.autoscale(axis="y")
    return [(line, "greatest possible")]


def draw_estimate_curve(ax: Axes, x: Any, estimates: Any, series_index: int) -> Any:
    """Draw series `series_index` with its confidence band, and return its line."""
    style, (values, lows, highs) = get_series_style(series_index), estimates
    ax.fill_between(x, lows, highs, color=style["color"], alpha=0.18, linewidth=0)
    marker_stride = math.ceil(len(x) / _MAX_MARKERS)
    lines = ax.plot(
        x, values, linewidth=1.1, markersize=3.4, mew=0, markevery=marker_stride, **style
    )
    return lines[0]


def add_colour_bar(ax: Axes, image: Any, label: str) -> None:
    """Add a narrow colour bar to the right of `ax`."""
    bar_axes = ax.inset_axes((1, 0, 0.05, 1))
    bar_axes.set_axes_locator(partial(_locate_colour_bar, ax))
    bar = ax.figure.colorbar(image, cax=bar_axes)
    bar.set_label(label, size=ax.xaxis.label.get_fontsize(), linespacing=1.1)
    bar.outline.set_linewidth(0.5)  # type: ignore[operator]
    if bar.solids is not None:
        bar.solids.set(rasterized=False, edgecolor="face")
    style_ticks(bar.ax)


def _locate_colour_bar(ax: Axes, _bar: Axes, _renderer: Any) -> Bbox:
    box, width = ax.bbox, _COLOUR_BAR_WIDTH * ax.figure.dpi / POINTS_PER_INCH
    bar_box = Bbox.from_bounds(box.x1 + width, box.y0, width, box.height)
    return bar_box.transformed(ax.figure.transSubfigure.inverted())

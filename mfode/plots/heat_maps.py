"""Heat maps of tables of numbers, and of strategies (§6)."""

import math
import reprlib
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from mfode.base.numbers import to_fraction
from mfode.base.reading.coercion import read_array
from mfode.errors import InputError
from mfode.model.game import Game, check_game
from mfode.plots.drawing import text as labels
from mfode.plots.drawing.axes import add_colour_bar, estimate_axes_width
from mfode.plots.drawing.style import (
    BLACK,
    GREY,
    POINTS_PER_INCH,
    SEQUENTIAL_COLOUR_MAP,
    create_axes,
    get_small_font_size,
    with_plot_style,
)

_MULTILINE_NAME_LIMITS, _SINGLE_LINE_NAME_LIMITS = (13, 3), (26, 1)  # characters and lines
_MAX_SIDE_LENGTH = 290
_MAX_OUTLINED_CELLS = 900
_ROW_SUM_TOLERANCE = 0.02


@with_plot_style
def strategy_heat_map(
    strategy: Any,
    game: Game | None = None,
    *,
    role: Literal["sender", "receiver"] = "sender",
    ax: Axes | None = None,
) -> Axes:
    """Draw the sender's P or the receiver's Q, with its entries as text if they fit.

    Parameters
    ----------
    strategy : matrix
        P (states by signals) or Q (signals by acts). Each row is a set of probabilities.
    game : Game, optional
        Gives the names.
    role : {"sender", "receiver"}
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if role not in ("sender", "receiver"):
        raise InputError(f'role must be "sender" or "receiver", not {role!r}')
    step, axes = (1, ("state", "signal")) if role == "sender" else (-1, ("signal", "act"))
    if getattr(strategy, "ndim", 2) > 2:
        raise InputError(
            f"strategy must be one matrix, not of shape {np.shape(strategy)}; for one run, give "
            "runs.sender_strategy[k]"
        )
    axis_labels = (
        (None, None)
        if game is None
        else (check_game(game, "strategy_heat_map").states, game.signals)[::step]
    )
    table = read_array(
        strategy, "the strategy", dict(zip(axes, axis_labels, strict=True)), "probability"
    )
    probabilities = _parse_probabilities(table.entries)
    if game is None:
        game = Game(*table.sides[::step])
    rows, columns = (game.states, game.signals)[::step]
    if probabilities.shape != (len(rows), len(columns)):
        raise InputError(
            f"the {role}'s strategy in the {game.size} game is {len(rows)}×{len(columns)}, "
            f"not {probabilities.shape[0]}×{probabilities.shape[1]}"
        )
    if not (
        (probabilities >= 0).all()
        and (abs(probabilities.sum(axis=1) - 1) <= _ROW_SUM_TOLERANCE).all()
    ):
        raise InputError(
            "each row of a strategy must hold probabilities that sum to 1; got "
            f"{reprlib.repr(probabilities.tolist())}"
        )

    names = [
        [
            labels.format_name(
                name, *_MULTILINE_NAME_LIMITS if len(side) <= 6 else _SINGLE_LINE_NAME_LIMITS
            )
            for name in side
        ]
        for side in (rows, columns)
    ]
    entry = "$P_{ij}$" if role == "sender" else "$Q_{ji}$"
    ax = draw_heat_map(
        probabilities, names[0], names[1], f"{role}'s probability {entry}", (0, 1), ax
    )
    y_label, x_label = (
        ("state $i$", "signal $j$") if role == "sender" else ("signal $j$", "act $i$")
    )
    ax.set(ylabel=y_label, xlabel=x_label)
    return ax


def _parse_probabilities(table: Any) -> Any:
    entries = table.astype(object)
    probabilities = [
        entry if isinstance(entry, float | int) else to_fraction(entry, "an entry of strategy")
        for entry in entries.flat
    ]
    return np.array(probabilities, dtype=float).reshape(entries.shape)


def draw_heat_map(
    values: Any,
    rows: Sequence[str],
    columns: Sequence[str],
    label: str,
    limits: tuple[float, float],
    ax: Axes | None,
) -> Axes:
    """Draw `values` on a colour scale between `limits`. The names and `label` must be escaped."""
    size = get_small_font_size()
    row_width, row_height = np.max([labels.measure_text(name, size) for name in rows], axis=0)
    column_width, column_height = np.max(
        [labels.measure_text(name, size) for name in columns], axis=0
    )
    label = labels.wrap_to_width(label, 108, 1.125 * size)
    label_length, label_depth = labels.measure_text(label, 1.125 * size)
    if ax is None:
        cell = max(26, 110 / max(values.shape))
        width = min(max(cell, min(column_width + 7, 58)) * len(columns), _MAX_SIDE_LENGTH)
        width = max(width, 65)
        height = min(max(cell, row_height + 3) * len(rows), _MAX_SIDE_LENGTH)
        # Tick labels may skip numbered rows, but each named row needs one.
        label_count = min(len(rows), 30 if row_width < 2 * size else 60)
        height = max(height, label_length + 10, row_height * label_count + 3)
    else:
        width = 0.85 * estimate_axes_width(ax) - row_width
        height = 0.8 * estimate_axes_width(ax) * ax.bbox.height / ax.bbox.width
    cell_width, cell_height = max(width, 20) / len(columns), height / len(rows)
    is_rotated = column_width + 3 > cell_width and column_width > 2 * column_height
    depth = column_width if is_rotated else column_height
    if ax is None:
        figure_width, figure_height = width + row_width + label_depth + 66, height + depth + 28
        ax = create_axes(figure_width / POINTS_PER_INCH, figure_height / POINTS_PER_INCH)

    has_outlines = values.size <= _MAX_OUTLINED_CELLS
    mesh = ax.pcolormesh(
        *(np.arange(count + 1) - 0.5 for count in values.shape[::-1]),
        np.ma.masked_invalid(values),
        cmap=SEQUENTIAL_COLOUR_MAP.with_extremes(bad="#e8e8e8"),
        vmin=limits[0],
        vmax=limits[1],
        edgecolors="white" if has_outlines else "none",
        linewidth=0.5,
        rasterized=not has_outlines,
    )
    ax.set_ylim(len(rows) - 0.5, -0.5)
    tick_stride = math.ceil(((column_height if is_rotated else column_width) + 3) / cell_width)
    ax.set_xticks(
        range(0, len(columns), tick_stride),
        columns[::tick_stride],
        rotation=90 * is_rotated,
        linespacing=1.1,
    )
    tick_stride = math.ceil(row_height / cell_height)
    ax.set_yticks(range(0, len(rows), tick_stride), rows[::tick_stride], linespacing=1.1)
    ax.tick_params(length=0, pad=3)
    ax.spines[:].set(visible=True, linewidth=0.5)
    max_magnitude = np.nanmax(abs(values))
    decimal_places = (
        3
        if 0 < max_magnitude < 0.1
        else 2
        if max_magnitude < 10
        else 1
        if max_magnitude < 100
        else 0
    )
    if 0 < max_magnitude < 0.01:
        decimal_places = 2 - math.floor(math.log10(max_magnitude))
    if cell_width >= (max(decimal_places, 2) + 3) * 0.53 * size and cell_height >= 1.3 * size:
        _annotate_cells(ax, values, limits, decimal_places)
    add_colour_bar(ax, mesh, label)
    return ax


def _annotate_cells(
    ax: Axes, values: Any, limits: tuple[float, float], decimal_places: int
) -> None:
    text_style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
    for (row, column), value in np.ndenumerate(values):
        text = _format_cell(value, decimal_places)
        colour = BLACK if round(value, decimal_places) else GREY
        colour = "white" if value > np.interp(0.62, (0, 1), limits) else colour
        ax.text(column, row, text, color=colour, size=get_small_font_size(), **text_style)


def _format_cell(value: float, decimal_places: int) -> str:
    """Round `value`, but never so that a probability strictly between 0 and 1 reads as 0 or 1."""
    unit = 10.0**-decimal_places
    if decimal_places and 0 < value < 1 and round(value, decimal_places) in (0, 1):
        return f"<{unit:.{decimal_places}f}" if value < unit else f">{1 - unit:.{decimal_places}f}"
    return "n/a" if math.isnan(value) else f"{value:.{decimal_places}f}".replace("-", "−")

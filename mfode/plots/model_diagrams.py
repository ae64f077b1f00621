"""The diagram of a model: its moves in order, and the moves that each one observes."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mfode.base.formatting import format_quantity
from mfode.model.game import Game, as_model
from mfode.model.model import Model
from mfode.model.moves import Choice, Lookup, Move
from mfode.model.settings import format_setting
from mfode.plots.drawing import text
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.style import (
    BLACK,
    BLUE,
    GOLD,
    GREY,
    SMALL_SIZE,
    tint_colour,
    with_plot_style,
)

_LINE_SPACING, _BOX_PADDING, _ROW_GAP, _COLUMN_GAP = 10.5, 5.0, 12.0, 26.0
_COLOURS = {
    "chance": tint_colour(GREY, 0.16),
    "determined by what it sees": tint_colour(GOLD, 0.25),
    "learned choice": tint_colour(BLUE, 0.16),
}
# The heights of an arc, in rows, in order of preference. A negative one passes below.
_ARC_HEIGHTS = (0.6, -0.6, 1.1, -1.1, 1.6, -1.6)


@with_plot_style
def model_diagram(model: Game | Model, *, ax: Axes | None = None) -> Axes:
    """Draw a box for each move, with an arrow from each move that it sees.

    A choice with shared weights has the name of its table, and a note gives its subscripts.

    Parameters
    ----------
    model : Game or Model
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    model = as_model(model)
    lines = {move.name: _list_box_lines(move) for move in model.moves}
    widths = (text.measure_text(*line)[0] + 10 for box in lines.values() for line in box)
    width = max(46, *widths)
    height = _LINE_SPACING * max(map(len, lines.values())) + _BOX_PADDING
    half_size = np.array([width, height]) / 2
    positions = _compute_positions(model, width + _COLUMN_GAP, height + _ROW_GAP)
    canvas = Canvas()
    for move in model.moves:
        (x, y), box_lines = positions[move.name], lines[move.name]
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half_size
        canvas.add_polygon(corners + np.array([x, y]), _COLOURS[_get_move_kind(move)])
        for row, (line, size) in enumerate(box_lines):
            line_y = y + 0.25 + _LINE_SPACING * (row - (len(box_lines) - 1) / 2)
            canvas.add_text(x, line_y, line, size=size, colour=GREY if row else BLACK)
        # Arrows from earlier columns curve upwards, so they end higher.
        sources = sorted(move.sees, key=lambda observed: tuple(positions[observed.name][::-1]))
        for rank, observed in enumerate(sources, 1):
            offset = rank / (len(sources) + 1) - 0.5
            start = positions[observed.name] + (width / 2 + 1, 0)
            end = np.array([x - width / 2 - 1, y + offset * height])
            _draw_arrow(canvas, _route_arrow(start, end, list(positions.values()), half_size))
    kinds = set(map(_get_move_kind, model.moves))
    canvas.add_legend([("patch", _COLOURS[kind], kind) for kind in _COLOURS if kind in kinds])
    notes = [*_describe_weights(model), *_describe_payoffs(model)]
    canvas.add_note(["An arrow leads to a move from what it sees.", *notes], 200)
    return canvas.draw(ax)


def _get_move_kind(move: Move) -> str:
    chance, lookup, choice = _COLOURS
    return choice if isinstance(move, Choice) else lookup if isinstance(move, Lookup) else chance


def _list_box_lines(move: Move) -> list[tuple[str, float]]:
    """Return the text and the font size of each line in the box of `move`."""
    details = [format_quantity(move.size, "value")]
    if isinstance(move, Choice):
        details = [format_quantity(move.size, "option")]
        if move.invention:
            details = ["invents up to", *details]
        if move.is_shared:
            details.append(f"from {text.format_name(move.weights.name, 16, 1)}")
    name = text.format_name(move.name, 16, 1)
    return [(name, SMALL_SIZE + 1), *((detail, SMALL_SIZE) for detail in details)]


def _compute_positions(model: Model, column_step: float, row_step: float) -> dict[str, Any]:
    """Return the position of each move: one column after the last move that it observes.

    A move that observes nothing is one column before the first move that observes it.
    """
    depth: dict[str, int] = {}
    for move in model.moves:
        depth[move.name] = 1 + max((depth[observed.name] for observed in move.sees), default=-1)
    columns = defaultdict(list)
    for move in model.moves:
        observer_depths = [depth[other.name] for other in model.moves if move in other.sees]
        columns[depth[move.name] or min(observer_depths, default=1) - 1].append(move.name)
    return {
        name: np.array([column_step * column, row_step * (row - (len(names) - 1) / 2)])
        for column, names in columns.items()
        for row, name in enumerate(names)
    }


def _route_arrow(start: Any, end: Any, box_centres: list[Any], half_size: Any) -> Any:
    """Return a straight line between adjacent columns, or an arc around the boxes between."""
    fractions = np.linspace(0, 1, 40)[:, None]
    points = start + fractions * (end - start)
    if end[0] - start[0] <= 2 * _COLUMN_GAP:
        return points
    rise = min(1, 1.5 * _COLUMN_GAP / (end[0] - start[0]))
    ramp = np.minimum(np.minimum(fractions, 1 - fractions) / (0.6 * rise), 1)
    bulge = np.sin(ramp * np.pi / 2) * (0, 2 * half_size[1] + _ROW_GAP)
    return min(
        (points - height * bulge for height in _ARC_HEIGHTS),
        key=lambda arc: (abs(arc[:, None] - box_centres) < half_size + 1).all(axis=2).sum(),
    )


def _draw_arrow(canvas: Canvas, points: Any) -> None:
    end = points[-1]
    direction = (end - points[-2]) / np.linalg.norm(end - points[-2])
    normal = np.array([-direction[1], direction[0]])
    canvas.add_line([*points[:-1], end - 2 * direction], BLACK, 0.6)
    canvas.add_polygon(
        [end, end - 4.5 * direction + 1.8 * normal, end - 4.5 * direction - 1.8 * normal], BLACK
    )


def _describe_weights(model: Model) -> list[str]:
    """Return a sentence for each choice that shares its weights or invents its options."""
    sentences = []
    for choice in model.choices:
        if choice.is_shared:
            subscripts = ",\N{NO-BREAK SPACE}".join(choice.subscripts)
            entries = f"{choice.weights.name}[{subscripts}]"
            part = "part of " * (choice.entry_indices.size < choice.weights.allowed.size)
            sentences.append(f"The choice {choice.name} draws from {part}{entries}.")
        if choice.invention:
            weight = format_setting(choice.invention)
            sentences.append(f"Each urn of {choice.name} tries a new option with weight {weight}.")
    return sentences


def _describe_payoffs(model: Model) -> list[str]:
    owners = {"The payoff": model.payoff}
    owners |= {
        f"The payoff of {choice.name}": choice.payoff for choice in model.choices if choice.payoff
    }
    return [
        f"{owner} depends on {', '.join(n for n in model.names if n in payoff.moves) or 'nothing'}."
        for owner, payoff in owners.items()
    ]

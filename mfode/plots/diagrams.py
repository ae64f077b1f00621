"""The connections from unstable families to the limits that the flow reaches from them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from mfode.base.formatting import format_percentage
from mfode.base.numbers import to_count
from mfode.outcomes import compare
from mfode.outcomes.shares import UNSETTLED
from mfode.plots.atlases import MAX_FAMILIES, choose_families, describe_omitted_families, draw_card
from mfode.plots.drawing import text as labels
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.glyphs import compute_glyph_width, draw_glyph
from mfode.plots.drawing.graph_layout import lay_out_graph
from mfode.plots.drawing.style import (
    BLACK,
    BLUE,
    GREY,
    SMALL_SIZE,
    TINY_SIZE,
    tint_colour,
    with_plot_style,
)
from mfode.plots.drawing.validation import check_type

if TYPE_CHECKING:
    from mfode.ode import Connections

_MAX_TARGETS = 8
_OTHER_LIMITS_LABEL = "other limits"
_ARROW_SPAN, _ROW_GAP, _PORT_STEP, _SHARE_WIDTH = 105, 4, 7.5, 22


@with_plot_style
def connection_diagram(connections: Connections, *, most: int = 12, ax: Axes | None = None) -> Axes:
    """Draw an arrow from each unstable family to each limit reached, with its share of the starts.

    Parameters
    ----------
    connections : Connections
        From `mfode.ode.connections`. They are numerical evidence, and the figure says so.
    most : int
        The maximum number of unstable families. A note counts those omitted.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    from mfode.ode.connection_search import Connections

    check_type(connections, "connections", Connections, "the result of mfode.ode.connections")
    families = choose_families(connections.families, to_count(most, "most", maximum=MAX_FAMILIES))
    canvas = Canvas()
    if not families:
        canvas.add_text(0, 0, "There is no unstable family, and so no connection.")
        return canvas.draw(ax)

    reached = dict(zip(connections.families, connections.reached, strict=True))
    comparison = compare([reached[family].outcomes() for family in families], _MAX_TARGETS)
    target_outcomes = {
        row.kind or (UNSETTLED if row.label == UNSETTLED else _OTHER_LIMITS_LABEL): row.outcomes
        for row in comparison.rows
        if any(outcome.count for outcome in row.outcomes)
    }
    targets: list[Any] = list(target_outcomes)
    classes = [target for target in targets if not isinstance(target, str)]
    shares = [
        {
            target: outcome.share
            for target, outcome in zip(targets, outcomes, strict=True)
            if outcome.count
        }
        for outcomes in zip(*target_outcomes.values(), strict=True)
    ]
    layouts = {
        family: lay_out_graph(family.support, order="kind") for family in (*families, *classes)
    }
    numbered = not connections.game.has_constant_w
    graph_width = compute_glyph_width(list(layouts.values()), 46, numbered=numbered)
    caption_width = max(
        labels.measure_text(labels.format_potential(family.H), SMALL_SIZE)[0] for family in layouts
    )
    width, min_height = graph_width + caption_width + 19, 38 if numbered else 24

    def draw_node(node: Any, left: float, centre_y: float, height: float, is_stable: bool) -> None:
        draw_card(canvas, is_stable, left + width / 2, centre_y - height / 2, width, height)
        if isinstance(node, str):
            canvas.add_text(left + width / 2, centre_y, node)
        else:
            layout = layouts[node]
            draw_glyph(
                canvas,
                layout,
                (left + 7 + graph_width / 2, centre_y),
                graph_width,
                14,
                numbered=numbered,
            )
            canvas.add_text(
                left + graph_width + 15,
                centre_y,
                labels.format_potential(node.H),
                horizontal="left",
            )

    heights = np.array([max(min_height, _PORT_STEP * len(row) + 3) for row in shares])
    row_centres = (heights + _ROW_GAP).cumsum() - (heights + _ROW_GAP) / 2
    incoming_rows = [
        [row for row, row_shares in enumerate(shares) if target in row_shares] for target in targets
    ]
    target_height = max(min_height, 4 * max(map(len, incoming_rows)) + 4)
    total = max((heights + _ROW_GAP).sum(), len(targets) * (target_height + _ROW_GAP))
    row_centres += (total - (heights + _ROW_GAP).sum()) / 2
    for family, centre_y, height in zip(families, row_centres, heights, strict=True):
        draw_node(family, -width, centre_y, height, False)
    for target_index, (target, rows) in enumerate(zip(targets, incoming_rows, strict=True)):
        target_y = total * (target_index + 0.5) / len(targets)
        draw_node(target, _ARROW_SPAN, target_y, target_height, not isinstance(target, str))
        for slot, row in enumerate(rows):
            port = [candidate for candidate in targets if candidate in shares[row]].index(target)
            start = row_centres[row] + _PORT_STEP * (port - (len(shares[row]) - 1) / 2)
            end = target_y + 4 * (slot - (len(rows) - 1) / 2)
            _draw_arrow(canvas, start, end, shares[row][target], isinstance(target, str))

    top = canvas.top - 3
    canvas.add_text(-width / 2, top, "unstable family", vertical="bottom", colour=GREY)
    canvas.add_text(_ARROW_SPAN + width / 2, top, "limit", vertical="bottom", colour=GREY)
    canvas.add_note(
        [connections.evidence, *describe_omitted_families(connections.families, families)]
    )
    return canvas.draw(ax)


def _draw_arrow(canvas: Canvas, start: float, end: float, share: float, is_remainder: bool) -> None:
    colour = GREY if is_remainder else tint_colour(BLUE, 0.55 + 0.45 * share)
    text = format_percentage(share, 0)
    canvas.add_text(_SHARE_WIDTH - 2, start, text, size=TINY_SIZE, horizontal="right", colour=BLACK)
    fractions = np.linspace(0, 1, 24)
    xs = _SHARE_WIDTH + (_ARROW_SPAN - _SHARE_WIDTH - 6) * fractions
    ys = start + (end - start) * fractions**2 * (3 - 2 * fractions)
    canvas.add_line(np.column_stack([xs, ys]), colour, 0.3 + 1.4 * share)
    canvas.add_polygon(
        [(_ARROW_SPAN - 6, end - 1.9), (_ARROW_SPAN - 0.8, end), (_ARROW_SPAN - 6, end + 1.9)],
        colour,
    )

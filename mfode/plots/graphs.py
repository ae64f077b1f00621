"""The weighted bipartite graph of a point or a family (Definition 2.1, §5.2)."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mfode.model.game import Game
from mfode.plots.drawing import text as labels
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.glyphs import COMPONENT_COLOURS, draw_star_hull, draw_vertices
from mfode.plots.drawing.graph_spec import (
    MAX_NAME_LENGTH,
    GraphDrawing,
    Weighting,
    build_graph_drawing,
)
from mfode.plots.drawing.style import BLACK, GREY, SMALL_SIZE, TEXT_SIZE, with_plot_style

_NAME_GAP = 7
_NOTE_WIDTH, _FOOTER_HEIGHT = 170, 50  # the space for a legend and the longest notes


@with_plot_style
def graph(
    source: Any,
    game: Game | None = None,
    *,
    weights: Weighting = "efficiency",
    cutoff: float = 0.01,
    keep_order: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw a bipartite graph, with states on the left and signals on the right (§5.2).

    Vertices are ordered to avoid crossings by default. Synonyms and bottlenecks are shaded.

    Parameters
    ----------
    source : Family, Classification, Outcome, GraphClass or matrix
        A family is drawn at its central point. A matrix of numbers is a point, or an urn's weights.
        An outcome, a class or a matrix of booleans has no weights.
    game : Game, optional
        Gives the names, if `source` has no game of its own.
    weights : {"efficiency", "receiver", "sender", "share", None}
        x_ij / (x_i x_j), x_ij / x_j, x_ij / x_i or x_ij. Weights set the edges' thickness, and are
        written on the edges if they fit.
    cutoff : float
        In a point of floats, an edge that has less than this share of its state's mass and of its
        signal's is omitted. A note counts such edges.
    keep_order : bool
        Whether the vertices keep the game's order, regardless of crossings. All graphs of one game
        then have their vertices at the same positions, so that panels can be compared.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    drawing = build_graph_drawing(source, game, weights, cutoff, keep_order)
    canvas = Canvas()
    _draw_edges(canvas, drawing)
    draw_vertices(canvas, drawing.layout.edges, drawing.states, drawing.signals, 5.5)
    _draw_names(canvas, drawing)
    side_margin = max(0, _NOTE_WIDTH - canvas.right + canvas.left) / 2 + 3
    frame = [
        (canvas.left - side_margin, canvas.top),
        (canvas.right + side_margin, canvas.bottom + _FOOTER_HEIGHT),
    ]
    component_kinds = {component.kind for component in drawing.layout.components} - {
        "pair",
        "mixed",
    }
    canvas.add_legend(
        [
            (kind, colour, kind)
            for kind, colour in COMPONENT_COLOURS.items()
            if kind in component_kinds
        ]
    )
    canvas.add_note(drawing.notes, _NOTE_WIDTH)
    if keep_order:
        canvas.extend_bounds(frame)
    return canvas.draw(ax)


def _draw_edges(canvas: Canvas, drawing: GraphDrawing) -> None:
    for component in drawing.layout.components:
        draw_star_hull(canvas, component, drawing.states, drawing.signals)
        for i, j in drawing.layout.list_edges(component):
            start, end = drawing.states[i], drawing.signals[j]
            segments = [(start, end)]
            if (i, j) in drawing.weights:
                text, centre = drawing.weights[i, j]
                width = canvas.add_text(centre[0], centre[1], text)
                half_size = np.array([width / 2 + 2.5, 0.7 * SMALL_SIZE])
                label_offset = (end - start) / (abs(end - start) / half_size).max()
                segments = [(start, centre - label_offset), (centre + label_offset, end)]
            for segment in segments:
                canvas.add_line(segment, COMPONENT_COLOURS[component.kind], drawing.thickness[i, j])


def _draw_names(canvas: Canvas, drawing: GraphDrawing) -> None:
    edges, game = drawing.layout.edges, drawing.game
    sides = (
        (game.states, drawing.states, edges.any(axis=1), -_NAME_GAP, "right"),
        (game.signals, drawing.signals, edges.any(axis=0), _NAME_GAP, "left"),
    )
    for names, points, used, offset, alignment in sides:
        for name, (x, y), is_used in zip(names, points, used, strict=True):
            text, colour = labels.format_name(name, MAX_NAME_LENGTH), BLACK if is_used else GREY
            canvas.add_text(
                x + offset, y, text, size=TEXT_SIZE, horizontal=alignment, colour=colour
            )
    top = canvas.top - 3
    for heading, points in (("states", drawing.states), ("signals", drawing.signals)):
        canvas.add_text(points[0, 0], top, heading, vertical="bottom", colour=GREY)

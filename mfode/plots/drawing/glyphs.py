"""The style of a graph, and the glyphs (small graphs) that represent a family or an outcome.

States are dots and signals are squares. Each kind of component has its colour, and the hull of a
synonym or a bottleneck is shaded. A glyph has its states above its signals.
"""

from typing import Any

import numpy as np

from mfode.graphs.supports import ComponentKind
from mfode.model.game import Game
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.graph_layout import GraphLayout, OrderedComponent, lay_out_graph
from mfode.plots.drawing.style import BLACK, GOLD, GREY, LIGHT_GREY, RED, TINY_SIZE, tint_colour

COMPONENT_COLOURS: dict[ComponentKind, str] = {
    "pair": BLACK,
    "synonym": GOLD,
    "bottleneck": RED,
    "mixed": GREY,
}
HULL_TINT = 0.22

_VERTEX_SPACING = 9.0
_MIN_NUMBERED_SPACING = 7.5
_MAX_NUMBERED_VERTICES = 24


def should_number(game: Game) -> bool:
    """Return True if the vertices of `game` differ in w, and are few enough to be numbered."""
    return not game.has_constant_w and sum(game.shape) <= _MAX_NUMBERED_VERTICES


def lay_out_class(support: Any, game: Game, *, numbered: bool) -> GraphLayout:
    """Lay out a class's graph so that no other class of `game` looks the same.

    In a weighted game, vertices that are not `numbered` are identified by their position.
    """
    if game.has_constant_w:
        return lay_out_graph(support, order="kind")
    return lay_out_graph(support, order="state" if numbered else "given")


def draw_star_hull(canvas: Canvas, component: OrderedComponent, states: Any, signals: Any) -> None:
    """Shade the convex hull of `component` if it is a synonym or a bottleneck."""
    if component.kind in ("synonym", "bottleneck"):
        corners = [*states[component.states], *signals[component.signals[::-1]]]
        canvas.add_polygon(corners, tint_colour(COMPONENT_COLOURS[component.kind], HULL_TINT))


def draw_vertices(canvas: Canvas, edges: Any, states: Any, signals: Any, size: float) -> None:
    """Draw the vertices at the given points, and those without an edge in light grey."""
    for (x, y), is_used in zip(states, edges.any(axis=1), strict=True):
        colour = BLACK if is_used else LIGHT_GREY
        canvas.add_marker(x, y, "o", size, colour, colour)
    for (x, y), is_used in zip(signals, edges.any(axis=0), strict=True):
        canvas.add_marker(x, y, "s", 0.92 * size, "white", BLACK if is_used else LIGHT_GREY)


def compute_glyph_width(
    layouts: list[GraphLayout], max_width: float, *, numbered: bool = False
) -> float:
    """Return a common width for `layouts`: at most `max_width`, unless vertex numbers need more."""
    span = max((layout.span for layout in layouts), default=0)
    return max(min(max_width, _VERTEX_SPACING * span), _MIN_NUMBERED_SPACING * span * numbered)


def draw_glyph(
    canvas: Canvas,
    layout: GraphLayout,
    centre: tuple[float, float],
    width: float,
    height: float,
    *,
    numbered: bool = False,
) -> None:
    """Draw a glyph whose vertices lie in a box. If `numbered`, vertex numbers go outside it."""
    x, y = centre
    spacing = min(_VERTEX_SPACING, width / layout.span) if layout.span else _VERTEX_SPACING
    states, signals = (
        np.column_stack([x + spacing * positions, np.full(len(positions), row_y)])
        for positions, row_y in ((layout.states, y - height / 2), (layout.signals, y + height / 2))
    )
    size = min(3.2, 0.6 * spacing, 0.25 * height)
    for component in layout.components:
        draw_star_hull(canvas, component, states, signals)
        thickness = size * (0.18 if component.kind == "mixed" else 0.3)
        for i, j in layout.list_edges(component):
            canvas.add_line([states[i], signals[j]], COMPONENT_COLOURS[component.kind], thickness)
    draw_vertices(canvas, layout.edges, states, signals, size)
    if numbered:
        for points, offset in ((states, -6.5), (signals, 6.5)):
            for index, (vertex_x, vertex_y) in enumerate(points):
                canvas.add_text(
                    vertex_x, vertex_y + offset, str(index + 1), size=TINY_SIZE, colour=GREY
                )


def build_captioned_glyphs(
    layouts: list[GraphLayout], captions: list[str], *, numbered: bool = False
) -> list[Canvas]:
    """Return glyphs of equal width for the margin of a chart, each followed by its caption."""
    max_width = min(max([32, *(3 * layout.span for layout in layouts)]), 100)
    width = compute_glyph_width(layouts, max_width, numbered=numbered)
    canvases = [Canvas() for _ in layouts]
    for canvas, layout, caption in zip(canvases, layouts, captions, strict=True):
        draw_glyph(canvas, layout, (0, 0), width, 12, numbered=numbered)
        canvas.add_text(width / 2 + 7, 0, caption, horizontal="left")
    right = max((canvas.right for canvas in canvases), default=0)
    for canvas in canvases:
        canvas.left, canvas.right = -width / 2 - 2, right
    return canvases

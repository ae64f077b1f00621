"""A graph as a TikZ picture, laid out as `graph` draws it."""

from typing import Any

from mfode.base.latex import encode_unicode, escape_latex
from mfode.model.game import Game
from mfode.plots.drawing.glyphs import COMPONENT_COLOURS, HULL_TINT
from mfode.plots.drawing.graph_spec import (
    MAX_NAME_LENGTH,
    GraphDrawing,
    Weighting,
    build_graph_drawing,
)
from mfode.plots.drawing.style import with_plot_style
from mfode.plots.drawing.text import wrap_name

_STYLES = r"""\begin{tikzpicture}[
    x=1.15pt, y=-1.15pt, font=\small, line cap=round,
    state/.style={circle, draw, fill, inner sep=0pt, minimum size=5.5pt},
    signal/.style={rectangle, draw, fill=white, inner sep=0pt, minimum size=5pt},
    unused/.style={black!25},
    weight/.style={fill=white, rounded corners=2pt, inner sep=1pt, font=\footnotesize}]"""
_DOCUMENT = r"""\documentclass[tikz, border=2pt]{standalone}
\begin{document}
%s\end{document}
"""


@with_plot_style
def tikz(
    source: Any,
    game: Game | None = None,
    *,
    weights: Weighting = "efficiency",
    cutoff: float = 0.01,
    keep_order: bool = False,
    standalone: bool = False,
) -> str:
    r"""Write the picture that `graph` draws as TikZ code, which needs only ``\usepackage{tikz}``.

    The vertices are the nodes ``state1``, ``signal1`` and so on. The notes on the weights come
    first, as comments, for use in a caption.

    Parameters
    ----------
    source, game, weights, cutoff, keep_order
        As for `graph`.
    standalone : bool
        Whether to return a complete document instead of a ``tikzpicture``.

    Returns
    -------
    str
    """
    drawing = build_graph_drawing(source, game, weights, cutoff, keep_order)
    kinds = dict.fromkeys(component.kind for component in drawing.layout.components)
    colours = [
        rf"\definecolor{{{kind}}}{{HTML}}{{{COMPONENT_COLOURS[kind][1:].upper()}}}"
        for kind in kinds
    ]
    body = [*colours, *_format_edges(drawing), *_format_vertices(drawing)]
    lines = [*(f"% {note}" for note in drawing.notes), _STYLES, *(f"  {line}" for line in body)]
    picture = "\n".join([*lines, r"\end{tikzpicture}", ""])
    return encode_unicode(_DOCUMENT % picture if standalone else picture)


def _format_point(point: Any) -> str:
    return f"({point[0]:.1f}, {point[1]:.1f})"


def _format_edges(drawing: GraphDrawing) -> list[str]:
    states, signals, lines = drawing.states, drawing.signals, []
    for component in drawing.layout.components:
        if component.kind in ("synonym", "bottleneck"):
            hull = " -- ".join(
                map(_format_point, [*states[component.states], *signals[component.signals[::-1]]])
            )
            lines.append(rf"\fill[{component.kind}!{100 * HULL_TINT:.0f}] {hull} -- cycle;")
        for i, j in drawing.layout.list_edges(component):
            style = f"{component.kind}, line width={drawing.thickness[i, j]:.2f}pt"
            lines.append(
                rf"\draw[{style}] {_format_point(states[i])} -- {_format_point(signals[j])};"
            )
    return lines + [
        rf"\node[weight] at {_format_point(centre)} {{{text}}};"
        for text, centre in drawing.weights.values()
    ]


def _format_vertices(drawing: GraphDrawing) -> list[str]:
    edges, game, lines = drawing.layout.edges, drawing.game, []
    sides = (
        ("state", game.states, drawing.states, edges.any(axis=1), "left", "right"),
        ("signal", game.signals, drawing.signals, edges.any(axis=0), "right", "left"),
    )
    for kind, names, points, used, side, alignment in sides:
        for index, name in enumerate(names):
            node, style = f"{kind}{index + 1}", kind if used[index] else f"unused, {kind}"
            text = r"\\{}".join(map(escape_latex, wrap_name(name, MAX_NAME_LENGTH)))
            lines.append(rf"\node[{style}] ({node}) at {_format_point(points[index])} {{}};")
            lines.append(rf"\node[{side}=3pt, align={alignment}] at ({node}) {{{text}}};")
    return lines

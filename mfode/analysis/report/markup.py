"""Generated fragments of the page: formulas as MathML, and small graphs as SVG."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from latex2mathml.converter import convert
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from mfode.model.game import Game
from mfode.model.symbolic import DEFINITIONS, omit_unit_w
from mfode.networks import Network
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.glyphs import compute_glyph_width, draw_glyph, lay_out_class, should_number
from mfode.plots.drawing.network_glyphs import draw_subgraph, find_subgraph, fit_glyph

_MAX_VERTICES_DRAWN = 60
_GLYPH_HEIGHT, _MAX_GLYPH_WIDTH = 15, 150
_PIXELS_PER_POINT = 1.7
# An isolated letter, and its subscript.
_LETTER = r"(?<![\w’])({})(?:_([ijk]+)|([12]))?(?![\w’])"
_SYMBOL_IN_SENTENCE = re.compile(_LETTER.format("[FHIMNPQSTVijkpswxy]"))
_SYMBOL_IN_FORMULA = re.compile(_LETTER.format(r"[^\W\dΣ]"))


def build_game_context(game: Game) -> dict[str, Any]:
    """Return the variables that the templates of the paper's game share."""
    return {
        "definitions": DEFINITIONS,
        "draws_graphs": can_draw_graphs(game),
        "render_graph": partial(render_graph, game=game),
        "display": lambda latex: render_display_math(omit_unit_w(game, latex)),
    }


def can_draw_graphs(game: Game) -> bool:
    """Return whether `game` has few enough states and signals for its graphs to be legible."""
    return max(game.shape) <= _MAX_VERTICES_DRAWN


def render_inline_math(formula: str) -> Markup:
    """Render a short formula such as ``w_ij = M1 π_i a_ij``, in the font of the text."""
    return Markup('<span class="maths">{}</span>').format(
        _format_italics(formula, _SYMBOL_IN_FORMULA)
    )


def render_symbols(sentence: str) -> Markup:
    """Render a sentence of mfode's own, with its symbols such as H, M1 and N_i in italics."""
    return _format_italics(sentence.replace("'", "’"), _SYMBOL_IN_SENTENCE)


def render_display_math(latex: str) -> Markup:
    """Render a formula of mfode's own as MathML, one element for each ``aligned`` line."""
    # The converter prints the dollar signs of a symbol inside a text.
    latex = re.sub(r"\$(\w)\$", r"}\1\\text{", latex).replace(r"\text{}", "")
    lines = [latex]
    if aligned := re.fullmatch(r"\s*\\begin{aligned}(.*)\\end{aligned}\s*", latex, re.DOTALL):
        lines = aligned[1].replace("&", "").split(r"\\")
    formulas = Markup("").join(Markup(convert(line, display="block")) for line in lines)
    return Markup('<div class="formula">{}</div>').format(formulas)


def format_matrix_latex(rows: Sequence[Sequence[Fraction]]) -> str:
    """Return LaTeX for a matrix of fractions."""
    body = r" \\ ".join(" & ".join(map(str, row)) for row in rows)
    return rf"\begin{{pmatrix}} {body} \end{{pmatrix}}"


def render_eigenvalues(spectrum: object) -> Markup:
    """Render a spectrum's short form, with lines breaking only between its terms."""
    terms = str(spectrum).replace("-", "−").split(", ")
    return Markup(", ").join(Markup("<span>{}</span>").format(term) for term in terms)


def render_graph(support: ArrayLike, game: Game) -> Markup:
    """Render the graph of `support` as the plots draw it, numbered if its vertices differ."""
    if not can_draw_graphs(game):
        return Markup("")
    canvas, numbered = _SvgCanvas(), should_number(game)
    layout = lay_out_class(support, game, numbered=numbered)
    width = compute_glyph_width([layout], _MAX_GLYPH_WIDTH, numbered=numbered)
    draw_glyph(canvas, layout, (0, 0), width, _GLYPH_HEIGHT, numbered=numbered)
    svg_width, svg_height = width + 8, _GLYPH_HEIGHT + (22 if numbered else 6)
    rows = ("".join("01"[edge] for edge in row) for row in layout.edges.tolist())
    return canvas.render(svg_width, svg_height, f"graph with support {' '.join(rows)}")


def make_subgraph_renderer(network: Network) -> Callable[[Any], Markup]:
    """Return a function that renders the subgraph of a class or a family of a small `network`."""
    picture = fit_glyph(network) if len(network.vertices) <= _MAX_VERTICES_DRAWN else None

    def render_subgraph(item: Any) -> Markup:
        if picture is None or (subgraph := find_subgraph(item)) is None:
            return Markup("")
        canvas, size = _SvgCanvas(), picture.size + 2 + 2j
        draw_subgraph(canvas, picture, subgraph)
        return canvas.render(size.real, size.imag, f"graph with edges {subgraph.edge_list}")

    return render_subgraph


class _SvgCanvas(Canvas):
    """A canvas that writes SVG. A matplotlib figure for each row would take seconds."""

    def __init__(self) -> None:
        super().__init__()
        self.elements: list[str] = []

    def render(self, width: float, height: float, description: str) -> Markup:
        """Return the element that shows `width` by `height` points around the origin."""
        return Markup(
            f'<svg class="graph" role="img" aria-label="{escape(description)}"'
            f' width="{width * _PIXELS_PER_POINT:.0f}" height="{height * _PIXELS_PER_POINT:.0f}"'
            f' viewBox="{-width / 2:g} {-height / 2:g} {width:g} {height:g}">'
            f"{''.join(self.elements)}</svg>"
        )

    def add_polygon(self, corners: Any, colour: str) -> None:
        self.elements.append(f'<polygon points="{_format_points(corners)}" fill="{colour}"/>')

    def add_line(self, points: Any, colour: str, width: float) -> None:
        self.elements.append(
            f'<polyline points="{_format_points(points)}" stroke="{colour}"'
            f' stroke-width="{width:.2f}"/>'
        )

    def add_segments(self, segments: Any, colour: str, widths: Any) -> None:
        for segment, width in zip(segments, np.broadcast_to(widths, len(segments)), strict=True):
            self.add_line(segment, colour, width)

    def add_markers(self, points: Any, marker: str, size: float, face: str, edge: str) -> None:
        rounding = size / 2 if marker == "o" else 0
        self.elements += (
            f'<rect x="{x - size / 2:.2f}" y="{y - size / 2:.2f}" width="{size:.2f}"'
            f' height="{size:.2f}" rx="{rounding:.2f}" fill="{face}" stroke="{edge}"'
            f' stroke-width="{0.14 * size:.2f}"/>'
            for x, y in points
        )

    def add_text(self, x: float, y: float, text: str, **style: Any) -> float:
        self.elements.append(
            f'<text x="{x:.2f}" y="{y:.2f}" font-size="{style["size"]}" fill="{style["colour"]}">'
            f"{escape(text)}</text>"
        )
        return 0


def _format_italics(text: str, symbols: re.Pattern[str]) -> Markup:
    def render_symbol(match: re.Match[str]) -> str:
        index = f"<i>{match[2]}</i>" if match[2] else match[3]
        return f"<i>{match[1]}</i>" + (f"<sub>{index}</sub>" if index else "")

    return Markup(symbols.sub(render_symbol, str(escape(text))))


def _format_points(points: Any) -> str:
    return " ".join(f"{x:.2f},{y:.2f}" for x, y in points)

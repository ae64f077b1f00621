"""The backend-independent specification of a graph drawing, for matplotlib and TikZ.

§5.2 weights the edge ij of a point x in three ways:

==============  ================  ======================================
``efficiency``  x_ij / (x_i x_j)  the graph G_x of Definition 2.1
``receiver``    x_ij / x_j        G_x¹: the receiver's P(act i | j)
``sender``      x_ij / x_i        G_x²: the sender's P(signal j | i)
==============  ================  ======================================
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mfode.base.formatting import format_quantity
from mfode.base.numbers import to_fraction
from mfode.base.reading.coercion import is_table, read_array
from mfode.equilibrium.game.point_input import read_point
from mfode.errors import InputError, LimitError
from mfode.model import formulas
from mfode.model.game import Game, check_game, get_axes
from mfode.plots.drawing import text as labels
from mfode.plots.drawing.graph_layout import Array, GraphLayout, lay_out_graph
from mfode.plots.drawing.network_glyphs import find_subgraph
from mfode.plots.drawing.style import SMALL_SIZE

Weighting = Literal["efficiency", "receiver", "sender", "share"] | None
Edge = tuple[int, int]

MAX_VERTICES_PER_SIDE = 100
MAX_NAME_LENGTH = 18

_FORMULAS = {
    "efficiency": "$x_{ij}/(x_ix_j)$",
    "receiver": "$x_{ij}/x_j$",
    "sender": "$x_{ij}/x_i$",
    "share": "$x_{ij}$",
}
_MAX_SPARSE_EDGES, _MAX_LABELLED_EDGES = 12, 100
_MIN_LINE_WIDTH, _MAX_LINE_WIDTH, _UNIFORM_LINE_WIDTH = 0.25, 2.2, 1.2
_LABEL_POSITIONS = (0.5, 0.3, 0.7, 0.4, 0.6, 0.22, 0.78, 0.15, 0.85)
_SPACING_FACTORS = (1.0, 1.25, 1.5, 1.75)


@dataclass(frozen=True)
class GraphDrawing:
    """A graph laid out in points, with states on the left and y running down.

    `weights` holds the edge labels that are drawn, each with its position. `notes` are
    sentences whose mathematics is valid both in LaTeX and in matplotlib.
    """

    game: Game
    layout: GraphLayout
    states: Array
    signals: Array
    thickness: Array
    weights: dict[Edge, tuple[str, Array]]
    notes: list[str]


def build_graph_drawing(
    source: Any, game: Game | None, weighting: Weighting, cutoff: float, keep_order: bool = False
) -> GraphDrawing:
    """Lay out the graph of `source`, with spacing for its vertex names."""
    if weighting is not None and weighting not in tuple(_FORMULAS):
        raise InputError(f"weights must be {', '.join(_FORMULAS)} or None, not {weighting!r}")
    game, x, edges, notes = _parse_source(source, game, float(to_fraction(cutoff, "cutoff")))
    layout = lay_out_graph(edges, order="given" if keep_order else "state")
    names = (labels.format_name(name, MAX_NAME_LENGTH) for name in (*game.states, *game.signals))
    step = 11 * max(name.count("\n") + 1 for name in names) + (11 if layout.span < 12 else 1)
    values = None if x is None or weighting is None else _compute_edge_weights(x, weighting)
    thickness = np.full(
        edges.shape,
        _UNIFORM_LINE_WIDTH if edges.sum() <= 2 * sum(edges.shape) else _UNIFORM_LINE_WIDTH / 2,
    )
    texts: dict[Edge, str] = {}
    if values is not None and weighting is not None:
        texts = {(i, j): labels.format_number(values[i, j]) for i, j in np.argwhere(edges).tolist()}
        is_sparse = edges.sum() <= _MAX_SPARSE_EDGES and all(
            component.kind != "mixed" for component in layout.components
        )
        if len(set(texts.values())) > 1:
            relative = (values / values[edges].max()).astype(float)
            thickness = np.maximum(_MIN_LINE_WIDTH, _MAX_LINE_WIDTH * relative)
        elif not is_sparse:
            notes.insert(0, f"Every edge has weight {_FORMULAS[weighting]} = {texts.popitem()[1]}.")
            texts = {}

    # With `keep_order`, vertex positions are fixed, so the spacing cannot grow for edge labels.
    spacing_factors = _SPACING_FACTORS[1:2] if keep_order else _SPACING_FACTORS

    def compute_positions(spacing_factor: float) -> tuple[Array, Array]:
        gap = spacing_factor * max(78, min(0.55 * step * layout.span, 140))
        row_spacing = step * spacing_factor
        return (
            np.column_stack([np.zeros(len(edges)), row_spacing * layout.states]),
            np.column_stack([np.full(edges.shape[1], gap), row_spacing * layout.signals]),
        )

    if not texts or values is None or weighting is None:
        return GraphDrawing(
            game, layout, *compute_positions(spacing_factors[0]), thickness, {}, notes
        )
    for spacing_factor in spacing_factors if len(texts) <= _MAX_LABELLED_EDGES else ():
        if weights := _position_edge_labels(texts, *compute_positions(spacing_factor)):
            notes.insert(0, f"Edge weights are {_FORMULAS[weighting]}.")
            return GraphDrawing(
                game, layout, *compute_positions(spacing_factor), thickness, weights, notes
            )
    minimum = labels.format_number(values[edges].min())
    maximum = labels.format_number(values[edges].max())
    notes.insert(0, f"Thickness shows {_FORMULAS[weighting]}, from {minimum} to {maximum}.")
    return GraphDrawing(game, layout, *compute_positions(spacing_factors[0]), thickness, {}, notes)


def _parse_source(
    source: Any, game: Game | None, cutoff: float
) -> tuple[Game, Array | None, Array, list[str]]:
    """Return the game, the point (or None), the mask of edges to draw, and the notes."""
    from mfode.equilibrium import Classification, Family

    if find_subgraph(source) is not None:
        raise InputError("source is a graph of a network: draw it with plots.network_graph")
    game = getattr(source, "game", None) if game is None else check_game(game, "drawing a graph")
    if isinstance(source, Family | Classification):
        values = source.point if isinstance(source, Family) else source.x * source.support
    elif hasattr(source, "support"):
        if source.support is None:
            raise InputError(
                "source has no single graph: the outcome is unsettled, a union or a snapshot"
            )
        values = np.array(source.support, dtype=bool)
    else:
        values = source
    if is_table(values):
        table = read_array(values, "x", get_axes(game))
        values, game = table.entries, game or Game(*table.sides)
    shape = np.asarray(values, dtype=object).shape
    if len(shape) != 2:
        raise InputError(
            "source must be a family, a settled outcome or one matrix, with states as rows, not "
            f"of shape {shape}; for one of many runs, give runs.x[k] or runs.graphs[k]"
        )
    if max(shape) > MAX_VERTICES_PER_SIDE:
        raise LimitError(
            f"a graph is drawn with at most {MAX_VERTICES_PER_SIDE} states and signals; "
            "use strategy_heat_map instead"
        )
    is_unweighted = np.asarray(values).dtype == bool
    if is_unweighted and not np.any(values):
        raise InputError("source has no edge: it may be the graph of an unsettled run")
    point = read_point(values, game, None)
    edges, notes = np.asarray(point.x > 0, dtype=bool), []
    if isinstance(source, Family) and source.dimension:
        notes.append("Drawn at the family's central point.")
    if point.tolerance and not getattr(source, "in_lambda", False):
        # An urn has weight on every edge, and without this would always look complete.
        below_cutoff = edges & (point.x < cutoff * np.minimum(*formulas.compute_masses(point.x)))
        if below_cutoff.any():
            edges &= ~below_cutoff
            omitted_edges = format_quantity(int(below_cutoff.sum()), "edge")
            notes.append(
                f"Not drawn: {omitted_edges} with under {100 * cutoff:g}% of each end's mass."
            )
    if not edges.any():
        raise InputError(f"cutoff={cutoff:g} leaves no edge to draw")
    return point.game, None if is_unweighted else point.x, edges, notes


def _compute_edge_weights(x: Array, weighting: str) -> Array:
    if weighting == "efficiency":
        return formulas.compute_efficiency(x)
    state_masses, signal_masses = formulas.compute_masses(x)
    return x / {"sender": state_masses, "receiver": signal_masses, "share": 1}[weighting]


def _position_edge_labels(
    texts: dict[Edge, str], states: Array, signals: Array
) -> dict[Edge, tuple[str, Array]]:
    """Return a position for each label that overlaps no other edge or label, or {} on failure."""
    starts, ends = states[[i for i, _ in texts]], signals[[j for _, j in texts]]
    gap = ends[0, 0]
    slopes = (ends[:, 1] - starts[:, 1]) / gap
    edge_labels: dict[Edge, tuple[str, Array]] = {}
    occupied_boxes: list[tuple[Array, Array]] = []
    for index, (edge, text) in enumerate(texts.items()):
        half_size = np.array([labels.measure_text(text, SMALL_SIZE)[0] / 2 + 1, 0.6 * SMALL_SIZE])
        for fraction in _LABEL_POSITIONS:
            centre = starts[index] + fraction * (ends[index] - starts[index])
            distances = abs(starts[:, 1] + slopes * centre[0] - centre[1])
            intersects = distances < 0.95 * (half_size[1] + abs(slopes) * half_size[0])
            is_inside = half_size[0] + 4 < centre[0] < gap - half_size[0] - 4
            is_free = all(
                (abs(centre - other) >= half_size + size).any() for other, size in occupied_boxes
            )
            if intersects.sum() == 1 and is_inside and is_free:
                edge_labels[edge] = text, centre
                occupied_boxes.append((centre, half_size))
                break
        else:
            return {}
    return edge_labels

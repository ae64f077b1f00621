"""The weights of one run against the rounds: on the limit graph they grow linearly."""

from __future__ import annotations

from functools import singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from mfode.base.formatting import format_quantity
from mfode.errors import InputError
from mfode.graphs.supports import ComponentKind
from mfode.model.game import Game
from mfode.plots.curves import require_record, set_rounds_axis
from mfode.plots.drawing import text
from mfode.plots.drawing.axes import LegendEntries, add_legend, set_log_scale
from mfode.plots.drawing.glyphs import COMPONENT_COLOURS
from mfode.plots.drawing.graph_layout import lay_out_graph
from mfode.plots.drawing.style import (
    GREY,
    SECONDARY_COLOURS,
    create_axes,
    get_series_style,
    tint_colour,
    with_plot_style,
)
from mfode.plots.drawing.validation import parse_run_index
from mfode.process import EdgeProcess, UrnProcess

if TYPE_CHECKING:
    from mfode.urn import Runs

EdgeSelection = tuple[Any, dict[tuple[int, int], ComponentKind], str]

_MAX_NAMED_EDGES = 8
_UNCLASSIFIED_COLOUR = SECONDARY_COLOURS[-1]  # a colour that represents no kind of component


@with_plot_style
def weight_growth(runs: Runs, run: int = 0, *, ax: Axes | None = None) -> Axes:
    """Draw each of the sender's weights in one run, on logarithmic axes (Theorem 2.3).

    The edges of the limit graph have the colours that `graph` gives them. If the run has none,
    each state's heaviest edge is green.

    Parameters
    ----------
    runs : Runs
        Simulated with ``record=``, or from ``runs.replay(k, record="log")``.
    run : int
        The index of the run.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    record, round_mask = require_record(runs)
    index = parse_run_index(run, runs)
    game = runs.process.require_game("weights", "urns[NAME]")
    rounds, weights = record.rounds[round_mask], record.weights[index, round_mask]
    if not (weights > 0).all():
        raise InputError(f"under {runs.rule} some weights are not positive, so have no logarithm")
    edge_mask, kinds, note = _select_edges(runs.process, runs, index, weights[-1])

    ax = ax or create_axes()
    # One line with gaps draws much faster than a line per edge, and many edges are identical.
    other_weights = np.unique(weights[:, ~edge_mask].T, axis=0)
    with_gaps = np.pad(other_weights, ((0, 0), (0, 1)), constant_values=np.nan).ravel()
    xs = np.tile([*rounds, np.nan], len(other_weights))
    others = (
        ax.plot(xs, with_gaps, color=tint_colour(GREY, 0.6), linewidth=0.55)
        if len(other_weights)
        else []
    )
    lines = ax.plot(rounds, weights[:, edge_mask], linewidth=0.8)
    entries = _style_edges(game, lines, np.argwhere(edge_mask).tolist(), kinds)
    set_rounds_axis(ax, rounds)
    set_log_scale(ax.yaxis, weights)
    ax.set_ylabel("weight $V(n, i, j)$")
    add_legend(ax, [*entries, *((line, "other edges") for line in others)], note)
    return ax


@singledispatch
def _select_edges(process: UrnProcess, runs: Runs, index: int, weights: Any) -> EdgeSelection:
    """Return the mask of the edges to colour, the kind of each, and a note for the legend."""
    mask = np.eye(weights.shape[-1], dtype=bool)[weights.argmax(axis=1)]
    return mask, {}, "In colour: each state's heaviest edge."


@_select_edges.register(EdgeProcess)
def _select_limit_edges(
    process: EdgeProcess, runs: Runs, index: int, weights: Any
) -> EdgeSelection:
    if not runs.settled[index]:
        mask, kinds, note = _select_edges.dispatch(UrnProcess)(process, runs, index, weights)
        return mask, kinds, f"The run is unsettled. {note}"
    layout = lay_out_graph(runs.graphs[index])
    kinds = {
        edge: component.kind
        for component in layout.components
        for edge in layout.list_edges(component)
    }
    return runs.graphs[index], kinds, "Edges outside the limit graph are grey."


def _style_edges(
    game: Game,
    lines: list[Any],
    edges: list[list[int]],
    kinds: dict[tuple[int, int], ComponentKind],
) -> LegendEntries:
    """Colour each line by its kind. The legend lists a few edges individually, and many by kind."""
    lines_by_kind: dict[str, Any] = {}
    entries = []
    for series_index, (line, (i, j)) in enumerate(zip(lines, edges, strict=True)):
        kind = kinds.get((i, j))
        if len(lines) <= _MAX_NAMED_EDGES:
            # Edges of one colour differ in their markers, which are staggered along the lines.
            spacing = (0.3 * (series_index + 1) / len(lines), 0.3)
            line.set(
                **get_series_style(series_index),
                linewidth=1.2,
                markersize=4,
                mew=0,
                markevery=spacing,
            )
            vertex_names = (
                text.format_name(end, 22, max_lines=1) for end in (game.states[i], game.signals[j])
            )
            entries.append((line, " → ".join(vertex_names) + (f", {kind}" if kind else "")))
        line.set_color(COMPONENT_COLOURS[kind] if kind else _UNCLASSIFIED_COLOUR)
        lines_by_kind.setdefault(f"{kind} edge" if kind else "edge", []).append(line)
    return entries or [
        (kind_lines[0], format_quantity(len(kind_lines), noun))
        for noun, kind_lines in lines_by_kind.items()
    ]

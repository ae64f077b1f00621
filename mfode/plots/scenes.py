"""What an animation shows above its learning curve: urns, a network or a population."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from functools import singledispatch
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mfode.errors import InputError, LimitError
from mfode.model.moves import Choice
from mfode.plots.drawing import text
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.graph_spec import MAX_VERTICES_PER_SIDE
from mfode.plots.drawing.network_picture import build_network_picture
from mfode.plots.drawing.style import BLACK, BLUE, GREY
from mfode.plots.networks import MUTUAL_CALL_NOTE
from mfode.plots.populations import build_convention_picture
from mfode.process import NetworkProcess, PopulationProcess, UrnProcess

if TYPE_CHECKING:
    from mfode.urn import Record, Runs

_PANELS_PER_ROW = 3
_LAYER_GAP, _MAX_LINE_WIDTH, _NOTE_WIDTH = 72, 2.6, 220


class Scene(NamedTuple):
    """A `background`, and a function that draws the frame with some index on an overlay of it."""

    background: Canvas
    draw_frame: Callable[[Canvas, int], None]
    description: str


@singledispatch
def build_scene(
    process: UrnProcess, run: Runs, get_frames: Callable[[], Record], positions: Any
) -> Scene:
    """Return a panel for each choice of the one `run`. `get_frames` may simulate it again."""
    if positions is not None:
        raise InputError(f"positions is for a network or a population, not the {process.source}")
    choices = process.model.choices
    # Of the options that were never invented, only the first has ever had a positive probability.
    labels = {move.name: move.labels for move in process.model.moves} | {
        name: process.model[name].labels[: int(counts[0]) + 1]
        for name, counts in run.option_counts.items()
    }
    shapes = {choice.name: [len(labels[name]) for name in choice.dims] for choice in choices}
    heights = {name: max(math.prod(shape[:-1]), shape[-1]) for name, shape in shapes.items()}
    if (vertex_count := max(heights.values())) > MAX_VERTICES_PER_SIDE:
        raise LimitError(
            f"a run is animated if each choice has at most {MAX_VERTICES_PER_SIDE} urns and "
            f"options, but a choice of runs.model has {vertex_count:,}; use run_curves instead"
        )
    canvas, panels = Canvas(), {}
    for start_index in range(0, len(choices), _PANELS_PER_ROW):
        row = choices[start_index : start_index + _PANELS_PER_ROW]
        vertex_count = max(heights[choice.name] for choice in row)
        height = max(11 * vertex_count, min(24 * vertex_count, 110))
        left, top = 0.0, canvas.bottom + 10 if start_index else 0
        for choice in row:
            panels[choice.name], right = _draw_panel(canvas, choice, labels, left, top, height)
            left = right + 18
    notes = ["The thickness of a line is the probability of that option."]
    notes += ["The first unused option has that of trying a new one."] * bool(run.option_counts)
    canvas.add_note(notes, _NOTE_WIDTH)
    strategies = get_frames().state.strategies

    def draw_frame(overlay: Canvas, frame: int) -> None:
        for name, (information_sets, options) in panels.items():
            probabilities = strategies[name][0, frame][*map(slice, shapes[name])]
            segments = list(itertools.product(information_sets, options))
            overlay.add_segments(segments, BLUE, _MAX_LINE_WIDTH * probabilities.ravel())
            overlay.add_markers([*information_sets, *options], "o", 4.5, BLACK, BLACK)

    return Scene(canvas, draw_frame, "The probabilities in each urn")


@build_scene.register(NetworkProcess)
def _build_network_scene(
    process: NetworkProcess, run: Runs, get_frames: Callable[[], Record], positions: Any
) -> Scene:
    network, canvas = process.network, Canvas()
    picture = build_network_picture(network.vertices, network.edges, positions)
    picture.reserve_area(canvas)
    picture.draw_graph(canvas)
    picture.draw_names(canvas, network.vertices)
    canvas.add_note([MUTUAL_CALL_NOTE, *picture.layout.notes], _NOTE_WIDTH)
    probabilities = process.compute_mutual_calls(get_frames().state)[0]

    def draw_frame(overlay: Canvas, frame: int) -> None:
        picture.draw_edges(overlay, probabilities[frame], BLUE)
        picture.draw_vertices(overlay)

    return Scene(canvas, draw_frame, "The edges of a network")


@build_scene.register(PopulationProcess)
def _build_population_scene(
    process: PopulationProcess, run: Runs, get_frames: Callable[[], Record], positions: Any
) -> Scene:
    measures, canvas = get_frames().population, Canvas()
    picture = build_convention_picture(process.population, measures, positions)
    picture.draw_background(canvas, process.population.agents)
    picture.draw_key(canvas)
    canvas.add_note(picture.describe(), _NOTE_WIDTH)
    conventions = measures.conventions.values[0]
    return Scene(
        canvas,
        lambda overlay, frame: picture.draw_agents(overlay, conventions[frame]),
        "The convention of each agent",
    )


def _draw_panel(
    canvas: Canvas, choice: Choice, labels: dict[str, Any], left: float, top: float, height: float
) -> tuple[list[Any], float]:
    """Draw the text of one choice. Return the points on each side, and its right edge."""
    information_sets = map(", ".join, itertools.product(*(labels[m.name] for m in choice.sees)))
    labels_by_side = [
        [text.format_name(name, 18, 1) for name in names]
        for names in (information_sets, labels[choice.name])
    ]
    headings = [", ".join(move.name for move in choice.sees) or "always", choice.name]
    headings = [text.format_name(heading, 14, 1) for heading in headings]
    left_margin, right_margin = (
        max(text.measure_text(heading, 8)[0] / 2, *(text.measure_text(n, 8)[0] + 6 for n in names))
        for heading, names in zip(headings, labels_by_side, strict=True)
    )
    points = []
    for side, (heading, names) in enumerate(zip(headings, labels_by_side, strict=True)):
        x = left + left_margin + side * _LAYER_GAP
        ys = top + 10 + height * (np.arange(len(names)) + 0.5) / len(names)
        canvas.add_text(x, top, heading, vertical="top", colour=GREY)
        for name, y in zip(names, ys, strict=True):
            canvas.add_text(
                x + (6 if side else -6), y, name, horizontal="left" if side else "right"
            )
        points.append([(x, y) for y in ys])
    return points, left + left_margin + _LAYER_GAP + right_margin

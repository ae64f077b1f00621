"""The graph of a network or a population, with a limit graph or the weights of a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import singledispatch
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from mfode.base.formatting import format_quantity, format_round_count, truncate_middle
from mfode.errors import InputError
from mfode.model.model import Model
from mfode.model.tables import is_symbolic
from mfode.networks.subgraphs import Subgraph
from mfode.plots.drawing import text
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.network_glyphs import draw_subgraph, find_subgraph
from mfode.plots.drawing.network_picture import NetworkPicture, build_network_picture
from mfode.plots.drawing.style import BLUE, GREY, with_plot_style
from mfode.plots.drawing.validation import parse_run_index
from mfode.process import (
    NetworkEdgeProcess,
    NetworkProcess,
    PopulationProcess,
    UrnProcess,
    make_process,
)

if TYPE_CHECKING:
    from mfode.urn import Runs

MUTUAL_CALL_NOTE = "The thickness of an edge is the probability that its ends choose each other."

_NOTE_WIDTH = 180


@with_plot_style
def network_graph(
    source: Any,
    run: int = 0,
    *,
    weights: bool = False,
    positions: Mapping[Any, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a network, with the limit graph of a run or a stable graph highlighted.

    Pairs are black, and larger stars are red. Up to 40 vertices are named, if their names fit.

    Parameters
    ----------
    source : Runs, Outcome, Subgraph, NetworkFamily or Model
        A run that has no limit graph, because of its rule or because it is unsettled, is drawn with
        its current weights. The model of a network or a population is drawn as its plain graph.
    run : int
        The index of the run, if `source` is runs.
    weights : bool
        Whether to draw a run's current weights even if it has a limit graph. The thickness of an
        edge is then the probability that each of its ends draws the other.
    positions : dict, optional
        The (x, y) of each vertex, as networkx's layouts return. By default the layout depends on
        the graph alone.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    from mfode.urn import Runs

    canvas = Canvas()
    if isinstance(source, Runs):
        one_run = source[[parse_run_index(run, source)]]
        _draw_run(source.process, canvas, one_run, weights, positions)
    elif run or weights:
        raise InputError(f"run and weights are for runs, and source is a {type(source).__name__}")
    else:
        _draw_source(find_subgraph(source) or source, canvas, positions)
    return canvas.draw(ax)


@singledispatch
def _draw_run(
    process: UrnProcess, canvas: Canvas, run: Runs, shows_weights: bool, positions: Any
) -> None:
    raise InputError(
        f"the {process.source} is not a network: draw the runs of a Game with plots.graph, and "
        "those of a population with plots.convention_map"
    )


@_draw_run.register(NetworkProcess)
def _draw_weights(
    process: NetworkProcess,
    canvas: Canvas,
    run: Runs,
    shows_weights: bool,
    positions: Any,
    opening: str = "After",
) -> None:
    network = process.network
    picture = build_network_picture(network.vertices, network.edges, positions)
    picture.draw_graph(canvas)
    picture.draw_edges(canvas, process.compute_mutual_calls(run.state)[0], BLUE)
    picture.draw_vertices(canvas)
    notes = [f"{opening} {_format_length(run)}.", MUTUAL_CALL_NOTE]
    _draw_labels(canvas, picture, network.vertices, notes)


@_draw_run.register(NetworkEdgeProcess)
def _draw_limit_graph(
    process: NetworkEdgeProcess, canvas: Canvas, run: Runs, shows_weights: bool, positions: Any
) -> None:
    if shows_weights or not run.settled[0]:
        opening = "After" if shows_weights else "The run is unsettled after"
        _draw_weights(process, canvas, run, True, positions, opening)
        return
    network = process.network
    picture = build_network_picture(network.vertices, network.edges, positions)
    legend = picture.draw_subgraph(canvas, network.select_edges(run.graphs[0]))
    note = f"The limit graph, as forecast after {_format_length(run)}."
    _draw_labels(canvas, picture, network.vertices, [note], legend)


def _format_length(run: Runs) -> str:
    return text.format_powers(format_round_count(run.rounds))


@singledispatch
def _draw_source(source: Any, canvas: Canvas, positions: Any) -> None:
    raise InputError(
        "source must be the runs, a subgraph, a family or a settled outcome of a network, or the "
        f"model of a network or a population, not {truncate_middle(repr(source), 60)}"
    )


@_draw_source.register(Subgraph)
def _draw_one_subgraph(source: Subgraph, canvas: Canvas, positions: Any) -> None:
    network = source.network
    picture = build_network_picture(network.vertices, network.edges, positions)
    _draw_labels(canvas, picture, network.vertices, [], draw_subgraph(canvas, picture, source))


@_draw_source.register(Model)
def _draw_model(source: Model, canvas: Canvas, positions: Any) -> None:
    _draw_source(make_process(source), canvas, positions)


@_draw_source.register(NetworkProcess)
def _draw_network(source: NetworkProcess, canvas: Canvas, positions: Any) -> None:
    network = source.network
    picture = build_network_picture(network.vertices, network.edges, positions)
    rewards, notes = set(network.rewards), [_describe_size(picture, "vertex", "vertices")]
    if len(rewards) == 1 or any(map(is_symbolic, rewards)):
        picture.draw_graph(canvas, GREY)
    else:
        picture.draw_graph(canvas)
        picture.draw_edges(canvas, network.rewards / max(rewards), GREY)
        low, high = (text.format_number(extremum(rewards)) for extremum in (min, max))
        notes.append(f"The thickness of an edge is its reward, from {low} to {high}.")
    picture.draw_vertices(canvas)
    _draw_labels(canvas, picture, network.vertices, notes)


@_draw_source.register(PopulationProcess)
def _draw_population(source: PopulationProcess, canvas: Canvas, positions: Any) -> None:
    population = source.population
    picture = build_network_picture(population.agents, population.edges, positions)
    picture.draw_graph(canvas, GREY)
    picture.draw_vertices(canvas)
    notes = [_describe_size(picture, "agent", "agents")]
    if population.is_directed:
        notes.append("The directions of the edges are not shown.")
    _draw_labels(canvas, picture, population.agents, notes)


def _describe_size(picture: NetworkPicture, noun: str, plural: str) -> str:
    edges = format_quantity(len(picture.layout.edges), "edge")
    return f"{format_quantity(len(picture.points), noun, plural)} and {edges}."


def _draw_labels(
    canvas: Canvas,
    picture: NetworkPicture,
    vertices: Sequence[Any],
    notes: list[str],
    legend: Sequence[tuple[str, str, str]] = (),
) -> None:
    picture.draw_names(canvas, vertices)
    canvas.add_legend(list(legend))
    canvas.add_note([*notes, *picture.layout.notes], _NOTE_WIDTH)

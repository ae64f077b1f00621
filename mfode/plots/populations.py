"""The agents of a population, coloured by their conventions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from mfode.base.formatting import format_round_count
from mfode.networks import Population
from mfode.plots.drawing import text
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.convention_picture import ConventionPicture, rank_conventions
from mfode.plots.drawing.network_picture import build_network_picture
from mfode.plots.drawing.style import with_plot_style
from mfode.plots.drawing.validation import check_type, parse_run_index

if TYPE_CHECKING:
    from mfode.urn import PopulationMeasures, Runs


@with_plot_style
def convention_map(
    runs: Runs,
    run: int = 0,
    *,
    positions: Mapping[Any, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the agents of a population at the end of one run, coloured by their conventions.

    The eight most frequent conventions have colours of their own, and the key counts their agents.
    A lattice of 100 or more agents is drawn as cells.

    Parameters
    ----------
    runs : Runs
        Of a model from `mfode.networks.make_population_model`.
    run : int
        The index of the run.
    positions : dict, optional
        The (x, y) of each agent, as networkx's layouts return. By default the layout depends on
        the graph alone.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    from mfode.urn import Runs

    check_type(runs, "runs", Runs, "runs from mfode.simulate")
    measures = runs[[parse_run_index(run, runs)]].population
    population = runs.process.population  # type: ignore[attr-defined]
    picture, canvas = build_convention_picture(population, measures, positions), Canvas()
    conventions = measures.conventions.values[0]
    picture.draw_background(canvas, population.agents)
    picture.draw_agents(canvas, conventions)
    picture.draw_key(canvas, conventions)
    length = text.format_powers(format_round_count(runs.rounds))
    canvas.add_note([*picture.describe(), f"The key counts the agents after {length}."], 215)
    return canvas.draw(ax)


def build_convention_picture(
    population: Population, measures: PopulationMeasures, positions: Any
) -> ConventionPicture:
    """Return a picture with a style for each convention in the `measures` of one run."""
    picture = build_network_picture(population.agents, population.edges, positions)
    ranked = rank_conventions(measures.conventions.values.reshape(-1, len(population.agents)))
    return ConventionPicture(picture, measures.convention_labels, ranked)

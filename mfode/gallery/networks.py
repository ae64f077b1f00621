"""Figures of a network and of a population."""

import networkx as nx
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mfode import plots
from mfode.model.game import Game
from mfode.networks import make_network_model, make_population_model
from mfode.urn import simulate


def draw_network() -> Figure:
    """Draw the most frequent limit graph of the Petersen network, beside the share of each."""
    runs = simulate(make_network_model(nx.petersen_graph()), 10**9, 500, rng=1, progress=False)
    outcomes = runs.outcomes()
    most_frequent = max(outcomes, key=lambda outcome: outcome.count)
    figure, (left, right) = plots.subplots(
        1, 2, width=plots.PAGE, height=4.1, width_ratios=(1.7, 1)
    )
    plots.network_graph(runs, most_frequent.members[0], ax=left)
    plots.limit_law(outcomes, ax=right)
    return figure


def draw_population() -> Axes:
    """Draw the regions of the conventions of the 2×2 game on a grid."""
    model = make_population_model(nx.grid_2d_graph(24, 24), Game(2, 2), shared=True)
    return plots.convention_map(simulate(model, 900_000, 1, rng=1, progress=False))

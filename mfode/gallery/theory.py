"""Figures of graphs, equilibria and the flow."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mfode import ode, plots
from mfode.equilibrium import classify, equilibria
from mfode.model.game import Game

# The paper's three graphs (§2), each as an equilibrium given by integer weights.
PAPER_POINTS = {
    "complete": [[1, 1, 1], [1, 1, 1], [1, 1, 1]],
    "perfect": [[1, 1, 0, 0, 0], [0, 0, 2, 0, 0], [0, 0, 0, 1, 1]],
    "suboptimal": [
        [2, 0, 0, 0, 0],
        [0, 1, 1, 0, 0],
        [0, 0, 0, 2, 0],
        [0, 0, 0, 0, 1],
        [0, 0, 0, 0, 1],
    ],
}


def draw_complete_graph() -> Axes:
    """Draw the paper's first figure: the complete graph, where H has its minimum, 1."""
    return _draw_graph_with_efficiency(PAPER_POINTS["complete"], 1.55)


def draw_perfect_graph() -> Axes:
    """Draw the paper's second figure: every signal has one meaning, and H has its maximum."""
    return _draw_graph_with_efficiency(PAPER_POINTS["perfect"], 2.35)


def draw_suboptimal_graph() -> Axes:
    """Draw the paper's third figure: a graph with (P) whose efficiency is 80%."""
    return _draw_graph_with_efficiency(PAPER_POINTS["suboptimal"], 2.65)


def draw_weightings() -> Figure:
    """Draw one equilibrium in the three weightings of §5.2."""
    game = Game(["eagle", "snake", "leopard"], ["cough", "chutter", "bark"])
    point = [[4, 2, 0], [0, 0, 3], [0, 0, 3]]
    figure, axes = plots.subplots(1, 3, width=plots.PAGE, height=2.0)
    titles: dict[Any, str] = {"efficiency": "", "receiver": "^1", "sender": "^2"}
    for ax, (weights, power) in zip(axes, titles.items(), strict=True):
        plots.graph(point, game, weights=weights, ax=ax)
        ax.set_title(rf"$\mathcal{{G}}_x{power}$: {weights}", size=9)
    return figure


def draw_atlas() -> Axes:
    """Draw every family of equilibria of the 4×4 game, off ∂Δ."""
    return plots.atlas(equilibria(Game(4, 4)))


def draw_spectra() -> Axes:
    """Draw the spectrum of each family of the 3×3 game."""
    return plots.spectra(equilibria(Game(3, 3)))


def draw_connections() -> Axes:
    """Draw the limits of the flow from each unstable family of the 4×4 game."""
    return plots.connection_diagram(ode.connections(Game(4, 4), samples=200, rng=1))


def draw_simplex(ax: Axes | None = None) -> Axes:
    """Draw the simplex of the 2×2 game, with solutions that leave its saddle on either side."""
    marginals = [(share, 1 - share) for share in (0.06, 0.27, 0.5, 0.73, 0.94)]
    on_saddle = np.array(
        [np.outer(states, signals) for states in marginals for signals in marginals]
    )
    perturbations = 1 + 0.01 * np.array([np.eye(2), 1 - np.eye(2)])
    solutions = ode.flow(Game(2, 2), on_saddle * perturbations[:, None], np.linspace(0, 16, 161))
    return plots.simplex_portrait(solutions, ax=ax)


def draw_simplex_slice() -> Axes:
    """Draw the flow-invariant triangle between three of the 3×3 game's perfect codes."""
    codes = [np.roll(np.eye(3), shift, axis=1) for shift in range(3)]
    return plots.slice_portrait(codes, names=["code 123", "code 231", "code 312"])


def _draw_graph_with_efficiency(point: list[list[int]], height: float) -> Axes:
    classification = classify(point)
    ax = plots.graph(classification, ax=plots.subplots(width=2.4, height=height)[1])
    efficiency = float(classification.H / min(classification.game.shape))
    ax.set_title(f"$H$ = {classification.H}, normalised efficiency {efficiency:.0%}", size=9)
    return ax

"""Figures of the urn's runs, and of sweeps over them."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mfode import ode, plots
from mfode.gallery.theory import draw_simplex
from mfode.model.game import Game
from mfode.sweeps import sweep
from mfode.urn import Runs, simulate

_RULES = [
    "roth-erev",
    "roth-erev:forgetting=0.001",
    "roth-erev:punishment=0.1",
    "bush-mosteller",
    "softmax:temperature=10",
    "win-stay-lose-randomise",
    "win-stay-lose-inaction",
]


def draw_overview() -> Figure:
    """Draw the mean field of the 2×2 game, beside the limits of runs of the 8×8 game."""
    figure, (left, right) = plots.subplots(
        1, 2, width=plots.PAGE, height=3.1, width_ratios=(1, 1.08)
    )
    draw_simplex(left)
    batch = simulate(Game(8, 8), 10**8, 400, rng=1, record=100, progress=False)
    with plots.collect_notes():
        plots.run_paths(batch, most=400, ax=right)
    right.set_xlim(left=10)
    if legend := right.get_legend():
        legend.set(loc="lower right", bbox_to_anchor=None)
    left.set_title("The mean field of the 2×2 game", size=10)
    right.set_title("400 runs of the 8×8 game, and where they end", size=10, loc="left")
    return figure


def draw_runs() -> Figure:
    """Draw H, p and cumulative success along runs from a non-uniform start, beside the ODE."""
    game = Game(3, 3, initial=[[30, 20, 20], [20, 24, 20], [20, 20, 20]])
    rounds = np.geomspace(100, 10**7, 61).round().astype(int).tolist()
    batch = simulate(game, 10**7, 1000, rng=1, record=rounds, progress=False)
    solution = ode.flow(game, rounds=rounds)
    figure, axes = plots.subplots(1, 3, width=plots.PAGE, height=2.4)
    for ax, measure in zip(axes, ("H", "p", "cumulative_success"), strict=True):
        plots.run_curves(batch, measure, flow=solution if measure in ("H", "p") else None, ax=ax)
    shared_legend = axes[0].get_legend()
    for ax in axes:
        ax.get_legend().remove()
    figure.legend(
        shared_legend.legend_handles,
        [text.get_text() for text in shared_legend.get_texts()],
        prop=shared_legend.prop,
        loc="outside lower center",
        ncols=len(shared_legend.legend_handles),
        frameon=False,
    )
    return figure


def draw_growth() -> Axes:
    """Draw the weights of a 3×3 run whose limit graph has a bottleneck."""
    return plots.weight_growth(_simulate_suboptimal_run())


def draw_strategies() -> Figure:
    """Draw the final strategies of the run in `draw_growth`."""
    run = _simulate_suboptimal_run()
    figure, (left, right) = plots.subplots(1, 2, width=5.2, height=1.95)
    plots.strategy_heat_map(run.sender_strategy[0], ax=left)
    plots.strategy_heat_map(run.receiver_strategy[0], role="receiver", ax=right)
    return figure


def draw_limit_law() -> Axes:
    """Draw the frequency of each limit graph of the 4×4 game."""
    return simulate(Game(4, 4), 10**7, 3000, rng=1, progress=False).outcomes().plot()


def draw_horizons() -> Axes:
    """Draw the outcomes of the same 3×3 runs against the horizon."""
    batch = simulate(Game(3, 3), 100, 2000, rng=1, progress=False)
    outcomes = [batch.outcomes()]
    for rounds in (300, 1000, 3000, 10**4, 10**5, 10**6, 10**7, 10**8):
        batch = batch.extend(rounds, progress=False)
        outcomes.append(batch.outcomes())
    return plots.limit_law_by_horizon(outcomes)


def draw_basins() -> Axes:
    """Draw the basins of the mean-field and replicator dynamics, beside the urn's outcomes."""
    game = Game(3, 3)
    return plots.basin_shares(
        [ode.basins(game, 2000, rng=1), ode.replicator_basins(game, 1000, rng=1)],
        outcomes=simulate(game, 10**7, 2000, rng=1, progress=False).outcomes(),
    )


def draw_pooling() -> Axes:
    """Draw the share of pooling against the initial weight, under the prior 0.9, 0.1."""
    initial = [1e-4, 1e-3, 0.01, 0.1, 1, 10, 100]
    result = sweep(
        "2x2", priors=[[0.9, 0.1]], initial=initial, rounds=[10**4, 10**6], runs=1000, rng=1
    )
    return plots.sweep_curves(result, "pooling")


def draw_rules() -> Axes:
    """Draw the learning curves of the built-in rules in the 8×8 game."""
    rounds = [100, 300, 1000, 3000, 10**4, 3 * 10**4, 10**5]
    return plots.sweep_curves(sweep("8x8", rules=_RULES, rounds=rounds, runs=200, rng=1))


@cache
def _simulate_suboptimal_run() -> Runs:
    batch = simulate(Game(3, 3), 10**7, 200, rng=1, progress=False)
    return batch.replay(batch.outcomes().imperfect.members[0], record="log")

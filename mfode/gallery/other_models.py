"""Figures of models other than the paper's game, and of a game with a parameter."""

from fractions import Fraction

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mfode import models, ode, plots
from mfode.equilibrium import bifurcations, equilibria
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.model.moves import Chance, Choice
from mfode.plots.drawing.style import BLACK, LIGHT_GREY, RED
from mfode.sweeps import sweep
from mfode.urn import simulate


def draw_categories() -> Axes:
    """Draw the stable partitions of nine similar states by three signals."""
    return equilibria(models.sim_max(9, 3, width=3), stable=True).plot(most=9, columns=3)


def draw_two_senders() -> Axes:
    """Draw the modal strategy profiles that runs of the two-sender game reach."""
    return simulate(models.two_senders(), 10**6, 500, rng=1, progress=False).outcomes().plot()


def draw_hybrid_cycle() -> Axes:
    """Draw runs that orbit the hybrid equilibrium of the costly signalling game, and the ODE."""
    model = models.costly_signal().with_initial(
        {"signal": [[1500, 1], [800, 1900]], "act": [[170, 170], [1, 330]]}
    )
    runs = simulate(model, 10**15, 2, rng=1, record=300, progress=False)
    solution = ode.flow(model, rounds=runs.record_rounds)
    ax = plots.strategy_plane(
        runs, ("signal", "low", "costly"), ("act", "costly", "high"), flow=solution
    )
    ax.plot(0.5, 0.5, "+", color=BLACK, markersize=6, mew=0.8)
    font = ax.get_xticklabels()[0].get_fontproperties()
    ax.text(0.5, 0.47, "hybrid\nequilibrium", ha="center", va="top", fontproperties=font)
    ax.set_xlabel("probability that a sender of low quality signals")
    ax.set_ylabel("probability that the signal is believed")
    return ax


def draw_bifurcation() -> Figure:
    """Draw the 2×2 game's equilibria against the prior, and the shares of runs that reach them."""
    import sympy

    p = sympy.Symbol("p")
    game, values = Game(2, 2, prior=[p, 1 - p]), [Fraction(k, 40) for k in range(21, 40, 2)]
    runs = {v: simulate(game.subs({p: v}), 10**8, 500, rng=1, progress=False) for v in values}
    priors = [[value, 1 - value] for value in values]
    shares = sweep("2x2", priors=priors, rounds=10**8, runs=500, rng=1, progress=False)
    diagram = bifurcations(game, p, (Fraction(1, 2), 1))

    figure, (left, right) = plots.subplots(1, 2, width=plots.PAGE, height=3.2, sharex=True)
    plots.bifurcation_diagram(diagram, runs=runs, ax=left)
    plots.sweep_curves(shares, "pooling", ax=right)
    right.set_ylabel("share of runs that pool")
    for artist in (*right.lines, *right.collections):
        artist.set(color=RED)
    for value in diagram.critical:
        right.axvline(float(value), color=LIGHT_GREY, linewidth=0.6, zorder=1)
    for ax in (left, right):
        ax.set_xlabel("prior probability $p$ of the first state")
    return figure


def draw_invention() -> Axes:
    """Draw the number of signals that a sender with three states has invented."""
    state = Chance("state", 3)
    signal = Choice("signal", 60, sees=[state], invention=1)
    act = Choice("act", 3, sees=[signal])
    model = Model([state, signal, act], lambda state, act: state == act)
    runs = simulate(model, 10**5, 100, rng=1, record="log", progress=False)
    ax = plots.run_curves(runs, "option_count_of_signal")
    ax.set_ylabel("signals invented")
    return ax

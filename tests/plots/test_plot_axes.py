"""The positions, colours and number formats of plots."""

import numpy as np
import pytest
from inspection import collect_drawn_texts, find_label_defects, get_figure_text
from matplotlib.colors import to_hex

import mfode
from mfode import Game, plots
from mfode.plots.drawing.glyphs import COMPONENT_COLOURS
from mfode.plots.drawing.style import tint_colour


@pytest.mark.parametrize(
    ("sizes", "priors", "positions", "label"),
    [
        ([8, 2, 3], None, [2, 3, 8], "states, and as many signals"),
        (["3x2", "3x7"], None, [2, 7], "signals (states: 3)"),
        (["2x3", "9x3"], None, [2, 9], "states (signals: 3)"),
        (["2x4", "3x6", "8x16"], None, [2, 3, 8], "states × signals"),
        (["2x4", "3x2", "8x5"], None, [0, 1, 2], "size"),
        (2, [[0.9, 0.1], "uniform", [0.6, 0.4]], [0.5, 0.6, 0.9], "of the first state"),
        (3, ["uniform", [0.1, 0.1, 0.8]], [1 / 3, 0.8], "of state 3 of 3"),
        (3, ["uniform", [0.5, 0.3, 0.2]], [0, 1], "prior"),
    ],
)
def test_sizes_and_priors_use_numeric_positions(sizes, priors, positions, label):
    sweep = mfode.sweep(sizes, priors=priors, rounds=1, runs=2, rng=1)
    ax = plots.sweep_curves(sweep, "expected_success")
    assert np.allclose(ax.lines[0].get_xdata(), positions)
    assert ax.get_xlabel().endswith(label)
    if label.endswith("as many signals"):
        expected = sweep.expected_success.sortby("states").squeeze()
        assert np.allclose(ax.lines[0].get_ydata(), expected)


def test_keep_order_fixes_vertex_positions():
    game, positions = Game(["a", "b", "c"], ["x", "y", "z"]), []
    for point in (np.eye(3)[::-1], [[0, 4, 2], [3, 0.001, 0], [3, 0, 0]], np.eye(3) + 1):
        ax = plots.graph(point, game, keep_order=True)
        boxes = dict(collect_drawn_texts(ax))
        positions.append([boxes[name].p0 for name in "abcxyz"])
        assert find_label_defects(ax) == []
    assert np.allclose(positions, positions[0])
    assert (np.diff(np.reshape(positions[0], (2, 3, 2))[..., 1]) < 0).all()


def test_component_colours_are_not_reused():
    game = Game(6, 6)
    runs = mfode.simulate(game, 10**6, 60, rng=1, record=8)
    levels = {to_hex(colour) for colour in plots.run_paths(runs).collections[0].get_colors()}
    bars = plots.basin_shares(mfode.ode.basins(game, 5, rng=1), outcomes=runs.outcomes()).patches
    sources = {to_hex(bar.get_facecolor()) for bar in bars}
    kinds = [COMPONENT_COLOURS[kind] for kind in ("pair", "synonym", "bottleneck")]
    assert len(levels) > 2 and len(sources) == 2
    assert not (levels | sources) & {*kinds, *(tint_colour(colour, 0.85) for colour in kinds)}


def test_run_is_drawn_above_ode_solution():
    runs = mfode.simulate(Game(2, 2), 100, 1, rng=1, record=5)
    run, solution = runs.plot(flow=mfode.flow(Game(2, 2), rounds=[1, 100])).lines[:2]
    assert solution.zorder < run.zorder and solution.get_lw() > 2 * run.get_lw()


@pytest.mark.parametrize("count", [5, 50])
def test_zeros_on_log_axis_are_masked(count):
    runs = mfode.simulate(Game(2, 2), 1000, count, rng=1, record="log")
    ax = runs.plot(measure="p")
    assert (runs.record.p == 0).any() and ax.get_yscale() == "log"
    heights = [line.get_ydata() for line in ax.lines]
    heights += [path.vertices[:, 1] for band in ax.collections for path in band.get_paths()]
    assert np.nanmin(np.concatenate(heights)) >= ax.get_ylim()[0] > 1e-12
    assert "have gaps" in get_figure_text(ax)


def test_negative_payoff_rate_is_within_axis_limits():
    start = {"signal": [[15, 0.01], [2, 25]], "act": [[30, 3], [0.01, 3]]}
    flow = mfode.flow(mfode.models.costly_signal(), start, np.linspace(0, 30, 20))
    assert flow.p.min() < 0 < flow.p.max()
    assert flow.plot(measure="p").get_ylim()[0] <= flow.p.min()


def test_small_probability_is_not_rounded_to_zero():
    shown = get_figure_text(plots.strategy_heat_map([[1 / 3000, 2999 / 3000], [0, 1]])).split()
    assert {"<0.01", ">0.99", "0.00", "1.00"} <= set(shown)

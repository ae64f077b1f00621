"""Fidelity of plots: they show only what their data contain, and note what they omit."""

import numpy as np
import pytest
from inspection import find_label_defects, get_figure_text

import mfode
from mfode import Game, InputError, ode, plots
from mfode.plots.drawing.graph_spec import build_graph_drawing

SKEWED_GAME = Game(2, 2, prior=["9/10", "1/10"])


@pytest.fixture(scope="module")
def runs():
    return mfode.simulate(SKEWED_GAME, 10**5, 40, rng=1, record="log")


@pytest.mark.parametrize("by", ["class", "graph"])
def test_limit_graph_has_no_edge_weights(by, runs):
    for outcome in runs.outcomes(by=by):
        for source in (outcome, outcome.graph_class):
            drawing = build_graph_drawing(source, SKEWED_GAME, "efficiency", 0.01)
            assert np.array_equal(drawing.layout.edges, source.support)
            assert not drawing.weights and not drawing.notes


def test_unsettled_outcome_graph_raises(runs):
    with pytest.raises(InputError, match="unsettled"):
        plots.graph(runs.outcomes().unsettled)


def test_run_paths_rejects_outcomes_of_other_runs(runs):
    with pytest.raises(InputError, match="first runs"):
        plots.run_paths(runs, outcomes=mfode.simulate(SKEWED_GAME, 10**5, 60, rng=2).outcomes())
    larger = mfode.simulate(SKEWED_GAME, 10**5, 60, rng=1).outcomes(by="graph")
    assert "The first 40 of 60 runs" in get_figure_text(plots.run_paths(runs, outcomes=larger))


def test_unsettled_paths_show_no_levels():
    ax = plots.run_paths(mfode.simulate(Game(3, 3), 20, 5, rng=1, record="log"))
    assert "unsettled: 100%" in get_figure_text(ax) and "level" not in get_figure_text(ax)


def test_run_curves_rejects_flow_of_other_game_or_range(runs):
    with pytest.raises(InputError, match="no interval"):
        plots.run_curves(runs, flow=mfode.flow(SKEWED_GAME, times=[0, 100, 3000]))
    same_w = Game(2, 2, reward=[["9/5", "9/5"], ["1/5", "1/5"]])
    assert same_w.w == SKEWED_GAME.w
    with pytest.raises(InputError, match="runs' game"):
        plots.run_curves(runs, "expected_success", flow=mfode.flow(same_w, rounds=[1, 100]))


@pytest.mark.parametrize(
    ("times", "scale"),
    [([0, 5], "linear"), (np.linspace(0, 50, 9), "linear"), ([0, 0.1, 1, 10, 1000], "log")],
)
def test_time_axis_scale_follows_time_spacing(times, scale):
    flow = mfode.flow(SKEWED_GAME, [[2, 1], [1, 2]], times)
    ax, first = flow.plot(), int(scale == "log")
    assert ax.get_xscale() == scale
    assert np.allclose(ax.lines[0].get_xydata(), np.column_stack([times, flow.H])[first:])


def test_flow_curves_plot_replicator_trajectories():
    game, times = Game(2, 2, reward=3), np.linspace(0, 10, 6)
    flow = ode.replicator(game, [[1, 2, 1, 1], [1, 1, 5, 1]], np.ones((2, 4)), times)
    for measure, values in (
        (None, flow.expected_success),
        ("expected_payoff", flow.expected_payoff),
    ):
        ax = plots.flow_curves(flow, measure)
        assert np.allclose([line.get_ydata() for line in ax.lines[:-1]], values)
        assert "replicator" in ax.get_xlabel() and find_label_defects(ax) == []
    with pytest.raises(InputError, match="has no measure 'H'"):
        plots.flow_curves(flow, "H")


def test_boundary_spectrum_notes_restriction_to_face():
    for source in (mfode.equilibria(SKEWED_GAME, "boundary")[0], mfode.classify([[1, 1], [0, 0]])):
        assert "within its face" in get_figure_text(plots.spectra(source))
    assert "face" not in get_figure_text(plots.spectra(mfode.equilibria(SKEWED_GAME)[0]))


def test_lambda_family_is_not_labelled_stable():
    assert "hold equilibria that are stable" in get_figure_text(
        mfode.equilibria(SKEWED_GAME, "lambda").plot()
    )


def test_horizon_zero_raises():
    outcomes = [mfode.simulate(SKEWED_GAME, rounds, 5, rng=1).outcomes() for rounds in (0, 10, 100)]
    with pytest.raises(InputError, match="round 0"):
        plots.limit_law_by_horizon(outcomes)


def test_heat_map_accepts_exact_entries():
    ax = plots.strategy_heat_map([["1/3", "2/3"], [1, 0.0]])
    assert np.allclose(ax.collections[0].get_array(), [[1 / 3, 2 / 3], [1, 0]])
    with pytest.raises(InputError, match="an entry of strategy"):
        plots.strategy_heat_map([["half", 0.5]])


def test_flow_with_single_time_raises():
    with pytest.raises(InputError, match="several times"):
        mfode.flow(SKEWED_GAME, times=[0, 0]).plot()


def test_tick_labels_have_no_offset_for_close_values():
    flow = mfode.flow(Game(2, 2), [[1, 1e-6], [1e-6, 1]], [0, 1, 2])
    ax = flow.plot(measure="expected_success")
    assert "0.999998" in get_figure_text(ax) and find_label_defects(ax) == []

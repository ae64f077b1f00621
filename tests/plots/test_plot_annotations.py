"""Reference lines, notes and scales: for suboptimal runs, selections and clustered settings."""

from itertools import product

import numpy as np
import pytest

import mfode
from mfode import Game, InputError, plots
from mfode.base.formatting import format_percentage_range
from mfode.plots.drawing.glyphs import COMPONENT_COLOURS
from mfode.process import make_process


@pytest.fixture(scope="module")
def runs():
    return mfode.simulate(Game(4, 4), 10**6, 100, rng=1)


@pytest.fixture(scope="module")
def suboptimal_run(runs):
    return runs.replay(runs.outcomes().imperfect.members[0], record="log")


def get_legend_entries(ax):
    (legend,) = ax.figure.legends
    texts = [text.get_text() for text in legend.get_texts()]
    return dict(zip(texts, legend.legend_handles, strict=True))


def test_suboptimal_run_plot_shows_maximum_line(suboptimal_run):
    for ax, maximum in [
        (suboptimal_run.plot(), 4),
        (suboptimal_run.plot(measure="expected"), 1),
        (plots.run_paths(suboptimal_run), 4),
        (mfode.flow(Game(4, 4), times=[0, 1]).plot(), 4),
    ]:
        assert maximum < ax.get_ylim()[1] < 1.2 * maximum
        assert "greatest possible" in get_legend_entries(ax)


def test_measure_maximum_matches_best_pure_strategies():
    game = Game(3, 2, prior=[0.5, 0.3, 0.2], reward=[[1, 2], [1, 5], [4, 9]])
    prior = game.prior_array[:, None]
    for name, gains in [
        ("H", game.w_array),
        ("expected_success", prior * np.ones(2)),
        ("expected_payoff", prior * game.reward_array),
    ]:
        best = max(
            sum(gains[i, j] for i, j in enumerate(signals) if acts[j] == i)
            for signals, acts in product(product(range(2), repeat=3), product(range(3), repeat=2))
        )
        assert make_process(game).measures[name].maximum == pytest.approx(best)


def test_weight_growth_uses_component_colours(suboptimal_run):
    legend = get_legend_entries(plots.weight_growth(suboptimal_run))
    graph = suboptimal_run.graphs[0]
    for i, j in np.argwhere(graph):
        kind = "bottleneck" if graph[:, j].sum() > 1 else "pair"
        kind = "synonym" if graph[i].sum() > 1 else kind
        assert legend[f"{i + 1} → {j + 1}, {kind}"].get_color() == COMPONENT_COLOURS[kind]


def test_limit_graph_selection_is_noted(runs):
    outcomes = runs.outcomes(by="graph")
    with plots.collect_notes() as notes:
        outcomes.plot()
        runs.outcomes().plot()
    lines = "Lines are 95% intervals that allow for the unsettled runs."
    selection = f"Shown separately: the most frequent 10 of {len(outcomes)} limit graphs."
    assert notes == [f"{lines} {selection}", lines]


@pytest.mark.parametrize("values", [[0, 0.001, 0.01, 0.1], np.linspace(0, 0.5, 41)])
def test_settings_including_zero_are_evenly_spaced(values):
    result = mfode.sweep(2, parameters={"forgetting": values}, rounds=10, runs=2, rng=1)
    ax = plots.sweep_curves(result)
    gaps = np.diff(ax.xaxis.get_transform().transform(np.array(values)))
    assert gaps.max() < 1.5 * gaps.min()


def test_results_plot_or_raise_with_remedy():
    flow = mfode.ode.replicator(Game(2, 2), [1, 2, 1, 1], [1, 1, 1, 1], [0, 1])
    assert flow.plot().get_ylabel() == "expected success"
    with pytest.raises(InputError, match='record="log"'):
        mfode.plots.run_curves(mfode.simulate(Game(2, 2), 10))


def test_range_bounds_have_same_decimal_places():
    assert format_percentage_range(0.9993, 0.9998) == "99.93–99.98%"
    assert format_percentage_range(0.899, 0.91) == "89.9–91.0%"

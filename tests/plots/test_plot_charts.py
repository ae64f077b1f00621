"""Agreement between the plotted data and the results."""

import numpy as np
import pytest
from inspection import find_label_defects, get_figure_text
from matplotlib.quiver import Quiver

import mfode
from mfode import Game, InputError, ode, plots

GAME = Game(3, 3)


@pytest.fixture(scope="module")
def runs():
    return mfode.simulate(GAME, 10**5, 200, rng=1, record=[0, 10, 100, 1000, 10**5])


@pytest.fixture(scope="module")
def sweep():
    rules = ["roth-erev", "roth-erev:forgetting=0.01"]
    return mfode.sweep("2x2", initial=[10, 0.1, 1], rules=rules, rounds=[50, 200], runs=20, rng=1)


def test_run_curves_show_median_mean_bands_and_flow(runs):
    flow = mfode.flow(GAME, np.eye(3) + 1, rounds=[10, 1000])
    ax = runs.plot(flow=flow)
    median, mean, solution, maximum_line = ax.lines
    assert list(maximum_line.get_ydata()) == [3, 3]
    H = runs.record.H[:, 1:]
    assert list(median.get_xdata()) == [10, 100, 1000, 10**5]
    assert np.allclose(median.get_ydata(), np.median(H, axis=0))
    assert np.allclose(mean.get_ydata(), H.mean(axis=0))
    assert np.allclose(solution.get_xydata(), np.column_stack([[10, 1000], flow.H]))
    for band, share in zip(ax.collections, (0.9, 0.5), strict=True):
        rounds, ends = band.get_paths()[0].vertices.T
        low, high = ends[rounds == 1000].min(), ends[rounds == 1000].max()
        assert np.mean((low <= H[:, 2]) & (H[:, 2] <= high)) == pytest.approx(share)
    assert find_label_defects(ax) == []


def test_y_label_names_measure(runs):
    assert plots.run_curves(runs, "cumulative").get_ylabel() == "cumulative success"
    other = mfode.simulate(GAME, 100, 2, rng=1, record=5, rule="roth-erev:forgetting=0.01")
    assert other.plot().get_ylabel() == "expected success"


def test_flow_curves_use_shared_time_axis():
    starts = [np.eye(3) + 1, 5 * np.eye(3) + 9]
    by_time = mfode.flow(GAME, starts, [0, 1, 2])
    assert np.allclose([line.get_ydata() for line in by_time.plot().lines[:-1]], by_time.H)
    by_rounds = mfode.flow(GAME, starts, rounds=[0, 10, 100]).plot()
    assert "rounds" in by_rounds.get_xlabel()
    assert list(by_rounds.lines[1].get_xdata()) == [10, 100]


def test_limit_law_shows_every_run_and_interval(runs):
    outcomes = runs.outcomes()
    ax = outcomes.plot()
    rows = [*outcomes, outcomes.unsettled]
    assert [bar.get_width() for bar in ax.patches] == [row.share for row in rows]
    whiskers = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    assert np.allclose(whiskers, [(row.low, row.high) for row in rows])

    truncated_axes = runs.outcomes(by="graph").plot(most=4)
    assert "11 other limits" in get_figure_text(truncated_axes)
    assert sum(bar.get_width() for bar in truncated_axes.patches) == pytest.approx(1)


def test_basin_bars_align_with_urn_classes(runs):
    basins = ode.basins(GAME, 100, rng=1)
    ax = basins.plot(outcomes=runs.outcomes())
    urn_shares, basin_shares = ([bar.get_width() for bar in bars] for bars in ax.containers)
    assert urn_shares[0] == runs.outcomes().perfect.share
    assert basin_shares == [share.share for share in basins.shares]


def test_horizons_are_sorted(runs):
    early = mfode.simulate(GAME, 1000, 200, rng=1).outcomes()
    perfect = plots.limit_law_by_horizon([runs.outcomes(), early]).lines[0]
    expected = [(1000, early.perfect.share), (10**5, runs.outcomes().perfect.share)]
    assert np.allclose(perfect.get_xydata(), expected)


def test_paths_are_coloured_by_limit(runs):
    paths = plots.run_paths(runs).collections[0]
    ends = {}
    for path, colour in zip(paths.get_segments(), paths.get_colors(), strict=True):
        ends.setdefault(tuple(colour), []).append(path[-1, 1])
    perfect, suboptimal = sorted(ends.values(), key=len, reverse=True)[:2]
    assert [len(perfect), len(suboptimal)] == [outcome.count for outcome in runs.outcomes()]
    for drawn, outcome in zip((perfect, suboptimal), runs.outcomes(), strict=True):
        assert np.allclose(drawn, runs.H[outcome.members])


def test_paths_take_shares_from_larger_simulation(runs):
    first = mfode.simulate(GAME, runs.rounds, 10, rng=1, record=5)
    shown = get_figure_text(plots.run_paths(first, outcomes=runs.outcomes()))
    assert "The first 10 of 200 runs" in shown
    assert f"{runs.outcomes().perfect.share:.1%}" in shown
    with pytest.raises(InputError, match="first runs"):
        plots.run_paths(runs, outcomes=first.outcomes())


def test_close_levels_have_separate_labels():
    game = Game(4, 4, prior=[0.28, 0.26, 0.24, 0.22])
    runs = mfode.simulate(game, 10**6, 200, rng=1, record=5)
    ax = plots.run_paths(runs, most=20)
    levels = {outcome.H for outcome in runs.outcomes() if outcome.count}
    assert len(ax.artists) == len(levels) > 2
    assert find_label_defects(ax) == []


def test_weight_growth_labels_limit_graph_edges(runs):
    run = runs.outcomes().imperfect.members[0]
    ax = plots.weight_growth(runs, run)
    named = [text.get_text().split(",")[0] for text in ax.figure.legends[0].get_texts()][:-1]
    assert named == [f"{i + 1} → {j + 1}" for i, j in np.argwhere(runs.graphs[run])]
    assert [line.get_ydata()[-1] for line in ax.lines[-4:]] == list(
        runs.weights[run][runs.graphs[run]]
    )


def test_hexagon_spectrum_has_expected_multiplicities():
    ax = plots.spectra(mfode.classify(1 - np.eye(3, dtype=int)))
    dots = np.concatenate([line.get_xydata() for line in ax.lines])
    assert np.allclose(dots, [(-1.5, 4), (-0.75, 2), (0.75, 2), (1.5, 1)])


def test_connection_diagram_shows_shares_and_evidence():
    connections = ode.connections(GAME, samples=20, rng=1)
    shown = get_figure_text(connections.plot())
    assert connections.evidence in shown
    assert sorted(word for word in shown.split() if word.endswith("%")) == sorted(
        f"{edge.share:.0%}" for edge in connections.edges
    )


def test_simplex_legend_lists_only_existing_families():
    assert "unstable Γ" in get_figure_text(plots.simplex_portrait(Game(2, 2)))
    assert "unstable Γ" not in get_figure_text(plots.simplex_portrait(Game(2, 2, prior=[0.7, 0.3])))


def test_slice_notes_when_plane_is_not_invariant():
    codes = [np.roll(np.eye(3), shift, axis=1) for shift in range(3)]
    ax = plots.slice_portrait(codes)
    assert "leaves" not in get_figure_text(ax)
    # Here H = 3(a² + b² + c²), which grows with the distance from the centre.
    (arrows,) = (collection for collection in ax.collections if isinstance(collection, Quiver))
    radial_vectors = arrows.XY - (0.5, 3**0.5 / 6)
    assert (radial_vectors[:, 0] * arrows.U + radial_vectors[:, 1] * arrows.V > 0).all()
    assert ax.collections[0].levels[[0, -1]] == pytest.approx([1, 3])
    assert "leaves" in get_figure_text(plots.slice_portrait([*codes[:2], np.tri(3)]))


def test_heat_map_has_state_rows_and_signal_columns():
    ax = plots.strategy_heat_map([[0.2, 0.3, 0.5], [1, 0, 0]], Game(["a", "b"], ["x", "y", "z"]))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b"]
    assert {text.get_position(): text.get_text() for text in ax.texts}[2, 0] == "0.50"


def test_sweep_curves_match_legend(sweep):
    ax = plots.sweep_curves(sweep, "failure")
    assert (ax.get_xlabel(), ax.get_xscale()) == ("initial weight", "log")
    assert ax.figure.legends[0].get_texts()[2].get_text() == "Roth–Erev, forgetting 0.01; 50 rounds"
    cell = sweep.sel(rule="roth-erev:forgetting=0.01", rounds=50).sortby("initial").squeeze()
    assert np.allclose(ax.lines[2].get_xydata().T, [[0.1, 1, 10], cell.failure])
    assert set(ax.collections[2].get_paths()[0].vertices[:, 1]) == {
        *cell.failure_low.values,
        *cell.failure_high.values,
    }
    assert "at most 0.75" in get_figure_text(ax)


def test_sweep_heat_map_cells_match_values(sweep):
    part = sweep.sel(rule="roth-erev")
    ax = plots.sweep_heat_map(part, x="rounds", y="initial")
    assert np.array_equal(ax.collections[0].get_array(), part.expected_success.squeeze())


@pytest.mark.parametrize("plot", [plots.sweep_curves, plots.sweep_heat_map])
def test_sweep_selections_have_no_label_defects(plot, sweep):
    single = sweep.isel(size=0, prior=0, initial=0, rule=0, rounds=0)
    for ax in (plot(sweep, "perfect"), plot(sweep, "failure", x="rule"), plot(single)):
        assert find_label_defects(ax) == []
    assert any(
        phrase in get_figure_text(plot(sweep, "perfect")) for phrase in ("does not apply", "n/a")
    )


@pytest.mark.parametrize(
    ("call", "message_pattern"),
    [
        (lambda runs, _: plots.run_curves(mfode.simulate(GAME, 10, rng=1)), "record="),
        (lambda runs, _: plots.run_curves(runs, "unknown"), "no measure"),
        (lambda runs, _: runs.plot(flow=mfode.flow(Game(2, 2), None, [0, 1])), "runs' game"),
        (lambda runs, _: plots.weight_growth(runs, 200), "no run 200"),
        (lambda runs, _: plots.limit_law(runs), r"runs.outcomes\(\)"),
        (lambda runs, _: plots.limit_law_by_horizon([runs.outcomes()] * 2), "each once"),
        (lambda runs, _: plots.basin_shares([]), "basins from"),
        (lambda runs, _: plots.strategy_heat_map(runs.weights[0]), "sum to 1"),
        (lambda runs, _: plots.strategy_heat_map(runs.sender_strategy), "one matrix"),
        (lambda runs, _: plots.simplex_portrait(GAME), "slice_portrait"),
        (lambda runs, _: plots.slice_portrait([np.eye(2)] * 3), "one line"),
        (lambda runs, _: plots.spectra(mfode.classify([[1, 2], [3, 9]])), "not an equilibrium"),
        (lambda _, sweep: plots.sweep_curves(sweep, "unknown"), "holds"),
        (lambda _, sweep: plots.sweep_curves(sweep, x="unknown"), "choose from"),
        (lambda runs, _: plots.sweep_heat_map(runs), "mfode.sweep"),
    ],
)
def test_invalid_input_raises_with_cause(call, message_pattern, runs, sweep):
    with pytest.raises(InputError, match=message_pattern):
        call(runs, sweep)

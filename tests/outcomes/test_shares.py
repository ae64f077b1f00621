"""Intervals for limits allow for the unsettled trials, wherever they are shown."""

import csv
import io
import json
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import mfode
from mfode import Game, InputError, ode, plots
from mfode.base.intervals import compute_wilson_interval
from mfode.cli.app import run
from mfode.outcomes import Outcomes, Source, compare

SPARE_SIGNALS_GAME = Game(3, 6)


def compute_expected_bounds(count, unsettled, trials):
    """Return the hull of scipy's Wilson intervals, over every outcome of the unsettled trials."""
    ends = [
        stats.binomtest(count + joined, trials).proportion_ci(method="wilson")
        for joined in range(unsettled + 1)
    ]
    return pytest.approx((np.min(ends), np.max(ends)))


@pytest.fixture(scope="module")
def short_runs():
    return mfode.simulate(SPARE_SIGNALS_GAME, 10**4, 100, rng=1)


@pytest.mark.parametrize(("count", "unsettled"), [(0, 0), (0, 20), (7, 0), (7, 5), (7, 13)])
def test_interval_covers_every_outcome_of_unsettled_trials(count, unsettled):
    assert compute_wilson_interval(count, 20, unsettled=unsettled) == compute_expected_bounds(
        count, unsettled, 20
    )


def test_short_run_interval_covers_long_run_share(short_runs):
    early, late = short_runs.outcomes(), short_runs.extend(10**12).outcomes()
    assert late.perfect.share == early.perfect.high == 1
    # Without the allowance, the interval would miss it.
    assert compute_wilson_interval(early.perfect.count, 100)[1] < 0.7
    unsettled = early.unsettled
    for outcome in (*early, early.perfect, early.imperfect, short_runs.outcomes(by="graph")[0]):
        assert (outcome.low, outcome.high) == compute_expected_bounds(
            outcome.count, unsettled.count, 100
        )
    assert (unsettled.low, unsettled.high) == compute_expected_bounds(unsettled.count, 0, 100)


def test_command_prints_and_saves_widened_interval(tmp_path, capsys):
    command = ["simulate", "3x6", "--rounds", "1e4", "--seed", "1"]
    assert run([*command, "--json"]) == 0
    outcomes = json.loads(capsys.readouterr().out)["outcomes"]
    perfect, first = outcomes["perfect"], outcomes["settled"][0]
    assert first["high"] > first["share"] + outcomes["unsettled"]["share"]
    assert perfect["share"] < 0.6 and perfect["high"] > 0.999
    assert run([*command, "--out", str(tmp_path / "limits.tex")]) == 0
    for text in (capsys.readouterr().out, (tmp_path / "limits.tex").read_text("utf-8")):
        assert "intervals that allow for the unsettled runs" in text
        assert f"{first['high']:.4f}" in text


def test_short_table_totals_perfect_classes(short_runs):
    outcomes = short_runs.outcomes()
    *classes, total, _ = outcomes.short_table().rows
    count = sum(row[2] for row in classes if row[0].startswith("perfect"))
    assert total[:3] == ("total of perfect signalling", None, count)
    assert total[-2:] == compute_expected_bounds(count, outcomes.unsettled.count, 100)
    assert total[0] in str(outcomes)
    assert sum(row["runs"] for row in outcomes.table().records()) == 100


def test_tables_figures_and_sweeps_share_one_interval(short_runs):
    outcomes = short_runs.outcomes()
    first = outcomes[0]
    expected = compute_expected_bounds(first.count, outcomes.unsettled.count, 100)
    row = next(csv.DictReader(io.StringIO(outcomes.table().to_csv())))
    assert (float(row["low"]), float(row["high"])) == expected

    with plots.off_screen():
        assert tuple(outcomes.plot().collections[0].get_segments()[0][:, 0]) == expected
        later = short_runs.extend(10**6).outcomes()
        band = plots.limit_law_by_horizon([later, outcomes]).collections[0]
    rounds, ends = band.get_paths()[0].vertices.T
    assert (ends[rounds == 10**4].min(), ends[rounds == 10**4].max()) == expected

    cell = mfode.sweep(SPARE_SIGNALS_GAME, rounds=10**4, runs=100, rng=1).squeeze()
    for measure in ("perfect", "imperfect", "unsettled", "failure"):
        unsettled_count = round(100 * cell.unsettled.item()) * measure.endswith("perfect")
        found = cell[f"{measure}_low"].item(), cell[f"{measure}_high"].item()
        assert found == compute_expected_bounds(
            round(100 * cell[measure].item()), unsettled_count, 100
        )
    assert cell.perfect_high == 1


@pytest.mark.parametrize(
    ("compute_basins", "horizon"), [(ode.basins, 9), (ode.replicator_basins, 120)]
)
def test_truncated_basin_interval_covers_limit(compute_basins, horizon):
    early, late = (
        compute_basins(Game(3, 3), 100, rng=1, horizon=end_time) for end_time in (horizon, None)
    )
    assert 0 < early.unsettled.count < 100 and not late.unsettled.count
    perfect = early.perfect
    assert (perfect.low, perfect.high) == compute_expected_bounds(
        perfect.count, early.unsettled.count, 100
    )
    assert perfect.low <= late.perfect.low < late.perfect.high <= perfect.high
    assert [early.shares[label].count for label in early.labels] == [
        np.sum(early.labels == label) for label in early.labels
    ]


def test_connection_interval_allows_for_unsettled_points(monkeypatch):
    monkeypatch.setattr(
        "mfode.ode.connection_search.basins",
        lambda game, starts, **_: ode.basins(game, starts, horizon=21),
    )
    babbling = mfode.equilibria(Game(3, 3)).find(np.ones((3, 3), int))
    found = ode.connections(Game(3, 3), babbling, samples=60, rng=1)
    (unsettled,), edge, row = found.unsettled, found.edges[0], found.table().records()[0]
    assert unsettled > 0
    assert (
        (edge.low, edge.high)
        == (row["low"], row["high"])
        == compute_expected_bounds(edge.count, unsettled, 60)
    )


def test_comparison_rows_use_unsettled_count_of_own_source(short_runs):
    sources = [short_runs.outcomes(), ode.basins(SPARE_SIGNALS_GAME, 50, rng=1).outcomes()]
    *limits, last = compare(sources, most=1).rows
    assert [row.kind is None for row in limits] == [False, True]
    for row in limits:
        for outcome, unsettled, source in zip(row.outcomes, last.outcomes, sources, strict=True):
            expected = compute_expected_bounds(outcome.count, unsettled.count, source.runs)
            assert (outcome.low, outcome.high) == expected


def test_incompatible_sources_raise_input_error(short_runs):
    for other, message in [
        (short_runs.outcomes(0.9), "same confidence"),
        (short_runs.outcomes(by="graph"), "one grouping"),
        (ode.basins(Game(2, 2), 5, rng=1).outcomes(), "one game"),
        (short_runs, r"runs.outcomes\(\)"),
    ]:
        with pytest.raises(InputError, match=message):
            compare([short_runs.outcomes(), other])


def test_snapshot_classes_need_no_graph_and_have_no_unsettled_row():
    @dataclass(frozen=True, order=True)
    class Play:
        label: str
        payoff: float

    source = Source(
        name="urn", trial="run", sample="3 runs", title="Play", heading="play", columns=("payoff",)
    )
    members = {Play("b", 0.5): np.array([1]), Play("a", 1.0): np.array([0, 2])}
    outcomes = Outcomes(SPARE_SIGNALS_GAME, source, members, None, 0.95)
    assert [row[:3] for row in outcomes.table().rows] == [("a", 1.0, 2), ("b", 0.5, 1)]
    assert (outcomes["a"].low, outcomes["a"].high) == compute_expected_bounds(2, 0, 3)
    assert [row.label for row in compare([outcomes], 1).rows] == ["a", "1 other outcome"]
    assert "unsettled" not in repr(outcomes) + repr(compare([outcomes]))

"""Subsets of runs, times to a threshold, rates of convergence, and information by signal."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import mfode
from mfode import Game, InputError, models, plots
from mfode.base.table import Table
from mfode.outcomes import across
from mfode.urn import Passage
from mfode.urn.measures.convergence import Convergence

GAME = Game(3, 3)


@pytest.fixture(scope="module")
def runs():
    return mfode.simulate(GAME, 10**5, 200, rng=3, record="log", first_run=10)


@pytest.fixture(scope="module")
def model_runs():
    return mfode.simulate(models.two_senders(), 2000, 40, rng=3, record="log", first_run=10)


@pytest.mark.parametrize("fixture_name", ["runs", "model_runs"])
@pytest.mark.parametrize("key", [[7, 2, 3, 4, 30], slice(5, 9), slice(None, None, -9), -1])
def test_subset_matches_original_runs_in_every_operation(fixture_name, key, request, tmp_path):
    all_runs = request.getfixturevalue(fixture_name)[:40]
    rows = np.atleast_1d(np.arange(40)[key])
    all_runs[key].save(tmp_path / "part.nc")
    subset = mfode.load(tmp_path / "part.nc")
    assert (
        subset.run_numbers.tolist()
        == (rows + 10).tolist()
        == subset.urns["act"].run.values.tolist()
    )
    assert [row[0] for row in subset.outcomes().by_trial().rows] == (rows + 10).tolist()
    assert subset.record.expected_payoff == pytest.approx(all_runs.record.expected_payoff[rows])
    longer = 2 * all_runs.rounds
    assert np.array_equal(
        subset.extend(longer).urns["act"], all_runs.extend(longer).urns["act"][rows]
    )
    single_run = mfode.simulate(all_runs.game, all_runs.rounds, rng=3, first_run=10 + rows[-1])
    assert subset.replay(len(rows) - 1).urns["act"].equals(single_run.urns["act"])


def test_mask_preserves_tested_success_and_run_numbers(runs):
    unsettled = runs[~runs.settled]
    assert np.array_equal(unsettled.tested_success(), runs.tested_success()[~runs.settled])
    assert (
        sum(outcome.count for outcome in unsettled.outcomes(by="play"))
        == runs.outcomes().unsettled.count
    )
    assert "3 runs (numbers 11, 15, 12)" in repr(runs[[1, 5, 2]])
    assert [run.first_run for run in runs[:3]] == [10, 11, 12]


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        (np.zeros(200, bool), "none of the runs"),
        ([True, False], "length 2"),
        (np.ones(200, int), "twice"),
        ([3, -197], "twice"),
        (200, "no run at 200"),
        ("H", "selected by"),
        ((1, 2), "selected by"),
    ],
)
def test_invalid_run_index_raises(runs, key, cause):
    with pytest.raises(InputError, match=cause):
        runs[key]


def test_outcomes_by_H_contain_runs_with_that_H(runs, model_runs):
    levels = runs.outcomes(by="H")
    assert [level.H for level in levels] == [3, 2]
    # With w = 1, the H of a graph of stars is its rank.
    ranks = np.linalg.matrix_rank(runs.graphs.astype(float))
    for level in levels:
        assert level.members.tolist() == np.flatnonzero(ranks == level.H).tolist()
    payoffs = [row[2] for row in model_runs.outcomes().by_trial().rows]
    actual = {level.H: level.count for level in model_runs.outcomes(by="H")}
    assert actual == {payoff: payoffs.count(payoff) for payoff in payoffs}


def test_shares_across_sizes_match_the_graphs(runs):
    skewed = mfode.simulate(Game(2, 2, prior=[0.9, 0.1]), 10**7, 100, rng=1)
    both = [skewed, runs]
    series = across([batch.outcomes() for batch in both])
    ranks = [np.linalg.matrix_rank(batch.graphs.astype(float)) for batch in both]
    expected_ranks = {"signalling system": (2, 3), "partial pooling": (-1, 2), "pooling": (1, 1)}
    for label, pair in (expected_ranks | {"unsettled": (0, 0)}).items():
        counts = [int((rank == value).sum()) for rank, value in zip(ranks, pair, strict=True)]
        assert [outcome.count for outcome in series.shares[label]] == counts
    short = across([runs.outcomes()], "H").shares
    assert short["best H − 1"][0].count == (ranks[1] == 2).sum() > 0
    truncated = across([batch.outcomes() for batch in both], "class", most=1).to_pandas()
    assert truncated.groupby("size")["share"].sum().tolist() == pytest.approx([1, 1])
    with plots.off_screen():
        assert series.plot().lines[0].get_xdata().tolist() == [2, 3]
    with pytest.raises(InputError, match="dictionary"):
        across([runs.outcomes(), runs.outcomes()])
    with pytest.raises(InputError, match="count all"):
        across({1: runs.outcomes(), 2: runs.outcomes(by="play")})


def test_passage_times_match_loop_and_kaplan_meier(runs):
    rounds, paths = runs.record.rounds.tolist(), runs.record.cumulative_success.tolist()
    for stay in (False, True):
        passage = runs.time_to(0.9, "cumulative", stay=stay)
        assert passage.times.tolist() == [
            next(
                (n for k, n in enumerate(rounds) if min(path[k : None if stay else k + 1]) > 0.9),
                math.inf,
            )
            for path in paths
        ]
        assert (passage.fell_back > 0) != stay
    data = stats.CensoredData.right_censored(passage.times.clip(max=10**5), passage.censored)
    law = stats.ecdf(data).cdf.evaluate(rounds)
    assert passage.distribution().to_pandas()["share"].tolist() == pytest.approx(law)
    assert passage.median.by == rounds[np.argmax(law >= 0.5 - 1e-12)]
    assert passage.median.after == rounds[rounds.index(passage.median.by) - 1]
    assert passage.censored.any()
    assert passage.quantile(0.99).by == math.inf


@pytest.mark.parametrize("step", [1, 200])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_quantile_intervals_cover_despite_censoring_and_a_coarse_record(step, share):
    rng, rounds = np.random.default_rng(1), np.arange(step, 1201, step)
    expected, covered_count = -1000 * math.log(1 - share), 0
    for _ in range(300):
        times = np.append(rounds, np.inf)[np.searchsorted(rounds, rng.exponential(1000, 60))]
        actual = Passage("", times, rounds, 0, 0.9).quantile(share)
        covered_count += actual.low <= expected <= actual.high
    assert 0.87 <= covered_count / 300 <= (0.98 if step == 1 and share < 0.8 else 1)


def test_2x2_urn_has_convergence_exponent_one():
    # Each wrong edge is reinforced only finitely often, so its share falls like 1/n.
    runs = mfode.simulate(Game(2, 2), 10**9, 100, rng=1, record="log")
    runs = runs[runs.expected_success > 0.9999]
    for fit in (runs.convergence(), runs.convergence(limit=1), runs.convergence("H", limit=2)):
        assert fit.exponent.value == pytest.approx(1, abs=0.03)
    for limit in (0.9, np.full(len(runs), 0.9)):
        assert runs.convergence(limit=limit).exponent.value == pytest.approx(0, abs=0.001)
    assert "still changing" in str(runs.convergence(limit=1, between=(1, 10**5)))
    with pytest.raises(InputError, match="no power fits"):
        runs.convergence(limit=runs.expected_success)
    with pytest.raises(InputError, match="there are 1"):
        runs.convergence(between=(100, 101))


def test_exponent_interval_covers_with_correlated_points():
    rng, rounds = np.random.default_rng(1), np.logspace(3, 5, 21)
    fit, covered_count = Convergence("", (1000, 10**5), rounds, rounds, 0.9), 0
    for _ in range(400):
        random_walk = rng.normal(0, 0.2, (1000, 21)).cumsum(axis=1)
        actual = replace(fit, distances=rounds**-0.7 * np.exp(random_walk)).exponent
        covered_count += actual.low <= 0.7 <= actual.high
    assert 0.89 < covered_count / 400 < 0.96


def test_exponent_interval_allows_for_rare_slow_runs():
    fit = mfode.simulate(Game(2, 2), 10**6, 2000, rng=1, record=13).convergence()
    samples = np.random.default_rng(0).choice(fit.distances, (200, 100))
    estimates = [replace(fit, distances=distances).exponent for distances in samples]
    mean = fit.exponent.value
    assert np.mean([estimate.low <= mean <= estimate.high for estimate in estimates]) >= 0.94


def test_information_by_signal_is_the_divergence_from_the_prior(runs, model_runs):
    left, right = (model_runs.strategies[move.name].values for move in model_runs.model.choices[:2])
    sent = np.einsum("rsa,rsb->rsab", left, right).reshape(40, 4, 4)
    for result, law in ((runs, runs.sender_strategy), (model_runs, sent)):
        bits = stats.entropy(law, np.ones_like(law), base=2, axis=1)
        assert result.signal_information == pytest.approx(bits)
        means = result.mean("signal_information")
        assert [estimate.value for estimate in means.values()] == pytest.approx(bits.mean(axis=0))
        with plots.off_screen():
            lines = result.plot(measure="signal_information").lines
            one = result[0].plot(measure=f"information_in_{list(means)[1]}").lines[0]
        assert [line.get_ydata()[-1] for line in lines] == pytest.approx(bits.mean(axis=0))
        assert one.get_ydata()[-1] == pytest.approx(bits[0, 1])


def test_unsent_signal_is_excluded_from_mean():
    strategies = np.array([[[1, 0], [0, 1]], [[1, 0], [1, 0]], [[0.5, 0.5], [0.5, 0.5]]])
    runs = mfode.simulate(mfode.Game(2, 2), 0, 3, rule="softmax")
    runs = replace(runs, arrays=runs.arrays | {"sender_strategy": strategies})
    actual = runs.mean("information_in_2")
    assert (actual.value, actual.runs) == (0.5, 2)


def test_plots_show_computed_values(runs):
    passage, fit = runs.time_to(0.9), runs.convergence()
    with plots.off_screen():
        assert passage.plot().lines[0].get_ydata()[-1] == 1 - passage.censored.mean()
        slope = np.polyfit(*np.log(fit.plot().lines[1].get_data()), 1)[0]
    assert slope == pytest.approx(-fit.exponent.value)


def test_table_becomes_a_numeric_data_frame():
    frame = Table(("name", "H", "runs"), [("a", Fraction(5, 2), 3), ("b", None, 4)]).to_pandas()
    assert (frame["H"].dtype, frame["H"].sum(), frame["runs"].tolist()) == (float, 2.5, [3, 4])

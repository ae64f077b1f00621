"""Measures against their definitions, intervals against scipy, and outcomes against the graphs."""

import itertools
import json
import math

import numpy as np
import pytest
from scipy import stats

import mfode
from mfode import Game, InputError, simulate
from mfode.base.intervals import compute_mean_interval


@pytest.fixture(scope="module")
def runs():
    return simulate(Game(3, 3), 10**6, 3000, rng=1, record=[10, 1000, 10**5])


def test_measures_match_hand_computed_values():
    urn = simulate(Game(2, 2, initial=[[3, 1], [1, 1]]), 0)
    assert urn.expected_success[0] == pytest.approx((9 / 16 + 1 / 8 + 1 / 8 + 1 / 4) / 2)
    assert urn.H[0] == pytest.approx(17 / 16)
    np.testing.assert_allclose(urn.information_content[0], np.log2([[1.2, 2 / 3], [0.8, 4 / 3]]))
    assert math.isnan(urn.cumulative_success[0])


@pytest.mark.parametrize("rule", [None, mfode.rules.Softmax(5)])
def test_measures_follow_their_definitions(rule):
    game = Game(3, 2, prior=[0.5, 0.3, 0.2], reward=[[1, 2], [3, 1], [1, 1]])
    runs = simulate(game, 8, 5, rng=1, rule=rule, record=[3, 8])
    prior, payoff_by_act = game.prior_array, np.eye(3)
    for run, (P, Q) in enumerate(zip(runs.sender_strategy, runs.receiver_strategy, strict=True)):
        success = payoff = 0
        for i, j, k in itertools.product(range(3), range(2), range(3)):
            success += prior[i] * P[i, j] * Q[j, k] * (i == k)
            payoff += prior[i] * P[i, j] * Q[j, k] * game.reward_array[i, j] * payoff_by_act[i, k]
        joint = prior[:, None] * P
        in_signals = [stats.entropy(column, prior, base=2) for column in joint.T]
        assert runs.expected_success[run] == pytest.approx(success)
        assert runs.expected_payoff[run] == pytest.approx(payoff)
        assert runs.signal_information[run] == pytest.approx(in_signals)
        assert runs.mutual_information[run] == pytest.approx(joint.sum(axis=0) @ in_signals)
    for name in ("cumulative", "expected", "expected payoff", "mutual_information"):
        np.testing.assert_allclose(runs.record.measure(name)[:, -1], runs.measure(name))


def test_unsent_signal_adds_no_information():
    runs = simulate(Game(2, 3), 1000, 5, rng=1, rule="win-stay-lose-randomise")
    assert runs.mutual_information.tolist() == [1] * 5
    assert np.isnan(runs.signal_information).sum(axis=1).tolist() == [1] * 5


def test_H_and_p_match_mean_field(runs):
    field = mfode.mean_field(runs.game).numeric
    np.testing.assert_allclose(runs.record.p, field.p(runs.record.x))
    np.testing.assert_allclose(runs.H, 3 * runs.expected_success)


def test_tested_success_is_binomial():
    runs = simulate(Game(4, 1), 10, 20_000, rng=1)
    observed = np.bincount(np.rint(5 * runs.tested_success(5)).astype(int))
    assert stats.chisquare(observed, len(runs) * stats.binom.pmf(range(6), 5, 0.25)).pvalue > 1e-4


def test_mean_and_share_intervals_match_references(runs):
    mean = runs.mean("cumulative", confidence=0.9)
    values = runs.cumulative_success
    expected = compute_mean_interval(
        values.mean(), len(runs) * values.var(), len(runs), (0, 1), 0.9
    )
    assert (mean.low, mean.high) == pytest.approx(expected)
    share = runs.share_above(0.8)
    hit_count = int(np.sum(runs.expected_success > 0.8))
    expected = stats.binomtest(hit_count, len(runs)).proportion_ci(method="wilson")
    assert (share.value, share.low, share.high) == pytest.approx((hit_count / len(runs), *expected))
    assert "expected success above 0.8" in str(share)
    assert "no interval" in str(runs.replay(0).mean())


def test_first_passage_is_first_recorded_round_above_threshold(runs):
    for passage, path in zip(runs.first_passage(0.9), runs.record.expected_success, strict=True):
        assert passage == min(runs.record.rounds[path > 0.9].tolist(), default=math.inf)
    with pytest.raises(InputError, match="needs recorded rounds"):
        runs.replay(0).first_passage(0.9)


def test_outcomes_partition_the_runs(runs):
    outcomes = runs.outcomes()
    perfect, partial = outcomes
    assert (perfect.H, partial.H) == (3, 2)
    assert outcomes["perfect signalling"] is perfect
    all_members = np.concatenate([outcome.members for outcome in (*outcomes, outcomes.unsettled)])
    assert sorted(all_members) == list(range(len(runs)))
    assert outcomes.unsettled.count == np.sum(~runs.settled) > 0
    assert (outcomes.perfect.count, outcomes.imperfect.count) == (perfect.count, partial.count)
    assert np.all(runs.graphs[perfect.members].sum(axis=(1, 2)) == 3)
    assert np.all(runs.graphs[partial.members].sum(axis=(1, 2)) == 4)
    assert runs.table().rows[partial.members[0]][-1] == partial.label

    labelled = runs.outcomes(by="graph")
    assert len(labelled) == 15
    for outcome in labelled:
        assert outcome.count == np.all(runs.graphs == outcome.support, axis=(1, 2)).sum()


def test_classes_that_no_run_reached_are_listed():
    outcomes = simulate(Game(4, 4), 1, 10, rng=1).outcomes()
    assert [(outcome.count, outcome.low) for outcome in outcomes] == [(0, 0)] * 3
    assert outcomes.unsettled.share == 1
    assert len(simulate(Game(20, 20), 1, 10, rng=1).outcomes()) == 0


def test_dropped_state_name_is_escaped_in_html():
    runs = simulate(Game(["hawk", "<b>"], 2, prior=[0.9, 0.1]), 10**9, 200, rng=1)
    (pooling,) = (outcome for outcome in runs.outcomes() if outcome.count and outcome.H < 2)
    assert "<b> dropped out" in pooling.label
    assert np.all(runs.expected_success[pooling.members] < 0.901)
    assert "<b>" not in runs._repr_html_() + runs.outcomes(by="graph")._repr_html_()


@pytest.mark.parametrize(("states", "signals"), [(5, 3), (10, 3), (20, 7)])
def test_run_exactly_at_threshold_is_not_above_it(states, signals):
    # Once every urn is certain, success is a multiple of 1 / states, which doubles round.
    game, rule = mfode.Game(states, signals), "win-stay-lose-inaction"
    runs = mfode.simulate(game, 10**4, 50, rng=1, rule=rule, record=1)
    success_count = np.rint(runs.expected_success * states)
    assert np.allclose(success_count, runs.expected_success * states)
    for count in range(1, signals + 1):
        level = f"{count}/{states}"
        assert runs.share_above(level).value == np.mean(success_count > count)
        assert np.array_equal(np.isfinite(runs.first_passage(level)), success_count > count)
    level = f"{int(success_count.max())}/{states}"
    swept = mfode.sweep(game, rounds=10**4, runs=50, rng=1, rules=[rule], threshold=level)
    assert swept.failure.item() == 1


def test_to_dict_is_strict_json_and_accepts_scalar_threshold():
    one_run = simulate(Game(2, 2), 10**6, rng=1).to_dict(thresholds=0.9)
    document = json.loads(json.dumps(one_run, allow_nan=False))
    assert document["means"]["H"]["low"] is None
    assert (document["outcomes"]["settled"][0]["H"], len(document["shares"])) == ("2", 1)

"""Each statistical row fails on a wrong urn, and its false-alarm rate is what it says."""

import math

import numpy as np
import pytest
from scipy import stats

from mfode import Game
from mfode.claims import statistical
from mfode.claims.grids import to_fractions
from mfode.claims.mean_test import compute_log_e_value
from mfode.claims.one_round import Round
from mfode.claims.registry import STATEMENTS, run_checks
from mfode.claims.scope import Scope
from mfode.claims.statistical import StatisticalTests, simulate_counts
from mfode.model import formulas


def make_constant_simulator(probabilities):
    """Return a simulator in which a round reinforces each edge with a constant probability."""

    def simulator(game, rounds, runs, seed):
        per_edge = probabilities(*game.shape).ravel()
        lengths = np.diff(rounds, prepend=0)
        generator = np.random.default_rng(seed)
        gains = generator.multinomial(lengths, [*per_edge, 0], (runs, len(rounds)))
        return gains[..., :-1].cumsum(axis=1).reshape(runs, len(rounds), *game.shape)

    return simulator


simulate_babbling = make_constant_simulator(lambda m, n: np.full((m, n), 1 / (m * m * n)))
simulate_non_equilibrium = make_constant_simulator(
    lambda m, n: np.where(np.eye(m, n), 0.3, 0.03) / m
)


def simulate_nonuniform_prior(game, rounds, runs, seed):
    """Simulate a nonuniform prior, with large initial weights that keep the rarer state in use."""
    biased = Game(2, 3, prior=["7/10", "3/10"], initial=[[100, 100, 1], [1, 1, 100]])
    return simulate_counts(biased, rounds, runs, seed)


def make_rescaled_simulator(round_factor):
    def simulator(game, rounds, runs, seed):
        return simulate_counts(game, [round(round_factor * count) for count in rounds], runs, seed)

    return simulator


def simulate_biased_start(game, rounds, runs, seed):
    """Simulate from large weights, so that every run reaches the same signalling system."""
    start = Game(*game.shape, initial=(1 + 100 * np.eye(*game.shape, dtype=int)))
    return simulate_counts(start, rounds, runs, seed)


def compute_statistical_verdict(id, scope):
    (row,) = (row for row in run_checks(STATEMENTS[id], scope) if row.evidence == "statistical")
    return row.verdict


def compute_verdict_with_simulator(id, simulator):
    return compute_statistical_verdict(id, Scope(None, StatisticalTests(1, simulator)))


@pytest.mark.parametrize(
    ("id", "simulator"),
    [
        ("Theorem 2.1", simulate_babbling),
        ("Theorem 2.2", simulate_nonuniform_prior),
        ("Lemma 5.5", simulate_non_equilibrium),
        ("Theorem 2.3", simulate_biased_start),
        ("Lemma 3.2", make_rescaled_simulator(1.01)),
        ("Proposition 4.2", simulate_non_equilibrium),
        ("Corollary 4.1", make_rescaled_simulator(0.97)),
        ("Theorem 7.1", simulate_biased_start),
    ],
)
def test_incorrect_simulator_fails_statistical_row(id, simulator):
    assert compute_verdict_with_simulator(id, simulator) == "failed"


def test_convergence_to_lambda_is_distinguished_from_gamma():
    # With a nonuniform prior, a run ends on a star forest whose masses are wrong for w = 1.
    assert compute_verdict_with_simulator("Proposition 4.2", simulate_nonuniform_prior) == "holds"


def test_another_seed_passes_and_supports_min_event_probability(paper_ledger):
    trials = StatisticalTests(2)
    scope = Scope(None, trials)
    ids = [row.id for row in paper_ledger if row.evidence == "statistical"]
    assert [compute_statistical_verdict(id, scope) for id in ids] == ["holds"] * 8
    # By symmetry the 9 imperfect graphs are equally likely, so their hits can be pooled.
    imperfect = sum(sorted(trials.count_hits_on_graphs())[:9])
    near = min(trials.check_every_neighbourhood_appears().values["hits"])
    for hits, events in ((imperfect, 9), (near, 1)):
        probability = events * statistical.MIN_EVENT_PROBABILITY
        assert stats.binom.sf(hits - 1, statistical.RUN_COUNT, probability) < 1e-9


def test_miss_probability_is_within_false_alarm_rate(paper_ledger):
    for id, events in (("Theorem 2.3", 15), ("Theorem 7.1", 60)):
        (row,) = paper_ledger[id]
        assert len(row.values["hits"]) == events
        assert (
            events * (1 - statistical.MIN_EVENT_PROBABILITY) ** statistical.RUN_COUNT
            <= row.false_alarm
        )


def test_e_value_has_mean_one_for_zero_mean_samples():
    # Exactly, over all outcomes of 30 draws of a skewed Z with mean 0.
    wins = np.arange(31)
    e_values = [math.exp(compute_log_e_value([np.repeat([9.0, -1.0], [k, 30 - k])])) for k in wins]
    assert np.dot(stats.binom.pmf(wins, 30, 0.1), e_values) == pytest.approx(1)


def test_information_drift_satisfies_lower_bound():
    """Check the inequality from which the hypothesis for Theorem 2.2 is summed."""
    urns = np.exp(np.random.default_rng(0).uniform(0, 6, (300, 2, 3))).astype(int)
    round_ = Round(to_fractions(urns))
    x, probabilities = round_.x.astype(float), round_.probabilities.astype(float)[..., 0, 0]
    change = formulas.compute_information(
        x + round_.step.astype(float), 1
    ) - formulas.compute_information(x, 1)
    rate = (formulas.compute_field(x, 1) * np.log(formulas.compute_efficiency(x))).sum(
        axis=(1, 2, 3)
    )
    next_total = urns.sum(axis=(1, 2)) + 1
    by_state = probabilities[:, :-1].reshape(urns.shape).sum(axis=2)
    loss = (by_state / urns.sum(axis=2)).sum(axis=1) / next_total
    assert ((probabilities * change).sum(axis=1) >= rate / (2 * next_total) - loss).all()

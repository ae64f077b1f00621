"""Each exact check rejects a wrong formula, and its tools agree with independent ones."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from flint import fmpq, fmpq_mat

import mfode
from mfode import Game
from mfode.claims import (
    family_checks,
    lagging_edges,
    maximal_inequality,
    strategy_checks,
    table_checks,
)
from mfode.claims.auxiliary_identities import generate_auxiliary_claims
from mfode.claims.checks import combine_proofs
from mfode.claims.differentiation import differentiate_field, has_growing_mode
from mfode.claims.grids import to_fractions, to_rationals
from mfode.claims.one_round import Round
from mfode.equilibrium import Family
from mfode.model import formulas
from mfode.proofs import expected_increment


def find_failed_ids(game, ids):
    ledger = mfode.verify(game, claims=ids, statistical=False)
    return {row.id for row in ledger if row.verdict == "failed"}


def patch_with_factor(monkeypatch, owner, name, factor):
    original = getattr(owner, name)
    if hasattr(original, "func"):
        monkeypatch.setattr(owner, name, property(lambda self: original.func(self) * factor))
    else:
        monkeypatch.setattr(owner, name, lambda *arguments: original(*arguments) * factor)


@pytest.mark.parametrize(
    ("name", "factor", "ids"),
    [
        ("step", 3, {"(4)", "(7)", "Lemma 3.1", "(31)"}),
        ("Q", 2, {"(18)"}),
        ("p", 3, {"Proposition 4.2"}),
        ("step_of_y", 50, {"Lemma 5.2", "(20)", "(22)", "(23)"}),
        ("leading_drift_of_y", 2, {"(20)"}),
        ("numerator", -1, {"(21)", "(22)"}),
    ],
)
def test_scaled_round_quantity_fails_dependent_claims(monkeypatch, name, factor, ids):
    patch_with_factor(monkeypatch, Round, name, factor)
    assert find_failed_ids(Game(2, 2), ids) == ids


def test_misprint_verdict_is_recomputed_from_drift(monkeypatch):
    # Doubling the drift makes the printed (16) true, and tripling it makes both forms false.
    for factor, expected_text in ((2, "expected to fail"), (3, "fails here too")):
        with monkeypatch.context() as patch:
            patch_with_factor(patch, Round, "drift_of_potential", factor)
            row = mfode.verify(claims="(16)")[0]
        assert row.verdict == "failed" and expected_text in row.detail


def test_scaled_potential_fails_dependent_claims(monkeypatch):
    patch_with_factor(monkeypatch, formulas, "compute_potential", 2)
    ids = {"Lemma 2.1", "Section 5.2", "Lemma 5.6", "Proposition 5.1", "Corollary 5.1"}
    ids |= {"(25)", "(26)", "(27)", "(29)"}
    assert find_failed_ids(Game(2, 2), ids) == ids


def test_zero_potential_rate_fails_dependent_claims(monkeypatch):
    patch_with_factor(monkeypatch, formulas, "compute_potential_rate", 0)
    ids = {"Lemma 4.3", "Proposition 6.4"}
    assert find_failed_ids(Game(2, 2), ids) == ids


def test_shifted_jacobian_fails_dependent_claims(monkeypatch):
    monkeypatch.setattr(
        family_checks, "differentiate_field", lambda x, w: differentiate_field(x, w) + 1
    )
    ids = {"(28)", "(30)", "Proposition 5.2", "Proposition 6.4"}
    assert find_failed_ids(Game(2, 2), ids) == ids


def test_zero_noise_covariance_fails_dependent_claims(monkeypatch):
    monkeypatch.setattr(family_checks.ExactEquilibrium, "noise_covariance", fmpq_mat(4, 4))
    ids = {"Proposition 5.2", "(32)"}
    assert find_failed_ids(Game(2, 2), ids) == ids


def test_noise_covariance_agrees_with_one_round():
    equilibrium = family_checks.ExactEquilibrium(mfode.equilibria(Game(2, 3))[-1])
    round_ = Round(equilibrium.x[np.newaxis])
    noise, probabilities = (2 * round_.noise).reshape(7, 6), round_.probabilities.reshape(7, 1)
    assert equilibrium.noise_covariance.tolist() == (noise.T @ (probabilities * noise)).tolist()


def test_each_stopping_time_is_computed(monkeypatch):
    # If the share moved, (34) would fail first, and the printed Lemmas 7.1 and 7.3 would hold.
    monkeypatch.setattr(Round, "step", property(lambda round_: round_.added))
    row = mfode.verify(claims="Lemma 7.1")[0]
    assert row.verdict == "failed" and "expected to fail" in row.detail


def list_verdicts(game, id):
    return [row.verdict for row in mfode.verify(game, claims=id)]


def test_lemma_5_3_fails_with_the_printed_term(monkeypatch):
    assert list_verdicts(Game(2, 2), "Lemma 5.3") == ["holds", "holds"]
    monkeypatch.setattr(
        lagging_edges, "compute_corrected_compensator", lambda states, epsilon: epsilon
    )
    assert list_verdicts(Game(2, 2), "Lemma 5.3") == ["holds", "failed"]


def test_lemma_5_3_fails_if_y_rises_too_slowly(monkeypatch):
    patch_with_factor(monkeypatch, Round, "mean_step_of_y", fmpq(1, 100))
    assert list_verdicts(Game(2, 2), "Lemma 5.3") == ["failed", "holds"]


def test_lemma_5_3_fails_away_from_lambda(monkeypatch):
    patch_with_factor(monkeypatch, formulas, "compute_potential_rate", 0)
    assert list_verdicts(Game(2, 2), "Lemma 5.3") == ["failed", "holds"]


def test_lemma_5_4_fails_in_early_rounds(monkeypatch):
    assert list_verdicts(Game(2, 2), "Lemma 5.4") == ["holds"]
    patch_with_factor(monkeypatch, lagging_edges, "compute_first_small_step_round", fmpq(1, 10**6))
    assert list_verdicts(Game(2, 2), "Lemma 5.4") == ["failed"]


def test_first_round_constants_match_proofs():
    epsilon, states = fmpq(1, 9), 3
    assert (
        lagging_edges.compute_first_drift_round(states, epsilon) / (2 * states) == 72 / epsilon**4
    )
    n = lagging_edges.compute_first_small_step_round(states, epsilon)
    assert 12 * states / (epsilon**2 * n) < epsilon / 2 <= 12 * states / (epsilon**2 * (n - 1))


def test_false_property_p_fails_dependent_claims(monkeypatch):
    monkeypatch.setattr(Family, "has_property_p", False)
    ids = {"Lemma 5.7", "Proposition 5.2"}
    assert find_failed_ids(Game(2, 2), ids) == ids


def test_printed_criteria_fail_on_the_grids(monkeypatch):
    monkeypatch.setattr(
        strategy_checks, "passes_corrected_test", strategy_checks.passes_printed_test
    )
    monkeypatch.setattr(table_checks, "is_product", lambda x: (x != 0).all(axis=(1, 2)))
    ids = {"Proposition 6.2", "Lemma 2.1"}
    assert find_failed_ids(Game(2, 3), ids) == ids


def test_incorrect_strategy_verdicts_fail_section_6_claims(monkeypatch):
    def classify_as_stable(P, Q):
        verdict = mfode.classify_strategy(P, Q)
        return replace(verdict, neutrally_stable=True, evolutionarily_stable=True)

    monkeypatch.setattr(strategy_checks, "classify_strategy", classify_as_stable)
    monkeypatch.setattr(
        strategy_checks, "_has_equal_positive_column_entries", lambda P: np.ones(len(P), bool)
    )
    ids = {f"Proposition 6.{number}" for number in range(1, 5)}
    assert find_failed_ids(Game(2, 2), ids) == ids


def test_scaled_hitting_probability_fails_lemma_7_4(monkeypatch):
    patch_with_factor(monkeypatch, maximal_inequality, "compute_hitting_probability", 2)
    assert mfode.verify(claims="Lemma 7.4")[-1].verdict == "failed"


@pytest.mark.parametrize(
    "claim", list(generate_auxiliary_claims()), ids=lambda claim: claim.statement.id
)
def test_mutated_sums_fail(claim):
    assert combine_proofs([replace(claim, right=5 * claim.right).prove()]).verdict == "failed"


def test_round_agrees_with_the_closed_form_drift():
    urn = [[3, 1, 4], [1, 5, 9]]
    round_ = Round(to_fractions([urn]))
    assert round_.probabilities.sum() == 1
    assert round_.drift_of_potential.item() == expected_increment(Game(2, 3), urn)


def test_differentiation_agrees_with_sympy():
    game = Game(2, 2, prior=["1/3", "2/3"], reward=[[1, 2], [3, 5]])
    x = to_fractions([["1/10", "2/10"], [0, "7/10"]])
    field = mfode.mean_field(game)
    expected = field.F.reshape(4, 1).jacobian(list(field.x))
    expected = expected.subs(dict(zip(field.x, x.flat, strict=True)))
    actual = differentiate_field(to_rationals(x), to_rationals(game.w))
    assert (to_fractions(actual) == to_fractions(expected.tolist())).all()


def test_has_growing_mode_resolves_tiny_real_parts():
    tiny = Fraction(1, 10**40)
    assert has_growing_mode(to_rationals([[-1, 5], [0, tiny]]))
    assert has_growing_mode(to_rationals([[1, -3], [3, 1]]))
    assert not has_growing_mode(to_rationals([[0, 1], [0, -tiny]]))


def test_grid_pure_nash_count_matches_gambit():
    # Of the pure senders, the first has 3 distinct signals, up to relabelling in 6 ways; the
    # second has 2, in 18 ways; the third has 1, in 3. Gambit finds 87 pure equilibria in all.
    grid = strategy_checks.StrategyGrid((3, 3))
    is_pure = (grid.receivers.max(axis=2) == 6).all(axis=1)
    orbit_sizes = {3: 6, 2: 18, 1: 3}
    total = sum(
        orbit_sizes[P.any(axis=0).sum()] * (is_nash & is_pure).sum()
        for P, is_nash in zip(grid.senders, grid.is_nash, strict=True)
        if (P.max(axis=1) == 6).all()
    )
    assert total == 87


def test_hitting_probability_matches_path_enumeration():
    steps = (2, 1, 3, 1, 2)
    peaks = [np.cumsum(np.multiply(signs, steps)).max() for signs in product((1, -1), repeat=5)]
    for gain in range(1, 11):
        assert maximal_inequality.compute_hitting_probability(gain, steps) == np.mean(
            np.array(peaks) >= gain
        )

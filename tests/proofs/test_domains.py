"""Domains of claims: a verdict applies where the claim, as written, is defined."""

import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

from mfode import Game, InputError, check_lyapunov, mean_field, proofs
from mfode.proofs import Sum, define, evaluate, log, paper, partial, prove, prove_at_least, x

(i,), (j,) = proofs.state_indices("i"), proofs.signal_indices("j")
H = paper.H


@pytest.fixture(autouse=True)
def limit_searches(monkeypatch):
    """Limit the searches: many claims here are undecided, and size does not affect domains."""
    monkeypatch.setattr("mfode.proofs.calculus.prover._SEARCH_STAGES", [(None, 1_000)])
    monkeypatch.setattr("mfode.proofs.calculus.evaluation._MAX_LARGE_GAME_OPERATIONS", 0)


def test_rate_is_not_refuted_outside_logarithm_domain():
    assert prove_at_least(paper.rate(log(H - 2)), 0).verdict != "refuted"
    assert prove(paper.rate(log(H - 2)), paper.p / (H - 2)).holds
    proof = prove_at_least(0, paper.rate(log(H - Fraction(3, 2))))
    assert proof.verdict == "refuted" and evaluate(H, proof.counterexample) > 1.5


@pytest.mark.parametrize(
    "operator",
    [
        paper.rate,
        paper.expected_change,
        lambda f: partial(f, i, j),
        lambda f: paper.rate(paper.rate(f)),
        lambda f: paper.expected_change(paper.rate(f)),
        lambda f: Sum(define("G", paper.rate(f), i)[i], i),
        lambda f: 0 * f,
        lambda f: f**0,
        lambda f: f - f,
        lambda f: paper.rate(0 * f),
    ],
)
@pytest.mark.parametrize("undefined", [log(-Sum(x[i] ** 2, i)), log(-proofs.M1)])
def test_operator_preserves_empty_domain(operator, undefined):
    claim = operator(undefined)
    assert prove(claim, claim).verdict == prove_at_least(claim, claim + 1).verdict == "undecided"
    with pytest.raises(InputError, match="not defined"):
        evaluate(claim, {"V": [[1, 2], [3, 4]], "i": 0, "j": 0})


def test_rate_of_undefined_expression_is_undecided():
    assert prove(paper.rate(log(-H)), paper.p / H).verdict == "undecided"
    assert prove_at_least(paper.rate(log(-H)), 0, paper.p / H).verdict == "undecided"


def test_certificate_with_smaller_domain_is_undecided():
    for hidden in (0 * log(H - 2), paper.rate(log(proofs.M1 - 1)), 1 / (H - 2) - 1 / (H - 2)):
        assert prove_at_least(H, 0, H + hidden**2).verdict == "undecided"


def compute_real_log(value):
    if value <= 0:
        raise ZeroDivisionError
    return mpmath.log(value)


def to_mpf_array(urn):
    return np.frompyfunc(lambda entry: mpmath.mpf(entry.numerator) / entry.denominator, 1, 1)(
        np.array(urn, dtype=object)
    )


def compute_efficiency(urn):
    return urn * urn.sum() / np.outer(urn.sum(axis=1), urn.sum(axis=0))


def compute_potential(urn):
    return (urn * compute_efficiency(urn)).sum() / urn.sum()


def estimate_rate(value, urn):
    step = mpmath.mpf(10) ** -40
    return (
        value(urn * (1 + step * (compute_efficiency(urn) - compute_potential(urn)))) - value(urn)
    ) / step


def compute_mean_change(value, urn):
    total = 0
    for edge in np.ndindex(urn.shape):
        after = urn.copy()
        after[edge] += 1
        probability = urn[edge] * compute_efficiency(urn)[edge] / urn.sum() / len(urn)
        total += probability * (value(after) - value(urn))
    return total


def build_random_formula(rng, leaf, logarithm, depth):
    """Return a formula in `leaf`, and an equal function of the urn that raises off its domain."""
    if depth == 0:
        return leaf
    inner, value = build_random_formula(rng, leaf, logarithm, depth - 1)
    c = Fraction(rng.randint(-20, 60), 83)
    number = mpmath.mpf(c.numerator) / c.denominator
    return rng.choice(
        [
            lambda: (logarithm(inner - c), lambda urn: compute_real_log(value(urn) - number)),
            lambda: (logarithm(c - inner), lambda urn: compute_real_log(number - value(urn))),
            lambda: (1 / (inner - c), lambda urn: 1 / (value(urn) - number)),
            lambda: (inner * leaf[0], lambda urn: value(urn) * leaf[1](urn)),
            lambda: (0 * inner + leaf[0], lambda urn: 0 * value(urn) + leaf[1](urn)),
            lambda: (inner**0 - leaf[0], lambda urn: value(urn) ** 0 - leaf[1](urn)),
        ][: 6 if logarithm is log else 4]
    )()


def evaluate_or_none(value, urn):
    try:
        return value(to_mpf_array(urn))
    except ZeroDivisionError:
        return None


URNS = [[[1, 2], [3, 4]], [[90, 1], [2, 70]], [[1], [2], [4]], [[50, 7], [1, 3]]]


@pytest.mark.parametrize("seed", range(30))
@mpmath.workdps(120)
def test_random_claim_matches_direct_evaluation(seed):
    rng = random.Random(seed)
    leaf = Sum(x[i] ** 2, i), lambda urn: (urn.sum(axis=1) ** 2).sum() / urn.sum() ** 2
    inner, evaluate_inner = build_random_formula(rng, leaf, log, rng.randint(1, 2))
    claim, value = rng.choice(
        [
            (inner, evaluate_inner),
            (paper.rate(inner), lambda urn: estimate_rate(evaluate_inner, urn)),
            (
                paper.expected_change(paper.rate(inner)),
                lambda urn: compute_mean_change(
                    lambda after: estimate_rate(evaluate_inner, after), urn
                ),
            ),
        ]
    )
    for urn in URNS:
        if (expected := evaluate_or_none(value, urn)) is None:
            with pytest.raises(InputError, match="not defined"):
                evaluate(claim, {"V": urn})
        else:
            assert float(evaluate(claim, {"V": urn})) == pytest.approx(float(expected), abs=1e-20)


@pytest.mark.parametrize("seed", range(12))
@mpmath.workdps(120)
def test_random_candidate_verdict_matches_direct_evaluation(seed):
    rng, game = random.Random(seed), Game(2, 2)
    leaf = mean_field(game).H - 1, lambda urn: compute_potential(urn) - 1
    candidate, value = build_random_formula(rng, leaf, sympy.log, rng.randint(1, 3))
    slopes = [evaluate_or_none(lambda at: estimate_rate(value, at), urn) for urn in URNS[:2]]
    try:
        check = check_lyapunov(game, candidate)
    except InputError:
        assert slopes == [None, None]
        return
    if check.verdict == "refuted":
        assert estimate_rate(value, to_mpf_array(check.counterexample.tolist())) < 0
    elif check.verdict == "proved":
        assert min(slopes) >= 0


def test_candidate_dividing_by_unsimplified_zero_raises():
    game = Game(2, 2)
    field = mean_field(game)
    zero = sympy.log(2 * field.x[0]) - sympy.log(field.x[0]) - sympy.log(2)
    for candidate in (field.H + 1 / (1 + 1 / zero), field.H + zero * sympy.log(-field.H)):
        with pytest.raises(InputError, match="not a real number"):
            check_lyapunov(game, candidate)

"""`prove_at_least` with no certificate given, and real powers."""

import random
from fractions import Fraction

import pytest
from mutation import generate_mutants
from true_inequalities import TRUE_INEQUALITIES, H, a, b, build_moment, c, half, i, j, k

from mfode import InputError
from mfode.proofs import (
    M1,
    M2,
    Sum,
    T,
    V,
    evaluate,
    log,
    paper,
    parameter,
    prove,
    prove_at_least,
    weighted,
    x,
)
from mfode.proofs.all_sizes import prove_rate_of_mean
from mfode.proofs.calculus import prover
from mfode.proofs.calculus.evaluation import TINY_TRIALS, find_point
from mfode.proofs.calculus.expansion import Expander, form_to_expression
from mfode.proofs.calculus.expressions import RealPower, to_expression
from mfode.proofs.calculus.search.linear_program import CertificateSearch
from mfode.proofs.calculus.signs import find_nonnegativity_reasons

POINT = {"V": [[2, 7, 1], [5, 3, 11]], "a": "2/7", "b": "5/2", "i": 0, "j": 1, "k": 1}


@pytest.mark.parametrize("name", TRUE_INEQUALITIES)
def test_true_inequality_is_proved(name):
    assert prove_at_least(*TRUE_INEQUALITIES[name]).holds


def count_mutant_verdicts(count, seed, max_work, trials):
    """Count the mutants that are proved and those that are false; assert that none is both."""
    rng, proved_count, false_count = random.Random(seed), 0, 0
    differences = [to_expression(left) - right for left, right in TRUE_INEQUALITIES.values()]
    changes = [
        list(generate_mutants(difference, difference.free | {i, k})) for difference in differences
    ]
    for _ in range(count):
        _, mutant = rng.choice(rng.choice(changes))
        if rng.random() < 0.3:
            mutant -= Fraction(1, 10 ** rng.choice([1, 3, 12])) * rng.choice([1, x[i], H])
        # The search runs first and alone, so that no counterexample masks an unsound result.
        try:
            holds, _ = prover._check_certificate(mutant, CertificateSearch(mutant).run(max_work))
        except InputError:
            continue
        is_false = find_point(mutant, lambda value: value < 0, trials) is not None
        assert not (holds and is_false), mutant
        proved_count, false_count = proved_count + holds, false_count + is_false
    return proved_count, false_count


def test_no_false_mutant_is_proved():
    proved_count, false_count = count_mutant_verdicts(200, seed=0, max_work=100, trials=TINY_TRIALS)
    assert proved_count > 20 and false_count > 80


def test_invalid_search_result_is_undecided(monkeypatch):
    monkeypatch.setattr(prover, "_SEARCH_STAGES", [(1, 1)])
    for invalid_certificate in (paper.p, H - 1, to_expression(0)):
        monkeypatch.setattr(
            CertificateSearch,
            "run",
            lambda *_, invalid_certificate=invalid_certificate: invalid_certificate,
        )
        assert prove_at_least(x[i], x[i, j]).verdict == "undecided"


def test_search_stops_at_work_limit():
    search = CertificateSearch(paper.rate(build_moment(paper, 2)))
    assert search.run(500) is None and 500 <= search.work < 700


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (13, M1),
        (150, M2),
        (M1 + M2, M1 * M2 / 9),
        (6, H),
        (2, paper.I),
        (9 / M1**2, 1 / M1),
    ],
)
def test_claim_false_only_in_large_games_is_refuted(left, right):
    proof = prove_at_least(left, right)
    assert proof.verdict == "refuted"
    assert evaluate(to_expression(left) - right, proof.counterexample) < 0


def test_power_means_are_strict_lyapunov_functions():
    (state, signal), s = (k, j._replace(name="l")), weighted.fitness
    differences = (s(i, j) - s(state, signal)) * (s(i, j) ** a - s(state, signal) ** a)
    covariance = Sum(x[i, j] * x[state, signal] * differences, i, j, state, signal) / 2
    proof = prove_at_least(weighted.rate(build_moment(weighted, a)), (1 - a) * covariance)
    assert proof.holds and "0 < a < 1" in proof.to_latex()
    assert prove_rate_of_mean().holds


@pytest.mark.parametrize("wider", [parameter("a", 0, 9), parameter("a", -1, 1), parameter("a")])
def test_wider_parameter_range_is_refuted(wider, monkeypatch):
    monkeypatch.setattr(prover, "_SEARCH_STAGES", [(None, 0)])
    rate = weighted.rate(build_moment(weighted, wider))
    assert CertificateSearch(rate).run(400) is None
    proof = prove_at_least(rate, 0)
    assert proof.verdict == "refuted" and not 0 <= proof.counterexample["a"] <= 1
    assert evaluate(rate, proof.counterexample) < 0


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (H**half * H**half, H),
        (H**a * H ** (1 - a), H),
        ((4 * x[i] ** 2) ** half, 2 * x[i]),
        (2**a * 3**a, 6**a),
        (log(x[i] ** a), a * log(x[i])),
        ((x[i] ** a) ** b, (x[i] ** b) ** a),
        (1 / (V[i] ** half * (V[i] + 1)), V[i] ** -half - V[i] ** half / (V[i] + 1)),
        ((x[i] - 1) / (x[i] ** half + 1), x[i] ** half - 1),
        (paper.rate(H**a), a * H ** (a - 1) * paper.p),
        (paper.expected_change(T**a), H / M1 * ((T + 1) ** a - T**a)),
    ],
)
def test_power_identity_is_proved_and_its_double_refuted(left, right):
    assert prove(left, right).holds
    assert prove(left, 2 * right).verdict == "refuted"


def test_root_identity_with_wrong_sign_is_not_proved():
    assert prove((c**2) ** half, c).verdict == "refuted"
    assert prove(((x[i] - 1) * (x[j] - 1)) ** half * (x[i] - 1), 0).verdict == "refuted"
    assert prove((-H) ** half, (-H) ** half).verdict == "undecided"


def test_normal_forms_with_powers_keep_their_values():
    rng = random.Random(0)
    leaves = [x[i], x[i, j], V[i] + 1, H, paper.N[i], to_expression(6), x[i] + x[k], 1 - x[j]]

    def build(depth):
        if not depth:
            return rng.choice(leaves)
        first, second = build(depth - 1), build(rng.randrange(depth))
        exponent = rng.choice([half, -half, 3 * half, a, 1 - a, b / 2, -1])
        return rng.choice([first * second, first + second, first + 1, first]) ** exponent

    for _ in range(60):
        expression = build(rng.choice([1, 2])) * build(1)
        normal = form_to_expression(Expander(expression).reduce(expression))
        assert evaluate(normal, POINT) == pytest.approx(evaluate(expression, POINT), rel=1e-12)


@pytest.mark.parametrize(
    ("bracket", "is_accepted"),
    [
        (lambda u, v: u - 1 - log(u), True),
        (lambda u, v: v - 1 - log(u), False),
        (lambda u, v: u - 2 - log(u), False),
        (lambda u, v: 1 + a * (u - 1) - u**a, True),
        (lambda u, v: 1 + b * (u - 1) - u**b, False),
        (lambda u, v: u**b - 1 - b * (u - 1), True),
        (lambda u, v: u**a - 1 - a * (u - 1), False),
        (lambda u, v: (u**a - v**a) * (log(u) - log(v)), True),
        (lambda u, v: (v**-a - u**-a) * (u - v), True),
        (lambda u, v: (u**-a - v**-a) * (u - v), False),
        (lambda u, v: (u**a - v**b) * (u - v), False),
        (lambda u, v: (u**c - v**c) * (u - v), False),
        (lambda u, v: (RealPower(u, a - half) - RealPower(v, a - half)) * (u - v), False),
        (lambda u, v: (b - a) * u, True),
        (lambda u, v: (b - 2 * a) * u, False),
    ],
)
def test_sign_rules_accept_only_nonnegative_brackets(bracket, is_accepted):
    expression = bracket(paper.y[i, j], H)
    assert (find_nonnegativity_reasons(expression) is not None) == is_accepted
    assert (find_point(expression, lambda value: value < 0, TINY_TRIALS) is None) == is_accepted

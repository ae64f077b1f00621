"""Inequalities that follow from the signs of their parts, and false ones of the same shapes."""

from fractions import Fraction

import numpy as np
import pytest

from mfode.proofs import (
    M1,
    Sum,
    any_prior,
    array,
    different,
    evaluate,
    log,
    paper,
    parameter,
    prove_at_least,
    state_indices,
    weighted,
    x,
)
from mfode.proofs.calculus import decomposition, forms, prover
from mfode.proofs.calculus.decomposition import SignProver

i, k = state_indices("i k")
H, rate, change = paper.H, paper.rate, paper.expected_change

TRUE_CLAIMS = {
    "rate of a cube": rate(H**3),
    "rate of a high power": rate(H**25),
    "rate of a real power": rate(H ** parameter("a", 0)),
    "rate of a reciprocal": -rate(1 / H),
    "rate of a composition": rate(log(H) ** 3),
    "rate of a shifted square": rate((H - 1) ** 2),
    "rate of a product": rate(H**2 * paper.I),
    "rate of a polynomial": rate(H**3 - H),
    "difference of rates": rate(H**3) - rate(H),
    "two negative factors": (1 - H) * (H - M1) * rate(H),
    "odd powers in a sum": Sum(x[i] * (paper.N[i] - 1) ** 5, i),
    "difference of powers": M1**7 - H**7,
    "change of a square": change(H**2),
    "change of a cube": change(H**3),
}
FALSE_CLAIMS = {
    "negated rate of a cube": -rate(H**3),
    "rate of a power of either sign": rate(H ** parameter("a", -1, 1)),
    "rate of a reciprocal": rate(1 / H),
    "rate of a shifted square": rate((H - Fraction(3, 2)) ** 2),
    "rate of a polynomial": rate(H**3 - 4 * H),
    "difference of rates": rate(H) - rate(H**3),
    "one negative factor": (1 - H) * rate(H),
    "factor that is negative in large games": (13 - M1) * (H - 1) ** 3,
    "odd power": (1 - H) ** 3,
    "odd reciprocal": (Fraction(1, 2) - H) ** -1,
    "even powers of any sign": array("c") ** 2 - (array("c") - 1) ** 2,
    "difference of powers": H**3 - M1**3,
    "negated change of a square": -change(H**2),
    "change of a square that can decrease": change(x[i] ** 2),
}


@pytest.mark.parametrize("name", TRUE_CLAIMS)
def test_true_claim_is_proved_and_equals_its_certificate(name):
    proof = prove_at_least(TRUE_CLAIMS[name], 0)
    assert proof.verdict == "proved"
    values = {"V": np.random.default_rng(1).integers(1, 9, (3, 2)).tolist(), "a": "3/2"}
    assert evaluate(proof.certificate, values) == pytest.approx(evaluate(TRUE_CLAIMS[name], values))


def test_claims_with_any_weights_or_prior_are_proved():
    assert prove_at_least(weighted.rate(weighted.H**3), 0)
    assert prove_at_least(any_prior.expected_change(any_prior.H**2), 0)


@pytest.mark.parametrize("name", FALSE_CLAIMS)
def test_false_claim_is_refuted(name):
    proof = prove_at_least(FALSE_CLAIMS[name], 0)
    assert proof.verdict == "refuted"
    assert evaluate(FALSE_CLAIMS[name], proof.counterexample) < 0


@pytest.mark.parametrize("name", FALSE_CLAIMS)
def test_soundness_does_not_depend_on_pruning(name, monkeypatch):
    monkeypatch.setattr(decomposition, "_may_have_sign", lambda expression, sign: True)
    assert SignProver(prover._certify_part).decompose(FALSE_CLAIMS[name]) is None


def test_powers_of_a_shifted_size_get_a_verdict(monkeypatch):
    monkeypatch.setattr(prover, "_SEARCH_STAGES", ((None, 1_000),))
    others = Sum(different(i, k), k)
    power = others ** parameter("h", Fraction(1, 2), 2)
    assert prove_at_least(power, others**-2).verdict in ("proved", "undecided")
    assert prove_at_least(others**-2, power).verdict == "refuted"


def test_positive_power_of_a_shifted_variable_is_expanded():
    size = forms.make_size_factor(i.side)
    product = forms.normalise((size, size._replace(shift=-1, exponent=2)), frozenset())
    by_degree = {factor.exponent: value for (factor,), value in forms.collect(product).items()}
    assert by_degree == {3: 1, 2: -2, 1: 1}

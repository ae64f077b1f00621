"""Exact treatment of floats by the provers."""

import math
import pickle
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

from mfode import Game, InputError, check_lyapunov, mean_field
from mfode.proofs import Sum, define, log, paper, prove, prove_at_least, state_indices

H = paper.H
(i,) = state_indices("i")
SMALL = Game(2, 2)
UNEQUAL_REWARD_GAME = Game(2, 2, prior=[0.7, 0.3], reward=[[1, 2], ["1/3", 5]])


def test_half_added_to_large_number_is_not_rounded():
    assert prove(1000000000000.5, 1000000000000).verdict == "refuted"
    assert prove_at_least(1000000000000, 1000000000000.5).verdict == "refuted"


@pytest.mark.parametrize("kind", [float, np.float32, np.float64, sympy.Float, mpmath.mpf])
def test_short_floats_are_decimals(kind):
    assert prove(H * kind(0.1) + H / kind(3.0), 13 * H / 30).holds


@pytest.mark.parametrize(
    "number",
    [1 / 3, 0.1 + 0.2, 1 + 1e-13, 1e17 / 3, sympy.Float(1 + 2e-16), mpmath.mpf(1) + 2e-16],
)
@pytest.mark.parametrize(
    "use",
    [
        lambda number: prove(number, 1),
        lambda number: prove_at_least(1, number),
        lambda number: prove_at_least(2, 1, number),
        lambda number: H * number,
        lambda number: Sum(number, i),
        lambda number: define("c", number),
        log,
        paper.rate,
        paper.expected_change,
    ],
)
def test_calculus_rejects_rounded_float(use, number):
    with pytest.raises(InputError, match="has been rounded"):
        use(number)


def test_random_decimals_are_compared_exactly_or_rejected():
    rng, verdicts = random.Random(0), set()
    for _ in range(200):
        round_number = Fraction(rng.randint(1, 99), 10) * Fraction(10) ** rng.randint(-9, 12)
        intended = round_number * (1 + rng.randint(0, 1) * Fraction(1, 10 ** rng.randint(1, 14)))
        try:
            verdict = prove(float(intended), round_number).verdict
        except InputError:
            verdict = "refused"
        verdicts.add(verdict)
        assert verdict == "proved" if intended == round_number else verdict != "proved"
    assert verdicts == {"proved", "refuted", "refused"}


@pytest.mark.parametrize(
    ("size", "verdict"), [(1e-9, "refuted"), (1e-12, "refuted"), (3e-16, "undecided")]
)
def test_small_term_is_not_rounded_to_zero(size, verdict):
    f = mean_field(SMALL)
    assert check_lyapunov(SMALL, f.H + size * f.x[0, 0] * f.y[0, 0]).verdict == verdict


def test_near_integer_is_not_rounded():
    f = mean_field(SMALL)
    assert check_lyapunov(SMALL, (f.H - (1 + 1e-12)) ** 2).verdict != "proved"
    assert check_lyapunov(SMALL, f.H ** (1 - 1e-13) - f.H).verdict != "proved"


@pytest.mark.parametrize(
    "candidate",
    [
        lambda f: f.H / 3.0,
        lambda f: f.H / math.log(2) + math.pi * f.I,
        lambda f: f.H.evalf(5),
    ],
)
def test_rounded_factor_is_proved_only_if_common_to_all_terms(candidate):
    check = check_lyapunov(SMALL, candidate(mean_field(SMALL)))
    assert check.verdict == "proved"
    assert "Rounded" not in check.to_latex() + repr(check) + str(check.derivative)
    assert pickle.loads(pickle.dumps(check)).candidate == check.candidate
    check = check_lyapunov(UNEQUAL_REWARD_GAME, candidate(mean_field(UNEQUAL_REWARD_GAME)))
    assert check.verdict == "undecided" and "rounded floats" in repr(check)


def test_rounded_candidate_derivative_has_expected_value():
    f = mean_field(SMALL)
    rate, point = check_lyapunov(SMALL, -f.H / 3.0).derivative, [0.1, 0.2, 0.3, 0.4]
    expected = -float(f.p.subs(zip(f.x, point, strict=True))) / 3
    assert float(rate.subs(zip(f.x, point, strict=True))) == pytest.approx(expected)
    assert sympy.lambdify(list(f.x), rate)(*point) == pytest.approx(expected)

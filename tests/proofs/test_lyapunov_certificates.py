"""Means of the efficiency, logarithms in small games, and candidates with symbols of their own."""

import pytest
import sympy
from sympy import Rational, exp, log, sqrt

from mfode import Game, InputError, check_lyapunov, mean_field
from mfode.proofs.lyapunov.certificates import certify_general_candidate
from mfode.proofs.lyapunov.coefficients import certify_by_coefficients
from mfode.proofs.lyapunov.conversion import NoCertificate
from mfode.proofs.lyapunov.means import certify_as_mean
from mfode.proofs.result import StrictStep

SMALL, SQUARE, NONUNIFORM_GAME = Game(2, 2), Game(3, 3), Game(3, 3, prior=["1/2", "1/3", "1/6"])
REWARDED = Game(2, 3, prior=[0.9, 0.1], reward=[[1, 2, 3], [7, 5, 4]])
a, b = sympy.symbols("a b")


def build_mean(game, function):
    field = mean_field(game)
    weights = [Rational(weight) for row in game.w for weight in row]
    return sum(x * function(w * y) for x, w, y in zip(field.x, weights, field.y, strict=True))


def assert_refuted(check):
    assert check.verdict == "refuted"
    point = dict(zip(mean_field(check.game).x, check.counterexample, strict=True))
    assert check.derivative.xreplace(check.values | point).evalf(120) < 0


@pytest.mark.parametrize(
    "game", [SQUARE, NONUNIFORM_GAME, REWARDED], ids=["3x3", "nonuniform", "rewarded"]
)
@pytest.mark.parametrize("function", [sqrt, lambda s: log(1 + s) + 2 * s ** Rational(1, 3)])
def test_concave_means_are_strict(game, function):
    assert check_lyapunov(game, build_mean(game, function)).strictness == "strict"


@pytest.mark.parametrize(
    "function",
    [lambda s: s**2, lambda s: -sqrt(s), lambda s: -1 / sqrt(s), lambda s: s / (1 + s), sympy.atan],
)
def test_mean_certificate_requires_both_conditions(function):
    with pytest.raises(NoCertificate):
        certify_as_mean(mean_field(SMALL), build_mean(SMALL, function), {})


def test_mean_certificate_rejects_other_candidates():
    field = mean_field(REWARDED)
    root, x = build_mean(REWARDED, sqrt), field.x
    for other in (
        build_mean(Game(2, 3), sqrt),
        root + x[0],
        root - root.args[0],
        root * sum(x[0, :]),
    ):
        with pytest.raises(NoCertificate):
            certify_as_mean(field, other, {})


def test_strictness_passes_through_sums_and_logarithms_but_not_a_maximum():
    root, H = build_mean(SMALL, sqrt), mean_field(SMALL).H
    for candidate in (2 * log(root), root + H**2):
        assert check_lyapunov(SMALL, candidate).strictness == "strict"
    steps = certify_general_candidate(mean_field(SMALL), sympy.Max(root, 1))
    assert not isinstance(steps[-1], StrictStep)
    assert check_lyapunov(SMALL, H * root).verdict == "proved"


@pytest.mark.parametrize("game", [NONUNIFORM_GAME, Game(4, 4)], ids=["nonuniform", "4x4"])
def test_negative_power_mean_is_refuted_near_rare_state_and_signal(game):
    assert_refuted(check_lyapunov(game, build_mean(game, lambda s: -1 / sqrt(s))))


def test_logarithm_sums_are_proved_in_2x2_game():
    field = mean_field(SMALL)
    masses = [sum(part) for n in (0, 1) for part in (field.x[n, :], field.x[:, n])]
    entropies = -sum(mass * log(mass) for mass in masses)
    assert check_lyapunov(SMALL, entropies).verdict == "proved"
    assert check_lyapunov(SMALL, field.I / field.H).verdict == "proved"
    for decreasing in (-entropies, entropies + 2 * masses[0] * log(masses[0]), field.I - field.H):
        with pytest.raises(NoCertificate):
            certify_by_coefficients(field, decreasing)


def test_symbolic_power_is_proved_throughout_its_range():
    check = check_lyapunov(
        NONUNIFORM_GAME, build_mean(NONUNIFORM_GAME, lambda s: s**a), where={a: (0, 1)}
    )
    assert check.strictness == "strict" and "0 < a < 1" in check.certificate
    field = mean_field(SMALL)
    for candidate, where in [
        (field.H**a + b * field.I, {a: (0, None), b: (0, sympy.oo)}),
        (-(field.H**a), {a: (None, 0)}),
        ((build_mean(SMALL, lambda s: s**a) - 1) / a, {a: (0, 0.5)}),
        (build_mean(SMALL, lambda s: s**a) ** (1 / a), {a: (0, 1)}),
        (exp(a) * field.H, {a: (None, None)}),
    ]:
        assert check_lyapunov(SMALL, candidate, where=where).verdict == "proved", candidate


def test_model_accepts_parameter_ranges():
    H = mean_field(SMALL.model).H
    assert check_lyapunov(SMALL.model, H**a, where={a: (0, 1)}).verdict == "proved"
    assert check_lyapunov(SMALL.model, a * H, where={a: (-1, 1)}).values[a] < 0
    with pytest.raises(InputError, match="not a real number"):
        check_lyapunov(SMALL.model, log(-a) * H, where={a: (0, 1)})


@pytest.mark.parametrize("bounds", [(0, 2), (-1, 1), (1, None)])
def test_too_wide_range_is_refuted_with_a_value(bounds):
    check = check_lyapunov(SMALL, build_mean(SMALL, lambda s: s**a), where={a: bounds})
    assert_refuted(check)
    assert not 0 <= check.values[a] <= 1


def test_marginally_too_wide_range_is_not_proved():
    with pytest.raises(NoCertificate):
        wide = {a: (Rational(0), Rational(10**9 + 1, 10**9))}
        certify_as_mean(mean_field(SMALL), build_mean(SMALL, lambda s: s**a), wide)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (None, "state the symbol's range"),
        ((0, 1), "each symbol's range"),
        ({"a": (0, 1)}, "sympy symbols"),
        ({a: 1}, "pairs of bounds"),
        ({a: (1, 0)}, "is empty"),
        ({a: (0, b)}, "expected a number"),
        ({sympy.Symbol("H"): (0, 1)}, "is taken"),
        ({sympy.Symbol("a", positive=True): (-1, 1)}, "declared with assumptions"),
    ],
)
def test_invalid_range_raises_specific_error(where, message):
    with pytest.raises(InputError, match=message):
        check_lyapunov(SMALL, mean_field(SMALL).H ** a, where=where)


def test_distance_from_independence_is_refuted_between_kinks():
    x = mean_field(SQUARE).x
    deviations = [x[i, j] - sum(x[i, :]) * sum(x[:, j]) for i in range(3) for j in range(3)]
    check = check_lyapunov(SQUARE, sum(map(abs, deviations)))
    assert check.verdict == "refuted"
    point = dict(zip(x, check.counterexample, strict=True))
    flow = mean_field(SQUARE).F.xreplace(point)
    moved = {entry: point[entry] + rate / 10**30 for entry, rate in zip(x, flow, strict=True)}
    assert (
        sum(
            abs(deviation.xreplace(moved)) - abs(deviation.xreplace(point))
            for deviation in deviations
        )
        < 0
    )


def test_slightly_too_wide_range_is_refuted_at_its_bound():
    check = check_lyapunov(SMALL, a * mean_field(SMALL).H, where={a: (Rational(-1, 1000), 5)})
    assert_refuted(check)

import math
import random
import re
from dataclasses import replace

import pytest
import sympy
from sympy import Max, Min, Rational, atan, exp, expand, expand_log, log, sin, sqrt, together

from mfode import Game, InputError, LimitError, check_lyapunov, mean_field
from mfode.proofs import paper, prove, prove_game, weighted
from mfode.proofs.all_sizes import prove_rates
from mfode.proofs.lyapunov.coefficients import certify_by_coefficients
from mfode.proofs.lyapunov.conversion import NoCertificate
from mfode.proofs.lyapunov.counterexample_search import CounterexampleSearch
from mfode.proofs.lyapunov.monotone import compute_potential_ranges, find_sign
from mfode.proofs.lyapunov.recognition import INFORMATION, POTENTIAL

SQUARE = Game(3, 3)
WEIGHTED = Game(2, 3, prior=[0.9, 0.1], reward=[[1, 2, 3], [7, 5, 4]])
COLUMN = Game(3, 1, prior=[0.5, 0.3, 0.2])


def sum_squares(field):
    return sum(entry**2 for entry in field.x)


def assert_refuted(game, candidate):
    """Assert that `candidate` is refuted, and decreases in a small step from the counterexample."""
    check, field = check_lyapunov(game, candidate), mean_field(game)
    point = check.counterexample
    assert check.verdict == "refuted" and check.certificate is None
    assert sum(point) == 1 and all(entry.is_Rational and entry >= 0 for entry in point)
    flow = sympy.Matrix(field.exact.F(point.tolist()))
    before, after = (
        candidate.xreplace(
            {entry: value.evalf(500) for entry, value in zip(field.x, coordinates, strict=True)}
        )
        for coordinates in (point, point + flow / 10**200)
    )
    assert (after - before).evalf(500) < -sympy.Float("1e-400")


MONOTONE = {
    "H": lambda f: f.H,
    "H squared": lambda f: f.H**2,
    "log H": lambda f: log(f.H),
    "I": lambda f: f.I,
    "expanded H squared": lambda f: expand(f.H**2),
    "expanded I in bits": lambda f: expand(f.I / log(2)),
    "H over one denominator": lambda f: together(f.H),
    "log H expanded": lambda f: expand_log(log(together(f.H))),
    "expanded exp H": lambda f: expand(exp(f.H)),
    "root expanded": lambda f: sqrt(together(f.H)),
    "expanded ratio": lambda f: expand(f.H / (1 + f.H)),
    "floats": lambda f: 0.1 * f.H**1.5 + 0.25 * f.I - 7,
    "rounded floats outside brackets": lambda f: log(f.H) / math.log(2) + (12 * f.H) ** (1 / 3),
    "kinks": lambda f: Max(f.H, 1.5) + log(Min(f.H, exp(f.I))) + abs(f.I + 9),
    "mixture": lambda f: 2**f.H + sympy.pi * atan(f.I) - 1 / f.H,
    "flat inside": lambda f: (f.H - 2) ** 3 + f.I**3,
    "H on the simplex": lambda f: f.H * sum(f.x),
    "constant": lambda f: sum(f.x),
}


@pytest.mark.parametrize("game", [SQUARE, WEIGHTED, COLUMN], ids=["3x3", "weighted", "column"])
@pytest.mark.parametrize("name", MONOTONE)
def test_monotone_function_is_proved_in_any_form(game, name):
    check = check_lyapunov(game, MONOTONE[name](mean_field(game)))
    assert check.verdict == "proved" and check.certificate and check.counterexample is None


def test_mutual_information_as_entropies_is_recognised():
    x = mean_field(SQUARE).x
    rows = [sum(x[0, :]), sum(x[1, :]), sum(x[2, :])]
    columns = [sum(x[:, 0]), sum(x[:, 1]), 1 - sum(x[:, :2])]
    entropy = lambda shares: -sum(share * log(share, 2) for share in shares)  # noqa: E731
    check = check_lyapunov(SQUARE, entropy(rows) + entropy(columns) - entropy(x))
    assert check.verdict == "proved" and check.form == INFORMATION / log(2)


@pytest.mark.parametrize(
    "candidate",
    [
        lambda f: -f.H,
        sum_squares,
        lambda f: (f.H - 2) ** 2,
        lambda f: f.H - f.I,
        lambda f: f.H + sin(2 * f.H),
        lambda f: Max(*f.x),
        lambda f: abs(f.x.det()),
        lambda f: f.p,
        lambda f: abs(f.H - 2),
        lambda f: Max(f.H, 4 - f.H),
        lambda f: f.H - math.pi * f.I,
        # These decrease only on or near Λ, ∂Δ, or the best equilibria.
        lambda f: f.H + f.x[0] / 10**30,
        lambda f: f.H - sum_squares(f) / 10**20,
        lambda f: f.H - f.I / 10**9,
        lambda f: f.I - f.H / 10**6,
        lambda f: f.I + f.x[0] / 10**15,
        lambda f: -((f.H - Rational(29999, 10000)) ** 2),
    ],
)
def test_false_conjecture_has_valid_counterexample(candidate):
    assert_refuted(SQUARE, candidate(mean_field(SQUARE)))


def test_unweighted_potentials_are_refuted_in_weighted_game():
    field, unweighted = mean_field(WEIGHTED), mean_field(Game(2, 3))
    assert_refuted(WEIGHTED, unweighted.H)
    assert_refuted(WEIGHTED, unweighted.I)
    assert_refuted(WEIGHTED, field.H - field.x[0] / 10**12)
    nonuniform_game = Game(2, 2, prior=[0.9, 0.1])
    assert_refuted(nonuniform_game, mean_field(nonuniform_game).I ** 2)
    assert check_lyapunov(Game(2, 3), unweighted.I**2).verdict == "proved"


def test_functions_other_than_h_and_i_are_proved():
    game = Game(2, 2)
    field, x = mean_field(game), mean_field(COLUMN).x
    determinant = field.x.det()
    for candidate in (determinant**2, field.H + determinant**2, field.I + exp(determinant**2)):
        assert check_lyapunov(game, candidate).verdict == "proved"
    verdicts = [
        check_lyapunov(COLUMN, entry).verdict for entry in (x[0], x[1], -x[2], log(x[0] / x[1]))
    ]
    assert verdicts == ["proved", "refuted", "proved", "proved"]
    assert check_lyapunov(Game(1, 2), field.x[0]).verdict == "proved"


def test_increasing_function_of_certified_candidate_is_proved():
    game = Game(2, 2)
    field = mean_field(game)
    determinant = field.x.det()
    for candidate in (abs(determinant), log(determinant**2) / 2, Max(determinant**2, field.I / 9)):
        assert check_lyapunov(game, candidate).verdict == "proved"
        assert_refuted(game, -candidate)


def test_logarithmic_candidate_is_proved_and_its_negation_is_not():
    game = Game(2, 2)
    field = mean_field(game)
    x = field.x
    entropy = -sum(mass * log(mass) for mass in (sum(x[0, :]), sum(x[1, :])))
    for candidate in (entropy, log(x[0] * x[3] / (x[1] * x[2])) ** 2):
        assert check_lyapunov(game, candidate).verdict == "proved"
        with pytest.raises(NoCertificate):
            certify_by_coefficients(field, -candidate)


def test_rounding_error_alone_does_not_refute():
    game = Game(2, 2, prior=[0.7, 0.3])
    check = check_lyapunov(game, expand(mean_field(game).I).evalf())
    assert check.verdict == "undecided" and "rounded floats" in repr(check)
    assert_refuted(SQUARE, mean_field(SQUARE).H + 1e-20 * mean_field(SQUARE).x[0])


def test_abs_with_zero_argument_is_proved():
    game = Game(1, 3)
    assert check_lyapunov(game, abs(mean_field(game).H - 1)).verdict == "proved"


def test_latex_shows_a_short_candidate():
    field = mean_field(SQUARE)
    assert "L = H^{2}" in check_lyapunov(SQUARE, field.H**2).to_latex()
    assert "L = x_{1 1}" in check_lyapunov(SQUARE, field.x[0]).to_latex()


def test_coefficients_never_certify_what_the_search_refutes():
    rng, certified_count = random.Random(0), 0
    games = [COLUMN, Game(2, 2), Game(1, 2, reward=[[1, 3]])]
    for game in games * 12:
        field = mean_field(game)
        first, second, third = (rng.choice(list(field.x)) for _ in range(3))
        inner = rng.choice(
            [first, first / (second + third), first * second - third, field.H + first]
        )
        candidate = rng.choice([1, -1]) * rng.choice([inner, inner**2, exp(inner), 1 / (inner + 2)])
        try:
            certify_by_coefficients(field, candidate)
        except NoCertificate:
            continue
        certified_count += 1
        assert CounterexampleSearch(field, candidate).find_counterexample() is None
    assert certified_count >= 5


def test_signs_of_functions_agree_with_sampling():
    rng, box, signed_count = random.Random(0), compute_potential_ranges(SQUARE), 0
    H, information = POTENTIAL, INFORMATION
    terms = [
        H,
        H**2,
        1 / H,
        log(H),
        sqrt(H),
        exp(information),
        information,
        H * information,
        sin(H),
        1,
        2,
    ]
    grid = [(1 + step / 20.5, other / 37) for step in range(1, 41) for other in range(1, 41, 3)]
    for _ in range(40):
        expression = sympy.Add(*(rng.choice([-2, -1, 1, 2]) * rng.choice(terms) for _ in range(3)))
        if result := find_sign(expression, box):
            signed_count += 1
            value = sympy.lambdify([H, information], expression, "math")
            assert all(result.direction * value(*point) >= 0 for point in grid), expression
    assert signed_count > 15


@pytest.mark.parametrize(
    "candidate",
    [
        lambda f: -1 / (f.H - 2),
        lambda f: log(f.H - 2),
        lambda f: sqrt(f.H - 2) ** 3,
        lambda f: atan(1 / (2 - f.H)),
        lambda f: f.H - abs(f.H - 2) / (f.H - 2),
        lambda f: f.H - Max(f.H - 2, 0) / (f.H - 2),
        lambda f: log(Min(f.H - 2, 1)),
        # It decreases, but only where H is within 1e-20 of 3/2, which no sample will find.
        lambda f: (f.H - Rational(3, 2)) ** 3 - 3 * f.H / 10**40,
    ],
)
def test_discontinuous_undefined_or_locally_decreasing_candidate_is_not_proved(candidate):
    assert check_lyapunov(SQUARE, candidate(mean_field(SQUARE))).verdict != "proved"


def test_derivative_matches_chain_rule():
    field = mean_field(WEIGHTED)
    point = dict(zip(field.x, (Rational(n, 21) for n in range(1, 7)), strict=True))
    for candidate in (field.H**2, field.I, sum_squares(field)):
        expected = sum(
            candidate.diff(entry) * rate for entry, rate in zip(field.x, field.F, strict=True)
        )
        difference = check_lyapunov(WEIGHTED, candidate).derivative - expected
        assert abs(difference.xreplace(point).evalf(40)) < 1e-30
    assert check_lyapunov(WEIGHTED, field.H).derivative == field.p


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        (lambda f: "x_1_1 +", "must be a sympy expression"),
        (lambda f: None, "must be a sympy expression"),
        (lambda f: f.H > 1, "must be a sympy expression"),
        (lambda f: f.F, "not a matrix"),
        (lambda f: f.H + sympy.Symbol("t"), "'t' is not the 3×3 game's"),
        (lambda f: mean_field(Game(4, 3)).H, "x_4_"),
        (lambda f: sympy.Symbol("x_1_1"), "only shares its name"),
        (lambda f: sympy.Function("g")(f.H), "uses g"),
        (lambda f: sympy.floor(f.H), "uses floor"),
        (lambda f: sympy.Piecewise((f.H, f.H > 2), (2, True)), "uses Piecewise"),
        (lambda f: sympy.Trace(f.x), "doit"),
        (lambda f: sympy.MatrixSymbol("A", 2, 2), "must be a sympy expression"),
        (lambda f: sympy.I * f.H, "real and finite"),
        (lambda f: f.H / 0, "real and finite"),
        (lambda f: sympy.nan, "finite"),
        (lambda f: log(-f.H), "not a real number"),
        (lambda f: sympy.Max(f.H, log(-0.5 * f.H), evaluate=False), "not a real number"),
        (lambda f: 1 / (sum(f.x) - 1), "not a real number"),
    ],
)
def test_invalid_candidate_raises_one_line_error(candidate, message):
    with pytest.raises(InputError, match=message) as error:
        check_lyapunov(SQUARE, candidate(mean_field(SQUARE)))
    assert "\n" not in str(error.value)


def test_size_and_exponent_limits_are_enforced():
    field = mean_field(SQUARE)
    with pytest.raises(LimitError, match="256 edges"):
        check_lyapunov(Game(40, 40), field.x[0])
    with pytest.raises(LimitError, match="exponent"):
        check_lyapunov(SQUARE, field.H**10**9)
    assert check_lyapunov(SQUARE, sum(field.x[0, :]) ** 1000 + field.H).verdict == "refuted"


def test_only_proved_result_is_truthy():
    field = mean_field(SQUARE)
    proved, refuted = check_lyapunov(SQUARE, field.H), check_lyapunov(SQUARE, field.x[0])
    assert proved and not refuted and not replace(proved, verdict="undecided")
    assert prove(1, 1) and not prove(1, 2) and not replace(prove(1, 1), verdict="undecided")


def test_refutation_latex_marks_claim_as_false():
    game = Game(2, 2, prior=[0.7, 0.3])
    latex = check_lyapunov(game, mean_field(Game(2, 2)).I).to_latex()
    assert latex.index("This claim is false") < latex.index("never falls")
    assert latex.index("False:") < latex.index(r"\geq 0")
    assert "L &= " in latex and latex.count(r"\log") == 4


def test_latex_typesets_expressions_in_math_mode():
    field = mean_field(WEIGHTED)
    results = [check_lyapunov(WEIGHTED, L) for L in (field.H**2 + field.I, -field.H, 2)]
    for result in [*results, *prove_game(WEIGHTED), prove(weighted.H, paper.H)]:
        assert not re.search(r"\{\*\}|(\{\[\}){2}|textless|\\_", result.to_latex())
    assert "weighted information" in results[0].to_latex()


@pytest.mark.parametrize(
    ("candidate", "negative_is_proved"),
    [
        (lambda field: 2 - field.H, True),
        (lambda field: -(field.x.det() ** 2), True),
        (lambda field: sin(9 * field.H), False),
        (lambda field: field.x[0], False),
    ],
)
def test_refutation_reports_proved_negation(candidate, negative_is_proved):
    check = check_lyapunov(Game(2, 2), candidate(mean_field(Game(2, 2))))
    assert check.verdict == "refuted"
    assert ("negative is proved" in repr(check)) == negative_is_proved


def test_information_is_labelled_weighted_only_with_weights():
    def format_information_proof(proofs):
        return next(proof for proof in proofs if proof.id == "Mutual information").to_latex()

    for proofs in (prove_game(WEIGHTED), prove_rates()):
        assert "Weighted information: proved" in format_information_proof(proofs)
        assert "The mutual information" not in format_information_proof(proofs)
    assert "eighted" not in format_information_proof(prove_game(Game(2, 2)))

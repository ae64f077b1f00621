import pytest
import sympy

from mfode import Game, InputError, LimitError, check_lyapunov, find_lyapunov, mean_field, models

GAME = Game(3, 3)
FIELD = mean_field(GAME)
SQUARES = sum(entry**2 for entry in FIELD.x)
STATE_SQUARES = sum(sum(FIELD.x[i, :]) ** 2 for i in range(3))


def compute_derivatives(terms, points):
    """Compute a row of derivatives for each point, using only sympy."""
    rates = sympy.Matrix(terms).jacobian(list(FIELD.x)) * FIELD.F.reshape(9, 1)
    return sympy.Matrix([rates.xreplace(dict(zip(FIELD.x, x, strict=True))).T for x in points])


def test_h_is_recovered_from_mixed_terms():
    result = find_lyapunov(GAME, [FIELD.H + 7 * SQUARES, SQUARES - STATE_SQUARES, STATE_SQUARES])
    assert result and result.function == FIELD.H and result.check.strictness == "not strict"
    nonuniform_game = Game(2, 2, prior=[0.7, 0.3])
    field = mean_field(nonuniform_game)
    assert find_lyapunov(nonuniform_game, field.x.multiply_elementwise(field.y)).coefficients == (
        7,
        7,
        3,
        3,
    )


def test_linear_program_finds_combination_other_than_potentials():
    game = Game(2, 2)
    a, b, c, d = mean_field(game).x
    result = find_lyapunov(game, [(a * d) ** 2, a, (b * c) ** 2, a * b * c * d])
    assert result.coefficients == (1, 0, 1, -2)
    mixed_terms = [FIELD.H**2 + 123456789123 * SQUARES / 89, SQUARES + STATE_SQUARES, STATE_SQUARES]
    assert find_lyapunov(GAME, mixed_terms).coefficients == (89, -123456789123, 123456789123)


@pytest.mark.parametrize(
    ("terms", "rank"),
    [([SQUARES, STATE_SQUARES], 2), ([FIELD.x[0], 1 - FIELD.x[0], sum(FIELD.x), SQUARES], 2)],
)
def test_none_verdict_has_exact_certificate(terms, rank):
    result = find_lyapunov(GAME, terms)
    assert result.verdict == "none" and not result and result.function is None
    assert all(sum(point) == 1 and min(point) >= 0 for point in result.points)
    rows = compute_derivatives(terms, result.points)
    assert min(result.weights) > 0 and (sympy.Matrix([result.weights]) * rows).is_zero_matrix
    assert rows.rank() == rank


def test_none_verdict_with_logarithms_has_approximate_certificate():
    terms = [SQUARES, sum(entry * sympy.log(entry) for entry in FIELD.x)]
    result = find_lyapunov(GAME, terms)
    sums = sympy.Matrix([result.weights]) * compute_derivatives(terms, result.points).evalf(30)
    assert result.verdict == "none" and sums.norm() < 1e-12 * max(result.weights)


def test_constant_is_rejected_and_conserved_quantity_is_found():
    assert find_lyapunov(GAME, [sum(FIELD.x), 2]).verdict == "none"
    assert find_lyapunov(Game(1, 2), [FIELD.x[0]]).function == FIELD.x[0]


def test_verdict_is_not_none_if_a_function_exists():
    irrational = [FIELD.H + sympy.pi * SQUARES, SQUARES]
    flat_almost_everywhere = [sympy.Max(FIELD.H, 3 - sympy.Rational(1, 10**60)), SQUARES]
    for terms in (irrational, flat_almost_everywhere):
        assert find_lyapunov(GAME, terms).verdict != "none"


def test_search_supports_models_and_rules():
    model = models.costly_signal()
    assert find_lyapunov(model, mean_field(model).payoffs.values()).verdict == "none"
    game, rule = Game(2, 2), "bush-mosteller"
    x = mean_field(game, rule).variables
    result = find_lyapunov(game, [sent * act for sent in x[:4] for act in x[4:]], rule)
    assert check_lyapunov(game, result.function, rule).strictness == "strict"


@pytest.mark.parametrize(
    ("terms", "error", "message"),
    [
        (FIELD.H, InputError, "must be a list"),
        ([], InputError, "at least one"),
        ([FIELD.H, "x"], InputError, r"terms\[1\]"),
        ([sympy.log(-FIELD.H)], InputError, "real"),
        ([FIELD.H] * 65, LimitError, "64 terms"),
    ],
)
def test_invalid_terms_raise_specific_error(terms, error, message):
    with pytest.raises(error, match=message):
        find_lyapunov(GAME, terms)

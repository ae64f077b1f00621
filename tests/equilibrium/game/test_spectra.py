from fractions import Fraction

import numpy as np
import pytest
import sympy
from brute_force import WEIGHTED_GAMES, parse_support

from mfode import Game, InputError, LimitError, equilibria
from mfode.equilibrium import check_support, spectrum

UNWEIGHTED_GAMES = [Game(states, signals) for states in range(1, 6) for signals in range(1, 6)]


def compute_jacobian(w, x):
    """Return the Jacobian by a complex step through the definition of F: exact to rounding."""
    perturbed = x + 1e-30j * np.eye(x.size).reshape(-1, *x.shape)
    gains = (
        w
        * perturbed**2
        / perturbed.sum(axis=1, keepdims=True)
        / perturbed.sum(axis=2, keepdims=True)
    )
    field = gains - perturbed * gains.sum(axis=(1, 2), keepdims=True)
    return field.imag.reshape(x.size, -1).T * 1e30


def restrict_to_face(game, x):
    face = np.ix_(x.any(axis=1), x.any(axis=0))
    return game.w_array[face], x[face].astype(float)


def has_eigenvalues(jacobian, values):
    """Compare power sums, which determine the eigenvalues and are stable for Jordan blocks."""
    scale = abs(np.asarray(values)).max()
    powers = range(len(jacobian) + 1)
    traces = [np.trace(np.linalg.matrix_power(jacobian / scale, power)) for power in powers]
    return np.allclose(
        traces, [((values / scale) ** power).sum() for power in powers], rtol=0, atol=1e-8
    )


@pytest.mark.parametrize("game", UNWEIGHTED_GAMES + WEIGHTED_GAMES[:7], ids=str)
def test_closed_form_matches_jacobian_on_every_family(game):
    for family in equilibria(game):
        for actual in (family.spectrum, spectrum(family.sample(rng=1), game)):
            jacobian = compute_jacobian(*restrict_to_face(game, actual.x))
            assert has_eigenvalues(jacobian, actual.numeric)
            assert family.stable == actual.stable == family.has_property_p
            assert family.stable == (np.linalg.eigvals(jacobian).real.max() < 1e-4)
            assert (actual.positive, actual.zero) == (family.unstable_dimension, family.dimension)
        rates, directions = actual.unstable_directions()
        vectors = directions.reshape(len(rates), jacobian.shape[0]).T
        assert np.allclose(rates, actual.numeric[: actual.positive])
        assert np.allclose(jacobian @ vectors, vectors * rates)
        assert np.allclose(vectors.sum(axis=0), 0)
        assert family.stable or np.linalg.matrix_rank(vectors) == actual.positive


def test_eigenvalue_check_rejects_perturbed_values():
    family = check_support(Game(3, 3), parse_support("110 101 011")).family
    jacobian = compute_jacobian(*restrict_to_face(family.game, family.point))
    perturbed_values = (
        np.where(abs(family.spectrum.numeric) < 1, 1.001, 1) * family.spectrum.numeric
    )
    assert not has_eigenvalues(jacobian, perturbed_values)


@pytest.mark.parametrize("game", [Game(4, 4), WEIGHTED_GAMES[3]], ids=str)
def test_boundary_spectrum_equals_face_spectrum(game):
    for family in equilibria(game, "boundary"):
        assert has_eigenvalues(
            compute_jacobian(*restrict_to_face(game, family.point)), family.spectrum.numeric
        )


@pytest.mark.parametrize("game", [Game(5, 5), WEIGHTED_GAMES[4]], ids=str)
def test_exact_eigenvalues_match_numeric_in_order(game):
    for family in equilibria(game):
        actual = spectrum(family.random_point(rng=1), game)
        assert all(isinstance(value, Fraction | sympy.Expr) for value in actual)
        values = [float(value) for value in actual.multiplicities]
        flat = np.repeat(values, list(actual.multiplicities.values()))
        assert np.allclose(flat, actual.numeric, rtol=0, atol=1e-12)


def test_exact_eigenvalues_are_roots_of_characteristic_polynomial():
    x = sympy.Matrix(3, 3, sympy.symbols("x:9"))
    game = WEIGHTED_GAMES[2]
    gains = sympy.Matrix(
        3, 3, lambda i, j: game.w[i][j] * x[i, j] ** 2 / sum(x[i, :]) / sum(x[:, j])
    )
    jacobian = (gains - x * sum(gains)).reshape(9, 1).jacobian(list(x))
    variable = sympy.Symbol("z")
    for family in equilibria(game):
        at_point = jacobian.xreplace(
            dict(zip(x, map(sympy.Rational, family.point.flat), strict=True))
        )
        closed_form = sympy.prod(variable - value for value in family.spectrum)
        assert sympy.expand(closed_form - at_point.charpoly(variable).as_expr()) == 0


def test_tangent_spectrum_omits_one_minus_H():
    actual = spectrum(np.array(parse_support("110 101 011")))
    half, quarter = Fraction(3, 2), Fraction(3, 4)
    assert actual.multiplicities == {half: 1, quarter: 2, -quarter: 2, -half: 4}
    assert actual.tangent.multiplicities == {half: 1, quarter: 2, -quarter: 2, -half: 3}
    assert str(actual) == "3/2, 3/4 (×2), -3/4 (×2), -3/2 (×4)"
    assert list(spectrum([[1]]).tangent) == []


def test_long_cycle_eigenvalues_are_cosines():
    size = 30
    x = np.eye(size, dtype=int) + np.roll(np.eye(size, dtype=int), 1, axis=1)
    cosines = np.sort(abs(np.cos(np.pi * np.arange(size) / size)))[::-1] * size / 2
    for actual in (spectrum(x), spectrum(x / x.sum())):
        assert (actual.positive, actual.zero, len(actual)) == (size - 1, 2, size**2)
        assert np.allclose([float(value) for value in actual[:size]], cosines, rtol=0, atol=1e-12)


@pytest.mark.parametrize("game", [Game(5, 5), WEIGHTED_GAMES[6]], ids=str)
def test_symbolic_spectra_match_sampled_points(game):
    for family in equilibria(game):
        parametrisation, x = family.parametrisation, family.sample(rng=4)
        masses = {"u": x.sum(axis=1), "v": x.sum(axis=0)}
        values = {
            symbol: float(family.H) * masses[symbol.name[0]][int(symbol.name[2:]) - 1]
            for symbol in parametrisation.parameters
        }
        numeric = spectrum(x, game).numeric
        polynomial = parametrisation.characteristic_polynomial().xreplace(
            values | {sympy.Symbol("lambda"): 7.0}
        )
        assert np.isclose(float(polynomial), np.prod(7 - numeric), rtol=1e-10)
        if family.rank - family.component_count <= 2 or not parametrisation.parameters:
            symbolic_eigenvalues = parametrisation.eigenvalues()
            flat = np.repeat(
                [float(value.xreplace(values)) for value in symbolic_eigenvalues],
                list(symbolic_eigenvalues.values()),
            )
            assert np.allclose(np.sort(flat)[::-1], numeric)


def test_symbolic_spectrum_without_closed_form_raises():
    family = check_support(
        Game(6, 6), parse_support("110000 100101 010010 001110 001001 000111")
    ).family
    with pytest.raises(LimitError, match="characteristic_polynomial"):
        family.parametrisation.eigenvalues()


def test_spectrum_of_non_equilibrium_raises():
    with pytest.raises(InputError, match="not an equilibrium"):
        spectrum([[2, 1], [1, 2]])

"""The mean field against its definitions, written out as plain sums."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import sympy

from mfode import Game, InputError, LimitError, mean_field

WEIGHTED_GAME = Game(2, 3, prior=[0.75, 0.25], reward=[[1, 2, 3], [2, 1, 0.5]])


def compute_reference_values(game, x):
    """Return H, F and p as the paper sums them: over the edges with mass."""
    edges = [edge for edge in np.ndindex(game.shape) if x[edge]]
    fitness = {(i, j): game.w[i][j] * x[i, j] / (sum(x[i]) * sum(x[:, j])) for i, j in edges}
    H = sum(x[edge] * fitness[edge] for edge in edges)
    F = [x[edge] * (fitness.get(edge, 0) - H) for edge in np.ndindex(game.shape)]
    p = 0
    for e, f in itertools.combinations(edges, 2):
        if e[0] == f[0] or e[1] == f[1]:
            mass = sum(x[e[0]]) if e[0] == f[0] else sum(x[:, e[1]])
            p += x[e] * x[f] / mass * (fitness[e] - fitness[f]) ** 2
    return H, F, p


@pytest.mark.parametrize("game", [Game(1, 1), Game(3, 1), Game(3, 2), WEIGHTED_GAME], ids=str)
def test_field_on_every_face_follows_zero_convention(game):
    field, size = mean_field(game), game.w_array.size
    counts = np.array(list(itertools.product([0, 1], repeat=size))[1:]) * np.arange(2, size + 2)
    points = np.array([[Fraction(int(k), int(row.sum())) for k in row] for row in counts])
    points = points.reshape(-1, *game.shape)
    H, F, p = map(np.array, zip(*(compute_reference_values(game, x) for x in points), strict=True))
    for name, expected in {"H": H, "F": F.reshape(points.shape), "p": p}.items():
        assert (getattr(field.exact, name)(points) == expected).all()
        assert getattr(field.numeric, name)(points) == pytest.approx(expected.astype(float))
    for name in "yNI":
        assert np.isfinite(getattr(field.numeric, name)(points)).all()


@pytest.mark.parametrize("name", ["y", "N", "F", "H", "p", "I", "jacobian"])
def test_numeric_values_match_lambdified_expressions(name):
    field = mean_field(WEIGHTED_GAME)
    points = np.random.default_rng(0).dirichlet(np.ones(6), (2, 2)).reshape(2, 2, 2, 3)
    function = sympy.lambdify(list(field.x), getattr(field, name))
    values = getattr(field.numeric, name)(points)
    assert np.ravel(values[1, 0]) == pytest.approx(np.ravel(function(*points[1, 0].ravel())))


def test_jacobian_matches_sympy_derivative():
    field = mean_field(WEIGHTED_GAME)
    point = dict(zip(field.x, [sympy.Rational(k, 20) for k in (1, 0, 4, 2, 6, 7)], strict=True))
    derivative = field.F.reshape(6, 1).jacobian(list(field.x))
    assert field.jacobian.xreplace(point) == derivative.xreplace(point)


def test_tiny_masses_do_not_underflow():
    numeric = mean_field(Game(2, 2)).numeric
    assert numeric.H([[1, 0], [0, 1e-200]]) == 2
    assert numeric.p([[1, 0], [0, 1e-200]]) == 0


@pytest.mark.parametrize("signals", [3, 20])
def test_p_is_accurate_near_boundary_in_short_and_long_rows(signals):
    game, tiny = Game(2, signals), Fraction(1, 10**200)
    x = np.full(game.shape, Fraction(0))
    x[0, 0], x[1, 1], x[1, 2] = Fraction(1), tiny, 3 * tiny
    x[0, 2] = tiny
    expected = float(compute_reference_values(game, x)[2])
    assert mean_field(game).numeric.p(x) == pytest.approx(expected, rel=1e-12)


def test_invalid_or_oversized_input_raises():
    with pytest.raises(InputError, match="no Jacobian on ∂Δ"):
        mean_field(Game(2, 2)).numeric.jacobian([[0.5, 0.5], [0, 0]])
    with pytest.raises(InputError, match="shape"):
        mean_field(Game(2, 3)).numeric.H(np.ones((3, 2)))
    with pytest.raises(InputError, match="expected a game"):
        mean_field("3x3")
    large = mean_field(Game(100, 100))
    assert large.numeric.H(np.eye(100) / 100) == 100
    with pytest.raises(LimitError, match="numeric"):
        _ = large.H


def test_p_on_long_rows_is_accurate_near_equilibrium():
    game = Game(2, 30)
    star = np.repeat(np.eye(2), 15, axis=1) * np.arange(1, 31)
    for x in (np.random.default_rng(1).random((2, 30)), star + 1e-9, np.eye(2, 30) + 1e-60):
        exact = compute_reference_values(game, np.frompyfunc(Fraction, 1, 1)(x))[2]
        assert mean_field(game).numeric.p(x) == pytest.approx(float(exact), rel=1e-9, abs=0)


def test_batched_jacobian_matches_single_point():
    numeric = mean_field(WEIGHTED_GAME).numeric
    points = np.random.default_rng(1).random((2, 5, 2, 3))
    assert np.allclose(numeric.jacobian(points)[1, 3], numeric.jacobian(points[1, 3]))

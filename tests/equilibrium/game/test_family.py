from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy
from brute_force import (
    WEIGHTED_GAMES,
    compute_efficiencies,
    compute_support,
    is_equilibrium,
    is_in_lambda,
    parse_support,
)

from mfode import Game, LimitError, equilibria
from mfode.equilibrium import check_support
from mfode.model import formulas

GAMES = [Game(4, 4), Game(2, 5), *WEIGHTED_GAMES[:4], WEIGHTED_GAMES[6]]


def list_families(game, kinds=("interior", "boundary")):
    return [family for kind in kinds for family in equilibria(game, kind)]


def build_family(text, **settings):
    support = parse_support(text)
    return check_support(Game(len(support), len(support[0]), **settings), support).family


def compute_affine_dimension(family, points):
    """Return the affine dimension in the vertex masses, in which a family of Γ is a polytope."""
    masses = np.array([[*x.sum(axis=0), *x.sum(axis=1)] for x in points], dtype=float)
    return np.linalg.matrix_rank(masses - masses[0], tol=1e-9)


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_points_are_equilibria_and_span_the_dimension(game):
    for family in list_families(game):
        for point in (family.point, family.random_point(rng=1)):
            assert compute_support(point) == family.support
            assert is_equilibrium(game, point, family.H)
        corners = family.extreme_points()
        assert all(is_equilibrium(game, corner, family.H) for corner in corners)
        assert len(set(map(compute_support, corners))) == len(corners)
        samples = family.sample(12, rng=1)
        assert abs(formulas.compute_field(samples, game.w_array)).max() < 1e-12
        assert (
            compute_affine_dimension(family, corners)
            == compute_affine_dimension(family, samples)
            == family.dimension
        )


@pytest.mark.parametrize("game", GAMES[:4], ids=str)
def test_lambda_points_allow_unequal_component_efficiencies(game):
    for family in list_families(game, ("lambda", "lambda-boundary")):
        point = family.random_point(rng=2)
        assert is_in_lambda(game, point)
        assert formulas.compute_potential(point, np.array(game.w)) == family.H
        assert (len(set(compute_efficiencies(game, point).values())) > 1) == (
            family.component_count > 1
        )
        assert all(is_in_lambda(game, corner) for corner in family.extreme_points())
        assert compute_affine_dimension(family, family.sample(12, rng=1)) == family.dimension


@pytest.mark.parametrize("kind", ["interior", "lambda", "boundary"])
@pytest.mark.parametrize("game", [Game(4, 4), WEIGHTED_GAMES[2]], ids=str)
def test_parametrisations_hold_exactly_inside_their_inequalities(game, kind):
    generator = np.random.default_rng(3)
    for family in equilibria(game, kind):
        parametrisation = family.parametrisation
        assert len(parametrisation.parameters) == family.dimension
        for max_numerator in (10, 130):
            draws = generator.integers(1, max_numerator, family.dimension).tolist()
            values = {
                symbol: sympy.Rational(draw, 101)
                for symbol, draw in zip(parametrisation.parameters, draws, strict=True)
            }
            if all(bound.xreplace(values) for bound in parametrisation.inequalities):
                x = np.array(
                    [
                        [Fraction(str(entry)) for entry in row]
                        for row in parametrisation.x.xreplace(values).tolist()
                    ]
                )
                assert x.min() >= 0
                assert compute_support(x) == family.support
                assert (
                    is_in_lambda(game, x) if kind == "lambda" else is_equilibrium(game, x, family.H)
                )
            else:
                assert max_numerator > 10


def test_central_point_has_symmetry_of_support():
    assert (build_family("1100 0110 0011 1001").point[0, :2] == Fraction(1, 8)).all()
    assert (build_family("111 111").point == Fraction(1, 6)).all()


def test_star_samples_are_uniform_and_seeded():
    family = build_family("111")
    shares = family.sample(20_000, rng=1)[:, 0, 0]
    assert abs((shares > 0.5).mean() - 0.25) < 0.01
    assert (family.sample(rng=5) == family.sample(rng=5)).all()
    assert family.sample(rng=5).shape == (1, 3)


def test_graph_synonyms_and_bottlenecks_use_game_names():
    family = check_support(
        Game(["a", "b", "c"], ["x", "y", "z"]), parse_support("110 001 001")
    ).family
    assert family.synonyms == {"a": ("x", "y")}
    assert family.bottlenecks == {"z": ("b", "c")}
    assert nx.number_connected_components(family.graph) == 2
    assert family.graph.edges[("state", "b"), ("signal", "z")]["weight"] == Fraction(1, 4)


def test_invasion_rates_equal_growth_rates_of_rare_edge():
    epsilon = Fraction(1, 10**12)
    for game in (WEIGHTED_GAMES[3], WEIGHTED_GAMES[2]):
        for family in equilibria(game, "boundary"):
            for edge, rate in family.invasion.rates.items():
                x = family.point * (1 - epsilon)
                x[edge] = epsilon
                growth = formulas.compute_field(x, np.array(game.w))[edge] / epsilon
                assert growth > 1e9 if rate == np.inf else abs(growth - rate) < 1e-9


@pytest.mark.parametrize(
    ("first_prior", "verdict"), [("3/5", "invaded"), ("2/3", "neutral"), ("7/10", "resists")]
)
def test_pooling_resists_invasion_only_above_two_thirds(first_prior, verdict):
    family = build_family("11 00", prior=[first_prior, 1 - Fraction(first_prior)])
    assert family.invasion.verdict == verdict
    assert family.can_resist_invasion == (verdict == "resists")


def test_family_can_resist_invasion_away_from_centre():
    for transpose in (np.array, np.transpose):
        game = Game(2, 2, reward=transpose([[10, 10], [6, 1]]))
        family = check_support(game, transpose([[1, 1], [0, 0]])).family
        assert family.invasion.verdict == "invaded"
        assert family.can_resist_invasion
    assert build_family("10 01").invasion is None


def test_too_many_extreme_points_raises():
    support = np.kron(np.eye(10, dtype=int), np.ones((4, 4), dtype=int))
    with pytest.raises(LimitError, match="sample"):
        check_support(Game(40, 40), support).family.extreme_points()


def test_family_with_too_many_vertices_can_be_sampled():
    support = sum(np.roll(np.eye(30, dtype=int), shift, axis=1) for shift in range(15))
    family = check_support(Game(30, 30), support).family
    with pytest.raises(LimitError, match="samples"):
        family.extreme_points()
    for point in (family.point, family.random_point(rng=1)):
        assert is_equilibrium(family.game, point, 2)
        assert compute_support(point) == family.support
    samples = family.sample(40, rng=1)
    assert ((samples > 0) == support).all()
    assert abs(formulas.compute_field(samples, 1)).max() < 1e-12
    assert compute_affine_dimension(family, samples) == family.dimension == 28

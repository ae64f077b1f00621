import json
import math
from decimal import Decimal
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
import sympy
from brute_force import WEIGHTED_GAMES, compute_support, is_in_lambda

from mfode import Game, InputError, classify, equilibria, flow
from mfode.base.escaping import format_strict_json
from mfode.base.reading import parse_matrix
from mfode.model import formulas


def get_verdicts(classification):
    return classification.in_gamma, classification.in_lambda, classification.stable


STABLE, UNSTABLE = (True, True, True), (True, True, False)
ONLY_LAMBDA, NEITHER = (False, True, False), (False, False, False)


@pytest.mark.parametrize("game", [Game(2, 3), Game(2, 3, reward=[[1, 2, 2], [2, 1, 2]])], ids=str)
def test_small_tables_match_definitions(game):
    w = np.array(game.w)
    for counts in list(product(range(3), repeat=6))[1:]:
        table = np.reshape(counts, (2, 3))
        x = table * Fraction(1, sum(counts))
        expected = (not formulas.compute_field(x, w).any(), is_in_lambda(game, x))
        exact, approximate = classify(table, game), classify(table / np.pi, game)
        assert get_verdicts(exact)[:2] == get_verdicts(approximate)[:2] == expected
        assert formulas.compute_potential(x, w) == exact.H == pytest.approx(approximate.H)
        assert exact.tolerance == 0 < approximate.tolerance


@pytest.mark.parametrize("game", [Game(4, 4), WEIGHTED_GAMES[2]], ids=str)
def test_family_points_are_classified_in_their_family(game):
    for family in (*equilibria(game), *equilibria(game, "boundary")):
        for x in (
            family.random_point(rng=1),
            family.sample(rng=1),
            family.sample(rng=2).astype(np.float32),
        ):
            classification = classify(x, game)
            assert classification.family == family
            assert get_verdicts(classification) == (True, True, family.stable)
            assert (
                classification.on_boundary
                == (classification.invasion is not None)
                == family.on_boundary
            )


@pytest.mark.parametrize("decimal_places", [3, 4, 6])
def test_rounded_equilibria_are_in_gamma(decimal_places):
    for family in equilibria(Game(4, 4)):
        for x in family.sample(8, rng=decimal_places).round(decimal_places):
            classification = classify(x)
            assert classification.in_gamma
            # Entries that share a factor have a greater step.
            assert classification.tolerance <= 10.0 ** (1 - decimal_places)
            assert (
                abs(classification.spectrum.x - classification.x).max()
                <= classification.tolerance * 1.001
            )
            assert compute_support(x) != family.support or classification.family == family


@pytest.mark.parametrize(
    ("x", "expected", "tolerance"),
    [
        (np.diag([0.333, 0.333, 0.333]), STABLE, 1e-8),
        (np.diag([0.333, 0.333, 0.334]), STABLE, 9e-4),
        (np.diag([33.3, 33.3, 33.4]), STABLE, 9e-4),
        (np.diag([0.33, 0.33, 0.34]), ONLY_LAMBDA, 1e-8),
        ([[Decimal("0.167"), Decimal("0.333")], ["0.167", "0.333"]], UNSTABLE, 9e-4),
        (np.diag([0.333, 0.330, 0.337]), ONLY_LAMBDA, 9e-4),
        ([[0.5, 0], [0, 0.51]], ONLY_LAMBDA, 1e-8),
        ([["0.6", 0], [0, "0.4"]], ONLY_LAMBDA, 0),
        ([[2**63, 0], [0, 2**63 + 1]], ONLY_LAMBDA, 0),
        ([[0.6, 0], [0, 0.4]], ONLY_LAMBDA, 1e-8),
        ([[0.3, 0.2], [0.2, 0.3]], NEITHER, 1e-8),
        ([[0.251, 0.249], [0.249, 0.251]], NEITHER, 9e-4),
        ([[0.03, 0.01], [0.01, 0.03]], NEITHER, 1e-8),
        ([[0.499, 0.001], [0.001, 0.499]], NEITHER, 9e-4),
        ([["1/2", 0], [0, sympy.Rational(1, 2)]], STABLE, 0),
        (sympy.eye(2) / 2, STABLE, 0),
        (sympy.eye(2) * sympy.sqrt(2), STABLE, 1e-8),
        ([[10**30, 0], [0, 10**30 + 1]], ONLY_LAMBDA, 0),
        ([[10**30, 10**30], [10**30, 10**30 + 1]], NEITHER, 0),
        ([[0.5, -1e-17], [0, 0.5]], STABLE, 1e-8),
        ([[1, 1e-320], [1e-320, 1e-320]], STABLE, 1e-8),
        ([[1e308, 0], [0, 1e308]], STABLE, 1e-8),
        (np.eye(2, dtype=bool), STABLE, 0),
    ],
)
def test_number_format_determines_verdict_and_tolerance(x, expected, tolerance):
    classification = classify(x)
    assert get_verdicts(classification) == expected
    assert classification.tolerance == pytest.approx(tolerance)
    assert "Tolerance" in str(classification)
    assert json.loads(format_strict_json(classification.to_dict()))["in_gamma"] == expected[0]


def test_explicit_tolerance_is_used():
    x = [[0.505, 0], [0, 0.495]]
    assert get_verdicts(classify(x, tolerance=0.01)) == STABLE
    assert get_verdicts(classify(x, tolerance=0.004)) == ONLY_LAMBDA
    assert classify([[0.1, 0], [0, 1 - 0.9]], tolerance=0).eigenvalues == (-2,) * 4


@pytest.mark.parametrize("scale", [2, 100, 1000, 1 / 3, np.pi, 1e-30])
def test_verdict_is_scale_invariant(scale):
    tables = [[[0.126, 0.375], [0.125, 0.374]], [[0.251, 0.249], [0.249, 0.251]]]
    tables += [family.sample(rng=1).round(4) for family in equilibria(Game(3, 3))]
    for table in tables:
        classification, scaled = classify(table), classify(np.array(table) * scale)
        assert (get_verdicts(scaled), scaled.tolerance) == (
            get_verdicts(classification),
            classification.tolerance,
        )
    assert classify(tables[0]).in_gamma


def test_near_zero_entries_are_edges_only_if_efficient():
    masses = np.array([1 - 1e-6, 1e-6])
    assert classify(np.outer(masses, masses)).family.support == ((1, 1), (1, 1))
    assert classify([[0.5, 1e-14], [1e-13, 0.5]]).family.support == ((1, 0), (0, 1))


def test_small_residual_does_not_imply_equilibrium():
    # Efficiencies differ by 1e-11, but no equilibrium has this graph.
    game = Game(2, 1, reward=[[1], [1 + Fraction(1, 10**11)]])
    assert get_verdicts(classify([[0.5], [0.5]], game)) == NEITHER


def test_flow_limit_is_stable_equilibrium():
    end = flow(Game(3, 3), [[5, 1, 2], [1, 4, 1], [2, 1, 6]], [60]).x[-1]
    assert get_verdicts(classify(end)) == STABLE


def test_run_counts_have_nearby_equilibrium():
    classification = classify([[30_000, 3_100, 9], [4, 12, 21_000], [7, 3, 12_300]])
    assert get_verdicts(classification) == NEITHER
    assert classification.nearby.family.support == ((1, 1, 0), (0, 0, 1), (0, 0, 1))
    assert (
        classification.nearby.distance
        == abs(classification.nearby.point - classification.x.astype(float)).max()
        < 0.01
    )
    pooled = classify([[5_000, 4_000], [40, 30]], Game(2, 2, prior=[0.9, 0.1]))
    assert pooled.nearby.family.support == ((1, 1), (0, 0))
    assert classify([[3, 1], [1, 3]]).nearby is None


def test_reason_names_edges_with_unequal_efficiency():
    classification = classify([[3, 1], [0, 4]], Game(["hawk", "snake"], ["bark", "cough"]))
    assert (
        "at state hawk, the efficiency is 2 with signal bark but 0.4 with signal cough"
        in classification.reason
    )


def test_exact_H_with_thousands_of_digits_is_formatted():
    classification = classify(
        np.diag(np.random.default_rng(1).integers(1, 10**18, 300)) + np.eye(300, k=1, dtype=int)
    )
    assert len(classification.to_dict()["H"]) > 4_300
    assert "H: about" in str(classification)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([[1, -1], [0, 1]], {}, "row 1, column 2"),
        ([[0.5, 0.0], [np.nan, 0.5]], {}, "row 2, column 1"),
        ([[1, "one"]], {}, "must be a number"),
        ([[1, None]], {}, "must be a number"),
        ([[1, 1j]], {}, "must be a number"),
        ([[10**400, 1]], {}, "1e-200"),
        ([[0.5, -0.001]], {}, "not negative"),
        ([[0, 0]], {}, "positive entry"),
        ([[0.0, 0.0]], {}, "positive entry"),
        ([[1, 2], [3]], {}, "equally long"),
        ([1, 2], {}, "matrix"),
        (np.ma.array([[1, 2]], mask=[[0, 1]]), {}, "masked"),
        ([[1, 2]], {"game": Game(2, 1)}, "the game is 2×1"),
        ([[1, 2]], {"tolerance": -1}, "tolerance"),
        ([[1, 1]], {"tolerance": 0.5}, "lower it"),
    ],
)
def test_invalid_point_raises_with_cause(x, options, message):
    with pytest.raises(InputError, match=message):
        classify(x, **options)


def test_labelled_tables_are_aligned_by_name():
    game = Game(["hawk", "snake"], ["caw", "hiss"], prior=[0.9, 0.1])
    frame = pd.DataFrame([[1, 0], [0, 9]], index=["snake", "hawk"], columns=["hiss", "caw"])
    for table in (frame, frame / 10, parse_matrix(frame.to_csv())):
        assert get_verdicts(classify(table, game)) == STABLE
    assert get_verdicts(classify(frame.to_numpy(), game)) == ONLY_LAMBDA
    with pytest.raises(InputError, match="transposing"):
        classify(frame.T, game)


def test_small_rounded_entry_is_an_edge():
    x = [[0.014, 0], [0.016, 0], [0.47, 0.47], [0, 0.009], [0, 0.02]]
    classification = classify(x, Game(5, 2, reward=[[1, 1], [1, 2], [2, 2], [2, 1], [2, 1]]))
    assert classification.family.support == compute_support(np.array(x))


def test_large_symmetric_games_are_classified():
    assert classify(np.eye(120)).family.copies == math.factorial(120)
    game = Game(101, 101, reward=1 + np.eye(101, dtype=int))
    assert "101 × pair" in str(classify(np.eye(101), game))


def test_spectra_compare_by_eigenvalues():
    family = equilibria(Game(3, 3))[-1]
    assert classify(family.point).spectrum == family.spectrum != family.spectrum.tangent


def test_reason_says_weighted_efficiency_only_for_weighted_game():
    for x in ([[9, 0], [0, 1]], [[1, 0], [0, 3]], [[1, 2], [3, 4]]):
        assert "weighted efficiency" in classify(x, Game(2, 2, prior=[0.9, 0.1])).reason
        assert "weighted" not in classify(x).reason

from fractions import Fraction

import numpy as np
import pytest
from brute_force import (
    WEIGHTED_GAMES,
    compute_support,
    find_equilibrium_supports,
    is_equilibrium,
    list_supports,
    parse_support,
)
from scipy.optimize import linprog

from mfode import Game, InputError
from mfode.equilibrium import SupportVerdict, check_support
from mfode.equilibrium.game.support_check import Certificate
from mfode.equilibrium.linear.simplex_method import has_positive_solution


def is_valid_certificate(game, support, certificate):
    inverses = np.array(support).astype(object) / np.array(game.w)
    if certificate.side == "signals":
        inverses = inverses.T
    multipliers = np.array(certificate.multipliers, dtype=object)
    slacks = [*(multipliers @ inverses), -multipliers.sum()]
    return min(slacks) >= 0 and max(slacks) > 0 and not any(multipliers[~inverses.any(axis=1)])


@pytest.mark.parametrize("game", [Game(3, 3), *WEIGHTED_GAMES[1:5], WEIGHTED_GAMES[-1]], ids=str)
def test_every_support_has_point_or_certificate(game):
    for support in list_supports(game.shape):
        verdict = check_support(game, support)
        assert bool(verdict) == (support in find_equilibrium_supports(game))
        if verdict:
            assert compute_support(verdict.point) == support
            assert is_equilibrium(game, verdict.point, verdict.family.H)
        else:
            assert is_valid_certificate(game, support, verdict.certificate)


def test_validators_reject_invalid_input():
    game, support = Game(2, 2), parse_support("11 01")
    certificate = check_support(game, support).certificate
    assert not is_valid_certificate(game, parse_support("11 11"), certificate)
    assert not is_equilibrium(game, np.array([[1, 0], [0, 2]]) * Fraction(1, 3), 2)


def test_positive_solutions_match_linear_program():
    matrices = np.random.default_rng(1).integers(-2, 3, (150, 4, 8))
    matrices[::3, 3] = matrices[::3, 0] - matrices[::3, 1]
    expected = [
        linprog(np.zeros(8), A_eq=system, b_eq=np.zeros(4), bounds=(1, None)).success
        for system in matrices
    ]
    assert 30 < sum(expected) < 120
    assert has_positive_solution(matrices).tolist() == expected
    assert has_positive_solution(matrices * 10**8).tolist() == expected


@pytest.mark.parametrize("signals", [30, 45, 60, 120])
def test_large_supports_are_decided(signals):
    generator = np.random.default_rng(signals)
    support = generator.permuted(np.tile(np.arange(30) < 8, (signals, 1)), axis=1).T
    game = Game(30, signals)
    verdict = check_support(game, support)
    if verdict:
        assert is_equilibrium(game, verdict.point, Fraction(30, 8))
        assert (support == (verdict.point > 0)).all()
    else:
        assert is_valid_certificate(game, support.astype(int), verdict.certificate)


@pytest.mark.parametrize("support", [[[0, 0], [0, 0]], [[1, 2], [0, 1]], [[1, 0, 1]]])
def test_invalid_support_raises(support):
    with pytest.raises(InputError):
        check_support(Game(2, 2), support)


def test_certificate_with_thousands_of_digits_is_summarised():
    game = Game(2, 2)
    verdict = SupportVerdict(game, None, Certificate("states", (10**5000, -1)))
    assert "see the certificate" in verdict.reason


def test_regular_supports_have_H_and_rank_of_their_polytopes():
    game, identity = Game(12, 12, reward=3), np.eye(12, dtype=int)
    for shifts in ([0], [0, 1], [0, 3], [0, 4, 8], [0, 1, 2, 3], [0, 2, 6], range(12)):
        family = check_support(game, sum(np.roll(identity, shift, 1) for shift in shifts)).family
        assert sum(component.H for component in family.components) == family.H
        assert family.rank == np.linalg.matrix_rank(family.support)

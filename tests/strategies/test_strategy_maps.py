"""Ψ and its inverse, pure Nash equilibria, and the normal form."""

from collections import Counter
from fractions import Fraction
from itertools import islice

import numpy as np
import pytest

from mfode import Game, InputError, LimitError
from mfode.equilibrium import classify
from mfode.equilibrium.stable import stable_graphs
from mfode.model.formulas import compute_field, compute_potential, compute_potential_rate
from mfode.strategies import (
    classify_strategy,
    payoff,
    payoff_matrices,
    point_of,
    pure_nash_equilibria,
    strategies_of,
    write_nfg,
)

GAMES = [
    Game(1, 1),
    Game(3, 3),
    Game(2, 4, reward=2),
    Game(4, 2, prior=[0.4, 0.2, 0.2, 0.2]),
    Game(3, 3, prior=[0.5, 0.3, 0.2]),
    *(Game(3, 4, reward=np.random.default_rng(k).integers(1, 4, (3, 4))) for k in range(3)),
]


def generate_interior_points(shape, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        counts = rng.integers(1, 3, shape) * (rng.random(shape) < 0.5)
        if counts.any(axis=0).all() and counts.any(axis=1).all():
            yield counts * Fraction(1, int(counts.sum()))


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_psi_is_inverted_and_maps_lambda_to_nash(game):
    """Check Proposition 6.4(a, b), in weighted games too."""
    w = np.array(game.w)
    for x in generate_interior_points(game.shape, 120):
        P, Q = strategies_of(x)
        assert payoff(P, Q, game) == compute_potential(x, w)
        point = point_of(P, Q, game)
        round_trip = strategies_of(point)
        assert point.sum() == 1 and (round_trip.P == P).all() and (round_trip.Q == Q).all()
        nash = classify_strategy(P, Q, game).nash
        assert nash == (compute_potential_rate(x, w) == 0) == (not compute_field(point, w).any())
        point_verdict = classify(point, game)
        strategy_verdict = classify_strategy(P, Q, game).to_dict()
        for key in ("in_gamma", "in_lambda", "stable"):
            assert strategy_verdict[key] == getattr(point_verdict, key)
        from_floats = point_of(*strategies_of(x.astype(float)), game)
        assert from_floats == pytest.approx(point.astype(float))


def test_stable_graphs_give_neutrally_stable_strategies():
    """Check Proposition 6.4(b, c)."""
    graphs = stable_graphs(Game(4, 4))
    verdicts = [classify_strategy(*strategies_of(graphs.support(k))) for k in range(graphs.count)]
    assert all(verdict.neutrally_stable for verdict in verdicts)
    assert sum(verdict.evolutionarily_stable for verdict in verdicts) == 24


def test_point_of_accepts_rounded_strategies():
    x = np.array([[3, 1, 2], [1, 5, 1], [2, 2, 7]]) / 24
    assert point_of(*np.round(strategies_of(x), 3)) == pytest.approx(x, abs=1e-3)


def test_input_outside_domain_or_image_of_psi_raises():
    with pytest.raises(InputError, match="∂Δ"):
        strategies_of([[1, 0], [1, 0]])
    with pytest.raises(InputError, match="is 0"):
        point_of([[1, 0], [0, 1]], [[0, 1], [1, 0]])
    for Q in ([["1/4", "3/4"], ["1/2", "1/2"]], [[0.25, 0.75], [0.5, 0.5]]):
        with pytest.raises(InputError, match="cycle"):
            point_of([["1/2", "1/2"]] * 2, Q)


@pytest.mark.parametrize(("size", "count"), [(2, 6), (3, 87), (4, 2056)])
def test_pure_equilibrium_counts_match_gambit(size, count):
    equilibria = pure_nash_equilibria(Game(size, size))
    assert equilibria.count == count
    assert len({(P.tobytes(), Q.tobytes()) for P, Q in equilibria}) == count


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_pure_equilibria_are_mutual_best_replies_in_normal_form(game):
    matrices = payoff_matrices(game)
    table = matrices.numerators
    cells = np.argwhere((table == table.max(axis=0)) & (table == table.max(axis=1, keepdims=True)))
    expected = [(matrices.sender_strategies[i], matrices.receiver_strategies[j]) for i, j in cells]
    equilibria = pure_nash_equilibria(game)
    actual = [(tuple(P.argmax(axis=1)), tuple(Q.argmax(axis=1))) for P, Q in equilibria]
    assert sorted(actual) == expected
    by_payoff = Counter(payoff(P, Q, game) for P, Q in equilibria)
    assert by_payoff == equilibria.count_by_payoff
    assert by_payoff == Counter(Fraction(int(table[i, j]), matrices.denominator) for i, j in cells)


def test_pure_equilibria_of_large_game_are_lazy():
    for strategy in islice(pure_nash_equilibria(Game(40, 25)), 2):
        assert classify_strategy(*strategy).nash


def test_payoffs_beyond_int64_stay_exact():
    matrices = payoff_matrices(Game(1, 2, reward=[[10**30, "1/3"]]))
    assert matrices.numerators.tolist() == [[3 * 10**30], [1]]
    assert matrices.sender == pytest.approx(np.array([[1e30], [1 / 3]]))


def test_write_nfg_writes_gambit_format(tmp_path):
    write_nfg(Game(2, 2, prior=["1/4", "3/4"], reward=[[1, 2], [1, 1]]), tmp_path / "game.nfg")
    lines = (tmp_path / "game.nfg").read_text().splitlines()
    assert lines[0].startswith("NFG 1 R ")
    assert lines[2] == '{ { "1 1" "1 2" "2 1" "2 2" }'
    assert lines[-4:] == [
        "1/2 1/2 1/2 1/2 1 1 1 1",
        "1/2 1/2 2 2 0 0 3/2 3/2",
        "3/2 3/2 0 0 5/2 5/2 1 1",
        "3/2 3/2 3/2 3/2 3/2 3/2 3/2 3/2",
    ]


def test_oversized_game_raises_without_writing_file(tmp_path):
    with pytest.raises(LimitError):
        write_nfg(Game(6, 6), tmp_path / "game.nfg")
    assert not list(tmp_path.iterdir())
    with pytest.raises(LimitError):
        pure_nash_equilibria(Game(8, 8, reward=np.eye(8) + 1))

"""Classes of limit graphs and canonical forms, against brute force over relabellings."""

import pickle
import subprocess
import sys
from collections import defaultdict
from fractions import Fraction
from itertools import permutations, product
from math import factorial

import numpy as np
import pytest

from mfode import Game, InputError
from mfode.equilibrium.stable import graph_class, graph_classes
from mfode.graphs.canonical import compute_canonical_labelling
from mfode.graphs.property_p import is_stable_support
from mfode.model.formulas import compute_field, compute_potential

GAMES = [
    Game(3, 4),
    Game(3, 3, reward=2),
    Game(3, 3, prior=[0.5, 0.3, 0.2]),
    Game(4, 3, prior=[0.3, 0.2, 0.3, 0.2]),
    Game(3, 4, reward=[[1, 2, 1, 2]] * 3),
    Game(3, 3, reward=np.eye(3) + 1),
    Game(3, 4, reward=np.eye(3, 4) + 1),
    Game(3, 3, reward=[[1, 2, 3], [3, 1, 2], [2, 3, 1]]),
    Game(3, 3, reward=[[3, 2, 1], [2, 3, 2], [1, 2, 3]]),
    Game(2, 3, prior=["2/3", "1/3"], reward=[[1, 1, 5], [2, 3, 2]]),
]


def list_relabellings(matrix):
    rows, columns = matrix.shape
    orders = product(permutations(range(rows)), permutations(range(columns)))
    return [np.ix_(*order) for order in orders]


def list_limit_graphs(game):
    supports = np.array(list(product([False, True], repeat=game.w_array.size)))[1:]
    supports = supports.reshape(-1, *game.shape)
    return supports[is_stable_support(game, supports)]


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_classes_are_orbits_of_w_preserving_relabellings(game):
    w = game.w_array
    group = [order for order in list_relabellings(w) if (w[order] == w).all()]
    supports = list_limit_graphs(game)
    members = defaultdict(set)
    for support, limit_class in zip(supports, graph_classes(game, supports), strict=True):
        members[limit_class].add(support.tobytes())
    for limit_class, graphs in members.items():
        representative = np.array(limit_class.support, dtype=bool)
        assert graphs == {representative[order].tobytes() for order in group}
        assert limit_class.copies == len(graphs)
    assert len({limit_class.label for limit_class in members}) == len(members)


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_class_H_equals_equilibrium_H(game):
    w = np.array(game.w)
    for limit_class in set(graph_classes(game, list_limit_graphs(game))):
        support = np.array(limit_class.support)
        star_sizes = np.maximum(support.sum(0)[None, :], support.sum(1)[:, None]).clip(1)
        x = support * w / star_sizes
        x /= x.sum()
        assert not compute_field(x, w).any()
        assert compute_potential(x, w) == limit_class.H


@pytest.mark.parametrize("seed", range(60))
def test_canonical_form_and_group_order_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(rng.integers(1, 4), size=rng.integers(1, 5, size=2))
    orders = list_relabellings(matrix)
    labelling = compute_canonical_labelling(matrix)
    assert labelling.group_order == sum((matrix[order] == matrix).all() for order in orders)
    assert (
        compute_canonical_labelling(matrix[orders[rng.integers(len(orders))]]).form
        == labelling.form
    )


def build_cycles(*lengths):
    successor = np.concatenate(
        [np.roll(np.arange(size), 1) + sum(lengths[:k]) for k, size in enumerate(lengths)]
    )
    identity = np.eye(sum(lengths), dtype=int)
    return identity + identity[successor]


@pytest.mark.parametrize(
    ("matrix", "group_order"),
    [
        (build_cycles(7), 14),
        (build_cycles(3, 4), 6 * 8),
        (build_cycles(3, 3, 2, 4, 2), 72 * 32 * 8),
        (np.array([np.roll([1, 1, 0, 1, 0, 0, 0], k) for k in range(7)]), 168),  # Fano plane
        (np.eye(20, dtype=int), factorial(20)),
    ],
)
def test_regular_graphs_have_expected_group_order_and_form(matrix, group_order):
    rng = np.random.default_rng(1)
    for _ in range(4):
        shuffled = matrix[rng.permutation(len(matrix))][:, rng.permutation(len(matrix))]
        labelling = compute_canonical_labelling(shuffled)
        assert labelling.group_order == group_order
        assert labelling.form == compute_canonical_labelling(matrix).form


def test_long_cycle_differs_from_two_short_cycles():
    assert (
        compute_canonical_labelling(build_cycles(7)).form
        != compute_canonical_labelling(build_cycles(3, 4)).form
    )


def test_large_game_with_diagonal_reward_is_classified():
    game = Game(12, 12, reward=np.eye(12) + 1)
    swap = np.eye(12)[[1, 0, *range(2, 12)]]
    limit_class = graph_class(game, swap)
    assert (limit_class.H, limit_class.copies) == (22, 66)
    assert limit_class == graph_class(game, swap[::-1, ::-1])


POOLED = [[1, 1, 0], [0, 0, 1], [0, 0, 1]]
DROPPED = [[1, 1, 0], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    ("game", "support", "label"),
    [
        (Game(3, 3), np.eye(3), "perfect signalling"),
        (Game(2, 3), DROPPED[:2], "perfect signalling, synonym (2 signals)"),
        (Game(3, 3), POOLED, "synonym (2 signals), bottleneck (2 states)"),
        (Game(2, 2), [[1, 0], [0, 0]], "1 state dropped out, 1 signal unused"),
        (
            Game(["hawk", "snake", "cat"], 3, prior=[0.5, 0.3, 0.2]),
            DROPPED,
            "synonym (2 signals for state hawk), state cat dropped out",
        ),
        (
            Game(3, 3, prior=[0.5, 0.25, 0.25]),
            DROPPED,
            "synonym (2 signals for state 1), one of states 2, 3 dropped out",
        ),
    ],
)
def test_class_labels_match_expected(game, support, label):
    assert graph_class(game, support).label == label


def test_class_fields_ordering_and_pickling():
    game = Game(3, 3, prior=[0.5, 0.3, 0.2])
    dropped, perfect = graph_classes(game, [DROPPED, np.eye(3)])
    assert (dropped.H, dropped.dropped_states, dropped.synonyms) == (Fraction(12, 5), (2,), (2,))
    assert not dropped.is_interior and not dropped.is_perfect
    assert perfect.is_interior and perfect.is_perfect
    assert sorted([dropped, perfect]) == [perfect, dropped]
    assert pickle.loads(pickle.dumps(dropped)) == dropped


@pytest.mark.parametrize(
    "support", [POOLED, np.ones((3, 3)), np.zeros((3, 3)), np.eye(2), np.eye(3) / 3, [1, 0]]
)
def test_non_limit_graph_raises(support):
    with pytest.raises(InputError):
        graph_class(Game(3, 3, prior=[0.5, 0.3, 0.2]), support)


def test_classes_import_no_heavy_dependency():
    code = (
        "import sys; from mfode.equilibrium.stable import *; from mfode.model.game import Game;"
        "stable_graphs(Game(3, 3)).classes[1];"
        "sys.exit(any(name in sys.modules for name in ('sympy', 'networkx', 'numba', 'scipy')))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

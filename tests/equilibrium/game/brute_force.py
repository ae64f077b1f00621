"""Equilibria from their definition, sharing no code with the census."""

from fractions import Fraction
from functools import cache
from itertools import combinations, permutations, product

import numpy as np
from flint import fmpq, fmpq_mat

from mfode import Game

WEIGHTED_GAMES = [
    Game(2, 2, prior=[0.9, 0.1]),
    Game(2, 4, reward=[[1, 1, 2, 2], [2, 2, 1, 1]]),
    Game(3, 3, prior=[0.5, 0.25, 0.25]),
    Game(3, 3, reward=[[2, 1, 1], [1, 2, 1], [1, 1, 2]]),
    Game(3, 3, reward=[[1, 2, 3], [3, 1, 2], [2, 3, 1]]),
    Game(3, 3, reward=[[1, 1, 2]] * 3),
    Game(3, 4, prior=["1/2", "1/3", "1/6"]),
    Game(3, 4, reward=[[1, 2, 2, 1], [2, 1, 1, 1], [1, 1, 1, 2]]),
    Game(4, 3, prior=[0.4, 0.2, 0.2, 0.2]),
    Game(4, 2, prior=[0.1, 0.2, 0.3, 0.4]),
    # Products of these overflow machine integers.
    Game(3, 3, reward=10**9 + np.array([[7, 9, 21], [33, 87, 93], [97, 3, 23]]) * 10**7 + 1),
]


def parse_support(text):
    """Parse a support written as ``"110 001"``."""
    return tuple(tuple(map(int, row)) for row in text.split())


def list_supports(shape):
    rows = list(product((0, 1), repeat=shape[1]))
    return [support for support in product(rows, repeat=shape[0]) if any(map(any, support))]


def is_on_boundary(support):
    return not all(map(any, (*support, *zip(*support, strict=True))))


@cache
def _sum_positive_solution(columns):
    """Return Σv if independent `columns` give B v = 1 with v > 0, else None."""
    rows = zip(*columns, strict=True)
    reduced, rank = fmpq_mat([[*(fmpq(*entry) for entry in row), 1] for row in rows]).rref()
    count = len(columns)
    if rank != count or reduced[count - 1, count - 1] != 1:
        return None
    values = [reduced[row, count] for row in range(count)]
    return Fraction(str(sum(values))) if min(values) > 0 else None


def _sum_if_solvable(columns):
    """Return Σv if the polytope's vertices cover all coordinates, so it has a positive point."""
    covered, total = set(), None
    for size in range(1, len(columns[0]) + 1):
        for chosen in combinations(range(len(columns)), size):
            if vertex_sum := _sum_positive_solution(tuple(columns[index] for index in chosen)):
                covered, total = covered.union(chosen), vertex_sum
    return total if len(covered) == len(columns) else None


@cache
def find_equilibrium_supports(game):
    """Return H for every support that carries an equilibrium."""
    inverses = [[(w.denominator, w.numerator) for w in row] for row in game.w]
    H_by_support = {}
    for support in list_supports(game.shape):
        signals = [j for j, column in enumerate(zip(*support, strict=True)) if any(column)]
        rows = [
            tuple(inverses[i][j] if row[j] else (0, 1) for j in signals)
            for i, row in enumerate(support)
            if any(row)
        ]
        if (total := _sum_if_solvable(rows)) and _sum_if_solvable(list(zip(*rows, strict=True))):
            H_by_support[support] = total
    return H_by_support


@cache
def _list_relabellings(game):
    w = np.array(game.w)
    orders = product(*(permutations(range(size)) for size in game.shape))
    return [order for order in orders if (w[np.ix_(*order)] == w).all()]


def compute_orbit(game, support):
    return {
        tuple(tuple(support[i][j] for j in columns) for i in rows)
        for rows, columns in _list_relabellings(game)
    }


def compute_efficiencies(game, x):
    """Compute w_ij x_ij / (x_i x_j) on each edge."""
    states, signals = x.sum(axis=1), x.sum(axis=0)
    return {
        (i, j): game.w[i][j] * x[i, j] / (states[i] * signals[j]) for i, j in np.argwhere(x != 0)
    }


def is_equilibrium(game, x, H):
    return x.sum() == 1 and x.min() >= 0 and set(compute_efficiencies(game, x).values()) == {H}


def is_in_lambda(game, x):
    values = compute_efficiencies(game, x)
    pairs = combinations(values, 2)
    return x.sum() == 1 and all(
        values[e] == values[f] for e, f in pairs if e[0] == f[0] or e[1] == f[1]
    )


def compute_support(x):
    return tuple(map(tuple, (x != 0).astype(int).tolist()))

"""Stable faces from the definition: every support, every pure strategy, and every round."""

import math
from functools import cache
from itertools import combinations, product

import numpy as np
from scipy.optimize import linprog

from mfode import Chance, Choice, Model


def make_random_model(seed, sizes, sees, *, forbids=False):
    """Make a state and then choices, with few distinct payoffs, so that there are many ties."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 3, sizes[0])
    moves = [Chance("state", sizes[0], [f"{w}/{weights.sum()}" for w in weights])]
    for index, (size, seen) in enumerate(zip(sizes[1:], sees, strict=True)):
        initial = np.ones([*(sizes[k] for k in seen), size], int)
        if forbids:
            initial.flat[rng.integers(initial.size)] = 0
        moves.append(Choice(f"choice{index}", size, [moves[k] for k in seen], initial))
    payoff_shape = [sizes[0], *(size if seed % 3 == 0 else 1 for size in sizes[1:-1]), sizes[-1]]
    payoff = rng.choice([0, 0, 1, 1, 2], payoff_shape)
    payoff.flat[rng.integers(payoff.size)] = 2
    return Model(moves, np.broadcast_to(payoff, sizes))


def compute_pure_payoffs(model):
    """Return the urns, and the expected payoff with an axis for the option taken in each."""
    urns = [(c, seen) for c in model.choices for seen in np.ndindex(c.shape[:-1])]
    payoff = np.broadcast_to(model.payoff.array(model.names), [m.size for m in model.moves])
    table = np.zeros([choice.size for choice, _ in urns])
    for options in np.ndindex(table.shape):
        taken = {(c.name, seen): option for (c, seen), option in zip(urns, options, strict=True)}
        for state, probability in enumerate(model["state"].probabilities.floats):
            path = {"state": state}
            for c in model.choices:
                path[c.name] = taken[c.name, tuple(path[m] for m in c.dims[:-1])]
            table[options] += probability * payoff[tuple(path.values())]
    return urns, table


def find_stable_faces(model):
    """Return for each stable face its payoff, and whether its stability is certain.

    Margins are linear with two choices. With more, random points can show that a face is stable,
    and a linear program that it is not; if neither does, the face is uncertain.
    """
    urns, table = compute_pure_payoffs(model)
    allowed = [np.flatnonzero(choice.allowed[seen]).tolist() for choice, seen in urns]
    found, rng = {}, np.random.default_rng(0)
    for face in product(*(_list_subsets(tuple(options)) for options in allowed)):
        values = table[np.ix_(*face)]
        if np.ptp(values) > 1e-9:
            continue
        margins = [
            (values - table[np.ix_(*face[:urn], [option], *face[urn + 1 :])]).ravel()
            for urn, options in enumerate(allowed)
            for option in set(options) - set(face[urn])
        ]
        margins = np.reshape(margins, (-1, values.size))
        if (margins.max(axis=1) < 1e-9).any() or not _has_positive_mixture(margins):
            continue
        is_certain = len(model.choices) == 2 or _has_positive_point(margins, face, rng)
        found[face] = values.flat[0], is_certain
    return urns, found


@cache
def _list_subsets(options):
    return [each for size in range(len(options)) for each in combinations(options, size + 1)]


def _has_positive_mixture(margins):
    rows, count = margins.shape
    if (margins.sum(axis=1) > 1e-9).all():
        return True
    upper = np.column_stack([-margins, np.ones(rows)])
    best = linprog([0] * count + [-1], upper, np.zeros(rows), [[1] * count + [0]], [1], (0, 1))
    return best.success and best.fun < -1e-9


def _has_positive_point(margins, face, rng):
    digits = np.indices([len(used) for used in face]).reshape(len(face), -1)
    shares = [rng.dirichlet([0.5] * len(used), 5000) for used in face]
    probabilities = math.prod(each[:, digit] for each, digit in zip(shares, digits, strict=True))
    return bool((probabilities @ margins.T > 1e-9).all(axis=1).any())

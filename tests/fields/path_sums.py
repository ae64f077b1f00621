"""The mean step of a model from its definition: a sum over every path of a round."""

import itertools
import math
from fractions import Fraction

import numpy as np

from mfode import Choice, Lookup


def sample_point(model, seed=0):
    rng = np.random.default_rng(seed)
    return {
        name: np.frompyfunc(Fraction, 2, 1)(rng.integers(1, 30, table.shape) * table.allowed, 97)
        for name, table in model.weight_tables.items()
    }


def flatten_allowed(model, arrays):
    tables = model.weight_tables.values()
    return np.concatenate([np.array(arrays[t.name])[..., t.allowed] for t in tables], -1)


def list_paths(model):
    """Return each path's chance probability, and each choice's table, urn, draw and payoff."""
    paths, sizes = [], [move.size for move in model.moves]
    payoffs = {
        name: np.broadcast_to(payoff.array(model.names, exact=True), sizes)
        for name, payoff in model.payoffs.items()
    }
    for values in itertools.product(*map(range, sizes)):
        indices = {m.name: tuple(values[model.names.index(d)] for d in m.dims) for m in model.moves}
        probability = math.prod(
            int(m.indices[indices[m.name][:-1]] == indices[m.name][-1])
            if isinstance(m, Lookup)
            else m.probabilities.exact[indices[m.name]]
            for m in model.moves
            if not isinstance(m, Choice)
        )
        if probability and all(c.allowed[indices[c.name]] for c in model.choices):
            draws = []
            for c in model.choices:
                urn, drawn = indices[c.name][:-1], indices[c.name][-1]
                entries = c.entry_indices[urn][c.allowed[urn]]
                is_drawn = entries == c.entry_indices[urn][drawn]
                draws.append((c.weights.name, entries, is_drawn, payoffs[c.name][values]))
            paths.append((probability, draws))
    return paths


def compute_reference_mean_step(model, x, get_intensities, step, paths=None):
    """Sum over every path of a round. `step` gives the change of an urn's allowed weights."""
    total = {name: 0 * array.ravel() for name, array in x.items()}
    for probability, draws in paths or list_paths(model):
        for name, entries, is_drawn, _ in draws:
            intensities = get_intensities(x[name].take(entries))
            probability = probability * intensities[is_drawn][0] / intensities.sum()
        for name, entries, is_drawn, payoff in draws:
            change = step(x[name].take(entries), is_drawn.astype(object), payoff)
            total[name][entries] += (probability * change).astype(total[name].dtype)
    return {name: array.reshape(x[name].shape) for name, array in total.items()}

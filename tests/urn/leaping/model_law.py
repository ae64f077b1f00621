"""A model's exact law by dynamic programming, and direct calls of the leap with bands."""

import itertools

import numpy as np
from urn_law import compute_pooled_p_value

from mfode.urn.leaping.general import leap_model_runs


def leap_model(model, rounds, runs, *, method="leap", tuning=None, seed=1, first_run=0):
    """Return the urns' gains, by name, and the total payoff, after each of `rounds`."""
    return leap_model_runs(
        model,
        {
            c.name: np.broadcast_to(c.initial.floats, (runs, *c.shape))
            for c in model.urn_owners.values()
        },
        seed=seed,
        first_run=first_run,
        start=0,
        rounds=np.array(rounds),
        method=method,
        control=np.zeros(2),
        tuning=tuning,
    )


def compute_exact_laws(model, times):
    """Yield, for each of `times`, the hashes of all reachable gains and their probabilities.

    This follows the definition. Payoffs must be integers. Choices that share a table must index
    it in the order of their own axes.
    """
    sizes = [move.size for move in model.moves]
    paths = np.array(list(itertools.product(*map(range, sizes))))
    owners = [model.urn_owners.get(move.name, move) for move in model.moves]
    distinct_owners = list(dict.fromkeys(owners))
    offsets = np.cumsum([0, *(owner.table.floats.size for owner in distinct_owners)])
    starts = [offsets[distinct_owners.index(owner)] for owner in owners]
    drawn, steps = [], np.zeros((len(paths), offsets[-1] + 1))
    steps[:, -1] = np.broadcast_to(model.payoff.array(model.names), sizes).ravel()
    for move, start in zip(model.moves, starts, strict=True):
        seen = [paths[:, model.names.index(name)] for name in move.dims]
        drawn.append(np.ravel_multi_index(seen, move.shape))
        if move.name in model.payoffs:
            gains = np.broadcast_to(model.payoffs[move.name].array(model.names), sizes).ravel()
            steps[range(len(paths)), start + drawn[-1]] += gains
    steps, kinds = np.unique(steps, axis=0, return_inverse=True)
    kind_indicators = np.eye(len(steps))[kinds.ravel()]

    gained, probabilities = np.zeros((1, steps.shape[1])), np.ones(1)
    for round_number in range(1, max(times) + 1):
        likelihoods = probabilities[:, None]
        for move, start, entries in zip(model.moves, starts, drawn, strict=True):
            move_gains = gained[:, start : start + move.table.floats.size]
            weights = move.table.floats + move_gains.reshape(-1, *move.shape)
            shares = weights / weights.sum(axis=-1, keepdims=True)
            likelihoods = likelihoods * shares.reshape(len(move_gains), -1)[:, entries]
        next_codes = (_hash_gains(gained)[:, None] + _hash_gains(steps)).ravel()
        codes, first, index = np.unique(next_codes, True, True)
        probabilities = np.bincount(index, (likelihoods @ kind_indicators).ravel())
        gained = gained[first // len(steps)] + steps[first % len(steps)]
        codes, gained, probabilities = (
            array[probabilities > 1e-14] for array in (codes, gained, probabilities)
        )
        if round_number in times:
            yield codes, probabilities / probabilities.sum()


def compute_law_p_values(model, laws, urns, earned):
    """Yield the chi-square p-value of the runs at each time, against its law."""
    gained = [
        urns[move.name].reshape(*earned.shape, -1)
        if move.name in urns
        else np.zeros((*earned.shape, move.table.floats.size))
        for move in model.moves
        if model.urn_owners.get(move.name, move) is move
    ]
    seen = _hash_gains(np.dstack([*gained, earned]))
    for observed, (codes, probabilities) in zip(seen.T, laws, strict=True):
        is_possible = np.isin(observed, codes).all()
        yield (
            compute_pooled_p_value(np.searchsorted(codes, observed), probabilities)
            if is_possible
            else 0.0
        )


def _hash_gains(gains):
    """Return a random linear 64-bit hash of `gains`."""
    factors = np.random.default_rng(0).integers(2**63, size=gains.shape[-1])
    return np.rint(gains).astype(np.int64) @ factors

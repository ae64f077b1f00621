"""The urn's exact law by dynamic programming, and direct calls of the edge leap."""

from functools import cache

import numpy as np
from scipy import stats

from mfode.urn.leaping import EdgeUrn, leap_runs


@cache
def compute_exact_law(game, rounds):
    """Return every reachable table of counts, flattened, and its probability, by the definition."""
    size = game.shape[0] * game.shape[1]
    tables, probabilities = np.zeros((1, size), int), np.ones(1)
    moves = np.eye(size + 1, size, dtype=int)
    for _ in range(rounds):
        weights = game.initial_array + game.reward_array * tables.reshape(-1, *game.shape)
        sender_strategy = weights / weights.sum(axis=2, keepdims=True)
        receiver_strategy = weights / weights.sum(axis=1, keepdims=True)
        success = (game.prior_array[:, None] * sender_strategy * receiver_strategy).reshape(
            -1, size
        )
        steps = np.column_stack([success, np.maximum(0, 1 - success.sum(axis=1))])
        next_tables = (tables[:, None] + moves).reshape(-1, size)
        _, first, index = np.unique(_encode_counts(next_tables, rounds), True, True)
        tables = next_tables[first]
        probabilities = np.bincount(index, (probabilities[:, None] * steps).ravel())
    return tables, probabilities


def compute_law_p_value(counts, game, rounds):
    """Return the chi-square p-value of the observed `counts`."""
    tables, probabilities = compute_exact_law(game, rounds)
    assert counts.min() >= 0 and counts.sum(axis=(1, 2)).max() <= rounds
    index = np.searchsorted(
        _encode_counts(tables, rounds), _encode_counts(counts.reshape(len(counts), -1), rounds)
    )
    return compute_pooled_p_value(index, probabilities)


def compute_pooled_p_value(outcomes, probabilities):
    """Return the chi-square p-value of `outcomes`, indices into `probabilities`; pool rare ones."""
    observed = np.bincount(outcomes, minlength=len(probabilities))
    expected = probabilities * len(outcomes)
    order = np.argsort(expected)
    rare_count = max(np.searchsorted(np.cumsum(expected[order]), 10) + 1, np.sum(expected < 10))
    pooled = [
        [values[order[:rare_count]].sum(), *values[order[rare_count:]]]
        for values in (observed, expected)
    ]
    return stats.chisquare(*pooled).pvalue


def leap_game(game, rounds, runs, *, method="leap", tuning=None, record=(), seed=1):
    """Return the final counts and the recorded ones."""
    counts = np.zeros((runs, *game.shape), np.int64)
    recorded = np.zeros((runs, len(record), *game.shape), np.int64)
    leap_runs(
        EdgeUrn.from_game(game),
        counts,
        seed=seed,
        first_run=0,
        start=0,
        stop=rounds,
        method=method,
        record_rounds=np.array(record, np.int64),
        recorded=recorded,
        control=np.zeros(2),
        tuning=tuning,
    )
    return counts, recorded


def _encode_counts(tables, rounds):
    return tables @ (rounds + 1) ** np.arange(tables.shape[1])

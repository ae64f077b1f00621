"""The baseline: the urn as a good plain numba loop, which is what a user would write instead."""

import numba
import numpy as np


@numba.njit(nogil=True)
def simulate_plain_run(rng, prior_sums, has_uniform_prior, signals, rounds):
    """Simulate one run, with row and column sums, three uniforms a round and branchless scans."""
    states = len(prior_sums)
    weights = np.ones((states, signals))
    row_sums, column_sums = np.full(states, float(signals)), np.full(signals, float(states))
    for _ in range(rounds):
        position = rng.random()
        if has_uniform_prior:
            state = int(position * states)
        else:
            state = 0
            for index in range(states - 1):
                state += prior_sums[index] <= position
        position = rng.random() * row_sums[state]
        signal = 0
        for index in range(signals - 1):
            position -= weights[state, index]
            signal += position >= 0.0
        if rng.random() * column_sums[signal] < weights[state, signal]:
            weights[state, signal] += 1.0
            row_sums[state] += 1.0
            column_sums[signal] += 1.0
    return weights


def simulate_plain_runs(game, rounds, runs, seed=0):
    """Return the final weights of `runs` runs of a game with unit rewards and initial weights."""
    rng = np.random.default_rng(seed)
    settings = np.cumsum(game.prior_array), game.has_uniform_prior, game.shape[1], rounds
    return np.array([simulate_plain_run(rng, *settings) for _ in range(runs)])

"""Baselines for models on graphs and for invention: a good plain numba loop for each."""

import numba
import numpy as np


@numba.njit(inline="always")
def draw_option(rng, weights, total):
    position, option = rng.random() * total, 0
    for index in range(len(weights) - 1):
        position -= weights[index]
        option += position >= 0.0
    return option


@numba.njit(nogil=True)
def simulate_population(rng, pairs, agent_count, size, rounds):
    """Simulate agents with separate tables, who play the game with `size` states and signals."""
    senders, receivers = np.ones((agent_count, size, size)), np.ones((agent_count, size, size))
    sender_sums = np.full((agent_count, size), float(size))
    receiver_sums = np.full((agent_count, size), float(size))
    for _ in range(rounds):
        edge, state = int(rng.random() * len(pairs)), int(rng.random() * size)
        speaker, hearer = pairs[edge, 0], pairs[edge, 1]
        signal = draw_option(rng, senders[speaker, state], sender_sums[speaker, state])
        if rng.random() * receiver_sums[hearer, signal] < receivers[hearer, signal, state]:
            senders[speaker, state, signal] += 1.0
            sender_sums[speaker, state] += 1.0
            receivers[hearer, signal, state] += 1.0
            receiver_sums[hearer, signal] += 1.0
    return senders, receivers


@numba.njit(nogil=True)
def simulate_shared_population(rng, pairs, agent_count, size, rounds):
    """Simulate agents who send with the rows of one table, and receive with its columns."""
    tables = np.ones((agent_count, size, size))
    row_sums = np.full((agent_count, size), float(size))
    column_sums = np.full((agent_count, size), float(size))
    for _ in range(rounds):
        edge, state = int(rng.random() * len(pairs)), int(rng.random() * size)
        speaker, hearer = pairs[edge, 0], pairs[edge, 1]
        signal = draw_option(rng, tables[speaker, state], row_sums[speaker, state])
        if rng.random() * column_sums[hearer, signal] < tables[hearer, state, signal]:
            for agent in (speaker, hearer):
                tables[agent, state, signal] += 1.0
                row_sums[agent, state] += 1.0
                column_sums[agent, signal] += 1.0
    return tables


@numba.njit(nogil=True)
def simulate_regular_network(rng, neighbours, return_slots, rounds):
    """Simulate a network in which ``neighbours[neighbours[v, k], return_slots[v, k]]`` is v."""
    weights = np.ones(neighbours.shape)
    sums = np.full(len(neighbours), float(neighbours.shape[1]))
    for _ in range(rounds):
        caller = int(rng.random() * len(neighbours))
        slot = draw_option(rng, weights[caller], sums[caller])
        callee = neighbours[caller, slot]
        if rng.random() * sums[callee] < weights[caller, slot]:
            weights[caller, slot] += 1.0
            weights[callee, return_slots[caller, slot]] += 1.0
            sums[caller] += 1.0
            sums[callee] += 1.0
    return weights


@numba.njit(nogil=True)
def simulate_invention(rng, size, capacity, rounds):
    """Simulate `size` states with the invention weight 1, and return the number of signals."""
    senders, receivers = np.ones((size, capacity)), np.ones((capacity, size))
    sender_sums, receiver_sums, count = np.ones(size), np.full(capacity, float(size)), 0
    for _ in range(rounds):
        state = int(rng.random() * size)
        signal = draw_option(rng, senders[state, : count + 1], sender_sums[state])
        if rng.random() * receiver_sums[signal] < receivers[signal, state]:
            if signal == count:
                count += 1
                sender_sums += 1.0
            senders[state, signal] += 1.0
            sender_sums[state] += 1.0
            receivers[signal, state] += 1.0
            receiver_sums[signal] += 1.0
    return count

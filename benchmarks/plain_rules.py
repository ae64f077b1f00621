"""Baselines: a hand-written numba loop specialised to each rule or model.

Each loop simulates one run with `state_count` equally likely states, and returns its total payoff.
`simulate_sender_receiver`, `simulate_two_senders` and `simulate_chain` simulate other models. The
rest simulate the game with `state_count` signals and unit rewards. Like
`plain_loop.simulate_plain_run`, the loops maintain running sums and scan without branches.
"""

import math

import numpy as np
from numba import njit


@njit(inline="always")
def sample_option(urns, urn, target):
    choice, cumulative = 0, 0.0
    for index in range(urns.shape[1] - 1):
        cumulative += urns[urn, index]
        choice += cumulative <= target
    return choice


@njit(cache=True, error_model="numpy")
def simulate_forgetting(generator, state_count, rounds, rate):
    """Simulate with one shared weight table, scaling payoffs up instead of weights down."""
    weights = np.ones((state_count, state_count))
    row_sums = np.full(state_count, float(state_count))
    column_sums = np.full(state_count, float(state_count))
    reward, growth, successes = 1.0, 1 / (1 - rate), 0
    for _ in range(rounds):
        reward *= growth
        state = int(generator.random() * state_count)
        signal = sample_option(weights, state, generator.random() * row_sums[state])
        if generator.random() * column_sums[signal] < weights[state, signal]:
            weights[state, signal] += reward
            row_sums[state] += reward
            column_sums[signal] += reward
            successes += 1
        if reward > 1e100:
            for row in range(state_count):
                row_sums[row] /= reward
                column_sums[row] /= reward
                for column in range(state_count):
                    weights[row, column] /= reward
            reward = 1.0
    return successes


@njit(cache=True, error_model="numpy")
def simulate_punishment(generator, state_count, rounds, loss, min_weight):
    sender, receiver = np.ones((state_count, state_count)), np.ones((state_count, state_count))
    sender_sums = np.full(state_count, float(state_count))
    receiver_sums = np.full(state_count, float(state_count))
    successes = 0
    for _ in range(rounds):
        state = int(generator.random() * state_count)
        signal = sample_option(sender, state, generator.random() * sender_sums[state])
        act = sample_option(receiver, signal, generator.random() * receiver_sums[signal])
        if act == state:
            sender_change = receiver_change = 1.0
            successes += 1
        else:
            sender_change = max(-loss, min_weight - sender[state, signal])
            receiver_change = max(-loss, min_weight - receiver[signal, act])
        sender[state, signal] += sender_change
        sender_sums[state] += sender_change
        receiver[signal, act] += receiver_change
        receiver_sums[signal] += receiver_change
    return successes


@njit(cache=True, error_model="numpy")
def simulate_bush_mosteller(generator, state_count, rounds, rate):
    """Simulate with tiny probabilities flushed to 0, since subnormal numbers are slow."""
    sender = np.full((state_count, state_count), 1 / state_count)
    receiver = np.full((state_count, state_count), 1 / state_count)
    successes = 0
    for _ in range(rounds):
        state = int(generator.random() * state_count)
        signal = sample_option(sender, state, generator.random())
        if generator.random() < receiver[signal, state]:
            for index in range(state_count):
                signal_probability, act_probability = sender[state, index], receiver[signal, index]
                sender[state, index] = (
                    signal_probability * (1 - rate) if signal_probability > 1e-280 else 0.0
                )
                receiver[signal, index] = (
                    act_probability * (1 - rate) if act_probability > 1e-280 else 0.0
                )
            sender[state, signal] += rate
            receiver[signal, state] += rate
            successes += 1
    return successes


@njit(inline="always")
def sample_softmax_option(generator, urns, urn, temperature, intensities):
    max_weight, total = urns[urn, 0], 0.0
    for index in range(urns.shape[1]):
        max_weight = max(max_weight, urns[urn, index])
    for index in range(urns.shape[1]):
        logit = (urns[urn, index] - max_weight) / temperature
        intensities[0, index] = math.exp(logit) if logit > -640 else 0.0
        total += intensities[0, index]
    return sample_option(intensities, 0, generator.random() * total)


@njit(cache=True, error_model="numpy")
def simulate_softmax(generator, state_count, rounds, temperature):
    sender = np.ones((state_count, state_count))
    receiver = np.ones((state_count, state_count))
    intensities = np.empty((1, state_count))
    successes = 0
    for _ in range(rounds):
        state = int(generator.random() * state_count)
        signal = sample_softmax_option(generator, sender, state, temperature, intensities)
        if sample_softmax_option(generator, receiver, signal, temperature, intensities) == state:
            sender[state, signal] += 1
            receiver[signal, state] += 1
            successes += 1
    return successes


@njit(cache=True, error_model="numpy")
def simulate_power(generator, state_count, rounds, exponent):
    """Simulate with one shared weight table, computing a power only after a success."""
    weights, intensities = np.ones((state_count, state_count)), np.ones((state_count, state_count))
    row_sums = np.full(state_count, float(state_count))
    column_sums = np.full(state_count, float(state_count))
    successes = 0
    for _ in range(rounds):
        state = int(generator.random() * state_count)
        signal = sample_option(intensities, state, generator.random() * row_sums[state])
        if generator.random() * column_sums[signal] < intensities[state, signal]:
            weights[state, signal] += 1
            increment = weights[state, signal] ** exponent - intensities[state, signal]
            intensities[state, signal] += increment
            row_sums[state] += increment
            column_sums[signal] += increment
            successes += 1
    return successes


@njit(cache=True, error_model="numpy")
def simulate_win_stay(generator, state_count, rounds, randomise):
    """Simulate with each urn stored as the choice that it repeats, or −1."""
    sender, receiver = np.full(state_count, -1), np.full(state_count, -1)
    successes = 0
    for _ in range(rounds):
        state = int(generator.random() * state_count)
        signal = sender[state] if sender[state] >= 0 else int(generator.random() * state_count)
        act = receiver[signal] if receiver[signal] >= 0 else int(generator.random() * state_count)
        if act == state:
            sender[state], receiver[signal] = signal, act
            successes += 1
        elif randomise:
            sender[state] = receiver[signal] = -1
    return successes


@njit(cache=True, error_model="numpy")
def simulate_sender_receiver(generator, state_count, rounds, signals, payoffs):
    """Simulate Roth-Erev with a payoff for each state and act."""
    sender, receiver = np.ones((state_count, signals)), np.ones((signals, payoffs.shape[1]))
    sender_sums, receiver_sums = sender.sum(axis=1), receiver.sum(axis=1)
    total_payoff = 0.0
    for _ in range(rounds):
        state = int(generator.random() * state_count)
        signal = sample_option(sender, state, generator.random() * sender_sums[state])
        act = sample_option(receiver, signal, generator.random() * receiver_sums[signal])
        gain = payoffs[state, act]
        sender[state, signal] += gain
        sender_sums[state] += gain
        receiver[signal, act] += gain
        receiver_sums[signal] += gain
        total_payoff += gain
    return total_payoff


@njit(cache=True, error_model="numpy")
def simulate_two_senders(generator, state_count, rounds, signals):
    """Simulate Roth-Erev, sampling only whether the act is correct."""
    left_sender = np.ones((state_count, signals))
    right_sender = np.ones((state_count, signals))
    receiver = np.ones((signals**2, state_count))
    sender_sums, receiver_sums = left_sender.sum(axis=1), receiver.sum(axis=1)
    successes = 0
    for _ in range(rounds):
        state = int(generator.random() * state_count)
        left_signal = sample_option(left_sender, state, generator.random() * sender_sums[state])
        right_signal = sample_option(right_sender, state, generator.random() * sender_sums[state])
        information_set = left_signal * signals + right_signal
        if generator.random() * receiver_sums[information_set] < receiver[information_set, state]:
            left_sender[state, left_signal] += 1
            right_sender[state, right_signal] += 1
            sender_sums[state] += 1
            receiver[information_set, state] += 1
            receiver_sums[information_set] += 1
            successes += 1
    return successes


@njit(cache=True, error_model="numpy")
def simulate_chain(generator, state_count, rounds):
    """Simulate Roth-Erev for a chain of three players, without sampling the act."""
    sender = np.ones((state_count, state_count))
    relay = np.ones((state_count, state_count))
    receiver = np.ones((state_count, state_count))
    sender_sums, relay_sums, receiver_sums = sender.sum(1), relay.sum(1), receiver.sum(1)
    successes = 0
    for _ in range(rounds):
        state = int(generator.random() * state_count)
        sender_signal = sample_option(sender, state, generator.random() * sender_sums[state])
        relay_signal = sample_option(
            relay, sender_signal, generator.random() * relay_sums[sender_signal]
        )
        if generator.random() * receiver_sums[relay_signal] < receiver[relay_signal, state]:
            sender[state, sender_signal] += 1
            sender_sums[state] += 1
            relay[sender_signal, relay_signal] += 1
            relay_sums[sender_signal] += 1
            receiver[relay_signal, state] += 1
            receiver_sums[relay_signal] += 1
            successes += 1
    return successes

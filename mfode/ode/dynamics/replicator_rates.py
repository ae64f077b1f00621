"""The right-hand side of the replicator dynamics, compiled, and in logarithms of shares.

Each of K pure strategies in a population has a share p and a payoff f, and
d log p/dt = f − (the mean payoff) + μ (1/(K p) − 1).
"""

import math

import numpy as np

from mfode.base.jit import kernel
from mfode.model.formulas import Array
from mfode.ode.solver.system import Context, System


def build_replicator_system(
    payoffs: Array, mutation: float, senders: Array, receivers: Array
) -> System:
    """Return the system for `payoffs` ``[state, signal]`` under which no strategy earns over 1.

    Each row of `senders` and `receivers` holds the choices of one pure strategy.
    """
    states, signals = payoffs.shape
    # A pure strategy is passed on as the edges that it uses, numbered in row-major order.
    edges = np.arange(states) * signals + senders, receivers * signals + np.arange(signals)
    indices = np.concatenate([(states, signals, len(senders)), *edges], axis=None)
    return System(
        _compute_rates,
        np.append(payoffs, mutation),
        indices,
        (2, payoffs.size),
        min_error_scale=None,
    )


@kernel(_nrt=False)
def _compute_rates(logs: Array, rates: Array, context: Context) -> float:
    numbers, indices, scratch = context
    states, signals, sender_count, mutation = indices[0], indices[1], indices[2], numbers[-1]
    senders = indices[3 : 3 + sender_count * states]
    receivers = indices[3 + sender_count * states :]
    sending, receiving = scratch[0], scratch[1]
    _compute_edge_usage(senders, states, logs[:sender_count], rates[:sender_count], sending)
    _compute_edge_usage(receivers, signals, logs[sender_count:], rates[sender_count:], receiving)
    mean_payoff = 0.0
    for edge in range(states * signals):
        mean_payoff += numbers[edge] * sending[edge] * receiving[edge]
        # From here on: the edge's payoff to the other population.
        sending[edge] *= numbers[edge]
        receiving[edge] *= numbers[edge]
    _compute_growth_rates(senders, states, receiving, mean_payoff, mutation, rates[:sender_count])
    _compute_growth_rates(receivers, signals, sending, mean_payoff, mutation, rates[sender_count:])
    return float(1 + mutation)


@kernel(_nrt=False)
def _compute_edge_usage(
    edges: Array, urn_count: int, logs: Array, shares: Array, usage: Array
) -> None:
    """Compute a population's `shares`, and the fraction of it that uses each edge."""
    total = 0.0
    for strategy in range(len(shares)):
        shares[strategy] = math.exp(logs[strategy])
        total += shares[strategy]
    for edge in range(len(usage)):
        usage[edge] = 0
    for strategy in range(len(shares)):
        shares[strategy] /= total
        for urn in range(urn_count):
            usage[edges[strategy * urn_count + urn]] += shares[strategy]


@kernel(_nrt=False)
def _compute_growth_rates(
    edges: Array,
    urn_count: int,
    edge_payoffs: Array,
    mean_payoff: float,
    mutation: float,
    shares: Array,
) -> None:
    """Replace each of a population's shares by its growth rate."""
    for strategy in range(len(shares)):
        rate = -mean_payoff
        for urn in range(urn_count):
            rate += edge_payoffs[edges[strategy * urn_count + urn]]
        if mutation > 0:
            rate += mutation * (1 / (len(shares) * shares[strategy]) - 1)
        shares[strategy] = rate

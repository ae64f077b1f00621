"""The ranges of payoffs and of information, from which measures take theirs."""

import math

from mfode.model.contraction import compute_joint_distribution, normalise_weights
from mfode.model.model import Model
from mfode.model.payoffs import Payoff
from mfode.model.roles import find_circumstances, find_consequences
from mfode.process.measure import Range
from mfode.process.state import Array

_MAX_TABLE_ENTRIES = 10**6


def compute_max_signal_information(model: Model) -> float:
    """Return the bits in a signal that reveals the least probable state."""
    chance_names = {move.name for move in model.chances}
    earlier_moves = (move for move in model.chances if move not in find_consequences(model))
    if not all(chance_names.issuperset(move.dims) for move in earlier_moves):
        return math.inf  # the strategies can make a state arbitrarily improbable
    strategies = normalise_weights({choice.name: choice.allowed for choice in model.choices})
    prior = compute_joint_distribution(
        model, strategies, [move.name for move in find_circumstances(model, model.payoff)]
    )
    return -math.log2(prior[prior > 0].min()) + 0


def compute_expected_payoff_range(model: Model, payoff: Payoff) -> Range:
    """Return the extremes of the mean `payoff` for players who observe every earlier move."""
    names = payoff.moves.union(*(move.dims for move in model.chances))
    if math.prod(model[name].size for name in names) > _MAX_TABLE_ENTRIES:
        return compute_payoff_range(model, payoff)
    minimum = maximum = payoff.array(model.names)
    for axis, move in reversed(list(enumerate(model.moves))):
        if move in model.choices:
            minimum, maximum = minimum.min(axis, keepdims=True), maximum.max(axis, keepdims=True)
        else:
            probabilities = Payoff((move.table,)).array(model.names)
            minimum = (probabilities * minimum).sum(axis, keepdims=True)
            maximum = (probabilities * maximum).sum(axis, keepdims=True)
    return minimum.item(), maximum.item()


def compute_payoff_range(model: Model, payoff: Payoff | None = None) -> Range:
    """Return the minimum and maximum entry of one `payoff`, or of any player's."""
    payoffs = [payoff] if payoff else set(model.payoffs.values())
    extremes = [extreme for payoff in payoffs for extreme in payoff.find_extremes(model.names)]
    return min(extremes), max(extremes)


def compute_matching_weight(weights: Array) -> float:
    """Return the weight of the maximum-weight matching of states to signals.

    It is the maximum of Σ c_ij P_ij Q_ji, which is linear in P and in Q, and so is greatest at pure
    strategies. Expected success, expected payoff and H all have that form.
    """
    from scipy.optimize import linear_sum_assignment

    return math.fsum(weights[linear_sum_assignment(weights, maximize=True)])

"""Information, in bits, between the moves of the next round."""

import math
from collections.abc import Collection, Iterable

import numpy as np

from mfode.model.contraction import Strategies, compute_joint_distribution
from mfode.model.model import Model
from mfode.model.roles import find_circumstances
from mfode.process.state import Array


def list_message_moves(model: Model) -> tuple[list[str], list[str]]:
    """Return the last player's observed moves, and the chance moves that affect the payoff."""
    state_moves = [move.name for move in find_circumstances(model, model.payoff)]
    return list(model.choices[-1].dims[:-1]), state_moves


def count_combinations(model: Model, move_names: Iterable[str]) -> int:
    """Return the number of entries in the joint distribution of some moves."""
    return math.prod(model[name].size for name in set(move_names))


def compute_mutual_information(
    model: Model, strategies: Strategies, first: Collection[str], second: Collection[str]
) -> Array:
    """Return the mutual information between two sets of moves."""
    joint_moves = [name for name in model.names if name in first or name in second]
    distribution = compute_joint_distribution(model, strategies, joint_moves)

    def compute_entropy(retained_moves: Collection[str]) -> Array:
        marginal = distribution.sum(
            axis=_list_other_axes(joint_moves, retained_moves), keepdims=True
        )
        terms = marginal * np.log2(np.where(marginal > 0, marginal, 1))
        return -terms.sum(axis=_list_other_axes(joint_moves, ()))

    return (compute_entropy(first) + compute_entropy(second) - compute_entropy(joint_moves)).clip(0)


def compute_signal_information(model: Model, strategies: Strategies) -> Array:
    """Return each signal's Kullback-Leibler divergence of the posterior from the prior.

    The result is ``[..., signal]``, with NaN for a signal that is never sent.
    """
    signal_moves, state_moves = list_message_moves(model)
    joint_moves = [name for name in model.names if name in signal_moves + state_moves]
    unseen_axes, other_axes = (
        _list_other_axes(joint_moves, retained_moves)
        for retained_moves in (signal_moves, state_moves)
    )
    distribution = compute_joint_distribution(model, strategies, joint_moves)
    with np.errstate(divide="ignore", invalid="ignore"):
        posterior = distribution / distribution.sum(unseen_axes, keepdims=True)
        ratio = np.where(posterior > 0, posterior / distribution.sum(other_axes, keepdims=True), 1)
        bits = (posterior * np.log2(ratio)).sum(unseen_axes)
    return bits.reshape(*distribution.shape[: distribution.ndim - len(joint_moves)], -1).clip(0)


def compute_information_content(prior: Array, sender_strategy: Array) -> Array:
    """Return log₂(P(state | signal) / P(state)) in a game, ``[..., state, signal]``."""
    signal_probabilities = (prior[:, None] * sender_strategy).sum(axis=-2, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log2(sender_strategy / signal_probabilities)


def compute_information_terms(prior: Array, sender_strategy: Array) -> Array:
    """Return the terms ``[..., state, signal]`` whose sum is a game's mutual information."""
    distribution = prior[:, None] * sender_strategy
    information_content = compute_information_content(prior, sender_strategy)
    return distribution * np.where(distribution > 0, information_content, 0)


def _list_other_axes(move_names: list[str], retained_moves: Collection[str]) -> tuple[int, ...]:
    axes = enumerate(move_names, -len(move_names))
    return tuple(axis for axis, name in axes if name not in retained_moves)

"""Descriptions of the strategy profile at a point, in the terms of signalling theory."""

import numpy as np

from mfode.base.formatting import format_percentage
from mfode.graphs.greedy_policy import (
    TIE_TOLERANCE,
    are_perfect,
    fill_unreached_urns,
    find_modal_options,
    select_maxima,
)
from mfode.graphs.policy_labels import (
    SEMI_SEPARATING,
    SIGNALLING_SYSTEM,
    WRONG_ACTS,
    describe_semi_separation,
    label_profiles,
)
from mfode.model.contraction import Strategies, normalise_weights
from mfode.model.formulas import Array
from mfode.model.game import Game
from mfode.model.model import Model

_MAX_NAMED_STATES = 8


def describe_game_profile(game: Game, x: Array) -> str:
    """Describe `x` as a signalling system, partial pooling or pooling, with its success rate.

    Each state is taken to send its modal signal, and each signal to be read as its modal state.
    """
    x = np.asarray(x, float)
    is_used, state_occurs = x > 0, x.sum(axis=1) > 0
    is_modal_signal, is_modal_act = (is_used & select_maxima(x, axis) for axis in (1, 0))
    sender_strategy, receiver_strategy = (
        table / np.maximum(table.sum(1, keepdims=True), 1)
        for table in (is_modal_signal, is_modal_act.T)
    )
    act_distribution = sender_strategy @ receiver_strategy
    acts = act_distribution > 0
    if state_occurs.all() and (is_used.sum(axis=0) <= 1).all():
        return "Perfect signalling (a signalling system): every state has signals of its own."
    if np.array_equal(acts, np.eye(len(x), dtype=bool)):
        sentence = (
            "The modal choices form a signalling system, but signalling is not perfect, "
            "because some signals are also sent in other states."
        )
    elif np.allclose(
        act_distribution[state_occurs],
        act_distribution[state_occurs][0],
        rtol=TIE_TOLERANCE,
        atol=0,
    ):
        sentence = "Pooling: by the modal choices, every state leads to the same act."
    else:
        pooled = acts[:, acts.sum(axis=0) > 1].any(axis=1)
        sentence = "Partial pooling: by the modal choices, only some states are distinguished."
        if pooled.any():
            sentence += f" Each of {_format_states(game, pooled)} shares an act with another."
    if not state_occurs.all():
        return f"{sentence} There is no weight on {_format_states(game, ~state_occurs)}."
    sender, receiver = x / x.sum(axis=1, keepdims=True), x / np.where(is_used, x.sum(axis=0), 1)
    success = round(float(game.prior_array @ (sender * receiver).sum(axis=1)), 12)
    return (
        f"{sentence} Players who sample from these weights succeed in {format_percentage(success)} "
        f"of rounds, and ignoring the signal can score {format_percentage(game.prior_array.max())}."
    )


def describe_model_profile(model: Model, strategies: Strategies) -> str:
    """Describe the modal strategy profile, or the mixed one if that is semi-separating."""
    batch = {name: np.asarray(strategy, float)[None] for name, strategy in strategies.items()}
    if signals := describe_semi_separation(model, batch):
        return f"The strategy profile is {SEMI_SEPARATING} ({signals})."
    modal_strategies = normalise_weights(fill_unreached_urns(find_modal_options(model, batch)))
    [label] = label_profiles(model, modal_strategies, are_perfect(model, modal_strategies))
    if label.startswith(WRONG_ACTS):
        return f"The modal strategy profile has {label}."
    return f"The modal strategy profile is {'a ' * (label == SIGNALLING_SYSTEM)}{label}."


def _format_states(game: Game, mask: Array) -> str:
    *names, last = (game.states[state] for state in np.flatnonzero(mask))
    if len(names) >= _MAX_NAMED_STATES:
        return f"{len(names) + 1:,} states"
    return f"states {', '.join(names)} and {last}" if names else f"state {last}"

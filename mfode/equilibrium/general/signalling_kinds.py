"""The standard classes of sender-receiver equilibria."""

from typing import Literal

import numpy as np

from mfode.graphs.supports import find_components
from mfode.model.contraction import Array, Strategies, compute_joint_distribution
from mfode.model.model import Model

SignallingKind = Literal["separating", "pooling", "partial pooling", "hybrid"]


def classify_signalling_kind(
    model: Model, point: Strategies, support: Strategies
) -> SignallingKind | None:
    """Return a family's kind, or None unless there are two choices and the second sees the first.

    It is *separating* if no signal is sent in two states. Otherwise shared signals link the states
    into groups, in which a zero-payoff state links nothing. It is *pooling* if there is one group
    and it pools, *partial pooling* if there are several and each pools, and otherwise *hybrid*.
    """
    if len(model.choices) != 2 or model.choices[1].dims[:-1] != (model.choices[0].name,):
        return None
    sender, receiver = model.choices
    sent = (compute_joint_distribution(model, point, sender.dims) != 0).reshape(-1, sender.size)
    if sent.sum(axis=0).max() == 1:
        return "separating"
    sends = support[sender.name].reshape(sent.shape) > 0
    strategy = point[sender.name].reshape(sent.shape)
    has_response = np.asarray(support[receiver.name].any(axis=1))

    def is_pooled(states: list[int], signals: list[int]) -> bool:
        """Return True if `states` share their signals, which are uninformative or ignored."""
        active_indices = np.flatnonzero(
            sent[:, signals].any(axis=0) | sends[states][:, signals].any(axis=0)
        )
        signals = [signals[index] for index in active_indices]
        senders = np.flatnonzero(sent[:, signals].any(axis=1))
        is_ignored = has_response[signals].all() and _are_rows_equal(point[receiver.name][signals])
        return bool(sends[states][:, signals].all()) and (
            len(signals) == 1 or is_ignored or _are_rows_equal(strategy[senders][:, signals])
        )

    groups = [(states, signals) for states, signals in find_components(sends) if states and signals]
    if len(groups) > 1:
        is_partial = all(len(states) == 1 or is_pooled(states, own) for states, own in groups)
        return "partial pooling" if is_partial else "hybrid"
    active_states = np.flatnonzero(sends.any(axis=1)).tolist()
    signals = np.flatnonzero(sent.any(axis=0)).tolist()
    return "pooling" if is_pooled(active_states, signals) else "hybrid"


def _are_rows_equal(rows: Array) -> bool:
    return bool((rows == rows[:1]).all())

"""The faces that strategies lie near, found in floating point. Callers check each one exactly.

A strategy is *near* a face on which the payoff is constant if nine rounds in ten stay
on the face, and every other option has ρ < 1 once the strategy is restricted to the face.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mfode.model.contraction import (
    Array,
    compute_joint_distribution,
    compute_payoff_gradient,
    contract_tables,
    normalise_weights,
)
from mfode.model.model import Model

# For each choice by name, an array ``[trial or node, what it sees..., option]``.
Batch = dict[str, Array]
Indices = NDArray[np.intp]

MIN_SHARE_ON_FACE = 0.9
# The search for one trial stops once it has examined so many options, summed over its nodes.
MAX_SEARCH_ENTRIES = 200_000
_BATCH_ENTRIES = 2**17
_TIE_TOLERANCE = 1e-12


def select_rows(batch: Batch, rows: Array | slice) -> Batch:
    """Index each array of `batch` along its first axis."""
    return {name: array[rows] for name, array in batch.items()}


def compute_share_on_face(model: Model, strategies: Batch, faces: Batch) -> Array:
    """Return the probability that a round uses only the options of each face."""
    return contract_tables(model, {name: strategies[name] * faces[name] for name in faces}, ())


def is_near_face(model: Model, strategies: Batch, faces: Batch) -> NDArray[np.bool_]:
    """Return whether each strategy is near its face, on which the payoff must be constant."""
    is_near = compute_share_on_face(model, strategies, faces) >= MIN_SHARE_ON_FACE
    restricted = {}
    for name, face in faces.items():
        kept = strategies[name] * face
        restricted[name] = np.where(kept.any(axis=-1, keepdims=True), kept, face)
    restricted = normalise_weights(restricted)
    for choice in model.choices:
        G = compute_payoff_gradient(model, restricted, choice.name)
        gains = (restricted[choice.name] * G).sum(axis=-1, keepdims=True)
        invades = (gains * (1 - _TIE_TOLERANCE) <= G) & choice.allowed & ~faces[choice.name]
        is_near &= ~_flatten_rows(invades).any(axis=1)
    return is_near


def grow_faces(model: Model, strategies: Batch) -> Batch:
    """Guess one face for each trial, greedily.

    It starts from the modal options, and adds the most probable option that keeps the payoff
    constant, until there is none.
    """
    faces = {}
    for choice in model.choices:
        modal = np.where(choice.allowed, strategies[choice.name], -1).argmax(-1, keepdims=True)
        faces[choice.name] = modal == np.arange(choice.size)
    active_trials = np.arange(len(modal))
    while len(active_trials):
        current = select_rows(faces, active_trials)
        candidates = {
            name: np.where(ties & ~current[name], strategies[name][active_trials], -1)
            for name, ties in _find_ties(model, current, current).items()
        }
        best = np.array([_flatten_rows(each).max(axis=1) for each in candidates.values()])
        # Options of one choice never exclude each other, so all above the runner-up are added.
        runner_up = np.sort(np.vstack([best, 0 * best[0]]), axis=0)[-2].clip(0)
        for index, (name, candidate) in enumerate(candidates.items()):
            threshold = np.where(best.argmax(axis=0) == index, runner_up, 2)
            faces[name][active_trials] |= (threshold <= candidate.T).T
        active_trials = active_trials[best.max(axis=0) >= 0]
    return faces


def search_faces(model: Model, strategies: Batch) -> tuple[Indices, Batch, Indices]:
    """Find every face that each trial is near, by branch and bound.

    A node of the search represents the faces that contain its `required` options, and only its
    `permitted` ones. Return the trial of each face found, those faces, and the trials whose search
    stopped at `MAX_SEARCH_ENTRIES`.
    """
    entry_count = sum(choice.allowed.size for choice in model.choices)
    batch_size = max(1, _BATCH_ENTRIES // entry_count)
    permitted = {
        c.name: np.broadcast_to(c.allowed, strategies[c.name].shape) for c in model.choices
    }
    required = {name: np.zeros_like(options) for name, options in permitted.items()}
    trials = np.arange(len(next(iter(permitted.values()))))
    node_counts, is_truncated = np.zeros(len(trials), int), np.zeros(len(trials), bool)
    found_trials, found_faces = [trials[:0]], [select_rows(required, slice(0))]
    stack = list(_split_nodes(trials, required, permitted, batch_size))
    while stack:
        trials, required, permitted = stack.pop()
        np.add.at(node_counts, trials, 1)
        is_over_limit = node_counts[trials] * entry_count > MAX_SEARCH_ENTRIES
        is_truncated[trials[is_over_limit]] = True
        own = select_rows(strategies, trials)
        open_count = _count_open_options(required, permitted)
        required, permitted, is_feasible = _tighten_nodes(model, own, required, permitted)
        is_unchanged = _count_open_options(required, permitted) == open_count
        is_feasible &= ~is_over_limit
        if len(leaves := np.flatnonzero(is_feasible & (open_count == 0))):
            faces = select_rows(required, leaves)
            is_near = is_near_face(model, select_rows(own, leaves), faces)
            found_trials.append(trials[leaves[is_near]])
            found_faces.append(select_rows(faces, is_near))
        # A node that has stopped tightening is split on one option: permitted no more, or required.
        kept = np.flatnonzero(is_feasible & (open_count > 0))
        split = kept[is_unchanged[kept]]
        rows = np.concatenate([kept, split])
        branches = _select_branches(model, own, required, permitted)
        is_first = np.arange(len(rows)) < len(kept)
        required, permitted = select_rows(required, rows), select_rows(permitted, rows)
        for name, option in select_rows(branches, rows).items():
            permitted[name] &= ~(option.T & is_first & is_unchanged[rows]).T
            required[name] |= (option.T & ~is_first).T
        stack += _split_nodes(trials[rows], required, permitted, batch_size)
    faces = {name: np.concatenate([each[name] for each in found_faces]) for name in strategies}
    return np.concatenate(found_trials), faces, np.flatnonzero(is_truncated)


def _split_nodes(
    trials: Indices, required: Batch, permitted: Batch, batch_size: int
) -> Iterator[tuple[Indices, Batch, Batch]]:
    order = np.argsort(trials, kind="stable")
    for first in range(0, len(order), batch_size):
        rows = order[first : first + batch_size]
        yield trials[rows], select_rows(required, rows), select_rows(permitted, rows)


def _tighten_nodes(
    model: Model, strategies: Batch, required: Batch, permitted: Batch
) -> tuple[Batch, Batch, NDArray[np.bool_]]:
    """Apply necessary conditions. Return the new nodes, and whether each may still hold a face."""
    kept = {name: strategies[name] * permitted[name] for name in permitted}
    slack = contract_tables(model, kept, ()) - MIN_SHARE_ON_FACE + _TIE_TOLERANCE
    # Payoffs are not negative, so bounds on the restricted strategy give bounds on G.
    lower, upper, is_complete = {}, {}, np.ones(len(slack), bool)
    for name, own in kept.items():
        certain = own * required[name]
        lower[name] = certain / _sum_options(own).clip(1e-300)
        upper_total = _sum_options(certain) + own * ~required[name]
        upper[name] = np.divide(own, upper_total, out=1.0 * permitted[name], where=upper_total > 0)
        is_complete &= _flatten_rows(_sum_options(required[name]) > 0).all(axis=1)
    ties_on_required = _find_ties(model, required, required)
    ties_on_permitted = _find_ties(model, permitted, required)
    new_required, new_permitted, is_feasible = {}, {}, slack >= 0
    for choice in model.choices:
        name = choice.name
        low, high = (
            compute_payoff_gradient(model, each, name) * choice.allowed for each in (lower, upper)
        )
        # A face's options are the best responses, and they tie on each of its subfaces.
        may_be_best = high >= low.max(axis=-1, keepdims=True) * (1 - _TIE_TOLERANCE)
        options = permitted[name] & may_be_best & (ties_on_required[name].T | ~is_complete).T
        best_high = np.where(options, high, 0).max(axis=-1, keepdims=True)
        best_high = np.where(required[name], high, best_high).min(axis=-1, keepdims=True)
        is_forced = (low >= best_high * (1 - _TIE_TOLERANCE)) | ties_on_permitted[name]
        is_forced |= (slack < compute_joint_distribution(model, kept, choice.dims).T).T
        is_forced |= options & (_sum_options(options) == 1)
        new_required[name] = required[name] | (is_forced & choice.allowed)
        new_permitted[name] = options
        is_feasible &= _flatten_rows(options.any(axis=-1)).all(axis=1)
        is_feasible &= _flatten_rows(options >= new_required[name]).all(axis=1)
    return new_required, new_permitted, is_feasible


def _select_branches(model: Model, strategies: Batch, required: Batch, permitted: Batch) -> Batch:
    """Mark each node's most frequent open option, preferring urns with none that is required."""
    priorities = {}
    for choice in model.choices:
        name = choice.name
        frequencies = compute_joint_distribution(model, strategies, choice.dims)
        priority = frequencies + (_sum_options(required[name]) == 0)
        priorities[name] = _flatten_rows(np.where(permitted[name] > required[name], priority, -1))
    best_choice = np.argmax([each.max(axis=1) for each in priorities.values()], axis=0)
    branches = {}
    for index, (name, priority) in enumerate(priorities.items()):
        option = np.where(best_choice == index, priority.argmax(axis=1), -1)[:, None]
        branches[name] = (option == np.arange(priority.shape[1])).reshape(required[name].shape)
    return branches


def _find_ties(model: Model, faces: Batch, references: Batch) -> Batch:
    """Mark the options whose G equals that of their urn's `references`, throughout `faces`."""
    rng = np.random.default_rng(0)
    generic = {c.name: faces[c.name] * rng.uniform(1, 2, c.shape) for c in model.choices}
    generic = {name: each / _sum_options(each).clip(1) for name, each in generic.items()}
    ties = {}
    for choice in model.choices:
        G = compute_payoff_gradient(model, generic, choice.name)
        gains = np.where(references[choice.name], G, -1).max(axis=-1, keepdims=True)
        ties[choice.name] = (abs(G - gains) <= _TIE_TOLERANCE * gains) & choice.allowed
    return ties


def _count_open_options(required: Batch, permitted: Batch) -> Array:
    counts = [_flatten_rows(permitted[name] > required[name]).sum(axis=1) for name in required]
    return np.sum(counts, axis=0)


def _sum_options(array: Array) -> Array:
    return array.sum(axis=-1, keepdims=True)


def _flatten_rows(array: Array) -> Array:
    return array.reshape(len(array), -1)

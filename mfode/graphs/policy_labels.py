"""Labels of modal strategy profiles (*profiles*), in the terms of signalling theory.

`mfode.model.roles` defines the *states* and the *acts*; the other choices are *signals*. A profile
is *pooling* if the acts have the same distribution in all states, and has *no signalling* if they
vary although no signal does. Otherwise it is a *signalling system* if each state leads to acts that
are best for it, *separating* if no two states can lead to the same acts, and else *partial
pooling*. Partial pooling is *semi-separating* if a state mixes a signal of its own with a shared
one.

In two kinds of model, the acts that a state leads to do not show whether it is pooled, and a
profile is labelled by its number of wrong acts. In one, weights are shared and a signal changes
which act is best, as negation does. In the other, lookups assign urns at random, as in a
population.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.base.formatting import format_percentage, truncate_middle
from mfode.graphs.canonical import group_equal
from mfode.graphs.greedy_policy import (
    TIE_TOLERANCE,
    ModalOptions,
    list_draw_conditions,
    select_maxima,
)
from mfode.graphs.supports import find_components
from mfode.model import roles
from mfode.model.contraction import Strategies, compute_joint_distribution, contract_tables
from mfode.model.lookups import list_random_moves, replace_lookups
from mfode.model.model import Model
from mfode.model.moves import Chance, Choice, Lookup, Move
from mfode.model.payoffs import Payoff

PROFILE_CATEGORIES = (
    "signalling system",
    "separating",
    "partial pooling",
    "pooling",
    "no signalling",
)
SIGNALLING_SYSTEM, SEPARATING, PARTIAL_POOLING, POOLING, NO_SIGNALLING = PROFILE_CATEGORIES
SEMI_SEPARATING = "semi-separating"
WRONG_ACTS = "wrong acts"

Distribution = NDArray[np.float64]

_MAX_MAPPING_LENGTH = 90


class ResponseTable(NamedTuple):
    """The `states`, under their `heading`, and the `options` of each choice that they lead to."""

    heading: str
    states: list[str]
    options: dict[str, list[tuple[str, ...]]]


def tabulate_responses(model: Model, strategies: Strategies) -> ResponseTable:
    """Tabulate the options that each state leads to; after noise, the modal options.

    States keep their order, unless all are exchangeable: then pooled states are made adjacent.
    """
    batch = {name: np.asarray(strategy, float)[None] for name, strategy in strategies.items()}
    states = _list_state_names(model) if roles.find_states(model) else ["any"]
    is_noisy = _is_noisy(model)
    options = {}
    for choice in model.choices:
        distribution = _compute_distributions(model, batch, choice)[0].round(9)
        used = (
            distribution == distribution.max(axis=1, keepdims=True)
            if is_noisy
            else distribution > 0
        )
        options[choice.name] = [tuple(itertools.compress(choice.labels, row)) for row in used]
    order = list(range(len(states)))
    if len(states) > 1 and _are_exchangeable(model, roles.find_states(model)):
        acts = options[model.choices[-1].name]
        order.sort(key=lambda state: acts.index(acts[state]))
    return ResponseTable(
        " ".join(move.name for move in roles.find_states(model)) or "state",
        [states[k] for k in order],
        {name: [row[k] for k in order] for name, row in options.items()},
    )


def tabulate_choice(choice: Choice, support: NDArray[Any]) -> ResponseTable:
    """Return the options in `support` for each information set of `choice` that has any."""
    rows = support.reshape(-1, choice.size)
    used_indices = np.flatnonzero(rows.any(axis=1))
    information_sets = _format_combinations(choice.sees)
    return ResponseTable(
        " ".join(choice.dims[:-1]),
        [information_sets[index] for index in used_indices],
        {
            choice.name: [
                tuple(itertools.compress(choice.labels, row)) for row in rows[used_indices]
            ]
        },
    )


def find_category(label: str) -> str | None:
    """Return the member of `PROFILE_CATEGORIES` with which `label` starts, if there is one."""
    return next((category for category in PROFILE_CATEGORIES if label.startswith(category)), None)


def label_profiles(
    model: Model, modal_strategies: Strategies, is_perfect: NDArray[np.bool_]
) -> list[str]:
    """Return a label for each of a batch of profiles. Distinct profiles may share one."""
    if not roles.find_states(model):
        by_choice = (
            _compute_distributions(model, modal_strategies, choice) for choice in model.choices
        )
        return [
            _format_options(model.choices, distributions)
            for distributions in zip(*by_choice, strict=True)
        ]
    if _is_labelled_by_errors(model):
        wrong_acts = describe_wrong_acts(model, modal_strategies)
        return [
            SIGNALLING_SYSTEM if is_best else label
            for is_best, label in zip(is_perfect, wrong_acts, strict=True)
        ]
    names, acts, signals = _list_state_names(model), roles.find_acts(model), _list_signals(model)
    are_exchangeable = _are_exchangeable(model, roles.find_states(model))
    is_noisy = _is_noisy(model)
    by_choice_name = {
        choice.name: _compute_distributions(model, modal_strategies, choice)
        for choice in model.choices
    }
    reaches_tie = _find_ties(model, modal_strategies)
    is_constant = _find_constant_signals(model, modal_strategies)

    def describe_label(index: int) -> str:
        distributions = [by_choice_name[act.name][index] for act in acts]
        signal_distributions = [by_choice_name[signal.name][index] for signal in signals]
        groups = _group_equal_rows(np.hstack(distributions))
        if len(groups) == 1 and len(names) > 1:
            if are_exchangeable and [len(names)] == [act.size for act in acts]:
                return POOLING
            is_uniform = all(_is_uniform(distribution[0]) for distribution in distributions)
            return (
                f"{POOLING}: {'always' if is_uniform else 'mostly'} "
                f"{_format_options(acts, distributions)}"
            )
        if is_constant[index] and len(groups) > 1:
            return f"{NO_SIGNALLING}: {_format_mapping(names, acts, distributions, is_noisy)}"
        if is_perfect[index]:
            return SIGNALLING_SYSTEM
        if len(groups) == 1:
            return _format_options(acts, distributions)
        # Noise makes the acts of any two states overlap, so the signals or modal acts must too.
        overlap = _find_overlap(distributions + signal_distributions * is_noisy)
        overlap |= _find_overlap(
            [distribution * select_maxima(distribution, 1) for distribution in distributions]
        )
        overlap &= np.logical_or.outer(reaches_tie[index], reaches_tie[index])
        if pools := _join_groups(groups, overlap):
            is_semi_separating = any(map(_is_semi_separating, signal_distributions))
            qualifier = f", {SEMI_SEPARATING}" if is_semi_separating else " with ties"
        elif len(groups) == len(names):
            return SEPARATING
        else:
            pools, qualifier = groups, ""
        if are_exchangeable:
            sizes = "+".join(map(str, _list_pool_sizes(pools)))
            return f"{PARTIAL_POOLING} of {sizes} states{qualifier}"
        return (
            f"{PARTIAL_POOLING}{qualifier}: {_format_mapping(names, acts, distributions, is_noisy)}"
        )

    return [describe_label(index) for index in range(len(is_perfect))]


def describe_signals(model: Model, modal_strategies: Strategies) -> list[str]:
    """Describe for each profile how the choices before the last partition the states.

    The text is empty where they are only numbered, and partition the states exactly as the act
    does.
    """
    if len(model.choices) == 1 or not roles.find_states(model):
        return [""] * len(next(iter(modal_strategies.values())))
    names, is_noisy = _list_state_names(model), _is_noisy(model)

    def describe_choice(choice: Move, distribution: Distribution, has_tie: bool) -> str:
        if not choice.sees:
            return _format_options([choice], [distribution])
        groups, is_numbered = _group_equal_rows(distribution), "".join(choice.labels).isdecimal()
        if len(groups) == 1 and is_numbered:
            return f"{choice.name} is independent of the state"
        if len(groups) == 1:
            frequency = "always" if _is_uniform(distribution[0]) else "mostly"
            return f"{choice.name} {frequency} {_format_modal_options(choice, distribution[0])}"
        if not is_numbered or (has_tie and _join_groups(groups, _find_overlap([distribution]))):
            return (
                f"{choice.name} by state: "
                f"{_format_mapping(names, [choice], [distribution], is_noisy)}"
            )
        return f"{choice.name} pools {_format_pools(_list_pool_sizes(groups), len(names))}"

    earlier_choices = [
        choice
        for choice in model.choices[:-1]
        if choice.size > 1 and not list_draw_conditions(model, choice)
    ]
    act = model.choices[-1]
    is_numbered = all("".join(choice.labels).isdecimal() for choice in earlier_choices)
    descriptions = []
    by_choice = (
        _compute_distributions(model, modal_strategies, choice)
        for choice in (*earlier_choices, act)
    )
    for *distributions, acts, ties in zip(
        *by_choice, _find_ties(model, modal_strategies), strict=True
    ):
        is_redundant = is_numbered and all(
            _group_equal_rows(distribution) == _group_equal_rows(acts)
            for distribution in distributions
        )
        clauses = (
            []
            if is_redundant
            else [
                describe_choice(choice, distribution, ties.any())
                for choice, distribution in zip(earlier_choices, distributions, strict=True)
            ]
        )
        descriptions.append(
            (" | " if any("→" in clause for clause in clauses) else ", ").join(clauses)
        )
    return descriptions


def describe_wrong_acts(model: Model, modal_strategies: Strategies) -> list[str]:
    """Describe for each profile how many states can lead to an act that is not the best."""
    states = tuple(move.name for move in roles.find_states(model))
    is_possible = _find_possible_states(model)
    profile_count = len(next(iter(modal_strategies.values())))
    is_wrong = np.zeros((profile_count, is_possible.sum()), bool)
    for table in roles.build_suboptimality_tables(model):
        errors = contract_tables(model, modal_strategies, states, Payoff((table,)))
        is_wrong |= errors.reshape(profile_count, -1)[:, is_possible] > 0
    return [
        f"{WRONG_ACTS} in {row.sum()} of {len(row)} states" if states else "" for row in is_wrong
    ]


def describe_profile(model: Model, modal_options: ModalOptions) -> str:
    """Format the options of one profile at every reached urn, so that the text determines it."""
    clauses = []
    for choice in model.choices:
        rows = modal_options[choice.name].reshape(-1, choice.size)
        options = [
            _format_names(_quote_labels(choice.labels), np.flatnonzero(row), " or ") for row in rows
        ]
        if not choice.sees:
            clauses.append(f"{choice.name} {options[0]}")
            continue
        information_sets = list(
            map(" ".join, itertools.product(*(_quote_labels(m.labels) for m in choice.sees)))
        )
        pairs = (
            f"{_format_names(information_sets, group)} → {options[group[0]]}"
            for group in group_equal(options)
            if rows[group[0]].any()
        )
        clauses.append(f"{choice.name} by {' and '.join(choice.dims[:-1])}: {'; '.join(pairs)}")
    return " | ".join(clauses)


def describe_semi_separation(model: Model, strategies: Strategies) -> str | None:
    """Describe the signal in a batch of one mixed profile, if that is semi-separating."""
    if not roles.find_states(model) or _is_labelled_by_errors(model):
        return None
    act_distributions = [
        _compute_distributions(model, strategies, act)[0] for act in roles.find_acts(model)
    ]
    signals = _list_signals(model)
    distributions = [_compute_distributions(model, strategies, signal)[0] for signal in signals]
    if (
        len(_group_equal_rows(np.hstack(act_distributions))) == 1
        or not np.triu(_find_overlap(act_distributions + distributions), 1).any()
    ):
        return None
    for signal, distribution in zip(signals, distributions, strict=True):
        if _is_semi_separating(distribution):
            mapping = _format_mapping(
                _list_state_names(model), [signal], [distribution], is_noisy=False
            )
            return f"{signal.name} by state: {mapping}"
    return None


def _list_signals(model: Model) -> list[Choice]:
    acts = roles.find_acts(model)
    return [choice for choice in model.choices if choice not in acts]


def _is_labelled_by_errors(model: Model) -> bool:
    """Return True for the two kinds of model that this module's docstring describes."""
    lookups = tuple(m.name for c in model.choices for m in c.sees if isinstance(m, Lookup))
    states = replace_lookups(model, tuple(move.name for move in roles.find_states(model)))
    noise = {move.name for move in model.chances} - roles.find_descendants(model, model.choices)
    if (noise - {*states}).intersection(replace_lookups(model, lookups)):
        return True
    if not model.has_shared_weights:
        return False
    influenced = roles.find_descendants(model, _list_signals(model))
    influenced -= {act.name for act in roles.find_acts(model)}
    return any(
        np.ptp(table.codes, axis).any()
        for table in roles.build_suboptimality_tables(model)
        for axis, name in enumerate(table.moves)
        if name in influenced
    )


def _is_noisy(model: Model) -> bool:
    """Return True if a random move other than the states can affect a choice."""
    states, consequences = roles.find_states(model), roles.find_consequences(model)
    seen = {name for move in model.moves if move not in consequences for name in move.dims[:-1]}
    return any(move.name in seen and move not in states for move in list_random_moves(model))


def _find_ties(model: Model, modal_strategies: Strategies) -> NDArray[np.bool_]:
    """Return ``[profile, state]``: whether an urn with several modal options can be reached."""
    states = [move.name for move in roles.find_states(model)]
    pure = {name: np.where(strategy == 1, 1.0, 0.0) for name, strategy in modal_strategies.items()}
    pure_mass = compute_joint_distribution(model, pure, states)
    modal_mass = compute_joint_distribution(model, modal_strategies, states)
    reaches_tie = pure_mass < (1 - TIE_TOLERANCE) * modal_mass
    return reaches_tie.reshape(len(reaches_tie), -1)[:, _find_possible_states(model)]


def _find_constant_signals(model: Model, modal_strategies: Strategies) -> NDArray[np.bool_]:
    """Return for each profile whether it has signals, all independent of their observations."""
    signals = [signal for signal in _list_signals(model) if signal.sees]
    is_constant = np.full(len(next(iter(modal_strategies.values()))), bool(signals))
    for signal in signals:
        used = (
            compute_joint_distribution(model, modal_strategies, signal.dims).reshape(
                -1, signal.situations, signal.size
            )
            > 0
        )
        has_common_support = (used == used.any(axis=1, keepdims=True)).all(axis=2)
        is_constant &= (has_common_support | ~used.any(axis=2)).all(axis=1)
    return is_constant


def _find_overlap(distributions: Sequence[Distribution]) -> NDArray[np.bool_]:
    """Return ``[state, state]``: whether their supports intersect in every distribution."""
    supports = [(distribution > 0).astype(np.float32) for distribution in distributions]
    return np.logical_and.reduce([support @ support.T > 0 for support in supports])


def _join_groups(
    groups: Sequence[Sequence[int]], overlap: NDArray[np.bool_]
) -> Sequence[Sequence[int]]:
    """Merge the `groups` of states that `overlap` links. The result is empty if it links none."""
    membership = np.empty(len(overlap), int)
    for group_index, group in enumerate(groups):
        membership[list(group)] = group_index
    is_same_group = np.equal.outer(membership, membership)
    if not (overlap & ~is_same_group).any():
        return []
    return [states for states, _ in find_components(overlap | is_same_group)]


def _is_uniform(probabilities: Distribution) -> bool:
    """Return whether the positive `probabilities` are equal to nine decimal places."""
    return bool(np.ptp(probabilities[probabilities > 0].round(9)) == 0)


def _is_semi_separating(distribution: Distribution) -> bool:
    state_counts = (distribution > 0).sum(axis=0)
    separates = distribution[:, state_counts == 1].any(axis=1)
    pools = distribution[:, state_counts > 1].any(axis=1)
    return bool((separates & pools).any())


def _list_state_names(model: Model) -> list[str]:
    return list(
        itertools.compress(
            _format_combinations(roles.find_states(model)), _find_possible_states(model)
        )
    )


def _format_combinations(moves: Sequence[Move]) -> list[str]:
    return list(map(" ".join, itertools.product(*(move.labels for move in moves))))


def _quote_labels(labels: Iterable[str]) -> list[str]:
    """Quote each label that could be read as several."""
    return [repr(label) if set(label) & set(" ,;|–→'\"") else label for label in labels]


def _format_options(moves: Sequence[Move], distributions: Sequence[Distribution]) -> str:
    pairs = zip(moves, distributions, strict=True)
    return ", ".join(
        f"{move.name} {_format_modal_options(move, distribution[0])}"
        for move, distribution in pairs
    )


def _format_mapping(
    names: Sequence[str],
    moves: Sequence[Move],
    distributions: Sequence[Distribution],
    is_noisy: bool,
) -> str:
    """Map each state to its possible values, or if `is_noisy` to its modes, if those differ."""
    groups = _group_equal_rows(np.hstack(distributions))
    modes = {
        _format_options(moves, [distribution[group[0] :] for distribution in distributions])
        for group in groups
    }
    is_modal = is_noisy and len(modes) == len(groups)

    def format_values(move: Move, probabilities: Distribution) -> str:
        if is_modal or _is_uniform(probabilities):
            return _format_modal_options(move, probabilities)
        indices = np.flatnonzero(probabilities)
        return " or ".join(
            f"{move.labels[k]} ({format_percentage(probabilities[k], 0)})" for k in indices
        )

    pairs = []
    for group in groups:
        values = (
            format_values(move, distribution[group[0]])
            for move, distribution in zip(moves, distributions, strict=True)
        )
        pairs.append(f"{_format_names(names, group)} → {' and '.join(values)}")
    return truncate_middle("; ".join(pairs), _MAX_MAPPING_LENGTH)


def _find_possible_states(model: Model) -> NDArray[np.bool_]:
    uniform = {choice.name: np.ones(choice.shape) for choice in model.choices}
    states = [move.name for move in roles.find_states(model)]
    return compute_joint_distribution(model, uniform, states).ravel() > 0


def _compute_distributions(
    model: Model, modal_strategies: Strategies, move: Move
) -> NDArray[np.float64]:
    """Compute the probabilities of the move's values, ``[profile, state, value]``."""
    joint = compute_joint_distribution(
        model,
        modal_strategies,
        [joint_move.name for joint_move in (*roles.find_states(model), move)],
    )
    joint = joint.reshape(len(joint), -1, move.size)[:, _find_possible_states(model)]
    return joint / joint.sum(axis=-1, keepdims=True)


def _group_equal_rows(distribution: NDArray[np.float64]) -> Sequence[Sequence[int]]:
    return group_equal(row.tobytes() for row in distribution.round(9))


def _list_pool_sizes(groups: Sequence[Sequence[int]]) -> list[int]:
    return sorted((len(group) for group in groups if len(group) > 1), reverse=True)


def _format_pools(sizes: Sequence[int], state_count: int) -> str:
    if len(sizes) < 2:
        return f"{sizes[0]} of {state_count} states" if sizes else "none"
    if set(sizes) == {2}:
        return f"{len(sizes)} pairs of states"
    return f"states in groups of {', '.join(map(str, sizes[:-1]))} and {sizes[-1]}"


def _are_exchangeable(model: Model, states: Sequence[Chance]) -> bool:
    """Return whether all states have equal probabilities and payoffs, so that none is named."""
    if len(states) > 1 or len(states[0].probabilities.values) > 1:
        return False
    payoffs = {model.payoff, *(model.payoffs[act.name] for act in roles.find_acts(model))}
    factors = (
        factor for p in payoffs for factor in roles.average_over_consequences(model, p).factors
    )
    for factor in (factor for factor in factors if states[0].name in factor.moves):
        rows = np.moveaxis(factor.codes, factor.moves.index(states[0].name), 0)
        if np.ptp(np.sort(rows.reshape(len(rows), -1)), axis=0).any():
            return False
    return True


def _format_modal_options(move: Move, probabilities: NDArray[np.float64]) -> str:
    return _format_names(
        move.labels, np.flatnonzero(probabilities.round(9) == probabilities.round(9).max()), " or "
    )


def _format_names(names: Sequence[str], indices: Any, separator: str = ", ") -> str:
    """Join the `names` at `indices`, with three or more consecutive numbers as ``3–7``."""
    parts: list[str] = []
    for _, consecutive in itertools.groupby(enumerate(indices), lambda pair: pair[1] - pair[0]):
        run_names = [names[index] for _, index in consecutive]
        parts += (
            [f"{run_names[0]}–{run_names[-1]}"]
            if len(run_names) > 2 and "".join(run_names).isdecimal()
            else run_names
        )
    return separator.join(parts)

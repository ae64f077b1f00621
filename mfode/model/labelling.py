"""Models derived from another by selecting, permuting or renaming the values of its moves."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from mfode.base.reading.labelled_array import are_numbers, is_numbering
from mfode.errors import InputError
from mfode.model.choice_tables import LabelsByMove, find_named_state
from mfode.model.model import Model
from mfode.model.moves import Chance, Choice, Move
from mfode.model.payoffs import Payoff
from mfode.model.tables import NumberTable


def adopt_log_labels(model: Model, observed: LabelsByMove) -> Model:
    """Return `model` with the `observed` labels for the moves that are only numbered.

    A log has no order, so names are adopted only where the model is symmetric in them.
    """
    numbered = [name for name in observed if is_numbering(model[name].labels)]
    groups = [[name] for name in numbered]
    state, act = find_named_state(model, observed), model.choices[-1].name
    if state in numbered and act in numbered:
        groups = [[state, act], *(group for group in groups if group[0] not in (state, act))]
    integer_labelled = [name for name in numbered if are_numbers(observed[name])]
    labels: dict[str, Sequence[str]] = {}
    for shift in (0, 1, -1):  # the log may count from 0 or from 1, but alike in every column
        shifted = {
            name: [str(int(label) + shift) for label in model[name].labels]
            for name in integer_labelled
            if are_numbers(model[name].labels)
        }
        if all(
            {*observed[name]} <= {*move_labels} and move_labels[0] in "01"
            for name, move_labels in shifted.items()
        ):
            labels |= shifted
            break
    for group in (group for group in groups if not labels.keys() >= {*group}):
        move = model[group[0]]
        names = list(dict.fromkeys(label for name in group for label in observed[name]))
        if len(names) > move.size:
            raise InputError(
                f"the log has {len(names)} values of {' and '.join(group)}, "
                f"{reprlib.repr(names)}, but the {model} has {move.size}"
            )
        if group[1:] and len(names) == sum(len(observed[name]) for name in group):
            raise InputError(
                f"no {act} in the log has the label of a {state}, such as {names[0]!r}: "
                f"label each {act} by the {state} that it suits, or list them all with --states"
            )
        if not is_symmetric(model, group):
            raise InputError(
                f"the {model} only numbers its values of {move.name}, and their order matters: "
                f"use {reprlib.repr(move.labels)} in the log, or name them in the model, as "
                "--states and --signals do"
            )
        names += [f"(unused {number})" for number in range(len(names) + 1, move.size + 1)]
        labels |= dict.fromkeys(group, names)
    return select_values(model, labels=labels)


def select_values(
    model: Model,
    indices: Mapping[str, Sequence[int]] | None = None,
    labels: LabelsByMove | None = None,
) -> Model:
    """Return `model` with only the values at `indices`, by move, renamed to `labels` if given.

    The probabilities of chance moves are conditioned on the values that remain.
    """
    selected_indices = indices or {}
    renamed = {
        name: move_labels
        for name, move_labels in (labels or {}).items()
        if (*move_labels,) != model[name].labels
    }
    if not (selected_indices or renamed):
        return model
    if model.has_shared_weights or model.has_invention:
        raise InputError(
            f"the values of the {model} cannot be selected or renamed, since its choices share "
            "weights or invent options: name them in the model"
        )

    def select_entries(table: NumberTable) -> Any:
        entries = table.exact
        for axis, name in enumerate(table.moves):
            entries = (
                entries.take(selected_indices[name], axis) if name in selected_indices else entries
            )
        return entries

    def select_payoff(payoff: Payoff | None) -> Payoff | None:
        return payoff and Payoff(
            tuple(
                NumberTable.from_entries(factor.moves, select_entries(factor))
                for factor in payoff.factors
            )
        )

    moves: dict[str, Move] = {}
    for move in model.moves:
        name, entries = move.name, select_entries(move.table)
        values = renamed.get(name) or [
            move.values[k] for k in selected_indices.get(name, range(move.size))
        ]
        sees = [moves[seen.name] for seen in move.sees]
        if isinstance(move, Choice):
            moves[name] = Choice(name, values, sees, entries, select_payoff(move.payoff))
        else:
            moves[name] = Chance(name, values, entries / entries.sum(-1, keepdims=True), sees)
    derived_model = Model(moves.values(), select_payoff(model.payoff), model.name)
    return derived_model.with_settings(**model.settings)


def is_symmetric(model: Model, names: Sequence[str]) -> bool:
    """Return True if permuting the values of the moves `names` alike leaves `model` unchanged."""
    order = list(range(model[names[0]].size))
    labels = {name: model[name].labels for name in names}
    reference = select_values(model, dict.fromkeys(names, order))
    # A rotation and a transposition generate every permutation.
    for permutation in (order[1:] + order[:1], order[1::-1] + order[2:]):
        permuted = select_values(model, dict.fromkeys(names, permutation))
        if select_values(permuted, labels=labels) != reference:
            return False
    return True

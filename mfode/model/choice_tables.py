"""Reading an array for each choice or weight table of a model, so that their labels agree."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from mfode.base.reading.coercion import is_table, read_array
from mfode.base.reading.labelled_array import LabelledArray, fold_label, is_numbering
from mfode.errors import InputError
from mfode.model.moves import Chance, Choice
from mfode.model.payoffs import Payoff
from mfode.model.weight_table import WeightTable

LabelsByMove = Mapping[str, Sequence[str]]


class ModelLike(Protocol):
    """The part of `Model`, which imports this module, that is needed here."""

    @property
    def chances(self) -> tuple[Chance, ...]: ...

    @property
    def choices(self) -> tuple[Choice, ...]: ...

    @property
    def weight_tables(self) -> dict[str, WeightTable]: ...

    @property
    def payoffs(self) -> dict[str, Payoff]: ...

    @property
    def table_labels(self) -> dict[str, Sequence[str]]: ...


def read_choice_tables(
    model: ModelLike,
    sources: Mapping[str, Any],
    argument_name: str,
    value_column: str = "probability",
) -> tuple[dict[str, Any], LabelsByMove]:
    """Replace each labelled table in `sources`, by choice, with its entries in the model's order.

    A move that is only numbered takes its labels from the first table that has some, and later
    tables must match them. The labels of every move are returned too.
    """
    labels = dict(model.table_labels)
    arrays = dict(sources)
    for choice in (choice for choice in model.choices if is_table(sources.get(choice.name))):
        name = f"{choice.name} in {argument_name}"
        axes: dict[str, Any] = {move: labels[move] for move in choice.dims}
        table = read_array(sources[choice.name], name, axes | {choice.name: None}, value_column)
        if choice is model.choices[-1]:
            state = find_named_state(model, {**labels, choice.name: table.labels[-1] or ()})
            axes[choice.name] = labels[state or choice.name]
        table = read_array(table, name, axes, value_column)
        arrays[choice.name] = _reshape_entries(table, choice, name)
        moves = choice.dims if len(table.labels) == len(choice.dims) else [choice.name]
        axis_labels = zip(moves, table.labels[-len(moves) :], strict=True)
        labels |= {move: move_labels for move, move_labels in axis_labels if move_labels}
    return arrays, labels


def read_weight_tables(
    model: ModelLike,
    sources: Mapping[str, Any],
    argument_name: str,
    value_column: str = "probability",
) -> tuple[dict[str, Any], LabelsByMove]:
    """Do as `read_choice_tables` does, for `sources` by the names of the weight tables."""
    shared_tables = {c.weights.name: c.weights for c in model.choices if c.is_shared}
    own_sources = {name: source for name, source in sources.items() if name not in shared_tables}
    arrays, own_labels = read_choice_tables(model, own_sources, argument_name, value_column)
    arrays, labels = {**sources, **arrays}, dict(own_labels)
    for table in (table for table in shared_tables.values() if is_table(sources.get(table.name))):
        name = f"{table.name} in {argument_name}"
        axes = {move: labels[move] for move in table.dims}
        given = read_array(sources[table.name], name, axes, value_column)
        if len(given.labels) == len(table.dims):
            _adopt_axis_labels(model, table, given, labels)
            axes = {move: labels[move] for move in table.dims}
            given = read_array(given, name, axes, value_column)
        arrays[table.name] = _reshape_entries(given, table, name)
    return arrays, labels


def _adopt_axis_labels(
    model: ModelLike, table: WeightTable, given: LabelledArray, labels: dict[str, Sequence[str]]
) -> None:
    """Give the numbered moves on each axis of `table` one order of labels, from the first with any.

    A move can index two axes, as the callee of a network does, and then they must agree.
    """
    uses = [choice.subscripts for choice in model.choices if choice.weights is table]
    for moves, size, given_labels in zip(
        zip(*uses, strict=True), table.shape, given.labels, strict=True
    ):
        moves = tuple(move for move in moves if len(labels[move]) == size)
        candidates = [*(labels[move] for move in moves), given_labels or ()]
        named = [names for names in candidates if len(names) == size and not is_numbering(names)]
        labels |= {move: named[0] for move in moves if named and is_numbering(labels[move])}


def _reshape_entries(table: LabelledArray, owner: Choice | WeightTable, name: str) -> Any:
    """Return the entries of `table` with the axes of `owner`, of which rows may join several."""
    shape = owner.shape
    if table.shape == (math.prod(shape[:-1]), shape[-1]):
        return table.entries.reshape(shape)
    if table.shape[-len(shape) :] != shape:
        raise InputError(
            f"{name} must have the shape {shape}, by {', '.join(owner.dims)}, not {table.shape}"
        )
    return table.entries


def find_named_state(model: ModelLike, labels: LabelsByMove) -> str | None:
    """Return the chance move whose values the last choice names, if there is one.

    The two are numbered alike, and either share a label or are paid only for being equal.
    """
    act = model.choices[-1]
    for state in (move for move in model.chances if move.labels == act.labels):
        state_labels, act_labels = (
            set(map(fold_label, labels.get(move.name, ()))) for move in (state, act)
        )
        rewards_only_matches = any(
            {*factor.moves} == {state.name, act.name}
            and np.array_equal(factor.where(lambda payoff: payoff != 0), np.eye(act.size))
            for factor in model.payoffs[act.name].factors
        )
        if rewards_only_matches or state_labels & act_labels:
            return state.name
    return None

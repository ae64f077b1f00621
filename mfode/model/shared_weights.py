"""Binding the choices of a model to the weight tables that they share."""

import itertools
import reprlib
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from mfode.base.reading.labelled_array import is_numbering
from mfode.errors import InputError
from mfode.model.moves import Choice, Move, bind_choice
from mfode.model.tables import NumberTable, read_weights
from mfode.model.weight_table import WeightTable, bind_table

Indices = NDArray[np.intp]


def bind_shared_tables(moves: Mapping[str, Move]) -> dict[str, Move]:
    """Return `moves`, in which each choice with ``weights=`` knows its entries of its table."""
    users: dict[str, list[Choice]] = {}
    for move in moves.values():
        if isinstance(move, Choice) and move.is_shared:
            users.setdefault(move.weights.name, []).append(move)
    bound_moves = dict(moves)
    for name, choices in users.items():
        if name in moves and moves[name] not in choices:
            raise InputError(f"a weight table and a move are both named {name!r}: rename one")
        bound_moves |= {choice.name: choice for choice in _bind_choices(name, choices, moves)}
    return bound_moves


def _bind_choices(name: str, choices: Sequence[Choice], moves: Mapping[str, Move]) -> list[Choice]:
    first = choices[0]
    for choice in choices:
        if len(choice.subscripts) != len(first.subscripts):
            raise InputError(
                f"mismatched axes of {name}: {first.name} gives it {len(first.subscripts)} "
                f"subscripts, and {choice.name} gives it {len(choice.subscripts)}"
            )
    moves_by_axis = [
        [moves[subscript] for subscript in subscripts]
        for subscripts in zip(*(choice.subscripts for choice in choices), strict=True)
    ]
    axis_moves = _choose_axis_moves(name, moves_by_axis)
    axes = {move.name: move.labels for move in axis_moves}
    entry_indices = [_index_entries(choice, axis_moves, moves) for choice in choices]
    initials = {
        read_weights(table.initial, f"the initial weights of {name}", axes, "initial")
        for table in {choice.weights for choice in choices}
    }
    if len(initials) > 1:
        raise InputError(f"two weight tables are both named {name!r}: rename one")
    table = bind_table(name, axes, _forbid_unused_entries(initials.pop(), entry_indices))
    return [
        bind_choice(choice, table, indices)
        for choice, indices in zip(choices, entry_indices, strict=True)
    ]


def _choose_axis_moves(name: str, moves_by_axis: Sequence[Sequence[Move]]) -> tuple[Move, ...]:
    """Return for each axis a move that has all its values, with no move on two axes."""
    candidates = [
        dict.fromkeys(move for move in moves if move.size == max(m.size for m in moves))
        for moves in moves_by_axis
    ]
    for axis_moves in itertools.product(*candidates):
        if len(set(axis_moves)) == len(axis_moves):
            return axis_moves
    raise InputError(
        f"mismatched axes of {name}: one move alone has all the values of two of its axes"
    )


def _index_entries(
    choice: Choice, axis_moves: Sequence[Move], moves: Mapping[str, Move]
) -> Indices:
    """Return the index in the flattened table of each entry ``[observed moves..., option]``."""
    table: WeightTable = choice.weights
    positions = [
        _locate_values(table.name, moves[subscript], axis_move)
        for subscript, axis_move in zip(choice.subscripts, axis_moves, strict=True)
    ]
    indices = np.ravel_multi_index(np.ix_(*positions), [move.size for move in axis_moves])
    return np.ascontiguousarray(
        np.transpose(indices, [choice.subscripts.index(dim) for dim in choice.dims])
    )


def _locate_values(table_name: str, move: Move, axis_move: Move) -> Indices:
    """Return the position of each value of `move` along the axis of `axis_move`.

    Values are matched by name. Two moves of one size that have no name in common, or of which one
    is only numbered, are matched in order.
    """
    prefix = f"mismatched axes of {table_name}: {move.name} and {axis_move.name} index one axis"
    if move.size < axis_move.size and not isinstance(move, Choice):
        raise InputError(
            f"{prefix}, but have {move.size:,} and {axis_move.size:,} values; only a choice can "
            "use part of an axis"
        )
    positions = {label: position for position, label in enumerate(axis_move.labels)}
    common_labels = positions.keys() & move.labels
    if len(common_labels) == move.size:
        return np.array([positions[label] for label in move.labels])
    is_numbered = is_numbering(move.labels) or is_numbering(axis_move.labels)
    if move.size == axis_move.size and (is_numbered or not common_labels):
        return np.arange(move.size)
    raise InputError(
        f"{prefix}, but the values {reprlib.repr(move.labels)} are not among "
        f"{reprlib.repr(axis_move.labels)}: give both moves the same names"
    )


def _forbid_unused_entries(initial: NumberTable, entry_indices: Sequence[Indices]) -> NumberTable:
    is_used = np.zeros(initial.shape, bool)
    for indices in entry_indices:
        is_used.flat[indices] = True
    if is_used.all():
        return initial
    entries = initial.exact.copy()
    entries[~is_used] = Fraction(0)
    return NumberTable.from_entries(initial.moves, entries)

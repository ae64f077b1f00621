"""Patterns of options in a `Model`, up to relabelling.

A *pattern* gives a small integer to each option of each urn, such as 1 where it is used. A
*relabelling* permutes the values of each move so as to preserve the probabilities, the payoffs and
the forbidden options. It permutes alike the moves that index one axis of a shared weight table, and
never exchanges two moves. Interchangeable invented options count only if a pattern uses them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.graphs.canonical import Colours, compute_canonical_labelling
from mfode.model.model import Model, list_inventing_choices
from mfode.model.tables import check_entry_count

Pattern = Mapping[str, NDArray[Any]]
# The moves of a table, and its entries as integers.
CodedTable = tuple[tuple[str, ...], NDArray[Any]]


@dataclass(frozen=True)
class PatternClass:
    """A class of patterns.

    Attributes
    ----------
    key : bytes
        Equal for two patterns of one model exactly when one is a relabelling of the other.
    copies : int
        The orbit size: the number of patterns in the class.
    """

    key: bytes
    copies: int


def classify_pattern(model: Model, pattern: Pattern) -> PatternClass:
    """Return the class of `pattern`, an array ``[observed..., option]`` for each choice."""
    tables = [(choice.dims, pattern[choice.name]) for choice in model.choices]
    sizes = {move.name: move.size for move in model.moves}
    for name in _list_interchangeable_inventions(model):
        tables, sizes[name] = _drop_unused_values(tables, name)
    model_encoding, relabelling_count = _encode_model(model, tuple(sizes.items()))
    if relabelling_count == 1:
        return PatternClass(b"".join(np.asarray(t, ">i4").tobytes() for _, t in tables), 1)
    labelling = compute_canonical_labelling(
        np.hstack([model_encoding, _encode_tables(sizes, tables, model_encoding.max() + 1)])
    )
    return PatternClass(labelling.form, relabelling_count // labelling.group_order)


def count_relabellings(model: Model) -> int:
    """Return the order of the model's group of relabellings."""
    return _encode_model(model, tuple((move.name, move.size) for move in model.moves))[1]


def list_invariant_tables(model: Model) -> list[CodedTable]:
    """Return the moves and the coded entries of each table that a relabelling must preserve."""
    payoffs = dict.fromkeys((model.payoff, *model.payoffs.values()))
    tables = [(move.dims, move.probabilities.codes) for move in model.chances]
    tables += [(choice.dims, choice.allowed.astype(np.intp)) for choice in model.choices]
    tables += [(factor.moves, factor.codes) for payoff in payoffs for factor in payoff.factors]
    tables += _list_axis_matchings(model)
    return [(moves, entries) for moves, entries in tables if entries.min() != entries.max()]


def _list_axis_matchings(model: Model) -> Iterator[CodedTable]:
    """Yield for two moves on one axis of a weight table which of their values are the same."""
    for choice in (choice for choice in model.choices if choice.is_shared):
        table = choice.weights
        for axis, (name, axis_name) in enumerate(zip(choice.subscripts, table.dims, strict=True)):
            if name != axis_name:
                shape = (model[name].size, table.shape[axis])
                check_entry_count(shape, f"for this operation, the matching of {name}'s values")
                index: Any = tuple(slice(None) if dim == name else 0 for dim in choice.dims)
                positions = np.unravel_index(choice.entry_indices[index], table.shape)[axis]
                yield (name, axis_name), np.eye(shape[1], dtype=np.intp)[positions]


@lru_cache(maxsize=16)
def _list_interchangeable_inventions(model: Model) -> list[str]:
    """Return the inventing choices on whose options no invariant table depends."""
    if not model.has_invention:
        return []
    constrained = {name for moves, _ in list_invariant_tables(model) for name in moves}
    return [c.name for c in list_inventing_choices(model) if c.name not in constrained]


def _drop_unused_values(tables: list[CodedTable], name: str) -> tuple[list[CodedTable], int]:
    """Return `tables` with only the values of move `name` that occur in them, and their number."""
    occurrences = [np.nonzero(table)[dims.index(name)] for dims, table in tables if name in dims]
    used = np.unique(np.concatenate(occurrences))
    return [
        (dims, table.take(used, dims.index(name)) if name in dims else table)
        for dims, table in tables
    ], len(used)


def compute_value_offsets(sizes: Mapping[str, int]) -> dict[str, int]:
    """Return the offset of each move's values, when those of all moves are concatenated."""
    return dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))


@lru_cache(maxsize=16)
def _encode_model(model: Model, sizes: tuple[tuple[str, int], ...]) -> tuple[Colours, int]:
    moves: list[CodedTable] = [((name,), np.zeros(size, int)) for name, size in sizes]
    matrix = _encode_tables(dict(sizes), moves + list_invariant_tables(model), 1)
    return matrix, compute_canonical_labelling(matrix).group_order


def _encode_tables(
    sizes: Mapping[str, int], tables: list[CodedTable], first_colour: int
) -> Colours:
    """Build a matrix with a row for each value of a move, and a column for each row of a table.

    A column marks the values that name the table's row, and holds its entries. Tables share no
    colour.
    """
    offsets = compute_value_offsets(sizes)
    blocks = []
    for table_index, (moves, entries) in enumerate(tables):
        *information_shape, size = entries.shape
        rows = entries.reshape(-1, size).astype(np.int64)
        block = np.zeros((sum(sizes.values()), len(rows)), np.int64)
        option_offset, columns = offsets[moves[-1]], np.arange(len(rows))
        block[option_offset : option_offset + size] = (
            first_colour + table_index + len(tables) * (rows.T + 1)
        )
        indices = np.indices(information_shape).reshape(len(information_shape), len(rows))
        for move, index in zip(moves, indices, strict=False):
            block[offsets[move] + index, columns] = first_colour + table_index
        blocks.append(block)
    return np.hstack(blocks)

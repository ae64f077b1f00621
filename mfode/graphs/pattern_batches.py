"""The classification of a batch of patterns.

A canonical form takes milliseconds, and thousands of runs may each have a pattern of their own. So
all are first relabelled together, by a hash-based order that is nearly canonical. Patterns that
then coincide, the model's own tables included, are certainly in one class. Those that differ in an
invariant certainly are not. Canonical forms decide the few that remain.
"""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.graphs.patterns import (
    Pattern,
    PatternClass,
    classify_pattern,
    compute_value_offsets,
    list_invariant_tables,
)
from mfode.model.model import Model

Hashes = NDArray[np.uint64]

_ENTRIES_PER_BLOCK = 2**18
_INVARIANT_STEP_COUNT = 6


@dataclass(frozen=True, eq=False)
class LazyPatternClass:
    """The class of the pattern `example`. Two are equal if their examples are in one class."""

    model: Model
    example: Pattern
    invariant: int

    @cached_property
    def canonical(self) -> PatternClass:
        """Its canonical form, and its orbit size."""
        return classify_pattern(self.model, self.example)

    def __hash__(self) -> int:
        return self.invariant

    def __eq__(self, other: object) -> bool:
        has_same_invariant = (
            isinstance(other, LazyPatternClass) and self.invariant == other.invariant
        )
        return self is other or (has_same_invariant and self.canonical == other.canonical)  # type: ignore[attr-defined]


class _Cells(NamedTuple):
    """The non-zero cells of one table, each with its trial, its indices and its entry."""

    moves: tuple[str, ...]
    trials: NDArray[np.intp]
    indices: tuple[NDArray[np.intp], ...]
    entries: NDArray[np.int64]


def group_patterns(model: Model, patterns: Pattern) -> dict[LazyPatternClass, NDArray[np.intp]]:
    """Group the trials by class, given a boolean array ``[trial, ...]`` for each choice."""
    count = len(next(iter(patterns.values())))
    model_tables = [
        (moves, np.where(t == _find_mode(t), 0, t + 1)) for moves, t in list_invariant_tables(model)
    ]
    cell_count = sum(np.count_nonzero(t) for _, t in model_tables)
    size = cell_count + sum(move.size for move in model.moves)
    trials_by_signature: dict[tuple[int, bytes], list[int]] = defaultdict(list)
    for first in range(0, count, step := max(1, _ENTRIES_PER_BLOCK // size)):
        block = [
            (choice.dims, patterns[choice.name][first : first + step]) for choice in model.choices
        ]
        trial_count = len(block[0][1])
        cells = [_find_nonzero_cells(moves, table) for moves, table in block]
        cells += [
            _repeat_cells(_find_nonzero_cells(moves, table[None]), trial_count)
            for moves, table in model_tables
        ]
        for trial, signature in enumerate(_compute_signatures(model, cells, trial_count), first):
            trials_by_signature[signature].append(trial)
    classes: dict[LazyPatternClass, list[int]] = defaultdict(list)
    for (invariant, _), members in trials_by_signature.items():
        example = {name: table[members[0]] for name, table in patterns.items()}
        classes[LazyPatternClass(model, example, invariant)] += members
    return {lazy_class: np.sort(members) for lazy_class, members in classes.items()}


def _find_mode(table: NDArray[Any]) -> int:
    return int(np.bincount(table.ravel()).argmax())


def _find_nonzero_cells(moves: tuple[str, ...], tables: NDArray[Any]) -> _Cells:
    trials, *indices = nonzero_indices = np.nonzero(tables)
    return _Cells(moves, trials, tuple(indices), tables[nonzero_indices].astype(np.int64))


def _repeat_cells(cells: _Cells, trial_count: int) -> _Cells:
    indices = tuple(np.tile(index, trial_count) for index in cells.indices)
    trial_indices = np.repeat(np.arange(trial_count), len(cells.entries))
    return _Cells(cells.moves, trial_indices, indices, np.tile(cells.entries, trial_count))


def _compute_signatures(
    model: Model, tables: list[_Cells], trial_count: int
) -> list[tuple[int, bytes]]:
    """Return each trial's invariant, and its cells serialised in its hash-based order."""
    invariants, colours = _compute_colours(model, tables, trial_count)
    starts = compute_value_offsets({move.name: move.size for move in model.moves})
    ranks = {
        move.name: colours[:, starts[move.name] :][:, : move.size].argsort().argsort()
        for move in model.moves
    }
    parts = []
    for table in tables:
        code = table.entries
        for move, index in zip(table.moves, table.indices, strict=True):
            code = code * model[move].size + ranks[move][table.trials, index]
        end_offsets = np.bincount(table.trials, minlength=trial_count).cumsum()
        parts.append([np.sort(part) for part in np.split(code, end_offsets[:-1])])
    separator = np.int64(0).tobytes()  # no cell has the code 0
    serialised = (
        separator.join(part.tobytes() for part in trial_parts)
        for trial_parts in zip(*parts, strict=True)
    )
    return list(zip(invariants.tolist(), serialised, strict=True))


def _compute_colours(model: Model, tables: list[_Cells], trial_count: int) -> tuple[Hashes, Hashes]:
    """Refine the values' colours to a fixed point, individualise one value, and repeat.

    The invariant sums the colours before any value is individualised.
    """
    sizes = [move.size for move in model.moves]
    starts = compute_value_offsets(dict(zip(model.names, sizes, strict=True)))
    colours = np.tile(np.repeat(np.arange(len(sizes), dtype=np.uint64), sizes), (trial_count, 1))
    cell_vertices = [
        [t.trials * sum(sizes) + starts[m] + p for m, p in zip(t.moves, t.indices, strict=True)]
        for t in tables
    ]

    def refine_colours(colours: Hashes) -> Hashes:
        vertex_hashes = colours.ravel() * np.uint64(3)
        for table_index, (table, vertices) in enumerate(zip(tables, cell_vertices, strict=True)):
            cell_hashes = (table.entries * len(tables) + table_index).astype(np.uint64)
            for vertex in vertices:
                cell_hashes = _hash_values(cell_hashes) + colours.ravel()[vertex]
            for vertex in vertices:
                np.add.at(vertex_hashes, vertex, _hash_values(cell_hashes))
        return _hash_values(vertex_hashes).reshape(colours.shape)

    for _ in range(_INVARIANT_STEP_COUNT):
        colours = refine_colours(colours)
    invariants, ties = colours.sum(axis=1), np.full(trial_count, -1)
    # Values in no cell, such as unused invented options, are interchangeable: any order serves.
    is_isolated = np.ones(colours.shape, bool)
    for vertex in itertools.chain(*cell_vertices):
        is_isolated.flat[vertex] = False
    colours += is_isolated * is_isolated.cumsum(axis=1, dtype=np.uint64)
    for _ in range(8 * sum(sizes)):
        # A finished trial keeps its colours, so that its order depends on it alone.
        colours = np.where((ties == 0)[:, None], colours, refine_colours(colours))
        ordered = np.sort(colours)
        is_tied = ordered[:, 1:] == ordered[:, :-1]
        stalled_trials = np.flatnonzero((is_tied.sum(axis=1) == ties) & (ties > 0))
        ties = is_tied.sum(axis=1)
        if not ties.any():
            break
        tied_hashes = ordered[stalled_trials, is_tied[stalled_trials].argmax(axis=1)]
        tied_vertices = (colours[stalled_trials] == tied_hashes[:, None]).argmax(axis=1)
        colours[stalled_trials, tied_vertices] += np.uint64(1)
    return invariants, colours


def _hash_values(numbers: Hashes) -> Hashes:
    numbers = (numbers ^ (numbers >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    return numbers ^ (numbers >> np.uint64(29))

"""The search for cores: connected supports that carry an equilibrium and repeat no twin.

With B = A/w, a support A carries an equilibrium exactly when B v = 1 and Bᵀu = 1 have positive
solutions. The components are independent, and repeating a row or column changes nothing, so
cores are all that has to be searched for.

Every column is one equation of Bᵀu = 1. A set of columns that fails it still fails it with more
columns, so the sets are grown one column at a time, all of one size together. B v = 1 is then
tested on those that are connected and repeat no row.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.equilibrium.linear.polytope import compute_total_and_rank
from mfode.equilibrium.linear.simplex_method import (
    Integers,
    has_positive_solution,
    narrow_dtype,
    to_integers,
)
from mfode.graphs.column_codes import Codes, ColumnCoding, find_min_row

_BATCH_SIZE = 1 << 14
_MAX_CHILDREN_PER_BATCH = 1 << 19
_REFINEMENT_COUNT = 2
_HASH_MULTIPLIER = np.uint32(0x9E3779B1)


class Core(NamedTuple):
    """A core, with each column as a mask over its own rows.

    An automorphism lists the images of the rows, and then of the columns, numbered after them.
    """

    row_types: tuple[int, ...]
    column_types: tuple[int, ...]
    masks: tuple[int, ...]
    H: Fraction
    rank: int
    automorphisms: list[list[int]]


def find_cores(coding: ColumnCoding, report_size: Callable[[int], None]) -> list[Core]:
    """Find each core once, up to exchanging twins, and report each number of columns done."""
    search = _CoreSearch(coding)
    forms: dict[tuple[int, ...], None] = {}
    column_sets = np.zeros((1, 0), dtype=np.int64)
    while len(column_sets) and column_sets.shape[1] < coding.width:
        column_sets = search.extend_sets(column_sets)
        for codes in search.filter_sets(
            column_sets, search.is_core_shaped, search.has_row_solution
        ):
            images = np.sort(coding.twin_relabellings[1][:, codes], axis=1)
            forms[find_min_row(images)] = None
        report_size(column_sets.shape[1])
    return [_build_core(coding, form) for form in forms]


class _CoreSearch:
    """Tests on sets of columns, given as arrays ``[set, column]`` of codes."""

    def __init__(self, coding: ColumnCoding) -> None:
        self.coding = coding
        type_count = len(coding.column_twins)
        self.types = np.repeat(np.arange(type_count), 1 << coding.height)
        self.bits = np.tile(coding.bits, (type_count, 1))
        self.capacity = np.array([len(twins) for twins in coding.column_twins])[self.types]
        # Columns join a set in this order, which is invariant under exchanges of twins.
        self.order = self.types * (coding.height + 1) + self.bits.sum(axis=1)

        # Two columns of B cannot both give 1 if one is nowhere larger and somewhere smaller.
        sizes = self.bits * (coding.colours.max() + 1 - coding.colours.T[self.types])
        below = (sizes[:, None] <= sizes[None, :]).all(axis=2)
        self.compatible = (below == below.T) & ~np.eye(len(sizes), dtype=bool)

        inverses = [[1 / weight for weight in row] for row in coding.weights]
        self.row_equations = _build_equations(inverses)
        self.column_equations = _build_equations(list(zip(*inverses, strict=True)))

    def extend_sets(self, column_sets: Codes) -> Codes:
        """Extend each set by every column that may lead to a core."""
        is_last = column_sets.shape[1] + 1 == self.coding.width
        batches = []
        for parents in _iterate_batches(column_sets, _MAX_CHILDREN_PER_BATCH // len(self.types)):
            children = self._generate_children(parents)
            if is_last:
                children = self.filter_sets(children, self.is_core_shaped)
            batches += [
                self._sort_twin_rows(batch) for batch in _iterate_batches(children, _BATCH_SIZE)
            ]
        extended_sets = np.concatenate(
            [np.zeros((0, column_sets.shape[1] + 1), np.int64), *batches]
        )
        return self.filter_sets(_deduplicate_rows(extended_sets), self.has_column_solution)

    def filter_sets(
        self, column_sets: Codes, *predicates: Callable[[Codes], NDArray[np.bool_]]
    ) -> Codes:
        """Return the sets that pass every test."""
        for predicate in predicates:
            if len(column_sets):
                passed = [predicate(batch) for batch in _iterate_batches(column_sets, _BATCH_SIZE)]
                column_sets = column_sets[np.concatenate(passed)]
        return column_sets

    def is_core_shaped(self, column_sets: Codes) -> NDArray[np.bool_]:
        """Return whether each set is connected, and no used row lies within one of its twins."""
        masks = column_sets & self.coding.full_mask
        reached = masks[:, 0].copy()
        for _ in range(min(masks.shape[1], self.coding.height) - 1):
            for column in masks.T:
                reached |= column * (column & reached != 0)
        passed = reached == np.bitwise_or.reduce(masks, axis=1)
        for row, twin_type in enumerate(self.coding.row_types):
            is_used = masks >> row & 1 == 1
            always_with_row = np.bitwise_and.reduce(np.where(is_used, masks, -1), axis=1)
            twins = sum(1 << twin for twin in self.coding.row_twins[twin_type] if twin != row)
            passed &= (always_with_row & twins == 0) | (always_with_row == -1)
        return passed

    def has_column_solution(self, column_sets: Codes) -> NDArray[np.bool_]:
        """Return whether Bᵀu = 1 has a positive solution."""
        equations = self.column_equations[self.types[column_sets]]
        equations[:, :, :-1] *= self.bits[column_sets]
        return has_positive_solution(equations)

    def has_row_solution(self, column_sets: Codes) -> NDArray[np.bool_]:
        """Return whether B v = 1 has a positive solution, on the rows that are used."""
        edges = self.bits[column_sets]
        present = np.concatenate([edges, edges.max(axis=1, keepdims=True)], axis=1)
        variables = np.pad(self.types[column_sets], ((0, 0), (0, 1)), constant_values=-1)
        return has_positive_solution((self.row_equations.T[variables] * present).mT)

    def _generate_children(self, parents: Codes) -> Codes:
        allowed = np.tile(self.bits.any(axis=1), (len(parents), 1))
        used = np.zeros(allowed.shape, dtype=np.int8)
        for codes in parents.T:
            allowed &= self.compatible[codes] & (self.order[codes, None] <= self.order)
            used += self.types[codes, None] == self.types
        positions, codes = np.nonzero(allowed & (used < self.capacity))
        return np.column_stack([parents[positions], codes])

    def _sort_twin_rows(self, column_sets: Codes) -> Codes:
        """Sort twin rows by a hash of their neighbourhoods, so that most relabellings coincide.

        This only saves work: what it fails to merge, the canonical form merges later.
        """
        if len(self.coding.row_twins) == self.coding.height:
            return np.sort(column_sets, axis=1)
        edges = self.bits.astype(np.uint32).T[:, column_sets.T]  # [row, column, set]
        column_hashes = _hash_values(self.order[column_sets.T].astype(np.uint32))
        row_types = self.coding.row_types.astype(np.uint32)[:, None]
        for _ in range(_REFINEMENT_COUNT):
            row_hashes = _hash_values(
                (edges * column_hashes).sum(axis=1, dtype=np.uint32) + row_types
            )
            column_hashes += _hash_values(
                (edges * row_hashes[:, None]).sum(axis=0, dtype=np.uint32)
            )
        row_hashes += (edges * column_hashes).sum(axis=1, dtype=np.uint32)
        row_indices = np.empty(row_hashes.shape, dtype=np.uint32)
        for twins in map(np.array, self.coding.row_twins):
            row_indices[twins] = twins[
                row_hashes[twins].argsort(axis=0, kind="stable").argsort(axis=0)
            ]
        masks = (edges << row_indices[:, None]).sum(axis=0, dtype=np.uint32).T
        return np.sort(column_sets & ~self.coding.full_mask | masks, axis=1)


def _build_equations(coefficients: list[Any]) -> Integers:
    """Return [B | −1] in small integers. Scaling a variable preserves its sign."""
    system = np.array([[*row, Fraction(-1)] for row in coefficients])

    def scale_rows(matrix: NDArray[Any]) -> Integers:
        return np.array(to_integers(matrix.tolist()), dtype=object)

    rows_first = scale_rows(scale_rows(system).T).T
    columns_first = scale_rows(scale_rows(system.T).T)
    return narrow_dtype(min(rows_first, columns_first, key=lambda matrix: abs(matrix).sum()))


def _hash_values(values: NDArray[np.uint32]) -> NDArray[np.uint32]:
    mixed = (values + np.uint32(1)) * _HASH_MULTIPLIER
    return (mixed ^ mixed >> np.uint32(15)) * _HASH_MULTIPLIER


def _iterate_batches(column_sets: Codes, size: int) -> Iterator[Codes]:
    return (column_sets[start : start + size] for start in range(0, len(column_sets), size))


def _deduplicate_rows(rows: Codes) -> Codes:
    packed = np.ascontiguousarray(rows, dtype=np.uint16)
    keys = packed.view(np.dtype((np.void, packed.itemsize * packed.shape[1]))).ravel()
    return np.unique(keys).view(np.uint16).reshape(-1, rows.shape[1]).astype(np.int64)


def _build_core(coding: ColumnCoding, form: tuple[int, ...]) -> Core:
    codes = np.array(form)
    edges = coding.bits[codes & coding.full_mask]
    rows = np.flatnonzero(edges.any(axis=0))
    column_types = (codes >> coding.height).tolist()

    row_images, code_images = coding.twin_relabellings
    stabiliser = np.arange(len(row_images))
    is_member = np.bincount(codes, minlength=code_images.shape[1]) > 0
    for code in form:
        stabiliser = stabiliser[is_member[code_images[stabiliser, code]]]
    images = np.hstack(
        [
            rows.searchsorted(row_images[stabiliser][:, rows]),
            codes.searchsorted(code_images[stabiliser][:, codes]) + len(rows),
        ]
    )
    weights = [
        [coding.weights[row][twin_type] if has_edge[row] else None for row in rows.tolist()]
        for twin_type, has_edge in zip(column_types, edges.tolist(), strict=True)
    ]
    return Core(
        tuple(coding.row_types[rows].tolist()),
        tuple(column_types),
        tuple((edges[:, rows] @ (1 << np.arange(len(rows)))).tolist()),
        *compute_total_and_rank(weights),
        list(map(list, dict.fromkeys(map(tuple, images.tolist())))),
    )

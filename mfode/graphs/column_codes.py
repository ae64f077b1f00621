"""Supports with few rows, each column written as a number, and all their relabellings at once.

The *rows* are the states or the signals, whichever are fewer, and the *columns* are the others.
Rows or columns that w does not distinguish are twins, and have one *type*. A column of a support is
a set of rows, held in the bits of its *mask*; its *code* is ``type << height | mask``. Exchanging
twin columns only reorders the codes. So the least sorted list of codes, over the permutations of
the rows that preserve w, is a canonical form of the support. At the sizes of a census this form
is found much faster than by `compute_canonical_labelling`, which needs no permutation list.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from mfode.graphs.supports import SupportRows
from mfode.graphs.symmetry import get_symmetry_group
from mfode.model.game import Game

Codes = NDArray[np.int64]


class ColumnCoding:
    """The rows, the types of column, and the relabellings that preserve w.

    Attributes
    ----------
    transposed : bool
        Whether the rows are the signals.
    row_twins, column_twins : tuple of tuple of int
        The indices of each type.
    row_types : ndarray of int
        The type of each row.
    weights : list of list of Fraction
        w, for each row and each type of column.
    colours : ndarray of int
        The ranks of `weights`.
    """

    def __init__(self, game: Game) -> None:
        group = get_symmetry_group(game)
        states, signals = game.shape
        # Twin columns save the most work, so a square game has the side with more types as rows.
        self.transposed = (signals, len(group.state_twins)) < (states, len(group.signal_twins))
        self.height, self.width = sorted(game.shape)
        sides = (group.state_twins, group.signal_twins)
        self.row_twins, self.column_twins = sides[::-1] if self.transposed else sides
        types = np.array(group.state_types), np.array(group.signal_types)
        self.row_types, self._column_types = types[::-1] if self.transposed else types
        representatives = [twins[0] for twins in self.column_twins]
        w = list(zip(*game.w, strict=True)) if self.transposed else game.w
        self.weights: list[list[Fraction]] = [
            [row[first] for first in representatives] for row in w
        ]
        self.colours = (group.colours.T if self.transposed else group.colours)[:, representatives]
        self.full_mask = (1 << self.height) - 1
        self.bits = (np.arange(1 << self.height)[:, None] >> np.arange(self.height)) & 1

    @cached_property
    def relabellings(self) -> tuple[NDArray[np.int64], Codes]:
        """For each row permutation that preserves w: the images of the rows and codes."""
        sizes = [len(twins) for twins in self.column_twins]
        columns = list(zip(self.colours.T.tolist(), sizes, strict=True))
        type_by_column = {
            (*colours, size): twin_type for twin_type, (colours, size) in enumerate(columns)
        }
        orders, type_images = [], []
        for order in permutations(range(self.height)):
            images = [
                type_by_column.get((*(colours[row] for row in order), size))
                for colours, size in columns
            ]
            if None not in images:
                orders.append(order)
                type_images.append(images)
        row_images = np.argsort(orders, axis=1)
        mask_images = (1 << row_images) @ self.bits.T
        code_images = np.array(type_images)[:, :, None] << self.height | mask_images[:, None, :]
        return row_images, code_images.reshape(len(orders), -1)

    @cached_property
    def twin_relabellings(self) -> tuple[NDArray[np.int64], Codes]:
        """Those of the `relabellings` that only exchange twins."""
        row_images, code_images = self.relabellings
        keeps_types = (self.row_types[row_images] == self.row_types).all(axis=1)
        return row_images[keeps_types], code_images[keeps_types]

    @property
    def is_coupled(self) -> bool:
        """Whether some relabelling does more than exchange twins."""
        return len(self.twin_relabellings[0]) < len(self.relabellings[0])

    def compute_canonical_form(self, support: SupportRows) -> tuple[int, ...]:
        """Return a key that two supports share exactly when a relabelling maps one to the other."""
        return find_min_row(self._compute_images(support))

    def iterate_orbit(self, support: SupportRows) -> Iterator[SupportRows]:
        """Yield every relabelling of a support once."""
        for image in np.unique(self._compute_images(support), axis=0).tolist():
            yield from self._iterate_assignments(image, [0] * self.width)

    def build_support(self, masks: Sequence[int]) -> SupportRows:
        """Return the support, with states as rows, that has these masks in its columns."""
        columns = [self._bit_tuples[mask] for mask in masks]
        return tuple(columns if self.transposed else zip(*columns, strict=True))

    @cached_property
    def _bit_tuples(self) -> list[tuple[int, ...]]:
        return list(map(tuple, self.bits.tolist()))

    def _compute_images(self, support: SupportRows) -> Codes:
        columns = np.array(support) if self.transposed else np.array(support).T
        codes = self._column_types << self.height | columns @ (1 << np.arange(self.height))
        return np.sort(self.relabellings[1][:, codes], axis=1)

    def _iterate_assignments(self, codes: list[int], masks: list[int]) -> Iterator[SupportRows]:
        """Yield each assignment of the sorted `codes` to the columns that respects their types."""
        column_indices = [column for twins in self.column_twins for column in twins]
        end_offsets = np.cumsum([len(twins) for twins in self.column_twins]).tolist()
        spans = list(zip([0, *end_offsets], end_offsets, strict=False))
        while True:
            for column, code in zip(column_indices, codes, strict=True):
                masks[column] = code & self.full_mask
            yield self.build_support(masks)
            if not any(_advance_permutation(codes, start, stop) for start, stop in spans):
                return


@lru_cache(maxsize=4)
def get_column_coding(game: Game) -> ColumnCoding:
    """Return the cached column coding of `game`."""
    return ColumnCoding(game)


def find_min_row(rows: Codes) -> tuple[int, ...]:
    """Return the lexicographically smallest row."""
    candidate_indices = np.arange(len(rows))
    for column in rows.T:
        entries = column[candidate_indices]
        candidate_indices = candidate_indices[entries == entries.min()]
    return tuple(rows[candidate_indices[0]].tolist())


def _advance_permutation(items: list[int], start: int, stop: int) -> bool:
    """Advance a slice to its next permutation; after the last, reset it and return False."""
    pivot_index = next((k for k in range(stop - 2, start - 1, -1) if items[k] < items[k + 1]), None)
    if pivot_index is not None:
        successor_index = next(
            k for k in range(stop - 1, pivot_index, -1) if items[k] > items[pivot_index]
        )
        items[pivot_index], items[successor_index] = items[successor_index], items[pivot_index]
        start = pivot_index + 1
    items[start:stop] = reversed(items[start:stop])
    return pivot_index is not None

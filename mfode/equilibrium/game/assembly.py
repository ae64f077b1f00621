"""The assembly of cores into all the supports that carry an equilibrium.

A *piece* is a core with each row and column repeated some number of times. A support is a
multiset of pieces that together use no more twins of each type than the game has. Up to
exchanging twins, two pieces are equal only if an automorphism of their core maps one list of
repeats to the other, so no class arises twice and its size follows by counting automorphisms.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import combinations, combinations_with_replacement, groupby, pairwise, product
from math import factorial, perm, prod
from operator import itemgetter
from typing import NamedTuple

from mfode.equilibrium.game.cores import Core
from mfode.graphs.column_codes import ColumnCoding
from mfode.graphs.supports import SupportRows

# The twins that are used or remaining: a count for each type of row, then for each type of column.
Usage = tuple[int, ...]


class Piece(NamedTuple):
    """A core, the repeats of its rows and then its columns, and the order of its group."""

    core: Core
    repeats: tuple[int, ...]
    group_order: int


class SupportClass(NamedTuple):
    """A class of supports: a representative, and its invariants."""

    support: SupportRows
    H: Fraction
    rank: int
    component_count: int
    copies: int


def assemble_supports(
    coding: ColumnCoding, cores: Sequence[Core], *, on_boundary: bool
) -> list[SupportClass]:
    """List the classes with an empty row or column, or those with none."""
    assembler = _SupportAssembler(coding, on_boundary)
    pieces: dict[Usage, list[Piece]] = defaultdict(list)
    for core in cores:
        for usage, piece in assembler.iterate_pieces(core):
            pieces[usage].append(piece)

    classes = []
    for usages in assembler.iterate_usage_multisets(list(pieces)):
        choices = [
            combinations_with_replacement(pieces[usage], len(list(repeat_run)))
            for usage, repeat_run in groupby(usages)
        ]
        placement_count = prod(map(perm, assembler.capacity, map(sum, zip(*usages, strict=True))))
        classes += [
            assembler.join_pieces(sum(choice, ()), placement_count) for choice in product(*choices)
        ]
    return _merge_coupled_classes(coding, classes) if coding.is_coupled else classes


class _SupportAssembler:
    def __init__(self, coding: ColumnCoding, on_boundary: bool) -> None:
        self.coding = coding
        self.on_boundary = on_boundary
        self.twins = coding.row_twins + coding.column_twins
        self.capacity = tuple(map(len, self.twins))
        self.row_type_count = len(coding.row_twins)

    def iterate_pieces(self, core: Core) -> Iterator[tuple[Usage, Piece]]:
        """Yield the pieces made from a core that could be part of a support."""
        types = self._get_vertex_types(core)
        distinct_types = sorted(set(types))
        by_type = sorted(range(len(types)), key=types.__getitem__)
        to_vertex_order = itemgetter(*sorted(range(len(types)), key=by_type.__getitem__))
        automorphisms = [itemgetter(*images) for images in core.automorphisms]
        for totals in product(
            *(
                range(types.count(twin_type), self.capacity[twin_type] + 1)
                for twin_type in distinct_types
            )
        ):
            used = dict(zip(distinct_types, totals, strict=True))
            usage = tuple(used.get(twin_type, 0) for twin_type in range(len(self.capacity)))
            if not self._is_completable(usage):
                continue
            seen: set[tuple[int, ...]] = set()
            for compositions in product(
                *(
                    _list_compositions(used[twin_type], types.count(twin_type))
                    for twin_type in distinct_types
                )
            ):
                repeats = to_vertex_order(sum(compositions, ()))
                if repeats not in seen:
                    orbit = {automorphism(repeats) for automorphism in automorphisms}
                    seen |= orbit
                    group_order = len(automorphisms) // len(orbit) * prod(map(factorial, repeats))
                    yield usage, Piece(core, repeats, group_order)

    def iterate_usage_multisets(self, usages: list[Usage]) -> Iterator[tuple[Usage, ...]]:
        """Yield each multiset of usages that uses every twin, or on the boundary not all."""
        split = self.row_type_count
        by_rows: dict[Usage, list[Usage]] = defaultdict(list)
        for usage in sorted(usages):
            by_rows[usage[:split]].append(usage)
        usage_set = set(usages)

        def extend_multiset(
            chosen: tuple[Usage, ...], remaining: Usage
        ) -> Iterator[tuple[Usage, ...]]:
            if chosen and any(remaining) == self.on_boundary:
                yield chosen
            min_usage = chosen[-1] if chosen else ()
            for rows, candidates in by_rows.items():
                if rows < min_usage[:split] or not _is_within_capacity(rows, remaining):
                    continue
                if rows == remaining[:split] and not self.on_boundary:
                    candidates = [remaining] if remaining in usage_set else []
                for usage in candidates:
                    if usage >= min_usage and _is_within_capacity(usage, remaining):
                        next_remaining = tuple(map(int.__sub__, remaining, usage))
                        yield from extend_multiset((*chosen, usage), next_remaining)

        return extend_multiset((), self.capacity)

    def join_pieces(self, pieces: tuple[Piece, ...], placement_count: int) -> SupportClass:
        """Combine `pieces` block-diagonally, on the first unused twins."""
        used_counts = [0] * len(self.capacity)
        masks = [0] * self.coding.width
        group_order, repeat_run = 1, 0
        for position, piece in enumerate(pieces):
            repeat_run = repeat_run + 1 if position and piece is pieces[position - 1] else 1
            group_order *= piece.group_order * repeat_run
            twin_indices = []
            for twin_type, count in zip(
                self._get_vertex_types(piece.core), piece.repeats, strict=True
            ):
                twin_indices.append(
                    self.twins[twin_type][used_counts[twin_type] : used_counts[twin_type] + count]
                )
                used_counts[twin_type] += count
            height = len(piece.core.row_types)
            row_masks = [sum(1 << row for row in rows) for rows in twin_indices[:height]]
            for core_mask, columns in zip(piece.core.masks, twin_indices[height:], strict=True):
                mask = sum(rows for bit, rows in enumerate(row_masks) if core_mask >> bit & 1)
                for column in columns:
                    masks[column] = mask
        return SupportClass(
            self.coding.build_support(masks),
            sum((piece.core.H for piece in pieces[1:]), pieces[0].core.H),
            sum(piece.core.rank for piece in pieces),
            len(pieces),
            placement_count // group_order,
        )

    def _get_vertex_types(self, core: Core) -> list[int]:
        return [
            *core.row_types,
            *(self.row_type_count + twin_type for twin_type in core.column_types),
        ]

    def _is_completable(self, usage: Usage) -> bool:
        uses_all_rows = sum(usage[: self.row_type_count]) == self.coding.height
        uses_all_columns = sum(usage[self.row_type_count :]) == self.coding.width
        return self.on_boundary or uses_all_rows == uses_all_columns


def _is_within_capacity(usage: Usage, capacity: Usage) -> bool:
    return all(map(int.__le__, usage, capacity))


@cache
def _list_compositions(total: int, part_count: int) -> list[tuple[int, ...]]:
    """List the compositions of `total` into `part_count` positive parts."""
    return [
        tuple(stop - start for start, stop in pairwise((0, *cuts, total)))
        for cuts in combinations(range(1, total), part_count - 1)
    ]


def _merge_coupled_classes(coding: ColumnCoding, classes: list[SupportClass]) -> list[SupportClass]:
    """Merge the classes that only a joint relabelling of rows and columns exchanges."""
    merged: dict[tuple[int, ...], SupportClass] = {}
    for support_class in sorted(classes):
        form = coding.compute_canonical_form(support_class.support)
        earlier_copies = merged[form].copies if form in merged else 0
        merged[form] = support_class._replace(copies=support_class.copies + earlier_copies)
    return list(merged.values())

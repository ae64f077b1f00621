"""The graphs with (P), counted and numbered by formula, for a game with constant w.

Such a graph with d stars has H = d w. Suppose that a of the stars have one state, and b = d − a
are bottlenecks. Choose the a states and the b signals at their centres. Then share the other
n − b signals among the a states, at least one each, and the other m − a states among the b
signals, at least two each.

Up to relabelling only the sizes of the stars matter. With one state and one signal given to each
star, n − d signals are left to form synonyms, and m − d states to form bottlenecks in the others.
"""

from abc import ABC, abstractmethod
from bisect import bisect_right
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from math import comb

from mfode.errors import LimitError
from mfode.graphs.classes import GraphClass, build_class_from_types
from mfode.graphs.combinatorics import BoxAssignments, Partitions, split_by_rank
from mfode.graphs.supports import Star
from mfode.model.game import Game

# The tables hold about m n numbers, whose length grows with the longer side.
MAX_TABLE_SIZE = 1000**3


class _StarCountEnumeration(ABC):
    """Objects in order of their number of stars, descending, and then in blocks."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._state_count, self._signal_count = game.shape
        self._star_counts = range(min(game.shape), 0, -1)
        self._block_starts: dict[int, list[int]] = {}

    @abstractmethod
    def _compute_block_size(self, star_count: int, block: int) -> int: ...

    @cached_property
    def count_by_H(self) -> dict[Fraction, int]:
        return {
            star_count * self._game.w[0][0]: sum(self._list_block_sizes(star_count))
            for star_count in self._star_counts
        }

    @property
    def count(self) -> int:
        return self._starts[-1]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(self.count_by_H.values())]

    def _list_block_sizes(self, star_count: int) -> list[int]:
        return [self._compute_block_size(star_count, block) for block in range(star_count + 1)]

    def _locate_rank(self, rank: int) -> tuple[int, int, int]:
        """Return the number of stars, the block, and the rank within the block."""
        index = bisect_right(self._starts, rank) - 1
        star_count = self._star_counts[index]
        rank -= self._starts[index]
        if star_count not in self._block_starts:
            self._block_starts[star_count] = [0, *accumulate(self._list_block_sizes(star_count))]
        block = bisect_right(self._block_starts[star_count], rank) - 1
        return star_count, block, rank - self._block_starts[star_count][block]


class LabelledForests(_StarCountEnumeration):
    """The labelled graphs. A block has a given number of bottlenecks."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        if self._state_count * self._signal_count * max(game.shape) > MAX_TABLE_SIZE:
            raise LimitError(
                f"the labelled stable graphs of a {game.size} game exceed the size limit: the "
                "maximum is that of 1000×1000. Their classes, in .classes, have no such limit"
            )
        self._synonyms = BoxAssignments(self._signal_count, self._state_count, min_size=1)
        self._bottlenecks = BoxAssignments(self._state_count, self._signal_count, min_size=2)
        self._state_subsets = [comb(self._state_count, size) for size in range(min(game.shape) + 1)]
        self._signal_subsets = [
            comb(self._signal_count, size) for size in range(min(game.shape) + 1)
        ]

    def _count_choices(self, star_count: int, bottlenecks: int) -> tuple[int, int, int, int]:
        centre_state_count = star_count - bottlenecks
        return (
            self._state_subsets[centre_state_count],
            self._signal_subsets[bottlenecks],
            self._synonyms.count(self._signal_count - bottlenecks, centre_state_count),
            self._bottlenecks.count(self._state_count - centre_state_count, bottlenecks),
        )

    def _compute_block_size(self, star_count: int, block: int) -> int:
        choice_counts = self._count_choices(star_count, block)
        centre_states, centre_signals, synonyms, bottlenecks = choice_counts
        return bottlenecks and (centre_states * centre_signals * bottlenecks) * synonyms

    def unrank(self, rank: int) -> list[Star]:
        star_count, bottlenecks, rank = self._locate_rank(rank)
        digits = []
        for radix in self._count_choices(star_count, bottlenecks):
            rank, digit = divmod(rank, radix)
            digits.append(digit)
        states, leaf_states = split_by_rank(
            range(self._state_count), star_count - bottlenecks, digits[0]
        )
        signals, leaf_signals = split_by_rank(range(self._signal_count), bottlenecks, digits[1])
        synonyms = self._synonyms.unrank(leaf_signals, len(states), digits[2])
        pools = self._bottlenecks.unrank(leaf_states, len(signals), digits[3])
        return [
            *(Star((state,), (*leaves,)) for state, leaves in zip(states, synonyms, strict=True)),
            *(Star((*leaves,), (signal,)) for signal, leaves in zip(signals, pools, strict=True)),
        ]


class ForestClasses(_StarCountEnumeration):
    """The graphs up to relabelling. A block has a given number of synonyms."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._partitions = Partitions(max(game.shape), min(game.shape))

    def _compute_block_size(self, star_count: int, block: int) -> int:
        synonyms = self._partitions.count(self._signal_count - star_count - block, block)
        return synonyms * self._partitions.count(self._state_count - star_count, star_count - block)

    def unrank(self, rank: int) -> GraphClass:
        star_count, synonyms, rank = self._locate_rank(rank)
        remaining_states = self._state_count - star_count
        remaining_signals = self._signal_count - star_count - synonyms
        other_star_count = star_count - synonyms
        signal_rank, state_rank = divmod(
            rank, self._partitions.count(remaining_states, other_star_count)
        )
        extra_signals = self._partitions.unrank(remaining_signals, synonyms, signal_rank)
        extra_states = self._partitions.unrank(remaining_states, other_star_count, state_rank)
        typed_stars = (
            *(Star((0,), (0,) * (2 + extra)) for extra in extra_signals),
            *(Star((0,) * (1 + extra), (0,)) for extra in extra_states),
        )
        return build_class_from_types(self._game, typed_stars)

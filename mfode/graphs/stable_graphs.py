"""The stable graphs of a game, as lazy sequences.

By Corollary 5.1, an equilibrium off ∂Δ is stable exactly when its graph has (P). In a weighted
game, w must also be constant on each star. The graphs are far too many to store, so they are
counted and numbered, and built one at a time.
"""

from __future__ import annotations

import html
import operator
import random
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from mfode.base.attributes import convert_property_errors
from mfode.base.formatting import format_large_count
from mfode.base.numbers import to_count
from mfode.base.seeds import RandomSource, to_seed
from mfode.base.table import Table
from mfode.errors import InputError, LimitError
from mfode.graphs.classes import GraphClass, graph_class
from mfode.graphs.networkx_conversion import from_graph, is_networkx, to_graph
from mfode.graphs.property_p import is_stable_support
from mfode.graphs.supports import Support, build_support, covers_every_vertex, to_support
from mfode.graphs.unweighted_forests import ForestClasses, LabelledForests
from mfode.graphs.weighted_forests import WeightedClasses, WeightedForests
from mfode.model.game import Game, check_game

if TYPE_CHECKING:
    import networkx as nx

Item = TypeVar("Item")
Source = TypeVar("Source")

# Slices, samples and tables are built eagerly; iteration has no limit.
MAX_EAGER_VERTICES = 5_000_000


@convert_property_errors
@dataclass(frozen=True, repr=False)
class LazySequence(ABC, Generic[Source, Item]):
    """A sequence of graphs, or of classes of graphs, that builds its items on demand."""

    game: Source

    @property
    @abstractmethod
    def count(self) -> int:
        """The number of items."""

    @property
    @abstractmethod
    def _vertex_count(self) -> int: ...

    @abstractmethod
    def _build_items(self, ranks: Sequence[int]) -> Iterator[Item]: ...

    def sample(self, size: int | None = None, *, rng: RandomSource = None) -> Any:
        """Draw uniformly, with replacement.

        Parameters
        ----------
        size : int, optional
            The number of items to draw, as a list. If None, a single item is returned.
        rng : int or numpy.random.Generator, optional
            The source of randomness.
        """
        sample_count = 1 if size is None else to_count(size, "size", minimum=0)
        self._check_eager_count(sample_count)
        if not self.count:
            raise InputError(f"the {self.game} has no stable graph off ∂Δ to draw")
        generator = random.Random(to_seed(rng))  # numpy's integers stop at 2**64
        items = list(
            self._build_items([generator.randrange(self.count) for _ in range(sample_count)])
        )
        return items[0] if size is None else items

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return next(self._build_items([self._normalise_index(index)]))
        ranks = range(self.count)[index]
        self._check_eager_count(len(ranks[: MAX_EAGER_VERTICES + 1]))
        return list(self._build_items(ranks))

    def __iter__(self) -> Iterator[Item]:
        return self._build_items(range(self.count))

    def __len__(self) -> int:
        if self.count > sys.maxsize:
            raise LimitError(
                f"count is {format_large_count(self.count)}, above sys.maxsize, "
                "the limit of len(); use .count, [k] or .sample()"
            )
        return self.count

    def __bool__(self) -> bool:
        return self.count > 0

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self).strip('<>'))}</p>"

    def _normalise_index(self, index: int) -> int:
        rank = operator.index(index)
        if not -self.count <= rank < self.count:
            raise IndexError(
                f"index out of range: there are {format_large_count(self.count)} items"
            )
        return rank % self.count

    def _check_eager_count(self, count: int) -> None:
        max_count = MAX_EAGER_VERTICES // self._vertex_count
        if count > max_count:
            raise LimitError(
                f"at most {max_count:,} items can be built per call at this size; iterate instead"
            )


@convert_property_errors
@dataclass(frozen=True, repr=False)
class _GameSequence(LazySequence[Game, Item]):
    @property
    def count(self) -> int:
        """The number of items."""
        return int(self._enumeration.count)

    @property
    def count_by_H(self) -> dict[Fraction, int]:
        """The number of items for each value of H, greatest first."""
        return {H: count for H, count in self._enumeration.count_by_H.items() if count}

    @property
    @abstractmethod
    def _enumeration(self) -> Any: ...

    @property
    def _vertex_count(self) -> int:
        return sum(self.game.shape)

    @abstractmethod
    def _build_item(self, rank: int) -> Item: ...

    def _build_items(self, ranks: Sequence[int]) -> Iterator[Item]:
        return map(self._build_item, ranks)


@convert_property_errors
@dataclass(frozen=True, repr=False)
class StableClasses(_GameSequence[GraphClass]):
    """The stable graphs up to relabelling, with the greatest H first.

    It has ``.count``, ``.count_by_H``, ``[k]``, iteration and ``.sample()``, and its items are
    `GraphClass` objects.
    """

    @cached_property
    def _enumeration(self) -> ForestClasses | WeightedClasses:
        if self.game.has_constant_w:
            return ForestClasses(self.game)
        return WeightedClasses(WeightedForests(self.game))

    def _build_item(self, rank: int) -> GraphClass:
        return self._enumeration.unrank(rank)

    def __contains__(self, item: object) -> bool:
        if not isinstance(item, GraphClass) or item.shape != self.game.shape:
            return False
        support = build_support(item.stars, item.shape)
        return _is_stable(self.game, support) and graph_class(self.game, support) == item

    def table(self) -> Table:
        """List each class with its H and its number of labelled graphs."""
        self._check_eager_count(self.count)
        rows = [(stable_class.label, stable_class.H, stable_class.copies) for stable_class in self]
        return Table(("class", "H", "copies"), rows, f"Stable graphs of the {self.game}")

    def __repr__(self) -> str:
        return f"<Classes of stable graphs of the {self.game}: {format_large_count(self.count)}>"


@convert_property_errors
@dataclass(frozen=True, repr=False)
class StableGraphs(_GameSequence["nx.Graph"]):
    """The labelled stable graphs of a game, in a fixed order.

    It has ``.count``, ``.count_by_H``, ``[k]``, iteration and ``.sample()``. Its items are
    networkx graphs on the nodes ``("state", name)`` and ``("signal", name)``.
    """

    @cached_property
    def _enumeration(self) -> LabelledForests | WeightedForests:
        if self.game.has_constant_w:
            return LabelledForests(self.game)
        return WeightedForests(self.game)

    def _build_item(self, rank: int) -> nx.Graph:
        return to_graph(self.game, self.support(rank))

    @cached_property
    def classes(self) -> StableClasses:
        """The same graphs up to the relabellings that preserve w."""
        return StableClasses(self.game)

    def support(self, index: int) -> Support:
        """Return graph number `index` as a boolean matrix, with states as rows."""
        return build_support(
            self._enumeration.unrank(self._normalise_index(index)), self.game.shape
        )

    def __contains__(self, graph: Any) -> bool:
        """Return whether a 0/1 matrix, or a graph on the same nodes, is one of the items."""
        support = (
            from_graph(self.game, graph) if is_networkx(graph) else to_support(graph, self.game)
        )
        return _is_stable(self.game, support)

    def table(self) -> Table:
        """Count the classes and the labelled graphs for each value of H."""
        classes = self.classes.count_by_H
        rows = [(H, classes[H], count) for H, count in self.count_by_H.items()]
        return Table(("H", "classes", "labelled"), rows, f"Stable graphs of the {self.game}")

    def __repr__(self) -> str:
        return f"<Stable graphs of the {self.game}: {format_large_count(self.count)}>"


def _is_stable(game: Game, support: Support) -> bool:
    return covers_every_vertex(support) and bool(is_stable_support(game, support))


def stable_graphs(game: Game) -> StableGraphs:
    """Return the graphs of the stable equilibria of `game` off ∂Δ (Corollary 5.1)."""
    return StableGraphs(check_game(game, "stable_graphs"))

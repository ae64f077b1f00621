"""The classes of a network's stable graphs, found without listing the graphs or the group.

The search covers one vertex at a time with each star that can contain it. It tries one of each set
of stars that differ by twins, and extends one partial forest from each class.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice, product

import numpy as np

from mfode.base.formatting import format_large_count
from mfode.errors import LimitError
from mfode.networks.canonical_form import group_twin_vertices
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.networks.dropout import can_attract
from mfode.networks.network import Network
from mfode.networks.subgraphs import Subgraph, SubgraphClass, make_class, number_classes

MAX_CLASSES = 10_000
MAX_SEARCH_STEPS, MAX_BOUNDARY_STEPS = 200_000, 40_000
# A graph that is too wide to count has few classes only if its group is huge, like that of K25.
_MIN_UNCOUNTED_GROUP_ORDER = 10**9
_REMEDY = "use stable_graphs(model).count or .sample(), or --stable --count"
# Within these limits, runs are grouped by class by default, and the classes are numbered.
MAX_FEW_CLASSES = 100
_MAX_FEW_VERTICES, _MAX_FEW_STEPS = 30, 10_000

# The edges of some stars, the vertices that stay unused, and those that are still to be covered.
_PartialForest = tuple[tuple[int, ...], tuple[int, ...], frozenset[int]]


@lru_cache(maxsize=8)
def list_stable_classes(network: Network) -> tuple[SubgraphClass, ...]:
    """Return the classes of stable graphs without an unused vertex, greatest H first."""
    if (classes := list_few_classes(network)) is not None:
        return tuple(item for item in classes if not item.unused_vertices)
    graph = get_coloured_graph(network)
    try:
        count = graph.star_forests.count
    except LimitError:
        if graph.group_order < _MIN_UNCOUNTED_GROUP_ORDER:
            raise
    else:
        if not count:
            return ()
        if count > MAX_CLASSES * graph.group_order:
            raise LimitError(
                f"the network has {format_large_count(count)} stable graphs, in over "
                f"{MAX_CLASSES:,} classes, which are too many to list: {_REMEDY}"
            )
    if graph.group_order > 1:
        _ForestSearch(network, MAX_SEARCH_STEPS, on_boundary=False).check_step_limit()
    return tuple(sorted(_ForestSearch(network, MAX_SEARCH_STEPS, on_boundary=False)))


@lru_cache(maxsize=8)
def list_boundary_classes(network: Network) -> tuple[SubgraphClass, ...] | None:
    """Return the classes of limit graphs with unused vertices, or None beyond the search limit."""
    if (classes := list_few_classes(network)) is not None:
        return tuple(item for item in classes if item.unused_vertices)
    try:
        return tuple(sorted(_ForestSearch(network, MAX_BOUNDARY_STEPS, on_boundary=True)))
    except LimitError:
        return None


@lru_cache(maxsize=8)
def list_few_classes(network: Network) -> tuple[SubgraphClass, ...] | None:
    """Return the classes of both kinds, or None unless a short search finds that they are few."""
    if len(network.vertices) > _MAX_FEW_VERTICES:
        return None
    classes: list[SubgraphClass] = []
    try:
        for on_boundary in (False, True):
            search = _ForestSearch(network, _MAX_FEW_STEPS, on_boundary)
            classes += islice(search, MAX_FEW_CLASSES + 1 - len(classes))
    except LimitError:
        return None
    return tuple(number_classes(sorted(classes))) if len(classes) <= MAX_FEW_CLASSES else None


def find_class(subgraph: Subgraph) -> SubgraphClass:
    """Return the class that `subgraph` represents, with its label in `list_few_classes`, if any."""
    found = make_class(subgraph.network, subgraph.edge_indices)
    qualifiers = (item.qualifier for item in list_few_classes(found.network) or () if item == found)
    return replace(found, qualifier=next(qualifiers, None))


class _ForestSearch:
    """An iterable of classes, with unused vertices or without, that stops at `max_steps`."""

    def __init__(self, network: Network, max_steps: int, on_boundary: bool) -> None:
        self._network, self._graph = network, get_coloured_graph(network)
        self._max_steps, self._step_count, self._on_boundary = max_steps, 0, on_boundary
        self._steps_per_form = len(self._graph.edges) // 100 + 3
        adjacency = self._graph.adjacency
        twins = group_twin_vertices(adjacency, range(len(adjacency)))
        self._first_twins = {vertex: group[0] for group in twins for vertex in group}
        # A vertex can drop out only if it has a partner with a better edge.
        max_colours = [max(edges.values()) for edges in adjacency]
        self._optional_vertices = {
            vertex
            for vertex, edges in enumerate(adjacency)
            if on_boundary and any(colour < max_colours[j] for j, colour in edges.items())
        }

    def __iter__(self) -> Iterator[SubgraphClass]:
        if self._on_boundary and not self._optional_vertices:
            return
        graph, visited_forms = self._graph, set()
        stack = [self._iterate_extensions(((), (), frozenset(range(graph.vertex_count))))]
        while stack:
            if (forest := next(stack[-1], None)) is None:
                stack.pop()
                continue
            edges, unused, uncovered = forest
            if not (uncovered or self._is_listed(edges, unused)):
                continue
            if graph.group_order > 1:
                self._count_step(self._steps_per_form)
                form = graph.compute_form(edges, unused if uncovered else ())
                if (form, not uncovered) in visited_forms:
                    continue
                visited_forms.add((form, not uncovered))
            if uncovered:
                stack.append(self._iterate_extensions(forest))
            elif graph.group_order > 1:
                yield SubgraphClass(self._network, edges, form)
            else:
                yield make_class(self._network, edges)

    def check_step_limit(self) -> None:
        """Raise `LimitError` if extending one forest of each degree sequence exceeds `max_steps`.

        Those forests are in distinct classes, and finding them needs no canonical form.
        """
        graph, visited_sequences = self._graph, set()
        stack: list[_PartialForest] = [((), (), frozenset(range(graph.vertex_count)))]
        while stack:
            for forest in self._iterate_extensions(stack.pop()):
                self._count_step(self._steps_per_form)
                edges, _, uncovered = forest
                degrees = np.bincount(graph.edges[list(edges)].ravel())
                sequence = np.sort(degrees[degrees > 0]).tobytes()
                if uncovered and sequence not in visited_sequences:
                    visited_sequences.add(sequence)
                    stack.append(forest)

    def _is_listed(self, edges: tuple[int, ...], unused: tuple[int, ...]) -> bool:
        if not self._on_boundary:
            return True
        return bool(unused) and can_attract(Subgraph(self._network, edges), self._count_step)

    def _iterate_extensions(self, forest: _PartialForest) -> Iterator[_PartialForest]:
        """Yield `forest` with each way to decide the vertex with the fewest uncovered partners."""
        (edges, unused, uncovered), graph = forest, self._graph
        vertex = min(uncovered, key=lambda v: (len(graph.adjacency[v].keys() & uncovered), v))
        for centre, leaves in self._iterate_stars(vertex, uncovered):
            self._count_step(graph.vertex_count // 100 + 1)
            rest = uncovered.difference(leaves, [centre])
            if not any(rest.isdisjoint(graph.adjacency[v]) for v in rest - self._optional_vertices):
                star_edges = graph.edge_indices[centre, leaves].tolist()
                yield tuple(sorted([*edges, *star_edges])), unused, rest
        if vertex in self._optional_vertices:
            self._count_step()
            yield edges, (*unused, vertex), uncovered - {vertex}

    def _iterate_stars(
        self, vertex: int, uncovered: frozenset[int]
    ) -> Iterator[tuple[int, list[int]]]:
        """Yield the centre and the leaves of the stars of constant w that contain `vertex`."""
        partners = {j: c for j, c in self._graph.adjacency[vertex].items() if j in uncovered}
        for colour in sorted(set(partners.values())):
            for leaves in self._iterate_leaf_sets(vertex, colour, uncovered):
                yield vertex, leaves
        for centre in {self._first_twins[j]: j for j in partners}.values():
            for leaves in self._iterate_leaf_sets(centre, partners[centre], uncovered - {vertex}):
                yield centre, [vertex, *leaves]

    def _iterate_leaf_sets(
        self, centre: int, colour: int, candidates: frozenset[int]
    ) -> Iterator[list[int]]:
        twins = defaultdict(list)
        for leaf, edge_colour in self._graph.adjacency[centre].items():
            if edge_colour == colour and leaf in candidates:
                twins[self._first_twins[leaf]].append(leaf)
        all_counts = product(*(range(len(group) + 1) for group in twins.values()))
        for counts in islice(all_counts, 1, None):
            groups = zip(twins.values(), counts, strict=True)
            yield [leaf for group, count in groups for leaf in group[:count]]

    def _count_step(self, step_count: int = 1) -> None:
        self._step_count += step_count
        if self._step_count > self._max_steps:
            raise LimitError(
                f"listing the classes of stable graphs needs over {self._max_steps:,} steps: "
                f"{_REMEDY}"
            )

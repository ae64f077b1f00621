"""The canonical form of an integer matrix, up to permuting its rows and its columns.

Rows and columns are the *vertices*, rows first. A *ranking* sorts them into ordered cells.
The search refines a ranking until it is equitable, individualises each vertex of one cell in
turn, and repeats. Two nodes of the search with equal signatures give an automorphism, and
automorphisms prune the search, so the group is never listed.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Colours: TypeAlias = NDArray[np.int64]
Groups: TypeAlias = tuple[tuple[int, ...], ...]
SearchPath: TypeAlias = tuple[int, ...]
Automorphism: TypeAlias = dict[int, int]  # only the vertices that it moves


@dataclass(frozen=True)
class Labelling:
    """A canonical order of rows and columns, with the symmetry found by the search.

    Attributes
    ----------
    form : bytes
        The reordered matrix: equal for two matrices of one shape exactly when they are
        relabellings of each other.
    rows, columns : tuple of int
        The order that gives `form`.
    group_order : int
        The number of relabellings that preserve the matrix.
    row_orbits, column_orbits : tuple of tuple of int
        The sets of rows, and of columns, that those relabellings exchange.
    """

    form: bytes
    rows: tuple[int, ...]
    columns: tuple[int, ...]
    group_order: int
    row_orbits: Groups
    column_orbits: Groups


def group_equal(keys: Iterable[Hashable]) -> Groups:
    """Group the positions that hold equal keys, in order of first appearance."""
    groups: dict[Hashable, list[int]] = {}
    for index, key in enumerate(keys):
        groups.setdefault(key, []).append(index)
    return tuple(map(tuple, groups.values()))


def group_twins(colours: Colours) -> Groups:
    """Group the rows that are identical."""
    return group_equal(row.tobytes() for row in colours)


def refine_ranking(colours: Colours, ranking: list[int] | None = None) -> list[int]:
    """Refine `ranking` by the colours between each vertex and each cell, until no cell splits."""
    rows, columns = colours.shape
    ranking = ranking or [0] * rows + [1] * columns
    # Big-endian bytes sort like the numbers, on every platform.
    scaled_colours = colours * (2 * (rows + columns))
    while True:
        ranks = np.array(ranking)
        neighbourhoods = [
            *np.sort(scaled_colours + ranks[rows:]).astype(">i8"),
            *np.sort(scaled_colours.T + ranks[:rows]).astype(">i8"),
        ]
        refined = _rank_keys(
            [(rank, view.tobytes()) for rank, view in zip(ranking, neighbourhoods, strict=True)]
        )
        if len(set(refined)) in (len(set(ranking)), len(ranking)):
            return refined
        ranking = refined


def _rank_keys(keys: Sequence[Any]) -> list[int]:
    rank_by_key = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return [rank_by_key[key] for key in keys]


def find_automorphisms(colours: Colours) -> list[Automorphism]:
    """Find generators of the group of relabellings that preserve a matrix."""
    return _run_search(colours).automorphisms


def compute_canonical_labelling(colours: Colours) -> Labelling:
    """Find the canonical order of a matrix of small non-negative integers."""
    search = _run_search(colours)
    rows, columns = search.colours.shape
    form, order, _ = min(search.leaves)
    first_path = search.leaves[0][2]
    orbit_sizes = (
        len(search.find_orbit([vertex], first_path[:depth]))
        for depth, vertex in enumerate(first_path)
    )
    orbit_by_vertex: dict[int, int] = {}
    for vertex in range(rows + columns):
        if vertex not in orbit_by_vertex:
            orbit_by_vertex |= dict.fromkeys(search.find_orbit([vertex], ()), vertex)
    return Labelling(
        form=form,
        rows=tuple(order[:rows]),
        columns=tuple(vertex - rows for vertex in order[rows:]),
        group_order=prod(orbit_sizes),
        row_orbits=group_equal(orbit_by_vertex[row] for row in range(rows)),
        column_orbits=group_equal(orbit_by_vertex[rows + column] for column in range(columns)),
    )


class _LabellingSearch:
    """The search tree. A node is named by its path: the vertices individualised so far."""

    def __init__(self, colours: Colours) -> None:
        self.colours = colours
        self.visited: dict[Hashable, tuple[list[int], SearchPath]] = {}
        self.leaves: list[tuple[bytes, list[int], SearchPath]] = []
        self.automorphisms: list[Automorphism] = [
            {offset + first: offset + second, offset + second: offset + first}
            for offset, matrix in ((0, colours), (len(colours), colours.T))
            for group in group_twins(matrix)
            for first, second in pairwise(group)
        ]

    def visit_node(self, ranking: list[int], path: SearchPath) -> int:
        """Search below a node, and return the depth at which the search resumes."""
        rows = len(self.colours)
        order = sorted(range(len(ranking)), key=ranking.__getitem__)
        columns = [vertex - rows for vertex in order[rows:]]
        form = self.colours[order[:rows]][:, columns].astype(">i4").tobytes()
        signature = (form, tuple(sorted(ranking)), tuple(ranking[vertex] for vertex in path))
        if signature in self.visited:
            other_order, other_path = self.visited[signature]
            images = zip(order, other_order, strict=True)
            self.automorphisms.append(
                {
                    source_vertex: image_vertex
                    for source_vertex, image_vertex in images
                    if source_vertex != image_vertex
                }
            )
            return next(depth for depth in range(len(path)) if path[depth] != other_path[depth])
        self.visited[signature] = order, path

        non_singleton_cells = [rank for rank, size in Counter(ranking).items() if size > 1]
        if not non_singleton_cells:
            self.leaves.append((form, order, path))
            return len(path)
        cell = min(non_singleton_cells)
        covered_vertices: set[int] = set()
        for vertex in order:
            if ranking[vertex] == cell and vertex not in covered_vertices:
                split = [2 * rank + (other != vertex) for other, rank in enumerate(ranking)]
                depth = self.visit_node(refine_ranking(self.colours, split), (*path, vertex))
                if depth < len(path):
                    return depth
                covered_vertices = self.find_orbit([*covered_vertices, vertex], path)
        return len(path)

    def find_orbit(self, vertices: list[int], fixed_vertices: SearchPath) -> set[int]:
        """Find the orbit of `vertices` under the known automorphisms that fix `fixed_vertices`."""
        images: dict[int, list[int]] = {}
        for automorphism in self.automorphisms:
            if automorphism.keys().isdisjoint(fixed_vertices):
                for source_vertex, image_vertex in automorphism.items():
                    images.setdefault(source_vertex, []).append(image_vertex)
        reached_vertices, pending = set(vertices), list(vertices)
        while pending:
            new_vertices = set(images.get(pending.pop(), ())) - reached_vertices
            reached_vertices |= new_vertices
            pending += new_vertices
        return reached_vertices


def _run_search(colours: Colours) -> _LabellingSearch:
    search = _LabellingSearch(np.asarray(colours, dtype=np.int64))
    search.visit_node(refine_ranking(search.colours), ())
    return search

"""The positions of the vertices of a network or a population.

Lattices, cycles, paths, dense graphs and the Petersen graph get their usual drawings. They are
recognised by structure, or a lattice by names such as ``(0, 1)``, so a saved file is drawn alike.
Points are complex numbers, and the y axis points down.
"""

import math
import re
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components, depth_first_order, dijkstra

from mfode.errors import InputError
from mfode.graphs.edge_lists import build_sparse_adjacency
from mfode.plots.drawing.stress_layout import Points, compute_nearest_distances, minimise_stress

Edges = NDArray[np.intp]

_MAX_VERTICES_IN_ROW, _MAX_VERTICES_ON_CIRCLE = 8, 150
_FOLDED_ROW_GAP, _COMPONENT_GAP = 1.6, 1.5
_STUB_LENGTH = 0.5
_COORDINATE_NOTE = "Row $i$ and column $j$ hold the vertex $(i,j)$."
_COORDINATE_PAIR = re.compile(r"\((-?\d{1,9}), ?(-?\d{1,9})\)")


class NetworkLayout(NamedTuple):
    """The `points` of the vertices, of which the closest are about 1 apart, and the `edges`.

    An edge that wraps around, as on a torus, has its direction from its first end in `wraps`. The
    other edges have 0 there. In a lattice, the `points` are distinct cells of a square grid.
    The `notes` are sentences that a reader needs to understand the layout.
    """

    points: Points
    edges: Edges
    wraps: Points
    is_lattice: bool = False
    notes: tuple[str, ...] = ()

    @property
    def size(self) -> complex:
        """The width and the height of the bounding box of the vertices."""
        return complex(np.ptp(self.points.real), np.ptp(self.points.imag))

    def list_segments(self) -> tuple[Points, NDArray[np.intp]]:
        """Return the line segments ``[segment, end]``, and the index of the edge of each.

        An edge that wraps around is a stub at each of its ends.
        """
        tails, heads = self.points[self.edges.T]
        stubs, wrapped = _STUB_LENGTH * self.wraps, np.flatnonzero(self.wraps)
        starts = np.append(tails, heads[wrapped])
        ends = np.append(np.where(stubs, tails + stubs, heads), (heads - stubs)[wrapped])
        return np.column_stack([starts, ends]), np.append(np.arange(len(tails)), wrapped)


def lay_out_network(vertices: Sequence[Any], edges: Edges, positions: Any = None) -> NetworkLayout:
    """Return the layout of a graph, centred on 0. `positions` are a user's, by vertex."""
    if positions is not None:
        layout = _make_layout(_read_positions(vertices, positions), edges)
    else:
        layout = _lay_out_named_lattice(vertices, edges) or _lay_out_components(
            len(vertices), edges
        )
    return layout._replace(points=layout.points - _get_corner(layout.points) - layout.size / 2)


def _read_positions(vertices: Sequence[Any], positions: Any) -> Points:
    if not isinstance(positions, Mapping):
        raise InputError(
            "positions must be a dictionary with an (x, y) for each vertex, as networkx's layouts "
            f"return, not {reprlib.repr(positions)}"
        )
    by_name = {str(vertex): position for vertex, position in positions.items()}
    points = np.zeros(len(vertices), complex)
    for index, vertex in enumerate(vertices):
        position = by_name.get(str(vertex))
        try:
            x, y = map(float, position)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            x = y = math.nan
        if not (math.isfinite(x) and math.isfinite(y)):
            raise InputError(
                f"positions must have two finite numbers for the vertex {vertex!r}, not "
                f"{reprlib.repr(position)}"
            )
        points[index] = complex(x, -y)
    if len(np.unique(points)) == 1:
        raise InputError("positions puts every vertex at the same point: give distinct positions")
    return points


def _make_layout(points: Points, edges: Edges) -> NetworkLayout:
    """Return a layout without wrapped edges, scaled by the distance between close vertices."""
    spacing = np.quantile(compute_nearest_distances(np.unique(points)), 0.2, method="lower")
    return NetworkLayout(points / spacing, edges, np.zeros(len(edges), complex))


def _get_corner(points: Points) -> complex:
    return complex(points.real.min(), points.imag.min())


def _lay_out_named_lattice(vertices: Sequence[Any], edges: Edges) -> NetworkLayout | None:
    pairs = [_COORDINATE_PAIR.fullmatch(str(vertex)) for vertex in vertices]
    cells = np.array([pair.groups() for pair in pairs if pair], int)
    layout = _lay_out_lattice(cells, edges) if len(cells) == len(vertices) else None
    return layout and layout._replace(notes=(*layout.notes, _COORDINATE_NOTE))


def _lay_out_lattice(cells: Any, edges: Edges) -> NetworkLayout | None:
    """Put each vertex at its row and column in `cells`, if every edge joins adjacent cells."""
    points, shape = cells @ (1j, 1), np.ptp(cells, axis=0) + 1
    steps = cells[edges[:, 1]] - cells[edges[:, 0]]
    is_wrapped = abs(steps) > 1
    steps = steps - is_wrapped * np.sign(steps) * shape
    if shape.min() == 1 or abs(steps).max() > 1 or len(np.unique(points)) < len(points):
        return None
    wraps = is_wrapped.any(axis=1) * (steps @ (1j, 1))
    notes = ("Edges wrap around from each side to the opposite one.",) * bool(wraps.any())
    return NetworkLayout(points, edges, wraps, True, notes)


def _lay_out_components(vertex_count: int, edges: Edges) -> NetworkLayout:
    """Lay out each connected component, and arrange them in rows, the tallest first."""
    count, components = connected_components(build_sparse_adjacency(vertex_count, edges))
    if count == 1:
        return _lay_out_connected(vertex_count, edges)
    vertex_groups, edge_groups = (
        np.split(keys.argsort(stable=True), np.bincount(keys).cumsum()[:-1])
        for keys in (components, components[edges[:, 0]])
    )
    layouts, layouts_by_edges = [], dict[bytes, NetworkLayout]()
    for vertices, edge_indices in zip(vertex_groups, edge_groups, strict=True):
        own_edges = vertices.searchsorted(edges[edge_indices])
        if (key := own_edges.tobytes()) not in layouts_by_edges:
            layouts_by_edges[key] = _lay_out_connected(len(vertices), own_edges)
        layouts.append(layouts_by_edges[key])
    sizes = np.array([layout.size for layout in layouts]) + _COMPONENT_GAP * (1 + 1j)
    row_width = max(sizes.real.max(), 1.3 * math.sqrt(sizes.real @ sizes.imag))
    points, wraps = np.zeros(vertex_count, complex), np.zeros(len(edges), complex)
    corner, bottom = 0j, 0.0
    for index in (-sizes.imag).argsort(stable=True):
        if corner.real + sizes[index].real > row_width:
            corner = 1j * bottom
        layout = layouts[index]
        points[vertex_groups[index]] = layout.points - _get_corner(layout.points) + corner
        wraps[edge_groups[index]] = layout.wraps
        corner, bottom = corner + sizes[index].real, max(bottom, (corner + sizes[index]).imag)
    notes = dict.fromkeys(note for layout in layouts for note in layout.notes)
    return NetworkLayout(points, edges, wraps, notes=tuple(notes))


def _lay_out_connected(vertex_count: int, edges: Edges) -> NetworkLayout:
    adjacency = build_sparse_adjacency(vertex_count, edges)
    degrees = np.bincount(edges.ravel())
    if degrees.max() <= 2:
        order = depth_first_order(adjacency, degrees.argmin(), return_predecessors=False)
        return _lay_out_path_or_cycle(order.argsort(), edges)
    if grid := _lay_out_grid(adjacency, np.flatnonzero(degrees == 2), edges):
        return grid
    is_odd = dijkstra(adjacency, indices=0) % 2 == 1
    is_bipartite = (is_odd[edges[:, 0]] != is_odd[edges[:, 1]]).all()
    if len(edges) == vertex_count - 1 == degrees.max():
        leaves = _position_on_circle(vertex_count - 1)
        points = np.insert(leaves, degrees.argmax(), 0)
    elif is_bipartite and 5 * len(edges) >= 4 * is_odd.sum() * (~is_odd).sum():
        points = _position_in_two_rows(is_odd)
    elif 3 * len(edges) > vertex_count * (vertex_count - 1):
        points = _position_on_circle(vertex_count)
    elif vertex_count == 10 and (degrees == 3).all() and dijkstra(adjacency).max() == 2:
        points = _position_petersen_graph(edges)  # the only cubic graph of order 10 and diameter 2
    else:
        points = minimise_stress(adjacency)
    return _make_layout(points, edges)


def _lay_out_path_or_cycle(ranks: NDArray[np.intp], edges: Edges) -> NetworkLayout:
    """Put the vertices, by their `ranks` along the graph, in a row, on a circle or in many rows."""
    count = len(ranks)
    if len(edges) < count <= _MAX_VERTICES_IN_ROW:
        return _make_layout(ranks.astype(complex), edges)
    if count <= _MAX_VERTICES_ON_CIRCLE:
        return _make_layout(_position_on_circle(count)[ranks], edges)
    row_length = math.ceil(math.sqrt(_FOLDED_ROW_GAP * count))
    rows, columns = np.divmod(ranks, row_length)
    points = np.where(rows % 2, row_length - 1 - columns, columns) + 1j * _FOLDED_ROW_GAP * rows
    steps = ranks[edges[:, 1]] - ranks[edges[:, 0]]
    wraps = np.where(abs(steps) > 1, -2j * np.sign(steps), 0)
    note = f"A long {'cycle' if wraps.any() else 'path'} is folded into rows."
    return NetworkLayout(points, edges, wraps, notes=(note,))


def _lay_out_grid(adjacency: Any, corners: Any, edges: Edges) -> NetworkLayout | None:
    """Return the layout of a rectangular grid, from the distances to two adjacent `corners`."""
    if len(corners) != 4:
        return None
    from_first = dijkstra(adjacency, indices=corners[0]).astype(int)
    below = corners[from_first[corners].argsort(stable=True)[1]]
    rows = (from_first + from_first[below] - dijkstra(adjacency, indices=below).astype(int)) // 2
    layout = _lay_out_lattice(np.column_stack([rows, from_first - rows]), edges)
    if layout is None or (abs(np.diff(layout.points[edges])) != 1).any():
        return None
    return layout


def _position_on_circle(count: int) -> Points:
    """Return the corners of a regular polygon with a horizontal base, clockwise from the top."""
    return -1j * np.exp(2j * np.pi * (np.arange(count) - (count % 2 == 0) / 2) / count)


def _position_in_two_rows(is_lower: NDArray[np.bool_]) -> Points:
    points = np.zeros(len(is_lower), complex)
    width = max(is_lower.sum(), (~is_lower).sum())
    for row, y in ((~is_lower, 0), (is_lower, max(1.3, 0.4 * width))):
        points[row] = np.arange(row.sum()) - row.sum() / 2 + 1j * y
    return points


def _position_petersen_graph(edges: Edges) -> Points:
    """Return a pentagram inside a pentagon."""
    import networkx as nx

    graph = nx.Graph(edges.tolist())
    paths = nx.all_simple_paths(graph, 0, graph[0], cutoff=4)
    outer = min(path for path in paths if len(path) == 5)
    inner = [min(set(graph[vertex]) - set(outer)) for vertex in outer]
    points = np.zeros(10, complex)
    points[outer], points[inner] = _position_on_circle(5), 0.5 * _position_on_circle(5)
    return points

"""The layout of an irregular graph, in which distances approximate those along its edges.

Stress majorisation starts from classical scaling. A large graph keeps only its edges and its
distances to a few pivot vertices, so the time is linear in its size. Points are complex numbers.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

Points = NDArray[np.complex128]

_MIN_PIVOTS, _MAX_PIVOT_DISTANCES = 40, 60_000
_MIN_ITERATIONS, _MAX_ITERATIONS, _TERM_BUDGET = 30, 200, 8_000_000
_SEPARATION_ITERATIONS = 30
_JITTER = 0.05


def minimise_stress(adjacency: Any) -> Points:
    """Return the positions of the vertices of a connected graph, from its sparse `adjacency`."""
    # The fixed seed breaks ties between symmetric vertices in the same way each time.
    rng, vertex_count = np.random.default_rng(0), adjacency.shape[0]
    pivots, distances = _choose_pivots(adjacency)
    points = _scale_classically(distances, rng)
    points += _JITTER * rng.standard_normal((vertex_count, 2)) @ (1, 1j)
    tails, heads = adjacency.nonzero()
    # A pivot represents the vertices around it, and more of them from further away.
    multiplicities = np.minimum(vertex_count / len(pivots), distances)
    weights = np.where(distances > 1, multiplicities / np.maximum(distances, 1) ** 2, 0)
    totals = weights.sum(axis=1) + np.bincount(tails, minlength=vertex_count)
    affordable_count = _TERM_BUDGET // (distances.size + len(tails))
    for _ in range(np.clip(affordable_count, _MIN_ITERATIONS, _MAX_ITERATIONS)):
        moves = (weights * _compute_corrections(points[:, None] - points[pivots], distances)).sum(1)
        np.add.at(moves, tails, _compute_corrections(points[tails] - points[heads], 1))
        points += 0.9 * moves / totals
    return _separate_points(_align_horizontally(points))


def compute_nearest_distances(points: Points) -> NDArray[np.float64]:
    """Return the distance from each of `points` to the nearest other one."""
    tree = _build_tree(points)
    return tree.query(tree.data, 2)[0][:, 1]


def _choose_pivots(adjacency: Any) -> tuple[list[int], NDArray[np.float64]]:
    """Return vertices that are far apart, and the distances ``[vertex, pivot]``."""
    vertex_count = adjacency.shape[0]
    pivot_count = max(_MIN_PIVOTS, _MAX_PIVOT_DISTANCES // vertex_count)
    if pivot_count >= vertex_count:
        return list(range(vertex_count)), dijkstra(adjacency)
    pivots, columns, nearest = [], [], np.full(vertex_count, np.inf)
    for _ in range(pivot_count):
        pivots.append(int(nearest.argmax()))
        columns.append(dijkstra(adjacency, indices=pivots[-1]))
        nearest = np.minimum(nearest, columns[-1])
    return pivots, np.column_stack(columns)


def _scale_classically(distances: NDArray[np.float64], rng: np.random.Generator) -> Points:
    """Project the squared `distances` on their two principal axes."""
    centred = distances**2 - (distances**2).mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    # Where eigenvalues are equal, an eigensolver's axes would depend on the machine.
    gram, axes = centred.T @ centred, rng.standard_normal((distances.shape[1], 2))
    for _ in range(40):
        axes = np.linalg.qr(gram @ axes)[0]
    coordinates = centred @ axes
    points = coordinates / np.sqrt(np.linalg.norm(coordinates, axis=0) + 1e-9) @ (1, 1j)
    return points * distances.max() / (2 * abs(points).max())


def _compute_corrections(offsets: Points, lengths: Any) -> Points:
    """Return what must be added to `offsets` to give them `lengths`."""
    return offsets * (lengths / np.maximum(abs(offsets), 1e-9) - 1)


def _align_horizontally(points: Points) -> Points:
    centred = points - points.mean()
    return centred * np.exp(-0.5j * np.angle((centred**2).sum()))


def _separate_points(points: Points) -> Points:
    """Move apart the points that nearly coincide, as the leaves of one vertex do."""
    gap = min(0.5, 0.6 * np.sqrt(np.ptp(points.real) * np.ptp(points.imag) / len(points)))
    for _ in range(_SEPARATION_ITERATIONS):
        tree = _build_tree(points)
        neighbours = tree.query(tree.data, min(4, len(points)))[1][:, 1:]
        offsets = points[:, None] - points[neighbours]
        is_close = abs(offsets) < 0.95 * gap
        if not is_close.any():
            break
        points = points + 0.5 * (is_close * _compute_corrections(offsets, gap)).sum(axis=1)
    return points


def _build_tree(points: Points) -> KDTree:
    return KDTree(np.column_stack([points.real, points.imag]))

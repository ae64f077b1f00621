"""The picture of a network or a population at one scale: its edges, vertices and their names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mfode.graphs.edge_lists import label_components
from mfode.plots.drawing import text
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.network_layout import NetworkLayout, lay_out_network
from mfode.plots.drawing.style import BLACK, GREY, LIGHT_GREY, RED, SMALL_SIZE, tint_colour

# A picture fits a column of a journal, unless its vertices would then be too close.
_MIN_EXTENT, _COLUMN_EXTENT, _PAGE_EXTENT = 90.0, 205.0, 400.0
_MIN_SPACING, _MAX_SPACING = 4.5, 44.0
_MAX_NAMED_VERTICES, _MAX_NAME_LENGTH = 40, 16
_NAME_DIRECTIONS = -1j * np.exp(2j * np.pi * np.arange(16) / 16)
_MAX_DARK_EDGES = 2000


@dataclass(frozen=True)
class NetworkPicture:
    """A `layout` in which close vertices are `spacing` points apart, centred on `centre`."""

    layout: NetworkLayout
    spacing: float
    centre: complex = 0j
    max_marker_size: float = 5.5

    @classmethod
    def fit(cls, layout: NetworkLayout, extent: float | None = None) -> "NetworkPicture":
        """Return the picture whose longer side is at most `extent` points, or fits a page."""
        length = max(layout.size.real, layout.size.imag) + layout.wraps.any()
        if extent is None:
            extent = np.clip(_MIN_SPACING * length, _COLUMN_EXTENT, _PAGE_EXTENT)
        return cls(layout, min(extent / length, max(_MAX_SPACING, _MIN_EXTENT / length)))

    @property
    def marker_size(self) -> float:
        """The diameter of a vertex, in points."""
        return float(np.clip(0.36 * self.spacing, 1.3, self.max_marker_size))

    @property
    def size(self) -> complex:
        """The width and the height, in points."""
        extent = self.layout.size + self.layout.wraps.any() * (1 + 1j)
        return self.spacing * extent + self.marker_size * (1 + 1j)

    @cached_property
    def points(self) -> Any:
        """The positions ``[vertex, (x, y)]``."""
        return self._to_canvas(self.layout.points)

    def reserve_area(self, canvas: Canvas) -> None:
        """Extend the bounds of `canvas` to the picture, whichever parts of it are drawn."""
        corners = self.centre + np.array([-0.5, 0.5]) * self.size
        canvas.extend_bounds(np.column_stack([corners.real, corners.imag]))

    def draw_graph(self, canvas: Canvas, colour: str = LIGHT_GREY) -> None:
        """Draw every edge as a thin line, which is paler if the edges are dense."""
        is_dense = len(self.layout.edges) > _MAX_DARK_EDGES and self.spacing < _MIN_SPACING
        colour = tint_colour(colour, 0.6) if is_dense else colour
        canvas.add_segments(self._segments[0], colour, 0.12 * self.marker_size)

    def draw_edges(self, canvas: Canvas, strengths: Any, colour: str) -> None:
        """Draw each edge with a thickness in proportion to its entry of `strengths`, at most 1."""
        segments, edge_indices = self._segments
        widths = 0.5 * self.marker_size * np.asarray(strengths, float)[edge_indices]
        is_visible = widths > 0.01
        canvas.add_segments(segments[is_visible], colour, widths[is_visible])

    def draw_vertices(self, canvas: Canvas, mask: Any = ..., colour: str = BLACK) -> None:
        """Draw the vertices that `mask` selects as dots."""
        canvas.add_markers(self.points[mask], "o", self.marker_size, colour, colour)

    def draw_subgraph(self, canvas: Canvas, edge_mask: Any) -> list[tuple[str, str, str]]:
        """Draw the graph with the edges in `edge_mask` highlighted, and return legend entries."""
        edges = self.layout.edges
        degrees = np.bincount(edges[edge_mask].ravel(), minlength=len(self.points))
        low, high = np.sort(degrees[edges], axis=1).T
        components = label_components(len(self.points), edges[edge_mask])[edges[:, 0]]
        is_star = ~np.isin(components, components[edge_mask & (low > 1)])
        kinds = (
            (edge_mask & ~is_star, GREY, "other component"),
            (edge_mask & is_star & (high == 1), BLACK, "pair"),
            (edge_mask & is_star & (high > 1), RED, "larger star"),
        )
        self.draw_graph(canvas)
        self.draw_vertices(canvas, degrees == 0, LIGHT_GREY)
        for mask, colour, _ in kinds:
            self.draw_edges(canvas, 0.8 * mask, colour)
            self.draw_vertices(canvas, np.unique(edges[mask]), colour)
        legend = [("bar", colour, name) for mask, colour, name in kinds if mask.any()]
        legend += [("line", LIGHT_GREY, "unused edge")] * (not edge_mask.all())
        return legend + [("dot", LIGHT_GREY, "unused vertex")] * (not degrees.all())

    def draw_names(self, canvas: Canvas, vertices: Sequence[Any], radius: float = 0) -> None:
        """Write each vertex's name beside its marker of `radius`, if all the names fit."""
        if len(vertices) > _MAX_NAMED_VERTICES:
            return
        names = [text.format_name(vertex, _MAX_NAME_LENGTH, 1) for vertex in vertices]
        widths = np.array([text.measure_text(name, SMALL_SIZE)[0] for name in names])
        half_sizes = np.column_stack([widths / 2 + 0.5, np.full(len(names), 0.55 * SMALL_SIZE)])
        radius = radius or self.marker_size / 2
        if not self.layout.is_lattice:
            centres = self._position_names(half_sizes, radius)
        else:
            # A name in the middle of a cell could be that of any of its corners.
            fits = widths.max() + radius < 0.55 * self.spacing
            centres = list(self.points + (half_sizes + 0.7 * radius) * (1, -1)) if fits else []
        for name, (x, y) in zip(names, centres, strict=False):
            canvas.add_text(x, y, name)

    @cached_property
    def _segments(self) -> tuple[Any, Any]:
        segments, edge_indices = self.layout.list_segments()
        return self._to_canvas(segments), edge_indices

    def _to_canvas(self, points: Any) -> Any:
        scaled = self.centre + self.spacing * points
        return np.stack([scaled.real, scaled.imag], axis=-1)

    def _position_names(self, half_sizes: Any, radius: float) -> list[Any]:
        """Return centres for labels that cover no vertex and no label, or [] if there are none."""
        directions = np.column_stack([_NAME_DIRECTIONS.real, _NAME_DIRECTIONS.imag])
        segments, fractions = self._segments[0], np.linspace(0, 1, 40)[:, None, None]
        edge_points = (segments[:, 0] + fractions * np.diff(segments, axis=1)[:, 0]).reshape(-1, 2)
        boxes, box_sizes = list(self.points), [np.full(2, radius)] * len(self.points)
        for point, half_size in zip(self.points, half_sizes, strict=True):
            reach = half_size + radius + 0.5
            candidates = point + directions / (abs(directions) / reach).max(axis=1, keepdims=True)
            gaps = abs(candidates[:, None] - boxes) - half_size - box_sizes
            is_free = (gaps.max(axis=2) >= 0).all(axis=1)
            if not is_free.any():
                return []
            # The label keeps clear of the edges, stays near its vertex, and else faces outwards.
            clearances = (abs(candidates[:, None] - edge_points) - half_size).max(axis=2)
            costs = np.maximum(0, 2 - clearances).sum(axis=1)
            costs += 0.05 * np.linalg.norm(candidates - point, axis=1)
            costs -= 0.5 * directions @ point / (np.linalg.norm(point) + 1)
            other_gaps = np.sort(gaps.max(axis=2)[:, : len(self.points)], axis=1)[:, 1]
            costs += 10 * np.maximum(0, 4 - other_gaps)
            boxes.append(candidates[np.where(is_free, costs.round(6), np.inf).argmin()])
            box_sizes.append(half_size)
        return boxes[len(self.points) :]


def build_network_picture(vertices: Sequence[Any], edges: Any, positions: Any) -> NetworkPicture:
    """Return the picture of a graph at the size of one figure."""
    return NetworkPicture.fit(lay_out_network(vertices, edges, positions))

"""Diagrams laid out in points, and scaled uniformly, text included, to fit their axes.

Labels that do not overlap in the layout therefore overlap at no size. The y axis points down.
"""

from collections import defaultdict
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnnotationBbox, DrawingArea
from matplotlib.text import Text
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from mfode.plots.drawing import text as labels
from mfode.plots.drawing.notes import route_note
from mfode.plots.drawing.style import (
    BLACK,
    GREY,
    POINTS_PER_INCH,
    SMALL_SIZE,
    TEXT_SIZE,
    create_axes,
)

_MARGIN = 1.5
_LAYOUT_PADDING = 6.5
_ALIGNMENT_FRACTIONS = {"left": 0, "top": 0, "center": 0.5, "right": 1, "bottom": 1}
_LEGEND_STROKES = {
    "line": ([(0, 0), (9, 0)], 0.8),
    "bar": ([(0, 0), (9, 0)], 2.0),
    "synonym": ([(9, -3), (0, 0), (9, 3)], 1.1),
    "bottleneck": ([(0, -3), (9, 0), (0, 3)], 1.1),
}


class Canvas:
    """Polygons, lines, markers and text, drawn in that order."""

    def __init__(self) -> None:
        self._polygons: list[tuple[Any, str]] = []
        self._lines: list[tuple[Any, str, float]] = []
        self._markers: dict[tuple[str, float, str, str], list[Any]] = defaultdict(list)
        self._texts: list[Text] = []
        self.left = self.top = np.inf
        self.right = self.bottom = -np.inf

    def add_polygon(self, corners: ArrayLike, colour: str) -> None:
        """Add a filled polygon."""
        self._polygons.append((self.extend_bounds(corners), colour))

    def add_line(self, points: ArrayLike, colour: str, width: float) -> None:
        """Add a polyline through `points`."""
        self._lines.append((self.extend_bounds(points), colour, width))

    def add_segments(self, segments: ArrayLike, colour: str, widths: Any) -> None:
        """Add many lines ``[segment, end, (x, y)]``, with one width or a width for each."""
        lines = np.asarray(segments, dtype=float)
        if not len(lines):
            return
        self.extend_bounds(lines.reshape(-1, 2))
        if np.ndim(widths):
            self._lines += [(line, colour, w) for line, w in zip(lines, widths, strict=True)]
        else:
            # One line with gaps draws much faster than a line per segment.
            with_gaps = np.pad(lines, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
            self._lines.append((with_gaps.reshape(-1, 2), colour, widths))

    def add_markers(
        self, points: ArrayLike, marker: str, size: float, face: str, edge: str
    ) -> None:
        """Add a matplotlib marker at each of `points`, ``[point, (x, y)]``."""
        centres = np.asarray(points, dtype=float)
        if len(centres):
            self.extend_bounds(np.concatenate([centres - size / 2, centres + size / 2]))
            self._markers[marker, size, face, edge] += centres.tolist()

    def add_marker(
        self, x: float, y: float, marker: str, size: float, face: str, edge: str
    ) -> None:
        """Add a matplotlib marker at (`x`, `y`)."""
        self.add_markers([(x, y)], marker, size, face, edge)

    def add_text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        size: float = SMALL_SIZE,
        horizontal: str = "center",
        vertical: str = "center",
        colour: str = BLACK,
    ) -> float:
        """Add `text` with the given `horizontal` and `vertical` alignment, and return its width."""
        width, height = labels.measure_text(text, size)
        left = x - _ALIGNMENT_FRACTIONS[horizontal] * width
        top = y - _ALIGNMENT_FRACTIONS[vertical] * height
        self.extend_bounds([(left, top), (left + width, top + height)])
        for row, line in enumerate(text.split("\n")):
            baseline = top + size * (labels.LINE_HEIGHT * row + 0.9)
            self._texts.append(Text(x, baseline, line, size=size, color=colour, ha=horizontal))
        return width

    def add_legend(self, entries: list[tuple[str, str, str]], width: float = 245) -> None:
        """Add a legend below the contents. Each entry is a symbol type, a colour and a label."""
        centre, y = (self.left + self.right) / 2, self.bottom + 10
        widths = [labels.measure_text(name, SMALL_SIZE)[0] + 19 for _, _, name in entries]
        rows = int(np.ceil(sum(widths) / width))
        for row in np.array_split(np.arange(len(entries)), rows) if rows else ():
            x = centre - sum(widths[index] for index in row) / 2 + 3.5
            for index in row:
                symbol_type, colour, name = entries[index]
                if symbol_type == "dot":
                    self.add_marker(x + 5, y, "o", 4.6, colour, colour)
                elif symbol_type == "patch":
                    self.add_polygon(
                        [(x, y - 3), (x + 9, y - 3), (x + 9, y + 3), (x, y + 3)], colour
                    )
                else:
                    corners, thickness = _LEGEND_STROKES[symbol_type]
                    self.add_line(np.add(corners, (x, y)), colour, thickness)
                self.add_text(x + 12, y, name, horizontal="left")
                x += widths[index]
            y += 11

    def add_note(self, sentences: list[str], min_width: float = 170) -> None:
        """Add `sentences` as a wrapped note below the contents."""
        if note := route_note(" ".join(sentences)):
            text = labels.wrap_to_width(note, max(self.right - self.left, min_width), SMALL_SIZE)
            centre = (self.left + self.right) / 2
            self.add_text(centre, self.bottom + 5, text, vertical="top", colour=GREY)

    def draw_over(self, background: "Canvas", ax: Axes) -> list[Artist]:
        """Draw in the coordinates of the `background` in `ax`, and return the artists in order."""
        self.left, self.top = background.left, background.top
        self.right, self.bottom = background.right, background.bottom
        earlier_artists = set(ax.get_children())
        return [artist for artist in self.draw(ax).get_children() if artist not in earlier_artists]

    def draw(self, ax: Axes | None) -> Axes:
        """Draw centred in `ax`, or in a new figure of the canvas's size if `ax` is None."""
        if ax is None:
            ax = create_axes(*(self._size + _LAYOUT_PADDING) / POINTS_PER_INCH)
        ax.set_axis_off()
        max_scale = matplotlib.rcParams["font.size"] / TEXT_SIZE
        scaler = _ScaleToFit(self._build_artists(), self._centre, self._size, max_scale)
        for artist in (scaler, *scaler.artists):
            artist.set(in_layout=False, clip_on=False, transform=scaler.to_display)
            ax.add_artist(artist)
        return ax

    def draw_in_margin(self, ax: Axes, side: str, y: float, gap: float) -> None:
        """Draw at full size, `gap` points to the left or right of `ax`, at the data value `y`."""
        width, height = self._size
        area = DrawingArea(width, height)
        flip_transform = (
            Affine2D().translate(*-self._centre).scale(1, -1).translate(width / 2, height / 2)
        )
        for artist in self._build_artists():
            artist.set_transform(flip_transform + area.dpi_transform + area.offset_transform)
            area.add_artist(artist)
        is_right = side == "right"
        box = AnnotationBbox(
            area,
            (is_right, y),
            xybox=(gap if is_right else -gap, 0),
            xycoords=("axes fraction", "data"),
            boxcoords="offset points",
            box_alignment=(not is_right, 0.5),
            frameon=False,
            pad=0,
            annotation_clip=False,
        )
        ax.add_artist(box)

    @property
    def _size(self) -> Any:
        return np.array([self.right - self.left, self.bottom - self.top]) + 2 * _MARGIN

    @property
    def _centre(self) -> Any:
        return np.array([self.left + self.right, self.top + self.bottom]) / 2

    def extend_bounds(self, points: ArrayLike) -> Any:
        """Extend the bounding box to contain `points`, and return them as an array."""
        array = np.asarray(points, dtype=float)
        (left, top), (right, bottom) = array.min(axis=0), array.max(axis=0)
        self.left, self.top = min(self.left, left), min(self.top, top)
        self.right, self.bottom = max(self.right, right), max(self.bottom, bottom)
        return array

    def _build_artists(self) -> list[Artist]:
        artists: list[Artist] = []
        if self._lines:
            paths, colours, widths = zip(*self._lines, strict=True)
            artists.append(
                LineCollection(paths, colors=colours, linewidths=widths, capstyle="round", zorder=2)
            )
        if self._polygons:
            corners, colours = zip(*self._polygons, strict=True)
            artists.insert(0, PolyCollection(corners, facecolors=colours, linewidths=0, zorder=1))
        for (marker, size, face, edge), points in self._markers.items():
            xs, ys = zip(*points, strict=True)
            marker_style: dict[str, Any] = {
                "ms": size,
                "mfc": face,
                "mec": edge,
                "mew": 0.14 * size,
            }
            artists.append(
                Line2D(xs, ys, marker=marker, linestyle="none", zorder=3, **marker_style)
            )
        for artist in artists:
            artist.set_snap(False)
        for text in self._texts:
            text.set_zorder(4)
        return [*artists, *self._texts]


class _ScaleToFit(Artist):
    """An invisible artist, drawn first, that scales the canvas to the current size of the axes."""

    zorder = 0

    def __init__(self, artists: list[Artist], centre: Any, size: Any, max_scale: float) -> None:
        super().__init__()
        self.artists, self.to_display = artists, Affine2D()
        self._centre, self._size, self._max_scale = centre, size, max_scale
        self._full_sizes = [_get_scalable_sizes(artist) for artist in artists]
        self._scale = 1.0

    def draw(self, renderer: Any) -> None:
        axes_box, pixels_per_point = self.axes.bbox, renderer.points_to_pixels(1)  # type: ignore[union-attr]
        scale = min(self._max_scale, *np.divide(axes_box.size, pixels_per_point * self._size))
        self.to_display.clear().translate(*-self._centre).scale(
            scale * pixels_per_point, -scale * pixels_per_point
        )
        self.to_display.translate(*axes_box.get_points().mean(axis=0))
        if scale != self._scale:
            self._scale = scale
            for artist, sizes in zip(self.artists, self._full_sizes, strict=True):
                for name, size in sizes.items():
                    getattr(artist, f"set_{name}")(scale * size)


def _get_scalable_sizes(artist: Artist) -> dict[str, Any]:
    if isinstance(artist, Text):
        return {"fontsize": artist.get_fontsize()}
    if isinstance(artist, Line2D):
        return {"markersize": artist.get_markersize(), "markeredgewidth": artist.get_mew()}  # type: ignore[attr-defined]
    return {"linewidth": np.array(artist.get_linewidth())}  # type: ignore[attr-defined]

"""The agents of a population coloured by their conventions, and the key to those colours."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mfode.base.formatting import format_quantity
from mfode.networks.conventions import NO_CONVENTION
from mfode.plots.drawing import text
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.network_picture import NetworkPicture
from mfode.plots.drawing.style import CATEGORY_COLOURS, GREY, LIGHT_GREY, SMALL_SIZE

# Each marker, and the factor that gives it about the area of a circle.
_MARKERS = {"o": 1, "s": 0.88, "^": 1.1, "D": 0.82, "v": 1.1, "P": 1.1, "X": 1.1, "*": 1.35}
_MIN_CELL_COUNT, _MIN_SHAPED_SIZE = 100, 4.0
# Cells overlap by this many points, or antialiasing would show the page between them.
_CELL_OVERLAP = 0.15
_MAX_LABEL_LENGTH, _KEY_MARKER_SIZE, _MIN_KEY_WIDTH = 48, 6.0, 225


class _Style(NamedTuple):
    conventions: Any
    label: str
    marker: str
    face: str
    edge: str


class ConventionPicture:
    """A `picture` whose vertices show conventions, which are indices into `labels`.

    The first of the `ranked` conventions have colours of their own, and the others share one.
    """

    def __init__(self, picture: NetworkPicture, labels: Sequence[str], ranked: Any) -> None:
        self.picture = picture
        self.has_cells = picture.layout.is_lattice and len(picture.points) >= _MIN_CELL_COUNT
        self._size = float(np.clip(0.62 * picture.spacing, 1.6, 9))
        has_shapes = not self.has_cells and self._size >= _MIN_SHAPED_SIZE
        plain_marker = "s" if self.has_cells else "o"
        conventions = ranked[ranked != NO_CONVENTION]
        self._styles = [
            _Style([index], labels[index], marker if has_shapes else plain_marker, colour, colour)
            for index, marker, colour in zip(conventions, _MARKERS, CATEGORY_COLOURS, strict=False)
        ]
        if len(others := conventions[len(self._styles) :]):
            label = format_quantity(len(others), "other convention")
            self._styles.append(_Style(others, label, plain_marker, LIGHT_GREY, LIGHT_GREY))
        if len(conventions) < len(ranked):
            self._styles.append(
                _Style([NO_CONVENTION], "no convention", plain_marker, "white", GREY)
            )

    def draw_background(self, canvas: Canvas, agents: Sequence[Any]) -> None:
        """Draw what does not depend on the conventions: the edges and the names, or a frame."""
        picture = self.picture
        margin = picture.spacing / 2 if self.has_cells else 0.7 * self._size
        half_size = picture.spacing * picture.layout.size / 2 + margin * (1 + 1j)
        signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])
        frame = canvas.extend_bounds(signs * (half_size.real, half_size.imag))
        if self.has_cells:
            canvas.add_line(frame, LIGHT_GREY, 0.4)
        else:
            picture.draw_graph(canvas)
            picture.draw_names(canvas, agents, 0.6 * self._size)

    def draw_agents(self, canvas: Canvas, conventions: Any) -> None:
        """Draw each agent in the style of its entry of `conventions`."""
        for style in self._styles:
            points = self.picture.points[np.isin(conventions, style.conventions)]
            if self.has_cells:
                _draw_cells(canvas, points, self.picture.spacing, style.face)
            else:
                size = self._size * _MARKERS[style.marker]
                canvas.add_markers(points, style.marker, size, style.face, style.edge)

    def draw_key(self, canvas: Canvas, conventions: Any = None) -> None:
        """Add the key below the contents, with the number of each in `conventions` if given."""
        labels = [text.format_name(style.label, _MAX_LABEL_LENGTH, 6) for style in self._styles]
        if conventions is not None:
            counts = (np.isin(conventions, style.conventions).sum() for style in self._styles)
            labels = [f"{label} ({count:,})" for label, count in zip(labels, counts, strict=True)]
        width, height = np.max([text.measure_text(label, SMALL_SIZE) for label in labels], axis=0)
        width += _KEY_MARKER_SIZE + 12
        max_columns = max(1, max(canvas.right - canvas.left, _MIN_KEY_WIDTH) // width)
        row_count = int(np.ceil(len(labels) / max_columns))
        left = (canvas.left + canvas.right - width * np.ceil(len(labels) / row_count)) / 2 + 7
        top = canvas.bottom + 6 + height / 2
        for index, (style, label) in enumerate(zip(self._styles, labels, strict=True)):
            column, row = divmod(index, row_count)
            x, y = left + column * width, top + row * (height + 1.5)
            size = _KEY_MARKER_SIZE * _MARKERS[style.marker]
            canvas.add_marker(x, y, style.marker, size, style.face, style.edge)
            canvas.add_text(x + _KEY_MARKER_SIZE + 1, y, label, horizontal="left")

    def describe(self) -> list[str]:
        """Return sentences that explain the picture."""
        return [
            *["Each cell is an agent."] * self.has_cells,
            "An agent's convention is its most probable signal in each state.",
            *self.picture.layout.notes,
        ]


def _draw_cells(canvas: Canvas, centres: Any, side: float, colour: str) -> None:
    """Draw squares, as one rectangle for each run of them in a row."""
    centres = centres[np.lexsort(centres.T)]
    is_first = ~np.isclose(np.diff(centres, axis=0, prepend=np.inf), (side, 0)).all(axis=1)
    half_side = side / 2 + _CELL_OVERLAP
    corners = centres[is_first] - half_side, centres[np.roll(is_first, -1)] + half_side
    for (left, top), (right, bottom) in zip(*corners, strict=True):
        canvas.add_polygon([(left, top), (right, top), (right, bottom), (left, bottom)], colour)


def rank_conventions(conventions: Any) -> Any:
    """Return the values in ``[round, agent]``, by their final frequency and then their total."""
    values, indices, totals = np.unique(conventions, return_inverse=True, return_counts=True)
    final_counts = np.bincount(indices.reshape(conventions.shape)[-1], minlength=len(values))
    return values[np.lexsort([-totals, -final_counts])]

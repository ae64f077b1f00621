"""A model's strategy profile as strips: a column for each state, and a row for each choice.

Neighbouring states that lead to the same options share one segment, so a similarity game's
categories appear as intervals.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mfode.graphs.canonical import group_equal
from mfode.graphs.patterns import Pattern
from mfode.graphs.policy_labels import ResponseTable, tabulate_choice
from mfode.model.model import Model
from mfode.plots.drawing import text as labels
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.style import GOLD, GREY, TINY_SIZE, tint_colour

MAX_STATES = 60
STRIP_HEIGHT = 9.5
PURE_COLOUR, MIXED_COLOUR = tint_colour(GREY, 0.3), tint_colour(GOLD, 0.45)
LEGEND_ENTRIES = [
    ("patch", PURE_COLOUR, "one option"),
    ("patch", MIXED_COLOUR, "a mixture of options"),
]

_PADDING = 4.0
_PANEL_GAP = 3.0


class _StripSegment(NamedTuple):
    row: int
    first: int
    end: int
    text: str
    colour: str | None


class _StripPanel:
    """The layout of some `ResponseTable`, with its `width` and `height` in points."""

    def __init__(self, responses: ResponseTable, *, abbreviate: bool) -> None:
        def format_text(text: str, max_length: int) -> str:
            return labels.format_name(text, max_length if abbreviate else len(text) + 1, 1)

        self._names = [
            labels.format_name(name, 12, 1) for name in (responses.heading, *responses.options)
        ]
        self.blocks = [
            _StripSegment(0, k, k + 1, format_text(state, 10), None)
            for k, state in enumerate(responses.states)
        ]
        for row, by_state in enumerate(responses.options.values(), 1):
            for options, state_indices in groupby(range(len(by_state)), by_state.__getitem__):
                first, *others = state_indices
                text = format_text(", ".join(options), 18)
                colour = PURE_COLOUR if len(options) == 1 else MIXED_COLOUR
                self.blocks.append(_StripSegment(row, first, first + 1 + len(others), text, colour))
        widths = np.full(len(responses.states), 8.0)
        for _, first, end, text, _ in sorted(
            self.blocks, key=lambda block: block.end - block.first
        ):
            missing_width = _measure_width(text) + _PADDING - widths[first:end].sum()
            widths[first:end] += max(0, missing_width) / (end - first)
        self._edges = (
            max(map(_measure_width, self._names)) + _PADDING + np.append(0, widths.cumsum())
        )
        self.width, self.height = float(self._edges[-1]), STRIP_HEIGHT * len(self._names)

    def draw(self, canvas: Canvas, left: float, top: float) -> None:
        """Draw the strips into `canvas`."""
        edges = left + self._edges
        for row, name in enumerate(self._names):
            y = top + (row + 0.5) * STRIP_HEIGHT
            canvas.add_text(
                edges[0] - _PADDING, y, name, size=TINY_SIZE, horizontal="right", colour=GREY
            )
        for row, first, end, text, colour in self.blocks:
            x0, x1, y = edges[first] + 0.6, edges[end] - 0.6, top + (row + 0.5) * STRIP_HEIGHT
            y0, y1 = y - STRIP_HEIGHT / 2 + 0.5, y + STRIP_HEIGHT / 2 - 0.5
            if colour:
                canvas.add_polygon([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], colour)
            canvas.add_text((x0 + x1) / 2, y, text, size=TINY_SIZE)


class Strips:
    """Panels one above another, with their total `width` and `height` in points."""

    def __init__(self, panels: Sequence[_StripPanel]) -> None:
        self.panels = panels
        self.width = max(panel.width for panel in panels)
        self.height = sum(panel.height + _PANEL_GAP for panel in panels) - _PANEL_GAP

    def draw(self, canvas: Canvas, left: float, top: float) -> None:
        """Draw the panels into `canvas`."""
        for panel in self.panels:
            panel.draw(canvas, left, top)
            top += panel.height + _PANEL_GAP


def lay_out_strips(
    model: Model, responses: Sequence[ResponseTable], supports: Sequence[Pattern]
) -> list[Strips]:
    """Lay out strips for several profiles, so that distinct `supports` look distinct.

    The view by state loses which signal leads to which act, and the middle of a long name. Profiles
    that it draws identically get one more panel for each choice in which they differ.
    """
    panels = [[_StripPanel(response, abbreviate=True)] for response in responses]
    for group in group_equal(tuple(first.blocks) for (first,) in panels):
        for choice in model.choices:
            tables = [supports[index][choice.name] for index in group]
            if any(not np.array_equal(table, tables[0]) for table in tables):
                for index, table in zip(group, tables, strict=True):
                    panels[index].append(
                        _StripPanel(tabulate_choice(choice, table), abbreviate=False)
                    )
    return list(map(Strips, panels))


def _measure_width(text: str) -> float:
    return labels.measure_text(text, TINY_SIZE)[0]

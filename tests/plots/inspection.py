"""Helpers that extract the rendered text of a figure and check its layout."""

from itertools import combinations
from unittest.mock import patch

from matplotlib.text import Text

from mfode import plots

DPI = 100
# A line of text has padding above and below its letters.
OVERLAP_TOLERANCE = 1.2 * DPI / 72


def collect_drawn_texts(figure):
    """Return each rendered text with its bounding box in pixels."""
    boxes, draw = {}, Text.draw

    def draw_and_record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            boxes[text] = Text.get_window_extent(text, renderer).frozen()

    with patch.object(Text, "draw", draw_and_record):
        plots.render(figure, "png", dpi=DPI)
    return [(text.get_text(), box) for text, box in boxes.items()]


def get_figure_text(figure):
    """Return all the text of `figure` on one line."""
    return " ".join(" ".join(text for text, _ in collect_drawn_texts(figure)).split())


def find_label_defects(figure):
    """Return the labels that are clipped, and the pairs that overlap."""
    texts = collect_drawn_texts(figure)
    width, height = figure.figure.get_size_inches() * DPI
    cut_off = [
        ("cut off", text)
        for text, box in texts
        if min(box.x0, box.y0, width - box.x1, height - box.y1) < -0.5
    ]
    overlapping = [
        ("overlap", first, second)
        for (first, a), (second, b) in combinations(texts, 2)
        if min(a.x1, b.x1) > max(a.x0, b.x0)
        and min(a.y1, b.y1) - max(a.y0, b.y0) > OVERLAP_TOLERANCE
    ]
    return cut_off + overlapping

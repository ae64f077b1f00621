"""The report's figures, each drawn once and saved for the page and for a manuscript."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mfode import plots
from mfode.analysis.findings import Findings
from mfode.analysis.scores import Score
from mfode.analysis.section import Section
from mfode.plots.drawing.style import GREY, get_small_font_size, with_plot_style
from mfode.urn import Runs

FORMATS = ("svg", "pdf")

# A little over the 96 of CSS, so that the figures' text is near the size of the captions.
_PIXELS_PER_INCH = 128


@dataclass(frozen=True)
class RenderedFigure:
    """A figure in each of the `FORMATS`, and its size on the page in pixels."""

    contents: dict[str, bytes]
    width: int
    height: int

    @property
    def data_url(self) -> str:
        """The SVG as a data URL, so that the page needs no other file."""
        return "data:image/svg+xml;base64," + base64.b64encode(self.contents["svg"]).decode()


def render_figures(analysis: Findings, sections: Sequence[Section]) -> dict[str, RenderedFigure]:
    """Draw and render the figures of `sections`. Return them by the stems of their files."""
    with plots.off_screen():
        return {
            stem: _render_figure(ax)
            for section in sections
            for stem, ax in section.draw_figures(analysis)
        }


@with_plot_style
def draw_learning_curve(sample: Runs, score: Score) -> Any:
    """Plot `score` along the runs of `sample`, with a line at its baseline."""
    ax, baseline = plots.run_curves(sample, score.measure), score.baseline
    if baseline is not None:
        line = ax.axhline(baseline, color=GREY, linewidth=0.6, zorder=1)
        low, high = ax.get_ylim()
        ax.set_ylim(min(low, baseline - 0.12 * (high - low)), max(high, baseline))
        alignment: dict[str, Any] = {"textcoords": "offset points", "ha": "right", "va": "top"}
        text = "best without signals"
        ax.annotate(
            text,
            (1, 0),
            (-2, -2),
            xycoords=line,
            size=get_small_font_size(),
            color=GREY,
            **alignment,
        )
    return ax


def _render_figure(ax: Any) -> RenderedFigure:
    contents = {}
    for extension in FORMATS:
        contents[extension] = plots.render(ax, extension)
        # The layout is now fixed, and computing it again would take as long as drawing.
        ax.figure.set_layout_engine(None)
    width, height = (round(_PIXELS_PER_INCH * inches) for inches in ax.figure.get_size_inches())
    return RenderedFigure(contents, width, height)

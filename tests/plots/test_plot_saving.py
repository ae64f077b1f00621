"""Saving of figures, and isolation from the user's matplotlib settings."""

import io
import itertools
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from inspection import get_figure_text
from matplotlib.artist import Artist
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import mfode
from mfode import InputError, plots
from mfode.base.formatting import format_percentage
from mfode.plots.drawing.style import BLUE, GOLD, RED

POINT = [[4, 2, 0], [0, 0, 3], [0, 0, 3]]


def test_pdf_embeds_truetype_fonts():
    content = plots.render(plots.graph(POINT), "pdf")
    assert b"/FontFile2" in content
    assert b"/Type3" not in content
    assert b"CreationDate" not in content


@pytest.mark.parametrize("format", ["pdf", "svg", "png"])
def test_output_is_independent_of_user_size_settings(format):
    def render_figures():
        heat_map = plots.strategy_heat_map(np.eye(2))
        return [plots.render(ax, format, dpi=40) for ax in (plots.graph(POINT), heat_map)]

    sizes = {key: 30 for key in matplotlib.rcParams if key.endswith(("labelsize", "titlesize"))}
    sizes |= {"font.size": 30, "legend.fontsize": 30, "legend.title_fontsize": 30}
    page = {"savefig.bbox": "tight", "savefig.pad_inches": 1, "savefig.dpi": 9}
    page |= {"figure.figsize": (9, 9), "figure.autolayout": True, "pdf.use14corefonts": True}
    with matplotlib.rc_context(sizes | page | {"svg.image_inline": False}):
        under_settings = render_figures()
    assert under_settings == render_figures()


@pytest.mark.parametrize("format", ["pdf", "svg", "png"])
def test_render_matches_savefig_layout_draws_once_and_restores_figure(format):
    rendered_axes, reference_axes = (plots.strategy_heat_map(np.eye(2)) for _ in range(2))
    figure, drawings = rendered_axes.figure, []
    figure.add_artist(Artist()).draw = drawings.append
    before = figure.canvas, figure.get_layout_engine(), figure.dpi
    plots.render(rendered_axes, format, dpi=40)
    with matplotlib.rc_context({"text.hinting": "none"}):
        reference_axes.figure.savefig(io.BytesIO(), format=format, dpi=40)
    assert rendered_axes.get_position().bounds == pytest.approx(
        reference_axes.get_position().bounds
    )
    assert len(drawings) == 1
    assert (figure.canvas, figure.get_layout_engine(), figure.dpi) == before


@pytest.mark.filterwarnings("error")
def test_user_font_is_fallback_for_missing_characters_only():
    def render_figures(*states):
        ax = plots.graph(POINT, mfode.Game(states, 3))
        return [plots.render(ax, format, dpi=40) for format in ("pdf", "svg", "png")]

    # Of the fonts that come with matplotlib, only DejaVu Sans Mono has these signs.
    signs = "⍋⍒⍟"
    with pytest.raises(UserWarning, match="missing from"):
        render_figures(*signs)
    default_files = render_figures("θ", "s₁", "мир")
    with matplotlib.rc_context({"font.family": "DejaVu Sans Mono"}):
        assert (
            render_figures(*signs)[2] != render_figures(*signs[::-1])[2]
        )  # boxes would look alike
        assert render_figures("θ", "s₁", "мир") == default_files


def test_failed_save_preserves_existing_file(tmp_path):
    path = tmp_path / "figure.svg"
    ax = plots.graph(POINT)
    plots.save(ax, path)
    before = path.read_bytes()
    ax.set_title(r"$\nonsense$")
    with pytest.raises(ValueError, match="nonsense"):
        plots.save(ax, path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message_pattern"), [("a.jpg", "must end in"), ("b/a.pdf", "no directory")]
)
def test_invalid_path_raises_with_cause(name, message_pattern, tmp_path):
    with pytest.raises(InputError, match=message_pattern):
        plots.save(plots.graph(POINT), tmp_path / name)


def test_rc_params_are_unchanged_and_user_axes_keep_font():
    with matplotlib.rc_context({"font.family": "DejaVu Sans Mono"}):
        before = dict(matplotlib.rcParams.copy())
        plots.render(plots.graph(POINT), "svg")
        assert dict(matplotlib.rcParams.copy()) == before
        ax = Figure().subplots()
    assert plots.graph(POINT, ax=ax) is ax
    assert {text.get_fontname() for text in ax.texts} == {"DejaVu Sans Mono"}


def test_pyplot_is_used_unless_off_screen():
    script = """
import sys
from mfode import plots
with plots.off_screen():
    plots.render(plots.graph([[1, 1]]), "png")
assert "matplotlib.pyplot" not in sys.modules
from matplotlib import pyplot
pyplot.switch_backend("agg")
assert plots.graph([[1, 1]]) is pyplot.gca()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_collect_notes_captures_notes_instead_of_drawing():
    census = mfode.equilibria(mfode.Game(3, 3))
    with plots.collect_notes() as notes:
        shown = get_figure_text(plots.atlas(census, most=2)) + get_figure_text(
            plots.spectra(census, most=2)
        )
    assert ["Showing 2 of 5" in note for note in notes] == [True, True]
    assert "Showing" not in shown


def test_main_colours_differ_in_greyscale():
    greys = [np.dot(to_rgb(colour), (0.3, 0.59, 0.11)) for colour in (BLUE, RED, GOLD, "white")]
    assert all(lighter - darker > 0.2 for darker, lighter in itertools.pairwise(greys))


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1, "100%"), (0.904, "90.4%"), (2e-5, "0.0020%"), (0.99996, "99.996%")],
)
def test_share_is_never_rounded_to_zero_or_one(share, text):
    assert format_percentage(share) == text

"""`plots.spectra` for models, whose eigenvalues may be complex."""

import numpy as np
import pytest

import mfode
from mfode import plots


@pytest.fixture(scope="module")
def census():
    return mfode.equilibria(mfode.models.costly_signal())


def get_points(ax, marker=None):
    lines = (line for line in ax.lines if line.get_linestyle() == "None")
    chosen = (line for line in lines if marker in (None, line.get_marker()))
    return {tuple(point) for line in chosen for point in line.get_xydata().round(6).tolist()}


def test_rows_show_real_parts_and_mark_complex_pairs(census):
    ax = plots.spectra(census)
    rows = list(enumerate(census))
    assert get_points(ax) == {(round(z.real, 6), k) for k, f in rows for z in f.spectrum.numeric}
    assert get_points(ax, "s") == {(0, k) for k, family in rows if family.kind == "hybrid"}
    assert "real part" in ax.get_xlabel()


def test_single_complex_spectrum_is_drawn_in_complex_plane(census):
    [hybrid] = (family for family in census if family.kind == "hybrid")
    for source in (hybrid, hybrid.spectrum, mfode.classify(hybrid.point, census.model)):
        ax = plots.spectra(source)
        assert get_points(ax) == {(0, 0.25), (0, -0.25), (-0.111111, 0), (-1, 0)}
        assert [text.get_text() for text in ax.texts] == ["5"]


def test_numerical_eigenvalues_are_merged_and_signed_within_rounding():
    ax = plots.spectra(mfode.classify(np.ones((2, 2)), rule="roth-erev:power=0.5"))
    assert get_points(ax) == {(0, 1), (-0.5, 2), (-1, 5)}
    assert {line.get_label() for line in ax.lines} == {"zero", "negative"}

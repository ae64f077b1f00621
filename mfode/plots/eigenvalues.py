"""The spectra of equilibria (Proposition 5.2). A game's are real, and a model's may be complex."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mfode.base.numbers import to_count
from mfode.equilibrium import (
    Census,
    Classification,
    Family,
    ModelClassification,
    ModelFamily,
    Spectrum,
)
from mfode.equilibrium.census_base import FamilyList
from mfode.equilibrium.classification_base import BaseClassification
from mfode.equilibrium.network.census import NetworkCensus
from mfode.equilibrium.network.classification import NetworkClassification
from mfode.equilibrium.network.family import NetworkFamily
from mfode.equilibrium.spectrum_base import EigenvalueList
from mfode.errors import InputError
from mfode.plots.atlases import MAX_FAMILIES, choose_families, describe_omitted_families
from mfode.plots.drawing import text
from mfode.plots.drawing.axes import add_legend, estimate_axes_width
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.glyphs import build_captioned_glyphs
from mfode.plots.drawing.graph_layout import lay_out_graph
from mfode.plots.drawing.network_glyphs import build_margin_glyphs, require_glyphs
from mfode.plots.drawing.style import (
    BLACK,
    BLUE,
    COLUMN,
    GREY,
    LIGHT_GREY,
    POINTS_PER_INCH,
    TEAL,
    create_axes,
    get_small_font_size,
    with_plot_style,
)
from mfode.plots.drawing.validation import check_type

AnyFamily = Family | ModelFamily | NetworkFamily

_SIGN_STYLES: dict[int, dict[str, Any]] = {
    -1: {"label": "negative", "marker": "o", "color": BLUE, "mew": 0},
    0: {"label": "zero", "marker": "o", "color": GREY, "mfc": "white", "mew": 0.7},
    1: {"label": "positive", "marker": "^", "color": TEAL, "mew": 0},
}
_ROW_HEIGHT, _NUMBERED_ROW_HEIGHT = 24, 37
_MERGE_TOLERANCE = 1e-9
# Offsets of a multiplicity from its eigenvalue, in points.
_OFFSET_ABOVE, _OFFSET_BELOW = 4, -9.5
_FACE_NOTE = "On ∂Δ: only the directions within its face are shown."
_OFF_PATH_NOTE = (
    "Off-path and zero-payoff information sets affect stability, but have no eigenvalues."
)


class _DistinctEigenvalues(NamedTuple):
    """Distinct eigenvalues by increasing real part, with multiplicities and that part's sign."""

    values: Any
    counts: Any
    signs: Any


class _RowLabels(NamedTuple):
    """The label of each family's row, the `height` of a row in points, and the notes on them."""

    canvases: list[Canvas]
    height: float
    opening_notes: list[str]
    closing_notes: list[str]


@with_plot_style
def spectra(
    source: FamilyList[Any] | AnyFamily | BaseClassification | EigenvalueList,
    *,
    most: int = 16,
    ax: Axes | None = None,
) -> Axes:
    """Draw the eigenvalues of the Jacobian, with their multiplicities.

    Parameters
    ----------
    source : census, family, classification or spectrum, of a game or a model
        A census gets one row for each family. Families are taken at their central points, and
        those on ∂Δ within their face. A row shows real parts; one spectrum with complex eigenvalues
        is drawn in the complex plane.
    most : int
        The maximum number of families. A note counts those omitted.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    kinds = (FamilyList, Family, ModelFamily, NetworkFamily, BaseClassification, EigenvalueList)
    check_type(source, "source", kinds, "a census, a family, a classified point or a spectrum")
    if isinstance(source, FamilyList):
        return _draw_rows(source, to_count(most, "most", maximum=MAX_FAMILIES), ax)
    if isinstance(source, BaseClassification) and not source.in_gamma:
        raise InputError("source is not an equilibrium, so it has no spectrum")
    spectrum = source if isinstance(source, EigenvalueList) else source.spectrum
    if not spectrum:
        raise InputError("source has no eigenvalue to draw")
    distinct, scale = _find_distinct(spectrum), _get_scale(spectrum)
    if distinct.values.imag.any():
        return _draw_complex_plane(distinct, scale, _describe_scope(source), ax)
    ax = ax or create_axes(height=1.9)
    ax.vlines(distinct.values.real, 0, distinct.counts, color=LIGHT_GREY, linewidth=0.8)
    add_legend(ax, _draw_eigenvalues(ax, distinct, distinct.counts, scale), _describe_scope(source))
    ax.set(ylim=(0, 1.12 * distinct.counts.max()), ylabel="multiplicity")
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return ax


@singledispatch
def _describe_scope(source: object) -> str:
    """Return what a reader must know before judging stability from one spectrum."""
    return ""


@_describe_scope.register
def _describe_point_scope(source: Classification | NetworkClassification) -> str:
    return _FACE_NOTE * source.on_boundary


@_describe_scope.register
def _describe_family_scope(source: Family | NetworkFamily) -> str:
    notes = ["At the family's central point."] * bool(source.dimension)
    return " ".join(notes + [_FACE_NOTE] * source.on_boundary)


@_describe_scope.register
def _describe_model_family_scope(source: ModelFamily) -> str:
    notes = [f"Stability: {source.stability}."]
    notes += ["At one point of the family."] * bool(source.dimension)
    return " ".join(notes + [_OFF_PATH_NOTE] * bool(source.idle))


@_describe_scope.register
def _describe_model_point_scope(source: ModelClassification) -> str:
    return f"Stability: {source.stability}."


def _draw_complex_plane(
    distinct: _DistinctEigenvalues, scale: float, note: str, ax: Axes | None
) -> Axes:
    values, counts, _ = distinct
    ax = ax or create_axes(height=2.6)
    for draw_line in (ax.axhline, ax.axvline):
        draw_line(0, color=LIGHT_GREY, linewidth=0.4, zorder=0)
    entries = _draw_eigenvalues(ax, distinct, values.imag, scale)
    for value, count in zip(values[counts > 1], counts[counts > 1], strict=True):
        _draw_multiplicity(ax, count, (value.real, value.imag), _OFFSET_ABOVE)
    height = 1.3 * abs(values.imag).max()
    ax.set(ylim=(-height, height), xlabel="real part of an eigenvalue", ylabel="imaginary part")
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], symmetric=True))
    add_legend(ax, entries, (note + " Numbers are multiplicities." * int(counts.max() > 1)).strip())
    return ax


def _draw_rows(census: FamilyList[Any], max_count: int, ax: Axes | None) -> Axes:
    families = choose_families(census, max_count)
    if not families:
        raise InputError("source is an empty census, so it has no spectrum")
    rows = [_find_distinct(family.spectrum, merge_real_parts=True) for family in families]
    layout, scale = _label_rows(census, families), max(_get_scale(f.spectrum) for f in families)
    ax = ax or create_axes(COLUMN, (len(families) * layout.height + 34) / POINTS_PER_INCH)
    row_indices = np.repeat(range(len(rows)), [len(row.values) for row in rows])
    for row_index in range(len(rows)):
        ax.axhline(row_index, color=LIGHT_GREY, linewidth=0.4, zorder=0)
    joined = _DistinctEigenvalues(*map(np.concatenate, zip(*rows, strict=True)))
    entries = _draw_eigenvalues(ax, joined, row_indices, scale)
    if (is_complex := joined.values.imag != 0).any():
        points = joined.values.real[is_complex], row_indices[is_complex]
        (boxes,) = ax.plot(*points, ls="none", marker="s", ms=6.5, mew=0.5, mfc="none", color=BLACK)
        entries.append((boxes, "includes a complex pair"))
        ax.set_xlabel("real part of an eigenvalue")

    # About the width of a multiplicity, once the labels have taken their share of the figure.
    digits = len(str(joined.counts.max(initial=1)))
    min_gap = (
        2 * scale * (0.3 + 0.45 * digits) * get_small_font_size() / (0.6 * estimate_axes_width(ax))
    )
    omitted_count = 0
    for row_index, (values, counts, _) in enumerate(rows):
        last = {_OFFSET_ABOVE: -np.inf, _OFFSET_BELOW: -np.inf}
        for value, count in zip(values.real[counts > 1], counts[counts > 1], strict=True):
            offset = next((side for side in last if value - last[side] >= min_gap), None)
            if offset is None:
                omitted_count += 1
                continue
            last[offset] = value
            _draw_multiplicity(ax, count, (value, row_index), offset)

    for row_index, canvas in enumerate(layout.canvases):
        canvas.draw_in_margin(ax, "left", row_index, 3)
    ax.set(ylim=(len(rows) - 0.5, -0.6), yticks=[])
    ax.spines["left"].set_visible(False)
    notes = [*layout.opening_notes, "Numbers are multiplicities."]
    if omitted_count:
        notes.append(f"Omitted to avoid overlap: {omitted_count:,} of them.")
    add_legend(ax, entries, " ".join(notes + layout.closing_notes))
    return ax


@singledispatch
def _label_rows(census: FamilyList[Any], families: Sequence[Any]) -> _RowLabels:
    """Label each row with its family's index in the census, its payoff and its stability."""
    index_of = {family: index for index, family in enumerate(census)}
    canvases = [Canvas() for _ in families]
    for canvas, family in zip(canvases, families, strict=True):
        title = f"{index_of[family]}: {text.format_potential(family.H, 'payoff')}"
        canvas.add_text(0, -4.5, title, horizontal="right")
        canvas.add_text(0, 4.5, family.stability, horizontal="right", colour=GREY)
    opening_notes = ["At one point of each family, labelled by its index in the census."]
    closing_notes = [
        *[_OFF_PATH_NOTE] * any(family.idle for family in families),
        *describe_omitted_families(census, families, "other"),
        *["The list may be incomplete."] * (not census.complete),
    ]
    return _RowLabels(canvases, _ROW_HEIGHT, opening_notes, closing_notes)


@_label_rows.register
def _label_graph_rows(census: Census, families: Sequence[Any]) -> _RowLabels:
    """Label each row with its family's graph and H."""
    numbered = not census.game.has_constant_w
    layouts = [lay_out_graph(family.support, order="kind") for family in families]
    captions = [text.format_potential(family.H) for family in families]
    scope = ", within its face" if census.kind.endswith("boundary") else ""
    return _RowLabels(
        build_captioned_glyphs(layouts, captions, numbered=numbered),
        _NUMBERED_ROW_HEIGHT if numbered else _ROW_HEIGHT,
        [f"At each family's central point{scope}."],
        describe_omitted_families(census, families),
    )


@_label_rows.register
def _label_network_rows(census: NetworkCensus, families: Sequence[Any]) -> _RowLabels:
    """Label each row with its family's graph and H."""
    require_glyphs(census.network)
    captions = [text.format_potential(family.H) for family in families]
    canvases = build_margin_glyphs([family.graph for family in families], captions)
    return _RowLabels(
        canvases,
        max(_ROW_HEIGHT, canvases[0].bottom - canvases[0].top + 2),
        ["At each family's central point."],
        [*describe_omitted_families(census, families), *[census.gap] * bool(census.gap)],
    )


@singledispatch
def _get_scale(spectrum: EigenvalueList) -> float:
    """Return a positive bound on the modulus of the eigenvalues."""
    return float(abs(spectrum.numeric).max(initial=0)) or 1


@_get_scale.register
def _get_edge_scale(spectrum: Spectrum) -> float:
    return float(spectrum.H)


def _find_distinct(spectrum: Any, *, merge_real_parts: bool = False) -> _DistinctEigenvalues:
    """Merge eigenvalues that differ only by rounding.

    With `merge_real_parts`, those with one real part become one value, complex if any of them is.
    """
    tolerance = max(_MERGE_TOLERANCE * _get_scale(spectrum), spectrum.zero_tolerance)
    values = spectrum.numeric[::-1].astype(complex)
    values.imag[abs(values.imag) <= tolerance] = 0
    signs = np.where(abs(values.real) > spectrum.zero_tolerance, np.sign(values.real), 0)
    is_new = np.diff(values.real, prepend=-np.inf) > tolerance
    is_new |= np.diff(signs, prepend=0) != 0
    values = values[np.lexsort((values.imag, is_new.cumsum()))]
    if not merge_real_parts:
        is_new |= abs(np.diff(values.imag, prepend=np.inf)) > tolerance
    counts = np.diff(np.flatnonzero(is_new), append=len(values))
    return _DistinctEigenvalues(values[is_new], counts, signs[is_new])


def _draw_multiplicity(ax: Axes, count: int, point: tuple[float, float], offset: float) -> None:
    style: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "color": BLACK}
    ax.annotate(str(count), point, (0, offset), size=0.85 * get_small_font_size(), **style)


def _draw_eigenvalues(
    ax: Axes, distinct: _DistinctEigenvalues, heights: Any, scale: float
) -> list[tuple[Any, str]]:
    entries = []
    for sign, style in _SIGN_STYLES.items():
        if (has_sign := distinct.signs == sign).any():
            size = 5 if sign > 0 else 4.3
            (dots,) = ax.plot(
                distinct.values.real[has_sign], heights[has_sign], ls="none", ms=size, **style
            )
            entries.append((dots, style["label"] + " real part" * int(distinct.values.imag.any())))
    ax.set(xlim=(-1.08 * scale, 1.08 * scale), xlabel="eigenvalue of the Jacobian")
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    return entries

"""Rendering and saving of figures, with reproducible bytes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mfode.base.files.atomic_write import PathLike, check_writable, write_atomically
from mfode.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DOTS_PER_INCH = 300

# For each format, what would otherwise record the date or matplotlib's version.
_BLANK_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "png": {"Software": None},
}
_SAVE_RC_PARAMS: dict[Any, Any] = {
    "figure.autolayout": False,  # these two would give a figure without a layout engine one
    "figure.constrained_layout.use": False,
    "pdf.fonttype": 42,  # TrueType: journals refuse the default, Type 3
    "pdf.use14corefonts": False,
    "savefig.bbox": "standard",  # "tight" would crop the figure to another size
    "svg.image_inline": True,
    "svg.fonttype": "path",
    "svg.hashsalt": "mfode",
    "text.hinting": "none",  # so that a PNG is laid out as the vector formats are
}


def check_format(name: str) -> str:
    """Return ``"pdf"``, ``"svg"`` or ``"png"``, by normalising `name`."""
    normalised = str(name).strip().lower().removeprefix(".")
    if normalised not in _BLANK_METADATA:
        raise InputError(f"a figure's format must be pdf, svg or png, not {name!r}")
    return normalised


def check_figure_path(path: PathLike) -> Path:
    """Return `path` if `save` can write it, so that callers can fail before a long computation."""
    if Path(path).suffix.lower().removeprefix(".") not in _BLANK_METADATA:
        raise InputError(f"cannot write {path}: a figure's name must end in .pdf, .svg or .png")
    return check_writable(path)


def render(figure: Figure | Axes, format: str, *, dpi: float = DOTS_PER_INCH) -> bytes:
    """Return the bytes that `save` would write.

    Parameters
    ----------
    figure : Figure or Axes
        For an Axes, its entire figure is used.
    format : {"pdf", "svg", "png"}
    dpi : float
        The resolution of a PNG.
    """
    import matplotlib
    from matplotlib.figure import Figure

    format = check_format(format)
    root_figure = getattr(getattr(figure, "figure", None), "figure", None)
    if not isinstance(root_figure, Figure):
        raise InputError(f"figure must be a matplotlib Figure or Axes, not {type(figure).__name__}")
    file = BytesIO()
    with matplotlib.rc_context(_SAVE_RC_PARAMS), _freeze_layout(root_figure, format, dpi):
        root_figure.savefig(file, format=format, dpi=dpi, metadata=dict(_BLANK_METADATA[format]))
    return file.getvalue()


def save(figure: Figure | Axes, path: PathLike, *, dpi: float = DOTS_PER_INCH) -> None:
    """Write a figure at its own size, as PDF, SVG or PNG.

    The file is written atomically, and contains no creation date. A PDF embeds its fonts
    as TrueType, and an SVG holds its text as outlines.

    Parameters
    ----------
    figure : Figure or Axes
        For an Axes, its entire figure is used.
    path : path
        Its suffix gives the format.
    dpi : float
        The resolution of a PNG.
    """
    content = render(figure, check_figure_path(path).suffix, dpi=dpi)
    with write_atomically(path) as temporary:
        temporary.write_bytes(content)


@contextmanager
def _freeze_layout(figure: Figure, format: str, dpi: float) -> Iterator[None]:
    """Compute the layout for `format` and freeze it. `savefig` would draw twice to do so."""
    from matplotlib.backend_bases import get_registered_canvas_class

    canvas, engine, original_dpi = figure.canvas, figure.get_layout_engine(), figure.dpi
    try:
        get_registered_canvas_class(format)(figure)
        figure.set_dpi(dpi)
        if engine and figure.axes:
            engine.execute(figure)
        figure.set_layout_engine(None)
        yield
    finally:
        figure.set_layout_engine(engine)
        figure.set_dpi(original_dpi)
        figure.set_canvas(canvas)

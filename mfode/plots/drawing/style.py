"""The shared plot style: widths, fonts and colours, and the creation of styled figures.

The three main colours are Paul Tol's high-contrast scheme. They differ in lightness, so they stay
apart in grey and for colour-blind readers. Series also differ in marker and dashes.

A colour has one meaning in a figure. Graphs are drawn in black, grey, gold and red, so data
next to a graph uses blue or one of `NON_GRAPH_COLOURS`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from weakref import WeakSet

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.figure import Figure

from mfode.errors import InputError

COLUMN = 3.4
"""The width of one column of a journal, in inches."""
PAGE = 7.0
"""The width of two columns, in inches."""
POINTS_PER_INCH = 72

TEXT_SIZE, SMALL_SIZE, TINY_SIZE = 9.0, 8.0, 6.5

BLACK, GREY, LIGHT_GREY = "#1a1a1a", "#6e6e6e", "#c8c8c8"
BLUE, RED, GOLD = "#004488", "#bb5566", "#ddaa33"
SECONDARY_COLOURS = ("#6699cc", "#997700", "#ee99aa", "#117733")
TEAL, VIOLET, BROWN = "#11998a", "#a07ad0", "#9a6030"
NON_GRAPH_COLOURS = (TEAL, VIOLET, "#225522", "#55bbee", "#99bb33", "#5522aa")
# Paul Tol's muted scheme, for many categories. The first few also differ in lightness.
CATEGORY_COLOURS = (
    *("#332288", "#ddcc77", "#cc6677", "#88ccee"),
    *("#117733", "#882255", "#44aa99", "#999933"),
)
SEQUENTIAL_COLOUR_MAP = LinearSegmentedColormap.from_list(
    "shades", ["#ffffff", "#b4cde6", "#4f86bd", "#003366"]
)

_COLOURS = (BLUE, RED, GOLD, BLACK, *SECONDARY_COLOURS)
_MARKERS = "os^Dv<>PX"
_DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.3, 1, 1.3), (2.5, 1.2))

_OTHER_TEXT_SIZES: tuple[Any, ...] = (
    *("axes.titlesize", "figure.labelsize", "figure.titlesize"),
    *("legend.fontsize", "legend.title_fontsize", "xtick.labelsize", "ytick.labelsize"),
)

# Both fonts come with matplotlib. The second supplies the letters that the first lacks.
_STYLE = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": TEXT_SIZE,
    "mathtext.fontset": "stix",
    "text.color": BLACK,
    "axes.labelsize": TEXT_SIZE,
    "axes.labelcolor": BLACK,
    "axes.edgecolor": BLACK,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,  # or a success of 0.99957 is read off the axis as 7
    "axes.spines.top": False,
    "axes.spines.right": False,
} | {key: matplotlib.rcParamsDefault[key] for key in _OTHER_TEXT_SIZES}

_is_off_screen = ContextVar("is_off_screen", default=False)
_managed_axes: WeakSet[Axes] = WeakSet()

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@contextmanager
def off_screen() -> Iterator[None]:
    """Create figures without pyplot in this block, so that they need no display and no closing."""
    token = _is_off_screen.set(True)
    try:
        yield
    finally:
        _is_off_screen.reset(token)


def subplots(
    rows: int = 1, columns: int = 1, *, width: float = COLUMN, height: float = 2.4, **options: Any
) -> tuple[Figure, Any]:
    """Create a figure of several panels in the style of the plots.

    Parameters
    ----------
    rows, columns : int
    width, height : float
        In inches. `COLUMN` and `PAGE` are the usual widths.
    **options
        Passed to `matplotlib.figure.Figure.subplots`, such as ``sharey`` or ``width_ratios``.

    Returns
    -------
    figure, axes
    """
    make_figure: Callable[..., Figure] = Figure
    if not _is_off_screen.get():
        from matplotlib import pyplot

        make_figure = pyplot.figure
    with _override_rc_params(_STYLE):
        figure = make_figure(figsize=(width, height), layout="constrained")
        axes = figure.subplots(rows, columns, **options)
        for ax in figure.axes:
            style_ticks(ax)
    return figure, axes


def create_axes(width: float = COLUMN, height: float = 2.3) -> Axes:
    """Return the axes of a new figure, whose height `grow_figure` may increase."""
    ax = subplots(width=width, height=height)[1]
    _managed_axes.add(ax)
    return ax


def is_managed(ax: Axes) -> bool:
    """Return True if `ax` came from `create_axes` and is the only axes of its figure."""
    return ax in _managed_axes


def grow_figure(ax: Axes, points: float) -> None:
    """Increase the figure's height by `points`, unless the user owns the figure."""
    figure = ax.figure
    if is_managed(ax) and isinstance(figure, Figure):
        figure.set_figheight(figure.get_figheight() + points / POINTS_PER_INCH)


def style_ticks(ax: Axes) -> None:
    """Apply the current font to the ticks. Ticks that are created while drawing inherit it."""
    ax.tick_params(which="both", colors=BLACK, labelsize=get_small_font_size(), pad=2)
    ax.tick_params(which="major", width=0.6, length=2.5)
    ax.tick_params(which="minor", width=0.4, length=1.5)


def with_plot_style(plot: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate `plot` to use the font of its ``ax``, or the shared style if ``ax`` is None."""

    @wraps(plot)
    def styled_plot(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        ax = options.get("ax")
        if ax is not None and not isinstance(ax, Axes):
            raise InputError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}")
        if ax is not None:
            _managed_axes.discard(ax)  # passed in by the user, who now controls its size
        with _override_rc_params(_STYLE if ax is None else _get_font_settings(ax)):
            return plot(*arguments, **options)

    return styled_plot


def get_small_font_size() -> float:
    """Return the font size of ticks, legends and notes, relative to the current font."""
    return matplotlib.rcParams["font.size"] * SMALL_SIZE / TEXT_SIZE


def get_series_style(series_index: int) -> dict[str, Any]:
    """Return the colour, marker and dash pattern of the curve `series_index`."""
    dashes = _DASHES[series_index % len(_DASHES)]
    return {
        "color": _COLOURS[series_index % len(_COLOURS)],
        "marker": _MARKERS[series_index % len(_MARKERS)],
        "linestyle": (0, dashes) if dashes else "solid",
    }


def tint_colour(colour: str, strength: float) -> str:
    """Return `colour` mixed with white. Unlike transparency, this prints the same everywhere."""
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return to_hex((red, green, blue))


def _get_font_settings(ax: Axes) -> dict[str, Any]:
    font = ax.xaxis.label.get_fontproperties()
    return {
        "font.family": font.get_family(),
        "font.size": font.get_size(),
        "mathtext.fontset": font.get_math_fontfamily(),
    }


@contextmanager
def _override_rc_params(settings: dict[Any, Any]) -> Iterator[None]:
    # The user's own fonts come last, and supply the scripts that the others lack.
    families = list(dict.fromkeys([*settings["font.family"], *matplotlib.rcParams["font.family"]]))
    settings = settings | {"font.family": families, "text.usetex": False, "text.parse_math": True}
    # rc_context would also undo what a notebook sets up when its first figure is made.
    previous_settings = {key: matplotlib.rcParams[key] for key in settings}
    matplotlib.rcParams.update(settings)
    try:
        yield
    finally:
        matplotlib.rcParams.update(previous_settings)

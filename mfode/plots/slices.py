"""A two-dimensional slice of the simplex, with the contours of H and the direction of F (§4)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator
from matplotlib.tri import Triangulation

from mfode.equilibrium.game.point_input import read_point
from mfode.errors import InputError
from mfode.model.game import Game
from mfode.model.slices import SLICE_TOLERANCE, Slice
from mfode.plots.drawing import text as labels
from mfode.plots.drawing.axes import add_colour_bar, add_legend
from mfode.plots.drawing.style import (
    BLACK,
    BLUE,
    COLUMN,
    SEQUENTIAL_COLOUR_MAP,
    create_axes,
    get_small_font_size,
    tint_colour,
    with_plot_style,
)

_TRIANGLE = np.array([(0.5, 3**0.5 / 2), (0, 0), (1, 0)])
_CONTOUR_STEPS, _ARROW_STEPS = 72, 13
_ARROW_LENGTH = 0.042
# The darkest colours are excluded, so that the arrows are visible.
_LIGHT_COLOUR_MAP = ListedColormap(SEQUENTIAL_COLOUR_MAP(np.linspace(0.03, 0.72, 128)))


@with_plot_style
def slice_portrait(
    corners: Sequence[Any],
    game: Game | None = None,
    *,
    names: Sequence[str] = ("A", "B", "C"),
    ax: Axes | None = None,
) -> Axes:
    """Draw the triangle between three points of the simplex, with H's contours and F's direction.

    If the flow leaves the triangle's plane, the arrows are F's projection on it, and a note says
    so. Projected arrows need not cross the contours upwards.

    Parameters
    ----------
    corners : three matrices or families
        The top, left and right corners. Each is normalised; a family gives its central point.
    game : Game, optional
        By default, that of the families, or else the paper's game of the same shape.
    names : three strings
        The labels of the corners.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if not hasattr(corners, "__len__") or len(corners) != 3 or len(names) != 3:
        raise InputError(
            "a slice needs three corners, and three names for them: `corners` and `names` "
            "must each be a sequence of length 3"
        )
    game = game or next((corner.game for corner in corners if hasattr(corner, "game")), None)
    corner_points = []
    for corner in corners:
        point = read_point(getattr(corner, "point", corner), game, None)
        game = point.game
        corner_points.append(point.x.astype(float))
    triangle = Slice(np.array(corner_points), point.game.w_array)

    ax = ax or create_axes(COLUMN, 2.55)
    # H jumps on ∂Δ, so the outermost points are taken just inside the triangle.
    mixtures = _build_barycentric_grid(_CONTOUR_STEPS, 1e-6)
    _draw_contours(ax, mixtures @ _TRIANGLE, triangle.H(mixtures))
    mixtures = _build_barycentric_grid(_ARROW_STEPS, 0.45)
    side_components, is_invariant = triangle.compute_projected_field(mixtures)
    _draw_arrows(ax, mixtures, side_components)

    ax.add_patch(Polygon(_TRIANGLE, fill=False, edgecolor=BLACK, linewidth=0.6, clip_on=False))
    alignments: list[dict[str, Any]] = [
        {"xytext": (0, 3), "ha": "center", "va": "bottom"},
        {"xytext": (0, -4), "ha": "left", "va": "top"},
        {"xytext": (0, -4), "ha": "right", "va": "top"},
    ]
    texts = [labels.format_name(name, 20, max_lines=2) for name in names]
    for corner, text, alignment in zip(_TRIANGLE, texts, alignments, strict=True):
        ax.annotate(
            text,
            corner,
            textcoords="offset points",
            annotation_clip=False,
            linespacing=1.1,
            **alignment,
        )
    ax.set(xlim=(0, 1), ylim=(0, _TRIANGLE[0, 1]), aspect="equal")
    ax.set_axis_off()
    if not is_invariant:
        depth = (
            max(labels.measure_text(text, 1.125)[1] for text in texts[1:])
            + 4 / get_small_font_size()
        )
        add_legend(
            ax, [], "The flow leaves this plane: arrows show its projection.", offset_lines=depth
        )
    return ax


def _build_barycentric_grid(steps: int, inset: float) -> Any:
    """Return the barycentric coordinates of a triangular grid, `inset` steps from the sides."""
    counts = [(a, b, steps - a - b) for a in range(steps + 1) for b in range(steps + 1 - a)]
    return (np.array(counts) + inset) / (steps + 3 * inset)


def _draw_contours(ax: Axes, positions: Any, H: Any) -> None:
    margin = SLICE_TOLERANCE * H.max()
    if np.ptp(H) <= margin:
        ax.add_patch(Polygon(_TRIANGLE, facecolor=tint_colour(BLUE, 0.1), linewidth=0))
        ax.annotate(f"$H$ = {H[0]:.3g}\nthroughout", (1, _TRIANGLE[0, 1]), ha="right", va="top")
        return
    levels = MaxNLocator(11, steps=[1, 2, 2.5, 5, 10]).tick_values(
        H.min() + margin, H.max() - margin
    )
    H = H.clip(levels[0], levels[-1])
    triangles = Triangulation(positions[:, 0], positions[:, 1])
    filled = ax.tricontourf(triangles, H, levels=levels, cmap=_LIGHT_COLOUR_MAP)
    ax.tricontour(triangles, H, levels=levels[1:-1], colors="white", linewidths=0.5)
    add_colour_bar(ax, filled, labels.get_measure_label("H"))


def _draw_arrows(ax: Axes, mixtures: Any, side_components: Any) -> None:
    arrows = side_components @ (_TRIANGLE[1:] - _TRIANGLE[0])
    lengths = np.linalg.norm(arrows, axis=1)
    if (is_nonzero := lengths > SLICE_TOLERANCE).any():
        ax.quiver(
            *(mixtures[is_nonzero] @ _TRIANGLE).T,
            *(_ARROW_LENGTH * arrows[is_nonzero] / lengths[is_nonzero, None]).T,
            angles="xy",
            scale_units="xy",
            scale=1,
            pivot="middle",
            width=0.003,
            headwidth=4.5,
            headlength=5.5,
            headaxislength=5,
            color=BLACK,
            zorder=3,
        )

"""The simplex of the 2×2 game, a tetrahedron, with Γ, Λ and solutions of the ODE (§4, §5).

Its vertices are the points where one x_ij is 1. In the paper's game, the top and bottom edges are
Λ, with a stable equilibrium in the middle of each. The saddle x_11 x_22 = x_12 x_21, where H = 1,
separates their basins, and its four sides are the equilibria on ∂Δ.
"""

from __future__ import annotations

from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from mfode.equilibrium import Family, equilibria
from mfode.errors import InputError
from mfode.model.game import Game
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.style import (
    BLACK,
    BLUE,
    BROWN,
    GREY,
    LIGHT_GREY,
    TEXT_SIZE,
    tint_colour,
    with_plot_style,
)
from mfode.plots.drawing.validation import check_type
from mfode.process import EdgeProcess, make_process

if TYPE_CHECKING:
    from mfode.ode import Flow

MAX_SOLUTIONS = 200

_VERTICES = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
_AZIMUTH, _ELEVATION = np.radians(13), np.radians(10)
_SCALE = 72
_RULING_COUNT = 12
_FLOW_COLOUR = tint_colour(BLUE, 0.7)


@with_plot_style
def simplex_portrait(source: Game | EdgeProcess | Flow, *, ax: Axes | None = None) -> Axes:
    """Draw the simplex of a 2×2 game with its equilibria Γ and the set Λ where H stops rising.

    Parameters
    ----------
    source : Game, EdgeProcess or Flow
        A 2×2 game, or a flow of one. Its first 200 solutions are drawn as well.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    from mfode.ode.trajectories import Flow

    check_type(source, "source", (Game, EdgeProcess, Flow), "a 2×2 game or its flow")
    process = make_process(source.game if isinstance(source, Flow) else source)
    game = process.require_edge_weights("the simplex and its equilibria")
    if game.shape != (2, 2):
        raise InputError(f"simplex_portrait needs a 2×2 game; for {game.size} use slice_portrait")

    canvas, corners = Canvas(), _project_points(np.eye(4).reshape(4, 2, 2))
    for edge in combinations(corners, 2):
        canvas.add_line(edge, LIGHT_GREY, 0.6)
    legend: dict[str, tuple[str, str]] = {}
    for family in (
        member
        for representative in equilibria(game, "lambda")
        for member in representative.members()
    ):
        legend |= _draw_family(canvas, family)
    on_boundary = [
        member
        for representative in equilibria(game, "boundary")
        for member in representative.members()
    ]
    for family in on_boundary:
        endpoints = _project_points(np.array(family.extreme_points()))
        if family.dimension:
            canvas.add_line(endpoints, BLACK, 0.8)
        else:
            canvas.add_marker(endpoints[0, 0], endpoints[0, 1], "o", 2.6, BLACK, BLACK)
    legend["Γ on ∂Δ"] = "line" if any(family.dimension for family in on_boundary) else "dot", BLACK

    notes = []
    if isinstance(source, Flow):
        solutions = source.x.reshape(-1, *source.x.shape[-3:])
        for solution in solutions[:MAX_SOLUTIONS]:
            _draw_solution(canvas, _project_points(solution))
        legend["flow"] = "line", _FLOW_COLOUR
        if len(solutions) > MAX_SOLUTIONS:
            notes.append(f"The first {MAX_SOLUTIONS} of {len(solutions):,} solutions.")
    for (x, y), name in zip(corners, ("11", "12", "21", "22"), strict=True):
        label_offset = 4 if y < 0 else 10
        canvas.add_text(
            x + label_offset * np.sign(x), y + 9 * np.sign(y), f"$x_{{{name}}} = 1$", size=TEXT_SIZE
        )
    canvas.add_legend([(*symbol, name) for name, symbol in legend.items()])
    canvas.add_note(notes)
    return canvas.draw(ax)


def _project_points(points: Any) -> Any:
    """Project points ``[..., 2, 2]`` of the simplex to canvas coordinates."""
    right_vector = np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH), 0])
    depth_vector = np.array([-np.sin(_AZIMUTH), np.cos(_AZIMUTH), 0])
    up_vector = np.sin(_ELEVATION) * depth_vector + [0, 0, np.cos(_ELEVATION)]
    points_3d = points.astype(float).reshape(*points.shape[:-2], 4) @ _VERTICES
    return _SCALE * points_3d @ np.column_stack([1.15 * right_vector, -up_vector])


def _draw_family(canvas: Canvas, family: Family) -> dict[str, tuple[str, str]]:
    """Draw a family of Λ and the equilibria in it, and return its legend entries."""
    corners = _project_points(np.array(family.extreme_points()))
    if family.dimension == 2:
        _draw_saddle(canvas, corners.reshape(2, 2, 2))
        return {"unstable Γ": ("patch", tint_colour(GREY, 0.3))}
    colour, name = (BLUE, "stable Γ") if family.stable else (GREY, "unstable Γ")
    x, y = _project_points(family.point)
    canvas.add_marker(x, y, "o", 6, colour, "white")
    if not family.dimension:
        return {name: ("dot", colour)}
    canvas.add_line(corners, BROWN, 2)
    return {name: ("dot", colour), "Λ off Γ": ("bar", BROWN)}


def _draw_saddle(canvas: Canvas, corners: Any) -> None:
    fractions = np.linspace(0, 1, 2 * _RULING_COUNT + 1)
    mixtures = np.column_stack([1 - fractions, fractions])
    grid = np.einsum("ai,bj,ijk->abk", mixtures, mixtures, corners)
    for a, b in product(range(len(fractions) - 1), repeat=2):
        # Each tile covers some of the next, so that no seam shows between them.
        c, d = min(a + 2, len(fractions) - 1), min(b + 2, len(fractions) - 1)
        canvas.add_polygon([grid[a, b], grid[c, b], grid[c, d], grid[a, d]], tint_colour(GREY, 0.1))
    for ruling in (*grid[2:-1:2], *grid.swapaxes(0, 1)[2:-1:2]):
        canvas.add_line(ruling[[0, -1]], tint_colour(GREY, 0.5), 0.35)


def _draw_solution(canvas: Canvas, path: Any) -> None:
    canvas.add_line(path, _FLOW_COLOUR, 0.5)
    arc_length = np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1).cumsum()
    if arc_length[-1] > 15:
        base, tip = np.transpose(
            [
                np.interp(0.5 * arc_length[-1] + np.array([0, 4.2]), arc_length, axis)
                for axis in path.T
            ]
        )
        normal = 0.3 * (tip - base)[::-1] * (1, -1)
        canvas.add_polygon([base + normal, tip, base - normal], _FLOW_COLOUR)

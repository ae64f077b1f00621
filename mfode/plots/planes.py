"""Runs and ODE solutions in the plane of two option probabilities, where cycles are visible."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from mfode.base.formatting import format_count, format_quantity
from mfode.errors import InputError
from mfode.model.game import as_model
from mfode.model.model import Model
from mfode.plots.curves import check_flow_matches_runs, draw_solutions, require_record
from mfode.plots.drawing import text
from mfode.plots.drawing.axes import add_legend
from mfode.plots.drawing.style import BLUE, COLUMN, create_axes, with_plot_style
from mfode.plots.drawing.validation import check_type

if TYPE_CHECKING:
    from mfode.ode import Flow, ModelFlow
    from mfode.urn import Runs

_MAX_RUNS = 20


@with_plot_style
def strategy_plane(
    runs: Runs,
    x: Sequence[Any],
    y: Sequence[Any],
    *,
    flow: Flow | ModelFlow | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the first 20 runs in the plane of two probabilities, each from a circle to a dot.

    Parameters
    ----------
    runs : Runs
        Simulated with ``record=``.
    x, y : tuple
        A choice's name, the values that it sees, and an option: ``("signal", "low", "costly")``.
    flow : ModelFlow, optional
        Solutions of the ODE to draw under the runs. For a `Game`, take the flow of ``game.model``.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    from mfode.ode import ModelFlow

    record = require_record(runs)[0]
    coordinates = [_parse_coordinate(as_model(record.game), coordinate) for coordinate in (x, y)]
    if flow is not None:
        check_type(
            flow, "flow", ModelFlow, "the flow of a model, such as mfode.flow(game.model, ...)"
        )
        check_flow_matches_runs(record, flow)

    def extract_trajectories(strategies: Any) -> list[Any]:
        probabilities = (np.asarray(strategies[name])[index] for name, index, _ in coordinates)
        return [probability.reshape(-1, probability.shape[-1]) for probability in probabilities]

    x_values, y_values = (
        trajectories[:_MAX_RUNS] for trajectories in extract_trajectories(record.strategies)
    )
    ax = ax or create_axes(COLUMN, 3.1)
    lines = ax.plot(x_values.T, y_values.T, color=BLUE, linewidth=0.7)
    style: dict[str, Any] = {"color": BLUE, "markersize": 3.6, "mew": 0.7, "clip_on": False}
    entries = [(lines[0], format_quantity(len(x_values), "run"))]
    for end, face in ((0, "white"), (-1, BLUE)):
        (dots,) = ax.plot(x_values[:, end], y_values[:, end], "o", mfc=face, **style)
        entries.append((dots, f"round {text.format_powers(format_count(int(record.rounds[end])))}"))
    if isinstance(flow, ModelFlow):
        entries += draw_solutions(ax, *extract_trajectories(flow.strategies))
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.set_xlabel(text.wrap_to_width(coordinates[0][2], 200, 9))
    ax.set_ylabel(text.wrap_to_width(coordinates[1][2], 200, 9))
    add_legend(
        ax, entries, f"The first {_MAX_RUNS} of {len(record):,} runs." * (len(record) > _MAX_RUNS)
    )
    return ax


def _parse_coordinate(model: Model, coordinate: Any) -> tuple[str, Any, str]:
    """Return the choice's name, the index of `coordinate` in its strategy, and the axis label."""
    forms = {choice.name: (*choice.sees, choice) for choice in model.choices}
    name, *values = map(
        str, coordinate if isinstance(coordinate, list | tuple) and coordinate else [""]
    )
    if name not in forms or len(values) != len(forms[name]):
        expected = (
            f"({n!r}, {', '.join(move.name for move in moves)})" for n, moves in forms.items()
        )
        raise InputError(f"x and y must each be {' or '.join(expected)}, not {coordinate!r}")
    pairs = list(zip(forms[name], values, strict=True))
    for move, value in pairs:
        if value not in move.labels:
            raise InputError(
                f"{move.name} has no value {value!r}; choose from {', '.join(move.labels)}"
            )
    *conditions, event = (
        text.format_name(f"{move.name} is {value}", 40, 1) for move, value in pairs
    )
    label = f"probability that {event}" + f", if {' and '.join(conditions)}" * bool(conditions)
    return name, (..., *(move.labels.index(value) for move, value in pairs)), label

"""A sweep's measure as curves with intervals, or as a heat map."""

from __future__ import annotations

import itertools
import re
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mfode.base.formatting import (
    format_count,
    format_interval_name,
    format_quantity,
    format_round_count,
)
from mfode.errors import InputError, LimitError
from mfode.plots.drawing import text as labels
from mfode.plots.drawing.axes import (
    add_legend,
    draw_estimate_curve,
    estimate_axes_width,
    set_log_scale,
)
from mfode.plots.drawing.style import (
    create_axes,
    get_series_style,
    get_small_font_size,
    grow_figure,
    with_plot_style,
)
from mfode.plots.heat_maps import draw_heat_map
from mfode.plots.scales import AxisScale, find_numeric_scale

if TYPE_CHECKING:
    import xarray

MAX_CURVES = 40

_ESTIMATE_SUFFIXES = ("", "_low", "_high")
_LOGARITHMIC_RATIO = 30
_SYMLOG_THRESHOLD = 0.2
_UNPREFIXED_SETTINGS = ("size", "model", "rule")
_RULE_TITLES = {
    "roth-erev": "Roth–Erev",
    "bush-mosteller": "Bush–Mosteller",
    "win-stay-lose-randomise": "win-stay, lose-randomise",
    "win-stay-lose-inaction": "win-stay, lose-inaction",
}


@with_plot_style
def sweep_curves(
    sweep: xarray.Dataset,
    measure: str | None = None,
    x: str | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a measure against one setting, with a curve for each value of the other settings.

    Parameters
    ----------
    sweep : xarray.Dataset
        From `mfode.sweep`, or any selection from it.
    measure : str, optional
        One of its variables: by default, the first. A note under the figure gives
        the criterion and the intervals.
    x : str, optional
        The setting on the horizontal axis; by default the one with the most values, numbers
        first. Numbers that span a factor of 30 get a logarithmic axis, with a linear segment for 0
        if that is among them. Sizes that lie on one line are numbers, and so are priors that
        differ only in how likely one state is.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    estimates = get_sweep_estimates(sweep, measure)
    x = _choose_axis(estimates[0], x)
    others = _list_varying_settings(estimates[0], x)
    names = _describe_combinations(sweep, others, 48)
    if len(names) > MAX_CURVES:
        raise LimitError(
            f"{len(names):,} curves are too many to tell apart; "
            "pick some with sweep.sel(...), or draw a heat map"
        )
    curves = np.stack([_reshape_to_table(estimate, others, x) for estimate in estimates], axis=1)
    scale = find_numeric_scale(sweep[x])

    ax = ax or create_axes()
    if scale:
        order = scale.positions.argsort()
        lines = [
            draw_estimate_curve(ax, scale.positions[order], curve[:, order], series_index)
            for series_index, curve in enumerate(curves)
        ]
        _set_x_scale(ax, scale.positions)
        if scale.ticks:
            _set_named_ticks(ax, scale)
    else:
        lines = _draw_categories(
            ax, _format_values(sweep[x], _choose_line_length(sweep[x])), curves
        )
    ax.set_xlabel(scale.label if scale else _format_setting_name(sweep[x]))
    ax.set_ylabel(
        labels.wrap_to_width(estimates[0].attrs.get("long_name", estimates[0].name), 140, 9),
        linespacing=1.1,
    )
    is_applicable = ~np.isnan(curves[:, 0]).all(axis=1)
    entries = list(itertools.compress(zip(lines, names, strict=True), is_applicable))
    intervals = f", {format_interval_name(sweep.attrs['confidence'])}s"
    note = _build_note(sweep, estimates[0], [x, *others], intervals)
    if omitted_count := np.count_nonzero(~is_applicable):
        note += (
            f" Omitted: {format_quantity(int(omitted_count), 'setting')} where this does not apply."
        )
    add_legend(
        ax, entries if others else [], note, offset_lines=_measure_tick_label_depth(ax) + 2.3
    )
    return ax


@with_plot_style
def sweep_heat_map(
    sweep: xarray.Dataset,
    measure: str | None = None,
    x: str | None = None,
    y: str | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a measure over two settings as shaded cells. It shows no intervals.

    Parameters
    ----------
    sweep : xarray.Dataset
        From `mfode.sweep`, or any selection from it.
    measure : str, optional
        One of its variables: by default, the first.
    x, y : str, optional
        The settings of the columns and the rows. By default `x` is as in `sweep_curves`. If
        further settings vary, there is a row for each combination of them with `y`.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    values = get_sweep_estimates(sweep, measure)[0]
    y = y and _choose_axis(values, y)
    x = _choose_axis(values, x, excluded=y)
    varying_settings = _list_varying_settings(values, x)
    row_settings = list(dict.fromkeys([y, *varying_settings])) if y else varying_settings
    table = _reshape_to_table(values, row_settings, x)
    rows = (
        _format_values(sweep[row_settings[0]], 30)
        if len(row_settings) == 1
        else _describe_combinations(sweep, row_settings, 44)
    )
    low, high = np.nanmin(table), np.nanmax(table)
    limits = (0, 1) if low == high and 0 <= low <= 1 else (low, high)
    label = values.attrs.get("long_name", values.name)
    ax = draw_heat_map(
        table, rows, _format_values(sweep[x], _choose_line_length(sweep[x])), label, limits, ax
    )
    ax.set(
        xlabel=_format_setting_name(sweep[x]),
        ylabel=_format_setting_name(sweep[row_settings[0]]) if len(row_settings) == 1 else "",
    )
    add_legend(
        ax,
        [],
        _build_note(sweep, values, [x, *row_settings], ""),
        offset_lines=_measure_tick_label_depth(ax) + 2.3,
    )
    return ax


def _set_x_scale(ax: Axes, settings: Any) -> None:
    sizes = abs(settings)
    min_magnitude = sizes[sizes > 0].min()
    if sizes.max() < _LOGARITHMIC_RATIO * min_magnitude:
        if settings.dtype.kind == "i":
            ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    elif settings.min() > 0:
        set_log_scale(ax.xaxis, settings)
    elif np.median(sizes) < _SYMLOG_THRESHOLD * sizes.max():
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(min_magnitude)))
        ax.autoscale(axis="x")


def _set_named_ticks(ax: Axes, scale: AxisScale) -> None:
    """Add a labelled tick at each position, except where it would overlap the previous label."""
    tick_positions = ax.xaxis.get_transform().transform(scale.positions)
    tick_positions = 0.8 * estimate_axes_width(ax) * tick_positions / np.ptp(tick_positions)
    names = np.array(scale.ticks)
    width = max(labels.measure_text(name, get_small_font_size())[0] for name in names)
    labelled_indices: list[int] = []
    for index in tick_positions.argsort():
        if (
            not labelled_indices
            or tick_positions[index] - tick_positions[labelled_indices[-1]] > width
        ):
            labelled_indices.append(index)
    ax.set_xticks(scale.positions[labelled_indices], names[labelled_indices])
    ax.set_xticks(scale.positions, [""] * len(names), minor=True)


def get_sweep_estimates(sweep: Any, measure: str | None) -> list[xarray.DataArray]:
    """Return `measure` and its lower and upper confidence bounds."""
    if not hasattr(sweep, "data_vars") or "confidence" not in sweep.attrs:
        raise InputError(
            f"sweep must be a dataset from mfode.sweep, and this {type(sweep).__name__} is not one"
        )
    available = [name for name in sweep.data_vars if f"{name}_low" in sweep.data_vars]
    measure = measure or next(iter(available), "")
    if measure not in available:
        raise InputError(f"this sweep holds {', '.join(available)}, but not {measure!r}")
    if sweep[measure].isnull().all():
        raise InputError(f"{measure} applies to none of this sweep's settings")
    return [sweep[measure + end] for end in _ESTIMATE_SUFFIXES]


def _list_settings(values: Any) -> list[str]:
    return [name for name, axis in values.coords.items() if "long_name" in axis.attrs]


def _choose_axis(values: Any, name: str | None, excluded: str | None = None) -> str:
    choices = [axis for axis in _list_settings(values) if axis != excluded]
    if name is None:

        def rank_setting(axis: str) -> tuple[bool, int]:
            value_count = values[axis].size
            return value_count > 2 and bool(find_numeric_scale(values[axis])), value_count

        return max(reversed(choices), key=rank_setting)
    if name not in choices:
        raise InputError(f"cannot draw against {name!r}; choose from {', '.join(choices)}")
    return name


def _list_varying_settings(values: Any, excluded: str) -> list[str]:
    return [axis for axis in values.dims if values.sizes[axis] > 1 and axis != excluded]


def _reshape_to_table(values: Any, row_settings: list[str], column_setting: str) -> Any:
    ordered = values.transpose(*row_settings, ..., column_setting, missing_dims="ignore")
    return ordered.values.reshape(-1, values[column_setting].size)


def _is_numeric(axis: Any) -> bool:
    return axis.dtype.kind in "iuf"


def _format_setting_name(axis: Any) -> str:
    return labels.format_name(axis.attrs["long_name"], 40, max_lines=1)


def _choose_line_length(axis: Any) -> int:
    """Return the line length of the x tick labels: short if they may stay horizontal."""
    return 14 if axis.size <= 4 else 34


def _format_values(axis: Any, line_length: int) -> list[str]:
    def format_value(value: Any) -> str:
        if axis.name == "rounds":
            return labels.format_powers(format_count(value))
        if _is_numeric(axis):
            return labels.format_number(value, significant_digits=6)
        if axis.name == "size":
            return value.replace("x", "×")
        is_spec = axis.name in ("rule", "model")
        return labels.format_name(_format_spec(value) if is_spec else value, line_length)

    return list(map(format_value, axis.values.ravel().tolist()))


def _format_spec(spec: str) -> str:
    """Format ``roth-erev:forgetting=0.1`` as ``Roth–Erev, forgetting 0.1``."""
    name, *parameters = re.split(r"[:,](?=\w+=)", spec)
    return ", ".join(
        [_RULE_TITLES.get(name, name), *(parameter.replace("=", " ") for parameter in parameters)]
    )


def _describe_values(axis: Any, line_length: int) -> list[str]:
    """Return a label for each value of a setting, with the setting's name if it needs one."""
    template = "{}" if axis.name in _UNPREFIXED_SETTINGS else "{1} {0}"
    if axis.name == "rounds":
        return [
            labels.format_powers(format_round_count(round_count))
            for round_count in axis.values.ravel().tolist()
        ]
    if axis.name == "prior" and axis.values.ravel().tolist() == ["uniform"]:
        return ["uniform prior"]
    return [
        template.format(value, _format_setting_name(axis))
        for value in _format_values(axis, line_length)
    ]


def _describe_combinations(sweep: Any, axes: list[str], line_length: int) -> list[str]:
    parts = itertools.product(*(_describe_values(sweep[axis], line_length) for axis in axes))
    return [
        ("; " if sum(map(len, phrases)) <= line_length else ";\n").join(phrases)
        for phrases in parts
    ]


def _build_note(sweep: Any, values: Any, shown: list[str], intervals: str) -> str:
    fixed = [
        _describe_values(sweep[axis], 60)[0] for axis in _list_settings(values) if axis not in shown
    ]
    if (reward := sweep.attrs.get("reward", "1")) != "1":
        fixed.append("reward " + labels.format_name(f"({reward})" if " " in reward else reward, 60))
    sample = f"{format_quantity(sweep.attrs['runs'], 'run')} each{intervals}."
    if version := sweep.attrs.get("also_played_by"):
        sample += f" Some blocks of runs were simulated by {version}."
    # A threshold for each of many games would fill the plot, and its rule is stated anyway.
    criterion = re.sub(r" \([^()]{90,}\)", "", values.attrs.get("criterion", ""))
    # A mean is defined by its name on the axis.
    criterion_note = f"T{criterion[1:]}. " if criterion.startswith("the share") else ""
    if criterion_note and "limit graph" not in criterion:
        criterion_note += "This is a snapshot, not a limit. "
    setting = "; ".join([*fixed, sample]).replace("\n", " ")
    return criterion_note + setting[0].upper() + setting[1:]


def _draw_categories(ax: Axes, names: list[str], curves: Any) -> list[Any]:
    """Draw points with error bars side by side, since a line would imply intermediate values."""
    lines = []
    for series_index, (values, lows, highs) in enumerate(curves):
        shift = min(0.14, 0.7 / len(curves)) * (series_index - (len(curves) - 1) / 2)
        positions, style = np.arange(len(names)) + shift, get_series_style(series_index)
        style["linestyle"] = "none"
        ax.vlines(positions, lows, highs, color=style["color"], linewidth=0.8)
        lines += ax.plot(positions, values, markersize=4, mew=0, **style)
    width, height = np.max(
        [labels.measure_text(name, get_small_font_size()) for name in names], axis=0
    )
    category_width = estimate_axes_width(ax) / len(names)
    is_rotated = width + 3 > category_width
    tick_stride = int(np.ceil(height / category_width)) if is_rotated else 1
    ax.set_xticks(
        range(0, len(names), tick_stride),
        names[::tick_stride],
        rotation=90 * is_rotated,
        linespacing=1.1,
    )
    ax.set_xlim(-0.5, len(names) - 0.5)
    grow_figure(ax, (width if is_rotated else height) - get_small_font_size())
    return lines


def _measure_tick_label_depth(ax: Axes) -> float:
    """Return the extent of the tick labels below the axes, in lines of text."""
    ticks = ax.get_xticklabels()
    sizes = [labels.measure_text(tick.get_text(), 1) for tick in ticks]
    return max(size[0 if ticks[0].get_rotation() else 1] for size in sizes)

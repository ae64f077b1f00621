"""A bifurcation diagram: each family's payoff against a symbol, with simulated runs on top."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mfode.base.formatting import format_interval_name
from mfode.base.numbers import to_fraction
from mfode.errors import InputError
from mfode.plots.drawing import text
from mfode.plots.drawing.axes import add_legend
from mfode.plots.drawing.style import (
    BLACK,
    BLUE,
    GOLD,
    GREY,
    LIGHT_GREY,
    RED,
    create_axes,
    style_ticks,
    tint_colour,
    with_plot_style,
)
from mfode.plots.sweeps import get_sweep_estimates

if TYPE_CHECKING:
    import xarray

    from mfode.equilibrium import Bifurcations
    from mfode.urn import Runs

# Families often share a payoff, so each line is drawn over the wider ones.
_STABILITY_STYLES: dict[str, dict[str, Any]] = {
    "dependent on idle urns": {"color": tint_colour(BLUE, 0.3), "linewidth": 4.6, "zorder": 2.0},
    "stable": {"color": BLUE, "linewidth": 2.8, "zorder": 2.1},
    "neutral": {"color": GOLD, "linewidth": 0.9, "zorder": 2.2},
    "undecided": {"color": GREY, "linewidth": 0.9, "dashes": (1, 1.5), "zorder": 2.3},
    "unstable": {"color": BLACK, "linewidth": 0.7, "dashes": (5, 3), "zorder": 2.4},
}
_RUN_MARKER_STYLE: dict[str, Any] = {
    "facecolor": "none",
    "edgecolor": RED,
    "linewidth": 0.8,
    "zorder": 3,
}
_TOTAL_MARKER_AREA = 110
_BIN_COUNT = 40
_POINTS_PER_BRANCH = 80
_MIN_LABEL_GAP = 0.07  # between labelled critical values, as a share of the axis


@with_plot_style
def bifurcation_diagram(
    found: Bifurcations,
    payoff: str | None = None,
    *,
    runs: Mapping[Any, Runs] | None = None,
    sweep: xarray.Dataset | None = None,
    measure: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each family's expected payoff against the symbol, styled by its stability.

    Parameters
    ----------
    found : Bifurcations
        From `mfode.bifurcations`.
    payoff : str, optional
        The choice whose payoff is drawn; by default the first. Where it varies along a family, it
        is taken at the family's point.
    runs : dict, optional
        Results of `mfode.simulate`, by the value of the symbol. Each gives circles at the payoffs
        where its runs ended, with areas in proportion to their shares.
    sweep : xarray.Dataset, optional
        From `mfode.sweep`, with one setting that varies: the symbol's value.
    measure : str, optional
        The variable of `sweep` to draw; by default the mean of the same payoff. Any other, such as
        a share of runs, gets a secondary axis on the right.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    model = found.model
    payoff = payoff or model.choices[0].name
    if payoff not in model.payoffs:
        raise InputError(f"payoff must name a choice, {' or '.join(model.payoffs)}, not {payoff!r}")
    final_payoffs = _collect_final_payoffs(found, runs or {}, payoff)
    payoff_measure = "expected_payoff" + f"_of_{payoff}" * (model.payoffs[payoff] != model.payoff)
    if measure is None and payoff_measure in getattr(sweep, "data_vars", ()):
        measure = payoff_measure
    curve = None if sweep is None else _extract_sweep_curve(sweep, measure)

    ax = ax or create_axes()
    lines = {}
    for branch in (branch for interval in found.intervals for branch in interval.branches):
        x = np.linspace(float(branch.low), float(branch.high), _POINTS_PER_BRANCH)
        [lines[branch.stability]] = ax.plot(
            x,
            _evaluate_formula(branch.payoffs[payoff], found.symbol, x),
            solid_capstyle="butt",
            **_STABILITY_STYLES[branch.stability],
        )
    entries: list[Any] = [(lines[name], name) for name in _STABILITY_STYLES if name in lines]
    ax.set_xlim(float(found.intervals[0].low), float(found.intervals[-1].high))
    ax.set_xlabel(text.format_name(found.symbol, 40))
    owner_suffix = "" if model.has_one_payoff else f" of {text.format_name(payoff, 20)}"
    ax.set_ylabel(f"expected payoff{owner_suffix}")
    _mark_critical_values(ax, found.critical)
    note = ""
    if final_payoffs:
        _draw_runs(ax, final_payoffs)
        circle = Line2D([], [], linestyle="none", marker="o", color=RED, mfc="none", mew=0.8)
        entries.append((circle, "runs"))
        note = "A circle's area is the share of runs that ended at that payoff. "
    if curve is not None:
        sweep_axes = ax if measure == payoff_measure else _add_secondary_axis(ax, curve[0])
        name = "mean of runs" if sweep_axes is ax else "sweep, on the right scale"
        entries.append((_draw_sweep(sweep_axes, *curve), name))
        note += f"Bars are {format_interval_name(sweep.attrs['confidence'])}s."  # type: ignore[union-attr]
    add_legend(ax, entries, note.strip())
    return ax


def _evaluate_formula(formula: Any, symbol: Any, x: Any) -> Any:
    import sympy

    return np.broadcast_to(sympy.lambdify(symbol, sympy.sympify(formula), dummify=True)(x), x.shape)


def _mark_critical_values(ax: Axes, critical: list[Any]) -> None:
    low, high = ax.get_xlim()
    labelled_values: list[Any] = []
    for value in critical:
        ax.axvline(float(value), color=LIGHT_GREY, linewidth=0.6, zorder=1)
        min_gap = _MIN_LABEL_GAP * (high - low)
        if not labelled_values or float(value - labelled_values[-1]) > min_gap:
            labelled_values.append(value)
    top = ax.secondary_xaxis("top")
    top.set_xticks(
        [float(value) for value in labelled_values],
        [text.format_number(value) for value in labelled_values],
    )
    top.spines["top"].set_visible(False)
    style_ticks(top)  # type: ignore[arg-type]


def _collect_final_payoffs(bifurcations: Bifurcations, runs: Any, payoff: str) -> dict[float, Any]:
    if not isinstance(runs, Mapping) or not all(hasattr(r, "urns") for r in runs.values()):
        raise InputError(
            f"runs must be a dictionary of simulations, by the value of {bifurcations.symbol}"
        )
    return {
        float(to_fraction(value, f"a value of {bifurcations.symbol}")): np.asarray(
            samples.expected_payoffs[payoff]
        )
        for value, samples in runs.items()
    }


def _draw_runs(ax: Axes, final_payoffs: dict[float, Any]) -> None:
    width = np.ptp(np.concatenate([ax.get_ylim(), *final_payoffs.values()])) / _BIN_COUNT
    for value, payoffs in final_payoffs.items():
        # Bins are centred on the median, so that the main cluster is not cut in two.
        _, bins = np.unique(np.round((payoffs - np.median(payoffs)) / width), return_inverse=True)
        counts = np.bincount(bins)
        areas = _TOTAL_MARKER_AREA * counts / len(payoffs)
        ax.scatter(
            [value] * len(counts), np.bincount(bins, payoffs) / counts, areas, **_RUN_MARKER_STYLE
        )
    ax.margins(y=0.08)


def _extract_sweep_curve(sweep: Any, measure: str | None) -> list[Any]:
    """Return the measure and its confidence bounds along the one setting that varies."""
    estimates = [estimate.squeeze() for estimate in get_sweep_estimates(sweep, measure)]
    if estimates[0].ndim != 1 or estimates[0][estimates[0].dims[0]].dtype.kind not in "iuf":
        raise InputError(
            "the sweep must vary one setting, the symbol's value: pick the rest with sweep.sel(...)"
        )
    return estimates


def _draw_sweep(ax: Axes, values: Any, lows: Any, highs: Any) -> Any:
    x = values[values.dims[0]].values
    ax.vlines(x, lows, highs, color=RED, linewidth=0.8, zorder=3)
    return ax.plot(x, values, "s", color=RED, markersize=3, mew=0, zorder=3)[0]


def _add_secondary_axis(ax: Axes, values: Any) -> Any:
    right = ax.twinx()
    right.set_ylabel(
        text.wrap_to_width(values.attrs.get("long_name", values.name), 140, 9), color=RED
    )
    right.spines["right"].set_visible(True)
    style_ticks(right)
    return right

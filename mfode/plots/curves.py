"""H, p and success along the urn's runs and along the mean-field ODE."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mfode.base.formatting import format_quantity
from mfode.base.intervals import summarise_samples
from mfode.errors import InputError
from mfode.plots.drawing import text
from mfode.plots.drawing.axes import LegendEntries, add_legend, draw_maximum_line, set_log_scale
from mfode.plots.drawing.style import BLACK, BLUE, GOLD, create_axes, tint_colour, with_plot_style
from mfode.plots.drawing.validation import check_type

if TYPE_CHECKING:
    from mfode.ode.flow_base import MeanFieldFlow, Solutions
    from mfode.urn import Record, Runs

_MIN_CURVES_FOR_BANDS = 20
# Times get a logarithmic axis if their median is below this fraction of the last time.
_LOG_TIME_THRESHOLD = 0.05
_P_ROUNDING_TOLERANCE = 1e-24


@with_plot_style
def run_curves(
    runs: Runs | Record,
    measure: str | None = None,
    *,
    flow: MeanFieldFlow | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a measure along the recorded rounds: its median, mean and quantile bands.

    Fewer than 20 runs are drawn individually. A grey line marks the greatest possible value.

    Parameters
    ----------
    runs : Runs or Record
        Simulated with ``record=``. Round 0 is omitted from the logarithmic axis.
    measure : str, optional
        One of `mfode.urn.MEASURES`. By default H, or expected success for rules that have no H,
        or expected payoff for a `Model`.
    flow : Flow, optional
        Solutions of the ODE, ``mfode.flow(game, x0, rounds=...)``, drawn as broad gold lines under
        the runs. From the default, uniform start, the ODE stays at an equilibrium that only the
        urn's noise can leave.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    record, round_mask = require_record(runs)
    name = record.measure_name(measure or record.process.plotted_measure)
    rounds, values = record.rounds[round_mask], record.measure(name)[:, round_mask]
    if flow is not None:
        flow_rounds, flow_values = _align_flow(record, flow, name, rounds)
    ax = ax or create_axes()
    mask_threshold = _get_mask_threshold(name, values, _P_ROUNDING_TOLERANCE)
    entries = list(_draw_distribution(ax, rounds, values, "run", mask_threshold))
    if flow is not None:
        entries += draw_solutions(
            ax, flow_rounds, np.where(flow_values > mask_threshold, flow_values, np.nan)
        )
    set_rounds_axis(ax, rounds)
    entries += _label_measure(
        ax,
        text.get_measure_label(name, record.process),
        values,
        record.process.get_measure(name).maximum,
        mask_threshold,
    )
    add_legend(ax, entries, _describe_masked_zeros(values, mask_threshold))
    return ax


@with_plot_style
def flow_curves(flow: Solutions, measure: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw a measure against the ODE's time: each solution, or bands if there are 20 or more.

    Times that are spaced logarithmically get such an axis, which omits time 0.

    Parameters
    ----------
    flow : Flow, ModelFlow or ReplicatorFlow
        From `mfode.flow` or `mfode.ode.replicator`.
    measure : str, optional
        One of ``flow.measures``. By default H for the paper's ODE, expected payoff for a model or
        another rule, and expected success for the replicator dynamics.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    from mfode.ode.flow_base import Solutions

    check_type(flow, "flow", Solutions, "a flow from mfode.flow or mfode.ode.replicator")
    name = flow.measure_name(measure)
    values, (times, in_rounds) = _evaluate_flow(flow, name), flow.get_shared_axis()
    if in_rounds:
        label, is_logarithmic = "rounds $n$", np.count_nonzero(times) > 1
    else:
        label = f"time $t$ of the {flow.equation_name}"
        is_logarithmic = np.median(times[times > 0]) < _LOG_TIME_THRESHOLD * times[-1]
    if is_logarithmic:
        times, values = times[times > 0], values[:, times > 0]

    ax = ax or create_axes()
    mask_threshold = _get_mask_threshold(name, values, 0)
    entries = _draw_distribution(ax, times, values, "start", mask_threshold)
    if is_logarithmic:
        set_log_scale(ax.xaxis, times)
    ax.set(xlim=(times[0], times[-1]), xlabel=label)
    title = text.get_measure_label(name, flow.process if name in flow.process.measures else None)
    maximum_entries = _label_measure(ax, title, values, flow.measures[name].maximum, mask_threshold)
    entries = [*entries, *maximum_entries] if len(values) > 1 else maximum_entries
    add_legend(ax, entries, _describe_masked_zeros(values, mask_threshold))
    return ax


def require_record(runs: Runs | Record) -> tuple[Record, Any]:
    """Return the record of `runs`, and the mask of its positive rounds, for a logarithmic axis."""
    from mfode.urn import Record, Runs

    check_type(runs, "runs", (Runs, Record), "runs from mfode.simulate")
    record = runs.record if isinstance(runs, Runs) else runs
    if record is None or np.count_nonzero(record.rounds) < 2:
        raise InputError('runs has fewer than 2 recorded rounds: simulate with record="log"')
    return record, record.rounds > 0


def set_rounds_axis(ax: Axes, rounds: Any) -> None:
    """Make the x axis a logarithmic axis of `rounds`."""
    set_log_scale(ax.xaxis, rounds)
    ax.set(xlim=(rounds[0], rounds[-1]), xlabel="rounds $n$")


def draw_solutions(ax: Axes, x: Any, y: Any) -> LegendEntries:
    """Draw the ODE's solutions ``[start, time]`` as wide, light lines below the runs."""
    width = 3.2 if len(y) == 1 else 1.9 if len(y) < _MIN_CURVES_FOR_BANDS else 0.8
    lines = ax.plot(x.T, y.T, color=tint_colour(GOLD, 0.75), linewidth=width, zorder=1.5)
    return [(lines[0], "mean-field ODE")]


def check_flow_matches_runs(runs: Record, flow: MeanFieldFlow) -> None:
    """Raise an `InputError` if `flow` has another game or rule. Its initial weights may differ."""
    flow_model, run_model = (result.process.model.with_initial(1) for result in (flow, runs))
    if flow_model != run_model or flow.rule != runs.rule:
        raise InputError(
            "the flow must be that of the runs' game, under their rule: pass runs.game and "
            "rule=runs.rule to mfode.flow"
        )


def _align_flow(runs: Record, flow: Any, name: str, rounds: Any) -> tuple[Any, Any]:
    """Check `flow` against `runs`, and return its rounds and its measure as ``[start, time]``."""
    from mfode.ode.flow_base import MeanFieldFlow

    check_type(flow, "flow", MeanFieldFlow, "a flow from mfode.flow")
    values = _evaluate_flow(flow, name)
    check_flow_matches_runs(runs, flow)
    if name not in flow.process.measures:
        raise InputError(
            f"a model's flow and a game's runs define {name} differently: "
            "give mfode.flow the game, not game.model"
        )
    flow_rounds = flow.rounds.reshape(values.shape)
    flow_rounds = np.where((flow_rounds > 0) & np.isfinite(flow_rounds), flow_rounds, np.nan)
    if not ((flow_rounds[:, :-1] < rounds[-1]) & (flow_rounds[:, 1:] > rounds[0])).any():
        raise InputError(
            "flow has no interval within the recorded rounds; "
            "give mfode.flow(game, x0, rounds=runs.record.rounds)"
        )
    return flow_rounds, values


def _evaluate_flow(flow: Solutions, name: str) -> Any:
    """Return the measure `name` as ``[start, time]``."""
    values = flow.measure(name)
    if (flow.times[..., 0] == flow.times[..., -1]).all():
        raise InputError(
            "a flow needs several times to be drawn as a curve: pass two or more distinct `times` "
            "to mfode.flow"
        )
    return values.reshape(-1, values.shape[-1])


def _get_mask_threshold(name: str, values: Any, zero: float) -> float:
    """Return `zero` for a logarithmic axis, or else −∞. Values at or below it are masked."""
    is_logarithmic = name == "p" and values.max() > _P_ROUNDING_TOLERANCE > -values.min()
    return zero if is_logarithmic else -np.inf


def _describe_masked_zeros(values: Any, mask_threshold: float) -> str:
    gap_note = "Lines and bands have gaps where they reach 0, which a logarithmic axis cannot show."
    return gap_note if (values <= mask_threshold).any() else ""


def _draw_distribution(
    ax: Axes, x: Any, values: Any, noun: str, mask_threshold: float
) -> LegendEntries:
    def mask_values(curves: Any) -> Any:
        return np.where(curves > mask_threshold, curves, np.nan)

    total = format_quantity(len(values), noun)
    if len(values) < _MIN_CURVES_FOR_BANDS:
        lines = ax.plot(
            x, mask_values(values).T, color=BLUE, linewidth=1.1 if len(values) == 1 else 0.6
        )
        return [(lines[0], total)]
    mean, median, (low, high), (lowest, highest) = (
        mask_values(np.array(statistic)) for statistic in summarise_samples(values)
    )
    outer = ax.fill_between(x, lowest, highest, color=tint_colour(BLUE, 0.14), linewidth=0)
    inner = ax.fill_between(x, low, high, color=tint_colour(BLUE, 0.34), linewidth=0)
    return [
        (ax.plot(x, median, color=BLUE, linewidth=1.2)[0], f"median of {total}"),
        (ax.plot(x, mean, color=BLACK, linewidth=0.9, dashes=(1, 1.3))[0], "mean"),
        (inner, "middle 50%"),
        (outer, "middle 90%"),
    ]


def _label_measure(
    ax: Axes, label: str, values: Any, maximum: float | None, mask_threshold: float
) -> LegendEntries:
    ax.set_ylabel(label)
    entries = draw_maximum_line(ax, maximum)
    if np.issubdtype(values.dtype, np.integer):
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    if maximum is not None:
        values = np.append(values, maximum)
    if mask_threshold > -np.inf:
        set_log_scale(ax.yaxis, values[values > mask_threshold])
    elif np.ptp(values) <= 1e-9 * abs(values).max() + _P_ROUNDING_TOLERANCE:
        # A constant, as H is with one state, would otherwise show its rounding errors.
        ax.set_ylim(values.mean() - 0.5, values.mean() + 0.5)
    return entries

"""Shares across sizes, times to a threshold, rates of convergence, and information by signal."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mfode.base.formatting import format_interval_name, format_run_count
from mfode.errors import InputError
from mfode.outcomes import ShareSeries
from mfode.plots.curves import require_record, set_rounds_axis
from mfode.plots.drawing import text
from mfode.plots.drawing.axes import add_legend, draw_estimate_curve, set_log_scale
from mfode.plots.drawing.style import BLACK, BLUE, create_axes, tint_colour, with_plot_style
from mfode.plots.drawing.validation import check_type

if TYPE_CHECKING:
    from mfode.urn import Convergence, Passage, Record, Runs

_MAX_SIGNALS = 8


@with_plot_style
def share_series(series: ShareSeries, *, ax: Axes | None = None) -> Axes:
    """Draw the share of each class against the size, from `mfode.outcomes.across`."""
    check_type(series, "series", ShareSeries, "the result of mfode.outcomes.across")
    ax = ax or create_axes()
    x = np.array(series.positions or range(len(series.settings)))
    order, entries = x.argsort(), []
    for series_index, (label, outcomes) in enumerate(series.shares.items()):
        estimates = np.transpose([outcome.estimate for outcome in outcomes])
        line = draw_estimate_curve(ax, x[order], estimates[:, order], series_index)
        entries.append((line, text.wrap_clauses(label, 52)))
    name = text.format_name(series.name, 40)
    if series.positions is None:
        ax.set_xticks(x, [text.format_name(str(setting), 12) for setting in series.settings])
    elif not (x % 1).any():
        ax.xaxis.set_major_locator(MaxNLocator(9, integer=True, steps=[1, 2, 5, 10]))
        name = "number of states" if isinstance(series.settings[0], str) else name
    ax.set_xlabel(name)
    _label_shares(ax, f"share of {series.sources[0].source.trial}s")
    add_legend(ax, entries, f"{text.format_powers(series.samples)}.")
    return ax


@with_plot_style
def passage_curve(passage: Passage, *, ax: Axes | None = None) -> Axes:
    """Draw the share of runs that had passed a threshold by each round, from `Runs.time_to`."""
    from mfode.urn import Passage

    check_type(passage, "passage", Passage, "the result of runs.time_to()")
    rows = [row for row in passage.distribution().rows if row[0] > 0]
    if len(rows) < 2:
        raise InputError('passage has fewer than 2 recorded rounds: simulate with record="log"')
    rounds, _, shares, lows, highs = np.transpose(rows)
    ax = ax or create_axes()
    band = ax.fill_between(
        rounds, lows, highs, step="post", color=tint_colour(BLUE, 0.2), linewidth=0
    )
    [line] = ax.step(rounds, shares, where="post", color=BLUE, linewidth=1.1)
    set_rounds_axis(ax, rounds)
    _label_shares(ax, "share of runs that have passed")
    entries = [
        (line, text.format_name(passage.event, 60)),
        (band, format_interval_name(passage.confidence)),
    ]
    add_legend(ax, entries, text.format_powers(passage.remark))
    return ax


@with_plot_style
def convergence_fit(fit: Convergence, *, ax: Axes | None = None) -> Axes:
    """Draw the distances that `Runs.convergence` fitted, and the mean of the fitted lines."""
    from mfode.urn import Convergence

    check_type(fit, "fit", Convergence, "the result of runs.convergence()")
    ax = ax or create_axes()
    rounds, exponent = fit.rounds, fit.exponent
    geometric_mean = np.exp(np.log(fit.distances).mean(axis=0))
    power = rounds**-exponent.value
    quantiles = np.quantile(fit.distances, [0.05, 0.95], axis=0)
    band = ax.fill_between(rounds, *quantiles, color=tint_colour(BLUE, 0.14), linewidth=0)
    [points] = ax.plot(rounds, geometric_mean, "o", color=BLUE, markersize=3, mew=0)
    [line] = ax.plot(
        rounds, power * np.exp(np.log(geometric_mean / power).mean()), color=BLACK, lw=0.8
    )
    set_rounds_axis(ax, rounds)
    set_log_scale(ax.yaxis, quantiles)
    ax.set_ylabel(text.wrap_clauses(fit.quantity, 30))
    entries = [
        (points, f"geometric mean of {format_run_count(exponent.runs)}"),
        (band, "middle 90%"),
        (line, f"$n^{{{-exponent.value:#.3g}}}$"),
    ]
    add_legend(ax, entries, "The exponent is still changing." * fit.is_drifting)
    return ax


@with_plot_style
def information_curves(runs: Runs | Record, *, ax: Axes | None = None) -> Axes:
    """Draw the bits in each signal along the recorded rounds: the mean of the runs that send it.

    Runs give their signals different meanings, so one run, ``runs[0]``, is often more informative.
    """
    from mfode.process.measures import SIGNAL_INFORMATION_PREFIX
    from mfode.urn.measures.estimates import estimate_mean

    record, round_mask = require_record(runs)
    signals, rounds = record.process.signal_names, record.rounds[round_mask]
    if len(signals) > _MAX_SIGNALS:
        raise InputError(
            f"at most {_MAX_SIGNALS} signals fit in one plot: "
            f'draw one with measure="{SIGNAL_INFORMATION_PREFIX}{signals[0]}"'
        )
    ax, entries = ax or create_axes(), []
    for series_index, signal in enumerate(signals):
        name = SIGNAL_INFORMATION_PREFIX + signal
        measure, columns = record.process.get_measure(name), record.measure(name).T[round_mask]
        means = [estimate_mean(measure, bits[~np.isnan(bits)], 0.95) for bits in columns]
        estimates = np.transpose([(mean.value, mean.low, mean.high) for mean in means])
        line = draw_estimate_curve(ax, rounds, estimates, series_index)
        entries.append((line, f"signal {text.format_name(signal, 20)}"))
    set_rounds_axis(ax, rounds)
    ax.set_ylabel("information in the signal (bits)")
    note = f"Means of {format_run_count(len(record))}, with {format_interval_name(0.95)}s."
    add_legend(ax, entries, note if len(record) > 1 else "")
    return ax


def _label_shares(ax: Axes, label: str) -> None:
    ax.set(ylabel=label, ylim=(-0.03, 1.03))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))

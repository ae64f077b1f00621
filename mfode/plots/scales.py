"""Numeric axis scales for those settings of a sweep that have an order and distances."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mfode.plots.drawing import text


class AxisScale(NamedTuple):
    """The position of each value of a setting, and the axis label. Sizes also have `ticks`."""

    positions: Any
    label: str
    ticks: list[str] | None = None


def find_numeric_scale(setting: Any) -> AxisScale | None:
    """Return the scale of a sweep's coordinate, or None if no one number identifies its values."""
    values = np.atleast_1d(setting.values)
    if len(values) < 2:
        return None
    if values.dtype.kind in "iuf":
        return AxisScale(values, text.format_name(setting.attrs["long_name"], 40, max_lines=1))
    if setting.name == "size":
        return _find_size_scale(values.tolist())
    return _find_prior_scale(values.tolist()) if setting.name == "prior" else None


def _find_size_scale(sizes: list[str]) -> AxisScale | None:
    states, signals = np.array([size.split("x") for size in sizes], dtype=int).T
    if not np.ptp(states):
        return AxisScale(signals, f"signals (states: {states[0]})")
    if not np.ptp(signals):
        return AxisScale(states, f"states (signals: {signals[0]})")
    if (states == signals).all():
        return AxisScale(states, "states, and as many signals")
    # Such as 2×4, 3×6 and 8×16, which lie on one line.
    state_offsets, signal_offsets = states - states[0], signals - signals[0]
    if (state_offsets * signal_offsets[1] == signal_offsets * state_offsets[1]).all():
        return AxisScale(states, "states × signals", [size.replace("x", "×") for size in sizes])
    return None


def _find_prior_scale(priors: list[str]) -> AxisScale | None:
    """Return the scale of one state's probability, if the others keep fixed proportions."""
    count = max(prior.count(",") for prior in priors) + 1
    rows = [
        [Fraction(1, count)] * count
        if prior == "uniform"
        else list(map(Fraction, prior.split(",")))
        for prior in priors
    ]
    if any(len(row) != count or 1 in row for row in rows):
        return None
    for state in range(count):
        conditional_priors = {
            tuple(p / (1 - row[state]) for p in row[:state] + row[state + 1 :]) for row in rows
        }
        if len(conditional_priors) == 1:
            positions = np.array([row[state] for row in rows], dtype=float)
            state_name = f"state {state + 1} of {count}" if state else "the first state"
            return AxisScale(positions, f"prior probability of {state_name}")
    return None

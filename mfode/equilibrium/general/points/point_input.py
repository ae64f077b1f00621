"""The parsing of a model's strategies or weights, and the tolerances of their entries."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mfode.base.numbers import to_fraction
from mfode.base.tolerance import FLOAT_TOLERANCE, get_float_tolerance, infer_point_tolerance
from mfode.errors import InputError
from mfode.fields.numeric import read_points
from mfode.model.choice_tables import read_weight_tables
from mfode.model.contraction import Array
from mfode.model.model import Model
from mfode.model.weight_table import WeightTable
from mfode.strategies.inputs import ParsedEntries, read_entries


class ParsedModelPoint(NamedTuple):
    """Numbers for each weight table: fractions, if they are exact.

    Attributes
    ----------
    numbers : dict of arrays
    tolerances : dict of arrays
        For each choice, the maximum error in each urn's probabilities, ``[what it sees..., 1]``.
    are_probabilities : bool
        Whether every urn sums to 1, so that the numbers are strategies and not weights.
    """

    numbers: dict[str, Array]
    tolerances: dict[str, Array]
    are_probabilities: bool

    @property
    def tolerance(self) -> float:
        """The greatest tolerance."""
        return float(max(each.max() for each in self.tolerances.values()))


def parse_model_point(
    model: Model, x: Any, tolerance: Any, are_weights: bool = False
) -> ParsedModelPoint:
    """Check an array for each weight table, and choose the tolerances if none is given.

    Unless `are_weights` or the urns overlap, the arrays are strategies if every urn sums to 1.
    """
    if tolerance is not None:
        tolerance = float(to_fraction(tolerance, "the tolerance"))
        if not 0 <= tolerance < 0.5:
            raise InputError(f"the tolerance must be at least 0 and below 1/2, not {tolerance:g}")
    if isinstance(x, Mapping):
        x, _ = read_weight_tables(model, x, "the point")
    tables, arrays = model.weight_tables, read_points(model, x)
    if any(arrays[name].shape != table.shape for name, table in tables.items()):
        raise InputError("classify takes one point at a time, such as the urns of one run")
    parsed_tables = {name: _parse_entries(table, x[name]) for name, table in tables.items()}
    parsed = {choice.name: parsed_tables[choice.weights.name] for choice in model.choices}
    floats = {c.name: c.select_entries(arrays[c.weights.name]) for c in model.choices}
    are_probabilities = not (are_weights or model.has_overlapping_urns) and all(
        (abs(each.sum(axis=-1) - 1) <= each.shape[-1] * max(parsed[name].tolerance, 1e-12)).all()
        for name, each in floats.items()
    )
    is_exact = tolerance == 0 or (
        tolerance is None and not any(e.tolerance for e in parsed.values())
    )
    tolerances = {}
    for name, entries in parsed.items():
        rows = floats[name].reshape(-1, floats[name].shape[-1])
        if is_exact or tolerance:
            by_urn = [tolerance or 0.0] * len(rows)
        elif are_probabilities or not entries.tolerance:
            by_urn = [max(entries.tolerance, FLOAT_TOLERANCE)] * len(rows)
        else:
            min_tolerance = get_float_tolerance(entries.values.dtype)
            by_urn = [max(_estimate_rounding(abs(row)), min_tolerance) for row in rows]
        tolerances[name] = np.reshape(by_urn, (*floats[name].shape[:-1], 1))
    return ParsedModelPoint(
        read_points(model, x, exact=True) if is_exact else arrays, tolerances, are_probabilities
    )


def convert_to_strategies(model: Model, weights: dict[str, Array]) -> dict[str, Array]:
    """Return each choice's shares of `weights`, which are by table. An empty urn is uniform."""
    shares = {}
    for choice in model.choices:
        own = choice.select_entries(weights[choice.weights.name])
        if own.dtype != object:
            # A solver's zeros may come out slightly negative.
            own = np.where(own >= -FLOAT_TOLERANCE * own.max(), own.clip(0), own)
        if (own < 0).any():
            raise InputError(
                f"{choice.weights.name} cannot have a negative entry, such as {own.min()}"
            )
        own = own + (choice.allowed & (own == 0).all(axis=-1, keepdims=True))
        own = own * Fraction(1) if own.dtype == object else own
        shares[choice.name] = own / own.sum(axis=-1, keepdims=True)
    return shares


def _parse_entries(table: WeightTable, values: Any) -> ParsedEntries:
    """Parse `values` in any order, which suffices to infer their precision."""
    if isinstance(values, list | tuple):
        values = np.array(values, dtype=object)
    if isinstance(values, np.ndarray):
        values = values.reshape(-1, table.shape[-1])
    elif len(table.shape) == 1:
        values = np.asarray(values).reshape(1, -1)
    return read_entries(values, table.name)


def _estimate_rounding(row: Array) -> float:
    return (infer_point_tolerance(row / row.sum()) or 0) if row.any() else 0

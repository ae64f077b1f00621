"""A model's mean field at given points: in floating point over batches, or exactly."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mfode.base.reading.coercion import as_array
from mfode.errors import InputError, LimitError
from mfode.fields import formulas
from mfode.fields.drift import Drift
from mfode.model.choice_tables import read_weight_tables
from mfode.model.contraction import Array
from mfode.model.model import Model
from mfode.model.numeric import MAX_JACOBIAN_NUMBERS
from mfode.model.tables import to_number
from mfode.model.weight_table import WeightTable


@dataclass(frozen=True)
class NumericModelField:
    """σ, F, H, p and the Jacobian at a point ``{table: array}``.

    An array has the axes of its weight table, and any leading axes are a batch. With `exact`,
    entries and results are fractions, or sympy expressions where they have a symbol or are not
    rational.
    """

    drift: Drift
    exact: bool = False

    def strategies(self, x: Any) -> dict[str, Array]:
        """Return the probability of each option in each urn."""
        return formulas.compute_strategies(self.drift, self._read_points(x))

    def F(self, x: Any) -> dict[str, Array]:
        """Return the mean field."""
        return formulas.compute_field(self.drift, self._read_points(x))

    def H(self, x: Any) -> Any:
        """Return the mean of the model's payoff."""
        return formulas.compute_potential(self.drift, self._read_points(x))

    def p(self, x: Any) -> Any:
        """Return the derivative of H along the flow."""
        return formulas.compute_potential_rate(self.drift, self._read_points(x))

    def jacobian(self, x: Any) -> Array:
        """Return ∂F_e/∂x_f over the allowed weights: by table, and then in row-major order."""
        points, table = self._read_points(x), self.drift.model.choices[0].weights
        check_jacobian_size(points[table.name].size // table.allowed.size, self.drift.size)
        return formulas.compute_jacobian(self.drift, points)

    def __repr__(self) -> str:
        return f"<{'Exact' if self.exact else 'Numeric'} mean field of the {self.drift.model}>"

    def _read_points(self, x: Any) -> dict[str, Array]:
        return read_points(self.drift.model, x, exact=self.exact)


def read_points(
    model: Model, x: Any, argument_name: str = "the point", exact: bool = False
) -> dict[str, Array]:
    """Return an array for each weight table, of floats or exact numbers, with one batch shape."""
    names, tables = list(model.weight_tables), model.weight_tables.values()
    if not isinstance(x, Mapping) or set(x) != set(names):
        given = reprlib.repr(list(x) if isinstance(x, Mapping) else x)
        raise InputError(
            f"{argument_name} must be a dictionary with an array for each of {', '.join(names)}, "
            f"not {given}"
        )
    x, _ = read_weight_tables(model, x, argument_name)
    arrays = [
        _read_table_array(table, x[table.name], f"{table.name} in {argument_name}", exact)
        for table in tables
    ]
    pairs = list(zip(tables, arrays, strict=True))
    batches = [array.shape[: -len(table.shape)] for table, array in pairs]
    try:
        batch = np.broadcast_shapes(*batches)
    except ValueError:
        raise InputError(
            f"the arrays of {argument_name} hold batches of incompatible shapes, {batches}"
        ) from None
    return {table.name: np.broadcast_to(array, batch + table.shape) for table, array in pairs}


def check_jacobian_size(point_count: int, size: int) -> None:
    """Raise `LimitError` if `point_count` Jacobians in `size` coordinates are too large."""
    if point_count * size**2 > MAX_JACOBIAN_NUMBERS:
        raise LimitError(
            f"Jacobians can hold at most {MAX_JACOBIAN_NUMBERS:,} numbers, not {point_count:,} × "
            f"{size:,}²"
        )


def read_number_array(
    given: Any, sizes: Mapping[str, int], argument_name: str, exact: bool
) -> Array:
    """Return `given` as floats or exact numbers, with the last axes that `sizes` names."""
    array, shape = as_array(given, argument_name), tuple(sizes.values())
    if array.shape[-len(shape) :] != shape:
        raise InputError(
            f"{argument_name} must have the shape {shape}, by {', '.join(sizes)}, not {array.shape}"
        )
    if exact or array.dtype.kind not in "iubf":
        entries = np.array(given, dtype=object) if isinstance(given, list) else array
        array = np.frompyfunc(
            partial(to_number, argument_name=f"an entry of {argument_name}"), 1, 1
        )(entries)
    try:
        return array if exact else array.astype(float, copy=False)
    except TypeError:
        raise InputError(f"{argument_name} must hold numbers; .exact takes symbols") from None


def _read_table_array(table: WeightTable, given: Any, argument_name: str, exact: bool) -> Array:
    sizes = dict(zip(table.dims, table.shape, strict=True))
    array = read_number_array(given, sizes, argument_name, exact)
    if np.any(array[..., ~table.allowed] != 0):
        raise InputError(f"{argument_name} must be 0 for the options that the model forbids")
    return array

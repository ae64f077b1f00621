"""The one entry point for every argument that takes a table."""

import itertools
import os
import re
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.reading.labelled_array import (
    Axes,
    LabelledArray,
    fold_label,
    is_numbering,
    match_labels,
)
from mfode.base.reading.layouts import SPARSE_VALUES, Schema
from mfode.base.reading.readers import read_source
from mfode.errors import InputError


def is_table(values: Any) -> bool:
    """Return True if `values` may carry labels: a path, a dictionary, a pandas or xarray object."""
    is_labelled = hasattr(values, "iloc") or bool(hasattr(values, "coords") and values.dims)
    return is_labelled or isinstance(values, LabelledArray | os.PathLike | Mapping)


def read_array(
    source: Any,
    argument_name: str,
    axes: Axes,
    value: str = "count",
    *,
    columns: str | Sequence[str] | None = None,
    group: str | None = None,
    optional_axis: str | None = None,
    warn: bool = True,
) -> LabelledArray:
    """Read a table or a plain matrix over `axes`, in the order of their labels.

    `value` names the entries; only "count" admits a log. `columns` replaces the default titles,
    `group` is the title of a further, leading axis, and the table may lack `optional_axis`. Pass
    ``warn=False`` only to report `skipped` in a result. An axis without labels takes the table's.
    The caller checks the shape.
    """
    table = source if is_table(source) else _to_matrix(source, argument_name)
    if not isinstance(table, LabelledArray):
        table = read_source(source, Schema(axes, value, columns, group, optional_axis))
        if warn:
            table.skipped.warn(argument_name)
    if table.layout == "log" and value != "count":
        raise InputError(f"{argument_name} is a log of rounds; it needs a column headed {value!r}")
    if len(table.labels) < len(axes):
        axes = {name: labels for name, labels in axes.items() if name != optional_axis}
    axes = {f"{group} group": None, **axes} if group else axes
    if len(table.labels) == 2 < len(axes):  # one row for each combination, labelled as "a b"
        *names, last = axes
        rows = itertools.product(*(axes[name] or () for name in names))
        axes = {" and ".join(names): [*map(" ".join, rows)], last: axes[last]}
    if len(table.labels) == len(axes) == 2:
        _check_not_transposed(table, argument_name, axes)
    elif len(axes) == 1 and len(table.shape) == 2 and 1 in table.shape:
        axis_labels = table.labels[table.shape[1] > 1]
        table = replace(table, entries=table.entries.ravel(), labels=(axis_labels,))
    elif len(table.labels) != len(axes):
        size = "×".join(map(str, table.shape))
        raise InputError(f"{argument_name} must be indexed by {', '.join(axes)}, but is {size}")
    entries = table.entries.astype(int) if table.entries.dtype == bool else table.entries
    labels = list(table.labels)
    label_pairs = [(a or (), tuple(b or ())) for a, b in zip(labels, axes.values(), strict=True)]
    # If one axis counts from 0 instead of 1, an incomplete axis may do so too.
    is_shifted = any(len(a) == len(b) and {*a[:1], *b[:1]} == {"0", "1"} for a, b in label_pairs)
    for axis, name, (actual, expected) in zip(range(-len(axes), 0), axes, label_pairs, strict=True):
        is_sparse = table.layout != "wide" and value in SPARSE_VALUES
        is_sparse &= not (is_shifted and is_numbering(expected))
        indices = match_labels(actual, expected, f"{name} labels of {argument_name}", is_sparse)
        if indices is not None:
            ordered = np.zeros_like(entries.take([0] * len(expected), axis))
            np.moveaxis(ordered, axis, 0)[indices] = np.moveaxis(entries, axis, 0)
            entries = ordered
        if (indices or is_numbering(actual)) and len(expected) == entries.shape[axis]:
            labels[axis] = expected
    return replace(table, entries=entries, labels=tuple(labels))


def read_if_table(source: Any, argument_name: str, axes: Axes, value: str = "count") -> Any:
    """Return a table's entries by `read_array`, and any other `source`, such as a batch, as is."""
    return read_array(source, argument_name, axes, value).entries if is_table(source) else source


def _check_not_transposed(table: LabelledArray, argument_name: str, axes: Axes) -> None:
    row_axis, column_axis = axes
    rows, columns, expected_rows, expected_columns = (
        set() if is_numbering(axis_labels or ()) else set(map(fold_label, axis_labels or ()))
        for axis_labels in (*table.labels, *axes.values())
    )
    is_swapped = (rows and rows == expected_columns) or (columns and columns == expected_rows)
    transposed_titles = (
        {"act", "action", "state"} - {row_axis} if column_axis == "act" else {column_axis}
    )
    corner = re.split(r"[\\/]", table.corner.casefold())[0].removesuffix("s")
    if corner in transposed_titles or (
        is_swapped and rows != expected_rows and columns != expected_columns
    ):
        cause = f"its rows must be {row_axis}s, but they are {reprlib.repr(table.labels[0])}"
        raise InputError(f"{argument_name} needs transposing: {cause}, headed {table.corner!r}")


def as_array(values: Any, name: str) -> NDArray[Any]:
    """Convert nested lists, an array or a sympy matrix to a numpy array of any dimension."""
    if hasattr(values, "free_symbols") and hasattr(values, "tolist"):
        values = values.tolist()
    elif hasattr(values, "_mask") and np.any(values._mask):
        raise InputError(f"{name} has masked entries; fill them first")
    # An array of text would pad every entry to the longest, and saved fractions can be very long.
    is_text = isinstance(values, list) and all(
        isinstance(row, list) and row and isinstance(row[0], str) and len(row) == len(values[0])
        for row in values
    )
    try:
        return np.asarray(values, dtype=object if is_text else None)
    except ValueError:
        raise InputError(f"the rows of {name} must be equally long") from None


def _to_matrix(values: Any, name: str) -> LabelledArray:
    array = as_array(values, name)
    if array.ndim != 2 or not array.size:
        raise InputError(f"{name} must be a matrix, not {reprlib.repr(values)}")
    # numpy turns a list with text in it into text, and long integers beside floats into floats.
    is_intact = isinstance(values, np.ndarray) or array.dtype.kind != "f" or array.max() < 2.0**53
    if not (array.dtype.kind in "biufO" and is_intact):
        array = np.array(values, dtype=object)
    return LabelledArray(array, (None, None))

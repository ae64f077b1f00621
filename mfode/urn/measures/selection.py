"""Selection of a subset of the runs, which keep their numbers."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.formatting import format_run_count
from mfode.errors import InputError

_MAX_NUMBERS_SHOWN = 5


class NoSuchRunError(InputError, IndexError):
    """An index beyond the last run. As an `IndexError`, it ends a loop over the runs."""


def parse_run_indices(key: Any, run_count: int) -> NDArray[np.intp]:
    """Return the indices that `key` selects: a mask, a slice, an index or a list of indices."""
    rows = np.arange(run_count)[key] if isinstance(key, slice) else np.atleast_1d(np.asarray(key))
    if isinstance(key, tuple) or rows.ndim > 1 or (rows.size and rows.dtype.kind not in "biu"):
        raise InputError(
            "runs are selected by a Boolean mask, a slice or integer indices, "
            f"not by {reprlib.repr(key)}"
        )
    if rows.dtype == bool:
        if len(rows) != run_count:
            raise InputError(
                f"a mask for {format_run_count(run_count)} cannot have the length {len(rows):,}"
            )
        rows = np.flatnonzero(rows)
    if not len(rows):
        raise InputError("the index selects none of the runs, so there would be nothing to measure")
    if len(out_of_range := rows[(rows < -run_count) | (rows >= run_count)]):
        raise NoSuchRunError(
            f"there is no run at {out_of_range[0]}: the indices are 0 to {run_count - 1}"
        )
    rows = rows.astype(np.intp) % run_count
    if len(np.unique(rows)) < len(rows):
        raise InputError(
            "the index selects a run twice, and intervals need independent runs; "
            "a mask is made of True and False, not of 1 and 0"
        )
    return rows


def find_number_gaps(run_numbers: NDArray[np.int64]) -> NDArray[np.intp]:
    """Return the indices of the runs whose number does not follow that of the previous run."""
    return np.flatnonzero(np.diff(run_numbers) != 1) + 1


def format_run_numbers(run_numbers: NDArray[np.int64]) -> str:
    """Return a description such as ``3 runs (numbers 2, 7, 9)``."""
    count = format_run_count(len(run_numbers))
    if not len(find_number_gaps(run_numbers)):
        return count + f" (from number {run_numbers[0]})" * bool(run_numbers[0])
    number_list = ", ".join(map(str, run_numbers[:_MAX_NUMBERS_SHOWN]))
    return f"{count} (numbers {number_list}{', …' * (len(run_numbers) > _MAX_NUMBERS_SHOWN)})"

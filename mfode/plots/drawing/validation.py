"""Validation of the arguments of plots."""

from collections.abc import Sized

from mfode.base.numbers import to_count
from mfode.errors import InputError


def check_type(
    value: object, argument_name: str, types: type | tuple[type, ...], expected: str
) -> None:
    """Raise an `InputError` that describes `expected` unless `value` is an instance of `types`."""
    if not isinstance(value, types):
        raise InputError(f"{argument_name} must be {expected}, not {type(value).__name__}")


def parse_run_index(run: object, runs: Sized) -> int:
    """Return `run` as a valid index into `runs`, or raise an `InputError`."""
    index = to_count(run, "run", minimum=0)
    if index >= len(runs):
        raise InputError(f"there is no run {index}: run must be from 0 to {len(runs) - 1}")
    return index

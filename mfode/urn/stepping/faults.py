"""The checks on the state of stepped runs: invalid urns, unequal copies and exhausted capacity."""

from typing import Any

import numpy as np

from mfode.errors import InputError, LimitError
from mfode.model.model import list_inventing_choices
from mfode.model.move_values import MAX_MOVE_VALUES
from mfode.model.moves import Choice
from mfode.model.urn_arrays import assemble_tables, select_urns
from mfode.process import UrnProcess
from mfode.process.invention import OPTION_COUNT_PREFIX
from mfode.rules.rule import require
from mfode.urn.stepping.records import Floats
from mfode.urn.stepping.rows import MAX_TOTAL_INTENSITY, MIN_TOTAL_INTENSITY
from mfode.urn.stepping.state import split_tallies, split_urns
from mfode.urn.stepping.trait_checks import describe_update_restriction

# Forgetting rescales each urn that is smaller than this separately, to keep its proportions.
_NEGLIGIBLE_WEIGHT = 1e-150


def check_intensities(
    process: UrnProcess, choice: Choice, intensities: Floats, run_numbers: Any, round_number: int
) -> None:
    """Raise `InputError` for the first invalid urn in `intensities`, which is ``[run, ...]``."""
    rows, rule = intensities.reshape(-1, choice.size), process.rule
    with np.errstate(all="ignore"):
        totals = rows.sum(axis=1)
    is_valid = (
        (rows >= 0).all(axis=1)
        & (totals >= MIN_TOTAL_INTENSITY)
        & (totals <= MAX_TOTAL_INTENSITY / 2)
    )
    for row in np.flatnonzero(~is_valid)[:1]:
        run, situation = divmod(int(row), choice.situations)
        fault = _describe_fault(rows[row], "weight" if rule.is_proportional else "probability")
        seen = choice.situation_text(situation)
        raise InputError(
            f"the rule {rule.name} yields {fault} in {process.describe_urns(choice)}"
            f"{seen and ' for '}{seen}, by round {round_number:,} of run {run_numbers[run]}"
        )


def check_capacity(
    process: UrnProcess, tallies: Floats, run_numbers: Any, round_number: int
) -> None:
    """Raise `LimitError` if a run has invented as many options as a choice has values."""
    counts = split_tallies(process, tallies)
    for choice in list_inventing_choices(process.model):
        for run in np.flatnonzero(counts[OPTION_COUNT_PREFIX + choice.name] == choice.size)[:1]:
            capacity = min(2 * choice.size, MAX_MOVE_VALUES)
            remedy = (
                "raise the capacity, which is its number of values, as in "
                f'Choice("{choice.name}", {capacity}, ...) or invention:capacity={capacity}, or'
                if capacity > choice.size
                else "that is the maximum for a choice, so"
            )
            raise LimitError(
                f"{choice.name} reached its capacity of {choice.size:,} options by round "
                f"{round_number:,} of run {run_numbers[run]}: {remedy} lower invention or rounds"
            )


def check_copies(process: UrnProcess, weights: Floats) -> None:
    """Raise `InputError` if overlapping urns disagree on one of `weights`, ``[run, entry]``."""
    model, urns = process.model, split_urns(process.model, weights)
    for name, expected in select_urns(model, assemble_tables(model, urns)).items():
        require(
            np.allclose(urns[name], expected, rtol=1e-6, atol=_NEGLIGIBLE_WEIGHT),
            f"{describe_update_restriction(process)}, but its update used or changed others",
        )


def _describe_fault(intensities: Floats, noun: str) -> str:
    if np.isnan(intensities).any():
        return f"a NaN {noun}"
    if intensities.min() < 0:
        return f"a negative {noun} ({intensities.min():g})"
    if intensities.max() > 1:
        return f"a {noun} that is infinite or too large for doubles"
    return f"{noun} values that are all zero, or too small for doubles"

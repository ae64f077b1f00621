"""Keeping a row's intensities, sums and cache consistent with its weights.

Forgetting touches no weight in most rounds: the *unit* in which all weights are stored grows
instead, and `convert_units` converts them back from time to time.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mfode.base.jit import kernel
from mfode.rules.rule import MIN_URN_TOTAL
from mfode.rules.traits import Traits
from mfode.urn.stepping.records import (
    CACHE_SLOT,
    FAN_OUT,
    FAN_OUT_BITS,
    WHOLE_ROW_SHIFT,
    Floats,
    ModelArrays,
    UrnArrays,
    inline_kernel,
)

Function = Callable[..., Any]

MIN_TOTAL_INTENSITY, MAX_TOTAL_INTENSITY = 1e-300, 1e300
# A smaller weight becomes 0, because arithmetic on subnormal doubles is slow.
MIN_WEIGHT = 1e-290
# A smaller probability would never be drawn. It becomes 0, so that the run can be absorbed.
MIN_PROBABILITY = 1e-40


@inline_kernel
def locate_row(model: ModelArrays, move: Any, run: int, urn_index: int) -> tuple[int, int]:
    """Return the index of an urn's row, and its number of allowed options."""
    row = move.offset + urn_index * move.row_length
    return int(row + run * move.lane_stride), int(np.int64(model.option_counts[row]))


@inline_kernel
def recompute_row(
    chances: Function, traits: Traits, rule: Any, move: Any, urns: UrnArrays, row: int, length: int
) -> bool:
    """Recompute the intensities and sums of a row. Return whether it can be drawn from."""
    if not traits.is_proportional:
        compute_intensities(chances, rule, urns.weights, urns.intensities, row, length)
    return bool(recompute_sums(move, urns.intensities, row, length))


@inline_kernel
def compute_intensities(
    chances: Function, rule: Any, weights: Floats, intensities: Floats, row: int, length: int
) -> None:
    """Write the rule's intensities for a row of `weights` to the same row of `intensities`."""
    row_intensities = intensities[row : row + length]
    for option in range(np.uint64(length)):
        row_intensities[option] = 0.0
    chances(rule, weights[row : row + length], row_intensities)


@kernel(_nrt=False)
def recompute_sums(move: Any, intensities: Floats, row: int, length: int) -> bool:
    """Recompute the sums of a row, and clear its cache. Return whether it can be drawn from."""
    if move.has_cache:
        intensities[np.uint64(row + CACHE_SLOT)] = 0.0
    if move.level_count == 0 or move.level_shifts[0] == WHOLE_ROW_SHIFT:
        total, minimum = _sum_entries(intensities, row, length)
        if move.level_count:
            intensities[np.uint64(row + move.level_offsets[0])] = total
    else:
        total, minimum, child_count = 0.0, 0.0, length
        for level in range(move.level_count - 1, -1, -1):
            nodes, children = row + move.level_offsets[level], row + move.level_offsets[level + 1]
            total, child_count = 0.0, (child_count + FAN_OUT - 1) >> FAN_OUT_BITS
            for node in range(child_count):
                node_sum, node_minimum = _sum_block(intensities, children + node * FAN_OUT)
                intensities[np.uint64(nodes + node)] = node_sum
                total, minimum = total + node_sum, _get_smaller(minimum, node_minimum)
    return bool((minimum >= 0) & (total >= MIN_TOTAL_INTENSITY) & (total <= MAX_TOTAL_INTENSITY))


@kernel(_nrt=False)
def recompute_path(move: Any, intensities: Floats, row: int, length: int, option: int) -> bool:
    """Do what `recompute_sums` does, for a row in which only `option` has changed."""
    is_in_range = MIN_TOTAL_INTENSITY <= intensities[np.uint64(row + option)] <= MAX_TOTAL_INTENSITY
    if not is_in_range or move.level_shifts[0] == WHOLE_ROW_SHIFT:
        return bool(recompute_sums(move, intensities, row, length))
    if move.has_cache:
        intensities[np.uint64(row + CACHE_SLOT)] = 0.0
    for level in range(move.level_count - 1, -1, -1):
        node = option >> move.level_shifts[level]
        node_sum, _ = _sum_block(intensities, row + move.level_offsets[level + 1] + node * FAN_OUT)
        intensities[np.uint64(row + move.level_offsets[level] + node)] = node_sum
    return True


@inline_kernel
def _sum_entries(intensities: Floats, start: int, count: int) -> tuple[float, float]:
    """Return the sum of `count` entries, and their minimum or 0 if that is smaller."""
    total, minimum, index, end = 0.0, 0.0, start, start + count
    while index + FAN_OUT <= end:
        block_sum, block_minimum = _sum_block(intensities, index)
        total += block_sum
        minimum = _get_smaller(minimum, block_minimum)
        index += FAN_OUT
    while index < end:
        entry = intensities[np.uint64(index)]
        total, minimum, index = total + entry, _get_smaller(minimum, entry), index + 1
    return total, minimum


@inline_kernel
def _sum_block(intensities: Floats, start: int) -> tuple[float, float]:
    """Return the sum and the minimum of `FAN_OUT` entries."""
    total = minimum = intensities[np.uint64(start)]
    for index in range(1, FAN_OUT):
        entry = intensities[np.uint64(start + index)]
        total, minimum = total + entry, _get_smaller(minimum, entry)
    return total, minimum


@inline_kernel
def _get_smaller(first: float, second: float) -> float:
    return first if first < second else second  # one instruction, unlike min, which tests for NaN


@kernel(_nrt=False)
def reset_weights(urn: Floats, mark: int, unit: float) -> None:
    """Make `urn` certain or uniform, as `mark` says."""
    weight = 1 / len(urn) * unit if mark < 0 else 0.0
    for option in range(len(urn)):
        urn[option] = weight
    if mark > 0:
        urn[mark - 1] = unit


@inline_kernel
def is_marked_certain(move: Any, intensities: Floats, row: int) -> bool:
    """Return whether the urn in `row` is known to have only one positive weight."""
    return bool(move.has_marks and intensities[np.uint64(row + CACHE_SLOT)] > 0)


@kernel(_nrt=False)
def mark_rows(model: ModelArrays, weights: Floats, run_count: int, only_resets: bool) -> None:
    """Mark the urns that are certain, under a proportional rule.

    Uniform ones are marked if the rule `only_resets`, since a rising weight would not clear a mark.
    """
    for move in model.moves:
        for run in range(run_count if move.has_marks else 0):
            for urn_index in range(move.row_count):
                row, length = locate_row(model, move, run, urn_index)
                positive_count, uniform_count, last_positive = 0, 0, 0
                for option in range(length):
                    positive_count += weights[row + option] > 0
                    uniform_count += weights[row + option] == 1 / length
                    last_positive = option if weights[row + option] > 0 else last_positive
                if positive_count == 1:
                    weights[row + CACHE_SLOT] = last_positive + 1
                elif only_resets and uniform_count == length:
                    weights[row + CACHE_SLOT] = -length


@kernel(_nrt=False)
def apply_marks(model: ModelArrays, weights: Floats, run_count: int) -> None:
    """Write the weights and sums that the marks stand for, under a rule that only resets."""
    for move in model.moves:
        for run in range(run_count):
            for urn_index in range(move.row_count):
                row, length = locate_row(model, move, run, urn_index)
                mark = int(weights[row + CACHE_SLOT])
                if mark:
                    reset_weights(weights[row : row + length], mark, 1.0)
                    recompute_sums(move, weights, row, length)
                    weights[row + CACHE_SLOT] = mark


@kernel(_nrt=False)
def convert_units(
    model: ModelArrays, weights: Floats, run_count: int, unit: float, min_weight: float
) -> None:
    """Convert `weights` from `unit` to true ones, and zero those below `min_weight`."""
    for move in model.moves:
        for run in range(run_count):
            for urn_index in range(move.row_count):
                row, length = locate_row(model, move, run, urn_index)
                urn, total = weights[row : row + length], 0.0
                for weight in urn:
                    total += abs(weight)
                factor = max(1 / unit, MIN_URN_TOTAL / total) if total else 1.0
                for option in range(len(urn)):
                    weight = urn[option] * factor
                    urn[option] = 0.0 if abs(weight) < min_weight else weight

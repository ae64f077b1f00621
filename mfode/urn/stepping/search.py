"""Inverting the distribution function of an urn in each lane, by a search or from its cache."""

from typing import Any

import numpy as np

from mfode.urn.stepping.records import (
    CACHE_SLOT,
    FAN_OUT,
    MAX_ROOT_WIDTH,
    Floats,
    Indices,
    inline_kernel,
)

# Within this distance of an end of the cached interval, rounding could decide the draw.
_CACHE_MARGIN = 1e-12
# A cached draw is one integer: the option, and above it the interval's ends in these units.
_END_BITS = 16
_END_SCALE, _LOW_SHIFT, _HIGH_SHIFT = 2**_END_BITS - 1, 32, 32 + _END_BITS
_LARGEST_BELOW_ONE = 1 - 2.0**-53


@inline_kernel
def search_rows(
    current: Any, count: Any, move: Any, table: Floats, rows: Indices, variates: Floats
) -> None:
    """Descend the tree of sums of each of `rows`, and write the option to ``current.found``.

    The entries of a node are first gathered lane by lane, so that the scan can be vectorised. Its
    arrays are fields of one record, which the compiler knows not to overlap.
    """
    for lane in range(count):
        current.remainders[lane] = variates[lane]
    is_contiguous = move.option_stride == 1
    if not is_contiguous:
        _gather_entries(current, count, table, rows, 0, move.size, move.option_stride)
    # With a literal width the compiler unrolls the scan.
    keeps_remainders, offset = (move.level_count > 0) | move.has_cache, move.level_offsets[0]
    arguments = (current, count, table, rows, offset, keeps_remainders, is_contiguous)
    if move.root_width == 2:
        _scan_roots(arguments, 2)
    elif move.root_width == 3:
        _scan_roots(arguments, 3)
    elif move.root_width == 4:
        _scan_roots(arguments, 4)
    elif move.root_width == 5:
        _scan_roots(arguments, 5)
    elif move.root_width == 6:
        _scan_roots(arguments, 6)
    elif move.root_width == 7:
        _scan_roots(arguments, 7)
    elif move.root_width == 8:
        _scan_roots(arguments, 8)
    elif move.root_width == 9:
        _scan_roots(arguments, 9)
    elif move.root_width == MAX_ROOT_WIDTH:
        _scan_roots(arguments, MAX_ROOT_WIDTH)
    else:
        _scan_roots(arguments, 1)
    for level in range(1, move.level_count + 1):
        for lane in range(count):
            current.indices[lane] = rows[lane] + np.uint32(current.found[lane] * FAN_OUT)
        _gather_entries(current, count, table, current.indices, move.level_offsets[level], FAN_OUT)
        last_node = (move.size - 1) >> move.level_shifts[level]
        for lane in range(count):
            # Rounding must not carry the target past the last child with a positive sum.
            limit = _sum_column(current, lane, FAN_OUT) * _LARGEST_BELOW_ONE
            target = current.remainders[lane] if current.remainders[lane] < limit else limit
            child, passed_sum = _scan_column(current, lane, FAN_OUT, target)
            current.remainders[lane] = target - passed_sum
            # The bound matters only if a faulty rule has left the sums inconsistent.
            current.found[lane] = min(current.found[lane] * FAN_OUT + child, last_node)


@inline_kernel
def _scan_roots(arguments: tuple[Any, ...], width: int) -> None:
    current, count, table, rows, offset, keeps_remainders, is_contiguous = arguments
    if is_contiguous:
        _gather_entries(current, count, table, rows, offset, width)
    if keeps_remainders:
        for lane in range(count):
            total = _sum_column(current, lane, width)
            target = current.remainders[lane] * total
            current.found[lane], passed_sum = _scan_column(current, lane, width, target)
            current.totals[lane], current.remainders[lane] = total, target - passed_sum
    else:
        for lane in range(count):
            target = current.remainders[lane] * _sum_column(current, lane, width)
            current.found[lane] = _scan_column(current, lane, width, target)[0]


@inline_kernel
def _gather_entries(
    current: Any, count: Any, table: Floats, rows: Indices, offset: int, width: int, stride: int = 1
) -> None:
    """Copy `width` entries of `table`, from each of `rows` plus `offset`, to the lane's column.

    They are copied as integers and for two lanes at once, because such stores cost half as much.
    """
    bits, one = table.view(np.int64), np.uint64(1)
    if count & one:  # the last lane needs a partner
        rows[count] = rows[0]
    for pair in range((count + one) >> one):
        lane = pair + pair
        start, next_start = rows[lane] + offset, rows[lane + one] + offset
        for entry in range(width):
            first = bits[np.uint64(start + entry * stride)]
            second = bits[np.uint64(next_start + entry * stride)]
            current.gathered[entry, lane], current.gathered[entry, lane + one] = first, second


@inline_kernel
def _get_gathered(current: Any, entry: int, lane: int) -> float:
    return float(np.int64(current.gathered[entry, lane]).view(np.float64))


@inline_kernel
def _sum_column(current: Any, lane: int, width: int) -> float:
    total = -0.0
    for entry in range(width):
        total += _get_gathered(current, entry, lane)
    return total


@inline_kernel
def _scan_column(current: Any, lane: int, width: int, target: float) -> tuple[int, float]:
    """Return the entry of the lane's column in which `target` falls, and the sum before it."""
    running_sum, passed_sum, passed_count = -0.0, 0.0, 0
    for entry in range(width - 1):
        running_sum += _get_gathered(current, entry, lane)
        passed_count += running_sum <= target
        passed_sum = running_sum if running_sum <= target else passed_sum
    return passed_count, passed_sum


@inline_kernel
def draw_from_marks(
    current: Any, lane_count: Any, table: Floats, rows: Indices, variates: Floats, options: Indices
) -> Any:
    """Draw from the marked urns. List the other lanes, as `_list_misses` does, and count them."""
    _gather_entries(current, lane_count, table, rows, CACHE_SLOT, 1)
    has_misses = 0
    for lane in range(lane_count):
        mark = _get_gathered(current, 0, lane)
        options[lane] = np.int32(mark - 1 if mark > 0 else -mark * variates[lane])
        current.flags[lane] = flag = int(mark == 0)
        has_misses |= flag
    return _list_misses(current, lane_count if has_misses else np.uint64(0), rows, variates)


@inline_kernel
def draw_from_cache(
    current: Any, lane_count: Any, table: Floats, rows: Indices, variates: Floats, options: Indices
) -> Any:
    """Draw the cached option in every lane. List the lanes where that is wrong, and count them."""
    _gather_entries(current, lane_count, table, rows, CACHE_SLOT, 1)
    has_misses = 0
    for lane in range(lane_count):
        cached, position = current.gathered[0, lane], np.int32(variates[lane] * _END_SCALE)
        low, high = (cached >> _LOW_SHIFT) & _END_SCALE, (cached >> _HIGH_SHIFT) & _END_SCALE
        options[lane] = np.uint32(cached)
        current.flags[lane] = flag = int((position < low) | (position >= high))
        has_misses |= flag
    return _list_misses(current, lane_count if has_misses else np.uint64(0), rows, variates)


@inline_kernel
def _list_misses(current: Any, lane_count: Any, rows: Indices, variates: Floats) -> Any:
    """List the flagged lanes and their rows, and move their variates to the front."""
    miss_count = np.uint64(list_flagged_lanes(current, lane_count))
    for miss in range(miss_count):
        lane = current.listed_lanes[miss]
        current.missed_rows[miss], variates[miss] = rows[lane], variates[lane]
    return miss_count


@inline_kernel
def fill_cache(current: Any, miss_count: Any, table: Floats, variates: Floats) -> None:
    """Cache the options that the search found for the lanes that missed."""
    for miss in range(miss_count):
        row, option = np.int64(current.missed_rows[miss]), current.found[miss]
        scale = 1 / current.totals[miss]
        low = variates[miss] - current.remainders[miss] * scale
        high = low + table[np.uint64(row + option)] * scale
        # The ends are rounded inwards. A NaN, from a faulty rule, becomes 0.
        low_end = int(min(max(0.0, low + _CACHE_MARGIN), 1.0) * _END_SCALE) + 1
        high_end = int(min(max(0.0, high - _CACHE_MARGIN), 1.0) * _END_SCALE)
        ends = min(low_end, _END_SCALE) << _LOW_SHIFT | high_end << _HIGH_SHIFT
        table.view(np.int64)[np.uint64(row + CACHE_SLOT)] = ends | option


@inline_kernel
def list_flagged_lanes(current: Any, lane_count: int) -> int:
    """List the lanes whose flag is not 0, without a branch to mispredict. Return their number."""
    count = 0
    for lane in range(np.uint64(lane_count)):
        current.listed_lanes[np.uint64(count)] = lane
        count += current.flags[lane] != 0
    return count

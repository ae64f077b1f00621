"""One round in every lane: draw the moves, compute the payoffs and add them to the tallies.

Nothing here depends on the rule, and the model is read from arrays, so it is compiled only once.
Each stage is one short loop over the lanes, without a branch that depends on a random number.
Indices are unsigned, which spares numba's test for a negative one.
"""

from typing import Any

import numpy as np

from mfode.base.jit import kernel
from mfode.urn.sampling.streams import generate_bits
from mfode.urn.stepping.invention import add_invented_options, write_trial_weights
from mfode.urn.stepping.records import LANES, Floats, Indices, ModelArrays, inline_kernel
from mfode.urn.stepping.search import draw_from_cache, draw_from_marks, fill_cache, search_rows

_BITS_OF_ONE = np.float64(1).view(np.uint64)


@kernel(_nrt=False)
def draw_group_round(current: Any, model: ModelArrays, intensities: Floats, tally: Floats) -> None:
    """Call `draw_round` for the lanes of `current`. All rules share this compilation."""
    draw_round(current, np.uint64(current.lane_count), model, intensities, tally)


@inline_kernel
def draw_round(
    current: Any, lane_count: Any, model: ModelArrays, intensities: Floats, tally: Floats
) -> None:
    """Play one round in each of `lane_count` lanes, from `intensities`, without learning."""
    _draw_variates(current, lane_count, model.variate_count)
    draw_moves(current, lane_count, model, intensities, tally)
    if current.has_invention:
        for move in model.updates:
            if move.invention:
                add_invented_options(current, model, move, intensities, tally)
    add_to_tallies(current, lane_count, model, tally)


@inline_kernel
def draw_moves(
    current: Any, lane_count: Any, model: ModelArrays, intensities: Floats, tally: Floats
) -> None:
    """Draw every move from its variate, and compute the payoffs."""
    for move_index in range(np.uint64(len(model.moves))):
        _draw_move(current, lane_count, model, move_index, intensities, tally)
    for factor in model.factors:
        _apply_factor(current, lane_count, factor, model.tables)


@inline_kernel
def add_to_tallies(current: Any, lane_count: Any, model: ModelArrays, tally: Floats) -> None:
    """Add the payoffs of the first `lane_count` lanes to their tallies."""
    for entry in model.tallies:
        amounts = current.payoffs[entry.payoff]
        if entry.source_count == 0 and entry.lane_stride == 0:  # one total, kept in a register
            total = tally[entry.offset]
            for lane in range(lane_count):
                total += amounts[lane]
            tally[entry.offset] = total
            continue
        compute_indices(current, lane_count, entry, current.indices)
        for lane in range(lane_count):
            tally[current.indices[lane]] += amounts[lane]


@inline_kernel
def _draw_variates(current: Any, lane_count: Any, move_count: int) -> None:
    """Give each move its variate in every lane. A stream stays in registers for three of them."""
    words, variates = current.streams[:], current.variates
    for triple in range(np.uint64(move_count // 3)):
        first = variates[3 * triple]
        second = variates[3 * triple + 1]
        third = variates[3 * triple + 2]
        for lane in range(lane_count):
            triplet = (
                _draw_variate(words, lane),
                _draw_variate(words, lane),
                _draw_variate(words, lane),
            )
            first[lane], second[lane], third[lane] = triplet
    for move_index in range(move_count - move_count % 3, move_count):
        remaining = variates[move_index]
        for lane in range(lane_count):
            remaining[lane] = _draw_variate(words, lane)


@inline_kernel
def _draw_variate(words: Any, lane: int) -> float:
    return convert_to_variate(generate_bits(words, np.int64(lane), LANES))


@inline_kernel
def convert_to_variate(bits: np.uint64) -> float:
    """Return a multiple of 2⁻⁵² in [0, 1).

    The random bits become a mantissa, since most processors convert integers one at a time.
    """
    return float(np.uint64(bits >> np.uint64(12) | _BITS_OF_ONE).view(np.float64)) - 1.0


@inline_kernel
def _draw_move(
    current: Any,
    lane_count: Any,
    model: ModelArrays,
    move_index: int,
    intensities: Floats,
    tally: Floats,
) -> None:
    move, rows = model.moves[move_index], current.rows[move_index]
    variates, options = current.variates[move.variate_slot], current.values[move.option_slot]
    if move.is_uniform:
        size = float(move.size)
        for lane in range(lane_count):
            options[lane] = np.int32(variates[lane] * size)
        return
    compute_indices(current, lane_count, move, rows)
    if move.is_lookup:
        for lane in range(lane_count):
            options[lane] = model.indices[rows[lane]]
        return
    if current.has_invention and move.invention:
        write_trial_weights(current, model, move, rows, intensities, tally)
    if move.target_move >= 0:
        _draw_target_or_other(current, lane_count, move, intensities, rows, variates, options)
        return

    count, searched_rows = lane_count, current.missed_rows[:]
    if move.has_marks:
        count = draw_from_marks(current, lane_count, intensities, rows, variates, options)
    elif move.has_cache:
        count = draw_from_cache(current, lane_count, intensities, rows, variates, options)
    else:
        searched_rows = rows
    count = min(count, lane_count)  # a bound for the compiler, where there is one lane
    if count:
        table = intensities if move.player >= 0 else model.tables
        search_rows(current, count, move, table, searched_rows, variates)
        if move.has_cache:
            for miss in range(count):
                options[current.listed_lanes[miss]] = current.found[miss]
        else:
            for lane in range(lane_count):
                options[lane] = current.found[lane]
        if move.has_cache and not move.has_marks:
            fill_cache(current, count, intensities, variates)
    if move.has_forbidden_options:
        for lane in range(lane_count):
            entry = np.uint64(rows[lane] + options[lane] - lane * move.lane_stride)
            current.values[move_index, lane] = model.option_values[entry]


@inline_kernel
def compute_indices(current: Any, lane_count: Any, formula: Any, indices: Indices) -> None:
    """Evaluate the index fields of a move, a factor or a tally. Unused strides are 0."""
    first, first_stride = current.values[formula.sources[0]], formula.strides[0]
    second, second_stride = current.values[formula.sources[1]], formula.strides[1]
    for lane in range(lane_count):
        terms = np.uint32(first[lane] * first_stride) + np.uint32(second[lane] * second_stride)
        indices[lane] = formula.lane_offsets[lane] + np.uint32(terms)
    for source in range(2, formula.source_count):
        values, stride = current.values[formula.sources[source]], formula.strides[source]
        for lane in range(lane_count):
            indices[lane] += np.uint32(values[lane] * stride)


@inline_kernel
def _draw_target_or_other(
    current: Any,
    lane_count: Any,
    move: Any,
    intensities: Floats,
    rows: Indices,
    variates: Floats,
    options: Indices,
) -> None:
    """Draw whether the option is the target, which comes first in the distribution function.

    Any other option has no effect, so unless a history is kept, the one before the target stands
    for it, and the last option for the one before 0.
    """
    targets, total_offset = current.values[np.uint64(move.target_move)], move.level_offsets[0]
    last_option = np.uint32(move.size - 1)
    for lane in range(lane_count):
        row, target = rows[lane], targets[lane]
        is_other = (
            variates[lane] * intensities[np.uint64(row + total_offset)] >= intensities[row + target]
        )
        options[lane] = target - is_other
    for lane in range(lane_count):
        options[lane] = min(options[lane], last_option)
    if current.has_history:
        for lane in range(lane_count):
            if options[lane] != targets[lane]:
                urn = intensities[rows[lane] : rows[lane] + move.size]
                position = variates[lane] * intensities[rows[lane] + total_offset]
                options[lane] = _draw_other_option(urn, targets[lane], position, options[lane])


@kernel(_nrt=False)
def _draw_other_option(urn: Floats, target: int, position: float, default: int) -> int:
    running_sum, drawn = urn[target], int(default)
    for option in range(len(urn)):
        if option != target and urn[option] > 0:
            drawn, running_sum = option, running_sum + urn[option]
            if running_sum > position:
                break
    return drawn


@inline_kernel
def _apply_factor(current: Any, lane_count: Any, factor: Any, tables: Floats) -> None:
    amounts, indices = current.payoffs[factor.payoff], current.indices
    if factor.is_first and factor.diagonal:
        first, second = current.values[factor.sources[0]], current.values[factor.sources[1]]
        diagonal = factor.diagonal
        for lane in range(lane_count):
            amounts[lane] = diagonal * (first[lane] == second[lane])
        return
    compute_indices(current, lane_count, factor, indices)
    if factor.is_first:
        for lane in range(lane_count):
            amounts[lane] = tables[indices[lane]]
    else:
        for lane in range(lane_count):
            amounts[lane] *= tables[indices[lane]]

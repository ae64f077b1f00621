"""Applying the rule to the urns that a round used, in the cheapest way that its traits allow.

An update returns False if an urn can no longer be drawn from.

These functions are inlined into each rule's main loop, where `traits` is a constant. `rule` and
`chances_rule` are what `update` and `chances` receive as ``self``. Under a proportional rule the
latter is None, so that all such rules share the compilation of whatever does not call `update`.
"""

from typing import Any, NamedTuple

import numpy as np

from mfode.base.jit import kernel
from mfode.rules.rule import Changed, Play
from mfode.rules.traits import Traits
from mfode.urn.stepping.records import (
    CACHE_SLOT,
    MIRROR_OPTION_SLOT,
    MIRROR_PAYOFF_SLOT,
    MIRROR_ROW_SLOT,
    NO_COPY,
    Floats,
    Indices,
    ModelArrays,
    UrnArrays,
    inline_kernel,
)
from mfode.urn.stepping.rows import (
    MAX_TOTAL_INTENSITY,
    MIN_TOTAL_INTENSITY,
    Function,
    is_marked_certain,
    recompute_path,
    recompute_row,
    reset_weights,
)
from mfode.urn.stepping.search import list_flagged_lanes

# Intensities that are rescaled one at a time are all recomputed when one leaves this range.
_MAX_INTENSITY = 1e100
_NOTHING, _CHOICE = Changed.NOTHING.value, Changed.CHOICE.value
_TO_CERTAIN, _TO_UNIFORM = Changed.TO_CERTAIN.value, Changed.TO_UNIFORM.value


class Draws(NamedTuple):
    """One choice in one round: the `rows`, `options` and `payoffs` of all the lanes."""

    move: Any
    lane_count: int
    rows: Indices
    options: Indices
    payoffs: Floats
    option_counts: Indices
    round_number: int
    unit: float


@kernel(_nrt=False)
def locate_copies(current: Any, model: ModelArrays, mirror: Any) -> int:
    """List the rows, options and payoffs with which `mirror` repeats its source. Count them."""
    source, count = model.moves[mirror.source_move], np.uint64(0)
    rows, options = current.rows[source.row_slot], current.values[source.option_slot]
    for lane in range(np.uint64(current.lane_count)):
        lane_start = np.uint32(lane * source.lane_stride)
        entry = np.uint64(
            mirror.copy_offset + 2 * np.int64(rows[lane] + options[lane] - lane_start)
        )
        row = model.indices[entry]
        current.rows[MIRROR_ROW_SLOT, count] = row + lane_start
        current.values[MIRROR_OPTION_SLOT, count] = model.indices[entry + np.uint64(1)]
        current.payoffs[MIRROR_PAYOFF_SLOT, count] = current.payoffs[source.payoff, lane]
        count += np.uint64(row != NO_COPY)
    return int(np.int64(count))


@inline_kernel
def update_marks(
    update: Function, traits: Traits, rule: Any, current: Any, draws: Draws, intensities: Floats
) -> None:
    """Record the requested resets as marks. `apply_marks` writes the weights when they are read."""
    move, empty, marks = draws.move, current.old_weights[:0], current.marks
    size = np.int32(move.size)
    player, is_sender = move.player, move.is_sender
    for lane in range(np.uint64(draws.lane_count)):
        payoff, changed = draws.payoffs[lane], _NOTHING
        if payoff != 0 or not traits.ignores_failures:
            play = Play(0, payoff, payoff > 0, draws.round_number, is_sender, empty, player)
            changed = _get_change_code(update(rule, empty, play))
        current.flags[lane] = changed >= _TO_CERTAIN
        marks[lane] = -size if changed == _TO_UNIFORM else np.int32(draws.options[lane] + 1)
    for lane in range(np.uint64(draws.lane_count if move.has_forbidden_options else 0)):
        marks[lane] = -_get_draw(draws, lane)[1] if marks[lane] < 0 else marks[lane]
    for position in range(np.uint64(list_flagged_lanes(current, draws.lane_count))):
        lane = current.listed_lanes[position]
        intensities[np.uint64(draws.rows[lane] + CACHE_SLOT)] = marks[lane]


@inline_kernel
def add_gains(traits: Traits, current: Any, draws: Draws, weights: Floats) -> None:
    """Add the positive payoffs to the chosen weights and their sums, without calling the rule."""
    move, lane_count, gains = draws.move, np.uint64(draws.lane_count), draws.payoffs
    if traits.forgets or move.has_losses:
        gains = current.gains[:]
        for lane in range(lane_count):
            gains[lane] = max(draws.payoffs[lane], 0.0) * draws.unit
    if move.option_stride != 1:  # a column, which has no sums
        for lane in range(lane_count):
            entry = draws.rows[lane] + draws.options[lane] * move.option_stride
            weights[entry] += gains[lane]
        return
    for level in range(np.uint64(move.level_count + 1)):
        offset, shift = np.uint32(move.level_offsets[level]), move.level_shifts[level] & 31
        for lane in range(lane_count):
            node = np.uint32(draws.options[lane] >> shift)
            current.indices[lane] = draws.rows[lane] + offset + node
        for lane in range(lane_count):
            weights[current.indices[lane]] += gains[lane]


@inline_kernel
def update_chosen_weights(
    update: Function,
    chances: Function,
    traits: Traits,
    rule: Any,
    chances_rule: Any,
    current: Any,
    draws: Draws,
    urns: UrnArrays,
) -> bool:
    """Copy the chosen weights side by side, and give each to the rule as an urn of one option.

    The compiler can then vectorise the rule over the lanes. Only the lanes in which a weight did
    more than rise are flagged, and are finished one by one.
    """
    move, lane_count, unit = draws.move, np.uint64(draws.lane_count), draws.unit
    player, is_sender = move.player, move.is_sender
    entries, old_weights, new_weights = current.indices, current.old_weights, current.new_weights
    for lane in range(lane_count):
        entries[lane] = draws.rows[lane] + draws.options[lane]
    for lane in range(lane_count):
        old_weights[lane] = urns.weights[entries[lane]]

    # Without sums, a weight can fall without consequence as long as it stays positive.
    max_lower_bound = np.inf if move.level_count or move.has_cache else MIN_TOTAL_INTENSITY
    inverse_unit, no_memory, has_flags = 1 / unit, current.old_weights[:0], 0
    for lane in range(lane_count):
        payoff, old_weight, urn = draws.payoffs[lane], old_weights[lane], new_weights[lane]
        urn[0] = old_weight * inverse_unit if traits.forgets else old_weight
        is_updated, changed = (payoff != 0) | (not traits.ignores_failures), _CHOICE
        if is_updated:
            play = Play(0, payoff, payoff > 0, draws.round_number, is_sender, no_memory, player)
            changed = _get_change_code(update(rule, urn, play))
        new_weight = urn[0] * unit if traits.forgets else urn[0]
        # Adding 0 makes the store unconditional, where a masked one is slow on some processors.
        urn[0] = new_weight = (new_weight if is_updated else old_weight) + 0.0
        lower_bound = old_weight if old_weight < max_lower_bound else max_lower_bound
        is_finished = (new_weight >= lower_bound) & (new_weight <= MAX_TOTAL_INTENSITY)
        flag = changed if changed >= _TO_CERTAIN else _CHOICE * (not is_finished)
        current.flags[lane] = flag
        has_flags |= flag

    for lane in range(lane_count):
        urns.weights[entries[lane]] = new_weights[lane, 0]
    for level in range(np.uint64(move.level_count)):
        offset, shift = np.uint32(move.level_offsets[level]), move.level_shifts[level] & 31
        for lane in range(lane_count):
            entries[lane] = draws.rows[lane] + offset + np.uint32(draws.options[lane] >> shift)
        for lane in range(lane_count):
            urns.intensities[entries[lane]] += new_weights[lane, 0] - old_weights[lane]

    is_valid, count = True, list_flagged_lanes(current, draws.lane_count) if has_flags else 0
    for position in range(np.uint64(count)):
        lane = current.listed_lanes[position]
        is_valid &= _finish_update(
            chances, traits, chances_rule, draws, urns, lane, current.flags[lane]
        )
    return is_valid


@inline_kernel
def update_whole_urns(
    update: Function,
    chances: Function,
    traits: Traits,
    rule: Any,
    chances_rule: Any,
    current: Any,
    draws: Draws,
    urns: UrnArrays,
) -> bool:
    """Give the rule each urn in place. Gains come first, so that its branches are predicted."""
    move, unit, is_valid = draws.move, draws.unit, True
    player, is_sender = move.player, move.is_sender
    for phase in range(
        1 if traits.adds_payoff and traits.is_proportional else 0, 1 + move.has_losses
    ):
        for lane in range(np.uint64(draws.lane_count)):
            payoff = draws.payoffs[lane]
            is_loss = (payoff < 0) | ((payoff == 0) & (not traits.ignores_failures))
            current.flags[lane] = is_loss if phase else payoff > 0
        for position in range(np.uint64(list_flagged_lanes(current, draws.lane_count))):
            lane = current.listed_lanes[position]
            (row, length, option), payoff = _get_draw(draws, lane), draws.payoffs[lane]
            if (
                traits.is_absorbing
                and payoff > 0
                and is_marked_certain(move, urns.intensities, row)
            ):
                continue
            urn, memory = urns.weights[row : row + length], urns.memories[row : row + length]
            old_weight = urn[option]
            is_local = traits.updates_one_weight
            readable = urn[option : option + 1] if is_local else urn
            if traits.forgets:
                _scale_weights(readable, 1 / unit)
            play = Play(option, payoff, payoff > 0, draws.round_number, is_sender, memory, player)
            changed = _get_change_code(update(rule, urn, play))
            if traits.forgets:
                _scale_weights(readable, unit)
            if is_local and changed < _TO_CERTAIN:
                changed = _CHOICE if urn[option] != old_weight else _NOTHING
            elif traits.forgets:  # the changes of unit have rounded every weight
                changed = max(changed, Changed.URN.value)
            if is_local and traits.has_separable_chances and changed == _CHOICE:
                ratio = _compute_ratio(
                    chances, chances_rule, current, lane, old_weight, urn[option]
                )
                if _rescale_intensity(move, urns.intensities, row, length, option, ratio):
                    continue
            if changed != _NOTHING:
                is_valid &= _finish_update(
                    chances, traits, chances_rule, draws, urns, lane, changed
                )
    return is_valid


@inline_kernel
def _compute_ratio(
    chances: Function, rule: Any, current: Any, lane: int, old_weight: float, new_weight: float
) -> float:
    """Return the ratio of the intensities of `new_weight` and `old_weight`."""
    pair, intensities = current.pair_weights[lane], current.pair_intensities[:]
    # Players with a common payoff often have equal weights, so a lane keeps its latest ratio.
    if (pair[0] != old_weight) | (pair[1] != new_weight):
        pair[0], pair[1] = old_weight, new_weight
        intensities[0] = intensities[1] = 0.0
        chances(rule, pair, intensities)
        current.ratios[lane] = intensities[1] / intensities[0]
    return float(current.ratios[lane])


@inline_kernel
def _rescale_intensity(
    move: Any, intensities: Floats, row: int, length: int, option: int, ratio: float
) -> bool:
    """Multiply the intensity of `option` by `ratio`. Return False if the row must be recomputed."""
    old_intensity = intensities[np.uint64(row + option)]
    intensities[np.uint64(row + option)] = new_intensity = old_intensity * ratio
    if not 1 / _MAX_INTENSITY < new_intensity < _MAX_INTENSITY:
        return False
    if new_intensity < old_intensity:
        recompute_path(move, intensities, row, length, option)
    else:
        for level in range(np.uint64(move.level_count)):
            node = move.level_offsets[level] + (option >> move.level_shifts[level])
            intensities[np.uint64(row + node)] += new_intensity - old_intensity
    return True


@inline_kernel
def _finish_update(
    chances: Function,
    traits: Traits,
    rule: Any,
    draws: Draws,
    urns: UrnArrays,
    lane: int,
    changed: int,
) -> bool:
    """Apply a requested reset, and bring the row of `lane` up to date with its weights."""
    move, (row, length, option) = draws.move, _get_draw(draws, lane)
    # Checking all of a narrow urn costs little, and finds a rule that changed more than it said.
    is_trusted = traits.updates_one_weight or move.level_count > 0
    if changed >= _TO_CERTAIN:
        mark = option + 1 if changed == _TO_CERTAIN else -length
        reset_weights(urns.weights[row : row + length], mark, draws.unit)
    elif changed == _CHOICE and traits.is_proportional and is_trusted:
        return bool(recompute_path(move, urns.intensities, row, length, option))
    return bool(recompute_row(chances, traits, rule, move, urns, row, length))


@inline_kernel
def _get_draw(draws: Draws, lane: int) -> tuple[Any, Any, Any]:
    """Return the row that `lane` drew from, its number of allowed options, and the one drawn."""
    move, row, length = draws.move, np.int64(draws.rows[lane]), draws.move.size
    if move.has_forbidden_options:
        length = np.int64(
            draws.option_counts[draws.rows[lane] % np.uint32(len(draws.option_counts))]
        )
    return row, length, np.int64(draws.options[lane])


@inline_kernel
def _get_change_code(returned: Changed | None) -> int:
    if returned is None:
        return Changed.URN.value
    return returned.value


@inline_kernel
def _scale_weights(urn: Floats, factor: float) -> None:
    for option in range(len(urn)):
        urn[option] *= factor

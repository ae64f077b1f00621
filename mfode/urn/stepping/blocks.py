"""Playing a *block* of consecutive rounds of one run side by side, one in each lane.

In a model with many urns, such as a population, consecutive rounds seldom use the same urn. So all
the rounds of a block are drawn from the weights at its start. The block is then cut before the
first round that uses a weight which an earlier round may change. The rounds that are cut keep their
variates and are drawn again, so the run is exactly the one that single rounds give.

A *region* is a set of weights that contains every urn which has one of them.
"""

import math
from typing import Any

import numpy as np

from mfode.base.jit import kernel
from mfode.errors import LimitError
from mfode.model.contraction import compute_joint_distribution, normalise_weights
from mfode.model.model import Model
from mfode.model.moves import Choice
from mfode.rules.traits import get_traits, uses_memory
from mfode.urn.request import Request
from mfode.urn.sampling.streams import advance_state
from mfode.urn.stepping.draws import add_to_tallies, compute_indices, convert_to_variate, draw_moves
from mfode.urn.stepping.records import LANES, Floats, ModelArrays, inline_kernel

# Blocks have a kernel of their own, which is worth compiling only for this many rounds.
_MIN_ROUNDS = 10**5
_MIN_LENGTH, _LENGTH_STEP = 8, 8
# Blocks are faster than runs side by side if they are this much longer than the number of runs.
# More runs than the maximum gain no speed.
_MIN_LENGTH_PER_RUN, _MAX_RUN_COUNT = 1.5, 32


def list_region_moves(model: Model, choice: Choice) -> list[str]:
    """Return the moves whose values number the region of its table that `choice` draws from."""
    users = [other for other in model.choices if other.weights.name == choice.weights.name]
    return [
        name
        for axis, name in enumerate(choice.subscripts)
        if all(
            user.subscripts[axis] != user.name
            and model[user.subscripts[axis]].labels == model[name].labels
            for user in users
        )
    ]


def choose_block_length(request: Request) -> int:
    """Return the number of rounds in a block, or 0 if the lanes should hold separate runs."""
    model, rule = request.process.model, request.process.rule
    traits = get_traits(rule)
    # A user's update may read the number of the round, and forgetting changes every weight.
    is_local = not (uses_memory(rule) or traits.forgets or model.has_invention)
    has_marks = traits.only_resets or traits.is_absorbing
    if not is_local or has_marks or request.history or request.stop - request.start < _MIN_ROUNDS:
        return 0
    # A batch without runs only compiles the kernel that the job's other batches need.
    run_count = min(request.runs or (1 if request.is_single else LANES), _MAX_RUN_COUNT)
    length = _estimate_independent_rounds(model)
    if length < max(_MIN_LENGTH, _MIN_LENGTH_PER_RUN * run_count):
        return 0
    return min(math.ceil(length / _LENGTH_STEP) * _LENGTH_STEP, LANES)


def _estimate_independent_rounds(model: Model) -> float:
    """Return the mean number of rounds before two share a region, as in the birthday problem."""
    if min(choice.situations for choice in model.choices) < _MIN_LENGTH:
        return 1
    strategies = normalise_weights({c.name: c.allowed.astype(float) for c in model.choices})
    draw_rates: dict[str, Any] = dict.fromkeys(model.weight_tables, 0)
    for choice in model.choices:
        try:
            rates = compute_joint_distribution(model, strategies, list_region_moves(model, choice))
        except LimitError:  # such a model can still be simulated
            return 1
        draw_rates[choice.weights.name] = draw_rates[choice.weights.name] + rates
    return math.sqrt(math.pi / 2 / sum(np.sum(rates**2) for rates in draw_rates.values()))


@kernel(_nrt=False)
def draw_block(current: Any, model: ModelArrays, intensities: Floats, tally: Floats) -> None:
    """Play at least one and at most ``current.rounds_left`` rounds, without learning.

    ``current.lane_count`` and ``current.round_count`` are set to their number.
    """
    length = np.uint64(min(current.block_length, current.rounds_left))
    _refill_variates(current, length, np.uint64(model.variate_count))
    draw_moves(current, length, model, intensities, tally)
    count = _count_independent_rounds(current, length, model)
    current.lane_count = current.round_count = count
    current.cut_count = np.int64(length) - count
    add_to_tallies(current, np.uint64(count), model, tally)


@inline_kernel
def _refill_variates(current: Any, length: Any, variate_count: Any) -> None:
    """Move the variates of the rounds that were cut to the first lanes, and draw the others."""
    cut_count, first_cut = np.uint64(current.cut_count), np.uint64(current.round_count)
    for slot in range(variate_count):
        for lane in range(cut_count):
            current.variates[slot, lane] = current.variates[slot, first_cut + lane]
    words = current.streams[:]
    state = (words[0], words[LANES], words[2 * LANES], words[3 * LANES])
    for lane in range(cut_count, length):
        for slot in range(variate_count):
            bits, state = advance_state(state)
            current.variates[slot, lane] = convert_to_variate(bits)
    words[0], words[LANES], words[2 * LANES], words[3 * LANES] = state


@inline_kernel
def _count_independent_rounds(current: Any, length: Any, model: ModelArrays) -> int:
    """Return the first lane that draws from a region which an earlier lane may change.

    Each region records its first such lane, plus an offset that falls from block to block. So
    the records of earlier blocks are larger, and need not be cleared.
    """
    current.writer_offset -= LANES + 1
    offset, writers = current.writer_offset, model.first_writers
    for index in range(np.uint64(len(model.regions))):
        region, indices = model.regions[index], current.regions[index]
        compute_indices(current, length, region, indices)
        payoffs, always_writes = current.payoffs[region.payoff], region.has_losses
        for lane in range(length):
            writer = np.int64(lane) if always_writes | (payoffs[lane] != 0) else LANES
            writers[indices[lane]] = min(writers[indices[lane]], offset + writer)
    count = np.int64(length)
    for index in range(np.uint64(len(model.regions))):
        for lane in range(np.uint64(count)):
            if writers[current.regions[index, lane]] < offset + np.int64(lane):
                count = np.int64(lane)
                break
    return int(count)

"""The two steps of a round for a choice that invents its options.

In each of its rows the options invented so far come first. The next one holds the weight of
invention, which is written just before a draw, so that it is neither forgotten nor punished.
"""

from typing import Any

import numpy as np

from mfode.base.jit import kernel
from mfode.urn.stepping.records import Floats, Indices, ModelArrays
from mfode.urn.stepping.rows import locate_row, recompute_path


@kernel(_nrt=False)
def write_trial_weights(
    current: Any, model: ModelArrays, move: Any, rows: Indices, weights: Floats, tally: Floats
) -> None:
    """Give the weight of invention to the next unused option of the row that each lane uses."""
    weight, tally_stride = move.invention * current.draw_unit, model.tallies[0].lane_stride
    for lane in range(np.uint64(current.lane_count)):
        option = np.int64(tally[move.option_count_entry + lane * tally_stride])
        row = np.int64(rows[lane])
        if option < move.size and weights[np.uint64(row + option)] != weight:
            weights[np.uint64(row + option)] = weight
            recompute_path(move, weights, row, move.size, option)


@kernel(_nrt=False)
def add_invented_options(
    current: Any, model: ModelArrays, move: Any, weights: Floats, tally: Floats
) -> None:
    """Enter each unused option that was tried and paid in every urn, at its initial weight."""
    options, payoffs = current.values[move.option_slot], current.payoffs[move.payoff]
    tally_stride = model.tallies[0].lane_stride
    for lane in range(np.uint64(current.lane_count)):
        option, entry = np.int64(options[lane]), move.option_count_entry + lane * tally_stride
        if option != tally[entry] or payoffs[lane] <= 0:
            continue
        tally[entry] += 1
        current.is_at_capacity |= option + 1 == move.size
        for urn_index in range(move.row_count):
            row, length = locate_row(model, move, np.int64(lane), urn_index)
            initial = model.tables[move.initial_offset + urn_index * move.size + option]
            weights[row + option] = initial * current.unit
            recompute_path(move, weights, row, length, option)

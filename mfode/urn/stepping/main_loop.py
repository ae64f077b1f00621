"""The loop over groups of runs and over rounds, which is compiled once for each rule."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel
from mfode.rules.traits import Traits
from mfode.urn.stepping.draws import draw_round
from mfode.urn.stepping.records import LANES, Floats, Indices, ModelArrays, UrnArrays, inline_kernel
from mfode.urn.stepping.rows import (
    Function,
    apply_marks,
    compute_intensities,
    convert_units,
    locate_row,
    mark_rows,
    recompute_row,
)
from mfode.urn.stepping.updates import (
    Draws,
    add_gains,
    locate_copies,
    update_chosen_weights,
    update_marks,
    update_whole_urns,
)

NO_FAULT = -1
_ROUNDS_BETWEEN_POLLS = 2**12


class Batch(NamedTuple):
    """The runs to advance, which are changed in place.

    Attributes
    ----------
    urns : UrnArrays
        The rows of all the runs, `run_length` entries for each.
    tallies, streams : arrays
        ``[run, entry]``, and the random streams ``[run, word]``.
    entry_indices : array
        For each weight in the model's own order, its index among the rows of one run.
    group_size : int
        The number of runs that are played side by side.
    scratch_intensities : array
        Space for the intensities of one run.
    """

    urns: UrnArrays
    tallies: Floats
    streams: NDArray[np.uint64]
    entry_indices: Indices
    run_length: int
    group_size: int
    scratch_intensities: Floats


class Schedule(NamedTuple):
    """The rounds `start` + 1 to `stop`, and what happens between them.

    Attributes
    ----------
    sample_rounds : array
        The rounds after which the runs are copied to `Samples`, in order. The last is `stop`.
    refresh_period : int
        After each multiple of this, weights are converted to true ones, those below `min_weight`
        become 0, and everything derived from them is recomputed.
    unit_growth : float
        The factor by which the unit of the weights grows in each round.
    control : array
        The loop returns soon after ``control[0]`` is set. It writes the number of runs done to
        ``control[1]``, as `progress_offset` plus `progress_scale` for each.
    """

    start: int
    stop: int
    sample_rounds: NDArray[np.int64]
    refresh_period: int
    min_weight: float
    unit_growth: float
    control: Floats
    progress_offset: float
    progress_scale: float


class Samples(NamedTuple):
    """The output: arrays ``[run, sample, entry]``, and the unit of the weights in each sample.

    `intensities` is empty under a proportional rule. `history` is ``[run, round, move]``, or empty.
    """

    tallies: Floats
    weights: Floats
    intensities: Floats
    units: Floats
    history: NDArray[Any]


def make_main_loop(
    update: Function, chances: Function, traits: Traits, is_single: bool
) -> Function:
    """Return the function to compile for a rule with these methods and `traits`.

    If it `is_single`, it plays one run at a time. It returns the round by which an urn became
    invalid or a choice reached its capacity, or else `NO_FAULT`.
    """
    # numba drops the branches on these before it infers any type, which shortens the compilation.
    only_resets, adds_gains = traits.only_resets, traits.adds_payoff and traits.is_proportional
    is_vectorised = traits.updates_one_weight and traits.is_proportional and not adds_gains
    has_marks = only_resets or traits.is_absorbing

    def run_main_loop(
        rule: Any,
        chances_rule: Any,
        draw_group_round: Function,
        current: Any,
        model: ModelArrays,
        batch: Batch,
        schedule: Schedule,
        samples: Samples,
    ) -> int:
        start, stop, period = schedule.start, schedule.stop, schedule.refresh_period
        for first_run in range(0, len(batch.streams), batch.group_size):
            urns, tally = _load_group(current, batch, first_run)
            # With a constant count, the loops over the lanes compile away.
            lane_count = 1 if is_single else current.lane_count
            played, sample, unit = start, 0, 1.0
            while schedule.control[0] == 0:
                if played == start or played % period == 0:
                    if played > start and schedule.min_weight:
                        convert_units(model, urns.weights, lane_count, unit, schedule.min_weight)
                    unit = 1.0
                    if not _recompute_group(chances, traits, chances_rule, model, urns, lane_count):
                        return played
                    if has_marks:
                        mark_rows(model, urns.weights, lane_count, only_resets)
                while sample < len(samples.units) and schedule.sample_rounds[sample] == played:
                    samples.units[sample] = unit
                    if only_resets:
                        apply_marks(model, urns.weights, lane_count)
                    for run in range(first_run, first_run + lane_count):
                        _sample_run(
                            chances, traits, chances_rule, model, batch, samples, run, sample
                        )
                    sample += 1
                if played == stop:
                    break
                next_refresh = played - played % period + period
                pause = min(next_refresh, played + _ROUNDS_BETWEEN_POLLS)
                pause = min(pause, schedule.sample_rounds[sample])
                while played < pause:
                    round_number, current.rounds_left = played + 1, pause - played
                    if traits.forgets:
                        current.draw_unit = unit
                        current.unit = unit = unit * schedule.unit_growth
                    if is_single:
                        draw_round(current, np.uint64(1), model, urns.intensities, tally)
                    else:
                        draw_group_round(current, model, urns.intensities, tally)
                    played += 1 if is_single else current.round_count
                    for move in model.updates:
                        count, is_valid = current.lane_count, True
                        if move.source_move >= 0:
                            count = locate_copies(current, model, move)
                            if count == 0:
                                continue
                        draws = Draws(
                            move,
                            1 if is_single else count,
                            current.rows[move.row_slot],
                            current.values[move.option_slot],
                            current.payoffs[move.payoff],
                            model.option_counts,
                            round_number,
                            unit,
                        )
                        if adds_gains:
                            add_gains(traits, current, draws, urns.weights)
                        if only_resets:
                            update_marks(update, traits, rule, current, draws, urns.intensities)
                        elif is_vectorised:
                            is_valid = update_chosen_weights(
                                update, chances, traits, rule, chances_rule, current, draws, urns
                            )
                        else:
                            is_valid = update_whole_urns(
                                update, chances, traits, rule, chances_rule, current, draws, urns
                            )
                        if not is_valid:
                            return played
                    if current.has_history:
                        _write_history(
                            current, samples.history, first_run, round_number - start - 1
                        )
                if current.is_at_capacity:
                    return pause
                done = first_run + lane_count * (played - start) / (stop - start)
                schedule.control[1] = schedule.progress_offset + schedule.progress_scale * done
            _store_streams(current, batch, first_run, lane_count)
        return NO_FAULT

    return run_main_loop


@kernel(_nrt=False)
def _load_group(current: Any, batch: Batch, first_run: int) -> tuple[UrnArrays, Floats]:
    """Assign runs to the lanes from `first_run` on. Return their urns and their flat tallies."""
    current.lane_count = min(batch.group_size, len(batch.streams) - first_run)
    for lane in range(current.lane_count):
        for word in range(4):
            current.streams[word * LANES + lane] = batch.streams[first_run + lane, word]
    start, (weights, intensities, memories) = first_run * batch.run_length, batch.urns
    tallies = batch.tallies[first_run:]
    urns = UrnArrays(weights[start:], intensities[start:], memories[start:])
    return urns, tallies.reshape(tallies.size)


@kernel(_nrt=False)
def _store_streams(current: Any, batch: Batch, first_run: int, lane_count: int) -> None:
    for lane in range(lane_count):
        for word in range(4):
            batch.streams[first_run + lane, word] = current.streams[word * LANES + lane]


@inline_kernel
def _recompute_group(
    chances: Function,
    traits: Traits,
    rule: Any,
    model: ModelArrays,
    urns: UrnArrays,
    lane_count: int,
) -> bool:
    is_valid = True
    for move in model.moves:
        for lane in range(lane_count):
            for urn_index in range(move.row_count):
                row, length = locate_row(model, move, lane, urn_index)
                is_valid &= recompute_row(chances, traits, rule, move, urns, row, length)
    return is_valid


@inline_kernel
def _sample_run(
    chances: Function,
    traits: Traits,
    rule: Any,
    model: ModelArrays,
    batch: Batch,
    samples: Samples,
    run: int,
    sample: int,
) -> None:
    weights = batch.urns.weights[run * batch.run_length :]
    for entry in range(batch.tallies.shape[1]):
        samples.tallies[run, sample, entry] = batch.tallies[run, entry]
    _gather_entries(weights, batch.entry_indices, samples.weights[run, sample])
    if not traits.is_proportional:
        # The run's own intensities have rounding errors, and recomputing those would change it.
        for move in model.moves:
            for urn_index in range(move.row_count):
                row, length = locate_row(model, move, 0, urn_index)
                compute_intensities(chances, rule, weights, batch.scratch_intensities, row, length)
        _gather_entries(
            batch.scratch_intensities, batch.entry_indices, samples.intensities[run, sample]
        )


@kernel(_nrt=False)
def _gather_entries(source: Floats, indices: Indices, destination: Floats) -> None:
    for entry in range(len(indices)):
        destination[entry] = source[indices[entry]]


@kernel(_nrt=False)
def _write_history(current: Any, history: Any, first_run: int, round_index: int) -> None:
    for lane in range(current.lane_count):
        for move_index in range(history.shape[2]):
            history[first_run + lane, round_index, move_index] = current.values[move_index, lane]

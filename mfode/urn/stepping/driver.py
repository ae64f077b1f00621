"""Advancing a batch of runs: the arguments of the compiled main loop, and its results."""

import math
from typing import NamedTuple

import numpy as np

from mfode.errors import InputError
from mfode.model.urn_arrays import list_urn_owners
from mfode.process import UrnProcess
from mfode.process.state import Array
from mfode.rules.rule import MIN_URN_TOTAL, Rule, is_built_in, require
from mfode.rules.traits import get_traits, uses_memory
from mfode.urn.request import Request
from mfode.urn.stepping import faults, rows, trait_checks
from mfode.urn.stepping.blocks import draw_block
from mfode.urn.stepping.compilation import compile_rule
from mfode.urn.stepping.draws import draw_group_round
from mfode.urn.stepping.layout import Layout, allocate_aligned
from mfode.urn.stepping.main_loop import NO_FAULT, Batch, Samples, Schedule
from mfode.urn.stepping.records import FIRST_WRITER_OFFSET, LANES, ROUND, Floats, UrnArrays
from mfode.urn.stepping.state import StepState, replace_trial_weights, split_urns

_NEVER = 2**62
_MAX_UNIT = 1e100
_HEAVY_WEIGHT = 1e6
_MIN_REFRESH_PERIOD = 1024
# What a group of runs touches should stay in a core's own cache.
_GROUP_BYTES = 2**19
# A rule that changes one weight at a time soon touches only about this share of a run's entries.
_TOUCHED_SHARE = 1 / 4
_VECTOR_LANES = 8


class StepResult(NamedTuple):
    """The final `state` of some runs, and their samples ``[run, sample, entry]``.

    The samples are taken at the recorded rounds and then at the last round. `weights` are true
    weights, `intensities` are unnormalised probabilities, and `history` is ``[run, round, move]``.
    """

    state: StepState
    tallies: Floats
    weights: Floats
    intensities: Floats
    history: Array


class Stepper:
    """Plays the rounds of one process, on the calling thread.

    If `block_length` is not 0, the lanes hold that many rounds of one run, and not separate runs.
    """

    def __init__(self, process: UrnProcess, block_length: int) -> None:
        self._process, self._rule, self._block_length = process, process.rule, block_length
        retained = self._rule.retained_each_round()
        require(0 < retained <= 1, f"retained_each_round must lie in (0, 1], not {retained}")
        self._traits, self._compiled = get_traits(self._rule), compile_rule(self._rule)
        if not is_built_in(type(self._rule)):
            trait_checks.check_traits(process, self._compiled)
        self._layout = Layout(process, self._is_superlinear(), block_length > 0)

    def advance_runs(
        self,
        request: Request,
        state: StepState,
        streams: Array,
        run_numbers: Array,
        control: Floats,
        progress: tuple[float, float] = (0.0, 1.0),
    ) -> StepResult:
        """Play the rounds of `request` from `state`, and advance `streams` in place.

        `control`, and the offset and scale in `progress`, are as in `Schedule`.
        """
        layout, batch = (
            self._layout,
            self._make_batch(state, streams, request.is_single or self._block_length > 0),
        )
        schedule = _make_schedule(request, len(layout.entry_indices), control, progress)
        samples = self._allocate_samples(request, state, len(schedule.sample_rounds))
        current = allocate_aligned(1, ROUND)[0]
        current["has_history"], current["draw_unit"], current["unit"] = request.history, 1, 1
        current["has_invention"] = self._process.model.has_invention
        current["round_count"], current["block_length"] = 1, self._block_length
        current["writer_offset"] = layout.arrays.first_writers[:] = FIRST_WRITER_OFFSET
        draw = draw_block if self._block_length else draw_group_round
        play = self._compiled.bind_main_loop(
            request.is_single and not self._block_length,
            draw,
            current,
            layout.arrays,
            batch,
            schedule,
            samples,
        )
        try:
            fault_round = play()
        except trait_checks.RULE_ERRORS as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"the rule {self._rule.name} raised {cause}") from error
        if current["is_at_capacity"]:
            faults.check_capacity(self._process, batch.tallies, run_numbers, fault_round)
        if fault_round != NO_FAULT or not (is_built_in(type(self._rule)) or control[0]):
            self._check_urns(batch.urns, run_numbers, fault_round, request.stop)

        weights = samples.weights
        intensities = weights if self._traits.is_proportional else samples.intensities
        if self._traits.forgets:
            weights = weights * (1 / samples.units)[:, None]  # rounded as by convert_units
            weights[np.abs(weights) <= 2 * MIN_URN_TOTAL] = 0.0
            arguments = (len(streams), samples.units[-1], rows.MIN_WEIGHT)
            rows.convert_units(layout.arrays, batch.urns.weights, *arguments)
        memories = layout.unpack_entries(batch.urns.memories) if uses_memory(self._rule) else None
        entries = layout.unpack_entries(batch.urns.weights)
        entries = replace_trial_weights(
            self._process, entries, batch.tallies, includes_trials=False
        )
        weights = replace_trial_weights(
            self._process, weights, samples.tallies, includes_trials=False
        )
        state = StepState(batch.tallies, entries, memories)
        return StepResult(state, samples.tallies, weights, intensities, samples.history)

    def _is_superlinear(self) -> bool:
        """Return whether doubling a heavy weight more than doubles its intensity."""
        if not self._traits.has_separable_chances:
            return False
        intensities = trait_checks.compute_sample_intensities(
            self._compiled, np.array([_HEAVY_WEIGHT, 2 * _HEAVY_WEIGHT])
        )
        return bool(intensities[1] > 2 * intensities[0])

    def _make_batch(self, state: StepState, streams: Array, has_one_run_per_group: bool) -> Batch:
        layout, is_proportional = self._layout, self._traits.is_proportional
        entries = replace_trial_weights(
            self._process, state.weights, state.tallies, includes_trials=True
        )
        weights = layout.pack_entries(entries)
        intensities = weights if is_proportional else allocate_aligned(len(weights))
        memories = weights if state.memories is None else layout.pack_entries(state.memories)
        entry_count = layout.run_length * (1 if is_proportional else 2) + state.tallies.shape[1]
        is_local = self._traits.updates_one_weight or self._traits.only_resets
        run_bytes = math.ceil(8 * entry_count * (_TOUCHED_SHARE if is_local else 1))
        return Batch(
            UrnArrays(weights, intensities, memories),
            np.array(state.tallies, float, order="C"),
            streams,
            layout.entry_indices,
            layout.run_length,
            1 if has_one_run_per_group else _choose_group_size(len(streams), run_bytes),
            np.zeros(0 if is_proportional else layout.run_length),
        )

    def _allocate_samples(self, request: Request, state: StepState, sample_count: int) -> Samples:
        run_count, weight_count = state.weights.shape
        intensity_count = 0 if self._traits.is_proportional else weight_count
        return Samples(
            np.zeros((run_count, sample_count, state.tallies.shape[1])),
            np.zeros((run_count, sample_count, weight_count)),
            np.zeros((run_count, sample_count, intensity_count)),
            np.ones(sample_count),
            allocate_history(request, run_count),
        )

    def _check_urns(self, urns: UrnArrays, run_numbers: Array, fault_round: int, stop: int) -> None:
        model, name = self._process.model, self._rule.name
        intensities = split_urns(model, self._layout.unpack_entries(urns.intensities))
        round_number = stop if fault_round == NO_FAULT else fault_round
        for choice in list_urn_owners(model):
            table = intensities[choice.name]
            faults.check_intensities(self._process, choice, table, run_numbers, round_number)
        require(
            np.isfinite(self._layout.unpack_entries(urns.weights)).all(),
            f"the rule {name} yields a weight that is NaN or infinite",
        )
        # These sums gather rounding errors, and the traits that allow them have been checked.
        has_running_sums = self._traits.updates_one_weight or self._traits.adds_payoff
        require(
            has_running_sums or self._layout.has_consistent_sums(urns.intensities),
            f"the rule {name} changed more of an urn than its update returned or it declares",
        )
        require(fault_round == NO_FAULT, f"the rule {name} yields an urn that cannot be drawn from")
        if model.has_overlapping_urns:
            faults.check_copies(self._process, self._layout.unpack_entries(urns.weights))


def allocate_history(request: Request, run_count: int) -> Array:
    """Return zeros for the history of `run_count` runs, or an empty array if none is kept."""
    moves = request.process.model.moves
    shape = (run_count, request.stop - request.start) if request.history else (0, 0)
    fits_16_bits = max(move.size for move in moves) <= 2**15
    return np.zeros((*shape, len(moves)), np.int16 if fits_16_bits else np.int32)


def _make_schedule(
    request: Request, weight_count: int, control: Floats, progress: tuple[float, float]
) -> Schedule:
    rule = request.process.rule
    sample_rounds = np.append(request.record_rounds, request.stop).astype(np.int64)
    period, min_weight = _choose_refresh(rule, weight_count)
    growth = 1 / rule.retained_each_round()
    offset, scale = map(float, progress)
    return Schedule(
        request.start,
        request.stop,
        sample_rounds,
        period,
        min_weight,
        growth,
        control,
        offset,
        scale,
    )


def _choose_refresh(rule: Rule, weight_count: int) -> tuple[int, float]:
    """Return the `refresh_period` and the `min_weight` of a `Schedule`."""
    traits, period = get_traits(rule), _NEVER
    if traits.is_absorbing and not traits.only_resets:
        return max(_MIN_REFRESH_PERIOD, 2 * weight_count), rows.MIN_PROBABILITY
    if traits.has_separable_chances:  # so that rounding errors cannot build up in the intensities
        period = 16 * max(_MIN_REFRESH_PERIOD, weight_count)
    if not traits.forgets:
        return period, 0.0
    rounds_to_max_unit = int(math.log(_MAX_UNIT) / -math.log(rule.retained_each_round()))
    return max(1, min(rounds_to_max_unit, period)), rows.MIN_WEIGHT


def _choose_group_size(run_count: int, run_bytes: int) -> int:
    """Return how many runs to play side by side, so that the groups are about equal."""
    if not run_count:
        return 1
    max_size = min(_GROUP_BYTES // run_bytes // _VECTOR_LANES * _VECTOR_LANES, LANES)
    # If few runs fit in the cache, many lanes at least overlap their cache misses.
    max_size = max_size if max_size > _VECTOR_LANES else LANES // 2
    return math.ceil(run_count / math.ceil(run_count / max_size) / _VECTOR_LANES) * _VECTOR_LANES

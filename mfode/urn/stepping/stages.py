"""Stepping in stages of doubling length, so that absorbed runs can be finished early."""

from dataclasses import replace

import numpy as np

from mfode.model.urn_arrays import spread_to_choices
from mfode.process.general import compute_shares
from mfode.process.state import Array
from mfode.rules.traits import get_traits
from mfode.urn.request import Request
from mfode.urn.sampling.streams import derive_stream_key, make_run_streams
from mfode.urn.stepping.absorption import find_absorbed_paths, finish_absorbed_runs
from mfode.urn.stepping.blocks import choose_block_length
from mfode.urn.stepping.driver import Stepper, StepResult, allocate_history
from mfode.urn.stepping.records import Floats
from mfode.urn.stepping.state import StepState, split_urns

# Between stages, each weight costs about as much as playing ten rounds.
_MIN_STAGE_ROUNDS, _STAGE_ROUNDS_PER_WEIGHT = 2**11, 16
# Examining a path costs about as much as playing twenty rounds.
_ROUNDS_PER_PATH, _MAX_PATHS = 64, 1024
_RUNS_EXAMINED_TOGETHER = 512


def step_request(request: Request, state: StepState, control: Floats) -> StepResult:
    """Play the runs of `request` from `state`."""
    process, start, stop = request.process, request.start, request.stop
    streams = make_run_streams(
        derive_stream_key(request.seed, start), request.first_run, request.runs
    )
    stepper, active = Stepper(process, choose_block_length(request)), np.arange(request.runs)
    weight_count = state.weights.shape[1]
    min_stage = max(_MIN_STAGE_ROUNDS, _STAGE_ROUNDS_PER_WEIGHT * weight_count)
    if not get_traits(process.rule).is_absorbing or stop - start <= 2 * min_stage:
        return stepper.advance_runs(request, state, streams, request.first_run + active, control)

    result, played, records = _allocate_result(request, state), start, request.record_rounds
    while played < stop and len(active) and not control[0]:
        pause = played + max(played - start, min_stage)
        pause = pause if pause + min_stage < stop else stop
        first, end = np.searchsorted(records, [played + (played > start), pause + 1])
        stage = replace(request, start=played, stop=pause, record_rounds=records[first:end])
        done = request.runs - len(active) * (stop - played) / (stop - start)
        progress = done, (pause - played) / (stop - start)
        active_streams, active_state = streams[active], result.state.select_runs(active)
        part = stepper.advance_runs(
            stage, active_state, active_streams, request.first_run + active, control, progress
        )
        streams[active] = active_streams
        for destination, source in zip(result.state, part.state, strict=True):
            if destination is not None:
                destination[active] = source
        result.tallies[active, first:end] = part.tallies[:, :-1]
        result.weights[active, first:end] = part.weights[:, :-1]
        if request.history:
            result.history[active, played - start : pause - start] = part.history
        played = pause
        if played < stop and not control[0]:
            absorbed = _finish_absorbed(request, result, active, streams, played, control)
            result.weights[absorbed, end:] = result.state.weights[absorbed, None]
            active = np.setdiff1d(active, absorbed)
    result.tallies[:, -1], result.weights[:, -1] = result.state.tallies, result.state.weights
    return result


def _finish_absorbed(
    request: Request,
    result: StepResult,
    active: Array,
    streams: Array,
    played: int,
    control: Floats,
) -> Array:
    """Finish those of the `active` runs that are absorbed, and return their indices."""
    max_paths = min((played - request.start) // _ROUNDS_PER_PATH, _MAX_PATHS)
    absorbed = []
    for first in range(0, len(active), _RUNS_EXAMINED_TOGETHER):
        runs = active[first : first + _RUNS_EXAMINED_TOGETHER]
        weights = split_urns(request.process.model, result.state.weights[runs])
        strategies = {name: compute_shares(table) for name, table in weights.items()}
        strategies = spread_to_choices(request.process.model, strategies)
        paths = find_absorbed_paths(request.process, strategies, max_paths)
        paths = paths._replace(run=runs[paths.run])
        arrays = (streams, result.state.tallies, result.tallies, result.history)
        rounds = (request.record_rounds.copy(), request.start, played, request.stop)
        finish_absorbed_runs(paths, *arrays, *rounds, control)
        absorbed.append(np.unique(paths.run))
    return np.concatenate(absorbed)


def _allocate_result(request: Request, state: StepState) -> StepResult:
    """Return a copy of `state` with empty samples, for a proportional rule."""
    leading_shape = (request.runs, len(request.record_rounds) + 1)
    tallies, weights = (np.zeros((*leading_shape, array.shape[1])) for array in state[:2])
    state = state.select_runs(np.arange(request.runs))
    return StepResult(state, tallies, weights, weights, allocate_history(request, request.runs))

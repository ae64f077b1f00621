"""Simulation of one batch of runs, by leaps or by steps, on any thread or process.

Results are named arrays with one row for each run: those of `UrnProcess.state_schema`, a
``working_state`` where stepping needs more to extend a run, and a ``history`` if one is kept. Names
that begin with ``recorded_`` have a second axis for the recorded rounds.
"""

from functools import singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mfode.model.urn_arrays import assemble_tables, select_urns, spread_to_choices
from mfode.process import EdgeProcess, NetworkEdgeProcess, UrnProcess
from mfode.process.general import compute_shares
from mfode.process.state import Array, Arrays
from mfode.rules.fingerprint import check_same_rule
from mfode.urn.request import RECORDED_PREFIX, Request

if TYPE_CHECKING:
    from mfode.urn.leaping import EdgeUrn


def simulate_batch(
    request: Request, previous_arrays: Arrays, control: NDArray[np.float64]
) -> Arrays:
    """Simulate the runs of `request`, from the `previous_arrays` of their earlier rounds, if any.

    Setting ``control[0]`` cancels the work. ``control[1]`` counts the completed runs.
    """
    check_same_rule(request.process.rule, request.rule_identity, "this job, on a worker")
    batch_function = _step_batch if request.is_stepped else _leap_batch
    arrays = batch_function(request.process, request, previous_arrays, control)
    is_recording = len(request.record_rounds) > 0
    return {
        name: a
        for name, a in arrays.items()
        if is_recording or not name.startswith(RECORDED_PREFIX)
    }


def select_recorded_arrays(arrays: Arrays) -> Arrays:
    """Return the arrays with an axis for the recorded rounds, without the prefix in their names."""
    return {
        name.removeprefix(RECORDED_PREFIX): array
        for name, array in arrays.items()
        if name.startswith(RECORDED_PREFIX)
    }


@singledispatch
def _leap_batch(
    process: UrnProcess, request: Request, previous_arrays: Arrays, control: Any
) -> Arrays:
    from mfode.urn.leaping.general import leap_model_runs

    urns = (
        process.read_weights(previous_arrays)
        if previous_arrays
        else process.get_initial_weights(request.runs)
    )
    gains, earned = leap_model_runs(
        process.model,
        select_urns(process.model, urns),
        seed=request.seed,
        first_run=request.first_run,
        start=request.start,
        rounds=np.append(request.record_rounds, request.stop),
        method=request.method,
        control=control,
    )
    gains = assemble_tables(process.model, gains)
    samples = {"earned": earned + np.reshape(previous_arrays.get("earned", 0), (-1, 1))}
    samples |= {f"urns_{name}": urns[name][:, None] + gains[name] for name in urns}
    return _split_samples(samples)


@_leap_batch.register
def _leap_edge_batch(
    process: EdgeProcess, request: Request, previous_arrays: Arrays, control: Any
) -> Arrays:
    from mfode.urn.leaping import EdgeUrn

    counts: Any = np.zeros((request.runs, *process.source.shape), np.int64)
    counts += previous_arrays.get("counts", 0)
    recorded = _leap_edges(EdgeUrn.from_game(process.source), request, counts, control)
    return {"counts": counts, RECORDED_PREFIX + "counts": recorded}


@_leap_batch.register
def _leap_network_batch(
    process: NetworkEdgeProcess, request: Request, previous_arrays: Arrays, control: Any
) -> Arrays:
    from mfode.urn.leaping import EdgeUrn

    model, urn = process.model, EdgeUrn.from_network(process.model, process.network)
    counts = np.zeros((request.runs, len(urn.ends)), np.int64)
    if previous_arrays:
        weights = urn.select_edges(select_urns(model, process.read_weights(previous_arrays)))
        counts[:] = np.rint((weights - urn.initial) / urn.rewards)
    earlier_counts = counts[:, None].copy()
    recorded = _leap_edges(urn, request, counts, control)
    sampled_counts = np.concatenate([recorded, counts[:, None]], axis=1)
    earned = ((sampled_counts - earlier_counts) * urn.rewards).sum(axis=-1)
    tables = assemble_tables(model, urn.expand_to_urns(urn.initial + urn.rewards * sampled_counts))
    samples = {"earned": earned + np.reshape(previous_arrays.get("earned", 0), (-1, 1))}
    return _split_samples(samples | process.pack_state(tables, {}))


def _leap_edges(urn: "EdgeUrn", request: Request, counts: Array, control: Any) -> Array:
    """Advance the `counts` of successes in place, and return them at the recorded rounds."""
    from mfode.urn.leaping import leap_runs

    recorded = np.empty((request.runs, len(request.record_rounds), *counts.shape[1:]), np.int64)
    start_record_count = np.count_nonzero(request.record_rounds == request.start)
    recorded[:, :start_record_count] = counts[:, None]
    later_records = np.ascontiguousarray(recorded[:, start_record_count:])
    leap_runs(
        urn,
        counts,
        seed=request.seed,
        first_run=request.first_run,
        start=request.start,
        stop=request.stop,
        method=request.method,
        record_rounds=request.record_rounds[start_record_count:].copy(),
        recorded=later_records,
        control=control,
    )
    recorded[:, start_record_count:] = later_records
    return recorded


def _step_batch(
    process: UrnProcess, request: Request, previous_arrays: Arrays, control: Any
) -> Arrays:
    from mfode.urn.stepping.stages import step_request
    from mfode.urn.stepping.state import restore_state, split_tallies, split_urns

    model = process.model
    state = restore_state(process, previous_arrays, request.runs, request.start)
    result = step_request(request, state, control)
    tables = assemble_tables(model, split_urns(model, result.weights))
    intensities = spread_to_choices(model, split_urns(model, result.intensities))
    strategies = {name: compute_shares(intensities[name]) for name in process.saved_strategies}
    samples = split_tallies(process, result.tallies) | process.pack_state(tables, strategies)
    arrays = _split_samples(samples)
    if request.history:
        arrays["history"] = result.history
    if process.needs_working_state:
        arrays["working_state"] = result.state.to_working_state()
    return arrays


def _split_samples(samples: Arrays) -> Arrays:
    """Split arrays ``[run, sample, ...]`` into the last sample and the recorded ones before it."""
    recorded = {RECORDED_PREFIX + name: sample[:, :-1] for name, sample in samples.items()}
    return {name: sample[:, -1] for name, sample in samples.items()} | recorded

"""The loop over runs, which chooses each leap's duration, or single rounds if cheaper."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel
from mfode.urn.leaping.bridge import undo_last_rounds
from mfode.urn.leaping.control import MAX_POLL_INTERVAL_NS, report_progress
from mfode.urn.leaping.edge.bounds import set_bounds
from mfode.urn.leaping.edge.budgets import set_budgets
from mfode.urn.leaping.edge.edge_urn import EdgeUrn
from mfode.urn.leaping.edge.leap import sample_leap
from mfode.urn.leaping.edge.phase_switch import are_bands_cheaper, leap_with_bands, may_need_bands
from mfode.urn.leaping.edge.probabilities import reinforce_edge, update_edge_probabilities
from mfode.urn.leaping.edge.single_rounds import (
    prepare_single_rounds,
    simulate_network_rounds,
    simulate_single_rounds,
)
from mfode.urn.leaping.records import EDGE_PLAN, EVENT_BLOCK, IncidenceList, Struct, StructArray
from mfode.urn.sampling.streams import Stream, allocate_stream, derive_stream_key, seed_stream

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]

# After this many leaps, a run compares its cost with that of leaping with concentration bands.
_LEAPS_PER_SWITCH_CHECK = 64


class EdgeLeapTuning(NamedTuple):
    """Settings that change the cost of a run and its random numbers, but not its law."""

    min_bulk_mean: float = 2.0
    budget_z_score: float = 2.5
    planning_cost_factor: float = 1.0  # a factor on the modelled cost of planning
    leap_threshold: float = 1.0  # a factor on the minimum duration of a leap; 0 always leaps
    first_duration: float = 1.0
    band_cost_factor: float = 1.0  # a factor on the modelled cost of concentration bands


def leap_runs(
    urn: EdgeUrn,
    counts: Counts,
    *,
    seed: int,
    first_run: int,
    start: int,
    stop: int,
    method: str,
    record_rounds: Counts,
    recorded: Counts,
    control: Floats,
    tuning: EdgeLeapTuning | None = None,
) -> None:
    """Simulate rounds `start` + 1 to `stop` of a batch of runs, on the calling thread.

    Parameters
    ----------
    counts : array [run, edges...]
        Reinforcements so far, updated in place. The first is run number `first_run`.
    method : {"auto", "leap"}
        ``"auto"`` plays single rounds while leaps would be short.
    record_rounds, recorded : arrays [record] and [run, record, edges...]
        Increasing rounds in (start, stop], and the output buffer for the counts after each.
    control : array of two floats
        Another thread sets the first to cancel, and reads the completed run count from the second.
    """
    if not (counts.flags.c_contiguous and recorded.flags.c_contiguous):
        raise ValueError("leap_runs: counts and recorded must be C-contiguous output buffers")
    if tuning is None:
        tuning = EdgeLeapTuning(leap_threshold=0.0) if method == "leap" else EdgeLeapTuning()
    edges, vertices, incidence = urn.build_records()
    size, plan = len(edges) - 1, np.zeros(1, EDGE_PLAN)[0]
    # The model of a leap's cost, in nanoseconds. It is fixed, so that no clock ever affects a run.
    plan["cost"] = 100.0 + 12.0 * size + 20.0 * len(vertices)
    if not (tuning.band_cost_factor == 0 or may_need_bands(plan["cost"], stop)):
        tuning = tuning._replace(band_cost_factor=math.inf)
    record_rounds = np.array(record_rounds, dtype=np.int64)
    settings = edges, vertices, incidence, plan, np.cumsum(urn.prior), urn.has_uniform_prior
    flat_counts = counts.reshape(len(counts), size)
    flat_recorded = recorded.reshape(len(counts), len(record_rounds), size)

    def simulate_rows(first: int, end: int, current_round: int, control: Floats) -> tuple[int, int]:
        key = derive_stream_key(seed, current_round)
        arrays = (flat_counts, record_rounds, flat_recorded)
        stage_tuning = (
            tuning
            if current_round == start
            else tuning._replace(first_duration=math.sqrt(current_round))
        )
        return _simulate_runs(
            *settings,
            stage_tuning,
            *arrays,
            key,
            first_run,
            first,
            end,
            current_round,
            stop,
            control,
        )

    run, current_round = simulate_rows(0, len(counts), start, control)
    while run < len(counts) and not control[0]:
        while current_round < stop and not control[0]:
            stage = flat_counts[run], record_rounds, flat_recorded[run], seed, first_run + run
            current_round = leap_with_bands(urn, *stage, current_round, stop, control[:1])
            control[1] = run + (current_round - start) / (stop - start)
            _, current_round = simulate_rows(run, run + 1, current_round, control[:1])
        run, current_round = simulate_rows(run + 1, len(counts), start, control)


@kernel
def _simulate_runs(
    edges: StructArray,
    vertices: StructArray,
    incidence: IncidenceList,
    plan: Struct,
    prior_sums: Floats,
    has_uniform_prior: bool,
    tuning: EdgeLeapTuning,
    counts: Counts,
    record_rounds: Counts,
    recorded: Counts,
    key: Stream,
    first_run: int,
    first: int,
    end: int,
    start: int,
    stop: int,
    control: Floats,
) -> tuple[int, int]:
    """Simulate rows `first` to `end` − 1 until one should switch to bands; return row and round."""
    size, states = len(edges) - 1, len(prior_sums)
    plan.min_bulk_mean, plan.budget_z_score = tuning.min_bulk_mean, tuning.budget_z_score
    log = np.empty(1024 + 8 * len(edges), EVENT_BLOCK)
    cumulative_rates = np.empty(len(edges))
    edge_tables, column_sums = np.empty((3, size)), np.empty(len(vertices) - states)
    stream = allocate_stream()

    is_network = states == len(vertices)
    round_cost = 7.0 + 0.1 * (len(vertices) - (states if has_uniform_prior else 0))
    if is_network:
        round_cost = 12.0 + len(incidence) / len(vertices)
    plan.planning_cost_ratio = (
        tuning.planning_cost_factor * plan.cost / (90.0 + 1.5 * len(vertices))
    )
    min_duration = tuning.leap_threshold * 2.0 * plan.cost / round_cost

    for run in range(first, end):
        seed_stream(stream, key, first_run + run, 0)
        current = counts[run]
        current_round, record_index, duration, ended_early = start, 0, tuning.first_duration, False
        leap_count, last_check_round = 0, start
        while record_index < len(record_rounds) and record_rounds[record_index] <= start:
            record_index += 1
        while current_round < stop:
            if control[0] != 0.0:
                return end, stop
            report_progress(control, run + (current_round - start) / (stop - start))
            if leap_count == _LEAPS_PER_SWITCH_CHECK:
                recent_duration = (current_round - last_check_round) / leap_count
                if are_bands_cheaper(
                    edges, plan, recent_duration, stop - current_round, tuning.band_cost_factor
                ):
                    return run, current_round
                leap_count, last_check_round = 0, current_round
            for index in range(size):
                reinforce_edge(edges[index], current[index] - edges[index].count)
            if not ended_early:
                duration = _plan_leap(
                    edges, vertices, incidence, plan, duration, min_duration, stop - current_round
                )

            if duration > 0.0 and not ended_early:
                leap_rounds = sample_leap(
                    edges,
                    vertices,
                    incidence,
                    plan,
                    cumulative_rates,
                    log,
                    stream,
                    stop - current_round,
                )
                current_round += leap_rounds
                leap_count += leap_rounds > 0
                duration *= 1.0 + leap_rounds / (current_round + 1.0)
                # Tiny weights give small bound gaps, yet end a leap at their first success.
                ended_early = leap_rounds < min_duration / 4.0
                for index in range(size):
                    current[index] = edges[index].count
                while (
                    record_index < len(record_rounds)
                    and record_rounds[record_index] <= current_round
                ):
                    _copy_counts(current, recorded[run, record_index])
                    rounds_to_undo = current_round - record_rounds[record_index]
                    event_blocks = log[: plan.log_size]
                    undo_last_rounds(
                        recorded[run, record_index],
                        event_blocks,
                        plan.duration,
                        stream,
                        rounds_to_undo,
                    )
                    record_index += 1
                continue

            step_count = min_duration if ended_early else max(4.0 * min_duration, current_round / 4)
            step_until = min(
                stop, current_round + int(min(step_count, MAX_POLL_INTERVAL_NS / round_cost))
            )
            ended_early = False
            if not is_network:
                prepare_single_rounds(edges, edge_tables, column_sums)
            while current_round < step_until:
                is_recording = (
                    record_index < len(record_rounds) and record_rounds[record_index] <= step_until
                )
                target_round = record_rounds[record_index] if is_recording else step_until
                rounds = target_round - current_round
                draws = (prior_sums, has_uniform_prior, stream, rounds)
                if is_network:
                    simulate_network_rounds(current, edges, vertices, incidence, *draws)
                else:
                    simulate_single_rounds(current, edge_tables, column_sums, *draws)
                current_round += rounds
                if is_recording:
                    _copy_counts(current, recorded[run, record_index])
                    record_index += 1
    report_progress(control, float(end))
    return end, stop


@kernel(_nrt=False)
def _plan_leap(
    edges: StructArray,
    vertices: StructArray,
    incidence: IncidenceList,
    plan: Struct,
    duration: float,
    min_duration: float,
    rounds_left: int,
) -> float:
    """Plan a leap of about `duration`. Return the next duration, or 0 if stepping is cheaper.

    The number of candidate rounds grows with the square of a leap's duration. The cost per round
    is minimal when they cost as much as the planning.
    """
    if rounds_left < min_duration:
        return 0.0
    update_edge_probabilities(edges, vertices, incidence, plan)
    while True:
        plan.duration = min(max(duration, min_duration), rounds_left)
        set_budgets(edges, vertices, plan)
        set_bounds(edges, vertices, incidence, plan)
        max_candidates = plan.planning_cost_ratio / (2.0 if plan.is_pooled else 1.0)
        load = plan.candidate_rate * plan.duration / max_candidates
        if load > 1.0 and plan.duration <= min_duration:
            return 0.0
        duration = plan.duration / math.sqrt(max(load, 1.0 / 16.0))
        if load < 6.0:
            return duration


@kernel(_nrt=False)
def _copy_counts(source: Counts, target: Counts) -> None:
    """Copy `source` to `target`. Slice assignment would take numba seconds to compile."""
    for index in range(len(source)):
        target[index] = source[index]

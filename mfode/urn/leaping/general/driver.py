"""The loop over a model's runs, which chooses each leap's duration, or single rounds if cheaper."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel
from mfode.model.model import Model
from mfode.model.urn_arrays import list_urn_owners
from mfode.urn.leaping.bridge import undo_last_rounds
from mfode.urn.leaping.control import MAX_POLL_INTERVAL_NS, report_progress
from mfode.urn.leaping.general.bounds import (
    MIN_MARGIN_RATIO,
    compute_margin_exit_time,
    set_lower_bounds,
)
from mfode.urn.leaping.general.leap import sample_leap
from mfode.urn.leaping.general.single_rounds import add_path_gains, simulate_single_rounds
from mfode.urn.leaping.general.tree import build_path_tree, set_node_rates
from mfode.urn.leaping.general.workspace import MODEL_PLAN, Floats, LeapWorkspace, build_workspace
from mfode.urn.leaping.records import Struct
from mfode.urn.sampling.streams import Stream, allocate_stream, derive_stream_key, seed_stream

Rounds = NDArray[np.int64]


class ModelLeapTuning(NamedTuple):
    """Settings that change a run's cost and random numbers. Only `risk` affects its law."""

    min_bulk_mean: float = 3.0
    load: float = 1.5  # the cost of a leap's candidate rounds, relative to that of its planning
    leap_threshold: float = 1.0  # a factor on a leap's cost against stepping; 0 always leaps
    first_duration: float = 64.0
    risk: float = 2.0**-64  # a bound on the probability that any band of a leap fails


def leap_model_runs(
    model: Model,
    urns: dict[str, Floats],
    *,
    seed: int,
    first_run: int,
    start: int,
    rounds: Rounds,
    method: str,
    control: Floats,
    tuning: ModelLeapTuning | None = None,
) -> tuple[dict[str, Floats], Floats]:
    """Simulate a batch of runs from round `start`, on the calling thread.

    Parameters
    ----------
    urns : arrays [run, observed moves..., option], by the urns' owner
        The weights so far. The first is run number `first_run`.
    rounds : array
        Rounds in order, none before `start`. The runs stop at the last.
    method, control
        As for `leap_runs`.

    Returns
    -------
    The urns' gains at each of the `rounds`, which are the second axis, and the sum of the model's
    payoff.
    """
    if tuning is None:
        tuning = ModelLeapTuning(leap_threshold=0.0) if method == "leap" else ModelLeapTuning()
    owners = list_urn_owners(model)
    weights = np.hstack([urns[choice.name][:, choice.allowed] for choice in owners])
    plan = np.zeros(1, MODEL_PLAN)[0]
    plan["learned_urn_count"] = sum(choice.situations for choice in owners)
    plan["min_bulk_mean"] = tuning.min_bulk_mean
    plan["exponent"] = math.log(2 * weights.shape[1] / tuning.risk)
    results = np.zeros((len(weights), len(rounds), weights.shape[1] + 1))
    _simulate_runs(
        build_workspace(model),
        plan,
        tuning,
        np.ascontiguousarray(weights, np.float64),
        derive_stream_key(seed, start),
        first_run,
        start,
        np.array(rounds, np.int64),
        results,
        control,
    )
    gains, first = {}, 0
    for choice in owners:
        end = first + int(choice.allowed.sum())
        gains[choice.name] = np.zeros((*results.shape[:2], *choice.shape))
        gains[choice.name][:, :, choice.allowed] = results[:, :, first:end]
        first = end
    return gains, results[:, :, -1].copy()


@kernel
def _simulate_runs(
    workspace: LeapWorkspace,
    plan: Struct,
    tuning: ModelLeapTuning,
    weights: Floats,
    key: Stream,
    first_run: int,
    start: int,
    rounds: Rounds,
    results: Floats,
    control: Floats,
) -> None:
    stop, size = rounds[-1], results.shape[2]
    # The total gains, and the pending gains that are new or below the totals' precision.
    totals, pending_gains = np.empty(size), np.empty(size)
    stream = allocate_stream()
    round_cost = 0.0
    for move in workspace.moves:
        urn = workspace.urns[move.offset]
        round_cost += 7.0 + 0.8 * (urn.end - urn.first)

    for run in range(len(weights)):
        seed_stream(stream, key, first_run + run, 0)
        for index in range(size):
            totals[index] = pending_gains[index] = 0.0
        for option in workspace.options:
            option.margin_ratio = 6.0 * MIN_MARGIN_RATIO
        current_round, record_index, step_until, step_count = start, 0, start, 0.0
        duration = max(tuning.first_duration, math.sqrt(start))
        while record_index < len(rounds):
            if control[0] != 0.0:
                return
            report_progress(control, run + (current_round - start) / max(stop - start, 1))
            _flush_gains(workspace, plan, weights[run], totals, pending_gains)
            if current_round < step_until or current_round == stop:
                while record_index < len(rounds) and rounds[record_index] <= step_until:
                    simulate_single_rounds(
                        workspace, stream, rounds[record_index] - current_round, pending_gains
                    )
                    current_round = rounds[record_index]
                    _add_arrays(totals, pending_gains, results[run, record_index])
                    record_index += 1
                simulate_single_rounds(workspace, stream, step_until - current_round, pending_gains)
                current_round = step_until
                continue

            planned_duration = min(duration, 1.1 * (stop - current_round) + 10.0)
            planned_duration, duration, cost = _plan_leap(
                workspace, plan, tuning.load, planned_duration
            )
            cost *= tuning.leap_threshold
            if cost < round_cost * planned_duration * plan.end:
                end = sample_leap(workspace, plan, stream)
                leap_start = current_round
                for path in range(plan.first_leaf, plan.paths_end):
                    current_round += workspace.counts[path]
                # A leap may overshoot the last round, which is then sampled like a recorded one.
                while record_index < len(rounds) and rounds[record_index] <= current_round:
                    counts = workspace.counts[: plan.paths_end].copy()
                    rounds_to_undo = current_round - rounds[record_index]
                    undo_last_rounds(
                        counts, workspace.log[: plan.log_size], end, stream, rounds_to_undo
                    )
                    result = results[run, record_index]
                    _add_arrays(result, pending_gains, result)
                    _add_leap_gains(workspace, plan, counts, result)
                    _add_arrays(totals, result, result)
                    record_index += 1
                _add_leap_gains(workspace, plan, workspace.counts, pending_gains)
                if end < 0.5 * plan.end:
                    duration = min(duration, 0.8 * planned_duration)
                if cost * end < 4.0 * round_cost * (current_round - leap_start + 1):
                    step_count = 0.0
                    continue
            step_count = max(4.0 * cost / round_cost, min(2.0 * step_count, current_round / 8.0))
            step_until = min(
                stop, current_round + 1 + int(min(step_count, MAX_POLL_INTERVAL_NS / round_cost))
            )
    report_progress(control, float(len(weights)))


@kernel(_nrt=False)
def _plan_leap(
    workspace: LeapWorkspace, plan: Struct, target_load: float, duration: float
) -> tuple[float, float, float]:
    """Plan a leap of about `duration`. Return its duration, the next duration, and its cost.

    Costs are in nanoseconds, by a fixed model, so that no clock ever affects a run. Candidate
    rounds grow with the power 3/2 or 2 of the duration, and the cost of planning is constant.
    """
    learned_options = workspace.options[: workspace.urns[plan.learned_urn_count - 1].end]
    single_cost = 30.0 + 15.0 * len(workspace.moves)
    while True:
        build_path_tree(workspace, plan, duration)
        set_lower_bounds(workspace, plan)
        set_node_rates(workspace, plan)
        plan.end = compute_margin_exit_time(learned_options)
        path_count = plan.zero_payoff_path - plan.first_leaf
        planning_cost = (
            200.0
            + 20.0 * len(learned_options)
            + 3.0 * plan.scan_count
            + 20.0 * plan.zero_payoff_path
        )
        planning_cost += 50.0 * path_count
        advance_cost = 50.0 * plan.advance_count
        load = (single_cost * plan.candidate_rate + advance_cost) / (target_load * planning_cost)
        next_duration = duration * min(max(load, 0.1) ** -0.55, 0.5 + 3.5 * plan.end**4)
        if (load < 4.0 and plan.end > 0.2) or duration <= 1.0:
            cost = planning_cost + (single_cost * plan.single_rate + advance_cost) * plan.end
            return duration, max(next_duration, 1.0), cost
        duration = max(next_duration, 1.0)


@kernel(_nrt=False)
def _flush_gains(
    workspace: LeapWorkspace, plan: Struct, weights: Floats, totals: Floats, pending_gains: Floats
) -> None:
    """Move `pending_gains` into `totals` as far as precision allows, and set the weights.

    Knuth's two-sum leaves the rounding error in `pending_gains`.
    """
    for index in range(len(totals)):
        total = totals[index] + pending_gains[index]
        moved = total - totals[index]
        pending_gains[index] = (totals[index] - (total - moved)) + (pending_gains[index] - moved)
        totals[index] = total
    for urn in workspace.urns[: plan.learned_urn_count]:
        mass = 0.0
        for index in range(urn.first, urn.end):
            workspace.options[index].weight = weights[index] + totals[index]
            mass += workspace.options[index].weight
        urn.mass = mass


@kernel(_nrt=False)
def _add_leap_gains(
    workspace: LeapWorkspace, plan: Struct, counts: Rounds, pending_gains: Floats
) -> None:
    for path in range(plan.first_leaf, plan.paths_end):
        if counts[path] > 0 and path != plan.zero_payoff_path:
            add_path_gains(workspace, path, counts[path], pending_gains)


@kernel(_nrt=False)
def _add_arrays(first: Floats, second: Floats, out: Floats) -> None:
    for index in range(len(out)):
        out[index] = first[index] + second[index]

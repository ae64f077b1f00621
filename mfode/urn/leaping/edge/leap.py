"""Sampling of one leap, after its budgets and bounds are set.

The bulk rounds of each edge are drawn for the whole leap at once, and are located in time only when
a candidate round in its row or column needs the weight. The leap ends at a stopping time, so the
rounds drawn beyond that time can be discarded.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel
from mfode.urn.leaping.bridge import append_event_block
from mfode.urn.leaping.edge.bounds import compute_excess
from mfode.urn.leaping.edge.probabilities import (
    reinforce_edge,
    set_remainders,
    update_edge_probabilities,
)
from mfode.urn.leaping.records import NO_STAR, IncidenceList, Struct, StructArray
from mfode.urn.sampling.continuous import sample_exponential, sample_gamma, sample_order_statistic
from mfode.urn.sampling.discrete import sample_binomial, sample_poisson, search_cumulative
from mfode.urn.sampling.streams import Stream, sample_uniform


@kernel(_nrt=False)
def sample_leap(
    edges: StructArray,
    vertices: StructArray,
    incidence: IncidenceList,
    plan: Struct,
    cumulative_rates: NDArray[np.float64],
    log: StructArray,
    stream: Stream,
    rounds_left: int,
) -> int:
    """Sample at most `rounds_left` rounds, append them to `log`, and return their number.

    `cumulative_rates` is a buffer, with one number for each record of `edges`.
    """
    failure_index = len(edges) - 1
    single_rate = _accumulate_single_rates(edges, plan, cumulative_rates)
    _limit_budgets(edges, plan, rounds_left, single_rate)
    if plan.has_stars:
        _draw_star_shares(edges, vertices, stream)
    end, terminating_edge = _draw_bulk(edges, plan, stream)

    plan.log_size = 0
    now = 0.0
    while single_rate > 0.0:
        now += sample_exponential(stream) / single_rate
        if now >= end:
            break
        index = search_cumulative(cumulative_rates, sample_uniform(stream) * single_rate)
        if index == failure_index:
            index = _resolve_pooled_candidate(edges, vertices, incidence, plan, log, stream, now)
        elif not _accept_candidate(edges, vertices, incidence, plan, log, stream, now, index):
            index = failure_index
        _apply_single_round(edges, plan, log, now, index)
        plan.max_single_rounds -= 1
        is_over_budget = (
            index != failure_index and edges[index].single_count > edges[index].single_budget
        )
        if (
            is_over_budget
            or plan.max_single_rounds == 0
            or plan.log_size + 2 * len(edges) >= len(log)
        ):
            end, terminating_edge = now, -1

    for index in range(len(edges)):
        if edges[index].in_bulk:
            _advance_bulk_rounds(edges, plan, log, stream, end, index)
    if terminating_edge >= 0:
        _apply_single_round(edges, plan, log, end, terminating_edge)
    plan.duration = end
    round_count = 0
    for block in log[: plan.log_size]:
        round_count += block.count
    return round_count


@kernel(_nrt=False, forceinline=True)
def _accumulate_single_rates(
    edges: StructArray, plan: Struct, cumulative_rates: NDArray[np.float64]
) -> float:
    """Accumulate the rates of the rounds that are sampled one at a time, and return the total."""
    total = 0.0
    for index in range(len(edges) - 1):
        edge = edges[index]
        base_rate = 0.0 if edge.in_bulk else edge.lower_bound
        gap_rate = 0.0 if plan.is_pooled else edge.bound_gap
        total += base_rate + gap_rate
        cumulative_rates[index] = total
    cumulative_rates[-1] = total + edges[-1].bound_gap
    return cumulative_rates[-1]


@kernel(_nrt=False, forceinline=True)
def _limit_budgets(edges: StructArray, plan: Struct, rounds_left: int, single_rate: float) -> None:
    """Scale the budgets down so that they cannot exceed `rounds_left`. The bounds still hold."""
    mean = edges[-1].lower_bound * plan.duration
    edges[-1].bulk_budget = int(mean + 2.0 * plan.budget_z_score * (1.0 + math.sqrt(mean)))
    total_budget = 0
    for edge in edges:
        total_budget += edge.bulk_budget
    required_rounds = total_budget + 2.0 * single_rate * plan.duration + 2.0
    if required_rounds > rounds_left:
        scale = rounds_left / required_rounds * (1.0 - 1e-12)
        total_budget = 0
        for edge in edges:
            edge.bulk_budget = int(edge.bulk_budget * scale)
            total_budget += edge.bulk_budget
    plan.max_single_rounds = rounds_left - total_budget


@kernel(_nrt=False)
def _draw_star_shares(edges: StructArray, vertices: StructArray, stream: Stream) -> None:
    """Draw each star's Dirichlet shares, given which its Pólya urn has independent draws."""
    for vertex in vertices:
        vertex.gamma_total = 0.0
    for edge in edges[:-1]:
        if edge.centre != NO_STAR:
            edge.bulk_rate = sample_gamma(stream, edge.polya_weight / edge.reward)
            vertices[edge.centre].gamma_total += edge.bulk_rate
    for edge in edges[:-1]:
        if edge.centre != NO_STAR:
            edge.bulk_rate *= edge.lower_bound / vertices[edge.centre].gamma_total


@kernel(_nrt=False, forceinline=True)
def _draw_bulk(edges: StructArray, plan: Struct, stream: Stream) -> tuple[float, int]:
    """Return the time and edge of the first exceeded bulk budget, or the duration and −1."""
    end, terminating_edge = plan.duration, -1
    for index in range(len(edges)):
        edge = edges[index]
        if edge.in_bulk:
            rate = edge.lower_bound if edge.centre == NO_STAR else edge.bulk_rate
            edge.pending_count = sample_poisson(stream, rate * plan.duration)
            edge.last_time, edge.end_time = 0.0, plan.duration
            if edge.pending_count > edge.bulk_budget:
                edge.end_time *= sample_order_statistic(
                    stream, edge.bulk_budget + 1, edge.pending_count
                )
                edge.pending_count = edge.bulk_budget
                if edge.end_time <= end:
                    end, terminating_edge = edge.end_time, index
    return end, terminating_edge


@kernel(_nrt=False)
def _advance_bulk_rounds(
    edges: StructArray, plan: Struct, log: StructArray, stream: Stream, now: float, index: int
) -> None:
    """Apply the edge's bulk rounds up to the time `now`."""
    edge = edges[index]
    count = edge.pending_count
    if now < edge.end_time:
        inverse_duration = 1.0 / (edge.end_time - edge.last_time)
        past = (now - edge.last_time) * inverse_duration
        future = (edge.end_time - now) * inverse_duration
        count = sample_binomial(stream, count, past, future)
    append_event_block(plan, log, index, count, edge.last_time, now, 0.0)
    reinforce_edge(edge, count)
    edge.polya_weight += edge.reward * count
    edge.pending_count -= count
    edge.last_time = now


@kernel(_nrt=False, forceinline=True)
def _apply_single_round(
    edges: StructArray, plan: Struct, log: StructArray, now: float, index: int
) -> None:
    append_event_block(plan, log, index, 1, now, now, 0.0)
    reinforce_edge(edges[index], 1)
    edges[index].single_count += 1


@kernel(_nrt=False, forceinline=True)
def _accept_candidate(
    edges: StructArray,
    vertices: StructArray,
    incidence: IncidenceList,
    plan: Struct,
    log: StructArray,
    stream: Stream,
    now: float,
    index: int,
) -> bool:
    """Return whether a candidate round for the edge `index` reinforces it (thinning)."""
    edge = edges[index]
    if plan.is_pooled:
        return True
    lower_bound = 0.0 if edge.in_bulk else edge.lower_bound
    position = sample_uniform(stream) * (lower_bound + edge.bound_gap) - lower_bound
    if position < 0.0:
        return True
    if edge.in_bulk:
        _advance_bulk_rounds(edges, plan, log, stream, now, index)
    set_remainders(
        edge,
        _compute_remainder_at(
            edges, incidence, vertices[edge.state], plan, log, stream, now, index
        ),
        _compute_remainder_at(
            edges, incidence, vertices[edge.signal], plan, log, stream, now, index
        ),
    )
    return position < _compute_checked_excess(edge, edges, vertices, incidence)


@kernel(_nrt=False)
def _compute_remainder_at(
    edges: StructArray,
    incidence: IncidenceList,
    vertex: Struct,
    plan: Struct,
    log: StructArray,
    stream: Stream,
    now: float,
    excluded_edge: int,
) -> float:
    """Return the mass of `vertex` at the time `now`, without the edge `excluded_edge`."""
    remainder = 0.0
    for position in range(vertex.first_edge, vertex.end_edge):
        index = np.int64(incidence[position])
        if index != excluded_edge:
            if edges[index].in_bulk:
                _advance_bulk_rounds(edges, plan, log, stream, now, index)
            remainder += edges[index].weight
    return remainder


@kernel(_nrt=False)
def _resolve_pooled_candidate(
    edges: StructArray,
    vertices: StructArray,
    incidence: IncidenceList,
    plan: Struct,
    log: StructArray,
    stream: Stream,
    now: float,
) -> int:
    """Return the index of the outcome of a pooled candidate round, which needs the whole state."""
    failure_index = len(edges) - 1
    for index in range(failure_index):
        if edges[index].in_bulk:
            _advance_bulk_rounds(edges, plan, log, stream, now, index)
    update_edge_probabilities(edges, vertices, incidence, plan)
    # Test failure first: its probability may be smaller than the others' rounding errors.
    position = sample_uniform(stream) * edges[failure_index].bound_gap - plan.failure_probability
    if position < 0.0:
        return failure_index
    max_gap_index = 0
    for index in range(failure_index):
        position -= _compute_checked_excess(edges[index], edges, vertices, incidence)
        if position < 0.0:
            return index
        if edges[index].bound_gap > edges[max_gap_index].bound_gap:
            max_gap_index = index
    return max_gap_index


@kernel(_nrt=False, forceinline=True)
def _compute_checked_excess(
    edge: Struct, edges: StructArray, vertices: StructArray, incidence: IncidenceList
) -> float:
    value = compute_excess(edge, edges, vertices, incidence)
    tolerance = 1e-11 * (edge.probability + edge.bound_gap)
    if not -tolerance <= value <= edge.bound_gap + tolerance:
        raise AssertionError("leap: an edge's rate is outside its bounds; please report this bug")
    return value

"""Each edge's maximum number of reinforcements in one leap, and the grouping of edges into stars.

This module is only tuning. A larger budget widens the bound gaps, which costs candidate rounds; a
smaller one may end the leap early. Every choice gives the same law.
"""

import math

from mfode.base.jit import kernel
from mfode.urn.leaping.records import NO_STAR, Struct, StructArray


@kernel(_nrt=False)
def set_budgets(edges: StructArray, vertices: StructArray, plan: Struct) -> None:
    """Choose the bulk edges, the stars and the budgets for a leap of ``plan.duration``."""
    for vertex in vertices:
        vertex.member_count = 0
    for index in range(len(edges) - 1):
        edge = edges[index]
        edge.in_bulk = edge.probability * plan.duration >= plan.min_bulk_mean
        edge.centre = NO_STAR
        if edge.in_bulk:
            _assign_star_centre(edges, vertices, index)

    growth = plan.growth_rate * plan.duration
    for edge in edges[:-1]:
        mean = edge.probability * plan.duration
        if edge.in_bulk:
            _set_bulk_edge_budgets(edge, edges, vertices, plan, mean)
        else:
            edge.bulk_budget = edge.single_budget = 0
            if mean * plan.planning_cost_ratio > 2.0 * growth:
                relative_gain = edge.reward / edge.weight
                marginal_cost = 2.0 * growth + mean * relative_gain * (2.0 + relative_gain)
                edge.single_budget = _estimate_poisson_quantile(
                    mean, marginal_cost / plan.planning_cost_ratio
                )
        max_count = edge.count + edge.bulk_budget + edge.single_budget
        edge.max_weight = edge.initial + edge.reward * max_count


@kernel(_nrt=False, forceinline=True)
def _assign_star_centre(edges: StructArray, vertices: StructArray, index: int) -> None:
    """Assign an edge with most of one endpoint's mass to the star at its other endpoint.

    The star's dominant edge is the one with the largest weight.
    """
    edge = edges[index]
    if min(edge.row_remainder, edge.column_remainder) < edge.weight:
        edge.centre = edge.state if edge.column_remainder < edge.row_remainder else edge.signal
        centre = vertices[edge.centre]
        if centre.member_count == 0 or edge.weight > edges[centre.dominant_edge].weight:
            centre.dominant_edge = index
        centre.member_count += 1


@kernel(_nrt=False, forceinline=True)
def _set_bulk_edge_budgets(
    edge: Struct, edges: StructArray, vertices: StructArray, plan: Struct, mean: float
) -> None:
    if edge.centre != NO_STAR:
        centre = vertices[edge.centre]
        dominant_edge = edges[centre.dominant_edge]
        if (
            centre.member_count < 2
            or edge.prior != dominant_edge.prior
            or edge.reward != dominant_edge.reward
        ):
            edge.centre = NO_STAR
    relative_gain = edge.reward / edge.weight
    growth = plan.growth_rate * plan.duration
    if edge.centre == NO_STAR:
        variance = mean
        competition = min(2.0, edge.failure_odds)
        marginal_cost = 2.0 * growth * competition
    else:
        variance = mean * (1.0 + mean * relative_gain)
        competition = min(edge.row_remainder, edge.column_remainder) / edge.weight
        marginal_cost = 2.0 * growth
    edge.bulk_budget = int(mean + plan.budget_z_score * math.sqrt(variance))
    # With competing edges, the gap also covers their unused budgets, a few reinforcements.
    unused_budget = 2.0 if competition > 0.0 else 0.0
    single_mean = min(growth * (mean * competition + unused_budget), plan.planning_cost_ratio)
    edge.single_budget = _estimate_poisson_quantile(
        single_mean, marginal_cost / plan.planning_cost_ratio
    )


@kernel(_nrt=False)
def _estimate_poisson_quantile(mean: float, risk: float) -> int:
    """Estimate the least budget that a Poisson count exceeds with probability under `risk`."""
    if risk >= 1.0:
        return 0
    if mean > 3.0:
        return int(mean + 3.0 * math.sqrt(mean))
    budget, tail = 0, mean / (1.0 + mean)
    while tail > max(risk, 1e-3):
        budget += 1
        tail *= mean / (budget + 1)
    return budget

"""Rate bounds that hold at every state within a leap's budgets. The law depends on them.

**An edge outside stars.** q_e increases with V_e and decreases with every other weight. Its lower
bound is q_e when only the other edges exhaust their budgets, and its upper bound is q_e when only
e does. The *bound gap* is their difference.

**A star**: edges with one prior and one reward that meet at a centre. With c the remaining mass of
e's other endpoint, q_e = π (V_e − d_e) / V_centre, where the *correction* d_e = V_e c / (V_e + c)
increases with both. The *Pólya weight* U_e is V_e minus the maximum of d_e within the budgets. The
star's bulk rounds have a constant rate, at most π ΣU / V_centre, and each goes to e with
probability U_e / ΣU: a Pólya urn. So e's lower bound follows the urn, and its bound gap stays small
however the shares within the star fluctuate.

The *excess* of an edge is q_e minus its lower bound. It lies between 0 and the edge's bound gap.
"""

from mfode.base.jit import kernel
from mfode.urn.leaping.edge.probabilities import (
    compute_failure_odds,
    compute_probability_gap,
    split_mass,
)
from mfode.urn.leaping.records import NO_STAR, IncidenceList, Struct, StructArray


@kernel(_nrt=False)
def set_bounds(
    edges: StructArray, vertices: StructArray, incidence: IncidenceList, plan: Struct
) -> None:
    """Set the lower bound and bound gap of each edge, and of the last record, for failed rounds."""
    plan.has_stars = False
    for vertex in vertices:
        vertex.max_largest_weight, vertex.max_remainder = split_mass(edges, incidence, vertex, True)
    total_gap = total_excess = 0.0
    for centre in range(len(vertices)):
        if vertices[centre].member_count > 1:
            _initialise_star(edges, vertices, incidence, centre)
            plan.has_stars = True
    for edge in edges[:-1]:
        edge.single_count = 0
        if edge.centre == NO_STAR:
            total_excess += _set_single_edge_bounds(edge, vertices)
        else:
            total_excess += _set_star_edge_bounds(edge, vertices[edge.centre])
        total_gap += edge.bound_gap

    residual_rate = plan.failure_probability + total_excess
    plan.is_pooled = total_gap > residual_rate
    plan.candidate_rate = min(total_gap, residual_rate)
    failures = edges[-1]
    failures.lower_bound = residual_rate - plan.candidate_rate
    failures.bound_gap = residual_rate if plan.is_pooled else 0.0


@kernel(_nrt=False)
def compute_excess(
    edge: Struct, edges: StructArray, vertices: StructArray, incidence: IncidenceList
) -> float:
    """Return q_e minus its lower bound. The edge's row and column must be up to date."""
    if edge.centre == NO_STAR:
        return compute_probability_gap(edge.prior, edge.failure_odds, edge.max_failure_odds)
    centre = vertices[edge.centre]
    polya_mass = residual_mass = 0.0
    for position in range(centre.first_edge, centre.end_edge):
        index = incidence[position]
        other = edges[index]
        if other.centre == edge.centre:
            polya_mass += other.polya_weight
            residual_mass += other.max_correction + other.reward * other.single_count
        else:
            residual_mass += other.weight
    return _compute_star_excess(edge, centre, polya_mass, residual_mass)


@kernel(_nrt=False, forceinline=True)
def _compute_max_remainder(edge: Struct, vertex: Struct) -> float:
    return vertex.max_remainder + (vertex.max_largest_weight - edge.max_weight)


@kernel(_nrt=False, forceinline=True)
def _set_single_edge_bounds(edge: Struct, vertices: StructArray) -> float:
    """Set the bounds of an edge outside stars, and return its current excess."""
    max_row_remainder = _compute_max_remainder(edge, vertices[edge.state])
    max_column_remainder = _compute_max_remainder(edge, vertices[edge.signal])
    edge.max_failure_odds = max(
        edge.failure_odds,
        compute_failure_odds(edge.weight, max_row_remainder, max_column_remainder),
    )
    edge.lower_bound = edge.prior / (1.0 + edge.max_failure_odds)
    current_excess = edge.bound_gap = compute_probability_gap(
        edge.prior, edge.failure_odds, edge.max_failure_odds
    )
    if edge.max_weight > edge.weight:
        min_failure_odds = compute_failure_odds(
            edge.max_weight, edge.row_remainder, edge.column_remainder
        )
        edge.bound_gap = compute_probability_gap(
            edge.prior, min_failure_odds, edge.max_failure_odds
        )
    return current_excess


@kernel(_nrt=False)
def _initialise_star(
    edges: StructArray, vertices: StructArray, incidence: IncidenceList, centre_index: int
) -> None:
    """Set the Pólya weights. An edge whose Pólya weight is under one reward leaves the star."""
    centre = vertices[centre_index]
    centre.polya_mass = centre.max_polya_mass = 0.0
    centre.residual_mass = centre.max_residual_mass = 0.0
    for position in range(centre.first_edge, centre.end_edge):
        index = incidence[position]
        edge = edges[index]
        if edge.centre == centre_index:
            leaf = vertices[edge.state + edge.signal - centre_index]
            edge.max_correction = _compute_correction(
                edge.max_weight, _compute_max_remainder(edge, leaf)
            )
            edge.polya_weight = edge.weight - edge.max_correction
            if edge.polya_weight >= edge.reward:
                centre.polya_mass += edge.polya_weight
                centre.max_polya_mass += edge.polya_weight + edge.reward * edge.bulk_budget
                centre.residual_mass += edge.max_correction
                centre.max_residual_mass += edge.max_correction + edge.reward * edge.single_budget
                continue
            edge.centre = NO_STAR
        centre.residual_mass += edge.weight
        centre.max_residual_mass += edge.max_weight
    centre.max_failure_odds = centre.max_residual_mass / centre.polya_mass


@kernel(_nrt=False, forceinline=True)
def _set_star_edge_bounds(edge: Struct, centre: Struct) -> float:
    """Set the whole star's lower bound and this edge's bound gap, and return its current excess."""
    edge.lower_bound = edge.prior / (1.0 + centre.max_failure_odds)
    growth = edge.reward * edge.bulk_budget
    max_share = (edge.polya_weight + growth) / (centre.polya_mass + growth)
    star_gap = compute_probability_gap(
        edge.prior, centre.residual_mass / centre.max_polya_mass, centre.max_failure_odds
    )
    residual_weight = _compute_residual_weight(edge, edge.single_budget)
    residual_share = residual_weight / (centre.polya_mass + centre.residual_mass)
    edge.bound_gap = max_share * star_gap + edge.prior * residual_share
    return _compute_star_excess(edge, centre, centre.polya_mass, centre.residual_mass)


@kernel(_nrt=False, forceinline=True)
def _compute_star_excess(
    edge: Struct, centre: Struct, polya_mass: float, residual_mass: float
) -> float:
    star_gap = compute_probability_gap(
        edge.prior, residual_mass / polya_mass, centre.max_failure_odds
    )
    residual_weight = _compute_residual_weight(edge, edge.single_count)
    residual_share = residual_weight / (polya_mass + residual_mass)
    return edge.polya_weight / polya_mass * star_gap + edge.prior * residual_share


@kernel(_nrt=False, forceinline=True)
def _compute_residual_weight(edge: Struct, single_count: int) -> float:
    """Return V_e − d_e − U_e, the edge's weight outside the Pólya urn."""
    leaf_remainder = edge.column_remainder if edge.centre == edge.state else edge.row_remainder
    return (
        max(0.0, edge.max_correction - _compute_correction(edge.weight, leaf_remainder))
        + edge.reward * single_count
    )


@kernel(_nrt=False, forceinline=True)
def _compute_correction(weight: float, leaf_remainder: float) -> float:
    return weight * leaf_remainder / (weight + leaf_remainder)

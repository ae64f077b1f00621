"""The probability that a round reinforces an edge, or fails, computed without cancellation.

With r and c the remainders of the edge's row and column, q_e = π / (1 + failure_odds), where
failure_odds = (1 + r/V)(1 + c/V) − 1. Near perfect signalling these odds are as small as 10⁻¹⁵, so
differences of probabilities are computed from them.
"""

from mfode.base.jit import kernel
from mfode.urn.leaping.records import IncidenceList, Struct, StructArray


@kernel(_nrt=False, forceinline=True)
def compute_failure_odds(weight: float, row_remainder: float, column_remainder: float) -> float:
    """Return the odds against an edge's success, given that its state is drawn."""
    inverse = 1.0 / weight
    row_ratio, column_ratio = row_remainder * inverse, column_remainder * inverse
    return row_ratio + column_ratio + row_ratio * column_ratio


@kernel(_nrt=False, forceinline=True)
def compute_probability_gap(prior: float, low_odds: float, high_odds: float) -> float:
    """Return prior / (1 + low_odds) − prior / (1 + high_odds)."""
    return prior * (high_odds - low_odds) / ((1.0 + low_odds) * (1.0 + high_odds))


@kernel(_nrt=False, forceinline=True)
def reinforce_edge(edge: Struct, count: int) -> None:
    """Add `count` reinforcements, and recompute the weight so rounding errors do not accumulate."""
    edge.count += count
    edge.weight = edge.initial + edge.reward * edge.count


@kernel(_nrt=False, forceinline=True)
def set_remainders(edge: Struct, row_remainder: float, column_remainder: float) -> None:
    """Set an edge's remainders, and update its failure odds and probability."""
    edge.row_remainder, edge.column_remainder = row_remainder, column_remainder
    edge.failure_odds = compute_failure_odds(edge.weight, row_remainder, column_remainder)
    edge.probability = edge.prior / (1.0 + edge.failure_odds)


@kernel(_nrt=False, forceinline=True)
def split_mass(
    edges: StructArray, incidence: IncidenceList, vertex: Struct, use_max_weights: bool
) -> tuple[float, float]:
    """Return the largest weight of the edges at `vertex`, and the sum of the others."""
    largest_weight = remainder = 0.0
    for position in range(vertex.first_edge, vertex.end_edge):
        index = incidence[position]
        weight = edges[index].max_weight if use_max_weights else edges[index].weight
        remainder += min(weight, largest_weight)
        largest_weight = max(weight, largest_weight)
    return largest_weight, remainder


@kernel(_nrt=False)
def update_edge_probabilities(
    edges: StructArray, vertices: StructArray, incidence: IncidenceList, plan: Struct
) -> None:
    """Update every edge's probability, the failure probability and the growth rate."""
    for vertex in vertices:
        vertex.largest_weight, vertex.remainder = split_mass(edges, incidence, vertex, False)
    failure = growth = total = 0.0
    for edge in edges[:-1]:
        state, signal = vertices[edge.state], vertices[edge.signal]
        set_remainders(
            edge,
            state.remainder + (state.largest_weight - edge.weight),
            signal.remainder + (signal.largest_weight - edge.weight),
        )
        other_mass = edge.column_remainder * (1.0 - edge.reverse_share)
        other_mass += edge.row_remainder * edge.reverse_share
        failure += edge.probability * other_mass * (1.0 / edge.weight)
        growth += edge.probability * edge.reward
        total += edge.weight
    plan.failure_probability, plan.growth_rate = failure, growth / total

"""The numpy structured types on which the leaping kernels operate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# One element of a structured array, and such an array. mypy cannot see their fields.
Struct = Any
StructArray = Any

# The indices of the edges at each vertex, joined in the order of the vertices.
IncidenceList = NDArray[np.uint32]

NO_STAR = -1


def make_struct_dtype(**fields: type) -> np.dtype[Any]:
    """Return the aligned structured dtype with these `fields`."""
    return np.dtype(list(fields.items()), align=True)


# One more record after the edges counts the rounds that fail. In a network, either end of an edge
# may have the role of its state, whose urn is a row, or of its signal, whose urn is a column.
EDGE = make_struct_dtype(
    state=np.int64,  # vertex indices of its endpoints: the signals follow the states
    signal=np.int64,
    prior=np.float64,  # the probability that a round starts at either endpoint
    reverse_share=np.float64,  # the share of those rounds that start at its signal
    reward=np.float64,
    initial=np.float64,
    count=np.int64,  # reinforcements so far
    weight=np.float64,
    # Set by `update_edge_probabilities`
    row_remainder=np.float64,  # V_i − V_e
    column_remainder=np.float64,  # V_j − V_e
    failure_odds=np.float64,  # probability = prior / (1 + failure_odds)
    probability=np.float64,
    # Its budget in this leap
    in_bulk=np.bool_,
    centre=np.int64,  # the vertex whose star it belongs to, or NO_STAR
    bulk_budget=np.int64,
    single_budget=np.int64,  # the maximum number of reinforcements sampled one at a time
    max_weight=np.float64,  # its weight if both budgets are exhausted
    # Its bounds in this leap
    lower_bound=np.float64,
    bound_gap=np.float64,  # upper bound − lower bound
    max_failure_odds=np.float64,
    max_correction=np.float64,  # in a star, the upper bound on V_e − V_e² / V_leaf
    polya_weight=np.float64,  # in a star, V_e − max_correction, plus bulk growth
    # Its progress in this leap
    bulk_rate=np.float64,
    single_count=np.int64,
    pending_count=np.int64,  # bulk rounds, uniform between `last_time` and `end_time`
    last_time=np.float64,
    end_time=np.float64,
)

# A vertex's mass is stored as its largest weight and a remainder, so V_i − V_e has no cancellation.
VERTEX = make_struct_dtype(
    first_edge=np.uint64,  # its part of the incidence list
    end_edge=np.uint64,
    largest_weight=np.float64,
    remainder=np.float64,
    max_largest_weight=np.float64,  # the same two if all budgets are exhausted
    max_remainder=np.float64,
    # Its star in this leap
    member_count=np.int64,
    dominant_edge=np.int64,
    polya_mass=np.float64,
    max_polya_mass=np.float64,
    residual_mass=np.float64,  # its mass minus `polya_mass`
    max_residual_mass=np.float64,
    max_failure_odds=np.float64,
    gamma_total=np.float64,
    mass=np.float64,  # during single rounds of a network
)

EDGE_PLAN = make_struct_dtype(
    duration=np.float64,
    failure_probability=np.float64,  # set by `update_edge_probabilities`
    growth_rate=np.float64,  # of the total weight, relative, per round
    has_stars=np.bool_,
    is_pooled=np.bool_,  # the upper bounds sum to over 1, so all edges share one candidate rate
    candidate_rate=np.float64,
    max_single_rounds=np.int64,  # the limit on rounds sampled one at a time
    log_size=np.int64,
    # Settings
    cost=np.float64,  # of planning a leap, in nanoseconds
    min_bulk_mean=np.float64,
    budget_z_score=np.float64,  # standard deviations between a bulk budget and its mean
    planning_cost_ratio=np.float64,  # the cost of planning a leap, in candidate rounds
)

# `count` rounds of one kind, such as an edge's successes, at independent times in [start, stop].
# Their density is linear in time, from 1 − slope at `start` to 1 + slope at `stop`.
EVENT_BLOCK = make_struct_dtype(
    kind=np.int64, count=np.int64, start=np.float64, stop=np.float64, slope=np.float64
)

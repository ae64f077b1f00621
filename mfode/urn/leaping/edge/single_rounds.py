"""Single rounds, for intervals too short to leap, on the same edge-level chain as the leaps.

That chain depends only on whether the receiver's act is correct, so the act is never drawn. A
game's weights form a dense matrix, which is faster to scan than the edges of a network.
"""

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel
from mfode.urn.leaping.records import IncidenceList, StructArray
from mfode.urn.sampling.discrete import search_cumulative
from mfode.urn.sampling.streams import Stream, sample_uniform

Floats = NDArray[np.float64]


@kernel(_nrt=False)
def prepare_single_rounds(edges: StructArray, edge_tables: Floats, column_sums: Floats) -> None:
    """Fill `edge_tables` with the weights, their cumulative row sums and the rewards."""
    signal_count = len(column_sums)
    for index in range(len(edges) - 1):
        weight, signal = edges[index].weight, index % signal_count
        edge_tables[0, index] = weight
        edge_tables[1, index] = weight + (edge_tables[1, index - 1] if signal else 0.0)
        edge_tables[2, index] = edges[index].reward
        column_sums[signal] = weight + (column_sums[signal] if index >= signal_count else 0.0)


@kernel(_nrt=False)
def simulate_single_rounds(
    counts: NDArray[np.int64],
    edge_tables: Floats,
    column_sums: Floats,
    prior_sums: Floats,
    has_uniform_prior: bool,
    stream: Stream,
    round_count: int,
) -> None:
    """Simulate `round_count` rounds on the tables that `prepare_single_rounds` filled."""
    weights, row_sums, rewards = edge_tables[0], edge_tables[1], edge_tables[2]
    # Unsigned indices avoid numba's negative-index check, and let the loops vectorise.
    one, signal_count = np.uint64(1), np.uint64(len(column_sums))
    # If rows are short and successes common, adding zero costs less than a mispredicted branch.
    is_branch_free = len(column_sums) <= 20 and len(prior_sums) < 5 * len(column_sums)
    for _ in range(round_count):
        position = sample_uniform(stream)
        state = np.uint64(np.int64(position * len(prior_sums)))
        if not has_uniform_prior:
            state = np.uint64(0)
            for earlier in range(np.uint64(len(prior_sums) - 1)):
                state += np.uint64(prior_sums[earlier] <= position)
        row_start = state * signal_count
        position = sample_uniform(stream) * row_sums[row_start + signal_count - one]
        signal = np.uint64(0)
        for earlier in range(signal_count - one):
            signal += np.uint64(row_sums[row_start + earlier] <= position)
        edge = row_start + signal
        success = sample_uniform(stream) * column_sums[signal] < weights[edge]
        if is_branch_free:
            _add_reinforcement(
                counts, weights, row_sums, column_sums, row_start, signal, success, rewards[edge]
            )
        elif success:
            _add_reinforcement(
                counts, weights, row_sums, column_sums, row_start, signal, True, rewards[edge]
            )


@kernel(_nrt=False, forceinline=True)
def _add_reinforcement(
    counts: NDArray[np.int64],
    weights: Floats,
    row_sums: Floats,
    column_sums: Floats,
    row_start: np.uint64,
    signal: np.uint64,
    success: bool,
    reward: float,
) -> None:
    gain = reward * success
    counts[row_start + signal] += success
    weights[row_start + signal] += gain
    column_sums[signal] += gain
    for later in range(np.uint64(len(column_sums))):
        row_sums[row_start + later] += gain if later >= signal else 0.0


@kernel(_nrt=False)
def simulate_network_rounds(
    counts: NDArray[np.int64],
    edges: StructArray,
    vertices: StructArray,
    incidence: IncidenceList,
    prior_sums: Floats,
    has_uniform_prior: bool,
    stream: Stream,
    round_count: int,
) -> None:
    """Simulate `round_count` rounds that may start at any vertex, from the weights in `edges`."""
    for vertex in vertices:
        vertex.mass = 0.0
        for position in range(vertex.first_edge, vertex.end_edge):
            vertex.mass += edges[incidence[position]].weight
    for _ in range(round_count):
        target = sample_uniform(stream)
        start = np.int64(target * len(prior_sums))
        if not has_uniform_prior:
            start = search_cumulative(prior_sums, target * prior_sums[-1])
        caller = vertices[np.uint64(start)]
        target, drawn = sample_uniform(stream) * caller.mass, caller.first_edge
        for position in range(caller.first_edge, caller.end_edge - np.uint64(1)):
            target -= edges[incidence[position]].weight
            drawn += np.uint64(target >= 0.0)
        edge = edges[incidence[drawn]]
        callee = vertices[np.uint64(edge.state + edge.signal - start)]
        success = sample_uniform(stream) * callee.mass < edge.weight
        counts[incidence[drawn]] += success
        gain = edge.reward * success
        edge.weight += gain
        caller.mass += gain
        callee.mass += gain

"""The conventions of a population's agents, and their regions.

An agent's *convention* is its most probable signal in each state. An agent with a tie has none.
A *region* is a maximal connected set of agents with one convention. Leading axes are a batch.
"""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]

NO_CONVENTION = -1
_MAX_KEY = 2**62


def enumerate_conventions(signals: Indices) -> tuple[Indices, Indices]:
    """Number the distinct rows of `signals` ``[..., agent, state]``, the most frequent first.

    Return each agent's number and the rows ``[convention, state]``. A row with a negative entry
    has the number `NO_CONVENTION`.
    """
    has_convention = (signals >= 0).all(axis=-1)
    rows = signals[has_convention]
    base, key_limit = int(rows.max(initial=0)) + 1, 1
    keys = np.zeros(len(rows), np.int64)
    for column in rows.T:
        if key_limit * base > _MAX_KEY:
            keys, key_limit = np.unique(keys, return_inverse=True)[1], len(rows)
        keys, key_limit = keys * base + column, key_limit * base
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    examples = np.empty(len(counts), np.intp)
    examples[inverse] = np.arange(len(rows))
    order = np.argsort(-counts, kind="stable")
    conventions = np.full(has_convention.shape, NO_CONVENTION)
    conventions[has_convention] = np.argsort(order)[inverse]
    return conventions, rows[examples[order]]


def count_conventions(conventions: Indices) -> Indices:
    """Return the number of distinct conventions in ``[..., agent]``."""
    steps = np.diff(np.sort(conventions, axis=-1), axis=-1, prepend=NO_CONVENTION)
    return np.count_nonzero(steps, axis=-1)


def find_regions(conventions: Indices, edges: Indices) -> tuple[Indices, Indices]:
    """Return each agent's region ``[..., agent]``, and their sizes ``[..., region]``.

    Regions are numbered from the largest, with ties in the order of their first agents. The sizes
    are padded with 0 to the number of agents. An agent with no convention is in the region -1.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    agent_count = conventions.shape[-1]
    batch = conventions.reshape(-1, agent_count)
    tails, heads = edges.T
    rows, joined = np.nonzero(batch[:, tails] == batch[:, heads])
    ends = (rows * agent_count + tails[joined], rows * agent_count + heads[joined])
    adjacency = coo_array((np.ones(len(rows), bool), ends), shape=(batch.size, batch.size))
    # On a large batch, scipy takes half the time of `label_components`.
    component_count, components = connected_components(adjacency, directed=False)
    first_agents = np.full(component_count, batch.size)
    np.minimum.at(first_agents, components, np.arange(batch.size))
    roots, has_convention = first_agents[components], batch.ravel() != NO_CONVENTION
    sizes = np.bincount(roots[has_convention], minlength=batch.size).reshape(batch.shape)
    order = np.argsort(-sizes, axis=-1, kind="stable")
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.arange(agent_count), axis=-1)
    regions = np.where(has_convention, ranks.ravel()[roots], NO_CONVENTION)
    sorted_sizes = np.take_along_axis(sizes, order, axis=-1)
    return regions.reshape(conventions.shape), sorted_sizes.reshape(conventions.shape)

"""Switching a slow run of the edge leap to the leap with concentration bands, for one stage.

The edge leap handles stars at almost no cost, but other competing edges cost it the square root of
their weight. With concentration bands, both cost about the cube root. The choice depends only on
the run's past, so it does not itself change the law.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel
from mfode.model.game import as_model
from mfode.urn.leaping.edge.edge_urn import EdgeUrn
from mfode.urn.leaping.records import Struct, StructArray

# In nanoseconds. The band kernels take seconds to compile, so they are skipped if no run is slow.
_MIN_SLOW_RUN_COST = 6e7
_STAGE_COST = 1e6
_STAGE_GROWTH_FACTOR = 4
# Up to this many rounds, the gains as doubles still determine the exact number of successes.
_MAX_STAGE_ROUNDS = 10**14


def may_need_bands(leap_cost: float, rounds: int) -> bool:
    """Return whether a run that never settles would be slow without concentration bands."""
    return leap_cost * math.sqrt(rounds) > _MIN_SLOW_RUN_COST


@kernel(_nrt=False)
def are_bands_cheaper(
    edges: StructArray, plan: Struct, duration: float, rounds_left: int, cost_factor: float
) -> bool:
    """Return whether bands cost less than leaps of `duration`, until the weights double."""
    doubling_time = 1.0 / plan.growth_rate
    total_deviation = 0.0
    for edge in edges[:-1]:
        total_deviation += math.sqrt(edge.probability * doubling_time) * min(edge.failure_odds, 1.0)
    band_leap_count = 10.0 + (7.0 * total_deviation / math.sqrt(plan.cost / 2.0)) ** (2.0 / 3.0)
    share = min(rounds_left / doubling_time, 1.0)
    band_cost = _STAGE_COST + share * band_leap_count * 8.0 * plan.cost
    return cost_factor * band_cost < share * doubling_time / duration * 2.0 * plan.cost


def leap_with_bands(
    urn: EdgeUrn,
    counts: NDArray[np.int64],
    record_rounds: NDArray[np.int64],
    recorded: NDArray[np.int64],
    seed: int,
    run: int,
    start: int,
    stop: int,
    control: NDArray[np.float64],
) -> int:
    """Simulate one stage of one run into `counts` and `recorded`. Return the round reached."""
    from mfode.urn.leaping.general import leap_model_runs

    equivalent_initial_rounds = urn.initial.sum() / urn.rewards.mean()
    end = min(
        start
        + int(
            min((_STAGE_GROWTH_FACTOR - 1) * (start + equivalent_initial_rounds), _MAX_STAGE_ROUNDS)
        ),
        stop,
    )
    record_slice = slice(*np.searchsorted(record_rounds, [start, end], side="right"))
    weights = urn.initial + urn.rewards * counts
    gains, _ = leap_model_runs(
        as_model(urn.source),
        urn.expand_to_urns(weights[None]),
        seed=seed,
        first_run=run,
        start=start,
        rounds=np.append(record_rounds[record_slice], end),
        method="auto",
        control=control,
    )
    sampled_counts = counts + np.rint(urn.select_edges(gains)[0] / urn.rewards).astype(np.int64)
    recorded[record_slice], counts[:] = sampled_counts[:-1], sampled_counts[-1]
    return end

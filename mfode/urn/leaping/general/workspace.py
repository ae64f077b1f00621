"""A model as structured arrays, so that one compiled kernel can simulate every model.

Within a leap, time runs from 0 to 1. A field that ends in 0 or 1 is the value of a linear function
at that time, and a *rate* is in rounds per unit of that time.
"""

import math
from collections.abc import Sequence
from itertools import accumulate
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.model.model import MAX_MOVES, Model
from mfode.model.moves import Chance, Choice, Lookup
from mfode.model.urn_arrays import align_dims, list_urn_owners
from mfode.urn.leaping.records import EVENT_BLOCK, StructArray, make_struct_dtype
from mfode.urn.method_selection import MAX_TREE_NODES, count_branches

Floats = NDArray[np.float64]

NONE = -1
PATH_STRIDE = MAX_MOVES
_MAX_SINGLE_ROUNDS = 2**12

# A move, whose urns are indexed by the moves that it observes, or a factor of a payoff, whose
# values are indexed by the moves that it depends on.
TABLE = make_struct_dtype(
    offset=np.uint32,
    first_link=np.uint32,
    end_link=np.uint32,
    payoff=np.int32,  # index of the player's or factor's payoff; NONE for a chance move
)
LINK = make_struct_dtype(move=np.uint32, stride=np.uint32)

# A chance move has urns too, which never change. They follow those of the choices.
URN = make_struct_dtype(
    first=np.uint32,  # its options
    end=np.uint32,
    mass=np.float64,
    # In this leap
    dominant_option=np.uint32,  # the option with the largest weight
    visit_rate=np.float64,  # the total rate of the tree's nodes that draw from it
    pruned_rate=np.float64,  # the part of that which takes an option too rare for the tree
    path_count=np.int32,  # how many paths of the tree reinforce it
    first_path=np.int32,  # the start of their list, whose links are path * PATH_STRIDE + depth
    path_gain=np.float64,  # its gain from the first path of that list
    slack0=np.float64,  # 1 − the sum of its lower bounds
    slack1=np.float64,
    mass_margin=np.float64,  # what single rounds may still add, beyond its options' margins
)

# Only options that can be drawn have a record.
OPTION = make_struct_dtype(
    value=np.uint32,
    weight=np.float64,
    lower0=np.float64,
    lower1=np.float64,
    mean=np.float64,  # its gain from the tree in this leap, at constant probabilities
    max_gain=np.float64,  # the maximum gain of its whole urn, from a path that reinforces it
    bulk_gain0=np.float64,  # its rate of gain from bulk rounds
    bulk_gain1=np.float64,
    # Its concentration band
    radius=np.float64,
    upper_weight=np.float64,  # its weight, plus the terms that the norm ratio does not scale
    is_rising=np.bool_,  # whether its lower bound includes its gain
    margin_ratio=np.float64,  # margin / radius, adapted from leap to leap
    margin=np.float64,  # allows for single rounds, and for the bulk mean to differ from `mean`
    drift=np.float64,  # the rate at which that difference consumes the upper margin
)

# The first moves of a round. A *path* is a whole round: a leaf of the tree, or a single round.
NODE = make_struct_dtype(
    urn=np.uint32,  # of the next move
    depth=np.uint32,
    first_child=np.uint32,
    end_child=np.uint32,
    option=np.uint32,  # of the last move
    rate=np.float64,  # at the current probabilities
    rate0=np.float64,  # of bulk rounds
    rate1=np.float64,
    rate_gap0=np.float64,  # the parent's rate times the lower bound, minus this rate
    rate_gap1=np.float64,
    residual0=np.float64,  # the residual intensity: this rate minus the children's
    residual1=np.float64,
    last_time=np.float64,  # the time up to which a path's bulk rounds are drawn
)

# One move of a node.
STEP = make_struct_dtype(value=np.uint32, option=np.uint32, urn=np.uint32, next_path=np.int32)

MODEL_PLAN = make_struct_dtype(
    learned_urn_count=np.int64,
    first_leaf=np.int64,
    zero_payoff_path=np.int64,  # follows the leaves, and represents all paths without payoff
    paths_end=np.int64,
    log_size=np.int64,
    end=np.float64,  # the time until which the lower bounds hold
    # Expected operation counts, for the cost model
    scan_count=np.float64,
    single_rate=np.float64,
    candidate_rate=np.float64,
    advance_count=np.float64,
    # Settings
    min_bulk_mean=np.float64,
    exponent=np.float64,  # one side of one band fails with probability under exp(−exponent)
)


class LeapWorkspace(NamedTuple):
    """A model, the state of one run, and the buffers for one leap."""

    moves: StructArray
    factors: StructArray
    links: StructArray
    factor_values: Floats
    urns: StructArray
    options: StructArray
    nodes: StructArray
    steps: StructArray  # [node, move]
    gains: Floats  # [node, payoff]; the first payoff is the model's
    counts: NDArray[np.int64]  # the rounds played on each path
    cumulative_rates: Floats
    log: StructArray


def build_workspace(model: Model) -> LeapWorkspace:
    """Return the workspace of `model`. The owners' allowed options come first, in order."""
    payoffs = list(dict.fromkeys([model.payoff, *model.payoffs.values()]))
    links: list[tuple[int, int]] = []

    def add_table(offset: int, names: Sequence[str], payoff: int) -> tuple[int, int, int, int]:
        sizes = [model[name].size for name in names]
        links.extend(
            (model.names.index(name), math.prod(sizes[axis + 1 :]))
            for axis, name in enumerate(names)
        )
        return offset, len(links) - len(names), len(links), payoff

    moves, factors = np.zeros(len(model.moves), TABLE), []
    # The urns of each owner and each chance move: their option counts, values and weights.
    urn_parts: list[tuple[NDArray[Any], ...]] = []
    offsets = {}
    moves_with_urns: list[Chance | Choice] = [*list_urn_owners(model), *model.chances]
    for move in moves_with_urns:
        offsets[move] = sum(len(counts) for counts, *_ in urn_parts)
        urn_parts.append(_list_options(move))
    for index, move in enumerate(model.moves):
        if isinstance(move, Choice):
            owner, payoff = model.urn_owners[move.name], payoffs.index(model.payoffs[move.name])
            moves[index] = add_table(offsets[owner], align_dims(move, owner)[:-1], payoff)
        else:
            moves[index] = add_table(offsets[move], move.dims[:-1], NONE)
    factor_values: list[Floats] = []
    for number, payoff_definition in enumerate(payoffs):
        for factor in payoff_definition.factors:
            factors.append(add_table(sum(map(len, factor_values)), factor.moves, number))
            factor_values.append(factor.floats.ravel())

    option_counts, values, weights = map(np.concatenate, zip(*urn_parts, strict=True))
    urns, options = np.zeros(len(option_counts), URN), np.zeros(option_counts.sum(), OPTION)
    urns["end"] = np.cumsum(option_counts)
    urns["first"] = urns["dominant_option"] = urns["end"] - option_counts
    urns["mass"], urns["first_path"] = 1, NONE
    options["value"], options["weight"] = values, weights
    options["lower0"] = options["lower1"] = options["weight"]

    node_count = min(1 + sum(accumulate(map(count_branches, model.moves), mul)), MAX_TREE_NODES)
    size = node_count + 1 + _MAX_SINGLE_ROUNDS
    return LeapWorkspace(
        moves=moves,
        factors=np.array(factors, TABLE),
        links=np.array(links, LINK),
        factor_values=np.concatenate(factor_values),
        urns=urns,
        options=options,
        nodes=np.zeros(size, NODE),
        steps=np.zeros((size, len(moves)), STEP),
        gains=np.zeros((size, len(payoffs))),
        counts=np.zeros(size, np.int64),
        cumulative_rates=np.zeros(node_count),
        log=np.zeros((len(moves) + 2) * node_count + 8 * _MAX_SINGLE_ROUNDS, EVENT_BLOCK),
    )


def _list_options(move: Chance | Choice) -> tuple[NDArray[Any], ...]:
    """Return each urn's number of possible options, and the values and weights of them all."""
    if isinstance(move, Lookup):
        return np.ones(move.situations, int), move.indices.ravel(), np.ones(move.situations)
    weights = move.table.floats.reshape(-1, move.size)
    return np.count_nonzero(weights, axis=1), weights.nonzero()[1], weights[weights > 0]

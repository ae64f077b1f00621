"""The record types through which the stepping kernels see a model and a group of runs.

Each urn is a *row* of a flat array. A row's index is that of its first option; the allowed options
come first, and zeros follow. The slots before that index hold what is derived from the options:

- A row with more than `MAX_ROOT_WIDTH` options has a tree of partial sums, with `FAN_OUT` children
  to each node below the root. A node of level ``k`` sums the options that share
  ``option >> level_shifts[k]``, and level ``k`` starts at ``level_offsets[k]``.
- A row may cache its latest draw: the option, and an interval of uniform variates that select it.
  While only that option gains, its true interval can only widen, so the cached one stays valid.
- In place of that, a row may have a *mark*, which says that its urn is certain or uniform.

Choices with the same urns share their rows. A weight that lies in two different urns, such as a
row and a column of its table, has a copy in each. A *mirror* is a move that is never drawn: it
repeats the update of its source move on such copies. Copies are not needed if weights only gain,
and no row has sums: then a column is read in place, with its options `option_stride` apart.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel
from mfode.model.model import MAX_MOVES

Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]

inline_kernel = kernel(_nrt=False, forceinline=True)

LANES = 64
FAN_OUT_BITS = 2
FAN_OUT = 2**FAN_OUT_BITS
MAX_ROOT_WIDTH = 10
MAX_LEVELS = 16
# The shift of a level that has one node, the row's total.
WHOLE_ROW_SHIFT = 31
# The model's payoff, one for each player, and those that tallies add up.
MAX_PAYOFFS = 2 * MAX_MOVES

# The rows of `ROUND.rows`, `values` and `payoffs` that all mirrors use in turn.
MIRROR_ROW_SLOT, MIRROR_OPTION_SLOT, MIRROR_PAYOFF_SLOT = MAX_MOVES, 2 * MAX_MOVES, MAX_PAYOFFS

# The offset, from a row's index, of its cached draw or its mark. Writing 0 there clears either.
# A mark is 1 plus the option that is certain, or minus the number of options of a uniform urn.
CACHE_SLOT = -1

# In place of a row, this says that a mirror has no copy of a weight.
NO_COPY = 2**32 - 1

# An index is offset + lane * lane_stride + Σ strides[k] * (the value of move sources[k]).
_INDEX_FIELDS = [
    ("offset", np.uint32),
    ("lane_stride", np.uint32),
    ("lane_offsets", np.uint32, LANES),  # the first two terms
    ("source_count", np.int64),
    ("sources", np.uint32, MAX_MOVES),
    ("strides", np.uint32, MAX_MOVES),
]

# The index of a move is the row that it draws from; that of a lookup is in `ModelArrays.indices`.
MOVE = np.dtype(
    [
        *_INDEX_FIELDS,
        ("size", np.int64),
        ("player", np.int64),  # the position among the choices, or −1 for a chance move
        ("payoff", np.uint32),
        ("row_count", np.int64),
        ("row_length", np.int64),
        ("level_count", np.int64),
        ("level_offsets", np.int64, MAX_LEVELS),  # the last entry in use is 0, for the options
        ("level_shifts", np.int64, MAX_LEVELS),
        ("root_width", np.int64),
        ("target_move", np.int64),  # the move whose value alone is paid as an option, or −1
        ("option_slot", np.uint32),  # the row of `values` that holds the index within the urn
        ("option_stride", np.uint32),
        ("row_slot", np.uint32),
        ("variate_slot", np.uint32),
        ("source_move", np.int64),  # the move that a mirror repeats, or else −1
        # Plus twice the index of the source's weight, this locates the row and option of its copy.
        ("copy_offset", np.int64),
        ("invention", np.float64),
        ("option_count_entry", np.uint64),  # the tally of the options invented
        ("initial_offset", np.int64),  # of the initial weights of those options, in `tables`
        ("is_lookup", np.bool_),
        ("is_uniform", np.bool_),
        ("is_sender", np.bool_),
        ("has_losses", np.bool_),  # whether the rule is ever called for a payoff of 0 or less
        ("has_cache", np.bool_),
        ("has_marks", np.bool_),  # whether the cache is a mark, and not an interval
        ("has_forbidden_options", np.bool_),
    ],
    align=True,
)

# The index of a factor is an entry of `ModelArrays.tables`. A payoff is the product of its factors.
# If `diagonal` is not 0, the factor is that number times an identity matrix.
FACTOR = np.dtype(
    [*_INDEX_FIELDS, ("payoff", np.uint32), ("is_first", np.bool_), ("diagonal", np.float64)],
    align=True,
)

# The index of a tally is the entry to which its payoff is added.
TALLY = np.dtype([*_INDEX_FIELDS, ("payoff", np.uint32)], align=True)

# The index of a region, which `blocks` defines, is its entry in `ModelArrays.first_writers`.
# The fields must not start like those of a tally, or numba would warn of a subtype.
REGION = np.dtype([*_INDEX_FIELDS, ("has_losses", np.bool_), ("payoff", np.uint32)], align=True)
# Each of those entries starts at this number.
FIRST_WRITER_OFFSET = 2**62

# The current round of each lane. One record has constant offsets, which compiled loops need.
ROUND = np.dtype(
    [
        ("streams", np.uint64, 4 * LANES),  # [word, lane]: flat, since reshaping is a call
        ("variates", np.float64, (MAX_MOVES, LANES)),
        ("values", np.uint32, (MIRROR_OPTION_SLOT + 1, LANES)),
        ("rows", np.uint32, (MIRROR_ROW_SLOT + 1, LANES)),
        ("payoffs", np.float64, (MIRROR_PAYOFF_SLOT + 1, LANES)),
        # Scratch space.
        ("indices", np.uint32, LANES),
        ("listed_lanes", np.uint32, LANES),
        ("flags", np.int64, LANES),
        ("missed_rows", np.uint32, LANES),
        ("found", np.int64, LANES),
        ("gathered", np.int64, (MAX_ROOT_WIDTH, LANES)),
        ("totals", np.float64, LANES),
        ("remainders", np.float64, LANES),
        ("marks", np.float64, LANES),
        ("gains", np.float64, LANES),
        ("old_weights", np.float64, LANES),
        ("new_weights", np.float64, (LANES, 1)),
        ("ratios", np.float64, LANES),
        ("pair_weights", np.float64, (LANES, 2)),
        ("pair_intensities", np.float64, 2),
        ("regions", np.uint32, (MAX_MOVES, LANES)),
        ("lane_count", np.int64),
        ("round_count", np.int64),  # the rounds of each run that the latest draw played
        # For a block of rounds.
        ("block_length", np.int64),
        ("rounds_left", np.int64),
        ("cut_count", np.int64),
        ("writer_offset", np.int64),
        # The unit of the weights when the round's moves are drawn, and when they are reinforced.
        ("draw_unit", np.float64),
        ("unit", np.float64),
        ("has_invention", np.bool_),
        ("is_at_capacity", np.bool_),
        ("has_history", np.bool_),
    ],
    align=True,
)


class ModelArrays(NamedTuple):
    """A model as the kernels read it.

    Attributes
    ----------
    moves, factors, tallies : arrays of `MOVE`, `FACTOR` and `TALLY`
    updates : array of `MOVE`
        The choices in the order of play, each followed by its mirrors.
    regions, first_writers : arrays
        A `REGION` for each choice, and scratch space for each region. Only blocks have any.
    variate_count : int
        The number of moves that are not lookups.
    tables : array
        The rows of the chance moves, the entries of the payoffs' factors, and the initial weights
        of invented options.
    indices : array
        The values of the lookups, and the positions of the copies that mirrors update.
    option_values : array
        Laid out like the rows of one run: the move's value for each option of each urn.
    option_counts : array
        Laid out likewise: at a row's index, the number of its allowed options.
    """

    moves: NDArray[Any]
    factors: NDArray[Any]
    tallies: NDArray[Any]
    updates: NDArray[Any]
    regions: NDArray[Any]
    first_writers: NDArray[np.int64]
    variate_count: int
    tables: Floats
    indices: Indices
    option_values: Indices
    option_counts: Indices


class UrnArrays(NamedTuple):
    """The rows of consecutive runs, as flat arrays with one layout.

    `intensities` are the unnormalised probabilities, and their rows hold the sums and the cache.
    Under a proportional rule they are the same array as `weights`.
    """

    weights: Floats
    intensities: Floats
    memories: Floats

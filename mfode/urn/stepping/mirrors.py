"""The layout of overlapping urns: in one set of rows, or in copies that mirrors keep equal.

`mfode.urn.stepping.records` defines mirrors, and `updates.locate_copies` reads their tables.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.model.model import Model
from mfode.model.moves import Choice
from mfode.model.urn_arrays import list_urn_owners
from mfode.process.ranges import compute_payoff_range
from mfode.rules.traits import Traits
from mfode.urn.stepping.records import (
    MAX_ROOT_WIDTH,
    MIRROR_OPTION_SLOT,
    MIRROR_PAYOFF_SLOT,
    MIRROR_ROW_SLOT,
    NO_COPY,
)


def choose_storage_owners(model: Model, traits: Traits) -> dict[Choice, Choice]:
    """Return for each urn owner the one whose rows hold its weights: itself, if it has copies."""
    owners = list_urn_owners(model)
    storage_owners = dict(zip(owners, owners, strict=True))
    only_adds = traits.adds_payoff and traits.is_proportional and traits.ignores_failures
    if only_adds and not traits.forgets and compute_payoff_range(model)[0] >= 0:
        for name in model.weight_tables:
            users = [owner for owner in owners if owner.weights.name == name]
            if users[1:] and all(map(_has_plain_rows, users)):
                storage_owners |= dict.fromkeys(users, users[0])
    return storage_owners


def tabulate_copies(
    owner: Choice, other: Choice, positions: Mapping[Choice, NDArray[Any]], other_rows: NDArray[Any]
) -> NDArray[Any]:
    """Return the row and the option at which `other` has each weight of `owner`, or `NO_COPY`.

    `positions` has each owner's indices ``[urn, option]`` among the rows of one run, and
    `other_rows` the start of each row, ``[urn, 1]``. The result starts at the first of `owner`'s.
    """
    rows = np.broadcast_to(other_rows, positions[other].shape)
    by_table_entry = np.full((owner.weights.allowed.size, 2), NO_COPY)
    by_table_entry[other.entry_indices.reshape(rows.shape)] = np.stack(
        [rows, positions[other] - rows], axis=-1
    )
    entries = positions[owner].ravel()
    copies = np.full((np.ptp(entries) + 1, 2), NO_COPY)
    copies[entries - entries.min()] = by_table_entry[owner.entry_indices.ravel()]
    return copies


def make_mirror(source: Any, target: Any, copy_offset: int) -> Any:
    """Return the `MOVE` record that repeats the updates of `source` in the rows of `target`."""
    mirror = target.copy()
    for field in ("player", "is_sender", "has_losses"):
        mirror[field] = source[field]
    mirror["source_move"], mirror["payoff"] = source["row_slot"], MIRROR_PAYOFF_SLOT
    mirror["row_slot"], mirror["option_slot"] = MIRROR_ROW_SLOT, MIRROR_OPTION_SLOT
    mirror["copy_offset"] = copy_offset
    return mirror


def _has_plain_rows(choice: Choice) -> bool:
    """Return whether `choice` draws every entry of its table, in order and without sums."""
    table_indices = np.arange(choice.weights.allowed.size).reshape(choice.weights.shape)
    transposed = table_indices.transpose(*map(choice.subscripts.index, choice.dims))
    is_whole = choice.allowed.all() and np.array_equal(transposed, choice.entry_indices)
    return bool(is_whole) and choice.size <= MAX_ROOT_WIDTH

"""Conversions between arrays by weight table and arrays by *urn owner*.

The owner of some urns is the first choice that draws from them. Its array is ``[..., observed
moves..., option]``, so that each urn is a row. A weight that lies in two urns appears in both.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.model.model import Model
from mfode.model.moves import Choice

Arrays = Mapping[str, NDArray[Any]]


def list_urn_owners(model: Model) -> list[Choice]:
    """Return the owners, in the order of play."""
    return list(dict.fromkeys(model.urn_owners.values()))


def align_dims(choice: Choice, other: Choice) -> list[str]:
    """Return the `dims` of `choice` in the order of those of `other`, which shares its table."""
    return [choice.subscripts[other.subscripts.index(dim)] for dim in other.dims]


def select_urns(model: Model, tables: Arrays) -> dict[str, NDArray[Any]]:
    """Return the arrays by owner, from arrays by weight table."""
    return {
        owner.name: owner.select_entries(tables[owner.weights.name])
        for owner in list_urn_owners(model)
    }


def assemble_tables(model: Model, urns: Arrays) -> dict[str, NDArray[Any]]:
    """Invert `select_urns`. An entry that no urn has is 0."""
    tables: dict[str, NDArray[Any]] = {}
    for owner in list_urn_owners(model):
        array, table = urns[owner.name], owner.weights
        if not owner.is_shared:
            tables[table.name] = array
            continue
        batch_shape = array.shape[: -len(owner.shape)]
        if table.name not in tables:
            tables[table.name] = np.zeros((*batch_shape, *table.shape))
        flat = tables[table.name].reshape(*batch_shape, math.prod(table.shape))
        flat[..., owner.entry_indices] = array
    return tables


def spread_to_choices(model: Model, urns: Arrays) -> dict[str, NDArray[Any]]:
    """Return the arrays by choice, from arrays by owner."""
    arrays = {}
    for choice in model.choices:
        owner, rank = model.urn_owners[choice.name], len(choice.dims)
        axes = [choice.dims.index(name) - rank for name in align_dims(choice, owner)]
        arrays[choice.name] = np.moveaxis(urns[owner.name], range(-rank, 0), axes)
    return arrays

"""A model's `Lookup` moves, which a contraction eliminates by indexing, without a sum."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.model.model import Model
from mfode.model.moves import Chance, Lookup

Array = NDArray[Any]
Names = tuple[str, ...]


def list_lookups(model: Model) -> list[Lookup]:
    """Return the lookups of `model`, in the order of play."""
    return [move for move in model.chances if isinstance(move, Lookup)]


def list_random_moves(model: Model) -> list[Chance]:
    """Return the chance moves of `model` that are not lookups."""
    return [move for move in model.chances if not isinstance(move, Lookup)]


def replace_lookups(model: Model, names: Names) -> Names:
    """Return the distinct `names`, with each lookup replaced by the moves that determine it."""
    distinct_names = dict.fromkeys(names)
    # A lookup sees only earlier moves, so one pass from the last replaces them all.
    for lookup in reversed(list_lookups(model)):
        distinct_names = dict.fromkeys(
            source
            for name in distinct_names
            for source in (lookup.dims[:-1] if name == lookup.name else (name,))
        )
    return tuple(distinct_names)


def gather_at_lookups(model: Model, names: Names, array: Array) -> tuple[Names, Array]:
    """Return the table `array`, whose last axes are `names`, over moves that are not lookups."""
    sources = replace_lookups(model, names)
    if sources == names:
        return names, array
    size = math.prod(array.shape[-len(names) :])
    flat = array.reshape(*array.shape[: -len(names)], size)
    return sources, np.asarray(flat.take(_index_entries(model, names), axis=-1), array.dtype)


def scatter_to_lookups(model: Model, names: Names, array: Array) -> Array:
    """Return the sums over `names` of an `array` whose last axes are their `replace_lookups`."""
    sources = replace_lookups(model, names)
    if sources == names:
        return array
    indices, shape = _index_entries(model, names).ravel(), [model[name].size for name in names]
    batch_shape = array.shape[: array.ndim - len(sources)]
    terms = array.reshape(-1, len(indices))
    sums = np.zeros((len(terms), math.prod(shape)), array.dtype)
    for row_sums, row_terms in zip(sums, terms, strict=True):
        np.add.at(row_sums, indices, row_terms)
    return sums.reshape(*batch_shape, *shape)


def _index_entries(model: Model, names: Names) -> NDArray[np.intp]:
    """Return the flat index in a table over `names` at each value of their `replace_lookups`."""
    sources = replace_lookups(model, names)
    grids = np.indices([model[name].size for name in sources], sparse=True)
    values = dict(zip(sources, grids, strict=True))

    def evaluate_move(name: str) -> Any:
        move = model[name]
        if isinstance(move, Lookup):
            return move.indices[tuple(map(evaluate_move, move.dims[:-1]))]
        return values[name]

    shape = [model[name].size for name in names]
    return np.asarray(np.ravel_multi_index(tuple(map(evaluate_move, names)), shape))

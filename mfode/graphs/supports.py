"""Stars, and the forests made of them.

A *support* is a 0/1 matrix with states as rows and signals as columns, read as a bipartite
graph. A *star* is a connected graph with only one state or only one signal: a single edge,
a *synonym* (one state, several signals) or a *bottleneck* (several states, one signal).
"""

import reprlib
from collections.abc import Iterable
from math import prod
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mfode.base.reading.coercion import read_if_table
from mfode.errors import InputError
from mfode.model.game import Game, get_axes

Support: TypeAlias = NDArray[np.bool_]
SupportRows: TypeAlias = tuple[tuple[int, ...], ...]  # the hashable form that results store
ComponentIndices: TypeAlias = tuple[list[int], list[int]]
ComponentKind: TypeAlias = Literal["pair", "synonym", "bottleneck", "mixed"]


class Star(NamedTuple):
    """The indices of a star's states and signals."""

    states: tuple[int, ...]
    signals: tuple[int, ...]


def to_supports(values: ArrayLike, game: Game | None = None) -> Support:
    """Check a 0/1 array ``[..., states, signals]`` and return it as booleans."""
    shape = None if game is None else game.shape
    values = read_if_table(values, "support", get_axes(game))
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(
            f"the rows of support must be equally long, not {reprlib.repr(values)}"
        ) from None
    if array.ndim < 2 or 0 in array.shape[-2:]:
        raise InputError(
            "support must be a matrix, with states as rows and signals as columns, "
            f"not an array of shape {array.shape}"
        )
    if array.dtype != bool and not ((array == 0) | (array == 1)).all():
        invalid_entry = array[(array != 0) & (array != 1)].item(0)
        raise InputError(
            f"support must contain only 0 and 1, not {reprlib.repr(invalid_entry)}; "
            "for the support of a point x, pass x > 0"
        )
    if shape is not None and array.shape[-2:] != shape:
        rows, columns = array.shape[-2:]
        raise InputError(f"the support is {rows}x{columns}, but the game is {shape[0]}x{shape[1]}")
    return array.astype(bool, copy=False)


def to_support(values: ArrayLike, game: Game | None = None) -> Support:
    """Check one 0/1 matrix and return it as booleans."""
    support = to_supports(values, game)
    if support.ndim != 2:
        raise InputError(f"expected one support, but got an array of shape {support.shape}")
    return support


def to_tuples(support: Support) -> SupportRows:
    """Convert `support` to tuples of 0 and 1."""
    return tuple(map(tuple, support.astype(np.uint8).tolist()))


def deduplicate_supports(supports: Support) -> tuple[Support, NDArray[np.intp]]:
    """Return the distinct ``[graph, states, signals]`` supports, and each graph's index in them."""
    packed = np.packbits(supports.reshape(-1, prod(supports.shape[1:])), axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first_indices, indices = np.unique(keys, return_index=True, return_inverse=True)
    return supports[first_indices], indices


def covers_every_vertex(support: Support) -> bool:
    """Return whether each state and each signal has an edge."""
    return bool(support.any(axis=0).all() and support.any(axis=1).all())


def find_components(support: Support) -> list[ComponentIndices]:
    """Return the rows and the columns of each component that has an edge."""
    parts: dict[int, list[int]] = {}  # the rows, by the mask of their columns
    covered_mask = 0
    for row, packed in enumerate(np.packbits(support, axis=1, bitorder="little").tolist()):
        mask, rows = int.from_bytes(packed, "little"), [row]
        if mask in parts:
            parts[mask].append(row)
            continue
        if mask & covered_mask:
            for other in [other for other in parts if other & mask]:
                mask |= other
                rows += parts.pop(other)
        if mask:
            parts[mask] = rows
            covered_mask |= mask
    return sorted(zip(map(sorted, parts.values()), map(_list_set_bits, parts), strict=True))


def _list_set_bits(mask: int) -> list[int]:
    bits = []
    while mask:
        bits.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return bits


def classify_component(state_count: int, signal_count: int) -> ComponentKind:
    """Return the kind of star with these numbers of states and signals, or "mixed" if none."""
    if min(state_count, signal_count) != 1:
        return "mixed"
    return "synonym" if signal_count > 1 else "bottleneck" if state_count > 1 else "pair"


def split_into_stars(forest: Support) -> list[Star]:
    """Split a star forest into its stars."""
    signals_by_state: dict[int, list[int]] = {}
    for state, signal in np.argwhere(forest).tolist():
        signals_by_state.setdefault(state, []).append(signal)
    states_by_signals: dict[tuple[int, ...], list[int]] = {}
    for state, signals in signals_by_state.items():
        states_by_signals.setdefault(tuple(signals), []).append(state)
    return [Star(tuple(states), signals) for signals, states in states_by_signals.items()]


def build_support(stars: Iterable[Star], shape: tuple[int, int]) -> Support:
    """Build the support that consists of `stars`."""
    support = np.zeros(shape, dtype=bool)
    for star in stars:
        for state in star.states:
            for signal in star.signals:
                support[state, signal] = True
    return support

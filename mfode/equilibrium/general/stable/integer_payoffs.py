"""A model's payoff as a sum over the paths of a round, in integers."""

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.equilibrium.general.stability.gains import list_moves
from mfode.equilibrium.linear.simplex_method import Integers, to_integers
from mfode.model.contraction import contract_tables
from mfode.model.model import Model
from mfode.model.payoffs import Payoff

Mask = NDArray[np.bool_]
# For each choice in order, the options ``[urn, option]`` that may be used. An off-path urn has all.
Face = tuple[Mask, ...]

HASH_MODULUS = 2**57 - 13
MAX_ROUND_PATHS = 200_000


class SearchLimitError(Exception):
    """The search would take too long. The message is the cause, as a clause."""


def get_common_payoff(model: Model) -> Payoff:
    """Return the first player's payoff, of which the others' are positive multiples."""
    return model.payoffs[model.choices[0].name]


def compute_integer_gains(model: Model, moves: tuple[str, ...]) -> Integers:
    """Return the payoff times the chance probabilities by `moves`, scaled to integers."""
    if math.prod(model[move].size for move in moves) > MAX_ROUND_PATHS:
        raise SearchLimitError(f"its players distinguish over {MAX_ROUND_PATHS:,} paths of a round")
    ones = {choice.name: np.full(choice.shape, Fraction(1)) for choice in model.choices}
    gains = contract_tables(model, ones, moves, get_common_payoff(model))
    [integers] = to_integers([gains.ravel().tolist()])
    return np.array(integers, np.int64 if sum(integers) < 2**40 else object).reshape(gains.shape)


def hash_rows(rows: Integers) -> NDArray[np.int64]:
    """Hash each row linearly modulo `HASH_MODULUS`, so rows that sum to 0 have hashes that do.

    So no tie is missed. A false one only adds a candidate, which the exact check then drops.
    """
    hashes = rows.astype(object) @ _make_hash_coefficients(rows.shape[-1]) % HASH_MODULUS
    return hashes.astype(np.int64)


@cache
def _make_hash_coefficients(count: int) -> NDArray[Any]:
    return np.random.default_rng(0).integers(1, HASH_MODULUS, count).astype(object)


class PayoffPaths:
    """The paths with a payoff: the gain of each, and the option that each choice takes on it.

    A *vertex* is a pure strategy for some of the choices. Vertices are given by the index of the
    choice, as the options taken: ``[vertex, urn]``.
    """

    def __init__(self, model: Model) -> None:
        moves = list_moves(model.choices)
        gains = compute_integer_gains(model, moves)
        values = dict(zip(moves, np.nonzero(gains), strict=True))
        self.allowed = tuple(choice.allowed.reshape(-1, choice.size) for choice in model.choices)
        self._gains = gains[gains != 0]
        self._option_indices = [
            np.ravel_multi_index([values[move] for move in choice.dims], choice.shape)
            for choice in model.choices
        ]

    def compute_gradient(self, vertices: dict[int, NDArray[np.intp]], choice: int) -> Integers:
        """Compute G of `choice` at `vertices` of the others, ``[vertex, urn, option]``."""
        count = max(map(len, vertices.values()), default=1)
        is_taken = np.ones((count, len(self._gains)), bool)
        for other, options in vertices.items():
            if other != choice:
                urn, option = np.divmod(self._option_indices[other], self.allowed[other].shape[1])
                is_taken &= options[:, urn] == option
        total = np.zeros((count, self.allowed[choice].size), self._gains.dtype)
        vertex, path = np.nonzero(is_taken)
        np.add.at(total, (vertex, self._option_indices[choice][path]), self._gains[path])
        return total.reshape(count, *self.allowed[choice].shape)


def count_vertices(supports: dict[int, Mask]) -> int:
    """Count the pure strategies within the `supports` of some choices."""
    return math.prod(count for used in supports.values() for count in used.sum(axis=1).tolist())


def list_vertices(supports: dict[int, Mask]) -> dict[int, NDArray[np.intp]]:
    """List the pure strategies within the `supports` of some choices."""
    quotient, vertices = np.arange(count_vertices(supports)), {}
    for choice, used in supports.items():
        columns = []
        for options in map(np.flatnonzero, used):
            quotient, digit = np.divmod(quotient, len(options))
            columns.append(options[digit])
        vertices[choice] = np.column_stack(columns)
    return vertices

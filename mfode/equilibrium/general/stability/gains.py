"""G as a multilinear map on the allowed options of all choices, numbered consecutively.

Numbers belong to any ordered field, as in `double_description`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import fmpq

from mfode.equilibrium.general.best_response import PlayerGains
from mfode.equilibrium.linear.polytope import from_flint, to_flint
from mfode.model.contraction import Array, Strategies, compute_payoff_gradient, contract_tables
from mfode.model.model import Model
from mfode.model.moves import Choice

MAX_GRID_SIZE = 20_000
MAX_PATH_COUNT = 200_000
MAX_LISTED_PATH_COUNT = 2_000


class GridLimitError(Exception):
    """G is needed at too many combinations of strategies."""


class FreeOptions(NamedTuple):
    """The options of one choice whose probabilities vary.

    Attributes
    ----------
    is_fixed : array of bool
        The options of the urns that have no free option.
    unit_rows : array
        A unit vector for each free option.
    starts : array of int
        The start of each urn's `unit_rows`, counted from 1, after a start of 0 for the fixed part.
    vertex_count : int
        The number of pure strategies over the urns that have free options.
    """

    is_fixed: Array
    unit_rows: Array
    starts: Array
    vertex_count: int


class Gains(ABC):
    """The numbering of the options, and their G.

    Attributes
    ----------
    slices : list of slice
        The options of each choice.
    urn_of, choice_of : array
        The index of each option's urn, counted through all choices, and of its choice.
    """

    def __init__(self, choices: Sequence[Choice]) -> None:
        self.choices = choices
        urn_sizes = np.concatenate([choice.allowed.sum(axis=-1).ravel() for choice in choices])
        choice_sizes = [int(choice.allowed.sum()) for choice in choices]
        self.slices = [slice(*ends) for ends in pairwise(np.cumsum([0, *choice_sizes]).tolist())]
        self.urn_starts = urn_sizes.cumsum() - urn_sizes
        self.urn_of = np.repeat(range(len(urn_sizes)), urn_sizes)
        self.choice_of = np.repeat(range(len(choices)), choice_sizes)
        self._free_options: dict[tuple[int, bytes], FreeOptions] = {}

    @property
    @abstractmethod
    def has_common_interest(self) -> bool:
        """Whether all players' payoffs are positive multiples of one payoff."""

    def evaluate(self, choice: int, rows: Sequence[Array]) -> Array:
        """Compute G of `choice` at each combination of the other choices' `rows`.

        ``rows[k]`` is ``[row, option of choice k]``, and need not hold probabilities. The result
        has an axis for each choice, of length 1 for `choice`, and then one for its options.
        """
        shape = [1 if k == choice else len(each) for k, each in enumerate(rows)]
        if math.prod(shape) > MAX_GRID_SIZE:
            raise GridLimitError
        return self._contract(choice, rows).reshape(*shape, -1)

    def evaluate_point(self, point: Array) -> Array:
        """Compute G of every option at one `point`."""
        rows = [point[None, options] for options in self.slices]
        return np.concatenate([self._contract(k, rows).ravel() for k in range(len(rows))])

    @cached_property
    def matrices(self) -> list[Array]:
        """With two choices, the G of each, as ``[its option, option of the other]``."""
        rows = [self.get_free_options(k, self.choice_of == k).unit_rows for k in (0, 1)]
        return [self.evaluate(k, rows).reshape(len(rows[1 - k]), -1).T for k in (0, 1)]

    def encode_numbers(self, fractions: Array) -> Array:
        """Convert `fractions` to the numbers that `evaluate` takes."""
        return fractions

    def decode_numbers(self, values: Array) -> Array:
        """Convert the numbers that `evaluate` takes to fractions."""
        return values

    def flatten(self, strategies: Strategies) -> Array:
        """Concatenate the allowed entries of an array for each choice."""
        return np.concatenate([strategies[c.name][c.allowed] for c in self.choices])

    def unflatten(self, values: Array) -> dict[str, Array]:
        """Split a vector into an array for each choice, with 0 for forbidden options."""
        return {
            choice.name: _scatter(choice, values[options])
            for choice, options in zip(self.choices, self.slices, strict=True)
        }

    def select_urns(self, options: Array) -> Array:
        """Mark every option that shares an urn with one of the marked `options`."""
        return np.logical_or.reduceat(options, self.urn_starts)[self.urn_of]

    def get_free_options(self, choice: int, free: Array) -> FreeOptions:
        """Return the cached layout of the options of `choice` that are marked in `free`."""
        options = self.slices[choice]
        if (key := (choice, free[options].tobytes())) not in self._free_options:
            indices = np.flatnonzero(free[options])
            starts = np.flatnonzero(np.diff([-1, *self.urn_of[options][indices]], prepend=-2))
            self._free_options[key] = FreeOptions(
                ~self.select_urns(free)[options],
                (indices[:, None] == np.arange(len(free[options]))).astype(int).astype(object),
                starts,
                math.prod(np.diff(starts, append=len(indices) + 1).tolist()),
            )
        return self._free_options[key]

    def find_first_options(self, options: Array) -> Array:
        """Find for each option its urn's first marked option, or itself if none is marked."""
        indices = np.arange(len(options))
        first = np.minimum.reduceat(np.where(options, indices, len(options)), self.urn_starts)
        return np.where(self.select_urns(options), first[self.urn_of], indices)

    @abstractmethod
    def _contract(self, choice: int, rows: Sequence[Array]) -> Array: ...


class ModelGains(Gains):
    """The gains of any model, in fractions, by contraction of its tables."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.choices)
        self._model = model

    @property
    def has_common_interest(self) -> bool:
        """Whether all players' payoffs are positive multiples of one payoff."""
        return has_common_interest(self._model)

    def _contract(self, choice: int, rows: Sequence[Array]) -> Array:
        batched = [k for k, each in enumerate(rows) if k != choice and len(each) > 1]
        grid = {}
        for k, each in enumerate(self.choices):
            batch_shape = [-1 if k == other else 1 for other in batched]
            own_rows = rows[k] if k in batched else rows[k][:1]
            grid[each.name] = _scatter(each, own_rows).reshape(*batch_shape, *each.shape)
        own = self.choices[choice]
        return compute_payoff_gradient(self._model, grid, own.name)[..., own.allowed]


class PathGains(Gains):
    """Gains as sums over the paths of a round, which is faster where those can be listed.

    `options` is ``[path, choice]``, numbered within each choice. `payoffs` has the same shape, and
    includes the probabilities of chance moves.
    """

    def __init__(self, choices: Sequence[Choice], options: Array, payoffs: Array) -> None:
        super().__init__(choices)
        self._options, self._payoffs = options, payoffs

    @classmethod
    def from_players(cls, players: Sequence[PlayerGains]) -> "PathGains":
        """Make the gains of two choices from their matrices."""
        payoffs = np.stack([players[0].gains, players[1].gains.T], axis=-1)
        is_paid = payoffs.astype(bool).any(axis=-1)
        return cls([each.choice for each in players], np.argwhere(is_paid), payoffs[is_paid])

    @classmethod
    def from_tables(cls, choices: Sequence[Choice], tables: Sequence[Array]) -> "PathGains":
        """Make the gains from each choice's rational payoffs, by the moves of `list_moves`."""
        payoffs = np.stack(tables, axis=-1)
        values = np.nonzero(payoffs.astype(bool).any(axis=-1))
        by_move = dict(zip(list_moves(choices), values, strict=True))
        cells = [np.ravel_multi_index([by_move[m] for m in c.dims], c.shape) for c in choices]
        pairs = [(c.allowed.ravel(), own) for c, own in zip(choices, cells, strict=True)]
        is_allowed = np.all([allowed[own] for allowed, own in pairs], axis=0)
        options = np.column_stack([allowed.cumsum()[own] - 1 for allowed, own in pairs])
        payoffs = np.frompyfunc(to_flint, 1, 1)(payoffs[values][is_allowed].astype(object))
        return cls(choices, options[is_allowed], payoffs)

    def encode_numbers(self, fractions: Array) -> Array:
        """Convert `fractions` to flint's rationals."""
        return np.frompyfunc(to_flint, 1, 1)(fractions)

    def decode_numbers(self, values: Array) -> Array:
        """Convert flint's rationals to fractions."""
        return np.frompyfunc(from_flint, 1, 1)(values)

    @cached_property
    def has_common_interest(self) -> bool:
        """Whether all players' payoffs are positive multiples of one payoff."""
        first, *others = self._payoffs.T
        return all(are_proportional(first, other) for other in others)

    def evaluate_point(self, point: Array) -> Array:
        """Compute G of every option at one `point`."""
        options = self._options + [each.start for each in self.slices]
        is_drawn = point.astype(bool)[options]
        # A path counts for a choice if all the other choices can draw their options on it.
        paths, choices = np.nonzero(
            is_drawn.sum(1, keepdims=True) - is_drawn == len(self.slices) - 1
        )
        terms = self._payoffs[paths, choices]
        for offset in range(1, len(self.slices)):
            terms = terms * point[options[paths, (choices + offset) % len(self.slices)]]
        total = np.full(len(point), fmpq(0))
        np.add.at(total, options[paths, choices], terms)
        return total

    def _contract(self, choice: int, rows: Sequence[Array]) -> Array:
        paths, terms = np.arange(len(self._options)), self._payoffs[:, choice]
        cells, cell_count = np.zeros_like(paths), 1
        for k, own_rows in enumerate(rows):
            if k != choice:
                options = self._options[paths, k]
                row, kept = np.nonzero(own_rows.astype(bool)[:, options])
                terms = terms[kept] * own_rows[row, options[kept]]
                paths, cells = paths[kept], cells[kept] * len(own_rows) + row
                cell_count *= len(own_rows)
        total = np.full((cell_count, rows[choice].shape[1]), fmpq(0))
        np.add.at(total, (cells, self._options[paths, choice]), terms)
        return total


def list_moves(choices: Sequence[Choice]) -> tuple[str, ...]:
    """List the names of the `choices` and of the moves that they see."""
    return tuple(dict.fromkeys(move for choice in choices for move in choice.dims))


@lru_cache(maxsize=4)
def make_gains(model: Model) -> Gains:
    """Make the gains of `model`, from a list of paths if it has at most `MAX_LISTED_PATH_COUNT`."""
    moves = list_moves(model.choices)
    if math.prod(model[move].size for move in moves) > MAX_LISTED_PATH_COUNT:
        return ModelGains(model)
    ones = {choice.name: np.full(choice.shape, Fraction(1)) for choice in model.choices}
    payoffs = [model.payoffs[choice.name] for choice in model.choices]
    tables = {payoff: contract_tables(model, ones, moves, payoff) for payoff in set(payoffs)}
    return PathGains.from_tables(model.choices, [tables[payoff] for payoff in payoffs])


def are_proportional(first: Array, second: Array) -> bool:
    """Return True if two non-negative arrays are positive multiples of each other."""
    first, second = np.broadcast_arrays(first, second)
    is_paid = first != 0
    if (is_paid != (second != 0)).any():
        return False
    first, second = first[is_paid], second[is_paid]
    return bool((first * second[:1] == second * first[:1]).all())


@lru_cache(maxsize=4)
def has_common_interest(model: Model) -> bool:
    """Return True if all players' non-negative payoffs are positive multiples of one payoff.

    Up to `MAX_PATH_COUNT` paths, only the mean payoffs of allowed options are compared.
    """
    payoffs = set(model.payoffs.values())
    if len(payoffs) == 1:
        return True
    moves = list_moves(model.choices)
    if math.prod(model[move].size for move in moves) > MAX_PATH_COUNT:
        first, *others = (payoff.array(model.names, exact=True) for payoff in payoffs)
    else:
        allowed = {c.name: c.allowed * np.full(c.shape, Fraction(1)) for c in model.choices}
        first, *others = (contract_tables(model, allowed, moves, payoff) for payoff in payoffs)
    return all(are_proportional(first, other) for other in others)


def _scatter(choice: Choice, values: Array) -> Array:
    array = np.full((*values.shape[:-1], *choice.shape), values.flat[0] * 0, values.dtype)
    array[..., choice.allowed] = values
    return array

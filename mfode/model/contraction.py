"""Means over a round, given each player's strategy. Each is one contraction of the tables.

A *strategy* gives the probability of each option in each urn, ``[..., information set, option]``.
Strategies are floats, or objects: fractions, sympy expressions or polynomials. Leading axes are a
batch. The model's tables use the same type, so exact strategies give exact means.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.errors import LimitError
from mfode.model.lookups import (
    gather_at_lookups,
    list_random_moves,
    replace_lookups,
    scatter_to_lookups,
)
from mfode.model.model import Model
from mfode.model.payoffs import Payoff

Array = NDArray[Any]
Strategies = Mapping[str, Array]
Names = tuple[str, ...]

MAX_PARTIAL_SUMS = 10**8
_MAX_DENOMINATOR_BITS = 2048


def normalise_weights(weights: Strategies) -> dict[str, Array]:
    """Return each urn's `weights` divided by their sum."""
    return {name: urns / urns.sum(axis=-1, keepdims=True) for name, urns in weights.items()}


def compute_expected_payoff(
    model: Model, strategies: Strategies, payoff: Payoff | None = None
) -> Any:
    """Return U, the mean of `payoff`, which defaults to the model's."""
    return contract_tables(model, strategies, (), payoff or model.payoff)[()]


def compute_payoff_gradient(
    model: Model, strategies: Strategies, choice: str, payoff: Payoff | None = None
) -> Array:
    """Return G = ∂U/∂σ: each urn's reach probability times each option's expected payoff.

    `payoff` defaults to that of the player of `choice`.
    """
    return contract_tables(
        model, strategies, model[choice].dims, payoff or model.payoffs[choice], choice
    )


def compute_joint_distribution(model: Model, strategies: Strategies, moves: Sequence[str]) -> Array:
    """Return the probability of each combination of the values of `moves`."""
    return contract_tables(model, strategies, tuple(moves))


def contract_tables(
    model: Model,
    strategies: Strategies,
    output_moves: Names,
    payoff: Payoff | None = None,
    excluded_choice: str | None = None,
) -> Array:
    """Multiply `payoff` by the moves' probabilities, and sum out all but `output_moves`.

    The probabilities of `excluded_choice` are omitted from the product.
    """
    exact = any(array.dtype == object for array in strategies.values())
    model_tables = [
        *(move.probabilities for move in list_random_moves(model)),
        *(payoff.factors if payoff else ()),
    ]
    tables: list[Any] = [
        (table.moves, table.exact if exact else table.floats) for table in model_tables
    ]
    for choice in model.choices:
        strategy = strategies[choice.name]
        if choice.name == excluded_choice:
            strategy = np.ones(strategy.shape, strategy.dtype)
        tables.append((choice.dims, strategy))
    kept_moves = replace_lookups(model, output_moves)
    tables = [gather_at_lookups(model, *table) for table in tables]
    for choice in model.choices if exact else ():
        if choice.name not in (*kept_moves, excluded_choice):
            tables = _drop_unused_values(tables, choice.name, strategies[choice.name])
    # Integers multiply many times faster than fractions.
    denominators = [_find_common_denominator(array) for _, array in tables] if exact else [None]
    if all(denominators):
        tables = [
            (t[0], _compute_numerators(t[1], denominator))
            for t, denominator in zip(tables, denominators, strict=True)
        ]
    move_indices = {name: k for k, name in enumerate(model.names)}
    sizes = tuple((move.name, move.size) for move in model.moves)

    def build_subscripts(names: Names) -> list[Any]:
        return [..., *(move_indices[name] for name in names)]

    for pair, names in plan_contraction(tuple(names for names, _ in tables), kept_moves, sizes):
        operand_tables = [tables.pop(index) for index in pair]
        summed_moves = tuple(
            dict.fromkeys(n for dims, _ in operand_tables for n in dims if n not in names)
        )
        if (
            summed_moves
            and exact
            and (multiply := _find_matrix_product(array for _, array in operand_tables))
        ):
            result = _contract_as_matrices(multiply, operand_tables, names, summed_moves)
        else:
            operands: Any = [
                part for dims, array in operand_tables for part in (array, build_subscripts(dims))
            ]
            result = np.asarray(
                np.einsum(*operands, build_subscripts(names)), operand_tables[0][1].dtype
            )
        tables.append((names, result))
    total: Any = scatter_to_lookups(model, output_moves, tables[0][1])
    return (
        np.asarray(total * Fraction(1, math.prod(filter(None, denominators))))
        if all(denominators)
        else total
    )


def _drop_unused_values(tables: list[Any], move: str, strategy: Array) -> list[Any]:
    """Return `tables` without the values of `move` that have probability 0 in `strategy`."""
    used_indices = np.flatnonzero(strategy.astype(bool).reshape(-1, strategy.shape[-1]).any(axis=0))
    if len(used_indices) in (0, strategy.shape[-1]):
        return tables
    return [
        (
            names,
            array.take(used_indices, names.index(move) - len(names)) if move in names else array,
        )
        for names, array in tables
    ]


def _find_matrix_product(arrays: Iterable[Array]) -> Callable[[Array, Array], Array] | None:
    """Return the entries' own `matrix_product`, or else that for sympy entries, or None."""
    entry_types = {type(entry) for array in arrays if array.dtype == object for entry in array.flat}
    for entry_type in entry_types:
        if hasattr(entry_type, "matrix_product"):
            return entry_type.matrix_product
    has_sympy = any(hasattr(entry_type, "is_Add") for entry_type in entry_types)
    return _multiply_sympy_matrices if has_sympy else None


def _contract_as_matrices(
    multiply: Callable[[Array, Array], Array], tables: list[Any], names: Names, summed_moves: Names
) -> Array:
    """Contract one or two `tables`, with one matrix product for each shared index."""
    order, aligned = names + summed_moves, []
    for dims, array in [*tables, ((), np.ones((), object))][:2]:
        array = array[(..., *[None] * (len(order) - len(dims)))]
        destination_axes = [order.index(name) - len(order) for name in dict.fromkeys(dims + order)]
        aligned.append(np.moveaxis(array, range(-len(order), 0), destination_axes))
    broadcast_shape = np.broadcast_shapes(*(array.shape for array in aligned))
    shape = broadcast_shape[: -len(summed_moves)]
    summed_shape = broadcast_shape[-len(summed_moves) :]
    left, right = (a.reshape((1,) * (len(broadcast_shape) - a.ndim) + a.shape) for a in aligned)
    # The axes that both have come first, then the left's own, and then the right's.
    kinds = [(right.shape[k] == 1) + 2 * (left.shape[k] == 1) for k in range(len(shape))]
    axes = np.argsort(kinds, kind="stable").tolist()
    shared_size = math.prod(size for size, kind in zip(shape, kinds, strict=True) if kind == 0)
    left, right = (
        np.broadcast_to(array, array.shape[: len(shape)] + summed_shape)
        .transpose(*axes, *range(len(shape), len(broadcast_shape)))
        .reshape(shared_size, -1, math.prod(summed_shape))
        for array in (left, right)
    )
    products = np.array([multiply(a, b.T) for a, b in zip(left, right, strict=True)], object)
    return products.reshape([shape[axis] for axis in axes]).transpose(np.argsort(axes))


def _multiply_sympy_matrices(left: Array, right: Array) -> Array:
    """Return ``left @ right``, avoiding sympy's sort of each product and each partial sum."""
    from sympy import Add, Mul, S, sympify

    def split_coefficient(entry: Any) -> tuple[Any, Any]:
        return sympify(entry).as_coeff_Mul(rational=True)

    def multiply_terms(first: Any, second: Any, is_sorted_later: bool) -> Any:
        (a, x), (b, y) = (first, second) if first[1] is S.One else (second, first)
        if is_sorted_later and x is S.One and y.is_Mul:
            return Mul(a if b is S.One else a * b, y, evaluate=False)
        return (a * x) * (b * y)

    def compute_inner_product(row: Any, column: Any) -> Any:
        pairs = [(f, s) for f, s in zip(row, column, strict=True) if f[0] and s[0]]
        return Add(*[multiply_terms(*pair, len(pairs) > 2) for pair in pairs])

    rows, columns = (
        [list(map(split_coefficient, line)) for line in matrix] for matrix in (left, right.T)
    )
    return np.array(
        [[compute_inner_product(row, column) for column in columns] for row in rows], object
    )


def _find_common_denominator(array: Array) -> int | None:
    """Return the common denominator, or None if it is too long or an entry is not rational."""
    if array.dtype != object or not {Fraction, int}.issuperset(map(type, array.flat)):
        return None
    common_denominator = 1
    for denominator in {entry.denominator for entry in array.flat}:
        common_denominator = math.lcm(common_denominator, denominator)
        if common_denominator.bit_length() > _MAX_DENOMINATOR_BITS:
            return None
    return common_denominator


def _compute_numerators(array: Array, denominator: Any) -> Array:
    numerators = [entry.numerator * (denominator // entry.denominator) for entry in array.flat]
    return np.array(numerators, object).reshape(array.shape)


def count_gradient_multiplications(model: Model, choice: str, payoff: Payoff) -> int:
    """Estimate the number of multiplications in `compute_payoff_gradient` at one point."""
    axes = [move.dims for move in list_random_moves(model)]
    axes += [factor.moves for factor in payoff.factors] + [choice.dims for choice in model.choices]
    tables = [replace_lookups(model, names) for names in axes]
    output_moves = replace_lookups(model, model[choice].dims)
    sizes, count = tuple((move.name, move.size) for move in model.moves), 0
    for pair, names in plan_contraction(tuple(tables), output_moves, sizes):
        joined_moves = {name for index in pair for name in tables.pop(index)}
        count += math.prod(model[name].size for name in joined_moves)
        tables.append(names)
    return count


@lru_cache(maxsize=1024)
def plan_contraction(
    tables: tuple[Names, ...], output_moves: Names, sizes: tuple[tuple[str, int], ...]
) -> tuple[tuple[tuple[int, ...], Names], ...]:
    """Return steps that each pop two tables, and append their product over the given moves.

    numpy chooses the order. A move is summed out once no other table has it.
    """
    size_of, index_of = dict(sizes), {name: index for index, (name, _) in enumerate(sizes)}
    operands: list[Any] = []
    for names in tables:
        shape = [size_of[name] for name in names]
        operands += [np.broadcast_to(0, shape), [index_of[name] for name in names]]
    output = [index_of[name] for name in output_moves]
    path = np.einsum_path(*operands, output, optimize=("greedy", MAX_PARTIAL_SUMS))[0][1:]
    remaining, steps = list(tables), []
    for group in path:
        # numpy leaves several tables in one group if pairing them saves no operations.
        indices = sorted(group, reverse=True)
        while len(indices) > 1:
            pair = tuple(indices[:2])
            joined_moves = dict.fromkeys(name for index in pair for name in remaining.pop(index))
            required_moves = set(output_moves).union(*remaining)
            result = tuple(name for name in joined_moves if name in required_moves)
            if math.prod(size_of[name] for name in result) > MAX_PARTIAL_SUMS:
                raise LimitError(
                    f"a mean over this model's rounds needs over {MAX_PARTIAL_SUMS:,} partial "
                    "sums: reduce the number of moves in each move's `sees`"
                )
            indices[:2] = [len(remaining)]
            remaining.append(result)
            steps.append((pair, result))
    return (*steps, ((0,), output_moves))

"""Contractions in the order that numpy plans, against one direct sum."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from mfode import Game, LimitError, models
from mfode.model.contraction import (
    compute_expected_payoff,
    compute_joint_distribution,
    normalise_weights,
    plan_contraction,
)
from mfode.model.model import MAX_MOVES


@pytest.mark.parametrize("seed", range(20))
def test_plan_contracts_pairs_to_direct_sum(seed):
    generator, names = np.random.default_rng(seed), "abcde"
    size_of = dict(zip(names, generator.integers(1, 4, 5).tolist(), strict=True))
    dims = [
        (*(seen for seen in names[:index] if generator.random() < 0.4), name)
        for index, name in enumerate(names)
    ]
    output_moves = tuple(name for name in names if generator.random() < seed / 19)
    arrays = [generator.random([size_of[name] for name in table_dims]) for table_dims in dims]

    def compute_sum_product(tables, output):
        subscripts = (
            ",".join("".join(table_dims) for table_dims, _ in tables) + "->" + "".join(output)
        )
        return np.einsum(subscripts, *(array for _, array in tables))

    tables = list(zip(dims, arrays, strict=True))
    expected = compute_sum_product(tables, output_moves)
    for pair, output in plan_contraction(tuple(dims), output_moves, tuple(size_of.items())):
        assert len(pair) <= 2
        tables.append((output, compute_sum_product([tables.pop(index) for index in pair], output)))
    ((_, result),) = tables
    np.testing.assert_allclose(result, expected, rtol=1e-12)


def test_plan_over_partial_sum_limit_raises():
    names = "abcdef"
    with pytest.raises(LimitError, match="partial sums"):
        plan_contraction(
            tuple(itertools.combinations(names, 2)), (), tuple((n, 500) for n in names)
        )


@pytest.mark.parametrize("length", [2, MAX_MOVES - 1])
def test_chain_with_uniform_strategies_has_exact_payoff(length):
    model = models.chain(length=length)
    weights = {choice.name: np.full(choice.shape, Fraction(1)) for choice in model.choices}
    assert len(model.moves) == length + 1
    assert compute_expected_payoff(model, normalise_weights(weights)) == Fraction(
        1, model.moves[0].size
    )


def test_joint_distribution_of_all_moves_is_product():
    model = Game(2, 3, prior=[0.25, 0.75]).model
    strategies = normalise_weights({choice.name: np.ones(choice.shape) for choice in model.choices})
    expected = np.broadcast_to(np.array([0.25, 0.75])[:, None, None] / 6, (2, 3, 2))
    np.testing.assert_allclose(compute_joint_distribution(model, strategies, model.names), expected)

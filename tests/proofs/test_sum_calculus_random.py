"""Seeded random sums, each built twice: in the calculus, and as plain Python loops."""

import random
from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import pytest

from mfode import proofs
from mfode.proofs import Sum, V, any_prior, evaluate, prove, same, weighted, x
from mfode.proofs.calculus.expansion import Expander, form_to_expression

INDICES = proofs.state_indices("i k m") + proofs.signal_indices("j l n")
SHAPES = [(1, 1), (2, 1), (1, 3), (2, 3), (3, 2), (4, 4)]


def compute_mass(urn, indices, index_values):
    chosen = {index.side: index_values[index] for index in indices}
    return np.sum(urn[chosen.get("state", slice(None)), chosen.get("signal", slice(None))])


def build_random_factor(rng, scope, family):
    """Return a factor, its value as a function of (urn, w, indices), and an equivalent form."""
    states, signals = ([i for i in scope if i.side == side] for side in ("state", "signal"))
    kind = rng.choice(["entry", "entry", "marginal", "pole", "weight", "indicator"])
    first = rng.choice(scope)
    if kind == "indicator":
        second = rng.choice([index for index in scope if index.side == first.side])
        return (
            same(first, second),
            lambda urn, w, index_values: int(index_values[first] == index_values[second]),
            1 - proofs.different(second, first),
        )
    has_edge = kind in ("entry", "weight") and states and signals
    indices = (rng.choice(states), rng.choice(signals)) if has_edge else (first,)
    if kind == "weight" and has_edge:
        weight = proofs.w[indices]
        return (
            weight,
            lambda urn, w, index_values: w[index_values[indices[0]], index_values[indices[1]]],
            weight**2 / weight,
        )
    shift = rng.choice([0, 1, 2]) if kind == "pole" else 0
    exponent = rng.choice([-1, -2] if kind == "pole" else [1, 1, 2])
    (spare_state,), (spare_signal,) = proofs.state_indices("a"), proofs.signal_indices("b")
    if has_edge:
        expanded = Sum(same(spare_state, indices[0]) * family[spare_state, indices[1]], spare_state)
    else:
        other = spare_signal if first.side == "state" else spare_state
        expanded = Sum(family[first, other], other)

    def compute_value(urn, w, index_values):
        total = urn.sum() if family is x else 1
        return (compute_mass(urn, indices, index_values) / total + shift) ** exponent

    return (family[indices] + shift) ** exponent, compute_value, (expanded + shift) ** exponent


def build_random_sum(rng, family):
    scope = rng.sample(INDICES, rng.randint(1, 3))
    factors = [build_random_factor(rng, scope, family) for _ in range(rng.randint(1, 4))]
    coefficient = Fraction(rng.choice([-3, -1, 1, 2]), rng.choice([1, 2]))
    written, rewritten = coefficient, coefficient
    for factor, _, _ in factors:
        written *= factor
    for _, _, factor in reversed(factors):
        rewritten *= factor
    for index in scope:
        rewritten = Sum(rewritten, index)

    def compute_value(urn, w):
        total = 0
        for choice in product(*(range(urn.shape[index.side == "signal"]) for index in scope)):
            term = coefficient
            for _, factor_value, _ in factors:
                term *= factor_value(urn, w, dict(zip(scope, choice, strict=True)))
            total += term
        return total

    return Sum(written, *scope), compute_value, rewritten


def build_random_matrix(rng, shape):
    entries = [Fraction(rng.randint(1, 30)) for _ in range(shape[0] * shape[1])]
    return np.array(entries).reshape(shape)


def to_normal_form(expression):
    return form_to_expression(Expander(expression).reduce(expression))


@pytest.mark.parametrize("seed", range(60))
def test_true_identities_are_proved_and_normal_forms_keep_their_values(seed):
    rng = random.Random(seed)
    (a, value_a, same_a), (b, value_b, same_b) = (
        build_random_sum(rng, rng.choice([x, V])) for _ in "ab"
    )
    assert prove(a * b + a, same_a * (1 + same_b)).holds
    reduced = to_normal_form(same_a * (1 + same_b))
    for shape in SHAPES[:5]:
        urn, w = build_random_matrix(rng, shape), build_random_matrix(rng, shape)
        assert evaluate(reduced, {"V": urn, "w": w}) == value_a(urn, w) * (1 + value_b(urn, w))


def test_random_pairs_are_proved_exactly_when_their_values_agree():
    rng = random.Random(1)
    points = [
        (build_random_matrix(rng, shape), build_random_matrix(rng, shape)) for shape in SHAPES
    ]
    sums = [build_random_sum(rng, x) for _ in range(150)]
    # Sorting by value makes neighbours of the sums that are equal, or nearly so.
    sums = sorted(
        ([compute_value(*point) for point in points], position, written, compute_value)
        for position, (written, compute_value, _) in enumerate(sums)
    )
    verdicts = []
    for (values, _, left, evaluate_left), (others, _, right, evaluate_right) in pairwise(sums):
        proof = prove(left, right)
        verdicts.append(proof.verdict)
        assert proof.verdict == ("proved" if values == others else "refuted")
        if not proof.holds:
            urn = np.array(proof.counterexample["V"], dtype=object) * Fraction(1)
            w = np.array(proof.counterexample.get("w", urn), dtype=object)
            assert evaluate_left(urn, w) != evaluate_right(urn, w)
    assert verdicts.count("proved") > 5 and verdicts.count("refuted") > 100


@pytest.mark.parametrize("seed", range(25))
def test_expected_change_matches_enumerated_round(seed):
    rng = random.Random(seed)
    expression, compute_value, _ = build_random_sum(rng, rng.choice([x, V]))
    reduced = to_normal_form(any_prior.expected_change(expression))
    for shape in [(1, 2), (3, 2)]:
        urn, w, prior = (build_random_matrix(rng, size) for size in (shape, shape, (shape[0], 1)))
        prior = prior.ravel() / prior.sum()
        change = 0
        for i, j in np.ndindex(shape):
            after = urn.copy()
            after[i, j] += 1
            probability = prior[i] * urn[i, j] / urn[i].sum() * urn[i, j] / urn[:, j].sum()
            change += probability * (compute_value(after, w) - compute_value(urn, w))
        assert evaluate(reduced, {"V": urn, "w": w, "pi": prior}) == change


@pytest.mark.parametrize("seed", range(25))
def test_rate_matches_finite_difference(seed):
    rng = random.Random(seed)
    expression, compute_value, _ = build_random_sum(rng, x)
    urn, w = build_random_matrix(rng, (2, 3)), build_random_matrix(rng, (2, 3))
    point, step = urn / urn.sum(), Fraction(1, 10**40)
    fitness = w * point / np.outer(point.sum(axis=1), point.sum(axis=0))
    flow = point * (fitness - (point * fitness).sum())
    slope = (compute_value(point + step * flow, w) - compute_value(point, w)) / step
    rate = evaluate(to_normal_form(weighted.rate(expression)), {"V": urn, "w": w})
    assert abs(rate - slope) < 1e-20

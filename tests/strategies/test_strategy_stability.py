"""Nash, NSS and ESS, against Definitions 6.1 to 6.3 applied to every pure strategy.

The payoff is bilinear, so pure replies are enough to test each definition.
"""

from collections import Counter
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

from mfode import Game, InputError
from mfode.strategies import classify_strategy, payoff, symmetric_payoff

SCALE = 60  # a common denominator of all the probabilities drawn here


@cache
def list_pure_matrices(rows, columns):
    return np.eye(columns, dtype=int)[np.array(list(product(range(columns), repeat=rows)))]


def classify_by_definition(P, Q, w):
    """Return the Nash, NSS and ESS verdicts for integer P, Q (times SCALE) and w."""
    senders, receivers = (SCALE * list_pure_matrices(*matrix.shape) for matrix in (P, Q))
    resident = np.einsum("ij,ij,ji", w, P, Q)
    as_sender = np.einsum("ij,sij,ji->s", w, senders, Q)
    as_receiver = np.einsum("ij,ij,rji->r", w, P, receivers)
    if as_sender.max() + as_receiver.max() > 2 * resident:
        return False, False, False
    senders, receivers = senders[as_sender == resident], receivers[as_receiver == resident]
    mutant_payoffs = np.einsum("ij,sij,rji->sr", w, senders, receivers)
    is_resident = np.outer((senders == P).all(axis=(1, 2)), (receivers == Q).all(axis=(1, 2)))
    return True, (mutant_payoffs <= resident).all(), (mutant_payoffs < resident)[~is_resident].all()


def sample_rows(allowed, rng):
    """Draw each row on a random subset of `allowed`, uniformly or not."""
    matrix = np.zeros(allowed.shape, dtype=int)
    for row, options in zip(matrix, allowed, strict=True):
        options = np.flatnonzero(options)
        chosen = rng.permutation(options)[: rng.integers(1, len(options) + 2)]
        row[chosen] = SCALE // len(chosen)
        if len(chosen) > 1 and rng.random() < 0.3:
            row[chosen[:2]] += (5, -5)
    return matrix


def generate_cases(seed, count):
    """Yield strategies a few best replies away from random ones, so that many are Nash."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        shape = rng.choice([1, 2, 3, 3, 4], size=2)
        w = np.ones(shape, dtype=int) * rng.integers(1, 3, [(1, 1), (shape[0], 1), shape][seed % 3])
        P, Q = sample_rows(w > 0, rng), sample_rows(w.T > 0, rng)
        if rng.random() < 0.25:
            blocks = rng.integers(2, size=(shape[0], 1)) == rng.integers(2, size=shape[1])
            if blocks.any(axis=0).all() and blocks.any(axis=1).all():
                P, Q = (SCALE * A // A.sum(axis=1, keepdims=True) for A in (blocks, blocks.T))
                w = np.where(blocks, 2, w) if seed == 2 else w
        for _ in range(rng.integers(3)):
            P = sample_rows(w * Q.T == (w * Q.T).max(axis=1, keepdims=True), rng)
            Q = sample_rows((w * P == (w * P).max(axis=0)).T, rng)
        yield P, Q, w


def check_witness(verdict):
    resident, game = verdict.strategy, verdict.game
    mutant = verdict.invader or verdict.neutral_mutant
    assert (mutant is None) == verdict.evolutionarily_stable
    assert (verdict.invader is None) == verdict.neutrally_stable
    assert (verdict.better_reply is None) == verdict.nash
    if mutant is not None:
        against_resident = symmetric_payoff(mutant, resident, game) - verdict.payoff
        against_itself = payoff(*mutant, game) - verdict.payoff
        assert against_resident == 0 if verdict.nash else against_resident > 0
        if verdict.nash:
            assert against_itself == 0 if verdict.neutrally_stable else against_itself > 0
        assert (mutant.P != resident.P).any() or (mutant.Q != resident.Q).any()


def get_verdicts(verdict):
    return verdict.nash, verdict.neutrally_stable, verdict.evolutionarily_stable


@pytest.mark.parametrize("seed", range(3), ids=["paper", "nonuniform prior", "unequal rewards"])
def test_random_strategies_match_definitions(seed):
    case_counts = Counter()
    for P, Q, w in generate_cases(seed, 2000):
        if seed == 1:
            game = Game(*w.shape, prior=[Fraction(int(k), int(w[:, 0].sum())) for k in w[:, 0]])
        else:
            game = Game(*w.shape, reward=w)
        expected = classify_by_definition(P, Q, w)
        verdict = classify_strategy(P * Fraction(1, SCALE), Q * Fraction(1, SCALE), game)
        assert get_verdicts(verdict) == expected
        assert verdict.tolerance == 0
        check_witness(verdict)
        assert get_verdicts(classify_strategy(P / SCALE, Q / SCALE, game)) == expected
        has_zero_column = not (P.any(axis=0).all() and Q.any(axis=0).all())
        case_counts[sum(map(int, expected)), has_zero_column] += 1
    assert min(case_counts[level, zero] for level in range(3) for zero in (False, True)) >= 5
    assert case_counts[3, False] >= 50


def test_counterexample_to_printed_proposition_6_2_is_neutrally_stable():
    verdict = classify_strategy([[1, 0, 0], [0, 1, 0]], [[1, 0], [0, 1], ["1/2", "1/2"]])
    assert get_verdicts(verdict) == (True, True, False)


def test_signalling_system_is_evolutionarily_stable():
    P = np.eye(4, dtype=int)[[2, 0, 3, 1]]
    verdict = classify_strategy(P, P.T)
    assert get_verdicts(verdict) == (True, True, True)
    assert verdict.payoff == 4 and isinstance(verdict.payoff, Fraction)


def test_pooling_on_more_probable_state_is_neutrally_stable():
    P, Q = [["1/2", "1/2"]] * 2, [[1, 0], [1, 0]]
    verdict = classify_strategy(P, Q, Game(2, 2, prior=[0.9, 0.1]))
    assert get_verdicts(verdict) == (True, True, False)
    assert verdict.payoff == Fraction(9, 5)
    assert get_verdicts(classify_strategy(P, Q)) == (True, False, False)


def test_invader_that_only_separates_pair_is_found():
    """Check that unequal rewards allow an invader though no state and signal gain by joining."""
    P, Q = [[1, 0], [1, 0]], [["1/2", "1/2"], [1, 0]]
    verdict = classify_strategy(P, Q, Game(2, 2, reward=[[2, 1], [2, 1]]))
    assert get_verdicts(verdict) == (True, False, False)
    assert "separates state 1 from signal 1" in verdict.reason
    check_witness(verdict)


def test_exact_input_detects_tiny_difference():
    epsilon = Fraction(1, 10**30)
    half = [[Fraction(1, 2)] * 2] * 2
    assert not classify_strategy([[half[0][0] + epsilon, half[0][0] - epsilon], half[0]], half).nash


@pytest.mark.parametrize("cell_type", [float, str, Decimal])
@pytest.mark.parametrize(
    ("rows", "tolerance"),
    [
        (["0.333 0.333 0.333"] * 3, 0.0009),
        (["0.33 0.33 0.33"] * 3, 0.009),
        (["0.334 0.333 0.333", "0.333 0.334 0.333", "0.333 0.333 0.334"], 0.0009),
        (["0.33333333 0.33333333 0.33333333"] * 3, 1e-8),
        (["0.3333333333333 0.3333333333333 0.3333333333333"] * 3, 1e-8),
    ],
)
def test_rounded_thirds_are_nash_within_inferred_tolerance(rows, tolerance, cell_type):
    matrix = [[cell_type(cell) for cell in row.split()] for row in rows]
    verdict = classify_strategy(matrix, matrix)
    assert get_verdicts(verdict) == (True, False, False)
    assert verdict.tolerance == pytest.approx(tolerance)
    assert f"within {tolerance:g}" in str(verdict)


def test_rounded_ties_in_weighted_game_are_nash():
    P, Q = [[0.333, 0.667], [0.667, 0.333]], [[0.333, 0.667], [0.667, 0.333]]
    game = Game(2, 2, reward=[[2, 1], [1, 2]])
    assert classify_strategy(P, Q, game).nash
    assert not classify_strategy(P, Q, game, tolerance=0).nash


@pytest.mark.parametrize("step", [0.1, 0.01, 0.002, 2e-6])
def test_difference_beyond_rounding_is_not_a_tie(step):
    P = [[round(0.5 + step, 6), round(0.5 - step, 6)], [0.5, 0.5]]
    assert not classify_strategy(P, np.full((2, 2), 0.5)).nash


def test_choice_justified_by_entry_below_tolerance_is_nash():
    game = Game(2, 2, reward=[[99, 1], [1, 99]])
    P = Q = [["1/100", "99/100"], ["99/100", "1/100"]]
    assert classify_strategy(P, Q, game).nash
    P = [[0.03, 0.97], [0.97, 0.03]]
    assert classify_strategy(P, Q, game, tolerance=0.02).nash
    assert not classify_strategy(P, Q, game, tolerance=0.005).nash


def test_float32_and_explicit_tolerance_are_respected():
    thirds = np.full((3, 3), 1 / 3, dtype=np.float32)
    assert classify_strategy(thirds, thirds).nash
    near_identity = [[0.9999, 0.0001], [0.0001, 0.9999]]
    assert not classify_strategy(near_identity, near_identity).nash
    assert classify_strategy(near_identity, near_identity, tolerance=0.001).evolutionarily_stable


@pytest.mark.parametrize(
    ("P", "Q", "message"),
    [
        ([[1, 0, 0], [0, 1, 0]], [[1, 0, 0], [0, 1, 0]], "signals by acts"),
        ([[1, 0], [1]], np.eye(2), "equally long"),
        ([[0.5, 0.4], [0, 1]], np.eye(2), "sums to 0.9"),
        (np.eye(2), [[1, 1], [0, 0]], "transposing"),
        ([[3, 1], [0, 1]], np.eye(2), "counts"),
        ([[2, -1], [0, 1]], [[1, 0], [0, 1]], "negative"),
        ([[np.nan, 1], [0, 1]], np.eye(2), "finite"),
        ([["a", 1], [0, 1]], np.eye(2), "must be a number"),
        (None, None, "matrix"),
    ],
)
def test_invalid_strategy_raises(P, Q, message):
    with pytest.raises(InputError, match=message):
        classify_strategy(P, Q)


def test_html_escapes_state_names():
    verdict = classify_strategy([[1, 0], [0, 1]], [[0, 1], [1, 0]], Game(["<b>", "snake"], 2))
    assert "State <b> sends signal 1, but signal 2 earns more" in str(verdict)
    assert "<b>" not in verdict._repr_html_()


@pytest.mark.parametrize("first_row", [(0.996, 0.004), ("249/250", "1/250")])
def test_each_matrix_has_its_own_tolerance(first_row):
    P = [[1, 0, 0], [0, 0.33, 0.67]]
    assert classify_strategy(P, [[1, 0], [0, 1], [0, 1]]).nash
    assert not classify_strategy(P, [first_row, [0, 1], [0, 1]]).nash


@pytest.mark.parametrize("game", [None, Game(2, 2), Game(["snake", "hawk"], ["caw", "hiss"])])
def test_receiver_is_aligned_to_sender_by_name(game):
    P = pd.DataFrame([[1, 0], [0, 1]], index=["hawk", "snake"], columns=["caw", "hiss"])
    Q = pd.DataFrame([[0, 1], [1, 0]], index=["hiss", "caw"], columns=["hawk", "snake"])
    assert classify_strategy(P, Q, game).evolutionarily_stable

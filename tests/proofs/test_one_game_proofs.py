import random
from fractions import Fraction

import numpy as np
import pytest
import sympy

from mfode import Game, InputError, LimitError, mean_field
from mfode.proofs import check_submartingale, expected_increment, polynomial_field, prove_game
from mfode.proofs.game_identities import _URN_IDENTITIES, decide_identities
from mfode.proofs.polynomial_field import PolynomialField
from mfode.proofs.rational import Derivation, Ring

UNEQUAL_REWARD_GAME = Game(2, 1, prior=["2/3", "1/3"], reward=[[1], [3]])


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (4, 1), (2, 2), (3, 3), (6, 4), (8, 8)])
def test_paper_identities_hold_at_each_size(shape):
    proofs = prove_game(Game(*shape))
    assert all(proof.holds and proof.evidence == "this size" for proof in proofs)
    assert {"(9)", "(13)", "(14)", "(16)", "Lemma 2.1", "Lemma 4.2"} <= {
        proof.id for proof in proofs
    }


def test_weighted_game_omits_inapplicable_statements():
    equal_reward_proofs = prove_game(Game(3, 2, prior=[0.5, 0.3, 0.2], reward="5/2"))
    unequal_reward_proofs = prove_game(Game(2, 3, prior=[0.9, 0.1], reward=[[1, 2, 3], [7, 5, 4]]))
    assert all(proof.holds for proof in equal_reward_proofs + unequal_reward_proofs)
    assert "Theorem 2.1" in {proof.id for proof in equal_reward_proofs}
    assert "Lemma 4.2" not in {proof.id for proof in equal_reward_proofs}
    assert not {"Theorem 2.1", "(16)", "(3)", "(5)"} & {proof.id for proof in unequal_reward_proofs}


def test_urn_identities_are_refuted_with_unequal_rewards():
    proofs = decide_identities(
        _URN_IDENTITIES, PolynomialField(UNEQUAL_REWARD_GAME, on_simplex=False)
    )
    assert {proof.verdict for proof in proofs} == {"refuted"}


@pytest.mark.parametrize(
    "mutation",
    [{}, {"coefficient": 2}, {"exponent": 4}, {"sign": 1}, {"index": 1}],
    ids=lambda mutation: "".join(mutation) or "none",
)
def test_mutated_p_is_rejected(mutation):
    form = {"coefficient": 1, "exponent": 2, "sign": -1, "index": 0} | mutation
    field = PolynomialField(Game(2, 3, prior=[0.7, 0.3]), on_simplex=True)
    x, fitness = field.x, field.fitness
    p = field.sum_all(
        form["coefficient"]
        * x[e]
        * x[f]
        / field.vertices[position - form["index"]].mass
        * (fitness[e] + form["sign"] * fitness[f]) ** form["exponent"]
        for position, vertex in enumerate(field.vertices)
        for e in vertex.edges
        for f in vertex.edges
        if e < f
    )
    assert (field.rate(field.H) - p).is_zero() == (not mutation)


def test_every_claim_fails_if_the_definition_of_h_changes(monkeypatch):
    def compute_mutated_gain(entry, state_mass, signal_mass, weight):
        return weight * entry**3 / state_mass / signal_mass

    monkeypatch.setattr(polynomial_field, "compute_entry_gain", compute_mutated_gain)
    still_true = {proof.id for proof in prove_game(Game(2, 2)) if proof.holds}
    # These two hold for any replicator equation.
    assert still_true == {"(6)", "Mutual information"}


@pytest.mark.parametrize("seed", range(15))
def test_rational_arithmetic_agrees_with_sympy(seed):
    ring, symbols = Ring(3), sympy.symbols("a b c")

    def build(variables):
        rng = random.Random(seed)
        pick = lambda: rng.choice(variables)  # noqa: E731
        return sum(
            (pick() - 2 * pick()) / (pick() + pick() + rng.randint(0, 1)) ** rng.randint(1, 2)
            for _ in range(3)
        )

    def from_sympy(expression):
        top, bottom = (
            sympy.lambdify(symbols, part) for part in sympy.fraction(sympy.cancel(expression))
        )
        return ring.convert(top(*ring.variables)) / ring.convert(bottom(*ring.variables))

    function, expression = build(ring.variables), build(symbols)
    assert (function - from_sympy(expression)).is_zero()
    assert not (function - from_sympy(expression + symbols[0] / 10**30)).is_zero()
    slope = Derivation(ring, [ring.variables[1]])(function)
    assert (slope - from_sympy(expression.diff(symbols[0]) * symbols[1])).is_zero()


def test_zero_at_generic_point_is_not_an_identity():
    ring = Ring(2)
    assert not (ring.variables[0] - int(ring.generic_point[0])).is_zero()


def test_large_game_raises_limit_error():
    with pytest.raises(LimitError, match="all sizes"):
        prove_game(Game(40, 40))
    with pytest.raises(LimitError):
        expected_increment(Game(200, 200))


def enumerate_drift(game, urn):
    potential, urn = mean_field(game).exact.H, np.array(urn, dtype=object) * Fraction(1)
    drift = 0
    for i, j in np.ndindex(game.shape):
        after = urn.copy()
        after[i, j] += game.reward[i][j]
        probability = game.prior[i] * urn[i, j] ** 2 / urn[i].sum() / urn[:, j].sum()
        drift += probability * (potential(after / after.sum()) - potential(urn / urn.sum()))
    return drift


def test_drift_matches_enumeration():
    assert expected_increment(UNEQUAL_REWARD_GAME) == Fraction(-1, 270)
    assert expected_increment(Game(2, 2)) == Fraction(1, 72)
    game = Game(2, 3, prior=[0.9, 0.1], reward=[[1, "1/2", 3], [7, 5, 4]])
    urn = [[2, 9, 1], [Fraction(1, 3), 4, 4]]
    assert expected_increment(game, urn) == enumerate_drift(game, urn)
    with pytest.raises(InputError, match="positive"):
        expected_increment(game, [[1, 1, 1], [0, 1, 1]])


def test_submartingale_is_not_proved_with_unequal_rewards():
    assert check_submartingale(Game(40, 2, reward=3)).holds
    assert check_submartingale(UNEQUAL_REWARD_GAME).counterexample == {
        "V": ((1,), (1,)),
        "drift": Fraction(-1, 270),
    }
    for reward in ([[1, 2], [3, 40]], [[1, 1], [1, "1.001"]], [[2, 1], [1, 2]]):
        game = Game(2, 2, prior=[0.9, 0.1], reward=reward)
        proof = check_submartingale(game)
        assert not proof.holds
        if proof.verdict == "refuted":
            assert enumerate_drift(game, proof.counterexample["V"]) < 0
    assert check_submartingale(Game(1, 2, reward=[[1, 2]])).verdict == "undecided"

"""Results with symbols: their stated assumptions, and the error if those are unsatisfiable."""

import html
import json

import numpy as np
import pytest
import sympy
from scipy.optimize import linprog
from sympy import Rational

import mfode
from mfode import Game, InputError, models
from mfode.model.assumptions import find_assumptions
from mfode.model.inequalities import find_conflict
from mfode.proofs import prove_game
from mfode.rules import BushMosteller, RothErev, Rule

a, b, c, p = sympy.symbols("a b c p")
positive = sympy.Symbol("q", positive=True)
UNIFORM = [["1/2", "1/2"], ["1/2", "1/2"]]
POINT = {"signal": UNIFORM, "act": UNIFORM}


def make_model(*payoffs, **settings):
    rows = [[1, *payoffs], [0] * len(payoffs) + [1]]
    return models.sender_receiver(rows, 2, **settings)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (make_model(2), []),
        (make_model(c), ["c > 0"]),
        (make_model(c - 2, 7 - 2 * c, c), ["c > 2", "c < 7/2"]),
        (make_model(-c), ["c < 0"]),
        (make_model(c**2 + 1, sympy.exp(c)), []),
        (make_model(1 - positive), ["q > 0", "q < 1"]),
        (make_model(a - b, b - 5000), ["b > 5000", "a - b > 0"]),
        (make_model(a * b - 1, 1 - a), ["a < 1", "a*b - 1 > 0"]),
        (
            make_model(c - 3, 3 + Rational(1, 10**20) - c),
            ["c > 3", f"c < {3 + Rational(1, 10**20)}"],
        ),
        (make_model(2, prior=[p, 1 - p]), ["p > 0", "p < 1"]),
        (make_model(2).with_initial(a), ["a > 0"]),
        (models.costly_signal(cost=c), ["c < 4"]),
        (Game(2, 2, prior=[p, 1 - p], reward=a), ["a > 0", "p > 0", "p < 1"]),
    ],
)
def test_assumptions_are_listed(source, expected):
    assert find_assumptions(source).to_list() == expected


@pytest.mark.parametrize(
    "source",
    [
        models.sender_receiver([[1, c], [-c, 1]], 2),
        models.sender_receiver([[1, c - 2], [1 - c, 1]], 2),
        models.sender_receiver([[1, p - 1], [0, 1]], 2, prior=[p, 1 - p]),
        models.sender_receiver([[1, c], [0, 1]], 2, sender_payoff=[[1, -c], [0, 1]]),
        models.sender_receiver([[a - b, b - c], [c - a, 1]], 2),
        models.sender_receiver([[a * b - 1, 1 - 2 * a * b], [0, 1]], 2),
        models.sender_receiver([[c**2 - 2, 1 - c**2], [a - c, 1]], 2),
        models.sender_receiver([[1, c - c**2 - 1], [0, 1]], 2),
        models.sender_receiver([[1, c], [0, 1]], 2).with_initial(-c),
        Game(2, 2, prior=[p, 1 - p], reward=p - 1),
    ],
)
def test_unsatisfiable_assumptions_raise(source):
    point = UNIFORM if isinstance(source, Game) else POINT
    for call in (
        mfode.verify,
        mfode.mean_field,
        lambda source: mfode.check_lyapunov(source, 1, "roth-erev:forgetting=0.1"),
        lambda source: mfode.classify(point, source),
    ):
        with pytest.raises(InputError, match=r"there is no value of"):
            call(source)


@pytest.mark.parametrize(
    "payoffs",
    [
        (a * b - 1, 1 - a, 1 - b, a),  # no solution
        (a - 10**30, 10**30 + 1 - a, b - a),  # solutions that floats cannot represent
    ],
)
def test_undecided_conditions_are_assumed_without_error(payoffs):
    assert "a search found none" in str(mfode.mean_field(make_model(*payoffs)).assumptions)


def test_conflicts_of_linear_systems_agree_with_linear_programming():
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(30):
        rows, is_strict = rng.integers(-2, 3, (5, 4)), rng.random(5) < 0.7
        system = list(zip(sympy.Matrix(rows) @ sympy.Matrix([a, b, c, 1]), is_strict, strict=True))
        # Maximise the margin by which the strict inequalities hold.
        bounds = [(None, None)] * 3 + [(0, 1)]
        result = linprog([0, 0, 0, -1], np.c_[-rows[:, :3], is_strict], rows[:, 3], bounds=bounds)
        expected = not result.success or result.fun > -1e-9
        assert bool(find_conflict(system, list(range(5)))) == expected
        verdicts.add(expected)
    assert verdicts == {True, False}


def test_spectrum_states_the_assumptions():
    spectrum = mfode.equilibrium.spectrum([[p, 0], [0, 1 - p]], Game(2, 2, prior=[p, 1 - p]))
    assert list(spectrum) == [-2] * 4
    for text in (str(spectrum), repr(spectrum), html.unescape(spectrum._repr_html_())):
        assert "-2 (×4). It is assumed that p > 0 and p < 1." in text


def test_error_names_only_the_conflicting_entries():
    with pytest.raises(
        InputError, match="which the payoff c - 2 is positive and the payoff 1 - c is"
    ):
        mfode.verify(make_model(c, c - 2, 1 - c, a))


def test_every_verdict_format_states_the_assumptions():
    model, sentence = models.sender_receiver([[1, c], [c, 1]], 2), "It is assumed that c > 0."
    ledger, field = mfode.verify(model), mfode.mean_field(model)
    check = mfode.check_lyapunov(model, field.H)
    assert ledger and check
    assert json.loads(ledger.to_json())["assumptions"] == ["c > 0"]
    assert all(row.detail.count(sentence) == 1 for row in ledger)
    for result in (
        ledger.summary,
        ledger["Rate"].summary,
        field,
        check,
        mfode.classify(POINT, model),
    ):
        assert sentence in str(result)
    for result in (ledger, field, check, *(row.proofs[0] for row in ledger[:4])):
        assert "It is assumed that c" in result.to_latex()
    assert "assumed" not in repr(mfode.verify(model.subs({c: 2}), claims="Mean step"))


def test_symbolic_game_states_the_assumptions():
    game, sentence = Game(2, 2, prior=[p, 1 - p]), "It is assumed that p > 0 and p < 1."
    ledger = mfode.verify(game, claims="(9)")
    assert sentence in ledger.summary
    assert json.loads(ledger.to_json())["assumptions"] == ["p > 0", "p < 1"]
    assert {proof.steps[0].text for proof in prove_game(game)} == {sentence}
    assert "It is assumed that p" in mfode.mean_field(game).to_latex()
    assert sentence in str(mfode.classify([[p, 0], [0, 1 - p]], game))


def test_symbolic_point_entries_add_assumptions():
    assert mfode.classify([[a, 1 - a], [0, 0]]).assumptions.to_list() == ["a > 0", "a < 1"]
    with pytest.raises(InputError, match="no value of a for which"):
        mfode.classify([[a - 2, 1 - a], [0, 3]])


def test_rule_adds_its_own_assumptions():
    def list_assumptions(model, rule):
        return mfode.mean_field(model, rule).assumptions.to_list()

    assert list_assumptions(Game(2, 2), RothErev(power=a)) == ["a > 0"]
    assert list_assumptions(make_model(c), BushMosteller(rate=0.1))[:2] == ["c > 0", "c <= 10"]
    with pytest.raises(InputError, match="no value of c"):
        list_assumptions(make_model(c, c - 20), BushMosteller(rate=0.1))
    with pytest.raises(InputError, match="no value of c"):
        list_assumptions(make_model(c), RothErev(power=-c))


def test_negative_weight_raises_despite_symbolic_payoff():
    class Taxed(Rule):
        def update(self, urn, play):
            urn[play.choice] += play.payoff - 1

    field = mfode.mean_field(models.sender_receiver([[2, c], [c, 2]], 2), Taxed())
    assert field.assumptions.to_list() == ["c > 0", "no round makes a weight negative"]
    with pytest.raises(InputError, match="can make a weight negative"):
        mfode.mean_field(models.sender_receiver([[2, c], [0, 2]], 2), Taxed())

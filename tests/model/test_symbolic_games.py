"""A prior, a reward or an initial weight of a `Game` may be a sympy symbol."""

import pickle

import pytest
import sympy

import mfode
from mfode import Game, InputError
from mfode.proofs import prove_game
from mfode.proofs.polynomial_field import PolynomialField

p, a = sympy.symbols("p a")
GAME = Game(2, 2, prior=[p, 1 - p], reward=[[a, 0.1], [1, 1 / 3]])
SUBSTITUTION = {p: "3/4", "a": 2}


def test_subs_returns_numeric_game():
    expected = Game(2, 2, prior=[0.75, 0.25], reward=[[2, "1/10"], [1, "1/3"]])
    assert GAME.subs(SUBSTITUTION) == expected
    assert GAME.model.subs(SUBSTITUTION) == expected.model
    assert GAME.subs({a: 2}).symbols == {p}
    assert pickle.loads(pickle.dumps(GAME)) == GAME
    assert str(Game(2, 2, prior=[p, 1 - p])) == "2×2 game with prior (p, 1 - p)"


def test_symbolic_field_matches_numeric_after_substitution():
    field, at_numbers = mfode.mean_field(GAME), mfode.mean_field(GAME.subs(SUBSTITUTION))
    numbers = {p: sympy.Rational(3, 4), a: 2}
    assert sympy.cancel(field.H.subs(numbers) - at_numbers.H) == 0
    x = [["1/2", "1/4"], ["1/8", "1/8"]]
    jacobian = sympy.Matrix(field.exact.jacobian(x)).subs(numbers)
    assert jacobian == sympy.Matrix(at_numbers.exact.jacobian(x))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Game(2, 2, prior=[p, p]), r"sums to 2\*p"),
        (lambda: Game(2, 2, reward=-sympy.Symbol("r", positive=True)), "must be positive"),
        (lambda: GAME.subs({p: 2}), "must be positive"),
        (lambda: GAME.subs({"q": 2}), "no symbol q"),
    ],
)
def test_invalid_symbols_raise(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("game", [GAME, Game(2, 2, prior=[p, 1 - p], reward=a)])
def test_identities_are_proved_for_symbolic_game(game):
    proofs, at_numbers = prove_game(game), prove_game(game.subs(SUBSTITUTION))
    assert [proof.id for proof in proofs] == [proof.id for proof in at_numbers]
    assert {proof.verdict for proof in proofs} == {"proved"}
    assert mfode.verify(game).ok


def test_identity_true_at_one_value_only_is_not_proved():
    field = PolynomialField(Game(2, 2, prior=[p, 1 - p]), on_simplex=True)
    assert not (field.H - field.sum_all(field.x[e] * field.y[e] for e in field.edges)).is_zero()


@pytest.mark.parametrize("source", [GAME, GAME.model])
@pytest.mark.parametrize(
    "operation",
    [
        lambda source: mfode.simulate(source, 10),
        lambda source: mfode.flow(source, times=1),
        mfode.ode.basins,
    ],
)
def test_numeric_operation_error_names_free_symbols(source, operation):
    with pytest.raises(InputError, match=r"a number for a, p: use \.subs"):
        operation(source)


def test_rule_power_accepts_symbol():
    rule = mfode.rules.RothErev(power=a)
    assert rule.subs({a: "1/2"}) == mfode.rules.RothErev(power=0.5)
    assert a in mfode.mean_field(Game(2, 2), rule).H.free_symbols
    with pytest.raises(InputError, match=r"a number for a: use \.subs"):
        mfode.simulate(Game(2, 2), 10, rule=rule)
    with pytest.raises(InputError, match="forgetting must be a number"):
        mfode.rules.RothErev(forgetting=a)

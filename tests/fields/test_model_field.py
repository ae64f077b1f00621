"""A model's field against the direct sum over all paths, and against differentiation."""

import math
from fractions import Fraction

import numba
import numpy as np
import pytest
import sympy

import mfode
from mfode import Chance, Choice, Game, InputError, Model, models, rules
from mfode.errors import NoFieldError
from tests.fields.path_sums import compute_reference_mean_step, flatten_allowed, sample_point


def build_irregular_model():
    """Build a model with noise, unequal payoffs, forbidden options and a choice with one urn."""
    state = Chance("state", 2, ["1/3", "2/3"])
    mood = Choice("mood", 2)
    sent = Choice(
        "sent",
        3,
        [state],
        [[1, 1, 0], [1, 1, 1]],
        lambda state, sent, act: (2 - sent) * act + state,
    )
    received = Chance("received", 2, [["9/10", "1/10"], ["1/5", "4/5"], ["1/2", "1/2"]], [sent])
    act = Choice("act", 2, [received, mood])
    return Model(
        [state, mood, sent, received, act], lambda state, act, mood: (state == act) * (1 + mood)
    )


@numba.njit
def compute_share(urn, choice):
    return urn[choice] / sum(urn)


class Surprise(rules.Rule):
    def update(self, urn, play):
        urn[play.choice] += play.payoff**2 * (1 - compute_share(urn, play.choice)) ** 2


class SinglePayoffRule(rules.Rule):
    def update(self, urn, play):
        if play.payoff == 2:
            urn[play.choice] += 0.5


class Trembling(rules.RothErev):
    def chances(self, urn, out):
        scaled = np.zeros(len(urn), dtype=np.float64)
        scaled[:] = urn / urn.max()
        out[:] = np.sqrt(scaled**4) / np.sum(scaled**2) + 0.1


class Averaging(rules.Rule):
    sharpness: float = 0.5
    speed: float = 0.01

    def update(self, urn, play):
        urn[play.choice] += self.speed * (play.payoff - urn[play.choice])

    def chances(self, urn, out):
        for c in range(len(urn)):
            out[c] = math.exp(self.sharpness * (urn[c] - max(urn)))


def get_proportional_intensities(w):
    return w


def compute_additive_step(w, drawn, payoff):
    return drawn * payoff


def compute_punished_step(w, drawn, payoff):
    return payoff * (drawn - w) if payoff else ((1 - drawn) / Fraction(len(w) - 1) - w) / 2


def compute_softmax_intensities(w):
    return np.array([sympy.exp(sympy.Rational(weight) / 2) for weight in w])


CASES = [
    (None, "growth", get_proportional_intensities, compute_additive_step),
    (
        rules.RothErev(forgetting=0.01),
        "forgetting",
        get_proportional_intensities,
        compute_additive_step,
    ),
    (rules.RothErev(power=2), "growth", lambda w: w**2, compute_additive_step),
    (rules.BushMosteller(0.1, 0.05), "steps", get_proportional_intensities, compute_punished_step),
    (
        Surprise(),
        "growth",
        get_proportional_intensities,
        lambda w, drawn, payoff: drawn * payoff**2 * (1 - w / w.sum()) ** 2,
    ),
    (
        SinglePayoffRule(),
        "growth",
        get_proportional_intensities,
        lambda w, drawn, payoff: drawn * Fraction(int(payoff == 2), 2),
    ),
    (Trembling(), "growth", lambda w: w**2 / (w**2).sum() + Fraction(1, 10), compute_additive_step),
    (rules.Softmax(2), "steps", compute_softmax_intensities, compute_additive_step),
    (
        Averaging(),
        "steps",
        compute_softmax_intensities,
        lambda w, drawn, payoff: drawn * (payoff - w),
    ),
]


@pytest.mark.parametrize(("rule", "kind", "get_intensities", "step"), CASES)
def test_field_matches_direct_sum_over_paths(rule, kind, get_intensities, step):
    model = build_irregular_model()
    field, x = mfode.mean_field(model, rule), sample_point(model)
    expected = flatten_allowed(model, compute_reference_mean_step(model, x, get_intensities, step))
    expected = expected if kind == "steps" else expected - flatten_allowed(model, x)
    assert field.time.kind == kind
    if get_intensities is not compute_softmax_intensities:
        assert list(flatten_allowed(model, field.exact.F(x))) == list(expected)
        substitution = dict(
            zip(field.variables, map(sympy.Rational, flatten_allowed(model, x)), strict=True)
        )
        assert [
            expression.xreplace(substitution) for expression in flatten_allowed(model, field.F)
        ] == list(expected)
    assert flatten_allowed(model, field.numeric.F(x)) == pytest.approx(
        expected.astype(float), abs=1e-14
    )


@pytest.mark.parametrize("rule", [case[0] for case in CASES])
def test_jacobian_and_p_match_finite_differences(rule):
    model = build_irregular_model()
    field, x = mfode.mean_field(model, rule), sample_point(model, 1)
    size, numeric = len(field.variables), field.numeric
    perturbations = {
        name: 1e-6 * (k == np.arange(size).reshape(-1, *[1] * k.ndim))
        for name, k in field.drift.coordinates.items()
    }
    up, down = ({n: x[n].astype(float) + sign * perturbations[n] for n in x} for sign in (1, -1))
    slopes = (
        flatten_allowed(model, numeric.F(up)) - flatten_allowed(model, numeric.F(down))
    ).T / 2e-6
    assert numeric.jacobian(x) == pytest.approx(slopes, abs=1e-6)
    assert numeric.jacobian(up)[0] == pytest.approx(slopes, abs=1e-2)
    gradient = (numeric.H(up) - numeric.H(down)) / 2e-6
    assert numeric.p(x) == pytest.approx(gradient @ flatten_allowed(model, numeric.F(x)), abs=1e-7)


def test_symbolic_jacobian_and_p_are_exact_derivatives():
    model = models.costly_signal()
    field, x = mfode.mean_field(model), sample_point(model)
    substitution = dict(
        zip(field.variables, map(sympy.Rational, flatten_allowed(model, x)), strict=True)
    )
    F = sympy.Matrix(flatten_allowed(model, field.F))
    expected = F.jacobian(field.variables).xreplace(substitution)
    assert (
        field.jacobian.xreplace(substitution) == expected == sympy.Matrix(field.exact.jacobian(x))
    )
    rate = (sympy.Matrix([field.H]).jacobian(field.variables) * F)[0].xreplace(substitution)
    assert field.p.xreplace(substitution) == rate == field.exact.p(x)


def test_bush_mosteller_gives_replicator_equation():
    field = mfode.mean_field(Game(2, 2), rules.BushMosteller(rate=0.03))
    P, Q = field.x["signal"], field.x["act"]
    on_simplex = {A[k, 1]: 1 - A[k, 0] for A in (P, Q) for k in (0, 1)}
    replicator = P[0, 0] * (Q[0, 0] - P[0, 0] * Q[0, 0] - P[0, 1] * Q[1, 0]) / 2
    assert sympy.cancel((field.F["signal"][0, 0] - replicator).xreplace(on_simplex)) == 0
    assert (field.time.parameter, field.time.rate) == ("rate", sympy.Rational(3, 100))


@pytest.mark.parametrize("n", [2, 3])
def test_power_rule_has_eigenvalue_two_alpha_minus_one(n):
    uniform = dict.fromkeys(("signal", "act"), np.full((n, n), Fraction(1, n**3)))
    matrix = mfode.mean_field(Game(n, n), rules.RothErev(power=0.7)).numeric.jacobian(uniform)
    assert np.linalg.eigvals(matrix).real.max() == pytest.approx(0.4)
    alpha = sympy.Symbol("alpha", positive=True)
    field = mfode.mean_field(Game(n, n), rules.RothErev(power=alpha))
    matrix = sympy.Matrix(field.exact.jacobian(uniform)).applyfunc(sympy.simplify)
    mode = sympy.Matrix([n * (i == j) - 1 for i in range(n) for j in range(n)] * 2)
    assert (matrix * mode - (2 * alpha - 1) * mode).expand().is_zero_matrix


def make_rule(update):
    return type("CustomRule", (rules.Rule,), {"update": update})()


def make_additive_rule(amount):
    def update(self, urn, play):
        urn[play.choice] += amount(urn, play)

    return make_rule(update)


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (rules.RothErev(punishment=0.5), "branches on a weight"),
        (rules.WinStayLoseInaction(), "no step is small"),
        (rules.WinStayLoseRandomise(), "no step is small"),
        (make_additive_rule(lambda urn, play: play.payoff / play.round), "number of the round"),
        (
            make_additive_rule(lambda urn, play: play.payoff * (play.round % 2 == 0)),
            "number of the round",
        ),
        (make_additive_rule(lambda urn, play: play.memory[0] == 0), "memory"),
        (make_additive_rule(lambda urn, play: play.memory[play.choice]), "memory"),
        (
            make_additive_rule(lambda urn, play: urn[play.choice] == max(urn)),
            "branches on a weight",
        ),
        (
            make_additive_rule(lambda urn, play: play.choice == np.argmax(urn)),
            "branches on a weight",
        ),
        (make_additive_rule(lambda urn, play: abs(urn[0] - urn[1])), "branches on a weight"),
        (make_additive_rule(lambda urn, play: 1 if play.success else -2), "negative"),
    ],
)
def test_rule_without_smooth_field_raises_with_reason(rule, reason):
    with pytest.raises(NoFieldError, match=reason):
        mfode.mean_field(Game(2, 2), rule)


def cap_payoff_in_try(urn, play):
    try:
        return play.payoff if urn[play.choice] < 9 else 0
    except Exception:
        return 0


@pytest.mark.parametrize(
    ("amount", "reason"),
    [
        (lambda urn, play: np.random.random(), "draws random numbers"),
        (lambda urn, play: 0 if ~play.success else 1, "uses ~"),
        (lambda urn, play: sum(0 if ~won else 1 for won in [play.success]), "uses ~"),
        (cap_payoff_in_try, "has a `try`"),
    ],
)
def test_untraceable_rule_raises(amount, reason):
    with pytest.raises(InputError, match=reason):
        mfode.mean_field(Game(2, 2), make_additive_rule(amount))


def test_model_symbols_are_preserved_in_field():
    cost = sympy.Symbol("c")
    model = models.costly_signal(cost)
    x, field = sample_point(model), mfode.mean_field(model)
    expected = mfode.mean_field(model.subs({cost: "3/2"})).exact.F(x)["signal"][1, 0]
    assert field.exact.F(x)["signal"][1, 0].subs(cost, sympy.Rational(3, 2)) == expected
    with pytest.raises(InputError, match=r"number for c: use \.subs"):
        field.numeric.F(x)


def test_enforced_payoff_bound_keeps_symbolic_field_smooth():
    reward = sympy.Symbol("r")
    scaled, plain = (mfode.mean_field(Game(2, 2, reward=r), "bush-mosteller") for r in (reward, 1))
    assert scaled.time == plain.time
    assert sympy.cancel(scaled.F["act"][0, 0] - reward * plain.F["act"][0, 0]) == 0


def test_game_model_field_matches_papers_field_after_rescaling():
    game = Game(3, 2, prior=["1/2", "1/3", "1/6"], reward=[[1, 2], [3, 1], [1, 1]])
    x = sample_point(game.model)["signal"]
    x, paper = x / x.sum(), mfode.mean_field(game).exact
    steps = mfode.mean_field(game.model).exact.F({"signal": x, "act": x.T})["signal"] + x
    assert (3 * steps - x * paper.H(x) == paper.F(x)).all()


@pytest.mark.parametrize(
    ("point", "message"),
    [
        (np.ones((2, 2)), "dictionary with an array for each of signal, act"),
        ({"signal": np.ones((2, 3)), "act": np.ones((2, 2))}, "shape"),
        ({"signal": np.ones((3, 2, 2)), "act": np.ones((4, 2, 2))}, "batches"),
    ],
)
def test_invalid_point_raises(point, message):
    with pytest.raises(InputError, match=message):
        mfode.mean_field(models.costly_signal()).numeric.F(point)


def test_field_text_describes_monotonicity_and_time():
    assert "never falls" in str(mfode.mean_field(models.two_senders()))
    assert "never falls" not in str(mfode.mean_field(models.costly_signal()))
    assert "log rounds" in repr(mfode.mean_field(models.chain()))
    assert "Var" in mfode.mean_field(models.chain()).to_latex()


def test_error_names_negative_payoff_only_if_it_is_the_cause():
    model = models.costly_signal(cost=5)
    with pytest.raises(InputError, match="negative payoff, such as -1 for signal, it branches"):
        mfode.mean_field(model)
    with pytest.raises(InputError, match="field: one round replaces"):
        mfode.mean_field(model, rules.WinStayLoseInaction())

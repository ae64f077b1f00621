"""`classify` and `find_rest_points` for a model."""

import json
from fractions import Fraction

import numpy as np
import pytest

import mfode
from mfode import Choice, Game, InputError, Model, classify, models
from mfode.cli.app import run
from mfode.equilibrium import find_rest_points
from mfode.rules import RothErev

UNIFORM, IDENTITY = [["1/2", "1/2"]] * 2, [[1, 0], [0, 1]]
MODEL_2X2 = Game(2, 2).model


def test_uniform_chain_point_is_saddle_without_positive_eigenvalue():
    verdict = classify({"signal1": UNIFORM, "signal2": UNIFORM, "act": UNIFORM}, models.chain())
    assert (verdict.in_gamma, verdict.nash, verdict.stable) == (True, True, False)
    assert (verdict.stability, max(verdict.eigenvalues)) == ("unstable", 0)


def test_hybrid_equilibrium_is_neutral():
    point = {"signal": [[1, 0], [0.5, 0.5]], "act": [[0.5, 0.5], [0, 1]]}
    verdict = classify(point, models.costly_signal())
    assert (verdict.stability, verdict.stable) == ("neutral", False)
    assert [complex(z) for z in verdict.eigenvalues] == [0.25j, -0.25j, -1 / 9, *[-1] * 5]


def test_rest_point_with_better_unused_option_is_not_nash():
    verdict = classify({"signal": IDENTITY, "act": [[1, 0], [1, 0]]}, MODEL_2X2)
    assert (verdict.in_gamma, verdict.nash, verdict.stable) == (True, False, False)
    assert "act 2 gains more than act 1" in verdict.reason


@pytest.mark.parametrize(("corner", "stability"), [(2, "unstable"), (1, "neutral"), (0, "neutral")])
def test_tie_is_decided_at_second_order(corner, stability):
    model = Model([Choice("one", 2), Choice("two", 2)], [[1, 1], [1, corner]])
    assert classify({"one": [1, 0], "two": [1, 0]}, model).stability == stability


def test_eigenvalues_match_mean_field_jacobian():
    model = models.logic()
    point = mfode.equilibria(model, stable=True)[0].point
    gradient = mfode.model.contraction.compute_payoff_gradient
    x = {name: (own * gradient(model, point, name)).astype(float) for name, own in point.items()}
    expected = np.linalg.eigvals(mfode.mean_field(model).numeric.jacobian(x))
    assert sorted(map(float, classify(x, model).eigenvalues)) == pytest.approx(
        sorted(expected.real)
    )


def test_rounded_probabilities_get_tolerance_of_last_digit():
    model, thirds = Game(3, 3).model, [[0.333, 0.333, 0.334]] * 3
    uniform = classify({"signal": thirds, "act": thirds[:1] + [[0.334, 0.333, 0.333]] * 2}, model)
    assert (uniform.in_gamma, uniform.tolerance, uniform.H) == (True, 0.0009, Fraction(1, 3))
    off = {"signal": [[0.4, 0.3, 0.3], *thirds[1:]], "act": [[0.301, 0.4, 0.299]] * 3}
    assert classify(off, model).in_gamma is False


def test_counts_without_tolerance_are_exact():
    urns = {"signal": [[9000, 1], [2, 8000]], "act": [[9000, 2], [1, 8000]]}
    assert classify(urns, MODEL_2X2).in_gamma is False
    assert classify(urns, MODEL_2X2, tolerance=0.001).stable


def test_irrational_rest_point_is_found_numerically():
    payoff = np.zeros((2, 2, 2), int)
    payoff[0, 0, 0], payoff[1, 1, 1] = 1, 2
    model = Model([Choice(name, 2) for name in "abc"], payoff)
    share = 2 - 2**0.5
    verdict = classify({name: [share, 1 - share] for name in "abc"}, model)
    assert (verdict.in_gamma, verdict.is_numerical, verdict.stable) == (True, True, False)


@pytest.mark.parametrize("power", [0.25, 0.8, 2])
def test_uniform_point_under_power_has_known_leading_eigenvalue(power):
    verdict = classify({"signal": UNIFORM, "act": UNIFORM}, MODEL_2X2, rule=RothErev(power=power))
    assert verdict.eigenvalues[0] == pytest.approx(2 * power - 1)
    assert (verdict.stable, verdict.is_numerical) == (power < 0.5, True)
    system = classify({"signal": IDENTITY, "act": IDENTITY}, MODEL_2X2, rule=RothErev(power=power))
    assert system.stable == (power > 0.5)


def test_forgetting_and_bush_mosteller_have_known_eigenvalues():
    point = {"signal": IDENTITY, "act": IDENTITY}
    assert classify(point, MODEL_2X2, rule=RothErev(forgetting=0.01)).eigenvalues == (-1,) * 8
    assert classify(point, MODEL_2X2, rule="bush-mosteller").eigenvalues == pytest.approx(
        [-0.5] * 4
    )


@pytest.mark.parametrize(("power", "payoff"), [(0.4, 0.5), (0.8, 1)])
def test_search_finds_stable_point_and_reports_numerical_method(power, payoff):
    rule = RothErev(power=power)
    found = find_rest_points(MODEL_2X2, rule, starts=30)
    assert [point.H for point in found if point.stable] == pytest.approx([payoff])
    assert "Numerical search" in str(found)
    for velocity in mfode.mean_field(MODEL_2X2, rule).numeric.F(found[0].x).values():
        assert velocity == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize(
    ("point", "options", "message"),
    [
        ({"signal": IDENTITY}, {}, "an array for each of signal, act"),
        ({"signal": IDENTITY, "act": [[1, 0, 0]] * 2}, {}, "shape"),
        ({"signal": IDENTITY, "act": [[2, -1], [0, 1]]}, {}, "negative"),
        ({"signal": IDENTITY, "act": [[np.nan, 1], [0, 1]]}, {}, "finite"),
        ({"signal": IDENTITY, "act": [IDENTITY, IDENTITY]}, {}, "one point at a time"),
        ({"signal": IDENTITY, "act": IDENTITY}, {"rule": "softmax"}, "add forgetting"),
    ],
)
def test_invalid_point_raises_input_error(point, options, message):
    with pytest.raises(InputError, match=message):
        classify(point, MODEL_2X2, **options)


def test_command_reads_one_file_per_choice(tmp_path, capsys):
    sender, receiver = tmp_path / "sender.csv", tmp_path / "receiver.csv"
    sender.write_text("state,free,costly\nlow,0.5,0.5\nhigh,0,1\n")
    receiver.write_text("1/2,1/2\n0,1\n")
    run(["classify", str(sender), str(receiver), "--model", "costly-signal", "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert (printed["stability"], printed["tolerance"]) == ("neutral", 0)


def test_off_path_urns_that_gain_under_full_support_are_unstable():
    model = models.sender_receiver([[2, 0, 0], [0, 1, 0]], 2)
    verdict = classify({"signal": [[1, 0], [1, 0]], "act": [[1, 0, 0], [0, 0, 1]]}, model)
    assert (verdict.nash, verdict.stability) == (True, "unstable")


@pytest.mark.parametrize("rule", [None, RothErev(power=2), "bush-mosteller"])
def test_zero_payoff_urn_with_better_unused_option_is_unstable_rest_point(rule):
    verdict = classify({"signal": IDENTITY, "act": IDENTITY[::-1]}, MODEL_2X2, rule=rule)
    assert (verdict.in_gamma, verdict.nash, verdict.stability) == (True, False, "unstable")

"""An urn with one option leaves a rule's mean field smooth."""

import numpy as np
import pytest

import mfode
from mfode import Chance, Choice, Game, InputError, Model
from mfode.rules import Play, Rule


class Renormalised(Rule):
    rate: float = 0.01

    def holds_chances(self):
        return True

    def update(self, urn, play):
        urn[play.choice] += self.rate * play.payoff
        urn /= sum(urn)


class Multiplicative(Renormalised):
    def update(self, urn, play):
        if play.success:
            urn[play.choice] *= 1 + self.rate
            urn /= sum(urn)


MODEL_WITH_FORBIDDEN_OPTION = Game(2, 2).model.with_initial({"signal": [[1, 0], [1, 1]]})


@pytest.mark.parametrize("rule", [Renormalised(), Multiplicative()])
def test_field_matches_mean_step_over_paths(rule):
    point = {"signal": np.array([[1, 0], [0.3, 0.7]]), "act": np.array([[0.6, 0.4], [0.2, 0.8]])}
    expected = {name: np.zeros((2, 2)) for name in point}
    for state, signal, act in np.ndindex(2, 2, 2):
        probability = point["signal"][state, signal] * point["act"][signal, act] / 2
        for name, row, choice in (("signal", state, signal), ("act", signal, act)):
            urn = point[name][row].copy()
            rule.update(urn, Play(choice, float(state == act), state == act, 1, True, np.zeros(2)))
            expected[name][row] += probability * (urn - point[name][row])
    field = mfode.mean_field(MODEL_WITH_FORBIDDEN_OPTION, rule).numeric.F(point)
    for name in point:
        np.testing.assert_allclose(field[name], expected[name], atol=1e-14)


@pytest.mark.parametrize(
    "rule",
    [Renormalised(), Multiplicative(), "bush-mosteller", "softmax", "roth-erev:power=2", None],
)
def test_choice_with_one_value_does_not_change_the_other_urns(rule):
    state = Chance("state", 2)
    act = Choice("act", 2, sees=[state])
    point = {"act": np.array([[0.6, 0.4], [0.2, 0.8]])}
    plain, padded = (
        mfode.mean_field(Model([state, *moves], lambda state, act: state == act), rule)
        for moves in ([act], [Choice("only", 1), act])
    )
    assert padded.time == plain.time
    extended = point | {"only": np.ones(1)}
    np.testing.assert_allclose(padded.numeric.F(extended)["act"], plain.numeric.F(point)["act"])
    jacobian = padded.numeric.jacobian(extended)
    np.testing.assert_allclose(jacobian[1:, 1:], plain.numeric.jacobian(point), atol=1e-12)


def test_rule_that_replaces_weights_raises():
    with pytest.raises(InputError, match="no smooth mean field"):
        mfode.mean_field(MODEL_WITH_FORBIDDEN_OPTION, "win-stay-lose-inaction")

"""The optimisations that a user's rule gets from its declared traits, and their validation."""

from fractions import Fraction
from functools import cached_property, wraps

import numpy as np
import pytest

import mfode
from mfode import InputError, rules
from mfode.model.payoffs import Payoff
from mfode.model.tables import NumberTable
from mfode.process import GameProcess
from mfode.process.state import Tally
from mfode.rules.closure_snapshot import rebinds_argument
from mfode.rules.fingerprint import compute_rule_identity
from mfode.rules.traits import get_traits, uses_memory

GAME = mfode.Game(3, 11)


def make_rule(trait_names, base=rules.Rule, **methods):
    return type("Declared", (base,), methods | dict.fromkeys(trait_names, lambda self: True))()


def add_payoff(self, urn, play):
    urn[play.choice] += play.payoff


def add_share_of_payoff(self, urn, play):
    urn[play.choice] += play.payoff / urn.sum()


def reinforce_neighbour(self, urn, play):
    urn[play.choice - 1] += play.payoff


def move_towards_win(self, urn, play):
    for option in range(len(urn)):
        urn[option] += 0.25 * play.payoff * ((option == play.choice) - urn[option])


def count_wins(self, urn, play):
    play.memory[0] += play.success


def add_tremble(self, urn, out):
    for option in range(len(urn)):
        out[option] = urn[option] / urn.sum() + 0.01


def test_copy_of_papers_rule_with_traits_gives_same_runs():
    rule = make_rule(["ignores_failures", "updates_one_weight", "adds_payoff"], update=add_payoff)
    assert get_traits(rule) == get_traits(rules.RothErev())
    actual = mfode.simulate(GAME, 2000, 20, rng=1, rule=rule)
    expected = mfode.simulate(GAME, 2000, 20, rng=1, method="step")
    np.testing.assert_array_equal(actual.weights, expected.weights)


def test_runs_of_absorbing_user_rule_finish_early():
    trait_names = ["holds_chances", "ignores_failures", "keeps_certainty"]
    runs = mfode.simulate(
        GAME, 10**10, 3, rng=1, rule=make_rule(trait_names, update=move_towards_win)
    )
    np.testing.assert_allclose(runs.cumulative_success, runs.expected_success, atol=3e-5)


@pytest.mark.parametrize(
    ("trait_name", "methods"),
    [
        ("updates_one_weight", {"update": add_share_of_payoff}),
        ("updates_one_weight", {"update": reinforce_neighbour}),
        ("keeps_certainty", {"update": add_payoff}),
        ("keeps_certainty", {"update": count_wins}),
        ("only_resets", {"update": add_payoff}),
        ("adds_payoff", {"update": add_share_of_payoff}),
        ("has_separable_chances", {"update": add_payoff, "chances": add_tremble}),
    ],
)
@pytest.mark.parametrize("game", [mfode.Game(2, 2), GAME], ids=str)
def test_false_trait_raises(trait_name, methods, game):
    with pytest.raises(InputError, match=f"declares {trait_name}"):
        mfode.simulate(game, 10, rule=make_rule([trait_name, "holds_chances"], **methods))


def raise_chosen_weight(self, urn, play):
    urn[play.choice] += 0.5 * play.payoff * (1 - urn[play.choice])


def test_weight_increase_in_uniform_urn_affects_next_draw():
    trait_names = ["holds_chances", "ignores_failures", "keeps_certainty", "updates_one_weight"]
    rule = make_rule(trait_names, update=raise_chosen_weight)
    signals = mfode.simulate(mfode.Game(1, 9), 2, 4000, rng=1, rule=rule, history=True).history[1]
    repeat_probability = (5 / 9) / (5 / 9 + 8 / 9)
    assert np.mean(signals[:, 0] == signals[:, 1]) == pytest.approx(repeat_probability, abs=0.03)


def test_rule_without_holds_chances_is_not_absorbing():
    assert not get_traits(make_rule(["keeps_certainty"], update=move_towards_win)).is_absorbing


def test_disabling_trait_changes_identity():
    plain = type("Declared", (rules.BushMosteller,), {})()
    stepped = make_rule([], rules.BushMosteller, keeps_certainty=lambda self: False)
    assert compute_rule_identity(plain) != compute_rule_identity(stepped)


def test_tally_by_act_counts_drawn_wrong_acts():
    class ConfusionProcess(GameProcess):
        @cached_property
        def tallies(self):
            unit_payoff = Payoff((NumberTable.from_entries((), Fraction(1)),))
            return super().tallies | {"confusion": Tally(("state", "act"), unit_payoff)}

    process = ConfusionProcess(mfode.Game(3, 3), rules.RothErev(forgetting=0.01))
    states, _, acts = mfode.simulate(process, 50, rng=1, history=True).history
    expected = np.bincount(3 * states[0] + acts[0], minlength=9).reshape(3, 3)
    np.testing.assert_array_equal(
        mfode.simulate(process, 50, rng=1).arrays["confusion"][0], expected
    )


def test_absorbing_rule_updating_on_negative_payoff_raises():
    rule = make_rule(
        ["holds_chances", "ignores_failures", "keeps_certainty"], update=move_towards_win
    )
    with pytest.raises(InputError, match="a negative payoff changes an urn"):
        mfode.simulate(mfode.models.sender_receiver([[1, -1], [-1, 1]], 2), 10, rule=rule)


def test_trait_is_not_inherited_when_its_method_is_overridden():
    own_update = make_rule([], rules.BushMosteller, update=add_payoff)
    assert not (get_traits(own_update).is_absorbing or get_traits(own_update).ignores_failures)
    assert not get_traits(make_rule([], rules.RothErev, update=add_payoff)).updates_one_weight
    own_chances = make_rule([], rules.Softmax, chances=add_tremble)
    assert get_traits(own_chances).updates_one_weight and get_traits(own_chances).ignores_failures
    assert not get_traits(own_chances).has_separable_chances
    assert not get_traits(make_rule([], rules.BushMosteller, chances=add_tremble)).is_absorbing


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("urn = urn * 0.9", True),
        ("total, urn = 1, urn / 2", True),
        ("urn, total = urn / 2, 1; total += 1", True),
        ("urn *= 0.9", False),
        ("urn[:] = urn / 2", False),
        ("weights = urn; weights[0] = urn[1]", False),
    ],
)
def test_argument_rebinding_is_detected(statement, expected):
    namespace = {}
    exec(f"def update(self, urn, play):\n {statement}", namespace)
    assert rebinds_argument(namespace["update"]) is expected


def test_method_that_wraps_a_built_in_one_is_a_users():
    class Wrapped(rules.RothErev):
        @wraps(rules.RothErev.update)
        def update(self, urn, play):
            play.memory[play.choice] += 1

    assert uses_memory(Wrapped())
    assert not uses_memory(rules.RothErev())

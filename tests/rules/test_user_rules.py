"""User-defined rules, which work like the built-in ones or raise a specific error."""

import math
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import mfode
from mfode import InputError
from mfode.process import make_process
from mfode.rules import Changed, RothErev, Rule, Softmax
from mfode.rules.registry import parse_rule
from mfode.urn.stepping.layout import Layout
from mfode.urn.stepping.rows import convert_units

GAME = mfode.Game(["hawk", "snake"], 2)
STEP = 1.0

RULE_FILE = """
from mfode.rules import Rule

class Cautious(Rule):
    step: float = 0.5

    def update(self, urn, play):
        urn[play.choice] += self.step * play.payoff
"""


class Faulty(Rule):
    fault: int = 0

    def update(self, urn, play):
        if play.round == 3 and not play.is_sender:
            if self.fault == 0:
                urn[play.choice] = -2
            elif self.fault == 1:
                urn[play.choice - 1] = math.sqrt(-urn[0])
            elif self.fault == 2:
                urn[:] = 0
            elif self.fault == 3:
                urn[0] = math.inf
            elif self.fault == 4:
                urn[len(urn)] = 1
            elif self.fault == 5:
                urn[1] += 1
                return Changed.NOTHING
            elif self.fault == 6:
                urn[0] = 1e301
            else:
                raise ValueError("no such fault")
        return Changed.URN if play.round <= 3 else Changed.NOTHING


@pytest.fixture(scope="module")
def cautious(tmp_path_factory):
    path = tmp_path_factory.mktemp("rule") / "custom_rule.py"
    path.write_text(RULE_FILE)
    return parse_rule(f"{path}:step=1")


def test_user_copy_of_papers_rule_gives_same_runs(cautious):
    actual = mfode.simulate(GAME.model, 5000, 20, rng=1, rule=cautious)
    expected = mfode.simulate(GAME.model, 5000, 20, rng=1, method="step")
    np.testing.assert_array_equal(actual.urns["signal"], expected.urns["signal"])
    np.testing.assert_array_equal(actual.expected_payoff, expected.expected_payoff)


def test_papers_theory_is_not_applied_to_other_rules(cautious):
    for rule in (cautious, RothErev(forgetting=0.1), RothErev(power=2)):
        runs = mfode.simulate(GAME, 100, 5, rng=1, rule=rule)
        for name in ("H", "p", "x", "settled", "graphs"):
            with pytest.raises(InputError, match="paper's rule alone"):
                getattr(runs, name)
        assert runs.outcomes().source.heading == "play"
        assert "limit graph" not in str(runs).lower() + str(runs.table())
        with pytest.raises(InputError, match="only the paper's rule can leap"):
            mfode.simulate(GAME, 100, rule=rule, method="leap")


def test_rule_from_file_runs_in_worker_that_cannot_import_it(cautious):
    assert pickle.loads(pickle.dumps(cautious)) == cautious
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        remote = mfode.simulate(GAME, 500, 9, rng=1, rule=cautious, executor=executor, record=3)
    local = mfode.simulate(GAME, 500, 9, rng=1, rule=cautious, record=3)
    np.testing.assert_array_equal(remote.record.weights, local.record.weights)


def test_saved_runs_require_rule_only_to_extend(cautious, tmp_path):
    runs = mfode.simulate(GAME, 100, 5, rng=1, rule=cautious)
    runs.save(tmp_path / "runs.nc")
    loaded = mfode.load(tmp_path / "runs.nc")
    assert str(loaded) == str(runs)
    assert pickle.loads(pickle.dumps(loaded)).rule.parameters == {"step": 1}
    with pytest.raises(InputError, match="holds no code for the rule cautious"):
        loaded.extend(200)
    with pytest.raises(InputError, match="made with the rule cautious:step=1, not cautious:step=2"):
        mfode.load(tmp_path / "runs.nc", rule=cautious.replace(step=2))
    extended = mfode.load(tmp_path / "runs.nc", rule=cautious).extend(200)
    np.testing.assert_array_equal(extended.weights, runs.extend(200).weights)


@pytest.mark.parametrize(
    ("fault", "message"),
    list(
        enumerate(
            [
                r"a negative weight \(-2\) in the receiver's urn .*, by round 3 of run 0",
                "a NaN weight",
                "all zero",
                "infinite",
                "raised IndexError",
                "changed more of an urn",
                "too large",
                "raised ValueError: no such fault",
            ]
        )
    ),
)
def test_runtime_fault_raises_with_cause(fault, message):
    with pytest.raises(InputError, match=message):
        mfode.simulate(mfode.Game(11, 1), 10, rng=1, rule=Faulty(fault))


class FaultyInOneWeight(Rule):
    weight: float = 0
    factor: float = 1

    def update(self, urn, play):
        if play.round >= 3 and play.success and not play.is_sender:
            urn[play.choice] = self.weight / self.factor

    def updates_one_weight(self):
        return True


@pytest.mark.parametrize("states", [2, 9], ids=["narrow", "wide"])
@pytest.mark.parametrize(
    ("values", "message"),
    [((-2, 1), r"negative weight \(-2\)"), ((0, 0), "NaN"), ((1, 0), "infinite")],
)
def test_single_weight_fault_raises_within_100_rounds(states, values, message):
    with pytest.raises(InputError, match=message + r".* receiver's urn .*, by round \d\d? of run"):
        mfode.simulate(mfode.Game(states, 1), 1000, 5, rng=1, rule=FaultyInOneWeight(*values))


def assign_attribute(self, urn, play):
    self.shared = 2.0


def mutate_table(self, urn, play):
    self._table[0] += 1


def read_undefined_name(self, urn, play):
    urn[play.choice] += bonus  # noqa: F821


def read_unknown_parameter(self, urn, play):
    urn[play.choice] += self.step


def omit_play_argument(self, urn):
    urn[0] += 1


def return_weight(self, urn, play):
    return urn[play.choice] + 1


def rebind_urn(self, urn, play):
    urn = urn * 0.9
    urn[play.choice] += 1


def draw_random_number(self, urn, play):
    urn[play.choice] += np.random.random()


@pytest.mark.parametrize(
    ("update", "message"),
    [
        (read_undefined_name, r"does not compile: .*'bonus'"),
        (read_unknown_parameter, "does not compile: self.step is not one of its parameters"),
        (assign_attribute, "changes self"),
        (mutate_table, "changes self"),
        (omit_play_argument, "does not compile"),
        (return_weight, "in place, not return a value"),
        (rebind_urn, r"write urn\[:\] ="),
        (draw_random_number, "draws random numbers"),
        (Rule.update, r"needs update\(self, urn, play\)"),
    ],
)
def test_invalid_update_raises_one_line_error(update, message):
    members = {"update": update, "constants": lambda self: {"shared": 1.0, "_table": np.ones(2)}}
    with pytest.raises(InputError, match=message) as error:
        mfode.simulate(GAME, 10, rule=type("Broken", (Rule,), members))
    assert "\n" not in str(error.value)


def test_overridden_update_is_called_on_failures():
    class RewardsFailures(RothErev):
        def update(self, urn, play):
            urn[play.choice] += not play.success

    runs = mfode.simulate(GAME, 100, 3, rng=1, rule=RewardsFailures)
    np.testing.assert_array_equal(runs.weights.sum(axis=(1, 2)), 4 + 100 - runs.successes)


def test_changed_global_triggers_recompilation(monkeypatch):
    class Global(Rule):
        def update(self, urn, play):
            urn[play.choice] += STEP * play.payoff

    for step in (1.0, 3.0):
        monkeypatch.setitem(globals(), "STEP", step)
        runs = mfode.simulate(GAME, 100, rng=1, rule=Global)
        assert runs.weights.sum() == 4 + step * runs.successes[0]


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ({"chance": lambda self, urn, out: None}, "did you mean chances"),
        ({"ignore_failures": lambda self: True}, "did you mean ignores_failures"),
        ({"__init__": lambda self, step: None}, "list its parameters"),
    ],
)
def test_member_without_effect_raises(member, message):
    with pytest.raises(InputError, match=message):
        type("Invalid", (RothErev,), member)


def test_chances_output_is_zeroed_before_each_call():
    class Greedy(RothErev):
        def chances(self, urn, out):
            out[0 if urn[0] >= urn[1] else 1] = 1

    # Both states begin with the first signal, until punishment makes one of them switch.
    for forgetting in (0, 0.1):
        runs = mfode.simulate(GAME, 50, 20, rng=1, rule=Greedy(forgetting, punishment=0.4))
        assert set(runs.sender_strategy.ravel()) == {0, 1}
        assert runs.sender_strategy[:, :, 1].any()


def test_subclass_never_receives_rescaled_weights_of_parent():
    class OwnForgetting(RothErev):
        def update(self, urn, play):
            urn[play.choice] += (1 - self.forgetting) * play.payoff

    class Noisy(RothErev):
        def chances(self, urn, out):
            for choice in range(len(urn)):
                out[choice] = urn[choice] + 1

    runs = mfode.simulate(GAME, 100, rng=1, rule=OwnForgetting(forgetting=0.5))
    assert runs.weights.sum() == 4 + runs.successes[0] / 2
    with pytest.raises(InputError, match="only the proportions"):
        mfode.simulate(GAME, 100, rule=Noisy(forgetting=0.1))


class ForgettingSoftmax(Softmax):
    def retained_each_round(self):
        return 0.9


class Floored(RothErev):
    def chances(self, urn, out):
        for choice in range(len(urn)):
            out[choice] = max(urn[choice], 0.05)


@pytest.mark.parametrize("rule", [ForgettingSoftmax(), Floored(forgetting=0.5)], ids=repr)
def test_scale_dependent_chances_with_forgetting_raise(rule):
    with pytest.raises(InputError, match="only the proportions"):
        mfode.simulate(GAME, 100, rule=rule)


def test_mixture_of_built_in_methods_is_validated():
    class Linear(Softmax):
        chances = Rule.chances

    with pytest.raises(InputError, match="negative weight"):
        mfode.simulate(mfode.models.sender_receiver([[1, -2], [-2, 1]], 2), 100, 5, rule=Linear)


def test_empty_urn_stays_empty_under_unit_conversion():
    layout = Layout(make_process(mfode.Model([mfode.Choice("act", 2)], [1, 0])), False)
    rows = layout.pack_entries(np.array([[0.0, 0.0], [3e50, -3e50]]))
    convert_units(layout.arrays, rows, 2, 1e50, 1e-290)
    assert layout.unpack_entries(rows) == pytest.approx(np.array([[0, 0], [3, -3]]))


def test_printing_rule_prints_once_per_update(capfd):
    class Printing(Rule):
        def update(self, urn, play):
            print(play.round)

    mfode.simulate(GAME, 2, rng=1, rule=Printing, progress=False)
    assert capfd.readouterr().out.split() == ["1", "1", "2", "2"]


@pytest.mark.parametrize("states", [3, 9], ids=["narrow", "wide"])
def test_update_is_not_called_on_zero_weight(states):
    class Diminishing(Rule):
        def update(self, urn, play):
            urn[play.choice] += play.payoff / math.sqrt(urn[play.choice])

        def retained_each_round(self):
            return 0.9

    game = mfode.Game(states, 2)
    weights = mfode.simulate(game, 20_000, 16, rng=1, rule=Diminishing).weights
    assert np.isfinite(weights).all() and (weights == 0).any()

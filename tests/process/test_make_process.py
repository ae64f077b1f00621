"""`make_process`, the pickling of processes, and tables of weights."""

import pickle

import numpy as np
import pytest

import mfode
from mfode import Game, InputError
from mfode.process import EdgeProcess, GameProcess, UrnProcess, make_process
from mfode.rules.registry import to_rule

GAME = Game(2, 3, initial=[[1, 2, 3], [4, 5, 6]])
CASES = [
    (GAME, None, EdgeProcess),
    (GAME, "roth-erev:forgetting=0", EdgeProcess),
    (GAME, "roth-erev:forgetting=0.1", GameProcess),
    (GAME, "softmax", GameProcess),
    (GAME.model, None, UrnProcess),
    (GAME.model, "softmax", UrnProcess),
]


@pytest.mark.parametrize(("source", "rule", "expected_class"), CASES)
def test_process_class_depends_on_source_and_rule(source, rule, expected_class):
    process = make_process(source, rule)
    assert type(process) is expected_class
    assert (process.source, process.model, process.rule) == (source, GAME.model, to_rule(rule))
    assert ("H" in process.measures) == (expected_class is EdgeProcess)
    assert make_process(process) is process
    for other_rule in ("roth-erev", "softmax"):
        replaced = make_process(process, other_rule)
        assert type(replaced) is type(make_process(source, other_rule))
        assert (replaced.rule, process.rule) == (to_rule(other_rule), to_rule(rule))


@pytest.mark.parametrize(("source", "rule", "expected_class"), CASES)
def test_process_with_cached_measures_can_be_pickled(source, rule, expected_class):
    process = make_process(source, rule)
    names = list(process.measures)
    restored = pickle.loads(pickle.dumps(process))
    assert (type(restored), restored.source, restored.rule) == (
        expected_class,
        source,
        process.rule,
    )
    assert list(restored.measures) == names


def test_invalid_arguments_raise():
    for build in (make_process, UrnProcess):
        with pytest.raises(InputError, match="Game"):
            build("3x3")
    with pytest.raises(InputError, match="expected a rule"):
        make_process(GAME, 3)
    with pytest.raises(InputError, match="Game"):
        GameProcess(GAME.model)
    with pytest.raises(InputError, match="needs the paper's rule"):
        EdgeProcess(GAME, "softmax")


def test_each_choice_has_weight_table_with_same_name():
    tables = GAME.model.weight_tables
    assert [(name, table.name, table.dims, table.shape) for name, table in tables.items()] == [
        ("signal", "signal", ("state", "signal"), (2, 3)),
        ("act", "act", ("signal", "act"), (3, 2)),
    ]
    assert [choice.weights for choice in GAME.model.choices] == list(tables.values())
    assert tuple(tables["signal"].axes.values()) == (GAME.states, GAME.signals)
    np.testing.assert_array_equal(tables["act"].initial.floats, GAME.initial_array.T)
    urns = mfode.simulate(GAME, 0).urns
    for name, table in pickle.loads(pickle.dumps(GAME.model)).weight_tables.items():
        assert urns[name].dims == ("run", *table.dims)
        np.testing.assert_array_equal(urns[name][0], table.initial.floats)

"""Detection of a changed rule: in a process, a file, a checkpoint or a worker."""

import copy
import importlib
import multiprocessing
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import mfode
from mfode import InputError
from mfode.cli.app import run
from mfode.rules.fingerprint import compute_rule_identity
from mfode.rules.registry import parse_rule

GAME = mfode.Game(1, 1)
RULE_TEMPMAX_WEIGHT = '''
import numba
from mfode.rules import Rule
from sibling.settings import STEP
from sibling import settings

class CustomRule(Rule):
    def update(self, urn, play):
        """Add."""
        urn[play.choice] += {gain}
'''
SETTINGS_SOURCE = """
import numba
import numpy as np

STEP = 2.0
MAX_WEIGHT = 1e6
TABLE = np.array([1.0, 2.0])

@numba.njit
def compute_gain_factor(weight):
    return 1.0 if weight < MAX_WEIGHT else 0.0

@numba.vectorize
def double_payoff(payoff):
    return 2.0 * payoff
"""
GAIN_WITH_ALL_DEPENDENCIES = (
    "STEP * settings.compute_gain_factor(urn[0]) "
    "* settings.double_payoff(play.payoff) * settings.TABLE[0]"
)


def write_rule(directory, gain="STEP", old="", new=""):
    (directory / "sibling").mkdir(exist_ok=True)
    (directory / "sibling" / "__init__.py").write_text("")
    (directory / "sibling" / "settings.py").write_text(SETTINGS_SOURCE.replace(old, new))
    (directory / "custom_rule.py").write_text(
        RULE_TEMPMAX_WEIGHT.format(gain=gain).replace(old, new)
    )
    return str(directory / "custom_rule.py")


def simulate_final_weight(rule, **options):
    return mfode.simulate(GAME, 10, rng=1, rule=rule, **options).weights.item()


@pytest.mark.parametrize(
    ("old", "new", "changes_identity"),
    [
        ("STEP = 2.0", "STEP = 3.0", True),
        ("MAX_WEIGHT = 1e6", "MAX_WEIGHT = 1e7", True),
        ("else 0.0", "else 0.5", True),
        ("2.0 * payoff", "3.0 * payoff", True),
        ("[1.0, 2.0]", "[1.0, 2.5]", True),
        ("] +=", "] *=", True),
        ('"""Add."""', '"""Add to the weight."""\n        # A comment.', False),
        ("STEP = 2.0", "UNUSED = 1\nSTEP = 2.0", False),
    ],
)
def test_identity_changes_only_with_compiled_code(tmp_path, old, new, changes_identity):
    original_identity = compute_rule_identity(
        parse_rule(write_rule(tmp_path, GAIN_WITH_ALL_DEPENDENCIES))
    )
    edited_identity = compute_rule_identity(
        parse_rule(write_rule(tmp_path, GAIN_WITH_ALL_DEPENDENCIES, old, new))
    )
    assert (original_identity != edited_identity) == changes_identity


def test_edited_helper_is_recompiled(tmp_path):
    assert simulate_final_weight(write_rule(tmp_path, GAIN_WITH_ALL_DEPENDENCIES)) == 41
    assert (
        simulate_final_weight(
            write_rule(tmp_path, GAIN_WITH_ALL_DEPENDENCIES, "MAX_WEIGHT = 1e6", "MAX_WEIGHT = 10")
        )
        == 13
    )


def test_saved_runs_and_sweeps_reject_edited_rule(tmp_path, capsys):
    runs_path, sweep_path, rule = tmp_path / "runs.nc", tmp_path / "sweep.nc", write_rule(tmp_path)
    mfode.simulate(GAME, 10, rng=1, rule=rule).save(runs_path)
    mfode.sweep(1, rules=rule, rounds=10, runs=2, rng=1, out=sweep_path)
    assert mfode.load(runs_path, rule=rule).extend(20).weights.item() == 41
    write_rule(tmp_path, old="STEP = 2.0", new="STEP = 3.0")
    assert run(["simulate", str(runs_path), "--rule", rule, "--rounds", "20"]) == 2
    assert "differs from that of the runs" in capsys.readouterr().err
    with pytest.raises(InputError, match="rules' code"):
        mfode.sweep(1, rules=rule, rounds=10, runs=2, rng=1, out=sweep_path)


def test_copying_rule_does_not_freeze_globals(tmp_path):
    rule = parse_rule(write_rule(tmp_path))
    runs = mfode.simulate(GAME, 10, rng=1, rule=rule)
    assert copy.deepcopy(rule) == pickle.loads(pickle.dumps(rule)) == rule
    type(rule).update.__globals__["STEP"] = 3.0
    assert simulate_final_weight(rule) == 31
    with pytest.raises(InputError, match="differs from that of these runs"):
        runs.extend(20)


def test_worker_runs_callers_rule_or_raises(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    rule = parse_rule(write_rule(tmp_path))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for step in (2.0, 3.0, 2.0):
            type(rule).update.__globals__["STEP"] = step
            assert simulate_final_weight(rule, executor=pool) == 1 + 10 * step

        imported = importlib.import_module("custom_rule").CustomRule
        write_rule(tmp_path, "2 * STEP")  # the worker will import another copy
        try:
            with pytest.raises(InputError, match="differs from that of this job, on a worker"):
                simulate_final_weight(imported, executor=pool)
        finally:
            for name in ("custom_rule", "sibling", "sibling.settings"):
                del sys.modules[name]

        monkeypatch.setattr(mfode, "__version__", "0.0.1")
        with pytest.raises(InputError, match=r"but the job needs mfode 0\.0\.1 on Python 3\."):
            simulate_final_weight(None, executor=pool)
        with pytest.raises(InputError, match="a worker has mfode"):
            mfode.sweep(2, rounds=10, executor=pool)


def test_runs_from_other_python_version_load_but_do_not_extend(tmp_path):
    runs = mfode.simulate(GAME, 10, rng=1, rule=write_rule(tmp_path))
    vars(runs)["rule_identity"] = "Python 3.2: 0"
    runs.save(tmp_path / "runs.nc")
    np.testing.assert_array_equal(mfode.load(tmp_path / "runs.nc").weights, runs.weights)
    with pytest.raises(InputError, match=r"only Python 3\.2 can verify"):
        runs.extend(20)

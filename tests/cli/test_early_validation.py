"""Validation of arguments before any run is simulated."""

import pytest

from mfode.cli.app import run


@pytest.fixture(autouse=True)
def forbid_runs(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("mfode.urn.runs.schedule_runs", "mfode.sweeps.runner.compile_rules"):
        monkeypatch.setattr(name, lambda *_: pytest.fail("the simulation started"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("simulate costly-signal --table families", "share one payoff"),
        ("simulate 2x2 --payoff 1,-1;-1,1 --rule softmax --table families", "never negative"),
        ("simulate chain:length=31 --rounds 10 --table families", "cannot be classified"),
        ("simulate 2x2 --record 1 --plot a.svg", "two or more recorded rounds"),
        ("simulate 2x2 --record 0,100 --plot a.svg", "two or more recorded rounds"),
        ("sweep 2x2 --plot a.svg --against colour", "cannot draw against 'colour'"),
        ("sweep 2x2 --plot a.svg --heat-map --against colour", "cannot draw against 'colour'"),
        ("sweep 2 3 4 5 6 7 --initial 1,2,3,4,5,6,7,8 --plot a.svg --against rounds", "too many"),
        ("sweep 2x2 --rule softmax --measure perfect --plot a.svg", "applies to none"),
    ],
)
def test_invalid_arguments_are_rejected_before_simulation(capsys, tmp_path, line, cause):
    assert run(line.split()) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())

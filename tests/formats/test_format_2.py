"""Compatibility with the runs and the sweep checkpoints that mfode 0.2.0 saved.

That release wrote the files in ``format_2``. They are never written again.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray

import mfode
from mfode.process import Measure, measures
from mfode.sweeps import long_table

GAME = mfode.Game(["hawk", "naïve"], 3, prior=["1/3", "2/3"], reward=[[1, 2, 3], [1, 1, 0.5]])


@pytest.mark.parametrize(
    ("name", "source", "rule"),
    [
        ("game", GAME, "roth-erev"),
        ("model", mfode.models.costly_signal(), "roth-erev"),
        ("model-forgetting", GAME.model, "roth-erev:forgetting=0.1"),
    ],
)
def test_saved_runs_load_and_extend(name, source, rule):
    path = Path(__file__).with_name("format_2") / f"{name}.nc"
    runs, stored = mfode.load(path), xarray.load_dataset(path)
    assert stored.format_version == 2
    assert (runs.game, str(runs.rule), runs.seed, runs.first_run) == (source, rule, 1, 3)
    reloaded = runs.to_xarray()
    for variable in set(stored.data_vars) - {"settled", "graphs"}:  # these two are recomputed
        xarray.testing.assert_allclose(reloaded[variable], stored[variable], rtol=1e-12)
    payoffs = runs.model.payoff.array(runs.model.names) + np.zeros(
        [m.size for m in runs.model.moves]
    )
    np.testing.assert_allclose(runs.cumulative_payoff, payoffs[tuple(runs.history)].mean(axis=1))
    longer = runs.extend(60, record=[60])
    assert longer.record.rounds.tolist() == [10, 50, 60]
    assert np.all(60 * longer.cumulative_payoff >= 50 * runs.cumulative_payoff - 1e-9)


OWN_PAYOFFS = mfode.models.sender_receiver(np.eye(2), 2, sender_payoff=[[1, 0.5], [0, 2]])
SWEEPS = {
    "game": {"sizes": [2, "2x3"], "initial": [1, 2], "rules": [None, "roth-erev:forgetting=0.1"]},
    "model": {"sizes": [OWN_PAYOFFS, mfode.Game(2, 2).model], "threshold": 0.8},
}


@pytest.mark.parametrize("is_interrupted", [False, True])
@pytest.mark.parametrize("kind", SWEEPS)
def test_sweep_keeps_its_columns_after_a_measure_is_registered(
    kind, is_interrupted, tmp_path, monkeypatch
):
    directory, out = Path(__file__).with_name("format_2"), tmp_path / f"sweep-{kind}.csv"
    checkpoint = Path(shutil.copy(directory / f"{out.name}.progress", tmp_path))
    if is_interrupted:
        checkpoint.write_text("\n".join(checkpoint.read_text().splitlines()[:2]))
    else:
        monkeypatch.setattr(
            "mfode.sweeps.runner.run_tasks", lambda *_: pytest.fail("runs were simulated")
        )
    build = getattr(measures, f"build_{kind}_measures")
    added = {"added": Measure("added", lambda state: np.ones(state.shape), (0, 1))}
    module = "game" if kind == "game" else "general"
    monkeypatch.setattr(f"mfode.process.{module}.{build.__name__}", lambda s: added | build(s))
    arguments = SWEEPS[kind] | {"rounds": [10, 100], "runs": 5, "out": out}

    with pytest.raises(mfode.InputError, match="begun without the measure added"):
        mfode.sweep(**arguments, measures="added")
    actual = pd.DataFrame(long_table(mfode.sweep(**arguments)).records())
    expected = pd.read_csv(directory / out.name)
    assert list(actual) == list(expected)
    # That release had other intervals for means.
    names = [n for n in expected.select_dtypes(float) if not n.endswith(("_low", "_high"))]
    np.testing.assert_allclose(actual[names].astype(float), expected[names], rtol=1e-12)

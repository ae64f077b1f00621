"""Compatibility with every kind of file that mfode 0.1.0 saved.

That release wrote the files in ``format_1``. They are never written again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray
from scipy import stats

import mfode
from mfode.analysis.output_directory import publish_report
from mfode.base.intervals import compute_mean_interval
from mfode.sweeps import sweep_table
from mfode.sweeps.measures import MEANS
from mfode.sweeps.tables import build_sweep_document

GAME = mfode.Game(
    ["hawk", "naïve"], 3, prior=["1/3", "2/3"], reward=[[1, 2, 3], [1, 1, 0.5]], initial=2
)
SWEEP = {"sizes": 2, "initial": [1, 2], "rounds": [10, 100], "runs": 5}
PARTIAL_PAYOFF, UNEQUAL_WEIGHTS = [[1, 0.25], [0, 2]], [[1, 4], [2, 1], [1, 1]]
MEASURES = ["expected_success", "failure"]


@pytest.fixture(autouse=True)
def chdir_to_copied_files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "files"))


@pytest.mark.parametrize(
    ("name", "rule", "seed", "stages", "recorded", "successes"),
    [
        ("plain", "roth-erev", 1, (1000,), [], [865, 749]),
        ("recorded", "roth-erev", 2, (100, 1000), [10, 100, 500], [942, 905]),
        ("history", "roth-erev", 3, (5,), [], [2, 3]),
        ("forgetting", "roth-erev:forgetting=0.1", 4, (50,), [10], [43, 35]),
        ("softmax", "softmax:temperature=2", 5, (50,), [], [43, 35]),
        ("own-rule", "cautious:step=0.25", 6, (50,), [], [24, 25]),
    ],
)
def test_saved_runs_load_with_original_values(name, rule, seed, stages, recorded, successes):
    runs = mfode.load(f"{name}.nc")
    assert (runs.game, str(runs.rule), runs.seed, runs.stages) == (GAME, rule, seed, stages)
    assert (runs.record_rounds.tolist(), runs.successes.tolist()) == (recorded, successes)
    assert runs.first_run == (3 if name == "plain" else 0)
    assert (runs.history is not None) == (name == "history")
    runs.save("again.nc")
    stored, reloaded = xarray.load_dataset(f"{name}.nc"), mfode.load("again.nc").to_xarray()
    for variable in set(stored.data_vars) - {"settled", "graphs"}:  # these two are recomputed
        np.testing.assert_allclose(reloaded[variable], stored[variable], rtol=1e-12)


@pytest.mark.parametrize("name", ["recorded", "forgetting"])
def test_saved_runs_can_be_extended(name):
    runs = mfode.load(f"{name}.nc")
    gained = runs.extend(runs.rounds + 100).successes - runs.successes
    assert gained.min() > 80 and gained.max() <= 100


def make_matching_model(payoff_by_act, receiver_initial):
    state = mfode.Chance("state", GAME.states, GAME.prior)
    signal = mfode.Choice("signal", GAME.signals, [state], initial=2)
    act = mfode.Choice("act", GAME.states, [signal], initial=receiver_initial)
    return [state, signal, act], GAME.reward_array[:, :, None] * np.array(payoff_by_act)[:, None, :]


@pytest.mark.parametrize(
    ("name", "rule", "payoff_by_act", "receiver_initial", "payoffs"),
    [
        ("payoff", "roth-erev", PARTIAL_PAYOFF, 2, [1.20827342439, 2.06185712307]),
        (
            "payoff-forgetting",
            "roth-erev:forgetting=0.1",
            PARTIAL_PAYOFF,
            3,
            [1.45328408973, 2.32379256769],
        ),
        (
            "receiver-initial",
            "bush-mosteller",
            np.eye(2),
            UNEQUAL_WEIGHTS,
            [1.20055897400, 1.57557204876],
        ),
    ],
)
def test_rule_with_payoffs_or_weights_loads_as_model(
    name, rule, payoff_by_act, receiver_initial, payoffs
):
    stored, runs = xarray.load_dataset(f"{name}.nc"), mfode.load(f"{name}.nc")
    moves, table = make_matching_model(payoff_by_act, receiver_initial)
    assert isinstance(runs.game, mfode.Model) and str(runs.rule) == rule
    assert [move.table for move in runs.model.moves] == [move.table for move in moves]
    np.testing.assert_array_equal(runs.model.payoff.array(runs.model.names), table)
    np.testing.assert_allclose(runs.expected_payoff, payoffs, rtol=1e-10)
    runs.save("again.nc")
    reloaded = mfode.load("again.nc")
    for prefix, urns in (("", reloaded), ("recorded_", reloaded.record)):
        np.testing.assert_array_equal(urns.counts, stored[prefix + "counts"])
        np.testing.assert_array_equal(urns.urns["signal"], stored[prefix + "weights"])
        np.testing.assert_array_equal(urns.urns["act"], stored[prefix + "receiver_weights"])
        np.testing.assert_array_equal(urns.strategies["act"], stored[prefix + "receiver_strategy"])
    np.testing.assert_array_equal(np.stack(reloaded.history, axis=-1), stored.history)
    # Forgetting has lost the sum of the payoffs for other acts than the state's.
    earned = np.nan if "forgetting" in name else table[tuple(runs.history)].mean(axis=1)
    np.testing.assert_allclose(runs.cumulative_payoff, earned)
    assert json.dumps(runs.to_dict(), allow_nan=False) and "expected payoff" in str(runs)

    longer = reloaded.extend(150, record=[50, 51, 150])
    assert longer.record.rounds.tolist() == [10, 50, 51, 150]
    assert np.abs(np.diff(longer.record.strategies["act"][:, 1:3], axis=1)).max() < 0.3
    np.testing.assert_array_equal(longer.record.successes[:, 1], stored.successes)
    gained = longer.successes - runs.successes
    assert gained.min() > 60 and gained.max() <= 100
    np.testing.assert_array_equal(longer.record.counts[:, -1], longer.counts)


def test_saved_sweep_dataset_gives_table_and_document():
    saved = xarray.load_dataset("finished.nc")
    assert "5 runs of each setting, seed 7" in str(sweep_table(saved))
    assert len(build_sweep_document(saved)["rows"]) == 4
    row = build_sweep_document(saved.rename(initial="confidence"))["rows"][-1]
    assert (row["rule_confidence"], row["confidence"]) == (2, 0.95)


def test_finished_sweep_is_reported_without_simulating(monkeypatch):
    monkeypatch.setattr("mfode.urn.scheduling._ROUNDS_PER_BLOCK", 200)  # another block size
    saved = xarray.load_dataset("finished.nc")
    monkeypatch.setattr(
        "mfode.sweeps.runner.run_tasks", lambda *_: pytest.fail("runs were simulated")
    )
    with pytest.raises(mfode.InputError, match="a finished sweep"):
        mfode.sweep(**SWEEP, rng=8, out="finished.csv")
    reloaded = mfode.sweep(**SWEEP, measures=MEASURES, out=["finished.csv", "finished.nc"])
    limits = [name + end for name in MEANS for end in ("_low", "_high")]
    for variable in saved.drop_vars(limits, errors="ignore").data_vars:
        np.testing.assert_allclose(reloaded[variable], saved[variable], rtol=1e-12)
    # The file has Student's intervals, whose margins give the variances of the saved tallies.
    margin = (saved.expected_success - saved.expected_success_low).values
    squared_deviations = 20 * (margin / stats.t.ppf(0.975, 4)) ** 2
    expected = compute_mean_interval(saved.expected_success.values, squared_deviations, 5, (0, 1))
    np.testing.assert_allclose(
        [reloaded.expected_success_low, reloaded.expected_success_high], expected
    )
    assert "Some blocks of runs were simulated by mfode 0.1.0." in str(sweep_table(reloaded))
    assert build_sweep_document(reloaded)["rows"][0]["also_played_by"] == "mfode 0.1.0"
    assert xarray.load_dataset("finished.nc").also_played_by == "mfode 0.1.0"


@pytest.mark.parametrize("overwrite", [False, True])
def test_interrupted_sweep_is_resumed(overwrite):
    saved = xarray.load_dataset("finished.nc")
    before = Path("interrupted.csv.progress").read_text()
    resumed = mfode.sweep(**SWEEP, out="interrupted.csv", overwrite=overwrite)
    assert json.loads(resumed.attrs["settings"])["seed"] == 7
    np.testing.assert_allclose(
        *(dataset.expected_success.sel(initial=2) for dataset in (resumed, saved))
    )
    added = Path("interrupted.csv.progress").read_text().removeprefix(before)
    assert added.count("[[0, 0, 5]") == 1 and "[[1, 0, 5]" not in added
    assert resumed.also_played_by == "mfode 0.1.0"


def test_release_is_not_named_if_it_saved_no_block():
    checkpoint = Path("interrupted.csv.progress")
    checkpoint.write_text(checkpoint.read_text().splitlines()[0])
    for _ in range(2):
        assert "also_played_by" not in mfode.sweep(**SWEEP, out="interrupted.csv").attrs


def test_report_with_old_manifest_is_replaced():
    files = {"report.html": b"<p>A new page</p>", "analysis.json": b'{"seed": 1}'}
    assert publish_report(Path("report"), files) == {}
    assert Path("report/report.html").read_bytes() == files["report.html"]


def test_report_of_another_job_is_archived():
    publish_report(Path("report"), {"report.html": b"<p>A new page</p>", "analysis.json": b"{}"})
    assert Path("report/earlier-1/report.html").read_bytes() == b"<p>A page</p>"

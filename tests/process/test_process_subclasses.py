"""A process subclass with one more measure, in every operation that simulates runs."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
import sympy
import xarray

import mfode
from mfode import Game, InputError
from mfode.model.game import as_model
from mfode.process import EdgeProcess, GameProcess, Measure, UrnProcess, make_process, measures
from mfode.rules import RothErev
from mfode.sweeps import sweep_table

FORGETTING_RULE = RothErev(forgetting=0.1)
GAME = Game(2, 2, prior=[0.75, 0.25])
SWEEP_OPTIONS = {"rounds": [10, 50], "runs": 6, "rng": 3}


def compute_certainty(state):
    return state.strategies["signal"].max(axis=-1).mean(axis=-1)


class ExtraMeasure:
    name, measure = "certainty", Measure("sender's certainty", compute_certainty, (0, 1))

    @cached_property
    def measures(self):
        return super().measures | {self.name: self.measure}


class CustomUrn(ExtraMeasure, UrnProcess):
    pass


class CustomGame(ExtraMeasure, GameProcess):
    pass


class CustomEdge(ExtraMeasure, EdgeProcess):
    pass


class PicklingExecutor(ThreadPoolExecutor):
    """An executor that serializes each task, as one of processes does."""

    def submit(self, function, *arguments):
        function, arguments = pickle.loads(pickle.dumps((function, arguments)))
        return super().submit(function, *arguments)


@pytest.fixture(
    params=[
        (CustomUrn, GAME.model, None),
        (CustomUrn, GAME.model, FORGETTING_RULE),
        (CustomUrn, GAME, None),
        (CustomGame, GAME, FORGETTING_RULE),
        (CustomGame, GAME, None),
        (CustomEdge, GAME, None),
    ],
    ids=["model", "model-forgetting", "urn-of-game", "game-forgetting", "game", "edge"],
)
def process(request):
    process_class, source, rule = request.param
    return process_class(source, rule)


def simulate_certainty(source, rule=None, method="auto"):
    """Return the mean at each horizon of `SWEEP_OPTIONS`, from a built-in process's weights."""
    runs = mfode.simulate(source, 50, 6, rng=3, rule=rule, record=[10, 50], method=method)
    weights = runs.record.urns["signal"]
    return (weights.max("signal") / weights.sum("signal")).mean(["run", "state"]).values


def get_expected_certainty(process, source=None, rule=None):
    """Return `simulate_certainty` for the built-in process that draws the same random numbers."""
    source, rule = source or process.source, rule or process.rule
    if not isinstance(process, GameProcess):
        return simulate_certainty(as_model(source), rule)
    return simulate_certainty(source, rule, "auto" if isinstance(process, EdgeProcess) else "step")


def test_runs_report_custom_measure(process):
    runs = mfode.simulate(process, 50, 6, rng=3, record=[10, 50])
    expected = get_expected_certainty(process)
    assert runs.process is process
    estimate = runs.mean("certainty")
    assert estimate.value == pytest.approx(expected[-1])
    assert 0 < estimate.low < estimate.value < estimate.high < 1
    assert ("mean sender's certainty", estimate.value) in [row[:2] for row in runs.summary().rows]
    assert runs.to_dict()["means"]["certainty"] == estimate.to_dict()
    assert "sender's certainty" in runs.table().columns
    longer = pickle.loads(pickle.dumps(runs[1:4])).extend(60)
    assert (longer.rule, longer.measure("certainty").shape) == (process.rule, (3,))
    with mfode.plots.off_screen():
        ax = mfode.plots.run_curves(runs, "certainty")
    assert ax.get_ylabel() == "sender's certainty"
    curves = [line.get_ydata() for line in ax.lines[:6]]
    np.testing.assert_allclose(np.mean(curves, axis=0), expected)


@pytest.mark.parametrize("process", [CustomUrn(GAME), CustomGame(GAME), CustomEdge(GAME)])
def test_saved_runs_reopen(process, tmp_path):
    out = tmp_path / "runs.nc"
    runs, reopened = (mfode.simulate(process, 50, 6, rng=3, out=out) for _ in range(2))
    np.testing.assert_array_equal(reopened.measure("certainty"), runs.measure("certainty"))
    actual, expected = (batch.extend(60).to_xarray() for batch in (mfode.load(out), runs))
    xarray.testing.assert_equal(actual, expected)


def test_reopening_runs_with_different_arrays_raises(tmp_path):
    mfode.simulate(GAME, 10, rng=3, out=tmp_path / "runs.nc")
    with pytest.raises(InputError, match="saved arrays"):
        mfode.simulate(CustomGame(GAME), 10, rng=3, out=tmp_path / "runs.nc")


def test_game_process_is_stepped_under_papers_rule():
    runs = mfode.simulate(CustomGame(GAME), 10**6, rng=1)
    np.testing.assert_array_equal(runs.weights, 1 + runs.counts)
    with pytest.raises(InputError, match="CustomGame, which tallies counts, cannot leap"):
        mfode.simulate(CustomGame(GAME), 10, method="leap")
    with pytest.raises(InputError, match="need an EdgeProcess"):
        runs.measure("H")


def test_sweep_reports_custom_measure_and_rule(process, tmp_path, monkeypatch):
    out = tmp_path / "sweep.csv"
    with PicklingExecutor(1) as executor:
        result = mfode.sweep(process, **SWEEP_OPTIONS, out=out, executor=executor)
    np.testing.assert_allclose(result.certainty.values.ravel(), get_expected_certainty(process))
    assert result["rule"].item() == str(process.rule)
    assert "Certainty: the mean sender's certainty" in sweep_table(result).caption
    xarray.testing.assert_identical(mfode.sweep([process], **SWEEP_OPTIONS), result)
    np.testing.assert_allclose(pd.read_csv(out)["certainty"], result.certainty.values.ravel())
    monkeypatch.setattr("mfode.sweeps.runner.run_tasks", lambda *_: pytest.fail("it played"))
    xarray.testing.assert_identical(mfode.sweep(process, **SWEEP_OPTIONS, out=out), result)


@pytest.mark.parametrize(
    ("process_class", "sources", "rule"),
    [
        (CustomUrn, [Game(2, 2).model, Game(2, 3).model], FORGETTING_RULE),
        (CustomGame, [Game(2, 2), Game(2, 3)], FORGETTING_RULE),
        (CustomEdge, [Game(2, 2), Game(2, 3)], None),
    ],
)
def test_sweep_of_process_list_varies_each_source(process_class, sources, rule):
    processes = [process_class(source, rule) for source in sources]
    result = mfode.sweep(processes, initial=[1, 5], priors=[0.75, 0.25], **SWEEP_OPTIONS)
    game = Game(2, 3, prior=[0.75, 0.25], initial=5)
    expected = get_expected_certainty(processes[1], game)
    np.testing.assert_allclose(result.certainty[1].sel(initial=5).values.ravel(), expected)
    assert [process.source for process in processes] == sources
    assert "certainty" not in mfode.sweep(
        [processes[0], sources[1]], rules=RothErev(), **SWEEP_OPTIONS
    )


@pytest.mark.parametrize(
    "process", [CustomUrn(GAME.model, FORGETTING_RULE), CustomGame(GAME, FORGETTING_RULE)]
)
def test_sweep_rules_replace_rule_and_parameters_vary_it(process):
    other = RothErev(forgetting=0.3)
    result = mfode.sweep(process, rules=[other, None], **SWEEP_OPTIONS)
    assert result["rule"].values.tolist() == [str(other), str(FORGETTING_RULE)]
    expected = [get_expected_certainty(process, rule=rule) for rule in (other, FORGETTING_RULE)]
    np.testing.assert_allclose(result.certainty.squeeze(), expected)
    result = mfode.sweep(process, parameters={"punishment": [0, 0.5]}, **SWEEP_OPTIONS)
    expected = [
        get_expected_certainty(process, rule=FORGETTING_RULE.replace(punishment=p))
        for p in (0, 0.5)
    ]
    np.testing.assert_allclose(result.certainty.squeeze(), expected)
    assert mfode.simulate(process, 1, rule=other).rule == other
    assert process.rule == FORGETTING_RULE


def test_sweep_parameters_substitute_process_symbols():
    process = CustomUrn(Game(2, 2, reward=sympy.Symbol("r", positive=True)).model, FORGETTING_RULE)
    result = mfode.sweep(process, parameters={"r": [1, 3]}, **SWEEP_OPTIONS)
    expected = [simulate_certainty(Game(2, 2, reward=r).model, FORGETTING_RULE) for r in (1, 3)]
    np.testing.assert_allclose(result.certainty.squeeze(), expected)


@pytest.mark.parametrize(
    ("sizes", "arguments", "message"),
    [
        ([CustomGame(Game(2, 2), FORGETTING_RULE), 3], {}, "different rules"),
        ([CustomUrn(GAME.model), CustomUrn(GAME.model, FORGETTING_RULE)], {}, "different rules"),
        (
            CustomGame(GAME, FORGETTING_RULE),
            {"parameters": {"forgetting": [0]}},
            "forgetting is swept",
        ),
        (CustomEdge(GAME), {"rules": FORGETTING_RULE}, "CustomEdge needs the paper's rule"),
        (CustomEdge(GAME), {"parameters": {"forgetting": [0, 0.1]}}, "needs the paper's rule"),
        ([CustomEdge(GAME), CustomEdge(Game(2, 3))], {}, "differ in their priors"),
        ([CustomUrn(Game(2, 2)), 3], {}, "sweep them separately"),
    ],
)
def test_sweep_that_would_drop_process_setting_raises(sizes, arguments, message):
    with pytest.raises(InputError, match=message):
        mfode.sweep(sizes, **arguments, **SWEEP_OPTIONS)


def test_checkpoint_is_rejected_after_measure_edit(process, tmp_path):
    mfode.sweep(process, **SWEEP_OPTIONS, out=tmp_path / "sweep.csv")
    edited = type(process)(process.source, process.rule)
    edited.measure = Measure("", lambda state: np.minimum(compute_certainty(state), 0.95), (0, 1))
    for sizes in (edited, make_process(process.source, process.rule)):
        with pytest.raises(InputError, match="other settings"):
            mfode.sweep(sizes, **SWEEP_OPTIONS, out=tmp_path / "sweep.csv")


@pytest.mark.parametrize("name", ["failure", "rounds", "expected_success_low"])
def test_measure_named_like_sweep_variable_raises(name):
    process = CustomEdge(GAME)
    process.name = name
    with pytest.raises(InputError, match=f"already uses the name {name}"):
        mfode.sweep(process, **SWEEP_OPTIONS)


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (Measure("m", lambda state: state.strategies["act"][..., 0]), r"\(3, 2\), not \(3,\)"),
        (Measure("m", lambda state: 2 + compute_certainty(state), (0, 1)), "outside its bounds"),
    ],
)
def test_invalid_measure_values_raise(measure, message):
    process = CustomEdge(GAME)
    process.measure = measure
    with pytest.raises(InputError, match=message):
        mfode.simulate(process, 10, 3, rng=1).mean("certainty")


@pytest.mark.parametrize("name", ["with-hyphen", "information_in_acts"])
def test_unbounded_measure_with_any_name_is_accepted(name):
    process = CustomEdge(GAME)
    process.name, process.measure = name, Measure("m", compute_certainty)
    runs = mfode.simulate(process, 10, 3, rng=1)
    estimate = runs.mean(name)
    assert (estimate.low, estimate.high, estimate.to_dict()["low"]) == (-np.inf, np.inf, None)
    assert "-inf to inf" in str(estimate) and "mean m" in str(runs)
    assert "inf" in str(sweep_table(mfode.sweep(process, **SWEEP_OPTIONS), name))


def test_built_in_measure_needs_only_registry_entry(tmp_path, monkeypatch, capsys):
    from mfode.cli.app import run

    def build_measures(game):
        return {"certainty": ExtraMeasure.measure} | measures.build_game_measures(game)

    earlier = mfode.sweep(2, **SWEEP_OPTIONS, out=tmp_path / "earlier.csv")
    with monkeypatch.context() as patch:
        patch.setattr("mfode.process.game.build_game_measures", build_measures)
        options = ["2x2", "--rounds", "50", "--runs", "6", "--seed", "3", "--measure", "certainty"]
        for command in (["simulate", "--record", "log"], ["sweep", "--initial", "1,2"]):
            plot = str(tmp_path / f"{command[0]}.svg")
            assert run([command[0], *options, *command[1:], "--plot", plot]) == 0
            assert "mean sender's certainty" in capsys.readouterr().out
        resumed = mfode.sweep(2, **SWEEP_OPTIONS, out=tmp_path / "earlier.csv")
        xarray.testing.assert_identical(resumed, earlier)
        assert "certainty" in mfode.sweep(2, **SWEEP_OPTIONS, out=tmp_path / "later.csv")
    with pytest.raises(InputError, match="holds certainty, which is no longer swept"):
        mfode.sweep(2, **SWEEP_OPTIONS, out=tmp_path / "later.csv")

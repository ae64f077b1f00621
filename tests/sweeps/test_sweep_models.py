"""Sweeps over models and their parameters."""

from functools import partial

import numpy as np
import pytest
import sympy
import xarray

import mfode
from mfode import InputError, models, simulate, sweep
from mfode.sweeps import sweep_table

make_small_model = partial(models.sim_max, states=3)
SHORT_SETTINGS = {"rounds": [10, 60], "runs": 9, "rng": 1}
NEAR = sympy.Symbol("near")


def test_model_cells_match_simulate_by_payoff(monkeypatch):
    monkeypatch.setattr("mfode.urn.scheduling._ROUNDS_PER_BLOCK", 250)
    parameters = {"forgetting": [0, 0.1], "signals": [2, 3], "width": ["1/2"]}
    result = sweep(make_small_model, parameters=parameters, threshold=0.5, **SHORT_SETTINGS)
    assert result.failure.dims == ("model", "signals", "width", "rule", "forgetting", "rounds")
    assert not any("success" in name for name in result.data_vars)
    for signals, forgetting in [(2, 0.1), (3, 0)]:
        cell = result.sel(signals=signals, forgetting=forgetting, rounds=60).squeeze()
        model = make_small_model(signals=signals, width=0.5)
        rule = f"roth-erev:forgetting={forgetting}"
        runs = simulate(model, 60, 9, rng=1, rule=rule)
        for name in ("expected_payoff", "cumulative_payoff", "mutual_information"):
            mean = runs.mean(name)
            assert (cell[name], cell[f"{name}_high"]) == pytest.approx((mean.value, mean.high))
        assert cell.failure == pytest.approx(1 - runs.share_above(0.5).value)
    assert "model sim-max:states=3" in str(sweep_table(result))


def test_symbols_priors_and_initial_weights_are_swept():
    def model(near, prior=None):
        return models.sender_receiver([[1, near], [near, 1]], 2, prior, [[1, 0], [0, 2]])

    priors = ["uniform", [0.9, 0.1]]
    result = sweep(
        model(NEAR), parameters={"near": [0, 0.5]}, priors=priors, initial=[1, 3], **SHORT_SETTINGS
    )
    cell = result.sel(near=0.5, prior="9/10, 1/10", initial=3, rounds=60)
    runs = simulate(model(0.5, priors[1]).with_initial(3), 60, 9, rng=1)
    own = runs.expected_payoffs["signal"].mean()
    assert cell.expected_payoff_of_signal.item() == pytest.approx(own)
    assert "failure" not in result


def test_name_shared_by_model_and_rule_requires_prefix():
    def model(floor, runs=0):
        return models.sender_receiver([[1, floor], [runs, 1]], 2)

    with pytest.raises(InputError, match="model_floor or rule_floor"):
        sweep(model, parameters={"floor": [0.5]}, **SHORT_SETTINGS)
    result = sweep(
        model, parameters={"model_floor": 0.5, "rule_floor": 2, "runs": 1}, **SHORT_SETTINGS
    )
    assert [result[axis].item() for axis in ("floor", "rule_floor", "model_runs")] == [0.5, 2, 1]


def test_checkpoint_resumes_only_for_same_models(tmp_path, monkeypatch):
    output_paths = [tmp_path / f"a.{suffix}" for suffix in ("nc", "csv", "json", "tex")]
    result = sweep(models.sender_receiver(np.eye(2), 2), out=output_paths, **SHORT_SETTINGS)
    xarray.testing.assert_identical(xarray.load_dataset(output_paths[0]), result)
    monkeypatch.setattr("mfode.sweeps.runner.run_tasks", lambda *_: pytest.fail("it played"))
    assert sweep(
        models.sender_receiver(np.eye(2), 2), out=output_paths, **SHORT_SETTINGS
    ).identical(result)
    with pytest.raises(InputError, match="what is played"):
        sweep(models.sender_receiver(2 * np.eye(2), 2), out=output_paths, **SHORT_SETTINGS)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (make_small_model, {"parameters": {"signal": [2]}}, "the model has states, signals"),
        (make_small_model, {"parameters": {"states": [2]}}, "cannot also be set"),
        (make_small_model, {"parameters": {"signals": [2, 2]}}, "given twice"),
        (make_small_model, {"measures": "expected_success"}, "choose from expected_payoff"),
        (make_small_model, {"measures": "failure"}, "give a threshold"),
        (make_small_model, {"threshold": 2}, "cannot be 2"),
        (make_small_model, {"reward": 2}, "no reward"),
        ([make_small_model, 3], {}, "either sizes or models"),
        (models.logic, {"priors": [0.5, 0.5]}, "just one chance move"),
        (make_small_model(width=NEAR), {}, "a number for near"),
        (lambda: 3, {}, "must return a Model"),
    ],
)
def test_invalid_model_arguments_raise_with_cause(source, options, message):
    with pytest.raises(InputError, match=message):
        sweep(source, **options, **SHORT_SETTINGS)


def test_figure_plots_payoff_against_parameter():
    result = sweep(make_small_model, parameters={"width": [1, 2, 3]}, **SHORT_SETTINGS)
    with mfode.plots.off_screen():
        ax = mfode.plots.sweep_curves(result)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("width", "mean expected payoff")

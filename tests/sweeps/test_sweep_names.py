"""A swept parameter may have any name, even one that a sweep itself uses."""

import csv
import json

import xarray

import mfode
from mfode.sweeps import sweep_table
from mfode.sweeps.grid import build_grid
from mfode.sweeps.tables import build_sweep_document
from mfode.urn.request import check_request


def build_parameter_axes(names):
    update = {"update": lambda self, urn, play: None}
    rule = type(
        "Own", (mfode.rules.Rule,), {"__annotations__": dict.fromkeys(names, float)} | update
    )
    parameters = {name: [index] for index, name in enumerate(names)}
    axes = build_grid(2, None, None, None, rule, parameters, 10, 1).axes
    return {axis: values[0] for axis, values in list(axes.items())[4:-1]}


def test_parameter_with_reserved_name_gets_prefix():
    result = mfode.sweep(2, rounds=10, runs=2, rng=1)
    document = build_sweep_document(result)
    headings = [
        axis.attrs.get("long_name", "").replace(" ", "_") for axis in result.coords.values()
    ]
    used = {
        *result.variables,
        *result.attrs,
        *document["rows"][0],
        *document["settings"],
        *headings,
    }
    names = sorted(name for name in used if name.isidentifier())
    assert build_parameter_axes(names) == {
        f"rule_{name}": index for index, name in enumerate(names)
    }


def test_prefixed_parameter_avoids_other_parameter_names():
    assert build_parameter_axes(["seed", "rule_seed", "step"]) == {
        "rule_rule_seed": 0,
        "rule_seed": 1,
        "step": 2,
    }


def test_outputs_keep_parameter_and_setting_of_same_name(tmp_path, monkeypatch):
    # Only the names matter here, so the paper's rule is played, which needs no compiling.
    monkeypatch.setattr(
        "mfode.sweeps.runner.check_request",
        lambda process, *args, **kwargs: check_request(process.source, *args, **kwargs),
    )

    class Bold(mfode.rules.Rule):
        confidence: float
        reward: float
        runs: float
        seed: float

        def update(self, urn, play):
            urn[play.choice] += self.confidence * self.reward * play.payoff

    parameters = {"confidence": [0.25, 0.5, 2], "reward": [3], "runs": [4], "seed": [5]}
    output_paths = [tmp_path / f"a.{suffix}" for suffix in ("csv", "json", "nc")]
    result = mfode.sweep(
        2, rules=Bold, parameters=parameters, rounds=10, runs=6, rng=7, out=output_paths
    )
    settings = {"confidence": 0.95, "reward": 1, "runs": 6, "seed": 7}
    from_csv = list(csv.DictReader(output_paths[0].read_text("utf-8-sig").splitlines()))
    from_json = json.loads(output_paths[1].read_text("utf-8"))
    dataset = xarray.load_dataset(output_paths[2])
    for name, values in parameters.items():
        assert dataset[f"rule_{name}"].values.tolist() == values
        assert float(dataset.attrs[name]) == settings[name]
        for rows in (from_csv, from_json, build_sweep_document(result)["rows"]):
            assert {float(row[f"rule_{name}"]) for row in rows} == set(values)
            assert {float(row[name]) for row in rows} == {settings[name]}
    assert sweep_table(result).columns[0] == "rule confidence"
    with mfode.plots.off_screen():
        assert mfode.plots.sweep_curves(result, "failure").get_xlabel() == "rule confidence"

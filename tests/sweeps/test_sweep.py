"""A sweep against `simulate`, cell by cell, and its tables and files."""

import csv
import json
import shutil
import subprocess

import numpy as np
import pytest
import xarray

import mfode
from mfode import Game, InputError, LimitError, simulate, sweep
from mfode.cli.app import run
from mfode.rules import RothErev
from mfode.sweeps import sweep_table


def get_estimate(cell, measure):
    return [cell[measure + end].item() for end in ("", "_low", "_high")]


def make_approx_estimate(estimate):
    return pytest.approx([estimate.value, estimate.low, estimate.high], rel=1e-12)


def test_cells_match_simulate_when_split_into_blocks(monkeypatch):
    monkeypatch.setattr("mfode.urn.scheduling._ROUNDS_PER_BLOCK", 17_000)
    monkeypatch.setattr("mfode.urn.scheduling._VECTORIZED_RUN_COUNT", 1)
    rules, horizons = [RothErev(), RothErev(forgetting=0.1)], [30, 1000]
    result = sweep(
        [2, "2x3"],
        priors=[[0.9, 0.1], "uniform"],
        initial=[0.1, 2],
        rules=rules,
        rounds=horizons,
        runs=40,
        rng=3,
        confidence=0.9,
    )
    assert result.failure.dims == ("size", "prior", "initial", "rule", "rounds")
    for size, prior, initial, rule in np.ndindex(2, 2, 2, 2):
        game = Game(2, 2 + size, [[0.9, 0.1], None][prior], initial=[0.1, 2][initial])
        runs = simulate(game, 1000, 40, rng=3, rule=rules[rule], record=horizons)
        early, cell = (
            result.isel(size=size, prior=prior, initial=initial, rule=rule, rounds=index)
            for index in (0, 1)
        )
        for measure in ("expected_success", "cumulative_success", "mutual_information"):
            assert get_estimate(cell, measure) == make_approx_estimate(runs.mean(measure, 0.9))
        signalling = runs.share_above([0.95, 0.75][prior], confidence=0.9)
        assert get_estimate(cell, "signalling") == make_approx_estimate(signalling)
        assert cell.failure.item() == cell.pooling.item() == pytest.approx(1 - signalling.value)
        assert early.expected_success == pytest.approx(runs.record.expected_success[:, 0].mean())
        for measure in ("perfect", "imperfect", "unsettled"):
            expected = np.nan if rule else getattr(runs.outcomes(), measure).share
            np.testing.assert_equal(cell[measure].item(), expected)


def test_default_thresholds_follow_size_and_prior():
    result = sweep([3, "3x2"], priors=[None, [0.2, 0.5, 0.3]], rounds=10, runs=2)
    np.testing.assert_allclose(result.failure_threshold, [[5 / 6, 0.9], [0.5, 0.65]])
    np.testing.assert_allclose(result.pooling_threshold, [[0.5, 0.65], [0.5, 0.65]])


def test_custom_criterion_reproduces_published_share():
    # LaCroix, The Correction Game, Table 5: 331 of 1,000 runs.
    result = sweep(8, rounds=1e5, runs=1000, rng=1, threshold=0.875, judged_by="cumulative")
    assert result.signalling.item() == pytest.approx(0.331, abs=0.06)
    assert "cumulative success is above 0.875" in result.signalling.attrs["criterion"]


def test_custom_rule_is_swept_over_its_parameter(tmp_path):
    class Cautious(mfode.rules.Rule):
        size: float

        def update(self, urn, play):
            urn[play.choice] += self.size * play.payoff

    settings = {"parameters": {"size": [0, 0.5]}, "rounds": 500, "runs": 20, "rng": 1}
    result = sweep(2, rules=Cautious, out=tmp_path / "own.nc", **settings).squeeze()
    single_simulation = simulate(Game(2, 2), 500, 20, rng=1, rule=Cautious(size=0.5))
    np.testing.assert_allclose(
        result.expected_success.sel(rule_size=[0, 0.5]), [0.5, single_simulation.mean().value]
    )

    class Cautious(mfode.rules.Rule):
        size: float

        def update(self, urn, play):
            urn[play.choice] += 2 * self.size * play.payoff

    with pytest.raises(InputError, match="the rules' code"):
        sweep(2, rules=Cautious, out=tmp_path / "own.nc", **settings)


def test_uncompilable_rule_leaves_no_file(tmp_path):
    class Broken(mfode.rules.Rule):
        def update(self, urn, play):
            urn[play.choice] += play.no_such_thing

    with pytest.raises(InputError, match="does not compile"):
        sweep(2, rules=Broken, rounds=10, out=tmp_path / "broken.csv")
    assert not list(tmp_path.iterdir())


def test_game_supplies_default_arguments():
    game = Game(["hawk", "snake"], 2, prior=[0.7, 0.3], reward=2, initial=[[1, 2], [3, 4]])
    result = sweep(game, rounds=200, runs=10, rng=1)
    assert (result.prior.item(), result.initial.item()) == ("7/10, 3/10", "1 2; 3 4")
    expected = simulate(game, 200, 10, rng=1).mean("expected_payoff")
    assert get_estimate(result, "expected_payoff") == make_approx_estimate(expected)


def test_single_run_has_no_mean_interval():
    result = sweep(2, rounds=10, runs=1, rng=1)
    assert np.isnan(result.expected_success_low.item())
    assert "(" not in sweep_table(result).records()[0]["expected success"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sizes": []}, "empty"),
        ({"sizes": [2, "2x2"]}, "2x2 is given twice"),
        ({"sizes": "big"}, "STATESxSIGNALS"),
        ({"sizes": [2, 3], "priors": [0.9, 0.1]}, "each of 3 states"),
        ({"rounds": [10, 2.5]}, "an integer"),
        ({"initial": [1, -1]}, "positive"),
        ({"rules": "hebb"}, "no rule"),
        ({"parameters": {"heat": [1]}}, "no parameter"),
        ({"parameters": {"forgetting": [0, 2]}}, "forgetting must lie"),
        ({"rules": RothErev(floor=1), "parameters": {"floor": [1, 2]}}, "cannot also be set"),
        ({"measures": "luck"}, "no measure"),
        ({"threshold": 95}, "threshold"),
        ({"judged_by": "H"}, "judged by"),
        ({"out": "result.xlsx"}, "choose .nc"),
        ({"executor": "cluster"}, "executor"),
    ],
)
def test_invalid_arguments_raise_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        sweep(**{"sizes": 2} | arguments)


def test_oversized_sweep_raises_limit_error():
    with pytest.raises(LimitError, match="cells"):
        sweep(range(2, 500), initial=range(1, 500))
    with pytest.raises(LimitError, match="blocks"):
        sweep(2, runs=1e14)


def test_command_writes_every_format(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = "sweep 2x2,3X3 4 --rounds 1e4,1e6 --runs 50 --seed 1 --measure failure --json"
    assert run([*command.split(), "--out", "a.tex", "--out", "a.csv", "--out", "a.nc"]) == 0
    expected = sweep([2, 3, 4], rounds=[1e4, 1e6], runs=50, rng=1, measures="failure")
    xarray.testing.assert_identical(xarray.load_dataset("a.nc"), expected)
    with (tmp_path / "a.csv").open() as file:
        for rows in (list(csv.DictReader(file)), json.loads(capsys.readouterr().out)["rows"]):
            assert len(rows) == 6
            for row in rows:
                cell = expected.sel(size=row["size"], rounds=int(row["rounds"]))
                assert [float(row[name]) for name in expected] == get_estimate(cell, "failure")
    early, late = (
        "{:#.3g} ({:#.3g}, {:#.3g})".format(
            *get_estimate(expected.sel(size="3x3", rounds=rounds), "failure")
        )
        for rounds in (10**4, 10**6)
    )
    assert f"3 & {early} & {late} " in (tmp_path / "a.tex").read_text()


def test_command_accepts_every_axis(capsys):
    command = (
        "sweep 2x2 --prior 0.9,0.1 --prior uniform --initial 0.1,1 --rule roth-erev:floor=0.01 "
        "--parameter forgetting=0,1/100 --rounds 100 --runs 5 --measure pooling,perfect"
    )
    assert run(command.split()) == 0
    printed = capsys.readouterr().out
    assert "rule roth-erev:floor=0.01" in printed
    assert (printed.count("\n9/10, 1/10"), printed.count("n/a")) == (4, 4)


def test_table_of_selection_states_fixed_settings():
    result = sweep([2, 3], initial=[1, 2], rounds=[10, 100], runs=10, rng=1)
    table = sweep_table(result.sel(size="3x3", rounds=100), "expected")
    assert table.columns == ["initial weight", "expected success"]
    assert "size 3×3" in table.caption
    assert table.rows[1][1].startswith(f"{result.expected_success[1, 0, 1, 0, 1].item():.3f}")


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex")
def test_latex_table_compiles(tmp_path):
    sweep([2, 3], rules=[None, "softmax"], rounds=[10, 1e4], runs=3, out=tmp_path / "table.tex")
    document = r"\documentclass{article}\begin{document}\input{table}\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


@pytest.mark.parametrize("options", [["--against", "rounds"], ["--heat-map"]])
def test_command_draws_figure(tmp_path, options):
    command = "sweep 2x2 --initial 0.1,1 --rounds 10,1e2 --runs 5 --measure failure --plot"
    assert run([*command.split(), str(tmp_path / "figure.pdf"), *options]) == 0
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")

"""The effect of each command option and each verb keyword: a changed result, or an error."""

import inspect
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from importlib import import_module
from typing import NamedTuple

import pytest
import sympy

import mfode
from mfode import Game, InputError
from mfode.cli.app import COMMANDS, run
from mfode.cli.options import GameOptions

GAME_OPTIONS = ["--prior 0.9,0.1", "--reward 2", "--initial 2", "--states a,b", "--signals a,b"]
GAME_OPTIONS += ["--payoff '2,0;0,1'", "--sender-payoff '2,0;0,1'"]
POPULATION_OPTIONS = ["--population star:1", "--shared"]
GAME_OPTIONS += POPULATION_OPTIONS
SIMULATE = "simulate 2x2 --rounds 100 --runs 3 --seed 1"
SWEEP = "sweep 2x2 --rounds 100 --runs 3 --seed 1"
# By command: a command line, and options that are each added to it or replace the same option.
VARIATIONS = {
    f"{SIMULATE} --json": [
        *GAME_OPTIONS,
        *("--rounds 50", "--runs 4", "--seed 2", "--rule roth-erev:floor=2", "--method leap"),
        *("--record log", "--first-run 2", "--above 0.6", "--measure H", "--confidence 0.9"),
        *("--out a.csv", "--table runs", "--most 2"),
    ],
    f"{SWEEP} --json": [
        *("--prior 0.9,0.1", "--reward 2", "--initial 2", "--sender-payoff '2,0;0,1'"),
        *("--rounds 50", "--runs 4", "--seed 2", "--rule roth-erev:floor=2", "--out a.csv"),
        *("--parameter floor=2", "--measure failure", "--threshold 0.6", "--confidence 0.9"),
        *("--judged-by cumulative", "--against rounds", "--heat-map", "--payoff 1"),
        *POPULATION_OPTIONS,
    ],
    "equilibria 2x2 --json": [
        *GAME_OPTIONS,
        *("--stable", "--boundary", "--lambda", "--count", "--spectra", "--out a.csv"),
    ],
    "verify 2x2 --claim 9 --json": [
        *GAME_OPTIONS,
        "--claim 13",
        "--proofs",
        "--seed 1",
        "--out a.csv",
    ],
    "bifurcations 2x2 --prior p,1-p": [
        *("--prior 1-p/2,p/2", "--reward 2", "--initial 2", "--states a,b", "--signals a,b"),
        *("--payoff '2,0;0,1'", "--sender-payoff '2,0;0,1'"),
        *("--between 0,1/3", "--spectra", "--out a.csv"),
        *("--population cycle:10", "--shared"),
    ],
    "classify x.csv --json": [
        *GAME_OPTIONS,
        *("--model 2x2", "--rule softmax", "--columns a,b", "--each pair", "--receiver x.csv"),
        "--tolerance 0.01",
    ],
}
# These control execution and presentation. The tests of each command cover them.
PRESENTATION_OPTIONS = {"--json", "--overwrite", "--plot", "--workers", "--scheduler"}
# Without a game this takes minutes; the tests of the paper's ledger cover it.
SLOW_OPTIONS = {"--skip-statistical"}


class CommandResult(NamedTuple):
    exit_code: int
    output: str
    file_count: int


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """Return a function that runs a command line, and returns its exit code and all its output."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.csv").write_text("1,0\n0,1\n")

    def run_command_line(command_line):
        exit_code = run(shlex.split(command_line))
        written_paths = [path for path in tmp_path.iterdir() if path.name != "x.csv"]
        for path in written_paths:
            path.unlink()
        return CommandResult(exit_code, "".join(capsys.readouterr()), len(written_paths))

    return run_command_line


def list_options(command):
    """Return each option of `command`, with its annotation."""
    options = {}
    for parameter in inspect.signature(
        import_module(f"mfode.cli.{command}").command
    ).parameters.values():
        if "GameOptions" in str(parameter.annotation):
            options |= {field.name: field.type for field in fields(GameOptions)}
        elif parameter.kind is parameter.KEYWORD_ONLY:
            options[parameter.name.removeprefix("in_")] = parameter.annotation
    return {"--" + name.replace("_", "-"): annotation for name, annotation in options.items()}


@pytest.mark.parametrize("command_line", VARIATIONS)
def test_each_option_changes_output_or_is_rejected(command_line, run_command):
    words, baseline = command_line.split(), run_command(command_line)
    assert baseline[0] == 0
    varied = {option.split()[0] for option in VARIATIONS[command_line]}
    assert varied == list_options(words[0]).keys() - PRESENTATION_OPTIONS - SLOW_OPTIONS
    for option in VARIATIONS[command_line]:
        index = words.index(name) if (name := option.split()[0]) in words else len(words)
        assert run_command(" ".join([*words[:index], option, *words[index + 2 :]])) != baseline, (
            name
        )


@pytest.mark.parametrize("command", COMMANDS)
def test_repeated_or_empty_option_is_rejected(command, run_command):
    for option, annotation in list_options(command).items():
        if annotation is bool:
            continue
        assert "is empty" in run_command(f"{command} 2x2 {option} ''").output, option
        assert "is empty" in run_command(f"{command} 2x2 {option}=").output, option
        if "list[" not in str(annotation):
            exit_code, output, _ = run_command(f"{command} 2x2 {option} 1 {option} 2")
            assert (exit_code, "multiple times" in output) == (2, True), option


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        (f"{SIMULATE} --measure H", "--measure has no effect"),
        (f"{SIMULATE} --measure H --plot a.pdf", "--measure has no effect"),
        (f"{SIMULATE} --above 0.9 --table outcomes", "--above has no effect"),
        (f"{SIMULATE} --above 0.9 --table runs --out a.nc", "--above has no effect"),
        (f"{SIMULATE} --confidence 0.9 --table runs", "--confidence has no effect"),
        (f"{SIMULATE} --record log --table outcomes --plot a.pdf", "--record has no effect"),
        (f"{SWEEP} --threshold 0.6 --measure pooling", "--threshold (threshold=) has no effect"),
        (f"{SWEEP} --judged-by cumulative --measure perfect", "--judged-by (judged_by=) has no"),
        ("verify --skip-statistical --seed 1", "seeds the statistical tests"),
        ("verify chain --seed 1", "seeds the statistical tests"),
    ],
)
def test_option_without_effect_is_rejected(command_line, message, run_command):
    exit_code, output, file_count = run_command(command_line)
    assert (exit_code, file_count) == (2, 0)
    assert message in output


def test_keyword_without_effect_is_rejected():
    game, uniform_point, a = Game(2, 2), [[1, 1], [1, 1]], sympy.Symbol("a")
    with ThreadPoolExecutor(1) as pool:
        calls = {
            "local threads": lambda: mfode.sweep(2, workers=2, executor=pool),
            "no effect on perfect": lambda: mfode.sweep(2, measures="perfect", threshold=0.6),
            "takes no reward": lambda: mfode.sweep(game.model, reward=2),
            "statistical tests": lambda: mfode.verify(game, rng=1),
            "remove rng": lambda: mfode.ode.basins(game, [uniform_point], rng=1),
            "not both": lambda: mfode.flow(game, times=1, rounds=1),
            "is for a Game": lambda: mfode.equilibria(game.model, "boundary"),
            "requires a point without symbols": lambda: mfode.classify(
                [[a, 0], [0, a]], tolerance=0.1
            ),
            "history needs": lambda: mfode.simulate(game, 10, method="leap", history=True),
            "can leap": lambda: mfode.simulate(game, 10, method="leap", rule="softmax"),
        }
        for message, call in calls.items():
            with pytest.raises(InputError, match=message):
                call()

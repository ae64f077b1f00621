"""Graphs in commands: a network as the first argument, and a population as an option."""

import json
from dataclasses import asdict
from pathlib import Path

import networkx as nx
import pytest
import xarray

import mfode
from mfode import Game, models
from mfode.analysis.sections.reproduction import format_options
from mfode.cli.model_arguments import build_game_or_model
from mfode.cli.options import GameOptions
from mfode.networks import make_network_model, make_population_model


def test_graph_argument_is_a_network(run_command):
    expected = make_network_model(nx.Graph([(0, 1, {"weight": 2}), (1, 2)]))
    for name in ("edges.csv", "10.txt", "./links", "cycle.csv"):
        Path(name).write_text("0 1 2\n1 2 1\n")
        assert build_game_or_model(name) == expected
    assert build_game_or_model("petersen") == make_network_model(nx.petersen_graph())
    with_initial = build_game_or_model("cycle:5", GameOptions(initial="2"))
    assert with_initial == make_network_model(nx.cycle_graph(5), initial=2)


def test_file_does_not_shadow_a_name(run_command):
    for name in ("3x3", "chain", "petersen"):
        expected = build_game_or_model(name)
        Path(name).write_text("0 1\n")
        assert build_game_or_model(name) == expected


def test_population_option_keeps_game_options():
    options = GameOptions(prior="0.9,0.1", population="cycle:4", shared=True)
    for text, game in [
        ("2x3", Game(2, 3, prior=[0.9, 0.1])),
        ("sim-max:states=2", models.sim_max(2, prior=[0.9, 0.1])),
    ]:
        expected = make_population_model(nx.cycle_graph(4), game, shared=True)
        assert build_game_or_model(text, options) == expected
    typed = ["--prior", "0.9,0.1", "--population", "cycle:4", "--shared"]
    assert format_options(asdict(options)) == typed
    assert format_options(asdict(GameOptions())) == []


def test_simulate_command_equals_python_call(run_command):
    result = run_command("simulate 2x2 --population path:3 --rounds 99 --runs 4 --seed 1 --json")
    runs = mfode.simulate(make_population_model(nx.path_graph(3), Game(2, 2)), 99, runs=4, rng=1)
    document = json.loads(result.stdout)
    assert (document["means"], document["outcomes"]) == tuple(
        map(runs.to_dict().get, ("means", "outcomes"))
    )


def test_sweep_crosses_games_with_graphs(run_command):
    result = run_command(
        "sweep 2 --reward 100 --population path:2 --population path:9 --prior 0.9,0.1 "
        "--rounds 1000 --runs 4 --seed 1 --out a.nc"
    )
    assert result.exit_code == 0, result.stderr
    table = xarray.load_dataset("a.nc").squeeze()
    assert [*table.model.values] == ["path:2 playing 2x2", "path:9 playing 2x2"]
    assert (table.expected_payoff > 50).all()
    assert table.region_count[0] <= 2 < table.region_count[1]


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("simulate complete:500", "a network can have at most 100,000 edges"),
        ("analyze 2x2 --population grid:100000x100000", "population can have at most 100,000"),
        ("simulate 2x2 --shared", "--shared needs --population"),
        ("sweep 2x2 --shared", "--shared needs --population"),
        ("sweep petersen --population cycle:3", "not the graph petersen"),
        ("simulate 2x2 --population 3x3", "neither a file nor one of the graphs"),
        ("verify cylce:3", "or one of the graphs path, cycle"),
        ("equilibria absent.graphml", "cannot read absent.graphml"),
        ("simulate random:20,0.01", "is isolated"),
    ],
)
def test_invalid_graph_argument_is_rejected(command_line, message, run_command):
    exit_code, stdout, stderr = run_command(command_line)
    assert (exit_code, stdout, stderr.count("\n")) == (2, "", 1)
    assert message in stderr

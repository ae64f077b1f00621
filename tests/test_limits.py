"""Enforcement of each row of the manual's table of limits, just above the limit and far above."""

import itertools
import re
import shlex
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import sympy

import mfode
from mfode import (
    Chance,
    Choice,
    Game,
    LimitError,
    Model,
    models,
    ode,
    plots,
    proofs,
    strategies,
)
from mfode.base.reading import read_matrix
from mfode.cli.app import run
from mfode.equilibrium import find_rest_points
from mfode.equilibrium.general.stable.nearest_family import NearFamilies
from mfode.networks import make_network_model, make_population_model, read_graph
from mfode.urn.request import check_request

LIMITS_PAGE = Path(__file__).parents[1] / "docs" / "reference" / "limits.md"
SMALL_GAME, HUGE_GAME = Game(3, 3), Game(2000, 2000)


def build_nonuniform_game(states, signals):
    total = states * (states + 1) // 2
    return Game(states, signals, prior=[Fraction(k + 1, total) for k in range(states)])


def build_diagonal_reward_game(states, signals):
    return Game(states, signals, reward=1 + np.eye(states, signals, dtype=int))


def build_field(states, signals):
    return mfode.mean_field(Game(states, signals))


def classify_family(table):
    return mfode.classify(table).family


def read_long_file():
    Path("long.csv").write_text("1," * 10_000_001)
    read_matrix("long.csv")


def make_large_lookup_model():
    first = Chance("first", 2001)
    second = mfode.Lookup("second", 2001, np.arange(2001), [first])
    return mfode.Model([first, second, Choice("act", 2, [second])], lambda act: act)


def find_near_families():
    strategies = dict.fromkeys(("signal", "act"), np.eye(60)[None])
    return NearFamilies(Game(60, 60).model, strategies).members


def draw_41_curves():
    sweep = mfode.sweep(2, initial=range(1, 42), rounds=[1, 2], runs=2, rng=1)
    plots.sweep_curves(sweep, x="rounds")


OVER_LIMIT_REQUESTS = {
    "Make a `Game`": [
        lambda: Game(2001, 1),
        lambda: Game(itertools.count(), 1),
        lambda: Game(2, 2, prior=range(10**15)),
        lambda: Game(2, 2, reward=[[1, 1], [1, 1e101]]),
    ],
    "Make a `Model`": [
        lambda: Model([Choice(f"move{k}", 1) for k in range(33)], 1),
        lambda: Chance("state", 1_000_001),
        lambda: Choice("signal", 2001),
        lambda: Choice("act", 2, sees=[Chance("a", 2000), Chance("b", 2000)]),
        lambda: Model([Chance("a", 1001), Choice("act", 1000)], lambda a, act: 1),
    ],
    "Read a table from a file": [read_long_file],
    "Make a network": [
        lambda: make_network_model(read_graph("path:1001")),
        lambda: make_network_model(read_graph("complete:448")),
    ],
    "Make a population": [
        lambda: read_graph("path:100001"),
        lambda: read_graph("complete:1001"),
        lambda: make_population_model(read_graph("path:2000"), Game(50, 50)),
    ],
    "Play long runs": [
        lambda: mfode.simulate(SMALL_GAME, 10**15 + 1),
        lambda: mfode.simulate(SMALL_GAME, 10**12 + 1, method="step"),
        lambda: mfode.simulate(SMALL_GAME, 10**12, 101, rule="softmax"),
    ],
    "Keep many runs, or record them": [
        lambda: mfode.simulate(SMALL_GAME, 10, 10**15),
        lambda: mfode.simulate(SMALL_GAME, 10, 2 * 10**7),
        lambda: mfode.simulate(SMALL_GAME, 10**9, record=10**7 + 1),
        lambda: mfode.simulate(SMALL_GAME, 10**9, record=range(10**30)),
        lambda: mfode.simulate(SMALL_GAME, 10**9, 100, record=np.arange(1e6)),
        lambda: mfode.simulate(SMALL_GAME, 10**9, method="step", history=True),
    ],
    "Start from very large or small weights": [
        lambda: mfode.simulate(Game(2, 2, initial=2**53), 10),
        lambda: mfode.simulate(Game(2, 2, initial=1e-51), 10),
    ],
    "Group a population's runs by modal strategy profile": [
        lambda: mfode.simulate(
            make_population_model(read_graph("path:13"), SMALL_GAME), 1
        ).outcomes(by="play"),
    ],
    "Use many threads": [lambda: mfode.simulate(SMALL_GAME, 10, workers=10_001)],
    "Sweep over settings": [
        lambda: mfode.sweep([2, 3], initial=range(1, 50_002)),
        lambda: mfode.sweep(3, initial=range(1, 100_000), runs=10**15),
        lambda: mfode.sweep(3, initial=range(1, 5000), rounds=range(1, 5000)),
        lambda: mfode.sweep(range(1900, 2000), runs=2),
    ],
    "List all equilibria, with equal priors and rewards": [
        lambda: mfode.equilibria(Game(7, 8)),
        lambda: mfode.equilibria(Game(301, 2)),
        lambda: mfode.equilibria(HUGE_GAME),
    ],
    "List them when $w$ varies along the shorter side, as with a prior and spare signals": [
        lambda: mfode.equilibria(build_nonuniform_game(5, 10)),
        lambda: mfode.equilibria(build_nonuniform_game(2000, 2000)),
    ],
    "List them when $w$ varies along the longer side, as with a prior and few signals": [
        lambda: mfode.equilibria(build_nonuniform_game(7, 5))
    ],
    "List them with any rewards": [lambda: mfode.equilibria(build_diagonal_reward_game(4, 6))],
    "List only a game's stable equilibria": [lambda: mfode.equilibria(Game(40, 40), stable=True)],
    "List all Nash equilibria of a model": [
        lambda: mfode.equilibria(Game(3, 6).model),
        lambda: mfode.equilibria(mfode.models.two_senders()),
    ],
    "List the stable families of a sender and a receiver who share a payoff": [
        lambda: mfode.equilibria(Game(10, 3).model, stable=True),
        lambda: mfode.equilibria(models.sim_max(26, 2), stable=True),
    ],
    "List the stable families of other models with one payoff": [
        lambda: mfode.equilibria(models.two_senders(9, 3), stable=True),
        lambda: mfode.equilibria(models.chain(9), stable=True),
    ],
    "Find bifurcations": [lambda: mfode.bifurcations(Game(3, 4, reward=sympy.Symbol("r")))],
    "Count stable graphs, with equal priors and rewards": [
        lambda: mfode.stable_graphs(Game(1000, 1001)).count
    ],
    "Count them with any priors and rewards": [
        lambda: mfode.stable_graphs(build_diagonal_reward_game(8, 8)).count,
        lambda: mfode.stable_graphs(build_nonuniform_game(2000, 2000)).count,
    ],
    "Count their classes with any priors and rewards": [
        lambda: mfode.stable_graphs(build_diagonal_reward_game(6, 6)).classes.count
    ],
    "Count a network's stable graphs": [
        lambda: mfode.networks.count_stable_graphs(read_graph("grid:10x10")),
        lambda: mfode.networks.count_stable_graphs(read_graph("complete:23")),
    ],
    "List a network's equilibria": [
        lambda: mfode.equilibria(mfode.networks.make_network_model(read_graph("grid:5x5")))
    ],
    "Sample, slice or tabulate stable graphs": [
        lambda: mfode.stable_graphs(SMALL_GAME).sample(833_334),
        lambda: mfode.stable_graphs(Game(40, 40))[:],
    ],
    "List pure Nash equilibria with unequal priors or rewards": [
        lambda: strategies.pure_nash_equilibria(build_nonuniform_game(8, 8)),
        lambda: strategies.pure_nash_equilibria(build_nonuniform_game(2000, 2000)),
    ],
    "Export the payoff matrices of pure strategies": [
        lambda: strategies.payoff_matrices(Game(5, 6)),
        lambda: strategies.write_nfg(HUGE_GAME, "game.nfg"),
    ],
    "Classify a table, or check a support": [
        lambda: mfode.classify(np.eye(301) + np.roll(np.eye(301), 1, axis=1)),
        lambda: mfode.classify(np.ones((500, 501), int)),
        lambda: mfode.classify([[1, 10**201]]),
    ],
    "Classify a point when the game has symbols": [
        lambda: mfode.classify(np.ones((5, 13), int), Game(5, 13, reward=sympy.Symbol("r")))
    ],
    "Find the family that a model's runs are near": [find_near_families],
    "Find or classify rest points under another rule, or with shared weight tables": [
        lambda: find_rest_points(Game(18, 17).model, "bush-mosteller"),
        lambda: find_rest_points(SMALL_GAME.model, "bush-mosteller", starts=10_001),
    ],
    "Group runs by modal strategy profile, in a model with a `Lookup` or a shared table": [
        lambda: mfode.simulate(make_large_lookup_model(), 1, progress=False).outcomes(by="play")
    ],
    "Get a family's samples, corners or unstable directions": [
        lambda: classify_family(np.ones((3, 3))).sample(5_555_556),
        lambda: classify_family(np.ones((40, 40))).extreme_points(),
        lambda: classify_family(np.ones((70, 70))).spectrum.unstable_directions(),
    ],
    "Get a family as formulas": [
        lambda: classify_family(np.ones((200, 201))).parametrisation,
        lambda: classify_family(1 - np.eye(8)).parametrisation.eigenvalues(),
    ],
    "List or count the copies of a family": [
        lambda: next(classify_family(np.ones((9, 9))).members()),
        lambda: classify_family(1 - np.eye(101)).copies,
    ],
    "Get a game's ODE as formulas": [
        lambda: build_field(40, 41).H,
        lambda: build_field(33, 34).p,
        lambda: build_field(12, 13).jacobian,
    ],
    "Evaluate a game's Jacobian": [
        lambda: build_field(64, 65).numeric.jacobian(np.ones((64, 65))),
        lambda: build_field(64, 64).numeric.jacobian(np.ones((6, 64, 64))),
    ],
    "Get a model's ODE": [
        lambda: mfode.mean_field(Game(1, 501).model),
        lambda: mfode.mean_field(Game(28, 29).model).H,
        lambda: mfode.mean_field(Game(8, 10).model).jacobian,
    ],
    "Solve from many starts, or at many times": [
        lambda: mfode.flow(SMALL_GAME, times=range(10**30)),
        lambda: mfode.flow(SMALL_GAME, np.ones((1000, 3, 3)), np.arange(10_000)),
        lambda: mfode.flow(Game(1, 2), [[1, 1e-301]], [1]),
        lambda: ode.basins(SMALL_GAME, 10**15),
        lambda: ode.connections(SMALL_GAME, samples=10**15),
    ],
    "Solve a large model's ODE": [lambda: mfode.flow(models.sim_max(150, 100), times=[1])],
    "Follow the replicator dynamics": [
        lambda: ode.replicator_basins(Game(6, 7)),
        lambda: ode.replicator_basins(SMALL_GAME, horizon=1.1e7),
    ],
    "Verify one game": [
        lambda: mfode.verify(Game(16, 17)),
        lambda: proofs.prove_game(Game(1, 65)),
    ],
    "Verify a model": [
        lambda: mfode.verify(Game(60, 60).model),
        lambda: mfode.verify(models.chain(15)),
    ],
    "Get the exact expected change of $H$ in a round": [
        lambda: proofs.expected_increment(Game(100, 101))
    ],
    "Check a Lyapunov function": [
        lambda: mfode.check_lyapunov(Game(16, 17), 1),
        lambda: mfode.check_lyapunov(SMALL_GAME, build_field(3, 3).H ** 1001),
    ],
    "Search for a Lyapunov function": [
        lambda: mfode.find_lyapunov(SMALL_GAME, [build_field(3, 3).H] * 65)
    ],
    "Prove a claim for every size": [lambda: proofs.T**41],
    "Draw a graph or an atlas": [
        lambda: plots.graph(np.eye(101)),
        lambda: plots.tikz(np.eye(101)),
        lambda: plots.atlas(mfode.equilibria(Game(1, 101))),
    ],
    "Draw an atlas or the spectra of a network": [
        lambda: plots.atlas(mfode.equilibria(make_network_model(read_graph("star:151"))))
    ],
    "Put many things in one figure": [
        lambda: plots.atlas(mfode.equilibria(SMALL_GAME), most=1001),
        draw_41_curves,
        lambda: plots.animate(mfode.simulate(SMALL_GAME, 10, record=2), frames=301),
    ],
}


@pytest.fixture(autouse=True)
def limit_free_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2 * 10**9))
    monkeypatch.chdir(tmp_path)


def test_limits_table_rows_match_tested_rows():
    tables = re.findall(
        r"^\| To \|.*\n.*\n((?:\|.*\n)+)", LIMITS_PAGE.read_text("utf-8"), re.MULTILINE
    )
    assert [row.split("|")[1].strip() for row in "".join(tables).splitlines()] == list(
        OVER_LIMIT_REQUESTS
    )


@pytest.mark.parametrize("row", OVER_LIMIT_REQUESTS)
def test_request_over_limit_raises_one_line_error(row):
    for request in OVER_LIMIT_REQUESTS[row]:
        with plots.off_screen(), pytest.raises(LimitError) as raised:
            request()
        assert len(str(raised.value).splitlines()) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        "equilibria 2000x2000",
        "equilibria 1001x1001 --stable --count",
        "verify 2000x2000",
        "simulate 3x3 --runs 1e15",
        "simulate 2000x2000 --runs 1000",
        "sweep 3 --runs 1e15",
        "analyze 3x3 --runs 1e15",
    ],
)
def test_command_over_limit_prints_one_line_and_writes_nothing(arguments, capsys, tmp_path):
    assert run(shlex.split(arguments)) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and len(printed.err.splitlines()) == 1
    assert any(word in printed.err for word in ("limit", "out of reach", "memory"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "record", [[5, 1.0, 5, 3], np.array([3.0, 1, 5]), ["5", 3, "1e0"], range(1, 6, 2), {1, 3, 5}]
)
def test_recorded_rounds_agree_on_fast_and_slow_paths(record):
    assert check_request(SMALL_GAME, 10, record=record).record_rounds.tolist() == [1, 3, 5]


@pytest.mark.parametrize("record", [[1, 2.5], np.array([np.nan]), [True], [-1], [10**30]])
def test_fast_path_rejects_invalid_recorded_round(record):
    with pytest.raises(mfode.InputError, match="an entry of record"):
        check_request(SMALL_GAME, 10, record=record)

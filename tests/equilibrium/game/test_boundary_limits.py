"""The limits on the boundary, against the limits of seeded runs and flows."""

import json

import numpy as np
import pytest

from mfode import Game, equilibria, simulate
from mfode.cli.app import run
from mfode.graphs.classes import graph_class
from mfode.ode import basins

GAMES = [
    Game(3, 2, prior=[0.5, 0.3, 0.2]),
    Game(3, 3, prior=[0.5, 0.3, 0.2]),
    Game(4, 2, prior=[0.4, 0.2, 0.2, 0.2]),
    Game(2, 2, reward=[[3, 2], [2, 1]]),
    Game(2, 2, reward=[[5, 1], [1, 2]]),
    Game(2, 3, reward=[[5, 1, 3], [2, 4, 4]]),
    Game(3, 3, reward=[[1, 5, 4], [5, 1, 4], [2, 3, 5]]),
]


def get_classes(game, families):
    return {graph_class(game, family.support) for family in families}


def get_boundary_limits(outcomes):
    return {
        each.graph_class for each in outcomes if each.count and not each.graph_class.is_interior
    }


def sample_starts(family, start_count, rng):
    """Perturb points of `family`: each unused vertex gets a small weight with one used partner."""
    starts = family.sample(start_count, rng=1) + 1e-12
    for points, support in (
        (starts, np.array(family.support)),
        (starts.mT, np.array(family.support).T),
    ):
        for row in np.flatnonzero(~support.any(axis=1)):
            partners = rng.choice(np.flatnonzero(support.any(axis=0)), start_count)
            points[np.arange(start_count), row, partners] = 1e-3
    return starts


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_runs_converge_only_to_listed_limits(game):
    listed = get_classes(game, equilibria(game, stable=True).boundary)
    reached = get_boundary_limits(simulate(game, 10**8, 100, rng=1).outcomes())
    assert reached <= listed
    assert bool(reached) == bool(listed)


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_flows_near_stable_faces_converge_to_exactly_the_listed_limits(game):
    rng, limits = np.random.default_rng(1), equilibria(game, stable=True).boundary
    candidates = equilibria(game, "boundary", stable=True)
    listed = get_classes(game, limits)
    starts = [
        sample_starts(family, 60 if graph_class(game, family.support) in listed else 4, rng)
        for family in candidates
    ]
    assert get_boundary_limits(basins(game, np.concatenate(starts)).outcomes()) == listed
    assert get_classes(game, (each for each in candidates if each.can_resist_invasion)) <= listed
    assert len(limits) == len(listed) < len(candidates)


def test_command_lists_limits_in_table_json_and_counts(capsys):
    command = ["equilibria", "3x2", "--prior", "0.5,0.3,0.2", "--stable"]
    assert run(command) == 0
    rows = capsys.readouterr().out.splitlines()[-3:]
    assert [row[:10] for row in rows] == ["[10 01 00]", "[10 00 01]", "[11 00 00]"]
    assert run([*command, "--json"]) == 0
    limits = json.loads(capsys.readouterr().out)["boundary"]
    expected = [("12/5", True), ("21/10", False), ("3/2", False)]
    assert [(each["H"], each["can_resist_invasion"]) for each in limits] == expected
    assert run([*command, "--count"]) == 0
    assert "unused: 3 classes (5 labelled)" in capsys.readouterr().out


def test_unweighted_game_has_no_boundary_limits_and_search_limit_is_reported():
    assert equilibria(Game(4, 3), stable=True).boundary == ()
    census = equilibria(Game(16, 16, prior=[f"{k}/136" for k in range(1, 17)]), stable=True)
    assert census.boundary is None and census.to_dict()["boundary"] is None
    assert len(census) == 1 and "too large for those limits" in census.summary

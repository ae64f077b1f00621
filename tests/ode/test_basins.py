"""Basins and connections, against long integration and against analytic results."""

import numpy as np
import pytest

import mfode
from mfode import Game, InputError, flow
from mfode.ode import basins, connections

UNEQUAL_REWARDS = Game(3, 3, reward=[[1.1, 2, 9], [4.3, 1, 3], [1, 1.3, 20]])


@pytest.mark.parametrize(
    "game",
    [
        Game(3, 3),
        Game(2, 4),
        Game(3, 3, prior=[0.5, 0.3, 0.2]),
        Game(3, 3, prior=[0.35, 0.33, 0.32]),
        UNEQUAL_REWARDS,
        Game(3, 4, reward=[[2, 0.3, 0.13, 0.1], [4, 6.3, 1.6, 3.1], [1.3, 7.9, 4.1, 0.1]]),
    ],
    ids=str,
)
def test_detected_graph_equals_long_time_support(game):
    generator = np.random.default_rng(1)
    starts = generator.exponential(size=(600, *game.shape))
    starts[:50] **= 8
    starts[50:100, 0] = 0
    result = basins(game, starts)
    assert result.settled.mean() > 0.99
    limits = flow(game, starts[result.settled], [1e8]).x[:, 0]
    assert np.array_equal(result.graphs[result.settled], limits > 0)


def test_2x2_limit_is_determined_by_sign_of_determinant():
    starts = np.random.default_rng(2).random((20, 30, 2, 2))
    result = basins(Game(2, 2), starts)
    assert np.array_equal(result.graphs[..., 0, 0], np.linalg.det(starts) > 0)
    assert np.array_equal(result.labels, np.zeros((20, 30)))
    assert (result.perfect.share, result.perfect.high, result.seed) == (1, 1, None)


def test_leaf_with_near_zero_share_remains_an_edge():
    start = [[0.5, 1e-9, 0], [0, 0, 0.25], [0, 0, 0.25]]
    assert np.array_equal(basins(Game(3, 3), start).graphs, np.array(start) > 0)


def test_rare_state_vanishes_although_it_could_invade_other_signal():
    result = basins(Game(2, 2, prior=[0.6, 0.4]), [[0.81, 0.09], [0.099, 0.001]])
    assert result.graphs.tolist() == [[True, True], [False, False]]


def test_unsettled_starts_are_counted_separately():
    result = basins(Game(2, 2), [[[1, 1], [1, 1]], [[2, 1], [1, 2]]])
    assert result.settled.tolist() == [False, True]
    assert not result.graphs[0].any()
    assert [(row.label, row.share) for row in result.shares] == [
        ("perfect signalling", 0.5),
        ("unsettled", 0.5),
    ]
    assert basins(Game(3, 3), 50, rng=1, horizon=1).unsettled.count == 50


def test_seed_is_stored_and_intervals_have_nominal_coverage():
    first = basins(Game(3, 3), 300)
    assert np.array_equal(first.graphs, basins(Game(3, 3), 300, rng=first.seed).graphs)
    reference_share = basins(Game(3, 3), 10_000, rng=0).perfect.share
    estimates = [basins(Game(3, 3), 100, rng=seed).perfect for seed in range(1, 41)]
    assert sum(row.low <= reference_share <= row.high for row in estimates) >= 34


def test_beside_tabulates_basins_and_simulated_outcomes():
    game = Game(["<b>", "snake"], 2, prior=[0.9, 0.1])
    result, runs = basins(game, 200, rng=1), mfode.simulate(game, 10**5, 100, rng=1)
    table = result.beside(runs)
    rows = table.records()
    assert rows[0]["basin"] == result.perfect.share
    assert rows[0]["urn"] == runs.outcomes().perfect.share
    assert sum(row["urn"] for row in rows) == pytest.approx(1)
    assert "<b>" not in table.to_html() + result._repr_html_()
    with pytest.raises(InputError, match="expected runs"):
        basins(Game(2, 2), 5).beside(runs)


@pytest.mark.parametrize(
    "arguments", [{"starts": 0}, {"starts": 2.5}, {"confidence": 95}, {"horizon": -1}]
)
def test_invalid_basin_arguments_raise(arguments):
    with pytest.raises(InputError):
        basins(Game(2, 2), **arguments)


@pytest.mark.parametrize("game", [Game(3, 3), Game(3, 4), Game(2, 2, prior=[0.9, 0.1])], ids=str)
def test_every_unstable_family_connects_to_greater_potential(game):
    result = connections(game, samples=40, rng=1)
    unstable = [family for family in mfode.equilibria(game) if not family.stable]
    assert list(result.families) == unstable
    assert {edge.source for edge in result.edges} == set(unstable)
    assert all(edge.target.H > edge.source.H for edge in result.edges)
    assert sum(edge.count for edge in result.edges) + sum(result.unsettled) == 40 * len(unstable)
    assert "Numerical evidence, not proof" in repr(result)


def test_babbling_in_three_by_three_reaches_both_stable_classes():
    babbling = mfode.equilibria(Game(3, 3)).find(np.ones((3, 3), int))
    result = connections(Game(3, 3), babbling, samples=300, rng=1)
    assert [edge.target.H for edge in result.edges] == [3, 2]


def test_game_without_unstable_families_has_no_connections():
    assert connections(Game(1, 3)).edges == ()
    with pytest.raises(InputError, match="must come from"):
        connections(Game(2, 2), mfode.equilibria(Game(3, 3)))

"""Limit graphs: inferred from constructed states, and compared with the same runs much later."""

from fractions import Fraction

import numpy as np
import pytest

from mfode import Game, mean_field, simulate
from mfode.ode import basins
from mfode.urn.measures.limit_graph import infer_limit_graphs

LARGE_COUNT = 10**8
EVEN, SKEWED = Game(3, 3), Game(3, 3, prior=[0.35, 0.33, 0.32])
# A state can drop out like t^(1/3), beside a signal like t^(4/5).
VANISHING = Game(2, 2, reward=[[1, 0.8]] * 2, prior=[0.75, 0.25])
TRANSIENT_COUNTS = [[LARGE_COUNT, 900, 2], [3, 0, LARGE_COUNT], [1, 0, 700]]


@pytest.mark.parametrize(
    ("game", "counts", "graph"),
    [
        (
            EVEN,
            [[LARGE_COUNT, 4, 0], [0, 7, LARGE_COUNT], [2, LARGE_COUNT, 0]],
            [[1, 0, 0], [0, 0, 1], [0, 1, 0]],
        ),
        # Shares of a few in a million still belong to the graph.
        (
            EVEN,
            [[LARGE_COUNT, 90_000, 2], [3, 0, LARGE_COUNT], [1, 0, 70_000]],
            [[1, 1, 0], [0, 0, 1], [0, 0, 1]],
        ),
        (
            SKEWED,
            [[LARGE_COUNT, LARGE_COUNT, 2], [3, 0, LARGE_COUNT], [1, 0, LARGE_COUNT]],
            [[1, 1, 0], [0, 0, 1], [0, 0, 0]],
        ),
        (Game(2, 2, prior=[0.9, 0.1]), [[LARGE_COUNT, LARGE_COUNT], [4, 2]], [[1, 1], [0, 0]]),
        (Game(1, 2, reward=[[2, 1]]), [[LARGE_COUNT, 10**4]], [[1, 0]]),
        (VANISHING, [[LARGE_COUNT, LARGE_COUNT // 50], [3_000, 0]], [[1, 0], [0, 0]]),
    ],
)
def test_settled_state_gives_expected_graph(game, counts, graph):
    settled, graphs = infer_limit_graphs(game, np.array([counts]))
    assert settled[0] and graphs[0].tolist() == np.array(graph, bool).tolist()


@pytest.mark.parametrize(
    ("game", "counts"),
    [
        (EVEN, np.zeros((3, 3), int)),
        (EVEN, np.full((3, 3), LARGE_COUNT)),
        # The rare state and the rare signal are about to form an edge.
        (EVEN, TRANSIENT_COUNTS),
        # The second signal is rare enough for the unlikely state to invade it.
        (Game(2, 2, prior=[0.9, 0.1]), [[LARGE_COUNT, LARGE_COUNT // 20], [4, 2]]),
        # An unused state together with an unused signal always invades.
        (Game(2, 2, reward=[[9, 1], [1, 1]]), [[LARGE_COUNT, 3], [3, 0]]),
        # The second state grows fast for now, but in the limit like t^(1/4), beside a signal that
        # grows like t^(5/8). The powers sum to less than 1, so their edge will blow up.
        (
            Game(2, 2, reward=[[8, 5], [2, 2]]),
            [[2 * LARGE_COUNT // 5, LARGE_COUNT], [LARGE_COUNT // 1000, 0]],
        ),
        # The powers sum to over 1, but the edge between the two is large enough to blow up.
        (VANISHING, [[LARGE_COUNT, LARGE_COUNT // 50], [3_000, 20]]),
        # With powers of 1/3 and 2/3 the edge blows up eventually, however small it is now.
        (
            Game(2, 2, reward=[[3, 2]] * 2, prior=[0.75, 0.25]),
            [[LARGE_COUNT, LARGE_COUNT // 50], [30_000, 0]],
        ),
    ],
)
def test_unsettled_state_gives_empty_graph(game, counts):
    settled, graphs = infer_limit_graphs(game, np.array([counts]))
    assert not settled[0] and not graphs.any()


def supports_equilibrium(game, graph):
    """Return whether F is exactly 0 when each star has the mass of its w, shared evenly."""
    sizes = np.maximum(graph.sum(axis=1, keepdims=True), graph.sum(axis=0)).clip(1)
    x = np.where(graph, np.array(game.w) / sizes.astype(object), Fraction(0))
    return not mean_field(game).exact.F(x / x.sum()).any()


def test_bottleneck_of_unequal_states_supports_no_equilibrium():
    assert not supports_equilibrium(SKEWED, np.array([[1, 1, 0], [0, 0, 1], [0, 0, 1]], bool))


@pytest.mark.parametrize(
    ("game", "final_rounds", "min_settled_share"),
    [
        (EVEN, 10**12, 0.97),
        (SKEWED, 10**9, 0.97),
        (Game(3, 3, prior=[0.5, 0.3, 0.2]), 10**9, 0.9),
        (Game(2, 2, prior=[0.9, 0.1]), 10**10, 0.9),
        (Game(2, 3, reward=[[1, 2, 3], [2, 1, 1]]), 10**8, 0.9),
    ],
    ids=str,
)
def test_settled_runs_keep_an_equilibrium_graph(game, final_rounds, min_settled_share):
    early = simulate(game, 10**6, 1500, rng=1)
    later = early.extend(final_rounds)
    assert early.settled.mean() > min_settled_share
    assert (early.graphs != later.graphs).any(axis=(1, 2))[early.settled].sum() <= 1
    for runs in (early, later):
        for graph in np.unique(runs.graphs[runs.settled], axis=0):
            assert supports_equilibrium(game, graph)


def test_state_and_signal_both_drop_out_if_powers_sum_above_one():
    game = Game(3, 3, reward=[[1, 0.8, 0.6]] * 3, prior=[0.6, 0.3, 0.1])
    early = simulate(game, 10**7, 300, rng=1)
    later = early.extend(10**9)
    assert (early.graphs == later.graphs)[early.settled].all()
    # The ODE follows each run on to times that no simulation reaches.
    limits = basins(game, game.initial_array + game.reward_array * later.counts)
    assert limits.settled.all()
    assert (limits.graphs == later.graphs)[later.settled].all()
    imperfect = np.array([[1, 0, 0], [0, 0, 1], [0, 0, 0]], bool)
    inferred, reached = ((g == imperfect).all(axis=(1, 2)) for g in (later.graphs, limits.graphs))
    assert inferred.sum() > reached.sum() / 2 > 0


@pytest.mark.parametrize(("reward", "graph"), [(0.68, [[1, 0], [0, 0]]), (0.65, [[1, 0], [0, 1]])])
def test_ode_limit_changes_where_powers_sum_to_one(reward, graph):
    game = Game(2, 2, reward=[[1, reward]] * 2, prior=[0.75, 0.25])
    assert basins(game, [[[1, 1e-2], [1e-3, 1e-11]]]).graphs[0].tolist() == graph

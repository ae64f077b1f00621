"""The replicator dynamics against its definition on the game's normal form."""

from itertools import product

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mfode import Game, InputError, LimitError, classify_strategy
from mfode.ode import replicator, replicator_basins


def build_normal_form(game):
    states, signals = game.shape
    return np.array(
        [
            [
                sum(
                    game.prior_array[state] * game.reward_array[state, signal]
                    for state, signal in enumerate(sender)
                    if receiver[signal] == state
                )
                for receiver in product(range(states), repeat=signals)
            ]
            for sender in product(range(signals), repeat=states)
        ]
    )


@pytest.mark.parametrize("mutation", [0, 0.02])
@pytest.mark.parametrize(
    "game", [Game(3, 3), Game(2, 3, prior=[0.7, 0.3], reward=[[1, 2, 3], [5, 1, 2]])], ids=str
)
def test_replicator_flow_matches_definition(game, mutation):
    payoffs = build_normal_form(game)
    generator = np.random.default_rng(1)
    senders, receivers = (generator.random(size) for size in payoffs.shape)
    senders[1] = 0

    def compute_rates(_, shares):
        p, q = np.split(shares, [len(payoffs)])
        mean = p @ payoffs @ q
        return np.concatenate(
            [
                p * (payoffs @ q - mean) + mutation * (1 / len(p) - p),
                q * (p @ payoffs - mean) + mutation * (1 / len(q) - q),
            ]
        )

    times = np.linspace(0, 60, 13)
    start = np.concatenate([senders / senders.sum(), receivers / receivers.sum()])
    expected = solve_ivp(compute_rates, (0, 60), start, "DOP853", times, rtol=1e-13, atol=1e-15).y.T
    result = replicator(game, senders, receivers, times, mutation=mutation)
    np.testing.assert_allclose(np.hstack([result.senders, result.receivers]), expected, atol=1e-8)
    mean_payoffs = np.einsum("ts,sr,tr->t", result.senders, payoffs, result.receivers)
    np.testing.assert_allclose(result.expected_payoff, mean_payoffs)


@pytest.mark.parametrize("game", [Game(3, 3), Game(3, 3, prior=[0.5, 0.3, 0.2])], ids=str)
def test_detected_graph_equals_long_time_successful_edges(game):
    generator = np.random.default_rng(7)
    senders, receivers = (generator.dirichlet(np.ones(27), 300) for _ in range(2))
    result = replicator_basins(game, 300, rng=7)
    end = replicator(game, senders, receivers, [1e7])
    sending, receiving = end.sender_strategy[:, 0], end.receiver_strategy[:, 0]
    assert result.settled.all()
    assert np.array_equal(result.graphs, sending * receiving.mT > 0)
    assert result.perfect.count == np.sum(end.expected_success > 0.999) < 300
    worst_start = end.expected_success.argmin()
    assert classify_strategy(sending[worst_start], receiving[worst_start], game).nash


def test_mutation_eliminates_partial_pooling_with_uniform_prior():
    assert replicator_basins(Game(3, 3), 200, rng=1).perfect.share < 1
    assert replicator_basins(Game(3, 3), 200, rng=1, mutation=1e-3).perfect.share == 1


def test_strong_mutation_leaves_no_limit_graph():
    assert replicator_basins(Game(2, 2), 20, rng=1, mutation=1).unsettled.share == 1


def test_invalid_replicator_arguments_raise():
    with pytest.raises(LimitError, match="pure strategies"):
        replicator_basins(Game(7, 7))
    with pytest.raises(LimitError, match="horizon"):
        replicator_basins(Game(2, 2), mutation=1e-9)
    with pytest.raises(InputError, match="mutation"):
        replicator_basins(Game(2, 2), mutation=-1)
    with pytest.raises(InputError, match="senders must have shape"):
        replicator(Game(2, 2), [1, 1], [1, 1, 1, 1], [1])
    with pytest.raises(InputError, match="same number of starts"):
        replicator(Game(2, 2), np.ones((3, 4)), np.ones((2, 4)), [1])

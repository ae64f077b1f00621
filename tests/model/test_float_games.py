import json
import pickle
import re
from fractions import Fraction
from math import factorial

import numpy as np
import pytest

import mfode
from mfode import Game
from mfode.base.numbers import to_fraction


def repeat_as_columns(values, signals):
    return np.repeat(np.asarray(values)[:, np.newaxis], signals, axis=1)


def sample_prior(states, seed=1):
    return np.random.default_rng(seed).dirichlet(np.ones(states))


@pytest.mark.parametrize(("states", "power"), [(20, 1), (20, 2), (300, 1)])
def test_zipf_prior_is_read_exactly(states, power):
    k = np.arange(1, states + 1) ** power
    game = Game(states, 20, prior=(1 / k) / (1 / k).sum(), reward=repeat_as_columns(k, 20))
    total = sum(Fraction(1, int(rank)) for rank in k)
    assert game.prior == tuple(1 / (int(rank) * total) for rank in k)
    assert game.has_constant_w


def test_zipf_game_with_constant_w_has_uniform_stable_graph_count():
    k = np.arange(1, 21)
    game = Game(20, 20, prior=(1 / k) / (1 / k).sum(), reward=repeat_as_columns(k, 20))
    count = mfode.stable_graphs(game).count
    assert count == mfode.stable_graphs(Game(20, 20)).count == pytest.approx(3.404e30, rel=1e-3)


def test_results_with_float_prior_print_no_long_fractions():
    game, identity = Game(3, 3, sample_prior(3)), np.eye(3, dtype=int)
    pooling = [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    for result in (
        mfode.equilibria(game),
        mfode.classify(pooling, game),
        mfode.classify_strategy(pooling, identity, game),
        mfode.check_lyapunov(game, mfode.mean_field(game).H),
    ):
        assert not re.search(r"\d{9}", str(result))


@pytest.mark.parametrize("seed", range(10))
def test_ties_of_w_are_preserved_for_random_priors(seed):
    prior, rng = sample_prior(30, seed), np.random.default_rng(seed)
    assert not Game(30, 2, prior, repeat_as_columns(1 / (30 * prior), 2)).is_weighted
    pattern = rng.integers(1, 5, (30, 3))
    w = np.array(Game(30, 3, prior, np.pi * pattern / prior[:, np.newaxis]).w)
    assert len(set((w / pattern.astype(object)).flat)) == 1
    decimals = rng.random(30).round(8)
    assert Game(
        30, 2, (1 / decimals) / (1 / decimals).sum(), repeat_as_columns(decimals, 2)
    ).has_constant_w


def test_ratios_are_preserved_under_irrational_factor():
    entries = np.sqrt(2) * np.array([[1, 2, 3], [0.7, 0.1 * 7, 1 / 3]])
    game = Game(2, 3, reward=entries, initial=entries)
    ratios = [[1, 2, 3], [Fraction(7, 10), Fraction(7, 10), Fraction(1, 3)]]
    for matrix in (game.reward, game.initial):
        assert (np.array(matrix) / matrix[0][0]).tolist() == ratios


def test_unrelated_floats_keep_precision_and_print_briefly():
    prior, reward = sample_prior(80), np.random.default_rng(2).random((80, 2))
    game = Game(80, 2, prior, reward)
    assert game.prior_array == pytest.approx(prior, rel=1e-15, abs=0)
    assert (game.reward_array == reward).all()
    assert max(map(len, f"{game} {game!r}".split())) < 35
    assert max(map(len, game.to_dict()["prior"])) < 60
    assert not Game(1, 2, reward=[[np.pi, np.pi * (1 + 1e-11)]]).has_constant_w


@pytest.mark.parametrize(
    "settings",
    [
        {"states": 80, "prior": sample_prior(80)},
        {"prior": [1, 1e-100], "reward": 1e100, "initial": 1e-100},
        {"reward": 1 + Fraction(1, factorial(2000))},
    ],
)
def test_extreme_game_round_trips_through_pickle_and_json(settings):
    game = Game(**{"states": 2, "signals": 2} | settings)
    assert pickle.loads(pickle.dumps(game)) == game
    assert Game.from_dict(json.loads(json.dumps(game.to_dict()))) == game
    assert len(str(game)) < 1500


def test_runs_with_long_fraction_prior_load(tmp_path):
    # Format 1 files hold such priors: each float was read alone, and then all were rescaled.
    fractions = [to_fraction(probability, "it") for probability in sample_prior(80)]
    game = Game(80, 2, [probability / sum(fractions) for probability in fractions])
    assert len(game.to_dict()["prior"][0]) > 800
    mfode.simulate(game, 10, runs=2, rng=1).save(tmp_path / "runs.nc")
    assert mfode.load(tmp_path / "runs.nc").game == game

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy

from mfode import Game, InputError, LimitError
from mfode.model.game import parse_size


def test_floats_are_read_as_simple_fractions():
    game = Game(3, 1, prior=[1 / 3, 1 - 0.7, 11 / 30], reward=0.1, initial=1e-15)
    assert game.prior == (Fraction(1, 3), Fraction(3, 10), Fraction(11, 30))
    assert game.w == ((Fraction(1, 10),), (Fraction(9, 100),), (Fraction(11, 100),))
    assert game.initial[0][0] == Fraction(1, 10**15)


def test_float32_is_read_as_simple_fraction():
    assert Game(2, 2, reward=np.float32(0.1)) == Game(2, 2, reward="1/10")


def test_series_and_data_frames_are_matched_by_name():
    names = ["hawk", "snake"], ["low", "high"]
    prior = pd.Series({"snake": 0.9, "hawk": 0.1})
    frame = pd.DataFrame({"high": [4, 2], "low": [3, 1]}, index=["snake", "hawk"])
    rows = [[1, 2], [3, 4]]
    assert Game(*names, prior, frame, frame) == Game(*names, [0.1, 0.9], rows, rows)
    assert Game(2, 2, pd.Series([0.1, 0.9]), pd.DataFrame(rows)) == Game(2, 2, [0.1, 0.9], rows)
    with pytest.raises(InputError, match="do not all match"):
        Game(*names, prior=pd.Series({"snake": 0.9, "eagle": 0.1}))


@pytest.mark.parametrize("row", [{1: 5, 2: 6}, {2, 1}, iter([1, 2])])
def test_non_list_reward_row_raises(row):
    with pytest.raises(InputError, match="1×2 matrix"):
        Game(1, 2, reward=[row])


def test_random_float_prior_sums_to_exactly_one():
    for prior in np.random.default_rng(0).dirichlet(np.ones(6), 50):
        game = Game(6, 2, prior=prior)
        assert sum(game.prior) == 1
        assert game.prior_array == pytest.approx(prior, rel=1e-11)


@pytest.mark.parametrize("matrix_type", [list, np.array, sympy.Matrix])
def test_reward_accepts_list_array_and_sympy_matrix(matrix_type):
    assert Game(1, 2, reward=matrix_type([[0.5, 3]])).reward == ((Fraction(1, 2), 3),)


def test_game_is_immutable_and_equals_its_copies():
    game = Game(["hawk", "snake"], 3, prior=["2/3", "1/3"], initial=[[1, 2, 3], [4, 5, 0.5]])
    for copy in (
        pickle.loads(pickle.dumps(game)),
        Game.from_dict(game.to_dict()),
        eval(repr(game)),
    ):
        assert copy == game and hash(copy) == hash(game)
    assert game != Game(["hawk", "snake"], 3)
    with pytest.raises(AttributeError):
        game.prior = None
    with pytest.raises(ValueError, match="read-only"):
        game.w_array[0, 0] = 2


def test_is_weighted_only_if_w_differs_from_one():
    assert not Game(2, 1, prior=[0.75, 0.25], reward=[["2/3"], [2]], initial=5).is_weighted
    assert Game(2, 2, reward=2).is_weighted and Game(2, 2, reward=2).has_constant_w


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"states": 0}, "states must be at least 1, not 0"),
        ({"signals": 2.5}, "an integer"),
        ({"signals": True}, "not True"),
        ({"states": ["a", "b", "a"]}, "both named 'a'"),
        ({"states": {"a", "b", "c"}}, "must be a list"),
        ({"signals": ["a\nb", "c"]}, "one line"),
        ({"prior": [0.5, 0.5]}, "each of 3 states, not 2"),
        ({"prior": [0.333] * 3}, "sums to 0.999, not 1; did you mean 1/3,1/3,1/3"),
        ({"prior": [0.5, 0.5, 0]}, "state 3 must be positive"),
        ({"prior": 0.5}, "must be a list"),
        ({"reward": float("nan")}, "finite"),
        ({"reward": [1, 2, 3]}, "3×2 matrix"),
        ({"reward": np.ones((2, 3))}, "3×2 matrix"),
        ({"initial": [[1, 1], [1, -1], [1, 1]]}, "row 2, column 2 must be positive"),
        ({"initial": "many"}, "must be a number"),
    ],
)
def test_invalid_settings_raise_with_cause(settings, message):
    with pytest.raises(InputError, match=message):
        Game(**{"states": 3, "signals": 2} | settings)


def test_oversized_game_raises_limit_error():
    with pytest.raises(LimitError):
        Game(10**9, 2)


@pytest.mark.parametrize("text", ["3x4", "3X4", "3×4", " 3 x 4 "])
def test_parse_size_accepts_separator_variants(text):
    assert parse_size(text) == (3, 4)


def test_games_differing_in_one_entry_of_repeated_row_are_unequal():
    default_game, table = Game(3, 2), [[1, 1], [1, 1], [1, 2]]
    others = [Game(3, 2, reward=table), Game(3, 2, initial=table), Game(3, 2, [0.5, 0.25, 0.25])]
    assert default_game == Game(3, 2, reward=[[1, 1]] * 3)
    for other in [*others, Game(4, 2), Game(3, ["a", "b"]), default_game.model]:
        assert default_game != other and other != default_game

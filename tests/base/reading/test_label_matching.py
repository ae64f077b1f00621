"""Matching of every matrix argument to the game by label."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mfode
from mfode import Game, InputError
from mfode.base.numbers import to_count
from mfode.base.reading import parse_matrix
from mfode.base.reading.coercion import read_array
from mfode.cli.options import GameOptions, build_game
from mfode.graphs.supports import to_support

GAME = Game(["hawk", "snake"], ["a", "b"], reward=[[1, 2], [3, 5]])
TABLE = pd.DataFrame([[1, 2], [3, 4]], index=GAME.states, columns=GAME.signals)
SHUFFLED = TABLE.iloc[::-1, ::-1]

CONSUMERS = {
    "reward": lambda x: Game(GAME.states, GAME.signals, reward=x).reward,
    "initial": lambda x: Game(GAME.states, GAME.signals, initial=x).initial,
    "point": lambda x: mfode.classify(x, GAME).x,
    "flow": lambda x: mfode.flow(GAME, x, [0]).x,
    "field": lambda x: mfode.mean_field(GAME).numeric.F(x),
}


@pytest.mark.parametrize("consumer", CONSUMERS.values(), ids=CONSUMERS)
def test_each_argument_is_matched_by_name(consumer):
    expected = consumer(TABLE.to_numpy())
    assert not np.array_equal(consumer(SHUFFLED.to_numpy()), expected)
    for table in (SHUFFLED, parse_matrix(SHUFFLED.to_csv())):
        assert np.array_equal(consumer(table), expected)
    with pytest.raises(InputError, match="transposing"):
        consumer(TABLE.T)


def test_support_is_matched_by_name():
    game = Game(GAME.states, ["a", "b", "c"])
    support = pd.DataFrame([[0, 0, 1], [1, 1, 0]], index=["snake", "hawk"], columns=game.signals)
    assert to_support(support, game).tolist() == [[1, 1, 0], [0, 0, 1]]


def test_sweep_tables_are_matched_by_name():
    prior = pd.Series({"snake": 0.25, "hawk": 0.75})
    by_name, by_position = (
        mfode.sweep(GAME, priors=priors, initial=initial, rounds=5, runs=20, rng=1)
        for priors, initial in [(prior, SHUFFLED), ([0.75, 0.25], TABLE.to_numpy())]
    )
    assert by_name.equals(by_position)


@pytest.mark.parametrize(
    ("labels", "expected", "order"),
    [
        ("hawk snake cat", "CAT Hawk snake", [2, 0, 1]),
        ("hawk snake cat", "1 2 3", [0, 1, 2]),
        ("0 1 2", "hawk snake cat", [0, 1, 2]),
        ("V1 V2 V3", "hawk snake cat", [0, 1, 2]),
        ("0 1 2", "1 2 3", [0, 1, 2]),
        ("3 1 2", "1 2 3", [1, 2, 0]),
        ("3 1 2", "0 1 2", [1, 2, 0]),
        ("1 2 3", "3 1 2", [2, 0, 1]),
        ("3 1 2", "hawk snake cat", None),
        ("4 1 2", "1 2 3", None),
        ("hawk snake cat", "owl rat dog", None),
        ("hawk snake cats", "hawk snake cat", None),
        ("hawk snake", "hawk snake cat", None),
    ],
)
def test_labels_match_or_are_rejected(labels, expected, order):
    source = {label: index for index, label in enumerate(labels.split())}
    axes = {"state": expected.split()}
    if order is None:
        with pytest.raises(InputError, match="do not all match"):
            read_array(source, "the prior", axes, "prior")
    else:
        assert read_array(source, "the prior", axes, "prior").entries.tolist() == order


@pytest.fixture
def build_game_from_files(tmp_path):
    def build_game_from_files(size, states=None, **texts):
        for option, text in texts.items():
            (tmp_path / option).write_text(text)
        paths = {option: str(tmp_path / option) for option in texts}
        return build_game(size, GameOptions(states=states, **paths))

    return build_game_from_files


@pytest.mark.parametrize("states", [None, "hawk,snake"])
def test_option_files_are_matched_to_each_other_by_name(build_game_from_files, states):
    reward, initial = "state,a,b\nhawk,5,5\nsnake,1,1", "state,b,a\nsnake,70,90\nhawk,2,3"
    game = build_game_from_files("2x2", states, reward=reward, initial=initial)
    assert (game.reward, game.initial) == (((5, 5), (1, 1)), ((3, 2), (90, 70)))
    assert game.states == tuple((states or "hawk,snake").split(","))


@pytest.mark.parametrize("states", [None, "hawk,snake"])
def test_transposed_reward_is_rejected(build_game_from_files, states):
    with pytest.raises(InputError, match="transposing"):
        build_game_from_files("2x2", states, reward="signal,hawk,snake\na,1,5\nb,2,1")


def test_long_reward_table_requires_one_row_per_entry(build_game_from_files):
    long = "state,signal,reward\nx,a,1\nx,b,2"
    assert build_game_from_files("1x2", reward=long).reward == ((1, 2),)
    for text, cause in (long + "\nx,b,2", "several rows"), ("state,signal\nx,a\nx,b", "'reward'"):
        with pytest.raises(InputError, match=cause):
            build_game_from_files("1x2", reward=text)


@pytest.mark.parametrize(
    "text",
    [
        '"item","frequency"\n1,0.5\n2,0.3\n3,0.2',
        "item,frequency\n3,0.2\n1,0.5\n2,0.3",
        "0.5\n0.3\n0.2",
        "prior\n50%\n30%\n20%",
        "0,5\n0,3\n0,2",
        "0,5;0,3;0,2",
        "hawk,snake,cat\n.5,.3,.2",
        ",state,p\n0,hawk,.5\n1,snake,.3\n2,cat,.2",
        "p,state\n.5,hawk\n.3,snake\n.2,cat",
        '{"hawk": 0.5, "snake": 0.3, "cat": 0.2}',
        "[0.5, 0.3, 0.2]",
    ],
)
def test_prior_file_is_read_in_each_format(build_game_from_files, text):
    assert build_game_from_files("3x2", prior=text).prior == tuple(
        Fraction(k, 10) for k in (5, 3, 2)
    )


def test_prior_is_matched_by_name(build_game_from_files):
    game = build_game_from_files("2x2", "hawk,snake", prior="snake,1/4\nhawk,3/4")
    assert game.prior_array.tolist() == [0.75, 0.25]
    assert game == Game(GAME.states, 2, prior=pd.Series({"snake": 0.25, "hawk": 0.75}))


@pytest.mark.parametrize(
    "sides", [(nx.cycle_graph(5), 5), (4, [["a", "b"], ["c", "d"]]), (TABLE, 2), (np.eye(2), 2)]
)
def test_invalid_name_list_is_rejected(sides):
    with pytest.raises(InputError, match="list"):
        Game(*sides)


def test_count_with_point_before_three_digits_is_rejected():
    assert to_count("100.0", "rounds") == 100
    with pytest.raises(InputError, match=r"ambiguous.*100000"):
        to_count("100.000", "rounds")


def test_game_heading_names_reward_axes():
    assert str(GAME) == "2×2 game with reward [1 2; 3 5] by state and signal"


def test_dictionaries_and_xarray_batches_are_matched_by_label():
    assert Game(GAME.states, GAME.signals, reward=SHUFFLED.stack().to_dict()).reward == (
        (1, 2),
        (3, 4),
    )
    with pytest.raises(InputError, match="nested dictionary"):
        Game(2, 2, reward=TABLE.to_dict())
    batch = xr.DataArray(SHUFFLED, dims=["state", "signal"]).expand_dims("run").T
    assert np.array_equal(CONSUMERS["field"](batch), CONSUMERS["field"](TABLE.to_numpy()[None]))


def test_prior_numbered_from_one_fits_model_numbered_from_zero():
    model = mfode.models.sim_max(3, 2, prior={3: 0.7, 1: 0.2, 2: 0.1})
    assert model["state"].probabilities.floats.tolist() == [0.2, 0.1, 0.7]


def test_payoffs_and_prior_are_matched_to_each_other():
    prior = {"snake": 0.25, "hawk": 0.75}
    model = mfode.models.sender_receiver(TABLE.to_numpy(), 2, prior, sender_payoff=TABLE)
    assert model["state"].probabilities.floats.tolist() == [0.75, 0.25]
    assert (model["state"].labels, model["act"].labels) == (GAME.states, GAME.signals)


def test_priors_of_sweep_are_matched_to_each_other():
    priors = [{"hawk": 0.75, "snake": 0.25}, {"snake": 0.75, "hawk": 0.25}]
    dataset = mfode.sweep("2x2", priors=priors, rounds=5, runs=20, rng=1)
    assert dataset["prior"].values.tolist() == ["3/4, 1/4", "1/4, 3/4"]


def test_table_of_choice_observing_two_moves_is_matched_by_label():
    model = mfode.models.logic()
    entries = np.arange(1, 9).reshape(2, 2, 2)
    index = pd.MultiIndex.from_product([[0, 1]] * 3, names=["left", "right", "act"])
    long = pd.Series(entries.ravel(), index).iloc[::-1]
    wide = pd.DataFrame(entries.reshape(4, 2), ["0 0", "0 1", "1 0", "1 1"]).iloc[::-1, ::-1]
    for table in (long, wide):
        assert model.with_initial({"act": table}) == model.with_initial({"act": entries})


def test_support_of_model_is_matched_by_label():
    census = mfode.equilibria(Game(GAME.states, GAME.signals).model)
    sender = pd.DataFrame(np.eye(2, dtype=int), GAME.states, GAME.signals)
    family = census.find({"signal": sender, "act": sender.T.iloc[::-1]})
    assert family is not None and family is census.find({"signal": np.eye(2), "act": np.eye(2)})

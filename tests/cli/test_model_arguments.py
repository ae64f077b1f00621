import pytest

from mfode import Game, InputError, models
from mfode.cli.model_arguments import build_game_or_model
from mfode.cli.options import GameOptions

MODEL_FILE = """
from mfode import Chance, Choice, Model, models

def make(size=2, bonus=0):
    state = Chance("state", size)
    weights = [[1] + [0] * (size - 1)] + [[1] * size] * (size - 1)
    act = Choice("act", size, sees=[state], initial=weights)
    return Model([state, act], lambda state, act: (state == act) + bonus)

custom = make()
"""


@pytest.fixture(autouse=True)
def write_input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "custom.py").write_text(MODEL_FILE)
    (tmp_path / "two.py").write_text(MODEL_FILE + "other = models.chain()")
    (tmp_path / "payoff.csv").write_text("state,hide,climb,stay\nhawk,1,0,0.6\nsnake,0,1,0.6\n")


def test_model_is_built_from_name():
    assert build_game_or_model("3x2") == Game(3, 2)
    assert build_game_or_model("two-senders") == models.two_senders()
    assert build_game_or_model("sim-max:states=5,signals=2,width=1.5") == models.sim_max(
        5, 2, "3/2"
    )
    assert build_game_or_model("logic:gate=xor") == models.logic("xor")
    nonuniform = models.chain(4, prior=[0.9, 0.1])
    assert build_game_or_model("chain:length=4,prior=[0.9,0.1]") == nonuniform
    assert build_game_or_model("chain:length=4", GameOptions(prior="0.9,0.1")) == nonuniform


def test_model_is_built_from_payoff_options():
    options = GameOptions(payoff="payoff.csv", states="snake,hawk", sender_payoff="0,0,1;0,0,2")
    model = build_game_or_model("2x4", options)
    assert [move.labels for move in model.moves][::2] == [
        ("snake", "hawk"),
        ("hide", "climb", "stay"),
    ]
    assert model.payoff.array(["state", "act"]).tolist() == [[0, 1, 0.6], [1, 0, 0.6]]
    assert model.payoffs["signal"].array(["state", "act"]).tolist() == [[0, 0, 1], [0, 0, 2]]
    assert build_game_or_model("2x2", GameOptions(payoff="1,0;0,1")) == Game(2, 2).model


def test_model_is_loaded_from_file():
    model = build_game_or_model("custom.py", GameOptions(initial="5"))
    assert model["act"].initial.floats.tolist() == [[5, 0], [5, 5]]
    assert (
        build_game_or_model("custom.py:make:size=3,bonus=1/2").payoff.array(["state", "act"])[2, 2]
        == 1.5
    )
    assert build_game_or_model("two.py:other") == models.chain()
    nonuniform = build_game_or_model("two.py:other", GameOptions(prior="0.9,0.1"))
    assert nonuniform == models.chain(prior=[0.9, 0.1])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("three-senders", {}, "one of the models chain"),
        ("chain:size=3", {}, "its settings are length"),
        ("chain", {"reward": "2"}, "--reward requires a size"),
        ("two.py", {}, "name one of the models"),
        ("missing.py", {}, "there is no file"),
        ("custom.py:make:size=x", {}, "an integer"),
        ("3x2", {"payoff": "payoff.csv"}, "each of 3 states, not 2"),
        ("2x2", {"sender_payoff": "1,0;0,1"}, "needs --payoff"),
    ],
)
def test_invalid_model_argument_error_names_cause(text, options, message):
    with pytest.raises(InputError, match=message):
        build_game_or_model(text, GameOptions(**options))

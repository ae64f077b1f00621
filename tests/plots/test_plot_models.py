"""The diagram of a model, and its strategy profiles and families as strips."""

import pytest
from inspection import find_label_defects, get_figure_text

import mfode
from mfode import Chance, Choice, Model, models
from mfode.graphs.policy_labels import tabulate_responses
from mfode.outcomes import observed_play


def make_model_with_special_names():
    state = Chance("a_state_with_a_very_long_name", [r"$\nonsense$", "<b>"])
    signal = Choice("signal", ["50%_$x$", "a rather long name of a signal"], sees=[state])
    act = Choice("act", state.values, sees=[signal, state])
    return Model([state, signal, act], [[[1, 0]] * 2, [[0, 1]] * 2], name="$my$ model")


@pytest.mark.parametrize(
    "model", [models.logic(), models.chain(5), make_model_with_special_names()], ids=str
)
def test_diagram_labels_every_move(model):
    ax = model.plot()
    assert find_label_defects(ax) == []
    assert all(move.name[:7] in get_figure_text(ax) for move in model.moves)


@pytest.mark.parametrize(
    "model", [models.sim_max(6, 2), models.two_senders(), make_model_with_special_names()]
)
def test_model_atlas_has_no_label_defects(model):
    ax = mfode.equilibria(model, stable=True).plot(most=6)
    assert find_label_defects(ax) == [] and ax.figure.get_figwidth() <= mfode.plots.PAGE


def test_categories_are_intervals_of_ordered_states():
    model = models.sim_max(6, 2)
    shown = tabulate_responses(model, mfode.equilibria(model, stable=True)[0].point)
    assert shown.states == list("012345")
    assert shown.options["act"] == [("1",)] * 3 + [("4",)] * 3


def test_profile_is_drawn_with_payoff():
    ax = observed_play([[9, 1, 0], [0, 7, 2], [1, 8, 0]]).plot()
    assert find_label_defects(ax) == [] and "2/3" in get_figure_text(ax)

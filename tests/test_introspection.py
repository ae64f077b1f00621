"""`hasattr`, `dir` and `inspect.getmembers` on results whose properties do not all apply."""

import inspect
import pickle
import traceback

import numpy as np
import pytest
import sympy

import mfode
from mfode import Choice, Game, InputError, LimitError, Model, models
from mfode.equilibrium import stable_graphs

P = sympy.Symbol("p", positive=True)
SYMBOLIC_GAME = Game(2, 2, prior=[P, 1 - P])
POOLING = {"signal": [[1, 0], [1, 0]], "act": [[0, 1], [0, 1]]}


def simulate_chain():
    return mfode.simulate(models.chain(), 10, 2, rng=1, record=2, history=True, method="step")


# For each class: a function that builds an instance, a property that does not apply, and its error.
CASES = {
    "Runs": (simulate_chain, "H", InputError),
    "Game": (lambda: SYMBOLIC_GAME, "prior_array", InputError),
    "Model": (lambda: Model([Choice("a", 2)], payoff=[0, 1]), "prior_move", InputError),
    "NumericField": (lambda: mfode.mean_field(SYMBOLIC_GAME).numeric, "_w", InputError),
    "MeanField": (lambda: mfode.mean_field(Game(60, 60)), "F", LimitError),
    "ModelFamily": (
        lambda: mfode.equilibria(models.sender_receiver([[1, -1], [-1, 1]], 2))[0],
        "spectrum",
        InputError,
    ),
    "ModelSpectrum": (
        lambda: mfode.classify(POOLING, models.costly_signal(cost=P)).spectrum,
        "numeric",
        InputError,
    ),
    "Record": (lambda: simulate_chain().record, "weights", InputError),
    "History": (lambda: simulate_chain().history, "signals", InputError),
    "ModelField": (lambda: mfode.mean_field(Game(60, 60).model), "F", LimitError),
    "Family": (lambda: mfode.classify(1 - np.eye(101)).family, "copies", LimitError),
    "StableGraphs": (lambda: stable_graphs(Game(2000, 2000)), "count", LimitError),
}


@pytest.mark.parametrize("class_name", CASES)
def test_inapplicable_property_is_a_missing_attribute(class_name):
    build_instance, name, error_type = CASES[class_name]
    instance = build_instance()
    assert type(instance).__name__ == class_name
    assert name in dir(instance) and not hasattr(instance, name)
    assert name not in dict(inspect.getmembers(instance))
    with pytest.raises(error_type):
        getattr(instance, name)


def test_property_error_message_survives_pickling():
    with pytest.raises(InputError) as caught:
        _ = simulate_chain().weights
    expected = "the runs of a Model have no weights: use .urns[NAME]"
    assert str(pickle.loads(pickle.dumps(caught.value))) == expected
    with pytest.raises(InputError) as caught:
        _ = simulate_chain().H
    assert "Did you mean" not in "".join(traceback.format_exception(caught.value))


def test_error_from_a_method_is_not_an_attribute_error():
    with pytest.raises(InputError) as caught:
        simulate_chain().mean("H")
    assert not isinstance(caught.value, AttributeError)

"""Which models the methods take that assume independent choices and a fixed set of options."""

import numpy as np
import pytest
import sympy

import mfode
from mfode import Chance, Choice, InputError, Lookup, Model
from mfode.outcomes import observed_play
from mfode.outcomes.families import check_family_counting
from tests.equilibrium.general.shared_models import make_inventing_model, make_lexicon_model

OPERATIONS = {
    "equilibria": mfode.equilibria,
    "stable families": lambda model: mfode.equilibria(model, stable=True),
    "bifurcations": mfode.bifurcations,
    "outcomes by family": check_family_counting,
    "observed_play": lambda model: observed_play("log.csv", model),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_exact_methods_reject_shared_tables_and_invention(name):
    with pytest.raises(InputError, match="weight table lexicon is used by signal and act: "):
        OPERATIONS[name](make_lexicon_model(2, 2))
    with pytest.raises(InputError, match="signal invents its options: "):
        OPERATIONS[name](make_inventing_model(2, 3))


def test_symbolic_classification_rejects_shared_tables():
    p = sympy.Symbol("p", positive=True)
    with pytest.raises(InputError, match="weight table lexicon is used by signal and act: "):
        mfode.classify({"lexicon": np.eye(2)}, make_lexicon_model(2, 2, prior=[p, 1 - p]))


def test_rest_points_reject_invention():
    model = make_inventing_model(2, 2)
    with pytest.raises(InputError, match="signal invents its options: "):
        mfode.classify({"signal": np.eye(2), "act": np.eye(2)}, model)
    with pytest.raises(InputError, match="it invents its options"):
        mfode.equilibrium.find_rest_points(model)


def make_coarse_model(make_move, bonus):
    """Return a game in which both players observe a function of a move, built by `make_move`."""
    state = Chance("state", 3, ["1/2", "1/3", "1/6"])
    kind = make_move("kind", 2, [0, 1, 1], [state])
    signal = Choice("signal", 3, [kind], payoff=lambda kind, act: int(kind == act) + bonus * act)
    heard = make_move("heard", 2, [0, 1, 1], [signal])
    moves = [state, kind, signal, heard, Choice("act", 2, [heard])]
    return Model(moves, lambda kind, act: kind == act)


def test_lookup_gives_results_of_equivalent_chance_move():
    def make_chance(name, size, indices, sees):
        return Chance(name, size, np.eye(size, dtype=int)[indices], sees)

    def describe_results(make_move):
        point = {"signal": [[1, 0, 0], [1, 0, 0]], "act": [[1, 0], [1, 0]]}
        bonus = sympy.Symbol("bonus", positive=True)
        model, symbolic_model = (make_coarse_model(make_move, value) for value in (0, bonus))
        return [
            str(mfode.equilibria(model).table()),
            str(mfode.equilibria(model, stable=True).table()),
            str(mfode.bifurcations(symbolic_model, bonus, (0, 2))),
            str(mfode.classify(point, model)),
            str(mfode.classify(point, symbolic_model)),
        ]

    assert describe_results(Lookup) == describe_results(make_chance)

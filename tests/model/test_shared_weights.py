"""Weight tables, lookups and invention in the definition of a model."""

import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy

from mfode import Chance, Choice, InputError, Lookup, Model, WeightTable
from mfode.model import contraction, urn_arrays
from mfode.model.fingerprint import fingerprint_model

STATE = Chance("state", 2)
TABLE = WeightTable("lexicon")


def make_game(table=TABLE, subscripts=("act", "signal"), acts=2, signals=2):
    signal = Choice("signal", signals, [STATE], weights=table["state", "signal"])
    act = Choice("act", acts, [signal], weights=table[subscripts])
    return Model([STATE, signal, act], lambda state, act: state == act)


def make_lookup_model(is_dense):
    """Return one model with lookups of a choice, of two moves and of a lookup, or with tables."""

    def make_move(name, size, indices, sees):
        if is_dense:
            return Chance(name, size, np.eye(size, dtype=int)[np.array(indices)], sees)
        return Lookup(name, size, indices, sees)

    signal = Choice("signal", 3, [STATE])
    heard = make_move("heard", 4, [[0, 3, 3], [1, 0, 3]], [STATE, signal])
    echo = make_move("echo", 2, [1, 0, 0, 0], [heard])
    act = Choice("act", 2, [heard, STATE])
    return Model([STATE, signal, heard, echo, act], lambda echo, act, heard: (echo == act) + heard)


def make_inventing_model(invention):
    return Model([STATE, Choice("signal", 9, [STATE], invention=invention)], lambda state: state)


def test_transposed_choice_reads_columns():
    model = make_game(WeightTable("lexicon", [[1, 2, 0], [4, 5, 6]]), signals=3)
    assert model.weight_tables["lexicon"].dims == ("state", "signal")
    assert model["act"].initial.floats.tolist() == [[1, 4], [2, 5], [0, 6]]
    assert model["act"].allowed[2].tolist() == [False, True]
    assert model.has_overlapping_urns
    assert not make_game(subscripts=("signal", "act")).has_overlapping_urns


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["c", "a"], [3, 1]),
        (["c", "a", "b"], [3, 1, 2]),
        (["x", "y", "z"], [1, 2, 3]),
        (3, [1, 2, 3]),
    ],
)
def test_values_are_matched_by_name_or_else_in_order(values, expected):
    table = WeightTable("shared", [1, 2, 3])
    first = Choice("first", ["a", "b", "c"], weights=table["first"])
    model = Model([first, Choice("second", values, weights=table["second"])], 1)
    assert model["second"].initial.floats.tolist() == expected


def test_choices_with_permuted_observations_share_urns():
    row, column = Chance("row", 2), Chance("column", 3)
    table = WeightTable("shared", np.arange(1, 25).reshape(2, 4, 3))
    first = Choice("first", 4, [row, column], weights=table["row", "first", "column"])
    second = Choice("second", 4, [column, row], weights=table["row", "second", "column"])
    model = Model([row, column, first, second], 1)
    weights = {"shared": model.weight_tables["shared"].initial.floats[None]}
    urns = urn_arrays.select_urns(model, weights)
    assert list(urns) == ["first"]
    assert np.array_equal(urn_arrays.assemble_tables(model, urns)["shared"], weights["shared"])
    by_choice = urn_arrays.spread_to_choices(model, urns)
    assert np.array_equal(by_choice["second"], weights["shared"].transpose(0, 3, 1, 2))


@pytest.mark.parametrize(
    "model",
    [make_game(), make_lookup_model(False), make_inventing_model("1/3")],
    ids=["shared", "lookup", "invention"],
)
def test_model_survives_serialisation_and_derivation(model):
    assert Model.from_dict(model.to_dict()) == pickle.loads(pickle.dumps(model)) == model
    assert model.with_initial(2) != model
    assert model.with_initial(2).with_initial(1) == model
    assert model.with_prior([0.25, 0.75]).with_prior(None) == model


def test_subscripts_and_invention_distinguish_models():
    models = [make_game(), make_game(subscripts=("signal", "act"))]
    models += [make_inventing_model(invention) for invention in (0, 1, 2)]
    assert len(set(models)) == len(set(map(fingerprint_model, models))) == 5


def test_initial_weights_are_replaced_by_table():
    expected = make_game(WeightTable("lexicon", [[1, 3], [1, 1]]))
    assert make_game().with_initial({"lexicon": [[1, 3], [1, 1]]}) == expected
    assert (
        make_game(WeightTable("lexicon", [[1, sympy.Symbol("a")], [1, 1]])).subs({"a": 3})
        == expected
    )
    with pytest.raises(InputError, match="act takes its initial weights from lexicon"):
        make_game().with_initial({"act": 2})


@pytest.mark.parametrize("is_exact", [False, True])
def test_lookup_equals_its_table_of_zeros_and_ones(is_exact):
    sparse, dense = make_lookup_model(False), make_lookup_model(True)
    generator = np.random.default_rng(0)
    weights = {c.name: generator.integers(1, 9, (2, *c.shape)) for c in dense.choices}
    weights["signal"][:, :, 1] = 0
    if is_exact:
        weights = {name: array.astype(object) * Fraction(1) for name, array in weights.items()}
    strategies = contraction.normalise_weights(weights)
    for moves in [(), *itertools.permutations(dense.names, 2)]:
        for excluded in (None, "signal", "act"):
            actual, expected = (
                contraction.contract_tables(model, strategies, moves, model.payoff, excluded)
                for model in (sparse, dense)
            )
            assert np.array_equal(actual, expected) if is_exact else np.allclose(actual, expected)


def make_pair(first_values, second_values):
    first = Choice("first", first_values, weights=TABLE["first"])
    return Model([first, Choice("second", second_values, weights=TABLE["second"])], 1)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: make_game(acts=3), "state and act index one axis, but have 2 and 3 values"),
        (lambda: make_game(subscripts="act"), 'for act must be "signal", "act" in some order'),
        (lambda: make_game(subscripts=("act", "state")), "mismatched axes of lexicon"),
        (lambda: make_game(WeightTable("lexicon", [1, 2])), "lexicon must have the shape 2×2"),
        (lambda: make_game(WeightTable("lexicon", -1)), "cannot be negative"),
        (lambda: make_game(WeightTable("lexicon", [[1, 0], [1, 0]])), "act given signal 1 has no"),
        (lambda: make_game(WeightTable("state")), "table and a move are both named 'state'"),
        (lambda: make_pair(["a", "b", "c"], 2), "give both moves the same names"),
        (lambda: make_pair(["a", "b"], ["b", "c"]), "give both moves the same names"),
        (lambda: TABLE[0, 1], "must name moves"),
        (lambda: Choice("act", 2, weights=TABLE), r'such as table\["act"\]'),
        (lambda: Choice("act", 2, initial=2, weights=TABLE["act"]), "give initial= to that"),
        (lambda: Choice("act", 2, weights=TABLE["act"], invention=1), "cannot have both"),
        (lambda: Choice("act", 2, invention=-1), "invention of act must be 0, or a weight"),
        (lambda: Choice("act", 2, initial=[1, 0], invention=1), "must all be positive"),
        (lambda: Lookup("other", 2, [0, 2], [STATE]), "integers from 0 to 1, not 2"),
        (lambda: Lookup("other", 2, [0, 1, 0], [STATE]), "must have the shape 2"),
    ],
)
def test_invalid_definition_names_its_cause(build, message):
    with pytest.raises(InputError, match=message):
        build()


@pytest.mark.parametrize(
    ("sees", "table", "message"),
    [
        ([STATE], TABLE, "first gives it 1 subscripts, and second gives it 2"),
        ([], WeightTable("lexicon", 2), "two weight tables are both named 'lexicon'"),
    ],
)
def test_inconsistent_uses_of_a_table_are_refused(sees, table, message):
    first = Choice("first", 2, weights=TABLE["first"])
    second = Choice("second", 2, sees, weights=table[*sees, "second"])
    with pytest.raises(InputError, match=message):
        Model([STATE, first, second], 1)

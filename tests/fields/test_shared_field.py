"""The field of a model with shared weights, against the sum over paths and differentiation."""

import pickle
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sympy

from mfode import Chance, Choice, Game, InputError, Model, mean_field, rules
from mfode.errors import NoFieldError
from mfode.networks import make_network_model, make_population_model
from tests.fields import shared_models
from tests.fields.path_sums import compute_reference_mean_step, flatten_allowed, sample_point


def compute_additive_step(weights, is_drawn, payoff):
    return is_drawn * payoff


def compute_bush_mosteller_step(weights, is_drawn, payoff):
    return payoff * (is_drawn - weights)


# A rule, its intensities and its step.
PAPERS_RULE = (None, lambda w: w, compute_additive_step)
POWER_RULE = (rules.RothErev(power=2, forgetting=0.01), lambda w: w**2, compute_additive_step)
SOFTMAX = (rules.Softmax(2), lambda w: np.exp(w / 2), compute_additive_step)
BUSH_MOSTELLER = (rules.BushMosteller(0.1), lambda w: w, compute_bush_mosteller_step)

CASES = [
    *((build, *PAPERS_RULE) for build in shared_models.HAS_VARIANCE_RATE),
    (shared_models.build_transposed_model, *POWER_RULE),
    (shared_models.build_lookup_model, *POWER_RULE),
    (shared_models.build_partial_axis_model, *SOFTMAX),
    (shared_models.build_lexicon_population, *SOFTMAX),
    (shared_models.build_own_payoff_model, *BUSH_MOSTELLER),
    (shared_models.build_weighted_network, *BUSH_MOSTELLER),
]


@pytest.mark.parametrize(("build_model", "rule", "get_intensities", "step"), CASES)
def test_field_matches_sum_over_paths_and_its_derivatives(build_model, rule, get_intensities, step):
    model = build_model()
    field = mean_field(model, rule)
    numeric, x = field.numeric, {n: array.astype(float) for n, array in sample_point(model).items()}
    steps = flatten_allowed(model, compute_reference_mean_step(model, x, get_intensities, step))
    expected = steps - field.time.decays * flatten_allowed(model, x)
    assert flatten_allowed(model, numeric.F(x)) == pytest.approx(expected, abs=1e-14)
    offsets = field.drift.unflatten(1e-6 * np.eye(len(expected)))
    up, down = ({n: x[n] + sign * offsets[n] for n in x} for sign in (1, -1))
    slopes = flatten_allowed(model, numeric.F(up)) - flatten_allowed(model, numeric.F(down))
    assert numeric.jacobian(x) == pytest.approx(slopes.T / 2e-6, abs=1e-6)
    gradient = (numeric.H(up) - numeric.H(down)) / 2e-6
    assert numeric.p(x) == pytest.approx(gradient @ expected, abs=1e-7)


@pytest.mark.parametrize(
    "build_model", [shared_models.build_transposed_model, shared_models.build_lookup_model]
)
def test_symbolic_and_exact_fields_equal_sum_over_paths(build_model):
    model = build_model()
    field, x = mean_field(model), sample_point(model)
    values = flatten_allowed(model, x)
    steps = compute_reference_mean_step(model, x, *PAPERS_RULE[1:])
    expected = list(flatten_allowed(model, steps) - values)
    substitution = dict(zip(field.variables, map(sympy.Rational, values), strict=True))
    F = sympy.Matrix(flatten_allowed(model, field.F))
    assert list(flatten_allowed(model, field.exact.F(x))) == expected
    assert list(F.xreplace(substitution)) == expected
    jacobian = F.jacobian(field.variables).xreplace(substitution)
    assert (
        field.jacobian.xreplace(substitution) == jacobian == sympy.Matrix(field.exact.jacobian(x))
    )
    gradient = sympy.Matrix([field.H]).jacobian(field.variables).xreplace(substitution)
    assert field.p.xreplace(substitution) == gradient.dot(expected) == field.exact.p(x)


@pytest.mark.parametrize(("build_model", "expected"), shared_models.HAS_VARIANCE_RATE.items())
def test_text_claims_monotonicity_only_for_disjoint_urns_and_one_payoff(build_model, expected):
    field = mean_field(build_model())
    assert ("never falls" in str(field)) == ("Var" in field.to_latex()) == expected


def test_payoff_can_fall_where_rows_and_columns_share_weights():
    model = shared_models.build_transposed_model()
    points = np.random.default_rng(0).exponential(size=(500, 3, 2)) ** 3
    assert mean_field(model).numeric.p({"lexicon": points}).min() < -1e-3


def test_population_field_never_builds_dense_lookup_table():
    agent_count = 3_000
    model = make_population_model(nx.cycle_graph(agent_count), Game(2, 2), shared=True)
    field = mean_field(model).numeric.F({"lexicon": np.ones((agent_count, 2, 2))})
    # An entry is drawn and paid with the probability 1 / (8 agent_count), in each of two roles.
    assert np.allclose(field["lexicon"], 1 / (4 * agent_count) - 1, rtol=0, atol=1e-14)
    assert "probabilities" not in vars(model["speaker"])


@pytest.mark.parametrize("vertices", ["abc", range(3)])
def test_labelled_point_is_matched_on_both_axes_of_shared_table(vertices):
    model = make_network_model(nx.complete_graph(vertices))
    weights = np.array([[0, 1, 2], [3, 0, 4], [5, 6, 0]])
    frame = pd.DataFrame(weights, list("abc"), list("abc"))[list("cab")]
    exact = mean_field(model).exact
    assert (exact.F({"links": frame})["links"] == exact.F({"links": weights})["links"]).all()
    assert model.with_initial({"links": frame}) == model.with_initial({"links": weights})


def test_point_by_choice_names_raises():
    field = mean_field(shared_models.build_transposed_model())
    with pytest.raises(InputError, match="an array for each of lexicon"):
        field.numeric.F({"signal": np.ones((3, 2)), "act": np.ones((2, 3))})


def test_invention_raises_no_field_error():
    state = Chance("state", 2)
    signal = Choice("signal", 5, [state], invention=Fraction(1, 2))
    model = Model([state, signal, Choice("act", 2, [signal])], lambda state, act: state == act)
    with pytest.raises(NoFieldError, match="choice signal has no smooth mean field") as raised:
        mean_field(model)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)

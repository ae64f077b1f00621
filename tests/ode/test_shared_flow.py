"""Flows and basins of models with shared weights, against scipy on the sum over paths."""

import networkx as nx
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mfode import Game, InputError, flow, mean_field, rules
from mfode.networks import make_network_model, make_population_model
from mfode.ode import basins
from mfode.process import Measure, UrnProcess
from tests.fields import shared_models
from tests.fields.path_sums import (
    compute_reference_mean_step,
    flatten_allowed,
    list_paths,
    sample_point,
)

# A rule, its intensities, its step, and whether x decays.
PAPERS_RULE = (None, lambda w: w, lambda w, is_drawn, payoff: is_drawn * payoff, True)
SOFTMAX = (rules.Softmax(2), lambda w: np.exp(w / 2), PAPERS_RULE[2], False)
BUSH_MOSTELLER = (
    rules.BushMosteller(0.1),
    lambda w: w,
    lambda w, is_drawn, payoff: payoff * (is_drawn - w),
    False,
)


def solve_path_sum(model, x0, end_time, get_intensities, step, decays):
    paths, drift = list_paths(model), mean_field(model).drift
    paths = [(float(p), [(*draw[:3], float(draw[3])) for draw in draws]) for p, draws in paths]

    def compute_velocity(_, flat):
        x = drift.unflatten(flat)
        steps = compute_reference_mean_step(model, x, get_intensities, step, paths)
        return flatten_allowed(model, steps) - decays * flat

    start = flatten_allowed(model, x0)
    return solve_ivp(compute_velocity, (0, end_time), start, "DOP853", rtol=1e-9, atol=1e-11).y[
        :, -1
    ]


@pytest.mark.parametrize(
    ("build_model", "case"),
    [
        (shared_models.build_transposed_model, PAPERS_RULE),
        (shared_models.build_own_payoff_model, PAPERS_RULE),
        (shared_models.build_weighted_network, PAPERS_RULE),
        (shared_models.build_lexicon_population, PAPERS_RULE),
        (shared_models.build_partial_axis_model, SOFTMAX),
        (shared_models.build_lookup_model, BUSH_MOSTELLER),
    ],
)
def test_flow_matches_scipy_on_sum_over_paths(build_model, case):
    model, (rule, *definition) = build_model(), case
    start = {name: array.astype(float) for name, array in sample_point(model).items()}
    if "links" in start:
        start["links"] += start["links"].T
    solution, numeric = flow(model, start, [0, 2], rule), mean_field(model, rule).numeric
    x0, end = ({name: array[k] for name, array in solution.x.items()} for k in (0, 1))
    expected = solve_path_sum(model, x0, 2, *definition)
    assert flatten_allowed(model, end) == pytest.approx(expected, rel=1e-6)
    assert solution.p == pytest.approx(numeric.p(solution.x), abs=1e-12)
    for name, strategy in numeric.strategies(solution.x).items():
        assert solution.strategies[name] == pytest.approx(strategy)
    if case is BUSH_MOSTELLER:  # its urns are the columns of the table
        assert x0["signal"] == pytest.approx(start["signal"] / start["signal"].sum(axis=0))
    else:
        assert flatten_allowed(model, x0) == pytest.approx(flatten_allowed(model, start))


def test_column_keeps_its_ratios_after_its_weights_underflow():
    model = shared_models.build_lexicon_game([[2, 2, 1], [2, 2, 1]])
    start = np.array([[5, 0, 1e-3], [0, 5, 1e-3]])
    solution = flow(model, {"lexicon": start}, [0, 3_000])
    assert not solution.x["lexicon"][-1, :, 2].any()
    assert solution.strategies["act"][-1, 2] == pytest.approx([0.5, 0.5])
    assert solution.p[-1] == pytest.approx(0, abs=1e-12)


def test_empty_column_of_start_raises():
    with pytest.raises(InputError, match="every urn of act in x0 must have a positive total"):
        flow(shared_models.build_transposed_model(), {"lexicon": [[1, 0]] * 3}, [1])


@pytest.mark.parametrize(
    "build_model", [shared_models.build_transposed_model, shared_models.build_lookup_model]
)
def test_basins_find_limits_of_long_flows(build_model):
    model = build_model()
    ((name, table),) = model.weight_tables.items()
    starts = {name: np.random.default_rng(0).exponential(size=(20, *table.shape))}
    limits, solution = basins(model, starts), flow(model, starts, [1e4])
    assert limits.settled.all()
    for choice_name, strategy in limits.strategies.items():
        assert strategy == pytest.approx(solution.strategies[choice_name][:, -1], abs=1e-4)
    assert basins(model, 20, rng=0).settled.all()


def test_random_starts_of_triangle_end_in_stars():
    links = basins(make_network_model(nx.cycle_graph(3)), 30, rng=0).strategies["callee"]
    assert ((links * links.mT > 1e-4).sum(axis=(1, 2)) == 4).all()


def test_flow_of_large_network_takes_edge_weights_and_stays_symmetric():
    model = make_network_model(nx.cycle_graph(150))
    edges = mean_field(model).edges
    network, numeric = edges.network, edges.numeric
    start = np.random.default_rng(0).uniform(1, 2, 150) / 150
    links = flow(model, start, [3]).x["links"][-1]
    expected = solve_ivp(lambda _, x: numeric.F(x), (0, 3), start, rtol=1e-9, atol=1e-14).y[:, -1]
    assert network.select_edges(links) == pytest.approx(expected, rel=1e-6)
    assert (links == links.T).all()


def test_network_payoff_is_finite_after_weights_of_runs_overflow():
    solution = flow(make_network_model(nx.path_graph(4)), [2, 1, 3], [1_000])
    assert (solution.H[0], solution.p[0]) == pytest.approx((1, 0))


def test_asymmetric_start_of_network_needs_general_process():
    model, start = make_network_model(nx.path_graph(2)), {"links": [[0, 1], [2, 0]]}
    with pytest.raises(InputError, match="must be symmetric"):
        flow(model, start, [1])
    assert flow(UrnProcess(model), start, [50]).x["links"][0] == pytest.approx(1 - np.eye(2))


def test_flow_of_grid_population_matches_scipy():
    model = make_population_model(nx.grid_2d_graph(10, 10), Game(2, 2), shared=True)
    start = np.random.default_rng(0).uniform(1, 2, (100, 2, 2)) / 1_000
    numeric = mean_field(model).numeric

    def compute_velocity(_, flat):
        return numeric.F({"lexicon": flat.reshape(start.shape)})["lexicon"].ravel()

    expected = solve_ivp(compute_velocity, (0, 2), start.ravel(), rtol=1e-8, atol=1e-14).y[:, -1]
    end = flow(model, {"lexicon": start}, [2]).x["lexicon"]
    assert end.ravel() == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda state: state.strategies["act"].sum(), "returned shape"),
        (lambda state: 3 * state.strategies["act"][..., 0, 0], "outside its bounds 0 to 1"),
    ],
)
def test_flow_checks_users_measure(function, message):
    class CustomProcess(UrnProcess):
        @property
        def measures(self):
            return super().measures | {"custom": Measure("custom", function, (0, 1))}

    solution = flow(CustomProcess(Game(2, 2).model), times=[0, 1])
    with pytest.raises(InputError, match=message):
        solution.measure("custom")

"""Proofs for models with shared weights, and mutants that each check must reject."""

import random
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy

from mfode import (
    Chance,
    Choice,
    Game,
    Model,
    check_lyapunov,
    find_lyapunov,
    mean_field,
    models,
    verify,
)
from mfode.errors import NoFieldError
from mfode.fields import formulas
from mfode.networks import formulas as network_formulas
from mfode.networks import make_network_model, make_population_model
from mfode.proofs import network, urn_rate
from mfode.proofs.sparse_identities import SparseModelProofs
from mfode.proofs.sparse_polynomial import SparseRing
from tests.fields import shared_models
from tests.fields.path_sums import compute_reference_mean_step, flatten_allowed

PAPERS_LEXICON = shared_models.build_lexicon_game([[1, 2], [3, 1]])
# These have too many weights to be written out in sympy.
LARGE_POPULATION = make_population_model(nx.cycle_graph(9), Game(2, 2))
LARGE_LEXICON_POPULATION = make_population_model(nx.cycle_graph(17), Game(2, 2), shared=True)


def list_verdicts(ledger):
    return [row.verdict for row in ledger]


def compute_rate_by_paths(model, flat_point):
    """Return the exact derivative of H, from sympy's gradient and the sum over paths."""
    field, values = mean_field(model), np.array(list(flat_point), object)
    x = field.drift.unflatten(values)
    steps = compute_reference_mean_step(model, x, lambda w: w, lambda w, drawn, pay: drawn * pay)
    point = dict(zip(field.variables, map(sympy.Rational, values), strict=True))
    gradient = [field.H.diff(variable).xreplace(point) for variable in field.variables]
    return np.dot(gradient, flatten_allowed(model, steps) - values)


@pytest.mark.parametrize(
    "build_model",
    [
        shared_models.build_repeated_draw_model,
        shared_models.build_reordered_axes_model,
        shared_models.build_lookup_model,
        lambda: PAPERS_LEXICON,
        lambda: LARGE_POPULATION,
    ],
)
def test_gradient_flow_is_proved(build_model):
    ledger = verify(build_model())
    assert list_verdicts(ledger) == ["holds"] * 4
    assert "sum of variances" in ledger["Rate"][0].statement


@pytest.mark.parametrize(
    ("build_model", "expected_rate_text"),
    [
        (shared_models.build_transposed_model, "overlap"),
        (shared_models.build_own_payoff_model, "covariances"),
    ],
)
def test_falling_payoff_is_refuted_at_exact_point(build_model, expected_rate_text):
    model = build_model()
    ledger = verify(model)
    assert list_verdicts(ledger)[:4] == ["holds"] * 3 + ["refuted"]
    assert expected_rate_text in ledger["Rate"][0].statement
    assert "Every size" not in {row.id for row in ledger}
    assert compute_rate_by_paths(model, ledger[3].values.values()) < 0


def test_large_population_with_one_table_an_agent_is_refuted():
    ledger, field = verify(LARGE_LEXICON_POPULATION), mean_field(LARGE_LEXICON_POPULATION)
    assert list_verdicts(ledger) == ["holds"] * 3 + ["refuted"]
    weights = np.array([ledger[3].values[variable.name] for variable in field.variables])
    x = field.drift.unflatten(weights)
    velocity = field.exact.F(x)["lexicon"]
    later = {"lexicon": x["lexicon"] + velocity / 10**12}
    assert field.exact.H(later) < field.exact.H(x)


def test_large_population_with_own_payoffs_has_covariances():
    ledger = verify(make_population_model(nx.cycle_graph(9), models.costly_signal()))
    assert list_verdicts(ledger) == ["holds"] * 3 + ["refuted"] * 2
    assert "covariances" in ledger["Rate"][0].statement


def test_path_certificate_is_never_given_to_falling_payoff():
    generator, certified_count = random.Random(0), 0
    points = {"lexicon": np.random.default_rng(0).exponential(size=(2_000, 2, 2)) ** 3}
    for _ in range(12):
        payoffs = np.reshape([generator.randint(1, 3) for _ in range(8)], (2, 2, 2))
        payoffs *= np.array([[1, generator.randint(0, 1)], [0, 1]])[:, None, :]
        field = mean_field(Model(PAPERS_LEXICON.moves, payoffs))
        if SparseModelProofs(field.drift).certify_payoff(field.model.payoff, "H"):
            certified_count += 1
            assert field.numeric.p(points).min() > -1e-9
    assert 0 < certified_count < 12


@pytest.mark.parametrize(
    ("build_candidate", "verdict"),
    [
        (lambda H, x: 2 * H + 1, "proved"),
        (lambda H, x: sympy.log(H) + H, "proved"),
        (lambda H, x: -H, "refuted"),
        (lambda H, x: H + x[0, 0] / 10**6, "refuted"),
        (lambda H, x: H - H.args[0] / 2, "refuted"),
    ],
)
def test_candidate_with_overlapping_urns_has_expected_verdict(build_candidate, verdict):
    field = mean_field(PAPERS_LEXICON)
    candidate = build_candidate(field.H, field.x["lexicon"])
    assert check_lyapunov(PAPERS_LEXICON, candidate).verdict == verdict


def test_overlapping_urns_under_other_rule_are_not_proved_by_papers_certificate():
    H = mean_field(PAPERS_LEXICON, "roth-erev:power=2").H
    assert check_lyapunov(PAPERS_LEXICON, H, "roth-erev:power=2").verdict == "refuted"


def test_shared_columns_that_hold_probabilities_give_strict_function():
    model = shared_models.build_lookup_model()
    model = Model(model.moves, lambda state, parity, echo: (parity + (state == echo)) / 2)
    check = check_lyapunov(model, mean_field(model, "bush-mosteller").H, "bush-mosteller")
    assert check.strictness == "strict"


def test_search_finds_payoff_of_shared_table():
    model = shared_models.build_repeated_draw_model()
    field = mean_field(model)
    term = field.variables[0]
    assert find_lyapunov(model, [field.H + 2 * term, term]).coefficients == (1, -2)


def test_symbolic_rewards_are_proved_with_overlapping_urns():
    model = shared_models.build_lexicon_game([[sympy.Symbol("r", positive=True), 2], [3, 1]])
    assert list_verdicts(verify(model)) == ["holds"] * 4


@pytest.mark.parametrize(
    ("name", "mutate", "failures"),
    [
        (
            "compute_mean_steps",
            lambda g: {"lexicon": g["lexicon"] * Fraction(99, 100)},
            "Mean step",
        ),
        ("compute_potential", lambda H: H * 2, "Mean payoff"),
        ("compute_rate_terms", lambda terms: terms[:1], "Rate"),
    ],
)
def test_mutated_formula_fails_sparse_proof(monkeypatch, name, mutate, failures):
    original = getattr(formulas, name)
    monkeypatch.setattr(formulas, name, lambda *arguments: mutate(original(*arguments)))
    ledger = verify(LARGE_LEXICON_POPULATION, claims=["Mean step", "Mean payoff", "Rate"])
    assert [row.id for row in ledger if row.verdict == "failed"] == [failures]


def test_equal_functions_with_different_terms_are_undecided():
    ring = SparseRing()
    a, b = ring.create_variables(2)
    assert ring.compare([(a + b) / (a + b)], [1]) == "undecided"
    assert ring.compare([a / (a + b)], [1]) == "refuted"


def test_petersen_network_is_proved(pdflatex, tmp_path):
    ledger = verify(make_network_model(nx.petersen_graph()))
    assert list_verdicts(ledger) == ["holds"] * 9
    assert [row.evidence for row in ledger["Every graph"]] == ["all sizes"] * 4
    pdflatex(ledger[4:].to_latex(proofs=True))


@pytest.mark.parametrize(
    ("build_candidate", "verdict"),
    [(lambda edges: 2 * edges.H + sympy.log(edges.H), "proved"), (lambda e: e.x[0], "refuted")],
)
def test_candidate_in_edge_coordinates_has_expected_verdict(build_candidate, verdict):
    model = shared_models.build_weighted_network()
    edges = mean_field(model).edges
    check = check_lyapunov(model, build_candidate(edges))
    assert check.verdict == verdict
    if verdict == "refuted":
        table = np.array(check.counterexample["links"].tolist())
        assert (table == table.T).all()
        assert edges.exact.F(edges.network.select_edges(table))[0] < 0


def test_network_past_size_limit_keeps_proofs_for_every_graph():
    ledger = verify(make_network_model(nx.cycle_graph(501)))
    assert list_verdicts(ledger) == ["unchecked"] * 5 + ["holds"] * 4


def test_mutated_edge_field_fails(monkeypatch):
    model, original = shared_models.build_weighted_network(), network_formulas.compute_gains
    assert verify(model, claims="Edge field")
    monkeypatch.setattr(network_formulas, "compute_gains", lambda n, x, w: original(n, x, w[::-1]))
    assert list_verdicts(verify(model, claims="Edge field")) == ["failed"]


def test_mutants_of_proofs_for_every_size_are_not_proved():
    i, j = network.i, network.j
    asymmetric_field = network.define("F", network.q[i] * network.X[i, j] - network.X[i, j], i, j)
    assert not any(network.prove_network_identities(asymmetric_field, -network.H, network.SQUARES))
    assert urn_rate.prove_urn_rate(2 * urn_rate.COVARIANCE_TERM).verdict == "refuted"


def test_invention_is_refused():
    state = Chance("state", 2)
    signal = Choice("signal", 3, [state], invention=1)
    model = Model([state, signal, Choice("act", 2, [signal])], lambda state, act: state == act)
    for call in (verify, lambda m: check_lyapunov(m, 1), lambda m: find_lyapunov(m, [1])):
        with pytest.raises(NoFieldError, match="invents"):
            call(model)

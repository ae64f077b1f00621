import json
import random
from fractions import Fraction

import numpy as np
import pytest
import sympy
from sympy import Max, Rational, exp, expand, log

from mfode import (
    Chance,
    Choice,
    Game,
    InputError,
    LimitError,
    Model,
    check_lyapunov,
    mean_field,
    models,
    verify,
)
from mfode.cli.app import run
from mfode.fields import formulas
from mfode.proofs import sender_receiver
from mfode.proofs.lyapunov.conversion import suppress_proof_failure
from mfode.proofs.lyapunov.counterexample_search import CounterexampleSearch
from mfode.proofs.lyapunov.model_prover import ModelProver
from mfode.proofs.lyapunov.regions import make_field_region
from mfode.rules import RothErev

TWO_SENDERS = models.two_senders()
BANDIT = Model([Choice("arm", 3)], lambda arm: arm + 1)


def make_noisy_model():
    state = Chance("state", 3, ["1/2", "1/3", "1/6"])
    sent = Choice("sent", 3, [state], initial=[[1, 1, 0], [1, 1, 1], [0, 0, 1]])
    heard = Chance("heard", 2, [[0.9, 0.1], [0.2, 0.8], [0, 1]], [sent])
    act = Choice("act", 3, [heard])
    return Model([state, sent, heard, act], lambda state, act: 3 - abs(state - act))


def make_costly_model(cost):
    matches = [[1, 0], [0, 1]]
    sender_payoff = [
        [[2 + pay - cost * signal for pay in row] for signal in range(2)] for row in matches
    ]
    return models.sender_receiver(matches, 2, ["1/3", "2/3"], sender_payoff=sender_payoff)


def compute_rate_at(field, candidate, point):
    """Compute the derivative along the flow, using sympy and the exact field."""
    arrays = {name: np.array(array.tolist()) for name, array in point.items()}
    flow = field.exact.F(arrays)
    symbols, values, rates = (
        [entry for name in arrays for entry in np.array(item[name].tolist()).flat]
        for item in (field.x, arrays, flow)
    )
    substitutions = {
        symbol: value for symbol, value in zip(symbols, values, strict=True) if symbol != 0
    }
    pairs = [(symbol, rate) for symbol, rate in zip(symbols, rates, strict=True) if symbol != 0]
    return sum(
        candidate.diff(symbol).xreplace(substitutions) * rate for symbol, rate in pairs
    ), rates


@pytest.mark.parametrize(
    "model",
    [
        TWO_SENDERS,
        models.chain(4),
        models.logic(),
        models.sim_max(6, 2),
        models.sim_max(3, 2, width=sympy.Symbol("w", positive=True)),
        make_noisy_model(),
        BANDIT,
    ],
    ids=str,
)
def test_common_payoff_model_is_proved(model):
    ledger = verify(model)
    assert {row.verdict for row in ledger} == {"holds"}
    assert {row.evidence for row in ledger} <= {"this size", "all sizes"}
    assert "sum of variances" in ledger["rate"][0].statement
    assert json.loads(ledger.to_json())["ok"]


@pytest.mark.parametrize(
    ("formula", "mutated", "failures"),
    [
        ("compute_field", lambda F, x: F | {"act": F["act"] + x["act"] / 10**30}, {"Mean step"}),
        ("compute_field", lambda F, x: F | {"act": F["act"][..., ::-1]}, {"Mean step", "Rate"}),
        ("compute_potential_rate", lambda p, x: p * Fraction(10**30 + 1, 10**30), {"Rate"}),
        ("compute_potential_rate", lambda p, x: p - p.args[0], {"Rate"}),
        ("compute_potential", lambda H, x: H + x["act"].flat[0], {"Mean payoff"}),
    ],
)
def test_mutated_field_fails_verification(monkeypatch, formula, mutated, failures):
    original = getattr(formulas, formula)
    monkeypatch.setattr(formulas, formula, lambda drift, x: mutated(original(drift, x), x))
    ledger = verify(models.sim_max(5, 2))
    assert not ledger and {row.id for row in ledger if row.verdict == "failed"} == failures


def test_sender_receiver_identities_are_proved_and_mutants_refuted():
    assert [row.evidence for row in verify(Game(2, 3).model)["every size"]] == ["all sizes"] * 3
    field, p = sender_receiver.FIELD, sender_receiver.VARIANCES
    for claim, verdicts in (
        ((field, 2 * p), ["proved", "proved", "refuted"]),
        ((field | {"R": sender_receiver.K}, p), ["proved", "refuted", "refuted"]),
    ):
        assert [proof.verdict for proof in sender_receiver.prove_identities(*claim)] == verdicts


def test_unequal_interests_refute_each_payoff():
    model = models.costly_signal()
    field, ledger = mean_field(model), verify(model)
    for payoff in field.payoffs.values():
        assert compute_rate_at(field, payoff, check_lyapunov(model, payoff).counterexample)[0] < 0
    assert [row.verdict for row in ledger] == ["holds"] * 3 + ["refuted"] * 2
    assert ledger.ok and "covariances" in ledger["Rate"][0].statement


def test_sender_payoff_is_proved_with_signal_costs():
    cost = sympy.Symbol("c", positive=True)
    for model, verdict in (
        (make_costly_model(Fraction(1, 4)), "refuted"),
        (make_costly_model(cost), "unchecked"),
    ):
        assert check_lyapunov(model, mean_field(model).payoffs["signal"])
        assert [row.verdict for row in verify(model)["Lyapunov function"]] == [verdict, "holds"]


@pytest.mark.parametrize(
    ("candidate", "verdict"),
    [
        (lambda f: expand(f.H), "proved"),
        (lambda f: log(f.H) + 3 * f.H, "proved"),
        (lambda f: sympy.pi * f.H * exp(f.H) + Max(f.H, 0.5), "proved"),
        (lambda f: 1 - f.H, "refuted"),
        (lambda f: (f.H - Rational(1, 2)) ** 2, "refuted"),
        (lambda f: f.H + f.x["left"][0, 0] / 10**30, "refuted"),
        (lambda f: f.H + f.strategies["left"][0, 0] / 10**20, "refuted"),
        (lambda f: -sum(entry**2 for entry in f.variables), "refuted"),
        (lambda f: -1 / (f.H - Rational(1, 2)), "undecided"),
        (lambda f: log(f.H - Rational(1, 2)), "undecided"),
    ],
)
def test_model_candidate_has_expected_verdict(candidate, verdict):
    field = mean_field(TWO_SENDERS)
    check = check_lyapunov(TWO_SENDERS, candidate(field))
    assert check.verdict == verdict
    if verdict == "refuted":
        assert compute_rate_at(field, check.candidate, check.counterexample)[0] < 0


@pytest.mark.parametrize(
    ("rule", "verdict", "strictness"),
    [
        ("bush-mosteller", "proved", "strict"),
        (RothErev(forgetting=0.01), "proved", "not strict"),
        (RothErev(power=2), "refuted", None),
        ("softmax", "refuted", None),
    ],
    ids=str,
)
def test_game_under_other_rule_has_expected_verdict(rule, verdict, strictness):
    game = Game(2, 2)
    field = mean_field(game, rule)
    check = check_lyapunov(game, field.H, rule)
    assert (check.verdict, check.strictness) == (verdict, strictness)
    if check.strictness != "strict":
        slope, flow = compute_rate_at(field, field.H, check.counterexample or check.standstill)
        assert any(flow) and (slope == 0 if check else slope < 0)


def test_certified_candidate_has_no_counterexample():
    rng, certified_count = random.Random(0), 0
    for model, rule in [
        (BANDIT, None),
        (BANDIT, "bush-mosteller"),
        (make_costly_model(1), None),
    ] * 6:
        field = mean_field(model, rule)
        shares = [item for array in field.strategies.values() for item in sympy.flatten(array)]
        terms = [*field.payoffs.values()] * 3 + [*shares, field.variables[0]]
        first, second = rng.sample(terms, 2)
        candidate = rng.choice([first, -first, first - second / 9, first / second, first**2])
        for method in ("try_fast_certificates", "try_slow_certificates"):
            with suppress_proof_failure():
                getattr(ModelProver(make_field_region(field)), method)(candidate)
                certified_count += 1
                assert CounterexampleSearch(field, candidate).find_counterexample() is None
    assert certified_count >= 4


@pytest.mark.parametrize(
    ("game", "candidate", "strictness"),
    [
        (Game(3, 3), lambda f: log(f.H), "not strict"),
        (Game(3, 3), lambda f: f.H + f.I**3, "strict"),
        (Game(2, 2, prior=[0.7, 0.3]), lambda f: f.I, "strict"),
        (Game(3, 1, prior=[0.5, 0.3, 0.2]), lambda f: f.H, "strict"),
        # The slope in I is 0 where H is maximal, and F is not 0 there.
        (Game(2, 2), lambda f: f.H + (2 - f.H) * f.I / 9, "undecided"),
    ],
)
def test_game_candidate_has_expected_strictness(game, candidate, strictness):
    field = mean_field(game)
    check = check_lyapunov(game, candidate(field))
    assert check.strictness == strictness
    if check.standstill is not None:
        assert field.exact.F(check.standstill.tolist()).any()
        assert check.derivative.xreplace(dict(zip(field.x, check.standstill, strict=True))) == 0


def test_invalid_request_raises_specific_error():
    with pytest.raises(InputError, match="not the model's"):
        check_lyapunov(TWO_SENDERS, mean_field(Game(2, 2)).H)
    with pytest.raises(InputError, match="not a matrix"):
        check_lyapunov(TWO_SENDERS, mean_field(TWO_SENDERS).x["act"])
    with pytest.raises(InputError, match="only Mean step, Mean payoff"):
        verify(TWO_SENDERS, claims="Lemma 4.2")
    with pytest.raises(LimitError, match="paths of a round"):
        verify(models.chain(20))
    with pytest.raises(LimitError, match="weights"):
        check_lyapunov(models.sim_max(100, 4), 1)


def test_verify_command_accepts_a_model(capsys, tmp_path, pdflatex):
    assert run(["verify", "costly-signal", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["counts"]["refuted"] == 2
    path = tmp_path / "proofs.tex"
    assert run(["verify", "sim-max:states=3,signals=2", "--proofs", "--out", str(path)]) == 0
    pdflatex(path.read_text("utf-8"))

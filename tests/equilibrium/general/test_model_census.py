"""Every family of Nash equilibria of a model with two choices."""

import json
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
import sympy
import two_player_brute_force
from log_weight_ode import ModelTables, check_against_ode
from two_player_brute_force import TwoPlayerTables

from mfode import Chance, Choice, Game, InputError, LimitError, Model, equilibria
from mfode.cli.app import run
from mfode.equilibrium.general import best_response, support_enumeration
from mfode.models import costly_signal, sender_receiver, sim_max, two_senders

SHAPES = [(2, 2, 2), (2, 2, 3), (3, 2, 2), (2, 3, 2)]


def make_safe_act_model(payoff):
    return sender_receiver(np.column_stack([np.eye(3), [payoff] * 3]), 3)


def is_robust_to_off_path_strategies(tables, P, Q):
    """Return True if used options gain more than unused ones for all off-path strategies."""
    used, off_path_strategies = [], []
    for shares, G, allowed in zip(
        (P, Q), tables.compute_gradients(P, Q), tables.allowed, strict=True
    ):
        used.append(shares * G > 1e-9)
        rows = zip(shares, used[-1], allowed, strict=True)
        off_path_strategies.append(
            product(*([s] if u.any() else np.eye(len(s))[a] for s, u, a in rows))
        )
    for strategies in product(*off_path_strategies):
        for G, u, allowed in zip(
            tables.compute_gradients(*map(np.array, strategies)), used, tables.allowed, strict=True
        ):
            G = G * allowed
            if ((np.maximum(G.max(axis=1, keepdims=True) - 1e-9, 1e-9) < G) != u).any():
                return False
    return True


def to_model_tables(tables):
    return ModelTables(tables.prior, [[0], [1]], tables.allowed, tables.payoffs)


def check_against_brute_force(tables, census):
    rng, counts = np.random.default_rng(0), Counter()
    for supports, pairs in two_player_brute_force.enumerate_families(tables).items():
        family = census.find(dict(zip(("signal", "act"), supports, strict=True)))
        assert family is not None
        counts[family] += 1
        if counts[family] > 1:
            continue
        used = list(map(np.array, supports))
        assert family.dimension == max(
            a.compute_dimension(used[0]) + b.compute_dimension(used[1]) for a, b in pairs
        )
        for index in rng.permutation(len(pairs))[:3]:
            P, Q = (cell.sample_point(rng) for cell in pairs[index])
            rates = tables.compute_eigenvalues(P, Q).real
            if family.stability != "undecided" and (rates > 1e-3).any():
                assert family.stability == "unstable"
            if (rates > -1e-3).sum() == family.dimension and is_robust_to_off_path_strategies(
                tables, P, Q
            ):
                assert family.stable
    assert counts == {family: family.copies for family in census}
    for family in census:
        P, Q = (each.astype(float) for each in family.point.values())
        rates = tables.compute_eigenvalues(P, Q)
        assert np.allclose(np.poly(rates), np.poly(family.spectrum.numeric), atol=1e-7)
        for shares, G, allowed in zip(
            (P, Q), tables.compute_gradients(P, Q), tables.allowed, strict=True
        ):
            assert np.allclose((shares * G).sum(axis=1), (G * allowed).max(axis=1))
        check_against_ode(to_model_tables(tables), family)
        if family.stability in ("stable", "dependent on idle urns"):
            assert (family.spectrum.positive, family.spectrum.zero) == (0, family.dimension)
            assert is_robust_to_off_path_strategies(tables, P, Q) == family.stable


@pytest.mark.parametrize("seed", range(24))
def test_random_games_with_ties_match_brute_force(seed):
    tables = TwoPlayerTables.draw(seed, SHAPES[seed // 6])
    check_against_brute_force(tables, equilibria(tables.model))


@pytest.mark.parametrize("fault", ["missing", "dimension", "stability"])
def test_brute_force_check_rejects_wrong_census(fault):
    tables = TwoPlayerTables.draw(1, (2, 2, 3))
    census = equilibria(tables.model)
    first, *rest = census
    wrong = {
        "missing": [],
        "dimension": [replace(first, dimension=first.dimension + 1)],
        "stability": [replace(first, stability="unstable")],
    }
    with pytest.raises(AssertionError):
        check_against_brute_force(tables, replace(census, families=(*wrong[fault], *rest)))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (make_safe_act_model(0.6), {("3/5", 6): 1, ("11/15", 1): 9, ("11/15", 2): 9, ("1", 0): 6}),
        (make_safe_act_model(0.4), {("2/5", 6): 1, ("2/3", 2): 9, ("1", 0): 6}),
        (sim_max(5, 2), {("18/25", 5): 1, ("19/25", 1): 2, ("22/25", 1): 6}),
    ],
)
def test_stable_families_have_known_counts(model, expected):
    counts = Counter()
    for family in equilibria(model):
        if family.stable and not family.idle:
            counts[str(family.H), family.dimension] += family.copies
    assert counts == expected


@pytest.mark.parametrize(
    "game",
    [
        Game(3, 3),
        Game(4, 3),
        Game(3, 3, prior=[0.5, 0.3, 0.2]),
        Game(2, 3, reward=[[1, 2, 3], [2, 2, 1]]),
    ],
)
def test_on_path_families_of_game_match_papers_census(game):
    paper, census = equilibria(game), equilibria(game.model)
    assert paper.labelled == sum(family.copies for family in census if not family.idle)
    for known in paper:
        family = census.find({"signal": known.support, "act": np.transpose(known.support)})
        assert (family.H * game.shape[0], family.dimension) == (known.H, known.dimension)
        assert family.stability == ("stable" if known.stable else "unstable")
        assert family.spectrum.positive == known.unstable_dimension


def test_hybrid_family_is_neutral():
    pooling, hybrid = equilibria(costly_signal())
    assert (hybrid.kind, hybrid.stability, hybrid.dimension) == ("hybrid", "neutral", 0)
    assert list(hybrid.spectrum) == [sympy.I / 4, -sympy.I / 4, Fraction(-1, 9), *[-1] * 5]
    assert str(hybrid.spectrum) == "i/4, -i/4, -1/9, -1 (×5)"
    assert hybrid.point["signal"].tolist() == [[1, 0], [0.5, 0.5]]
    assert hybrid.payoffs == {"signal": Fraction(25, 6), "act": Fraction(2, 3)}
    assert hybrid.rho == Fraction(8, 9)
    assert (pooling.kind, pooling.stability) == ("pooling", "unstable")
    assert pooling.idle == (("act", ("costly",)),)
    [belief] = pooling.conditions.parameters
    assert sympy.And(*pooling.inequalities).as_set() == sympy.Interval(0, sympy.Rational(1, 4))
    assert str(belief) == "act[costly,high]"


@pytest.mark.parametrize("seed", range(4))
def test_verdicts_match_spectrum_when_both_players_mix(seed):
    rng = np.random.default_rng(seed)
    payoffs = tuple(rng.integers(1, 6, (3, 1, 3)).repeat(3, axis=1) for _ in range(2))
    payoffs[1][range(3), :, range(3)] += 6
    tables = TwoPlayerTables(np.ones(3, int), payoffs, (np.ones((3, 3), bool),) * 2)
    for family in equilibria(tables.model):
        if family.note.endswith("stable nowhere"):
            assert family.note.startswith("unstable" if family.spectrum.positive else "neutral")
        elif family.spectrum.positive:
            assert family.stability == "unstable"
        check_against_ode(to_model_tables(tables), family)


def test_stable_option_filters_census_with_unequal_payoffs():
    census = equilibria(costly_signal(cost=3), stable=True)
    assert [family.kind for family in census] == ["separating"]
    assert (census.complete, census.only_stable, census.stable_labelled) == (True, True, 1)
    assert [f.kind for f in equilibria(costly_signal(cost="1/4"), stable=True)] == ["pooling"]


def test_inequalities_hold_exactly_on_family():
    census = equilibria(Game(2, 2, prior=[0.6, 0.4]).model)
    [family] = [each for each in census if each.dimension == 1]
    for shares in product([Fraction(k, 4) for k in range(5)], repeat=2):
        values = dict(zip(family.conditions.parameters, shares, strict=True))
        P = np.array(sympy.Matrix(family.conditions.strategies["signal"]).subs(values))
        is_member = all(P[0] > 0) and all(3 * P[0] >= 2 * P[1])
        assert all(each.subs(values) for each in family.inequalities) == is_member


def test_negative_payoffs_give_equilibria_with_undecided_stability():
    model = sender_receiver([[1, -1], [-1, 1]], 2)
    census, shifted = equilibria(model), equilibria(sender_receiver([[3, 1], [1, 3]], 2))
    assert {(f.label, f.H + 2, f.copies) for f in census} == {
        (f.label, f.H, f.copies) for f in shifted
    }
    assert {family.stability for family in census} == {"undecided"}
    with pytest.raises(InputError, match="at least 0"):
        _ = census[0].spectrum


def test_chance_move_between_choices_is_supported():
    state = Chance("state", 2)
    signal = Choice("signal", 2, [state])
    heard = Chance("heard", 2, [[0.9, 0.1], [0.1, 0.9]], [signal])
    act = Choice("act", 2, [heard])
    best = equilibria(Model([state, signal, heard, act], lambda state, act: state == act))[0]
    assert (best.H, best.rho, best.copies) == (Fraction(9, 10), Fraction(1, 9), 2)
    assert best.stable


def test_unsupported_requests_raise_with_remedy(monkeypatch):
    with pytest.raises(LimitError, match=r"32 options.*has 120.*--stable"):
        equilibria(sim_max(20, 3))
    with pytest.raises(LimitError, match=r"two choices.*has 3.*--stable"):
        equilibria(two_senders())
    p = sympy.Symbol("p")
    for symbolic in (costly_signal(cost=p), Game(2, 2, prior=[p, 1 - p])):
        with pytest.raises(InputError, match=r"number for p.*subs"):
            equilibria(symbolic)
    with pytest.raises(InputError, match="for a Game"):
        equilibria(costly_signal(), "boundary")
    monkeypatch.setattr(support_enumeration, "MAX_BRANCHES", 5)
    with pytest.raises(LimitError, match="so many ties"):
        equilibria(Game(3, 3).model)
    monkeypatch.setattr(best_response, "MAX_VERTICES", 30)
    with pytest.raises(LimitError, match="best responses to signal"):
        equilibria(Game(3, 3).model)


def test_command_accepts_model(capsys, tmp_path):
    assert run(["equilibria", "costly-signal", "--spectra", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["complete"]
    assert printed["families"][1]["eigenvalues"][:2] == [[0, 0.25], [0, -0.25]]
    out = tmp_path / "families.csv"
    assert run(["equilibria", "2x2", "--payoff", "1,0,0.6;0,1,0.6", "--out", str(out)]) == 0
    assert "separating" in out.read_text("utf-8-sig")
    assert run(["equilibria", "costly-signal", "--boundary"]) == 2

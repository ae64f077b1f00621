"""Runs end near the listed stable families, at the rates that those give."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import mfode
from mfode import Choice, InputError, Model, models
from mfode.equilibrium.general.stable.enumeration import find_family_on_face
from mfode.equilibrium.general.stable.nearest_family import NearFamilies
from mfode.model.contraction import compute_payoff_gradient, contract_tables, normalise_weights

MODELS = [models.two_senders(), models.logic("nand"), models.chain()]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_common_outcomes_lie_on_listed_families(model):
    runs = mfode.simulate(model, 10**8, runs=64, rng=1)
    census = mfode.equilibria(model, stable=True)
    profiles, by_family = runs.outcomes(by="play"), runs.outcomes(by="family")
    assert all(census.find(family.support) for profile in profiles for family in profile.families)
    assert profiles[0].families[profiles[0].family] > 0.9 * profiles[0].count
    # About one NAND run in seven is still slowly leaving pooling.
    assert by_family["near no stable family"].share < (0.3 if model == MODELS[1] else 0.15)
    assert by_family[0].family.H == by_family[0].H == 1


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_slowest_unused_weight_grows_with_exponent_rho(model):
    family = mfode.equilibria(model, stable=True)[0]
    start = {name: 20 + 2000 * used for name, used in family.support.items()}
    early, late = (
        mfode.simulate(model.with_initial(start), rounds, runs=32, rng=2)
        for rounds in (10**6, 10**9)
    )
    growth = max(
        (np.log10(late.urns[name] / early.urns[name]) / 3).mean("run").values[used == 0].max()
        for name, used in family.support.items()
    )
    assert growth == pytest.approx(float(family.rho), abs=0.03)


def test_rare_synonym_is_distinguished_from_vanishing_option():
    signal = [[0.999, 0.001 - 1e-5, 1e-5], [0.02, 0, 0.98], [0, 0, 1]]
    act = [[0.98, 0.02, 0], [1, 0, 0], [0, 0.3, 0.7]]
    uniform = np.full((3, 3), 1 / 3)
    strategies = {"signal": np.array([signal, uniform]), "act": np.array([act, uniform])}
    [(family, trials)] = NearFamilies(mfode.Game(3, 3).model, strategies).members.items()
    assert family.support["signal"].tolist() == [[1, 1, 0], [0, 0, 1], [0, 0, 1]]
    assert trials.tolist() == [0]


def test_run_with_modal_option_outside_family_is_assigned():
    model = models.sender_receiver([[3, 3], [2, 0], [1, 3]], 2, prior=["1/3", "1/2", "1/6"])
    weights = {"signal": [[47, 953], [5, 995], [1, 999]], "act": [[851, 149], [9999, 1]]}
    started = model.with_initial({name: 10**6 * np.array(table) for name, table in weights.items()})
    outcomes = mfode.simulate(started, 1, rng=1).outcomes(by="family")
    assert (outcomes[0].count, outcomes[0].H) == (1, Fraction(13, 6))


def list_near_families_by_brute_force(model, strategies, trial_count):
    """Apply the definition of nearness to every face, and return each trial's family labels."""
    subsets = [
        [np.array(row) for row in itertools.product([False, True], repeat=c.size) if any(row)]
        for c in model.choices
    ]
    supports = [
        map(np.array, itertools.product(rows, repeat=choice.situations))
        for choice, rows in zip(model.choices, subsets, strict=True)
    ]
    census, near = mfode.equilibria(model, stable=True), [set() for _ in range(trial_count)]
    for face in itertools.product(*supports):
        used = {c.name: rows.reshape(c.shape) for c, rows in zip(model.choices, face, strict=True)}
        kept = {name: strategies[name] * used[name] for name in used}
        is_near = contract_tables(model, kept, ()) >= 0.9
        for name in used:
            G = compute_payoff_gradient(model, normalise_weights(kept), name)
            gains = (normalise_weights(kept)[name] * G).sum(axis=-1, keepdims=True)
            is_near &= (used[name] | (gains - 1e-12 > G)).reshape(trial_count, -1).all(axis=1)
        if is_near.any() and (family := find_family_on_face(model, face)) is not None:
            for trial in np.flatnonzero(is_near):
                near[trial].add(census.find(family.support).label)
    return census, near


@pytest.mark.parametrize("seed", range(12))
def test_assignment_matches_definition_on_models_with_ties(seed):
    rng = np.random.default_rng(seed)
    if seed % 3:
        prior = [Fraction(int(k), 6) for k in rng.permutation([1, 2, 3])]
        model = models.sender_receiver(rng.integers(4, size=(3, 2)), 2, prior=prior)
    else:
        first = Choice("first", 2)
        second = Choice("second", 2, sees=[first])
        moves = [first, second, Choice("third", 2, sees=[second])]
        model = Model(moves, payoff=rng.integers(3, size=(2, 2, 2)))
    weights = {c.name: np.exp(rng.normal(0, 4, (400, *c.shape))) for c in model.choices}
    strategies = normalise_weights(weights)
    census, expected = list_near_families_by_brute_force(model, strategies, 400)
    near = NearFamilies(model, strategies)
    actual = {
        trial: census.find(family.support).label
        for family, trials in near.members.items()
        for trial in trials
    }
    assert sorted(actual) == [trial for trial, labels in enumerate(expected) if labels] != []
    assert all(label in expected[trial] for trial, label in actual.items())
    assert not len(near.undecided)


def test_trials_past_search_limit_are_undecided(monkeypatch):
    runs = mfode.simulate(models.chain(), 10, runs=20, rng=1)
    expected = runs.outcomes(by="family")["near no stable family"].count
    monkeypatch.setattr("mfode.equilibrium.general.stable.face_search.MAX_SEARCH_ENTRIES", 1)
    outcomes = runs.outcomes(by="family")
    assert outcomes["undecided: search limit reached"].count == expected > 0
    assert outcomes["near no stable family"].count == 0


def test_large_model_is_assigned_without_census():
    model = mfode.Game(40, 40).model
    strategies = dict.fromkeys(("signal", "act"), np.eye(40)[None])
    assert [family.H for family in NearFamilies(model, strategies).members] == [1]


def test_unequal_payoffs_have_no_family_outcomes():
    runs = mfode.simulate(models.costly_signal(), 10**7, runs=2, rng=1)
    assert runs.outcomes()[0].family is None
    with pytest.raises(InputError, match="share one payoff"):
        runs.outcomes(by="family")

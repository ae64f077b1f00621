import itertools
import json
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy

import mfode
from mfode import Chance, Choice, InputError, LimitError, Model, models
from mfode.model.contraction import (
    compute_expected_payoff,
    compute_joint_distribution,
    compute_payoff_gradient,
    normalise_weights,
)


def build_noisy_model():
    state = Chance("state", 2, ["1/3", "2/3"])
    signal = Choice("signal", 3, sees=[state], initial=[[1, 0, 2], [1, 1, 1]])
    received = Chance("received", 2, [[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]], sees=[signal])
    act = Choice("act", 2, sees=[received, state], payoff=lambda act, signal: 1 + act * signal)
    return Model([state, signal, received, act], lambda state, act: 2 * (state == act) + state)


EXAMPLES = [
    build_noisy_model(),
    models.two_senders(),
    models.logic("nand"),
    models.chain(4),
    models.sim_max(5, 2),
    models.costly_signal(),
    mfode.Game(2, 3, prior=[0.25, 0.75], reward=[[1, 2, 3], [4, 5, 6]]).model,
]


def sample_strategies(model, seed=1):
    rng = np.random.default_rng(seed)
    weights = {
        c.name: rng.integers(1, 9, c.shape).astype(object) * Fraction(1) for c in model.choices
    }
    return normalise_weights(weights)


def enumerate_paths(model, strategies):
    probabilities = {move.name: move.probabilities.exact for move in model.chances} | strategies
    for values in itertools.product(*(range(move.size) for move in model.moves)):
        path = dict(zip(model.names, values, strict=True))
        factors = [probabilities[m.name][tuple(path[name] for name in m.dims)] for m in model.moves]
        yield path, np.prod(factors)


def get_path_payoff(payoff, path):
    return np.prod([f.exact[tuple(path[name] for name in f.moves)] for f in payoff.factors])


@pytest.mark.parametrize("model", EXAMPLES, ids=str)
def test_means_match_direct_sums_over_paths(model):
    strategies = sample_strategies(model)
    paths = list(enumerate_paths(model, strategies))
    mean = sum(probability * get_path_payoff(model.payoff, path) for path, probability in paths)
    assert compute_expected_payoff(model, strategies) == mean
    batch = {name: np.stack([s.astype(float)] * 3) for name, s in strategies.items()}
    assert compute_expected_payoff(model, batch) == pytest.approx([float(mean)] * 3)
    for choice in model.choices:
        gain, distribution = np.zeros(choice.shape, object), np.zeros(choice.shape, object)
        for path, probability in paths:
            index = tuple(path[name] for name in choice.dims)
            gain[index] += probability * get_path_payoff(model.payoffs[choice.name], path)
            distribution[index] += probability
        gradient = compute_payoff_gradient(model, strategies, choice.name)
        assert (strategies[choice.name] * gradient == gain).all()
        assert (compute_joint_distribution(model, strategies, choice.dims) == distribution).all()


@pytest.mark.parametrize("model", EXAMPLES, ids=str)
def test_model_round_trips_through_json_and_pickle(model):
    assert Model.from_dict(json.loads(json.dumps(model.to_dict()))) == model
    assert pickle.loads(pickle.dumps(model)) == model
    assert Model(model.moves, model.payoff) == model
    assert [other == model for other in EXAMPLES].count(True) == 1
    assert len(repr(model)) < 200


def test_game_model_payoff_is_proportional_to_potential():
    game = EXAMPLES[-1]
    x = np.array([[1, 2, 3], [4, 5, 9]], dtype=object) * Fraction(1, 24)
    field = mfode.mean_field(mfode.Game(2, 3, prior=[0.25, 0.75], reward=[[1, 2, 3], [4, 5, 6]]))
    mean = compute_expected_payoff(game, normalise_weights({"signal": x, "act": x.T}))
    assert 2 * mean == field.exact.H(x)


def test_payoff_function_and_table_give_equal_models():
    state = Chance("state", 2)
    signal = Choice("signal", 2, sees=state)
    act = Choice("act", 2, sees=[signal])
    by_function = Model([state, signal, act], lambda act, state: (state == act) + state / 3)
    table = [[[1, 0], [1, 0]], [["1/3", "4/3"], ["1/3", "4/3"]]]
    assert Model([state, signal, act], table) == by_function
    assert by_function.payoff.array(["act", "state"], exact=True)[0, 1] == Fraction(1, 3)


def test_tables_are_matched_by_name():
    payoff = pd.DataFrame([[1, 0], [0, 3]], index=["hawk", "snake"], columns=["hide", "climb"])
    model = models.sender_receiver(payoff, 2, prior=pd.Series({"snake": 0.9, "hawk": 0.1}))
    assert model["act"].values == ("hide", "climb")
    assert model["state"].probabilities.floats.tolist() == [0.1, 0.9]


def test_sim_max_payoffs_are_exact():
    row = models.sim_max(5, 2).payoff.array(["state", "act"], exact=True)[0]
    assert list(map(str, row)) == ["1", "4/5", "1/2", "4/13", "1/5"]


def test_subs_replaces_symbols_and_validates():
    c, p = sympy.symbols("c p")
    model = models.costly_signal(cost=c, prior=p)
    assert model.symbols == {c, p}
    assert model.subs({c: 0.7, "p": "1/4"}) == models.costly_signal(cost="7/10", prior=0.25)
    with pytest.raises(InputError, match="cannot be negative"):
        model.subs({p: 2})
    with pytest.raises(InputError, match=r"needs a number for p: use \.subs"):
        model.to_dict()


STATE = Chance("state", 2)
ACT = Choice("act", 2, sees=[STATE])
LABELLED_ACT = Choice("act", ["hide", "climb"], sees=[STATE])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Model([ACT, STATE], 1), "act sees state, which is played later"),
        (lambda: Model([ACT], 1), "not in the model"),
        (lambda: Model([STATE, STATE, ACT], 1), "both named"),
        (lambda: Model([Chance("state", 3), ACT], 1), "other values"),
        (lambda: Model([STATE], 1), "at least one Choice"),
        (lambda: Model([STATE, ACT]), "act has no payoff"),
        (lambda: Chance("noise", 2, [[1, 0], [0.5, 0.6]], [STATE]), "given state 1 sum to 1.1"),
        (lambda: Chance("noise", 2, [0.5, 0.5], [STATE]), "shape 2×2, by state, noise, not 2"),
        (lambda: Chance("noise", 2, [1.5, -0.5]), "cannot be negative"),
        (lambda: Choice("act", 2, [STATE], [[0, 0], [1, 1]]), "act given state 0 has no weight"),
        (lambda: Choice("act", 2, ["state"]), r"sees of \w+ must be a list"),
        (lambda: Choice("guess", 2, {STATE, ACT}), r"sees of \w+ must be a list"),
        (lambda: Model([STATE, ACT], lambda state: 1 / state), "state=0, with ZeroDivisionError"),
        (lambda: Model([STATE, ACT], lambda guess: 1), "depends on guess"),
        (lambda: Model([STATE, ACT], lambda act: (1, 2)), "must be one number"),
        (lambda: Model([STATE, ACT], lambda act: float("nan")), "must be finite"),
        (lambda: Model([STATE, ACT], [[1, 0, 0], [0, 1, 0]]), "shape 2×2, by state, act, not 2×3"),
        (lambda: Model([STATE, ACT], [[1, 0], [1]]), "shape 2×2"),
        (lambda: Model([STATE, LABELLED_ACT], lambda state, act: state == act), "0 on every path"),
    ],
)
def test_invalid_model_raises_with_cause(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_oversized_model_raises_limit_error():
    large = [Chance(name, 1000) for name in "abc"]
    with pytest.raises(LimitError, match="at most 4,000,000 entries"):
        Choice("act", 2, sees=large)
    with pytest.raises(LimitError, match="at most 1,000,000 entries"):
        Model([*large, Choice("act", 2)], lambda a, b, c: 1)
    with pytest.raises(LimitError, match="at most 32 moves"):
        Model([Choice(f"c{k}", 1) for k in range(33)], 1)


def test_exact_mean_skips_only_options_unused_by_all_strategies():
    model, half = models.sim_max(6, 3), Fraction(1, 2)
    signal = np.array([[1, 0, 0]] * 3 + [[0, 0, 1]] * 3, object)
    acts = np.zeros((2, 3, 6), object)
    acts[0, :, 1] = acts[1, 0, 1] = acts[1, 1, 0] = 1
    acts[1, 2, 3:5] = half
    payoff = model.payoff.array(["state", "act"], exact=True)
    means = [(signal @ act * payoff).sum() / 6 for act in acts]
    assert list(compute_expected_payoff(model, {"signal": signal, "act": acts})) == means

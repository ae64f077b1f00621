"""The flow of a model against scipy on its field, against the urns, and near its faces."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import mfode
from mfode import Chance, Choice, Game, InputError, Model, models, rules
from mfode.ode import basins


class TremblingHandRule(rules.RothErev):
    def chances(self, urn, out):
        out[:] = urn / sum(urn) + 0.05


class TranscendentalRule(rules.Rule):
    def update(self, urn, play):
        share = urn[play.choice] / sum(urn)
        urn[play.choice] += play.payoff * (math.tanh(share) + math.log(2 - share))


RULES = [
    None,
    rules.RothErev(forgetting=0.001, power=1.5),
    rules.BushMosteller(0.01, 0.002),
    rules.Softmax(5),
    TremblingHandRule(),
    TranscendentalRule(),
]


def make_noisy_model():
    state = Chance("state", 2, [0.3, 0.7])
    initial = [[1, 2, 0], [3, 1, 1]]
    sent = Choice("sent", 3, [state], initial, lambda state, sent, act: (2 - sent) * act + state)
    heard = Chance("heard", 2, [[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]], [sent])
    act = Choice("act", 2, [heard], [[2, 1], [1, 2]])
    return Model([state, sent, heard, act], lambda state, act: state == act)


def solve_with_scipy(field, start, times):
    drift = field.drift

    def compute_rates(_, flat):
        return drift.flatten(field.numeric.F(drift.unflatten(flat)))

    span, first = (0, times[-1]), drift.flatten(start)
    return solve_ivp(compute_rates, span, first, "DOP853", times, rtol=1e-10, atol=1e-13).y.T


@pytest.mark.parametrize("rule", RULES)
def test_model_flow_matches_scipy(rule):
    model, times = make_noisy_model(), [0, 0.5, 4]
    field = mfode.mean_field(model, rule)
    start = {"sent": np.array([[0.2, 0.8, 0], [0.5, 0, 0.5]]), "act": np.array([[0.6, 0.4]] * 2)}
    trajectory = mfode.flow(model, start, times, rule)
    assert field.drift.flatten(trajectory.x) == pytest.approx(
        solve_with_scipy(field, start, times), abs=1e-8
    )
    assert pytest.approx(field.numeric.H(trajectory.x)) == trajectory.H
    assert trajectory.p == pytest.approx(field.numeric.p(trajectory.x))


@pytest.mark.parametrize("rule", RULES)
def test_near_zero_weight_does_not_affect_other_weights(rule):
    """Compare with a weight of 1e-290, which makes the kernel work in logarithms."""
    limits = []
    for small_weight in (1e-20, 1e-290):
        start = {"sent": [[0.2, 0.8, 0], [0.5, small_weight, 0.5]], "act": [[0.6, 0.4]] * 2}
        limits.append(mfode.flow(make_noisy_model(), start, 2, rule).x["act"])
    assert limits[0] == pytest.approx(limits[1], rel=1e-7)


def make_signal_dependent_payoff_model():
    return models.sender_receiver(np.random.default_rng(1).integers(0, 4, (11, 2, 13)), 2)


@pytest.mark.parametrize("small_weight", [1e-3, 1e-290])
@pytest.mark.parametrize("model", [models.sim_max(12, 2), make_signal_dependent_payoff_model()])
def test_flow_with_wide_payoff_matrix_matches_scipy(model, small_weight):
    rule = rules.RothErev(power=1.25)
    rng, field = np.random.default_rng(1), mfode.mean_field(model, rule)
    start = {choice.name: 0.1 + rng.random(choice.shape) for choice in model.choices}
    start["act"][0, 0] = small_weight
    result = field.drift.flatten(mfode.flow(model, start, [3], rule).x)
    assert result == pytest.approx(solve_with_scipy(field, start, [3]), abs=1e-8)


def test_invasion_of_near_zero_option_matches_closed_form():
    """Check that the weight of an option that pays twice as much grows as the other's square."""
    model = Model([Choice("act", 3)], lambda act: act + 1)
    times = np.array([0, 100, 600, 680, 700, 1000])
    trajectory = mfode.flow(model, {"act": [1, 1e-300, 0]}, times)
    first, second, third = trajectory.x["act"].T
    assert np.log(second) + times == pytest.approx(2 * (np.log(first) + times) + np.log(1e-300))
    assert second[-1] == pytest.approx(2)
    assert not third.any()


def test_underflowing_urn_keeps_its_probabilities():
    model = models.sender_receiver([[1, 0], [0, 1]], 3)
    start = {"signal": [[1, 0.1, 0], [0.1, 1, 0]], "act": [[2, 1], [1, 2], [1, 3]]}
    trajectory = mfode.flow(model, start, [1e6])
    assert not trajectory.x["act"][0, 2].any()
    assert trajectory.strategies["act"][0, 2] == pytest.approx([0.25, 0.75])
    assert pytest.approx([1]) == trajectory.H


def test_game_model_flow_matches_edge_flow_in_rounds():
    game = Game(3, 2, prior=[0.5, 0.3, 0.2], reward=2, initial=[[3, 1], [1, 2], [1, 1]])
    rounds = [0, 10, 1000, 10**9]
    paper, general = mfode.flow(game, rounds=rounds), mfode.flow(game.model, rounds=rounds)
    expected = paper.x * paper.total_weight[:, None, None]
    assert general.urns["signal"] == pytest.approx(expected, rel=1e-6)
    forgetful = mfode.flow(game, game.initial, rounds=rounds[:2], rule="roth-erev:forgetting=0.1")
    assert forgetful.x["act"][0] == pytest.approx(game.initial_array.T)
    assert forgetful.times == pytest.approx([0, 1])


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"signal": [[1, 1], [0, 0]], "act": np.ones((2, 2))}, "every urn of signal"),
        ({"signal": [[1, -1], [1, 1]], "act": np.ones((2, 2))}, "cannot be negative"),
        ({"signal": [[1, np.nan], [1, 1]], "act": np.ones((2, 2))}, "finite"),
        (np.ones((2, 2)), "dictionary"),
    ],
)
def test_invalid_model_start_raises(start, message):
    with pytest.raises(InputError, match=message):
        mfode.flow(models.costly_signal(), start, 1)


@pytest.mark.parametrize("rule", [None, "bush-mosteller"])
def test_basins_match_limits_of_flow(rule):
    model = Game(2, 2, prior=[0.8, 0.2]).model
    rng = np.random.default_rng(1)
    starts = {name: rng.dirichlet([1, 1], (100, 2)) for name in ("signal", "act")}
    result, limits = basins(model, starts, rule), mfode.flow(model, starts, [500], rule).H[:, 0]
    assert result.settled.all()
    assert 0 < result.perfect.share < 1
    assert list(result.perfect.members) == list(np.flatnonzero(limits > 0.9))


def test_starts_that_cycle_are_unsettled():
    result = basins(models.costly_signal(), 20, "bush-mosteller", rng=1, horizon=100)
    assert result.unsettled.share > 0.5
    assert np.isnan(result.strategies["act"][~result.settled]).all()


def test_large_initial_weights_are_unsettled_during_transient():
    start = {"signal": 1e30 * np.array([[2, 1], [1, 2]]), "act": 1e30 * np.array([[1, 9], [9, 1]])}
    model = Game(2, 2).model
    assert not basins(model, start, horizon=30).settled
    assert basins(model, start).perfect.share == 1


@pytest.mark.parametrize(
    ("rule", "weight", "rounds"),
    [
        (rules.RothErev(power=2), 1000, 20_000),
        (rules.RothErev(forgetting=1e-4), 1000, 20_000),
        (rules.BushMosteller(rate=2e-5), 1, 200_000),
        (rules.Softmax(temperature=4000), 1000, 20_000),
    ],
)
def test_mean_of_runs_with_small_steps_matches_flow(rule, weight, rounds):
    initial = weight * np.array([[3, 2], [1, 2]])
    model = models.costly_signal().with_initial({"signal": initial, "act": initial})
    runs = mfode.simulate(model, rounds, runs=32, rng=1, rule=rule)
    trajectory = mfode.flow(model, rule=rule, rounds=[0, rounds])
    for name, (start, end) in trajectory.urns.items():
        error = abs(runs.urns[name].mean("run").values - end).max()
        assert error < 0.03 * abs(end - start).max()


def test_starts_near_basin_boundary_are_classified_correctly():
    """Locate the boundary at the tightest tolerance. Similar payoffs make its saddle slow."""
    model = models.sender_receiver([[1, 0.95], [0.95, 1]], 2)

    def make_starts(shares):
        senders = [[[share, 1 - share], [0.45, 0.55]] for share in shares]
        return {"signal": senders, "act": [[0.45, 0.55], [0.6, 0.4]]}

    low, high = 0.01, 0.99
    for _ in range(8):
        shares = np.linspace(low, high, 11)
        trajectory = mfode.flow(model, make_starts(shares), [1500], tolerance=1e-13)
        index = np.argmax(trajectory.strategies["act"][:, 0, 0, 0] > 0.5)
        low, high = shares[index - 1 : index + 1]
    limits = basins(model, make_starts([low - 1e-7, high + 1e-7])).strategies["act"][:, 0, 0]
    assert limits == pytest.approx([0, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("tie", "offset", "limits"),
    [(0.98, 1e-9, [0, 1]), (0.999, 1e-6, [0, 1]), (1 - 1e-7, 1e-2, [np.nan] * 2)],
)
def test_slow_saddle_is_not_classified_as_limit(tie, offset, limits):
    """Check that, by symmetry, the player with the stronger bias decides the signalling system."""
    model = models.sender_receiver([[1, tie], [tie, 1]], 2)
    senders = [
        [[0.6 + shift, 0.4 - shift], [0.4 - shift, 0.6 + shift]] for shift in (-offset, offset)
    ]
    starts = {"signal": senders, "act": [[0.4, 0.6], [0.6, 0.4]]}
    result = basins(model, starts, "bush-mosteller", horizon=1e5)
    assert result.strategies["act"][:, 0, 0] == pytest.approx(limits, abs=1e-2, nan_ok=True)

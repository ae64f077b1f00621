"""Leaps of models against the exact law, against stepping, and against closed forms at 10¹⁵."""

import networkx as nx
import numpy as np
import pytest
from model_law import compute_exact_laws, compute_law_p_values, leap_model
from scipy import stats

from mfode import Chance, Choice, Game, Model, WeightTable, models, networks, simulate
from mfode.errors import InputError, LimitError
from mfode.urn.leaping.general.bounds import compute_margin_exit_time, consume_margin
from mfode.urn.leaping.general.driver import ModelLeapTuning
from mfode.urn.leaping.general.workspace import OPTION, URN
from mfode.urn.request import check_request

SIGNIFICANCE_LEVEL = 1e-4
RUNS = 20_000

# Leaps as long as the run, full of candidate rounds; and several, with more paths left out.
LONG = ModelLeapTuning(min_bulk_mean=0.3, load=50.0, leap_threshold=0.0, first_duration=1e4)
SHORT = ModelLeapTuning(min_bulk_mean=2.0, load=0.5, leap_threshold=0.0, first_duration=8.0)
NEVER_LEAP = ModelLeapTuning(leap_threshold=1e9)


def make_bandit(initial, payoff):
    return Model([Choice("arm", len(initial), initial=initial)], payoff)


def make_coordination_model(initial):
    """Return a model in which two players gain if they choose alike, more so for option 0."""
    first, second = Choice("first", 2, initial=initial), Choice("second", 2, initial=initial[::-1])
    return Model([first, second], [[2, 0], [0, 1]])


def make_noisy_model():
    state = Chance("state", 2, ["2/3", "1/3"])
    signal = Choice("signal", 3, [state], initial=[[90, 3, 0], [0, 0, 5]])
    heard = Chance("heard", 2, [["9/10", "1/10"], ["1/2", "1/2"], [0, 1]], [signal])
    act = Choice("act", 2, [heard], initial=[[120, 2], [1, 70]])
    return Model([state, signal, heard, act], lambda state, act: state == act)


def make_opposed_payoff_model():
    hider = Choice("hider", 2, initial=[150, 60], payoff=lambda hider, seeker: 2 * (hider > seeker))
    seeker = Choice("seeker", 2, initial=[40, 200])
    return Model([hider, seeker], lambda hider, seeker: hider + seeker == 2)


def make_repeated_draw_model(initial, payoff):
    """Return a model in which every round draws twice from one urn."""
    table = WeightTable("shared", initial)
    moves = [Choice(name, len(initial), weights=table[name]) for name in ("first", "second")]
    return Model(moves, payoff)


MODELS = {
    "one urn drawn twice": (make_repeated_draw_model([3, 2], [[1, 2], [0, 1]]), 30),
    "one heavy urn drawn twice": (make_repeated_draw_model([900, 600], [[1, 0], [0, 0]]), 500),
    "a triangle": (networks.make_network_model(nx.cycle_graph(3), initial=30), 30),
    "a population": (networks.make_population_model(nx.path_graph(2), Game(2, 1, initial=9)), 12),
    "a bandit, inside both sides of its bands": (make_bandit([1500, 900], [1, 2]), 1200),
    "a bandit with an arm that never pays": (make_bandit([100, 300], [1, 0]), 400),
    "a coordination game": (make_coordination_model([300, 150]), 80),
    "a coordination game from the paper's start": (make_coordination_model([1, 1]), 40),
    "tiny weights": (make_coordination_model([1e-30, 2e-30]), 20),
    "noise and forbidden options": (make_noisy_model(), 12),
    "separate payoffs": (make_opposed_payoff_model(), 50),
    "the paper's game": (Game(2, 2, reward=[[1, 2], [1, 1]], initial=[[90, 9], [2, 60]]).model, 12),
}


@pytest.mark.parametrize("name", MODELS)
def test_forced_leaps_and_interior_records_have_exact_law(name):
    model, rounds = MODELS[name]
    times = [rounds // 3, rounds]
    laws = list(compute_exact_laws(model, times))
    for tuning in (LONG, SHORT, NEVER_LEAP):
        urns, earned = leap_model(model, times, RUNS if rounds < 100 else RUNS // 4, tuning=tuning)
        assert min(compute_law_p_values(model, laws, urns, earned)) > SIGNIFICANCE_LEVEL


def test_chi_square_test_rejects_perturbed_urn():
    model = make_bandit([1500, 900], [1, 2])
    urns, earned = leap_model(make_bandit([1500, 915], [1, 2]), [1200], RUNS // 4, tuning=LONG)
    assert (
        min(compute_law_p_values(model, compute_exact_laws(model, [1200]), urns, earned))
        < SIGNIFICANCE_LEVEL
    )


def test_narrow_band_failure_is_detected_and_within_risk_bound():
    """Run one leap at a time, whose hundreds of candidate rounds all check the lower bounds."""
    model, risk, failures = make_bandit([2e5, 1e5], [1, 1]), 0.5, 0
    for run in range(400):
        try:
            leap_model(
                model, [10**5], 1, tuning=ModelLeapTuning(3.0, 1e9, 0.0, 1e9, risk), first_run=run
            )
        except AssertionError as error:
            assert "a probability is below its lower bound" in str(error)
            failures += 1
    assert 0 < failures < 400 * risk


@pytest.mark.parametrize(
    "model",
    [
        models.two_senders().with_initial(30),
        models.costly_signal(),
        networks.make_network_model(nx.cycle_graph(5)),
    ],
    ids=str,
)
def test_leaps_with_bands_agree_with_stepping(model):
    leapt, stepped = (
        simulate(model, 10**5, 400, rng=1, method=method) for method in ("leap", "step")
    )
    samples = (
        [runs.expected_payoff, runs.cumulative_payoff]
        + [urns.values.reshape(400, -1).max(axis=1) for urns in runs.urns.values()]
        for runs in (leapt, stepped)
    )
    for first, second in zip(*samples, strict=True):
        assert stats.ks_2samp(first, second, method="asymp").pvalue > SIGNIFICANCE_LEVEL


def test_polya_urn_has_expected_variance_at_max_rounds():
    """Check the first arm's count, which is beta-binomial, so nearly normal at these weights."""
    rounds, weight = 10**15, 4e15
    urns, earned = leap_model(make_bandit([weight, weight], 1), [rounds // 2, rounds], 40)
    counts = urns["arm"]
    assert (counts.sum(axis=-1) == earned).all() and (earned == [rounds // 2, rounds]).all()
    scores = (counts[:, 1, 0] - rounds / 2) / np.sqrt(rounds / 4 * (1 + rounds / (2 * weight)))
    assert stats.kstest(scores, "norm").pvalue > SIGNIFICANCE_LEVEL


@pytest.mark.parametrize(("heavy", "light"), [(1e9, 1.0), (1e14, 0.3), (1e14, 5000.0)])
def test_zero_payoff_arm_has_poisson_draws_at_max_rounds(heavy, light):
    """Check draws that have probability light / (heavy + t), up to a relative 10⁻⁸."""
    rounds, runs = 10**15, 2_000
    failures = rounds - leap_model(make_bandit([heavy, light], [1, 0]), [rounds], runs)[1][:, 0]
    mean = light * np.log1p(rounds / heavy)
    assert failures.mean() == pytest.approx(mean, abs=4 * np.sqrt(mean / runs))
    assert failures.var() == pytest.approx(mean, abs=4 * np.sqrt((mean + 2 * mean**2) / runs))


def test_worse_arm_follows_power_law_at_max_rounds():
    """Compare worse / √better with its limit: in continuous time the arms are Yule processes."""
    urns = leap_model(make_bandit([6, 2], [2, 1]), [10**15], 300)[0]["arm"][:, 0] + [6, 2]
    rng = np.random.default_rng(0)
    limits = rng.gamma(2, size=10**5) / np.sqrt(2 * rng.gamma(3, size=10**5))
    assert stats.ks_2samp(urns[:, 1] / np.sqrt(urns[:, 0]), limits).pvalue > SIGNIFICANCE_LEVEL


def test_chance_moves_are_binomial_at_max_rounds():
    rounds = 10**15
    coin = Chance("coin", 2, ["3/4", "1/4"])
    earned = leap_model(Model([coin, Choice("act", 1)], lambda coin: coin), [rounds], 2_000)[1][
        :, 0
    ]
    scores = (earned - rounds // 4) / np.sqrt(rounds * 3 / 16)
    assert stats.kstest(scores, "norm").pvalue > SIGNIFICANCE_LEVEL


def test_gains_below_weight_precision_accumulate():
    runs = simulate(make_bandit([2.0**50], 0.3), 10**4, rng=1)
    assert runs.urns["arm"].item() == 2.0**50 + 3000


@pytest.mark.parametrize("method", ["auto", "leap"])
def test_run_is_independent_of_batch_and_recording(method):
    model, rounds = models.two_senders(), 10**8
    dense = sorted({0, *range(10**6, 10**6 + 50), *np.geomspace(1, rounds, 60).astype(int), rounds})
    plain = leap_model(model, [rounds], 6, method=method)[0]["act"]
    urns, earned = leap_model(model, dense, 6, method=method)
    sparse = leap_model(model, [*dense[::7], rounds], 3, method=method, first_run=3)[0]["act"]
    assert (plain[:, -1] == urns["act"][:, -1]).all()
    assert (sparse[:, :-1] == urns["act"][3:, ::7]).all()
    assert np.diff(urns["act"], axis=1).min() >= 0 and (np.diff(earned) <= np.diff(dense)).all()


def test_auto_steps_short_runs_and_leaps_long_ones():
    model = models.two_senders()
    for rounds, method in [(10**4, "step"), (10**6, "leap")]:
        assert check_request(model, rounds).is_stepped == (method == "step")


def test_extended_runs_continue_from_their_weights():
    runs = simulate(models.costly_signal(), 10**7, 3, rng=1)
    longer = runs.extend(10**9, record=[10**7, 10**7 + 1])
    before, after = longer.record.urns["act"].values.swapaxes(0, 1)
    assert (before == runs.urns["act"].values).all()
    assert set((after - before).sum(axis=(1, 2))) <= {0, 1}
    earned = longer.urns["act"].values.sum(axis=(1, 2)) - 4
    assert longer.cumulative_payoff == pytest.approx(earned / 10**9, rel=1e-14)


def make_many_path_model():
    dice = [Chance(f"die{number}", 6) for number in range(7)]
    return Model([*dice, Choice("act", 2)], lambda act: act)


@pytest.mark.parametrize(
    ("model", "cause"),
    [(make_bandit([1, 1], [1, -1]), "negative payoffs"), (make_many_path_model(), "279,936 paths")],
)
def test_leap_obstacle_is_named_in_error(model, cause):
    assert check_request(model, 10**9).is_stepped
    with pytest.raises(InputError, match=f"{cause} cannot leap"):
        simulate(model, 10, method="leap")
    with pytest.raises(LimitError, match=f"{cause} cannot leap"):
        simulate(model, 10**13)


@pytest.mark.parametrize("tiny", [1e-160, 1e-200, 1e-320])
def test_gain_with_underflowing_square_matches_zero_gain(tiny):
    # Bell-shaped similarities have such gains.
    near_zero, plain = (
        models.sender_receiver([[1, payoff], [payoff, 1]], 2) for payoff in (tiny, 0)
    )
    results = (simulate(model, 3000, 1000, rng=1, method="leap") for model in (near_zero, plain))
    assert stats.ks_2samp(*(runs.cumulative_payoff for runs in results)).pvalue > SIGNIFICANCE_LEVEL


@pytest.mark.parametrize(
    ("bulk_gain", "available_margin"), [(800, 40 + 200 / 2), (1020, 40 - 20 - 150 * 20 / 1000)]
)
def test_single_rounds_consume_only_margin_left_by_bulk_rounds(bulk_gain, available_margin):
    """Check the margin that is available halfway through a leap.

    A bulk mean that is too low releases its shortfall and none of the radius. One that is too high
    consumes its excess over the whole leap, and the same fraction of the radius.
    """
    options, urn = np.zeros(1, OPTION), np.zeros(1, URN)[0]
    options[["mean", "radius", "margin", "bulk_gain0", "bulk_gain1"]] = (
        1000,
        150,
        40,
        bulk_gain,
        bulk_gain,
    )
    assert compute_margin_exit_time(options) == 1
    assert consume_margin(urn, options[0], available_margin - 0.01, 0.5, 1.0)
    assert not consume_margin(urn, options[0], 0.02, 0.5, 1.0)

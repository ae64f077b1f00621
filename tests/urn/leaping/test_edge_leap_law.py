"""Leaps of every kind against the exact law, and against closed forms at 10¹⁵ rounds."""

import networkx as nx
import numpy as np
import pytest
from model_law import compute_exact_laws, compute_law_p_values
from scipy import stats
from urn_law import compute_law_p_value, leap_game

from mfode import Game, networks, simulate
from mfode.process import make_process
from mfode.urn.leaping import leap_runs
from mfode.urn.leaping.edge.bounds import set_bounds
from mfode.urn.leaping.edge.budgets import set_budgets
from mfode.urn.leaping.edge.driver import EdgeLeapTuning
from mfode.urn.leaping.edge.edge_urn import EdgeUrn
from mfode.urn.leaping.edge.probabilities import update_edge_probabilities
from mfode.urn.leaping.records import EDGE_PLAN, NO_STAR

SIGNIFICANCE_LEVEL = 1e-4
RUNS = 100_000

# Long leaps with tight budgets, which are often exceeded; and shorter ones with loose budgets.
TIGHT = EdgeLeapTuning(
    min_bulk_mean=0.7,
    budget_z_score=0.5,
    planning_cost_factor=8.0,
    leap_threshold=0.0,
    first_duration=10.0,
)
LOOSE = EdgeLeapTuning(
    min_bulk_mean=0.3,
    budget_z_score=2.0,
    planning_cost_factor=3.0,
    leap_threshold=0.0,
    first_duration=6.0,
)

# Each game, its rounds, and what its first tight leap must contain.
GAMES = {
    "edges outside stars": (Game(2, 2, initial=[[6, 1], [0.5, 5]]), 20, "alone"),
    "the paper's start": (Game(2, 2), 20, "alone"),
    "synonyms": (Game(2, 3, initial=[[7, 4, 0.5], [0.5, 1, 6]]), 11, "synonyms"),
    "a bottleneck": (Game(3, 2, initial=[[7, 0.5], [5, 1], [0.5, 6]]), 11, "bottleneck"),
    "a star with a competing neighbour": (Game(2, 2, initial=[[9, 8], [0.5, 4]]), 20, "synonyms"),
    "a Pólya urn": (Game(1, 3, initial=[[2, 3, 1.5]], reward=1.5), 25, "synonyms"),
    "an uneven prior": (Game(2, 2, prior=[0.7, 0.3], initial=[[5, 3], [1, 0.5]]), 20, "synonyms"),
    "a bottleneck with unequal priors": (Game(2, 1, prior=[0.6, 0.4], initial=3), 30, "alone"),
    "uneven rewards": (Game(2, 2, reward=[[1, 3], [0.5, 2]], initial=2), 20, "alone"),
    "synonyms of unequal reward": (Game(1, 3, reward=[[1, 1, 2]], initial=4), 25, "is_pooled"),
    "nearly certain success": (
        Game(2, 3, reward=[[1, 2, 1], [1, 1, 1]], initial=[[4, 4, 0.1], [0.1, 0.1, 5]]),
        11,
        "is_pooled",
    ),
}


def classify_first_leap(game):
    edges, vertices, incidence = EdgeUrn.from_game(game).build_records()
    plan = np.zeros(1, EDGE_PLAN)[0]
    plan["duration"], plan["min_bulk_mean"] = TIGHT.first_duration, TIGHT.min_bulk_mean
    plan["budget_z_score"] = TIGHT.budget_z_score
    plan["planning_cost_ratio"] = TIGHT.planning_cost_factor
    update_edge_probabilities(edges, vertices, incidence, plan)
    set_budgets(edges, vertices, plan)
    set_bounds(edges, vertices, incidence, plan)
    bulk = edges[:-1][edges["in_bulk"][:-1]]
    return {
        "alone": (bulk["centre"] == NO_STAR).any(),
        "synonyms": (bulk["centre"] == bulk["state"]).sum() >= 2,
        "bottleneck": (bulk["centre"] == bulk["signal"]).sum() >= 2,
        "is_pooled": plan["is_pooled"],
    }


@pytest.mark.parametrize("tuning", [TIGHT, LOOSE], ids=["tight", "loose"])
@pytest.mark.parametrize("name", GAMES)
def test_forced_leaps_and_interior_records_have_exact_law(name, tuning):
    game, rounds, kind = GAMES[name]
    assert classify_first_leap(game)[kind]
    counts, recorded = leap_game(game, rounds, RUNS, tuning=tuning, record=[rounds // 3])
    assert compute_law_p_value(counts, game, rounds) > SIGNIFICANCE_LEVEL
    assert compute_law_p_value(recorded[:, 0], game, rounds // 3) > SIGNIFICANCE_LEVEL


@pytest.mark.parametrize("method", ["auto", "step", "leap"])
@pytest.mark.parametrize(
    ("game", "rounds"),
    [
        (Game(3, 3), 6),
        (Game(2, 2, prior=[0.8, 0.2], reward=[[1, 3], [0.5, 2]]), 24),
        (Game(5, 1, prior=[0.4, 0.3, 0.1, 0.1, 0.1]), 12),
        (Game(2, 1, prior=[0.6, 0.4]), 250),
        (Game(2, 2, initial=1e-9), 24),
        (Game(2, 2, initial=1e12), 24),
        (Game(2, 2, reward=[[1e-3, 1e3], [1, 1]]), 24),
    ],
    ids=str,
)
def test_each_simulate_method_has_exact_law(game, rounds, method):
    counts = simulate(game, rounds, RUNS, rng=1, method=method).counts
    assert compute_law_p_value(counts, game, rounds) > SIGNIFICANCE_LEVEL


def test_chi_square_test_rejects_perturbed_urn():
    counts, _ = leap_game(Game(2, 2, reward=1.1), 20, RUNS, tuning=TIGHT)
    assert compute_law_p_value(counts, Game(2, 2), 20) < 1e-9


@pytest.mark.parametrize(
    "game",
    [
        Game(3, 3),
        Game(2, 4),
        Game(4, 2, prior=[0.4, 0.2, 0.2, 0.2]),
        Game(2, 3, reward=[[2, 1, 1]] * 2),
    ],
    ids=str,
)
def test_long_leaps_agree_with_single_rounds(game):
    rounds, runs = 5_000, 6_000
    leapt, _ = leap_game(game, rounds, runs)
    stepped, _ = leap_game(game, rounds, runs, tuning=EdgeLeapTuning(leap_threshold=1e9), seed=2)
    ranked = [np.sort(counts.reshape(runs, -1)) for counts in (leapt, stepped)]
    for first, second in zip(*([*edges.T, edges.sum(axis=1)] for edges in ranked), strict=True):
        assert stats.ks_2samp(first, second, method="asymp").pvalue > SIGNIFICANCE_LEVEL


def test_one_state_is_polya_urn_at_max_rounds():
    rounds = 10**15
    counts, recorded = leap_game(
        Game(1, 3, initial=[[1, 2, 0.5]]), rounds, 5_000, record=[rounds // 2]
    )
    assert (counts.sum(axis=(1, 2)) == rounds).all()
    assert (recorded.sum(axis=(2, 3)) == rounds // 2).all()
    for signal, weight in enumerate([1, 2, 0.5]):
        shares = counts[:, 0, signal] / rounds
        assert (
            stats.kstest(shares, stats.beta(weight, 3.5 - weight).cdf).pvalue > SIGNIFICANCE_LEVEL
        )
    # Given the total, the first half is hypergeometric.
    total, early = counts[:, 0, 1], recorded[:, 0, 0, 1]
    scores = (early - total / 2) / np.sqrt(total * (1 - total / rounds) / 4)
    assert stats.kstest(scores, "norm").pvalue > SIGNIFICANCE_LEVEL


def test_one_signal_has_binomial_successes_at_max_rounds():
    rounds = 10**15
    successes = leap_game(Game(4, 1), rounds, 5_000, method="auto")[0].sum(axis=(1, 2))
    scores = (successes - rounds // 4) / np.sqrt(rounds * 3 / 16)
    assert stats.kstest(scores, "norm").pvalue > SIGNIFICANCE_LEVEL


@pytest.mark.parametrize(("heavy", "light"), [(1e9, 1.0), (1e14, 0.3), (1e14, 50.0)])
def test_nearly_perfect_game_has_poisson_failures_at_max_rounds(heavy, light):
    """Check that a round fails with probability 2·light / (heavy + t/2), up to a relative 10⁻⁴."""
    rounds, runs = 10**15, 20_000
    game = Game(2, 2, initial=[[heavy, light], [light, heavy]])
    failures = rounds - leap_game(game, rounds, runs, method="auto")[0].sum(axis=(1, 2))
    mean = 4 * light * np.log1p(rounds / 2 / heavy)
    assert failures.mean() == pytest.approx(mean, abs=4 * np.sqrt(mean / runs))
    assert failures.var() == pytest.approx(mean, abs=4 * np.sqrt((mean + 2 * mean**2) / runs))


def test_rare_state_is_reinforced_at_expected_rate():
    game = Game(2, 1, prior=["999999/1000000", "1/1000000"], initial=1e15)
    rare = leap_game(game, 10**9, 20_000, method="auto")[0][:, 1, 0]
    assert rare.mean() == pytest.approx(500, abs=4 * np.sqrt(500 / 20_000))
    assert rare.var() == pytest.approx(500, rel=0.04)


@pytest.mark.parametrize("method", ["auto", "leap"])
def test_recording_changes_neither_the_run_nor_other_records(method):
    game, rounds = Game(3, 4), 10**9
    dense = sorted({*range(10**6, 10**6 + 50), *np.geomspace(1, rounds, 60).astype(int), rounds})
    plain, _ = leap_game(game, rounds, 40, method=method)
    counts, recorded = leap_game(game, rounds, 40, method=method, record=dense)
    _, sparse = leap_game(game, rounds, 40, method=method, record=dense[::7])
    assert (plain == counts).all() and (recorded[:, -1] == counts).all()
    assert (sparse == recorded[:, ::7]).all()
    steps = np.diff(recorded, axis=1)
    assert steps.min() >= 0 and (steps.sum(axis=(2, 3)) <= np.diff(dense)).all()


def make_triangle_with_tail():
    graph = nx.Graph([(0, 1), (0, 2), (1, 2, {"weight": 2}), (2, 3)])
    initial = [[0, 7, 5, 0], [7, 0, 1, 0], [5, 1, 0, 2], [0, 0, 2, 0]]
    return networks.make_network_model(graph).with_initial({"links": initial})


@pytest.mark.parametrize("prior", [None, [0.1, 0.4, 0.4, 0.1]], ids=["uniform", "uneven"])
def test_network_leaps_and_single_rounds_have_exact_law(prior):
    model, times, runs = make_triangle_with_tail().with_prior(prior), [5, 14], RUNS // 4
    urn = EdgeUrn.from_network(model, make_process(model).network)
    laws = list(compute_exact_laws(model, times))
    for tuning in (TIGHT, LOOSE, EdgeLeapTuning(leap_threshold=1e9)):
        counts, recorded = np.zeros((runs, 4), np.int64), np.zeros((runs, 2, 4), np.int64)
        options = {"seed": 1, "first_run": 0, "start": 0, "stop": times[-1], "method": "leap"}
        buffers = {"record_rounds": np.array(times), "recorded": recorded, "control": np.zeros(2)}
        leap_runs(urn, counts, tuning=tuning, **options, **buffers)
        gains = recorded * urn.rewards
        p_values = compute_law_p_values(model, laws, urn.expand_to_urns(gains), gains.sum(axis=-1))
        assert min(p_values) > SIGNIFICANCE_LEVEL

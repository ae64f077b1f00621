"""Seeds, recording, extending, limits, and interrupting."""

import _thread
import pickle
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import mfode
from mfode import Game, InputError, LimitError, simulate
from mfode.urn import log_spaced

GAME = Game(3, 3)
CONFIGURATIONS = [
    {"method": "auto", "rounds": 10**7},
    {"method": "leap", "rounds": 3000},
    {"method": "step", "rounds": 200_000},
    {"rule": "roth-erev:forgetting=0.01", "rounds": 3000},
    {"rule": "win-stay-lose-randomise", "rounds": 60},
]
parametrize_configurations = pytest.mark.parametrize("configuration", CONFIGURATIONS, ids=str)


@parametrize_configurations
def test_run_depends_only_on_seed_and_run_number(configuration):
    runs = simulate(GAME, runs=30, rng=7, workers=1, **configuration)
    with ThreadPoolExecutor(3) as executor:
        for options in ({"workers": 2}, {"record": 25}, {"record": [0]}, {"executor": executor}):
            other = simulate(GAME, runs=40, rng=7, **configuration, **options)
            assert_array_equal(other.weights[:30], runs.weights)
            assert_array_equal(other.tested_success()[:30], runs.tested_success())
    block = simulate(GAME, runs=5, first_run=20, rng=7, **configuration)
    assert_array_equal(block.counts, runs.counts[20:25])
    assert_array_equal(block.tested_success(), runs.tested_success()[20:25])
    assert len(np.unique(runs.counts, axis=0)) == 30
    assert not np.array_equal(simulate(GAME, runs=30, rng=8, **configuration).counts, runs.counts)


def test_generated_seed_is_stored_and_shown():
    runs = simulate(GAME, 1000, 5)
    assert f"seed {runs.seed}" in repr(runs)
    assert_array_equal(simulate(GAME, 1000, 5, rng=runs.seed).weights, runs.weights)
    assert simulate(GAME, 1000, 5).seed != runs.seed


@parametrize_configurations
def test_extended_runs_continue_and_can_be_replayed(configuration):
    rounds = configuration["rounds"]
    runs = simulate(GAME, runs=6, rng=1, first_run=10, record=[0, 10, rounds], **configuration)
    longer = runs.extend(2 * rounds, record=[rounds, rounds + 1]).extend(3 * rounds)
    assert longer.record.rounds.tolist() == [0, 10, rounds, rounds + 1]
    assert_array_equal(longer.record.weights[:, 2], runs.weights)
    assert_array_equal(longer.record.counts[:, 0], 0)
    assert set(longer.record.successes[:, 3] - runs.successes) <= {0, 1}
    assert np.all(longer.successes > runs.successes)
    assert_array_equal(runs.extend(rounds).weights, runs.weights)

    replayed = longer.replay(4, record=[10, rounds, 3 * rounds])
    assert (len(replayed), replayed.first_run) == (1, 14)
    assert_array_equal(replayed.record.weights[0, :2], longer.record.weights[4, 1:3])
    assert_array_equal(replayed.record.weights[0, 2], longer.weights[4])


@pytest.mark.parametrize("method", ["auto", "step", "leap"])
def test_extending_has_the_right_law(method):
    # The 1×2 game is Pólya's urn: after t rounds, the first signal's count is uniform on 0..t.
    runs = simulate(Game(1, 2), 20, 20_000, rng=1, method=method).extend(40)
    assert stats.chisquare(np.bincount(runs.counts[:, 0, 0], minlength=41)).pvalue > 1e-4


def test_history_sums_to_counts():
    runs = simulate(Game(3, 2), 300, 4, rng=1, method="step", history=True)
    for run in (runs, runs.extend(500).replay(2, history=True)):
        states, signals, acts = run.history
        assert states.shape == (len(run), run.rounds)
        counts = np.zeros_like(run.counts)
        np.add.at(counts, (np.arange(len(run))[:, None], states, signals), states == acts)
        assert_array_equal(counts, run.counts)
    assert_array_equal(simulate(Game(3, 2), 300, 4, rng=1, method="step").counts, runs.counts)


def test_log_spaced_returns_distinct_rounds_with_endpoints():
    assert log_spaced(1000, 4).tolist() == [1, 10, 100, 1000]
    assert log_spaced(5, 100).tolist() == [1, 2, 3, 4, 5]
    assert log_spaced(77, 1).tolist() == [77]
    assert {10**power for power in range(16)} <= set(log_spaced(10**15).tolist())
    for last, count in [(60, 50), (10**15 - 1, 200), (1000, 999)]:
        rounds = log_spaced(last, count)
        assert (len(set(rounds)), rounds[0], rounds[-1]) == (count, 1, last)


def test_result_is_frozen_and_can_be_pickled():
    runs = simulate(GAME, 100, 3, rng=1, record=3)
    for result in (runs, pickle.loads(pickle.dumps(runs))):
        assert_array_equal(result.record.weights, runs.record.weights)
        with pytest.raises(AttributeError):
            result.rounds = 5
        with pytest.raises(ValueError, match="read-only"):
            result.weights[0] = 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"game": "3x3"}, InputError, "expected a game"),
        ({"rounds": 2.5}, InputError, "an integer"),
        ({"runs": 0}, InputError, "at least 1"),
        ({"rng": -1}, InputError, "seed"),
        ({"method": "fast"}, InputError, "auto, step or leap"),
        ({"workers": 0}, InputError, "workers"),
        ({"executor": 4}, InputError, "executor"),
        ({"rule": 4}, InputError, "expected a rule"),
        ({"record": [5, 101]}, InputError, "cannot record round 101"),
        ({"record": [1.5]}, InputError, "an integer"),
        ({"history": True}, InputError, 'needs method="step"'),
        ({"rounds": 10**15 + 1}, LimitError, "at most"),
        ({"rounds": 10**13, "method": "step"}, LimitError, "one by one"),
        ({"runs": 10**12}, LimitError, "GB of memory"),
        ({"rounds": 10**12, "method": "step", "history": True}, LimitError, "GB of memory"),
        ({"rounds": 10**12, "record": range(10**12)}, LimitError, "record count"),
        ({"game": Game(2, 2, initial=1e17)}, LimitError, "would not change it"),
        ({"game": Game(2, 2, initial=1e-60)}, LimitError, "1e50 apart"),
    ],
)
def test_invalid_request_raises(options, error, message):
    with pytest.raises(error, match=message):
        simulate(**{"game": GAME, "rounds": 100} | options)


def test_shorter_extension_and_unknown_replay_index_raise():
    runs = simulate(GAME, 100, 3, rng=1)
    with pytest.raises(InputError, match="100 rounds already"):
        runs.extend(50)
    with pytest.raises(InputError, match="there is no run 3"):
        runs.replay(3)


def test_replay_accepts_rounding_errors_but_not_another_run():
    runs = simulate(GAME.model, 300, 2, rng=1, method="step")
    weights = runs.arrays["urns_act"]
    rounded = replace(runs, arrays={**runs.arrays, "urns_act": weights * (1 + 1e-14)})
    assert_array_equal(rounded.replay(0).arrays["urns_act"][0], weights[0])
    swapped = replace(runs, arrays={**runs.arrays, "urns_act": weights[::-1]})
    with pytest.raises(InputError, match="run 0 ends differently"):
        swapped.replay(0)


@pytest.mark.parametrize("method", ["auto", "step"])
@pytest.mark.parametrize("initial", [1e-9, 1e12])
def test_extreme_initial_weights_give_polyas_law(initial, method):
    runs = simulate(Game(1, 2, initial=initial), 1000, 2000, rng=1, method=method)
    law = stats.betabinom(1000, initial, initial)
    assert runs.counts[:, 0, 0].mean() == pytest.approx(500, abs=4 * law.std() / 2000**0.5)
    assert runs.counts[:, 0, 0].std() == pytest.approx(law.std(), rel=0.06)


def test_peak_memory_is_under_400_bytes_per_run():
    str(simulate(GAME, 10, 10, rng=1))
    tracemalloc.start()
    runs = simulate(GAME, 10, 200_000, rng=1)
    assert runs.weights.shape[0] == len(runs.expected_success) == runs.outcomes().runs
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * len(runs)


@pytest.mark.parametrize(("size", "method"), [(3, "step"), (60, "auto")])
def test_keyboard_interrupt_cancels_simulation_and_leaves_no_thread(size, method):
    simulate(GAME, 10, method=method)
    simulate(GAME.model, 10, method="leap")  # slow runs switch to this kernel
    threads = threading.active_count()
    timer = threading.Timer(0.3, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        mfode.simulate(Game(size, size), 10**12, 100, method=method)
    timer.join()
    assert threading.active_count() <= threads

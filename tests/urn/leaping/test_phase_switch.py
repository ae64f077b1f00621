"""Runs of the paper's game that switch to the leap with concentration bands, and back."""

import math

import numpy as np
import pytest
from scipy import stats
from urn_law import leap_game

from mfode import Game
from mfode.urn.leaping.edge import driver
from mfode.urn.leaping.edge.driver import EdgeLeapTuning

ALWAYS_SWITCH = EdgeLeapTuning(band_cost_factor=0.0)
NEVER_SWITCH = EdgeLeapTuning(band_cost_factor=math.inf)
GAME = Game(2, 3, prior=[0.6, 0.4], reward=[[0.7, 1, 1], [1, 0.3, 2]], initial=300)


@pytest.fixture
def stages(monkeypatch):
    """Return the list of the rounds at which stages with concentration bands have ended."""
    ends, original = [], driver.leap_with_bands

    def record_stage_end(*arguments):
        ends.append(original(*arguments))
        return ends[-1]

    monkeypatch.setattr(driver, "leap_with_bands", record_stage_end)
    return ends


def test_switched_runs_have_same_law_as_unswitched_runs(stages):
    switched = leap_game(GAME, 10**5, 300, tuning=ALWAYS_SWITCH)[0].reshape(300, -1)
    assert len(stages) >= 300
    unswitched = leap_game(GAME, 10**5, 1500, tuning=NEVER_SWITCH, seed=2)[0].reshape(1500, -1)
    for first, second in zip(switched.T, unswitched.T, strict=True):
        assert stats.ks_2samp(first, second, method="asymp").pvalue > 1e-4


def test_recording_does_not_change_switched_runs(stages):
    plain, _ = leap_game(GAME, 10**7, 3, tuning=ALWAYS_SWITCH)
    rounds = sorted({*np.geomspace(1, 10**7, 50).astype(int), *stages, *np.subtract(stages, 1)})
    counts, recorded = leap_game(GAME, 10**7, 3, tuning=ALWAYS_SWITCH, record=rounds)
    assert (plain == counts).all() and (recorded[:, -1] == counts).all()
    steps = np.diff(recorded, axis=1)
    assert steps.min() >= 0 and (steps.sum(axis=(2, 3)) <= np.diff(rounds)).all()


def test_success_count_is_exact_at_max_rounds(stages):
    counts, _ = leap_game(Game(1, 2, reward=[[0.7, 0.3]], initial=1000), 10**15, 2, method="auto")
    assert stages and (counts.sum(axis=(1, 2)) == 10**15).all()


def test_small_game_does_not_switch_within_a_billion_rounds(stages):
    leap_game(Game(3, 3, initial=10**6), 10**9, 1, method="auto")
    assert not stages

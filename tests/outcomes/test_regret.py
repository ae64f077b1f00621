"""Nearness to a Nash equilibrium, against a search of all pure deviations."""

import itertools

import numpy as np
import pytest

from mfode import Chance, Choice, Game, Model, models, ode, simulate
from mfode.outcomes import across, compare
from mfode.outcomes.regret import compute_regrets


def make_random_model(rng):
    state = Chance("state", 2, [0.7, 0.3])
    sender_payoff = rng.integers(-5, 9, (2, 2, 3))
    signal = Choice(
        "signal",
        2,
        [state],
        payoff=lambda state, signal, act: int(sender_payoff[state, signal, act]),
    )
    act = Choice("act", 3, [signal], initial=[[1, 1, 0], [1, 1, 1]])
    receiver_payoff = rng.integers(0, 9, (2, 2, 3))
    return Model([state, signal, act], receiver_payoff), sender_payoff, receiver_payoff


@pytest.mark.parametrize("seed", range(4))
def test_regret_equals_gain_of_best_allowed_deviation(seed):
    rng = np.random.default_rng(seed)
    model, sender_payoff, receiver_payoff = make_random_model(rng)
    sender, receiver = rng.dirichlet(np.ones(2), 2), rng.dirichlet(np.ones(3), 2)
    receiver[0] = [*rng.dirichlet(np.ones(2)), 0]

    def get_mean(payoff, sender, receiver):
        return np.einsum("i,ij,jk,ijk->", [0.7, 0.3], sender, receiver, payoff) / np.ptp(payoff)

    senders = [np.eye(2)[list(options)] for options in itertools.product(range(2), range(2))]
    receivers = [np.eye(3)[list(options)] for options in itertools.product(range(2), range(3))]
    expected = max(
        max(get_mean(sender_payoff, deviation, receiver) for deviation in senders)
        - get_mean(sender_payoff, sender, receiver),
        max(get_mean(receiver_payoff, sender, deviation) for deviation in receivers)
        - get_mean(receiver_payoff, sender, receiver),
    )
    regrets = compute_regrets(model, {"signal": sender[None], "act": receiver[None]})
    assert regrets == pytest.approx([expected])


def test_regret_is_zero_at_mixed_equilibrium_and_positive_for_honesty():
    signals = np.array([[[1, 0], [0.5, 0.5]], np.eye(2)])
    acts = np.array([[[0.5, 0.5], [0, 1]], np.eye(2)])
    # A low sender, of probability 2/3, gains 1 by imitating, and its payoffs range over 3.
    regrets = compute_regrets(models.costly_signal(), {"signal": signals, "act": acts})
    assert regrets == pytest.approx([0, 2 / 9])


def test_every_profile_view_is_marked_as_snapshot():
    runs = simulate(Game(3, 3), 1000, 40, rng=1)
    profiles = runs.outcomes(by="play")
    near_count = profiles.near_equilibrium.count
    assert 0 < near_count < 40
    note = " ".join(
        text.get_text()
        for text in profiles.plot().figure.findobj(lambda artist: hasattr(artist, "get_text"))
    )
    texts = [
        profiles,
        profiles.by_trial(),
        runs.outcomes(by="payoff"),
        compare([profiles]),
        across([profiles]),
        note,
    ]
    for text in (" ".join(str(result).split()) for result in texts):
        assert "snapshot" in text and f"own player): {near_count} of 40 runs" in text
    data = profiles.to_dict()
    assert data["snapshot"] and data["near_equilibrium"]["count"] == near_count
    assert "snapshot" not in str(runs.outcomes())


def test_converged_starts_are_not_marked_as_snapshot():
    text = str(ode.basins(Game(2, 2).model, 10, rng=1))
    assert "own player): 10 of 10 starts" in text and "snapshot" not in text

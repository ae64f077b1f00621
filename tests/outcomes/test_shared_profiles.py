"""Outcomes by modal strategy profile, for models with shared tables, lookups or invention."""

import networkx as nx
import numpy as np
import pytest

from mfode import Game
from mfode.model.contraction import normalise_weights
from mfode.networks import make_population_model
from mfode.outcomes import Source
from mfode.outcomes.play import group_outcomes_by_profile
from mfode.outcomes.regret import compute_regrets
from tests.equilibrium.general.shared_models import (
    make_inventing_model,
    make_lexicon_model,
    make_negation_model,
)

SOURCE = Source(name="test", trial="trial", sample="trials", title="Trials")


def compute_strategies(model, **tables):
    weights = {c.name: c.select_entries(np.array(tables[c.weights.name])) for c in model.choices}
    return normalise_weights(weights)


def group_tables(model, **tables):
    """Return the trials and the payoff of each label, from weights ``[trial, ...]`` by table."""
    outcomes = group_outcomes_by_profile(model, compute_strategies(model, **tables), SOURCE)
    return {o.label: (o.members.tolist(), o.payoff) for o in outcomes}


def test_transposed_table_has_classes_of_game_and_no_regrets():
    model, tables = make_lexicon_model(3, 3), np.random.default_rng(0).random((40, 3, 3)) ** 4
    assert group_tables(model, lexicon=tables) == group_tables(
        Game(3, 3).model, signal=tables, act=tables.mT
    )
    assert compute_regrets(model, compute_strategies(model, lexicon=tables)) is None


def test_negation_is_not_labelled_as_pooling_and_discarded_draws_are_ignored():
    s0, s1, not_s0, not_s1 = [9, 1, 1], [1, 9, 1], [2, 1, 9], [1, 2, 9]
    act = np.eye(4)[[0, 2]] + 0.01
    # In the first two, only the signals in the urns that negation never consults differ.
    senders = [[s0, not_s0, s1, not_s0], [s0, not_s1, s1, not_s0], [s0, not_s0, s1, s1]]
    assert group_tables(make_negation_model(2), sender=senders, act=[act] * 3) == {
        "signalling system": ([0, 1], 1),
        "wrong acts in 1 of 4 states": ([2], 3 / 4),
    }


def test_population_with_two_conventions_is_not_labelled_as_separating():
    model, first = make_population_model(nx.path_graph(3), Game(2, 2)), np.eye(2) + 0.01
    tables = [[first] * 3, [first, first, first[::-1]]]
    assert group_tables(model, signal=tables, act=tables) == {
        "signalling system": ([0], 1),
        "wrong acts in 2 of 2 states": ([1], 1 / 2),
    }


@pytest.mark.parametrize("capacity", [8, 300])
def test_options_that_are_not_invented_or_not_modal_are_ignored(capacity):
    model = make_inventing_model(2, capacity)
    signal, act = np.zeros((3, 2, capacity)), np.ones((3, capacity, 2))
    # The last positive weight of each urn tries a new option, and is the greatest in trial 1.
    signal[0, :, :3] = [[9, 1, 1], [1, 9, 1]]
    signal[1, :, :6] = [[1, 1, 1, 1, 3, 5], [1, 3, 1, 1, 1, 5]]
    signal[2, :, :2] = [[9, 1], [9, 1]]
    act[0, [0, 1], [0, 1]] = act[1, [4, 1], [0, 1]] = act[2, 0, 0] = 9
    strategies = compute_strategies(model, signal=signal, act=act)
    outcomes = group_outcomes_by_profile(model, strategies, SOURCE)
    assert [(o.label, o.members.tolist(), o.kind.copies) for o in outcomes] == [
        ("signalling system", [0, 1], 2),
        ("pooling", [2], 2),
    ]

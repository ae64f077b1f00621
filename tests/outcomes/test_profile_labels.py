"""Profile labels against their definitions, over every small pattern, ties included."""

import itertools
import re
from fractions import Fraction

import numpy as np
import pytest

from mfode import Chance, Choice, Game, Model, classify, models
from mfode.model.contraction import normalise_weights
from mfode.outcomes import Source, compare, observed_play
from mfode.outcomes.play import group_outcomes_by_profile

SOURCE = Source(name="urn", trial="run", sample="some runs", title="Play")


def list_patterns(model, max_count=None):
    """Return every assignment of a non-empty set of options to each urn, or a seeded sample."""
    rows = [
        np.array(list(itertools.product((0, 1), repeat=choice.size))[1:])
        for choice in model.choices
        for _ in range(choice.situations)
    ]
    sizes = [len(urn_rows) for urn_rows in rows]
    if max_count is None:
        indices = np.indices(sizes).reshape(len(sizes), -1)
    else:
        indices = np.random.default_rng(1).integers(0, sizes, (max_count, len(sizes))).T
    urns = iter(urn_rows[index] for urn_rows, index in zip(rows, indices, strict=True))
    return {
        choice.name: np.stack(list(itertools.islice(urns, choice.situations)), axis=1).reshape(
            -1, *choice.shape
        )
        for choice in model.choices
    }


def get_outcomes(model, **patterns):
    weights = {name: np.array(pattern, float) for name, pattern in patterns.items()}
    return group_outcomes_by_profile(model, normalise_weights(weights), SOURCE)


def get_expected_sort(sender, receiver):
    """Apply the definitions to a sender and a receiver whose best act is the state."""
    laws = [
        [
            sum(
                Fraction(sent * read[act], sum(row) * sum(read))
                for sent, read in zip(row, receiver, strict=True)
            )
            for act in range(len(receiver[0]))
        ]
        for row in sender
    ]
    supports = [{act for act, probability in enumerate(law) if probability} for law in laws]
    if all(law == laws[0] for law in laws):
        return "pooling"
    if all(support == {state} for state, support in enumerate(supports)):
        return "signalling system"
    if all(first.isdisjoint(second) for first, second in itertools.combinations(supports, 2)):
        return "separating"
    return "partial pooling"


@pytest.mark.parametrize(
    ("model", "max_count"),
    [
        (Game(2, 2).model, None),
        (Game(2, 3).model, None),
        (Game(3, 2).model, None),
        (Game(3, 2, prior=[0.5, 0.3, 0.2]).model, None),
        (Game(3, 3).model, 600),
        (models.costly_signal(), None),
    ],
    ids=["2x2", "2x3", "3x2", "3x2 weighted", "3x3 sample", "costly signal"],
)
def test_labels_are_true_and_distinct(model, max_count):
    patterns = list_patterns(model, max_count)
    outcomes = get_outcomes(model, **patterns)
    assert len({outcome.label for outcome in outcomes}) == len(outcomes)
    for outcome in outcomes:
        assert not re.search(r"variant|pools all|pools [\d+]+[,)]", outcome.label)
        for trial in outcome.members[:3]:
            sender, receiver = patterns["signal"][trial], patterns["act"][trial]
            sort = get_expected_sort(sender.tolist(), receiver.tolist())
            assert outcome.label.startswith(sort)
            sender_counts = sender.sum(axis=0)
            mixes = any({1} < set(sender_counts[row > 0]) for row in sender)
            assert ("semi-separating" in outcome.label) == (mixes and sort == "partial pooling")
            if match := re.search(r"wrong acts in (\d) of", outcome.label):
                reached = sender @ receiver > 0
                is_best = (reached == np.eye(len(sender))).all(axis=1)
                assert int(match[1]) == (~is_best).sum()
            if match := re.search(r"signal pools (\d) of", outcome.label):
                assert int(match[1]) == sender_counts.max()


@pytest.mark.parametrize(
    "model", [models.two_senders(3, 2), models.chain(3), models.logic()], ids=str
)
def test_labels_of_longer_models_are_distinct(model):
    outcomes = get_outcomes(model, **list_patterns(model, 200))
    assert len({outcome.label for outcome in outcomes}) == len(outcomes) > 20


def test_labels_that_differ_only_in_an_elided_middle_are_distinct():
    signals = [[0, 1, 2, 3] * 9 + end for end in ([0, 1, 2, 3], [0, 2, 1, 3])]
    acts = np.eye(40)[[[3, 14, 20, 30]] * 2]
    outcomes = get_outcomes(models.sim_max(40, 4), signal=np.eye(4)[signals], act=acts)
    assert len({outcome.label for outcome in outcomes}) == 2


def test_three_states_on_two_signals_are_not_separating():
    assert (
        observed_play([[7, 0], [3, 3], [1, 6]])[0].label == "partial pooling of 3 states with ties"
    )


def test_rarer_class_is_described_and_not_numbered():
    outcomes = get_outcomes(
        Game(3, 3).model,
        signal=np.eye(3)[[[0, 1, 2]] * 3],
        act=np.eye(3)[[[1, 0, 2], [1, 0, 2], [1, 2, 0]]],
    )
    assert [outcome.label for outcome in outcomes] == [
        "separating",
        "separating (wrong acts in 3 of 3 states)",
    ]


def test_classes_from_different_sources_get_distinct_labels():
    sources = [
        get_outcomes(Game(3, 3).model, signal=[np.eye(3)], act=[np.eye(3)[acts]])
        for acts in ([1, 0, 2], [1, 2, 0])
    ]
    assert sources[0][0].label == sources[1][0].label
    assert len({row.label for row in compare(sources).rows}) == 2


def test_best_acts_without_informative_signal_are_no_signalling_system():
    state = Chance("state", 2)
    signal = Choice("signal", 2, [state])
    model = Model(
        [state, signal, Choice("act", 2, [state, signal])], lambda state, act: state == act
    )
    act = [[[[1, 0]] * 2, [[0, 1]] * 2]] * 2
    outcomes = get_outcomes(model, signal=[[[1, 0], [1, 0]], [[1, 0], [0, 1]]], act=act)
    assert {outcome.label: outcome.members.tolist() for outcome in outcomes} == {
        "no signalling: 0 → 0; 1 → 1": [0],
        "signalling system": [1],
    }


def test_tie_before_noise_is_not_separating():
    state = Chance("state", 2)
    signal = Choice("signal", 2, [state])
    heard = Chance("heard", 2, [[0.9, 0.1], [0.2, 0.8]], [signal])
    model = Model(
        [state, signal, heard, Choice("act", 2, [heard])], lambda state, act: state == act
    )
    signals, acts = [[[1, 0], [1, 1]], np.eye(2)], [np.eye(2), [[1, 1], [1, 0]]]
    assert {outcome.label for outcome in get_outcomes(model, signal=signals, act=acts)} == {
        "partial pooling of 2 states, semi-separating",
        "partial pooling of 2 states with ties",
    }
    signals, acts = [[[1, 0], [1, 1]], [[1, 0], [1, 0]]], [[[1, 0], [1, 0]]] * 2
    assert {outcome.label for outcome in get_outcomes(model, signal=signals, act=acts)} == {
        "pooling",
        "pooling (signal by state: 0 → 0; 1 → 0 or 1)",
    }


@pytest.mark.parametrize(
    ("prior", "low_sender", "expected"),
    [
        ("2/5", [2, 1], "costly (67%) or free (33%)"),
        ("1/3", [1, 1], "costly or free"),
        ("1/5", [1, 3], "costly (25%) or free (75%)"),
    ],
)
def test_hybrid_equilibrium_is_called_semi_separating(prior, low_sender, expected):
    point = {"signal": [[1, 0], low_sender], "act": [[1, 1], [0, 1]]}
    verdict = classify(point, models.costly_signal(prior=prior))
    assert verdict.nash
    assert verdict.play == (
        "The strategy profile is semi-separating (signal by state: high → costly; low → "
        f"{expected})."
    )


def test_play_of_a_game_names_only_states_that_share_an_act():
    assert classify([[1, 0], [1, 1]]).play.startswith("Partial pooling")
    # State 1 is alone in leading to act 2, although that act is wrong.
    assert "states 2 and 3 shares" in classify([[1, 0, 0], [2, 3, 0], [0, 4, 5]]).play

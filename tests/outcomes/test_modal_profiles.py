"""Classes of modal strategy profiles up to relabelling, with their labels and payoffs."""

from fractions import Fraction

import numpy as np
import pytest

from mfode import Chance, Choice, Game, Model, models, simulate
from mfode.graphs.greedy_policy import find_modal_options
from mfode.graphs.pattern_batches import group_patterns
from mfode.graphs.patterns import classify_pattern
from mfode.outcomes import Source, compare
from mfode.outcomes.play import group_outcomes_by_profile
from mfode.process import make_process
from mfode.rules import RothErev
from mfode.urn.runs import Runs

SOURCE = Source(name="urn", trial="run", sample="some runs", title="Play")


def make_strategies(model, **modal_options):
    """Make strategies whose modes are `modal_options`, each ``[trial, information set]``."""
    strategies = {}
    for choice in model.choices:
        weights = 1 + 8 * np.eye(choice.size)[np.array(modal_options[choice.name])]
        strategies[choice.name] = weights.reshape(-1, *choice.shape) / (choice.size + 8)
    return strategies


def test_profiles_have_standard_labels_and_exact_payoffs():
    game = Game(3, 3)
    strategies = make_strategies(
        game.model,
        signal=[[0, 1, 2], [2, 0, 1], [0, 0, 1], [2, 1, 1], [1, 1, 1]],
        act=[[0, 1, 2], [1, 2, 0], [1, 2, 0], [2, 2, 0], [0, 1, 2]],
    )
    outcomes = group_outcomes_by_profile(game, strategies, SOURCE)
    assert [(outcome.label, outcome.payoff, list(outcome.members)) for outcome in outcomes] == [
        ("signalling system", 1, [0, 1]),
        ("partial pooling of 2 states", Fraction(2, 3), [2, 3]),
        ("pooling", Fraction(1, 3), [4]),
    ]
    assert outcomes.perfect.count == 2 and outcomes[0].kind.copies == 6
    assert outcomes.table().records()[0]["mean payoff now"] == pytest.approx((81 + 2) / 121)
    assert len(compare([outcomes, group_outcomes_by_profile(game, strategies, SOURCE)]).rows) == 3


def test_ordered_states_are_named_in_order():
    model = models.sim_max(6, 2)
    strategies = make_strategies(model, signal=[[1, 1, 1, 0, 0, 0]], act=[[4, 1]])
    (outcome,) = group_outcomes_by_profile(model, strategies, SOURCE)
    assert (outcome.label, outcome.payoff) == (
        "partial pooling: 0–2 → 1; 3–5 → 4",
        Fraction(13, 15),
    )


def test_noisy_separation_is_imperfect():
    state = Chance("state", 2)
    signal = Choice("signal", 2, sees=[state])
    heard = Chance("heard", 2, [[0.9, 0.1], [0.1, 0.9]], sees=[signal])
    act = Choice("act", 2, sees=[heard])
    model = Model([state, signal, heard, act], lambda state, act: state == act)
    (outcome,) = group_outcomes_by_profile(
        model, make_strategies(model, signal=[[0, 1]], act=[[0, 1]]), SOURCE
    )
    assert (outcome.label, outcome.payoff) == ("separating", Fraction(9, 10))


def test_class_changes_exclude_relabellings():
    model = Game(2, 2).model
    before = make_strategies(model, signal=[[0, 1], [0, 1], [0, 0]], act=[[0, 1], [0, 1], [0, 0]])
    current = make_strategies(model, signal=[[1, 0], [0, 1], [0, 1]], act=[[1, 0], [0, 1], [0, 1]])
    outcomes = group_outcomes_by_profile(model, current, SOURCE, earlier=("round 10", before))
    assert list(outcomes.changed) == [2]
    assert "1 run changed class since round 10" in str(outcomes)


@pytest.mark.parametrize(
    "model",
    [Game(5, 4).model, models.two_senders(), models.sim_max(4, 2), models.costly_signal()],
    ids=str,
)
def test_batch_grouping_matches_canonical_forms(model):
    rng = np.random.default_rng(1)
    weights = {choice.name: rng.integers(1, 6, (150, *choice.shape)) for choice in model.choices}
    favoured = find_modal_options(model, weights)
    keys = [classify_pattern(model, {n: t[k] for n, t in favoured.items()}).key for k in range(150)]
    expected = {tuple(k for k in range(150) if keys[k] == key) for key in keys}
    assert {tuple(group) for group in group_patterns(model, favoured).values()} == expected
    labels = [outcome.label for outcome in group_outcomes_by_profile(model, weights, SOURCE)]
    assert len(set(labels)) == len(expected)


def test_profiles_match_limit_graphs_and_include_unsettled_runs():
    runs = simulate(Game(3, 3), 10**6, 400, rng=1, record=[10, 10**5])
    limits, profiles = runs.outcomes(), runs.outcomes(by="play")
    assert set(limits.perfect.members) <= set(profiles["signalling system"].members)
    assert set(limits.imperfect.members) <= set(profiles["partial pooling of 2 states"].members)
    assert limits.unsettled.count and sum(outcome.count for outcome in profiles) == 400
    assert "changed class since round 10⁵" in str(profiles) and len(profiles.changed) < 10
    early = simulate(Game(3, 3), 100, 400, rng=1, record=[10]).outcomes(by="play")
    assert len(early.changed) > 100


STATE = Chance("state", 2)
SIGNAL = Choice("signal", 2, sees=[STATE])
ACT = Choice("act", 2, sees=[SIGNAL])
WIN = Chance("win", 2, [[[0.1, 0.9], [0.9, 0.1]], [[0.9, 0.1], [0.1, 0.9]]], sees=[STATE, ACT])


def compute_label(model, **modal_options):
    strategies = make_strategies(
        model, **{name: [options] for name, options in modal_options.items()}
    )
    return group_outcomes_by_profile(model, strategies, SOURCE)[0].label


def compute_matching_payoff(state, act):
    return state == act


@pytest.mark.parametrize(
    ("later", "payoff"),
    [
        ([ACT, WIN], lambda win: win),
        ([ACT, Chance("luck", 2)], lambda state, act, luck: (state == act) + 3 * (luck == act)),
        ([Choice("act", 2, [SIGNAL], payoff=compute_matching_payoff)], lambda signal: signal),
        ([ACT], lambda state, act: 10**13 + (state == act)),
        (
            [Choice("act", 3, [SIGNAL], [[1, 1, 0]] * 2)],
            [[[1, 0, 5]] * 2, [[0, 1, 5]] * 2],
        ),
    ],
    ids=["chance pays", "a lottery", "its own payoff", "a large base", "the best is forbidden"],
)
def test_signalling_system_requires_best_acts(later, payoff):
    model = Model([STATE, SIGNAL, *later], payoff)
    assert compute_label(model, signal=[0, 1], act=[0, 1]) == "signalling system"
    assert compute_label(model, signal=[0, 1], act=[1, 0]) == "separating"


def test_label_depends_on_every_receiver():
    moves = [STATE, SIGNAL, Choice("other", 2, [SIGNAL]), ACT]
    model = Model(moves, lambda state, other, act: state == other == act)
    assert compute_label(model, signal=[0, 1], other=[0, 1], act=[0, 1]) == "signalling system"
    assert compute_label(model, signal=[0, 1], other=[1, 0], act=[0, 1]) == "separating"
    assert compute_label(model, signal=[0, 1], other=[0, 1], act=[0, 0]) == "separating"
    assert (
        compute_label(model, signal=[0, 0], other=[1, 0], act=[0, 1])
        == "pooling: always other 1, act 0"
    )


def test_state_after_choice_allows_signalling_system():
    moves = [Choice("effort", 2), STATE, SIGNAL, ACT]
    model = Model(moves, lambda effort, state, act: (1 + effort) * (state == act))
    assert compute_label(model, effort=[1], signal=[0, 1], act=[0, 1]) == "signalling system"


def test_noisy_pooling_is_labelled_mostly():
    state = Chance("state", 2, [0.7, 0.3])
    heard = Chance("heard", 2, [[0.9, 0.1], [0.1, 0.9]], sees=[SIGNAL])
    model = Model([state, SIGNAL, heard, Choice("act", 2, [heard])], compute_matching_payoff)
    assert compute_label(model, signal=[0, 0], act=[0, 1]) == "pooling: mostly act 0"
    assert compute_label(model, signal=[0, 0], act=[0, 0]) == "pooling: always act 0"


def make_initial_runs(model, rule):
    arrays = {f"urns_{choice.name}": choice.initial.floats[None] for choice in model.choices}
    settings = make_process(model, rule), 0, 1, "auto", (0,), np.zeros(0), None
    return Runs(*settings, arrays=arrays, run_numbers=np.arange(1))


def test_mutual_information_ignores_chance_payoff_move():
    signal = Choice("signal", 2, [STATE], initial=np.eye(2))
    runs = make_initial_runs(Model([STATE, signal, ACT, WIN], lambda win: win), RothErev())
    assert runs.mutual_information == pytest.approx([1])


def test_repr_shows_rule_floor_with_negative_payoffs():
    model = Model([STATE, SIGNAL, ACT], lambda state, act: 1 if state == act else -1)
    assert "floor=0.5" in repr(make_initial_runs(model, RothErev(floor=0.5)))

"""`equilibria(model, stable=True)` with one payoff."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from stable_by_brute_force import find_stable_faces, make_random_model

import mfode
from mfode import Game, InputError, LimitError, models
from mfode.equilibrium.general.stability.decision import StabilityVerdict
from mfode.equilibrium.general.stable import enumeration, face_stability, support_search


def find_stable_families(model):
    return mfode.equilibria(model, stable=True)


def accept_point(equilibria, mixing, only_attraction):
    return StabilityVerdict("stable", "", equilibria.point)


def make_safe_act_model(payoff):
    return models.sender_receiver([[*row, payoff] for row in np.eye(3, dtype=int).tolist()], 3)


def count_on_path_families(census):
    counts = Counter()
    for family in census:
        counts[str(family.H), family.dimension] += 0 if family.idle else family.copies
    return dict(+counts)


# Labelled families by payoff and dimension, from a separate brute force over supports.
@pytest.mark.parametrize(
    ("model", "counts"),
    [
        (
            make_safe_act_model("3/5"),
            {("3/5", 6): 1, ("11/15", 1): 9, ("11/15", 2): 9, ("1", 0): 6},
        ),
        (make_safe_act_model("2/5"), {("2/5", 6): 1, ("2/3", 2): 9, ("1", 0): 6}),
        (models.sim_max(5, 2), {("18/25", 5): 1, ("19/25", 1): 2, ("22/25", 1): 6}),
        (
            models.sim_max(6, 2),
            {("509/780", 2): 4, ("89/130", 2): 2, ("1229/1740", 2): 2, ("49/60", 2): 4}
            | {("13/15", 0): 2},
        ),
        (
            models.sim_max(5, 3),
            {("18/25", 10): 1, ("19/25", 4): 3, ("267/325", 2): 12, ("22/25", 4): 12}
            | {("23/25", 1): 12, ("23/25", 2): 36},
        ),
    ],
)
def test_stable_families_match_known_counts(model, counts):
    census = find_stable_families(model)
    assert census.complete
    assert count_on_path_families(census) == counts


@pytest.mark.parametrize(
    "game",
    [
        Game(3, 3),
        Game(4, 3),
        Game(4, 4),
        Game(3, 4, prior=["1/2", "1/4", "1/4"]),
        Game(3, 3, reward=[[2, 1, 1], [1, 3, 1], [1, 1, 1]]),
    ],
)
def test_on_path_families_match_papers_stable_graphs(game):
    census, graphs = find_stable_families(game.model), mfode.stable_graphs(game)
    assert sum(count_on_path_families(census).values()) == graphs.count
    for index in range(0, graphs.count, 7):
        edges = np.array(graphs.support(index))
        assert census.find({"signal": edges, "act": edges.T}).stable


SHAPES = {
    "sender and receiver": ([3, 2, 3], [[0], [1]]),
    "three signals": ([2, 3, 2], [[0], [1]]),
    "four states": ([4, 2, 3], [[0], [1]]),
    "receiver sees the state too": ([2, 2, 2], [[0], [0, 1]]),
    "chain": ([3, 2, 2, 2], [[0], [1], [2]]),
    "two senders": ([2, 2, 2, 2], [[0], [0], [1, 2]]),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(4))
def test_stable_census_matches_brute_force(shape, seed, monkeypatch):
    model = make_random_model(seed, *SHAPES[shape], forbids=seed % 4 == 1)
    attracting, (urns, faces) = find_stable_families(model), find_stable_faces(model)
    # The brute force lists every face with positive margins, whatever its off-path urns learn.
    monkeypatch.setattr(enumeration, "decide_stability", accept_point)
    census = find_stable_families(model)
    keys = Counter()
    for face, (payoff, is_certain) in faces.items():
        point = {choice.name: np.full(choice.shape, Fraction(0)) for choice in model.choices}
        for (choice, seen), used in zip(urns, face, strict=True):
            point[choice.name][seen][list(used)] = Fraction(1, len(used))
        family = census.find(mfode.equilibrium.ModelFamily(model, point, 0, "stable").support)
        assert family is not None or not is_certain
        if family is not None:
            assert float(family.H) == pytest.approx(payoff)
            keys[family.pattern.key] += 1
    assert census.complete
    assert keys == {family.pattern.key: family.copies for family in census}
    for family in census:
        assert family.rho is None or family.rho < 1
        if attracting.find(family.support) is None:
            assert mfode.classify(family.point, model).witness is None
    for family in attracting:
        assert mfode.classify(family.point, model).stability == family.stability


@pytest.mark.parametrize(
    "model", [models.sim_max(7, 2), make_random_model(1, [4, 3, 4], [[0], [1]])]
)
def test_signal_search_matches_support_search(model, monkeypatch):
    by_signal = {family.pattern.key: family.stability for family in find_stable_families(model)}
    monkeypatch.setattr(enumeration, "_is_signalling", lambda model: False)
    monkeypatch.setattr(
        enumeration, "_make_point_finder", enumeration._make_point_finder.__wrapped__
    )
    assert by_signal == {
        family.pattern.key: family.stability for family in find_stable_families(model)
    }


@pytest.mark.parametrize(
    ("prior", "stability"),
    [("3/4", "stable"), ("2/3", "dependent on idle urns"), ("3/5", "dependent on idle urns")],
)
def test_pooling_is_stable_for_prior_above_two_thirds(prior, stability):
    census = find_stable_families(Game(2, 2, prior=[prior, 1 - Fraction(prior)]).model)
    pooling = census.find({"signal": [[1, 1], [0, 0]], "act": [[1, 0], [1, 0]]})
    assert (pooling.stability, pooling.idle) == (stability, (("signal", ("2",)),))


def test_pooling_is_not_stable_for_uniform_prior():
    assert [family.H for family in find_stable_families(Game(2, 2).model)] == [1]


def test_studied_models_have_known_stable_families():
    def summarise_families(model):
        return [
            (str(f.H), f.dimension, f.copies, str(f.rho))
            for f in find_stable_families(model)
            if f.stable
        ]

    assert summarise_families(models.two_senders()) == [
        ("1", 0, 24, "0"),
        *[("3/4", 2, 48, "0")] * 2,
    ]
    assert summarise_families(models.logic("nand")) == [("1", 0, 4, "1/2"), ("3/4", 4, 1, "1/3")]
    assert summarise_families(models.logic("xor")) == [("1", 0, 4, "0")]
    assert summarise_families(models.chain(4)) == [("1", 0, 8, "0")]


def test_best_family_of_similarity_game_is_optimal():
    model = models.sim_max(12, 3)
    payoffs = model.payoff.array(["state", "act"])
    best = max(payoffs[:, acts].max(axis=1).mean() for acts in np.ndindex(12, 12, 12))
    census = find_stable_families(model)
    assert float(census[0].H) == pytest.approx(best)
    # Points lie well inside their families, so rounding them changes no verdict.
    for family in census:
        floats = {name: strategy.astype(float) for name, strategy in family.point.items()}
        assert mfode.classify(floats, model).stability == family.stability


def test_undecided_support_makes_census_incomplete(monkeypatch):
    monkeypatch.setattr(face_stability, "MAX_FACE_VERTICES", 1)
    census = find_stable_families(models.logic())
    assert not census.complete
    assert "may be incomplete" in census.summary


@pytest.mark.parametrize(
    "model", [models.sim_max(40), models.sim_max(16, 6), models.two_senders(9, 3), models.chain(20)]
)
def test_oversized_model_raises_with_remedy(model, monkeypatch):
    monkeypatch.delattr(support_search, "_list_support_classes")
    with pytest.raises(LimitError, match=r"exceed the search limit.*simulate.*classify"):
        find_stable_families(model)


def test_negative_payoffs_raise_input_error():
    with pytest.raises(InputError, match="at least 0"):
        find_stable_families(models.sender_receiver([[1, -1], [-1, 1]], 2))


@pytest.mark.parametrize("seed", [3, 6, 7, 8])
def test_stable_census_matches_full_census(seed):
    model = make_random_model(seed, *SHAPES["sender and receiver"])
    verdicts = {family.pattern.key: family.stability for family in mfode.equilibria(model)}
    attracting = {k: v for k, v in verdicts.items() if v in ("stable", "dependent on idle urns")}
    assert attracting == {
        family.pattern.key: family.stability for family in find_stable_families(model)
    }

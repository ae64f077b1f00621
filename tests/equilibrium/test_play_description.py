"""The description of the strategy profile that opens a classification."""

import numpy as np
import pytest

from mfode import Game, classify
from mfode.outcomes import observed_play


@pytest.mark.parametrize(
    ("counts", "opening", "detail"),
    [
        ([[22, 0, 0], [0, 12, 0], [0, 0, 16]], "Perfect signalling", "not an equilibrium"),
        ([[6, 4], [4, 6]], "The modal choices form a signalling system", "in 52.0% of"),
        ([[1, 3, 0], [0, 0, 2], [0, 0, 2]], "Partial pooling", "states 2 and 3"),
        ([[1, 0, 0], [0, 1, 1], [0, 0, 0]], "Partial pooling", "no weight on state 3"),
        ([[1, 1], [1, 1]], "Pooling", "unstable"),
        ([[1, 0], [0, 0]], "Pooling", "no weight on state 2"),
    ],
)
def test_classification_starts_with_profile_description(counts, opening, detail):
    text = str(classify(counts))
    assert text.startswith(opening)
    assert detail in text


def test_description_matches_observed_play_label():
    rng, categories = np.random.default_rng(1), set()
    for _ in range(60):
        counts = (rng.permutation(9).reshape(3, 3) + 1 + np.diag([4.5] * 3)).tolist()
        category = observed_play(counts)[0].label.split(" of ")[0]
        description = classify(counts).play.lower()
        assert description.removeprefix("the modal choices form a ").startswith(category)
        categories.add(category)
    assert len(categories) == 3


def test_model_classification_starts_with_modal_profile():
    model, sender = Game(3, 3).model, [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    pooled = classify({"signal": sender, "act": sender}, model)
    assert str(pooled).startswith("The modal strategy profile is partial pooling of 2")
    system = dict.fromkeys(("signal", "act"), np.eye(3, dtype=int))
    assert "profile is a signalling system." in classify(system, model).to_dict()["play"]

import itertools
from collections import Counter

import numpy as np
import pytest

from mfode import Chance, Choice, Game, Model, WeightTable, models
from mfode.graphs.patterns import classify_pattern, count_relabellings
from tests.equilibrium.general.shared_models import make_lexicon_model, make_negation_model


def preserves_sharing(model, order):
    """Return whether entries that are one weight are still one weight after the relabelling."""
    images = set()
    for choice in model.choices:
        permuted = choice.entry_indices[np.ix_(*(order[name] for name in choice.dims))]
        pairs = zip(choice.entry_indices.flat, permuted.flat, strict=True)
        images |= {(choice.weights.name, *pair) for pair in pairs}
    return len(images) == len({image[:2] for image in images})


def make_echo_model():
    """Return a model in which the shared table alone ties the options of two choices together."""
    table, state = WeightTable("table"), Chance("state", 2)
    first = Choice("first", ["a", "b", "c"], [state], weights=table["state", "first"])
    second = Choice("second", ["c", "a"], [state], weights=table["state", "second"])
    return Model([state, first, second], 1)


def iterate_relabellings(model):
    tables = [(move.dims, move.probabilities.codes) for move in model.chances]
    tables += [(f.moves, f.codes) for p in model.payoffs.values() for f in p.factors if f.moves]
    for orders in itertools.product(*(itertools.permutations(range(m.size)) for m in model.moves)):
        order = dict(zip(model.names, orders, strict=True))
        is_invariant = all((t[np.ix_(*map(order.get, moves))] == t).all() for moves, t in tables)
        if is_invariant and preserves_sharing(model, order):
            yield order


@pytest.mark.parametrize(
    "model",
    [
        *(Game(3, 2).model, models.logic(), models.sim_max(3, 2), models.two_senders(2)),
        *(models.chain(), make_lexicon_model(3, 2), make_negation_model(1), make_echo_model()),
    ],
    ids=str,
)
def test_classes_match_brute_force_orbits(model):
    group, rng = list(iterate_relabellings(model)), np.random.default_rng(1)
    assert count_relabellings(model) == len(group)
    pairs = set()
    for _ in range(60):
        pattern = {
            c.name: np.eye(c.size, dtype=bool)[rng.integers(c.size, size=c.shape[:-1])]
            for c in model.choices
        }
        orbit = frozenset(
            tuple(
                pattern[c.name][np.ix_(*(order[n] for n in c.dims))].tobytes()
                for c in model.choices
            )
            for order in group
        )
        actual = classify_pattern(model, pattern)
        assert actual.copies == len(orbit)
        pairs.add((orbit, actual.key))
    assert max(Counter(part for pair in pairs for part in pair).values()) == 1

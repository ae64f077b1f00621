"""Distinctness of the drawings of distinct outcomes."""

import numpy as np
import pytest

from mfode import Chance, Choice, Game, Model, equilibria, models
from mfode.analysis.report.markup import render_graph
from mfode.model.contraction import normalise_weights
from mfode.outcomes import Outcomes, Source, compare
from mfode.outcomes.limit_graphs import group_by_limit
from mfode.outcomes.play import group_outcomes_by_profile
from mfode.plots import atlases, bars
from mfode.plots.drawing.canvas import Canvas

SOURCE = Source(name="urn", trial="run", sample="some runs", title="Play")


@pytest.fixture
def format_draw_calls(monkeypatch):
    """Record the drawing calls of each canvas, and return a function that formats them."""

    def record_call(canvas, *arguments, **style):
        vars(canvas).setdefault("calls", []).append(repr((arguments, style)))
        return 0

    for method in ("add_polygon", "add_line", "add_marker", "add_text"):
        monkeypatch.setattr(Canvas, method, record_call)
    return lambda canvas: "".join(sorted(canvas.calls[:-1]))  # the last call is the caption


def make_noisy_model():
    state = Chance("state", 2, [0.7, 0.3])
    signal = Choice("signal", 2, [state])
    heard = Chance("heard", 2, [[0.9, 0.1], [0.2, 0.8]], [signal])
    return Model([state, signal, heard, Choice("act", 2, [heard])], lambda state, act: state == act)


def make_model_with_long_names():
    state = Chance("state", 2, [0.7, 0.3])
    signal = Choice("signal", [f"a very long {k} name of a signal" for k in "xy"], [state])
    return Model([state, signal, Choice("act", 2, [signal])], np.arange(8).reshape(2, 2, 2))


@pytest.mark.parametrize(
    "model",
    [Game(2, 3).model, models.costly_signal(), make_noisy_model(), make_model_with_long_names()],
    ids=["ties", "costly signal", "noise", "long names"],
)
def test_profiles_have_distinct_strips(model, format_draw_calls, monkeypatch):
    monkeypatch.setattr(bars, "_MAX_STRIP_WIDTH", np.inf)
    rng = np.random.default_rng(1)
    weights = {choice.name: rng.integers(1, 3, (300, *choice.shape)) for choice in model.choices}
    rows = compare([group_outcomes_by_profile(model, normalise_weights(weights), SOURCE)]).rows
    drawings = set(map(format_draw_calls, bars._draw_profiles(rows).values()))
    assert len(drawings) == len(rows) > 15


@pytest.mark.parametrize("states", [3, 24], ids=["numbered", "too many to number"])
def test_weighted_game_limits_have_distinct_glyphs(states, format_draw_calls):
    total = states * (states + 1) // 2
    game = Game(states, 2, prior=[f"{k}/{total}" for k in range(1, states + 1)])
    graphs = np.zeros((3, states, 2), bool)
    for graph, pair in zip(graphs, [(0, 1), (0, 2), (1, 2)], strict=True):
        graph[pair, (0, 1)] = True
    members = group_by_limit(game, np.ones(3, bool), graphs)
    rows = compare([Outcomes(game, SOURCE, members, None, 0.95)]).rows
    assert len(set(map(format_draw_calls, bars._draw_limits(rows, game).values()))) == 3
    assert len({render_graph(graph, game).partition(">")[2] for graph in graphs}) == 3


def test_model_families_have_distinct_strips(monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "mfode.plots.drawing.strips.Strips.draw",
        lambda strips, *_: drawn.append(repr([panel.blocks for panel in strips.panels])),
    )
    census = equilibria(models.sender_receiver([[1, 1], [1, 1]], 2))  # any support is Nash
    atlases.atlas(census, most=len(census))
    assert len(set(drawn)) == len(census)


def test_labels_are_not_truncated_if_they_would_collide():
    model = models.costly_signal()
    signals = np.eye(2)[[[0, 0], [1, 1], [0, 1]]]
    acts = np.eye(2)[[[1, 1], [1, 1], [0, 1]]]
    comparison = compare(
        [group_outcomes_by_profile(model, {"signal": signals, "act": acts}, SOURCE)]
    )
    assert sorted(comparison.format_labels(lambda label: label[:7])) == [
        "pooling: always act low (signal always costly)",
        "pooling: always act low (signal always free)",
        "signall",
    ]

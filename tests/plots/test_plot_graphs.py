"""Graphs: their order, their weights, the atlas and TikZ."""

import itertools
import re
from fractions import Fraction

import numpy as np
import pytest
from inspection import collect_drawn_texts, get_figure_text

import mfode
from mfode import Game, InputError, LimitError, plots
from mfode.plots.atlases import choose_families
from mfode.plots.drawing.graph_layout import lay_out_graph
from mfode.plots.drawing.graph_spec import build_graph_drawing

POINT = [[4, 2, 0], [0, 0, 3], [0, 0, 3]]


def count_crossings(edges, states, signals):
    pairs = itertools.combinations(np.argwhere(edges), 2)
    return sum((states[i] - states[k]) * (signals[j] - signals[m]) < 0 for (i, j), (k, m) in pairs)


def count_layout_crossings(edges):
    layout = lay_out_graph(edges)
    assert all(
        np.diff(np.sort(side)).min(initial=1) >= 1 for side in (layout.states, layout.signals)
    )
    return count_crossings(edges, layout.states, layout.signals)


@pytest.mark.parametrize("seed", range(12))
def test_small_graphs_have_minimum_crossings(seed):
    edges = np.random.default_rng(seed).random((4, 4)) < 0.55
    orders = itertools.product(itertools.permutations(range(4)), repeat=2)
    assert count_layout_crossings(edges) == min(count_crossings(edges, *order) for order in orders)


def test_shuffled_path_and_star_forest_have_no_crossing():
    generator = np.random.default_rng(1)
    path = np.eye(20, dtype=bool) | np.eye(20, k=1, dtype=bool)
    assert count_layout_crossings(generator.permutation(generator.permutation(path), axis=1)) == 0
    forest = np.array(mfode.stable_graphs(Game(9, 9)).support(10**7))
    assert count_crossings(forest, range(9), range(9)) > count_layout_crossings(forest) == 0


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ("efficiency", ["2", "2", "2", "2"]),
        ("sender", ["2/3", "1/3", "1", "1"]),
        ("receiver", ["1", "1", "1/2", "1/2"]),
        ("share", ["1/3", "1/6", "1/4", "1/4"]),
    ],
)
def test_edges_are_labelled_with_weights(weights, expected):
    drawing = build_graph_drawing(POINT, None, weights, 0.01)
    assert [drawing.weights[edge][0] for edge in [(0, 0), (0, 1), (1, 2), (2, 2)]] == expected
    game = Game(list("abc"), list("xyz"))
    shown = [text for text, _ in collect_drawn_texts(plots.graph(POINT, game, weights=weights))]
    assert sorted(text for text in shown if text[0].isdigit()) == sorted(expected)
    assert {"synonym", "bottleneck"} <= set(shown)


def test_edges_below_cutoff_are_counted_and_rare_synonym_is_kept():
    urn = np.array([[1e6, 500, 1], [1, 1, 1e6]])
    drawing = build_graph_drawing(urn, None, "sender", 0.01)
    assert drawing.layout.edges.tolist() == [[True, True, False], [False, False, True]]
    assert "Not drawn: 3 edges" in get_figure_text(plots.graph(urn))
    assert "Not drawn" not in get_figure_text(plots.graph(urn, cutoff=0))


def test_atlas_is_sorted_and_counts_omitted_families():
    census = mfode.equilibria(Game(5, 5))
    shown = get_figure_text(plots.atlas(census, most=12))
    potentials = [Fraction(value) for value in re.findall(r"\$H\$ = (\S+)", shown)]
    assert len(potentials) == 12
    assert potentials == sorted(potentials, reverse=True)
    assert (potentials[0], potentials[-1]) == (5, 1)
    assert "Showing 12 of 57 families; omitted: 45 unstable." in shown
    assert "omitted" not in get_figure_text(plots.atlas(mfode.equilibria(Game(3, 3))))


def test_choose_families_returns_requested_count():
    census = mfode.equilibria(Game(4, 4))
    for max_count in range(1, 17):
        assert len(set(choose_families(census, max_count))) == min(max_count, 15)


def test_empty_census_atlas_shows_message():
    assert "no family" in get_figure_text(
        plots.atlas(mfode.equilibria(Game(2, 1, prior=[0.9, 0.1])))
    )


def test_tikz_compiles(pdflatex):
    names = ["<b>", "50%_$x$", "=1+1", "naïve"]
    game = Game(names, [r"\undefined{", "a, b]; & #1 ~^", "a name that needs [two] lines", "Γ"])
    urn = np.diag([1.0, 2, 3, 1e-7]) + np.eye(4, k=1) / 2 + 1e-12
    sources = [mfode.equilibria(game)[1], np.eye(4, k=1, dtype=bool)]
    pictures = "".join(plots.tikz(source, game, weights="sender") for source in sources)
    document = plots.tikz(urn, game, weights="share", standalone=True)
    assert r"10^{-8}" in document
    document = document.replace(r"\end{document}", pictures + r"\end{document}")
    assert "(3 pages" in "".join(pdflatex(document).splitlines())


@pytest.mark.parametrize(
    ("call", "message_pattern"),
    [
        (lambda: plots.graph(np.ones((5, 2, 2))), "one matrix"),
        (lambda: plots.graph([[1, 2], [3]]), "one matrix"),
        (lambda: plots.graph(np.zeros((2, 2), bool)), "unsettled"),
        (lambda: plots.graph([[1, -1]]), "negative"),
        (lambda: plots.graph(POINT, Game(2, 2)), "the game is 2×2"),
        (lambda: plots.graph(POINT, weights="y"), "weights must be"),
        (lambda: plots.graph(np.ones((2, 2)) / 7, cutoff=0.9), "no edge"),
        (lambda: plots.atlas(Game(2, 2)), "census"),
        (lambda: plots.graph(POINT, ax=plots.subplots(1, 2)[1]), "one matplotlib Axes"),
    ],
)
def test_invalid_input_raises_with_cause(call, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        call()


def test_oversized_graph_raises_limit_error():
    with pytest.raises(LimitError, match="strategy_heat_map"):
        plots.graph(np.eye(101))
    with pytest.raises(LimitError, match="table"):
        plots.atlas(mfode.equilibria(Game(1, 101), stable=True))

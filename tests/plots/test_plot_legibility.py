"""Overlap and clipping of labels, and escaping of users' names."""

from functools import cache

import numpy as np
import pytest
from inspection import find_label_defects, get_figure_text

import mfode
from mfode import Game, ode, plots

SPECIAL_NAMES = ["<b>", "50%_$x$", "=1+1", "naïve"]
GAMES = {
    "1x3": Game(1, 3),
    "2x2": Game(2, 2),
    "3x3": Game(3, 3),
    "5x5": Game(5, 5),
    "4x7": Game(4, 7),
    "long names": Game(
        [f"a state with a rather long and descriptive name, number {i}" for i in range(3)],
        [f"an_unbroken_name_for_a_signal_{j}" for j in range(4)],
        prior=[0.5, 0.3, 0.2],
    ),
}


@cache
def simulate_runs(game):
    return mfode.simulate(game, 10**5, 24, rng=1, record=12)


def generate_points(game):
    return np.random.default_rng(1).random((3, *game.shape)) ** 2


PLOTS = {
    "family": lambda game: plots.graph(mfode.equilibria(game)[-1], weights="sender"),
    "point": lambda game: plots.graph(generate_points(game)[0], game),
    "urn": lambda game: plots.graph(simulate_runs(game).x[0], game, weights="receiver"),
    "atlas": lambda game: mfode.equilibria(game).plot(most=12),
    "spectra": lambda game: plots.spectra(mfode.equilibria(game), most=6),
    "connections": lambda game: ode.connections(game, samples=5, rng=1).plot(most=5),
    "slice": lambda game: plots.slice_portrait(generate_points(game), game),
    "paths": lambda game: plots.run_paths(simulate_runs(game)),
    "growth": lambda game: plots.weight_growth(simulate_runs(game)),
    "limit law": lambda game: simulate_runs(game).outcomes().plot(),
    "strategy": lambda game: plots.strategy_heat_map(
        simulate_runs(game).receiver_strategy[0], game, role="receiver"
    ),
}


def test_model_spectra_labels_are_unclipped_and_disjoint():
    census = mfode.equilibria(mfode.models.costly_signal())
    for source in (census, *census):
        assert find_label_defects(plots.spectra(source)) == []


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("plot", PLOTS)
def test_labels_are_unclipped_and_disjoint(plot, game):
    ax = PLOTS[plot](GAMES[game])
    assert find_label_defects(ax) == []
    assert ax.figure.get_figwidth() <= plots.PAGE


def test_find_label_defects_detects_clipping_and_overlap():
    ax = plots.subplots()[1]
    ax.text(0.5, 0.5, "one")
    ax.text(0.51, 0.5, "two")
    ax.text(1, 0.2, "far past the edge", in_layout=False)
    assert find_label_defects(ax) == [("cut off", "far past the edge"), ("overlap", "one", "two")]


def test_diagram_scales_to_fit_small_axes():
    figure, axes = plots.subplots(1, 2, width=4, height=1.5)
    plots.graph(generate_points(GAMES["long names"])[0], GAMES["long names"], ax=axes[0])
    plots.atlas(mfode.equilibria(Game(3, 3)), ax=axes[1])
    assert find_label_defects(figure) == []


@pytest.mark.parametrize("plot", ["family", "growth", "strategy"])
def test_special_characters_in_names_are_escaped(plot):
    shown = get_figure_text(PLOTS[plot](Game(SPECIAL_NAMES, [r"$\nonsense$", "_b", "c", "d"])))
    # Matplotlib prints \$ as $, and would fail on the nonsense if it read it as mathematics.
    for name in ["<b>", r"50%_\$x\$", "=1+1", "naïve", r"\$\nonsense\$", "_b"]:
        assert name in shown


def test_special_characters_in_outcome_labels_are_escaped():
    game = Game([r"$\nonsense$", "<b>"], 2, prior=[0.9, 0.1])
    assert r"\$\nonsense\$" in get_figure_text(simulate_runs(game).outcomes().plot())


def test_long_names_keep_distinguishing_suffix():
    shown = get_figure_text(PLOTS["family"](GAMES["long names"]))
    assert all(f"number {i}" in shown for i in range(3))

"""The layouts of graphs, and the figures of networks, populations and invention."""

from io import BytesIO
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from inspection import find_label_defects, get_figure_text
from matplotlib.colors import to_hex, to_rgb
from matplotlib.path import Path
from PIL import Image

import mfode
from mfode import Chance, Choice, Game, InputError, Model, plots
from mfode.networks import make_network_model, make_population_model
from mfode.plots.drawing.network_layout import lay_out_network
from mfode.plots.drawing.style import BLACK, BLUE, CATEGORY_COLOURS, RED


def lay_out(graph, **options):
    edges = np.array(nx.convert_node_labels_to_integers(graph).edges)
    return lay_out_network(list(graph), edges, **options)


def shuffle_vertices(graph):
    order = np.random.default_rng(1).permutation(len(graph)).tolist()
    shuffled = nx.empty_graph(len(graph))
    shuffled.add_edges_from(nx.relabel_nodes(graph, dict(zip(graph, order, strict=True))).edges)
    return shuffled


def compute_edge_lengths(layout):
    return abs(np.diff(layout.points[layout.edges]))[:, 0]


def read_highlighted_edges(ax, network, colour):
    """Return the width of each edge drawn in `colour`, by the indices of its ends."""
    points = lay_out_network(network.vertices, network.edges).points
    (lines,) = ax.collections
    grey_points = lines.get_paths()[0].vertices
    scale = np.nanmax(grey_points[:, 0]) / points.real.max()
    widths = {}
    for path, rgba, width in zip(
        lines.get_paths(), lines.get_colors(), lines.get_linewidths(), strict=True
    ):
        distances = abs((path.vertices @ (1, 1j))[:, None] - scale * points)
        if to_hex(rgba) == colour and distances.min(axis=1).max() < 1e-6:
            widths[tuple(distances.argmin(axis=1))] = width
    return widths


@pytest.fixture(scope="module")
def petersen_runs():
    return mfode.simulate(make_network_model(nx.petersen_graph()), 10**8, 20, rng=1)


@pytest.fixture(scope="module")
def grid_runs():
    model = make_population_model(nx.grid_2d_graph(10, 12), Game(2, 2), shared=True)
    return mfode.simulate(model, 50_000, 2, rng=1, record=[10, 2000, 50_000])


@pytest.mark.parametrize(
    ("graph", "length_count"),
    [
        (nx.cycle_graph(12), 1),
        (nx.grid_2d_graph(4, 7), 1),
        (nx.star_graph(5), 1),
        (nx.complete_graph(7), 3),
        (nx.complete_bipartite_graph(3, 3), 3),
        (nx.petersen_graph(), 3),
    ],
)
def test_symmetric_graph_has_symmetric_layout_in_any_vertex_order(graph, length_count):
    layout = lay_out(shuffle_vertices(graph))
    assert len(set(compute_edge_lengths(layout).round(6))) == length_count
    assert min(abs(a - b) for a, b in combinations(layout.points, 2)) == pytest.approx(1)


def test_torus_is_laid_out_by_names_that_are_text():
    torus = nx.grid_2d_graph(4, 5, periodic=True)
    layout = lay_out(nx.relabel_nodes(torus, str))
    assert np.array_equal(layout.points, lay_out(torus).points)
    assert list(layout.points - layout.points[0]) == [complex(j, i) for i, j in torus]
    assert np.array_equal(layout.wraps != 0, compute_edge_lengths(layout) > 1)
    assert abs(np.diff(layout.list_segments()[0])).max() == 1


@pytest.mark.parametrize(
    "graph",
    [
        nx.balanced_tree(3, 3),
        nx.disjoint_union_all([nx.wheel_graph(6), nx.path_graph(2), nx.house_graph()]),
        nx.cycle_graph(1000),
        nx.convert_node_labels_to_integers(nx.triangular_lattice_graph(20, 40)),
    ],
)
def test_layout_is_deterministic_and_keeps_neighbours_close_and_vertices_apart(graph):
    layout = lay_out(graph)
    assert np.array_equal(layout.points, lay_out(graph).points)
    distances = abs(layout.points[:, None] - layout.points)[np.triu_indices(len(graph), 1)]
    assert distances.min() > 0.4
    assert compute_edge_lengths(layout).mean() < 0.5 * distances.mean()


def test_positions_are_matched_by_name_with_y_upwards():
    layout = lay_out(nx.path_graph(3), positions={"2": (4, 2), 0: (0, 0), 1: (0, 2)})
    assert np.allclose(layout.points - layout.points[0], [0, -1j, 2 - 1j])


def test_limit_graph_is_highlighted_by_kind_of_star(petersen_runs):
    index = petersen_runs.outcomes().imperfect.members[0]
    ax, network = plots.network_graph(petersen_runs, index), petersen_runs.process.network
    graph = nx.from_numpy_array(petersen_runs.graphs[index])
    pairs = {edge for edge in graph.edges if max(dict(graph.degree(edge)).values()) == 1}
    assert set(read_highlighted_edges(ax, network, BLACK)) == pairs
    assert set(read_highlighted_edges(ax, network, RED)) == set(graph.edges) - pairs != set()
    assert find_label_defects(ax) == []


def test_unsettled_run_has_widths_proportional_to_mutual_calls():
    runs = mfode.simulate(make_network_model(nx.house_graph()), 10, 1, rng=1)
    ax = plots.network_graph(runs)
    widths = read_highlighted_edges(ax, runs.process.network, BLUE)
    calls = runs.strategies["callee"].values[0]
    ratios = [width / (calls[i, j] * calls[j, i]) for (i, j), width in widths.items()]
    assert len(ratios) == 6 and np.allclose(ratios, ratios[0])
    assert "unsettled after 10 rounds" in get_figure_text(ax)


def test_atlases_state_orbit_sizes_and_shares(petersen_runs):
    census = mfode.equilibria(petersen_runs.model, stable=True)
    text = get_figure_text(census.plot())
    assert all(f"orbit size {size}" in text for size in (6, 15, 120, 20, 30))
    outcomes = petersen_runs.outcomes()
    ax = plots.atlas(outcomes, most=2)
    assert f"{100 * outcomes[0].share:.1f}%" in get_figure_text(ax)
    assert "3 other limits" in get_figure_text(ax)
    for figure in (ax, outcomes.plot(), plots.spectra(census)):
        assert find_label_defects(figure) == []


def test_cells_have_colour_of_convention_and_key_counts_them(grid_runs):
    ax, measures = plots.convention_map(grid_runs, 1), grid_runs[[1]].population
    conventions, (cells,) = measures.conventions.values[0], ax.collections[:1]
    left, top = ax.collections[1].get_paths()[0].vertices[0]
    side = -2 * left / 12
    centres = [(left + side * (j + 0.5), top + side * (i + 0.5)) for i, j in np.ndindex(10, 12)]
    colours = np.full(120, "", object)
    for path, rgba in zip(cells.get_paths(), cells.get_facecolors(), strict=True):
        colours[Path(path.vertices).contains_points(centres)] = to_hex(rgba)
    assert list(colours) == [[*CATEGORY_COLOURS, "#ffffff"][index] for index in conventions]
    assert f"{measures.convention_labels[0]} ({(conventions == 0).sum()})" in get_figure_text(ax)


def test_rare_conventions_share_one_entry_and_names_stay_text():
    graph = nx.relabel_nodes(nx.cycle_graph(20), {0: r"$\nonsense$"})
    model = make_population_model(graph, Game(["<b>", "$a$", "c"], 4))
    runs = mfode.simulate(model, 2000, 1, rng=1)
    ax = plots.convention_map(runs)
    text = get_figure_text(ax)
    assert f"{runs.measure('convention_count')[0] - 8} other conventions" in text
    assert r"\$\nonsense\$" in text and r"\$a\$→" in text
    assert find_label_defects(ax) == []


def count_pixels(animation, frame, colour):
    image = Image.open(BytesIO(animation.gif))
    image.seek(frame)
    differences = np.asarray(image.convert("RGB")) - 255 * np.array(to_rgb(colour))
    return (abs(differences).max(axis=-1) < 20).sum()


def test_population_animation_keeps_colour_of_each_convention(grid_runs):
    animation = plots.animate(grid_runs)
    conventions = grid_runs[[0]].record.population.conventions.values[0]
    counts = (conventions == np.bincount(conventions[-1][conventions[-1] >= 0]).argmax()).sum(1)
    areas = np.array([count_pixels(animation, frame, CATEGORY_COLOURS[0]) for frame in range(3)])
    assert areas / areas[-1] == pytest.approx(counts / counts[-1], abs=0.05)


def test_network_animation_thickens_limit_edges(petersen_runs):
    animation = plots.animate(petersen_runs, frames=2)
    assert count_pixels(animation, 1, BLUE) > 3 * count_pixels(animation, 0, BLUE)


def test_invention_is_drawn_with_invented_options_only():
    state = Chance("state", 2)
    signal = Choice("signal", 300, sees=[state], invention=1)
    act = Choice("act", 2, sees=[signal])
    model = Model([state, signal, act], lambda state, act: state == act)
    runs = mfode.simulate(model, 20, 1, rng=1, record=[1, 20])
    assert plots.animate(runs).rounds == (1, 20)
    ax = plots.run_curves(runs, "option_count_of_signal")
    assert list(ax.lines[0].get_ydata()) == list(runs.record.option_counts["signal"][0])
    assert not (ax.get_yticks() % 1).any()
    assert "invents up to 300 options" in get_figure_text(model.plot())


def test_model_diagram_shows_lookups_and_subscripts(grid_runs):
    text = get_figure_text(grid_runs.model.plot())
    assert "determined by what it sees" in text
    assert "act draws from lexicon[hearer, act, signal]" in text


@pytest.mark.parametrize(
    ("call", "message_pattern"),
    [
        (lambda network, _: plots.graph(network.outcomes()[0]), "plots.network_graph"),
        (lambda network, _: plots.convention_map(network), "has no agents"),
        (lambda network, _: plots.run_paths(network.replay(0, record=3)), "of a Game"),
        (lambda network, _: plots.network_graph(network.outcomes().unsettled), "settled outcome"),
        (lambda network, _: plots.network_graph(network, positions={0: (0, 0)}), "vertex 1"),
        (lambda network, _: plots.network_graph(network.model, weights=True), "are for runs"),
        (lambda _, population: plots.network_graph(population), "convention_map"),
        (lambda _, population: plots.atlas(population.outcomes()), "limit_law"),
    ],
)
def test_invalid_input_raises_with_remedy(call, message_pattern, petersen_runs, grid_runs):
    with pytest.raises(InputError, match=message_pattern):
        call(petersen_runs, grid_runs)

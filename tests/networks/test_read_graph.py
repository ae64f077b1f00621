"""Graphs by name and from files: each form gives the right graph, or an error with its cause."""

from fractions import Fraction
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from mfode import InputError, LimitError
from mfode.networks import read_graph
from mfode.networks.graph_input import GraphLimits
from mfode.networks.graph_reading import load_graph
from mfode.networks.named_graphs import FAMILIES

NAMED_EDGES = [("Ann Lee", "Bob", 1.5), ("Ann Lee", "Zoë", 2), ("Bob", "Zoë", 1200)]
NUMBERED_EDGES = [(0, 1, 0.5), (0, 10, 2), (1, 2, 3)]
CSV = "Ann Lee,Bob,1.5\nAnn Lee,Zoë,2\nBob,Zoë,1200\n"


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_content(content, settings="", name="edges.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_graph(name + settings)


def list_edges(graph):
    return list(graph.edges(data="weight"))


def make_graph(edges, graph_class=nx.Graph):
    graph = graph_class()
    graph.add_weighted_edges_from(edges)
    return graph


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("path:3", nx.Graph(["ab", "bc"])),
        ("Cycle: 4", nx.Graph(["ab", "bc", "cd", "da"])),
        ("complete:3", nx.cycle_graph(3)),
        ("star:3", nx.Graph(["ab", "ac", "ad"])),
        ("wheel:4", nx.complete_graph(4)),
        ("bipartite:2×2", nx.cycle_graph(4)),
        ("grid:2x3", nx.ladder_graph(3)),
        ("torus:3X4", nx.cartesian_product(nx.cycle_graph(3), nx.cycle_graph(4))),
        ("hypercube:3", nx.cubical_graph()),
        ("tree:2,1", nx.path_graph(3)),
        ("petersen", nx.kneser_graph(5, 2)),
        ("random:4,1", nx.complete_graph(4)),
        ("regular:6,4", nx.octahedral_graph()),
        ("small_world:6,2,0", nx.cycle_graph(6)),
        ("scale-free:4,3", nx.star_graph(3)),
    ],
)
def test_name_gives_expected_graph(name, expected):
    assert nx.is_isomorphic(read_graph(name), expected)


@pytest.mark.parametrize("name", sorted(FAMILIES.keys() - {"random"}))
def test_size_is_predicted_exactly(name):
    source = f"{name}:{FAMILIES[name].example}"
    graph = read_graph(source)
    size = np.array([len(graph), graph.number_of_edges()])
    assert load_graph(source, GraphLimits("graph", *size)).edges == graph.edges
    assert read_graph(graph.name).edges == graph.edges
    for reduction in np.eye(2, dtype=int):
        with pytest.raises(LimitError):
            load_graph(source, GraphLimits("graph", *(size - reduction)))


def test_random_graph_depends_only_on_seed():
    default, zero, one = (read_graph(f"random:20,30%{end}") for end in ("", ",seed=0", ",seed=1"))
    assert default.edges == zero.edges != one.edges
    assert default.name == "random:20,0.3,seed=0"


@pytest.mark.parametrize(
    "name",
    [
        "grid:100000x100000",
        "complete:1e6",
        "complete:1001",
        "hypercube:1e9",
        "tree:9,1e9",
        "random:1e5,0.5",
    ],
)
def test_large_graph_is_rejected_before_building(name, monkeypatch):
    monkeypatch.delattr(nx, FAMILIES[name.partition(":")[0]].generator)
    with pytest.raises(LimitError, match="can have at most"):
        read_graph(name)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("cycle", "write cycle:VERTICES, as in cycle:10"),
        ("cycle:2", "VERTICES must be at least 3"),
        ("cycle:4.5", "must be an integer"),
        ("cycle:4,seed=1", "write cycle:VERTICES"),
        ("grid:20", "write grid:ROWSxCOLUMNS"),
        ("petersen:3", "write petersen alone"),
        ("random:10,2", "PROBABILITY must lie from 0 to 1"),
        ("regular:5,3", "must be even"),
        ("small-world:10,3,0.1", "DEGREE must be even"),
        ("scale-free:3,3", "LINKS must be less"),
        ("cylce:3", "neither a file nor one of the graphs path, cycle"),
        ("absent.csv", "cannot read absent.csv"),
        (Path("petersen"), "cannot read petersen"),
        (Path("graph.gml"), "save the graph as an edge list or GraphML"),
        ("edges.csv:directed=maybe", "true or false"),
        ("edges.csv:wieght=w", "settings directed and weight, not wieght"),
        (3, "a name such as"),
    ],
)
def test_invalid_source_is_rejected(source, message):
    with pytest.raises(InputError, match=message):
        read_graph(source)


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace(",", "\t"),
        CSV.replace(",", " , "),
        CSV.replace(",", ";").replace("1.5", "1,5"),
        CSV.replace(",", " \t ").replace("\t", "").replace("Ann Lee", '"Ann Lee"'),
        "\ufeffSource,Target,Weight\r\n" + CSV.replace("\n", "\r\n"),
        "#friends\n% of 2020\n\n" + CSV.replace("2\n", "2  # checked\n\n") + "// end",
        "My friends\n\nfrom,to,count\n" + CSV + "from,to,count\n",
        "person 1,person 2,strength\n" + CSV,
        "one,other,weight\n" + CSV,
        CSV + "Zoë,Bob,1200\nBob,Ann Lee,3/2\n",
        "weight,to,from,note\n1200,Zoë,Bob,x\n1.5,Bob,Ann Lee,\n2,Ann Lee,Zoë,y\n",
        '"from" "to" "weight"\n"1" "Ann Lee" "Bob" 1.5\n'
        '"2" "Ann Lee" "Zoë" 2\n"3" "Bob" "Zoë" 1200',
        "Source,Target,Type,Id,Weight\n"
        + CSV.replace("Bob,1", "Bob,Undirected,0,1").replace("Zoë,", "Zoë,Undirected,1,"),
        "| source | target | weight |\n|---|---|---|\n" + CSV.replace(",", " | "),
        pd.DataFrame(NAMED_EDGES).to_csv(),
        pd.DataFrame(NAMED_EDGES).to_csv(index=False),
        nx.to_pandas_edgelist(make_graph(NAMED_EDGES)).to_csv(),
    ],
)
def test_edge_list_variant_gives_same_graph(content):
    assert list_edges(read_content(content)) == NAMED_EDGES


@pytest.mark.parametrize(
    "content",
    ["0 1\n1\t2\n10  0", "u,v\n0,1\n1,2\n0,10", "ego;alter\n0;1\n1;2\n0;10", "0.0,1.0\n1,2\n0,10"],
)
def test_unweighted_integer_vertices_are_sorted(content):
    graph = read_content(content)
    assert list(graph) == [0, 1, 2, 10]
    assert list_edges(graph) == [(0, 1, None), (0, 10, None), (1, 2, None)]


@pytest.mark.parametrize(
    ("content", "vertices"),
    [
        ("a b\nb A", ["A", "a", "b"]),
        ("01,1\n1,2", ["01", "1", "2"]),
        ("v1,v2\nv2,v10", ["v1", "v2", "v10"]),
        ('"#a","x, y"\n"x, y",<b>$c', ["#a", "<b>$c", "x, y"]),
        ("Agent 1,Agent 2\nAgent 2,Agent 3", ["Agent 1", "Agent 2", "Agent 3"]),
    ],
)
def test_vertex_names_are_kept_as_text(content, vertices):
    assert list(read_content(content)) == vertices


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.edgelist", nx.write_edgelist),
        ("a.csv", partial(nx.write_edgelist, delimiter=",")),
        ("a", nx.write_weighted_edgelist),
        ("a.graphml", nx.write_graphml),
        ("a.txt", lambda graph, path: np.savetxt(path, list_edges(graph))),
        ("a.xlsx", lambda graph, path: nx.to_pandas_edgelist(graph).to_excel(path)),
    ],
)
def test_exported_graph_is_read_back(name, write):
    write(make_graph(NUMBERED_EDGES), name)
    graph = read_graph(name)
    assert (graph.name, list_edges(graph)) == (name, NUMBERED_EDGES)


def test_networkx_tuples_and_number_types_are_read():
    graph = nx.grid_2d_graph(1, 4)
    graph.edges[(0, 0), (0, 1)].update(colour="a, b", weight=np.float64(0.25))
    graph.edges[(0, 1), (0, 2)].update(weight=Fraction(1, 3))
    nx.write_edgelist(graph, "a.txt")
    assert list_edges(read_graph("a.txt")) == [(str(i), str(j), w) for i, j, w in list_edges(graph)]


def test_settings_choose_direction_and_weights():
    content = "from,to,year\na,b,3\nb,a,4\n"
    graph = read_content(content, ":directed=true,weight=year")
    assert list_edges(graph) == [("a", "b", 3), ("b", "a", 4)]
    assert list_edges(read_content(content, ":weight=none")) == [("a", "b", None)]
    assert read_content("Source,Target,Type\na,b,Directed").is_directed()
    with pytest.raises(InputError, match="no column 'age' of weights; choose from year, none"):
        read_content(content, ":weight=age")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "found no edges"),
        ("source,target\n", "a header, but no edges"),
        ("a,b\nc,d", "line 1, 'a b', may be a header or an edge"),
        ("v1,v2\nv3,v4", "may be a header or an edge"),
        ("id,ego,alter\n1,a,b", "line 1, .* has no titles"),
        ("a,b\nsource,target\nb,a", "line 1 is above the header"),
        ("from,to,w,w\na,b,1,2", "two columns titled 'w'"),
        ("from,to,year\na,b,2020", "column 'year' may hold weights"),
        ("a b {'cost': 2}", "column 'cost' may hold weights"),
        ("Ann Lee Bob {}", "line 1 has more than two names"),
        ("Ann Lee Bob\nBob Ann Lee", "line 1: 'Bob' is not a number"),
        ("1,2\n2,3\n3 4", "line 3 does not name two vertices"),
        (",b,2\nb,c,3\na,b,1", "line 1 does not name two vertices"),
        ("1,2\n2,3,5", "line 2 has 3 cells, not 2"),
        ("0,1,1,0\n1,0,0,1", "line 1 has 4 cells, not 3"),
        ("1,2,5\n2,3", "line 2: the weight is missing"),
        ("1,2,5\n2,3,NaN", "line 2: 'NaN' is not a number"),
        ("1,2,-5", "line 1 has the negative weight -5"),
        ("1,2,0", "line 1 has the zero weight"),
        ("1;2;1.200", "may be a decimal or thousands"),
        ("a b 0,5\nb c 1,5", "may be two names, or two names and a weight"),
        ("1,2 2\n2,3 1.5", "line 1: '2 2' may be a name and a weight"),
        ("1,2\n2,2", "line 2 is a self-loop at '2'"),
        ("1,2\n2,3\n1,2", "line 3 repeats line 1"),
        ("1,2,5\n2,1,6", "line 1 and line 2 give one edge two weights"),
        ("Ann,Bob\nBOB,Ann", r"'Bob' \(line 1\) and 'BOB' \(line 2\)|'BOB' \(line 2\) and 'Bob'"),
        ("a,#b\n#b,c", "line 2 may be a comment or an edge"),
        ('1,2\n"2,3\n3,4', "line 2 has a malformed quote"),
        ("Source,Target,Type\na,b,Directed\nb,c,Undirected", "only some edges"),
        ("a,b".encode("utf-16"), "not UTF-8"),
    ],
)
def test_invalid_or_ambiguous_edge_list_is_rejected(content, message):
    with pytest.raises(InputError, match=f"^edges.csv.*({message})"):
        read_content(content)


def test_graphml_keeps_direction_names_defaults_and_isolated_vertices():
    graph = nx.DiGraph([("n0", "n1", {"Weight": 2}), ("n1", "n0")], edge_default={"Weight": 5})
    graph.add_nodes_from((f"n{k}", {"name": name}) for k, name in enumerate(["<a>", "b", "c"]))
    nx.write_graphml(graph, "a.graphml")
    loaded = read_graph("a.graphml")
    assert list(loaded) == ["<a>", "b", "c"]
    assert list_edges(loaded) == [("<a>", "b", 2), ("b", "<a>", 5)]
    assert not read_graph("a.graphml:directed=false,weight=none").is_directed()


def test_invalid_graphml_is_rejected():
    text = "\n".join(nx.generate_graphml(make_graph(NUMBERED_EDGES)))
    element = text[text.index("<graph ") : text.index("</graphml>")]
    for content, message in [
        (text[:-30], "damaged, or not GraphML"),
        (text.replace("0.5", "half"), "damaged, or not GraphML"),
        ("<html/>", "damaged, or not GraphML"),
        (text.replace(element, 2 * element), "several graphs"),
        (text.replace(">3<", ">-3<"), r"the edge \('1', '2'\) has the negative weight"),
        ("\n".join(nx.generate_graphml(nx.MultiGraph(["ab", "ab"]))), "repeats"),
    ]:
        with pytest.raises(InputError, match=message):
            read_content(content, name="a.graphml")

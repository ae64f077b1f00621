"""Loading of a graph by its name, or from an edge list or a GraphML file."""

import io
import os
import re
import reprlib
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mfode.base.files.atomic_write import PathLike
from mfode.base.option_parser import is_file_name, split_settings
from mfode.base.reading.number_parser import is_number, read_numbers
from mfode.base.reading.readers import check_text, read_text, report_file_errors
from mfode.base.reading.tokenizer import read_workbook
from mfode.errors import InputError
from mfode.networks.edge_list_parser import (
    WEIGHT_TITLES,
    EdgeRecord,
    parse_edge_lines,
    parse_edge_text,
)
from mfode.networks.graph_input import GraphLimits
from mfode.networks.named_graphs import FAMILIES, build_named_graph, find_family_name
from mfode.networks.population import POPULATION_LIMITS

if TYPE_CHECKING:
    import networkx

_FILE_SUFFIX = re.compile(r"\.(csv|tsv|txt|dat|edges|edgelist|xlsx|graphml|xml)", re.IGNORECASE)
_UNSUPPORTED_SUFFIXES = (".gml", ".gexf", ".net", ".dot", ".gv", ".json", ".mtx", ".adjlist")
_FILE_SETTINGS = re.compile(r":(?=\s*\w+\s*=[^/\\]*$)")
_INDEX_TITLES = ("", "id", "index", "key", "edge", "unnamed: 0")
# An integer without leading zeros, as it is typed, or as a float is printed.
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,14})(\.0+)?|[0-9]\.[0-9]+e\+0[0-9]")


def read_graph(name_or_path: PathLike) -> "networkx.Graph":
    """Return a networkx graph by its name, or from a file, as the commands do.

    Parameters
    ----------
    name_or_path : str or path
        A name such as ``cycle:10``, ``grid:20x20``, ``petersen`` or ``random:100,0.1,seed=1``; or
        an edge list or a GraphML file. Settings may follow a file's name:
        ``edges.csv:directed=true,weight=TITLE``, where ``weight=none`` ignores the weights.

    Returns
    -------
    networkx.Graph or networkx.DiGraph
        A file's weights are the edge attribute ``weight``, and its vertices are sorted.

    Examples
    --------
    >>> print(read_graph("grid:3x4"))
    Graph named 'grid:3x4' with 12 nodes and 17 edges
    """
    return load_graph(name_or_path, POPULATION_LIMITS._replace(kind="graph"))


def is_graph_source(text: str) -> bool:
    """Return whether `text` is the name of a graph, or of a file that may hold one."""
    path = _FILE_SETTINGS.split(text, maxsplit=1)[0]
    return bool(
        find_family_name(text) or _FILE_SUFFIX.fullmatch(Path(path).suffix) or is_file_name(path)
    )


def load_graph(source: PathLike, limits: GraphLimits) -> "networkx.Graph":
    """Return the graph that `read_graph` describes, unless it exceeds `limits`."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"a graph's source is a name such as 'cycle:10' or a path, not {reprlib.repr(source)}"
        )
    if isinstance(source, str) and (name := find_family_name(source)):
        with report_file_errors(reprlib.repr(source)):
            return build_named_graph(name, source.partition(":")[2], limits)
    if isinstance(source, str) and not is_graph_source(source):
        raise InputError(
            f"{reprlib.repr(source)} is neither a file nor one of the graphs {', '.join(FAMILIES)}"
        )
    path, *settings = _FILE_SETTINGS.split(source, 1) if isinstance(source, str) else [str(source)]
    with report_file_errors(path):
        return _read_graph_file(
            Path(path).expanduser(), *_parse_settings("".join(settings)), limits
        )


def _parse_settings(text: str) -> tuple[bool | None, str | None]:
    """Return the settings ``directed`` and ``weight``, or None for each that is not given."""
    settings = split_settings(text, "graph file")
    directed, weight = settings.pop("directed", None), settings.pop("weight", None)
    for name in settings:
        raise InputError(f"a graph file has the settings directed and weight, not {name}")
    if directed is not None and str(directed).lower() not in ("true", "false"):
        raise InputError(f"directed must be true or false, not {directed!r}")
    return directed and str(directed).lower() == "true", weight and str(weight)


def _read_graph_file(
    path: Path, is_directed: bool | None, weight_title: str | None, limits: GraphLimits
) -> "networkx.Graph":
    import networkx as nx

    suffix, separator = path.suffix.lower(), ""
    names: list[str] = []
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"{suffix} files are not read: save the graph as an edge list or GraphML")
    if suffix in (".xlsx", ".xlsm"):
        records = parse_edge_lines(read_workbook(path.read_bytes())[0])
    elif suffix in (".graphml", ".xml"):
        records, names, is_declared_directed = _parse_graphml(path.read_bytes())
        is_directed = is_declared_directed if is_directed is None else is_directed
    else:
        records, separator = parse_edge_text(check_text(read_text(path)))
    is_directed = _has_directed_type(records) if is_directed is None else is_directed
    vertices = _parse_vertices({*names, *(name for record in records for name in record[1:3])})
    weights = _parse_weights(records, weight_title, separator)
    indices = {vertex: index for index, vertex in enumerate(dict.fromkeys(vertices.values()))}
    ends = [(indices[vertices[r.source]], indices[vertices[r.target]]) for r in records]
    edges = _merge_edges(records, ends, weights, is_directed)
    limits.check_size(len(indices), len(edges))
    graph, nodes = (nx.DiGraph if is_directed else nx.Graph)(name=path.name), list(indices)
    graph.add_nodes_from(nodes)
    graph.add_edges_from(
        (nodes[tail], nodes[head], {} if weight is None else {"weight": weight})
        for (tail, head), weight in sorted(edges.items())
    )
    return graph


def _parse_graphml(content: bytes) -> tuple[list[EdgeRecord], list[str], bool]:
    """Return the edges, the vertices' names, and whether the graph is directed."""
    import networkx as nx

    try:
        with warnings.catch_warnings(action="ignore"):
            graph = nx.read_graphml(io.BytesIO(content))
    except Exception as error:  # networkx passes on whatever its XML parser and converters raise
        raise InputError(
            f"the file is damaged, or not GraphML ({' '.join(str(error).split())}): export it again"
        ) from None
    if len(re.findall(rb"<graph[\s>]", content)) > 1:
        raise InputError("the file has several graphs, or nested ones: save one graph in each file")
    names = {vertex: vertex for vertex in graph}
    for key in ("label", "name"):  # igraph and Gephi keep the names apart from the identifiers
        labels = {vertex: str(label or "") for vertex, label in graph.nodes(data=key)}
        names = labels if len({*labels.values()} - {""}) == len(graph) else names
    defaults = graph.graph.get("edge_default", {})
    records = [
        EdgeRecord(
            f"the edge {reprlib.repr((names[source], names[target]))}",
            names[source],
            names[target],
            {title: str(value) for title, value in (defaults | data).items()},
        )
        for source, target, data in graph.edges(data=True)
    ]
    return records, list(names.values()), graph.is_directed()


def _has_directed_type(records: Sequence[EdgeRecord]) -> bool:
    """Return whether a column ``Type``, as Gephi writes it, says that the edges are directed."""
    cells = ((r.attributes.get("Type") or r.attributes.get("type", "")) for r in records)
    types = set(map(str.casefold, cells))
    if "directed" in types and len(types) > 1:
        raise InputError("only some edges have the type Directed: add :directed=true or false")
    return "directed" in types


def _parse_vertices(names: set[str]) -> dict[str, Any]:
    """Return the vertex of each name, in sorted order: an integer, if all the names are."""
    if all(_INTEGER.fullmatch(name) and float(name).is_integer() for name in names):
        return {name: int(float(name)) for name in sorted(names, key=float)}

    def compute_sort_key(name: str) -> tuple[str, str]:
        return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name), name

    return {name: name for name in sorted(names, key=compute_sort_key)}


def _parse_weights(records: Sequence[EdgeRecord], title: str | None, separator: str) -> list[Any]:
    """Return the positive weight of each edge, or None for an edge that has none."""
    title = _choose_weight_title(records, title)
    cells = [None if title is None else record.attributes.get(title) for record in records]
    locations: dict[str, str] = {}
    for record, cell in zip(records, cells, strict=True):
        if cell is not None and not is_number(cell):
            cause = f"{reprlib.repr(cell)} is not a number" if cell else "the weight is missing"
            raise InputError(
                f"{record.location}: {cause}; give each edge a weight, and quote names with spaces"
            )
        if cell is not None:
            locations.setdefault(cell, record.location)
    weights: dict[str | None, Any] = {None: None}
    for cell, number in read_numbers(locations, prefers_decimal_comma=separator == ";").items():
        if number <= 0:
            raise InputError(
                f"{locations[cell]} has the {'negative' if number else 'zero'} weight {cell}, and "
                "edge weights must be positive"
            )
        if separator in (",", " ") and re.fullmatch(r"0\d+", cell):
            raise InputError(f"{locations[cell]}: {cell} may be the end of the number before it")
        is_ratio = hasattr(number, "denominator")
        weights[cell] = (
            int(number) if number == int(number) else number if is_ratio else float(number)
        )
    return [weights[cell] for cell in cells]


def _choose_weight_title(records: Sequence[EdgeRecord], requested: str | None) -> str | None:
    """Return the title of the weights. A column of numbers is never ignored by default."""
    titles = list(dict.fromkeys(title for record in records for title in record.attributes))
    if requested is not None:
        matches = [title for title in titles if title.casefold() == requested.casefold()]
        if not matches and requested.casefold() != "none":
            choices = ", ".join([*filter(None, titles), "none"])
            raise InputError(f"there is no column {requested!r} of weights; choose from {choices}")
        return next(iter(matches), None)
    candidates = [title for title in titles if title.casefold() == "weight"] or [
        title
        for title in titles
        if title.casefold() not in _INDEX_TITLES
        and any(is_number(record.attributes.get(title, "")) for record in records)
    ]
    if candidates and (candidates[1:] or candidates[0].casefold() not in WEIGHT_TITLES):
        raise InputError(
            f"the column {candidates[0]!r} may hold weights: add :weight={candidates[0]} to the "
            "file's name to use it, or :weight=none"
        )
    return next(iter(candidates), None)


def _merge_edges(
    records: Sequence[EdgeRecord],
    ends: Iterable[tuple[int, int]],
    weights: Sequence[Any],
    is_directed: bool,
) -> dict[tuple[int, int], Any]:
    """Return each edge's weight. An undirected edge may be listed once in each direction."""
    listed: dict[tuple[int, int], tuple[str, Any]] = {}
    for record, (tail, head), weight in zip(records, ends, weights, strict=True):
        if tail == head:
            raise InputError(
                f"{record.location} is a self-loop at {reprlib.repr(record.source)}: remove it"
            )
        if (tail, head) in listed:
            raise InputError(
                f"{record.location} repeats {listed[tail, head][0]}: list the edge once, with a "
                "weight if it counts for more"
            )
        location, reverse_weight = listed.get((head, tail), ("", weight))
        if not is_directed and reverse_weight != weight:
            raise InputError(
                f"{location} and {record.location} give one edge two weights: make them equal, or "
                "add :directed=true to the file's name"
            )
        listed[tail, head] = record.location, weight
    return {
        edge if is_directed else (min(edge), max(edge)): weight
        for edge, (_, weight) in listed.items()
    }

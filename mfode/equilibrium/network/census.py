"""The census of a network: its families of equilibria, up to the automorphisms that preserve w."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mfode.base.formatting import format_quantity
from mfode.equilibrium.census_base import Columns, FamilyList, format_spectrum
from mfode.equilibrium.game.counts import format_class_counts
from mfode.equilibrium.network.family import NetworkFamily, Solution, solve_component
from mfode.errors import LimitError
from mfode.graphs.edge_lists import label_components
from mfode.model.model import Model
from mfode.networks.canonical_form import find_generators
from mfode.networks.class_search import list_boundary_classes, list_few_classes, list_stable_classes
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.networks.network import Network
from mfode.networks.stable_graphs import NetworkStableGraphs
from mfode.networks.subgraphs import Component, Subgraph, SubgraphClass, make_class, number_classes

# The unstable families are found by testing one subgraph from each class.
MAX_CENSUS_EDGES = 18
MAX_CENSUS_SUBGRAPHS = 15_000

_GAP = (
    f"Unstable equilibria are not listed: that needs at most {MAX_CENSUS_EDGES} edges, and at most "
    f"{MAX_CENSUS_SUBGRAPHS:,} classes of subgraphs."
)


@dataclass(frozen=True)
class NetworkCensusCounts:
    """The numbers of classes and of labelled families. None marks one that is not known."""

    model: Model
    only_stable: bool
    classes: int | None
    labelled: int | None
    stable_classes: int | None
    stable_labelled: int
    stable_by_stars: dict[int, int] | None
    boundary: tuple[NetworkFamily, ...] | None
    gap: str

    def to_dict(self) -> dict[str, Any]:
        """Return the counts as JSON data."""
        limits = None if self.boundary is None else [family.to_dict() for family in self.boundary]
        counts = self.stable_by_stars
        by_stars = None if counts is None else {str(stars): n for stars, n in counts.items()}
        return vars(self) | {
            "model": self.model.to_dict(),
            "complete": not self.gap,
            "stable_by_stars": by_stars,
            "boundary": limits,
        }

    def __str__(self) -> str:
        stable = format_class_counts(self.stable_classes, self.stable_labelled)
        title = f"Equilibria with no unused vertex, {self.model}"
        if self.only_stable or self.labelled is None:
            lines = [f"{title}, stable only: {stable}.", self.gap]
        else:
            lines = [
                f"{title}: {format_class_counts(self.classes, self.labelled)}; stable: {stable}."
            ]
        if self.stable_by_stars:
            terms = (
                f"{count:,} with {format_quantity(stars, 'star')}"
                for stars, count in self.stable_by_stars.items()
            )
            lines.append(f"Stable graphs: {'; '.join(terms)}.")
        if self.boundary is None:
            lines.append(
                "Learning may also converge to a graph with unused vertices. The search for those "
                "limits did not finish, so they are not listed."
            )
        elif self.boundary:
            labelled = sum(family.copies for family in self.boundary)
            counts = format_class_counts(len(self.boundary), labelled)
            lines.append(f"Limits with unused vertices, stable within their face: {counts}.")
        return "\n".join(filter(None, lines))


@dataclass(frozen=True, repr=False)
class NetworkCensus(FamilyList[NetworkFamily]):
    """The families of equilibria with no unused vertex, up to automorphism, greatest H first.

    These have one weight for each edge. A table of weights that is not symmetric is no rest point.

    Attributes
    ----------
    model : Model
    network : Network
    families : tuple of NetworkFamily
    only_stable : bool
        Whether only the stable families were requested.
    gap : str
        It says so if the unstable families were requested, and the network is too large for them.
    """

    model: Model
    network: Network
    families: tuple[NetworkFamily, ...]
    only_stable: bool = False
    gap: str = ""

    @property
    def boundary(self) -> tuple[NetworkFamily, ...] | None:
        """The families with unused vertices to which learning can converge, or None if undecided.

        There are none if w is constant. They are not items, but the table and the JSON have them.
        """
        return _find_boundary_families(self.network)

    @property
    def rows(self) -> tuple[NetworkFamily, ...]:
        """The families that the table shows, which include `boundary`."""
        return self.families + (self.boundary or ())

    @property
    def _counts(self) -> NetworkCensusCounts:
        by_stars: Counter[int] = Counter()
        for family in self:
            by_stars[family.graph.star_count] += family.copies * family.stable
        return NetworkCensusCounts(
            self.model,
            self.only_stable,
            None if self.gap else self.classes,
            None if self.gap else self.labelled,
            self.stable_classes,
            self.stable_labelled,
            dict(sorted((+by_stars).items())),
            self.boundary,
            self.gap,
        )

    def _build_columns(self, families: Sequence[NetworkFamily], spectra: bool) -> Columns:
        columns: Columns = {
            "graph": lambda family: family.label,
            "H": lambda family: family.H,
            "dimension": lambda family: family.dimension,
            "copies": lambda family: family.copies,
            # Stability is not defined on the boundary, so that cell is empty.
            "stable": lambda family: None if family.on_boundary else family.stable,
        }
        if spectra:
            columns["eigenvalues"] = lambda family: format_spectrum(str(family.spectrum))
        # Brackets stop spreadsheets from parsing the edges as a date or a formula.
        return columns | {"edges": lambda family: f"[{family.graph.edge_list}]"}


def build_census(model: Model, network: Network, stable: bool) -> NetworkCensus:
    """Return the stable families, and unless `stable` the others too if the network is small."""
    unstable = [] if stable else _list_unstable_classes(network)
    families = map(NetworkFamily, [*list_stable_classes(network), *(unstable or ())])
    ordered = tuple(sorted(families, key=lambda family: -family.H))
    return NetworkCensus(model, network, ordered, stable, _GAP if unstable is None else "")


def count_families(model: Model, network: Network, stable: bool) -> NetworkCensusCounts:
    """Return the counts of `build_census`, or only the labelled ones if the classes are many."""
    with suppress(LimitError):
        return build_census(model, network, stable)._counts
    graphs, by_stars = NetworkStableGraphs(model, network), None
    count = graphs.count
    with suppress(LimitError):
        by_stars = graphs.count_by_stars
    boundary, gap = _find_boundary_families(network), "" if stable else _GAP
    labelled = count if stable else None
    return NetworkCensusCounts(model, stable, None, labelled, None, count, by_stars, boundary, gap)


def _find_boundary_families(network: Network) -> tuple[NetworkFamily, ...] | None:
    classes = list_boundary_classes(network)
    return None if classes is None else tuple(map(NetworkFamily, classes))


def _list_unstable_classes(network: Network) -> list[SubgraphClass] | None:
    """Return the classes of the graphs of unstable equilibria, or None beyond the limits."""
    subgraphs = _list_spanning_subgraphs(network)
    if subgraphs is None:
        return None

    @cache
    def solve(component: Component) -> Solution | None:
        return solve_component(Subgraph(network, component.edges), component)

    found = []
    for graph in subgraphs:
        if graph.star_count < len(graph.components) and all(map(solve, graph.components)):
            H = sum(solution.H for solution in map(solve, graph.components) if solution)
            found.append((-H, make_class(network, graph.edge_indices)))
    classes = [item for _, item in sorted(found)]
    return classes if list_few_classes(network) is None else number_classes(classes)


def _list_spanning_subgraphs(network: Network) -> list[Subgraph] | None:
    """Return one subgraph with no unused vertex from each class, or None beyond the limits."""
    graph, edge_count = get_coloured_graph(network), len(network.edges)
    if edge_count > MAX_CENSUS_EDGES:
        return None
    bits, masks = 1 << np.arange(edge_count), np.arange(1 << edge_count)
    for vertex in range(graph.vertex_count):
        masks = masks[masks & bits[(graph.edges == vertex).any(axis=1)].sum() > 0]
    is_included, indices = masks[:, None] & bits > 0, np.arange(len(masks))
    links = [np.zeros((0, 2), np.intp)]
    for images in find_generators(graph.vertex_count, graph.edges, graph.colours):
        image_masks = is_included @ bits[graph.edge_indices[tuple(images[graph.edges].T)]]
        links.append(np.column_stack([indices, masks.searchsorted(image_masks)]))
    firsts = np.unique(label_components(len(masks), np.concatenate(links)))
    if len(firsts) > MAX_CENSUS_SUBGRAPHS:
        return None
    return [Subgraph(network, tuple(np.flatnonzero(row).tolist())) for row in is_included[firsts]]

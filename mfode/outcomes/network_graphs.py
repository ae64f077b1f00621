"""Trials of a network grouped by a subgraph: its class, its edges, or its number of stars."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.formatting import format_quantity
from mfode.graphs.greedy_policy import select_maxima
from mfode.graphs.supports import SupportRows
from mfode.networks.class_search import find_class, list_few_classes
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.networks.subgraphs import Subgraph, make_subgraph
from mfode.outcomes.shares import Outcomes, Source
from mfode.process.network import NetworkProcess

GRAPH_GROUPINGS = ("class", "graph", "stars")
# With more classes, only those that some trial reached are listed.
MAX_LISTED_CLASSES = 30


@dataclass(frozen=True)
class StarCount:
    """The subgraphs with `star_count` stars, and with other components or without.

    `H` is None unless that determines it. `support` is that of the `representative`.
    """

    star_count: int
    has_other_components: bool
    H: Fraction | None
    is_perfect: bool
    representative: Subgraph = field(compare=False)

    @property
    def label(self) -> str:
        """A label such as ``4 stars``."""
        others = ", and non-stars" * self.has_other_components
        return format_quantity(self.star_count, "star") + others

    @property
    def support(self) -> SupportRows:
        """The adjacency matrix of the `representative`."""
        return self.representative.support

    def to_dict(self) -> dict[str, Any]:
        """Return the number of stars and H, as JSON data."""
        return {"stars": self.star_count, "H": None if self.H is None else str(self.H)}

    def __lt__(self, other: "StarCount") -> bool:
        return self._rank < other._rank

    @property
    def _rank(self) -> tuple[bool, int]:
        return self.has_other_components, -self.star_count


def group_outcomes_by_subgraph(
    process: NetworkProcess,
    graphs: NDArray[np.bool_],
    by: str,
    source: Source,
    confidence: float,
    settled: NDArray[np.bool_] | None = None,
    *,
    is_modal: bool = False,
) -> Outcomes:
    """Group the trials with the `graphs` ``[trial, edge]`` by one of `GRAPH_GROUPINGS`.

    Without `settled` the trials are a snapshot. The graphs are limit graphs unless `is_modal`.
    """
    network = process.network
    members: dict[Any, list[Any]] = defaultdict(list)
    is_limit = not is_modal
    trials_by_graph = defaultdict(list)
    for trial in range(len(graphs)) if settled is None else np.flatnonzero(settled):
        trials_by_graph[graphs[trial].tobytes()].append(trial)
    has_H = is_limit and (by != "stars" or get_coloured_graph(network).has_constant_w)
    for trials in trials_by_graph.values():
        kind: Any = make_subgraph(network, graphs[trials[0]])
        if by == "class":
            kind = find_class(kind)
        elif by == "stars":
            has_others = kind.star_count < len(kind.components)
            kind = StarCount(
                kind.star_count, has_others, kind.H if has_H else None, kind.is_perfect, kind
            )
        members[kind] += trials
    listed = list_few_classes(network) or () if is_limit and by == "class" else ()
    kinds = [*members, *(listed if len(listed) <= MAX_LISTED_CLASSES else ())]
    source = replace(
        source,
        heading="limit graph" if is_limit else "modal graph",
        columns=("H",) if has_H else (),
        perfect_name="perfect matching",
        perfect_total="perfect matchings",
    )
    indices = {kind: np.array(members[kind], np.intp) for kind in kinds}
    pending = None if settled is None else np.flatnonzero(~settled)
    return Outcomes(process.source, source, indices, pending, confidence)


def find_modal_graphs(
    process: NetworkProcess, strategies: dict[str, NDArray[np.float64]]
) -> NDArray[np.bool_]:
    """Return the edges ``[trial, edge]`` from each vertex to its most probable partners."""
    is_modal = select_maxima(strategies[process.model.choices[0].name])
    return process.network.select_edges(is_modal) | process.network.select_edges(is_modal.mT)

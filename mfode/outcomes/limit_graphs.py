"""Trials grouped by their limit graph, or by its class (Theorems 2.3 and 7.1)."""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.graphs.classes import GraphClass, graph_classes
from mfode.graphs.supports import Support, SupportRows, deduplicate_supports, to_tuples
from mfode.model.game import Game
from mfode.outcomes.shares import Indices


@dataclass(frozen=True, order=True)
class Limit:
    """A class of limit graph, with the `support` of a representative."""

    graph_class: GraphClass
    label: str
    support: SupportRows

    @property
    def H(self) -> Fraction:
        """The communication potential of the equilibria on the graph."""
        return self.graph_class.H

    @property
    def is_perfect(self) -> bool:
        """Whether every state has signals of its own."""
        return self.graph_class.is_perfect

    def to_dict(self) -> dict[str, Any]:
        """Return the graph and its potential, as JSON data."""
        return {"support": self.support, "H": str(self.H)}


class LabelledLimit(Limit):
    """One limit graph, distinguished from the others of its class."""


def group_by_limit(
    game: Game,
    settled: NDArray[np.bool_],
    graphs: Support,
    *,
    labelled: bool = False,
    listed: Any = (),
) -> dict[Limit, Indices]:
    """Return the settled trials of each class, or of each `labelled` graph, reached or `listed`."""
    distinct, groups = _group_trials(graphs, np.flatnonzero(settled), listed)
    classes = graph_classes(game, distinct)
    if labelled:
        return {
            LabelledLimit(graph_class, _format_edge_list(game, graph), to_tuples(graph)): group
            for graph, graph_class, group in zip(distinct, classes, groups, strict=True)
        }
    by_class = defaultdict(list)
    for graph_class, group in zip(classes, groups, strict=True):
        by_class[graph_class].append(group)
    return {
        Limit(graph_class, graph_class.label, graph_class.support): np.concatenate(parts)
        for graph_class, parts in by_class.items()
    }


def _group_trials(graphs: Support, trials: Indices, others: Any) -> tuple[Support, list[Indices]]:
    """Return the distinct graphs of `trials` and `others`, and the trials of each."""
    shape = graphs.shape[1:]
    candidates = np.concatenate([graphs[trials], np.array(others, bool).reshape(-1, *shape)])
    distinct, graph_indices = deduplicate_supports(candidates)
    graph_indices = graph_indices[: len(trials)]
    end_offsets = np.bincount(graph_indices, minlength=len(distinct)).cumsum()
    return distinct, np.split(trials[graph_indices.argsort()], end_offsets)[:-1]


def _format_edge_list(game: Game, graph: Support) -> str:
    """Format each state with its signals, as in ``1→2, 2→1+3, 3→none``."""
    signals = ("+".join(game.signals[j] for j in np.flatnonzero(row)) for row in graph)
    return ", ".join(f"{i}→{j or 'none'}" for i, j in zip(game.states, signals, strict=True))

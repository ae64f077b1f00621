"""The process of a network under any rule, and under the paper's."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from mfode.errors import InputError
from mfode.model.game import Game
from mfode.networks import formulas
from mfode.networks.class_search import list_few_classes
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.networks.network import Network, find_network
from mfode.process.general import UrnProcess
from mfode.process.measure import Measure, Range
from mfode.process.measures import build_model_measures
from mfode.process.state import Array, UrnState
from mfode.rules.rule import Rule


class NetworkProcess(UrnProcess):
    """A model from `mfode.networks.make_network_model`, under any rule.

    It adds the number of stars, and has no measures of information.
    """

    @cached_property
    def network(self) -> Network:
        """The graph, with its rewards."""
        network = find_network(self.model)
        if network is None:
            raise InputError(f"the {self.model} is not a network")
        return network

    @cached_property
    def default_grouping(self) -> str:  # type: ignore[override]
        """``"class"`` if the stable graphs have few classes, and otherwise ``"stars"``."""
        return "stars" if list_few_classes(self.network) is None else "class"

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The measures of a run, by name."""
        general = build_model_measures(self.model)
        return {
            "cumulative_payoff": general["cumulative_payoff"],
            "expected_payoff": replace(
                general["expected_payoff"],
                function=self._compute_expected_payoff,
                find_maximum=self._compute_max_payoff,
                find_range=self._compute_payoff_range,
            ),
            "star_count": Measure(
                "number of stars", self._count_stars, (0, len(self.network.vertices) // 2)
            ),
        }

    @cached_property
    def signal_names(self) -> list[str]:
        """Raise `InputError`, since a network has no signals."""
        raise InputError("a network has no signals: use the measure expected_payoff or star_count")

    def require_edge_weights(self, feature_name: str) -> Game:
        """Raise an error, since each vertex has weights of its own."""
        raise InputError(f"{feature_name} belong to the paper's rule alone, not to {self.rule}")

    def compute_mutual_calls(self, state: UrnState) -> Array:
        """Return the probability that the ends of each edge draw each other, ``[..., edge]``."""
        calls = state.strategies[self.model.choices[0].name]
        return self.network.select_edges(calls) * self.network.select_edges(calls.mT)

    def _compute_expected_payoff(self, state: UrnState) -> Array:
        network = self.network
        calls, replies = (state.strategies[choice.name] for choice in self.model.choices)
        rewards, priors = network.rewards.astype(float), network.prior.astype(float)
        forward, backward = (
            calls[..., tails, heads] * replies[..., heads, tails] @ (rewards * priors[tails])
            for tails, heads in (network.edges.T, network.edges.T[::-1])
        )
        return np.asarray(forward + backward)

    def _count_stars(self, state: UrnState) -> Array:
        """Count the pairs that are each other's most probable partner, of which a star has one."""
        partners = state.strategies[self.model.choices[0].name].argmax(axis=-1)
        is_mutual = np.take_along_axis(partners, partners, -1) == np.arange(partners.shape[-1])
        return is_mutual.sum(axis=-1) // 2

    def _compute_max_payoff(self) -> float:
        """Return the weight of the best matching: the payoff is linear in each urn's strategy."""
        import networkx as nx

        graph, matched = get_coloured_graph(self.network), nx.Graph()
        matched.add_weighted_edges_from(zip(*graph.edges.T.tolist(), graph.w_array, strict=True))
        return math.fsum(matched.edges[edge]["weight"] for edge in nx.max_weight_matching(matched))

    def _compute_payoff_range(self) -> Range:
        """Return a bound that is cheaper than the best matching: each vertex gets its best edge."""
        graph = get_coloured_graph(self.network)
        best_w = np.zeros(graph.vertex_count)
        np.maximum.at(best_w, graph.edges, graph.w_array[:, None])
        return 0, math.fsum(best_w) / 2


class NetworkEdgeProcess(NetworkProcess):
    """A network under the paper's rule, where each edge has one weight.

    It adds H, which equals the expected payoff, its rate of growth p, and limit graphs.
    """

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The measures of a run, by name."""
        measures = super().measures
        return measures | {
            "H": replace(
                measures["expected_payoff"], title="H", is_summarized=False, is_swept=False
            ),
            "p": Measure(
                "p",
                self._compute_potential_rate,
                (0, math.inf),
                axis_label="rate of gain $p$",
                is_summarized=False,
                is_swept=False,
            ),
        }

    @cached_property
    def exported_arrays(self) -> dict[str, tuple[str, ...]]:  # type: ignore[override]
        """The attributes of `Runs` that are saved for other programs, with their dimensions."""
        return UrnProcess.exported_arrays | {"settled": (), "graphs": self.model.choices[0].dims}

    def check_rule(self, rule: Rule) -> None:
        """Raise `InputError` unless `rule` is the paper's."""
        if not rule.is_papers:
            raise InputError(
                f"{type(self).__name__} needs the paper's rule, not {rule}: use or subclass "
                "NetworkProcess"
            )

    def require_edge_weights(self, feature_name: str) -> Game:
        """Raise an error, since the feature needs states and signals."""
        raise InputError(
            f"{feature_name} need the states and signals of a Game; the runs of a network have "
            ".urns, .graphs, .H and .p"
        )

    def _compute_expected_payoff(self, state: UrnState) -> Array:
        return self._evaluate_formula(formulas.compute_potential, state)

    def _compute_potential_rate(self, state: UrnState) -> Array:
        """Return p at the point x of the mean field, which is the weights over the rounds."""
        rate = self._evaluate_formula(formulas.compute_potential_rate, state)
        return rate * np.maximum(state.rounds, 1)

    def _evaluate_formula(self, formula: formulas.Formula, state: UrnState) -> Array:
        network = self.network
        weights = network.select_edges(state.weights[network.table_name])
        return np.asarray(formula(network, weights, get_coloured_graph(network).w_array))

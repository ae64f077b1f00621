"""The sections on a network: its outcomes, its graph, its edge field and the proofs about that."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from mfode import plots, proofs
from mfode.analysis.findings import Findings
from mfode.analysis.formatting import format_share
from mfode.analysis.outcome_groups import MAX_GRAPH_ROWS
from mfode.analysis.sections.ode import ModelOdeSection
from mfode.analysis.sections.outcomes import OutcomesSection, find_median_run
from mfode.analysis.sections.proofs import ModelProofsSection
from mfode.analysis.sections.specification import GraphSection
from mfode.outcomes import Outcomes
from mfode.process import NetworkEdgeProcess, NetworkProcess

_STAR_DEFINITION = "A star is a vertex joined to one or more others, which have no other edge."


class SubgraphSection(OutcomesSection):
    """The runs of a network under any rule, by their modal graph in the last round."""

    process: NetworkProcess
    template = "network/outcomes.html"
    file_titles: ClassVar[dict[str, str]] = OutcomesSection.file_titles | {
        "example": "The end of one run"
    }
    summary_heading = "Snapshot"
    label_heading = "modal graph"
    max_page_rows = MAX_GRAPH_ROWS

    def describe_columns(self, analysis: Findings) -> list[str]:
        return ["The interval is for the probability of each outcome."]

    def describe_outcomes(self, analysis: Findings, outcomes: Outcomes) -> list[str]:
        return [
            "What follows is a snapshot of the last round, not a forecast of longer runs. A run's "
            "modal graph joins each vertex to the neighbours that it is most likely to call.",
            _STAR_DEFINITION,
            *_describe_frequent_outcomes(outcomes),
        ]

    def select_example(self, analysis: Findings) -> int:
        """Return the index of the run to draw."""
        assert analysis.runs is not None
        return find_median_run(analysis.runs)

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        if analysis.runs is not None:
            yield "example", plots.network_graph(analysis.runs, self.select_example(analysis))

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        return super().build_context(analysis) | build_network_context(self.process)


class NetworkLimitSection(SubgraphSection):
    """The runs of a network under the paper's rule, by the forecast of their limit graph."""

    summary_heading = "Outcomes"
    label_heading = "limit graph"

    def describe_columns(self, analysis: Findings) -> list[str]:
        return ["The interval allows that the unsettled runs may yet reach any outcome."]

    def describe_outcomes(self, analysis: Findings, outcomes: Outcomes) -> list[str]:
        definition = "A run's limit graph has the edges that it goes on using."
        if outcomes.unsettled.count == outcomes.runs:
            return [definition, "No run had settled into one."]
        sentences = [definition, _STAR_DEFINITION, *_describe_frequent_outcomes(outcomes)]
        if outcomes.unsettled.count:
            sentences.append(
                f"The share that had not yet settled was {format_share(outcomes.unsettled)}."
            )
        return sentences

    def select_example(self, analysis: Findings) -> int:
        assert analysis.runs is not None
        settled = np.flatnonzero(analysis.runs.settled)
        if not len(settled):
            return super().select_example(analysis)
        return int(settled[find_median_run(analysis.runs[settled])])


class NetworkSection(GraphSection):
    """The graph, its rewards and initial weights, and the moves of a round."""

    process: NetworkProcess
    template = "network/specification.html"

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        return {"network": self.process.network}


class NetworkOdeSection(ModelOdeSection):
    """The ODE of the weights of the edges."""

    process: NetworkEdgeProcess
    template = "network/ode.html"
    max_page_rows = MAX_GRAPH_ROWS

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        context = super().build_context(analysis) | build_network_context(self.process)
        assert analysis.mean_field is not None
        return context | {"definitions": analysis.mean_field.definitions()}


class NetworkProofsSection(ModelProofsSection):
    """The proofs that hold on every graph."""

    template = "network/proofs.html"

    def prove_statements(self, analysis: Findings) -> tuple[proofs.Proof, ...]:
        return proofs.prove_network()

    def describe_verdicts(self, analysis: Findings) -> str:
        return (
            "It is proved for every graph, with any rewards, and so for this one, that the "
            "expected payoff never decreases along the ODE."
        )


def build_network_context(process: NetworkProcess) -> dict[str, Any]:
    """Return the variables that the templates of a network share."""
    from mfode.analysis.report.markup import make_subgraph_renderer

    return {
        "network": process.network,
        "render_subgraph": make_subgraph_renderer(process.network),
        "is_by_stars": process.default_grouping == "stars",
    }


def _describe_frequent_outcomes(outcomes: Outcomes) -> list[str]:
    most_frequent, perfect = max(outcomes, key=lambda outcome: outcome.count), outcomes.perfect
    amount = format_share(perfect) if perfect.count else "none"
    return [
        f"The most frequent class, in {format_share(most_frequent)} of the runs, was "
        f"“{most_frequent.label}”.",
        "Perfect matchings, which give every vertex one partner, account for "
        f"{amount} of the runs.",
    ]

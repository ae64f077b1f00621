"""The sections on a population: its conventions, its graph and its equilibria."""

from collections.abc import Iterator
from typing import Any, ClassVar

from mfode import plots
from mfode.analysis.findings import Findings
from mfode.analysis.formatting import format_share
from mfode.analysis.outcome_groups import MAX_GRAPH_ROWS
from mfode.analysis.section import Results
from mfode.analysis.sections.equilibria import ModelEquilibriaSection
from mfode.analysis.sections.outcomes import OutcomesSection, find_median_run
from mfode.analysis.sections.specification import GraphSection
from mfode.base.formatting import format_percentage
from mfode.outcomes import Outcomes
from mfode.process import PopulationProcess


class ConventionSection(OutcomesSection):
    """The runs by their conventions in the last round, and the conventions of one run."""

    template = "population/outcomes.html"
    file_titles: ClassVar[dict[str, str]] = OutcomesSection.file_titles | {
        "conventions": "The conventions of one run",
        "regions": "The number of regions",
    }
    summary_heading = "Conventions"
    label_heading = "outcome"
    max_page_rows = MAX_GRAPH_ROWS

    def list_recorded_rounds(self, rounds: int) -> list[int]:
        return [rounds // 10, rounds]

    def describe_columns(self, analysis: Findings) -> list[str]:
        return ["The interval is for the probability of each outcome."]

    def describe_outcomes(self, analysis: Findings, outcomes: Outcomes) -> list[str]:
        runs = analysis.runs
        assert runs is not None
        conventions, regions, largest, perfect = (
            runs.measure(name).mean()
            for name in (
                *("convention_count", "region_count"),
                *("largest_region_share", "perfect_edge_share"),
            )
        )
        most_frequent = max(outcomes, key=lambda outcome: outcome.count)
        return [
            "What follows is a snapshot of the last round, not a forecast of longer runs. An "
            "agent's convention is its most probable signal in each state, and a region is a "
            "maximal connected set of agents with one convention. A directed edge is perfect if "
            "the most probable options of its speaker and hearer always lead to a best act.",
            f"The mean number of conventions was {round(conventions, 2):,g}, and of regions "
            f"{round(regions, 2):,g}. On average the largest region had "
            f"{format_percentage(largest)} of the agents, and {format_percentage(perfect)} of the "
            "directed edges were perfect.",
            f"The most frequent outcome, in {format_share(most_frequent)} of the runs, was "
            f"“{most_frequent.label}”.",
        ]

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        if analysis.runs is not None:
            yield "conventions", plots.convention_map(analysis.runs, find_median_run(analysis.runs))
        if analysis.sample is not None:
            yield "regions", plots.run_curves(analysis.sample, "region_count")


class PopulationSection(GraphSection):
    """The graph of the agents, and the moves of a round."""

    process: PopulationProcess
    template = "population/specification.html"

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        population, context = self.process.population, super().build_context(analysis)
        # The figure shows the two ends of each edge, so their tables are left out.
        ends = self.process.model["speaker"], self.process.model["hearer"]
        grids = [grid for grid in context["grids"] if not (grid.moves and grid.moves[-1] in ends)]
        return context | {"population": population, "grids": grids}


class PopulationEquilibriaSection(ModelEquilibriaSection):
    """The reason why the equilibria of a population are not listed."""

    def compute_theory(self, analysis: Findings) -> Results:
        analysis.omissions["equilibria"] = (
            "The equilibria are not listed, since the profiles of a population grow exponentially "
            "with its agents. For those of one pair, analyse the game alone."
        )
        return {}

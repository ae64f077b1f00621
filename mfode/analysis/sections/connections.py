"""The section that integrates the paper's ODE from near its unstable equilibria."""

from collections.abc import Iterator
from typing import Any, ClassVar

from mfode import ode, plots
from mfode.analysis import cost_model
from mfode.analysis.findings import Findings
from mfode.analysis.section import Results, Section, TrialOptions
from mfode.base.table import Table
from mfode.process import EdgeProcess

# If there are more unstable families than the maximum, only a subset is perturbed.
_MAX_PERTURBED_FAMILIES, _SUBSET_SIZE = 12, 8


class ConnectionsSection(Section):
    """The limits of the flow from perturbed points of the unstable families."""

    process: EdgeProcess
    template = "game/connections.html"
    file_titles: ClassVar[dict[str, str]] = {"connections": "The connections"}

    def run_trials(self, analysis: Findings, options: TrialOptions) -> Results:
        census, omissions = analysis.census, analysis.omissions
        if census is None or census.only_stable:
            omissions["connections"] = "So the ODE was not integrated from those equilibria either."
            return {}
        families = unstable = [family for family in census if not family.stable]
        if len(unstable) > _MAX_PERTURBED_FAMILIES:
            families = cost_model.select_evenly(unstable, _SUBSET_SIZE)
            omissions["connections"] = (
                f"The ODE was integrated from {len(families)} of the {len(unstable):,} unstable "
                "classes, spread over the range of H."
            )
        samples = cost_model.choose_perturbation_count(self.process, len(families))
        game = self.process.source
        return {"connections": ode.connections(game, families, samples=samples, rng=analysis.seed)}

    def export_data(self, analysis: Findings) -> dict[str, Any]:
        if not (connections := analysis.connections):
            return {}
        edges = connections.table().records()
        return {"connections": {"evidence": connections.evidence, "edges": edges}}

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        from mfode.analysis.report.markup import can_draw_graphs

        connections = analysis.connections
        if connections and connections.edges and can_draw_graphs(self.process.source):
            yield "connections", plots.connection_diagram(connections)

    def build_tables(self, analysis: Findings) -> Iterator[tuple[str, Table]]:
        if analysis.connections and analysis.connections.families:
            yield "connections", analysis.connections.table()

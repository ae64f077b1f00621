"""The section on the stable graphs of a network, beside the limit graphs of its runs."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from mfode import plots
from mfode.analysis.findings import Findings
from mfode.analysis.section import Results, Section, record_omission
from mfode.analysis.sections.network import build_network_context
from mfode.base.formatting import format_count_in_prose, format_quantity
from mfode.base.table import Table
from mfode.equilibrium import equilibria, stable_graphs
from mfode.networks.class_search import list_few_classes
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.outcomes import Outcome
from mfode.process import NetworkEdgeProcess

_MAX_FAMILIES_SHOWN, _MAX_STAR_COUNTS_SHOWN = 12, 20


class StableGraphSection(Section):
    """The stable graphs: counted by their stars, and listed up to automorphism if they are few."""

    process: NetworkEdgeProcess
    template = "network/equilibria.html"
    file_titles: ClassVar[dict[str, str]] = {
        "equilibria": "The stable families of equilibria",
        "stable-graphs": "The stable graphs, counted by their stars",
    }

    def compute_theory(self, analysis: Findings) -> Results:
        results: Results = {}
        message = "The graph is too large for its stable graphs to be counted."
        with record_omission(analysis.omissions, "stable_graphs", message):
            graphs = stable_graphs(self.process)
            graphs.table()  # raises LimitError here, and not while the page is rendered
            results["stable_graphs"] = graphs
        if list_few_classes(self.process.network) is None:
            analysis.omissions["equilibria"] = (
                "The classes of stable graphs are not listed, since a report lists them only for "
                "a small graph that has few." + " Try mfode equilibria --stable." * bool(results)
            )
            return results
        return results | {"census": equilibria(self.process, stable=True)}

    def summarise_theory(self, analysis: Findings) -> dict[str, str]:
        graphs, census = analysis.stable_graphs, analysis.census
        sentences = [
            "An equilibrium is a rest point of the ODE. One that uses every vertex is stable if "
            "and only if its edges form disjoint stars, and those edges are then a stable graph."
        ]
        if graphs is not None:
            classes = "" if census is None else format_quantity(len(census), "class", "classes")
            sentences.append(
                f"The number of stable graphs is {format_count_in_prose(graphs.count)}"
                + f", in {classes} up to automorphism" * bool(census)
                + "."
            )
        if not get_coloured_graph(self.process.network).has_constant_w:
            sentences.append(
                "Since the edges differ in value, runs may also leave vertices unused."
            )
        return {"Equilibria": " ".join(sentences)}

    def export_data(self, analysis: Findings) -> dict[str, Any]:
        graphs, census = analysis.stable_graphs, analysis.census
        data = {} if census is None else {"equilibria": census.to_dict()}
        if graphs is not None:
            data["stable_graphs"] = {
                "classes": None if census is None else len(census),
                "labelled": graphs.count,
                "by_stars": {str(stars): count for stars, count in graphs.table().rows},
            }
        return data

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        if analysis.census is not None and analysis.census.rows:
            yield "equilibria", plots.atlas(analysis.census, most=_MAX_FAMILIES_SHOWN)

    def build_tables(self, analysis: Findings) -> Iterator[tuple[str, Table]]:
        if analysis.census is not None and analysis.census.rows:
            yield "equilibria", analysis.census.table(spectra=True)
        if analysis.stable_graphs is not None and analysis.stable_graphs.count:
            yield "stable-graphs", analysis.stable_graphs.table()

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        return build_network_context(self.process) | {
            "family_rows": self._list_family_rows(analysis),
            "star_rows": self._list_star_rows(analysis),
            "has_constant_w": get_coloured_graph(self.process.network).has_constant_w,
        }

    def _list_family_rows(self, analysis: Findings) -> list[tuple[Any, Outcome | None]]:
        """Return the families that most runs reached, in the order of the census."""
        families, outcomes = (
            () if analysis.census is None else analysis.census.rows,
            analysis.outcomes,
        )
        rows = [(f, None if outcomes is None else outcomes.of(f.graph)) for f in families]
        shown = sorted(rows, key=lambda row: -row[1].count if row[1] else 0)[:_MAX_FAMILIES_SHOWN]
        return [row for row in rows if row in shown]

    def _list_star_rows(self, analysis: Findings) -> Sequence[tuple[int, int, Any]]:
        """Return numbers of stars, each with its stable graphs and the runs that reached one."""
        if analysis.stable_graphs is None:
            return []
        counts = analysis.stable_graphs.table().rows
        if analysis.runs is None:
            return [(stars, count, None) for stars, count in counts][:_MAX_STAR_COUNTS_SHOWN]
        outcomes = analysis.runs.outcomes(by="graph")
        stable: list[Any] = [
            g for g in outcomes.members if g.H is not None and not g.unused_vertices
        ]
        rows = [
            (stars, count, outcomes.union("", (g for g in stable if g.star_count == stars)))
            for stars, count in counts
        ]
        shown = sorted(rows, key=lambda row: -row[2].count)[:_MAX_STAR_COUNTS_SHOWN]
        return [row for row in rows if row in shown]

"""The sections that specify the game or the model in full."""

from collections.abc import Iterator
from typing import Any, ClassVar

from mfode import plots
from mfode.analysis.findings import Findings
from mfode.analysis.section import Section
from mfode.model.lookups import list_lookups
from mfode.process import EdgeProcess


class ModelSection(Section):
    """The moves, the payoffs and the initial weights of a model."""

    template = "model/specification.html"
    file_titles: ClassVar[dict[str, str]] = {"model": "The moves of a round"}

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        yield "model", plots.model_diagram(self.process.source)

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        from mfode.analysis.report.model_markup import build_grids

        model = self.process.model
        return {"grids": list(build_grids(model)), "lookups": list_lookups(model)}


class GraphSection(ModelSection):
    """The graph of a network or a population, besides its moves."""

    file_titles: ClassVar[dict[str, str]] = ModelSection.file_titles | {"graph": "The graph"}

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        yield "graph", plots.network_graph(self.process)
        yield from super().draw_figures(analysis)


class GameSection(Section):
    """The prior, the rewards and the initial weights of the paper's game."""

    process: EdgeProcess
    template = "game/specification.html"

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        from mfode.analysis.report.markup import build_game_context

        return build_game_context(self.process.source)

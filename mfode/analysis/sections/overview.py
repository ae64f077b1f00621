"""The two sections that present the summary on the page."""

from typing import Any

from mfode.analysis.descriptions import describe_round, describe_source
from mfode.analysis.findings import Findings
from mfode.analysis.section import Section
from mfode.process import EdgeProcess


class AbstractSection(Section):
    """The title, the game, and every section's paragraphs on the trials."""

    template = "abstract.html"

    def summarise_trials(self, analysis: Findings) -> dict[str, str]:
        learning = f"The players learn by the rule {analysis.rule}."
        if analysis.rule.is_papers:
            learning = "The players learn by reinforcement: rewarded options become more probable."
        return {"Game": f"{describe_round(self.process)} {learning}"}

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        return {"title": describe_source(self.process)}


class GameAbstractSection(AbstractSection):
    """The abstract of the paper's game, whose parameters go in a subtitle."""

    process: EdgeProcess

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        return {"title": f"{self.process.source.size} game"}


class TheoryOverviewSection(Section):
    """Every section's paragraphs on the theory, and the omissions."""

    template = "theory_overview.html"

"""The section on the number of options that each choice with invention has invented."""

from collections.abc import Iterator
from typing import Any

from mfode import plots
from mfode.analysis.findings import Findings
from mfode.analysis.section import Section
from mfode.base.formatting import format_quantity
from mfode.model.model import list_inventing_choices
from mfode.process.invention import OPTION_COUNT_PREFIX


class InventionSection(Section):
    """The final numbers of options, and their curves. Without invention it contributes nothing."""

    template = "model/invention.html"

    @property
    def file_titles(self) -> dict[str, str]:  # type: ignore[override]
        return {stem: f"The options invented for {name}" for name, stem in self._stems.items()}

    def summarise_trials(self, analysis: Findings) -> dict[str, str]:
        sentences = []
        for name, counts in analysis.runs.option_counts.items() if analysis.runs else ():
            low, high = int(counts.min()), int(counts.max())
            amount = f"{counts.mean():.4g} options on average, from {low:,} to {high:,}"
            amount = amount if low < high else format_quantity(low, "option")
            sentences.append(f"By the end, “{name}” had invented {amount}.")
        return {"Invention": " ".join(sentences)}

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        if analysis.sample is not None:
            for name, stem in self._stems.items():
                yield stem, plots.run_curves(analysis.sample, OPTION_COUNT_PREFIX + name)

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        return {"stems": self._stems, "prefix": OPTION_COUNT_PREFIX}

    @property
    def _stems(self) -> dict[str, str]:
        """The stem of each figure, by choice. Names that differ in case would be one file."""
        names = [choice.name for choice in list_inventing_choices(self.process.model)]
        return {
            name: "options" + f"-{number}" * (len(names) > 1)
            for number, name in enumerate(names, 1)
        }

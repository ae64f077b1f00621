"""The section on the runs' score: its final mean, and its learning curve."""

from collections.abc import Iterator
from typing import Any, ClassVar

from mfode import urn
from mfode.analysis import cost_model
from mfode.analysis.findings import Findings
from mfode.analysis.section import Results, Section, TrialOptions
from mfode.base.table import Table

_MIN_PLOTTED_ROUNDS = 10


class LearningSection(Section):
    """The score, and a sample of the runs that is simulated again with a record."""

    template = "learning.html"
    file_titles: ClassVar[dict[str, str]] = {
        "learning": "The learning curve",
        "means": "Means over the runs",
    }
    # The subject of the page's sentence on the baseline.
    baseline_players: ClassVar[str] = "Players who ignored their observations"

    def run_trials(self, analysis: Findings, options: TrialOptions) -> Results:
        runs = analysis.runs
        if runs is None or runs.rounds < _MIN_PLOTTED_ROUNDS:
            return {}
        recorded_rounds = urn.log_spaced(runs.rounds)
        sample = urn.simulate(
            self.process,
            runs.rounds,
            cost_model.choose_sample_size(self.process, len(runs), len(recorded_rounds)),
            rng=runs.seed,
            record=recorded_rounds,
            progress=options.progress,
        )
        return {"sample": sample}

    def summarise_trials(self, analysis: Findings) -> dict[str, str]:
        score, runs, sentences = analysis.score, analysis.runs, []
        if runs is not None:
            mean = score.format_value(runs.measure(score.measure).mean())
            sentences.append(
                f"By the end, the receiver guessed correctly in {mean} of rounds, on average."
                if score.name == "success"
                else f"By the end, the payoff of a round was {mean}, on average."
            )
            sentences += [
                f"The player of “{choice.name}” has a payoff of its own, which was "
                f"{score.format_value(runs.expected_payoffs[choice.name].mean())}."
                for choice in runs.model.choices
                if choice.payoff is not None
            ]
        if score.baseline is not None and score.maximum is not None:
            sentences.append(
                f"Ignoring the signal would score {score.format_value(score.baseline)} at best, "
                f"and the best use of it scores {score.format_value(score.maximum)}."
            )
        elif score.baseline is not None:
            sentences.insert(
                1,
                "If the players ignored their observations, the payoff would be "
                f"{score.format_value(score.baseline)} at best.",
            )
        return {"Score": " ".join(sentences)}

    def export_data(self, analysis: Findings) -> dict[str, Any]:
        return {"baseline": {"measure": analysis.score.measure, "value": analysis.score.baseline}}

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        from mfode.analysis.report.figures import draw_learning_curve

        if analysis.sample is not None:
            yield "learning", draw_learning_curve(analysis.sample, analysis.score)

    def build_tables(self, analysis: Findings) -> Iterator[tuple[str, Table]]:
        if analysis.runs is not None:
            yield "means", analysis.runs.summary()

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        return {"baseline_players": self.baseline_players}


class GameLearningSection(LearningSection):
    """The score in the paper's game, where only the receiver sees a signal."""

    baseline_players = "A receiver who ignored the signal"

"""The sections that simulate the runs and classify their outcomes."""

import itertools
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any, ClassVar

import numpy as np

from mfode import plots, urn
from mfode.analysis import cost_model
from mfode.analysis.descriptions import describe_signalling_limits
from mfode.analysis.findings import Findings
from mfode.analysis.formatting import format_interval, format_share, wrap_text
from mfode.analysis.outcome_groups import MAX_GRAPH_ROWS, MAX_ROWS, merge_by_category
from mfode.analysis.section import Results, Section, TrialOptions, record_omission
from mfode.base.formatting import (
    format_percentage,
    format_quantity,
    format_round_count,
    truncate_middle,
)
from mfode.base.table import Table
from mfode.graphs.greedy_policy import find_modal_options, list_draw_conditions
from mfode.graphs.policy_labels import (
    NO_SIGNALLING,
    PARTIAL_POOLING,
    POOLING,
    SEPARATING,
    SIGNALLING_SYSTEM,
)
from mfode.model.contraction import contract_tables
from mfode.model.payoffs import Payoff
from mfode.outcomes import Outcome, Outcomes, compare
from mfode.outcomes.regret import NEAR_EQUILIBRIUM
from mfode.outcomes.shares import format_nearness
from mfode.process import EdgeProcess

# Functions that format one cell for an outcome, by the heading of their column.
Columns = dict[str, Callable[[Outcome], str]]

_LABEL_WIDTH, _MAX_LABEL_LENGTH = 48, 120
_MIN_PURE_PROBABILITY = 0.99

_LIMIT_DEFINITIONS = {
    SIGNALLING_SYSTEM: "a signalling system, where the signal always reveals the state",
    PARTIAL_POOLING: "partial pooling, where the signal distinguishes only some states",
    POOLING: "pooling, where the signal distinguishes no states",
}
_PROFILE_DEFINITIONS = {
    SIGNALLING_SYSTEM: "a signalling system, where each state leads to the best act for it",
    SEPARATING: "a separating profile, where each state has its own act, not always the best",
    PARTIAL_POOLING: "partial pooling, where some states lead to the same act",
    POOLING: "pooling, where all states lead to the same act",
    NO_SIGNALLING: "no signalling, where the acts vary with the state but the signals do not",
}


class OutcomesSection(Section, ABC):
    """The runs, and the share of them in each class."""

    file_titles: ClassVar[dict[str, str]] = {"limits": "The outcomes of the runs"}
    summary_heading: ClassVar[str]
    label_heading: ClassVar[str]
    max_page_rows: ClassVar[int]

    @abstractmethod
    def describe_outcomes(self, analysis: Findings, outcomes: Outcomes) -> list[str]:
        """Return the sentences of the summary on `outcomes`."""

    @abstractmethod
    def describe_columns(self, analysis: Findings) -> list[str]:
        """Return sentences that define the terms of the terminal's table."""

    def list_recorded_rounds(self, rounds: int) -> list[int] | None:
        """Return the rounds at which to record every run, if any."""
        return None

    def build_columns(self, analysis: Findings) -> Columns:
        """Return the columns that follow the share and its interval."""
        return {analysis.score.name: partial(_format_mean_score, analysis)}

    def run_trials(self, analysis: Findings, options: TrialOptions) -> Results:
        rounds, omissions = analysis.rounds, analysis.omissions
        run_count = options.run_count or cost_model.choose_run_count(self.process, rounds)
        if not run_count:
            omissions["simulation"] = (
                "The urn was not simulated, since even a few runs are likely to take minutes. "
                "Ask for fewer --rounds, or give --runs to simulate it anyway."
            )
            return {}
        omit = record_omission(omissions, "simulation", "The urn was not simulated: {cause}.")
        # A model with invention has no theory to report, so reaching its capacity stays an error.
        with nullcontext() if self.process.model.has_invention else omit:
            runs = urn.simulate(
                self.process,
                rounds,
                run_count,
                rng=analysis.seed,
                record=self.list_recorded_rounds(rounds),
                progress=options.progress,
            )
            return {"runs": runs, "outcomes": runs.outcomes()}
        return {}

    def summarise_trials(self, analysis: Findings) -> dict[str, str]:
        if analysis.outcomes is None:
            return {}
        sentences = self.describe_outcomes(analysis, analysis.outcomes)
        sentences += describe_signalling_limits(self.process)
        return {"Runs": _describe_nearness(analysis), self.summary_heading: " ".join(sentences)}

    def format_terminal_blocks(self, analysis: Findings) -> list[str]:
        if analysis.outcomes is None:
            return []
        legend = self.describe_columns(analysis)
        legend.append("The last column is the mean final score of those runs.")
        if analysis.endings.grouped:
            legend.append("Most outcomes are rare, so similar ones are grouped.")
        return [self._format_table(analysis), wrap_text(" ".join(legend))]

    def export_data(self, analysis: Findings) -> dict[str, Any]:
        near = analysis.near_equilibrium
        return {
            "near_equilibrium": near and format_nearness(near),
            "simulation": None if analysis.runs is None else analysis.runs.to_dict(),
        }

    def build_tables(self, analysis: Findings) -> Iterator[tuple[str, Table]]:
        if analysis.outcomes is not None:
            yield "limits", analysis.outcomes.table()

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        comparison = None
        if analysis.outcomes is not None:
            comparison = compare(analysis.endings.sources[:1], self.max_page_rows)
        return {"comparison": comparison, "columns": self.build_columns(analysis)}

    def _format_table(self, analysis: Findings) -> str:
        columns: Columns = {"runs": format_share, "95% interval": format_interval}
        columns |= self.build_columns(analysis)
        rows = [[self.label_heading, *columns]]
        comparison = compare(analysis.endings.sources[:1], MAX_ROWS)
        labels = comparison.format_labels(lambda label: truncate_middle(label, _MAX_LABEL_LENGTH))
        for row, label in zip(comparison.rows, labels, strict=True):
            first_line, *later_lines = textwrap.wrap(
                label, _LABEL_WIDTH, subsequent_indent="  ", break_on_hyphens=False
            )
            (outcome,) = row.outcomes
            rows.append([first_line, *(format_cell(outcome) for format_cell in columns.values())])
            rows += [[line] + [""] * len(columns) for line in later_lines]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join(
            "  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for label, *cells in rows
        )


class SnapshotSection(OutcomesSection):
    """The runs of any process, by their modal strategy profile in the last round."""

    template = "model/outcomes.html"
    summary_heading = "Snapshot"
    label_heading = "modal strategy profile"
    max_page_rows = MAX_ROWS

    def list_recorded_rounds(self, rounds: int) -> list[int]:
        # A snapshot is no forecast, so the report counts the runs whose class changed lately.
        return [rounds // 10, rounds]

    def build_columns(self, analysis: Findings) -> Columns:
        nearness: Columns = {"near eq.": partial(_format_near_share, analysis)}
        return (nearness if analysis.near_equilibrium else {}) | super().build_columns(analysis)

    def describe_columns(self, analysis: Findings) -> list[str]:
        sentences = ["The interval is for the probability of each profile."]
        if analysis.near_equilibrium:
            sentences.append(
                "“Near eq.” is the share of its runs that are near a Nash equilibrium."
            )
        return sentences

    def describe_outcomes(self, analysis: Findings, outcomes: Outcomes) -> list[str]:
        runs = analysis.runs
        assert runs is not None
        profiles = {
            _PROFILE_DEFINITIONS[name]: outcome
            for name, outcome in merge_by_category(outcomes).items()
        }
        if not profiles:
            most_frequent = max(outcomes, key=lambda outcome: outcome.count)
            profiles = {f"“{most_frequent.label}”": most_frequent}
        sentences = [
            "What follows is a snapshot of the last round, not a forecast of longer runs. "
            "A run's modal strategy profile has every player take its most probable option."
        ]
        opening = "In that profile, {} of the runs show"
        for description, outcome in profiles.items():
            sentences.append(f"{opening.format(format_share(outcome))} {description}.")
            opening = "Another {} show"
            if analysis.near_equilibrium is None:
                continue
            if (near_count := _count_near_equilibrium(analysis, outcome)) < 0.9 * outcome.count:
                amount = format_percentage(near_count / outcome.count) if near_count else "none"
                verb = "are" if near_count else "is"
                sentences.append(f"Of those, {amount} {verb} near an equilibrium.")
        if (probability := _compute_modal_probability(runs)) < _MIN_PURE_PROBABILITY:
            sentences.append(
                f"Strategies are still mixed: in {format_percentage(1 - probability)} of rounds, a "
                "player deviates from its most probable option."
            )
        if outcomes.changed is not None and len(outcomes.changed):
            sentences.append(
                "Profiles were still changing: "
                f"{format_percentage(len(outcomes.changed) / len(runs))} of the runs ended with a "
                "different one than they had after a tenth of the rounds."
            )
        return sentences

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        if analysis.outcomes is not None:
            yield "limits", plots.limit_law(analysis.endings.sources[0], most=MAX_ROWS)


class LimitGraphSection(OutcomesSection):
    """The runs of the paper's game, by the forecast of their limit graph."""

    process: EdgeProcess
    template = "game/outcomes.html"
    summary_heading = "Outcomes"
    label_heading = "outcome"
    max_page_rows = MAX_GRAPH_ROWS

    def describe_columns(self, analysis: Findings) -> list[str]:
        sentences = ["The interval allows that the unsettled runs may yet reach any outcome."]
        if not analysis.endings.grouped:
            sentences.append(
                "A synonym is a state with several signals, and a bottleneck is a signal that "
                "several states share."
            )
        return sentences

    def describe_outcomes(self, analysis: Findings, outcomes: Outcomes) -> list[str]:
        categories = merge_by_category(outcomes)
        if not categories:
            return ["No run had settled into a fixed set of signals for each state."]
        first, *others = (
            f"{format_share(outcome)} settled into {_LIMIT_DEFINITIONS[name]}."
            for name, outcome in categories.items()
        )
        sentences = [f"Of all the runs, {first}", *(f"Another {clause}" for clause in others)]
        if outcomes.unsettled.count:
            sentences.append(f"The other {format_share(outcomes.unsettled)} had not yet settled.")
        return sentences

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        from mfode.analysis.report.markup import build_game_context

        return super().build_context(analysis) | build_game_context(self.process.source)


def find_median_run(runs: urn.Runs) -> int:
    """Return the index of the run with the median expected payoff."""
    return int(runs.expected_payoff.argsort(stable=True)[len(runs) // 2])


def _describe_nearness(analysis: Findings) -> str:
    runs, near = analysis.runs, analysis.near_equilibrium
    assert runs is not None
    definition = "A run is one simulated history of learning."
    sample = f"{format_quantity(len(runs), 'run')} of {format_round_count(runs.rounds)}"
    if near is None:
        return f"{definition} This report has {sample}."
    partial_amount = f"only {format_share(near)}" if near.share < 0.5 else format_share(near)
    amount = {0: "none", len(runs): "all"}.get(near.count, partial_amount)
    return (
        f"{definition} Of {sample}, {amount} ended near a Nash equilibrium, which means that "
        f"{NEAR_EQUILIBRIUM}."
    )


def _compute_modal_probability(runs: urn.Runs) -> float:
    """Return the mean probability of a round in which every draw is modal or is discarded."""
    model, strategies = runs.model, runs.state.strategies
    is_modal = find_modal_options(model, strategies)
    modal = {name: np.where(is_modal[name], strategy, 0.0) for name, strategy in strategies.items()}
    indicators = [
        (choice.name, condition.factors[0])
        for choice in model.choices
        for condition in list_draw_conditions(model, choice)
    ]
    probability = 0.0
    # The values of the indicators partition the rounds by the draws that they discard.
    for values in itertools.product((False, True), repeat=len(indicators)):
        discarded, factors = {name for name, _ in indicators}, []
        for (name, table), is_true in zip(indicators, values, strict=True):
            factors.append(table if is_true else table.map(lambda value: 1 - value))
            discarded -= {name} if is_true else set()
        masked = modal | {name: strategies[name] for name in discarded}
        event = Payoff(tuple(factors)) if factors else None
        probability += float(contract_tables(model, masked, (), event).mean())
    return probability


def _count_near_equilibrium(analysis: Findings, outcome: Outcome) -> int:
    assert analysis.near_equilibrium is not None
    return int(np.isin(outcome.members, analysis.near_equilibrium.members).sum())


def _format_near_share(analysis: Findings, outcome: Outcome) -> str:
    near_count = _count_near_equilibrium(analysis, outcome)
    return format_percentage(near_count / outcome.count, 0) if outcome.count else ""


def _format_mean_score(analysis: Findings, outcome: Outcome) -> str:
    assert analysis.runs is not None
    scores = analysis.runs.measure(analysis.score.measure)[outcome.members]
    return analysis.score.format_value(scores.mean()) if outcome.count else ""

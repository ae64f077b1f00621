"""The sections that integrate the mean-field ODE from the weights of the runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mfode import fields, ode, plots, urn
from mfode.analysis import cost_model
from mfode.analysis.findings import Findings
from mfode.analysis.outcome_groups import MAX_GRAPH_ROWS, MAX_ROWS
from mfode.analysis.section import Results, Section, TrialOptions, record_omission
from mfode.base.formatting import format_round_count
from mfode.base.table import Table
from mfode.errors import InputError
from mfode.outcomes import compare
from mfode.process import EdgeProcess

_MAX_FOLLOWED_RUNS = 6
# The ODE starts once the runs have made this fraction of their rise in the potential. Any
# earlier, noise dominates the drift; any later, little of the rise remains.
_HANDOVER_RISE_FRACTION = 0.4
_INVENTION_CAUSE = "invention adds weights during a run, and an ODE has a fixed set of coordinates"


class OdeSection(Section, ABC):
    """The flow beside a few runs, and the basins beside the outcomes of all the runs."""

    file_titles: ClassVar[dict[str, str]] = {
        "flow": "Runs compared with the ODE",
        "basins": "The limits of the ODE",
    }
    # The measure of a run that the flow's H is compared with.
    potential_measure: ClassVar[str]
    max_page_rows: ClassVar[int]

    @abstractmethod
    def get_starts(self, analysis: Findings, urns: urn.Runs | urn.Record, *index: Any) -> Any:
        """Return the weights of `urns` at `index`, as initial points of the ODE."""

    def select_flow_rounds(self, analysis: Findings, elapsed_rounds: np.ndarray) -> np.ndarray:
        """Return those of the `elapsed_rounds` since the handover that the flow can reach."""
        return elapsed_rounds

    def select_followed_runs(self, sample: urn.Runs) -> urn.Runs:
        """Return a few runs of `sample`, evenly spaced in the order of their final potential."""
        order = sample.measure(self.potential_measure).argsort(stable=True).tolist()
        selected = cost_model.select_evenly(order, _MAX_FOLLOWED_RUNS)
        return sample[np.isin(np.arange(len(sample)), selected)]

    def run_trials(self, analysis: Findings, options: TrialOptions) -> Results:
        sample, flow = analysis.sample, None
        # Runs that are too short to record give their final weights to the ODE.
        handover = None if analysis.runs is None else analysis.runs.rounds
        if sample is not None and sample.record is not None:
            index = self._find_handover_index(sample.record)
            handover = int(sample.record.rounds[index])
            flow = self._integrate_flow(analysis, sample, index)
        basins = self._estimate_basins(analysis, handover, options.progress)
        return {"handover": handover, "flow": flow, "basins": basins}

    def export_data(self, analysis: Findings) -> dict[str, Any]:
        if not (basins := analysis.basins):
            return {}
        data = {
            "starts": basins.settled.size,
            "origin": basins.origin,
            "confidence": basins.confidence,
            "shares": basins.table().records(),
        }
        return {"basins": data}

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        if analysis.sample is not None and analysis.flow is not None:
            runs = self.select_followed_runs(analysis.sample)
            yield "flow", plots.run_curves(runs, self.potential_measure, flow=analysis.flow)

    def build_tables(self, analysis: Findings) -> Iterator[tuple[str, Table]]:
        if analysis.basins:
            yield "basins", analysis.basins.table()

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        sources = analysis.endings.sources
        return {"comparison": compare(sources, self.max_page_rows) if analysis.basins else None}

    def _find_handover_index(self, record: urn.Record) -> int:
        potential = record.measure(self.potential_measure)
        rise = np.abs(potential - potential[:, :1]).mean(axis=0)
        return int(np.argmax(rise[:-1] >= _HANDOVER_RISE_FRACTION * rise[-1]))

    def _integrate_flow(self, analysis: Findings, sample: urn.Runs, index: int) -> Any:
        """Integrate from record `index` of a few runs, with time counted in their rounds."""
        if not cost_model.can_integrate_flow(self.process):
            message = "The ODE was not integrated from the runs, which is slow at this size."
            analysis.omissions["flow"] = message
            return None
        record = self.select_followed_runs(sample).record
        assert record is not None
        first_round = record.rounds[index]
        elapsed_rounds = self.select_flow_rounds(analysis, record.rounds[index:] - first_round)
        starts = self.get_starts(analysis, record, slice(None), index)
        message = "The ODE was not integrated from the runs: {cause}."
        with record_omission(analysis.omissions, "flow", message):
            if len(elapsed_rounds) > 1:
                flow = ode.flow(self.process, starts, rounds=elapsed_rounds)
                return replace(flow, rounds=flow.rounds + first_round)
        return None

    def _estimate_basins(self, analysis: Findings, handover: int | None, progress: bool) -> Any:
        """Estimate the basins from the runs' weights at `handover`, or else from uniform starts."""
        process, runs, seed = self.process, analysis.runs, analysis.seed
        message = "The ODE's basins of attraction were not estimated, which is slow at this size."
        if not (start_count := cost_model.choose_start_count(process)):
            analysis.omissions["basins"] = message
            return None
        with record_omission(analysis.omissions, "basins", message):
            if runs is None or handover is None:
                basins = ode.basins(process, start_count, rng=seed)
            else:
                run_count = min(start_count, len(runs))
                # Another method than that of the runs would be one more kernel to compile.
                method = "step" if cost_model.is_stepped(process, runs.rounds) else "leap"
                early_runs = urn.simulate(
                    process, handover, run_count, rng=seed, method=method, progress=progress
                )
                basins = ode.basins(process, self.get_starts(analysis, early_runs))
                origin = f"from the urn after {format_round_count(handover)}"
                basins = replace(basins, seed=seed, origin=origin)
            basins.outcomes()  # raises LimitError here, and not while the page is rendered
            return basins
        return None


class ModelOdeSection(OdeSection):
    """The ODE that is derived from the rule, if the rule has one."""

    template = "model/ode.html"
    potential_measure = "expected_payoff"
    max_page_rows = MAX_ROWS

    def compute_theory(self, analysis: Findings) -> Results:
        try:
            return {"mean_field": fields.mean_field(self.process.model, self.process.rule)}
        except InputError as error:
            # The error for invention ends with a remedy, which is not for the reader of a report.
            cause = _INVENTION_CAUSE if self.process.model.has_invention else error
            analysis.omissions["mean_field"] = f"The ODE and its proofs are omitted, since {cause}."
            return {}

    def run_trials(self, analysis: Findings, options: TrialOptions) -> Results:
        return {} if analysis.mean_field is None else super().run_trials(analysis, options)

    def get_starts(self, analysis: Findings, urns: urn.Runs | urn.Record, *index: Any) -> Any:
        assert analysis.mean_field is not None
        scale = analysis.mean_field.time.weight_scale
        return {name: scale * weights.values[index] for name, weights in urns.urns.items()}

    def select_flow_rounds(self, analysis: Findings, elapsed_rounds: np.ndarray) -> np.ndarray:
        assert analysis.mean_field is not None
        time = analysis.mean_field.time
        if time.kind == "growth":
            return elapsed_rounds
        return elapsed_rounds[elapsed_rounds * float(time.rate) <= cost_model.MAX_FLOW_TIME]

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        from mfode.analysis.report.model_markup import format_payoff_latex

        field = analysis.mean_field
        definitions = field and field.definitions() | {"H": format_payoff_latex(self.process.model)}
        return super().build_context(analysis) | {"definitions": definitions}


class GameOdeSection(OdeSection):
    """The paper's ODE on the simplex of edge weights."""

    process: EdgeProcess
    template = "game/ode.html"
    file_titles: ClassVar[dict[str, str]] = OdeSection.file_titles | {
        "runs": "The potential along runs"
    }
    potential_measure = "H"
    max_page_rows = MAX_GRAPH_ROWS

    def get_starts(self, analysis: Findings, urns: urn.Runs | urn.Record, *index: Any) -> Any:
        return urns.weights[index]

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        from mfode.analysis.report.markup import can_draw_graphs

        yield from super().draw_figures(analysis)
        sample, outcomes = analysis.sample, analysis.outcomes
        if not can_draw_graphs(self.process.source):
            if sample is not None:
                yield "runs", plots.run_curves(sample)
            return
        if sample is not None:
            yield "runs", plots.run_paths(sample, outcomes=outcomes)
        if analysis.basins and not analysis.endings.grouped:
            yield "limits", plots.basin_shares(analysis.basins, outcomes=outcomes, most=MAX_ROWS)

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        from mfode.analysis.report.markup import build_game_context

        return super().build_context(analysis) | build_game_context(self.process.source)

"""The result of `simulate`."""

import html
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mfode.base.attributes import convert_property_errors
from mfode.base.files.atomic_write import PathLike
from mfode.base.files.checkpoint import Checkpoint
from mfode.base.formatting import format_count, format_interval_name, format_round_count
from mfode.base.netcdf import write_netcdf
from mfode.base.numbers import to_count
from mfode.base.table import Table
from mfode.errors import InputError
from mfode.outcomes import Outcomes
from mfode.process.measure import is_above, parse_threshold
from mfode.process.measures import ALL_SIGNALS_MEASURE, SIGNAL_INFORMATION_PREFIX
from mfode.process.ranges import compute_payoff_range
from mfode.process.state import Array, Arrays
from mfode.rules.fingerprint import check_same_rule
from mfode.urn.batch import select_recorded_arrays
from mfode.urn.history import History
from mfode.urn.measures.convergence import Convergence, fit_convergence
from mfode.urn.measures.estimates import Estimate, Estimates, estimate_mean, estimate_share
from mfode.urn.measures.first_passage import Passage, compute_passage
from mfode.urn.measures.general import Measures, make_read_only
from mfode.urn.measures.record import Record
from mfode.urn.measures.selection import find_number_gaps, format_run_numbers
from mfode.urn.outcomes import count_outcomes, forecast_limit_graphs
from mfode.urn.request import (
    MAX_ROUNDS,
    RECORDED_PREFIX,
    Recording,
    Request,
    check_request,
    parse_record_rounds,
)
from mfode.urn.scheduling import schedule_runs

if TYPE_CHECKING:
    import xarray

TEST_ROUNDS = 1000
# In larger models nearly every run has a distinct modal strategy profile, so profiles are computed
# only on request.
_MAX_CLASSIFIED_WEIGHTS = 1000
# Relative tolerances, by an array's prefix. Versions that draw the same moves can round the weights
# differently.
_REPLAY_TOLERANCES = {"counts": 0.0, "earned": 0.0, "urns_": 1e-10}


@convert_property_errors
@dataclass(frozen=True, eq=False, repr=False)
class Runs(Measures):
    """Independent runs of a game or a model under one rule. Each measure is ``[run, ...]``.

    Methods that take a `measure` use expected success for a `Game`, and expected payoff for a
    `Model`, unless another is named. ``runs[mask]``, ``runs[10:20]`` and ``runs[[3, 7]]`` are
    `Runs` too.

    Attributes
    ----------
    process, rounds, seed, method
        The settings of the simulation.
    run_numbers : array
        The number of each run, which with the seed fixes its random draws.
    stages : tuple of int
        The `rounds` passed to `simulate`, and then to each `extend`.
    record_rounds : array
        The rounds in `record`.
    rule_identity : str or None
        A digest of the rule's code, used to reject an edited rule.
    """

    rounds: int
    seed: int
    method: str
    stages: tuple[int, ...]
    record_rounds: Array
    rule_identity: str | None

    @cached_property
    def record(self) -> Record | None:
        """The same measures at the recorded rounds, or None if there are none."""
        arrays, rounds = select_recorded_arrays(self.arrays), make_read_only(self.record_rounds)
        if not arrays:
            return None
        return Record(self.process, rounds, arrays=arrays, run_numbers=self.run_numbers)

    @property
    def history(self) -> History | None:
        """Every move of every round, or None if they were not kept."""
        if "history" not in self.arrays:
            return None
        return History.of(self.model, self.arrays["history"], np.asarray(self.run_numbers))

    @property
    def has_limit_graphs(self) -> bool:
        """Whether these are runs of a `Game` or a network under the paper's rule."""
        return "graphs" in self.process.exported_arrays

    @property
    def settled(self) -> Array:
        """Whether each run's limit graph can be inferred yet: a reliable heuristic, not a proof."""
        return self._limit_graphs[0]

    @property
    def graphs(self) -> Array:
        """The limit graphs ``[run, states, signals]`` (Theorem 2.3); empty if unsettled.

        Those of a network are adjacency matrices, ``[run, vertex, vertex]``.
        """
        return self._limit_graphs[1]

    def tested_success(self, rounds: Any = TEST_ROUNDS) -> Array:
        """Return the share of successes in `rounds` further rounds, with learning frozen."""
        round_count = to_count(rounds, "rounds", maximum=MAX_ROUNDS)
        return self._sample_measure(self.expected_success, round_count)

    def mean(self, measure: str | None = None, confidence: float = 0.95) -> Any:
        """Estimate the mean of a measure over the runs, with a confidence interval.

        The interval uses the measure's range, so it allows for rare outcomes that no run reached.
        The result is an `Estimate`, or for ``"signal_information"`` `Estimates`, one per signal.
        """
        if measure == ALL_SIGNALS_MEASURE:
            signals = self.process.signal_names
            return Estimates(
                {name: self.mean(SIGNAL_INFORMATION_PREFIX + name, confidence) for name in signals}
            )
        values = self.measure(measure)
        if self.measure_name(measure).startswith(SIGNAL_INFORMATION_PREFIX):
            values = values[~np.isnan(values)]  # the runs that send the signal
        return estimate_mean(self.process.get_measure(measure), values, confidence)

    def share_above(
        self, threshold: Any, measure: str | None = None, confidence: float = 0.95
    ) -> Estimate:
        """Estimate the share of runs strictly above `threshold`, with Wilson's interval."""
        definition = self.process.get_measure(measure)
        level = parse_threshold(threshold, [definition])
        name = f"share with {definition.title} above {level:.12g}"
        hit_count = int(np.count_nonzero(is_above(self.measure(measure), level)))
        return estimate_share(name, hit_count, len(self), confidence)

    def first_passage(self, threshold: Any, measure: str | None = None) -> Array:
        """Return the first recorded round at which each run is above `threshold`, or infinity."""
        return self.time_to(threshold, measure).times.copy()

    def time_to(
        self,
        threshold: Any,
        measure: str | None = None,
        confidence: float = 0.95,
        *,
        stay: bool = False,
    ) -> Passage:
        """Return the distribution of the first recorded round with a run above `threshold`.

        With `stay`, a run must also be above it at every later recorded round.
        """
        return compute_passage(
            self._require_record("first passage"), threshold, measure, confidence, stay
        )

    def convergence(
        self,
        measure: str | None = None,
        confidence: float = 0.95,
        *,
        limit: Any = None,
        between: tuple[Any, Any] | None = None,
    ) -> Convergence:
        """Fit the exponent a with which a measure nears its limit, like n^(-a) after n rounds.

        Parameters
        ----------
        measure : str, optional
        confidence : float
        limit : number or array, optional
            The limit of all the runs, or of each. Without one, the fit is to the changes from
            one recorded round to the next, which shrink with the same exponent.
        between : (int, int), optional
            The first and last rounds to fit. By default, from a hundredth of the last recorded.
        """
        record = self._require_record("a rate of convergence")
        return fit_convergence(record, measure, confidence, limit, between)

    def outcomes(self, confidence: float = 0.95, *, by: str | None = None) -> Outcomes:
        """Return the share of the runs in each class.

        Parameters
        ----------
        confidence : float
        by : {"class", "graph", "H", "play", "payoff", "family", "convention", "stars"}, optional
            ``"class"`` forecasts each run's limit graph, up to relabelling, and ``"graph"`` keeps
            the labels. Both are for a `Game` under the paper's rule, where ``"class"`` is the
            default. ``"play"`` groups by the current modal strategy profile, for any model and
            rule; with a record, it also counts the runs that changed class recently. ``"family"``
            gives the stable family of the paper's rule that each run is near, if there is one
            payoff. ``"H"`` merges the limit graphs with equal H, and ``"payoff"`` the profiles with
            equal payoff. A model's H is its payoff. ``"convention"`` is the default for a
            population: its current number of conventions, and its share of perfect edges.
            A network has ``"class"``, up to automorphism, ``"graph"``, and ``"stars"``, by their
            number, which is the default where the classes are many. Under another rule than the
            paper's, these three describe the current modal graph.
        """
        outcomes = count_outcomes(self, by, confidence)
        return replace(outcomes, names=self.run_numbers)

    def summary(
        self,
        confidence: float = 0.95,
        *,
        thresholds: Iterable[Any] = (),
        measure: str | None = None,
    ) -> Table:
        """Return the means of the measures, and the shares with `measure` above each threshold."""
        estimates = [self.mean(name, confidence) for name in self._summary_measures]
        estimates += self._estimate_shares(confidence, thresholds, measure)
        rows = [
            (e["name"], e["value"], e["low"], e["high"]) for e in map(Estimate.to_dict, estimates)
        ]
        caption = (
            f"After {format_round_count(self.rounds)}, with {format_interval_name(confidence)}s"
        )
        return Table(("measure", "value", "low", "high"), rows, caption)

    def table(self) -> Table:
        """Return a table with one row for each run, with its measures and its outcome."""
        columns = {"run": self.run_numbers}
        columns |= {"successes": self.successes} if "counts" in self.arrays else {}
        columns |= {
            self.process.measures[name].title: self.measure(name) for name in self._summary_measures
        }
        if self._shows_outcomes:
            by_run = self.outcomes().by_trial()
            columns[by_run.columns[1]] = np.array([row[1] for row in by_run.rows], dtype=object)
        rows = list(zip(*(column.tolist() for column in columns.values()), strict=True))
        return Table(tuple(columns), rows, format_heading(self))

    def to_dict(
        self,
        confidence: float = 0.95,
        *,
        thresholds: Iterable[Any] = (),
        measure: str | None = None,
    ) -> dict[str, Any]:
        """Return the settings, the `summary` and the outcomes, as JSON data."""
        return {
            **self.process.describe_source(),
            "rule": self.rule.to_dict(),
            "method": self.method,
            "seed": self.seed,
            "runs": len(self),
            "first_run": self.first_run,
            **(
                {"run_numbers": self.run_numbers.tolist()}
                if len(find_number_gaps(self.run_numbers))
                else {}
            ),
            "rounds": self.rounds,
            "stages": list(self.stages),
            "confidence": confidence,
            "means": {
                name: self.mean(name, confidence).to_dict() for name in self._summary_measures
            },
            "shares": [
                estimate.to_dict()
                for estimate in self._estimate_shares(confidence, thresholds, measure)
            ],
            "outcomes": self.outcomes(confidence).to_dict() if self._shows_outcomes else None,
        }

    def extend(
        self,
        rounds: Any,
        *,
        record: Recording = None,
        workers: int | None = None,
        executor: Any = None,
        progress: bool = True,
    ) -> "Runs":
        """Return these runs continued to `rounds` in total. New records follow the old ones.

        The result is reproducible and has the right law, but differs from one longer `simulate`.
        It has no `history`, which `replay` can give.
        """
        return execute_request(
            make_extension_request(self, rounds, record), self, workers, executor, progress
        )

    def replay(self, run: Any, *, record: Recording = None, history: bool = False) -> "Runs":
        """Simulate the run at index `run` again, alone, with any new recording."""
        index = to_count(run, "run", minimum=0)
        if index >= len(self):
            raise InputError(f"there is no run {index}: the indices are 0 to {len(self) - 1}")
        requested_rounds = parse_record_rounds(record, 0, self.rounds)
        replayed: Any = None
        for start, stop in zip((0, *self.stages), self.stages, strict=False):
            stage_rounds = requested_rounds[
                (start <= requested_rounds) & (requested_rounds <= stop)
            ]
            request = self._make_request(
                stop, 1, int(self.run_numbers[index]), start, stage_rounds, history
            )
            replayed = execute_request(request, replayed, 1, None, True)
        if not all(
            np.allclose(values[0], self.arrays[name][index], rtol=tolerance, atol=0)
            for prefix, tolerance in _REPLAY_TOLERANCES.items()
            for name, values in replayed.arrays.items()
            if name.startswith(prefix)
        ):
            raise InputError(
                f"run {index} ends differently when replayed: it was made by another version "
                "of mfode or of the rule, or on another kind of machine"
            )
        return replayed

    def to_xarray(self) -> "xarray.Dataset":
        """Return the runs as a labelled dataset, which is what `save` writes."""
        from mfode.urn.storage import to_dataset

        default_measure = self.measure_name(None)
        derived = {name: getattr(self, name) for name in self.process.exported_arrays}
        derived[default_measure] = self.measure(default_measure)
        if self.record is not None:
            derived[RECORDED_PREFIX + default_measure] = self.record.measure(default_measure)
        return to_dataset(self.__getstate__(), derived)

    def save(self, path: PathLike) -> None:
        """Write the runs atomically to a netCDF file, named ``*.nc``, for `mfode.load`."""
        from mfode.urn.storage import check_runs_path

        check_runs_path(path)
        write_netcdf(self.to_xarray(), path)

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw a measure along the recorded rounds, or else the outcomes."""
        if self.record is None and "measure" not in options:
            return self.outcomes().plot(ax, **options)
        return self._require_record("plotting a measure").plot(ax, **options)

    def __repr__(self) -> str:
        return f"<Runs: {format_heading(self)}>"

    def __str__(self) -> str:
        return "\n\n".join([format_heading(self), *map(str, build_summary_tables(self))])

    def _repr_html_(self) -> str:
        heading = f"<p>{html.escape(format_heading(self))}</p>"
        return heading + "".join(t.to_html() for t in build_summary_tables(self))

    @property
    def _shows_outcomes(self) -> bool:
        is_by_play = self.process.default_grouping == "play"
        return not is_by_play or self.process.entry_count <= _MAX_CLASSIFIED_WEIGHTS

    @property
    def _summary_measures(self) -> list[str]:
        return [name for name, measure in self.process.measures.items() if measure.is_summarized]

    def _sample_measure(self, probabilities: Array, round_count: int = TEST_ROUNDS) -> Array:
        from mfode.urn.sampling.frozen_play import sample_test_successes

        hit_count = sample_test_successes(
            probabilities, round_count, self.seed, self.run_numbers, self.rounds
        )
        return hit_count / round_count

    def _require_record(self, operation_name: str) -> Record:
        if self.record is None:
            raise InputError(f'{operation_name} needs recorded rounds: simulate with record="log"')
        return self.record

    def _estimate_shares(
        self, confidence: float, thresholds: Any, measure: str | None
    ) -> list[Estimate]:
        is_scalar = isinstance(thresholds, str) or not isinstance(thresholds, Iterable)
        levels = [thresholds] if is_scalar else thresholds
        return [self.share_above(level, measure, confidence) for level in levels]

    @cached_property
    def _limit_graphs(self) -> tuple[Array, Array]:
        settled, graphs = forecast_limit_graphs(self.process, self)
        return make_read_only(settled), make_read_only(graphs)

    def _make_request(
        self, stop: Any, runs: int, first_run: int, start: int, record: Recording, history: bool
    ) -> Request:
        request = check_request(
            self.process,
            stop,
            runs,
            rng=self.seed,
            method=self.method,
            record=record,
            history=history,
            first_run=first_run,
            start=start,
        )
        check_same_rule(self.rule, self.rule_identity, "these runs")
        return request


def format_heading(runs: Runs) -> str:
    """Return one line with all the settings that are needed to reproduce `runs`."""
    count = format_run_numbers(runs.run_numbers)
    rounds = " then ".join([*map(format_count, runs.stages[:-1]), format_round_count(runs.rounds)])
    # Even the paper's rule has a minimum weight, which matters under negative payoffs.
    is_plain = runs.rule.is_papers and compute_payoff_range(runs.model)[0] >= 0
    rule = f"method {runs.method}" if is_plain else f"rule {runs.rule}"
    return f"{count} of {rounds}, {runs.game}, {rule}, seed {runs.seed}"


def build_summary_tables(runs: Runs, confidence: float = 0.95, **share_options: Any) -> list[Table]:
    """Return the tables that printing `runs` shows. `share_options` go to `Runs.summary`."""
    outcomes = [runs.outcomes(confidence).short_table()] if runs._shows_outcomes else []
    return [runs.summary(confidence, **share_options), *outcomes]


def make_extension_request(runs: Runs, rounds: Any, record: Recording) -> Request:
    """Return the request to continue `runs` to `rounds` in total."""
    return runs._make_request(rounds, len(runs), runs.first_run, runs.rounds, record, False)


def execute_request(
    request: Request,
    earlier: Runs | None,
    workers: Any,
    executor: Any,
    progress: bool,
    checkpoint: Checkpoint | None = None,
) -> Runs:
    """Simulate `request`, as the next stage of the `earlier` runs if there are any."""
    earlier_arrays = earlier.arrays if earlier else {}
    earlier_rounds = earlier.record_rounds if earlier else np.zeros(0, np.int64)
    request = replace(request, record_rounds=np.setdiff1d(request.record_rounds, earlier_rounds))
    previous_arrays: Arrays = {
        name: array
        for name, array in earlier_arrays.items()
        if not name.startswith((RECORDED_PREFIX, "history"))
    }
    run_numbers = earlier.run_numbers if earlier else request.first_run + np.arange(request.runs)
    arrays = schedule_runs(
        request, run_numbers, previous_arrays, workers, executor, progress, checkpoint
    )
    for name, old in earlier_arrays.items():
        if name.startswith(RECORDED_PREFIX) and not len(request.record_rounds):
            arrays[name] = old
        elif name.startswith((RECORDED_PREFIX, "history")) and name in arrays:
            arrays[name] = np.concatenate([old, arrays[name]], axis=1)
    return Runs(
        request.process,
        request.stop,
        request.seed,
        request.method,
        run_numbers=run_numbers,
        stages=(*(earlier.stages if earlier else ()), request.stop),
        record_rounds=np.concatenate([earlier_rounds, request.record_rounds]),
        rule_identity=request.rule_identity,
        arrays=arrays,
    )

"""The measures of a sweep, and their criteria.

With the priors in descending order π_1 ≥ π_2 ≥ … and k = min(states, signals), the best possible
success is π_1 + … + π_k, and ignoring the signal gives π_1 at best. A run counts as

failure
    if its success is at most π_1 + … + π_k − π_k / 2: halfway from the best to losing a state.
    For n equally likely states that is 1 − 1/(2n). An explicit `threshold` replaces it.
signalling
    if it is no failure.
pooling
    if its success is at most π_1 + π_2 / 2: halfway from ignoring the signal to telling two
    states apart. Under the prior 0.9, 0.1 that is 0.95.

These apply to every rule. For the paper's rule, a run is also perfect, imperfect or unsettled by
its limit graph. The intervals of the first two allow for the unsettled runs.

A model is measured by its payoffs. It has no level of failure but the one that the user gives.
A network or a population also has the shares of `describe_outcome_shares`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import singledispatch
from typing import Any, NamedTuple

from mfode.base.numbers import format_short_fraction, to_fraction
from mfode.errors import InputError
from mfode.model.game import Game
from mfode.process import GameProcess, UrnProcess, make_process
from mfode.process.measure import parse_threshold, resolve_measure_name
from mfode.process.network import NetworkEdgeProcess
from mfode.process.population import PopulationProcess

SUCCESS_SHARES = ("signalling", "failure", "pooling")
LIMIT_SHARES = ("perfect", "imperfect")
GRAPH_SHARES = (*LIMIT_SHARES, "unsettled")
SHARES = SUCCESS_SHARES + GRAPH_SHARES
CONVENTION_SHARES = ("one_convention", "all_edges_perfect")
ESTIMATE_SUFFIXES = ("", "_low", "_high")  # for a measure and its interval's bounds

_FAILURE_LEVEL = "the midpoint between the best possible and losing one state"
_POOLING_LEVEL = "the midpoint between ignoring the signal and telling two states apart"
_MAX_LEVELS_LISTED = 12


class ShareDescription(NamedTuple):
    """A short name of a share for an axis, and its definition in a sentence."""

    long_name: str
    criterion: str


@singledispatch
def describe_outcome_shares(process: UrnProcess) -> dict[str, ShareDescription]:
    """Return the shares of runs that need no threshold, by name."""
    return {}


@describe_outcome_shares.register
def _describe_game_shares(process: GameProcess) -> dict[str, ShareDescription]:
    return _describe_graph_shares("gives every state signals of its own")


@describe_outcome_shares.register
def _describe_network_shares(process: NetworkEdgeProcess) -> dict[str, ShareDescription]:
    return _describe_graph_shares("is a perfect matching")


@describe_outcome_shares.register
def _describe_population_shares(process: PopulationProcess) -> dict[str, ShareDescription]:
    descriptions = (
        ShareDescription(
            "share with one convention",
            "the share of runs in which the agents that have a convention all have the same one",
        ),
        ShareDescription(
            "share perfect on every edge",
            "the share of runs whose modal options give an optimal act on every edge, in every "
            "state",
        ),
    )
    return dict(zip(CONVENTION_SHARES, descriptions, strict=True))


def _describe_graph_shares(perfect_criterion: str) -> dict[str, ShareDescription]:
    criteria = (perfect_criterion, "has been read, and is not perfect", "cannot be read yet")
    return {
        name: ShareDescription(
            f"share {name} by limit graph",
            f"the share of runs whose limit graph {criterion} (the paper's rule only)"
            + "; its interval allows for the unsettled runs" * (name in LIMIT_SHARES),
        )
        for name, criterion in zip(GRAPH_SHARES, criteria, strict=True)
    }


@dataclass(frozen=True)
class Criteria:
    """The measure by which runs are judged, the user's threshold of failure, and the tallies."""

    success: str
    threshold: float | None
    means: tuple[str, ...]
    shares: tuple[str, ...]

    @property
    def measures(self) -> tuple[str, ...]:
        """The names of all tallied measures."""
        return self.means + self.shares

    def failure_threshold(self, game: Game) -> float:
        """Return the success at or below which a run fails."""
        if self.threshold is not None:
            return self.threshold
        top_priors = sorted(game.prior, reverse=True)[: min(game.shape)]
        return float(sum(top_priors) - top_priors[-1] / 2)

    def pooling_threshold(self, game: Game) -> float:
        """Return the success at or below which a run pools."""
        first, second, *_ = [*sorted(game.prior, reverse=True), Fraction(0)]
        return float(first + second / 2)

    def describe(self, measure: str, processes: list[Any]) -> dict[str, str]:
        """Return a short name of `measure` for an axis, and its definition in a sentence."""
        if measure in self.means:
            name = f"mean {processes[0].measures[measure].title}"
            return {"long_name": name, "criterion": f"the {name} over the runs"}
        if measure not in SUCCESS_SHARES:
            descriptions = map(describe_outcome_shares, processes)
            return next(own[measure] for own in descriptions if measure in own)._asdict()
        success = processes[0].measures[self.success].title
        if measure == "pooling":
            compute_threshold, level = self.pooling_threshold, _POOLING_LEVEL
        else:
            compute_threshold, level = self.failure_threshold, _FAILURE_LEVEL
        games = [process.source for process in processes]
        values = list(map(compute_threshold, games))
        if len(set(values)) == 1:
            level = f"{values[0]:.6g}"
        elif (
            len(levels := dict(zip(_label_games(games), values, strict=True))) <= _MAX_LEVELS_LISTED
        ):
            level += f" ({'; '.join(f'{value:.6g} at {label}' for label, value in levels.items())})"
        relation = "above" if measure == "signalling" else "at most"
        return {
            "long_name": f"{measure} rate, by {success}",
            "criterion": f"the share of runs whose {success} is {relation} {level}",
        }


def _label_games(games: list[Game]) -> list[str]:
    """Return what distinguishes each game's thresholds: its size, its prior or both."""
    sizes = [game.size for game in games]
    priors = [
        "the uniform prior"
        if game.has_uniform_prior
        else f"prior {', '.join(map(format_short_fraction, game.prior))}"
        for game in games
    ]
    if len(set(priors)) == 1:
        return sizes
    if len(set(sizes)) == 1:
        return priors
    return [f"{size} with {prior}" for size, prior in zip(sizes, priors, strict=True)]


def list_variable_names(measures: Iterable[str]) -> set[str]:
    """Return the names of the dataset's variables for `measures` and their intervals."""
    return {measure + end for measure in measures for end in ESTIMATE_SUFFIXES}


def list_swept_measures(processes: Sequence[UrnProcess]) -> tuple[str, ...]:
    """Return the measures that all `processes` can tally and any marks with `is_swept`."""
    return tuple(
        name
        for name in _list_shared_measures(processes)
        if any(process.measures[name].is_swept for process in processes)
    )


def _list_shared_measures(processes: Sequence[UrnProcess]) -> list[str]:
    """Return the measures that all `processes` can tally, with the default first.

    A process can tally a measure that is swept, or that has the function of one that is.
    """
    names = list(dict.fromkeys([processes[0].default_measure, *processes[0].measures]))
    for process in processes:
        measures = {
            name: measure for name, measure in process.measures.items() if not measure.is_sampled
        }
        functions = {measure.function for measure in measures.values() if measure.is_swept}
        names = [n for n in names if n in measures and measures[n].function in functions]
    return names


def build_criteria(processes: list[UrnProcess], judged_by: str | None, threshold: Any) -> Criteria:
    """Check the arguments of `sweep` that say how the runs of `processes` are judged."""
    build, *other_builders = {_build_criteria.dispatch(type(process)) for process in processes}
    if other_builders:
        raise InputError(
            "a GameProcess is judged by success and an UrnProcess by payoff: sweep them separately"
        )
    return build(processes[0], processes, judged_by, threshold)


@singledispatch
def _build_criteria(
    first: UrnProcess, processes: list[UrnProcess], judged_by: str | None, threshold: Any
) -> Criteria:
    known_measures, means = _list_shared_measures(processes), list_swept_measures(processes)
    measure_name = resolve_measure_name(
        judged_by or known_measures[0], known_measures, "a sweep of these models has"
    )
    if threshold is None and judged_by is not None:
        raise InputError(
            f"to judge a model's runs by {measure_name}, give a threshold of failure too"
        )
    shares = tuple(dict.fromkeys(n for p in processes for n in describe_outcome_shares(p)))
    if threshold is None:
        return Criteria(measure_name, None, means, shares)
    level = parse_threshold(threshold, (process.measures[measure_name] for process in processes))
    return Criteria(measure_name, level, means, ("failure", *shares))


@_build_criteria.register
def _build_game_criteria(
    first: GameProcess, processes: list[UrnProcess], judged_by: str | None, threshold: Any
) -> Criteria:
    success = resolve_measure_name(judged_by or "expected_success", first.measures)
    if success not in ("expected_success", "cumulative_success"):
        raise InputError(f"runs are judged by expected or cumulative success, not by {judged_by}")
    level = None if threshold is None else float(to_fraction(threshold, "threshold"))
    if level is not None and not 0 <= level < 1:
        raise InputError(f"the threshold is a success rate in [0, 1), not {threshold}")
    return Criteria(success, level, list_swept_measures(processes), SHARES)


def check_criteria_used(measures: Sequence[str], threshold: Any, judged_by: str | None) -> None:
    """Raise `InputError` if `threshold` or `judged_by` is given, and affects none of `measures`."""
    for option, value, affected in (
        ("--threshold (threshold=)", threshold, ("signalling", "failure")),
        ("--judged-by (judged_by=)", judged_by, SUCCESS_SHARES),
    ):
        if value is not None and set(affected).isdisjoint(measures):
            raise InputError(
                f"{option} has no effect on {', '.join(measures)}: remove it, or add the measure "
                "failure"
            )


def parse_measures(names: Any, known_measures: Sequence[str]) -> list[str]:
    """Resolve `names`, one name or a list, to distinct members of `known_measures`."""
    requested_names = [names] if isinstance(names, str) else names
    if "failure" in requested_names and "failure" not in known_measures:
        raise InputError("this sweep has no measure 'failure': for a model, give a threshold")
    measures = [
        resolve_measure_name(name, known_measures, "a sweep has") for name in requested_names
    ]
    if not measures:
        raise InputError(
            "the list of measures is empty: name at least one in `measures`, or omit it"
        )
    return list(dict.fromkeys(measures))


# What a sweep of the paper's game reports.
MEANS = list_swept_measures([make_process(Game(2, 2))])
MEASURES = MEANS + SHARES

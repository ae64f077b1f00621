"""The results that the sections of an analysis compute and share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, singledispatch
from typing import TYPE_CHECKING, Any, TypeVar

from mfode.analysis.outcome_groups import OutcomeGroups, group_outcomes
from mfode.analysis.scores import Score, choose_score
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.outcomes.regret import compute_regrets
from mfode.process import EdgeProcess, NetworkEdgeProcess, PopulationProcess, UrnProcess

if TYPE_CHECKING:
    from mfode.equilibrium import Family
    from mfode.fields import ModelField
    from mfode.graphs.stable_graphs import StableGraphs
    from mfode.networks import NetworkStableGraphs
    from mfode.ode import Connections
    from mfode.outcomes import Outcome, Outcomes
    from mfode.proofs import Proof
    from mfode.rules.rule import Rule
    from mfode.urn import Runs

Omissions = dict[str, str]
FindingsT = TypeVar("FindingsT", bound="Findings")

SUBMARTINGALE = "Theorem 2.1"
LYAPUNOV = "Lyapunov function"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings:
    """The settings of an analysis, and its results so far. `Analysis` describes the attributes."""

    process: UrnProcess
    seed: int
    rounds: int
    typed: Sequence[str] = ()
    proofs: tuple[Proof, ...] = ()
    census: Any = None
    mean_field: ModelField | None = None
    stable_graphs: StableGraphs | NetworkStableGraphs | None = None
    boundary: tuple[Family, ...] | None = None
    runs: Runs | None = None
    outcomes: Outcomes | None = None
    sample: Runs | None = None
    handover: int | None = None
    flow: Any = None
    basins: Any = None
    connections: Connections | None = None
    extra_results: Mapping[str, Any] = field(default_factory=dict)
    omissions: Omissions = field(default_factory=dict)

    @property
    def game(self) -> Game | Model:
        return self.process.source

    @property
    def rule(self) -> Rule:
        return self.process.rule

    @property
    def has_limit_graphs(self) -> bool:
        """Whether this is a `Game` or a network under the paper's rule."""
        return "graphs" in self.process.exported_arrays

    @property
    def submartingale(self) -> str:
        """Theorem 2.1 for this game: "proved", "refuted" or "undecided"."""
        verdicts = (proof.verdict for proof in self.proofs if proof.id == SUBMARTINGALE)
        return next(verdicts, "undecided")

    @property
    def failed_proofs(self) -> list[str]:
        """The ids of statements that should hold here, yet were not proved."""
        refutable = _list_refutable_ids(self.process)
        return [proof.id for proof in self.proofs if not proof.holds and proof.id not in refutable]

    @property
    def sources(self) -> list[Outcomes]:
        """The outcomes of the urn and then of the ODE, or whichever of them there are."""
        ode_outcomes = None if self.basins is None else self.basins.outcomes()
        return [outcomes for outcomes in (self.outcomes, ode_outcomes) if outcomes is not None]

    @cached_property
    def endings(self) -> OutcomeGroups:
        """The `sources` as the report shows them: with standard labels, and grouped if many."""
        return group_outcomes(self.sources)

    @cached_property
    def near_equilibrium(self) -> Outcome | None:
        """The runs that end near a Nash equilibrium, or None if that is not measured."""
        if self.runs is None or self.outcomes is None:
            return None
        if self.outcomes.regrets is not None:
            return self.outcomes.near_equilibrium
        regrets = _compute_regrets(self.process, self.runs)
        return replace(self.outcomes, regrets=regrets).near_equilibrium

    @cached_property
    def score(self) -> Score:
        """The measure that scores the strategies, and its value if the signal is ignored."""
        return choose_score(self.process)


def add_results(analysis: FindingsT, results: Mapping[str, Any]) -> FindingsT:
    """Return `analysis` with `results`. Those that are not its fields go in `extra_results`."""
    field_names = {field_info.name for field_info in fields(analysis)}
    field_values = {name: value for name, value in results.items() if name in field_names}
    extra = {name: value for name, value in results.items() if name not in field_names}
    return replace(analysis, **field_values, extra_results={**analysis.extra_results, **extra})


@singledispatch
def _compute_regrets(process: UrnProcess, runs: Any) -> Any:
    """Return the greatest regret of a player in each of `runs`, or None if there is none."""
    return compute_regrets(process.model, runs.state.strategies)


@_compute_regrets.register
def _skip_population_regrets(process: PopulationProcess, runs: Any) -> None:
    """Return None: a regret would treat all the speakers as one player."""


@singledispatch
def _list_refutable_ids(process: UrnProcess) -> list[str]:
    """Return the ids of the statements that need not hold for `process`."""
    return [LYAPUNOV]


@_list_refutable_ids.register
def _list_refutable_edge_ids(process: EdgeProcess) -> list[str]:
    return [] if process.source.has_constant_reward else [SUBMARTINGALE]


@_list_refutable_ids.register
def _list_refutable_network_ids(process: NetworkEdgeProcess) -> list[str]:
    return []

"""The result of `analyze`."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mfode import __version__
from mfode.analysis.descriptions import format_source_name
from mfode.analysis.findings import Findings
from mfode.analysis.section import Section
from mfode.analysis.summary import format_summary

# analysis.json has these keys for every process, with null where no section gives a value.
_STANDARD_KEYS = (
    *("near_equilibrium", "baseline", "proofs", "equilibria", "stable_graphs", "boundary"),
    *("simulation", "basins", "connections"),
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis(Findings):
    """The results of `analyze`. A part that was omitted is None, and `omissions` says why.

    Attributes
    ----------
    game : Game or Model
    rule : Rule
    process : UrnProcess
        The game or the model, paired with the rule.
    seed, rounds : int
    proofs : tuple of Proof
        The identities that apply to the game, and the verdict on Theorem 2.1. For a model, the
        identities of its ODE, and a verdict on each payoff as a Lyapunov function. For a network,
        the identities on every graph.
    census : Census, ModelCensus, NetworkCensus or None
        The equilibria off ∂Δ. Above the census's size limit, only the stable ones. For a model, the
        stable families if it has one payoff, and otherwise all the families. For a network, the
        stable families if their classes are few.
    mean_field : ModelField or None
        The ODE of a model. A `Game` under the paper's rule has `stable_graphs`, `boundary` and
        `connections` instead.
    stable_graphs : StableGraphs, NetworkStableGraphs or None
        The graphs of the stable equilibria off ∂Δ, counted.
    boundary : tuple of Family, or None
        The families on ∂Δ, stable within their face, that can resist invasion or were reached.
    runs : Runs or None
    outcomes : Outcomes or None
    near_equilibrium : Outcome or None
        The runs at whose end no player can gain more than 1% of its range of payoffs alone. It
        is None for shared weights and for a population.
    sample : Runs or None
        The first of the `runs`, with their trajectories recorded.
    handover : int or None
        The early round whose weights are the initial conditions of the ODE.
    flow : Flow, ModelFlow or None
        The ODE, integrated from the weights of a few of the `sample` at that round.
    basins : Basins, ModelBasins or None
        The limits of the ODE from the weights of runs stopped at that round. If the urn was not
        simulated, the starts are uniform on the simplex.
    connections : Connections or None
    omissions : dict
        For each part that was omitted or truncated, a sentence that says so.
    report : Path or None
        The file ``report.html``, if one was written.
    set_aside : dict
        Each user's file whose name conflicted with the report, and the page of another job's
        report, with its new path.
    """

    sections: tuple[Section, ...]
    report: Path | None = None
    set_aside: Mapping[Path, Path] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Return the data of ``analysis.json``, each part in the form that its own command has."""
        data = {
            "version": __version__,
            **self.process.describe_source(),
            "rule": self.rule.to_dict(),
            "seed": self.seed,
            **dict.fromkeys(_STANDARD_KEYS),
        }
        for section in self.sections:
            data |= section.export_data(self)
        return data | {"omissions": dict(self.omissions)}

    def __str__(self) -> str:
        summary = format_summary(self, self.sections)
        if not self.report:
            return summary
        moves = [f"The earlier {old} is kept, as {new}." for old, new in self.set_aside.items()]
        return "\n".join([summary, "", *moves, f"Report: {self.report}"])

    def __repr__(self) -> str:
        path = f": {self.report}" if self.report else ""
        return f"<Analysis of {format_source_name(self.process)}, seed {self.seed}{path}>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

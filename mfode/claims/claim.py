"""One row of the ledger. A check returns a `Finding`, which its statement makes a `Claim`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from mfode.base.formatting import format_inline_matrix, format_quantity
from mfode.proofs.result import Proof

Verdict = Literal["holds", "misprinted", "convention", "gap", "refuted", "unchecked", "failed"]
Evidence = Literal["all sizes", "this size", "exhaustive", "counterexample", "statistical", "none"]
Location = Literal["statement", "proof", "text"]
# Each case, and whether the statement holds there: None if it says nothing about the case.
CaseResults = Iterable[tuple[Any, Any]]

LOCATION_PHRASES: dict[Location, str] = {
    "statement": "in a statement",
    "proof": "inside a proof",
    "text": "in the running text",
}


@dataclass(frozen=True)
class Finding:
    """The result of one computation. The fields are those of `Claim`."""

    verdict: Verdict
    evidence: Evidence
    detail: str
    proofs: tuple[Proof, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict, hash=False)
    false_alarm: float | None = None
    place: Location | None = None

    @staticmethod
    def unchecked(reason: str) -> "Finding":
        """Return a finding that nothing was computed, for the given `reason`."""
        return Finding("unchecked", "none", reason)


@dataclass(frozen=True, kw_only=True, repr=False)
class Claim(Finding):
    """One check of one of the paper's statements, or of one about a model.

    Attributes
    ----------
    id : str
        The paper's name for it, such as ``"Proposition 4.1"`` or ``"(16)"``.
    statement : str
        What was checked, in words.
    verdict : {"holds", "misprinted", "convention", "gap", "refuted", "unchecked", "failed"}
        ``"misprinted"`` means false as printed, at a point where the correction is true. A
        ``"convention"`` is true with an assumption that the paper leaves unsaid. A ``"gap"`` is a
        step of a proof that fails, in a statement that is not refuted. Each has a single row.
        ``"refuted"`` is for a model's payoff that is no Lyapunov function, which is no failure.
    evidence : {"all sizes", "this size", "exhaustive", "counterexample", "statistical", "none"}
        Only the first two are proofs. An exhaustive check covers the finite set that `detail`
        names, and a statistical one tests a consequence after finitely many rounds.
    detail : str
        What was computed, or why nothing was.
    proofs : tuple of Proof
    values : mapping
        The exact numbers of a counterexample, or the figures of a statistical test.
    false_alarm : float or None
        For a statistical row, a bound on the probability that it fails under its hypothesis.
    place : {"statement", "proof", "text"} or None
        Where in the paper a misprint, a convention or a gap lies.
    """

    id: str
    statement: str

    def __bool__(self) -> bool:
        return self.verdict == "holds"

    def to_dict(self) -> dict[str, Any]:
        """Return the row without its proofs, as JSON data."""
        names = "id statement verdict evidence detail values false_alarm place"
        return {name: getattr(self, name) for name in names.split()}

    def __repr__(self) -> str:
        return f"<Claim {self.id}: {self.verdict} ({self.evidence}). {self.statement}>"

    def _repr_markdown_(self) -> str:
        heading = f"**{self.id}: {self.verdict}** ({self.evidence}). {self.statement} {self.detail}"
        return "\n\n".join([heading, *(proof._repr_markdown_() for proof in self.proofs)])


def check_exhaustively(domain: str, results: CaseResults) -> Finding:
    """Return the finding for the `results` of all cases in `domain`."""
    count = 0
    for case, holds in results:
        if holds is None:
            continue
        if not holds:
            text = format_matrix(case)
            return Finding("failed", "counterexample", f"It fails at {text}.", values={"at": text})
        count += 1
    if count == 0:
        return Finding.unchecked("This game has no case to which it applies.")
    cases = format_quantity(count, "case")
    return Finding("holds", "exhaustive", f"Checked on {domain}: {cases}.", values={"cases": count})


def format_matrix(matrix: Any) -> str:
    """Format a matrix as ``[1 0; 0 1]``, or a pair of strategies as two such matrices."""
    if isinstance(matrix, tuple) and np.ndim(matrix[0]) == 2:
        return " and ".join(map(format_matrix, matrix))
    return f"[{format_inline_matrix(matrix)}]"

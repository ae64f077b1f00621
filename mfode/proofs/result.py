"""A proof, or a failed attempt at one, and its LaTeX."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mfode.base.latex import encode_unicode, escape_latex
from mfode.model.assumptions import Assumptions

Verdict = Literal["proved", "refuted", "undecided"]

DEFAULT_STATEMENT = "The claim is"
_WARNINGS = {"refuted": "False", "undecided": "Undecided"}
# Symbols such as N_i and M1, in text that has been escaped.
_SUBSCRIPTED = re.compile(r"(?<![\w\\])(?:([A-Za-z])\\_([ijkl]+)|(M)([12]))(?![\w\\])")


@dataclass(frozen=True)
class Step:
    """One step of an argument: `text` in plain words, then a `formula` for LaTeX's math mode.

    Where the text holds expressions, `typeset` says the same with them as ``$...$``.
    """

    text: str
    formula: str = ""
    typeset: str = ""

    def to_latex(self) -> str:
        """Format the step as a LaTeX paragraph."""
        display = f"\n\\[\n{self.formula}\n\\]" if self.formula else ""
        text = _SUBSCRIPTED.sub(r"$\1\3_{\2\4}$", escape_latex(self.text))
        return (self.typeset or text) + display

    def to_markdown(self) -> str:
        """Format the step as a Markdown paragraph for a notebook."""
        display = f"\n\n$${self.formula}$$" if self.formula else ""
        return (self.typeset or _escape_markdown(self.text)) + display


def build_assumption_steps(assumptions: Assumptions) -> tuple[Step, ...]:
    """Return the step that states `assumptions`, or no step if there are none."""
    return (Step(str(assumptions)),) if assumptions else ()


class StrictStep(Step):
    """A final step that also shows that a derivative along the flow is 0 only where F is."""


@dataclass(frozen=True, repr=False)
class Proof:
    """The result of an attempt to prove one statement; truthy only if it was proved.

    Attributes
    ----------
    id : str
        The statement's name, which for the paper's statements is the paper's.
    statement, formula : str
        The claim in words, and for LaTeX's math mode.
    verdict : {"proved", "refuted", "undecided"}
    evidence : {"all sizes", "this size", "counterexample", "none"}
    steps : tuple of Step
    counterexample : dict or None
        For a refuted claim, exact values at which it fails.
    title : str
        The name to print, where `id` would mislead.
    certificate : Expression or None
        For an inequality proved for all sizes, the difference of its sides, in non-negative form.
    """

    id: str
    statement: str
    formula: str
    verdict: Verdict
    evidence: str
    steps: tuple[Step, ...]
    counterexample: Mapping[str, Any] | None = None
    title: str = ""
    certificate: Any = field(default=None, compare=False)  # also written in `steps`

    @property
    def holds(self) -> bool:
        """Whether the statement was proved."""
        return self.verdict == "proved"

    def to_latex(self) -> str:
        """Format the claim and its steps as LaTeX text, which needs amsmath and amssymb."""
        heading = rf"\paragraph{{{escape_latex(self._heading)}.}}"
        steps = "\n\n".join(step.to_latex() for step in self._paragraphs)
        return encode_unicode(f"{heading}\n{steps}\n")

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return f"<Proof {self._heading}>"

    def _repr_latex_(self) -> str:
        return rf"$${self.formula} \qquad \text{{({self.verdict})}}$$"

    def _repr_markdown_(self) -> str:
        paragraphs = (step.to_markdown() for step in self._paragraphs)
        return "\n\n".join([f"**{_escape_markdown(self._heading)}.**", *paragraphs])

    @property
    def _heading(self) -> str:
        scope = {"all sizes": " for all sizes", "this size": " at this size"}.get(self.evidence, "")
        return f"{self.title or self.id}: {self.verdict}{scope}"

    @property
    def _paragraphs(self) -> tuple[Step, ...]:
        if self.holds:
            return (Step(self.statement, self.formula), *self.steps)
        warning = _WARNINGS[self.verdict]
        formula = rf"\begin{{gathered}} \textbf{{{warning}:}} \\ {self.formula} \end{{gathered}}"
        text = "" if self.statement == DEFAULT_STATEMENT else f" “{self.statement}”"
        return (Step(f"This claim is {warning.lower()}:{text}", formula), *self.steps)


def latex_document(results: Iterable[Any]) -> str:
    """Return a complete pdflatex document that contains these proofs or Lyapunov checks."""
    preamble = [
        r"\documentclass{article}",
        r"\usepackage{amsmath,amssymb}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\setlength{\parindent}{0pt}",
        r"\begin{document}",
    ]
    return "\n".join([*preamble, *(result.to_latex() for result in results), r"\end{document}", ""])


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&$~]", lambda sign: f"&#{ord(sign[0])};", text)

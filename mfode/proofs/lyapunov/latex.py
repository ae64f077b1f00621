"""A candidate in LaTeX, in lines that fit a page."""

from typing import Any

import sympy

from mfode.base.latex import format_math
from mfode.proofs.lyapunov.candidate import iter_subexpressions
from mfode.proofs.result import Step

_MAX_SUBEXPRESSIONS = 60
_MAX_LINES = 12
_LINE_WIDTH = 72  # in characters of sympy's two-dimensional text


def estimate_width(expression: Any) -> float:
    """Estimate the printed width of `expression` in characters."""
    if len(list(iter_subexpressions(expression))) > _MAX_SUBEXPRESSIONS:
        return float("inf")
    return max(map(len, sympy.pretty(expression, use_unicode=True, wrap_line=False).splitlines()))


def build_definition_step(candidate: Any) -> Step:
    """Return a step that defines L term by term, truncated to the line limit."""
    terms = list(sympy.Add.make_args(candidate))
    lines: list[list[Any]] = []
    remaining_width = 0.0
    for term in terms:
        term_width = estimate_width(term) + len(" + ")
        if term_width > _LINE_WIDTH or (term_width > remaining_width and len(lines) == _MAX_LINES):
            break
        if term_width > remaining_width:
            lines.append([])
            remaining_width = _LINE_WIDTH
        lines[-1].append(term)
        remaining_width -= term_width
    if not lines:
        return Step("The candidate L is too long to print.")
    first, *later = (format_math(sympy.Add(*line)) for line in lines)
    later = [line if line.startswith("-") else f"+ {line}" for line in later]
    if is_truncated := sum(map(len, lines)) < len(terms):
        later.append(r"+ \cdots")
    body = r" \\ &\quad ".join([first, *later])
    return Step(
        f"The candidate has {len(terms):,} terms, and begins"
        if is_truncated
        else "The candidate is",
        rf"\begin{{aligned}} L &= {body} \end{{aligned}}" if later else f"L = {first}",
    )

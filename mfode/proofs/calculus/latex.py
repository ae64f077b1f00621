"""Displayed formulas, with long sums split into lines."""

import re
from collections.abc import Sequence

from mfode.proofs.calculus.expressions import Expression, format_signed_terms

_LINE_WIDTH = 72
_MAX_DISPLAYED_TERMS = 48


def format_display(*rows: Sequence[Expression | str]) -> str:
    """Format rows of expressions and relation signs, split between terms to fit the page."""
    lines = []
    for row in rows:
        lines.append("")
        relation = ""
        for item in row:
            if isinstance(item, str):
                relation = f"{item} "
                continue
            terms = format_signed_terms(item)
            if len(terms) > _MAX_DISPLAYED_TERMS:
                omitted_count = len(terms) - _MAX_DISPLAYED_TERMS
                terms[_MAX_DISPLAYED_TERMS:] = [rf"+ \text{{{omitted_count} more terms}}"]
            for term in [relation + terms[0], *terms[1:]]:
                if lines[-1] and _estimate_width(lines[-1] + term) > _LINE_WIDTH:
                    lines.append(r"\quad {}")
                lines[-1] += " " + term
    if len(lines) == 1:
        return lines[0].strip()
    return "\\begin{aligned}\n" + " \\\\\n".join("&" + line for line in lines) + "\n\\end{aligned}"


def _estimate_width(formula: str) -> float:
    """Estimate the typeset width of `formula` in characters."""
    formula = re.sub(r"[_^]\{([^{}]*)\}", lambda script: "." * len(script[1]), formula)
    formula = re.sub(r"\\(left|right|mathbf|mathbb|mathcal|text)| ", "", formula)
    formula = re.sub(
        r"\\frac\{([^{}]*)\}\{([^{}]*)\}", lambda parts: max(parts.groups(), key=len), formula
    )
    formula = re.sub(r"\\[a-zA-Z]+|[-+=]", "oo", formula)
    return len(re.sub("[{}]", "", formula)) - 0.4 * formula.count(".")

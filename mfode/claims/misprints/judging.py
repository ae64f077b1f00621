"""The verdict on a counterexample."""

from typing import Any

import numpy as np

from mfode.claims.claim import Finding, Verdict
from mfode.claims.grids import to_fractions
from mfode.model.formulas import Array


def parse_exact_matrix(text: str) -> Array:
    """Parse text such as ``"1 0; 0 1/2"`` as a matrix of fractions."""
    return to_fractions([row.split() for row in text.split(";")])


def evaluate_counterexample(
    kind: Verdict = "misprinted",
    *,
    printed_holds: Any,
    corrected_holds: Any,
    detail: str,
    **values: Any,
) -> Finding:
    """Return the verdict `kind` if the printed form fails and the corrected one holds."""
    if printed_holds:
        detail = f"The printed form was expected to fail here, and does not. {detail}"
    elif not corrected_holds:
        detail = f"The corrected form fails here too. {detail}"
    verdict = kind if corrected_holds and not printed_holds else "failed"
    return Finding(verdict, "counterexample", detail, values=values)


def evaluate_equation(
    point_description: str, true: Any, printed: Any, corrected: Any, correction: str
) -> Finding:
    """Evaluate a counterexample to an equation. Of an array, the first entry is used."""
    true, printed, corrected = (np.ravel(value)[0] for value in (true, printed, corrected))
    return evaluate_counterexample(
        printed_holds=printed == true,
        corrected_holds=corrected == true,
        detail=f"At {point_description} the true value is {true} and the printed one {printed}. "
        f"{correction}",
        true=true,
        printed=printed,
        corrected=corrected,
    )

"""Proofs of identities and inequalities, for all numbers of states and signals."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import Any

from mfode.base.latex import escape_latex
from mfode.proofs.calculus import forms
from mfode.proofs.calculus.compounds import is_zero_over_common_denominator
from mfode.proofs.calculus.decomposition import SignProver
from mfode.proofs.calculus.domains import find_domain_conditions, is_defined_wherever
from mfode.proofs.calculus.evaluation import SMALL_TRIALS, TINY_TRIALS, find_point
from mfode.proofs.calculus.expansion import Expander, form_to_expression
from mfode.proofs.calculus.expressions import Expression, Named, Symbol, to_expression
from mfode.proofs.calculus.latex import format_display
from mfode.proofs.calculus.quantities import OPERATOR_RULES
from mfode.proofs.calculus.signs import find_nonnegativity_reasons
from mfode.proofs.result import DEFAULT_STATEMENT, Proof, Step

# The (trial count, work limit) of each stage. The searches for a counterexample and for a
# certificate alternate: first with small limits, and then in full.
_SEARCH_STAGES = ((TINY_TRIALS, 5_000), (None, 30_000))

SymbolValues = dict[str, Any]

_DECOMPOSITION_TEXT = "Sums, products and powers of parts that are not negative make up the whole:"
_EMPTY_DOMAIN_STEP = Step(
    "At every point tried, the claim divides by 0, or takes a logarithm or a real power of a "
    "number that is not positive. A sum needs all its terms, even those multiplied by 0."
)


def prove(left: Any, right: Any, *, id: str = "Identity", statement: str = "") -> Proof:
    """Decide whether two expressions are equal, for every M1 and M2 and every free index.

    The claim is about the points where both sides are defined. A sum is defined only if all its
    terms are, even those that an indicator multiplies by 0, and a derivative only where the
    expression itself is.

    Parameters
    ----------
    left, right : Expression or number
        A float of up to nine digits is read as its decimal literal. A rounded one is rejected.
    id, statement : str
        A name and a sentence for the printed proof.

    Returns
    -------
    Proof
        Proved if the normal forms agree, refuted if the sides differ at an exact point, and
        otherwise undecided.

    Examples
    --------
    >>> from mfode.proofs import paper
    >>> prove(paper.rate(paper.H), paper.p).verdict
    'proved'
    """
    left, right = to_expression(left), to_expression(right)
    claim = (id, statement or DEFAULT_STATEMENT, format_display([left, "=", right]))
    holds, steps = _compare_sides(left, right)
    steps = [*_generate_definition_steps(left, right), *steps]
    if not _is_defined_somewhere(left - right):
        return Proof(*claim, "undecided", "none", (*steps, _EMPTY_DOMAIN_STEP))
    point = None if holds else find_point(left - right, lambda value: value < 0 or value > 0)
    return _build_proof(claim, steps, holds, left - right, point)


def prove_at_least(
    left: Any, right: Any, certificate: Any = None, *, id: str = "Inequality", statement: str = ""
) -> Proof:
    """Decide whether `left` ≥ `right`, for every M1 and M2 and every free index.

    Parameters
    ----------
    left, right : Expression or number
    certificate : Expression, optional
        ``left - right``, written as sums and products of positive quantities, indicators, even
        powers, brackets ``u - 1 - log(u)``, and pairs such as ``(u - v) * (log(u) - log(v))``.
        It can divide only by what is manifestly positive, or by what the claim divides by.
        By default, one is searched for, or put together from those of the factors and terms of
        ``left - right``. Either way, both its form and its value are checked.
    id, statement : str
        A name and a sentence for the printed proof.

    Returns
    -------
    Proof
        If proved, it contains the ``certificate``. One that fails does not refute the claim: only
        an exact point does.

    Examples
    --------
    >>> from mfode.proofs import log, paper
    >>> prove_at_least(log(paper.H), paper.I).verdict
    'proved'
    """
    left, right = to_expression(left), to_expression(right)
    difference = left - right
    claim = (id, statement or DEFAULT_STATEMENT, format_display([left, r"\geq", right]))
    if not _is_defined_somewhere(difference):
        return Proof(
            *claim,
            "undecided",
            "none",
            (*_generate_definition_steps(difference), _EMPTY_DOMAIN_STEP),
        )
    if certificate is None and find_nonnegativity_reasons(difference) is not None:
        certificate = difference

    if certificate is not None:
        holds, steps = _check_certificate(difference, certificate := to_expression(certificate))
        point = None if holds else _find_negative_point(difference)
    elif parts := SignProver(_certify_part).decompose(difference):
        holds, certificate, point = True, parts.certificate, None
        final_step = Step(_DECOMPOSITION_TEXT, format_display([difference, "=", parts.outline]))
        steps = list(_generate_definition_steps(difference, certificate))
        steps += [*(step for step in parts.steps if step not in steps), final_step]
    else:
        certificate, steps, point = _search_certificate(difference)
        holds = certificate is not None
    proof = _build_proof(claim, steps, holds, difference, point)
    return replace(proof, certificate=certificate) if holds else proof


def _find_negative_point(difference: Expression, trials: int | None = None) -> SymbolValues | None:
    return find_point(difference, lambda value: value < 0, trials)


def _search_certificate(
    difference: Expression,
) -> tuple[Expression | None, list[Step], SymbolValues | None]:
    """Return a certificate that proves `difference` ≥ 0 or None, steps, and any counterexample."""
    from mfode.proofs.calculus.search.linear_program import CertificateSearch

    search, steps = None, list(_generate_definition_steps(difference))
    for trials, max_work in _SEARCH_STAGES:
        if point := _find_negative_point(difference, trials):
            return None, steps, point
        search = search or CertificateSearch(difference)
        holds, steps = _check_certificate(difference, certificate := search.run(max_work))
        if holds:
            return certificate, steps, None
    return None, steps, None


def _certify_part(part: Expression) -> tuple[Expression, list[Step]] | None:
    certificate, steps, _ = _search_certificate(part)
    return None if certificate is None else (certificate, steps)


def _is_defined_somewhere(difference: Expression) -> bool:
    if not find_domain_conditions(difference):
        return True
    return bool(find_point(difference, lambda _: True, SMALL_TRIALS))


def _check_certificate(
    difference: Expression, certificate: Expression | None
) -> tuple[bool, list[Step]]:
    """Return whether `certificate` proves the claim, and the steps, whatever its origin."""
    if certificate is None:
        return False, [*_generate_definition_steps(difference), Step("No certificate was found.")]
    steps = list(_generate_definition_steps(difference, certificate))
    holds = True
    if certificate is not difference:
        holds, comparison = _compare_sides(difference, certificate)
        steps += [
            Step("The certificate is", format_display([difference, "=", certificate])),
            *comparison,
        ]
    reasons = find_nonnegativity_reasons(certificate)
    if reasons is None:
        return False, [*steps, Step("The certificate is not manifestly non-negative.")]
    if not is_defined_wherever(certificate, difference):
        final_step = Step("The certificate may have no value at points where the claim has one.")
        return False, [*steps, final_step]
    if holds:
        reason_text = ", ".join(sorted(reasons)) or "numbers"
        steps.append(
            Step(f"It is made of sums and products of non-negative pieces: {reason_text}.")
        )
    return holds, steps


def _compare_sides(left: Expression, right: Expression) -> tuple[bool, list[Step]]:
    expander = Expander(left, right)
    free_indices = left.free | right.free

    printed_forms: list[forms.Form] = []

    def build_form_step(text: str, form: forms.Form) -> Step:
        if len(form) > 1 and form in printed_forms:
            return Step(f"{text} the same terms as the left side.")
        printed_forms.append(form)
        return Step(text, format_display([form_to_expression(form, free_indices)]))

    steps = []
    for name, side in (("left", left), ("right", right)):
        expanded, reduced = expander.expand(side), expander.reduce(side)
        if side.children:
            steps.append(
                build_form_step(f"Multiplied out and collected, the {name} side gives", expanded)
            )
        if reduced != expanded:
            steps.append(
                build_form_step("Summing over each index that occurs only once leaves", reduced)
            )
    remainder = forms.subtract(expander.reduce(left), expander.reduce(right))
    if not remainder:
        return True, [*steps, Step("The two sides agree term by term.")]
    steps.append(
        Step(
            "The two sides differ by", format_display([form_to_expression(remainder, free_indices)])
        )
    )
    if is_zero_over_common_denominator(remainder, expander.distribution):
        return True, [*steps, Step("Made symmetric and put over one denominator, this is 0.")]
    return False, steps


def _generate_definition_steps(*sides: Expression) -> Iterator[Step]:
    """Yield the definitions and the operator rules on which `sides` depend."""
    definitions: dict[tuple[Any, ...], Named] = {}
    rules: dict[str, None] = {}
    parameters: dict[str, Symbol] = {}
    pending = list(sides)
    for side in pending:
        for part in side.walk():
            if isinstance(part, Named) and part.operand:
                rules[OPERATOR_RULES[part.name]] = None
                pending.append(part.operand)
            elif isinstance(part, Named):
                definitions.setdefault((part.name, *(index.side for index in part.indices)), part)
            elif isinstance(part, Symbol) and set(part.bounds) - {inf, -inf}:
                parameters[part.name] = part
    if parameters:
        yield Step(
            "The claim is made for all", format_display(*map(_build_range_row, parameters.values()))
        )
    if definitions:
        yield Step(
            "Here", format_display(*((part, "=", part.body) for part in definitions.values()))
        )
    yield from map(Step, rules)


def _build_range_row(parameter: Symbol) -> list[Expression | str]:
    low, high = parameter.bounds
    lower_bound_parts: list[Expression | str] = [] if low == -inf else [to_expression(low), "<"]
    upper_bound_parts: list[Expression | str] = [] if high == inf else ["<", to_expression(high)]
    return [*lower_bound_parts, parameter, *upper_bound_parts]


def _build_proof(
    claim: tuple[str, str, str],
    steps: list[Step],
    holds: bool,
    difference: Expression,
    values: dict[str, Any] | None,
) -> Proof:
    """Build the proof, given whether the algebra `holds`, and any `values` at which it fails."""
    if find_domain_conditions(difference):
        steps = [*steps, Step("The claim is made only where both sides are defined.")]
    if holds:
        return Proof(*claim, "proved", "all sizes", tuple(steps))
    if values is None:
        final_step = Step("No counterexample was found, so the claim is undecided.")
        return Proof(*claim, "undecided", "none", (*steps, final_step))
    point_text = ", ".join(
        f"{name} = {_format_text_value(value)}" for name, value in values.items()
    )
    point_latex = ", ".join(
        f"${_format_latex_symbol(name)} = {_format_latex_value(value)}$"
        for name, value in values.items()
    )
    final_step = Step(
        f"The claim fails at {point_text}, with x = V/T and indices counted from 0.",
        typeset=f"The claim fails at {point_latex}, with $x = V/T$ and indices counted from 0.",
    )
    return Proof(*claim, "refuted", "counterexample", (*steps, final_step), values)


def _format_text_value(value: Any) -> str:
    return (
        f"[{', '.join(map(_format_text_value, value))}]" if isinstance(value, list) else str(value)
    )


def _format_latex_symbol(name: str) -> str:
    latex_names = {"M1": "M_1", "M2": "M_2", "pi": r"\pi", "π": r"\pi"}
    return latex_names.get(name, rf"\textit{{{escape_latex(name)}}}")


def _format_latex_value(value: Any) -> str:
    if not isinstance(value, list):
        return str(value)
    rows = value if isinstance(value[0], list) else [value]
    body = r" \\ ".join(" & ".join(map(str, row)) for row in rows)
    return rf"\left(\begin{{smallmatrix}} {body} \end{{smallmatrix}}\right)"

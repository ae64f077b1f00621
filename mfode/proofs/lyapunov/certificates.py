"""Certificates that a candidate is non-decreasing. Each raises `NoCertificate` on failure."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import sympy
from flint import ctx

from mfode.base.latex import format_math
from mfode.base.numbers import format_short_fraction, has_large_denominator
from mfode.model.symbolic import MeanField
from mfode.proofs.all_sizes import prove_rates
from mfode.proofs.lyapunov.coefficients import certify_by_coefficients
from mfode.proofs.lyapunov.conversion import NoCertificate, suppress_proof_failure
from mfode.proofs.lyapunov.forward_differentiation import BALL_BITS, NONSMOOTH_FUNCTIONS
from mfode.proofs.lyapunov.latex import estimate_width
from mfode.proofs.lyapunov.means import certify_as_mean
from mfode.proofs.lyapunov.monotone import (
    ODD_AND_INCREASING,
    Box,
    check_monotone,
    compute_potential_ranges,
    find_sign,
)
from mfode.proofs.lyapunov.recognition import INFORMATION, POTENTIAL, Recogniser
from mfode.proofs.result import Step, StrictStep

_MAX_FORMULA_LENGTH = 400
_MAX_INLINE_WIDTH = 45
_TERM_PREDICATES: dict[str, Callable[[Any], Any]] = {
    "polynomial terms": lambda term: term.is_polynomial(),
    "rational terms": lambda term: term.is_rational_function(),
    "terms with logarithms": lambda term: term.has(sympy.log),
    "terms with Abs, Max or Min": lambda term: term.has(*NONSMOOTH_FUNCTIONS),
}


def certify_as_monotone(recogniser: Recogniser, form: Any) -> Step:
    """Show that `form`, which `recogniser` found, is non-decreasing in H and in I."""
    box = compute_potential_ranges(recogniser.field.game)
    used_symbols = [symbol for symbol in box if form.has(symbol)]
    if used_symbols and any(low == high for low, high in box.values()):
        raise NoCertificate
    check_monotone(form, recogniser.positive, box, recogniser.parameters)
    inline_latex = (
        f"${format_math(form)}$"
        if estimate_width(form) <= _MAX_INLINE_WIDTH
        else "a long expression"
    )
    if not used_symbols:
        typeset = rf"On $\Delta$ it equals {inline_latex}, a constant."
        return Step(f"On Δ it equals the constant {form}.", typeset=typeset)
    if not all(proof.holds for proof in prove_rates()):
        raise NoCertificate
    bounds = [
        f"{_format_bound(box[symbol][0])} < {symbol} < {_format_bound(box[symbol][1])}"
        for symbol in used_symbols
    ]
    sentence = "On {} it equals {}, which does not decrease for {}, and the flow never lowers {}."
    names = list(map(str, used_symbols))
    rates = {POTENTIAL: "p", INFORMATION: r"\nabla I \cdot F"}
    terms = [
        rf"\left({format_math(form.diff(symbol))}\right) {rates[symbol]}" for symbol in used_symbols
    ]
    formula = r"\nabla L \cdot F = " + " + ".join(terms)
    return Step(
        sentence.format("Δ", form, " and ".join(bounds), " or ".join(names)),
        formula
        if len(formula) < _MAX_FORMULA_LENGTH and not form.has(*NONSMOOTH_FUNCTIONS)
        else "",
        sentence.format(
            r"$\Delta$", inline_latex, f"${'$ and $'.join(bounds)}$", f"${'$ or $'.join(names)}$"
        ),
    )


def _format_bound(number: sympy.Rational) -> str:
    fraction = Fraction(number.p, number.q)
    return format_short_fraction(fraction) + "..." * has_large_denominator(fraction)


def certify_general_candidate(
    field: MeanField, candidate: Any, parameters: Box | None = None
) -> tuple[Step, ...]:
    """Certify a candidate that is not a monotone function of H and I."""
    if min(field.game.shape) == 1 and field.game.has_constant_w:
        return (Step("In this game w y = H on every edge, so F = 0 at every point."),)
    parameters = parameters or {}
    with suppress_proof_failure():
        return _certify_directly(field, candidate, parameters)
    terms = sympy.Add.make_args(candidate)
    for name, is_of_kind in _TERM_PREDICATES.items():
        matching_terms = [term for term in terms if is_of_kind(term)]
        if 0 < len(matching_terms) < len(terms):
            with suppress_proof_failure():
                first = _certify_part(field, sympy.Add(*matching_terms), parameters)
                remainder_certificate = _certify_part(
                    field, candidate - sympy.Add(*matching_terms), parameters
                )
                steps = (
                    Step(f"For L, take its {name}."),
                    *first,
                    Step("Then take the rest."),
                    *remainder_certificate,
                )
                return _mark_strictness(
                    steps,
                    any(isinstance(s[-1], StrictStep) for s in (first, remainder_certificate)),
                )
    raise NoCertificate


def _certify_part(field: MeanField, part: Any, parameters: Box) -> tuple[Step, ...]:
    with suppress_proof_failure():
        recogniser = Recogniser(field, parameters)
        return (certify_as_monotone(recogniser, recogniser.recognise(part)),)
    return _certify_directly(field, part, parameters)


def _certify_directly(field: MeanField, candidate: Any, parameters: Box) -> tuple[Step, ...]:
    """Certify `candidate` as a mean, by its derivative's coefficients, or as a composition."""
    with suppress_proof_failure():
        return (certify_as_mean(field, candidate, parameters),)
    with suppress_proof_failure():
        return (certify_by_coefficients(field, candidate),)
    _, varying = candidate.as_independent(*field.x, as_Add=True)
    scale, outer = varying.as_independent(*field.x, as_Add=False)
    if not _is_positive(scale, parameters):
        raise NoCertificate
    is_sum_of_kinks = outer.is_Add and all(term.has(*NONSMOOTH_FUNCTIONS) for term in outer.args)
    is_product = outer.is_Mul and all(_declare_real(factor).is_nonnegative for factor in outer.args)
    if outer.func in (sympy.Max, sympy.Min) or is_sum_of_kinks or is_product:
        steps = [step for inner in outer.args for step in _certify_part(field, inner, parameters)]
        name = "sum" if is_sum_of_kinks else "product" if is_product else outer.func
        step = Step(f"It increases with each argument of its outer {name}. Take each for L.")
        return _mark_strictness((step, *steps), is_strict=False)
    if outer.func is sympy.Abs and outer.args[0].is_real:
        step = Step("It increases with the square of the argument of Abs. Take that for L.")
        inner = _certify_part(field, outer.args[0] ** 2, parameters)
        return _mark_strictness((step, *inner), is_strict=False)
    if _is_increasing_in_argument(outer, parameters):
        name = "power" if outer.is_Pow else outer.func
        step = Step(f"It increases with the argument of its outer {name}. Take that for L.")
        inner = _certify_part(field, outer.args[0], parameters)
        # A power can be flat where its base is 0.
        has_positive_slope = not outer.is_Pow or _declare_real(outer.base).is_positive
        return _mark_strictness(
            (step, *inner), bool(has_positive_slope) and isinstance(inner[-1], StrictStep)
        )
    raise NoCertificate


def _mark_strictness(steps: tuple[Step, ...], is_strict: bool) -> tuple[Step, ...]:
    """Return `steps`, with the last one a `StrictStep` if and only if `is_strict`."""
    return *steps[:-1], (StrictStep if is_strict else Step)(**vars(steps[-1]))


def _declare_real(expression: Any) -> Any:
    """Return `expression` with its parameters declared real, so that sympy can infer its sign."""
    undeclared = (symbol for symbol in expression.free_symbols if not symbol.is_real)
    return expression.xreplace({symbol: sympy.Dummy(real=True) for symbol in undeclared})


def _is_positive(constant: Any, parameters: Box) -> bool:
    if constant.is_number:
        return bool(constant.is_positive)
    with ctx.workprec(BALL_BITS):
        return constant.free_symbols <= parameters.keys() and find_sign(constant, parameters) == (
            1,
            True,
        )


def _is_increasing_in_argument(outer: Any, parameters: Box) -> bool:
    if (outer.is_Pow and _is_positive(outer.exp, parameters)) or outer.func is sympy.log:
        return bool(_declare_real(outer.args[0]).is_nonnegative)
    return outer.func in (sympy.exp, *ODD_AND_INCREASING)

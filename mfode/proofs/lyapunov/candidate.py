"""Input validation of a candidate Lyapunov function."""

import numbers
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

import sympy

from mfode.errors import InputError, LimitError
from mfode.proofs.calculus.notation import parse_range
from mfode.proofs.lyapunov.forward_differentiation import (
    NONSMOOTH_FUNCTIONS,
    SMOOTH_DERIVATIVES,
    is_smooth_operation,
)
from mfode.proofs.lyapunov.inexact_constants import convert_float
from mfode.proofs.lyapunov.regions import Region

MAX_SUBEXPRESSIONS = 50_000
MAX_EXPONENT = 1_000
MAX_DEPTH = 60
_UNEVALUATED = (sympy.Sum, sympy.Product, sympy.Derivative, sympy.Trace, sympy.Determinant)


def parse_candidate(region: Region, candidate: Any) -> sympy.Expr:
    """Validate `candidate` against the symbols of `region`, and return it with no floats."""
    if isinstance(candidate, sympy.MatrixBase | sympy.NDimArray):
        if set(candidate.shape) != {1}:
            raise InputError(
                f"the candidate must be one expression, not a matrix of shape {candidate.shape}; "
                "sum its entries"
            )
        candidate = candidate[(0,) * len(candidate.shape)]
    if isinstance(candidate, sympy.Poly):
        candidate = candidate.as_expr()
    if isinstance(candidate, numbers.Real):
        candidate = sympy.sympify(candidate)
    if not isinstance(candidate, sympy.Expr) or candidate.is_Matrix:
        raise InputError(
            "the candidate must be a sympy expression in the x of the mean field, "
            f"not the {type(candidate).__name__} {reprlib.repr(candidate)}"
        )
    depths: dict[Any, int] = {}
    for part in iter_subexpressions(candidate):
        depths[part] = 1 + max((depths[argument] for argument in part.args), default=0)
        if len(depths) > MAX_SUBEXPRESSIONS or depths[part] > MAX_DEPTH:
            raise LimitError(
                f"a candidate is limited to {MAX_SUBEXPRESSIONS:,} subexpressions, nested "
                f"{MAX_DEPTH} deep; leave it unexpanded, or try a smaller game"
            )
    candidate = region.to_entry_symbols(candidate)
    parts = list(iter_subexpressions(candidate))
    # From the outside in, so that the error names what the user wrote.
    entries = {*region.entries, *region.parameters, *region.ranges}
    for part in reversed(parts):
        if not part.is_Symbol:
            _check_operation(part)
        elif part not in entries:
            raise InputError(_format_unknown_symbol_error(region, part))
    exact = {part: convert_float(part) for part in parts if part.is_Float}
    try:
        return candidate.xreplace(exact)
    except ValueError:  # sympy rebuilds each Max and Min, and compares their arguments
        raise InputError("an argument of Max or Min is not a real number anywhere") from None


def parse_ranges(region: Region, where: Any) -> dict[Any, tuple[Any, Any]]:
    """Return the open range of each symbol in `where`, with exact or infinite bounds."""
    if not isinstance(where, Mapping):
        raise InputError(
            "where must give each symbol's range, as in where={a: (0, 1)}, not "
            f"{reprlib.repr(where)}"
        )
    reserved_names = {
        "H",
        "I",
        "U",
        *(symbol.name for symbol in (*region.entries, *region.parameters)),
    }
    ranges = {}
    for symbol, bounds in where.items():
        if (
            not (isinstance(symbol, sympy.Symbol) and isinstance(bounds, tuple | list))
            or len(bounds) != 2
        ):
            raise InputError(
                "where must map sympy symbols to pairs of bounds, as in where={a: (0, 1)}, not "
                f"{reprlib.repr(symbol)} to {reprlib.repr(bounds)}"
            )
        if symbol.name in reserved_names:
            raise InputError(f"the name {symbol} is taken by the {region.owner}; choose another")
        low, high = map(sympy.sympify, parse_range(symbol.name, *bounds))
        # sympy has already simplified the candidate by what the symbol was declared to be.
        violates_assumptions = (symbol.is_nonnegative and low < 0) or (
            symbol.is_nonpositive and high > 0
        )
        if violates_assumptions or symbol.is_rational or symbol.is_real is False:
            raise InputError(
                f"{symbol} was declared with assumptions that some numbers between {low} and "
                f"{high} do not satisfy; use sympy.Symbol({symbol.name!r})"
            )
        ranges[symbol] = low, high
    return ranges


def iter_subexpressions(expression: sympy.Basic) -> Iterator[Any]:
    """Yield each distinct subexpression once, in post-order."""
    seen = set()
    pending = [(expression, False)]
    while pending:
        part, is_finished = pending.pop()
        if is_finished:
            yield part
        elif part not in seen:
            seen.add(part)
            pending += [(part, True), *((argument, False) for argument in part.args)]


def _format_unknown_symbol_error(region: Region, symbol: sympy.Symbol) -> str:
    source = f"mean_field({region.call}).x"
    if symbol.name in {entry.name for entry in region.entries}:
        return f"this {symbol} only shares its name with the {region.owner}'s; use {source}"
    return (
        f"the symbol {reprlib.repr(symbol.name)} is not the {region.owner}'s; write the candidate "
        f"in {source}, whose entries run from {region.entries[0]} to {region.entries[-1]}, or "
        "state the symbol's range, as in where={a: (0, 1)}"
    )


def _check_operation(part: Any) -> None:
    if part.is_Pow and part.exp.is_Number and abs(part.exp) > MAX_EXPONENT:
        raise LimitError(
            f"an exponent in the candidate must be at most {MAX_EXPONENT:,} in magnitude"
        )
    if isinstance(part, _UNEVALUATED):
        raise InputError(f"the candidate contains a {type(part).__name__}; expand it with .doit()")
    if part.is_Float or is_smooth_operation(part) or part.func in NONSMOOTH_FUNCTIONS:
        return
    if part.is_Atom and part.is_number and not part.is_real:
        raise InputError(f"the candidate must be real and finite, but it contains {part}")
    allowed = ", ".join(
        function.__name__ for function in (*SMOOTH_DERIVATIVES, *NONSMOOTH_FUNCTIONS)
    )
    raise InputError(
        f"the candidate uses {type(part).__name__}; it can use arithmetic, powers, {allowed}"
    )

"""Monotonicity of G(H, I) in H and in I, over all the values that they take in a game.

By Lemma 2.1, H is at least the minimum w_ij, and at most the sum of the maximum w_ij of each
state, or of each signal. By Jensen's inequality, I lies between the logarithms of those bounds.
"""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any, NamedTuple

import sympy
from flint import ctx

from mfode.model.game import Game
from mfode.proofs.lyapunov.candidate import iter_subexpressions
from mfode.proofs.lyapunov.conversion import NoCertificate, iter_domain_conditions
from mfode.proofs.lyapunov.forward_differentiation import (
    BALL_BITS,
    NONSMOOTH_FUNCTIONS,
    enclose,
    is_smooth_operation,
    to_ball,
)
from mfode.proofs.lyapunov.recognition import INFORMATION, POTENTIAL

Box = dict[Any, tuple[Any, Any]]

_MAX_BOXES = 400
_MAX_BRANCHES = 32
_MAX_DERIVATIVE_ORDER = 2
# Above these limits, factorising could take minutes.
_MAX_SUBEXPRESSIONS, _MAX_POWER = 150, 60
_INFINITE = (sympy.oo, -sympy.oo)
ODD_AND_INCREASING = (sympy.atan, sympy.sinh, sympy.tanh, sympy.asinh)


class Sign(NamedTuple):
    """1, −1 or 0, and whether the value 0 is ruled out."""

    direction: int
    is_strict: bool


def compute_potential_ranges(game: Game) -> Box:
    """Compute rational bounds on H and I."""
    low = min(map(min, game.w))
    high = min(sum(map(max, game.w)), sum(map(max, zip(*game.w, strict=True))))

    def compute_log_bound(number: Any, is_upper: bool) -> Any:
        hundredths = 100 * to_ball(number).log()
        bound = hundredths.upper().ceil() if is_upper else hundredths.lower().floor()
        return sympy.Rational(int(bound.unique_fmpz()), 100)

    return {
        POTENTIAL: (sympy.Rational(low), sympy.Rational(high)),
        INFORMATION: (
            compute_log_bound(low, is_upper=False),
            compute_log_bound(high, is_upper=True),
        ),
    }


def interpolate_range(low: Any, high: Any, fraction: Any) -> Any:
    """Map `fraction` in (0, 1) monotonically onto a range, which may be infinite."""
    if low in _INFINITE or high in _INFINITE:
        upper_term = fraction / (1 - fraction) if high in _INFINITE else high
        return upper_term + ((fraction - 1) / fraction if low in _INFINITE else low)
    return low + (high - low) * fraction


def check_monotone(
    function: Any, positive: list[Any], box: Box, parameters: Box | None = None
) -> None:
    """Raise `NoCertificate` unless `function` is continuous and never decreasing inside the box.

    With Abs, Max or Min, it suffices that every smooth branch is. The property must hold for all
    values of the `parameters`.
    """
    variables, box = list(box), box | (parameters or {})
    parts = [
        part for expression in (*positive, function) for part in iter_subexpressions(expression)
    ]
    if not all(is_smooth_operation(part) or part.func in NONSMOOTH_FUNCTIONS for part in parts):
        raise NoCertificate
    if (
        prod(max(2, len(part.args)) for part in set(parts) if part.func in NONSMOOTH_FUNCTIONS)
        > _MAX_BRANCHES
    ):
        raise NoCertificate
    conditions = [*iter_domain_conditions(parts), *((quantity, True) for quantity in positive)]
    with ctx.workprec(BALL_BITS):
        for quantity, must_be_positive in conditions:
            for branch in _iter_branches(quantity, box):
                known_sign = find_sign(branch, box)
                if not (known_sign and known_sign.is_strict) or (
                    must_be_positive and known_sign.direction < 0
                ):
                    raise NoCertificate
        for branch, variable in product(_iter_branches(function, box), variables):
            known_sign = find_sign(branch.diff(variable), box)
            if not known_sign or known_sign.direction < 0:
                raise NoCertificate


def find_sign(expression: Any, box: Box, max_order: int = _MAX_DERIVATIVE_ORDER) -> Sign | None:
    """Return the sign of a smooth `expression` on the open `box`, or None if none is proved."""

    def find_part_sign(part: Any) -> Sign | None:
        return find_sign(part, box, max_order)

    if expression.is_Rational:
        return Sign(int(sympy.sign(expression)), expression != 0)
    if expression.is_Symbol:
        low, high = box[expression]
        return Sign(1, True) if low >= 0 else Sign(-1, True) if high <= 0 else None
    if expression.func in (sympy.exp, sympy.cosh):
        return Sign(1, True)
    if expression.func is sympy.log:
        return find_part_sign(expression.args[0] - 1)
    if expression.func in ODD_AND_INCREASING:
        return find_part_sign(expression.args[0])
    if expression.is_Pow:
        base = find_part_sign(expression.base)
        if expression.exp.is_Integer and expression.exp % 2 == 0:
            return Sign(1, bool(base and base.is_strict))
        return base if expression.exp.is_Integer or base == Sign(1, True) else None
    if expression.is_Mul:
        signs = [known_sign for known_sign in map(find_part_sign, expression.args) if known_sign]
        if len(signs) < len(expression.args):
            return None
        return Sign(prod(s.direction for s in signs), all(s.is_strict for s in signs))
    return (
        (
            find_common_sign([find_part_sign(term) for term in expression.args])
            if expression.is_Add
            else None
        )
        or _find_sign_by_bisection(expression, box)
        or _find_sign_by_factors(expression, box, max_order)
        or _find_sign_from_corner(expression, box, max_order)
    )


def _iter_branches(expression: Any, box: Box) -> Iterator[Any]:
    """Yield `expression` with each Abs, Max and Min replaced by each value that it can take."""
    kinks = (part for part in iter_subexpressions(expression) if part.func in NONSMOOTH_FUNCTIONS)
    if (kink := next(kinks, None)) is None:
        yield expression
        return
    values = [kink.args[0], -kink.args[0]] if kink.func is sympy.Abs else list(kink.args)
    direction = -1 if kink.func is sympy.Min else 1
    for value in list(values):
        difference_signs = (
            find_sign(direction * (other - value), box) for other in values if other != value
        )
        if any(
            difference_sign and difference_sign.direction >= 0
            for difference_sign in difference_signs
        ):
            values.remove(value)
        else:
            yield from _iter_branches(expression.xreplace({kink: value}), box)


def _is_smooth(expression: Any) -> bool:
    return all(map(is_smooth_operation, iter_subexpressions(expression)))


def find_common_sign(signs: list[Sign | None]) -> Sign | None:
    """Return the sign of a sum whose terms have `signs`, or None if it is undetermined."""
    known_signs = [known_sign for known_sign in signs if known_sign]
    directions = {known_sign.direction for known_sign in known_signs} - {0}
    if len(known_signs) < len(signs) or len(directions) > 1:
        return None
    return Sign(sum(directions), any(known_sign.is_strict for known_sign in known_signs))


def _find_sign_by_bisection(expression: Any, box: Box) -> Sign | None:
    """Cover the closed box with smaller ones, on each of which ball arithmetic gives the sign."""
    pending = [{symbol: box[symbol] for symbol in box if expression.has(symbol)}]
    if not _is_smooth(expression) or sympy.Tuple(*pending[0].values()).has(*_INFINITE):
        return None
    directions = set()
    for _ in range(_MAX_BOXES):
        subbox = pending.pop(0)
        balls = {
            symbol: to_ball(low).union(to_ball(high)) for symbol, (low, high) in subbox.items()
        }
        value = enclose(expression, balls)
        if value > 0 or value < 0:
            directions.add(1 if value > 0 else -1)
        elif subbox:
            widest = max(subbox, key=lambda symbol: subbox[symbol][1] - subbox[symbol][0])
            low, high = subbox[widest]
            middle = (low + high) / 2
            pending += [subbox | {widest: (low, middle)}, subbox | {widest: (middle, high)}]
        if not pending or len(directions) > 1:
            return Sign(directions.pop(), True) if len(directions) == 1 else None
    return None


def _find_sign_by_factors(expression: Any, box: Box, max_order: int) -> Sign | None:
    parts = list(iter_subexpressions(expression))
    powers = [abs(part.exp) for part in parts if part.is_Pow and part.exp.is_Rational]
    if not expression.is_Add or len(parts) > _MAX_SUBEXPRESSIONS or prod(powers) > _MAX_POWER**3:
        return None
    if max(powers, default=0) > _MAX_POWER:
        return None
    # Functions and roots are hidden from sympy, which would rewrite them without regard to signs.
    placeholders = {
        part: sympy.Dummy()
        for part in parts
        if part.is_Function or (part.is_Pow and not part.exp.is_Integer)
    }
    factored = sympy.factor(expression.xreplace(placeholders))
    if sum(len(factor.free_symbols) > 0 for factor in sympy.Mul.make_args(factored)) > 1 or (
        not factored.as_coeff_Mul()[1].is_Add
    ):
        restored = factored.xreplace({symbol: part for part, symbol in placeholders.items()})
        return find_sign(restored, box, max_order - 1) if max_order >= 0 else None
    if placeholders or len(expression.free_symbols) != 1 or not expression.is_polynomial():
        return None
    (symbol,) = expression.free_symbols
    polynomial, (low, high) = sympy.Poly(expression, symbol), box[symbol]
    if not polynomial.domain.is_QQ and not polynomial.domain.is_ZZ:
        return None
    bounds = [None if bound in _INFINITE else bound for bound in (low, high)]
    boundary_root_count = sum(polynomial.eval(bound) == 0 for bound in bounds if bound is not None)
    if polynomial.count_roots(*bounds) > boundary_root_count:
        return None
    return find_sign(polynomial.eval(interpolate_range(low, high, sympy.S.Half)), box)


def _find_sign_from_corner(expression: Any, box: Box, max_order: int) -> Sign | None:
    """Find the sign of an expression whose slopes agree in sign with its lower-corner value."""
    corner = {symbol: box[symbol][0] for symbol in box if expression.has(symbol)}
    if max_order <= 0 or not corner or -sympy.oo in corner.values():
        return None
    if not _is_smooth(expression):
        return None
    corner_balls = {symbol: to_ball(low) for symbol, low in corner.items()}
    if not enclose(expression, corner_balls).is_finite():
        return None
    slopes = [find_sign(expression.diff(symbol), box, max_order - 1) for symbol in corner]
    return find_common_sign([find_sign(expression.xreplace(corner), box, 0), *slopes])

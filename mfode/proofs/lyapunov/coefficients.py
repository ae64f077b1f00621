"""A certificate from the coefficients of the derivative.

Over a common denominator and homogenised, the derivative splits into squares and other factors. A
factor has constant sign on Δ if, times some power of Σx, all its coefficients have one sign
(Pólya's test); or if they do for each ordering of the entries, when it is written in their
successive differences.

A factor log u − log v has the sign of u − v, which replaces it. If that fails, each log u is the
mean, over one distribution of v > 0, of 2 (1 + v)(u² − 1)/(4u + v (u + 1)²). So a derivative that
is linear in its logarithms is non-negative if it is so with these substituted for them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, permutations
from typing import Any

import numpy as np
import sympy
from flint import arb, ctx

from mfode.base.latex import format_math
from mfode.model import formulas
from mfode.model.symbolic import MeanField
from mfode.proofs.lyapunov.candidate import iter_subexpressions
from mfode.proofs.lyapunov.conversion import (
    Converter,
    NoCertificate,
    is_integer_power,
    iter_domain_conditions,
    suppress_proof_failure,
    to_sympy,
)
from mfode.proofs.lyapunov.forward_differentiation import BALL_BITS, NONSMOOTH_FUNCTIONS, enclose
from mfode.proofs.rational import Polynomial, RationalSum, Ring, divide_exactly
from mfode.proofs.result import Step

MAX_EDGES = 16
_MAX_SUBEXPRESSIONS = 1_000
_MAX_TERMS = 30_000
_MAX_DISPLAYED_TERMS = 12
_MAX_POLYA_POWER = 24
_MAX_LOG_COEFFICIENT = 8
_MAX_ORDERED_EDGES = 4
_MAX_ORDERED_DEGREE = 36
_MAX_AVERAGED_LOGARITHMS = 4
_MIXING_VARIABLE = sympy.Dummy("v", positive=True)

_BY_COEFFICIENTS = (
    "Over one denominator and made homogeneous, its derivative is a product of squares and of "
    "polynomials whose coefficients have one sign, after multiplying by a power of Σx or "
    "changing to successive differences of the entries. Those signs multiply to +."
)
_BY_LOG_DIFFERENCES = " A factor log u − log v has the sign of u − v."
_IN_PARTS = (
    "Its derivative is taken in parts, one for each set of logarithms with a common factor. "
)
_BY_AVERAGING = (
    "Each log u is the mean, over one distribution of v > 0, of "
    "2 (1 + v)(u² − 1)/(4u + v (u + 1)²). The derivative is linear in the logarithms, so "
    "substitute these for them. "
)


def certify_by_coefficients(field: MeanField, candidate: Any) -> Step:
    """Show that the derivative is never negative, or raise `NoCertificate`."""
    candidate = candidate.xreplace({sympy.Add(*field.x): sympy.S.One})
    parts = list(iter_subexpressions(candidate))
    if (
        len(field.x) > MAX_EDGES
        or len(parts) > _MAX_SUBEXPRESSIONS
        or candidate.has(*NONSMOOTH_FUNCTIONS)
    ):
        raise NoCertificate
    gradient = [candidate.diff(entry) for entry in field.x]
    analyser = _SignAnalyser(field, [candidate, *gradient])
    for quantity, must_be_positive in iter_domain_conditions(parts):
        direction = analyser.compute_sign(analyser.convert(quantity), must_be_strict=True)
        if direction == 0 or (must_be_positive and direction < 0):
            raise NoCertificate
    x = np.array(analyser.ring.variables[: len(field.x)]).reshape(field.game.shape)
    flow = formulas.compute_field(x, np.array(field.game.w)).flat
    rate = analyser.ring.sum_all(
        analyser.convert(partial_derivative) * F
        for partial_derivative, F in zip(gradient, flow, strict=True)
    )
    if rate.is_zero():
        return Step("Its derivative along the flow cancels to 0.")
    has_logarithms = any(partial_derivative.has(sympy.log) for partial_derivative in gradient)

    def require_nonnegative(*functions: RationalSum) -> None:
        if any(
            analyser.compute_sign(analyser.replace_logarithms(f), must_be_strict=False) < 0
            for f in functions
        ):
            raise NoCertificate

    with suppress_proof_failure():
        require_nonnegative(rate)
        return Step(
            _BY_COEFFICIENTS + _BY_LOG_DIFFERENCES * has_logarithms,
            analyser.format_factorised(rate),
        )
    with suppress_proof_failure():
        require_nonnegative(*analyser.group_by_common_factor(rate))
        return Step(
            _IN_PARTS + _BY_COEFFICIENTS.replace("its derivative", "each") + _BY_LOG_DIFFERENCES
        )
    require_nonnegative(analyser.build_mixture_integrand(rate))
    return Step(_BY_AVERAGING + _BY_COEFFICIENTS)


class _SignAnalyser:
    """Signs of rational functions in x and in atoms: the functions and roots that occur."""

    def __init__(self, field: MeanField, expressions: list[Any]) -> None:
        parts = dict.fromkeys(
            part for expression in expressions for part in iter_subexpressions(expression)
        )
        self.atoms = [part for part in parts if _is_atom(part)]
        self.edge_count = len(field.x)
        self.logarithm_indices = [
            index
            for index, atom in enumerate(self.atoms, self.edge_count)
            if atom.func is sympy.log and atom.free_symbols
        ]
        self.atoms += [_MIXING_VARIABLE] * bool(self.logarithm_indices)
        self.variables = [*field.x, *self.atoms]
        self.ring = Ring(len(self.variables), on_simplex=self.edge_count)
        self.convert = Converter(
            self.ring, dict(zip(self.variables, self.ring.variables, strict=True))
        )

    def compute_sign(self, function: RationalSum, must_be_strict: bool) -> int:
        """Return the sign of `function` at positive entries, or raise `NoCertificate`."""
        direction = 1
        for factor, power in self._iter_factors(function):
            if power % 2 or must_be_strict:
                direction *= self._compute_polynomial_sign(factor, must_be_strict) ** abs(power)
        return direction

    def split_by_logarithm(self, function: RationalSum) -> tuple[Polynomial, dict[int, Polynomial]]:
        """Split a numerator that is linear in logarithms into a rest and coefficients by index."""
        log_free_part, multiples = self._homogenise_numerator(function), {}
        while (
            log_free_part and (lower := divide_exactly(log_free_part, self.ring.mass)) is not None
        ):
            log_free_part = lower
        for index in self.logarithm_indices:
            if log_free_part.degrees()[index] > 0:
                multiples[index] = log_free_part.derivative(index)
                log_free_part -= multiples[index] * self.ring.context.gen(index)
        coefficients = (log_free_part, *multiples.values())
        if not multiples or any(
            c.degrees()[p] > 0 for c in coefficients for p in self.logarithm_indices
        ):
            raise NoCertificate
        return log_free_part, multiples

    def group_by_common_factor(self, function: RationalSum) -> list[RationalSum]:
        """Return terms that sum to `function` on Δ, each with logarithms that share a factor."""
        log_free_part, multiples = self.split_by_logarithm(function)
        parts = {"": log_free_part}
        for index, multiple in multiples.items():
            key = str(multiple / multiple.leading_coefficient())
            parts[key] = parts.get(key, 0) + multiple * self.ring.context.gen(index)
        return [
            RationalSum(self.ring, {function.fraction[0]: numerator})
            for numerator in parts.values()
            if numerator
        ]

    def build_mixture_integrand(self, function: RationalSum) -> RationalSum:
        """Return a function of x and v with mean `function` over v, and a log-free numerator."""
        log_free_part, multiples = self.split_by_logarithm(function)
        if len(multiples) > _MAX_AVERAGED_LOGARITHMS or self.edge_count > _MAX_ORDERED_EDGES:
            raise NoCertificate
        denominator, v = function.fraction[0], self.convert(_MIXING_VARIABLE)
        total = RationalSum(self.ring, {denominator: log_free_part})
        for index, multiple in multiples.items():
            u = self._homogenise_ratio(self.convert(self.variables[index].args[0]))
            integrand = 2 * (1 + v) * (u**2 - 1) / (4 * u + v * (u + 1) ** 2)
            total += RationalSum(self.ring, {denominator: multiple}) * integrand
        return total

    def replace_logarithms(self, function: RationalSum) -> RationalSum:
        """Return a function of the same sign, with each factor Σ c log u replaced by Π u^c − 1."""
        result = RationalSum(
            self.ring, {function.fraction[0]: self._homogenise_numerator(function)}
        )
        if any(atom.func is sympy.log for atom in self.atoms):
            for factor, power in self._iter_factors(function):
                if power % 2 and (replacement := self._build_expm1(factor)):
                    result = result * replacement / RationalSum(self.ring, {(): factor})
        return result

    def _homogenise_numerator(self, function: RationalSum) -> Polynomial:
        return self._homogenise(function.fraction[1])

    def _homogenise_ratio(self, function: RationalSum) -> RationalSum:
        """Rewrite `function` on Δ as a ratio of homogeneous polynomials of equal degree."""
        denominator, numerator = function.fraction
        homogeneous_numerator, homogeneous_denominator = map(
            self._homogenise, (numerator, self.ring.expand(denominator))
        )
        denominator_degree, numerator_degree = (
            int(sum(p.monomial(0)[: self.edge_count]))
            for p in (homogeneous_denominator, homogeneous_numerator)
        )
        numerator_sum, denominator_sum, mass = (
            RationalSum(self.ring, {(): p})
            for p in (homogeneous_numerator, homogeneous_denominator, self.ring.mass)
        )
        return numerator_sum * mass ** (denominator_degree - numerator_degree) / denominator_sum

    def _build_expm1(self, factor: Polynomial) -> RationalSum | None:
        if factor.total_degree() != 1:
            return None
        multiples = to_sympy(factor, self.variables).primitive()[1].as_coefficients_dict().items()
        if not all(
            part.func is sympy.log and multiple.is_Integer and abs(multiple) <= _MAX_LOG_COEFFICIENT
            for part, multiple in multiples
        ):
            return None
        return self.convert(sympy.Mul(*(log.args[0] ** c for log, c in multiples)) - 1)

    def format_factorised(self, function: RationalSum) -> str:
        """Format the factorised `function` in LaTeX, or return "" if it is too long."""
        factors = [
            (base, power) for base, power in self._iter_factors(function) if base != self.ring.mass
        ]
        if sum(len(base) for base, _ in factors if len(base) > 4) > _MAX_DISPLAYED_TERMS:
            return ""
        product = sympy.Mul(*(to_sympy(base, self.variables) ** power for base, power in factors))
        return r"\nabla L \cdot F = " + format_math(product)

    def _iter_factors(self, function: RationalSum) -> Iterator[tuple[Polynomial, int]]:
        denominator = function.fraction[0]
        constant, factors = self._homogenise_numerator(function).factor_squarefree()
        yield self.ring.context.constant(constant), 1
        for base, power in factors:
            scale, irreducibles = (
                base.factor() if len(base) < _MAX_TERMS // 10 else (1, [(base, 1)])
            )
            yield self.ring.context.constant(scale), int(power)
            yield from (
                (irreducible, int(power * multiplicity))
                for irreducible, multiplicity in irreducibles
            )
        yield from (
            (self._homogenise(self.ring.factors[number]), -power) for number, power in denominator
        )

    def _homogenise(self, polynomial: Polynomial) -> Polynomial:
        if len(polynomial) > _MAX_TERMS:
            raise NoCertificate
        by_degree: dict[int, dict[Any, Any]] = defaultdict(dict)
        for powers, coefficient in polynomial.terms():
            by_degree[int(sum(powers[: self.edge_count]))][powers] = coefficient
        total = self.ring.context.constant(0)
        for degree in range(max(by_degree, default=0) + 1):
            total = self.ring.multiply(total, self.ring.mass)
            total = total + self.ring.context.from_dict(by_degree[degree])
            if len(total) > _MAX_TERMS:
                raise NoCertificate
        return total

    def _compute_polynomial_sign(self, polynomial: Polynomial, must_be_strict: bool) -> int:
        if polynomial.is_zero():
            return 0
        multiple = polynomial
        for _ in range(_MAX_POLYA_POWER):
            if direction := self._find_common_sign([multiple]):
                return direction
            if len(multiple) > _MAX_TERMS // 4:
                break
            multiple = self.ring.multiply(multiple, self.ring.mass)
        # Differences of entries can be 0, so they show only that the sign never changes.
        if must_be_strict or self.edge_count > _MAX_ORDERED_EDGES:
            raise NoCertificate
        if polynomial.total_degree() <= _MAX_ORDERED_DEGREE and (
            direction := self._find_common_sign(self._rewrite_in_differences(polynomial))
        ):
            return direction
        raise NoCertificate

    def _rewrite_in_differences(self, polynomial: Polynomial) -> Iterator[Polynomial]:
        """Yield `polynomial` for each ordering of the entries, in their successive differences."""
        variables = self.ring.context.gens()
        for entries in permutations(accumulate(variables[: self.edge_count])):
            yield polynomial.compose(*entries, *variables[self.edge_count :])

    def _find_common_sign(self, polynomials: Iterable[Polynomial]) -> int:
        """Return 1 or −1 if all the coefficients have that sign, and otherwise 0."""
        directions = set()
        for polynomial in polynomials:
            for value in self._enclose_coefficients(polynomial):
                directions.add(1 if value > 0 else -1 if value < 0 else 0)
                if len(directions) > 1:
                    return 0
        return directions.pop()

    def _enclose_coefficients(self, polynomial: Polynomial) -> list[Any]:
        """Return balls around the coefficients of positive monomials, evaluating constant atoms."""
        degrees = polynomial.degrees()[self.edge_count :]
        used_atoms = {
            index: atom
            for index, atom in enumerate(self.atoms, self.edge_count)
            if degrees[index - self.edge_count]
        }
        if any(atom.free_symbols and not _is_positive(atom) for atom in used_atoms.values()):
            raise NoCertificate
        if not any(atom.is_number for atom in used_atoms.values()):
            return polynomial.coeffs()
        by_monomial: dict[Any, Any] = defaultdict(arb)
        with ctx.workprec(BALL_BITS):
            constants = {
                index: enclose(atom, {}) for index, atom in used_atoms.items() if atom.is_number
            }
            for powers, coefficient in polynomial.terms():
                value, monomial = arb(coefficient), list(powers)
                for index, constant in constants.items():
                    value *= constant ** int(powers[index])
                    monomial[index] = 0
                by_monomial[tuple(monomial)] += value
        return list(by_monomial.values())


def _is_atom(part: Any) -> bool:
    is_rational = part.is_Symbol or part.is_Rational or part.is_Add or part.is_Mul
    return not (is_rational or is_integer_power(part))


def _is_positive(atom: Any) -> bool:
    """Return whether `atom` is positive.

    Roots qualify, since their bases are checked before any expression that contains them.
    """
    return atom.is_Pow or atom == _MIXING_VARIABLE or atom.func in (sympy.exp, sympy.cosh)

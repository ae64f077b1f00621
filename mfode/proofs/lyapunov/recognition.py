"""Recognition of a candidate as a function G(H, I), however it was expanded or rearranged.

Bottom-up, each logarithm and other function is replaced by a symbol, so that the remainder is
rational. G is then inferred from one line in Δ, along which H is a polynomial and the logarithms
are set so that I is a free variable. It is accepted only once the candidate minus G(H, I) has
cancelled to zero on all of Δ.
"""

from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np
import sympy

from mfode.model.symbolic import MeanField
from mfode.proofs.calculus.compounds import compute_prime_powers
from mfode.proofs.lyapunov.conversion import (
    Converter,
    NoCertificate,
    is_integer_power,
    suppress_proof_failure,
    to_sympy,
)
from mfode.proofs.lyapunov.forward_differentiation import NONSMOOTH_FUNCTIONS, SMOOTH_DERIVATIVES
from mfode.proofs.rational import Polynomial, RationalSum, Ring, factorise

POTENTIAL = sympy.Symbol("H", positive=True)
INFORMATION = sympy.Symbol("I", real=True)


class Recogniser:
    """A recogniser of functions of H and I in one game.

    `positive` collects what must be positive for the intermediate logarithms to be real.
    The `parameters` are constants, each with its range.
    """

    def __init__(self, field: MeanField, parameters: dict[Any, Any] | None = None) -> None:
        self.field, self.parameters = field, parameters or {}
        self.entries = list(field.x)
        states, signals = field.game.shape
        self.marginals = [sympy.Add(*field.x[i, :]) for i in range(states)]
        self.marginals += [sympy.Add(*field.x[:, j]) for j in range(signals)]
        self.logs = {mass: sympy.Dummy() for mass in self.entries + self.marginals}
        self.placeholders: dict[Any, Any] = {}
        self.positive: list[Any] = []
        self._get_placeholder = cache(self._create_placeholder)
        self._rewrite = cache(self._rewrite_uncached)
        self._abbreviate = cache(self._abbreviate_uncached)
        self._get_converter = cache(self._create_converter)

    def recognise(self, expression: Any) -> sympy.Expr:
        """Return G, an expression in the symbols H and I, or raise `NoCertificate`."""
        return self._identify(self._rewrite(expression))

    def _create_placeholder(self, value: Any) -> Any:
        if value.is_Rational:
            return value
        symbol = sympy.Dummy()
        self.placeholders[symbol] = value
        return symbol

    def _rewrite_uncached(self, part: Any) -> Any:
        """Rewrite `part` as a rational expression in x, in `logs`, and in `placeholders`."""
        if part.is_NumberSymbol or part in self.parameters:
            return self._get_placeholder(part)
        if part.is_Symbol or part.is_Rational:
            return part
        if min(self.field.game.shape) == 1 and part == self.field.I:
            # Here I has no logarithm of x, so the guess cannot tell it from other linear functions.
            return self._get_placeholder(INFORMATION)
        if part.is_Add:
            return sympy.Add(*map(self._rewrite, part.args))
        if is_integer_power(part):
            return self._abbreviate(part.base) ** part.exp
        if part.func is sympy.log:
            return self._rewrite_logarithm(self._rewrite(part.args[0]))
        if part.is_Mul or _is_exponential(part):
            # Expansion splits exp(H) or a root into many factors, so these are combined.
            factors = sympy.Mul.make_args(part)
            exponents = [
                self._rewrite_exponent(factor) for factor in factors if _is_exponential(factor)
            ]
            others = [self._abbreviate(factor) for factor in factors if not _is_exponential(factor)]
            gathered = self._get_placeholder(sympy.exp(self._identify(sympy.Add(*exponents))))
            return sympy.Mul(gathered, *others)
        if part.func in SMOOTH_DERIVATIVES:
            return self._get_placeholder(part.func(self.recognise(part.args[0])))
        if part.func in NONSMOOTH_FUNCTIONS:
            return self._get_placeholder(part.func(*map(self.recognise, part.args), evaluate=False))
        raise NoCertificate

    def _rewrite_exponent(self, factor: Any) -> Any:
        if factor.func is sympy.exp:
            return self._rewrite(factor.args[0])
        return self._rewrite(factor.exp) * self._rewrite_logarithm(self._rewrite(factor.base))

    def _abbreviate_uncached(self, part: Any) -> Any:
        """Replace a sum that is a function of H and I by one symbol, to avoid expanding it."""
        rewritten = self._rewrite(part)
        if part.is_Add and not part.is_polynomial():
            with suppress_proof_failure():
                return self._get_placeholder(self._identify(rewritten))
        return rewritten

    def _rewrite_logarithm(self, argument: Any) -> Any:
        with suppress_proof_failure():
            return self._split_logarithm(argument)
        with suppress_proof_failure():
            return self._register_logarithm(self._identify(argument))
        # Over one denominator, log H splits into its numerator and the marginals.
        quotient = self._identify(argument / sympy.Mul(*self.marginals))
        quotient_logarithm = self._register_logarithm(quotient)
        return quotient_logarithm + sympy.Add(*map(self._split_logarithm, self.marginals))

    def _register_logarithm(self, function: Any) -> Any:
        if function.is_zero:
            raise NoCertificate
        self.positive.append(function)
        return self._get_placeholder(sympy.log(function))

    def _expand_number_logarithm(self, number: Fraction) -> Any:
        if number <= 0:
            raise NoCertificate
        powers = compute_prime_powers(number).items()
        return sympy.Add(
            *(power * self._get_placeholder(sympy.log(prime)) for prime, power in powers)
        )

    def _split_logarithm(self, argument: Any) -> Any:
        """Expand the logarithm of a product of a number and powers of entries and marginals."""
        convert = self._get_converter(())
        ring, parts = convert.ring, convert(argument).parts
        if len(parts) != 1:
            raise NoCertificate
        ((denominator, numerator),) = parts.items()
        constant, factors = factorise(numerator)
        factors += [(ring.factors[number], -power) for number, power in denominator]
        terms = []
        for factor, power in factors:
            # On Δ, a form such as 1 − x_2 can be a marginal.
            homogeneous = factor + factor[(0,) * len(self.entries)] * (ring.mass - 1)
            if homogeneous.is_zero():
                raise NoCertificate
            scale = homogeneous.leading_coefficient()
            if (name := str(homogeneous / scale)) not in self._logs_by_name:
                raise NoCertificate
            constant *= scale**power
            terms.append(power * self._logs_by_name[name])
        return sympy.Add(
            self._expand_number_logarithm(Fraction(int(constant.p), int(constant.q))), *terms
        )

    @cached_property
    def _logs_by_name(self) -> dict[str, Any]:
        convert = self._get_converter(())
        names = {str(convert(mass).parts[()]): symbol for mass, symbol in self.logs.items()}
        return names | {str(convert.ring.mass): sympy.S.Zero}

    def _create_converter(self, others: tuple[Any, ...]) -> Converter:
        ring = Ring(len(self.entries) + len(others), on_simplex=len(self.entries))
        return Converter(ring, dict(zip([*self.entries, *others], ring.variables, strict=True)))

    def _identify(self, rational: Any) -> Any:
        """Express the rewritten expression `rational` as a function of H and I."""
        if rational.free_symbols <= self.placeholders.keys():
            return rational.xreplace(self.placeholders)
        numerator, denominator = self._infer_from_line(rational)
        guessed = numerator.free_symbols | denominator.free_symbols
        definitions = {POTENTIAL: self.field.H} if POTENTIAL in guessed else {}
        if INFORMATION in guessed:
            definitions[INFORMATION] = self._rewrite(self.field.I)
        symbols = rational.free_symbols.union(
            guessed, *(d.free_symbols for d in definitions.values())
        )
        convert = self._get_converter(
            _sort_dummies(symbols - {*self.entries, POTENTIAL, INFORMATION})
        )
        convert.values.update({name: convert(value) for name, value in definitions.items()})
        if not (convert(rational) * convert(denominator) - convert(numerator)).is_zero():
            raise NoCertificate
        return (numerator / denominator).xreplace(self.placeholders)

    def _infer_from_line(self, rational: Any) -> tuple[Any, Any]:
        """Return the numerator and denominator of the only G that fits along the line."""
        weights = [weight for row in self.field.game.w for weight in row]
        weight_logs = {weight: self._expand_number_logarithm(weight) for weight in set(weights)}
        symbols = rational.free_symbols.union(*(log.free_symbols for log in weight_logs.values()))
        others = _sort_dummies(symbols & self.placeholders.keys())
        ring = Ring(2 + len(others))
        time, information, *other_variables = ring.variables
        convert = Converter(ring, dict(zip(others, other_variables, strict=True)))
        convert.values.update(dict.fromkeys(self.logs.values(), ring.convert(0)))
        start, direction = self._line
        for entry, weight, origin, slope in zip(
            self.entries, weights, start, direction, strict=True
        ):
            convert.values[entry] = origin + slope * time
            if min(self.field.game.shape) > 1:
                convert.values[self.logs[entry]] = information - convert(weight_logs[weight])
        denominator, numerator = convert(rational).fraction
        potential = convert(self.field.H)
        variables = [sympy.S.One, INFORMATION, *others]
        expanded_denominator = _expand_in_potential(potential, ring.expand(denominator), variables)
        scale, primitive_denominator = expanded_denominator.primitive()
        return _expand_in_potential(potential, numerator, variables) / scale, primitive_denominator

    @cached_property
    def _line(self) -> tuple[list[Fraction], list[int]]:
        """A point and a direction that keep H's denominators fixed while H changes."""
        game = self.field.game
        start = np.random.default_rng(0).integers(100, 1000, len(self.entries)).tolist()
        direction = np.zeros(game.shape, dtype=int)
        if min(game.shape) > 1:
            direction[:2, :2] = [[1, -1], [-1, 1]]
        else:
            weights = np.array(game.w)
            direction.flat[weights.argmax()] += 1
            direction.flat[weights.argmin()] -= 1
        return [Fraction(entry, sum(start)) for entry in start], direction.ravel().tolist()


def _is_exponential(part: Any) -> bool:
    return part.func is sympy.exp or (part.is_Pow and not part.exp.is_Integer)


def _sort_dummies(symbols: set[Any]) -> tuple[Any, ...]:
    return tuple(sorted(symbols, key=lambda symbol: symbol.dummy_index))


def _expand_in_potential(
    potential: RationalSum, polynomial: Polynomial, variables: list[Any]
) -> Any:
    """Rewrite a polynomial in the ring's first variable as a polynomial in H."""
    base = potential.fraction[1]
    if base.is_constant():
        raise NoCertificate
    terms: list[Any] = []
    while not polynomial.is_zero():
        polynomial, digit = divmod(polynomial, base)
        if digit.degrees()[0] > 0:
            raise NoCertificate
        terms.append(to_sympy(digit, variables) * POTENTIAL ** len(terms))
    return sympy.Add(*terms)

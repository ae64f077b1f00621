"""Certificates that a candidate is non-decreasing along a model's flow."""

from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import sympy

from mfode.model.contraction import compute_expected_payoff
from mfode.model.payoffs import Payoff
from mfode.proofs.lyapunov.candidate import iter_subexpressions
from mfode.proofs.lyapunov.conversion import (
    Converter,
    NoCertificate,
    iter_domain_conditions,
    suppress_proof_failure,
)
from mfode.proofs.lyapunov.monotone import check_monotone
from mfode.proofs.lyapunov.recognition import POTENTIAL
from mfode.proofs.lyapunov.regions import UrnWeights
from mfode.proofs.lyapunov.strictness import is_strictly_increasing
from mfode.proofs.lyapunov.urn_algebra import UrnAlgebra, find_constants, find_sign_by_coefficients
from mfode.proofs.rational import Derivation, RationalSum, Ring
from mfode.proofs.result import Step, StrictStep

# A player's mean payoff, where it is not the model's.
PLAYER_PAYOFF = sympy.Symbol("U", real=True)
_PAYOFF = sympy.Symbol(POTENTIAL.name, real=True)
_MAX_FACTORISED_WEIGHTS = 16
_MAX_FACTORISED_TERMS = 3_000

_VARIANCES = (
    "Let σ be the shares of an urn's weights, and D = ∂{L}/∂σ. By exact algebra, each share moves "
    "at the rate κ σ (D − mean of D), with one κ ≥ 0 for each urn in which D varies. So the "
    "derivative of {L} is the sum over the urns of κ times the variance of D."
)
_VARIANCES_FORMULA = (
    r"\nabla {L} \cdot F = \sum_o \kappa_o \operatorname{{Var}}_{{\sigma_o}} "
    r"\left( \frac{{\partial {L}}}{{\partial \sigma_o}} \right)"
)


class ModelProver:
    """Certificates for a model and a rule. A method that finds none raises `NoCertificate`."""

    def __init__(self, region: UrnWeights) -> None:
        self.region, self.model = region, region.field.model
        self.form: Any = None
        # What must be positive for the logarithms and roots in `form` to be real.
        self._positive_quantities: list[Any] = []
        self._get_mean_payoff = cache(self._compute_mean_payoff)

    def try_fast_certificates(self, candidate: Any) -> tuple[Step, ...]:
        """Certify by variances a polynomial in the shares or an increasing function of a payoff."""
        if candidate.free_symbols.isdisjoint(self.region.entries):
            self.form = candidate
            return (Step("It is a constant."),)
        # Where a weight can be negative, the shares are not probabilities.
        if not self.region.entries[0].is_positive:
            raise NoCertificate
        for symbol, description, payoff in self._iter_payoffs():
            with suppress_proof_failure():
                return self._certify_by_payoff(candidate, symbol, description, payoff)
        return (self._certify_expression(candidate),)

    def try_slow_certificates(self, candidate: Any) -> tuple[Step, ...]:
        """Certify `candidate` by the coefficients of its derivative, in a small model."""
        region = self.region
        if len(region.entries) > _MAX_FACTORISED_WEIGHTS:
            raise NoCertificate
        variables = [*region.entries, *find_constants(region)]
        ring = Ring(len(variables))
        convert = Converter(ring, dict(zip(variables, ring.variables, strict=True)))
        for urn in region.urns if region.stores_probabilities else ():
            # This extends the candidate and F to all weights, and changes neither on the simplices.
            mass = ring.sum_all(ring.variables[index] for index in urn)
            convert.values.update({variables[k]: ring.variables[k] / mass for k in urn})
        rate = Derivation(ring, list(map(convert, region.rates)))(convert(candidate))
        for base, _ in iter_domain_conditions(iter_subexpressions(candidate)):
            if not find_sign_by_coefficients(convert(base).fraction[1], variables):
                raise NoCertificate
        if rate.is_zero():
            return (Step("Its derivative along the flow cancels to 0."),)
        denominator, numerator = rate.fraction
        if len(numerator) > _MAX_FACTORISED_TERMS:
            raise NoCertificate
        direction, factors = numerator.factor()
        odd = [factor for factor, power in factors if power % 2]
        for factor in (*odd, ring.expand(denominator)):
            direction *= find_sign_by_coefficients(factor, variables)
        if direction <= 0:
            raise NoCertificate
        text = (
            "Over one denominator, its derivative is a product of squares and of polynomials whose "
            "coefficients have one sign. Those signs multiply to +."
        )
        return (Step(text),)

    @cached_property
    def _algebra(self) -> UrnAlgebra:
        return UrnAlgebra(self.region)

    def _iter_payoffs(self) -> Iterator[tuple[Any, str, Payoff]]:
        if not self.region.parameters:
            for payoff, description in describe_payoffs(self.model).items():
                yield _PAYOFF if payoff == self.model.payoff else PLAYER_PAYOFF, description, payoff

    def _certify_by_payoff(
        self, candidate: Any, symbol: Any, description: str, payoff: Payoff
    ) -> Any:
        if not all(urns.formulas.is_proportional for urns in self.region.field.drift.urns):
            raise NoCertificate
        self.form = form = self._express_in_mean(candidate, symbol, payoff)
        if not form.has(symbol):
            return (Step(f"It equals the constant {form}."),)
        # While every share is positive, a mean that varies lies strictly between the extremes.
        table = payoff.array(self.model.names, exact=True)
        low, high = sympy.Rational(table.min()), sympy.Rational(table.max())
        box = {symbol: (low, high)}
        check_monotone(form, self._positive_quantities, box, dict(self.region.ranges))
        variances = self._certify_payoff(payoff, symbol.name)
        text = f"It equals {symbol}, the mean of {description}."
        if form != symbol:
            text = (
                f"It equals {form}, which does not decrease for {low} < {symbol} < {high}. Here "
                f"{symbol} is the mean of {description}."
            )
        if not is_strictly_increasing(form, symbol, box | dict(self.region.ranges)):
            variances = Step(variances.text, variances.formula)
        return Step(text), variances

    def _certify_expression(self, candidate: Any) -> Step:
        return self._certify_by_variances(self._algebra(candidate), "L")

    def _certify_payoff(self, payoff: Payoff, name: str) -> Step:
        return self._certify_by_variances(self._get_mean_payoff(payoff), name)

    def _compute_mean_payoff(self, payoff: Payoff) -> RationalSum:
        """Compute the mean of `payoff` if options are drawn in proportion to their weights."""
        shares = np.array([*self._algebra.shares, self._algebra.ring.convert(0)])
        coordinates = self.region.field.drift.choice_coordinates
        strategies = {name: shares[indices] for name, indices in coordinates.items()}
        return compute_expected_payoff(self.model, strategies, payoff)

    def _expand_in_mean(self, part: Any, symbol: Any, payoff: Payoff) -> Any:
        """Return `part` as a polynomial in `symbol`, which represents the mean of `payoff`."""
        base = self._get_mean_payoff(payoff).fraction[1]
        denominator, rest = self._algebra(part).fraction
        terms: list[Any] = []
        while not rest.is_zero():
            is_last = base.is_constant() or len(rest) < len(base) - 1
            rest, digit = (0 * rest, rest) if is_last else divmod(rest, base)
            if denominator or not digit.is_constant():
                raise NoCertificate
            terms.append(sympy.Rational(str(digit)) * symbol ** len(terms))
        return sympy.Add(*terms)

    def _express_in_mean(self, candidate: Any, symbol: Any, payoff: Payoff) -> Any:
        """Rewrite `candidate` as a function of `symbol`, which represents the mean of `payoff`."""
        expand_in_mean = partial(self._expand_in_mean, symbol=symbol, payoff=payoff)
        self._positive_quantities = []

        @cache
        def find_form(part: Any) -> Any:
            if (part.is_Atom and not part.is_Symbol) or part in self.region.ranges:
                return part
            forms = [find_form(argument) for argument in part.args]
            if forms and None not in forms:
                conditions = iter_domain_conditions([part.func(*forms, evaluate=False)])
                self._positive_quantities += [
                    item for item, is_positive in conditions if is_positive
                ]
                return part.func(*forms)
            # sympy merges the terms of a payoff with those around it, and likewise its factors.
            pairs = list(zip(part.args, forms, strict=True))
            known_forms = [form for _, form in pairs if form is not None and not form.is_Rational]
            with suppress_proof_failure():
                if known_forms and (part.is_Add or part.is_Mul):
                    rest = (item for item, form in pairs if form is None or form.is_Rational)
                    return part.func(expand_in_mean(part.func(*rest)), *known_forms)
            with suppress_proof_failure():
                return expand_in_mean(part)
            return None

        if (form := find_form(candidate)) is None:
            raise NoCertificate
        return form

    def _certify_by_variances(self, function: RationalSum, name: str) -> Step:
        """Show that each urn's shares follow the replicator equation for ∇`function`."""
        algebra, count = self._algebra, len(self.region.entries)
        ring, variables = algebra.ring, [*self.region.entries, *algebra.constants]
        for factor_index, _ in function.fraction[0]:
            if max(ring.factors[factor_index].degrees()[:count]) > 0:
                raise NoCertificate
        gradient = algebra.compute_centered_gradient(function)
        is_strict = self.region.stores_probabilities
        for urn in self.region.urns:
            pairs = [(algebra.share_rates[k], algebra.shares[k] * gradient[k]) for k in urn]
            rate, replicator_term = next(
                (pair for pair in pairs if not pair[1].is_zero()), pairs[0]
            )
            if replicator_term.is_zero() or all(item.is_zero() for item, _ in pairs):
                is_strict &= all(item.is_zero() for item, _ in pairs)
                continue
            ratio_numerator = ring.multiply(
                rate.fraction[1], ring.expand(replicator_term.fraction[0])
            )
            ratio_denominator = ring.multiply(
                replicator_term.fraction[1], ring.expand(rate.fraction[0])
            )
            common_factor = ratio_numerator.gcd(ratio_denominator)
            ratio_numerator = ratio_numerator / common_factor
            ratio_denominator = ratio_denominator / common_factor
            numerator_sum, denominator_sum = (
                RationalSum(ring, {(): item}) for item in (ratio_numerator, ratio_denominator)
            )
            if find_sign_by_coefficients(ratio_numerator * ratio_denominator, variables) <= 0:
                raise NoCertificate
            if not all(
                (rate * denominator_sum - replicator_term * numerator_sum).is_zero()
                for rate, replicator_term in pairs
            ):
                raise NoCertificate
            is_strict &= max((ratio_numerator * ratio_denominator).degrees()[:count]) <= 0
        step_class = StrictStep if is_strict else Step
        return step_class(_VARIANCES.format(L=name), _VARIANCES_FORMULA.format(L=name))


def describe_payoffs(model: Any) -> dict[Payoff, str]:
    """Return each distinct payoff of `model`, with its description."""
    descriptions = {
        payoff: f"the payoff of {name}" for name, payoff in reversed(model.payoffs.items())
    }
    owners = {model.payoff: "the model's payoff"}
    return owners | {
        payoff: descriptions[payoff] for payoff in reversed(descriptions) if payoff not in owners
    }

"""A model's field in exact algebra, with each urn's weights as its mass times its shares.

The last share of an urn is 1 less the others, so the shares and the masses are free variables, and
a mean over the paths is a polynomial in the shares. The model's own symbols are variables too.
This needs urns that do not overlap.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import sympy

from mfode.proofs.lyapunov.candidate import iter_subexpressions
from mfode.proofs.lyapunov.conversion import Converter, NoCertificate, is_integer_power
from mfode.proofs.lyapunov.regions import UrnWeights
from mfode.proofs.rational import Derivation, Polynomial, RationalSum, Ring

BUDGET = 150_000_000


class UrnAlgebra(Converter):
    """A converter of expressions in a model's weights to rational functions of shares and masses.

    Attributes
    ----------
    shares : list of RationalSum
        One for each weight.
    masses : list of RationalSum
        One for each urn.
    constants : list of sympy expressions
        The model's symbols and the functions of them that occur, each of which is a variable.
    """

    def __init__(self, region: UrnWeights) -> None:
        self.region, count = region, len(region.entries)
        assert not region.field.model.has_overlapping_urns
        self.constants = find_constants(region)
        super().__init__(Ring(count + len(self.constants), budget=BUDGET), {})
        variables, one = self.ring.variables, self.ring.convert(1)
        self.values.update(zip(self.constants, variables[count:], strict=True))
        self.shares: list[RationalSum] = [one] * count
        self.masses: list[RationalSum] = []
        for urn in region.urns:
            # The index of an urn's last weight holds the variable for its mass.
            for index in urn[:-1]:
                self.shares[index] = variables[index]
            self.shares[urn[-1]] = 1 - self.ring.sum_all(variables[k] for k in urn[:-1])
            self.masses.append(one if region.stores_probabilities else variables[urn[-1]])
            self.values.update({region.entries[k]: self.masses[-1] * self.shares[k] for k in urn})

    @cached_property
    def share_rates(self) -> list[RationalSum]:
        """The derivative of each share along the flow."""
        rates = {}
        for urn, mass in zip(self.region.urns, self.masses, strict=True):
            flow = [self(self.region.rates[index]) for index in urn]
            growth = self.ring.sum_all(flow)
            if self.region.stores_probabilities and not growth.is_zero():
                raise NoCertificate
            for index, F in zip(urn, flow, strict=True):
                rates[index] = (F - self.shares[index] * growth) / mass
        return [rates[index] for index in range(len(rates))]

    def center_by_urn(self, values: Sequence[RationalSum]) -> list[RationalSum]:
        """Subtract from the value of each weight its mean over the urn."""
        deviations = list(values)
        for urn in self.region.urns:
            mean = self.ring.sum_all(self.shares[index] * values[index] for index in urn)
            for index in urn:
                deviations[index] = values[index] - mean
        return deviations

    def compute_centered_gradient(self, function: RationalSum) -> list[RationalSum]:
        """Compute ∂/∂σ for each weight minus its urn mean, for a `function` of the shares alone."""
        zero, one = self.ring.convert(0), self.ring.convert(1)
        partials = [
            Derivation(self.ring, [*[zero] * index, one])(function)
            for index in range(len(self.shares))
        ]
        if not all(partials[urn[-1]].is_zero() for urn in self.region.urns):
            raise NoCertificate
        return self.center_by_urn(partials)

    def _convert(self, part: Any) -> RationalSum:
        function = super()._convert(part)
        # A weight over the sum of its urn is then a share, once the mass is cancelled.
        return function.cancel_fractions() if part.is_Mul else function


def find_sign_by_coefficients(polynomial: Polynomial, variables: Iterable[Any]) -> int:
    """Return 1 or −1 if all variables used are positive and all coefficients agree; else 0."""
    used_variables = (
        variable
        for variable, power in zip(variables, polynomial.degrees(), strict=True)
        if power > 0
    )
    signs = {1 if coefficient > 0 else -1 for coefficient in polynomial.coeffs()}
    return (
        signs.pop()
        if len(signs) == 1 and all(variable.is_positive for variable in used_variables)
        else 0
    )


def find_constants(region: UrnWeights) -> list[Any]:
    """Return the model's symbols, and the functions of them that occur in it or its field."""
    if not region.parameters:
        return []
    model = region.field.model
    payoffs = (model.payoff, *model.payoffs.values())
    tables = [
        *(move.defining_table for move in model.chances),
        *(t for p in payoffs for t in p.factors),
    ]
    numbers = (value for table in tables for value in table.values)
    return [
        part
        for part in iter_subexpressions(sympy.Tuple(*numbers, *region.rates))
        if isinstance(part, sympy.Expr)
        and not (part.is_Rational or part.is_Add or part.is_Mul or is_integer_power(part))
        and part.free_symbols <= region.parameters
    ]

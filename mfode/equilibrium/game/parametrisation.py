"""A family of equilibria in symbols, and its spectrum along the family.

The parameters are those u_i = H x_i and v_j = H x_j that Bᵀu = 1 and B v = 1 leave free. On Λ,
t_c is also the mass of component c, and u and v are those of the equilibrium with the same
strategies. States, signals and components are numbered from 1.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from mfode.base.attributes import convert_property_errors
from mfode.base.latex import format_math
from mfode.equilibrium.game.components import Component, ComponentSide, Decomposition, join_blocks
from mfode.equilibrium.game.spectrum import Spectrum
from mfode.errors import LimitError
from mfode.model.formulas import Array

MAX_SYMBOLIC_EDGES = 40_000
MAX_SYMBOLIC_RANK = 7
MAX_PARAMETERS_IN_SPECTRUM = 12
EIGENVALUE = sympy.Symbol("lambda")


@convert_property_errors
@dataclass(frozen=True, repr=False, eq=False)
class Parametrisation:
    """A one-to-one map from an open polytope of parameters onto a family.

    Attributes
    ----------
    x : sympy.Matrix
        The point, as polynomials in the parameters.
    parameters : tuple of sympy.Symbol
        As many as the family has dimensions.
    inequalities : tuple
        Strict linear inequalities, which hold exactly on the polytope.
    """

    x: sympy.Matrix
    parameters: tuple[sympy.Symbol, ...]
    inequalities: tuple[Any, ...]
    _components: list[Component]
    _spectrum: Spectrum
    _masses: list[tuple[Array, Array]]

    def characteristic_polynomial(self) -> Any:
        """Return det(λ − Jacobian) along the family's equilibria, in irreducible factors."""
        factors = [
            (EIGENVALUE - value) ** count for value, count in self._constant_eigenvalues.items()
        ]
        factors += [
            factor.as_expr().subs(EIGENVALUE, EIGENVALUE**2).factor() ** count
            for factor, count in self._square_factors.items()
        ]
        return sympy.Mul(*factors)

    def eigenvalues(self) -> dict[Any, int]:
        """Return each eigenvalue along the family's equilibria, with its multiplicity.

        Raises
        ------
        LimitError
            If some are roots of a polynomial of degree 3 or more: use `characteristic_polynomial`.
        """
        eigenvalues = Counter(self._constant_eigenvalues)
        for factor, count in self._square_factors.items():
            for square in _solve_monic_polynomial(factor):
                eigenvalues.update({sign * sympy.sqrt(square): count for sign in (1, -1)})
        return dict(eigenvalues)

    def __repr__(self) -> str:
        rows = "; ".join(", ".join(map(str, row)) for row in self.x.tolist())
        conditions = ", ".join(map(str, self.inequalities))
        return f"x = [{rows}]" + (f" where {conditions}" if conditions else "")

    def _repr_latex_(self) -> str:
        conditions = "".join(rf",\quad {format_math(bound)}" for bound in self.inequalities)
        return f"$x = {format_math(self.x)}{conditions}$"

    @property
    def _constant_eigenvalues(self) -> dict[Any, int]:
        counts = self._spectrum._list_multiplicities(self._spectrum.H, [])
        return {sympy.Rational(value): count for value, count in counts}

    @cached_property
    def _square_factors(self) -> Counter[sympy.Poly]:
        """The irreducible polynomials whose roots are the (Hs)²."""
        factors: Counter[sympy.Poly] = Counter()
        for component, (u, v) in zip(self._components, self._masses, strict=True):
            if component.rank > 1:
                polynomial = _compute_squares_polynomial(
                    component, u, v, sympy.Rational(self._spectrum.H)
                )
                for factor, count in polynomial.factor_list()[1]:
                    factors[sympy.Poly(factor.as_expr(), EIGENVALUE).monic()] += count
        return factors


def build_parametrisation(
    support: Decomposition, spectrum: Spectrum, has_free_masses: bool
) -> Parametrisation:
    """Build the parametrisation of the family with this support."""
    if support.edges.sum() > MAX_SYMBOLIC_EDGES:
        raise LimitError(
            f"a parametrisation is limited to {MAX_SYMBOLIC_EDGES:,} edges; sample the family, "
            "or take the spectrum at its point"
        )
    components = support.components
    masses = [
        (_build_mass_expressions(part.states, "u"), _build_mass_expressions(part.signals, "v"))
        for part in components
    ]
    if has_free_masses:
        shares = [sympy.Symbol(f"t_{index}", real=True) for index in range(1, len(components))]
        shares.append(1 - sympy.Add(*shares))
    else:
        shares = [sympy.Rational(component.H / support.H) for component in components]
    blocks = [
        component.compute_entries(u, v) * (share / component.H)
        for component, (u, v), share in zip(components, masses, shares, strict=True)
    ]
    positive = [*(value for u, v in masses for value in (*u, *v)), *shares]
    varying = list(dict.fromkeys(value for value in positive if value.free_symbols))
    parameters = set().union(*(value.free_symbols for value in varying))
    return Parametrisation(
        sympy.ImmutableMatrix(join_blocks(support.game.shape, components, blocks).tolist()),
        tuple(sorted(parameters, key=lambda symbol: (symbol.name[0], int(symbol.name[2:])))),
        tuple(value > 0 for value in varying),
        components,
        spectrum,
        masses,
    )


def _build_mass_expressions(side: ComponentSide, letter: str) -> Array:
    """Build u or v. If the equations fix a group's sum, its first member is the remainder."""
    symbols = [
        [sympy.Symbol(f"{letter}_{vertex + 1}", real=True) for vertex in group]
        for group in side.groups
    ]
    sums = side.polytope.substitute_basic_variables([sympy.Add(*group) for group in symbols])
    values = [
        value
        for total, (_, *others) in zip(sums, symbols, strict=True)
        for value in (total - sympy.Add(*others), *others)
    ]
    return np.array(values, dtype=object)


def _compute_squares_polynomial(component: Component, u: Array, v: Array, H: Any) -> sympy.Poly:
    """Return the characteristic polynomial of H²PQ, without its roots 0 and H²."""
    sender = sympy.Matrix(component.inverse_weights * component.signals.sum_by_group(v))
    receiver = sympy.Matrix(component.inverse_weights.T * component.states.sum_by_group(u))
    parameters = sorted(sender.free_symbols | receiver.free_symbols, key=str)
    if min(sender.shape) > MAX_SYMBOLIC_RANK or len(parameters) > MAX_PARAMETERS_IN_SPECTRUM:
        raise LimitError(
            f"a symbolic spectrum needs at most {MAX_SYMBOLIC_RANK} distinct rows or columns and "
            f"{MAX_PARAMETERS_IN_SPECTRUM} parameters in a component; take the spectrum at a point"
        )
    ring = sympy.QQ[EIGENVALUE, *parameters]
    first, second = (part.to_DM(domain=ring) for part in (sender * H, receiver * H))
    product = first * second if sender.rows <= sender.cols else second * first
    [eigenvalue, *_] = ring.gens
    coefficients = product.charpoly()[component.rank :: -1]
    polynomial: Any = sum(term * eigenvalue**power for power, term in enumerate(coefficients))
    quotient = polynomial.exquo(eigenvalue - ring.from_sympy(H**2))
    return sympy.Poly(quotient.as_expr(), EIGENVALUE, *parameters)


def _solve_monic_polynomial(factor: sympy.Poly) -> list[Any]:
    """Return the roots of a monic irreducible polynomial, all of which are real."""
    _, linear, *lower_coefficients = factor.all_coeffs()
    if not lower_coefficients:
        return [sympy.factor(-linear)]
    if len(lower_coefficients) == 1:
        offset = sympy.sqrt(sympy.factor(linear**2 / 4 - lower_coefficients[0]))
        return [-linear / 2 + offset, -linear / 2 - offset]
    if factor.free_symbols == {EIGENVALUE}:
        return list(sympy.Poly(factor.as_expr()).real_roots())
    raise LimitError(
        f"these eigenvalues solve an equation of degree {factor.degree()} in λ², which has no "
        "useful closed form; use characteristic_polynomial()"
    )

"""The eigenvalues at a rest point of a model. They may be complex, or symbolic."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq_mat
from numpy.typing import NDArray

from mfode.base.attributes import convert_property_errors
from mfode.equilibrium.linear.polytope import to_flint
from mfode.equilibrium.roots import Root, find_roots
from mfode.equilibrium.spectrum_base import EigenvalueList
from mfode.model.tables import require_numbers

_MAX_FLOATS_SHOWN = 12


class ComplexSpectrum(EigenvalueList):
    """Eigenvalues that may be complex, with the greatest real part first."""

    @property
    def positive(self) -> int:
        """The number of eigenvalues with a positive real part."""
        return int((self.numeric.real > self.zero_tolerance).sum())

    @property
    def zero(self) -> int:
        """The number of eigenvalues with the real part 0."""
        return int((abs(self.numeric.real) <= self.zero_tolerance).sum())

    @property
    def negative(self) -> int:
        """The number of eigenvalues with a negative real part."""
        return int((self.numeric.real < -self.zero_tolerance).sum())

    def to_list(self) -> list[Any]:
        """Return the real and the imaginary part of each eigenvalue as floats, for JSON."""
        return [[z.real, z.imag] for z in self.numeric.tolist()]


class NumericalSpectrum(ComplexSpectrum):
    """Eigenvalues found in floating point. A real part within `zero_tolerance` counts as 0."""

    def __init__(self, eigenvalues: Sequence[complex] = (), zero_tolerance: float = 0) -> None:
        self._values, self.zero_tolerance = eigenvalues, zero_tolerance

    @cached_property
    def multiplicities(self) -> dict[Any, int]:
        """The multiplicity of each float. Rounding may split a repeated eigenvalue."""
        return dict(Counter(self._values))

    @property
    def numeric(self) -> NDArray[np.complex128]:
        """The flat sequence as complex floats."""
        return np.array(self.eigenvalues, complex)

    def __len__(self) -> int:
        return len(self._values)

    def _texts(self) -> Iterable[tuple[str, int]]:
        rounded = (complex(round(z.real, 6) + 0, round(z.imag, 6)) for z in self)
        texts = (f"{z.real:.4g}" + (f"{z.imag:+.4g}i" if z.imag else "") for z in rounded)
        return Counter(texts).items()

    def _abbreviate(self, terms: list[str]) -> list[str]:
        return terms[:_MAX_FLOATS_SHOWN] + ["..."] * (len(terms) > _MAX_FLOATS_SHOWN)


@convert_property_errors
class ModelSpectrum(ComplexSpectrum):
    """The eigenvalues at a rest point: greatest real part first, and repeated by multiplicity.

    Each is a `Fraction`, or else a sympy number or expression. Off-path urns and forbidden options
    have none. Symbolic eigenvalues are in no particular order. Signs are counted exactly.
    """

    def __init__(self, known: Sequence[Any], matrix: NDArray[Any]) -> None:
        """Combine the `known` eigenvalues with those of an exact `matrix`."""
        self._known, self._matrix = known, matrix
        entries = (*known, *matrix.flat)
        self._symbols = frozenset().union(*(getattr(e, "free_symbols", ()) for e in entries))

    @cached_property
    def multiplicities(self) -> dict[Any, int]:
        """The algebraic multiplicity of each distinct eigenvalue."""
        if not self._symbols:
            return {root.exact(): count for root, count in self._roots}
        import sympy

        counts: Counter[Any] = Counter()
        # Over polynomials no step takes a greatest common divisor, which is many times faster.
        matrix, z = sympy.Matrix(self._matrix), sympy.Dummy("z")
        scale = sympy.lcm_list([sympy.denom(entry) for entry in set(matrix)])
        cleared = (scale * matrix).applyfunc(sympy.cancel).to_DM()
        coefficients = map(cleared.domain.to_sympy, reversed(cleared.charpoly()))
        polynomial = sum(each * z**power for power, each in enumerate(coefficients))
        for factor, count in sympy.factor_list(polynomial)[1]:
            part = sympy.Poly(factor, z)
            roots = sympy.roots(part, multiple=True)
            if len(roots) < part.degree():
                require_numbers(self._symbols, "this spectrum, which has no form in radicals,")
            counts.update({sympy.factor(root / scale): int(count) for root in roots})
        counts.update(map(sympy.factor, self._known))
        return {Fraction(v.p, v.q) if v.is_Rational else v: count for v, count in counts.items()}

    @property
    def numeric(self) -> NDArray[np.complex128]:
        """The flat sequence as complex floats."""
        return np.array([root.value for root, count in self._roots for _ in range(count)], complex)

    def __len__(self) -> int:
        return len(self._known) + len(self._matrix)

    def _texts(self) -> Iterator[tuple[str, int]]:
        multiplicities = self.multiplicities.items() if self._symbols else self._roots
        return ((str(value), count) for value, count in multiplicities)

    @cached_property
    def _roots(self) -> list[tuple[Root, int]]:
        require_numbers(self._symbols, "a spectrum in floats")
        factors: Counter[Any] = Counter(
            (-value.numerator, value.denominator) for value in self._known
        )
        matrix = fmpq_mat(*self._matrix.shape, list(map(to_flint, self._matrix.flat)))
        for factor, count in matrix.charpoly().numer().factor()[1]:
            factors[tuple(map(int, factor.coeffs()))] += count
        roots = [(root, count) for each, count in factors.items() for root in find_roots(each)]
        return sorted(roots, key=lambda pair: (-pair[0].value.real, -pair[0].value.imag))

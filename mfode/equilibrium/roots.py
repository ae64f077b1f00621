"""Eigenvalues as the roots of integer polynomials: their signs, exact forms and text."""

from fractions import Fraction
from typing import Any, NamedTuple

from flint import ctx, fmpq, fmpz_poly

from mfode.base.formatting import format_exact_or_rounded
from mfode.equilibrium.linear.polytope import from_flint


class Root(NamedTuple):
    """A root of an irreducible polynomial, or a square root of such a root.

    Attributes
    ----------
    value : complex
        An approximation, whose real or imaginary part is 0 only if it is exactly 0.
    coefficients : tuple of int
        Those of the polynomial, from the constant term up.
    square_index : int or None
        If not None, the polynomial is that of the square, which is its root of this index. The
        real roots come first, in increasing order.
    """

    value: complex
    coefficients: tuple[int, ...]
    square_index: int | None = None

    @property
    def fraction(self) -> Fraction | None:
        """The root, if it is rational."""
        if (modulus := self._rational_modulus) is None or self.value.imag:
            return None
        if self.square_index is None:
            return Fraction(-self.coefficients[0], self.coefficients[1])
        return -modulus if self.value.real < 0 else modulus

    def exact(self) -> Any:
        """Return the root as a `Fraction`, or else as a sympy number."""
        if (fraction := self.fraction) is not None:
            return fraction
        import sympy

        z = sympy.Symbol("z")
        polynomial = sympy.Poly(self.coefficients[::-1], z)
        if self.square_index is None:
            roots = polynomial.all_roots()
        elif self.value.imag:
            even_polynomial = polynomial.compose(sympy.Poly(z**2))
            roots = (
                sympy.roots(even_polynomial)
                if even_polynomial.degree() == 4
                else even_polynomial.all_roots()
            )
        else:
            square = sympy.rootof(polynomial, self.square_index)
            modulus = sympy.sqrt(square, evaluate=square.is_Rational)
            return -modulus if self.value.real < 0 else modulus
        return min(roots, key=lambda root: abs(complex(root.evalf(17)) - self.value))

    def __str__(self) -> str:
        real, imaginary = self.value.real, self.value.imag
        if (fraction := self.fraction) is not None:
            return format_exact_or_rounded(fraction, 4, rounded_prefix="")
        if (modulus := self._rational_modulus) is not None:
            numerator, denominator = modulus.as_integer_ratio()
            return (
                "-" * (imaginary < 0)
                + f"{numerator}" * (numerator != 1)
                + "i"
                + f"/{denominator}" * (denominator != 1)
            )
        if real and imaginary:
            return f"{real:#.4g}{imaginary:+#.4g}i"
        return f"{real:#.4g}" if real else f"{imaginary:#.4g}i"

    @property
    def _rational_modulus(self) -> Fraction | None:
        """The absolute value, if the root is a rational number or i times one."""
        if len(self.coefficients) > 2:
            return None
        ratio = abs(fmpq(*self.coefficients))
        if self.square_index is None:
            return from_flint(ratio)
        return from_flint(ratio.sqrt()) if ratio.p.is_square() and ratio.q.is_square() else None


def find_roots(coefficients: tuple[int, ...]) -> list[Root]:
    """Find the roots of an irreducible polynomial. Only an even one has any that are imaginary."""
    if len(coefficients) == 2:
        return [Root(complex(-coefficients[0] / coefficients[1]), coefficients)]
    if not any(coefficients[1::2]):
        roots = find_square_roots(coefficients[::2])
        return [root._replace(value=sign * root.value + 0) for root in roots for sign in (1, -1)]
    precision = 64
    while True:
        with ctx.workprec(precision):
            balls = [ball for ball, _ in fmpz_poly(list(coefficients)).complex_roots()]
            if all(ball.real > 0 or ball.real < 0 for ball in balls):
                return [Root(complex(ball), coefficients) for ball in balls]
        precision *= 2


def find_square_roots(coefficients: tuple[int, ...]) -> list[Root]:
    """Find the principal square root of each root of an irreducible polynomial."""
    with ctx.workprec(64):
        squares = fmpz_poly(list(coefficients)).complex_roots()
        return [
            Root(complex(square.sqrt()), coefficients, index)
            for index, (square, _) in enumerate(squares)
        ]

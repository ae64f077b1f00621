"""Estimates and derivatives from §3 and §5, stated for the sum calculus to prove.

Each is a key step in the proof of a statement of the paper. A claim's text states its scope.
"""

from collections.abc import Iterator

from mfode.proofs import (
    M1,
    Sum,
    T,
    array,
    different,
    paper,
    partial,
    same,
    signal_indices,
    state_indices,
    weighted,
    x,
)
from mfode.proofs.all_sizes import SumClaim
from mfode.proofs.calculus.expressions import Expression, Index, to_expression
from mfode.proofs.statements import Statement

i, k, s = state_indices("i k s")
j, n, t = signal_indices("j l t")


def generate_auxiliary_claims() -> Iterator[SumClaim]:
    """Yield the claims, for `SumClaim.prove`."""
    yield _build_step_length_bound()
    yield _build_rate_lower_bound()
    yield _build_share_drift()
    yield from _generate_jacobian_entries()
    yield _build_variance_lower_bound()


def _indicate_other_edge(state: Index, signal: Index) -> Expression:
    """Return the indicator that the edge (k, l) differs from (`state`, `signal`)."""
    return different(state, k) + same(state, k) * different(signal, n)


def _build_step_length_bound() -> SumClaim:
    return SumClaim(
        Statement(
            "(8)", "A step of x has length at most √2/(1 + T), since e − x has length at most √2."
        ),
        to_expression(2),
        Sum((same(i, k) * same(j, n) - x[k, n]) ** 2, k, n),
        is_inequality=True,
        certificate=2 * x[i, j] + Sum(_indicate_other_edge(s, t) * x[s, t] * x[k, n], s, t, k, n),
    )


def _build_rate_lower_bound() -> SumClaim:
    y, N = paper.y, paper.N

    def build_term(i: Index, j: Index) -> Expression:
        return x[i, j] * ((y[i, j] - N[i]) ** 2 + (y[i, j] - N[j]) ** 2)

    return SumClaim(
        Statement(
            "Lemma 5.1",
            "p is at least x_ij ((y_ij − N_i)² + (y_ij − N_j)²), which gives the lemma for "
            "ε ≤ 1/9.",
        ),
        paper.p,
        build_term(i, j),
        is_inequality=True,
        certificate=Sum(_indicate_other_edge(i, j) * build_term(k, n), k, n),
    )


def _build_share_drift() -> SumClaim:
    return SumClaim(
        Statement(
            "Lemma 5.3",
            "The share x_ij drifts by x_ij (y_ij − H)/(M1 (1 + T)), which is the step that makes "
            "S a supermartingale with ε²/(2 M1 m) in place of ε/m, for m ≥ T_0.",
        ),
        paper.expected_change(x[i, j]),
        x[i, j] * (paper.y[i, j] - paper.H) / (M1 * (1 + T)),
    )


def _generate_jacobian_entries() -> Iterator[SumClaim]:
    """Yield each entry as the paper's value, plus terms that vanish at an equilibrium."""
    H, F, N, fitness = weighted.H, weighted.F, weighted.N, weighted.fitness
    same_edge, derivative = same(i, k) * same(j, n), partial(F[k, n], i, j)
    printed_formula = H * (same_edge - same(i, k) * x[k, n] / x[i] - same(j, n) * x[k, n] / x[j])
    vanishing = (
        2 * (same_edge - x[k, n]) * F[i, j] / x[i, j]
        - (same(i, k) / x[i] + same(j, n) / x[j]) * F[k, n]
        + x[k, n] * (Sum(F[i, t], t) / x[i] + Sum(F[s, j], s) / x[j])
    )
    on_support = "Where x_ij > 0, the derivative of F by x_ij is (25) to (28) plus multiples of F."
    for number in range(25, 29):
        yield SumClaim(
            Statement(f"({number})", on_support), derivative, printed_formula + vanishing
        )
    dilution = (same(i, k) / x[i] + same(j, n) / x[j]) * fitness(k, n)
    with_factors = 2 * same_edge * fitness(i, j) - x[k, n] * (
        dilution + 2 * fitness(i, j) - N[i] - N[j]
    )
    off_support = (
        "The derivative of one entry of F by an entry of x is (29) or (30), plus multiples of "
        "those two entries of x."
    )
    for number in (29, 30):
        yield SumClaim(
            Statement(f"({number})", off_support), derivative, -H * same_edge + with_factors
        )


def _build_variance_lower_bound() -> SumClaim:
    a, b, mean = array("a"), array("b"), array("mu")
    p, excess_a, excess_b, rest = (array(name, positive=True) for name in "puvR")
    extra_variance = excess_a * (a - mean) ** 2 + excess_b * (b - mean) ** 2 + rest
    return SumClaim(
        Statement(
            "Lemma 5.8",
            "If a and b have the chances p + u and p + v, and other values add R to the variance "
            "about the mean μ, then the variance is at least p (b − a)²/4.",
        ),
        (p + excess_a) * (a - mean) ** 2 + (p + excess_b) * (b - mean) ** 2 + rest,
        p * (b - a) ** 2 / 4,
        is_inequality=True,
        certificate=p * (b - a) ** 2 / 4 + p * (a + b - 2 * mean) ** 2 / 2 + extra_variance,
    )

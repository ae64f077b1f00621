"""The paper's identities and inequalities for every M1 and M2, in the sum calculus.

The left-hand sides are derived from the definitions. The right-hand sides and the certificates of
the inequalities are hard-coded, and checked exactly. The search finds those certificates too, but
it takes several times as long as all the proofs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from mfode.proofs import statements
from mfode.proofs.calculus.expressions import M1, M2, Expression, Index, T
from mfode.proofs.calculus.notation import (
    Sum,
    V,
    array,
    define,
    different,
    log,
    signal_indices,
    state_indices,
    x,
)
from mfode.proofs.calculus.prover import prove, prove_at_least
from mfode.proofs.calculus.quantities import Quantities, any_prior, paper, partial, weighted
from mfode.proofs.result import Proof
from mfode.proofs.statements import Statement

i, k = state_indices("i k")
j, n = signal_indices("j l")


@dataclass(frozen=True)
class SumClaim:
    """A statement in the calculus: left = right, or left ≥ right if `is_inequality`.

    If an inequality has no `certificate`, `prove` searches for one.
    """

    statement: Statement
    left: Expression
    right: Any
    is_inequality: bool = False
    certificate: Expression | None = None

    def prove(self) -> Proof:
        """Decide the statement."""
        proof_labels = {"id": self.statement.id, "statement": self.statement.format_wording()}
        if self.is_inequality:
            proof = prove_at_least(self.left, self.right, self.certificate, **proof_labels)
        else:
            proof = prove(self.left, self.right, **proof_labels)
        return replace(proof, title=self.statement.weighted_title)


def prove_all_sizes() -> tuple[Proof, ...]:
    """Prove the paper's algebra for every number of states and signals at once.

    Statements about the flow are proved for arbitrary positive weights w, those about the urn for
    any prior and unit rewards, and the bounds of Lemmas 2.1 and 4.2 for w = 1. Where the paper has
    a misprint, in (16), (18) and the mean of (21), the corrected form is proved.

    Examples
    --------
    >>> all(proof.holds for proof in prove_all_sizes())
    True
    """
    return tuple(claim.prove() for claim in generate_sum_claims())


@cache
def prove_submartingale() -> Proof:
    """Prove Theorem 2.1 for any prior."""
    claims = _generate_increment_claims(any_prior)
    return next(c for c in claims if c.statement is statements.SUBMARTINGALE).prove()


@cache
def prove_rates() -> tuple[Proof, ...]:
    """Prove that H and I are non-decreasing along the flow, for any weights."""
    claims = (*_generate_lyapunov_claims(weighted), *_generate_information_claims(weighted))
    requested_ids = statements.LYAPUNOV.id, statements.INFORMATION.id
    return tuple(claim.prove() for claim in claims if claim.statement.id in requested_ids)


@cache
def prove_rate_of_mean() -> Proof:
    """Prove that the derivative of Σ x φ(s) is a sum of covariances, for any φ and any weights.

    Here s = w y. The arrays φ and ψ represent φ(s) and s φ'(s), so the left side is the chain rule.
    """
    s, phi, psi = weighted.fitness, array("phi", i, j), array("psi", i, j)

    def build_vertex_term(v: Index, a: Index, b: Index) -> Expression:
        differences = (s(v, a) - s(v, b)) * (psi[v, a] - psi[v, b])
        return Sum(x[v, a] * x[v, b] / x[v] * differences, v, a, b) / 2

    rate = weighted.F[i, j] * phi[i, j] + x[i, j] * psi[i, j] * weighted.rate(log(s(i, j)))
    over_edges = Sum(x[i, j] * (s(i, j) - weighted.H) * (phi[i, j] - psi[i, j]), i, j)
    return prove(Sum(rate, i, j), over_edges + _sum_both_sides(build_vertex_term))


def generate_sum_claims() -> Iterator[SumClaim]:
    """Yield the claims that `prove_all_sizes` proves."""
    yield from _generate_bound_claims(paper)
    yield from _generate_round_claims(any_prior)
    yield from _generate_lyapunov_claims(weighted)
    yield from _generate_increment_claims(any_prior)
    yield from _generate_efficiency_drift_claims(any_prior)
    yield from _generate_information_claims(weighted)


def _sum_both_sides(term: Callable[[Index, Index, Index], Expression]) -> Expression:
    """Add a term in a vertex and two of its neighbours, for states and for signals."""
    return term(i, j, n) + term(j, i, k)


def _generate_bound_claims(model: Quantities) -> Iterator[SumClaim]:
    H, y, N = model.H, model.y, model.N
    squares = Sum(x[i] * x[j] * (y[i, j] - 1) ** 2, i, j)
    yield SumClaim(statements.LOWER_BOUND, H, 1, is_inequality=True, certificate=squares)
    for size, side, cross_terms in (
        (M1, "states", Sum(different(i, k) * y[i, j] * x[k, j], i, j, k)),
        (M2, "signals", Sum(different(j, n) * y[i, j] * x[i, n], i, j, n)),
    ):
        bound = f"H is at most the number of {side}."
        yield SumClaim(
            Statement("Lemma 2.1", bound), size, H, is_inequality=True, certificate=cross_terms
        )
    for vertex, other in ((i, j), (j, i)):
        bound = f"The efficiency of a {vertex.side} is at least 1."
        squares = Sum(x[other] * (y[i, j] - 1) ** 2, other)
        yield SumClaim(
            Statement("Lemma 4.2", bound), N[vertex], 1, is_inequality=True, certificate=squares
        )
        moments = Sum(y[i, j] ** 2 * x[other], other) * Sum(x[other], other)
        product = (
            f"Summed over the other side, the product in (15) is a {vertex.side}'s efficiency."
        )
        yield SumClaim(Statement("(15)", product), moments, N[vertex])


def _generate_round_claims(model: Quantities) -> Iterator[SumClaim]:
    yield SumClaim(statements.SUCCESS, model.expected_change(T), model.H / M1)
    step = model.F[i, j] / (M1 * (1 + T))
    yield SumClaim(statements.MEAN_STEP, model.expected_change(x[i, j]), step)


def _generate_lyapunov_claims(model: Quantities) -> Iterator[SumClaim]:
    H, N, fitness, rate = model.H, model.N, model.fitness, model.rate(model.H)
    yield SumClaim(statements.TANGENT, Sum(model.F[i, j], i, j), 0)
    yield SumClaim(statements.RATE, rate, model.p)
    yield SumClaim(statements.LYAPUNOV, rate, 0, is_inequality=True, certificate=model.p)

    def build_terms_without_potential(vertex: Index, a: Index, b: Index) -> Expression:
        cross = x[vertex, a] * fitness(vertex, a) * x[vertex, b] * fitness(vertex, b) / x[vertex]
        return Sum(x[vertex, a] * fitness(vertex, a) ** 2, vertex, a) - Sum(cross, vertex, a, b)

    def build_terms_with_potential(vertex: Index, a: Index, b: Index) -> Expression:
        gain = x[vertex, a] * fitness(vertex, a)
        return Sum(gain, vertex, a) - Sum(gain * x[vertex, b] / x[vertex], vertex, a, b)

    first = _sum_both_sides(build_terms_without_potential)
    second = _sum_both_sides(build_terms_with_potential) * H
    yield SumClaim(statements.RATE_IN_TWO_PARTS, rate, first - second)
    yield SumClaim(statements.CANCELLING_PART, second, 0)
    yield SumClaim(statements.REMAINING_PART, first, model.p)
    within_vertex_variance = _sum_both_sides(
        lambda v, a, _: Sum(x[v, a] * (fitness(v, a) - N[v]) ** 2, i, j)
    )
    yield SumClaim(statements.RATE_AS_VARIANCE, rate, within_vertex_variance)
    edges = 2 * Sum(x[i, j] * (fitness(i, j) - H) ** 2, i, j)
    vertices = Sum(x[i] * (N[i] - H) ** 2, i), Sum(x[j] * (N[j] - H) ** 2, j)
    yield SumClaim(statements.RATE_AS_DIFFERENCE, rate, edges - vertices[0] - vertices[1])
    y = model.y[i, j]
    growth = y * (fitness(i, j) - N[i] - N[j] + H)
    yield SumClaim(statements.EFFICIENCY_RATE, model.rate(y), growth)
    yield SumClaim(
        Statement(
            "Lemma 5.6",
            "The gradient of H is 2 w y − N_i − N_j, which is 0 on the support of an equilibrium.",
        ),
        partial(H, i, j),
        2 * fitness(i, j) - N[i] - N[j],
    )


def _generate_increment_claims(model: Quantities) -> Iterator[SumClaim]:
    s = define("s", model.w(i, j) * V[i, j] / (V[i] * V[j]), i, j)

    def build_pairwise_squares(v: Index, a: Index, b: Index) -> Expression:
        return Sum(V[v, a] * V[v, b] / (V[v] + 1) * (s[v, a] - s[v, b]) ** 2, v, a, b) / 2

    def expand_pairwise_squares(v: Index, a: Index, b: Index) -> Expression:
        squares = Sum(V[v, a] * V[v] * s[v, a] ** 2 / (V[v] + 1), v, a)
        return squares - Sum(V[v, a] * V[v, b] * s[v, a] * s[v, b] / (V[v] + 1), v, a, b)

    P = define("P", _sum_both_sides(build_pairwise_squares))
    scale = (model.w(i, j) * V[i, j]) ** 2 / (V[i] * V[j] * (V[i] + 1) * (V[j] + 1))
    Q = define("Q", Sum(scale * (1 - V[i, j] / V[i]) * (1 - V[i, j] / V[j]), i, j))
    cross_terms = different(j, n) * different(i, k) * V[i, n] * V[k, j] / (V[i] * V[j])
    nonnegative_Q = Sum(scale * cross_terms, i, j, k, n)
    drift = model.expected_change(model.H)
    yield SumClaim(statements.INCREMENT, drift, (P + Q) / M1)
    first_part = _sum_both_sides(expand_pairwise_squares)
    yield SumClaim(statements.FIRST_PART, first_part, P)
    second_part = Statement("(18)", "The second part of the increment, Q, is never negative.")
    yield SumClaim(second_part, Q, 0, is_inequality=True, certificate=nonnegative_Q)
    yield SumClaim(
        statements.SUBMARTINGALE, drift, 0, is_inequality=True, certificate=(P + nonnegative_Q) / M1
    )


def _generate_efficiency_drift_claims(model: Quantities) -> Iterator[SumClaim]:
    y, fitness, N, change = model.y[i, j], model.fitness(i, j), model.N, model.expected_change
    leading_term = y * (fitness - N[i] - N[j] + model.H) / (M1 * T)
    masses = V[i] * V[j]
    dilution = N[i] * (1 - x[i]) / (V[i] + 1) + N[j] * (1 - x[j]) / (V[j] + 1)
    direct_change = (T + 1) * (masses + V[i, j]) / (T * (V[i] + 1) * (V[j] + 1)) - 1
    r = define("r", y * dilution / (M1 * T) + y * fitness * direct_change / (M1 * T), i, j)
    yield SumClaim(
        Statement(
            "(19)",
            "The expected change of y in one round is the paper's leading term plus this exact r.",
        ),
        change(y),
        leading_term + r[i, j],
    )
    yield SumClaim(
        Statement(
            "(21)",
            "The mean of (21), over (V_i V_j)², is the leading term of (19) plus one of "
            "second order.",
        ),
        change(T * V[i, j]) / masses - T * V[i, j] / masses**2 * change(masses),
        leading_term + model.w(i, j) * V[i, j] ** 2 / (M1 * masses**3) * (masses - T * V[i, j]),
    )


def _generate_information_claims(model: Quantities) -> Iterator[SumClaim]:
    first, second = model.fitness(i, j), model.fitness(k, n)
    pair = x[i, j] * x[k, n]
    covariance = Sum(pair * (first - second) * (log(first) - log(second)), i, j, k, n) / 2
    yield SumClaim(
        statements.INFORMATION, model.rate(model.I), 0, is_inequality=True, certificate=covariance
    )
    strict = (
        "The weighted information I is a strict Lyapunov function: its derivative is 0 only when "
        "w y is the same on all edges in use, and by this identity F is then 0."
    )
    differences = Sum(pair * (first - second), k, n)
    yield SumClaim(replace(statements.INFORMATION, wording=strict), model.F[i, j], differences)

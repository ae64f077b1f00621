"""A certificate for the mean Σ x φ(s) of a function of the weighted efficiency s = w y.

With ψ = s φ', its derivative is Cov(s, φ − ψ) + Σ_v x_v Cov_v(s, ψ), where Cov_v is taken over the
edges at the vertex v. The covariance of two increasing functions of s is never negative.
"""

from collections.abc import Callable, Iterator
from typing import Any

import sympy
from flint import ctx

from mfode.base.latex import format_math
from mfode.model.symbolic import MeanField
from mfode.proofs.all_sizes import prove_rate_of_mean
from mfode.proofs.lyapunov.conversion import NoCertificate
from mfode.proofs.lyapunov.forward_differentiation import BALL_BITS, NONSMOOTH_FUNCTIONS
from mfode.proofs.lyapunov.monotone import Box, Sign, check_monotone, find_common_sign, find_sign
from mfode.proofs.result import Step, StrictStep

EFFICIENCY = sympy.Dummy("s", positive=True)
_MAX_OPERATIONS = 60


def certify_as_mean(field: MeanField, candidate: Any, parameters: Box) -> Step:
    """Show that the candidate is Σ x φ(s) for a concave φ whose ψ does not decrease."""
    s, phi = EFFICIENCY, _extract_efficiency_function(field, candidate)
    box = {s: (sympy.S.Zero, sympy.oo)}
    check_monotone(phi, [], box, parameters)

    def compute_operator_sign(operator: Callable[[Any], Any]) -> Sign | None:
        """Return the sign of a linear operator applied to φ, term by term or for the sum."""
        with ctx.workprec(BALL_BITS):
            signs = [find_sign(operator(term), box | parameters) for term in _iter_terms(phi, {s})]
            return find_common_sign(signs) or find_sign(operator(phi), box | parameters)

    # The slope of φ − ψ is −s φ''.
    concavity = compute_operator_sign(lambda function: -function.diff(s).diff(s))
    growth = compute_operator_sign(lambda function: (s * function.diff(s)).diff(s))
    if not (concavity and growth) or min(concavity.direction, growth.direction) < 0:
        raise NoCertificate
    if not prove_rate_of_mean().holds:
        raise NoCertificate
    displayed_phi = phi.xreplace({s: sympy.Symbol("s", positive=True)})
    reason = (
        "It is the mean of {} over the edges, where {}. Neither {} nor {} decreases, so its "
        "derivative is a sum of covariances of increasing functions of {}."
    )
    return (StrictStep if concavity == Sign(1, True) else Step)(
        reason.format(f"φ(s) = {displayed_phi}", "s = w y", "ψ = s φ'(s)", "φ − ψ", "s"),
        r"\nabla L \cdot F = \mathrm{Cov}(s, \varphi - \psi)"
        r" + \sum_v x_v \, \mathrm{Cov}_v(s, \psi)",
        reason.format(
            rf"$\varphi(s) = {format_math(displayed_phi)}$",
            "$s = w y$",
            r"$\psi = s \varphi'(s)$",
            r"$\varphi - \psi$",
            "$s$",
        ),
    )


def _extract_efficiency_function(field: MeanField, candidate: Any) -> Any:
    """Return φ if `candidate` is Σ x φ(s) plus a constant, with one edge in each term."""
    if min(field.game.shape) == 1 or candidate.has(*NONSMOOTH_FUNCTIONS):
        raise NoCertificate
    rows, columns = ([sympy.Dummy(positive=True) for _ in range(n)] for n in field.game.shape)
    marginals = {sympy.Add(*field.x[i, :]): row for i, row in enumerate(rows)}
    marginals |= {sympy.Add(*field.x[:, j]): column for j, column in enumerate(columns)}
    entries = {
        field.x[i, j]: EFFICIENCY * row * column / sympy.Rational(field.game.w[i][j])
        for i, row in enumerate(rows)
        for j, column in enumerate(columns)
    }
    masses, functions = {*rows, *columns}, dict.fromkeys(entries, sympy.S.Zero)
    for term in _iter_terms(candidate, set(entries)):
        term = term.xreplace(marginals)
        term_entries = term.free_symbols & entries.keys()
        if len(term_entries) != 1 or sympy.count_ops(term) > _MAX_OPERATIONS:
            raise NoCertificate
        (entry,) = term_entries
        part = (term / entry).xreplace(entries)
        if part.free_symbols & masses:
            part = sympy.powsimp(sympy.expand_power_base(sympy.factor_terms(part)))
        functions[entry] += sympy.expand_mul(sympy.expand_power_base(part))
    first, *others = functions.values()
    if first.free_symbols & masses or any(other != first for other in others):
        raise NoCertificate
    return first


def _iter_terms(expression: Any, variables: set[Any]) -> Iterator[Any]:
    """Yield the terms that contain a variable, with constant factors distributed over sums."""
    for term in sympy.Add.make_args(expression):
        scale, varying = term.as_independent(*variables, as_Add=False)
        if varying.is_Add:
            yield from (scale * inner for inner in _iter_terms(varying, variables))
        elif varying != 1:
            yield term

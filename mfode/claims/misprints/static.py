"""Misprints about points of Δ and about strategies."""

import math
from fractions import Fraction

import numpy as np

from mfode.claims.claim import Finding, format_matrix
from mfode.claims.grids import compute_shares
from mfode.claims.misprints.judging import (
    evaluate_counterexample,
    evaluate_equation,
    parse_exact_matrix,
)
from mfode.claims.one_round import compute_squared_norm
from mfode.claims.strategy_checks import passes_corrected_test, passes_printed_test
from mfode.claims.table_checks import is_product, is_separating
from mfode.model import formulas
from mfode.strategies import classify_strategy, symmetric_payoff


def refute_extremum_cases() -> Finding:
    """Refute cases (a) and (b) in the proof of Lemma 2.1."""
    minimizer, *maximizers = map(parse_exact_matrix, ("0 1", "0 1/2; 0 1/2", "1/2 0; 0 1/2; 0 0"))
    H = [formulas.compute_potential(x, 1) for x in (minimizer, *maximizers)]
    cases = [(x, min(x.shape) == value) for x, value in zip(maximizers, H[1:], strict=True)]
    return evaluate_counterexample(
        "convention",
        printed_holds=(H[0] == 1) == (formulas.compute_efficiency(minimizer) == 1).all()
        or any(is_maximum == ((x != 0).sum(axis=1) == 1).all() for x, is_maximum in cases),
        corrected_holds=(H[0] == 1) == is_product(minimizer)
        and all(is_maximum == is_separating(x) for x, is_maximum in cases),
        detail=f"Both are meant off ∂Δ, and the lemma needs neither. On ∂Δ, [0 1] has H = {H[0]} "
        f"and lacks an edge; {format_matrix(maximizers[0])} passes (b) with H = {H[1]}, and "
        f"{format_matrix(maximizers[1])} fails it with H = {H[2]}.",
        H=H,
    )


def refute_total_mass() -> Finding:
    """Refute equation (15)."""
    x = compute_shares(parse_exact_matrix("1 1; 1 1"))
    states, signals = formulas.compute_masses(x)
    moment = (formulas.compute_efficiency(x) ** 2 * signals)[0].sum()
    return evaluate_equation(
        "the uniform 2×2 point",
        formulas.compute_vertex_efficiencies(x, 1)[0],
        moment * (states.sum() + signals.sum()),
        moment * signals.sum(),
        "Sum x_j over the side opposite to i, not over all of S.",
    )


def refute_level_set_distance() -> Finding:
    """Refute the positive distance δ in the proof of Proposition 4.2."""
    t = Fraction(1, 10**30)
    high_rate_point = np.array([[1 - 3 * t, t], [t, t]])
    zero_rate_point = np.multiply(*formulas.compute_masses(high_rate_point))
    rates = [formulas.compute_potential_rate(x, 1) for x in (high_rate_point, zero_rate_point)]
    distance = math.sqrt(compute_squared_norm(high_rate_point - zero_rate_point).item() / t**2)
    return evaluate_counterexample(
        "gap",
        printed_holds=not (rates[0] * t > Fraction(1, 20) and rates[1] == 0 and distance < 3),
        corrected_holds=True,
        detail=f"With t = 10⁻³⁰, [1−3t t; t t] has p = {float(rates[0] * t):.4f}/t, and lies "
        f"{distance:.2f} t from a point with p = {rates[1]}. As t shrinks, so does δ. This is a "
        "gap in the proof, with no correction offered; the statement itself is not refuted.",
        p_times_t=float(rates[0] * t),
        distance_over_t=distance,
    )


def refute_summation_limits() -> Finding:
    """Refute the sums of k and k' in §5.2."""
    x = parse_exact_matrix("1/2 1/2")
    weights = (x / formulas.compute_masses(x)[0]).max(axis=0)
    states, signals = x.shape
    sums = weights[:states].sum(), weights[:signals].sum()
    correction = "The upper limits M1 and M2 are swapped."
    return evaluate_equation("x = [1/2 1/2]", formulas.compute_potential(x, 1), *sums, correction)


def refute_evolutionary_stability() -> Finding:
    """Refute Definition 6.2."""
    identity, swap = (parse_exact_matrix("1 0; 0 1"),) * 2, (parse_exact_matrix("0 1; 1 0"),) * 2
    against, among = symmetric_payoff(identity, swap), symmetric_payoff(swap, swap)
    return evaluate_counterexample(
        printed_holds=against > among,
        corrected_holds=classify_strategy(*identity).evolutionarily_stable,
        detail=f"The 2×2 identity against the swap would need {against} > {among}, contrary to "
        "Proposition 6.3. Ask for (ii) only of other best replies.",
        against=against,
        among=among,
    )


def refute_neutral_stability() -> Finding:
    """Refute Proposition 6.2."""
    P, Q = parse_exact_matrix("1 0 0; 0 1 0"), parse_exact_matrix("1 0; 0 1; 1/2 1/2")
    is_stable = classify_strategy(P, Q).neutrally_stable
    return evaluate_counterexample(
        printed_holds=passes_printed_test(P, Q) == is_stable,
        corrected_holds=passes_corrected_test(P, Q) == is_stable,
        detail=f"P = {format_matrix(P)} with Q = {format_matrix(Q)} is neutrally stable, "
        "and breaks (2). Read: no column has a repeated maximum strictly between 0 and 1.",
        neutrally_stable=is_stable,
    )

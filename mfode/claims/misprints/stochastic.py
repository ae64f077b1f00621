"""Misprints about the urn: one round of it, or a whole run."""

import math
from fractions import Fraction

import numpy as np

from mfode.claims.claim import Finding
from mfode.claims.lagging_edges import (
    compute_corrected_compensator,
    compute_first_drift_round,
    find_lagging_edges,
)
from mfode.claims.maximal_inequality import compute_hitting_probability
from mfode.claims.misprints.judging import (
    evaluate_counterexample,
    evaluate_equation,
    parse_exact_matrix,
)
from mfode.claims.one_round import Round, compute_squared_norm
from mfode.equilibrium import classify

_UNIFORM_URN = "1 1; 1 1"
_ASYMMETRIC_URN = "1 1; 1 2"


def _make_round(text: str) -> Round:
    return Round(parse_exact_matrix(text)[np.newaxis])


def refute_step_length() -> Finding:
    """Refute the bound (8)."""
    round_ = _make_round("1 3")
    square = (compute_squared_norm(round_.step) * (1 + round_.T) ** 2).max()
    return evaluate_counterexample(
        printed_holds=square <= 1,
        corrected_holds=square <= 2 and (abs(round_.step) * (1 + round_.T)).max() <= 1,
        detail=f"At V = [1 3] the square of (1 + T) times a step reaches {square}. Read "
        "√2/(1 + T), or use the sup norm. Lemma 3.1 stands.",
        square=square,
    )


def refute_success_rate() -> Finding:
    """Refute the remark after Lemma 3.2."""
    round_ = _make_round("1; 1")
    point_description = "V = [1; 1], as at every urn of the 2×1 game,"
    return evaluate_equation(
        point_description,
        round_.compute_mean(round_.succeeded),
        round_.H,
        round_.H / round_.M1,
        "Read H/M1, as Corollary 4.1 does.",
    )


def refute_increment() -> Finding:
    """Refute equation (16)."""
    round_ = _make_round(_UNIFORM_URN)
    printed, correction = round_.P + round_.Q, "A factor 1/M1 is lost."
    true = round_.drift_of_potential
    return evaluate_equation(
        f"V = [{_UNIFORM_URN}]", true, printed, printed / round_.M1, correction
    )


def refute_second_part() -> Finding:
    """Refute the simplified form of (18)."""
    round_, correction = _make_round(_UNIFORM_URN), "Drop the factor 2, as Q_n in §4.2.2 does."
    return evaluate_equation(
        f"V = [{_UNIFORM_URN}]", round_.second_part, 2 * round_.Q, round_.Q, correction
    )


def refute_first_part() -> Finding:
    """Refute P = p/(2T), in the proof of Proposition 4.2."""
    round_ = _make_round(_ASYMMETRIC_URN)
    P, printed = round_.P.item(), (round_.p / (2 * round_.T)).item()
    return evaluate_counterexample(
        printed_holds=printed == P,
        corrected_holds=printed <= P,
        detail=f"At V = [{_ASYMMETRIC_URN}], P is {P} and p/(2T) is {printed}. Read ≥: "
        "the paper has the right inequality just before, and uses no more than that.",
        true=P,
        printed=printed,
    )


def refute_expansion() -> Finding:
    """Refute the six terms of (21)."""
    round_ = _make_round("1 1")
    printed = round_.expand_numerator(round_.V_i, round_.V_j)
    corrected = round_.expand_numerator(round_.V_j, round_.V_i)
    case = 0, 1, 0, 0
    point_description = "V = [1 1], for the edge (1, 1) after a success on (1, 2),"
    correction = "V_i and V_j are swapped in two terms."
    return evaluate_equation(
        point_description, round_.numerator[case], printed[case], corrected[case], correction
    )


def refute_numerator_mean() -> Finding:
    """Refute the mean of (21)."""
    round_ = _make_round(_ASYMMETRIC_URN)
    V, product, printed = round_.V, round_.mass_product, round_.leading_drift_of_y
    return evaluate_equation(
        f"V = [{_ASYMMETRIC_URN}], for the edge (1, 1),",
        round_.compute_mean(round_.numerator) / product**2,
        printed,
        printed + V**2 * (product - round_.T * V) / (round_.M1 * product**3),
        "Add V_ij² (V_i V_j − T V_ij)/(M1 (V_i V_j)³), which belongs in r.",
    )


def refute_supermartingale() -> Finding:
    """Refute Lemma 5.3(a) for S, down to a very small ε."""
    epsilons = [Fraction(1, 10**power) for power in (1, 3, 6, 12)]
    hypotheses_hold, printed, corrected = zip(*map(_compute_drifts_of_s, epsilons), strict=True)
    return evaluate_counterexample(
        printed_holds=min(printed) <= 0 or not all(hypotheses_hold),
        corrected_holds=max(corrected) <= 0,
        detail="The lemma assumes that ε is small and m is large, but neither helps. With "
        "K = 1000/ε⁴, V = [(3 + 2ε)K 1; 1 (3 − 2ε)K] and m = T − 3, S drifts upwards for the edge "
        f"(1, 1) by about {float(min(printed)):.2f} ε/m, at ε = 10⁻¹, 10⁻³, 10⁻⁶ and 10⁻¹². "
        "Read ε²/(2 M1 m) for ε/m, which serves the proof of Lemma 5.5 as well.",
        epsilons=epsilons,
        printed=list(printed),
        corrected=list(corrected),
    )


def _compute_drifts_of_s(epsilon: Fraction) -> tuple[bool, Fraction, Fraction]:
    """Return whether the hypotheses hold, and the printed and corrected drifts over ε/m."""
    K = 1000 / epsilon**4
    round_ = _make_round(f"{(3 + 2 * epsilon) * K} 1; 1 {(3 - 2 * epsilon) * K}")
    m = round_.T.item() - 3
    is_late = m > compute_first_drift_round(round_.M1, epsilon)
    meets_hypotheses = (
        is_late and find_lagging_edges(round_.x, epsilon).flat[0] and round_.p.item() <= epsilon**4
    )
    drift = round_.compute_mean(round_.step).flat[0] * m / epsilon
    return (
        meets_hypotheses,
        drift + 1,
        drift + compute_corrected_compensator(round_.M1, epsilon) / epsilon,
    )


def refute_constant_direction() -> Finding:
    """Refute Proposition 5.2(c)."""
    round_ = _make_round(_UNIFORM_URN)
    constant, varying = (
        round_.compute_mean(
            (round_.noise * parse_exact_matrix(theta)).sum(axis=(2, 3), keepdims=True) ** 2
        ).item()
        for theta in ("1/2 1/2; 1/2 1/2", "1 0; 0 0")
    )
    return evaluate_counterexample(
        printed_holds=constant > 0 or classify(round_.urns[0]).stable,
        corrected_holds=varying > 0,
        detail="At the uniform 2×2 point, which is unstable, η·θ and W·θ have the variance "
        f"{constant} for θ = (1/2, 1/2, 1/2, 1/2). θ must not be constant on the support, here "
        "and in (32).",
        variance=constant,
    )


def refute_projection() -> Finding:
    """Refute the values of W·θ that lead to (31)."""
    round_, theta = _make_round(_UNIFORM_URN), parse_exact_matrix("1/2 1/2; 1/2 1/2")
    x = round_.x[0, 0]
    return evaluate_equation(
        "the uniform 2×2 point, with θ = (1/2, 1/2, 1/2, 1/2),",
        ((1 + round_.T) * round_.step * theta)[0, 0].sum(),
        (1 - x) * theta,
        theta - (x * theta).sum(),
        "Read θ_ij − x·θ.",
    )


def refute_stopping_time_order() -> Finding:
    """Refute that each of (33) to (35) is violated later than the first of the others."""
    round_, epsilon = _make_round("1"), Fraction(1, 2)
    # The round is the same at every weight, so what holds after one round always holds.
    violations = (
        (round_.added > 0) & (round_.x == 0),  # an edge off the graph is reinforced
        round_.step != 0,  # a share changes
        round_.succeeded < epsilon,  # V starts above ε n, and stays above while it gains ε
    )
    times = [1 if (event & (round_.probabilities > 0)).any() else math.inf for event in violations]
    pairs = [(own, min(times[:k] + times[k + 1 :])) for k, own in enumerate(times)]
    return evaluate_counterexample(
        "convention",
        printed_holds=any(own > others for own, others in pairs),
        corrected_holds=all(own == math.inf or own > others for own, others in pairs),
        detail="Lemmas 7.1 to 7.3 mean “is infinite, or larger”. In the 1×1 game a round succeeds "
        f"with probability {round_.compute_mean(round_.succeeded).item()}, "
        "so for ε = 1/2 all three times are infinite, and none is strictly larger than another.",
    )


def refute_negative_gain() -> Finding:
    """Refute Lemma 7.4 for a negative λ."""
    probabilities = [compute_hitting_probability(gain, [1]) for gain in (-1, 1)]
    bound = math.exp(-1 / 2)
    return evaluate_counterexample(
        "convention",
        printed_holds=probabilities[0] <= bound,
        corrected_holds=probabilities[1] <= bound,
        detail="The lemma means λ > 0, as is usual for this inequality. With one fair step of ±1 "
        f"and λ = −1, the probability is {probabilities[0]} and the bound {bound:.4f}.",
        true=probabilities[0],
        printed=bound,
    )

"""Proofs for one model that is large or whose urns overlap, in time linear in its paths.

The formulas of the field run on sparse polynomials, and are compared with sums over the paths.
"""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from mfode.fields import formulas
from mfode.fields.drift import Drift
from mfode.model.payoffs import Payoff
from mfode.proofs.model_statements import MEAN_PAYOFF_TEXT, MEAN_STEP_TEXT, ProofText
from mfode.proofs.path_sums import PathSums
from mfode.proofs.result import Proof, Step, Verdict, build_assumption_steps
from mfode.proofs.urn_rate import prove_urn_rate

_VARIANCES_TEXT = ProofText(
    "Rate",
    "The derivative of H along the flow is a sum of variances, one for each urn.",
    r"\nabla H \cdot F = \sum_o \frac{\kappa_o \operatorname{Var}_{\sigma_o}(D_o)}{x_o}",
    "",
)
_COVARIANCES_TEXT = ProofText(
    "Rate",
    "The derivative of H along the flow is a sum of covariances, one for each urn.",
    r"\nabla H \cdot F = \sum_o \frac{\operatorname{Cov}_{\sigma_o}(D_o, G_o)}{x_o}",
    "H is the sum over the paths, which depends on the shares alone. F + x is the mean gain σ G.",
)
_CHAIN_RULE_TEXT = ProofText(
    "Rate",
    "The derivative of H along the flow is p, a sum over urns that overlap.",
    r"\nabla H \cdot F = p = \sum_{o, c} \Bigl(D_{oc} - \sum_d \sigma_{od} D_{od}\Bigr)"
    r" \frac{F_{oc}}{x_o}",
    "Let D be the derivative of H by the shares σ of the urn o. The sum over the paths is "
    "differentiated in an arbitrary direction, and compared with p with that direction for F.",
)
_GRADIENT_ARGUMENT = (
    "Let σ be the shares of an urn's weights, and D = ∂{L}/∂σ. A path's term of {L} has one factor "
    "σ for each draw, so σ D sums that term once for each draw from the urn. By exact algebra, "
    "F + x is κ σ D in each urn, with a constant κ ≥ 0. The sum calculus shows that the urn then "
    "adds κ times the variance of D, over its mass, to the derivative of {L}."
)
_OUTCOMES = {
    "proved": "have the same terms",
    "refuted": "differ at a rational point",
    "undecided": "were not shown to be equal",
}


class SparseModelProofs:
    """The identities of a field whose draws are proportional and gain their payoff."""

    def __init__(self, drift: Drift) -> None:
        self.drift, self.model = drift, drift.model
        self._is_gradient_flow = cache(lambda payoff: self.sums.is_gradient_flow(payoff))

    @cached_property
    def sums(self) -> PathSums:
        """The sums over the paths. Building them raises `LimitError` if there are too many."""
        return PathSums(self.drift)

    def prove_mean_step(self) -> Proof:
        """Prove that F is the expected step."""
        return self.build_proof(MEAN_STEP_TEXT, self._mean_step_verdict)

    def prove_mean_payoff(self) -> Proof:
        """Prove that H is the mean payoff."""
        return self.build_proof(MEAN_PAYOFF_TEXT, self._mean_payoff_verdict)

    def prove_rate(self) -> Proof:
        """Prove a formula for ∇H·F: a sum of variances if possible, and else of covariances."""
        step = self.certify_payoff(self.model.payoff, "H")
        if step is None and self.model.has_overlapping_urns:
            return self.build_proof(_CHAIN_RULE_TEXT, self._decide_chain_rule())
        lemma = prove_urn_rate()
        premises = {lemma.verdict, self._mean_step_verdict, self._mean_payoff_verdict}
        text = replace(_VARIANCES_TEXT, argument=step.text) if step else _COVARIANCES_TEXT
        proof = self.build_proof(text, "proved" if premises == {"proved"} else "undecided")
        lemma_steps = (Step(lemma.statement, lemma.formula), *lemma.steps)
        return replace(proof, steps=(*lemma_steps, *proof.steps))

    def certify_payoff(self, payoff: Payoff, name: str) -> Step | None:
        """Return the reason that the mean `name` of `payoff` never falls, or None."""
        if not (self._is_gradient_flow(payoff) and prove_urn_rate()):
            return None
        formula = _VARIANCES_TEXT.formula.replace("H", name)
        return Step(_GRADIENT_ARGUMENT.format(L=name), formula)

    def build_proof(self, text: ProofText, verdict: Verdict) -> Proof:
        """Return the proof of `text`, for which comparing polynomials gave `verdict`."""
        symbols = ", and for all values of the symbols" * bool(self.model.symbols)
        result = (
            f"As polynomials in the {self.drift.size:,} weights of this model and the reciprocals "
            f"of its urns' sums{symbols}, the two sides {_OUTCOMES[verdict]}."
        )
        steps = (*build_assumption_steps(self.drift.assumptions), Step(text.argument), Step(result))
        return Proof(text.id, text.statement, text.formula, verdict, "this size", steps)

    @cached_property
    def _mean_step_verdict(self) -> Verdict:
        sums = self.sums
        return sums.ring.compare([*sums.field_gains], sums.compute_gains(self.model.payoffs))

    @cached_property
    def _mean_payoff_verdict(self) -> Verdict:
        H = formulas.compute_potential(self.drift, self.sums.x)
        return self.sums.ring.compare([H], [self.sums.compute_mean(self.model.payoff)])

    def _decide_chain_rule(self) -> Verdict:
        drift, sums, payoff = self.drift, self.sums, self.model.payoff
        direction = sums.ring.create_variables(drift.size)
        weights, velocities = (
            [flat[coordinates] for coordinates in drift.urn_coordinates.values()]
            for flat in (sums.weights, direction)
        )
        sigma = formulas.compute_strategies(drift, sums.x)
        terms = formulas.compute_rate_terms(drift, sigma, weights, velocities, payoff)
        derivative = sums.compute_mean(payoff).differentiate([*direction])
        return sums.ring.compare([sums.ring.sum_all(np.concatenate(terms))], [derivative])

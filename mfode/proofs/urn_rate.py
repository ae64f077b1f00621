"""One urn's term in the derivative of a mean payoff, for any urn, in the sum calculus.

The urn i has the weights S_ij. Nothing is assumed of the other urns, which may share them.
"""

from dataclasses import replace
from functools import cache

from mfode.proofs.calculus.expressions import ZERO, Expression, Named
from mfode.proofs.calculus.notation import Sum, array, define, signal_indices, state_indices
from mfode.proofs.calculus.operations import differentiate
from mfode.proofs.calculus.prover import prove
from mfode.proofs.calculus.quantities import RATE
from mfode.proofs.result import Proof, Step

(i,), (j, n, m) = state_indices("i"), signal_indices("j l m")

S, G, D = (array(name, i, j) for name in "SGD")
SHARES = define("sigma", S[i, j] / Sum(S[i, m], m), i, j)
FIELD = define("F", SHARES[i, j] * G[i, j] - S[i, j], i, j)
COVARIANCE_TERM = Sum(
    SHARES[i, j] * SHARES[i, n] * (D[i, j] - D[i, n]) * (G[i, j] - G[i, n]), j, n
) / (2 * Sum(S[i, m], m))

_NOTATION_STEP = Step(
    "The urn i has the weights S and the shares σ, and its weights have the mean gains σ G. D is "
    "the derivative of the mean payoff by σ, so by the chain rule the urn adds the left side."
)


@cache
def prove_urn_rate(term: Expression = COVARIANCE_TERM) -> Proof:
    """Decide whether an urn of any size adds `term` to the derivative of a mean payoff."""
    share_rate = differentiate(
        SHARES[i, j], lambda symbol: FIELD[symbol.indices] if symbol.name == "S" else ZERO
    )
    proof = prove(
        Sum(D[i, j] * Named(share_rate, RATE, operand=SHARES[i, j]), j),
        term,
        id="Rate",
        statement="An urn of any size adds a covariance, over its mass, to the derivative of a "
        "mean payoff.",
    )
    return replace(proof, steps=(_NOTATION_STEP, *proof.steps))

"""The sender-receiver game of Definition 1.1 at every size, in the sum calculus.

The sender has the weights S_ij, and the receiver R_jk. The prior q and the payoff u_ijk are
arbitrary arrays. An act is an index of the same kind as a state, without loss of generality.
"""

from dataclasses import replace
from functools import cache
from typing import Any

from mfode.proofs.calculus.expressions import ZERO, Expression, Named, Symbol
from mfode.proofs.calculus.notation import Sum, array, define, same, signal_indices, state_indices
from mfode.proofs.calculus.operations import differentiate
from mfode.proofs.calculus.prover import prove
from mfode.proofs.calculus.quantities import RATE
from mfode.proofs.result import Proof, Step

i, k, m, r = state_indices("i k m r")
j, n = signal_indices("j l")

S, R = array("S", i, j), array("R", j, k)
q, u = array("q", i), array("u", i, j, k)
P = define("P", S[i, j] / Sum(S[i, n], n), i, j)
Q = define("Q", R[j, k] / Sum(R[j, m], m), j, k)
H = define("H", Sum(q[i] * P[i, j] * Q[j, k] * u[i, j, k], i, j, k))
G = define("G", Sum(q[i] * Q[j, k] * u[i, j, k], k), i, j)
K = define("K", Sum(q[i] * P[i, j] * u[i, j, k], i), j, k)
FIELD = {
    "S": define("A", P[i, j] * G[i, j] - S[i, j], i, j),
    "R": define("B", Q[j, k] * K[j, k] - R[j, k], j, k),
}
VARIANCES = define(
    "p",
    Sum(P[i, j] * P[i, n] * (G[i, j] - G[i, n]) ** 2 / Sum(S[i, j], j), i, j, n) / 2
    + Sum(Q[j, k] * Q[j, m] * (K[j, k] - K[j, m]) ** 2 / Sum(R[j, r], r), j, k, m) / 2,
)

_NOTATION_STEP = Step(
    "The state i has the probability q, the sender's weights are S, the receiver's are R, and u is "
    "the payoff of the state i, the signal j and the act k. F is A for S, and B for R."
)
_ACT_COUNT_STEP = Step(
    "The sums have as many acts as states. Any other game is a special case: add states of "
    "probability 0, or acts of weight 0, which change no other term."
)
_STATEMENT_PREFIX = (
    "In every sender-receiver game with one payoff, of any size and with any prior, "
)


@cache
def prove_sender_receiver() -> tuple[Proof, ...]:
    """Prove for all numbers of states, signals and acts that F is the expected step, and ∇H·F = p.

    Examples
    --------
    >>> [proof.verdict for proof in prove_sender_receiver()]
    ['proved', 'proved', 'proved']
    """
    return prove_identities(FIELD, VARIANCES)


def prove_identities(field: dict[str, Any], variances: Expression) -> tuple[Proof, ...]:
    """Decide whether `field` is the expected step, and whether `variances` is the rate of H."""

    def get_symbol_rate(symbol: Symbol) -> Expression:
        return field[symbol.name][symbol.indices] if symbol.name in field else ZERO

    # A round with the state m, the signal l and the act r.
    weighted_payoff = q[m] * P[m, n] * Q[n, r] * u[m, n, r]
    claims = {
        "the sender's F is the mean gain of a weight in a round, less that weight.": (
            Sum(weighted_payoff * same(m, i) * same(n, j), m, n, r) - S[i, j],
            field["S"][i, j],
        ),
        "the receiver's F is the mean gain of a weight in a round, less that weight.": (
            Sum(weighted_payoff * same(n, j) * same(r, k), m, n, r) - R[j, k],
            field["R"][j, k],
        ),
        "the derivative of the mean payoff along the flow is a sum of variances.": (
            Named(differentiate(H, get_symbol_rate), RATE, operand=H),
            variances,
        ),
    }
    proofs = (
        prove(*sides, id="Every size", statement=_STATEMENT_PREFIX + text)
        for text, sides in claims.items()
    )
    return tuple(
        replace(proof, steps=(_NOTATION_STEP, _ACT_COUNT_STEP, *proof.steps)) for proof in proofs
    )

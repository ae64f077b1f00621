"""The field of a network on every graph, in the sum calculus, and its match with one model.

All indices run over the vertices. The weights X_ij, the prior q and the rewards r are arbitrary.
"""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from mfode.fields import formulas
from mfode.networks import formulas as network_formulas
from mfode.networks.network import Network
from mfode.proofs.calculus.expressions import ZERO, Expression, Named
from mfode.proofs.calculus.notation import Sum, array, define, same, state_indices
from mfode.proofs.calculus.operations import differentiate
from mfode.proofs.calculus.prover import prove, prove_at_least
from mfode.proofs.calculus.quantities import RATE
from mfode.proofs.model_statements import ProofText
from mfode.proofs.result import Proof, Step
from mfode.proofs.sparse_identities import SparseModelProofs

i, j, k, a, b, c = state_indices("i j k a b c")

X, q, r = array("X", i, j, positive=True), array("q", i), array("r", i, j)
S = define("S", Sum(X[i, k], k), i)
W = define("W", q[i] * r[i, j] + q[j] * r[j, i], i, j)
s = define("s", W[i, j] * X[j, i] / (S[i] * S[j]), i, j)
N = define("N", Sum(X[i, k] * s[i, k], k) / S[i], i)
H = define("H", Sum(X[i, j] * s[i, j], i, j) / 2)
FIELD = define("F", X[i, j] * (s[i, j] - 1), i, j)
SQUARES = define("p", Sum(X[i, j] * (s[i, j] - N[i]) ** 2, i, j))

_NOTATION_STEP = Step(
    "The vertex i calls first with the probability q, its weight for calling j is X, and r is the "
    "reward if j returns the call. A pair without an edge has the weight 0. That is a limit of "
    "positive weights, and the claim holds in the limit, since it divides only by the sums S."
)
_STATEMENT_PREFIX = "On every graph, with any rewards and any prior, "
_EDGE_FIELD_TEXT = ProofText(
    "Edge field",
    "On a symmetric table, this model's F and H are those of the edge field.",
    r"F_{ij} = \frac{w_{ij} x_{ij}^2}{x_i x_j} - x_{ij}, \quad"
    r" H = \sum_{i < j} \frac{w_{ij} x_{ij}^2}{x_i x_j}",
    "Both weights of each edge are set to one variable. F and H are then computed from the model's "
    "tables, and from the graph's list of edges.",
)


@cache
def prove_network() -> tuple[Proof, ...]:
    """Prove for every graph that F is the expected step, and that ∇H·F is a sum of squares.

    The graph need not be bipartite, and the rewards and the first caller's prior are arbitrary.

    Examples
    --------
    >>> {proof.verdict for proof in prove_network()}
    {'proved'}
    """
    return prove_network_identities(FIELD, H, SQUARES)


def prove_network_identities(
    field: Any, potential: Expression, squares: Expression
) -> tuple[Proof, ...]:
    """Decide whether `field` is the expected step, and `squares` the rate of `potential`."""
    derivative = differentiate(
        potential, lambda symbol: field[symbol.indices] if symbol.name == "X" else ZERO
    )
    rate = Named(derivative, RATE, operand=potential)
    # A round with the caller a, the callee b and the reply c.
    weighted_payoff = q[a] * X[a, b] / S[a] * X[b, c] / S[b] * r[a, b] * same(a, c)
    draw_count = same(a, i) * same(b, j) + same(b, i) * same(c, j)
    claims = {
        "F is the mean gain of a weight in a round, less that weight.": (
            Sum(weighted_payoff * draw_count, a, b, c) - X[i, j],
            field[i, j],
        ),
        "H is the mean payoff.": (Sum(weighted_payoff, a, b, c), potential),
        "the two weights of an edge gain equally, so a symmetric table stays symmetric.": (
            field[i, j] + X[i, j],
            field[j, i] + X[j, i],
        ),
    }
    proofs = [
        prove(*sides, id="Every graph", statement=_STATEMENT_PREFIX + text)
        for text, sides in claims.items()
    ]
    statement = _STATEMENT_PREFIX + "the derivative of H along the flow is p, a sum of squares."
    proofs.append(prove_at_least(rate, 0, squares, id="Every graph", statement=statement))
    return tuple(replace(proof, steps=(_NOTATION_STEP, *proof.steps)) for proof in proofs)


def prove_edge_field(model_proofs: SparseModelProofs, network: Network) -> Proof:
    """Prove that the field of a model, on symmetric tables, is the edge field of `network`."""
    drift, name = model_proofs.drift, network.table_name
    weights = model_proofs.sums.ring.create_variables(len(network.edges))
    table = np.zeros((len(network.vertices),) * 2, object)
    table[tuple(network.edges.T)] = table.T[tuple(network.edges.T)] = weights
    F = formulas.compute_field(drift, {name: table})[name]
    H = formulas.compute_potential(drift, {name: table})
    edge_F = network_formulas.compute_field(network, weights, network.w)
    edge_H = network_formulas.compute_potential(network, weights, network.w)
    verdict = model_proofs.sums.ring.compare(
        [*network.select_edges(F), *network.select_edges(F.T), H], [*edge_F, *edge_F, edge_H]
    )
    return model_proofs.build_proof(_EDGE_FIELD_TEXT, verdict)

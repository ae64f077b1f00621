"""`Statement`, and the paper's statements that several provers or checks share.

The provers are a lower layer than the registry in `mfode.claims`, so the shared statements are
defined here.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from mfode.model.game import Game
from mfode.proofs.result import Step

_WEIGHTED_TERMS = {
    "efficiencies": "weighted efficiencies",
    "wy": "w y",
    "information": "weighted information I = Σ x log(w y)",
    "gloss": " It is the mutual information when w = 1.",
}
_UNWEIGHTED_TERMS = {
    "efficiencies": "efficiencies",
    "wy": "y",
    "information": "mutual information I",
    "gloss": "",
}


@dataclass(frozen=True)
class Statement:
    """A claim, and the games to which it applies.

    Attributes
    ----------
    id : str
        The paper's name for it.
    wording : str
        A template. Fields in braces depend on the game, and are filled in by `format_wording`.
    formula : str
        For LaTeX's math mode. The sum calculus prints its own.
    covers : callable
        Whether it is claimed of a game.
    argument : tuple of Step
        Why an identity is enough to prove it.
    weighted_title : str
        The name to print where w is not 1, if `id` would mislead there.
    checks : tuple
        What the ledger runs for it, as listed in `mfode.claims.registry`.
    """

    id: str
    wording: str
    formula: str = ""
    covers: Callable[[Game], bool] = lambda game: True
    argument: tuple[Step, ...] = ()
    weighted_title: str = ""
    checks: tuple[Any, ...] = ()

    def format_wording(self, game: Game | None = None) -> str:
        """Format the statement for `game`, or for arbitrary weights if `game` is None."""
        reward = 1 if game is None else game.reward[0][0]
        rescaled = f"With V, T and w divided by the reward {reward}"
        terms = _WEIGHTED_TERMS if game is None or game.is_weighted else _UNWEIGHTED_TERMS
        return self.wording.format(units="With unit rewards" if reward == 1 else rescaled, **terms)

    def with_checks(self, *checks: Any) -> "Statement":
        """Return a copy of the statement with `checks`."""
        return replace(self, checks=checks)


def _has_equal_rewards(game: Game) -> bool:
    return game.has_constant_reward


def _is_unweighted(game: Game) -> bool:
    return not game.is_weighted


# The two sums of (16), with i over states and signals alike in P.
P_AND_Q = (
    r"\begin{aligned} P &= \frac12 \sum_{i,j,k} \frac{V_{ij} V_{ik}}{V_i + 1}"
    r" \left(\frac{w_{ij} V_{ij}}{V_i V_j} - \frac{w_{ik} V_{ik}}{V_i V_k}\right)^2, \\"
    r" Q &= \sum_{i,j} \left(\frac{w_{ij} V_{ij}}{V_i V_j}\right)^2"
    r" \frac{(V_i - V_{ij})(V_j - V_{ij})}{(V_i + 1)(V_j + 1)}. \end{aligned}"
)
_P_AND_Q_STEP = Step("Here, with i over states and signals alike in P,", P_AND_Q)
DRIFT = r"\mathbb{E}[H(x_{n+1}) - H(x_n) \mid \mathcal{F}_n]"

SUCCESS = Statement(
    "(3)",
    "{units}, a round succeeds with probability H/M1.",
    r"\mathbb{P}(\text{success}) = H / M_1",
    _has_equal_rewards,
)
LOWER_BOUND = Statement(
    "Lemma 2.1",
    "H is at least 1.",
    r"H - 1 = \sum_{i,j} x_i x_j (y_{ij} - 1)^2 \geq 0",
    _is_unweighted,
)
UPPER_BOUNDS = Statement(
    "Lemma 2.1",
    "H is at most the number of states, and at most the number of signals.",
    r"M_1 - H = \sum_{i,j} y_{ij} (x_j - x_{ij}) \geq 0, \quad"
    r" M_2 - H = \sum_{i,j} y_{ij} (x_i - x_{ij}) \geq 0",
    _is_unweighted,
)
SUBMARTINGALE = Statement(
    "Theorem 2.1",
    "The expected increment of H is never negative, so H is a submartingale.",
    DRIFT + r" = \frac{P + Q}{M_1} \geq 0",
    _has_equal_rewards,
    (_P_AND_Q_STEP, Step("No term is negative, since a weight is part of its row and its column.")),
)
MEAN_STEP = Statement(
    "(5)",
    "{units}, the expected step of x is F/(M1 (1 + T)).",
    r"\mathbb{E}[x_{n+1} - x_n \mid \mathcal{F}_n] = \frac{F(x_n)}{M_1 (1 + T_n)}",
    _has_equal_rewards,
)
TANGENT = Statement(
    "(6)",
    "The mean field F is tangent to the simplex: its entries sum to 0.",
    r"\sum_{i,j} F_{ij} = 0",
)
LYAPUNOV = Statement("Proposition 4.1", "H never falls along the flow.")
RATE = Statement("(9)", "The derivative of H along the flow is p.", r"\nabla H \cdot F = p")
RATE_IN_TWO_PARTS = Statement("(10)", "The derivative of H is (10) less (11).")
CANCELLING_PART = Statement("(11)", "The terms of the derivative that hold H cancel.")
REMAINING_PART = Statement("(12)", "The remaining terms of the derivative are a sum of squares.")
RATE_AS_VARIANCE = Statement(
    "(13)",
    "The derivative of H is the variance of the {efficiencies} within the vertices.",
    r"\nabla H \cdot F = \sum_{i,j \in \mathcal{S}} x_{ij} (w_{ij} y_{ij} - N_i)^2",
)
RATE_AS_DIFFERENCE = Statement(
    "(14)",
    "The derivative of H is a variance over edges, less one over vertices.",
    r"\nabla H \cdot F = \sum_{i,j \in \mathcal{S}} x_{ij} (w_{ij} y_{ij} - H)^2"
    r" - \sum_{i \in \mathcal{S}} x_i (N_i - H)^2",
)
VERTEX_BOUND = Statement(
    "Lemma 4.2",
    "The efficiency of each state and each signal is at least 1.",
    r"N_i - 1 = \sum_j x_j (y_{ij} - 1)^2 \geq 0",
    _is_unweighted,
)
INCREMENT = Statement(
    "(16)",
    "{units}, the expected increment of H in one round is (P + Q)/M1.",
    DRIFT + r" = \frac{P + Q}{M_1}",
    _has_equal_rewards,
    (_P_AND_Q_STEP,),
)
FIRST_PART = Statement("(17)", "The first part of the increment of H is P, a sum of squares.")
EFFICIENCY_RATE = Statement(
    "Lemma 5.2",
    "Along the flow, an edge's y changes at the relative rate {wy} − N_i − N_j + H.",
    r"\nabla y_{ij} \cdot F = y_{ij} (w_{ij} y_{ij} - N_i - N_j + H)",
)
INFORMATION = Statement(
    "Mutual information",
    "The {information} never falls along the flow.{gloss}",
    r"\nabla I \cdot F = \sum_{i,j} x_{ij} (w_{ij} y_{ij} - H)"
    r" (\log(w_{ij} y_{ij}) - \log H) \geq 0",
    argument=(
        Step(
            "The logarithm increases, so no term is negative, and all are 0 only where F is."
            " By the product rule, the identity follows from",
            r"\sum_{i,j} x_{ij} \nabla (\log y_{ij}) \cdot F = -\sum_{i,j} F_{ij} = 0",
        ),
    ),
    weighted_title="Weighted information",
)

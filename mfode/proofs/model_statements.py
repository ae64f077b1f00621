"""The wording of the statements about a model that more than one prover decides."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ProofText:
    """A statement's name, its wording, its formula, and the method of its proof."""

    id: str
    statement: str
    formula: str
    argument: str


MEAN_STEP_TEXT = ProofText(
    "Mean step",
    "F is the expected step: with x = weights / n after n rounds, the next round moves x by "
    "F/(n + 1) on average.",
    r"\mathbb{E}[x_{n+1} - x_n \mid x_n] = \frac{F(x_n)}{n + 1}",
    "Each ball that is drawn gains its player's payoff, so x becomes (n x + gain)/(n + 1). The "
    "mean gain is summed over every path of a round, and F + x is compared with it.",
)
MEAN_PAYOFF_TEXT = ProofText(
    "Mean payoff",
    "H is the mean of the model's payoff.",
    r"H(x) = \mathbb{E}[\text{payoff} \mid x]",
    "The payoff is summed over every path of a round.",
)

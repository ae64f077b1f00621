"""Leaping for any `Model` under plain Roth-Erev, with concentration bands.

Let rounds arrive as a Poisson process (Poissonisation). A leap then

1. finds the frequent paths of a round, and each weight's mean gain from them (`tree`);
2. puts a *concentration band* around each weight's mean, and derives from the bands a lower bound
   on the probability of each option, which is linear in time (`bounds`);
3. computes the rates of the *bulk* rounds, whose draws are all below the lower bounds (`tree`);
4. samples those all at once, and each other round at the state reached by then (`leap`).

Runs have the urn's law unless a weight leaves its band, which has probability under 2⁻⁶⁴ per leap.
``docs/theory/leaping-models.md`` has the proof.
"""

from mfode.urn.leaping.general.driver import leap_model_runs

__all__ = ["leap_model_runs"]

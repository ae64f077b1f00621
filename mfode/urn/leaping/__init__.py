"""Leaping for the paper's urn: sampling many rounds at once, with the law of single rounds.

A round reinforces the edge e = (i, j) with probability q_e = π_i V_e² / (V_i V_j). Let rounds
arrive as a Poisson process of rate 1 (Poissonisation), so that edge e is reinforced at rate q_e.
A leap then

1. gives each edge a *budget*, a maximum number of reinforcements (`edge.budgets`);
2. computes lower and upper bounds on q_e that hold within the budgets (`edge.bounds`);
3. samples the *bulk* rounds, at the rates of the lower bounds, all at once, and accepts or rejects
   each *candidate* round, between the bounds, at the state reached by then (thinning). It ends on
   the first round that exceeds a budget (`edge.leap`).

A network is the same urn on any graph, with π_i + π_j in place of π_i (`edge.edge_urn`).

Budgets affect only the cost, never the law. ``docs/theory/leaping.md`` has the proof.

Other models leap with concentration bands (`general`), which are exact except on an event of
probability under 2⁻⁶⁴ per leap. So do the slowest runs of this game (`edge.phase_switch`).
"""

from mfode.urn.leaping.edge.driver import leap_runs
from mfode.urn.leaping.edge.edge_urn import EdgeUrn

__all__ = ["EdgeUrn", "leap_runs"]

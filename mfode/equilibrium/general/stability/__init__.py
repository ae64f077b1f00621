"""The stability of Nash equilibria under the paper's rule, with learning in off-path urns.

Each search, and `classify`, describes its equilibria as an `EquilibriumSet`, and
`decision.decide_stability` gives the verdict.
"""

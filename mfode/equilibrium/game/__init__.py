"""The equilibria of a `Game` under the paper's rule, by their supports (§5)."""

"""Counterexamples to the statements that are false as printed.

Each function computes, at a counterexample, the true value, the printed one and the corrected
one. It reports a misprint, a convention or a gap only if the printed form fails there and the
corrected form holds. Other rows of the ledger check the corrected forms more widely.
"""

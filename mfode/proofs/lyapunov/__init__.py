"""Certificates and counterexamples for a function of x being non-decreasing along the flow."""

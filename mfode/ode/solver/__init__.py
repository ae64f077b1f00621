"""A compiled ODE integrator, independent of any particular equation."""

"""A calculus of sums over states and signals, whose identities hold for every size."""

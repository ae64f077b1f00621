"""The classification of one point of a model under any rule, and a search for rest points."""

"""The equilibria of a network under the paper's rule, in edge coordinates."""

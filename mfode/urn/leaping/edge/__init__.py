"""The leap of a `Game` under the paper's rule, which has one weight for each edge."""

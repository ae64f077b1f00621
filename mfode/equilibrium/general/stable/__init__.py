"""The stable families of a model with one payoff, up to a positive factor for each player.

Such a family is a face of the strategies on which the payoff is constant, restricted to where every
unused option gains less than the used ones. A search lists the faces that might be so. An exact
point is then sought on each, and `decide_stability` analyses the off-path learning there.
"""

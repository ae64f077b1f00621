"""True inequalities, each as its greater and its lesser side."""

from fractions import Fraction

from mfode.proofs import (
    M1,
    M2,
    Sum,
    T,
    V,
    any_prior,
    array,
    log,
    paper,
    parameter,
    pi,
    same,
    signal_indices,
    state_indices,
    weighted,
    x,
)

i, k = state_indices("i k")
j, n = signal_indices("j l")
f, g, c, u = array("f", i), array("g", i), array("c"), array("u", i, positive=True)
a, b = parameter("a", 0, 1), parameter("b", 1)
H, N, y, half = paper.H, paper.N, paper.y, Fraction(1, 2)
entropy = -Sum(x[i] * log(x[i]), i)


def build_moment(model, exponent):
    return Sum(x[i, j] * model.fitness(i, j) ** exponent, i, j)


def build_mean(value):
    return Sum(x[i] * value, i)


TRUE_INEQUALITIES = {
    "M1 >= 1": (M1, 1),
    "x_i <= 1": (1, x[i]),
    "x_ij <= x_i": (x[i], x[i, j]),
    "x_ij <= 1": (1, x[i, j]),
    "V_i <= T": (T, V[i]),
    "pi_i <= 1": (1, pi[i]),
    "two states": (1 + same(i, k) * x[i], x[i] + x[k]),
    "union bound": (1 + x[i, j], x[i] + x[j]),
    "H >= 1": (H, 1),
    "H is not tiny": (H, Fraction(1, 10**11)),
    "1/a >= 1": (1 / a, 1),
    "H <= M1": (M1, H),
    "H <= M2": (M2, H),
    "H squared": (M1 * M2, H**2),
    "N_i >= 1": (N[i], 1),
    "N_j >= 1": (N[j], 1),
    "N_i <= 1/x_i": (1 / x[i], N[i]),
    "rate of H": (weighted.rate(weighted.H), 0),
    "rate of I": (weighted.rate(weighted.I), 0),
    "rate of log H + I": (paper.rate(log(H) + paper.I), 0),
    "rate of H squared": (paper.rate(H**2), 0),
    "rate of the mean root": (any_prior.rate(build_moment(any_prior, half)), 0),
    "rate of a moment": (weighted.rate(build_moment(weighted, a)), 0),
    "Theorem 2.1": (any_prior.expected_change(any_prior.H), 0),
    "variance": (build_mean(f[i] ** 2), build_mean(f[i]) ** 2),
    "Cauchy-Schwarz": (Sum(f[i] ** 2, i) * Sum(g[i] ** 2, i), Sum(f[i] * g[i], i) ** 2),
    "weighted Cauchy-Schwarz": (
        build_mean(f[i] ** 2) * build_mean(g[i] ** 2),
        build_mean(f[i] * g[i]) ** 2,
    ),
    "the mean is nearest": (
        build_mean((f[i] - c) ** 2),
        build_mean(f[i] ** 2) - build_mean(f[i]) ** 2,
    ),
    "variance of N": (build_mean(N[i] ** 2), H**2),
    "second moment": (build_moment(paper, 2), H**2),
    "collisions": (Sum(x[i] ** 2, i), 1 / M1),
    "few collisions": (1, Sum(x[i, j] ** 2, i, j)),
    "harmonic mean": (Sum(1 / x[i], i), M1**2),
    "chi squared": (Sum(x[i] ** 2 / pi[i], i), 1),
    "means": (x[i] + x[j], 2 * (x[i] * x[j]) ** half),
    "I >= 0": (paper.I, 0),
    "I <= log H": (log(H), paper.I),
    "weighted I <= log H": (log(weighted.H), weighted.I),
    "I <= log M1": (log(M1), paper.I),
    "I <= H - 1": (H - 1, paper.I),
    "I <= entropy": (entropy, paper.I),
    "entropy >= 0": (entropy, 0),
    "entropy <= log M1": (log(M1), entropy),
    "Gibbs": (build_mean(log(x[i] / pi[i])), 0),
    "log H >= 0": (log(H), 0),
    "Jensen": (log(build_mean(u[i])), build_mean(log(u[i]))),
    "Jensen in a row": (log(N[i]), Sum(x[i, j] / x[i] * log(y[i, j]), j)),
    "Jensen for a power": (H**a, build_moment(paper, a)),
    "Jensen for a root": (H**half, build_moment(paper, half)),
    "a moment >= 1": (build_moment(paper, a), 1),
    "Bernoulli": (u[i] ** b, 1 + b * (u[i] - 1)),
    "Chebyshev": (build_mean(u[i] ** (1 + a)), build_mean(u[i]) * build_mean(u[i] ** a)),
    "opposite Chebyshev": (build_mean(u[i]) * build_mean(u[i] ** -a), build_mean(u[i] ** (1 - a))),
}

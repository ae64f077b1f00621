"""Functions that a reader of the paper might try as Lyapunov functions.

The list was fixed without regard to what mfode can decide. Do not change it to suit the prover.
"""

import sympy
from sympy import Rational, exp, log, sqrt

from mfode import Game, mean_field

GAMES = {
    "2×2": Game(2, 2),
    "3×3": Game(3, 3),
    "3×3, nonuniform prior": Game(3, 3, prior=["1/2", "1/3", "1/6"]),
}


def build_candidates(game: Game) -> dict[str, sympy.Expr]:
    """Return the candidates by name, for a square game. Here s = w y."""
    field = mean_field(game)
    x, H, information, size = field.x, field.H, field.I, range(game.shape[0])
    rows, columns = [sum(x[i, :]) for i in size], [sum(x[:, j]) for j in size]
    edges = [(i, j) for i in size for j in size]
    s = {(i, j): Rational(game.w[i][j]) * field.y[i, j] for i, j in edges}
    N = [sum(x[i, j] * s[i, j] for j in size) / rows[i] for i in size]

    def compute_mean(function):
        return sum(x[edge] * function(s[edge]) for edge in edges)

    def compute_entropy(shares):
        return -sum(share * log(share) for share in shares)

    return {
        "H": H,
        "I": information,
        "log H + I": log(H) + information,
        "H I": H * information,
        "I/H": information / H,
        "H − I": H - information,
        "I − log H": information - log(H),
        "−1/H": -1 / H,
        "exp I": exp(information),
        "−p": -field.p,
        "−ΣF²": -sum(rate**2 for rate in field.F),
        "Σx√s": compute_mean(sqrt),
        "Σx s^(1/3)": compute_mean(lambda u: u ** Rational(1, 3)),
        "Σx s^(3/2)": compute_mean(lambda u: u ** Rational(3, 2)),
        "Σx s²": compute_mean(lambda u: u**2),
        "−Σx/√s": -compute_mean(lambda u: 1 / sqrt(u)),
        "2 log Σx√s": 2 * log(compute_mean(sqrt)),
        "H + Σx√s": H + compute_mean(sqrt),
        "Σx s log s": compute_mean(lambda u: u * log(u)),
        "Σx log(1 + s)": compute_mean(lambda u: log(1 + u)),
        "Σx s/(1 + s)": compute_mean(lambda u: u / (1 + u)),
        "−Σx (s − H)²": -compute_mean(lambda u: (u - H) ** 2),
        "Σx²": sum(entry**2 for entry in x),
        "−Σx_i²": -sum(row**2 for row in rows),
        "Σ log x_i + Σ log x_j": sum(log(mass) for mass in rows + columns),
        "−Σ log x": -sum(log(entry) for entry in x),
        "−(joint entropy)": -compute_entropy(x),
        "entropy of the states": compute_entropy(rows),
        "sum of the marginal entropies": compute_entropy(rows) + compute_entropy(columns),
        "−(entropy of the signal, given the state)": compute_entropy(rows) - compute_entropy(x),
        "−(both conditional entropies)": compute_entropy(rows)
        + compute_entropy(columns)
        - 2 * compute_entropy(x),
        "I/(joint entropy)": information / compute_entropy(x),
        "Σx²/x_i": sum(x[i, j] ** 2 / rows[i] for i, j in edges),
        "Σ(x/x_i)²": sum((x[i, j] / rows[i]) ** 2 for i, j in edges),
        "Σ(x − x_i x_j)²": sum((x[i, j] - rows[i] * columns[j]) ** 2 for i, j in edges),
        "Σ|x − x_i x_j|": sum(abs(x[i, j] - rows[i] * columns[j]) for i, j in edges),
        "(det x)²": x.det(method="berkowitz") ** 2,
        "(det x)²/(Πx_i Πx_j)": x.det(method="berkowitz") ** 2 / sympy.Mul(*rows, *columns),
        "trace x": x.trace(),
        "ΣN_i": sum(N),
        "Σx_i log N_i": sum(row * log(efficiency) for row, efficiency in zip(rows, N, strict=True)),
        "max x": sympy.Max(*x),
    }

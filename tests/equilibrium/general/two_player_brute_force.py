"""A brute force for a sender and a receiver, straight from the definition of a Nash equilibrium.

A *cell* of one player fixes which of its options have a positive share, which of the other's
options are best, and which of the other's urns gain nothing. Every possible cell is tried.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog

import mfode
from mfode.equilibrium.linear.simplex_method import has_positive_solution


class TwoPlayerTables(NamedTuple):
    """Integers: the prior's weights, payoffs [state, signal, act], and what is allowed."""

    prior: np.ndarray
    payoffs: tuple
    allowed: tuple

    @classmethod
    def draw(cls, seed, shape):
        rng = np.random.default_rng(seed)
        payoffs = [rng.integers(0, 3, shape) for _ in range(2)]
        for payoff in payoffs:
            payoff[0, 0, 0] = max(payoff[0, 0, 0], 1)
            if seed % 2:
                payoff[:] = payoff[:, :1]
        allowed = [rng.random(size) > 0.2 * (seed % 5 == 0) for size in (shape[:2], shape[1:])]
        for each in allowed:
            each[:, 0] = True
        prior = rng.integers(1, 3, shape[0])
        return cls(prior, (payoffs[0], payoffs[int(seed % 3 > 0)]), tuple(allowed))

    @property
    def model(self):
        states, signals, acts = self.payoffs[0].shape
        state = mfode.Chance("state", states, self.prior / self.prior.sum())
        signal = mfode.Choice("signal", signals, [state], self.allowed[0], self.payoffs[0])
        act = mfode.Choice("act", acts, [signal], self.allowed[1])
        return mfode.Model([state, signal, act], self.payoffs[1])

    def compute_gradients(self, P, Q):
        return (
            np.einsum("s,sma,ma->sm", self.prior, self.payoffs[0], Q),
            np.einsum("s,sma,sm->ma", self.prior, self.payoffs[1], P),
        )

    def compute_eigenvalues(self, P, Q):
        """Compute the on-path eigenvalues of x' = σG − x, by complex-step differentiation."""
        rest = [s * G for s, G in zip((P, Q), self.compute_gradients(P, Q), strict=True)]
        on_path = [x.sum(axis=1, keepdims=True) > 1e-9 for x in rest]
        x = np.concatenate(
            [np.where(*each).ravel() for each in zip(on_path, rest, (P, Q), strict=True)]
        )
        kept = np.concatenate([(w & a).ravel() for w, a in zip(on_path, self.allowed, strict=True)])

        def compute_field(x):
            urns = x[: P.size].reshape(P.shape), x[P.size :].reshape(Q.shape)
            shares = [urn / urn.sum(axis=1, keepdims=True) for urn in urns]
            gains = zip(shares, self.compute_gradients(*shares), strict=True)
            return np.concatenate([(s * G).ravel() for s, G in gains]) - x

        columns = [
            compute_field(x + 1e-30j * step).imag[kept] * 1e30 for step in np.eye(len(x))[kept]
        ]
        return np.linalg.eigvals(np.reshape(columns, (kept.sum(), kept.sum())))


class Cell(NamedTuple):
    shares: np.ndarray
    best: np.ndarray
    on_path: np.ndarray
    equations: np.ndarray

    def sample_point(self, rng):
        count = self.equations.shape[1]
        z = linprog(
            rng.random(count), None, None, self.equations, 0 * self.equations[:, 0], (1, None)
        ).x
        return self.shares * z[1 : 1 + self.shares.size].reshape(self.shares.shape) / z[0]

    def compute_dimension(self, used):
        fixed = np.vstack([self.equations, np.eye(self.equations.shape[1])[0]])
        moves = null_space(fixed)[1 : 1 + used.size][used.ravel()]
        return np.linalg.matrix_rank(moves, 1e-9) if moves.size else 0


def enumerate_families(tables):
    """Return the pairs of cells in each labelled family, by its two supports."""
    found = {}
    for sender, receiver in product(_list_cells(tables, 0), _list_cells(tables, 1)):
        if (sender.shares <= receiver.best).all() and (receiver.shares <= sender.best).all():
            used = sender.shares & receiver.on_path, receiver.shares & sender.on_path
            found.setdefault(tuple(tuple(map(tuple, u)) for u in used), []).append(
                (sender, receiver)
            )
    return found


def _list_subsets(allowed, min_size):
    subsets = np.array(list(product([False, True], repeat=allowed.shape[1])))[min_size:]
    return map(np.array, product(*(subsets[(subsets <= row).all(axis=1)] for row in allowed)))


def _list_cells(tables, side):
    """List the cells, with positive unknowns: a scale, the shares, best gains and margins."""
    own, other = tables.allowed[side], tables.allowed[1 - side]
    zeros = [0 * each for each in tables.allowed]
    units = np.eye(own.size, dtype=int).reshape(-1, *own.shape)
    pairs = [(unit, zeros[1]) if side == 0 else (zeros[0], unit) for unit in units]
    gains = np.array([tables.compute_gradients(*pair)[1 - side].ravel() for pair in pairs]).T
    sums, urns = (np.eye(len(x), dtype=int).repeat(x.shape[1], axis=0) for x in (own, other))
    top = np.hstack(
        [-np.ones((len(own), 1), int), sums.T, np.zeros((len(own), len(other) + other.size), int)]
    )
    rest = np.hstack([0 * urns[:, :1], -gains, urns, -np.eye(other.size, dtype=int)])
    equations, cells = np.vstack([top, rest[other.ravel()]]), []
    for shares, best in product(_list_subsets(own, 1), list(_list_subsets(other, 0))):
        on_path = best.any(axis=1, keepdims=True)
        best = np.where(on_path, best, other)
        kept = np.concatenate([[True], shares.ravel(), on_path.ravel(), ~best.ravel()])
        cells.append(Cell(shares, best, on_path, equations * kept))
    solvable = has_positive_solution(np.array([cell.equations for cell in cells]))
    return [cell for cell, is_solvable in zip(cells, solvable, strict=True) if is_solvable]

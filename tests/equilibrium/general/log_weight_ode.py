"""Seeded random models, and an independent implementation of x' = σG − x in log weights."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.integrate import LSODA, solve_ivp

import mfode

MAX_STEP_COUNT = 20_000
# The sizes of the state and of each choice, and the indices of the moves that each choice sees.
SHAPES = {
    "sender and receiver": ([2, 2, 2], [[0], [1]]),
    "three acts": ([2, 2, 3], [[0], [1]]),
    "three states": ([3, 2, 2], [[0], [1]]),
    "three signals": ([2, 3, 2], [[0], [1]]),
    "simultaneous": ([1, 3, 3], [[], []]),
    "entry": ([2, 3, 2], [[], [1]]),
    "chain": ([2, 2, 2, 2], [[0], [1], [2]]),
    "two senders": ([2, 2, 2, 2], [[0], [0], [1, 2]]),
}


class ModelTables(NamedTuple):
    """Integer weights of the states, and each choice's view, allowed options and payoff."""

    prior: np.ndarray
    sees: list
    allowed: list
    payoffs: list

    def build_model(self, scales=(1, 1, 1)):
        moves = [
            mfode.Chance("state", len(self.prior), [f"{w}/{sum(self.prior)}" for w in self.prior])
        ]
        for index, (seen, allowed, payoff) in enumerate(zip(*self[1:], strict=True)):
            observed_moves, own = [moves[k] for k in seen], payoff * scales[index]
            moves.append(
                mfode.Choice(f"choice{index}", allowed.shape[-1], observed_moves, allowed, own)
            )
        return mfode.Model(moves, self.payoffs[-1])


def draw_tables(seed, shape, is_common):
    """Draw payoffs with ties and zeros for even seeds, and forbid an option for every third."""
    (sizes, sees), rng = SHAPES[shape], np.random.default_rng(seed)
    allowed = [
        np.ones([*(sizes[k] for k in seen), sizes[index + 1]], bool)
        for index, seen in enumerate(sees)
    ]
    if seed % 3 == 0:
        options = allowed[rng.integers(len(allowed))]
        options.flat[rng.integers(options.size)] = False
    payoffs = [rng.choice(range(1, 10) if seed % 2 else [0, 0, 1, 2, 3], sizes) for _ in sees]
    for payoff in payoffs:
        payoff.flat[0] = max(payoff.flat[0], 1)
    return ModelTables(
        rng.integers(1, 4, sizes[0]),
        sees,
        allowed,
        payoffs[:1] * len(sees) if is_common else payoffs,
    )


class LogWeightOde:
    """The field on the allowed options of all choices, summed path by path."""

    def __init__(self, tables):
        self.allowed = tables.allowed
        flags = np.concatenate([each.ravel() for each in tables.allowed])
        starts = np.cumsum([0, *(each.size for each in tables.allowed)])
        urn_sizes = np.concatenate([each.sum(axis=-1).ravel() for each in tables.allowed])
        self.urn_starts = urn_sizes.cumsum() - urn_sizes
        self.urn_of = np.repeat(range(len(urn_sizes)), urn_sizes)
        paths, gains = [], []
        for path in np.ndindex(tables.payoffs[0].shape):
            options = [
                starts[k] + np.ravel_multi_index([path[m] for m in (*seen, k + 1)], own.shape)
                for k, (seen, own) in enumerate(zip(tables.sees, tables.allowed, strict=True))
            ]
            if flags[options].all():
                paths.append(flags.cumsum()[options] - 1)
                probability = tables.prior[path[0]] / tables.prior.sum()
                gains.append([probability * payoff[path] for payoff in tables.payoffs])
        path_indices, choices = np.nonzero(gains)
        self.paths = np.array(paths)[path_indices]
        self.paid_options = self.paths[range(len(choices)), choices]
        self.log_gains = np.log(np.array(gains)[path_indices, choices])
        options = np.arange(len(self.urn_of))
        self.is_on_path = (self.paths[:, :, None] == options).sum(axis=1).astype(float)
        self.is_paid = (self.paid_options[:, None] == options).astype(float)
        self.is_same_urn = self.urn_of[:, None] == self.urn_of

    def flatten(self, arrays):
        pairs = zip(arrays.values(), self.allowed, strict=True)
        return np.concatenate([np.asarray(own)[allowed] for own, allowed in pairs]).astype(float)

    def compute_log_strategies(self, logs):
        return logs - np.logaddexp.reduceat(logs, self.urn_starts)[self.urn_of]

    def compute_gains(self, strategies):
        """Compute σG."""
        terms = strategies[self.paths].prod(axis=1) * np.exp(self.log_gains)
        return np.bincount(self.paid_options, terms, len(strategies))

    def compute_relative_gains(self, logs):
        """Compute each path's gain over the weight that it pays."""
        terms = self.is_on_path @ self.compute_log_strategies(logs) + self.log_gains
        return np.exp(np.minimum(terms - logs[self.paid_options], 50))

    def compute_rate(self, _, logs):
        return self.compute_relative_gains(logs) @ self.is_paid - 1

    def compute_jacobian(self, _, logs):
        strategies = np.exp(self.compute_log_strategies(logs))
        slopes = self.is_on_path - self.is_on_path @ (self.is_same_urn * strategies) - self.is_paid
        return self.is_paid.T @ (self.compute_relative_gains(logs)[:, None] * slopes)

    def list_pure_equilibria(self):
        """List the pure profiles at which no urn gains by another option."""
        urns, profiles = np.split(np.arange(len(self.urn_of)), self.urn_starts[1:]), []
        for options in product(*urns):
            point = np.isin(np.arange(len(self.urn_of)), options)
            is_taken = point[self.paths] | (self.paths == self.paid_options[:, None])
            G = np.bincount(self.paid_options, is_taken.all(1) * np.exp(self.log_gains), len(point))
            if (np.maximum.reduceat(G, self.urn_starts) < G[point] + 1e-9).all():
                profiles.append(self.unflatten(point))
        return profiles

    def unflatten(self, point):
        arrays, start = {}, 0
        for index, allowed in enumerate(self.allowed):
            arrays[f"choice{index}"] = np.zeros(allowed.shape, int)
            arrays[f"choice{index}"][allowed] = point[start : (start := start + allowed.sum())]
        return arrays

    def perturb(self, strategies, size, rng, spread=2):
        """Return log weights near `strategies`. Off-path urns get the mass √size.

        Each probability rises by between `size` / `spread` and `size`.
        """
        point = self.flatten(strategies)
        masses = np.add.reduceat(self.compute_gains(point), self.urn_starts)[self.urn_of]
        noise = size * spread ** -rng.random(len(point))
        return np.log((point + noise) * np.where(masses > 0, masses, size**0.5))

    def is_attracted(self, strategies, rng):
        """Return True if a solution stays near the on-path urns' strategies, and tends to rest."""
        point, start = self.flatten(strategies), self.perturb(strategies, 1e-9, rng)
        is_on_path_urn = (
            np.add.reduceat(self.compute_gains(point), self.urn_starts)[self.urn_of] > 0
        )
        solution = solve_ivp(
            self.compute_rate, (0, 2000), start, "LSODA", rtol=1e-7, jac=self.compute_jacobian
        )
        path = np.exp(self.compute_log_strategies(solution.y)).T
        return bool(
            abs(path - point)[:, is_on_path_urn].max(initial=0) < 1e-3
            and (path[-1, is_on_path_urn & (point == 0)] < 1e-12).all()
            and (self.compute_gains(path[-1])[~is_on_path_urn] < 1e-12).all()
        )

    def is_repelled(self, strategies, rng, spread=2):
        """Return True if a solution moves an on-path strategy, or pays an off-path urn, by 0.05."""
        point, start = self.flatten(strategies), self.perturb(strategies, 1e-3, rng, spread)
        is_on_path_urn = (
            np.add.reduceat(self.compute_gains(point), self.urn_starts)[self.urn_of] > 0
        )
        solver = LSODA(self.compute_rate, 0, start, 1e6, rtol=1e-7, jac=self.compute_jacobian)
        for _ in range(MAX_STEP_COUNT):
            current = np.exp(self.compute_log_strategies(solver.y))
            if (
                np.where(is_on_path_urn, abs(current - point), self.compute_gains(current)).max()
                > 0.05
            ):
                return True
            if solver.status != "running":
                break
            solver.step()
        return False


def check_against_ode(tables, family, reason=""):
    """Check that a saddle repels in some direction, and other unstable families in any.

    `reason` is that of the classification of the family's point.
    """
    ode, rng = LogWeightOde(tables), np.random.default_rng(0)
    if family.stability in ("stable", "dependent on idle urns"):
        assert ode.is_attracted(family.witness, rng), f"not attracted: {family}"
    elif family.stability == "unstable":
        is_common = all(np.array_equal(tables.payoffs[0], each) for each in tables.payoffs)
        if is_common and "ρ above 1" not in reason:
            trials = (ode.is_repelled(family.point, rng, spread=1e4) for _ in range(20))
            assert any(trials), f"not left: {family}"
        else:
            assert ode.is_repelled(family.point, rng), f"not left: {family}"

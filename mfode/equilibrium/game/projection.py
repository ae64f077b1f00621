"""The search for a point of Γ or Λ with a given support, within some distance of a target.

Distance is the greatest difference in an entry. With B = A/w on the support A, those points are
x_ij = B_ij r_i v_j, where the states' masses r sum to 1, B v = 1, and Bᵀr is constant: on all
the signals for Γ, and on those of each component for Λ. Only the product r_i v_j is not linear.
Its McCormick bounds on a box of r and v give a linear programme, which either rules the box out
or gives a candidate point. If that point is too far, the box is halved.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mfode.graphs.supports import Support, find_components

Floats = NDArray[np.float64]

_RESIDUAL_TOLERANCE = 1e-12
_MIN_SHARE = 1e-9  # of its upper bound, so that every edge keeps some mass


class Projection:
    """The points with this support, in Λ if `free_masses` and otherwise in Γ, near `target`."""

    def __init__(self, target: Floats, w: Floats, support: Support, free_masses: bool) -> None:
        self.target, self.used = target, np.ix_(support.any(axis=1), support.any(axis=0))
        self.B = (support / w * w[support].min())[self.used]
        states, signals = self.B.shape
        parts = find_components(self.B > 0) if free_masses else [([0], list(range(signals)))]
        representative = np.zeros(signals, dtype=int)
        for _, members in parts:
            representative[members] = members[0]
        # The equations in (r, v), which have 1 or 0 on the right.
        self.equations = np.zeros((1 + signals + states, states + signals))
        self.equations[0, :states] = 1
        self.equations[1 : 1 + states, states:] = self.B
        self.equations[1 + states :, :states] = self.B.T - self.B.T[representative]
        self.sums = np.arange(len(self.equations)) <= states

    def solve_least_squares(self) -> Floats | None:
        """Return a least-squares point, which is close but rarely the closest, or None."""
        x = self.target[self.used] * (self.B > 0)
        r = x.sum(axis=1) / x.sum()
        estimate = np.concatenate([r, x.sum(axis=0) / np.maximum(r @ self.B, 1e-300)])
        spread = np.sqrt(estimate)
        step = np.linalg.lstsq(self.equations * spread, self.sums - self.equations @ estimate)[0]
        solution = estimate + spread * step
        is_solved = abs(self.equations @ solution - self.sums).max() <= _RESIDUAL_TOLERANCE
        return self._build_point(solution) if is_solved and solution.min() > 0 else None

    def iterate_candidates(self, radius: float) -> Iterator[Floats | None]:
        """Yield improving points, or None for a step without one; stop if none is in `radius`."""
        yield self.solve_least_squares()
        edges, x = self.B > 0, self.target[self.used]
        low, high = (x - radius).clip(0) * edges, (x + radius) * edges
        r_low, r_high = low.sum(axis=1), high.sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            v_low = np.nanmax(low / (low + r_high[:, None] - high) / self.B, axis=0, initial=0)
            v_high = np.nanmin(high / (high + r_low[:, None] - low) / self.B, axis=0)
        upper = np.concatenate([r_high, v_high])
        boxes = [(np.maximum(np.concatenate([r_low, v_low]), _MIN_SHARE * upper), upper)]
        while boxes:
            lower, upper = boxes.pop(0)
            if (solution := self._solve_relaxation(lower, upper, radius)) is None:
                yield None
                continue
            yield self._build_point(solution)
            # Halve the side along which the bounds on a product are loosest.
            widths = upper - lower
            slack = self.B * np.outer(widths[: len(x)], widths[len(x) :])
            state, signal = np.unravel_index(slack.argmax(), slack.shape)
            side = max(state, len(x) + signal, key=lambda index: widths[index] / upper[index])
            half = np.where(np.arange(len(upper)) == side, widths / 2, 0)
            boxes += [(lower, upper - half), (lower + half, upper)]

    def _build_point(self, solution: Floats) -> Floats:
        x = np.zeros_like(self.target)
        x[self.used] = self.B * np.outer(*np.split(solution, [len(self.B)]))
        return x

    def _solve_relaxation(self, lower: Floats, upper: Floats, radius: float) -> Floats | None:
        """Return the closest (r, v) of the relaxation, or None if none is within `radius`."""
        from scipy.optimize import linprog
        from scipy.sparse import coo_array, vstack

        if (lower > upper + _RESIDUAL_TOLERANCE).any():
            return None
        # The unknowns are the box coordinates, from 0 to 1, and the distance over the radius.
        widths, count = (upper - lower).clip(0), len(upper)
        i, columns = np.nonzero(self.B)
        j, B, x = columns + len(self.B), self.B[i, columns], self.target[self.used][i, columns]
        indices = np.tile(np.arange(len(i)), 3), np.concatenate([i, j, np.full_like(i, count)])
        rows, limits = [], []
        for sign, r, v in (
            (1, lower, lower),
            (1, upper, upper),
            (-1, lower, upper),
            (-1, upper, lower),
        ):
            # The tangent plane at a corner lies below the product, or above it.
            slopes = sign * B * np.array([v[j] * widths[i], r[i] * widths[j]]) / radius
            rows.append(coo_array((np.append(slopes, -np.ones(len(i))), indices)))
            limits.append(sign * (x - B * (r[i] * lower[j] + (lower - r)[i] * v[j])) / radius)
        scaled = np.pad(self.equations * widths, ((0, 0), (0, 1)))
        unit = np.maximum(abs(scaled).max(axis=1), radius)
        result = linprog(
            np.arange(count + 1) == count,
            vstack(rows),
            np.concatenate(limits),
            scaled / unit[:, None],
            (self.sums - self.equations @ lower) / unit,
            bounds=(0, 1),
        )
        if result.status not in (0, 2):
            raise FloatingPointError(result.message)
        return lower + widths * result.x[:-1].clip(0, 1) if result.success else None

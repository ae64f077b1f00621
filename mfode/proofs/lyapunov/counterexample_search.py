"""The search for a rational point at which a candidate's derivative is negative or 0.

Floats only propose points. A point is accepted once ball arithmetic shows that its derivative is
negative, or exact arithmetic shows that it is 0.
"""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any

import numpy as np
import sympy
from flint import arb

from mfode.model.formulas import Array
from mfode.proofs.lyapunov.candidate import iter_subexpressions
from mfode.proofs.lyapunov.forward_differentiation import BALLS, EXACT, FLOATS, NONSMOOTH_FUNCTIONS
from mfode.proofs.lyapunov.regions import (
    compute_common_denominator,
    make_field_region,
    to_fractions,
)

# The point count times the subexpression count, for one batch in each arithmetic.
_FLOAT_WORK, _BALL_WORK = 2_000_000, 100_000
_GENERATION_COUNT = 40
_EXACT_BATCH_COUNT = 4
_MAX_KINKS, _NEWTON_STEPS, _DIFFERENCE_STEP = 64, 8, 1e-6
_MAX_ZERO_CANDIDATES = 3
_ZERO_BATCH_SIZE = 12


class CounterexampleSearch:
    """A deterministic search for a counterexample."""

    def __init__(self, field: Any, candidate: Any) -> None:
        self.region, self.candidate = make_field_region(field), candidate
        self.generator = np.random.default_rng(0)
        expressions = sympy.Tuple(candidate, *self.region.evaluated_rates)
        work = sum(len(part.args) + 1 for part in iter_subexpressions(expressions))
        work += 10 * len(self.region.entries)
        self.float_batch_size = int(np.clip(_FLOAT_WORK // work, 40, 2_000))
        self.ball_batch_size = int(np.clip(_BALL_WORK // work, 6, 200))
        self.points_tried = 0
        self.is_ever_defined = False
        self.is_ever_undefined = False

    def find_counterexample(self) -> tuple[Array, Any] | None:
        """Find a rational point of the region, and a ball around the negative derivative there."""
        for points in filter(len, self._generate_point_batches()):
            points = np.array(sorted(points, key=compute_common_denominator))
            for point, rate in zip(points, self._enclose_rates(points)[0], strict=True):
                if rate < 0:
                    return point, rate
        return None

    def find_zero_derivative_point(self) -> Array | None:
        """Find a point at which the derivative is exactly 0, although F is not."""
        for point in islice(self._generate_zero_candidates(), _MAX_ZERO_CANDIDATES):
            rates = self.region.evaluate_along_flow([self.candidate], point[None], EXACT)[1]
            if rates[0, 0].expand() == 0:
                return point
        return None

    def is_defined_in_interior(self) -> bool:
        """Return whether the candidate is a real number at one arbitrary interior point."""
        self._enclose_rates(
            self.region.sample_interior_points(np.random.default_rng(0), 1, 10**6, 10**7)
        )
        return self.is_ever_defined

    def sample_special_points(self) -> Array:
        """Sample points on or near the faces and the rest points."""
        return self.region.sample_special_points(
            self.generator, _EXACT_BATCH_COUNT * self.ball_batch_size
        )

    def _generate_zero_candidates(self) -> Iterator[Array]:
        points = sorted(self.sample_special_points(), key=compute_common_denominator)
        for first in range(0, len(points) // 2, _ZERO_BATCH_SIZE):
            batch = np.array(points[first : first + _ZERO_BATCH_SIZE])
            for point, rate, flow in zip(batch, *self._enclose_rates(batch), strict=True):
                if rate.is_finite() and rate.contains(0) and any(abs(F) > 0 for F in flow):
                    yield point

    def _generate_point_batches(self) -> Iterator[Array]:
        yield self.region.sample_interior_points(self.generator, self.ball_batch_size // 2)
        logs, scores = self._select_best(
            self.region.sample_log_weights(self.generator, self.float_batch_size)
        )
        yield self._round_best(logs, scores)
        yield self.sample_special_points()
        for generation in range(1, _GENERATION_COUNT + 1):
            logs, scores = self._select_best(np.concatenate([logs, self._mutate(logs)]))
            if generation % 10 == 0:
                yield self._round_best(logs, scores)
        if kinks := _find_kinks(self.candidate)[:_MAX_KINKS]:
            for _ in range(_EXACT_BATCH_COUNT):
                yield self._round_best(*self._select_best(self._sample_near_kinks(kinks)))

    def _sample_near_kinks(self, kinks: list[Any]) -> Array:
        """Sample logarithms of points on all sides of intersections of a few `kinks`.

        The derivative jumps at a kink, so it can be negative in a thin wedge between kinks with no
        gradient that leads there. Newton's method moves random points to such intersections.
        """
        rng, size, shape = self.generator, len(self.region.entries), self.region.shape
        count = max(4, 4 * self.float_batch_size // (size + 1))
        logs = self.region.sample_log_weights(rng, count).reshape(count, 1, size)
        kink_counts = rng.integers(1, size // 2 + 2, (count, 1))
        is_chosen = rng.random((count, len(kinks))).argsort(axis=1) < kink_counts
        for _ in range(_NEWTON_STEPS):
            perturbed = logs + _DIFFERENCE_STEP * np.eye(size + 1, size, -1)
            points = self.region.normalise_weights(np.exp(perturbed.reshape(-1, *shape)))
            values = self.region.evaluate_along_flow(kinks, points, FLOATS)[0]
            values = values.reshape(len(kinks), count, size + 1).transpose(1, 0, 2)
            with np.errstate(all="ignore"):
                slopes = (values[..., 1:] - values[..., :1]) / _DIFFERENCE_STEP
                rows = np.dstack([values[..., :1], slopes]) / abs(slopes).max(axis=2, keepdims=True)
            rows = np.where(is_chosen[..., None] & np.isfinite(rows), rows, 0)
            step = np.linalg.pinv(rows[..., 1:], rcond=1e-4) @ rows[..., :1]
            logs = np.clip(logs - step.mT.clip(-2, 2), -40, 40)
        neighbours = logs + 1e-3 * rng.normal(size=(count, size + 1, size))
        return neighbours.reshape(-1, *shape)

    def _mutate(self, parents: Array) -> Array:
        count = self.float_batch_size // 4
        chosen = parents[self.generator.integers(len(parents), size=count)]
        step = np.exp(self.generator.uniform(-8, 1, (count, *(1 for _ in self.region.shape))))
        return np.clip(chosen + step * self.generator.normal(size=chosen.shape), -40, 40)

    def _select_best(self, logs: Array) -> tuple[Array, Array]:
        """Select the points with the smallest derivative relative to the speed of the flow."""
        points = self.region.normalise_weights(np.exp(logs))
        self.points_tried += len(points)
        (values,), (rates,), flow = self.region.evaluate_along_flow(
            [self.candidate], points, FLOATS
        )
        with np.errstate(all="ignore"):
            speed = (flow.T**2 / points.reshape(len(points), -1)).sum(axis=1)
            speed /= self.region.compute_rate_scale(points) ** 2
            scores = np.where(np.isfinite(values + rates + speed), rates / (speed + 1e-9), np.inf)
        best = np.argsort(scores, kind="stable")[: max(4, self.float_batch_size // 50)]
        return logs[best], scores[best]

    def _round_best(self, logs: Array, scores: Array) -> Array:
        """Round the best-scoring points to decimals, at several precisions."""
        weights = np.exp(logs[scores < 0][: max(1, self.ball_batch_size // 30)])
        weights = self.region.rescale_for_rounding(weights)
        scales = [10**digits for digits in (1, 2, 3, 6, 12, 36)]
        rounded: list[Any] = [
            to_fractions(np.ceil(weights * float(scale))) / scale for scale in scales
        ]
        return self.region.normalise_weights(np.concatenate(rounded))

    def _enclose_rates(self, points: Array) -> tuple[list[Any], Array]:
        """Return balls around the derivative at each point, and around F there."""
        self.points_tried += len(points)
        (values,), (rates,), flow = self.region.evaluate_along_flow([self.candidate], points, BALLS)
        defined = [value.is_finite() for value in values]
        self.is_ever_defined |= any(defined)
        self.is_ever_undefined |= any(
            point.all() and not is_real for point, is_real in zip(points, defined, strict=True)
        )
        pairs = zip(rates, defined, strict=True)
        return [rate if is_real else arb.nan() for rate, is_real in pairs], flow.T


def _find_kinks(candidate: Any) -> list[Any]:
    """Return the expressions at whose zeros an Abs, Max or Min is not differentiable."""
    kinks = []
    for part in iter_subexpressions(candidate):
        if isinstance(part, NONSMOOTH_FUNCTIONS):
            sides = part.args if len(part.args) > 1 else (*part.args, 0)
            kinks += [first - second for first, second in combinations(sides, 2)]
    return kinks

"""Rest points under a power below 1, in the logarithms of the weights.

With σ ∝ x^α, the weights of an urn at rest are in the ratios of their G to the power 1 / (1 − α).
Near α = 1 they span more than the range of a float, and the smallest still decide stability. So
the unknowns are u = log x, and the equations are log(σG) = u. Their Jacobian is similar to F's.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mfode.equilibrium.general.family import Stability
from mfode.equilibrium.general.points.newton_solver import (
    EIGENVALUE_TOLERANCE,
    MAX_ITERATIONS,
    RESIDUAL_TOLERANCE,
    NewtonSolver,
    Vectors,
)
from mfode.equilibrium.general.points.overlap_solver import OverlapSolver
from mfode.equilibrium.general.rest_point import has_negative_payoff
from mfode.equilibrium.general.stability.gains import list_moves
from mfode.fields import formulas
from mfode.fields.drift import UrnGroup
from mfode.fields.symbolic import ModelField
from mfode.model.contraction import contract_tables

MAX_PATHS = 100_000
_BATCH_ENTRIES = 2**19
_MAX_LOG_WEIGHT = 1e9
_MAX_PROBABILITY_STEP = 0.25
_SMALL_LOG_PROBABILITY = -7
_RESTART_COUNT = 3


def create_solver(field: ModelField) -> NewtonSolver:
    """Create a `LogWeightSolver` if F = σG − x with σ ∝ x^α and α < 1, or a `NewtonSolver`."""
    drift, model = field.drift, field.drift.model
    path_count = math.prod(model[move].size for move in list_moves(model.choices))
    if drift.time.decays and path_count <= MAX_PATHS and not has_negative_payoff(model):
        powers = [_find_power(urns) for urns in drift.urns if urns.indices.shape[1] > 1]
        if (
            powers
            and 0 < powers[0] < 1 - EIGENVALUE_TOLERANCE
            and np.allclose(powers, powers[0], rtol=1e-12)
        ):
            return LogWeightSolver(field, powers[0])
    return OverlapSolver(field) if model.has_overlapping_urns else NewtonSolver(field)


def _find_power(urns: UrnGroup) -> float:
    """Return α if σ ∝ x^α and only the option drawn gains, by its payoff. Otherwise return NaN."""
    option_count = urns.indices.shape[1]
    if [*urns.formulas.terms.values()] != [{(c, c): 1 for c in range(option_count)}]:
        return math.nan
    if any(value < 0 for factor in urns.payoffs[0].factors for value in factor.values):
        return math.nan
    log_weights = np.random.default_rng(0).normal(0, 10, (8, 1, option_count))
    with np.errstate(all="ignore"):
        log_odds = formulas.compute_log_intensities(urns, np.exp(log_weights))
        powers = np.diff(log_odds) / np.diff(log_weights)
    return float(np.median(powers)) if np.ptp(powers) < 1e-9 else math.nan


class LogWeightSolver(NewtonSolver):
    """A `NewtonSolver` whose points are log weights, with −∞ for an unused option.

    σG is a sum of *terms*, one for each path through a round that pays the option's player. A term
    is a coefficient times one probability for each choice: its *factors*.
    """

    def __init__(self, field: ModelField, power: float) -> None:
        super().__init__(field)
        self._power, model, size = power, self.model, self.drift.size
        option_count = self.drift.strategy_size
        options = self.drift.unflatten_strategies(np.arange(option_count))
        moves = list_moves(model.choices)
        ones = {choice.name: 1.0 * choice.allowed for choice in model.choices}
        parts = []
        for urns in self.drift.urns:
            table = contract_tables(model, ones, moves, next(iter(urns.payoffs), None))
            values = dict(zip(moves, np.nonzero(table), strict=True))
            factors = {
                c.name: options[c.name][tuple(values[move] for move in c.dims)]
                for c in model.choices
            }
            own = options[urns.choice.name].ravel()[urns.indices]
            is_own = np.isin(factors[urns.choice.name], own) & bool(urns.payoffs)
            columns = (
                factors[urns.choice.name],
                table[table != 0],
                np.transpose([*factors.values()]),
            )
            parts.append([column[is_own] for column in columns])
        drawn_options, coefficients, all_factors = map(np.concatenate, zip(*parts, strict=True))
        targets = self.index.weight_of[drawn_options]
        order = np.argsort(targets)
        self._targets, self._factors = targets[order], all_factors[order]
        self._is_other_factor = self._factors != drawn_options[order, None]
        self._log_coefficients = np.log(coefficients[order])
        self._paid_weights, self._term_starts = np.unique(self._targets, return_index=True)
        terms = np.arange(len(order)).repeat(len(model.choices))
        pairs = (self._targets[:, None] * option_count + self._factors).ravel()
        shape = (len(order), size * option_count)
        self._incidence = csr_array((np.ones(len(terms)), (terms, pairs)), shape)
        self._batch_size = max(1, _BATCH_ENTRIES // max(self._factors.size, shape[1]))

    def encode_weights(self, weights: Vectors) -> Vectors:
        """Return the logarithms of `weights`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(weights)

    def decode_weights(self, x: Vectors) -> Vectors:
        """Return the weights. Those below the range of a float become 0."""
        return np.exp(x)

    def scale_weights(self, x: Vectors, log_factors: Vectors) -> Vectors:
        """Multiply each weight by the exponential of its entry in `log_factors`."""
        return x + log_factors

    def compute_probabilities(self, x: Vectors) -> Vectors:
        """Return σ."""
        return np.exp(self._compute_log_strategies(x))

    def compute_used_log_probabilities(self, x: Vectors) -> Vectors:
        """Return log σ, with −∞ for unused options and in off-path urns."""
        return np.where(self.select_off_path_options(x), -np.inf, self._compute_log_strategies(x))

    def select_off_path_options(self, x: Vectors) -> NDArray[np.bool_]:
        """Mark the options of the urns that gain nothing."""
        return self.index.select_empty_urns(np.isfinite(self._compute_log_gains(x)))

    def is_at_rest(self, x: Vectors) -> NDArray[np.bool_]:
        """Return whether each weight of the on-path urns equals its σG, to rounding."""
        magnitude = np.where(x == -np.inf, 0, abs(x)).max(axis=-1, keepdims=True)
        is_close = np.isclose(
            self._compute_log_gains(x), x, 0, RESIDUAL_TOLERANCE + 1e-14 * magnitude
        )
        return ((is_close | self.select_off_path(x)) & (magnitude < _MAX_LOG_WEIGHT)).all(axis=-1)

    def list_candidates(self, weights: Vectors, is_significant: NDArray[np.bool_]) -> list[Vectors]:
        """List the starts from which to seek a rest point near `weights`, likeliest first."""
        x = self.encode_weights(weights)
        return [self._remove_vanishing(x), x, np.where(is_significant, x, -np.inf)]

    def follow_flow(self, x: Vectors, step_count: int) -> Vectors:
        """Follow the flow to rest points.

        The flow converges at the rate 1 − α, so Newton's method completes the convergence. Where
        that gives an unstable point, the flow starts again from nearby.
        """
        x, active, rng = x.copy(), np.arange(len(x)), np.random.default_rng(0)
        for restart in range(_RESTART_COUNT if len(x) else 0):
            current = x[active]
            if restart:
                maxima = self.index.reduce_urns(current[:, self.index.weight_of], np.maximum)
                min_log_weights = maxima[:, self.index.option_of] - 20
                current = np.where(np.isfinite(current), current, min_log_weights)
                current += rng.normal(0, 0.3, current.shape)
            for _ in range(step_count):
                current = np.logaddexp(current, self._compute_log_gains(current)) - math.log(2)
            found = self.apply_newton(self._remove_vanishing(current))
            is_at_rest = self.is_at_rest(found)
            x[active] = np.where(is_at_rest[:, None], found, current)
            is_done = [
                is_found and self.classify_stability(point)[0] != "unstable"
                for is_found, point in zip(is_at_rest, found, strict=True)
            ]
            if not len(active := active[~np.array(is_done)]):
                break
        return x

    def refine_point(self, x: Vectors, near: Vectors) -> Vectors:
        """Apply Newton's method on the face of the one point `x`, from the strategies `near`."""
        # Where urns overlap, a point is always given by its weights.
        if not self.model.has_overlapping_urns:
            log_weights = self.encode_weights(near[self.index.option_of]) / self._power
            x = np.where(x == -np.inf, x, log_weights)
        x = np.where(self.select_off_path(x), x, self._compute_log_gains(x))
        return self.apply_newton(self.apply_newton(x[None]))[0]

    def apply_newton(self, x: Vectors) -> Vectors:
        """Apply Newton's method on each point's face."""
        x = x.copy()
        for batch in np.array_split(np.arange(len(x)), len(x) // self._batch_size + 1):
            for _ in range(MAX_ITERATIONS if len(batch) else 0):
                previous = x[batch]
                x[batch] = self._take_newton_step(previous)
                batch = batch[~np.isclose(x[batch], previous, 1e-13, 1e-12).all(axis=1)]
                if not len(batch):
                    break
        return x

    def classify_stability(self, x: Vectors) -> tuple[Stability, str, tuple[complex, ...]]:
        """Return the verdict at one rest point, its reason, and the eigenvalues within its face."""
        is_off_path, is_off_path_option = self.select_off_path(x), self.select_off_path_options(x)
        is_unused = (self._compute_log_strategies(x) == -np.inf) & ~is_off_path_option
        log_gains = self._compute_log_gains(np.where(is_off_path, 0, x))
        if (is_off_path & (x == -np.inf) & np.isfinite(log_gains)).any():
            return "unstable", "an urn that gains nothing has an unused option that would gain", ()
        order = self._compute_vanishing_orders(is_unused)[is_unused].min(initial=np.inf)
        if order < 1 - EIGENVALUE_TOLERANCE:
            return "unstable", "unused options grow from any small weight", ()
        if order <= 1 + EIGENVALUE_TOLERANCE:
            return "undecided", "unused options gain in proportion to their weights", ()
        used = np.flatnonzero(~is_off_path & (x > -np.inf))
        jacobian = self._compute_jacobian(x[None])[0][np.ix_(used, used)]
        qualifier = " within the face, and unused options decay" * bool(is_unused.any())
        return self._classify_jacobian(jacobian, qualifier, bool(is_off_path_option.any()))

    def _compute_log_strategies(self, x: Vectors) -> Vectors:
        """Return log σ. An empty urn is uniform."""
        is_empty = self.index.select_empty_urns(x != -np.inf)
        log_intensities = np.where(is_empty, 0, self._power * x[..., self.index.weight_of])
        with np.errstate(invalid="ignore"):
            return log_intensities - self.index.reduce_urns(log_intensities, np.logaddexp)

    def _compute_log_terms(self, x: Vectors) -> Vectors:
        return self._log_coefficients + self._compute_log_strategies(x)[..., self._factors].sum(-1)

    def _compute_log_gains(self, x: Vectors) -> Vectors:
        """Return log σG."""
        if x.ndim > 1 and len(x) > self._batch_size:
            return np.concatenate(list(map(self._compute_log_gains, np.array_split(x, 2))))
        log_gains = np.full(x.shape, -np.inf)
        terms = self._compute_log_terms(x)
        log_gains[..., self._paid_weights] = np.logaddexp.reduceat(terms, self._term_starts, -1)
        return log_gains

    def _compute_jacobian(self, x: Vectors) -> Vectors:
        """Return the Jacobian of log σG − u, ``[point, equation, weight]``."""
        with np.errstate(invalid="ignore"):
            log_shares = self._compute_log_terms(x) - self._compute_log_gains(x)[:, self._targets]
        slopes = np.nan_to_num(np.exp(log_shares)) @ self._incidence
        slopes = slopes.reshape(-1, self.drift.size, self.drift.strategy_size)
        centered = slopes - self.index.reduce_urns(slopes) * self.compute_probabilities(x)[:, None]
        return self._power * centered @ self.index.uses - np.eye(self.drift.size)

    def _take_newton_step(self, x: Vectors) -> Vectors:
        x = np.where(np.isfinite(self._compute_log_gains(x)) | self.select_off_path(x), x, -np.inf)
        log_gains = self._compute_log_gains(x)
        is_free = np.isfinite(log_gains)
        residuals = np.subtract(log_gains, x, out=np.zeros_like(x), where=is_free)
        jacobian = np.where(is_free[:, None] & is_free[..., None], self._compute_jacobian(x), 0)
        step = -(np.linalg.pinv(jacobian, rcond=1e-12) @ residuals[..., None])[..., 0] * is_free
        # The equations are nearly linear in small weights, so only the change in σ is limited.
        probabilities = self.compute_probabilities(x)
        for _ in range(MAX_ITERATIONS):
            is_too_long = (
                abs(self.compute_probabilities(x + step) - probabilities).max(-1)
                > _MAX_PROBABILITY_STEP
            )
            if not is_too_long.any():
                break
            step[is_too_long] /= 2
        return x + step

    def _remove_vanishing(self, x: Vectors) -> Vectors:
        """Set to 0 the small weights that tend to 0 rather than to a small positive limit."""
        is_small = self._compute_log_strategies(x) < _SMALL_LOG_PROBABILITY
        orders = np.apply_along_axis(self._compute_vanishing_orders, -1, is_small)
        return np.where(self.index.select_weights(is_small & (orders > 1)), -np.inf, x)

    def _compute_vanishing_orders(self, is_small: NDArray[np.bool_]) -> Vectors:
        """Return the power of ε that each probability tends to, if the small ones start at ε.

        A weight tends to G^(1 / (1 − α)), so its probability tends to G^(α / (1 − α)). G has the
        order of its greatest term. Above 1 the probability vanishes, and below 1 it recovers.
        """
        orders: Vectors = is_small.astype(float)
        for _ in range(MAX_ITERATIONS):
            previous, orders = orders, np.full(self.drift.size, _MAX_LOG_WEIGHT)
            term_orders = (previous[self._factors] * self._is_other_factor).sum(axis=-1)
            orders[self._paid_weights] = np.minimum.reduceat(term_orders, self._term_starts)
            orders = orders[self.index.weight_of]
            orders = (orders * is_small * self._power / (1 - self._power)).clip(0, _MAX_LOG_WEIGHT)
            # The geometric mean keeps a cycle of options from oscillating.
            if np.array_equal(orders := np.sqrt(orders * previous), previous):
                break
        return orders

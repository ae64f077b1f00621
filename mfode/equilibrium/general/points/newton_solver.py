"""Rest points of any rule's mean field, and their eigenvalues, in floating point."""

import numpy as np
from numpy.typing import NDArray

from mfode.equilibrium.general.family import Stability
from mfode.equilibrium.general.points.urn_index import UrnIndex
from mfode.equilibrium.general.rest_point import has_negative_payoff
from mfode.errors import InputError, LimitError
from mfode.fields import formulas
from mfode.fields.symbolic import ModelField
from mfode.model.contraction import compute_payoff_gradient

# Points ``[point, weight]`` or strategies ``[point, option]``, which `UrnIndex` defines.
Vectors = NDArray[np.float64]

MAX_WEIGHTS = 600
RESIDUAL_TOLERANCE = 1e-11
EIGENVALUE_TOLERANCE = 1e-6
_INTERIOR_OFFSET = 1e-100
MAX_ITERATIONS = 60
_MIN_USED_PROBABILITY = 1e-6
_BATCH_ENTRIES = 2_000
# A step stalls unless it multiplies the least residual so far by less than the first.
_MIN_PROGRESS, _MAX_STALLS = 0.9, 3
# Both are relative: the weight that tests an unused entry, and the step along a continuum.
_PROBE_WEIGHT, _CONTINUUM_STEP = 1e-30, 0.05


class NewtonSolver:
    """Newton's method on one mean field, for a batch of points. Off-path urns are held fixed."""

    def __init__(self, field: ModelField) -> None:
        self.drift, self.model = field.drift, field.drift.model
        if self.drift.size > MAX_WEIGHTS:
            raise LimitError(
                f"rest points are found numerically for at most {MAX_WEIGHTS} weights, and this "
                f"model has {self.drift.size:,}; follow its flow instead"
            )
        steps = (
            s for urns in self.drift.urns for t in urns.formulas.terms.values() for s in t.values()
        )
        if not self.drift.time.decays and all(step.is_number for step in steps):
            raise InputError(
                f"under {field.rule}, the weights do not decay, so rest points exist only "
                "where nothing is gained; add forgetting, or follow the flow"
            )
        self.index = UrnIndex(self.drift)
        self.same_urn = self.index.same_urn
        self._stores_probabilities = field.rule.holds_chances()
        self._min_weight = -np.inf if has_negative_payoff(self.model) else 0

    def encode_weights(self, weights: Vectors) -> Vectors:
        """Convert `weights` to this solver's points."""
        return weights

    def decode_weights(self, x: Vectors) -> Vectors:
        """Convert this solver's points to weights."""
        return x

    def scale_weights(self, x: Vectors, log_factors: Vectors) -> Vectors:
        """Multiply each weight by the exponential of its entry in `log_factors`."""
        return x * np.exp(log_factors)

    def list_candidates(self, weights: Vectors, is_significant: NDArray[np.bool_]) -> list[Vectors]:
        """List the starts from which to seek a rest point near `weights`, likeliest first."""
        candidates = np.array([weights * is_significant, weights])
        if self.drift.adds_payoffs:  # a rest point with given strategies equals its mean steps
            is_off_path = self.select_off_path(candidates)
            candidates = np.where(is_off_path, candidates, self.compute_steps(candidates))
        return list(candidates)

    def compute_used_log_probabilities(self, x: Vectors) -> Vectors:
        """Return log σ, with −∞ for unused options and in off-path urns."""
        probabilities = self.compute_probabilities(x) * ~self.select_off_path_options(x)
        is_used = probabilities > _MIN_USED_PROBABILITY
        return np.log(probabilities, out=np.full(is_used.shape, -np.inf), where=is_used)

    def compute_probabilities(self, x: Vectors) -> Vectors:
        """Return σ."""
        sigma = formulas.compute_strategies(self.drift, self._to_tables(x))
        return self.drift.flatten_strategies(sigma)

    def select_off_path_options(self, x: Vectors) -> NDArray[np.bool_]:
        """Mark the options of the urns that gain nothing, and that no round changes."""
        sizes = abs(self.compute_steps(x))
        # Where weights decay, an urn that gains nothing empties, whatever its unused options offer.
        if not self.drift.time.decays:
            sizes += abs(self._compute_gradients(x)) @ self.index.uses
        return self.index.select_empty_urns(sizes)

    def select_off_path(self, x: Vectors) -> NDArray[np.bool_]:
        """Mark the weights that lie in no on-path urn."""
        return ~self.index.select_weights(~self.select_off_path_options(x))

    def compute_steps(self, x: Vectors) -> Vectors:
        """Return the mean step of each weight."""
        return self.drift.flatten(formulas.compute_mean_steps(self.drift, self._to_tables(x)))

    def compute_velocity(self, x: Vectors) -> Vectors:
        """Return F."""
        return self.compute_steps(x) - self.drift.time.decays * x

    def compute_exponents(self, x: Vectors) -> Vectors:
        """Return ρ, the gain over the weight, of each unused entry of rest point `x`; else NaN.

        Each entry is given a negligible weight alone. Off-path weights have no exponent.
        """
        unused = np.flatnonzero((x == 0) & ~self.select_off_path(x))
        exponents, weight = np.full(len(x), np.nan), _PROBE_WEIGHT * x.max()
        if len(unused):
            steps = self.compute_steps(x + weight * np.eye(len(x))[unused])
            exponents[unused] = steps[:, unused].diagonal() / weight
        return exponents

    def is_at_rest(self, x: Vectors) -> NDArray[np.bool_]:
        """Return whether F is 0 to rounding, in proportion to each on-path urn."""
        is_small = abs(self.compute_velocity(x)) <= RESIDUAL_TOLERANCE * (abs(x) @ self.same_urn)
        return (is_small | self.select_off_path(x)).all(axis=-1)

    def follow_flow(self, x: Vectors, step_count: int) -> Vectors:
        """Return `x` after `step_count` coarse Euler steps along the flow."""
        for _ in range(step_count):
            x = self._clip_weights(x + 0.5 * self.compute_velocity(x), x)
        return x

    def apply_newton(self, x: Vectors) -> Vectors:
        """Apply Newton's method to F."""
        x = x.copy()
        for batch in np.array_split(range(len(x)), x.size // _BATCH_ENTRIES + 1):
            for _ in range(MAX_ITERATIONS if len(batch) else 0):
                previous = x[batch]
                x[batch] = self._clip_weights(
                    previous + self._compute_newton_step(previous, None)[0], previous
                )
                batch = batch[(abs(x[batch] - previous) > 1e-14 * abs(previous)).any(axis=1)]
                if not len(batch):
                    break
        return x

    def refine_point(self, x: Vectors, near: Vectors) -> Vectors:
        """Apply Newton's method to F and σ − `near`, and then to F, from the one point `x`.

        Near a solution the residual falls at each step, so a stage ends when it stalls.
        """
        x = x[None]
        for target in (near, None):
            min_residual, stall_count = np.inf, 0
            for _ in range(MAX_ITERATIONS):
                step, residuals = self._compute_newton_step(x, target)
                residual = float(np.linalg.norm(residuals))
                stall_count += not residual < _MIN_PROGRESS * min_residual
                if stall_count == _MAX_STALLS:
                    break
                x, min_residual = self._clip_weights(x + step, x), min(min_residual, residual)
        return x[0]

    def classify_stability(self, x: Vectors) -> tuple[Stability, str, tuple[complex, ...]]:
        """Return the verdict at rest point `x`, its reason, and the on-path eigenvalues."""
        is_off_path = self.select_off_path_options(x)
        is_unused_off_path = is_off_path & (self.compute_probabilities(x) == 0)
        if (is_unused_off_path & (self._compute_gradients(x) > 0)).any():
            return "unstable", "an urn that gains nothing has an unused option that would gain", ()
        active, qualifier = np.flatnonzero(~self.index.select_weights(is_off_path)), ""
        try:
            weights = self._to_tables(x)
            jacobian = formulas.compute_jacobian(self.drift, weights)[np.ix_(active, active)]
        except InputError:
            # A probability has an infinite derivative at weight 0, so use an interior point.
            inside = np.where(x == 0, _INTERIOR_OFFSET * (x @ self.same_urn), x)
            full_jacobian = formulas.compute_jacobian(self.drift, self._to_tables(inside))
            unused, active = active[x[active] == 0], active[x[active] != 0]
            if (
                np.linalg.eigvals(full_jacobian[np.ix_(unused, unused)]).real.max(initial=-1)
                > -EIGENVALUE_TOLERANCE
            ):
                return "unstable", "unused options grow from any small weight", ()
            jacobian = full_jacobian[np.ix_(active, active)]
            qualifier = " within the face, and unused options decay"
        if self._stores_probabilities and len(active):
            from scipy.linalg import null_space

            tangent_basis = null_space(self.same_urn[np.ix_(active, active)])
            jacobian = tangent_basis.T @ jacobian @ tangent_basis
        dimension = self._measure_continuum(x, active, jacobian) if self.drift.adds_payoffs else 0
        # At a double root, the error in x and in an eigenvalue is the square root of the residual.
        masses = (abs(x) @ self.same_urn).clip(_INTERIOR_OFFSET)
        residuals = (abs(self.compute_velocity(x)) / masses)[active]
        tolerance = max(EIGENVALUE_TOLERANCE, 10 * residuals.max(initial=0) ** 0.5)
        has_off_path_urns = bool(is_off_path.any())
        return self._classify_jacobian(jacobian, qualifier, has_off_path_urns, dimension, tolerance)

    def _measure_continuum(self, x: Vectors, active: NDArray[np.intp], jacobian: Vectors) -> int:
        """Return the dimension of the Jacobian's kernel on the support, if rest points fill it.

        Otherwise return 0. From a random point of the kernel, the chord method solves the other
        equations. F is analytic, so if it is 0 there, it is almost surely 0 along the whole kernel.
        """
        is_used = x[active] > 0
        used = active[is_used]
        relative_jacobian = jacobian[np.ix_(is_used, is_used)] * x[used] / x[used, None]
        left, singular_values, right = np.linalg.svd(relative_jacobian)
        is_null = singular_values < EIGENVALUE_TOLERANCE
        if not is_null.any():
            return 0
        inverse = (right[~is_null].T / singular_values[~is_null]) @ left[:, ~is_null].T
        direction = np.random.default_rng(0).normal(size=is_null.sum()) @ right[is_null]
        other = x.copy()
        other[used] *= 1 + _CONTINUUM_STEP * direction / abs(direction).max()
        with np.errstate(all="ignore"):
            for _ in range(MAX_ITERATIONS):
                if self.is_at_rest(other):
                    return int(is_null.sum())
                other[used] -= x[used] * (inverse @ (self.compute_velocity(other)[used] / x[used]))
        return 0

    def _classify_jacobian(
        self,
        jacobian: Vectors,
        qualifier: str,
        has_off_path_urns: bool,
        dimension: int = 0,
        tolerance: float = EIGENVALUE_TOLERANCE,
    ) -> tuple[Stability, str, tuple[complex, ...]]:
        """Return the verdict. A continuum of rest points explains `dimension` zero eigenvalues."""
        eigenvalues = tuple(
            sorted(np.linalg.eigvals(jacobian).tolist(), key=lambda z: (-z.real, -z.imag))
        )
        real_parts = np.real(eigenvalues)
        if (real_parts > tolerance).any():
            return "unstable", "an eigenvalue has a positive real part", eigenvalues
        if not eigenvalues or (real_parts >= -tolerance).sum() > dimension:
            return "undecided", "the greatest real part of an eigenvalue is about 0", eigenvalues
        reason = f"every eigenvalue has a negative real part{qualifier}"
        if dimension:
            reason += f", except along a continuum of rest points of dimension {dimension}"
        if has_off_path_urns:
            reason += ", but other off-path strategies were not tested"
        return "undecided" if has_off_path_urns else "stable", reason, eigenvalues

    def _fill_empty_urns(self, x: Vectors) -> Vectors:
        """Return `x` with weights in its empty urns, of which this solver's points have none."""
        return x

    def _to_tables(self, x: Vectors) -> dict[str, Vectors]:
        return self.drift.unflatten(self._fill_empty_urns(x))

    def _compute_gradients(self, x: Vectors) -> Vectors:
        sigma = formulas.compute_strategies(self.drift, self._to_tables(x))
        return self.drift.flatten_strategies(
            {name: compute_payoff_gradient(self.model, sigma, name) for name in sigma}
        )

    def _compute_residuals(self, x: Vectors, near: Vectors | None) -> Vectors:
        """Return F, then σ − `near`, and then each urn's sum less 1 if the rule keeps that 0."""
        parts = [self.compute_velocity(x)]
        parts += [] if near is None else [self.compute_probabilities(x) - near]
        parts += [x @ self.same_urn - 1] if self._stores_probabilities else []
        return np.concatenate(parts, axis=-1)

    def _compute_newton_step(self, x: Vectors, near: Vectors | None) -> tuple[Vectors, Vectors]:
        """Return the step, and the residuals of the on-path urns."""
        is_on_path_option = ~self.select_off_path_options(x)
        is_on_path = self.index.select_weights(is_on_path_option)
        masks = [is_on_path, *[is_on_path_option] * (near is not None)]
        is_included = np.hstack(masks + [is_on_path] * self._stores_probabilities)
        # Finite differences need no derivative at a weight of 0, where a power below 1 has none.
        current = self._compute_residuals(x, near)
        free = is_on_path & ((x != 0) | (current[:, : x.shape[1]] != 0))
        sizes = 1e-7 * np.where(x == 0, abs(x).max(axis=1, keepdims=True) + 1e-3, abs(x))
        columns, step = free.any(axis=0), np.zeros_like(x)
        if columns.any():
            shifts = np.eye(x.shape[1])[columns] * (sizes * free)[:, None]
            changes = self._compute_residuals(x[:, None] + shifts, near) - current[:, None]
            slopes = np.where(is_included[:, None] & free[:, columns, None], changes, 0)
            inverse = np.linalg.pinv(np.nan_to_num(slopes / sizes[:, columns, None]), rcond=1e-6)
            step[:, columns] = -np.einsum("pr,prw->pw", current * is_included, inverse)
        return step * free, current * is_included

    def _clip_weights(self, x: Vectors, previous: Vectors) -> Vectors:
        """Zero negative and negligible weights. An urn that would be empty keeps `previous`."""
        x = np.where(np.isfinite(x), x, previous).clip(self._min_weight)
        x = np.where(abs(x) < 1e-13 * (abs(x) @ self.same_urn), 0, x)
        return np.where(abs(x) @ self.same_urn < 1e-100, previous, x)

"""A model's mean field as a system for the integrator, and conversions of its coordinates."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import starmap
from typing import Any

import numpy as np

from mfode.errors import InputError
from mfode.fields import formulas
from mfode.fields.drift import Drift, derive_drift
from mfode.fields.numeric import read_points
from mfode.model.contraction import Array, count_gradient_multiplications
from mfode.model.model import Model
from mfode.ode import inputs
from mfode.ode.dynamics import tape
from mfode.ode.dynamics.tape_interpreter import build_model_system
from mfode.ode.solver.integrator import compute_rates
from mfode.ode.solver.system import System
from mfode.rules.registry import RULES
from mfode.rules.rule import Rule

Point = dict[str, Array]

# The share at which a weight of 0 starts, in logarithms, if the flow leads away from 0.
_INITIAL_SHARE = 1e-30
_MIN_LOG_URN_WEIGHT = -600.0


@dataclass(frozen=True, eq=False)
class ModelCoordinates:
    """The ODE of a model under a rule. A *state* lists the weights that are allowed."""

    rule: Rule
    drift: Drift

    @cached_property
    def in_logs(self) -> bool:
        """Whether states are logarithms, as they are if the choice probabilities are scale-free."""
        return all(
            urns.formulas.has_scale_free_chances and urns.formulas.weights[0].is_positive
            for urns in self.drift.urns
        )

    @cached_property
    def step_sizes(self) -> list[float]:
        """The approximate maximum step of each group of urns that learns."""
        sizes = [size for urns in self.drift.urns if (size := urns.formulas.estimate_max_step())]
        return sizes or [1]

    @property
    def rate_scale(self) -> float:
        """The order of magnitude of the ODE's rates."""
        return 1.0 if self.drift.time.decays else max(self.step_sizes)

    @cached_property
    def system(self) -> System:
        """The system, recorded by tracing the field's own formulas onto a tape."""
        drift = self.drift
        steps = self.trace_mean_steps(tape.make_input_tracers(drift.size))
        recorded_tape = tape.record_tape(steps, drift.size)
        # The rate of a logarithm is rounded in proportion to that logarithm's size.
        min_error_scale = 1 if self.in_logs else max(self.step_sizes) / 1000
        keeps_faces = all(urns.formulas.preserves_faces() for urns in drift.urns)
        return build_model_system(
            recorded_tape,
            drift.time.decays,
            self.rate_scale,
            min_error_scale,
            self.in_logs,
            keeps_faces,
        )

    def trace_mean_steps(self, weights: Array) -> Array:
        """Return the mean step of each coordinate, from the tracers `weights`."""
        drift = self.drift
        gradients = {(urns.choice.name, payoff) for urns in drift.urns for payoff in urns.payoffs}
        tape.check_product_count(
            sum(count_gradient_multiplications(drift.model, *gradient) for gradient in gradients)
            + sum(len(u.indices) * len(s) for u in drift.urns for s in u.formulas.terms.values())
        )
        return drift.flatten(formulas.compute_mean_steps(drift, drift.unflatten(weights)))

    def get_initial_point(self) -> Point:
        """Return the model's initial weights, in the units of x."""
        scale, tables = self.drift.time.weight_scale, self.drift.model.weight_tables
        return {name: scale * table.initial.floats for name, table in tables.items()}

    def to_states(self, starts: Any, argument_name: str) -> Array:
        """Validate a user's `starts`, by table, and return their states ``[..., coordinate]``."""
        x = read_points(self.drift.model, starts, argument_name)
        for name, weights in x.items():
            if not (weights.size and np.isfinite(weights).all()):
                raise InputError(f"{argument_name} must hold finite weights for {name}")
            if all(urns.formulas.weights[0].is_positive for urns in self.drift.urns):
                inputs.to_floats(weights, f"the weights of {name} in {argument_name}")
        flat = self.drift.flatten(x)
        for urns, coordinates in self.drift.urn_coordinates.items():
            if self.in_logs and not flat[..., coordinates].any(axis=-1).all():
                raise InputError(
                    f"every urn of {urns.choice.name} in {argument_name} must have a positive "
                    "total weight"
                )
        if self.rule.holds_chances():
            flat = flat / self.compute_urn_totals(flat)
        if self.in_logs and not flat.all():
            steps = formulas.compute_mean_steps(self.drift, self.drift.unflatten(flat))
            is_repelled = (flat == 0) & (self.drift.flatten(steps) > 0)
            flat = np.where(is_repelled, _INITIAL_SHARE * self.compute_urn_totals(flat), flat)
        return inputs.to_logs(flat) if self.in_logs else flat

    def to_points(self, states: Array) -> Point:
        """Convert `states` to points x."""
        return self.drift.unflatten(np.exp(states) if self.in_logs else states)

    def compute_urn_totals(self, weights: Array) -> Array:
        """Return for each of the flat `weights` the total of its urn; if several, the smallest."""
        totals = np.full(weights.shape, np.inf)
        for coordinates in self.drift.urn_coordinates.values():
            urn_totals = weights[..., coordinates].sum(axis=-1, keepdims=True)
            totals[..., coordinates] = np.minimum(totals[..., coordinates], urn_totals)
        return totals

    def to_flat_strategies(self, states: Array) -> Array:
        """Return the probability of each allowed option in each urn, along the last axis."""
        groups = zip(self.drift.urns, self._to_rescaled_urns(states), strict=True)
        return self.drift.flatten_groups(list(starmap(formulas.compute_probabilities, groups)))

    def to_strategies(self, states: Array) -> Point:
        """Return the probability of each option in each urn, by choice."""
        return self.drift.unflatten_strategies(self.to_flat_strategies(states))

    def compute_potential_rate(self, states: Array) -> Array:
        """Return p at `states` ``[point, coordinate]``."""
        drift, weights = self.drift, self._to_rescaled_urns(states)
        coordinates = drift.urn_coordinates.values()
        if self.in_logs and drift.model.has_overlapping_urns:
            # No one point has every urn rescaled, but the rates of the logarithms need none.
            rates, _ = compute_rates(self.system, states)
            velocities = [w * rates[..., c] for w, c in zip(weights, coordinates, strict=True)]
            sigma, payoff = self.to_strategies(states), drift.model.payoff
            terms = formulas.compute_rate_terms(drift, sigma, weights, velocities, payoff)
            return np.concatenate(terms, axis=-1).sum(axis=-1)
        flat = np.empty_like(states)
        for urn_weights, urn_coordinates in zip(weights, coordinates, strict=True):
            flat[..., urn_coordinates] = urn_weights
        return formulas.compute_potential_rate(drift, drift.unflatten(flat))

    def _to_rescaled_urns(self, states: Array) -> list[Array]:
        """Return each group's weights. An urn that would underflow is scaled to keep its ratios."""
        rows = [states[..., coordinates] for coordinates in self.drift.urn_coordinates.values()]
        if not self.in_logs:
            return rows
        return [
            np.exp(logs + np.maximum(_MIN_LOG_URN_WEIGHT - logs.max(axis=-1, keepdims=True), 0))
            for logs in rows
        ]


def get_coordinates(model: Model, rule: Rule) -> ModelCoordinates:
    """Return the coordinates. They are cached unless `rule` is a user's, whose code can change."""
    if type(rule) in RULES.values():
        return _get_cached_coordinates(model, rule)
    return ModelCoordinates(rule, derive_drift(model, rule))


@lru_cache(maxsize=8)
def _get_cached_coordinates(model: Model, rule: Rule) -> ModelCoordinates:
    return ModelCoordinates(rule, derive_drift(model, rule))

"""The statements about equilibria, checked on every family of the census.

What depends only on the graph is thereby checked for every equilibrium of these sizes. What
depends on the point is checked at one exact point of each family, drawn away from its centre so
that no symmetry can hide an error. A test gives None for a family that it says nothing about.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq_mat, fmpq_poly

from mfode.claims.differentiation import differentiate_field, has_growing_mode
from mfode.claims.grids import to_rationals
from mfode.equilibrium import Family
from mfode.graphs.supports import find_components
from mfode.model import formulas
from mfode.model.formulas import Array
from mfode.strategies import classify_strategy, strategies_of

_SEED = 0


class ExactEquilibrium:
    """An exact point of a family, with every quantity recomputed from the point."""

    def __init__(self, family: Family) -> None:
        self.family = family
        self.point = family.random_point(rng=_SEED)
        self.x, self.w = to_rationals(self.point), to_rationals(family.game.w)
        self.H = formulas.compute_potential(self.x, self.w)
        self.edges = self.x != 0
        self.used = self.edges.ravel()

    @cached_property
    def jacobian(self) -> Array:
        """∂F_e/∂x_f in row e and column f."""
        return differentiate_field(self.x, self.w)

    @cached_property
    def is_unstable(self) -> bool:
        """Whether the point is linearly unstable (Definition 5.3)."""
        return has_growing_mode(self.jacobian)

    @cached_property
    def noise_covariance(self) -> fmpq_mat:
        """The covariance of W on the support, from the rule of play.

        A success on e gives W = a_e (e − x), to first order in 1/T, and a failure gives W = 0.
        """
        game, (state_masses, signal_masses) = self.family.game, formulas.compute_masses(self.x)
        prior = to_rationals(game.prior)[:, np.newaxis]
        probabilities = (prior * self.x / state_masses * self.x / signal_masses)[self.edges]
        rewards = to_rationals(game.reward)[self.edges]
        directions = np.eye(len(probabilities), dtype=object) - self.x[self.edges]
        steps = rewards[:, np.newaxis] * directions
        weighted = probabilities[:, np.newaxis] * steps
        mean = fmpq_mat([weighted.sum(axis=0).tolist()])
        return fmpq_mat(weighted.T.tolist()) * fmpq_mat(steps.tolist()) - mean.transpose() * mean

    @property
    def is_signalling_system(self) -> bool:
        """Whether the graph is a perfect matching."""
        return bool((self.edges.sum(axis=0) == 1).all() and (self.edges.sum(axis=1) == 1).all())

    @cached_property
    def cases_of_jacobian(self) -> dict[str, tuple[Array, Any]]:
        """For each of (25) to (30), the entries that it covers and its value for them."""
        states, signals = np.divmod(np.arange(self.x.size), self.x.shape[1])
        same_state, same_signal = states[:, None] == states, signals[:, None] == signals
        same, used = same_state & same_signal, self.used
        state_share, signal_share = (
            (self.x / mass).reshape(-1, 1) for mass in formulas.compute_masses(self.x)
        )
        return {
            "(25)": (same & used, self.H * (1 - state_share - signal_share)),
            "(26)": (same_state & ~same & used, -self.H * state_share),
            "(27)": (same_signal & ~same & used, -self.H * signal_share),
            "(28)": (~same_state & ~same_signal & used, 0),
            "(29)": (same & ~used, -self.H),
            "(30)": (~same & ~used & ~used[:, None], 0),
        }


def make_jacobian_test(id: str) -> Callable[[ExactEquilibrium], bool | None]:
    """Return the test of equation `id`, one of (25) to (30)."""

    def check_entries(equilibrium: ExactEquilibrium) -> bool | None:
        covered, printed = equilibrium.cases_of_jacobian[id]
        if not covered.any():
            return None
        expected = np.broadcast_to(printed, covered.shape)
        return (equilibrium.jacobian[covered] == expected[covered]).all()

    return check_entries


def check_weight_sums(equilibrium: ExactEquilibrium) -> bool:
    """Check Section 5.2, corrected."""
    state_masses, signal_masses = formulas.compute_masses(equilibrium.x)
    return all(
        ((weights == 0) | (weights == weights.max(axis=1, keepdims=True))).all()
        and weights.max(axis=1).sum() == equilibrium.H
        for weights in (
            equilibrium.w * equilibrium.x / signal_masses,
            (equilibrium.w * equilibrium.x / state_masses).T,
        )
    )


def _are_equilibria_with_same_potential(points: list[Array], equilibrium: ExactEquilibrium) -> bool:
    """Return whether `points` are equilibria with the same H, which is each edge's efficiency."""
    # Only the edges in use are processed, since an extreme point has few.
    stack = np.array(points)
    point, state, signal = np.nonzero(stack)
    entries = to_rationals(stack[point, state, signal])
    state_masses, signal_masses = (np.zeros((len(stack), n), object) for n in equilibrium.x.shape)
    np.add.at(state_masses, (point, state), entries)
    np.add.at(signal_masses, (point, signal), entries)
    y = formulas.compute_entry_efficiency(
        entries, state_masses[point, state], signal_masses[point, signal]
    )
    return bool(
        (state_masses.sum(axis=1) == 1).all()
        and (equilibrium.w[state, signal] * y == equilibrium.H).all()
    )


def check_interior_potential(equilibrium: ExactEquilibrium) -> bool:
    """Check Lemma 5.6."""
    return _are_equilibria_with_same_potential(
        [equilibrium.point, equilibrium.family.point], equilibrium
    )


def check_extreme_point_potential(equilibrium: ExactEquilibrium) -> bool:
    """Check Proposition 5.1."""
    return _are_equilibria_with_same_potential(equilibrium.family.extreme_points(), equilibrium)


def check_stability_criterion(equilibrium: ExactEquilibrium) -> bool:
    """Check Proposition 5.2(a)."""
    return equilibrium.is_unstable != equilibrium.family.has_property_p


def check_instability_within_support(equilibrium: ExactEquilibrium) -> bool | None:
    """Check Proposition 5.2(b)."""
    if not equilibrium.is_unstable:
        return None
    # With nothing leading off the support, an eigenvector of the block is one of the whole.
    is_invariant = not equilibrium.jacobian[np.ix_(~equilibrium.used, equilibrium.used)].any()
    support_block = np.ix_(equilibrium.used, equilibrium.used)
    return is_invariant and has_growing_mode(equilibrium.jacobian[support_block])


def check_noise_nondegeneracy(equilibrium: ExactEquilibrium) -> bool | None:
    """Check Proposition 5.2(c), corrected."""
    if not equilibrium.is_unstable:
        return None
    # W·θ is deterministic only for θ in the kernel of the covariance, which must be the constants.
    covariance, edges = equilibrium.noise_covariance, int(equilibrium.used.sum())
    return not any(map(sum, covariance.tolist())) and covariance.rank() == edges - 1


def check_leafless_component(equilibrium: ExactEquilibrium) -> bool | None:
    """Check Lemma 5.7."""
    if equilibrium.family.has_property_p:
        return None
    blocks = (equilibrium.edges[np.ix_(*part)] for part in find_components(equilibrium.edges))
    return any(min(*block.sum(axis=0), *block.sum(axis=1)) >= 2 for block in blocks)


def check_signalling_system_spectrum(equilibrium: ExactEquilibrium) -> bool | None:
    """Check Corollary 5.1."""
    if not equilibrium.is_signalling_system:
        return None
    return (
        fmpq_mat(equilibrium.jacobian.tolist()).charpoly()
        == fmpq_poly([equilibrium.H, 1]) ** equilibrium.x.size
    )


def check_image_under_psi(equilibrium: ExactEquilibrium) -> bool:
    """Check Proposition 6.4, from equilibria to strategies."""
    verdict = classify_strategy(*strategies_of(equilibrium.point), equilibrium.family.game)
    found = verdict.nash, verdict.neutrally_stable, verdict.evolutionarily_stable
    return found == (True, not equilibrium.is_unstable, equilibrium.is_signalling_system)

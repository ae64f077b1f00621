"""The domain of a field: Δ for the paper's game, and the weights of the urns for a model.

A region evaluates candidates along the flow, and samples the points where they tend to fail.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property, singledispatch
from math import lcm
from types import MappingProxyType
from typing import Any

import numpy as np
import sympy
from flint import ctx, fmpq
from numpy.random import Generator

from mfode.base.formatting import format_inline_matrix
from mfode.base.latex import escape_latex, format_math
from mfode.fields.network import NetworkField
from mfode.fields.symbolic import ModelField
from mfode.model import formulas
from mfode.model.formulas import Array
from mfode.model.symbolic import MeanField
from mfode.model.urn_arrays import list_urn_owners
from mfode.proofs.lyapunov.forward_differentiation import BALL_BITS, Arithmetic, evaluate_duals

_MAX_ROW_WIDTH = 70

to_fractions = np.frompyfunc(Fraction, 1, 1)
# Special points are numerous, so they are computed in flint's rationals, which are much faster.
_to_flint = np.frompyfunc(lambda number: fmpq(number.numerator, number.denominator), 1, 1)
_from_flint = np.frompyfunc(lambda number: Fraction(int(number.p), int(number.q)), 1, 1)
_SMALL_INTEGERS = _to_flint(range(5))


class Region(ABC):
    """The points of one field. A point is an array of `shape`, and a batch has one more axis.

    Attributes
    ----------
    entries : list of sympy symbols
        The coordinates of a point, in row-major order.
    rates : list of sympy expressions
        F, in the same order.
    parameters : frozenset
        The symbols among the numbers of the game or the model.
    offset_exponents : tuple of int
        The k in the offsets 10^−k of a special point from a face, ∂Δ or an equilibrium.
    ranges : dict
        The candidate's own symbols, each with the two ends of its open range.
    owner, call : str
        What a message calls the game or the model, and the arguments of `mean_field`.
    rule_clause : str
        What a statement says of the rule, after the name of the game or the model.
    has_weighted_information : bool
        Whether I has factors w that are not all 1.
    """

    field: Any
    entries: list[Any]
    shape: tuple[int, ...]
    parameters: frozenset[Any]
    ranges: Mapping[Any, tuple[Any, Any]] = MappingProxyType({})
    owner: str
    call: str
    rule_clause = ""
    has_weighted_information = False
    offset_exponents: tuple[int, ...] = (1, 3, 6, 12, 24, 48)

    @cached_property
    def rates(self) -> list[Any]:
        """F in sympy, in the order of `entries`."""
        return list(self.field.F)

    @property
    @abstractmethod
    def potentials(self) -> list[Any]:
        """The functions that the theory suggests as Lyapunov functions."""

    @property
    def evaluated_rates(self) -> list[Any]:
        """The sympy expressions that `evaluate_along_flow` evaluates for F."""
        return self.rates

    def to_entry_symbols(self, candidate: Any) -> Any:
        """Return `candidate` with any other coordinates of the field replaced by `entries`."""
        return candidate

    def compute_rate_scale(self, points: Array) -> Any:
        """Return the scale of F at `points`, relative to which speeds are compared."""
        return 1

    def rescale_for_rounding(self, weights: Array) -> Array:
        """Return a batch of weights for the same points, at the scale at which to round them."""
        return weights

    def evaluate_along_flow(
        self, expressions: Sequence[Any], points: Array, arithmetic: Arithmetic
    ) -> tuple[Array, Array, Array]:
        """Return the values and derivatives ``[expression, point]``, and F ``[entry, point]``."""
        with ctx.workprec(BALL_BITS), np.errstate(all="ignore"):
            points = arithmetic.convert_array(points) if points.dtype == object else points
            entries = points.reshape(len(points), -1).T
            flow, zeros = self._evaluate_field(entries, arithmetic), 0 * entries[0]
            symbols = dict(zip(self.entries, zip(entries, flow, strict=True), strict=True))
            duals = evaluate_duals(expressions, symbols, arithmetic)
            values = np.array([zeros + value for value, _ in duals])
            return values, np.array([zeros if rate is None else rate for _, rate in duals]), flow

    def sample_interior_points(
        self, rng: Generator, count: int, low: int = 1, high: int = 4
    ) -> Array:
        """Sample interior points from integer weights in [`low`, `high`)."""
        weights = rng.integers(low, high, (count, *self.shape))
        return self.normalise_weights(to_fractions(weights.astype(object)))

    def sample_special_points(self, rng: Generator, count: int) -> Array:
        """Sample points on or near a face or a rest point, where floats are too imprecise."""
        weights = np.array([self._sample_special_weights(rng) for _ in range(count)])
        return _from_flint(self.normalise_weights(weights))

    @abstractmethod
    def normalise_weights(self, weights: Array) -> Array:
        """Map a batch of `weights` to points of the region."""

    @abstractmethod
    def sample_log_weights(self, rng: Generator, count: int) -> Array:
        """Sample logarithms of weights, from the centre of the region to the edges of its faces."""

    @abstractmethod
    def to_sympy_point(self, point: Array) -> Any:
        """Convert `point` to sympy, shaped like the field's ``x``."""

    @abstractmethod
    def format_point(self, point: Array) -> tuple[str, str]:
        """Format `point` as text, and as LaTeX if it fits a page."""

    @abstractmethod
    def _evaluate_field(self, entries: Array, arithmetic: Arithmetic) -> Array:
        """Evaluate F at ``[entry, point]``."""

    @abstractmethod
    def _sample_special_weights(self, rng: Generator) -> Array:
        """Sample the weights of one special point."""

    def _sample_offset(self, rng: Generator) -> fmpq:
        return fmpq(1, 10 ** self.offset_exponents[rng.integers(len(self.offset_exponents))])

    def _perturb(self, rng: Generator, point: Array, must_fill_zeros: bool) -> Array:
        """Randomly apply a small perturbation to `point`, and randomly move it off its face."""
        if rng.random() < 0.5:
            point *= 1 + self._sample_offset(rng) * _sample_small_integers(rng, *point.shape)
        if must_fill_zeros or rng.random() < 0.5:
            min_entry = min(point[point != 0], default=1)
            point = np.where(
                point,
                point,
                min_entry * self._sample_offset(rng) * _sample_small_integers(rng, *point.shape),
            )
        return point


class Simplex(Region):
    """Δ off ∂Δ."""

    def __init__(self, field: MeanField) -> None:
        self.field, self.entries, self.shape = field, list(field.x), field.game.shape
        self.parameters = frozenset()
        self.owner, self.call = f"{field.game.size} game", "game"
        self.has_weighted_information = field.game.is_weighted

    @cached_property
    def _w(self) -> Array:
        return _to_flint(self.field.game.w)

    @property
    def potentials(self) -> list[Any]:
        """H and I."""
        return [self.field.H, self.field.I]

    @property
    def evaluated_rates(self) -> list[Any]:
        """No expressions, since F is evaluated from its closed form."""
        return []

    def compute_rate_scale(self, points: Array) -> Any:
        """Return H."""
        return self.field.numeric.H(points)

    def rescale_for_rounding(self, weights: Array) -> Array:
        """Return the weights with a maximum of 1."""
        return weights / weights.max(axis=(1, 2), keepdims=True)

    def normalise_weights(self, weights: Array) -> Array:
        """Divide `weights` by their total."""
        return weights / weights.sum(axis=(1, 2), keepdims=True)

    def sample_log_weights(self, rng: Generator, count: int) -> Array:
        """Sample independent noise for each edge, state and signal."""
        states, signals = self.shape
        return (
            _sample_noise(rng, count, states, signals, max_scale=8)
            + _sample_noise(rng, count, states, 1, max_scale=4)
            + _sample_noise(rng, count, 1, signals, max_scale=4)
        )

    def _sample_special_weights(self, rng: Generator) -> Array:
        """Sample weights on or near a face, Λ, an equilibrium or ∂Δ."""
        states, signals = self.shape
        if min(self.shape) > 1 and rng.random() < 0.15:
            return self._sample_with_rare_pair(rng)
        if rng.random() < 0.7:
            point = self._sample_blocks(
                rng,
                _sample_small_integers(rng, states, 1) * _sample_small_integers(rng, 1, signals),
            )
        else:
            point = _sample_small_integers(rng, *self.shape) * (
                rng.random(self.shape) < rng.uniform(0.3, 1.3)
            )
        if rng.random() < 0.3:
            side = point if rng.random() < 0.5 else point.T
            side[rng.random(len(side)) < 0.4] *= self._sample_offset(rng)
        return self._perturb(
            rng, point, (point.sum(axis=0) == 0).any() or (point.sum(axis=1) == 0).any()
        )

    def to_sympy_point(self, point: Array) -> Any:
        """Convert `point` to a sympy matrix."""
        return sympy.ImmutableMatrix(point.tolist())

    def format_point(self, point: Array) -> tuple[str, str]:
        """Format `point` as integers over their common denominator."""
        total = compute_common_denominator(point)
        weights = total * self.to_sympy_point(point)
        formula = rf"x = \frac{{1}}{{{total}}} {format_math(weights, mat_str='array')}"
        fits = len(str(total)) * weights.cols < _MAX_ROW_WIDTH
        return f"x = [{format_inline_matrix(weights.tolist())}]/{total}", formula * fits

    def _evaluate_field(self, entries: Array, arithmetic: Arithmetic) -> Array:
        w = arithmetic.convert_array(np.array(self.field.game.w))
        return (
            formulas.compute_field(entries.T.reshape(-1, *self.shape), w)
            .reshape(-1, len(entries))
            .T
        )

    def _sample_with_rare_pair(self, rng: Generator) -> Array:
        """Sample an equilibrium of a smaller game, extended by a rare state and a rare signal.

        However rare they are, the edge between these two adds a finite amount to H.
        """
        (state, *states), (signal, *signals) = map(rng.permutation, self.shape)
        rare_mass = self._sample_offset(rng)
        point = rare_mass**2 * _sample_small_integers(rng, *self.shape)
        for i, j in zip(states, signals, strict=False):
            point[i, j] = self._w[i, j]
        point[state], point[:, signal] = (
            rare_mass * _sample_small_integers(rng, n) for n in self.shape[::-1]
        )
        point[state, signal] *= fmpq(4) ** int(rng.integers(-3, 3))
        return point

    def _sample_blocks(self, rng: Generator, rank_one: Array) -> Array:
        """Sample diagonal blocks of `rank_one`: a point of Λ, if w is constant on each."""
        count = min(self.shape) if rng.random() < 0.5 else rng.integers(1, min(self.shape) + 1)
        # A state or a signal with the label `count` is left out.
        labels = count + (rng.random() < 0.4)
        rows, columns = (
            rng.permutation([*range(count), *rng.integers(labels, size=size - count)])
            for size in self.shape
        )
        at_equilibrium = rng.random() < 0.3
        point = 0 * rank_one
        for label in range(count):
            block = np.ix_(rows == label, columns == label)
            mass = self._w[block].flat[0] if at_equilibrium else int(rng.integers(1, 5))
            part = rank_one[block]
            point[block] = part * (mass / part.sum())
        return point


class UrnWeights(Region):
    """The weights that a model allows, with no urn empty.

    If they are probabilities, each urn sums to 1. `urns` holds the indices into `entries` of each
    urn's weights. An urn that several choices share is listed once, and urns may overlap.
    """

    def __init__(self, field: ModelField) -> None:
        self.field, self.entries = field, list(field.variables)
        self.shape, self.parameters = (len(self.entries),), field.model.symbols | field.rule.symbols
        self.owner, self.call = "model", "model, rule"
        self.rule_clause = f" under the rule {field.rule}"
        self.stores_probabilities = field.rule.holds_chances()
        self.urns = [
            row[row >= 0]
            for choice in list_urn_owners(field.model)
            for row in field.drift.choice_coordinates[choice.name].reshape(-1, choice.size)
        ]

    @cached_property
    def rates(self) -> list[Any]:
        """F in sympy, in the order of `entries`."""
        return [
            self.field.F[name][index]
            for name, table in self.field.model.weight_tables.items()
            for index in map(tuple, np.argwhere(table.allowed).tolist())
        ]

    @property
    def potentials(self) -> list[Any]:
        """The mean of the model's payoff, and of each player's."""
        return list(dict.fromkeys([self.field.H, *self.field.payoffs.values()]))

    def normalise_weights(self, weights: Array) -> Array:
        """Return `weights`, normalised within each urn if they are probabilities."""
        if not self.stores_probabilities:
            return weights
        shares = np.empty_like(weights)
        for urn in self.urns:
            shares[:, urn] = weights[:, urn] / weights[:, urn].sum(1)[:, None]
        return shares

    def sample_log_weights(self, rng: Generator, count: int) -> Array:
        """Sample independent noise for each weight and each urn, plus one common term."""
        log_masses = _sample_noise(rng, count, len(self.urns), max_scale=4)
        logs = _sample_noise(rng, count, *self.shape, max_scale=8)
        for urn, log_mass in zip(self.urns, log_masses.T, strict=True):
            logs[:, urn] += log_mass[:, None]
        return logs + _sample_noise(rng, count, 1, max_scale=8)

    def _sample_special_weights(self, rng: Generator) -> Array:
        """Sample strategies that are pure, uniform or on a face, in urns of very unequal mass."""
        point = (
            _sample_small_integers(rng, *self.shape)
            if rng.random() < 0.5
            else _to_flint([1] * self.shape[0])
        )
        is_kept = rng.random(self.shape) < rng.choice([0, 0.5, 1])
        is_kept[[rng.choice(urn) for urn in self.urns]] = True
        masses = _sample_small_integers(rng, len(self.urns)) / rng.choice([1, 10, 1000]).item()
        if rng.random() < 0.4:
            masses[rng.random(len(masses)) < 0.4] *= self._sample_offset(rng)
        point = point * is_kept
        for urn, mass in zip(self.urns, masses, strict=True):
            point[urn] *= mass
        return self._perturb(rng, point, must_fill_zeros=False)

    def to_sympy_point(self, point: Array) -> Any:
        """Convert `point` to one sympy array for each weight table."""
        padded = np.append(point, 0)
        return {
            name: sympy.ImmutableDenseNDimArray(padded[coordinates].tolist())
            for name, coordinates in self.field.drift.coordinates.items()
        }

    def format_point(self, point: Array) -> tuple[str, str]:
        """Format each table of `point` as a matrix, with its last axis across."""
        tables = {
            name: np.append(point, 0)[coordinates.reshape(-1, coordinates.shape[-1])].tolist()
            for name, coordinates in self.field.drift.coordinates.items()
        }
        text = ", ".join(
            f"{name} = [{format_inline_matrix(rows)}]" for name, rows in tables.items()
        )
        formula = r", \quad ".join(
            rf"\text{{{escape_latex(name)}}} = {format_math(sympy.Matrix(rows), mat_str='array')}"
            for name, rows in tables.items()
        )
        return text, formula * (len(text) < 2 * _MAX_ROW_WIDTH)

    def _evaluate_field(self, entries: Array, arithmetic: Arithmetic) -> Array:
        symbols = {entry: (row, None) for entry, row in zip(self.entries, entries, strict=True)}
        duals = evaluate_duals(self.rates, symbols, arithmetic)
        return np.array([0 * entries[0] + value for value, _ in duals])


class NetworkWeights(UrnWeights):
    """The weights of a network. Its points are symmetric tables, as those of its runs are.

    A certificate is for all tables, and so for these.
    """

    def __init__(self, field: NetworkField) -> None:
        super().__init__(field)
        coordinates = field.drift.coordinates[field.edges.network.table_name]
        self._reverse_indices = coordinates.T[coordinates >= 0]

    def normalise_weights(self, weights: Array) -> Array:
        """Return the sum of each table and its transpose."""
        return weights + weights[:, self._reverse_indices]

    def to_entry_symbols(self, candidate: Any) -> Any:
        """Replace the symbols of the edges, so that their H becomes that of the table."""
        edges, network = self.field.edges, self.field.edges.network
        table = np.array(self.field.x[network.table_name].tolist())
        degrees, masses = np.bincount(network.edges.ravel()), np.zeros(len(table), object)
        replacements = {}
        for symbol, (i, j) in zip(edges.x, network.edges, strict=True):
            masses[[i, j]] += symbol
            # The mass of a leaf cancels in H, which leaves the weight for calling that leaf.
            replacements[symbol] = table[j, i] if degrees[i] == 1 else table[i, j]
            replacements[symbol**2] = table[i, j] * table[j, i]
        replacements |= {masses[i]: table[i].sum() for i in np.flatnonzero(degrees > 1)}
        return candidate.xreplace(replacements)


@singledispatch
def make_field_region(field: Any) -> Region:
    """Return the region in which `field` is defined."""
    return UrnWeights(field)


make_field_region.register(MeanField, Simplex)
make_field_region.register(NetworkField, NetworkWeights)


def compute_common_denominator(point: Array) -> int:
    """Compute the least common denominator of `point`, which measures its complexity."""
    return lcm(*(entry.denominator for entry in point.flat))


def _sample_noise(rng: Generator, count: int, *shape: int, max_scale: float) -> Array:
    scale = np.exp(rng.uniform(-3, np.log(max_scale), (count, *(1 for _ in shape))))
    return scale * rng.normal(size=(count, *shape))


def _sample_small_integers(rng: Generator, *shape: int) -> Array:
    return _SMALL_INTEGERS[rng.integers(1, 5, shape)]

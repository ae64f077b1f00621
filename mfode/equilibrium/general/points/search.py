"""A numerical search for the rest points of a model under any rule that has a mean field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.formatting import format_quantity
from mfode.base.numbers import to_count
from mfode.base.seeds import to_seed
from mfode.base.table import Table
from mfode.equilibrium.general.points.classification import classify_numerical_rest_point
from mfode.equilibrium.general.points.log_weights import create_solver
from mfode.equilibrium.general.points.newton_solver import NewtonSolver, Vectors
from mfode.equilibrium.general.points.verdict import ModelClassification
from mfode.fields import mean_field
from mfode.graphs.patterns import classify_pattern
from mfode.model.contraction import compute_expected_payoff
from mfode.model.model import Model
from mfode.process.factory import ProcessLike, RuleLike, make_process

MAX_STARTS = 10_000
_FLOW_STEPS = 200
_PERTURBATION_COUNT, _PERTURBATION_SIZE = 3, 1e-3
_SAME_POINT_TOLERANCE = 3e-5


@dataclass(frozen=True, repr=False, eq=False)
class RestPoints(Sequence[ModelClassification]):
    """The rest points that a numerical search found, with the greatest H first. It is no census.

    One point represents its relabellings, and for the continuum of rest points that it lies in.

    Attributes
    ----------
    points : tuple of ModelClassification
    hits : tuple of int
        How many starts led to each. These are not the sizes of basins.
    """

    model: Model
    rule: str
    starts: int
    points: tuple[ModelClassification, ...]
    hits: tuple[int, ...]

    def table(self) -> Table:
        """Return a table with one row for each point."""
        rows = [
            (float(p.H), p.stability, p.nash, p.spectrum[0].real if p.spectrum else None, hits)
            for p, hits in zip(self.points, self.hits, strict=True)
        ]
        caption = (
            f"Numerical search, which may miss some: {format_quantity(len(self), 'rest point')} of "
            f"the {self.model} under {self.rule}, from {format_quantity(self.starts, 'start')}. "
            "Nash takes each choice as its own player"
        )
        return Table(("H", "stability", "Nash", "greatest real part", "starts"), rows, caption)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: Any) -> Any:
        return self.points[index]

    def __iter__(self) -> Iterator[ModelClassification]:
        return iter(self.points)

    def __repr__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


def find_rest_points(
    model: ProcessLike, rule: RuleLike = None, *, starts: Any = 200, rng: Any = 0
) -> RestPoints:
    """Search for rest points by Newton's method, in floating point.

    Parameters
    ----------
    model : Game, Model or UrnProcess
    rule : Rule or str, optional
        Any rule that has a mean field. For the paper's, `equilibria` is exact and complete,
        unless choices share a weight table.
    starts : int
        The first is uniform. Of the others, a third are random, a third lie on random faces, and
        a third first follow the flow, which leads to the stable points.
    rng : int or Generator
    """
    process = make_process(model, rule)
    process.require_numbers("a search for rest points")
    model, rule = process.model, process.rule
    field, starts = mean_field(model, rule), to_count(starts, "starts", maximum=MAX_STARTS)
    solver, generator = create_solver(field), np.random.default_rng(to_seed(rng))
    with np.errstate(all="ignore"):
        x = solver.apply_newton(_sample_starts(solver, starts, generator))
        x = x[solver.is_at_rest(x)]
        codes = _encode_strategies(solver, x, generator)
    payoffs = compute_expected_payoff(
        model, solver.drift.unflatten_strategies(solver.compute_probabilities(x))
    )
    groups: dict[Any, list[Any]] = {}
    for point, H, pattern in zip(x, payoffs, codes, strict=True):
        key = classify_pattern(model, solver.drift.unflatten_strategies(pattern)).key
        groups.setdefault((-float(f"{H:.7g}"), key), []).append(point)
    found = [groups[key] for key in sorted(groups)]
    points = tuple(classify_numerical_rest_point(solver, members[0]) for members in found)
    return RestPoints(model, str(field.rule), starts, points, tuple(map(len, found)))


def _encode_strategies(
    solver: NewtonSolver, x: Vectors, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Give each option of each rest point an integer code, equal for points that are to be merged.

    The code is 0 if the option is unused, 1 if its urn varies along a continuum of rest points, and
    otherwise one for each distinct probability. An urn varies if Newton's method does not bring it
    back after a perturbation.
    """
    log_probabilities = solver.compute_used_log_probabilities(x)
    is_used, is_varying = np.isfinite(log_probabilities), np.zeros(log_probabilities.shape, bool)
    # On this scale, the tolerance is relative for the logarithms of very small probabilities.
    values = np.log1p(-log_probabilities)
    for _ in range(_PERTURBATION_COUNT):
        perturbed = solver.apply_newton(
            solver.scale_weights(x, rng.normal(0, _PERTURBATION_SIZE, x.shape))
        )
        change = abs(np.log1p(-solver.compute_used_log_probabilities(perturbed)) - values)
        is_changed = np.isfinite(change) & (change > _SAME_POINT_TOLERANCE)
        is_varying |= (
            solver.index.reduce_urns(is_changed, np.logical_or)
            & solver.is_at_rest(perturbed)[:, None]
        )
    is_fixed = is_used & ~is_varying
    ordered = np.sort(values[is_fixed])
    cluster_starts = ordered[np.diff(ordered, prepend=-1) > _SAME_POINT_TOLERANCE]
    return np.where(is_fixed, 1 + np.searchsorted(cluster_starts, values, side="right"), is_used)


def _sample_starts(solver: NewtonSolver, start_count: int, rng: np.random.Generator) -> Vectors:
    x = rng.exponential(size=(start_count, solver.drift.size))
    x[0] = 1
    kept = x[1::3] * (rng.random(x[1::3].shape) < 0.5)
    x[1::3] = np.where(kept @ solver.same_urn > 0, kept, x[1::3])
    x = solver.encode_weights(x / (x @ solver.same_urn))
    x[2::3] = solver.follow_flow(x[2::3], _FLOW_STEPS)
    return x

"""Whether the payoff is constant on a face, and a point of it at which every margin is positive.

An unused option's *margin* is what a used option of its urn gains, less what it would gain. Each
margin is linear in each other choice. So with two choices the question is one of linear
inequalities, and is always decided. With more, feasibility needs a point, and infeasibility needs a
combination of margins that is positive at no vertex. If neither is found, the face is undecided.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.equilibrium.general.stable.integer_payoffs import (
    Face,
    Mask,
    PayoffPaths,
    count_vertices,
    list_vertices,
)
from mfode.equilibrium.linear.simplex_method import Integers, find_positive_solution

MAX_FACE_VERTICES = 300_000
_ASCENT_COUNT = 5


class FacePoint(NamedTuple):
    """Integer weights ``[urn, option]`` with positive margins, and which urns are off-path.

    If possible, the margins are positive for all off-path strategies.
    """

    weights: Sequence[Integers]
    off_path: Sequence[Mask]


class UndecidedFaceError(Exception):
    """Neither a point nor a proof that there is none was found."""


def find_signalling_point(gains: Integers, allowed: Face, face: Face) -> FacePoint | None:
    """Find the point for a sender and a receiver with `gains` ``[state, signal, act]``, if any."""
    sends, acts = face
    first_acts = gains[:, np.arange(len(acts)), acts.argmax(axis=1)]
    # Each choice's G, as linear forms [urn, option, the other's used option].
    forms = [np.zeros((*face[k].shape, face[1 - k].sum()), gains.dtype) for k in (0, 1)]
    signal, act = np.nonzero(acts)
    forms[0][:, signal, range(len(act))] = gains[:, signal, act]
    state, sent = np.nonzero(sends)
    forms[1][sent, :, range(len(sent))] = gains[state, sent]
    changes = np.where(sends[:, signal], gains[:, signal, act] - first_acts[:, signal], 0)
    is_shared = sends.sum(axis=1) > 1
    is_tied = first_acts == first_acts[range(len(sends)), sends.argmax(axis=1), None]
    if changes[is_shared].any() or changes.sum(axis=0).any() or not is_tied[sends].all():
        return None
    off_path = [~((forms[k] != 0).any(axis=2) & allowed[k]).any(axis=1) for k in (0, 1)]
    weights: list[Integers] = []
    for k in (1, 0):
        margins = _compute_margins(forms[1 - k], face[1 - k], allowed[1 - k] & ~face[1 - k])
        urn_of = np.nonzero(face[k])[0]
        worst_margins = margins.copy()
        for urn in np.flatnonzero(off_path[k]):
            worst_margins[:, urn_of == urn] = margins[:, urn_of == urn].min(axis=1, keepdims=True)
        shares = _find_feasible_weights(worst_margins, urn_of)
        if shares is None and off_path[k].any():
            shares = _find_feasible_weights(margins, urn_of)
        if shares is None:
            return None
        weights.insert(0, np.zeros(face[k].shape, object))
        weights[0][face[k]] = shares
    return FacePoint(weights, off_path)


def find_face_point(paths: PayoffPaths, face: Face) -> FacePoint | None:
    """Find the point for any number of choices, if any. It may raise an `UndecidedFaceError`."""
    supports = dict(enumerate(face))
    if count_vertices(supports) > MAX_FACE_VERTICES:
        raise UndecidedFaceError
    vertices, margins, off_path = list_vertices(supports), [], []
    for k, (used, allowed) in enumerate(zip(face, paths.allowed, strict=True)):
        G = np.moveaxis(paths.compute_gradient(vertices, k), 0, -1)
        margins.append(_compute_margins(G, used, allowed & ~used))
        if _compute_margins(G, used, used).any() or (margins[k] <= 0).all(1).any():
            return None
        off_path.append(~((G != 0).any(axis=2) & allowed).any(axis=1))
    options = np.hstack(list(vertices.values()))
    urn_choices = np.repeat(range(len(face)), [len(used) for used in face])
    margin_choices = np.repeat(range(len(face)), [len(each) for each in margins])
    all_margins, is_off_path = np.vstack(margins), np.concatenate(off_path)

    def make_point(shares: list[Integers]) -> FacePoint:
        weights = [used.astype(int).astype(object) for used in face]
        for row, own in zip((row for table in weights for row in table), shares, strict=True):
            row[row != 0] = own
        return FacePoint(weights, off_path)

    shares = _find_feasible_point(all_margins, margin_choices, options, urn_choices)
    if shares is None or not is_off_path.any():
        return make_point(shares) if shares else None
    # For robustness, each vertex of the off-path urns gives margins of its own.
    contents = np.unique(options[:, is_off_path], axis=0, return_inverse=True)[1].ravel()
    columns = contents.argsort(kind="stable").reshape(contents.max() + 1, -1)
    each_content = all_margins[:, columns].reshape(-1, columns.shape[1])
    on_path_options = np.where(is_off_path, 0, options[columns[0]])
    with suppress(UndecidedFaceError):
        robust = _find_feasible_point(
            each_content, margin_choices.repeat(len(columns)), on_path_options, urn_choices
        )
        shares = robust or shares
    return make_point(shares)


def _compute_margins(G: Integers, used: Mask, selected: Mask) -> Integers:
    """Return, for each `selected` option, the G of its urn's first used option minus its own."""
    urns, options = np.nonzero(selected)
    return G[urns, used.argmax(axis=1)[urns]] - G[urns, options]


def _find_feasible_weights(margins: Integers, urn_of: NDArray[np.intp]) -> Integers | None:
    """Find positive weights, with one total in every urn, that make all `margins` positive.

    They are equal within each urn if possible.
    """
    starts, sizes = np.flatnonzero(np.diff(urn_of, prepend=-1)), np.bincount(urn_of)
    centre = math.lcm(*sizes.tolist()) // sizes.astype(object)[urn_of]
    if (margins @ centre > 0).all():
        return centre
    if (np.maximum.reduceat(margins, starts, axis=1).sum(axis=1) <= 0).any():
        return None
    margins = margins[np.minimum.reduceat(margins, starts, axis=1).sum(axis=1) <= 0]
    margins = np.array(list(dict.fromkeys(map(tuple, margins.tolist()))), object)
    # Floats propose a point, or the rows that rule one out. Exact arithmetic decides.
    central, binding = _find_central_weights(margins, urn_of)
    if central is not None or (
        binding.any() and _solve_weights_exactly(margins[binding], urn_of) is None
    ):
        return central
    return _solve_weights_exactly(margins, urn_of)


def _solve_weights_exactly(margins: Integers, urn_of: NDArray[np.intp]) -> Integers | None:
    """Find feasible weights by the exact search, which gives a point near the region's boundary."""
    totals = (urn_of == np.arange(1, urn_of[-1] + 1)[:, None]).astype(int) - (urn_of == 0)
    slacks = np.eye(len(margins) + len(totals), len(margins), dtype=int)
    solution = find_positive_solution(np.hstack([-slacks, np.vstack([margins, totals])]))
    return None if solution is None else solution[len(margins) :]


def _find_central_weights(
    margins: Integers, urn_of: NDArray[np.intp]
) -> tuple[Integers | None, Mask]:
    """Find small integer weights well inside the region, if possible, and the binding rows."""
    from scipy.optimize import linprog

    floats = (margins / abs(margins).max(axis=1, keepdims=True)).astype(float)
    positive = np.vstack([floats, np.eye(len(urn_of))])
    urns = urn_of == np.arange(urn_of[-1] + 1)[:, None]
    solve = partial(
        linprog,
        [0] * len(urn_of) + [-1],
        np.column_stack([-positive, np.ones(len(positive))]),
        np.zeros(len(positive)),
        np.column_stack([urns, np.zeros(len(urns))]),
        np.ones(len(urns)),
    )
    if not (best := solve()).success:  # The least margin is negative everywhere.
        best = solve(bounds=[(0, None)] * len(urn_of) + [(None, None)])
    if not best.success:
        return None, np.ones(len(margins), bool)
    binding = best.ineqlin.marginals[: len(margins)] != 0
    for resolution in 2 ** np.arange(2, 40) if best.fun < 0 else ():
        weights = np.rint(resolution * best.x[:-1]).clip(1).astype(np.int64).astype(object)
        totals = urns @ weights
        weights *= math.lcm(*totals) // totals[urn_of]
        is_inside = (positive @ (weights / math.lcm(*totals))).min() >= -best.fun / 2
        if is_inside and (margins @ weights > 0).all():
            return weights, binding
    return None, binding


def _find_feasible_point(
    margins: Integers,
    margin_choices: NDArray[np.intp],
    options: NDArray[np.intp],
    urn_choices: NDArray[np.intp],
) -> list[Integers] | None:
    """Find each urn's weights at which `margins` ``[margin, vertex]`` are positive, or None.

    `options` is ``[vertex, urn]``. `margin_choices` and `urn_choices` index the choices.
    """
    digits = [np.unique(column, return_inverse=True)[1] for column in options.T]
    if (margins.sum(axis=1) > 0).all():
        return [np.ones(each.max() + 1, int).astype(object) for each in digits]
    if (margins <= 0).all(axis=1).any():
        return None
    may_be_nonpositive = (margins <= 0).any(axis=1)
    margins, margin_choices = margins[may_be_nonpositive], margin_choices[may_be_nonpositive]
    # A margin is independent of its own choice, so its product with one of that choice's shares is
    # multilinear too, and positive.
    products = [
        margins[margin_choices == choice] * (each == digit)
        for each, choice in zip(digits, urn_choices, strict=True)
        for digit in range(each.max() + 1)
    ]
    if _is_refuted(np.vstack(products)):
        return None
    return _search_by_ascent(margins, digits)


def _is_refuted(margins: Integers) -> bool:
    """Return whether some combination of the rows is positive at no vertex, and so nowhere."""
    from scipy.optimize import linprog

    margins = np.array(list(dict.fromkeys(map(tuple, margins.tolist()))), object)
    margins = np.array(list(dict.fromkeys(map(tuple, margins.T.tolist()))), object).T
    floats = (margins / np.maximum(abs(margins).max(axis=1, keepdims=True), 1)).astype(float)
    row_count, vertex_count = floats.shape
    # Floats propose the rows of a combination, and the exact search decides.
    best = linprog(
        [0] * row_count + [1],
        np.column_stack([floats.T, -np.ones(vertex_count)]),
        np.zeros(vertex_count),
        [[1] * row_count + [0]],
        [1],
        bounds=[(0, None)] * row_count + [(None, None)],
    )
    if not best.success or best.fun > 1e-9:
        return False
    return (
        _find_feasible_weights(margins[best.x[:-1] > 1e-12], np.zeros(vertex_count, np.intp))
        is None
    )


def _search_by_ascent(margins: Integers, digits: list[NDArray[np.intp]]) -> list[Integers]:
    """Search by seeded random ascents of the minimum margin, and check the point exactly."""
    floats = (margins / abs(margins).max(axis=1, keepdims=True)).astype(float).T
    rng = np.random.default_rng(0)
    for _ in range(_ASCENT_COUNT):
        best = [np.zeros(each.max() + 1) for each in digits]
        # Coarse weights come first, so that the point is simple if it can be.
        for step_size, resolution in np.geomspace([2, 2], [0.05, 2000], 30):
            logs = [each + step_size * rng.normal(size=(200, len(each))) for each in best]
            weights = [np.ceil(resolution * np.exp(t - t.max(axis=1, keepdims=True))) for t in logs]
            intensities = math.prod(t[:, digit] for t, digit in zip(weights, digits, strict=True))
            # As a share of its own terms, a margin cannot rise by making its urn rare.
            best_index = (intensities @ floats / (intensities @ abs(floats))).min(axis=1).argmax()
            best = [np.log(each[best_index]) for each in weights]
            point = [each[best_index].astype(int).astype(object) for each in weights]
            exact = math.prod(t[digit] for t, digit in zip(point, digits, strict=True))
            if (margins @ exact > 0).all():
                return point
    raise UndecidedFaceError

"""The census of stable families: the selection of a search, and the families that it yields."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, partial

import numpy as np

from mfode.equilibrium.general.census import ModelCensus, describe_gap
from mfode.equilibrium.general.family import ATTRACTING, ModelFamily
from mfode.equilibrium.general.rest_point import require_nonnegative_payoffs
from mfode.equilibrium.general.stability.decision import decide_stability
from mfode.equilibrium.general.stability.equilibrium_set import EquilibriumSet
from mfode.equilibrium.general.stability.gains import PathGains, list_moves
from mfode.equilibrium.general.stable.face_stability import (
    FacePoint,
    UndecidedFaceError,
    find_face_point,
    find_signalling_point,
)
from mfode.equilibrium.general.stable.integer_payoffs import (
    Face,
    PayoffPaths,
    SearchLimitError,
    compute_integer_gains,
    get_common_payoff,
)
from mfode.equilibrium.general.stable.signal_search import SignalSearch
from mfode.equilibrium.general.stable.support_search import (
    list_constant_faces,
    select_representatives,
)
from mfode.equilibrium.linear.simplex_method import Integers
from mfode.errors import LimitError
from mfode.model.contraction import normalise_weights
from mfode.model.model import Model


def enumerate_stable_families(model: Model) -> ModelCensus:
    """List the attracting families of a `model` with a common payoff."""
    require_nonnegative_payoffs(model, "stability")
    try:
        faces = select_representatives(model, _list_candidate_faces(model))
    except SearchLimitError as error:
        raise LimitError(
            f"the stable families of the {model} exceed the search limit: {error}. Sample runs "
            "(simulate, and then outcomes), or test one strategy (classify)"
        ) from None
    families, undecided_count = [], 0
    for face in zip(*faces, strict=True):
        try:
            if family := _find_attracting_family(model, face):
                families.append(family)
        except UndecidedFaceError:
            undecided_count += 1
    census = ModelCensus.of(model, families, only_stable=True, gap=describe_gap(undecided_count))
    return replace(census, only_local_maxima=True)


def find_family_on_face(model: Model, face: Face) -> ModelFamily | None:
    """Return the family of `face` if it is proved to attract, or else None."""
    try:
        return _find_attracting_family(model, face)
    except UndecidedFaceError:
        return None
    except SearchLimitError as error:
        raise LimitError(f"the families of the {model} cannot be classified: {error}") from None


def _is_signalling(model: Model) -> bool:
    """Return whether there are two choices, of which the second sees the first and nothing else."""
    first, *others = model.choices
    return [choice.dims[:-1] for choice in others] == [(first.name,)]


@lru_cache(maxsize=2)
def _build_signalling_tables(model: Model) -> tuple[Integers, Face]:
    sender, receiver = model.choices
    gains = compute_integer_gains(model, (*sender.dims, receiver.name)).reshape(-1, *receiver.shape)
    return gains, (sender.allowed.reshape(-1, sender.size), receiver.allowed)


@lru_cache(maxsize=2)
def _make_point_finder(model: Model) -> Callable[[Face], FacePoint | None]:
    if _is_signalling(model):
        return partial(find_signalling_point, *_build_signalling_tables(model))
    return partial(find_face_point, PayoffPaths(model))


@lru_cache(maxsize=2)
def _make_gains(model: Model) -> PathGains:
    gains = compute_integer_gains(model, list_moves(model.choices))
    return PathGains.from_tables(model.choices, [gains] * len(model.choices))


def _list_candidate_faces(model: Model) -> Face:
    if not _is_signalling(model):
        return tuple(map(np.array, zip(*list_constant_faces(model), strict=True)))
    sender, (gains, allowed) = model.choices[0], _build_signalling_tables(model)
    chance_moves = (each.dims for each in model.chances)
    is_named = sender.name in get_common_payoff(model).moves.union(*chance_moves)
    signatures = [(j * is_named, *allowed[0][:, j], *allowed[1][j]) for j in range(sender.size)]
    signal_classes = [signatures.index(signature) for signature in signatures]
    return SignalSearch(gains, allowed, signal_classes).list_faces()


def _find_attracting_family(model: Model, face: Face) -> ModelFamily | None:
    """Return the family of `face` if it attracts. Raise `UndecidedFaceError` if that is unknown."""
    if (found := _make_point_finder(model)(face)) is None:
        return None
    weights = {
        choice.name: (own * Fraction(1)).reshape(choice.shape)
        for choice, own in zip(model.choices, found.weights, strict=True)
    }
    gains, is_off_path = _make_gains(model), np.concatenate(found.off_path)
    point = gains.encode_numbers(gains.flatten(normalise_weights(weights)))
    used = (point != 0) & ~is_off_path[gains.urn_of]
    verdict = decide_stability(EquilibriumSet(gains, point, used), None, only_attraction=True)
    if verdict.may_attract:
        raise UndecidedFaceError
    if verdict.stability not in ATTRACTING:
        return None
    dimension = int(used.sum() - (~is_off_path).sum())
    witness = gains.unflatten(gains.decode_numbers(verdict.point))
    return ModelFamily(model, witness, dimension, verdict.stability)

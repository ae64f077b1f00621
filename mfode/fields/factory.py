"""The mean field of a game or a model. For the paper's game, sympy is imported lazily."""

from __future__ import annotations

from functools import singledispatch
from typing import TYPE_CHECKING, Any, overload

from mfode.model.assumptions import find_assumptions
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.model.symbolic import MeanField, SymbolicField
from mfode.process.factory import ProcessLike, make_process
from mfode.process.game import EdgeProcess
from mfode.process.general import UrnProcess
from mfode.process.network import NetworkEdgeProcess

if TYPE_CHECKING:
    from mfode.fields.symbolic import ModelField


@overload
def mean_field(game: Game, rule: None = None) -> MeanField: ...
@overload
def mean_field(game: Model, rule: Any = None) -> ModelField: ...
@overload
def mean_field(game: ProcessLike, rule: Any = None) -> MeanField | ModelField: ...
def mean_field(game: ProcessLike, rule: Any = None) -> SymbolicField:
    """Derive the mean-field ODE of a game (§3.1) or a model, its payoff H, and dH/dt = p.

    Parameters
    ----------
    game : Game, Model or UrnProcess
    rule : Rule or str, optional
        The paper's by default. F is derived by running the rule's own code on symbols.

    Returns
    -------
    MeanField or ModelField
        With the sympy objects ``x``, ``F``, ``H``, ``p`` and ``jacobian``, and the same as
        functions of points in ``numeric`` and ``exact``. A `Game` under the paper's rule has one
        matrix. Otherwise there is an array for each table, and ``time`` says what t and x mean.
        With symbols, ``assumptions`` holds the conditions on them. A network under the paper's
        rule has a `NetworkField`, whose ``edges`` is the field with one coordinate for each edge.

    Raises
    ------
    NoFieldError
        If the rule has no smooth field, or a choice invents its options. It is an `InputError`,
        and says why.
    InputError
        If it is proved that no values of the symbols satisfy the assumptions.

    Examples
    --------
    >>> field = mean_field(Game(2, 2))
    >>> float(field.numeric.H([[0.5, 0], [0, 0.5]]))
    2.0
    >>> print(mean_field(Game(2, 2), "bush-mosteller").time)
    t = rate × rounds and x = weights, as rate tends to 0
    """
    return _derive_field(make_process(game, rule))


@singledispatch
def _derive_field(process: UrnProcess) -> SymbolicField:
    from mfode.fields.drift import derive_drift
    from mfode.fields.symbolic import ModelField

    return ModelField(process.rule, derive_drift(process.model, process.rule))


@_derive_field.register(EdgeProcess)
def _derive_edge_field(process: EdgeProcess) -> MeanField:
    find_assumptions(process.source)  # raises if no values of the symbols are valid
    return MeanField(process.source)


@_derive_field.register(NetworkEdgeProcess)
def _derive_network_field(process: NetworkEdgeProcess) -> SymbolicField:
    from mfode.fields.drift import derive_drift
    from mfode.fields.network import EdgeField, NetworkField

    drift = derive_drift(process.model, process.rule)
    return NetworkField(process.rule, drift, EdgeField(process.network))

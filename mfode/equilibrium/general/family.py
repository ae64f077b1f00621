"""A family of a model: the Nash equilibria with the same off-path urns and on-path support.

Each choice is its own player (the *agent form*), so an equilibrium has no profitable deviation in
any one choice's strategy. An urn is *off-path* (`idle` in the API) if none of its options gains
anything, because it is never reached or never paid. Its strategy is not part of a family's
support or dimension.
"""

import html
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from mfode.base.attributes import convert_property_errors
from mfode.equilibrium.general.rest_point import (
    RestPoint,
    has_negative_payoff,
    shift_negative_payoffs,
    simplify_entries,
)
from mfode.equilibrium.general.signalling_kinds import SignallingKind, classify_signalling_kind
from mfode.equilibrium.general.spectrum import ModelSpectrum
from mfode.graphs.patterns import Pattern, PatternClass, classify_pattern
from mfode.model.contraction import Array, compute_expected_payoff
from mfode.model.model import Model
from mfode.model.moves import Choice

if TYPE_CHECKING:
    from mfode.equilibrium.general.conditions import Conditions

Stability = Literal["stable", "dependent on idle urns", "neutral", "undecided", "unstable"]
ATTRACTING = ("stable", "dependent on idle urns")


@convert_property_errors
@dataclass(frozen=True, repr=False, eq=False)
class ModelFamily:
    """The Nash equilibria of a model that have one support. Each choice is its own player.

    Attributes
    ----------
    model : Model
    point : dict of arrays
        One exact equilibrium inside the family: each choice's strategy, ``[what it sees...,
        option]``, including the off-path urns. It is the `witness`, if there is one.
    dimension : int
        The number of free parameters, apart from off-path strategies.
    stability : {"stable", "dependent on idle urns", "neutral", "undecided", "unstable"}
        *Stable*: it has a point at which each unused option has ρ < 1 for all off-path strategies.
        *Dependent on idle urns*: it attracts from the off-path part of its `witness`, since the
        learning in those urns then keeps each ρ below 1. *Neutral*: no eigenvalue has a positive
        real part and that learning keeps each ρ at most 1, but some ρ is 1 or the players' mixtures
        interact. *Unstable*: solutions leave it, by an eigenvalue, by a rise of a common payoff, or
        by that learning.
    note : str
        What is known, if the stability is undecided.
    """

    model: Model
    point: dict[str, Array]
    dimension: int
    stability: Stability
    note: str = ""

    @property
    def stable(self) -> bool:
        """Whether the family is stable for all off-path strategies."""
        return self.stability == "stable"

    @property
    def witness(self) -> dict[str, Array] | None:
        """Strategies, off-path ones included, near which the family attracts; or None."""
        return self.point if self.stability in ATTRACTING else None

    @cached_property
    def support(self) -> dict[str, NDArray[np.int_]]:
        """1 for each used option, ``[what it sees..., option]``. An off-path urn uses none."""
        return {
            name: ((strategy != 0) & ~self._select_off_path_urns(name)[..., None]).astype(int)
            for name, strategy in self.point.items()
        }

    @property
    def idle(self) -> tuple[tuple[str, tuple[Any, ...]], ...]:
        """Each off-path urn, as the name of its choice and the values that it sees."""
        return tuple(
            (choice.name, tuple(m.values[k] for m, k in zip(choice.sees, index, strict=True)))
            for choice in self.model.choices
            for index in np.argwhere(self._select_off_path_urns(choice.name))
        )

    @cached_property
    def H(self) -> Any:
        """The model's expected payoff at `point`. With one payoff, it is the same at all points."""
        return simplify_entries(compute_expected_payoff(self.model, self.point))

    @cached_property
    def payoffs(self) -> dict[str, Any]:
        """Each player's expected payoff at `point`, by the name of its move."""
        return {
            name: simplify_entries(gains.sum()) for name, gains in self._rest_point.gains.items()
        }

    @cached_property
    def rho(self) -> Any:
        """The slowest exponent at `point`: the greatest ρ of an unused option, if there is one.

        That option's weight grows like rounds^ρ, so its share falls like rounds^(ρ − 1).
        """
        exponents = set(self._rest_point.exponents.values())
        is_defined = exponents and not has_negative_payoff(self.model)
        return self._find_maximum(exponents) if is_defined else None

    @property
    def spectrum(self) -> ModelSpectrum:
        """The exact eigenvalues at `point`, for the on-path urns."""
        return self._rest_point.spectrum

    @cached_property
    def kind(self) -> SignallingKind | None:
        """Pooling, separating, partial pooling or hybrid; None without a sender and a receiver."""
        return classify_signalling_kind(self.model, self.point, self.support)

    @property
    def copies(self) -> int:
        """The orbit size: the number of labelled families in its class of relabellings."""
        return self.pattern.copies

    @cached_property
    def pattern(self) -> PatternClass:
        """The class of the support, whose `key` is the same for all its relabellings."""
        return classify_pattern(self.model, self.support)

    @cached_property
    def conditions(self) -> "Conditions":
        """The family in sympy: its strategies in free parameters, and what these must satisfy."""
        from mfode.equilibrium.general.conditions import derive_conditions

        return derive_conditions(shift_negative_payoffs(self.model), self.support)

    @property
    def inequalities(self) -> tuple[Any, ...]:
        """The relations that define the family within ``conditions.strategies``."""
        return self.conditions.inequalities

    @property
    def label(self) -> str:
        """The options that each urn uses, choice by choice."""
        return format_support(self.model, self.support)

    def to_dict(self) -> dict[str, Any]:
        """Return the family as JSON data."""
        names = "H payoffs dimension copies stable stability note kind rho idle label"
        return {
            "support": {name: used.tolist() for name, used in self.support.items()},
            "point": {name: strategy.tolist() for name, strategy in self.point.items()},
            "witness": self.witness and {name: own.tolist() for name, own in self.witness.items()},
        } | {name: getattr(self, name) for name in names.split()}

    def __repr__(self) -> str:
        facts = [f"H = {self.H}", f"dimension {self.dimension}", self.kind, self.stability]
        return f"<Family {', '.join(filter(None, facts))}: {self.label}>"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self)[1:-1])}</p>"

    @cached_property
    def _rest_point(self) -> RestPoint:
        return RestPoint(self.model, self.point)

    def _find_maximum(self, values: set[Any]) -> Any:
        return max(values)

    def _select_off_path_urns(self, name: str) -> NDArray[np.bool_]:
        allowed = self.model[name].allowed  # type: ignore[union-attr]
        return np.asarray(~((self._gradients[name] != 0) & allowed).any(axis=-1))

    @cached_property
    def _gradients(self) -> dict[str, Array]:
        # Gains and losses that cancel do not make an urn off-path.
        shifted_model = shift_negative_payoffs(self.model)
        if has_negative_payoff(self.model):
            return RestPoint(shifted_model, self.point).gradients
        return self._rest_point.gradients


def format_support(model: Model, support: Pattern) -> str:
    """Format the used options of each choice, after its name."""
    return "; ".join(
        f"{c.name}: {format_choice_support(c, support[c.name])}" for c in model.choices
    )


def format_choice_support(choice: Choice, used: NDArray[Any]) -> str:
    """Format `used` as ``high→costly, low→costly|free``, with ``*`` for an off-path urn."""
    urns = []
    for index in np.ndindex(choice.shape[:-1]):
        observation = " ".join(move.labels[k] for move, k in zip(choice.sees, index, strict=True))
        options = "|".join(choice.labels[k] for k in np.flatnonzero(used[index])) or "*"
        urns.append(f"{observation}→{options}" if observation else options)
    return ", ".join(urns)

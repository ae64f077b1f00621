"""The result of classifying a model's strategies or weights."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from mfode.base.formatting import format_exact_or_rounded
from mfode.equilibrium.classification_base import BaseClassification
from mfode.equilibrium.general.family import Stability
from mfode.equilibrium.general.rest_point import Option
from mfode.equilibrium.general.spectrum import ComplexSpectrum, NumericalSpectrum
from mfode.equilibrium.play_description import describe_model_profile
from mfode.model.contraction import Array, compute_expected_payoff
from mfode.model.model import Model

_MAX_EXPONENTS_SHOWN = 4


class NearbyRestPoint(NamedTuple):
    """The `verdict` at a rest point, and its `distance`: the greatest change of a probability."""

    distance: float
    verdict: "ModelClassification"


@dataclass(frozen=True, repr=False, eq=False)
class ModelClassification(BaseClassification):
    """The classification of a point of a model. Its `str` gives the full explanation.

    Attributes
    ----------
    model : Model
    strategies : dict of arrays
        The strategies that were judged: those of the rest point within the tolerance, if any.
    in_gamma, nash : bool or None
        Whether the mean field has a rest point with these strategies, and whether no one choice
        could gain by changing its own: each choice is its own player. None is undecided.
    reason : str
    stability : str or None
        At a rest point: stable, dependent on idle urns, neutral, unstable or undecided. Off-path
        urns have no weight at a rest point, so the verdict covers all their strategies.
    spectrum : sequence
        The eigenvalues, greatest real part first. Off-path urns have none.
    is_numerical : bool
        Whether the verdict depends on floating point, and so is no proof.
    x : dict of arrays or None
        The weights of the rest point by table, if it was found numerically.
    tolerance : float
        The maximum error in each probability; 0 if exact.
    witness : dict of arrays or None
        If the point provably attracts, a full profile, off-path urns included, from which it does.
    exponents : dict
        At a rest point, the growth exponent ρ of each unused entry of the on-path urns, by the name
        of its table and its index. It is empty unless the rule is the paper's, up to forgetting.
    """

    model: Model
    strategies: dict[str, Array]
    in_gamma: bool | None
    nash: bool | None
    reason: str
    stability: Stability | None = None
    spectrum: ComplexSpectrum = field(default_factory=NumericalSpectrum)
    is_numerical: bool = False
    x: dict[str, Array] | None = None
    tolerance: float = 0.0
    witness: dict[str, Array] | None = None
    exponents: dict[Option, Any] = field(default_factory=dict)
    _find_nearby_rest_point: Callable[[], NearbyRestPoint | None] | None = None

    _verdict_names = ("in_gamma", "nash", "stable")

    @property
    def stable(self) -> bool | None:
        """Whether it is a stable rest point, for all off-path strategies. None is undecided."""
        if self.in_gamma is None or self.stability == "undecided":
            return None
        return self.stability == "stable"

    @property
    def H(self) -> Any:
        """The model's expected payoff."""
        return compute_expected_payoff(self.model, self.strategies)

    @property
    def payoffs(self) -> dict[str, Any]:
        """Each player's expected payoff, by the name of its move."""
        return {
            name: compute_expected_payoff(self.model, self.strategies, payoff)
            for name, payoff in self.model.payoffs.items()
        }

    @cached_property
    def nearby(self) -> NearbyRestPoint | None:
        """If this is numerically no rest point, one within 0.05 in every on-path probability."""
        return self._find_nearby_rest_point() if self._find_nearby_rest_point else None

    @property
    def play(self) -> str:
        """A description of the modal strategy profile, such as a signalling system."""
        return describe_model_profile(self.model, self.strategies)

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as JSON data. An eigenvalue is a pair of floats."""
        names = "H payoffs in_gamma nash stable stability is_numerical tolerance play reason"
        nearby = self.nearby and {"distance": self.nearby.distance, **self.nearby.verdict.to_dict()}
        return {name: getattr(self, name) for name in names.split()} | {
            "strategies": {name: each.tolist() for name, each in self.strategies.items()},
            "witness": self.witness and {name: own.tolist() for name, own in self.witness.items()},
            "eigenvalues": self.spectrum.to_list() if self.in_gamma else None,
            "x": self.x and {name: table.tolist() for name, table in self.x.items()},
            "exponents": {self._name_entry(entry): rho for entry, rho in self.exponents.items()},
            "nearby": nearby,
            "model": str(self.model),
        }

    def __str__(self) -> str:
        lines = [
            self.play,
            self.reason,
            f"Model: {self.model}",
            f"H: {format_exact_or_rounded(self.H)}",
        ]
        if self.is_numerical and not self.model.has_one_payoff:
            payoffs = (f"{name} {format_exact_or_rounded(p)}" for name, p in self.payoffs.items())
            lines.append(f"Payoffs: {', '.join(payoffs)}")
        if len(self.spectrum):
            lines.append(f"Eigenvalues: {self.spectrum}")
        if self.is_numerical and self.exponents:
            lines.append(f"Growth exponents of unused entries: {self._format_exponents()}")
        if self.nearby is not None:
            distance, verdict = self.nearby
            lines.append(
                f"Nearby: a rest point with H = {format_exact_or_rounded(verdict.H)}, "
                f"{verdict.stability}; the greatest change of a probability is {distance:.2g}"
            )
        exactness = f"{self.tolerance:g} in each probability" if self.tolerance else "none"
        return "\n".join([*lines, f"Tolerance: {exactness}"])

    def _name_entry(self, entry: Option) -> str:
        name, index = entry
        axes = zip(self.model.weight_tables[name].axes.values(), index, strict=True)
        return f"{name}[{','.join(labels[position] for labels, position in axes)}]"

    def _format_exponents(self) -> str:
        """Format the greatest exponents."""
        rounded = {self._name_entry(entry): round(rho, 6) for entry, rho in self.exponents.items()}
        names = sorted(rounded, key=lambda name: -rounded[name])
        texts = [f"{rounded[name]:.4g} for {name}" for name in names[:_MAX_EXPONENTS_SHOWN]]
        return ", ".join(texts + ["..."] * (len(names) > _MAX_EXPONENTS_SHOWN))

    def _format_details(self) -> str:
        method = ", numerical" * self.is_numerical
        return f"H={format_exact_or_rounded(self.H)}, tolerance={self.tolerance:g}{method}"

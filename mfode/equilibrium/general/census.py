"""The families of a model up to relabelling, and their table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np

from mfode.base.formatting import format_quantity
from mfode.equilibrium.census_base import Columns, FamilyList
from mfode.equilibrium.general.family import (
    ATTRACTING,
    ModelFamily,
    Stability,
    format_choice_support,
)
from mfode.errors import InputError
from mfode.graphs.patterns import Pattern, classify_pattern
from mfode.model.choice_tables import read_choice_tables
from mfode.model.model import Model


@dataclass(frozen=True, repr=False, eq=False)
class ModelCensus(FamilyList[ModelFamily]):
    """One `ModelFamily` for each class of relabellings, with the greatest H first.

    Attributes
    ----------
    model : Model
    families : tuple of ModelFamily
    only_stable : bool
        Whether only the families that are stable, or dependent on idle urns, were asked for.
    gap : str
        What may be missing from the list, in a sentence. It is empty if nothing is.
    only_local_maxima : bool
        Whether only the local maxima of a common payoff were searched. Then `complete` and `gap`
        say nothing of its saddles, which off-path learning can make attracting.
    """

    model: Model
    families: tuple[ModelFamily, ...]
    only_stable: bool = False
    gap: str = ""
    only_local_maxima: bool = False

    @classmethod
    def of(
        cls, model: Model, families: Iterable[ModelFamily], only_stable: bool = False, gap: str = ""
    ) -> "ModelCensus":
        """Build the sorted census of `families`."""
        ordered = sorted(families, key=lambda family: (-family.H, compute_census_sort_key(family)))
        return cls(model, tuple(ordered), only_stable, gap)

    def find(self, support: Pattern) -> ModelFamily | None:
        """Find the family whose class holds a labelled support, or None if there is none.

        The support has a 0/1 array for each choice, by name. An off-path urn's row is all 0.
        """
        if isinstance(support, Mapping):
            support, _ = read_choice_tables(self.model, support, "the support")
        for choice in self.model.choices:
            if choice.name not in support or np.shape(support[choice.name]) != choice.shape:
                size = "×".join(map(str, choice.shape))
                raise InputError(f"a support needs a {size} array for {choice.name}, by name")
        used = {name: np.asarray(support[name]) != 0 for name in self.model.payoffs}
        return self._by_key.get(classify_pattern(self.model, used).key)

    @property
    def _counts(self) -> "ModelCounts":
        return ModelCounts(self)

    @cached_property
    def _by_key(self) -> dict[bytes, ModelFamily]:
        return {family.pattern.key: family for family in self}

    def _build_columns(self, families: Sequence[ModelFamily], spectra: bool) -> Columns:
        return build_family_columns(self.model, families, spectra)


@dataclass(frozen=True)
class ModelCounts:
    """The totals of a model's `census`, and whether it is complete."""

    census: ModelCensus

    def to_dict(self) -> dict[str, Any]:
        """Return the totals as JSON data."""
        names = "only_stable complete gap classes labelled stable_classes stable_labelled"
        totals = {name: getattr(self.census, name) for name in names.split()}
        scope = {"only_local_maxima": self.census.only_local_maxima}
        return {"model": str(self.census.model)} | totals | scope

    def __str__(self) -> str:
        census = self.census
        counts = Counter(family.stability for family in census)
        verdicts = ", ".join(f"{counts[v]:,} {v}" for v in get_args(Stability) if counts[v])
        title = f"Stable equilibria of the {census.model}"
        if not census.only_stable:
            title = f"Nash equilibria of the {census.model}, with each choice as its own player"
        scope = "is complete." if census.complete else f"may be incomplete. {census.gap}"
        if census.only_local_maxima and census.complete:
            scope = "is complete among the payoff's local maxima; saddles were not searched."
        return (
            f"{title}: {format_quantity(census.classes, 'family', 'families')} up to relabelling, "
            f"{census.labelled:,} labelled{f' ({verdicts})' if verdicts else ''}. The list {scope}"
        )


def describe_gap(undecided_count: int) -> str:
    """Describe the supports that may attract but have no witness; return "" if there are none."""
    supports = format_quantity(undecided_count, "support")
    return f"For {supports}, no stable point was found, and none ruled out." * bool(undecided_count)


def compute_census_sort_key(family: ModelFamily) -> tuple[Any, ...]:
    """Return the sort key at equal H: attracting families by off-path urns, others by support."""
    used = [entry for each in family.support.values() for entry in (-each).flat]
    if family.stability in ATTRACTING:
        return ATTRACTING.index(family.stability), len(family.idle), used
    return len(ATTRACTING), -sum(used), used


def build_family_columns(
    model: Model, families: Sequence[ModelFamily], spectra: bool
) -> dict[str, Any]:
    """Return the columns of a table of `families`, each with the function for its cells."""
    columns: dict[str, Any] = {"H": lambda family: family.H}
    for choice in model.choices:
        if choice.payoff is not None:
            columns[f"{choice.name}'s payoff"] = lambda f, name=choice.name: f.payoffs[name]
    columns["dimension"] = lambda family: family.dimension
    columns["copies"] = lambda family: family.copies
    columns["stability"] = lambda family: family.stability
    columns["ρ"] = lambda family: family.rho
    if any(family.kind for family in families):
        columns["kind"] = lambda family: family.kind
    if spectra:
        columns["eigenvalues"] = lambda family: f"[{family.spectrum}]"
    for choice in model.choices:
        title = f"{choice.name} used"
        columns[title] = lambda f, c=choice: format_choice_support(c, f.support[c.name])
    if any(family.note for family in families):
        columns["note"] = lambda family: family.note
    return columns

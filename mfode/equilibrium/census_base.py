"""The base of the census of a game and of a model: a list of families, counted and exported."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from mfode.base.files.atomic_write import PathLike
from mfode.base.formatting import format_latex_powers
from mfode.base.runtime.progress import show_progress_bar
from mfode.base.table import Table, Typeset
from mfode.model.model import Model

AnyFamily = TypeVar("AnyFamily", bound=Any)
# The function that gives a family's cell, by the title of the column.
Columns = dict[str, Callable[[Any], Any]]

_MAX_DISPLAYED_ROWS = 60


class CensusCounts(Protocol):
    """The totals of a census without its families. Its `str` is the census's summary."""

    def to_dict(self) -> dict[str, Any]:
        """Return the totals as JSON data."""


class FamilyList(Sequence[AnyFamily]):
    """One family for each class of relabellings."""

    families: tuple[AnyFamily, ...]
    only_stable: bool
    gap: str = ""

    # It is a field of `ModelCensus`, and at run time a property would become its default.
    if TYPE_CHECKING:

        @property
        def model(self) -> Model: ...

    @property
    def complete(self) -> bool:
        """Whether every requested family is proved to be listed."""
        return not self.gap

    @property
    def classes_by_H(self) -> dict[Fraction, int]:
        """The number of classes for each value of H, greatest first."""
        return dict(Counter(family.H for family in self))

    @property
    def classes(self) -> int:
        """The number of classes: of families up to relabelling."""
        return len(self.families)

    @property
    def labelled(self) -> int:
        """The number of labelled families."""
        return sum(family.copies for family in self)

    @property
    def stable_classes(self) -> int:
        """The number of stable families up to relabelling; on ∂Δ, stable within the face."""
        return sum(family.stable for family in self)

    @property
    def stable_labelled(self) -> int:
        """The number of labelled stable families."""
        return sum(family.copies for family in self if family.stable)

    @property
    def rows(self) -> tuple[AnyFamily, ...]:
        """The families that the table shows."""
        return self.families

    @property
    def summary(self) -> str:
        """The description of the census, with its counts."""
        return str(self._counts)

    def table(self, *, spectra: bool = False) -> Table:
        """Tabulate the families, optionally with the eigenvalues at their points."""
        return self._build_table(self.rows, spectra)

    def to_csv(self) -> str:
        """Return the table as CSV."""
        return self.table().to_csv()

    def to_json(self) -> str:
        """Return the table as a JSON list of records."""
        return self.table().to_json()

    def to_latex(self) -> str:
        """Return the table as a LaTeX ``tabular``."""
        return self.table().to_latex()

    def to_dict(self, *, families: bool = True, spectra: bool = False) -> dict[str, Any]:
        """Return what ``mfode equilibria --json`` prints.

        With `spectra`, a game's eigenvalue is a float, and a model's a pair of floats.
        """
        if not families:
            return self._counts.to_dict()
        records = [
            family.to_dict() | ({"eigenvalues": family.spectrum.to_list()} if spectra else {})
            for family in _iterate_with_progress(self)
        ]
        return self._counts.to_dict() | {"families": records}

    def save(self, path: PathLike) -> None:
        """Write the table as .csv, .json, .tex or .html."""
        self.table().save(path)

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the families; see `mfode.plots.atlas`."""
        from mfode import plots

        return plots.atlas(self, ax=ax, **options)

    def __len__(self) -> int:
        return len(self.families)

    def __getitem__(self, index: Any) -> Any:
        return self.families[index]

    def __iter__(self) -> Iterator[AnyFamily]:
        return iter(self.families)

    def __repr__(self) -> str:
        if not self.rows:
            return self.summary
        table = self._build_table(self.rows[:_MAX_DISPLAYED_ROWS], False)
        return repr(table) + self._format_truncation_note("\n{}")

    def _repr_html_(self) -> str:
        table = self._build_table(self.rows[:_MAX_DISPLAYED_ROWS], False)
        return table.to_html() + self._format_truncation_note("<p>{}</p>")

    def _format_truncation_note(self, template: str) -> str:
        hidden_count = len(self.rows) - _MAX_DISPLAYED_ROWS
        return (
            template.format(f"... and {hidden_count:,} more: see .table()")
            if hidden_count > 0
            else ""
        )

    def _build_table(self, families: Sequence[AnyFamily], spectra: bool) -> Table:
        columns = self._build_columns(families, spectra)
        rows = [
            [get_cell(family) for get_cell in columns.values()]
            for family in _iterate_with_progress(families)
        ]
        return Table(tuple(columns), rows, self._caption)

    @property
    def _caption(self) -> str:
        return self.summary

    @property
    @abstractmethod
    def _counts(self) -> CensusCounts: ...

    @abstractmethod
    def _build_columns(self, families: Sequence[AnyFamily], spectra: bool) -> Columns: ...


def format_spectrum(terms: str) -> Typeset:
    """Format as ``[0 (×2), -2 (×7)]``; brackets stop spreadsheets from parsing it as a formula."""
    latex = (
        format_latex_powers(terms, r" \cdot ")
        .replace(" (×", r"\ ({\times}")
        .replace("...", r"\ldots")
    )
    math_terms = (f"${term.replace(',', '{,}')}$" for term in latex.split(", "))
    return Typeset(f"[{terms}]", ", ".join(math_terms))


def _iterate_with_progress(families: Sequence[AnyFamily]) -> Iterator[AnyFamily]:
    with show_progress_bar("Describing the families", len(families)) as set_done:
        for index, family in enumerate(families):
            set_done(index)
            yield family

"""The result of `bifurcations`: the critical values, and the families between them."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from mfode.base.files.atomic_write import PathLike
from mfode.base.formatting import format_quantity
from mfode.base.table import Table
from mfode.equilibrium.general.census import build_family_columns, compute_census_sort_key
from mfode.equilibrium.general.family import ModelFamily, Stability
from mfode.equilibrium.general.rest_point import simplify_entries
from mfode.equilibrium.linear.rational_functions import Algebraic, find_first_negative
from mfode.model.model import Model


@dataclass(frozen=True, repr=False, eq=False)
class Branch(ModelFamily):
    """A family whose point is a formula in the symbol, which holds between `low` and `high`.

    Its payoffs, exponent, inequalities and spectrum are formulas too.
    """

    ends: tuple[Algebraic, Algebraic] = field(kw_only=True)

    @property
    def low(self) -> Any:
        """The lower end, which is excluded."""
        return self.ends[0].exact

    @property
    def high(self) -> Any:
        """The upper end, which is excluded."""
        return self.ends[1].exact

    def _find_maximum(self, values: set[Any]) -> Any:
        import sympy

        [symbol], (low, high) = self.model.symbols, self.ends

        def is_dominated(value: Any) -> bool:
            crossings = (
                find_first_negative(other - value, symbol, low) for other in values - {value}
            )
            return any(start is None or start >= high for start in crossings)

        return simplify_entries(sympy.Max(*(value for value in values if not is_dominated(value))))


@dataclass(frozen=True, eq=False)
class Interval:
    """An open interval on which no family changes.

    Attributes
    ----------
    low, high : Fraction or sympy number
    families : tuple of Branch
        One for each class of the relabellings that keep the model at every value of the symbol.
    branches : tuple of Branch
        The same, unless a family's point needs several formulas. Then all of those are here, and
        `families` has the one that holds for the widest range.
    """

    low: Any
    high: Any
    families: tuple[Branch, ...]
    branches: tuple[Branch, ...]

    @classmethod
    def of(cls, low: Any, high: Any, branches: Iterable[tuple[Branch, ...]]) -> "Interval":
        """Build the interval from each family's `branches`."""

        ordered = sorted(
            branches, key=lambda family_branches: compute_census_sort_key(family_branches[0])
        )
        widest = (max(each, key=lambda branch: float(branch.high - branch.low)) for each in ordered)
        return cls(low, high, tuple(widest), sum(ordered, ()))


@dataclass(frozen=True)
class Change:
    """A family's stability just `before`, `at` and just `after` a value, or None if absent."""

    value: Any
    label: str
    before: Stability | None
    at: Stability | None
    after: Stability | None

    @property
    def event(self) -> str:
        """The change in the family as the symbol increases through `value`."""
        if self.before is None:
            return f"appears, {self.after}" if self.after else f"exists only here, {self.at}"
        if self.after is None:
            return f"vanishes, was {self.before}"
        if self.before != self.after:
            return f"turns from {self.before} to {self.after}"
        if self.at == self.before:
            return "has another dimension here"
        return f"is {self.at or 'absent'} only here"


@dataclass(frozen=True, repr=False, eq=False)
class Bifurcations:
    """The bifurcations of a model's families of equilibria in one symbol.

    Attributes
    ----------
    model : Model
    symbol : sympy symbol
    intervals : tuple of Interval
        In increasing order. The critical values lie between them.
    changes : tuple of Change
    """

    model: Model
    symbol: Any
    intervals: tuple[Interval, ...]
    changes: tuple[Change, ...]

    @property
    def critical(self) -> list[Any]:
        """The values at which a family appears, vanishes, or changes its stability or dimension.

        They are exact and increasing. Each is a `Fraction`, or a sympy number if it is irrational.
        """
        return [interval.low for interval in self.intervals[1:]]

    @property
    def complete(self) -> bool:
        """Whether every family's stability is decided, so that no change of it can be missing."""
        return all(f.stability != "undecided" for each in self.intervals for f in each.families)

    @property
    def summary(self) -> str:
        """The critical values, in a sentence."""
        low, high = self.intervals[0].low, self.intervals[-1].high
        found = format_quantity(len(self.critical), "critical value")
        return (
            f"The {self.model} has {found} of {self.symbol} between {low} and {high}"
            + (f": {', '.join(map(str, self.critical))}." if self.critical else ".")
            + " An undecided family may also change its stability elsewhere." * (not self.complete)
        )

    def table(self, *, spectra: bool = False) -> Table:
        """Tabulate the families on each interval, optionally with their eigenvalues."""
        branches = [branch for interval in self.intervals for branch in interval.branches]
        columns = {f"{self.symbol} from": lambda each: each.low, "to": lambda each: each.high}
        columns |= build_family_columns(self.model, branches, spectra)
        rows = [[get_cell(branch) for get_cell in columns.values()] for branch in branches]
        return Table(tuple(columns), rows, self.summary)

    def changes_table(self) -> Table:
        """Tabulate what changes at each critical value.

        Families that exist only at the value are counted, since `changes` lists them.
        """
        rows: list[list[Any]] = []
        for value in self.critical:
            changes = [change for change in self.changes if change.value == value]
            adjacent = [change for change in changes if change.before or change.after]
            rows += [[value, change.event, change.label] for change in adjacent]
            if isolated_count := len(changes) - len(adjacent):
                rows.append(
                    [value, "only here", format_quantity(isolated_count, "family", "families")]
                )
        return Table((str(self.symbol), "change", "family"), rows)

    def save(self, path: PathLike) -> None:
        """Write the table of families as .csv, .json, .tex or .html."""
        self.table().save(path)

    def to_dict(self, *, spectra: bool = False) -> dict[str, Any]:
        """Return the data that ``mfode bifurcations --json`` prints."""

        def to_record(branch: Branch) -> dict[str, Any]:
            eigenvalues = {"eigenvalues": list(branch.spectrum)} if spectra else {}
            return {"low": branch.low, "high": branch.high} | branch.to_dict() | eigenvalues

        return {
            "model": str(self.model),
            "symbol": str(self.symbol),
            "critical": self.critical,
            "complete": self.complete,
            "changes": [asdict(change) for change in self.changes],
            "intervals": [
                {
                    "low": each.low,
                    "high": each.high,
                    "families": list(map(to_record, each.branches)),
                }
                for each in self.intervals
            ],
        }

    def plot(self, **options: Any) -> Any:
        """Draw the families' payoffs against the symbol; see `mfode.plots.bifurcation_diagram`."""
        from mfode.plots import bifurcation_diagram

        return bifurcation_diagram(self, **options)

    def __repr__(self) -> str:
        return repr(self.table()) + (f"\n\n{self.changes_table()!r}" if self.changes else "")

    def _repr_html_(self) -> str:
        return self.table().to_html() + (self.changes_table().to_html() if self.changes else "")

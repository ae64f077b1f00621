"""The base of the spectra of games and of models: a sequence, with one text format."""

import copy
import html
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

from numpy.typing import NDArray

from mfode.model.assumptions import Assumptions

_MAX_DISPLAYED_TERMS = 12


class EigenvalueList(Sequence[Any]):
    """Eigenvalues in the order of their `multiplicities`, repeated by multiplicity."""

    # A real part within this distance of 0 counts as 0. It is 0 where the signs are known exactly.
    zero_tolerance = 0.0
    _assumptions = Assumptions()

    def _with_assumptions(self, assumptions: Assumptions) -> Self:
        """Return a copy that prints `assumptions` after the eigenvalues."""
        result = copy.copy(self)
        vars(result).update(_assumptions=assumptions)
        return result

    @cached_property
    @abstractmethod
    def multiplicities(self) -> dict[Any, int]:
        """The algebraic multiplicity of each distinct eigenvalue."""

    @cached_property
    def eigenvalues(self) -> tuple[Any, ...]:
        """The flat sequence, as a tuple."""
        flat: list[Any] = []
        for value, count in self.multiplicities.items():
            flat += [value] * count
        return tuple(flat)

    @property
    @abstractmethod
    def numeric(self) -> NDArray[Any]:
        """The flat sequence in floating point."""

    @abstractmethod
    def to_list(self) -> list[Any]:
        """Return the flat sequence as JSON data."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self.eigenvalues == tuple(other)

    def __getitem__(self, index: Any) -> Any:
        return self.eigenvalues[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.eigenvalues)

    def __str__(self) -> str:
        terms = [text + (f" (×{count:,})" if count > 1 else "") for text, count in self._texts()]
        text = ", ".join(self._abbreviate(terms))
        return text + (f". {self._assumptions}" if self._assumptions else "")

    def _abbreviate(self, terms: list[str]) -> list[str]:
        half = _MAX_DISPLAYED_TERMS // 2
        return (
            [*terms[:half], "...", *terms[-half:]] if len(terms) > _MAX_DISPLAYED_TERMS else terms
        )

    def __repr__(self) -> str:
        return f"<Spectrum: {self}>"

    def _repr_html_(self) -> str:
        return f"<p>Eigenvalues: {html.escape(str(self))}</p>"

    @abstractmethod
    def _texts(self) -> Iterable[tuple[str, int]]:
        """Return each distinct eigenvalue as it is printed, with its multiplicity."""

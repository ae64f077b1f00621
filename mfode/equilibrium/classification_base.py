"""The base of the classifications of a point: of a game, of a model, or with symbols."""

import html
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from mfode.equilibrium.spectrum_base import EigenvalueList
from mfode.errors import InputError

# How far a `nearby` rest point may be, in each share or probability.
MAX_NEARBY_DISTANCE = 0.05


class BaseClassification(ABC):
    """Whether a point is a rest point, and a stable one. A verdict of None is undecided."""

    # The verdicts that `repr` shows.
    _verdict_names: ClassVar[tuple[str, ...]] = ("in_gamma", "stable")

    # Each is a field in some subclasses, and at run time a property would become its default.
    if TYPE_CHECKING:

        @property
        def in_gamma(self) -> bool | None: ...
        @property
        def reason(self) -> str: ...
        @property
        def spectrum(self) -> EigenvalueList | None: ...

    @property
    def eigenvalues(self) -> tuple[Any, ...]:
        """The eigenvalues of `spectrum`, repeated by multiplicity; empty except at a rest point."""
        return () if self.spectrum is None else self.spectrum.eigenvalues

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as JSON data."""

    def __bool__(self) -> bool:
        *leading_names, last_name = (f".{name}" for name in self._verdict_names)
        raise TypeError(
            f"a classification has several verdicts: use {', '.join(leading_names)} or {last_name}"
        )

    def __repr__(self) -> str:
        verdicts = (f"{name}={getattr(self, name)}" for name in self._verdict_names)
        return f"<Classification {', '.join(verdicts)}, {self._format_details()}>"

    def _repr_html_(self) -> str:
        return "".join(f"<p>{html.escape(line)}</p>" for line in str(self).splitlines())

    def _require_spectrum(self) -> EigenvalueList:
        """Return the spectrum for use without this classification, or raise `InputError`."""
        if self.spectrum is None or not self.in_gamma:
            raise InputError(f"no spectrum is available at x. {self.reason}")
        return self.spectrum

    @abstractmethod
    def _format_details(self) -> str:
        """Return what `repr` shows after the verdicts."""

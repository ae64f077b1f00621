"""The interface of a section: one topic of an analysis, from its computation to its output."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

from mfode.analysis.findings import Findings, Omissions
from mfode.base.table import Table
from mfode.errors import LimitError
from mfode.process import UrnProcess

Results = dict[str, Any]


class TrialOptions(NamedTuple):
    """The arguments of `analyze` that only the trials use. A `run_count` of None is the default."""

    run_count: int | None
    progress: bool


class Section:
    """One topic of an analysis. Each method contributes nothing unless it is overridden.

    The computation has three stages, each of which visits the sections in order. A stage returns
    results by name, and later calls find them in `analysis`: as attributes if `Findings` has
    fields of those names, and otherwise in ``analysis.extra_results``. A section that skips a
    computation stores the reason in ``analysis.omissions``.
    """

    # The section's part of the page, as a path under report/templates.
    template: ClassVar[str | None] = None
    # What the page's list of files calls each figure or table, by the stem of its file.
    file_titles: ClassVar[dict[str, str]] = {}

    def __init__(self, process: UrnProcess) -> None:
        self.process = process

    def compute_theory(self, analysis: Findings) -> Results:
        """Compute the results that need no trials. This is the first stage."""
        return {}

    def run_trials(self, analysis: Findings, options: TrialOptions) -> Results:
        """Simulate runs or integrate from starts. This is the second stage."""
        return {}

    def evaluate_trials(self, analysis: Findings) -> Results:
        """Compute the results that need the trials of every section. This is the last stage."""
        return {}

    def summarise_trials(self, analysis: Findings) -> dict[str, str]:
        """Return paragraphs, by heading, for the page's abstract and the top of the summary."""
        return {}

    def format_terminal_blocks(self, analysis: Findings) -> list[str]:
        """Return preformatted text, such as a table, for the middle of the summary."""
        return []

    def summarise_theory(self, analysis: Findings) -> dict[str, str]:
        """Return paragraphs, by heading, for the page's overview of the theory and the summary."""
        return {}

    def export_data(self, analysis: Findings) -> dict[str, Any]:
        """Return entries of ``analysis.json``."""
        return {}

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        """Yield the stem of each figure's files, and its axes."""
        yield from ()

    def build_tables(self, analysis: Findings) -> Iterator[tuple[str, Table]]:
        """Yield the stem of each table's files, and the table."""
        yield from ()

    def build_files(self, analysis: Findings) -> dict[str, str]:
        """Return the text of any other files, by name."""
        return {}

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        """Return the variables of `template`, besides those that every template has."""
        return {}


@contextmanager
def record_omission(omissions: Omissions, key: str, message: str) -> Iterator[None]:
    """Store `message` under `key` if the block raises `LimitError`, which fills in ``{cause}``."""
    try:
        yield
    except LimitError as error:
        omissions[key] = message.format(cause=error)

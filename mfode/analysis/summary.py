"""The summary of an analysis: what the trials showed, and then the theory."""

from collections.abc import Iterable, Sequence

from mfode.analysis.descriptions import describe_source
from mfode.analysis.findings import Findings
from mfode.analysis.formatting import wrap_text
from mfode.analysis.section import Section

_HEADING_WIDTH = 12

Paragraphs = list[tuple[str, str]]


def format_summary(analysis: Findings, sections: Sequence[Section]) -> str:
    """Return the summary as a terminal shows it."""
    rule = "" if analysis.rule.is_papers else f", rule {analysis.rule}"
    theory = collect_theory_paragraphs(analysis, sections)
    if analysis.omissions:
        theory.append(("Omitted", " ".join(analysis.omissions.values())))
    blocks = [
        f"{describe_source(analysis.process)}{rule}, seed {analysis.seed}",
        _format_paragraphs(collect_trial_paragraphs(analysis, sections)),
        *(block for section in sections for block in section.format_terminal_blocks(analysis)),
        _format_paragraphs(theory),
    ]
    return "\n\n".join(filter(None, blocks))


def collect_trial_paragraphs(analysis: Findings, sections: Sequence[Section]) -> Paragraphs:
    """Return the heading and the text of each paragraph on the trials."""
    return _collect_paragraphs(section.summarise_trials(analysis) for section in sections)


def collect_theory_paragraphs(analysis: Findings, sections: Sequence[Section]) -> Paragraphs:
    """Return the heading and the text of each paragraph on the theory."""
    return _collect_paragraphs(section.summarise_theory(analysis) for section in sections)


def _collect_paragraphs(summaries: Iterable[dict[str, str]]) -> Paragraphs:
    return [(heading, text) for summary in summaries for heading, text in summary.items() if text]


def _format_paragraphs(paragraphs: Paragraphs) -> str:
    return "\n".join(
        wrap_text(text, f"{heading} ".ljust(_HEADING_WIDTH)) for heading, text in paragraphs
    )

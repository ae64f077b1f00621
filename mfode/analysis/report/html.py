"""Assembly of the report's files from its sections. The page's prose is in ``templates/``."""

from collections import defaultdict
from functools import cache, partial
from typing import Any

import jinja2
from markupsafe import Markup

from mfode import __version__
from mfode.analysis import formatting, summary
from mfode.analysis.descriptions import describe_source, describe_topic
from mfode.analysis.output_directory import DATA_FILE, PAGE_FILE
from mfode.analysis.report import markup
from mfode.analysis.report.figures import RenderedFigure, render_figures
from mfode.analysis.result import Analysis
from mfode.base import formatting as base_formatting
from mfode.base.escaping import format_strict_json
from mfode.base.table import Table

_MAX_LABEL_LENGTH = 160
# The page lists these files first, in this order, and then any others in the order of the sections.
_FILE_ORDER = (
    *("limits", "graph", "learning", "model", "equilibria", "stable-graphs", "boundary"),
    *("runs", "flow", "means", "basins", "connections"),
)
_FILTERS = {
    "count": base_formatting.format_count_in_prose,
    "counted": base_formatting.format_quantity,
    "equals": formatting.format_equality,
    "eigenvalues": markup.render_eigenvalues,
    "interval": formatting.format_interval,
    "number": formatting.format_number,
    "short_count": base_formatting.format_count,
    "share": formatting.format_share,
    "rounds": base_formatting.format_round_count,
    "shortened": base_formatting.truncate_middle,
    "symbols": markup.render_symbols,
    "matrix": markup.format_matrix_latex,
}


def build_report_files(analysis: Analysis) -> dict[str, bytes]:
    """Return the contents of every file of the report, by name."""
    figures = render_figures(analysis, analysis.sections)
    tables = collect_tables(analysis)
    texts = {DATA_FILE: format_strict_json(analysis.to_dict()) + "\n"}
    for section in analysis.sections:
        texts |= section.build_files(analysis)
    for stem, table in tables.items():
        texts |= {stem + suffix: table.file_text(suffix) for suffix in (".csv", ".tex")}
    texts[PAGE_FILE] = _render_page(analysis, figures, tables)
    return {name: text.encode() for name, text in texts.items()} | {
        f"{stem}.{extension}": content
        for stem, figure in figures.items()
        for extension, content in figure.contents.items()
    }


def collect_tables(analysis: Analysis) -> dict[str, Table]:
    """Return the tables of all the sections, by the stems of their files."""
    return dict(item for section in analysis.sections for item in section.build_tables(analysis))


@cache
def get_environment() -> jinja2.Environment:
    """Return the template environment, which compiles each template once in a process."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mfode.analysis.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= _FILTERS
    return environment


def _render_page(
    analysis: Analysis, figures: dict[str, RenderedFigure], tables: dict[str, Table]
) -> str:
    sections = analysis.sections
    titles = {stem: title for section in sections for stem, title in section.file_titles.items()}
    stems = (
        stem for stem in (*_FILE_ORDER, *figures, *tables) if stem in figures or stem in tables
    )
    context: dict[str, Any] = vars(analysis) | {
        "analysis": analysis,
        "game": analysis.game,
        "model": analysis.process.model,
        "rule": analysis.rule,
        "score": analysis.score,
        "grouped": analysis.endings.grouped,
        "version": __version__,
        "topic": describe_topic(analysis.process),
        "description": describe_source(analysis.process),
        "trial_paragraphs": summary.collect_trial_paragraphs(analysis, sections),
        "theory_paragraphs": summary.collect_theory_paragraphs(analysis, sections),
        "figures": figures,
        "tables": tables,
        "file_titles": {stem: titles[stem] for stem in stems},
        "label": partial(_format_label, defaultdict(dict)),
        "shorten_label": partial(base_formatting.truncate_middle, max_length=_MAX_LABEL_LENGTH),
        "m": markup.render_inline_math,
        "display": markup.render_display_math,
    }
    fragments = [
        _render_template(section.template, context | section.build_context(analysis))
        for section in sections
        if section.template
    ]
    return _render_template("page.html", context | {"fragments": fragments})


def _render_template(name: str, context: dict[str, Any]) -> Markup:
    return Markup(get_environment().get_template(name).render(context))


def _format_label(numbers: dict[str, dict[str, int]], kind: str, name: str) -> str:
    """Return a label such as ``Table 2``. Each `kind` is numbered in the order of first mention."""
    return f"{kind}\N{NO-BREAK SPACE}{numbers[kind].setdefault(name, len(numbers[kind]) + 1)}"

"""Extension of an analysis by a new section or a new process, with no edit to the others."""

import json
from functools import cached_property
from typing import ClassVar

import jinja2
import pytest
from page_parser import ParsedPage

import mfode
from mfode import Game
from mfode.analysis.report import html
from mfode.analysis.section import Section
from mfode.analysis.sections.registry import list_sections
from mfode.base.table import Table
from mfode.process import EdgeProcess, GameProcess, Measure, UrnProcess

# These runs are too short to plot, which saves the time of drawing.
SETTINGS = {"rounds": 5, "runs": 4, "rng": 1}


class FirstSignalMixin:
    @cached_property
    def measures(self):
        measure = Measure("first signal", lambda state: state.strategies["signal"][..., 0, 0])
        return super().measures | {"first_signal": measure}


class CustomUrnProcess(FirstSignalMixin, UrnProcess):
    pass


class CustomGameProcess(FirstSignalMixin, GameProcess):
    pass


class CustomEdgeProcess(FirstSignalMixin, EdgeProcess):
    pass


class ExtendedProcess(EdgeProcess):
    pass


class SuccessCountSection(Section):
    template = "success_count.html"
    file_titles: ClassVar = {"successes": "The successes in all"}

    def evaluate_trials(self, analysis):
        analysis.omissions["failures"] = "The failures were not counted."
        return {"success_count": int(analysis.runs.successes.sum())}

    def summarise_trials(self, analysis):
        return {"Successes": f"{analysis.extra_results['success_count']} rounds <succeeded>."}

    def export_data(self, analysis):
        return {"success_count": analysis.extra_results["success_count"]}

    def build_tables(self, analysis):
        yield "successes", Table(["successes"], [[analysis.extra_results["success_count"]]])

    def build_context(self, analysis):
        return {"total": analysis.extra_results["success_count"]}


@list_sections.register
def list_extended_sections(process: ExtendedProcess):
    return [*list_sections.dispatch(EdgeProcess)(process), SuccessCountSection(process)]


def test_new_section_appears_in_every_output(tmp_path, monkeypatch):
    environment = html.get_environment()
    templates = jinja2.DictLoader({"success_count.html": "<p>The total is {{ total }}.</p>"})
    monkeypatch.setattr(environment, "loader", jinja2.ChoiceLoader([templates, environment.loader]))
    analysis = mfode.analyze(ExtendedProcess(Game(2, 2)), tmp_path, **SETTINGS)
    total = mfode.simulate(Game(2, 2), 5, 4, rng=1).successes.sum()
    page = ParsedPage(analysis.report)
    for text in (page.text, str(analysis)):
        assert f"{total} rounds <succeeded>." in text and "failures were not counted" in text
    assert f"The total is {total}." in page.text
    assert ["The successes in all", "successes", "", "csv tex"] in page.rows
    assert (tmp_path / "successes.csv").read_text().split() == ["successes", str(total)]
    assert json.loads((tmp_path / "analysis.json").read_text())["success_count"] == total


@pytest.mark.parametrize(
    ("process", "builtin_source"),
    [
        (CustomUrnProcess(Game(2, 2).model), Game(2, 2).model),
        (CustomUrnProcess(Game(2, 2)), Game(2, 2).model),
        (CustomGameProcess(Game(2, 2), "roth-erev:forgetting=0.01"), Game(2, 2)),
        (CustomEdgeProcess(Game(2, 2)), Game(2, 2)),
    ],
    ids=["model", "game as model", "game", "edge"],
)
def test_process_subclass_adds_its_measure(process, builtin_source):
    analysis = mfode.analyze(process, None, **SETTINGS)
    data = analysis.to_dict()
    expected = mfode.analyze(builtin_source, None, rule=process.rule, **SETTINGS).to_dict()
    assert analysis.process is process
    assert "first signal" in html.collect_tables(analysis)["means"].file_text(".csv")
    assert data.pop("simulation") != expected.pop("simulation")
    assert data == expected


def test_printed_python_rebuilds_process_subclass(tmp_path, monkeypatch):
    process = CustomUrnProcess(Game(2, 2).model, "win-stay-lose-randomise")
    analysis = mfode.analyze(process, tmp_path, typed=["2x2"], **SETTINGS)
    blocks = ParsedPage(analysis.report).blocks
    assert "command" not in blocks
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(html, "build_report_files", lambda analysis: {})
    namespace = {"CustomUrnProcess": CustomUrnProcess}
    exec(blocks["python"], namespace)
    assert namespace["analysis"].to_dict() == analysis.to_dict()

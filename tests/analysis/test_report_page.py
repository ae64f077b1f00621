import base64
import csv
import json
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from page_parser import ParsedPage

import mfode
from mfode import Game
from mfode.analysis.report import markup
from mfode.analysis.report.html import build_report_files, collect_tables

SPECIAL_NAMES = ["<b>", "50%_$x$", "=1+1", "naïve"]


@pytest.fixture(scope="module")
def special_names_analysis(tmp_path_factory):
    game = Game(SPECIAL_NAMES, ["<script>", "a&b, {{ 7*7 }}"], prior=[0.4, 0.3, 0.2, 0.1])
    return mfode.analyze(
        game, tmp_path_factory.mktemp("special_names"), rounds=10**6, runs=100, rng=1
    )


def test_page_needs_no_network_or_script(paper_analysis):
    page, directory = ParsedPage(paper_analysis.report), paper_analysis.report.parent
    assert page.count_tags("script") == 0
    assert page.count_tags("math") > 10
    assert page.count_tags("img") == 5
    for tag, attributes in page.tags:
        if tag == "img":
            drawing = base64.b64decode(attributes["src"].removeprefix("data:image/svg+xml;base64,"))
            assert ElementTree.fromstring(drawing).tag.endswith("svg")
        elif tag == "a":
            assert (directory / attributes["href"]).is_file()
        else:
            assert "src" not in attributes
            assert attributes.get("href", "data:").startswith("data:")
    assert "\\" not in page.text


def test_every_file_is_linked_from_page(paper_analysis):
    page, directory = ParsedPage(paper_analysis.report), paper_analysis.report.parent
    linked = {attributes["href"] for tag, attributes in page.tags if tag == "a"}
    assert {path.name for path in directory.iterdir()} - linked == {"report.html", ".mfode-files"}
    assert (directory / "runs.pdf").read_bytes().startswith(b"%PDF")


def test_tables_contain_census_and_counts(paper_analysis):
    page, runs = ParsedPage(paper_analysis.report), paper_analysis.runs
    assert ["perfect signalling", "3", "0", "6", "yes", "−3 (×9)"] in page.rows
    assert ["complete 3×3", "1", "4", "1", "no", "1 (×4), 0 (×4), −1"] in page.rows
    perfect = int((runs.graphs.sum(axis=(1, 2)) == 3).sum())
    starts, system = [row[:3] for row in page.rows], "signalling system: perfect signalling"
    assert [system, f"{perfect:,}", f"{perfect / 2000:.1%}"] in starts
    assert [system, "3", f"{perfect / 2000:.1%}"] in starts
    assert ["unsettled", str((~runs.settled).sum())] in [row[:2] for row in starts]
    assert "numerical evidence, not proof" in page.text
    assert "Theorem 2.3" in page.text


def test_glyph_has_every_edge_and_vertex():
    drawing = ElementTree.fromstring(markup.render_graph([[1, 1, 0], [0, 0, 1]], Game(2, 3)))
    assert len(drawing.findall("polyline")) == 3
    assert len(drawing.findall("rect")) == 5
    assert len(drawing.findall("polygon")) == 1


def test_only_symbols_are_italicised():
    assert markup.render_symbols("An edge's N_i < H/M1") == (
        "An edge’s <i>N</i><sub><i>i</i></sub> &lt; <i>H</i>/<i>M</i><sub>1</sub>"
    )


def test_special_characters_in_names_are_escaped(special_names_analysis):
    page = ParsedPage(special_names_analysis.report)
    directory = special_names_analysis.report.parent
    for name in (*special_names_analysis.game.states, *special_names_analysis.game.signals):
        assert name in page.text
    assert "states =1+1, naïve dropped out" in " ".join(str(special_names_analysis).split())
    source = special_names_analysis.report.read_text(encoding="utf-8")
    assert "<script>" not in source
    assert source.count("<b>") == source.count("</b>")
    with (directory / "limits.csv").open(encoding="utf-8") as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    assert r"50\%\_\$x\$" in (directory / "limits.tex").read_text(encoding="utf-8")


def test_weighted_game_report_omits_paper_theorems(special_names_analysis):
    text = ParsedPage(special_names_analysis.report).text
    assert "Theorem 2.3" not in text
    assert "measured, not proved" in text
    assert "signalling cannot be perfect" in text
    assert "no equilibrium at all off the boundary" in text


def test_printed_python_reproduces_report(special_names_analysis, tmp_path, monkeypatch):
    blocks = ParsedPage(special_names_analysis.report).blocks
    assert "command" not in blocks  # a name holds a comma
    monkeypatch.chdir(tmp_path)
    exec(blocks["python"], {})
    for path in special_names_analysis.report.parent.iterdir():
        assert (tmp_path / "report" / path.name).read_bytes() == path.read_bytes()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_output_compiles(special_names_analysis, tmp_path):
    directory = shutil.copytree(special_names_analysis.report.parent, tmp_path / "copy")
    tables = sorted(path.name for path in directory.glob("*.tex") if path.name != "proofs.tex")
    inputs = "".join(rf"\par\input{{{name}}}" for name in tables)
    proofs = (directory / "proofs.tex").read_text(encoding="utf-8")
    document = proofs.replace(r"\end{document}", inputs + r"\end{document}")
    (directory / "all.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "all.tex"]
    assert len(tables) >= 4
    assert subprocess.run(command, cwd=directory, capture_output=True, timeout=120).returncode == 0


def test_unequal_rewards_can_refute_submartingale(tmp_path):
    game = Game(2, 1, prior=["2/3", "1/3"], reward=[[1], [3]])
    analysis = mfode.analyze(game, tmp_path, rounds=1, runs=1, rng=1)
    text = ParsedPage(analysis.report).text
    assert "it can decrease even in expectation" in text
    assert "(−1/270)" in text
    assert "bounded submartingale" not in text
    assert "No run had settled" in text
    assert not analysis.failed_proofs


def test_failed_identity_is_not_reported_as_proved(paper_analysis):
    proofs = [replace(p, verdict="refuted") if p.id == "(9)" else p for p in paper_analysis.proofs]
    omitted_results = {"sample": None, "flow": None, "basins": None, "connections": None}
    failed_analysis = replace(paper_analysis, proofs=tuple(proofs), **omitted_results)
    page = build_report_files(failed_analysis)["report.html"].decode()
    assert failed_analysis.failed_proofs == ["(9)"]
    assert "The proof of (9) failed" in page
    assert "Lyapunov function." not in page
    assert "is proved" not in " ".join(str(failed_analysis).split())


def test_large_game_report_lists_omissions(tmp_path):
    analysis = mfode.analyze(Game(8, 8), tmp_path, runs=20, rng=1)
    text = ParsedPage(analysis.report).text
    assert "too large for its unstable equilibria to be listed" in text
    assert "The stable equilibria can still be listed" in text
    assert "Of 20 runs of 10⁹ rounds" in text
    data = json.loads((tmp_path / "analysis.json").read_text())
    assert data["equilibria"] is data["connections"] is None
    assert data["stable_graphs"]["labelled"] == mfode.stable_graphs(Game(8, 8)).count


def test_huge_game_report_has_general_proofs(tmp_path):
    analysis = mfode.analyze(Game(500, 500), tmp_path)
    text = ParsedPage(analysis.report).text
    assert "proved for every size" in text
    assert {"simulation", "basins", "equilibria", "stable_graphs"} <= set(analysis.omissions)
    assert "The urn was not simulated" in text
    assert "\\" not in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tables_fit_default_page_width(paper_analysis, special_names_analysis, tmp_path):
    tables = [
        table
        for analysis in (paper_analysis, special_names_analysis)
        for table in collect_tables(analysis).values()
    ]
    tables.append(mfode.equilibria(Game(4, 4)).table(spectra=True))
    body = "\n\n".join(table.to_latex() for table in tables)
    document = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "tables.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "tables.tex"]
    completed = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert completed.returncode == 0 and rb"Overfull \hbox" not in completed.stdout, (
        completed.stdout[-2000:]
    )
    census_table = collect_tables(paper_analysis)["equilibria"]
    assert "Equilibria off the boundary" in census_table.to_latex().split("%")[0]
    assert r"$-3\ ({\times}9)$" in body


def test_terms_are_defined_before_use(paper_analysis, special_names_analysis):
    text = ParsedPage(paper_analysis.report).text
    assert text.index("Skyrms") < text.index("the paper") < text.index("(9)")
    assert text.index("would enter through") < text.index("What is proved")
    assert "5 classes, with 31 families" in text and "eighted" not in text
    order = ["a signalling system, where", "Ignoring the signal would score 33.3%", "Table 1"]
    order += ["The learning curve", "The mean-field ODE is the", "communication potential"]
    assert sorted(order, key=text.index) == order
    assert text.index("mean-field ODE is the") + len("mean-field ") == text.index("ODE")
    weighted = ParsedPage(special_names_analysis.report).text
    assert "weighted efficiency" in weighted and "Weighted information" in weighted
    assert "The mutual information" not in weighted and "Mutual information" not in weighted

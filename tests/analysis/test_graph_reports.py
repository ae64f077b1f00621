"""The reports on networks, populations, shared weights and invention."""

import json
import shlex
from pathlib import Path

import networkx as nx
import pytest
from page_parser import ParsedPage

import mfode
from mfode import Chance, Choice, Game, Model, WeightTable
from mfode.analysis import cost_model
from mfode.analysis.report.figures import RenderedFigure
from mfode.analysis.report.markup import render_display_math
from mfode.analysis.sections.outcomes import _compute_modal_probability
from mfode.cli.app import run
from mfode.networks import make_network_model, make_population_model
from mfode.process import make_process


@pytest.fixture(autouse=True)
def skip_rendering(monkeypatch, tmp_path):
    """Draw each figure, but do not render it, which takes most of a small report's time."""
    placeholder = RenderedFigure({"svg": b"", "pdf": b""}, 1, 1)
    monkeypatch.setattr("mfode.analysis.report.figures._render_figure", lambda ax: placeholder)
    monkeypatch.chdir(tmp_path)


def analyze_page(model, **options):
    analysis = mfode.analyze(model, **{"rounds": 1000, "runs": 10, "rng": 1} | options)
    return analysis, ParsedPage(analysis.report)


def build_inventing_model(capacity):
    state = Chance("state", 2)
    signal = Choice("signal", capacity, sees=[state], invention=1)
    act = Choice("act", 2, sees=[signal])
    return Model([state, signal, act], lambda state, act: state == act)


def test_network_report_puts_runs_beside_stable_graphs():
    graph = nx.relabel_nodes(nx.complete_graph(4), {0: "<script>"})
    analysis, page = analyze_page(make_network_model(graph), rounds=10**8, runs=40)
    settled_graphs = analysis.runs.graphs[analysis.runs.settled]
    matching_count = sum(graph.sum() == 4 for graph in settled_graphs)
    expected_rows = [["2", "3", matching_count], ["1", "4", len(settled_graphs) - matching_count]]
    for stars, graph_count, run_count in expected_rows:
        (row,) = (row for row in page.rows if row[:2] == [stars, graph_count])
        assert float(row[2].removesuffix("%")) == pytest.approx(100 * run_count / 40)
    assert analysis.to_dict()["stable_graphs"]["by_stars"] == {"2": 3, "1": 4}
    assert not analysis.omissions and not analysis.failed_proofs and analysis.has_limit_graphs
    assert "proved for every graph" in page.text and page.count_tags("script") == 0
    assert "signal" not in page.text and "Nash" not in page.text


def test_network_report_under_other_rule_claims_no_limits():
    analysis, page = analyze_page(
        make_network_model(nx.cycle_graph(5)), rule="win-stay-lose-inaction"
    )
    assert {"mean_field", "equilibria"} <= set(analysis.omissions)
    assert "modal graph" in page.text and "limit graph" not in page.text


def test_population_report_is_reproduced_by_its_command_and_its_code(capsys):
    arguments = ["2x2", "--population", "cycle:4", "--shared", "--rounds", "300", "--runs", "5"]
    assert run(["analyze", *arguments, "--seed", "1", "--json"]) == 0
    data, page = json.loads(capsys.readouterr().out), ParsedPage(Path("report/report.html"))
    assert shlex.split(page.blocks["command"]) == ["mfode", "analyze", *arguments, "--seed", "1"]
    assert data["near_equilibrium"] is None and "Nash" not in page.text
    assert [proof["verdict"] for proof in data["proofs"]] == ["proved"] * 3 + ["refuted"]
    assert data["proofs"][-1]["counterexample"] and "variance" not in page.text
    assert {"conventions.svg", "graph.svg", "regions.svg"} <= {
        path.name for path in Path("report").iterdir()
    }
    code = page.blocks["python"].replace("analyze(game", "analyze(game, None")
    exec(code.replace("analysis.json", "report/analysis.json"), scope := {})
    assert scope["analysis"].runs.to_dict()["means"] == data["simulation"]["means"]


def test_shared_table_report_omits_equilibria_and_regrets():
    lexicon, state = WeightTable("lexicon"), Chance("state", 2)
    signal = Choice("signal", 2, sees=[state], weights=lexicon["state", "signal"])
    act = Choice("act", 2, sees=[signal], weights=lexicon["act", "signal"])
    analysis, page = analyze_page(Model([state, signal, act], lambda state, act: state == act))
    assert list(analysis.omissions) == ["equilibria"] and not analysis.failed_proofs
    assert "share one table" in page.text and "Nash" not in page.text + str(analysis)


def test_invention_report_counts_options_and_omits_ode():
    analysis, page = analyze_page(build_inventing_model(40))
    counts = analysis.runs.option_counts["signal"]
    assert f"from {counts.min()} to {counts.max()}" in page.text
    assert "invention adds weights" in analysis.omissions["mean_field"]
    assert Path("report/options.svg").exists()
    with pytest.raises(mfode.LimitError, match="raise the capacity"):
        analyze_page(build_inventing_model(2))


@pytest.mark.parametrize("agent_count", [10, 400, 10_000])
def test_default_rounds_of_population_are_proportional_to_agents(agent_count):
    process = make_process(make_population_model(nx.cycle_graph(agent_count), Game(3, 3)))
    rounds = cost_model.choose_rounds(process)
    assert 1000 <= rounds / agent_count <= 100_000
    assert 4 <= cost_model.choose_run_count(process, rounds) <= 3e8 / rounds


def test_symbol_inside_text_of_formula_is_rendered_without_dollar_signs():
    markup = render_display_math(r"\sigma = \text{the probability of $c$ in $o$}")
    assert "$" not in markup and "<mi>c</mi>" in markup and "<mi>o</mi>" in markup


def test_discarded_draw_is_no_deviation_from_modal_profile():
    # The states 1 and 3 negate the signals of 0 and 2. The state 0 deviates in 1/4 of its rounds.
    sender = [[3, 1, 0], [1e-12, 0, 1], [0, 1, 0], [1e-12, 0, 1]]
    act = [[1, 0, 0, 0], [0, 0, 1, 0]]
    model = mfode.models.negation().with_initial({"sender": sender, "act": act})
    # The urn of the state 0 is used in the states 0 and 1.
    assert _compute_modal_probability(mfode.simulate(model, 0)) == pytest.approx(1 - 2 / 4 / 4)

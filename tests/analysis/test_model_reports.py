import itertools
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import sympy
from page_parser import ParsedPage

import mfode
from mfode import Chance, Choice, Game, Model, models
from mfode.analysis import cost_model
from mfode.analysis.findings import Findings
from mfode.analysis.outcome_groups import group_outcomes
from mfode.analysis.scores import choose_score, compute_baseline_payoff
from mfode.analysis.sections.ode import ModelOdeSection
from mfode.analysis.sections.proofs import ModelProofsSection
from mfode.cli.app import run
from mfode.errors import InputError
from mfode.process import make_process
from mfode.rules import BushMosteller, RothErev

CUSTOM_MODEL_SOURCE = """
from mfode import Chance, Choice, Model
state = Chance("state", ["<b>", "50%_$x$"], [0.7, 0.3])
signal = Choice("signal", 2, sees=[state])
act = Choice("act", [*state.values, "<script>"], sees=[signal])
model = Model([state, signal, act], lambda state, act: 0.75 if act == "<script>" else state == act)
"""


def get_summary_text(analysis):
    return " ".join(str(analysis).split())


def test_model_file_report_is_complete_and_reproducible(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("my model.py").write_text(CUSTOM_MODEL_SOURCE)
    assert run(["analyze", "my model.py", "--rounds", "1e4", "--runs", "30", "--json"]) == 0
    first, page = json.loads(capsys.readouterr().out), ParsedPage(Path("report/report.html"))
    assert not first["omissions"]
    assert first["baseline"]["value"] == pytest.approx(0.75)
    assert [proof["verdict"] for proof in first["proofs"]] == ["proved"] * 4
    assert (page.count_tags("img"), page.count_tags("script")) == (5, 0)
    assert ["1", "0", "3/4"] in page.rows and "<script>" in page.text
    linked = {attributes["href"] for tag, attributes in page.tags if tag == "a"}
    assert {path.name for path in Path("report").iterdir()} ^ linked == {
        "report.html",
        ".mfode-files",
    }

    monkeypatch.setattr("mfode.analysis.report.html.build_report_files", lambda analysis: {})
    monkeypatch.chdir("report")
    scope = {}
    exec(page.blocks["python"].replace("analyze(game", "analyze(game, None"), scope)
    assert scope["analysis"].runs.to_dict()["means"] == first["simulation"]["means"]
    monkeypatch.chdir(tmp_path)
    assert run([*shlex.split(page.blocks["command"])[1:], "--json", "--overwrite"]) == 0
    assert json.loads(capsys.readouterr().out) == first


@pytest.fixture(scope="module")
def costly_analysis():
    return mfode.analyze(models.costly_signal(), None, rounds=1000, runs=20, rng=1)


def test_refuted_lyapunov_claim_with_unequal_payoffs_is_not_failure(costly_analysis):
    model, analysis = models.costly_signal(), costly_analysis
    assert [proof.verdict for proof in analysis.proofs[3:]] == ["refuted"] * 2
    assert not analysis.failed_proofs
    assert "shows that the mean of the payoff of signal can decrease" in get_summary_text(analysis)
    assert "hybrid" in {family.kind for family in analysis.census}
    runs = mfode.simulate(model, 1000, 20, rng=1)
    assert np.array_equal(analysis.runs.expected_payoff, runs.expected_payoff)
    handover_index = analysis.sample.record.rounds.tolist().index(analysis.handover)
    assert (
        np.isclose(
            analysis.flow.H[:, :1], analysis.sample.record.expected_payoff[:, handover_index]
        )
        .any(axis=1)
        .all()
    )


def test_cycling_runs_are_reported_as_snapshot_far_from_equilibrium(costly_analysis):
    analysis = costly_analysis
    text, near = get_summary_text(analysis), analysis.to_dict()["near_equilibrium"]
    assert near["count"] < 3 and "1%" in near["criterion"]
    assert text.index("near a Nash equilibrium") < text.index("Snapshot") < text.index("system")
    assert "best act for it. Of those, none is near an equilibrium." in text


def test_rule_without_mean_field_omits_theory_with_reason(tmp_path):
    rule = "win-stay-lose-randomise"
    analysis = mfode.analyze(Game(2, 2), tmp_path, rule=rule, rounds=100, runs=20, rng=1)
    page = ParsedPage(analysis.report)
    assert set(analysis.omissions) == {"mean_field", "equilibria"}
    assert "no step is small" in page.text and "proved that" not in page.text
    assert "100% of the runs show a signalling system" in get_summary_text(analysis)
    assert "rule=mfode.rules.WinStayLoseRandomise()" in page.blocks["python"]


def test_flow_under_forgetting_starts_from_run_weights(tmp_path):
    rule = RothErev(forgetting=0.01)
    analysis = mfode.analyze(Game(2, 2), tmp_path, rule=rule, rounds=1000, runs=5, rng=1)
    record = ModelOdeSection(analysis.process).select_followed_runs(analysis.sample).record
    handover_index = record.rounds.tolist().index(analysis.handover)
    assert np.allclose(analysis.flow.urns["act"][:, 0], record.urns["act"][:, handover_index])
    assert (tmp_path / "flow.pdf").is_file()
    assert set(analysis.omissions) == {"equilibria"}


def test_large_sender_receiver_game_uses_general_proofs():
    def prove_model(model):
        process, field = make_process(model), mfode.mean_field(model)
        analysis = Findings(process=process, seed=1, rounds=1, mean_field=field)
        return ModelProofsSection(process).prove_statements(analysis), analysis.omissions

    proofs, omissions = prove_model(models.sim_max())
    assert {(proof.verdict, proof.evidence) for proof in proofs} == {("proved", "all sizes")}
    assert not omissions
    proofs, omissions = prove_model(models.two_senders(16, 4))
    assert not proofs
    assert "Nothing was proved" in omissions["proofs"]


def test_free_symbol_raises_before_directory_is_created(tmp_path):
    with pytest.raises(InputError, match="subs"):
        mfode.analyze(models.costly_signal(sympy.Symbol("c")), tmp_path / "report")
    assert not (tmp_path / "report").exists()


def test_baseline_is_best_constant_profile_payoff():
    payoffs = np.random.default_rng(1).integers(1, 9, (3, 2, 2, 3))
    prior, noise = [0.5, 0.25, 0.25], [[0.75, 0.25], [0.5, 0.5]]
    state = Chance("state", 3, prior)
    signal = Choice("signal", 2, sees=[state])
    heard = Chance("heard", 2, noise, sees=[signal])
    means = {
        (j, k): sum(
            prior[i] * noise[j][h] * payoffs[i, j, h, k] for i in range(3) for h in range(2)
        )
        for j, k in itertools.product(range(2), range(3))
    }
    best_act = max(means, key=means.get)[1]
    initial = np.ones((2, 3), int)
    for allowed in (means.values(), [mean for (_, k), mean in means.items() if k != best_act]):
        model = Model([state, signal, heard, Choice("act", 3, [heard], initial)], payoffs)
        assert compute_baseline_payoff(model) == pytest.approx(max(allowed))
        initial[0, best_act] = 0
    game = Game(2, 2, prior=[0.75, 0.25], reward=[[1, 2], [8, 1]])
    assert choose_score(make_process(game)).baseline == compute_baseline_payoff(game.model) == 2
    assert choose_score(make_process(Game(2, 2, prior=[0.75, 0.25]))).baseline == 0.75


def test_rare_limit_graphs_are_grouped_by_component_count():
    game = Game(5, 6, reward=np.random.default_rng(1).integers(1, 9, (5, 6)))
    runs = mfode.simulate(game, 10**6, 60, rng=1)
    outcome_groups = group_outcomes([runs.outcomes()])
    assert outcome_groups.grouped and len(outcome_groups.sources[0]) <= 5
    for outcome in outcome_groups.sources[0]:
        for graph in runs.graphs[outcome.members]:
            meanings = len({column.tobytes() for column in graph.T if column.any()})
            assert outcome.label.endswith(f": {meanings} meanings for 5 states")
            assert outcome.label.startswith("signalling system") == (meanings == 5)


def test_rare_profiles_are_grouped_by_payoff():
    profiles = mfode.simulate(models.sim_max(12, 3), 1000, 60, rng=1).outcomes()
    (groups,) = group_outcomes([profiles]).sources
    assert groups.runs == 60 and len(groups) <= 7 < len(profiles)
    payoffs = {run: float(profile.payoff) for profile in profiles for run in profile.members}
    for group in groups:
        low, high = map(float, group.label.partition("pays ")[2].split(" to "))
        assert all(low - 1e-9 <= payoffs[run] < high for run in group.members)


def test_costly_models_and_rules_default_to_fewer_rounds():
    assert cost_model.choose_rounds(make_process(models.two_senders())) == 10**9
    assert cost_model.choose_rounds(make_process(models.sim_max())) == 10**6
    process = make_process(Game(3, 3), BushMosteller())
    assert cost_model.choose_rounds(process) <= 10**6
    assert cost_model.choose_run_count(process, 10**12) == 0

import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import mfode
from mfode import Game
from mfode.analysis import cost_model
from mfode.analysis.findings import Findings
from mfode.analysis.report.html import build_report_files
from mfode.analysis.sections import boundary
from mfode.analysis.sections.ode import GameOdeSection
from mfode.analysis.sections.proofs import GameProofsSection
from mfode.outcomes import compare
from mfode.process import make_process


def test_paper_game_analysis_has_every_section(paper_analysis):
    analysis = paper_analysis
    census = analysis.census
    assert (census.classes, census.labelled, census.stable_labelled) == (5, 31, 15)
    assert {"(9)", "(13)", "(14)", "(16)"} <= {proof.id for proof in analysis.proofs}
    assert {(proof.verdict, proof.evidence) for proof in analysis.proofs} == {
        ("proved", "this size")
    }
    assert 0.07 < analysis.outcomes.imperfect.share < 0.11
    assert len(analysis.connections.families) == 3
    assert analysis.boundary == ()
    assert not analysis.omissions


def test_runs_match_simulate_and_sample_is_their_prefix(paper_analysis):
    runs = mfode.simulate(Game(3, 3), 10**9, 2000, rng=1, workers=1)
    sample = paper_analysis.sample
    assert np.array_equal(paper_analysis.runs.counts, runs.counts)
    assert np.array_equal(sample.counts, runs.counts[: len(sample)])


def test_flow_starts_from_each_runs_handover_weights(paper_analysis):
    section, flow = GameOdeSection(paper_analysis.process), paper_analysis.flow
    record = section.select_followed_runs(paper_analysis.sample).record
    later = slice(-flow.H.shape[1], None)
    assert np.allclose(flow.rounds, record.rounds[later])
    assert np.allclose(flow.x[:, 0], record.x[:, later][:, 0])
    assert sorted(record.H[:, -1].round()) == [2, 3, 3, 3, 3, 3]


def test_non_uniform_prior_lists_boundary_families():
    analysis = mfode.analyze(Game(2, 2, prior=[0.9, 0.1]), None, rounds=10**6, runs=200, rng=1)
    (pooling,) = analysis.boundary
    assert (pooling.support, pooling.H) == (((1, 1), (0, 0)), Fraction(9, 5))
    assert "1 class can resist every invasion" in " ".join(str(analysis).split())
    assert analysis.report is None


def test_basins_start_from_simulated_weights():
    # Uniform starts would give perfect signalling 68%, whatever the initial weights.
    game = Game(2, 2, prior=[0.9, 0.1], initial=100)
    analysis = mfode.analyze(game, None, runs=200, rng=1)
    assert analysis.outcomes.perfect.count == analysis.basins.perfect.count == 0
    early = mfode.simulate(game, analysis.handover, 200, rng=1)
    assert np.array_equal(analysis.basins.graphs, mfode.ode.basins(game, early.weights).graphs)
    assert analysis.flow.rounds[0, 0] == pytest.approx(analysis.handover)
    origin = f"from the urn after {analysis.handover:,} rounds"
    assert origin in analysis.basins.table().to_latex()
    assert analysis.to_dict()["basins"]["origin"] == origin
    assert "can be invaded" not in " ".join(str(analysis).split())


def test_runs_reaching_invadable_class_are_explained():
    analysis = mfode.analyze(Game(2, 2, prior=[0.6, 0.4]), None, runs=500, rng=1)
    summary = " ".join(str(analysis).split())
    assert "none can resist every invasion" in summary
    assert "Yet some runs converge to 1 class of equilibria" in summary
    assert "concentrates on a single edge" in summary

    # A rare state 2 has the rate w / x_j − H = 0.8 / x_j − 1.2 on signal j.
    example = boundary.find_locked_run(analysis.game, analysis)
    masses = analysis.runs.x[example["run"], 0]
    held = int(example["held"].removeprefix("signal ")) - 1
    rates = 0.8 * masses.sum() / masses - 1.2
    assert (example["rare"], held) == ("state 2", analysis.runs.x[example["run"], 1].argmax())
    assert (-example["loss"], example["gain"]) == pytest.approx((rates[held], rates[1 - held]))

    omitted_results = {
        "sample": None,
        "flow": None,
        "basins": None,
        "connections": None,
        "census": None,
    }
    page = build_report_files(replace(analysis, **omitted_results))["report.html"].decode()
    expected = f"for example, state 2 is concentrated on {example['held']}"
    assert f"In run {example['run']}, {expected}" in page


def test_unused_state_signal_pair_has_separate_explanation():
    game = Game(2, 2, prior=[0.9, 0.1], reward=[[2, 1], [2, 1]])
    family = mfode.equilibria(game, "boundary", stable=True).find([[1, 0], [0, 0]])
    runs = mfode.simulate(game, 10**9, 100, rng=1)
    results = {"boundary": (family,), "runs": runs, "outcomes": runs.outcomes()}
    analysis = Findings(process=runs.process, seed=1, rounds=runs.rounds, **results)
    assert "may never be reinforced" in boundary.describe_invadable_limits(game, analysis)
    assert "concentrates" not in boundary.describe_invadable_limits(game, analysis)
    assert boundary.find_locked_run(analysis.game, analysis) is None


def test_invadable_boundary_family_is_listed_only_if_reached():
    game = Game(2, 2, prior=[0.6, 0.4])
    assert boundary.find_families(game, None, None, {}) == ()
    reached = mfode.ode.basins(game, [[[0.81, 0.09], [0.099, 0.001]]])
    (pooling,) = boundary.find_families(game, None, reached, {})
    assert not pooling.can_resist_invasion


@pytest.mark.parametrize("shape", [(2, 2), (3, 2), (2, 4), (4, 4)])
def test_constant_w_boundary_families_cannot_resist_invasion(shape):
    # The report says so without computing the census.
    families = mfode.equilibria(Game(*shape, reward=2), "boundary")
    assert families
    assert not any(family.can_resist_invasion for family in families)


@pytest.mark.parametrize(
    "game", [Game(2, 2), Game(2, 2, prior=[0.9, 0.1]), Game(2, 2, reward=[[1, 2], [3, 1]])]
)
def test_general_proofs_cover_same_statements_as_fixed_size_proofs(game, monkeypatch):
    analysis = Findings(process=make_process(game), seed=1, rounds=1)
    section = GameProofsSection(analysis.process)
    at_size = section.prove_statements(analysis)
    monkeypatch.setattr(cost_model, "can_prove_game", lambda game: False)
    general = section.prove_statements(analysis)
    assert {proof.id for proof in general} == {proof.id for proof in at_size}
    assert general[0].evidence == "all sizes"
    assert "proofs" in analysis.omissions


def test_each_run_and_start_is_in_exactly_one_row():
    analysis = mfode.analyze(Game(5, 5), None, rounds=10**5, runs=300, rng=2)
    rows = compare(analysis.sources, most=2).rows
    assert sum(row.outcomes[0].count for row in rows) == 300
    assert sum(row.outcomes[1].count for row in rows) == analysis.basins.settled.size
    assert rows[-1].outcomes[0].count == np.count_nonzero(~analysis.runs.settled) > 0
    assert [row.kind and row.kind.H for row in rows] == [5, 4, None, None]
    assert "8 of the" in analysis.omissions["connections"]


def test_game_rejected_by_simulator_keeps_other_sections():
    analysis = mfode.analyze(Game(2, 2, initial=10**20), None, rng=1)
    assert analysis.runs is None
    assert "initial weight" in analysis.omissions["simulation"]
    assert analysis.basins.perfect.share == 1
    assert "starts drawn uniformly" in build_report_files(analysis)["report.html"].decode()
    assert analysis.to_dict()["simulation"] is None


def test_default_run_count_decreases_with_run_cost():
    def choose_run_count(game, rounds=10**9):
        return cost_model.choose_run_count(make_process(game), rounds)

    assert choose_run_count(Game(3, 3)) == 10_000
    assert (
        choose_run_count(Game(3, 3))
        > choose_run_count(Game(8, 8))
        > choose_run_count(Game(40, 40))
        >= 100
    )
    assert choose_run_count(Game(2, 30)) == choose_run_count(Game(30, 2)) >= 1000
    assert choose_run_count(Game(3, 3, initial=10**4)) < 1000
    near_tie = Game(2, 1, prior=[0.51, 0.49])
    assert (
        choose_run_count(Game(2, 1, prior=[0.9, 0.1]))
        > choose_run_count(near_tie)
        > choose_run_count(near_tie, 10**12)
        > 0
    )
    assert choose_run_count(Game(1, 2000)) == choose_run_count(Game(1000, 1000)) == 0


def test_analysis_survives_pickle_round_trip(paper_analysis):
    assert str(pickle.loads(pickle.dumps(paper_analysis))) == str(paper_analysis)

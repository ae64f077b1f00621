"""The mean-field functions, given a process; and the measures that all flows share."""

import pickle
from functools import cached_property

import numpy as np
import pytest
import sympy

import mfode
from mfode import Game, InputError, ode, plots
from mfode.process import EdgeProcess, Measure, UrnProcess, make_process

GAME = Game(2, 2, prior=["3/4", "1/4"], reward=[[1, 2], [3, 1]])
START = np.array([[3.0, 1.0], [1.0, 2.0]])
MODEL_START = {"signal": START, "act": START.T}
TIMES = [0, 1, 2]


class ExtraMeasures:
    @cached_property
    def measures(self):
        return super().measures | {
            "first_act": Measure("first act", lambda state: state.strategies["act"][..., 0, 0]),
            "mass": Measure("mass", lambda state: state.weights["signal"].sum(axis=(-2, -1))),
            "successes": Measure("successes", lambda state: state.arrays["counts"]),
        }


class ExtendedEdgeProcess(ExtraMeasures, EdgeProcess):
    pass


class ExtendedProcess(ExtraMeasures, UrnProcess):
    pass


@pytest.mark.parametrize(
    ("process", "x0"),
    [(ExtendedEdgeProcess(GAME), START), (ExtendedProcess(GAME.model), MODEL_START)],
)
def test_flow_evaluates_and_plots_measures_of_process_subclass(process, x0):
    flow = mfode.flow(process, x0, TIMES)
    assert flow.process is process and flow.game is process.source
    assert flow.measure("first_act")[0] == pytest.approx(3 / 4)
    assert flow.measure("mass")[0] == pytest.approx(7)
    assert flow.measure("mass") == pytest.approx(flow.urns["signal"].sum(axis=(1, 2)))
    ax = plots.flow_curves(flow, "first_act")
    assert ax.get_ylabel() == "first act"
    assert ax.lines[0].get_ydata() == pytest.approx(flow.strategies["act"][:, 0, 0])
    with pytest.raises(InputError, match="'counts' of simulated runs"):
        flow.measure("successes")
    with pytest.raises(InputError, match="this flow has no measure 'cumulative_payoff'"):
        flow.measure("cumulative_payoff")


@pytest.mark.parametrize(
    "make_flow",
    [
        lambda: mfode.flow(GAME, [START, START.T], TIMES),
        lambda: mfode.flow(GAME, [START, START.T], TIMES, "roth-erev:forgetting=0.1"),
        lambda: ode.replicator(GAME, [[1, 2, 3, 4]] * 2, [[4, 1, 1, 2], [1, 2, 3, 4]], TIMES),
    ],
)
def test_measures_of_game_flows_match_definitions(make_flow, monkeypatch):
    monkeypatch.setattr("mfode.ode.flow_base._ENTRIES_PER_BLOCK", 16)  # blocks of 4 and 2 points
    flow = make_flow()
    law = GAME.prior_array[:, None] * flow.strategies["signal"]
    successes = law * flow.strategies["act"].mT
    product = GAME.prior_array[:, None] * law.sum(axis=-2, keepdims=True)
    assert flow.expected_success == pytest.approx(successes.sum(axis=(-2, -1)))
    assert flow.expected_payoff == pytest.approx((GAME.reward_array * successes).sum(axis=(-2, -1)))
    bits = (law * np.log2(law / product)).sum(axis=(-2, -1))
    assert flow.measure("mutual_information") == pytest.approx(bits)


def test_edge_flow_measures_are_finite_after_weights_overflow():
    flow = mfode.flow(Game(2, 2), [[3, 0], [1, 3]], [1000])
    assert flow.urns["signal"][0].tolist() == [[np.inf, 0], [0, np.inf]]
    assert [*flow.H, *flow.expected_success] == pytest.approx([2, 1])
    assert pickle.loads(pickle.dumps(flow)).measure("expected_payoff") == pytest.approx([1])


def test_model_flow_has_no_success():
    assert not hasattr(mfode.flow(GAME.model, times=[0]), "expected_success")


def test_plot_marks_maximum_of_payoff_for_h_under_another_rule():
    flow = mfode.flow(Game(2, 2), START, TIMES, "bush-mosteller")
    assert flow.measures["H"].maximum == 1
    assert flow.plot(measure="H").get_ylim()[1] < 1.5


def test_run_curves_rejects_h_of_model_flow_beside_game_runs():
    runs = mfode.simulate(GAME, 100, 2, rng=1, record="log")
    with pytest.raises(InputError, match="define H differently"):
        plots.run_curves(runs, flow=mfode.flow(GAME.model, rounds=[1, 10, 100]))


def test_mean_field_functions_use_rule_of_process():
    game, rule = Game(2, 2), "bush-mosteller"
    process = make_process(game, rule)
    field = mfode.mean_field(process)
    assert field.F == mfode.mean_field(game, rule).F
    assert repr(mfode.flow(process, START, TIMES)) == repr(mfode.flow(game, START, TIMES, rule))
    basins = ode.basins(process, 5, rng=1)
    assert basins.process is process and repr(basins) == repr(ode.basins(game, 5, rule, rng=1))
    check = mfode.check_lyapunov(process, field.H)
    assert check.game is game and f"under the rule {process.rule}" in check.proof.statement
    assert repr(mfode.find_lyapunov(process, [field.H])) == repr(
        mfode.find_lyapunov(game, [field.H], rule)
    )


@pytest.mark.parametrize("function", [mfode.verify, ode.connections])
def test_functions_for_papers_rule_reject_another_rule(function):
    with pytest.raises(InputError, match=r"paper's rule.* not .*softmax"):
        function(make_process(Game(2, 2), "softmax"))


@pytest.mark.parametrize(("source", "claim"), [(GAME, "Proposition 4.1"), (GAME.model, "Rate")])
def test_verify_accepts_process(source, claim):
    assert mfode.verify(make_process(source), claims=claim) == mfode.verify(source, claims=claim)


def test_edge_field_has_strategies_and_payoffs():
    field = mfode.mean_field(GAME)
    x = field.x
    assert field.variables == (x[0, 0], x[0, 1], x[1, 0], x[1, 1])
    assert field.strategies["act"][1, 0] == x[0, 1] / (x[0, 1] + x[1, 1])
    assert sympy.cancel(2 * field.payoffs["act"] - field.H) == 0

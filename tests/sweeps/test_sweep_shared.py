"""Sweeps of models with shared tables or invention, and of networks and populations."""

import json
from functools import cached_property, partial

import networkx as nx
import numpy as np
import pytest
import sympy

from mfode import Chance, Choice, Game, InputError, Model, WeightTable, simulate, sweep
from mfode.cli.app import run
from mfode.models import sender_receiver
from mfode.networks import make_network_model, make_population_model
from mfode.process import UrnProcess
from mfode.sweeps import sweep_table
from tests.equilibrium.general.shared_models import (
    make_inventing_model,
    make_lexicon_model,
    make_negation_model,
)

SETTINGS = {"rounds": [30, 300], "runs": 12, "rng": 1}


def test_invention_weight_is_swept_and_options_are_counted():
    make_model = partial(make_inventing_model, 3, 60)
    result = sweep(make_model, parameters={"invention": [0.1, 2]}, **SETTINGS)
    counts = result.option_count_of_signal.sel(rounds=300).values.ravel()
    expected = [
        simulate(make_model(invention), 300, 12, rng=1).option_counts["signal"].mean()
        for invention in (0.1, 2)
    ]
    assert counts == pytest.approx(expected)
    assert counts[0] < counts[1]


def test_initial_weights_are_swept_by_table():
    table = [[5, 1, 1], [1, 5, 1]]
    result = sweep(
        make_lexicon_model(2, 3), initial=[2, {"lexicon": 3}, {"lexicon": table}], **SETTINGS
    )
    assert result.initial.values.tolist() == ["2", "lexicon=3", "lexicon=[[5, 1, 1], [1, 5, 1]]"]
    for initial, payoff in zip(
        [2, 3, table], result.expected_payoff.values[0, :, 0, -1], strict=True
    ):
        runs = simulate(make_lexicon_model(2, 3, initial=initial), 300, 12, rng=1, record=[30, 300])
        assert payoff == pytest.approx(runs.expected_payoff.mean())
    with pytest.raises(InputError, match="no weight table 'signal', only lexicon"):
        sweep(make_lexicon_model(2, 3), initial={"signal": 2}, **SETTINGS)
    with pytest.raises(InputError, match="must be positive, not 0"):
        sweep(make_lexicon_model(2, 3), initial={"lexicon": 0}, **SETTINGS)


def test_network_shares_match_outcomes_of_runs():
    def make_cycle(size):
        return make_network_model(nx.cycle_graph(size))

    result = sweep(
        make_cycle,
        parameters={"size": [5, 6]},
        initial={"links": 0.5},
        rules=[None, "roth-erev:forgetting=0.1"],
        **SETTINGS | {"rounds": 3000},
    ).squeeze()
    model = make_network_model(nx.cycle_graph(6), initial=0.5)
    outcomes = simulate(model, 3000, 12, rng=1).outcomes()
    cell = result.sel(model_size=6, rule="roth-erev")
    for name in ("perfect", "imperfect", "unsettled"):
        estimate = [cell[name + suffix].item() for suffix in ("", "_low", "_high")]
        assert estimate == pytest.approx(getattr(outcomes, name).estimate)
    assert 0 < cell.perfect < 1
    assert result.perfect.sel(model_size=5, rule="roth-erev") == 0
    assert np.isnan(result.perfect.isel(rule=1)).all()
    assert "is a perfect matching" in result.perfect.attrs["criterion"]
    assert "judged_by" not in result.attrs


def test_population_shares_match_outcomes_of_runs():
    def make_ring(agents):
        return make_population_model(nx.cycle_graph(agents), Game(2, 2), shared=True)

    result = sweep(make_ring, parameters={"agents": [3, 6]}, threshold=0.8, **SETTINGS)
    runs, cell = simulate(make_ring(6), 300, 12, rng=1), result.sel(agents=6, rounds=300).squeeze()
    outcomes = runs.outcomes()
    assert 0 < cell.all_edges_perfect == outcomes.perfect.share < 1
    assert cell.one_convention == pytest.approx(
        sum(outcome.share for outcome in outcomes if outcome.label.startswith("one convention"))
    )
    assert cell.failure == pytest.approx((runs.expected_payoff <= 0.8).mean())
    assert "not a limit: failure, one_convention" in str(sweep_table(result))


def test_command_takes_initial_weights_by_table(capsys):
    initials = ["--initial", "signal=10,act=[1,2;2,1]", "--initial", "1"]
    settings = ["--payoff", "1,0;0,1", "--rounds", "30", "--runs", "12", "--seed", "1", "--json"]
    assert run(["sweep", "2x2", *initials, *settings]) == 0
    row = json.loads(capsys.readouterr().out)["rows"][0]
    model = sender_receiver(np.eye(2), 2).with_initial({"signal": 10, "act": [[1, 2], [2, 1]]})
    assert row["initial"] == "signal=10, act=[[1, 2], [2, 1]]"
    expected = simulate(model, 30, 12, rng=1).expected_payoff.mean()
    assert row["expected_payoff"] == pytest.approx(expected)


def make_square_model(subscripts):
    table, state = WeightTable("table"), Chance("state", 2)
    signal = Choice("signal", 2, [state], weights=table["state", "signal"])
    act = Choice("act", 2, [signal], weights=table[subscripts])
    return Model([state, signal, act], lambda state, act: state == act, "square game")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (make_square_model(("act", "signal")), make_square_model(("signal", "act"))),
        (make_inventing_model(2, 40, 1), make_inventing_model(2, 40, 2)),
    ],
)
def test_checkpoint_distinguishes_subscripts_and_invention(first, second, tmp_path):
    expected = sweep(first, out=tmp_path / "sweep.csv", **SETTINGS)
    assert sweep(first, out=tmp_path / "sweep.csv", **SETTINGS).equals(expected)
    with pytest.raises(InputError, match="fingerprint of what is played"):
        sweep(second, out=tmp_path / "sweep.csv", **SETTINGS)


def test_subclass_of_process_is_swept_with_part_of_axis():
    class ScoredProcess(UrnProcess):
        @cached_property
        def measures(self):
            return super().measures | {"score": super().measures["expected_payoff"]}

    result = sweep(ScoredProcess(make_negation_model(2)), **SETTINGS)
    assert result.score.values.tolist() == result.expected_payoff.values.tolist()


def test_symbol_is_accepted_as_key_of_parameters():
    reward = sympy.Symbol("r")
    model = make_network_model(nx.Graph([(0, 1, {"weight": reward})]))
    result = sweep(model, parameters={reward: [1, 3]}, rounds=1, runs=2, rng=1)
    assert result.expected_payoff.values.ravel().tolist() == pytest.approx([1, 3])
    with pytest.raises(InputError, match="same name"):
        sweep(model, parameters={reward: [1], "r": [2]})

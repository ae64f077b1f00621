"""The settings and measures that a sweep reports, and its rejection of invalid requests."""

import pytest

from mfode import LimitError, plots, sweep
from mfode.base.runtime import progress
from mfode.cli.app import run
from mfode.cli.round_lists import split_rounds
from mfode.sweeps import long_table, sweep_table


def test_reward_appears_in_tables_and_figures():
    result = sweep(2, reward=[[1, 1], [5, 5]], rounds=[10, 100], runs=5, rng=1)
    assert "reward (1 1; 5 5)" in sweep_table(result.sel(rounds=10)).caption
    row = long_table(result).records()[0]
    assert (row["reward"], row["judged_by"]) == ("1 1; 5 5", "expected_success")
    with plots.off_screen(), plots.collect_notes() as notes:
        plots.sweep_curves(result)
        plots.sweep_heat_map(result)
    assert ["reward (1 1; 5 5)" in note for note in notes] == [True, True]


def test_table_names_measure_in_columns_and_games_in_thresholds():
    table = sweep_table(sweep([3, 4], rounds=[1, 100], runs=1, rng=1, measures="failure"))
    assert table.columns == ["size", "failure, 1 round", "failure, 100 rounds"]
    assert "(0.833333 at 3×3; 0.875 at 4×4)" in table.caption
    assert table.caption.startswith("1 run of")
    result = sweep(2, priors=[[0.9, 0.1], "uniform"], initial=[1, 2], rounds=1, runs=1)
    assert "(0.95 at prior 9/10, 1/10; 0.75 at the uniform prior)" in result.pooling.criterion


@pytest.mark.parametrize("text", ["1,000,000", "1,500", "1e3,10,000", "1,500,2,250", "10 1,500"])
def test_rounds_with_ambiguous_commas_are_rejected(capsys, text):
    assert run(["sweep", "3", "--rounds", text]) == 2
    assert "one number as 1e6" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["100, 500", "1e2,5e2", "10,100,1000", "1000,100", "10^3,10^6"])
def test_unambiguous_round_lists_are_split(text):
    assert split_rounds(text, "--rounds") == text.replace(" ", "").split(",")


def test_stepped_round_limit_applies_to_total_of_cells():
    with pytest.raises(LimitError, match="softmax cannot leap"):
        sweep([2, 3], rules=[None, "softmax"], rounds=1e11, runs=600)


def test_progress_log_shows_remaining_time(monkeypatch, capsys):
    clock = iter([0, 20, 3600, 3610])
    with monkeypatch.context() as patch:
        patch.setattr(progress.time, "monotonic", lambda: next(clock))
        with progress.show_progress_bar("Sweeping", 1000) as set_done:
            for amount in (0, 4, 990):
                set_done(amount)
    assert capsys.readouterr().err.splitlines() == [
        "Sweeping: 0%, time left not known yet",
        "Sweeping: 0.40%, about 10 days left",
        "Sweeping: 99%, about 36 s left",
    ]

"""Exit codes and messages for invalid input, and for a closed output pipe."""

import shlex
import subprocess
import sys

import pytest

from mfode.cli.app import run


@pytest.mark.parametrize("command", ["analyze", "verify", "equilibria", "simulate"])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("0x3", "states must be at least 1, not 0"),
        ("3x", "such as 3x3"),
        ("99999x3", "at most 2,000"),
        ("3x3 --initial -1", "initial weight must be positive"),
        ("2x2 --reward '1,2;-3,4'", "row 2, column 1 must be positive"),
        ("2x2 --reward 1,5", "a decimal needs a point"),
        ("2x2 --initial 0,5", "a decimal needs a point"),
        ("2x2 --reward '1,05;2,05'", "write decimals with a point"),
        ("2x3 --reward '1,5 2;2 1,5'", "write decimals with a point"),
        ("2x2 --prior '0,9;0,1'", "write decimals with a point"),
        ("2x2 --reward missing.csv", "nor a file"),
        ("3x3 --prior 0.5,0.5", "each of 3 states, not 2"),
        ("2x2 --prior 0.9,0.2", "sums to 1.1"),
        ("2x2 --states a,b,c", "needs 2 names"),
        ("2x2 --prior 0.9 0.1", "with commas"),
        ("2x2 --colour red", "--colour"),
    ],
)
def test_invalid_game_prints_one_line_error(
    command, arguments, cause, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert run([command, *shlex.split(arguments), "--json"]) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and len(printed.err.splitlines()) == 1 and cause in printed.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["analyze", "simulate", "sweep"])
def test_non_integer_round_count_is_rejected(command, capsys):
    assert run([command, "3x3", "--rounds", "2.5"]) == 2
    assert "an integer, not 2.5" in capsys.readouterr().err


def test_reward_file_is_matched_by_name(tmp_path, capsys):
    (tmp_path / "a.csv").write_text(",high,low\nsnake,3,4\nhawk,1,2\n")
    game = ["equilibria", "2x2", "--states", "hawk,snake", "--signals", "low,high", "--reward"]
    assert run([*game, str(tmp_path / "a.csv")]) == 0
    assert "[2 1; 4 3]" in capsys.readouterr().out


@pytest.mark.parametrize(
    "matrix_text", ["1/2,2;3,4;", "50% 2\n3 4\n", "[[0.5 2]\n [3 4]]", "[[0.5, 2], [3, 4]]"]
)
def test_matrix_option_is_parsed_in_each_notation(matrix_text, capsys):
    assert run(["equilibria", "2x2", "--reward", matrix_text]) == 0
    assert "[1/2 2; 3 4]" in capsys.readouterr().out


@pytest.mark.parametrize("option", ["--initial=1,05", "--parameter=forgetting=0,01"])
def test_decimal_comma_in_sweep_is_rejected(option, capsys):
    assert run(["sweep", "2x2", option]) == 2
    assert "write decimals with a point" in capsys.readouterr().err


def test_closed_pipe_exits_141_without_error_output():
    command = [sys.executable, "-m", "mfode", "equilibria", "6x6", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_user_file_objects_are_finalised_at_exit(tmp_path):
    (tmp_path / "user_model.py").write_text(
        "import mfode, os\n"
        "class Log:\n"
        "    def __del__(self, write=os.write):\n"
        "        write(2, b'closed')\n"
        "log = Log()\n"
        "model = mfode.Game(1, 2).model\n"
        "mfode.kept = log.itself = log\n"
    )
    command = [sys.executable, "-m", "mfode", "equilibria", str(tmp_path / "user_model.py")]
    assert subprocess.run(command, check=True, capture_output=True).stderr == b"closed"

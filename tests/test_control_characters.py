"""Escaping of control characters in user-supplied text, before it reaches the terminal."""

import io
import sys
from pathlib import Path

import pytest

import mfode
from mfode.base.runtime import progress
from mfode.base.table import Table
from mfode.cli.app import run
from mfode.cli.output import ControlFilter, PipeGuard

# It sets the window's title, and clears the screen in two ways.
NAME = "a\x1b]0;title\x07\x1b[2J\x9b2J"
ESCAPED_NAME = r"a\x1b]0;title\x07\x1b[2J\x9b2J"
LOG = f'pair,state,signal,act\n"{NAME}",x,u,x\n"{NAME}",y,v,y\nb,x,u,x\nb,y,v,y\n'


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


def check_escaped(text):
    assert ESCAPED_NAME in text and text.replace("\n", "").isprintable()


@pytest.fixture
def log_path(tmp_path):
    (tmp_path / "log.csv").write_text(LOG, encoding="utf-8")
    return tmp_path / "log.csv"


def test_results_escape_names(log_path):
    outcomes = mfode.outcomes.observed_play(
        log_path, mfode.Game(["x", "y"], ["u", "v"]), each="pair"
    )
    model = mfode.Game(2, 2).model
    named_model = mfode.Model(model.moves, model.payoff, NAME)
    table = Table([NAME], [[NAME], ["b"]], NAME)
    for result in (outcomes.by_trial(), table, named_model, mfode.mean_field(named_model)):
        check_escaped(str(result))
        check_escaped(repr(result))
    assert set(map(len, str(table).splitlines()[:-1])) == {len(ESCAPED_NAME)}
    assert table.records()[0] == {NAME: NAME}


def test_errors_escape_names():
    with pytest.raises(mfode.InputError) as raised:
        mfode.load(f"{NAME}.nc")
    check_escaped(str(raised.value))


def test_commands_escape_names(log_path, capsys):
    assert run(["classify", str(log_path), "--each", "pair"]) == 0
    check_escaped(capsys.readouterr().out)
    script_path = Path(log_path.parent, "model.py")
    script_path.write_text(f"print({NAME!r})\nraise OSError({NAME!r})", encoding="utf-8")
    assert run(["equilibria", str(script_path)]) == 2
    for text in capsys.readouterr():
        check_escaped(text)


def test_progress_bar_escape_sequences_are_preserved(monkeypatch):
    terminal = FakeTerminal()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", ControlFilter(PipeGuard(terminal)))
    monkeypatch.setattr(progress, "_DISPLAY_DELAY_SECONDS", 0)
    with progress.show_progress_bar("Working", 2) as set_done:
        set_done(1)
    assert "\x1b[" in terminal.getvalue() and r"\x1b" not in terminal.getvalue()

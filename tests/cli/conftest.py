from typing import NamedTuple

import pytest

from mfode.cli.app import run


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda command_line: CommandResult(run(command_line.split()), *capsys.readouterr())

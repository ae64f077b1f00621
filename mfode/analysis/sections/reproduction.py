"""The section with the shell command, and the Python code, that reproduce a report."""

import shlex
from collections.abc import Sequence
from functools import singledispatch
from pathlib import Path
from typing import Any

from mfode.analysis.findings import Findings
from mfode.analysis.output_directory import DATA_FILE
from mfode.analysis.section import Section
from mfode.base.files.private_paths import find_absolute_paths, omit_directories
from mfode.base.formatting import format_count
from mfode.model.game import Game
from mfode.process import EdgeProcess, GameProcess, UrnProcess
from mfode.process.factory import is_built_in_process
from mfode.rules.registry import RULES

_MAX_GAME_REPR_LENGTH = 600


class ReproductionSection(Section):
    """The command as it was typed, the same in Python, and the list of the report's files."""

    template = "reproduction.html"

    def list_source_arguments(self, analysis: Findings) -> list[str]:
        """Return the arguments that name the source and the rule, or none if a shell cannot."""
        return remove_directories(analysis.typed)

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        return {
            "command_line": self._format_command(analysis),
            "python_code": self._format_python(analysis),
        }

    def _format_command(self, analysis: Findings) -> str | None:
        arguments = self.list_source_arguments(analysis)
        if not arguments or not is_built_in_process(self.process):
            return None
        options = {
            "rounds": _format_count_literal(analysis.rounds, "1e"),
            "runs": None if analysis.runs is None else len(analysis.runs),
            "seed": analysis.seed,
        }
        return shlex.join(["mfode", "analyze", *arguments, *format_options(options)])

    def _format_python(self, analysis: Findings) -> str:
        lines, rule = _format_source_code(self.process), analysis.rule
        arguments = ["game"]
        if type(rule) not in RULES.values():
            lines.append(f"# Define or import your rule {type(rule).__name__} here.")
            arguments.append(f"rule={rule!r}")
        elif not rule.is_papers:
            arguments.append(f"rule=mfode.rules.{rule!r}")
        if not is_built_in_process(self.process):
            class_name = type(self.process).__name__
            lines.append(f"# Define or import your process {class_name} here.")
            arguments = [f"{class_name}({', '.join(arguments)})"]
        arguments.append(f"rounds={_format_count_literal(analysis.rounds, '10**')}")
        if analysis.runs is not None:
            arguments.append(f"runs={len(analysis.runs)}")
        arguments.append(f"rng={analysis.seed}")
        return "\n".join([*lines, f"analysis = mfode.analyze({', '.join(arguments)})"])


class GameReproductionSection(ReproductionSection):
    """The same for the paper's game, whose command is derived from its parameters."""

    process: EdgeProcess

    def list_source_arguments(self, analysis: Findings) -> list[str]:
        game = self.process.source
        names = (*game.states, *game.signals)
        if len(repr(game)) > _MAX_GAME_REPR_LENGTH:
            return []
        if any("," in name or name != name.strip() for name in names):
            return []
        defaults = Game(*game.shape).to_dict()
        options = {
            name: _format_option_value(value)
            for name, value in game.to_dict().items()
            if value != defaults[name]
        }
        return ["{}x{}".format(*game.shape), *format_options(options)]


def format_options(options: dict[str, Any]) -> list[str]:
    """Return the command-line arguments that set those `options` that are not None or False."""
    arguments = []
    for name, value in options.items():
        flag, text = "--" + name.replace("_", "-"), str(value)
        if isinstance(value, bool):
            arguments += [flag] * value
        elif value is not None:
            arguments += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return arguments


def remove_directories(arguments: Sequence[str]) -> list[str]:
    """Return `arguments` without absolute paths, or none if two files would then have one name."""
    remainder = "\n".join(arguments)
    paths = find_absolute_paths(remainder)
    for path in paths:
        remainder = remainder.replace(path, "")
    names = {Path(path).name for path in paths}
    is_ambiguous = len(names) < len(paths) or any(name in remainder for name in names)
    return [] if is_ambiguous else list(map(omit_directories, arguments))


@singledispatch
def _format_source_code(process: UrnProcess) -> list[str]:
    """Return lines of Python that define ``game``."""
    return _format_loading_code("Model", process.source_key)


@_format_source_code.register
def _format_game_code(process: GameProcess) -> list[str]:
    if len(code := repr(process.source)) > _MAX_GAME_REPR_LENGTH:
        return _format_loading_code("Game", process.source_key)
    return ["import mfode", f"game = mfode.{code}"]


def _format_loading_code(class_name: str, key: str) -> list[str]:
    return [
        "import json, pathlib, mfode",
        f'data = json.loads(pathlib.Path("{DATA_FILE}").read_text())',
        f'game = mfode.{class_name}.from_dict(data["{key}"])',
    ]


def _format_option_value(value: str | list) -> str:
    if isinstance(value, str):
        return value
    return ("," if isinstance(value[0], str) else ";").join(map(_format_option_value, value))


def _format_count_literal(count: int, power_prefix: str) -> str:
    return str(count) if format_count(count).isascii() else f"{power_prefix}{len(str(count)) - 1}"

"""Every example in the README, the manual and the docstrings is run, and its output compared."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import matplotlib
import pytest

import mfode
from mfode.cli.app import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("**/*.md"))]
SOURCES = sorted((ROOT / "mfode").glob("**/*.py"))
CODE_BLOCK_PATTERN = re.compile(r"^```(pycon|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield
    importlib.import_module("matplotlib.pyplot").close("all")


def run_python(text, namespace):
    example = doctest.DocTestParser().get_doctest(text, {}, "the example", None, 0)
    example.globs = namespace
    report = []
    doctest.DocTestRunner(verbose=False, optionflags=DOCTEST_FLAGS).run(
        example, out=report.append, clear_globs=False
    )
    assert not report, "".join(report)


def run_commands(text, capsys):
    for entry in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        line, _, expected_output = entry.partition("\n")
        program, *arguments = shlex.split(line, comments=True)
        assert program == "mfode", f"put {line!r} in a bash block, which is not run"
        assert expected_output.replace("...", "").strip(), f"show what {line!r} prints"
        exit_code = run(arguments)
        printed = capsys.readouterr()
        # After a success, standard error holds only progress, which depends on the machine.
        output = printed.out + (printed.err if exit_code else "")
        matches = doctest.OutputChecker().check_output(expected_output, output, DOCTEST_FLAGS)
        assert matches, f"{line} printed:\n{printed.out}{printed.err}"
        assert exit_code == 0 or printed.err.strip() in expected_output, printed.err


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if CODE_BLOCK_PATTERN.search(page.read_text("utf-8"))],
    ids=lambda p: p.stem,
)
def test_page_examples_match_output(page, capsys):
    namespace = {"__name__": "__main__"}
    for language, text in CODE_BLOCK_PATTERN.findall(page.read_text("utf-8")):
        if language == "pycon":
            run_python(text, namespace)
        else:
            run_commands(text, capsys)


@pytest.mark.parametrize(
    "name",
    [
        ".".join(source.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for source in SOURCES
        if ">>> " in source.read_text("utf-8")
    ],
)
def test_docstring_examples_match_output(name):
    module = importlib.import_module(name)
    result = doctest.testmod(
        module, extraglobs={"mfode": mfode}, verbose=False, optionflags=DOCTEST_FLAGS
    )
    assert result.attempted and not result.failed


def test_published_result_tables_match_command_output():
    text = (ROOT / "docs" / "published.md").read_text("utf-8")
    printed = re.findall(r"0\.\d+", "".join(block for _, block in CODE_BLOCK_PATTERN.findall(text)))
    quoted = re.findall(r"(0\.\d+) \((0\.\d+), (0\.\d+)\)", CODE_BLOCK_PATTERN.sub("", text))
    assert quoted and set(quoted) <= set(zip(printed, printed[1:], printed[2:], strict=False))


def test_incorrect_example_fails(capsys):
    with pytest.raises(AssertionError):
        run_python(">>> 1 + 1\n3\n", {})
    with pytest.raises(AssertionError):
        run_commands("$ mfode equilibria 2x2 --count\nnine classes\n", capsys)


@pytest.mark.parametrize("expected_output", ["", "...\n"])
def test_command_example_without_output_fails(expected_output, capsys):
    with pytest.raises(AssertionError, match="show what"):
        run_commands(f"$ mfode equilibria 2x2 --count\n{expected_output}", capsys)

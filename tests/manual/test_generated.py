"""The notebook and the reference pages match their sources, and the notebook runs cleanly."""

import json
import re
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import pytest
from matplotlib import pyplot

import mfode
from docs import make_notebook, make_reference
from mfode.base.runtime import progress

DOCS = Path(__file__).parents[2] / "docs"


def test_saved_notebook_matches_tutorial():
    saved = json.loads((DOCS / "tutorial.ipynb").read_text("utf-8"))
    assert saved == make_notebook.build_notebook(), "run python docs/make_notebook.py"


def run_cells(sources):
    """Run and draw as a notebook does, with every warning an error."""
    matplotlib.use("agg")
    namespace = {"__name__": "__main__"}
    with warnings.catch_warnings(action="error"):
        for source in sources:
            try:
                exec(source, namespace)
                for number in pyplot.get_fignums():
                    pyplot.figure(number).canvas.draw()
            finally:
                pyplot.close("all")


def test_notebook_runs_without_warnings(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    cells = make_notebook.build_notebook()["cells"]
    run_cells(cell["source"] for cell in cells if cell["cell_type"] == "code")
    assert not caplog.records
    assert (tmp_path / "outcomes.pdf").exists()


def test_notebook_progress_displays_one_line_without_warnings(monkeypatch, capsys):
    displayed = []

    def display(data, **options):
        displayed.append(data["text/plain"])
        return SimpleNamespace(update=display)

    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=iter([0, 10]).__next__))
    with warnings.catch_warnings(action="error"), progress.show_progress_bar("Runs", 4) as set_done:
        set_done(1)
    assert displayed == ["", "Runs: 25%, about 30 s left", ""]
    assert capsys.readouterr() == ("", "")


def test_warning_in_cell_raises():
    with pytest.raises(RuntimeWarning):
        run_cells(["import numpy", "numpy.log(0)"])


def test_reference_pages_match_docstrings():
    stale = [
        path.name
        for path, text in make_reference.render_pages().items()
        if path.read_text("utf-8") != text
    ]
    assert not stale, "run python docs/make_reference.py"


def test_reference_lists_every_top_level_name():
    listed = set(re.findall(r"^### `mfode\.(\w+)`", make_reference.render_api_page(), re.MULTILINE))
    assert listed == {name for name in mfode.__all__ if callable(getattr(mfode, name))}

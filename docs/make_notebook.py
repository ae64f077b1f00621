"""A script that writes ``tutorial.ipynb`` from ``tutorial.md``, the tutorial's only source."""

import doctest
import json
import re
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).parent


def build_notebook():
    """Return the tutorial as a notebook without outputs or images, since its cells plot."""
    text = re.sub(
        r"^!\[.*\n", "", (DOCS_DIRECTORY / "tutorial.md").read_text("utf-8"), flags=re.MULTILINE
    )
    cells = []
    for index, part in enumerate(re.split(r"^```pycon\n(.*?)^```", text, flags=re.M | re.S)):
        if index % 2:
            code = {"cell_type": "code", "execution_count": None, "outputs": []}
            cells += [code | {"source": source} for source in split_code_cells(part)]
        elif part.strip():
            cells.append({"cell_type": "markdown", "source": part.strip()})
    return {
        "cells": [cell | {"id": f"cell-{n}", "metadata": {}} for n, cell in enumerate(cells, 1)],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def split_code_cells(session):
    """Yield cells that end at each output, since a notebook shows only a cell's last value."""
    source = ""
    for example in doctest.DocTestParser().get_examples(session):
        source += example.source
        if example.want:
            yield source.strip()
            source = ""
    if source:
        yield source.strip()


if __name__ == "__main__":
    document = json.dumps(build_notebook(), indent=1, ensure_ascii=False)
    (DOCS_DIRECTORY / "tutorial.ipynb").write_text(document + "\n", encoding="utf-8")

"""Compilation of exported LaTeX with any name, and the fit of its tables on the page."""

import re
import shutil
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import sympy

import mfode
from mfode import Game, plots
from mfode.base.escaping import SUBSCRIPTS, SUPERSCRIPTS
from mfode.base.latex import PACKAGE_FREE_CHARACTER, encode_unicode, escape_latex, format_math
from mfode.base.table import Table

ARTICLE = r"\documentclass{article}\usepackage{tikz}\begin{document}%s\end{document}"
PLAIN_ARTICLE = r"\documentclass{article}\begin{document}%s\end{document}"
NAMES = ["s₁₂", "θ", "Ærø", "straße"]


@pytest.fixture
def read_pdf(tmp_path):
    """Return a function that extracts the text of the document that `pdflatex` compiled."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    command = ["pdftotext", "-layout", tmp_path / "document.pdf", "-"]
    return lambda: subprocess.check_output(command, encoding="utf-8")


def export_latex(names):
    picture = plots.tikz(np.eye(len(names)), Game(names, len(names)))
    return [Table(["name"], [[name] for name in names]).to_latex(), picture]


def test_every_package_free_character_compiles(pdflatex):
    characters = PACKAGE_FREE_CHARACTER.findall("".join(map(chr, range(0x3000))))
    lines = [escape_latex(f"a{c}a") for c in (*characters, *SUBSCRIPTS, *SUPERSCRIPTS)]
    assert len(lines) > 400 and all(map(str.isascii, lines))
    body = "\n\n".join([r"\tracingonline=1", *lines])
    assert "Missing character" not in pdflatex(PLAIN_ARTICLE % body)


def test_unicode_names_compile_to_extractable_text(pdflatex, read_pdf):
    pdflatex(ARTICLE % "\n".join(export_latex(NAMES)))
    pdf_text = read_pdf()
    for name in NAMES:
        assert "".join(pdf_text.split()).count(unicodedata.normalize("NFKC", name)) == 2


def test_characters_that_need_a_package_are_listed_and_still_compile(pdflatex, read_pdf):
    fragments = export_latex(["鷹", "蛇"])
    for latex in fragments:
        assert latex.startswith("% pdflatex prints these characters as their code points: 蛇 鷹\n")
        assert "LuaLaTeX" in latex
    pdflatex(ARTICLE % "\n".join(fragments))
    assert read_pdf().count("[U+9DF9]") == 2
    assert "code points" not in "".join(export_latex(["naïve", unicodedata.normalize("NFD", "é")]))


@pytest.mark.parametrize("preamble", ["", r"\usepackage[T2A,OT1]{fontenc}"])
def test_cyrillic_package_takes_precedence_over_placeholders(pdflatex, preamble):
    # The definition is inspected and not typeset, since few installations have the fonts.
    definitions = encode_unicode("Я").removesuffix("Я")
    inspection = r"\message{\expandafter\meaning\csname u8:\detokenize{Я}\endcsname}"
    log = pdflatex(PLAIN_ARTICLE.replace("}", "}" + preamble, 1) % (definitions + inspection))
    assert (r"\CYRYA" in log, "U+042F" in log) == (bool(preamble), not preamble)


def test_any_character_compiles(pdflatex):
    codes = [*range(0x530), *range(0x1E00, 0x2300), 0xFB01, 0xFEFF, 0x1F600]
    lines = (escape_latex(f"a{chr(code)}b") for code in codes)
    pdflatex(PLAIN_ARTICLE % encode_unicode("\n\n".join(lines)))


def test_symbol_with_any_name_compiles(pdflatex, read_pdf):
    names = ["α", "état_0_1", "α_β", "x₁", "鷹_0", "50%", "a&b", "x#", "a$", "a{", "a b", "\\"]
    names += ["x_", "_x", "a^b^c", "x'", "x_1_{2}", "x_{a_b_c}", "x^2'", "two\nlines"]
    rows = [[symbol**2 + 2**symbol] for symbol in map(sympy.Symbol, names)]
    pdflatex(PLAIN_ARTICLE % Table(["formula"], rows).to_latex())
    assert all(read_pdf().count(name) == 2 for name in ("50%", "a&b", "x#"))


@pytest.mark.parametrize("name", ["alpha", "x_1_2", "x_{ij}", r"\hat{p}", r"\pi_1^{a}", "x'"])
def test_sympy_name_conventions_are_preserved(name):
    assert format_math(sympy.Symbol(name)) == sympy.latex(sympy.Symbol(name))


def test_notebook_formulas_keep_unicode_letters():
    assert format_math(sympy.Symbol("α") * sympy.Symbol("état_0_1")) == r"\textit{état}_{0 1} α"


def test_formulas_are_printed_only_through_format_math():
    sources = Path(mfode.__file__).parent.rglob("*.py")
    callers = [path.name for path in sources if "sympy.latex(" in path.read_text("utf-8")]
    assert callers == ["latex.py"]


def test_model_exports_with_unicode_names_compile(pdflatex):
    alpha = sympy.Symbol("α", positive=True)
    state = mfode.Chance("état", ["é&%", "θ"])
    signal = mfode.Choice("σήμα_x", ["#", "ß"], sees=[state])
    act = mfode.Choice("ação", ["é&%", "θ"], sees=[signal])
    payoff = [[[alpha, 0]] * 2, [[0, 1]] * 2]
    model = mfode.Model([state, signal, act], payoff=payoff, name="modèle 100%_α")
    field = mfode.mean_field(model)
    numeric_model = model.subs({alpha: 2})
    candidate = mfode.mean_field(numeric_model).variables[0]
    fragments = [
        mfode.check_lyapunov(model, alpha * field.H).to_latex(),
        mfode.check_lyapunov(numeric_model, candidate).to_latex(),
        mfode.bifurcations(model, alpha, (0, 3)).table(spectra=True).to_latex(),
        rf"\[{field.to_latex()}\]",
    ]
    ledger = mfode.verify(model, statistical=False).to_latex(proofs=True)
    pdflatex(ledger.replace(r"\end{document}", "\n\n".join([*fragments, r"\end{document}"])))


@pytest.mark.parametrize(
    ("row_count", "column_count", "label"),
    [(200, 1, "a"), (57, 3, "some words that wrap " * 4), (50, 25, "a"), (20, 2, "W" * 90)],
    ids=["long", "wrapped", "wide", "long word"],
)
def test_large_table_renders_every_cell_without_overflow(
    pdflatex, read_pdf, row_count, column_count, label
):
    values = 0.1 + np.arange(row_count * column_count).reshape(row_count, -1) / 10**4
    columns = ["label", *(f"payoff_{index}" for index in range(column_count))]
    table = Table(columns, [[label, *row] for row in values.tolist()], "A caption")
    assert "Overfull" not in pdflatex(PLAIN_ARTICLE % table.to_latex())
    assert sorted(re.findall(r"0\.\d{4}", read_pdf())) == [f"{value:.4f}" for value in values.flat]


def test_census_of_57_rows_fits_its_pages(pdflatex, read_pdf):
    table = mfode.equilibria(Game(5, 5)).table(spectra=True)
    assert "Overfull" not in pdflatex(PLAIN_ARTICLE % table.to_latex())
    assert len(re.findall(r"\[[01]{5}", read_pdf())) == len(table) == 57

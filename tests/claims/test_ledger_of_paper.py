"""The ledger of the whole paper: what it covers, what it finds, and how it is exported."""

import csv
import io
import json
import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import pytest

import mfode
from mfode.claims.auxiliary_identities import generate_auxiliary_claims
from mfode.claims.registry import STATEMENTS, find_id
from mfode.proofs import prove_all_sizes, prove_game

DOCS = Path(__file__).parents[2] / "docs"
NUMBERED = {
    "Lemma": "2.1 3.1 3.2 4.1 4.2 4.3 5.1 5.2 5.3 5.4 5.5 5.6 5.7 5.8 7.1 7.2 7.3 7.4",
    "Proposition": "4.1 4.2 5.1 5.2 6.1 6.2 6.3 6.4 7.1",
    "Theorem": "2.1 2.2 2.3 7.1",
    "Corollary": "4.1 5.1",
}
IDS = {f"{kind} {number}" for kind, numbers in NUMBERED.items() for number in numbers.split()}
IDS |= {f"({number})" for number in range(3, 37)}


def collect_verdicts_and_evidence(rows):
    return {(row.verdict, row.evidence) for row in rows}


def find_misprints(ledger, id):
    return [row for row in ledger[id] if row.verdict == "misprinted"]


def test_every_statement_has_a_row_and_none_fails(paper_ledger):
    assert {row.id for row in paper_ledger} >= IDS
    assert paper_ledger.ok
    assert sum(paper_ledger.counts.values()) == len(paper_ledger)


def test_registry_includes_every_proof(paper_ledger):
    def collect_proofs(ledger):
        return {(proof.id, proof.statement) for row in ledger for proof in row.proofs}

    game = mfode.Game(2, 2)
    for ledger, proofs in (
        (
            paper_ledger,
            (*prove_all_sizes(), *(claim.prove() for claim in generate_auxiliary_claims())),
        ),
        (mfode.verify(game), prove_game(game)),
    ):
        assert collect_proofs(ledger) == {(proof.id, proof.statement) for proof in proofs}
    assert not any("Not checked for this game" in row.detail for row in paper_ledger)


def test_evidence_matches_the_verdict(paper_ledger):
    allowed = {
        ("holds", "all sizes"),
        ("holds", "exhaustive"),
        ("holds", "statistical"),
        ("misprinted", "counterexample"),
        ("convention", "counterexample"),
        ("gap", "counterexample"),
        ("unchecked", "none"),
    }
    assert collect_verdicts_and_evidence(paper_ledger) == allowed
    for row in paper_ledger:
        assert row.statement and row.detail
        assert (row.evidence == "all sizes") == bool(row.proofs)
        assert all(proof.holds for proof in row.proofs)
        assert (row.evidence == "statistical") == (row.false_alarm is not None)


@pytest.mark.parametrize("id", ["Theorem 2.2", "Theorem 2.3", "Theorem 7.1", "Corollary 4.1"])
def test_limit_theorems_have_only_statistical_evidence(paper_ledger, id):
    assert collect_verdicts_and_evidence(paper_ledger[id]) == {("holds", "statistical")}


@pytest.mark.parametrize(
    ("id", "index", "true", "printed"),
    [
        ("Lemma 3.2", 0, "1/2", "1"),
        ("(15)", 0, "1", "2"),
        ("(16)", 0, "1/72", "1/36"),
        ("(18)", 0, "1/36", "1/18"),
        ("(21)", 0, "0", "-2"),
        ("(21)", 1, "19/1152", "7/288"),
        ("Section 5.2", 0, "1", "1/2"),
        ("(31)", 0, "0", "3/8"),
    ],
)
def test_misprinted_equation_reports_true_and_printed_values(
    paper_ledger, id, index, true, printed
):
    values = find_misprints(paper_ledger, id)[index].values
    assert (values["true"], values["printed"]) == (Fraction(true), Fraction(printed))
    assert values["corrected"] == values["true"]


def test_other_misprints_report_counterexample_values(paper_ledger):
    assert find_misprints(paper_ledger, "(8)")[0].values == {"square": Fraction(9, 8)}
    assert find_misprints(paper_ledger, "Definition 6.2")[0].values == {"against": 0, "among": 2}
    drifts = find_misprints(paper_ledger, "Lemma 5.3")[0].values
    # As K grows, x_11 (y_11 − H)/M1 tends to −ε/3, whatever ε is.
    assert min(drifts["epsilons"]) == Fraction(1, 10**12)
    assert list(map(float, drifts["printed"])) == pytest.approx([2 / 3] * 4, abs=1e-5)
    assert max(drifts["corrected"]) < 0
    # The edge (2, 2) has y = 1/(4t), and adds (t/2) y² to p at each of its two ends.
    gap = next(row for row in paper_ledger["Proposition 4.2"] if "p_times_t" in row.values)
    assert gap.values["p_times_t"] == pytest.approx(1 / 16)
    assert find_misprints(paper_ledger, "Proposition 5.2")[0].values == {"variance": 0}
    assert "if the hypotheses" in paper_ledger.summary


def test_each_erratum_has_one_row_with_verdict_and_location(paper_ledger):
    ids_by_kind = {}
    for row in paper_ledger:
        assert (row.place is not None) == (row.evidence == "counterexample")
        if row.place:
            ids_by_kind.setdefault((row.verdict, row.place), []).append(row.id)
    assert {kind: ", ".join(ids) for kind, ids in ids_by_kind.items()} == {
        ("misprinted", "statement"): "Lemma 5.3, Proposition 5.2, Definition 6.2, Proposition 6.2",
        ("misprinted", "proof"): "(8), (15), (16), (18), Proposition 4.2, (21), (21), (31)",
        ("misprinted", "text"): "Lemma 3.2, Section 5.2",
        ("convention", "proof"): "Lemma 2.1",
        ("convention", "statement"): "Lemma 7.1, Lemma 7.4",
        ("gap", "proof"): "Proposition 4.2",
    }
    details = [row.detail for row in paper_ledger if row.place]
    assert len(set(details)) == len(details)


def test_every_output_format_counts_distinct_misprints(paper_ledger):
    counts = json.loads(paper_ledger.to_json())["counts"]
    assert (counts["misprinted"], counts["convention"], counts["gap"]) == (14, 3, 1)
    page = (DOCS / "theory" / "misprints.md").read_text(encoding="utf-8")
    assert "14 distinct misprints" in page
    for text in (str(paper_ledger), paper_ledger.to_latex(), paper_ledger.to_html()):
        words = " ".join(text.split())
        assert "misprinted 14," in words
        assert "4 in a statement, 8 inside a proof, 2 in the running text" in words


def test_misprint_details_acknowledge_correct_parts(paper_ledger):
    assert (
        "right inequality just before" in find_misprints(paper_ledger, "Proposition 4.2")[0].detail
    )
    assert "assumes that ε is small" in find_misprints(paper_ledger, "Lemma 5.3")[0].detail
    rows = [*paper_ledger["Lemma 5.3"], *paper_ledger["Lemma 5.4"]]
    assert [row.verdict for row in rows if row.evidence == "exhaustive"] == ["holds"] * 3
    assert not any("constants are not given" in row.detail for row in rows)


def test_exhaustive_rows_count_their_cases(paper_ledger):
    def get_case_count(id):
        return next(row.values["cases"] for row in paper_ledger[id] if "cases" in row.values)

    censuses = [mfode.equilibria(mfode.Game(m, n)) for m in range(1, 7) for n in range(1, 7)]
    assert get_case_count("Proposition 5.2") == sum(map(len, censuses))
    assert get_case_count("Lemma 5.7") == sum(c.classes - c.stable_classes for c in censuses)
    assert get_case_count("Corollary 5.1") == 6
    # The classes of m×n matrices in three symbols, less the nine of all zeros.
    assert get_case_count("Lemma 4.3") == 3 + 2 * 6 + 2 * 10 + 27 + 2 * 92 + 738 - 9


@pytest.mark.parametrize(
    ("text", "id"),
    [
        (16, "(16)"),
        ("eq. (9)", "(9)"),
        ("lemma 2.1(b)", "Lemma 2.1"),
        ("Prop. 4.1", "Proposition 4.1"),
        ("thm2.3", "Theorem 2.3"),
        ("5.7", "Lemma 5.7"),
        ("§5.2", "Section 5.2"),
        ("mutual information", "Mutual information"),
    ],
)
def test_find_id_accepts_informal_spellings(text, id):
    assert find_id(text) == id


@pytest.mark.parametrize("claims", ["Lemma 9.9", "4.1", "", "(2)", []])
def test_unknown_or_ambiguous_claim_raises(claims):
    with pytest.raises(mfode.InputError):
        mfode.verify(claims=claims)


def test_selected_claim_matches_full_ledger_rows(paper_ledger):
    assert mfode.verify(claims="lemma 4.2").claims == paper_ledger["Lemma 4.2"].claims
    assert mfode.verify(claims=["Theorem 2.2"]) == paper_ledger["Theorem 2.2"]


def test_skipped_statistics_are_unchecked():
    ledger = mfode.verify(claims="Theorem 2.3", statistical=False)
    assert collect_verdicts_and_evidence(ledger) == {("unchecked", "none")}
    assert ledger.seed is None


def test_csv_json_and_html_contain_every_row(paper_ledger):
    ids = [row.id for row in paper_ledger]
    assert [row["id"] for row in csv.DictReader(io.StringIO(paper_ledger.to_csv()))] == ids
    assert [row["id"] for row in json.loads(paper_ledger.to_json())["claims"]] == ids
    assert paper_ledger._repr_html_().count("<tr>") == len(ids) + 1
    assert max(map(len, str(paper_ledger).splitlines())) <= 100


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(paper_ledger, tmp_path):
    paper_ledger.save(tmp_path / "ledger.tex", proofs=True)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "ledger.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert result.returncode == 0, result.stdout[-1000:]
    assert b"Overfull" not in result.stdout


def test_docs_name_every_statement_and_misprint(paper_ledger):
    reference = (DOCS / "reference" / "paper.md").read_text(encoding="utf-8")
    for id in STATEMENTS:
        assert id in reference
    for name in re.findall(r"`mfode((?:\.\w+)+)", reference):
        target = mfode
        for part in name[1:].split("."):
            target = getattr(target, part)
    page = (DOCS / "theory" / "misprints.md").read_text(encoding="utf-8")
    assert all(row.id in page for row in paper_ledger if row.place)

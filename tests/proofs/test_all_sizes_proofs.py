import random
import shutil
import subprocess
from dataclasses import replace

import pytest
from mutation import generate_mutants

from mfode import Game, check_lyapunov, mean_field
from mfode.claims.auxiliary_identities import generate_auxiliary_claims
from mfode.proofs import (
    M1,
    check_submartingale,
    evaluate,
    expected_increment,
    latex_document,
    paper,
    prove,
    prove_all_sizes,
    prove_game,
    weighted,
)
from mfode.proofs.all_sizes import generate_sum_claims
from mfode.proofs.calculus import prover

CLAIMS = list(generate_sum_claims())
IDENTITIES = [claim for claim in CLAIMS if not claim.is_inequality]
INEQUALITIES = [claim for claim in (*CLAIMS, *generate_auxiliary_claims()) if claim.is_inequality]
POINT = {
    "V": [[2, 7, 1], [5, 3, 11], [4, 1, 6]],
    "w": [[1, 2, 3], [5, 1, 4], [2, 2, 7]],
    "pi": ["1/2", "1/3", "1/6"],
    "i": 0,
    "j": 1,
}


def test_prove_all_sizes_proves_every_claim():
    proofs = prove_all_sizes()
    assert all(proof.holds and proof.evidence == "all sizes" for proof in proofs)
    expected_ids = {
        "(3)",
        "(5)",
        "(6)",
        "(9)",
        "(13)",
        "(14)",
        "(16)",
        "(19)",
        "Theorem 2.1",
        "Lemma 2.1",
    }
    assert expected_ids | {"Lemma 4.2", "Lemma 5.2", "Mutual information"} <= {
        proof.id for proof in proofs
    }


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.statement.id)
def test_claim_holds_when_evaluated_at_a_point(claim):
    difference = evaluate(claim.left - claim.right, POINT)
    assert difference > 0 if claim.is_inequality else abs(difference) < 1e-12


@pytest.mark.parametrize("claim", IDENTITIES, ids=lambda claim: claim.statement.id)
def test_mutated_identities_are_rejected(claim):
    original = 0 * M1 + claim.right
    candidates = list(generate_mutants(original, claim.left.free))
    random.Random(0).shuffle(candidates)
    # A change that leaves the value alone is no mutation.
    mutants_by_kind = {}
    for kind, mutant in candidates:
        if kind not in mutants_by_kind and abs(evaluate(mutant - original, POINT)) > 1e-12:
            mutants_by_kind[kind] = mutant
    assert mutants_by_kind
    for mutant in mutants_by_kind.values():
        assert not replace(claim, right=mutant).prove().holds


@pytest.mark.parametrize("claim", INEQUALITIES, ids=lambda claim: claim.statement.id)
def test_search_proves_inequality_without_certificate(claim):
    assert replace(claim, certificate=None).prove().holds


@pytest.mark.parametrize("claim", INEQUALITIES, ids=lambda claim: claim.statement.id)
def test_supplied_certificate_is_checked(claim, monkeypatch):
    assert claim.prove().certificate is claim.certificate
    # The claim is true, so the long search for a counterexample would find none.
    monkeypatch.setattr(prover, "find_point", lambda *_: None)
    assert replace(claim, certificate=2 * claim.certificate).prove().verdict == "undecided"


def test_calculus_and_mean_field_quantities_agree():
    field = mean_field(Game(3, 3, reward=POINT["w"])).exact
    point = [[f"{entry}/40" for entry in row] for row in POINT["V"]]
    assert evaluate(weighted.H, POINT) == field.H(point)
    assert evaluate(weighted.p, POINT) == field.p(point)
    assert evaluate(weighted.I, POINT) == pytest.approx(field.I(point))
    drift = expected_increment(Game(3, 3), POINT["V"])
    assert evaluate(paper.expected_change(paper.H), POINT) == drift


def test_misprinted_equation_16_is_refuted():
    (claim,) = (claim for claim in CLAIMS if claim.statement.id == "(16)")
    assert prove(claim.left, M1 * claim.right).verdict == "refuted"


def test_markdown_escapes_id_and_statement():
    markdown = prove(1, 1, id="<b>", statement="a*b*c")._repr_markdown_()
    assert "<b>" not in markdown and "a*b" not in markdown


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_without_overfull_boxes(tmp_path):
    game, wide = Game(2, 2, prior=[0.9, 0.1]), Game(2, 12)
    field = mean_field(game)
    results = [
        *prove_all_sizes(),
        *prove_game(Game(2, 2)),
        *prove_game(Game(2, 2, reward=3)),
        prove(weighted.H, paper.H, id="50% & more_", statement="#1 {sure}"),
        check_submartingale(Game(2, 1, prior=["2/3", "1/3"], reward=[[1], [3]])),
        check_lyapunov(game, field.H**2 + field.I),
        check_lyapunov(game, -field.H),
        check_lyapunov(game, mean_field(Game(2, 2)).I),
        check_lyapunov(Game(4, 4, prior=[0.1, 0.2, 0.3, 0.4]), mean_field(Game(4, 4)).I),
        check_lyapunov(wide, -mean_field(wide).H),
        check_lyapunov(Game(2, 1, prior=[0.9, 0.1]), field.x[0]),
    ]
    (tmp_path / "proofs.tex").write_text(latex_document(results), encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "proofs.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert run.returncode == 0, run.stdout[-1000:]
    assert b"Overfull" not in run.stdout

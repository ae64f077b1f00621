"""Factories for the checks of the paper's statements.

A `Check` yields the ledger rows of one statement. Most factories build one from a `test` function.
The optional `description` replaces the statement's text in the row, for a test that establishes
something other than the whole statement.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, cast

from mfode.claims import lagging_edges, maximal_inequality, round_checks, table_checks
from mfode.claims.claim import (
    LOCATION_PHRASES,
    CaseResults,
    Evidence,
    Finding,
    Location,
    check_exhaustively,
    format_matrix,
)
from mfode.claims.family_checks import ExactEquilibrium
from mfode.claims.one_round import Round
from mfode.claims.scope import Scope
from mfode.claims.statistical import StatisticalTests
from mfode.claims.strategy_checks import StrategyGrid
from mfode.model.formulas import Array
from mfode.model.game import Game
from mfode.proofs import check_submartingale
from mfode.proofs.result import Proof
from mfode.proofs.statements import SUBMARTINGALE
from mfode.strategies import StrategyVerdict

CheckRows = Iterator[tuple[str, Finding]]
# The arguments are a statement's id, its text and the scope. An inapplicable check yields no row.
Check = Callable[[str, str, Scope], CheckRows]

_DETAIL_BY_EVIDENCE = {
    "all sizes": "Proved off ∂Δ by the calculus of sums, for every M1 and M2.",
    "this size": "Proved off ∂Δ by polynomial arithmetic, for this game.",
}
_STRATEGY_DOMAIN = "{sizes} in halves and thirds to which it applies, with P up to relabelling"


def make_proof_check(*, corrected: bool = False) -> Check:
    """Return a check with one row for each proof of the statement, with the proof's own text."""

    def generate_rows(id: str, _: str, scope: Scope) -> CheckRows:
        for proof in scope.find_proofs(id):
            yield ("Corrected: " if corrected else "") + proof.statement, combine_proofs([proof])

    return generate_rows


def make_derived_check(*equations: str, description: str = "") -> Check:
    """Return a check that uses the proofs of `equations`, unless the statement has its own."""

    def generate_rows(id: str, statement: str, scope: Scope) -> CheckRows:
        if not scope.find_proofs(id):
            yield description or statement, combine_proofs(scope.find_proofs(*equations))

    return generate_rows


def combine_proofs(
    proofs: Iterable[Proof], detail_by_evidence: dict[str, str] = _DETAIL_BY_EVIDENCE
) -> Finding:
    """Return the finding for a statement that needs all of `proofs`."""
    proofs = tuple(proofs)
    for proof in proofs:
        if not proof.holds:
            evidence = cast(Evidence, proof.evidence)
            values = proof.counterexample or {}
            return Finding("failed", evidence, proof.steps[-1].text, proofs, values)
    evidence = cast(Evidence, proofs[0].evidence)
    return Finding("holds", evidence, detail_by_evidence[evidence], proofs)


def make_erratum_check(
    location: Location, test: Callable[[], Finding], description: str = ""
) -> Check:
    """Return a check that shows a misprint, a convention or a gap by a counterexample."""

    def generate_rows(_: str, statement: str, scope: Scope) -> CheckRows:
        if scope.game is None:
            printed_statement = (
                f"As printed, {LOCATION_PHRASES[location]}: {description or statement}"
            )
            yield printed_statement, replace(test(), place=location)

    return generate_rows


def make_skipped_check(reason: str, description: str = "") -> Check:
    """Return a check that computes nothing, and reports `reason`."""
    return _make_paper_check(lambda _: Finding.unchecked(reason), description)


def make_statistical_check(test: Callable[[StatisticalTests], Finding]) -> Check:
    """Return a check that applies a statistical `test` to simulated runs."""
    skipped = Finding.unchecked("The statistical tests were skipped.")
    return _make_paper_check(lambda scope: test(scope.trials) if scope.trials else skipped)


def make_maximal_inequality_check() -> Check:
    """Return the check of Lemma 7.4 on short random walks."""
    return _make_paper_check(
        lambda _: check_exhaustively(
            maximal_inequality.DOMAIN_DESCRIPTION, maximal_inequality.check_walks()
        )
    )


def make_round_check(test: Callable[[Round], Array], description: str = "") -> Check:
    """Return a check that applies `test` to each outcome of one round, from small urns."""
    return _make_grid_check(
        round_checks.DOMAIN_DESCRIPTION,
        lambda scope: (
            case for round_ in scope.rounds for case in round_.reduce_by_urn(test(round_))
        ),
        description,
    )


def make_lagging_edge_check(
    test: Callable[[lagging_edges.LaggingEdgeRounds], CaseResults], description: str = ""
) -> Check:
    """Return a check that applies `test` to each grid game's urns for Lemmas 5.3(a) and 5.4."""
    return _make_grid_check(
        lagging_edges.DOMAIN_DESCRIPTION,
        lambda scope: (case for rounds in scope.lagging_edge_rounds for case in test(rounds)),
        description,
    )


def make_simplex_point_check(test: Callable[[Array], CaseResults], description: str = "") -> Check:
    """Return a check that applies `test` to points of Δ."""
    return _make_grid_check(
        table_checks.DOMAIN_DESCRIPTION,
        lambda scope: (
            case
            for game in scope.grid_games
            for case in test(table_checks.enumerate_small_tables(game))
        ),
        description,
    )


def make_strategy_check(test: Callable[[StrategyGrid], CaseResults]) -> Check:
    """Return a check that applies `test` to pairs (P, Q)."""
    return _make_grid_check(
        f"every pair (P, Q) {_STRATEGY_DOMAIN}",
        lambda scope: (case for grid in scope.strategy_grids for case in test(grid)),
    )


def make_nash_check(test: Callable[[StrategyVerdict], bool | None], description: str = "") -> Check:
    """Return a check that applies `test` to the verdict on each Nash strategy."""
    return _make_grid_check(
        f"every Nash strategy {_STRATEGY_DOMAIN}",
        lambda scope: (
            (tuple(verdict.strategy), test(verdict))
            for grid in scope.strategy_grids
            for verdict in grid.verdicts
        ),
        description,
    )


def make_family_check(
    test: Callable[[ExactEquilibrium], Any],
    description: str = "",
    *,
    domain_description: str = "one exact point of every family of equilibria off ∂Δ",
    needs_constant_w: bool = False,
) -> Check:
    """Return a check that applies `test` to each family of the census."""

    def compute_finding(scope: Scope) -> Finding:
        if not scope.census_games:
            reason = "This game is too large for its equilibria to be enumerated."
            return Finding.unchecked(reason)
        if needs_constant_w and not all(game.has_constant_w for game in scope.census_games):
            return Finding.unchecked("Its proof needs a constant w.")
        domain = f"{domain_description} {scope.census_sizes} to which it applies, up to relabelling"
        return check_exhaustively(
            domain, ((equilibrium.x, test(equilibrium)) for equilibrium in scope.equilibria)
        )

    return _make_single_row_check(lambda _: True, compute_finding, description)


def make_unequal_reward_check() -> Check:
    """Return a check that searches for a counterexample to Theorem 2.1 under unequal rewards."""

    def compute_finding(scope: Scope) -> Finding:
        proof = check_submartingale(cast(Game, scope.game))
        scope_note = "The paper claims it only for equal rewards."
        if proof.counterexample is None:
            search_note = "No urn with a negative drift was found."
            if cast(Game, scope.game).symbols:
                search_note = "The search for a negative drift needs numeric parameters."
            return Finding.unchecked(f"{scope_note} {search_note}")
        urn, drift = format_matrix(proof.counterexample["V"]), proof.counterexample["drift"]
        drift_text = drift if drift.denominator < 10**12 else f"about {float(drift):.3g}"
        detail = f"Not in this game: at V = {urn} the drift of H is {drift_text}. {scope_note}"
        return Finding("failed", "counterexample", detail, (proof,), proof.counterexample)

    return _make_single_row_check(
        lambda scope: scope.game and not SUBMARTINGALE.covers(scope.game), compute_finding, ""
    )


def _make_paper_check(compute_finding: Callable[[Scope], Finding], description: str = "") -> Check:
    return _make_single_row_check(lambda scope: scope.game is None, compute_finding, description)


def _make_grid_check(
    domain: str, compute_results: Callable[[Scope], CaseResults], description: str = ""
) -> Check:
    return _make_single_row_check(
        lambda scope: scope.grid_games,
        lambda scope: check_exhaustively(
            domain.format(sizes=scope.grid_sizes), compute_results(scope)
        ),
        description,
    )


def _make_single_row_check(
    applies: Callable[[Scope], Any], compute_finding: Callable[[Scope], Finding], description: str
) -> Check:
    def generate_rows(_: str, statement: str, scope: Scope) -> CheckRows:
        if applies(scope):
            if compute_finding not in scope.findings:
                scope.findings[compute_finding] = compute_finding(scope)
            yield description or statement, scope.findings[compute_finding]

    return generate_rows

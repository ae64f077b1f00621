"""The function `verify`, which builds a ledger of claims."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, singledispatch
from typing import Any, NamedTuple

from mfode.base.runtime.progress import show_progress_bar
from mfode.base.seeds import RandomSource, to_seed
from mfode.claims.claim import Claim
from mfode.claims.ledger import Ledger, PaperLedger, find_model_claim_id
from mfode.claims.registry import STATEMENTS, find_id, run_checks
from mfode.claims.scope import Scope
from mfode.claims.statistical import StatisticalTests
from mfode.errors import InputError
from mfode.model.assumptions import Assumptions, find_assumptions
from mfode.model.game import Game
from mfode.process.factory import ProcessLike, make_process
from mfode.process.game import EdgeProcess
from mfode.process.general import UrnProcess
from mfode.process.network import NetworkEdgeProcess


class _Plan(NamedTuple):
    """The checks to run, in order, and the constructor of their ledger."""

    checks: list[Callable[[], Iterable[Claim]]]
    make_ledger: Callable[..., Ledger]


def verify(
    game: ProcessLike | None = None,
    *,
    claims: Any = None,
    statistical: bool = True,
    rng: RandomSource = 0,
    progress: bool = True,
) -> Ledger:
    """Check the paper claim by claim, in general or for one game; or prove a model's identities.

    Every numbered statement, and every numbered equation that claims something, gets at least one
    row. Each verdict is recomputed on each call.

    Parameters
    ----------
    game : Game, Model or UrnProcess, optional
        By default the paper is checked as a whole: by proofs for all sizes, counterexamples to its
        misprints, exhaustive checks on small games, and statistical tests. With a game, the
        identities are proved for it by polynomial arithmetic and, if it is small, its equilibria
        and strategies are enumerated. For a model, which may hold symbols, it is proved that F is
        the expected step under the paper's rule and that ∇H·F = p, and each payoff is tried as a
        Lyapunov function. A process must have the paper's rule.
    claims : str or list of str, optional
        Check only these statements, named as in the paper: ``"Lemma 4.2"``, ``"(16)"``. A model's
        are ``"Mean step"``, ``"Mean payoff"``, ``"Rate"``, ``"Lyapunov function"`` and, for a
        sender and a receiver with one payoff, ``"Every size"``. A network also has
        ``"Edge field"`` and ``"Every graph"``.
    statistical : bool
        Whether to run the urn for the limit theorems. It is never run for one game or model.
    rng : int or numpy.random.Generator, optional
        The seed of those runs. It is fixed by default, so that the ledger is the same every time;
        None picks a fresh one.
    progress : bool
        Whether long work shows its progress on standard error.

    Returns
    -------
    Ledger

    Raises
    ------
    InputError
        If it is proved that no values of the symbols make every probability, initial weight and
        payoff that holds them positive, as the ledger's ``assumptions`` state.
    LimitError
        For a game with more than 256 edges, or 64 states or signals; or for a model with more than
        250,000 weights, or 400,000 draws over all possible paths through a round.

    Examples
    --------
    >>> import mfode
    >>> [(row.verdict, row.evidence) for row in mfode.verify(claims="(16)")]
    [('misprinted', 'counterexample'), ('holds', 'all sizes')]
    >>> mfode.verify(mfode.Game(2, 3)).ok
    True
    """
    process = None if game is None else make_process(game)
    if process and not process.rule.is_papers:
        raise InputError(
            f"verify checks statements about the paper's rule, not {process.rule}: give it "
            "process.source, or use mfode.check_lyapunov, which takes any rule"
        )
    seed, assumptions = to_seed(rng), find_assumptions(process.source if process else None)
    if rng is not None and seed != 0 and (game is not None or not statistical):
        raise InputError(
            "--seed (rng=) seeds the statistical tests, which are run only for the paper as a "
            "whole and without --skip-statistical: remove it"
        )
    if process is None:
        plan = _plan_paper_checks(None, claims, StatisticalTests(seed) if statistical else None)
    else:
        plan = _plan_checks(process, claims)
    rows: list[Claim] = []
    with show_progress_bar("Checking claims", len(plan.checks), show=progress) as set_done:
        for done, check in enumerate(plan.checks, 1):
            rows += (_add_assumptions(row, assumptions) for row in check())
            set_done(done)
    has_runs = any(row.evidence == "statistical" for row in rows)
    return plan.make_ledger(tuple(rows), seed=seed if has_runs else None, assumptions=assumptions)


@singledispatch
def _plan_checks(process: UrnProcess, claims: Any) -> _Plan:
    from mfode.claims.model_claims import ModelChecks

    return _plan_model_checks(process, ModelChecks(process.model).checks, claims)


@_plan_checks.register
def _plan_network_checks(process: NetworkEdgeProcess, claims: Any) -> _Plan:
    from mfode.claims.model_claims import NetworkChecks

    return _plan_model_checks(process, NetworkChecks(process.model).checks, claims)


@_plan_checks.register
def _plan_game_checks(process: EdgeProcess, claims: Any) -> _Plan:
    return _plan_paper_checks(process.source, claims, None)


def _plan_model_checks(process: UrnProcess, checks: dict[str, Any], claims: Any) -> _Plan:
    ids = _select_ids(claims, checks, partial(find_model_claim_id, ids=checks))
    return _Plan([checks[id] for id in ids], partial(Ledger, game=process.model))


def _plan_paper_checks(game: Game | None, claims: Any, trials: StatisticalTests | None) -> _Plan:
    ids, scope = _select_ids(claims, STATEMENTS, find_id), Scope(game, trials)
    checks: Any = [partial(run_checks, STATEMENTS[id], scope) for id in ids]
    return _Plan(checks, partial(PaperLedger, game=game))


def _add_assumptions(row: Claim, assumptions: Assumptions) -> Claim:
    if row.verdict == "unchecked" or str(assumptions) in row.detail:
        return row
    return replace(row, detail=f"{row.detail} {assumptions}")


def _select_ids(claims: Any, all_ids: Iterable[str], find: Callable[[object], str]) -> list[str]:
    """Return those of `all_ids` that `claims` names, in the order of `all_ids`."""
    if claims is None:
        return list(all_ids)
    is_several = isinstance(claims, Iterable) and not isinstance(claims, str)
    requested = set(map(find, claims if is_several else [claims]))
    if not requested:
        raise InputError("claims is empty; leave it out to check them all")
    return [id for id in all_ids if id in requested]

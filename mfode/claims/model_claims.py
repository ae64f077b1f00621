"""The rows of the ledger of a `Model`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from mfode.claims.checks import combine_proofs
from mfode.claims.claim import Claim, Finding
from mfode.errors import LimitError
from mfode.fields import mean_field
from mfode.model.lookups import list_lookups
from mfode.model.model import Model
from mfode.model.moves import count_paths
from mfode.model.payoffs import Payoff
from mfode.proofs.lyapunov.block_search import POINT_COUNT, find_block_counterexample
from mfode.proofs.lyapunov.check import MAX_WEIGHTS, decide_candidate
from mfode.proofs.lyapunov.model_prover import describe_payoffs
from mfode.proofs.lyapunov.regions import UrnWeights
from mfode.proofs.model_identities import ModelProofs
from mfode.proofs.network import prove_edge_field, prove_network
from mfode.proofs.result import Proof, build_assumption_steps
from mfode.proofs.sender_receiver import prove_sender_receiver
from mfode.proofs.sparse_identities import SparseModelProofs

Check = Callable[[], Iterator[Claim]]

# Past these sizes, or `MAX_WEIGHTS`, the field is not written out in sympy. With shared weights or
# lookups an urn meets many others, which makes the expressions long.
_MAX_SYMBOLIC_PATHS = 50_000
_MAX_SYMBOLIC_SHARED_WEIGHTS = 64

_DETAIL_BY_EVIDENCE = {
    "this size": "Proved for this model by polynomial arithmetic, wherever no urn is empty.",
    "all sizes": "Proved by the calculus of sums, for all numbers of states, signals and acts.",
}
_GRAPH_DETAILS = {"all sizes": "Proved by the calculus of sums, for all numbers of vertices."}


class ModelChecks:
    """The checks of one model under the paper's rule. `checks` lists them by id."""

    def __init__(self, model: Model) -> None:
        self.model, self.field = model, mean_field(model)
        self._sparse_proofs = SparseModelProofs(self.field.drift)

    @cached_property
    def checks(self) -> dict[str, Check]:
        """The functions that yield the rows of each id."""
        return self._list_model_checks() | self._list_general_checks()

    def _list_model_checks(self) -> dict[str, Check]:
        return {
            "Mean step": lambda: map(_make_claim, [self._proofs.prove_mean_step()]),
            "Mean payoff": lambda: map(_make_claim, [self._proofs.prove_mean_payoff()]),
            "Rate": lambda: map(_make_claim, [self._proofs.prove_rate()]),
            "Lyapunov function": self._check_payoff_monotonicity,
        }

    def _list_general_checks(self) -> dict[str, Check]:
        if is_sender_receiver(self.model):
            return {"Every size": lambda: map(_make_claim, prove_sender_receiver())}
        return {}

    @cached_property
    def _region(self) -> UrnWeights | None:
        """The region of the field's sympy expressions, or None if they would be too long."""
        model = self.model
        is_indirect = model.has_shared_weights or list_lookups(model)
        max_weights = _MAX_SYMBOLIC_SHARED_WEIGHTS if is_indirect else MAX_WEIGHTS
        has_few_paths = count_paths(model.moves) <= _MAX_SYMBOLIC_PATHS
        is_small = has_few_paths and self.field.drift.size <= max_weights
        return UrnWeights(self.field) if is_small else None

    @cached_property
    def _proofs(self) -> ModelProofs | SparseModelProofs:
        if self._region is None or self.model.has_overlapping_urns:
            return self._sparse_proofs
        return ModelProofs(self._region)

    def _check_payoff_monotonicity(self) -> Iterator[Claim]:
        """Yield a row for each payoff. One that can decrease is refuted, which is no failure."""
        for payoff, payoff_name in describe_payoffs(self.model).items():
            statement = f"The mean of {payoff_name} never falls along the flow."
            if self._region is None:
                finding = self._decide_by_paths(payoff, statement)
            else:
                finding = self._decide_by_formulas(self._region, payoff)
            if finding.verdict == "unchecked":
                finding = Finding.unchecked(f"For {payoff_name}: {finding.detail}")
            yield Claim(id="Lyapunov function", statement=statement, **vars(finding))

    def _decide_by_formulas(self, region: UrnWeights, payoff: Payoff) -> Finding:
        check = decide_candidate(self.model, region, self.field.get_mean(payoff))
        reason = repr(check).partition(": ")[2]
        if check:
            proof = replace(check.proof, evidence="this size")
            return Finding("holds", "this size", reason, (proof,))
        if check.point is None:
            return Finding.unchecked(reason)
        values = dict(zip(map(str, region.entries), check.point, strict=True))
        return Finding("refuted", "counterexample", reason, values=values)

    def _decide_by_paths(self, payoff: Payoff, statement: str) -> Finding:
        drift, name = self.field.drift, "H" if payoff == self.model.payoff else "U"
        if step := self._sparse_proofs.certify_payoff(payoff, name):
            steps = (*build_assumption_steps(drift.assumptions), step)
            formula = rf"\nabla {name} \cdot F \geq 0"
            proof = Proof("Lyapunov function", statement, formula, "proved", "this size", steps)
            return Finding("holds", "this size", step.text, (proof,))
        if self.model.symbols:
            return Finding.unchecked(
                "No certificate was found that holds for all values of the symbols. To look for a "
                "counterexample, give them numbers with .subs."
            )
        if (found := find_block_counterexample(drift, payoff)) is None:
            return Finding.unchecked(
                f"No certificate was found, and no counterexample near {POINT_COUNT} random points."
            )
        names = [
            "_".join(map(str, (table.name, *index)))
            for table in self.model.weight_tables.values()
            for index in np.argwhere(table.allowed)
        ]
        detail = (
            f"In exact arithmetic the derivative is negative, about {float(found[1]):.3g}, at the "
            f"{drift.size:,} weights that this row's values list."
        )
        values = dict(zip(names, found[0], strict=True))
        return Finding("refuted", "counterexample", detail, values=values)


class NetworkChecks(ModelChecks):
    """The checks of a network. One that is too large for its own has those for every graph."""

    field: Any

    def _list_model_checks(self) -> dict[str, Check]:
        checks = super()._list_model_checks() | {"Edge field": self._check_edge_field}
        return {id: partial(_run_within_limits, id, check) for id, check in checks.items()}

    def _list_general_checks(self) -> dict[str, Check]:
        return {"Every graph": lambda: (_make_claim(p, _GRAPH_DETAILS) for p in prove_network())}

    def _check_edge_field(self) -> Iterator[Claim]:
        yield _make_claim(prove_edge_field(self._sparse_proofs, self.field.edges.network))


def is_sender_receiver(model: Model) -> bool:
    """Return whether the proofs for every size of the sender-receiver game cover `model`."""
    names = model.names
    return (
        [move.dims for move in model.moves] == [names[:1], names[:2], names[1:]]
        and model.chances == model.moves[:1]
        and model.has_one_payoff
        and len(model.weight_tables) == 2
        and not model.has_invention
    )


def _run_within_limits(id: str, check: Check) -> Iterator[Claim]:
    try:
        yield from check()
    except LimitError as error:
        finding = Finding.unchecked(f"This network is too large: {error}.")
        yield Claim(id=id, statement=f"{id}, for this network.", **vars(finding))


def _make_claim(proof: Proof, detail_by_evidence: dict[str, str] = _DETAIL_BY_EVIDENCE) -> Claim:
    if proof.verdict == "undecided":
        finding = Finding.unchecked(proof.steps[-1].text)
    else:
        finding = combine_proofs([proof], detail_by_evidence)
    return Claim(id=proof.id, statement=proof.statement, **vars(finding))

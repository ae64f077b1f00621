"""Certificates for a model whose urns overlap, so that their shares are not free variables."""

from functools import cached_property
from typing import Any

import sympy

from mfode.model.payoffs import Payoff
from mfode.proofs.lyapunov.conversion import NoCertificate
from mfode.proofs.lyapunov.model_prover import ModelProver, describe_payoffs
from mfode.proofs.result import Step
from mfode.proofs.sparse_identities import SparseModelProofs


class OverlapProver(ModelProver):
    """A prover that recognises a payoff as the field writes it, and certifies it by its paths."""

    @cached_property
    def _proofs(self) -> SparseModelProofs:
        return SparseModelProofs(self.region.field.drift)

    def _certify_expression(self, candidate: Any) -> Step:
        for payoff in describe_payoffs(self.model):
            if candidate == self.region.field.get_mean(payoff):
                return self._certify_payoff(payoff, "L")
        raise NoCertificate

    def _certify_payoff(self, payoff: Payoff, name: str) -> Step:
        adds_payoffs = self.region.field.drift.adds_payoffs
        if adds_payoffs and (step := self._proofs.certify_payoff(payoff, name)):
            return step
        raise NoCertificate

    def _expand_in_mean(self, part: Any, symbol: Any, payoff: Payoff) -> Any:
        """Return `part` as a linear function of `symbol`, if it has the terms of the mean."""
        mean = self.region.field.get_mean(payoff)
        if len(sympy.Add.make_args(part)) < len(sympy.Add.make_args(mean)) - 1 or mean.is_number:
            raise NoCertificate
        term, coefficient = next(
            item for item in mean.as_coefficients_dict().items() if not item[0].is_number
        )
        slope = part.as_coefficients_dict().get(term, 0) / coefficient
        if not (slope.is_Rational and (intercept := part - slope * mean).is_Rational):
            raise NoCertificate
        return slope * symbol + intercept

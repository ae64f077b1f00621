"""The sections that prove the identities of the ODE, and decide whether the payoff can decrease."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mfode import proofs
from mfode.analysis import cost_model
from mfode.analysis.findings import LYAPUNOV, SUBMARTINGALE, Findings
from mfode.analysis.section import Results, Section, record_omission
from mfode.model.lookups import list_lookups
from mfode.process import EdgeProcess

if TYPE_CHECKING:
    from mfode.claims import Claim
    from mfode.fields import ModelField

_EXPORTED_FIELDS = ("id", "statement", "formula", "verdict", "evidence", "counterexample")
_FLOW_IDS = ("(6)", "(9)", "(13)", "(14)", "Lemma 5.2", "Mutual information")
_UNWEIGHTED_IDS = ("Lemma 2.1", "Lemma 4.2")
_URN_IDS = ("(3)", "(5)", "(16)", SUBMARTINGALE)

_RATE_FORMULA = r"\frac{d}{dt} \mathbb{E}[\text{payoff}] \geq 0"
_OMITTED_IDENTITIES = "The identities of the ODE are left to mfode verify, to save time."
_ODE_DEFINITION = (
    "The mean-field ODE is the ordinary differential equation for the average change in the "
    "weights, which learning follows once its noise is negligible."
)
_SUBMARTINGALE_VERDICTS = {
    "proved": "In the runs themselves, it never decreases in expectation from round to round.",
    "refuted": "In the runs themselves, with these rewards, it can decrease even in expectation.",
    "undecided": "With these rewards, it is undecided whether its mean can decrease in the runs.",
}
_LYAPUNOV_VERDICTS = {
    "proved": "It is proved that {} never decreases along the ODE.",
    "refuted": "An exact example shows that {} can decrease along the ODE.",
    "undecided": "It is undecided whether {} can decrease along the ODE.",
}


class ProofsSection(Section, ABC):
    """The statements that apply, each with its verdict."""

    @abstractmethod
    def prove_statements(self, analysis: Findings) -> tuple[proofs.Proof, ...]:
        """Return a verdict on each statement that applies."""

    @abstractmethod
    def describe_verdicts(self, analysis: Findings) -> str:
        """Return the summary's sentences on the verdicts, given that no proof failed."""

    def compute_theory(self, analysis: Findings) -> Results:
        return {"proofs": self.prove_statements(analysis)}

    def summarise_theory(self, analysis: Findings) -> dict[str, str]:
        if failed := ", ".join(analysis.failed_proofs):
            return {"Proofs": f"The proof of {failed} failed, so nothing is claimed of the payoff."}
        if not analysis.proofs:
            return {}
        return {"Proofs": f"{_ODE_DEFINITION} {self.describe_verdicts(analysis)}"}

    def export_data(self, analysis: Findings) -> dict[str, Any]:
        records = [
            {name: getattr(proof, name) for name in _EXPORTED_FIELDS} for proof in analysis.proofs
        ]
        return {"proofs": records}

    def build_files(self, analysis: Findings) -> dict[str, str]:
        return {"proofs.tex": proofs.latex_document(analysis.proofs)} if analysis.proofs else {}


class ModelProofsSection(ProofsSection):
    """The identities of the paper's rule, and each payoff as a candidate Lyapunov function."""

    template = "model/proofs.html"

    def prove_statements(self, analysis: Findings) -> tuple[proofs.Proof, ...]:
        from mfode.claims import verify
        from mfode.claims.model_claims import is_sender_receiver
        from mfode.equilibrium.general.rest_point import has_negative_payoff
        from mfode.proofs.sender_receiver import prove_sender_receiver

        field, model, rule = analysis.mean_field, self.process.model, self.process.rule
        if field is None:
            return ()
        message = "Nothing was proved, since {cause}."
        is_indirect = model.has_shared_weights or bool(list_lookups(model))
        if rule.is_papers and is_indirect and (claims := cost_model.choose_path_claims(model)):
            with record_omission(analysis.omissions, "proofs", message):
                ledger = verify(model, claims=claims, progress=False)
                if claims == (LYAPUNOV,):
                    analysis.omissions["proofs"] = _OMITTED_IDENTITIES
                return tuple(proof for row in ledger for proof in row.proofs or [_to_proof(row)])
        elif cost_model.can_prove_model(model, rule):
            with record_omission(analysis.omissions, "proofs", message):
                claims = ("Mean step", "Mean payoff", "Rate")
                rows = verify(model, claims=claims, progress=False) if rule.is_papers else ()
                return (*(proof for row in rows for proof in row.proofs), *_check_payoffs(field))
        elif rule.is_papers and is_sender_receiver(model) and not has_negative_payoff(model):
            return prove_sender_receiver()
        else:
            remedy = " Try mfode.check_lyapunov" + (", or mfode verify." if rule.is_papers else ".")
            cause = "that would take long for a model of this size"
            analysis.omissions["proofs"] = message.format(cause=cause) + remedy * (not is_indirect)
        return ()

    def describe_verdicts(self, analysis: Findings) -> str:
        sentences = [
            _LYAPUNOV_VERDICTS[proof.verdict].format(
                "t" + proof.statement[1:].rpartition(" never falls")[0]
            )
            for proof in analysis.proofs
            if proof.id == LYAPUNOV
        ]
        return " ".join(sentences) or (
            "It is proved for every sender-receiver game with one payoff, and so for this one, "
            "that the mean payoff never decreases along the ODE."
        )

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        return {"definitions": analysis.mean_field and analysis.mean_field.definitions()}


class GameProofsSection(ProofsSection):
    """The paper's identities, and the verdict on Theorem 2.1."""

    process: EdgeProcess
    template = "game/proofs.html"

    def prove_statements(self, analysis: Findings) -> tuple[proofs.Proof, ...]:
        game, omissions = self.process.source, analysis.omissions
        verdicts: tuple[proofs.Proof, ...] = ()
        message = "The identities are too long to write out here, so they are proved for all sizes."
        if cost_model.can_prove_game(game):
            with record_omission(omissions, "proofs", message):
                verdicts = proofs.prove_game(game)
        if not verdicts:
            omissions["proofs"] = message
            ids = _FLOW_IDS + _UNWEIGHTED_IDS * (not game.is_weighted)
            ids += _URN_IDS * game.has_constant_reward
            general = proofs.prove_all_sizes()
            verdicts = tuple(proof for name in ids for proof in general if proof.id == name)
        if not game.has_constant_reward:
            message = "The game is too large to search for weights at which H has negative drift."
            with record_omission(omissions, "submartingale", message):
                verdicts += (proofs.check_submartingale(game),)
        return verdicts

    def describe_verdicts(self, analysis: Findings) -> str:
        scope = "for every size" if "proofs" in analysis.omissions else "for this game"
        return (
            f"It is proved {scope} that the expected payoff never decreases along this ODE. "
            + _SUBMARTINGALE_VERDICTS[analysis.submartingale]
        )

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        from mfode.analysis.report.markup import build_game_context
        from mfode.proofs.statements import P_AND_Q

        return build_game_context(self.process.source) | {"P_AND_Q": P_AND_Q}


def _to_proof(row: Claim) -> proofs.Proof:
    """Return the verdict of a row of the ledger that has no proof, with its counterexample."""
    proof = proofs.Proof(
        row.id, row.statement, _RATE_FORMULA, "undecided", row.evidence, (proofs.Step(row.detail),)
    )
    if row.verdict != "refuted":
        return proof
    step = proofs.Step("In exact arithmetic it falls at the counterexample in analysis.json.")
    values = {name: str(value) for name, value in row.values.items()}
    return replace(proof, verdict="refuted", steps=(step,), counterexample=values)


def _check_payoffs(field: ModelField) -> list[proofs.Proof]:
    """Decide for each payoff whether its mean is a Lyapunov function of `field`."""
    from mfode.proofs.lyapunov.model_prover import describe_payoffs

    means = {field.model.payoffs[name]: mean for name, mean in field.payoffs.items()}
    return [
        replace(
            proofs.check_lyapunov(field.model, means.get(payoff, field.H), field.rule).proof,
            statement=f"The mean of {title} never falls along the ODE.",
        )
        for payoff, title in describe_payoffs(field.model).items()
    ]

"""Proofs for one model under the paper's rule, by polynomial arithmetic.

They concern the expressions that `mean_field` returns. Those come from the rule's code and from
contractions of tables. The other side of each identity uses neither: it is an explicit sum over
every path of a round.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, reduce
from operator import mul
from typing import Any

import sympy

from mfode.errors import LimitError
from mfode.model.moves import Choice
from mfode.model.payoffs import Payoff
from mfode.model.tables import NumberTable
from mfode.proofs.lyapunov.conversion import NoCertificate, is_integer_power
from mfode.proofs.lyapunov.regions import UrnWeights
from mfode.proofs.lyapunov.urn_algebra import UrnAlgebra
from mfode.proofs.model_statements import MEAN_PAYOFF_TEXT, MEAN_STEP_TEXT, ProofText
from mfode.proofs.rational import RationalSum
from mfode.proofs.result import Proof, Step, Verdict, build_assumption_steps

# A factor with more terms than this is compared with others before it is multiplied out.
_MAX_EXPANDED_TERMS = 8

# A short factor, and others that may be long.
FactoredProduct = tuple[RationalSum, list[RationalSum]]
RoundPath = dict[str, int]


_CHAIN_RULE = (
    "Let σ be the shares of an urn's weights, and x_o their sum. Let G be the probability of "
    "reaching the urn, times the player's mean payoff after each option, and D the same for the "
    "model's payoff; both are summed over the paths, and over their draws from the urn. H depends "
    "on the shares alone, with the gradient D, and F moves each share at the rate "
    "σ (G − mean of G)/x_o. The chain rule gives the sum, and p is compared with it."
)
_VARIANCES_TEXT = ProofText(
    "Rate",
    "The derivative of H along the flow is p, a sum of variances, one for each urn.",
    r"\nabla H \cdot F = p = \sum_o \frac{\operatorname{Var}_{\sigma_o}(G_o)}{x_o}",
    _CHAIN_RULE + " In each urn, D and G differ by a constant.",
)
_COVARIANCES_TEXT = ProofText(
    "Rate",
    "The derivative of H along the flow is p, a sum of covariances, which can have either sign.",
    r"\nabla H \cdot F = p = \sum_o \frac{\operatorname{Cov}_{\sigma_o}(D_o, G_o)}{x_o}",
    _CHAIN_RULE,
)


class ModelProofs:
    """The identities of the field of `region`, whose urns must not overlap."""

    def __init__(self, region: UrnWeights) -> None:
        self.region, self.field, self.model = region, region.field, region.field.model
        self.algebra = UrnAlgebra(region)
        self.sum_all = self.algebra.ring.sum_all
        self._convert_number = cache(lambda value: self.algebra(sympy.sympify(value)))
        self._get_mean_gains = cache(self._compute_mean_gains)

    def prove_mean_step(self) -> Proof:
        """Prove that F is the expected step."""

        def generate_residuals() -> Iterator[RationalSum]:
            for entry, F, gain in zip(
                self.region.entries, self.region.rates, self._player_gains, strict=True
            ):
                yield self.algebra(F) - (gain - self.algebra(entry))

        return self._decide(MEAN_STEP_TEXT, generate_residuals())

    def prove_mean_payoff(self) -> Proof:
        """Prove that H is the mean payoff."""

        def generate_residuals() -> Iterator[RationalSum]:
            weighted_payoffs = (
                probability * self._compute_payoff(self.model.payoff, path)
                for path, probability in self._paths
            )
            yield self.algebra(self.field.H) - self.sum_all(weighted_payoffs)

        return self._decide(MEAN_PAYOFF_TEXT, generate_residuals())

    def prove_rate(self) -> Proof:
        """Prove that ∇H·F = p, as a sum of variances if all players share the model's payoff."""
        algebra, choice_count = self.algebra, len(self.model.choices)
        common = self._center_payoffs(self._get_mean_gains((self.model.payoff,) * choice_count))
        own = self._center_payoffs(self._player_gains)

        def generate_residuals() -> Iterator[RationalSum]:
            gradient, products = algebra.compute_centered_gradient(algebra(self.field.H)), []
            for urn, mass in zip(self.region.urns, algebra.masses, strict=True):
                for k in urn:
                    yield gradient[k] - common[k]
                    yield algebra.share_rates[k] - algebra.shares[k] * own[k] / mass
                    products.append((-algebra.shares[k] / mass, [common[k], own[k]]))
            yield self._sum_products([*products, *self._split_products(self.field.p)])

        is_common = all((one - other).is_zero() for one, other in zip(common, own, strict=True))
        return self._decide(
            _VARIANCES_TEXT if is_common else _COVARIANCES_TEXT, generate_residuals()
        )

    @cached_property
    def _paths(self) -> list[tuple[RoundPath, RationalSum]]:
        """The paths of a round, each with its probability."""
        paths: list[tuple[RoundPath, RationalSum]] = [({}, self._convert_number(1))]
        for move in self.model.moves:
            extended_paths = (
                (path | {move.name: v}, p) for path, p in paths for v in range(move.size)
            )
            products = (
                (path, probability * self._compute_move_probability(move, path))
                for path, probability in extended_paths
            )
            paths = [(path, probability) for path, probability in products if probability.parts]
        return paths

    def _compute_move_probability(self, move: Any, path: RoundPath) -> RationalSum:
        if not isinstance(move, Choice):
            return self._get_table_entry(move.probabilities, path)
        weight_index = self._get_weight_index(move, path)
        return self.algebra.shares[weight_index] if weight_index >= 0 else self._convert_number(0)

    def _get_weight_index(self, choice: Choice, path: RoundPath) -> int:
        coordinates = self.field.drift.choice_coordinates[choice.name]
        return int(coordinates[tuple(path[move] for move in choice.dims)])

    def _get_table_entry(self, table: NumberTable, path: RoundPath) -> RationalSum:
        return self._convert_number(table.exact.item(tuple(path[move] for move in table.moves)))

    def _compute_payoff(self, payoff: Payoff, path: RoundPath) -> RationalSum:
        return reduce(mul, (self._get_table_entry(factor, path) for factor in payoff.factors))

    def _compute_mean_gains(self, payoffs: tuple[Payoff, ...]) -> list[RationalSum]:
        """Compute the mean gain of each weight in a round, given the payoff of each choice."""
        gains, distinct_payoffs = defaultdict(list), list(dict.fromkeys(payoffs))
        payoff_indices = list(map(distinct_payoffs.index, payoffs))
        for path, probability in self._paths:
            terms = [probability * self._compute_payoff(p, path) for p in distinct_payoffs]
            for choice, index in zip(self.model.choices, payoff_indices, strict=True):
                gains[self._get_weight_index(choice, path)].append(terms[index])
        return [
            self.sum_all(gains[weight_index]) for weight_index in range(len(self.region.entries))
        ]

    @property
    def _player_gains(self) -> list[RationalSum]:
        return self._get_mean_gains(tuple(self.model.payoffs.values()))

    def _center_payoffs(self, gains: list[RationalSum]) -> list[RationalSum]:
        """Return G minus its mean over the urn, where σ G is the mean gain."""
        pairs = zip(gains, self.algebra.shares, strict=True)
        return self.algebra.center_by_urn(
            [(gain / share).cancel_fractions() for gain, share in pairs]
        )

    def _split_products(self, expression: Any) -> Iterator[FactoredProduct]:
        for term in sympy.Add.make_args(expression):
            short_factor, sum_factors = [], []
            for factor in sympy.Mul.make_args(term):
                base, power = factor.args if is_integer_power(factor) else (factor, 1)
                if base.is_Add and power > 0:
                    sum_factors += [self.algebra(base)] * int(power)
                else:
                    short_factor.append(factor)
            yield self.algebra(sympy.Mul(*short_factor)), sum_factors

    def _sum_products(self, products: Iterable[FactoredProduct]) -> RationalSum:
        """Sum `products`, first collecting those that share their long factors."""
        long_factors: dict[str, RationalSum] = {}
        cofactors = defaultdict(list)
        for short_factor, sum_factors in products:
            names = []
            for factor in sum_factors:
                if sum(map(len, factor.parts.values())) > _MAX_EXPANDED_TERMS:
                    names.append(str(factor.fraction))
                    long_factors[names[-1]] = factor
                else:
                    short_factor *= factor
            cofactors[tuple(sorted(names))].append(short_factor)
        totals = {names: self.sum_all(terms) for names, terms in cofactors.items()}
        return self.sum_all(
            reduce(mul, map(long_factors.get, names), total)
            for names, total in totals.items()
            if not total.is_zero()
        )

    def _decide(self, proof_text: ProofText, residuals: Iterator[RationalSum]) -> Proof:
        verdict: Verdict
        try:
            holds = all(residual.is_zero() for residual in residuals)
            # A function of a symbol is a variable of its own here, so a relation can be missed.
            is_certain = holds or all(constant.is_Symbol for constant in self.algebra.constants)
            verdict = "proved" if holds else "refuted" if is_certain else "undecided"
            outcome = "cancels to 0" if holds else "is not 0" if is_certain else "does not cancel"
        except NoCertificate:
            verdict, outcome = "undecided", "is not of the expected form"
        except LimitError:
            verdict, outcome = "undecided", "has too many terms to multiply out"
        symbols = ", and for all values of the symbols" * bool(self.region.parameters)
        result = (
            f"Written out in the {len(self.region.entries)} weights of this model{symbols}, the "
            f"difference of the two sides {outcome}."
        )
        steps = (
            *build_assumption_steps(self.field.assumptions),
            Step(proof_text.argument),
            Step(result),
        )
        return Proof(
            proof_text.id, proof_text.statement, proof_text.formula, verdict, "this size", steps
        )

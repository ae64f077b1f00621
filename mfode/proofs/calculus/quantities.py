"""The game in the sum calculus: its quantities, its flow, and one round of its urn."""

from collections.abc import Callable
from typing import Any

from mfode.errors import InputError
from mfode.model.formulas import (
    compute_entry_efficiency,
    compute_entry_field,
    compute_entry_probability,
)
from mfode.proofs.calculus.expressions import (
    M1,
    ONE,
    OPERAND,
    SIGNAL,
    STATE,
    SUBSCRIPT,
    ZERO,
    Expression,
    Index,
    Named,
    Symbol,
    T,
    allocate_index,
    multiply,
    to_expression,
)
from mfode.proofs.calculus.notation import (
    Indexed,
    Sum,
    V,
    define,
    log,
    pi,
    same,
    signal_indices,
    state_indices,
    w,
    x,
)
from mfode.proofs.calculus.operations import collect_indices, differentiate, substitute

RATE = rf"\nabla {OPERAND} \cdot F"
_CHANGE = rf"\mathbb{{E}}[\Delta {OPERAND}]"
_PARTIAL = rf"\frac{{\partial {OPERAND}}}{{\partial x{SUBSCRIPT}}}"
OPERATOR_RULES = {
    RATE: "The derivative along the flow is taken by the product and chain rules, with F for the "
    "derivative of x.",
    _CHANGE: "Δ is the change in one round, and its mean is given the past. With probability q, "
    "a round adds 1 to one edge's weight, to its row, to its column and to T; and x = V/T. Each "
    "sum then splits into the same edge, the same row, the same column and the rest.",
    _PARTIAL: "The entries of x are independent variables, and the marginals are their sums.",
}


class Quantities:
    """The quantities of a signalling game of any size.

    There are three: `paper`, with w = 1; `any_prior`, with unit rewards and w_ij = M1 π_i; and
    `weighted`, with arbitrary positive w_ij.

    Attributes
    ----------
    y, F : indexed by a state and a signal
    N : indexed by a state or a signal
    H, p, I : Expression
    """

    def __init__(
        self,
        weight: Callable[[Index, Index], Expression],
        prior: Callable[[Index], Expression] | None,
    ) -> None:
        (i, k), (j, n) = state_indices("i k"), signal_indices("j l")
        self._weight = weight
        self.y = define("y", compute_entry_efficiency(x[i, j], x[i], x[j]), i, j)
        fitness = self.fitness
        self.H = define("H", Sum(x[i, j] * fitness(i, j), i, j))
        self.F = define("F", compute_entry_field(x[i, j], x[i, j] * fitness(i, j), self.H), i, j)
        state_efficiency = define("N", Sum(x[i, n] / x[i] * fitness(i, n), n), i)
        signal_efficiency = define("N", Sum(x[k, j] / x[j] * fitness(k, j), k), j)
        self.N = Indexed("N", {**state_efficiency.builders, **signal_efficiency.builders})
        row_terms = Sum(x[i, j] * x[i, n] / x[i] * (fitness(i, j) - fitness(i, n)) ** 2, i, j, n)
        column_terms = Sum(x[i, j] * x[k, j] / x[j] * (fitness(i, j) - fitness(k, j)) ** 2, i, j, k)
        self.p = define("p", row_terms / 2 + column_terms / 2)
        self.I = define("I", Sum(x[i, j] * log(fitness(i, j)), i, j))
        weights = V[i, j], V[i], V[j]
        self._success_probability = (
            define("q", compute_entry_probability(*weights, prior(i)), i, j) if prior else None
        )

    def w(self, first: Index, second: Index) -> Expression:
        """Return the weight w_ij of an edge."""
        return self._weight(*((first, second) if first.side == STATE else (second, first)))

    def fitness(self, first: Index, second: Index) -> Expression:
        """Return w_ij y_ij."""
        return self.w(first, second) * self.y[first, second]

    def rate(self, expression: Any) -> Expression:
        """Return the derivative along the flow dx/dt = F(x), derived from the definitions."""
        expression = _parse_share_expression(expression)

        def differentiate_symbol(symbol: Symbol) -> Expression:
            if symbol.name != "x":
                return ZERO
            if len(symbol.indices) == 2:
                return self.F[symbol.indices]
            (vertex,) = symbol.indices
            other = allocate_index(SIGNAL if vertex.side == STATE else STATE, {vertex})
            return Sum(self.F[vertex, other], other)

        return Named(differentiate(expression, differentiate_symbol), RATE, operand=expression)

    def expected_change(self, expression: Any) -> Expression:
        """Return the expected change in one round of the urn, derived from the update rule."""
        if self._success_probability is None:
            raise InputError("expected_change needs unit rewards; use paper or any_prior")
        expression = to_expression(expression)
        used_indices = collect_indices(expression)
        edge = allocate_index(STATE, used_indices), allocate_index(SIGNAL, used_indices)

        def apply_success(symbol: Symbol) -> Expression:
            if symbol.name == "x":
                return (V[symbol.indices] + _build_edge_indicator(symbol, edge)) / (T + 1)
            return (
                symbol + _build_edge_indicator(symbol, edge)
                if symbol.name in ("V", T.name)
                else symbol
            )

        change = substitute(expression, apply_success) - expression
        return Named(
            Sum(self._success_probability[edge] * change, *edge), _CHANGE, operand=expression
        )


def partial(expression: Any, state: Index, signal: Index) -> Expression:
    """Differentiate `expression`, as it is written, with respect to the entry x_ij."""
    expression = _parse_share_expression(expression)
    entry = x[state, signal]
    used_indices = collect_indices(expression) | entry.free
    edge = allocate_index(STATE, used_indices), allocate_index(SIGNAL, used_indices)
    derivative = differentiate(
        expression,
        lambda symbol: _build_edge_indicator(symbol, edge) if symbol.name == "x" else ZERO,
    )
    at_entry = Sum(_build_edge_indicator(entry, edge) * derivative, *edge)
    return Named(at_entry, _PARTIAL, (state, signal), expression)


def _build_edge_indicator(total: Any, edge: tuple[Index, Index]) -> Expression:
    """Return the indicator that `edge` is among the entries that V_ij, V_i or T sums."""
    index_by_side = {index.side: index for index in edge}
    return multiply(*(same(index, index_by_side[index.side]) for index in total.indices))


def _parse_share_expression(expression: Any) -> Expression:
    expression = to_expression(expression)
    if any(isinstance(part, Symbol) and part.name in ("V", T.name) for part in expression.walk()):
        raise InputError("only an expression in x can be differentiated, not one in V or T")
    return expression


paper = Quantities(lambda state, signal: ONE, lambda state: 1 / M1)
any_prior = Quantities(lambda state, signal: M1 * pi[state], lambda state: pi[state])
weighted = Quantities(lambda state, signal: w[state, signal], None)

"""Section 6: the sender's and receiver's strategies, their payoff, and their stability."""

from mfode.strategies.inputs import Strategy
from mfode.strategies.normal_form import PayoffMatrices, payoff_matrices, write_nfg
from mfode.strategies.payoffs import payoff, symmetric_payoff
from mfode.strategies.psi import point_of, strategies_of
from mfode.strategies.pure import PureNashEquilibria, pure_nash_equilibria
from mfode.strategies.stability import classify_strategy
from mfode.strategies.verdict import StrategyVerdict

__all__ = [
    "PayoffMatrices",
    "PureNashEquilibria",
    "Strategy",
    "StrategyVerdict",
    "classify_strategy",
    "payoff",
    "payoff_matrices",
    "point_of",
    "pure_nash_equilibria",
    "strategies_of",
    "symmetric_payoff",
    "write_nfg",
]

"""The measure by which a report scores the players, and its baseline without signals."""

import math
from dataclasses import dataclass
from functools import singledispatch

import numpy as np

from mfode.base.formatting import format_percentage
from mfode.errors import LimitError
from mfode.model.contraction import contract_tables, normalise_weights
from mfode.model.model import Model
from mfode.process import EdgeProcess, GameProcess, NetworkProcess, PopulationProcess, UrnProcess

_MAX_CONSTANT_PROFILES = 10**6


@dataclass(frozen=True)
class Score:
    """The `measure` that scores strategies, its best value without signals, and its `maximum`.

    Either value is None if it is not computed.
    """

    measure: str
    baseline: float | None
    maximum: float | None

    @property
    def name(self) -> str:
        """The measure in one word."""
        return self.measure.removeprefix("expected_")

    def format_value(self, value: float) -> str:
        """Return `value` as text: a percentage, if the measure is a probability."""
        return (
            format_percentage(value) if self.name == "success" else f"{value:.4g}".replace("-", "−")
        )


@singledispatch
def choose_score(process: UrnProcess) -> Score:
    """Return the expected payoff, or the expected success in the paper's urn with equal rewards."""
    return Score("expected_payoff", compute_baseline_payoff(process.model), None)


@choose_score.register
def _choose_game_score(process: GameProcess) -> Score:
    baseline = (process.source.prior_array * process.source.reward_array.T).max()
    return Score("expected_payoff", float(baseline), process.measures["expected_payoff"].maximum)


@choose_score.register
def _choose_edge_score(process: EdgeProcess) -> Score:
    if not process.source.has_constant_reward:
        return _choose_game_score(process)
    baseline = process.source.prior_array.max()
    return Score("expected_success", float(baseline), process.measures["expected_success"].maximum)


@choose_score.register
def _choose_network_score(process: NetworkProcess) -> Score:
    # There are no signals to ignore.
    return Score("expected_payoff", None, None)


@choose_score.register
def _choose_population_score(process: PopulationProcess) -> Score:
    # The game has the first agent's forbidden options, so its baseline may not bound another's.
    is_uniform = all((c.allowed == c.allowed[0]).all() for c in process.model.choices)
    baseline = compute_baseline_payoff(process.population.game) if is_uniform else None
    return Score("expected_payoff", baseline, None)


def compute_baseline_payoff(model: Model) -> float | None:
    """Return the greatest mean payoff if no player's option depends on what it sees.

    Return None if no such strategy profile is allowed, or if there are too many to enumerate.
    """
    is_allowed = {c.name: c.allowed.reshape(-1, c.size).all(axis=0) for c in model.choices}
    relevant_moves = model.payoff.moves.union(*(move.dims for move in model.chances))
    names = tuple(name for name in is_allowed if name in relevant_moves)
    profile_count = math.prod(model[name].size for name in names)
    if profile_count > _MAX_CONSTANT_PROFILES:
        return None
    if not all(options.any() for options in is_allowed.values()):
        return None
    ones = {choice.name: np.ones(choice.shape) for choice in model.choices}
    try:
        weights = normalise_weights(ones) | {name: ones[name] for name in names}
        means = contract_tables(model, weights, names, model.payoff)
    except LimitError:
        return None
    return float(means[np.ix_(*(is_allowed[name] for name in names))].max())

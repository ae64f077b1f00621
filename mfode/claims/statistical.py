"""The limit theorems, tested on runs of the urn.

No finite run can contradict a statement about a limit. So each row tests a hypothesis about
finitely many rounds, for which the false-alarm probability can be bounded with no approximation.
``docs/theory/statistical-checks.md`` derives the hypotheses and the bounds.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from mfode.base.formatting import format_count
from mfode.claims.claim import Finding
from mfode.claims.grids import compute_shares
from mfode.claims.mean_test import compute_log_e_value
from mfode.graphs.stable_graphs import stable_graphs
from mfode.model import formulas
from mfode.model.formulas import Array
from mfode.model.game import Game

# A simulator takes a game, the rounds to record, a run count and a seed. It returns the successes
# on each edge, as [run, time, states, signals].
Simulator = Callable[[Game, Sequence[int], int, int], Array]

FALSE_ALARM_RATE = 1e-7
DECADES = (0, *(10**power for power in range(1, 8)))
MAX_ROUNDS = 10**15
RUN_COUNT = 4_000
LONG_RUN_COUNT = 400
# The hypothesis for Theorems 2.3 and 7.1, which give no figure themselves. The lowest measured
# probability is 0.9%. Under it, the runs miss one of 60 events at a rate below FALSE_ALARM_RATE.
MIN_EVENT_PROBABILITY = 1 / 190
_LEAF_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
_RADIUS = 0.05
_POTENTIAL_THRESHOLD = 2.5

_GAME_3X3, _GAME_2X3, _GAME_3X2 = Game(3, 3), Game(2, 3), Game(3, 2)
_OFFSET = 1 + float(_GAME_2X3.initial_array.sum())
_LOG_SPAN = math.log1p(MAX_ROUNDS / _OFFSET)


def simulate_counts(game: Game, rounds: Sequence[int], runs: int, seed: int) -> Array:
    """Simulate the urn of §1.5, and return its successes at each of `rounds`."""
    from mfode.urn import simulate

    record = simulate(game, rounds[-1], runs, rng=seed, record=list(rounds), progress=False).record
    assert record is not None
    return record.counts


class StatisticalTests:
    """The statistical tests, and the runs that they share, simulated when first needed."""

    def __init__(self, seed: int, simulator: Simulator = simulate_counts) -> None:
        self._seed, self._simulator = seed, simulator
        self._counts_by_game: dict[Game, Array] = {}

    def check_submartingale(self) -> Finding:
        """Test Theorem 2.1."""
        H = formulas.compute_potential(self.compute_points(_GAME_3X3), 1).T
        decreases = (
            (before - after) / (min(_GAME_3X3.shape) - 1) * group
            for before, after in pairwise(H)
            for group in _split_by_potential(before)
        )
        hypothesis = "H does not fall on average in any decade, whether it starts high or low"
        means = H.mean(axis=1)
        outcome = f"Its mean goes from {means[0]:#.4g} to {means[-1]:#.4g}."
        return _run_e_value_test(
            decreases, _describe_runs(_GAME_3X3), hypothesis, outcome, mean_H=means.tolist()
        )

    def check_success_rate_bounds(self) -> Finding:
        """Test Lemma 3.2, by the Azuma-Hoeffding inequality on each run."""
        rounds, (states, signals) = DECADES[-1], _GAME_3X2.shape
        rates = self._get_counts(_GAME_3X2)[:, -1].sum(axis=(1, 2)) / rounds
        margin = math.sqrt(math.log(2 * RUN_COUNT / FALSE_ALARM_RATE) / (2 * rounds))
        min_rate, max_rate = float(rates.min()), float(rates.max())
        return _make_finding(
            1 / states - margin <= min_rate and max_rate <= signals / states + margin,
            _describe_runs(_GAME_3X2),
            f"each success rate is within {margin:.4f} of the range from 1/3 to 2/3",
            f"They go from {min_rate:.4f} to {max_rate:.4f}.",
            least=min_rate,
            most=max_rate,
        )

    def check_success_rate_limit(self) -> Finding:
        """Test Corollary 4.1."""
        expected = (
            formulas.compute_potential(self.compute_points(_GAME_3X3), 1).T / _GAME_3X3.shape[0]
        )
        successes = self._get_counts(_GAME_3X3).sum(axis=(2, 3)).T
        rates = np.diff(successes, axis=0) / np.diff(DECADES)[:, np.newaxis]
        excesses = (
            excess * group
            for rate, (before, after) in zip(rates, pairwise(expected), strict=True)
            for excess in (before - rate, rate - after)
            for group in _split_by_potential(before * _GAME_3X3.shape[0])
        )
        mean_error = float(abs(rates[-1] - expected[-1]).mean())
        hypothesis = "on average, a decade's success rate lies between H/M1 at its two ends"
        outcome = (
            f"In the last decade, a run's rate is {mean_error:.3g} from its final H/M1 on average."
        )
        return _run_e_value_test(
            excesses, _describe_runs(_GAME_3X3), hypothesis, outcome, gap=mean_error
        )

    def check_rate_vanishes(self) -> Finding:
        """Test Proposition 4.2: the drift p/(2 M1 T) cannot sum to more than the range of H."""
        total_bound = 2 * _GAME_2X3.shape[0] * (min(_GAME_2X3.shape) - 1)
        return self._check_mean_bound(
            "p", formulas.compute_potential_rate(self._snapshots, 1), total_bound
        )

    def check_field_vanishes(self) -> Finding:
        """Test Theorem 2.2 likewise, by the mutual information, whose rate is 0 on Γ alone."""
        x, (states, signals) = self._snapshots, _GAME_2X3.shape
        edge_rates = formulas.compute_field(x, 1) * np.log(formulas.compute_efficiency(x))
        rates = edge_rates.sum(axis=(1, 2))
        total_bound = states * (math.log(min(states, signals)) + states / signals)
        return self._check_mean_bound("Σ F log y, which is 0 only on Γ,", rates, total_bound)

    def check_every_graph_appears(self) -> Finding:
        """Test Theorem 2.3."""
        hits = self.count_hits_on_graphs()
        event = "the set of edges reinforced in the last decade"
        hypothesis = f"each of the {len(hits)} graphs with (P) is {event}"
        return _check_all_observed(hits, _describe_runs(_GAME_3X3), hypothesis)

    def check_every_neighbourhood_appears(self) -> Finding:
        """Test Theorem 7.1."""
        hits = [
            *self.count_hits_near_equilibria(_GAME_2X3),
            *self.count_hits_near_equilibria(_GAME_3X2),
        ]
        hypothesis = (
            f"for each of {len(hits)} stable equilibria, a run ends within {_RADIUS} of it in "
            "every entry, having reinforced just its edges in the last decade,"
        )
        return _check_all_observed(hits, _describe_runs(_GAME_2X3, _GAME_3X2), hypothesis)

    def count_hits_on_graphs(self) -> list[int]:
        """Count the runs that end on each graph with (P)."""
        return [
            int(self._find_runs_ending_on(_GAME_3X3, graph).sum())
            for graph in _list_stable_supports(_GAME_3X3)
        ]

    def count_hits_near_equilibria(self, game: Game) -> Iterator[int]:
        """Count the runs that end near points of each family, whose graph is an edge and a star."""
        final_points = self.compute_points(game)[:, -1]
        for graph in _list_stable_supports(game):
            is_star_edge = (graph.sum(axis=0) > 1) | (graph.sum(axis=1, keepdims=True) > 1)
            for share in _LEAF_SHARES:
                equilibrium = graph / 2
                equilibrium[graph & is_star_edge] *= (share, 1 - share)
                is_near = (abs(final_points - equilibrium) < _RADIUS).all(axis=(1, 2))
                yield int((is_near & self._find_runs_ending_on(game, graph)).sum())

    def compute_points(self, game: Game) -> Array:
        """Return x at each of `DECADES`, as ``[run, time, states, signals]``."""
        return _compute_shares_from_counts(game, self._get_counts(game))

    def _get_counts(self, game: Game) -> Array:
        if game not in self._counts_by_game:
            self._counts_by_game[game] = self._simulator(game, DECADES, RUN_COUNT, self._seed)
        return self._counts_by_game[game]

    def _find_runs_ending_on(self, game: Game, graph: Array) -> Array:
        counts = self._get_counts(game)
        return ((counts[:, -1] > counts[:, -2]) == graph).all(axis=(1, 2))

    @cached_property
    def _snapshots(self) -> Array:
        """Each run at its own random round n, of probability at most 1/((1 + T_0 + n) span)."""
        logs = np.random.default_rng(self._seed).uniform(0, _LOG_SPAN, LONG_RUN_COUNT)
        rounds = np.minimum(_OFFSET * np.expm1(logs), MAX_ROUNDS - 1).astype(np.int64)
        recorded, record_indices = np.unique(rounds, return_inverse=True)
        counts = self._simulator(
            _GAME_2X3, [*recorded.tolist(), MAX_ROUNDS], LONG_RUN_COUNT, self._seed
        )
        return _compute_shares_from_counts(
            _GAME_2X3, counts[np.arange(LONG_RUN_COUNT), record_indices]
        )

    def _check_mean_bound(self, name: str, values: Array, total_bound: float) -> Finding:
        bound, capped = total_bound / _LOG_SPAN, np.clip(values, 0, 1)
        runs = (
            f"{LONG_RUN_COUNT} runs of the {_GAME_2X3.size} game "
            f"to {format_count(MAX_ROUNDS)} rounds"
        )
        hypothesis = (
            f"at a random round, uniform on a log scale, {name} has a mean of at most {bound:.3f} "
            "when capped at 1"
        )
        mean = float(capped.mean())
        outcome = f"The mean is {mean:.3g}."
        return _run_e_value_test(
            [capped / bound - 1], runs, hypothesis, outcome, mean=mean, bound=bound
        )


def _compute_shares_from_counts(game: Game, counts: Array) -> Array:
    return compute_shares(game.initial_array + counts)


def _list_stable_supports(game: Game) -> list[Array]:
    graphs = stable_graphs(game)
    return [np.array(graphs.support(index), dtype=bool) for index in range(graphs.count)]


def _split_by_potential(H: Array) -> tuple[Array, Array]:
    """Return two events that are known at the start of a decade."""
    return H < _POTENTIAL_THRESHOLD, H >= _POTENTIAL_THRESHOLD


def _describe_runs(*games: Game) -> str:
    sizes = " and of the ".join(game.size for game in games)
    return f"{RUN_COUNT:,} runs of the {sizes} game to {format_count(DECADES[-1])} rounds"


def _run_e_value_test(
    samples: Iterable[Array], runs: str, hypothesis: str, outcome: str, **values: Any
) -> Finding:
    log_e_value = compute_log_e_value(samples)
    passes = log_e_value < -math.log(FALSE_ALARM_RATE)
    return _make_finding(passes, runs, hypothesis, outcome, log_fortune=log_e_value, **values)


def _check_all_observed(hits: Sequence[int], runs: str, hypothesis: str) -> Finding:
    hypothesis += f" with probability at least 1/{1 / MIN_EVENT_PROBABILITY:.0f}"
    outcome = f"The rarest occurred {min(hits)} times."
    return _make_finding(min(hits) > 0, runs, hypothesis, outcome, hits=list(hits))


def _make_finding(passes: bool, runs: str, hypothesis: str, outcome: str, **values: Any) -> Finding:
    detail = (
        f"Tested on {runs}: {hypothesis}. {outcome} If the hypothesis is true, the test fails "
        f"with probability at most {FALSE_ALARM_RATE:g}."
    )
    return Finding(
        "holds" if passes else "failed", "statistical", detail, (), values, FALSE_ALARM_RATE
    )

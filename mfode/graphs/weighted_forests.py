"""The stable graphs of a weighted game: spanning forests of stars with w constant on each.

A *position* gives the number of unassigned states and signals of each twin type. A *move*
takes the star of the first free state. Every graph is one sequence of moves, so counting is a
recurrence over positions, and there are few of them when many vertices are twins.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import islice, product
from math import comb, lcm, prod
from operator import sub
from typing import NamedTuple, TypeAlias

from mfode.errors import LimitError
from mfode.graphs.classes import GraphClass, build_class_from_types
from mfode.graphs.combinatorics import split_by_rank
from mfode.graphs.supports import Star
from mfode.graphs.symmetry import get_symmetry_group
from mfode.model.game import Game

MAX_MOVES = 100_000
MAX_TYPES = 200
MAX_STEPS = 1_000_000
MAX_CLASSES = 50_000
# Distinguishing classes is slower when states and signals must be relabelled together.
MAX_COUPLED_FORESTS = 5_000

FreeCounts: TypeAlias = tuple[int, ...]
Position: TypeAlias = tuple[FreeCounts, FreeCounts]
Selection: TypeAlias = tuple[tuple[int, int], ...]  # (type, count), with count > 0


class StarMove(NamedTuple):
    """A star: the first free state, and the other vertices of its star."""

    state_type: int
    other_states: Selection
    signals: Selection
    multiplicity: int
    next_position: Position

    @property
    def typed_star(self) -> Star:
        return Star(
            (self.state_type, *_expand_selection(self.other_states)),
            _expand_selection(self.signals),
        )


def _expand_selection(selection: Selection) -> tuple[int, ...]:
    return tuple(twin_type for twin_type, count in selection for _ in range(count))


def _iterate_selections(
    free_counts: FreeCounts, twin_types: Sequence[int]
) -> Iterator[tuple[Selection, int, FreeCounts]]:
    """Yield each non-empty choice among these types, its multiplicity, and the remaining counts."""
    for counts in islice(
        product(*(range(free_counts[twin_type] + 1) for twin_type in twin_types)), 1, None
    ):
        selection = tuple(
            (twin_type, count) for twin_type, count in zip(twin_types, counts, strict=True) if count
        )
        remaining = list(free_counts)
        for twin_type, count in selection:
            remaining[twin_type] -= count
        yield (
            selection,
            prod(comb(free_counts[twin_type], count) for twin_type, count in selection),
            tuple(remaining),
        )


def _decrement_count(free_counts: FreeCounts, twin_type: int) -> FreeCounts:
    return (*free_counts[:twin_type], free_counts[twin_type] - 1, *free_counts[twin_type + 1 :])


class WeightedForests:
    """The labelled graphs, optionally of a face: with `unused` twins of each type omitted."""

    def __init__(self, game: Game, unused: Position | None = None) -> None:
        self.game = game
        group = get_symmetry_group(game)
        self._twins = group.state_twins, group.signal_twins
        if sum(map(len, self._twins)) > MAX_TYPES:
            raise self._make_limit_error()
        states, signals = ([twins[0] for twins in side] for side in self._twins)
        self._colours = group.colours[states][:, signals].tolist()
        self._w = [[game.w[state][signal] for signal in signals] for state in states]
        self.start = tuple(map(len, group.state_twins)), tuple(map(len, group.signal_twins))
        if unused is not None:
            free_states, free_signals = (
                tuple(map(sub, *side)) for side in zip(self.start, unused, strict=True)
            )
            self.start = free_states, free_signals
        self.end = (0,) * len(states), (0,) * len(signals)

        # Positions from which a graph can be completed, in reverse topological order.
        self.moves: dict[Position, list[StarMove]] = {}
        self._counts = {self.end: 1}
        moves_by_position = self._explore_positions()
        self.move_count = sum(map(len, moves_by_position.values()))
        for position in sorted(moves_by_position, key=lambda position: sum(position[0])):
            if moves := [
                move for move in moves_by_position[position] if move.next_position in self._counts
            ]:
                self.moves[position] = moves
                self._counts[position] = sum(
                    move.multiplicity * self._counts[move.next_position] for move in moves
                )
        self.count = self._counts.get(self.start, 0)

    def _make_limit_error(self) -> LimitError:
        return LimitError(
            f"the weights of this {self.game.size} game have too many distinct values to count its "
            "stable graphs; try a smaller game, or test one graph with mfode.classify"
        )

    def _explore_positions(self) -> dict[Position, list[StarMove]]:
        moves_by_position: dict[Position, list[StarMove]] = {}
        pending, budget = [self.start], MAX_MOVES
        while pending:
            position = pending.pop()
            if position not in moves_by_position and any(position[0]) and any(position[1]):
                moves_by_position[position] = list(
                    islice(self._iterate_moves(position), budget + 1)
                )
                budget -= len(moves_by_position[position])
                if budget < 0:
                    raise self._make_limit_error()
                pending += [move.next_position for move in moves_by_position[position]]
        return moves_by_position

    def _iterate_moves(self, position: Position) -> Iterator[StarMove]:
        states, signals = position
        first = next(twin_type for twin_type, count in enumerate(states) if count)
        states = _decrement_count(states, first)
        by_colour = defaultdict(list)
        for twin_type, colour in enumerate(self._colours[first]):
            if signals[twin_type]:
                by_colour[colour].append(twin_type)
        for colour, twin_types in by_colour.items():
            for selection, multiplicity, remaining in _iterate_selections(signals, twin_types):
                yield StarMove(first, (), selection, multiplicity, (states, remaining))
            for centre in twin_types:
                matching_types = [
                    twin_type
                    for twin_type, count in enumerate(states)
                    if count and self._colours[twin_type][centre] == colour
                ]
                state_selections = _iterate_selections(states, matching_types)
                for selection, multiplicity, remaining in state_selections:
                    next_position = remaining, _decrement_count(signals, centre)
                    yield StarMove(
                        first,
                        selection,
                        ((centre, 1),),
                        multiplicity * signals[centre],
                        next_position,
                    )

    @cached_property
    def count_by_H(self) -> dict[Fraction, int]:
        scale = lcm(*(weight.denominator for row in self._w for weight in row))
        integer_w = [[int(weight * scale) for weight in row] for row in self._w]
        totals = {self.end: Counter({0: 1})}
        step_count = 0
        for position, moves in self.moves.items():
            total = totals.setdefault(position, Counter())
            for move in moves:
                weight = integer_w[move.state_type][move.signals[0][0]]
                for suffix, count in totals[move.next_position].items():
                    total[suffix + weight] += move.multiplicity * count
                step_count += len(totals[move.next_position])
                if step_count > MAX_STEPS:
                    raise LimitError(
                        f"count_by_H: H has too many values to list in {MAX_STEPS:,} steps; "
                        "use .count or .sample"
                    )
        sorted_totals = sorted(totals.get(self.start, Counter()).items(), reverse=True)
        return {Fraction(integer_H, scale): count for integer_H, count in sorted_totals}

    def unrank(self, rank: int) -> list[Star]:
        free_states, free_signals = ([list(twins) for twins in side] for side in self._twins)
        stars = []
        position = self.start
        while position != self.end:
            for move in self.moves[position]:
                if rank < (size := move.multiplicity * self._counts[move.next_position]):
                    break
                rank -= size
            first = free_states[move.state_type].pop(0)
            states, rank = _pop_selection(free_states, move.other_states, rank)
            signals, rank = _pop_selection(free_signals, move.signals, rank)
            stars.append(Star((first, *states), signals))
            position = move.next_position
        return stars


def _pop_selection(
    free_vertices: list[list[int]], selection: Selection, rank: int
) -> tuple[tuple[int, ...], int]:
    """Pop from `free_vertices` by the lowest digits of `rank`; also return its other digits."""
    selected_vertices: list[int] = []
    for twin_type, count in selection:
        rank, choice = divmod(rank, comb(len(free_vertices[twin_type]), count))
        chosen_twins, free_vertices[twin_type] = split_by_rank(
            free_vertices[twin_type], count, choice
        )
        selected_vertices += chosen_twins
    return tuple(selected_vertices), rank


class WeightedClasses:
    """The graphs up to the relabellings that keep w, with the greatest H first."""

    def __init__(self, forests: WeightedForests) -> None:
        game = forests.game
        self._classes = sorted(
            {build_class_from_types(game, types) for types in list_typed_forests(forests)}
        )
        self.count = len(self._classes)
        self.count_by_H = dict(Counter(stable_class.H for stable_class in self._classes))

    def unrank(self, rank: int) -> GraphClass:
        return self._classes[rank]


def list_typed_forests(forests: WeightedForests) -> set[tuple[Star, ...]]:
    """List the graphs up to exchanging twins."""
    max_count = (
        MAX_CLASSES
        if get_symmetry_group(forests.game).only_exchanges_twins
        else MAX_COUPLED_FORESTS
    )
    completions: dict[Position, set[tuple[Star, ...]]] = {forests.end: {()}}
    step_count = 0
    for position, moves in forests.moves.items():
        position_completions = completions.setdefault(position, set())
        for move in moves:
            star = move.typed_star
            position_completions.update(
                tuple(sorted((star, *suffix))) for suffix in completions[move.next_position]
            )
            step_count += len(completions[move.next_position]) * sum(position[0]) // 2
            if len(position_completions) > max_count or step_count > MAX_STEPS:
                raise LimitError(
                    f"the classes of stable graphs of this {forests.game.size} game are too many "
                    "to list; the labelled graphs can still be counted, indexed and sampled"
                )
    return completions.get(forests.start, set())

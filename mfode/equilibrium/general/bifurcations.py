"""The continuation of a model's families as one symbol varies over an interval.

The census is taken once with the symbol left in it, at a sample value. It holds up to the nearest
root of any polynomial whose sign it used. Each such root is evaluated, and the rest of the
interval is processed recursively. A root is *critical* if the families or their verdicts differ
there.
"""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from mfode.base.numbers import to_fraction
from mfode.equilibrium.general.best_response import build_players, convert_gains
from mfode.equilibrium.general.bifurcation_results import Bifurcations, Branch, Change, Interval
from mfode.equilibrium.general.family import Stability, format_support
from mfode.equilibrium.general.rest_point import require_nonnegative_payoffs
from mfode.equilibrium.general.support_enumeration import EnumeratedFamily, find_families
from mfode.equilibrium.general.two_player_census import check_two_choices
from mfode.equilibrium.linear.rational_functions import (
    Algebraic,
    Probe,
    find_first_negative,
    find_real_roots,
    to_expression,
    to_polynomial_ratio,
)
from mfode.equilibrium.model_check import require_independent_choices
from mfode.equilibrium.rule_check import require_papers_rule
from mfode.errors import InputError, LimitError
from mfode.graphs.patterns import classify_pattern
from mfode.model.model import Model
from mfode.model.tables import is_symbolic, require_numbers
from mfode.process.factory import ProcessLike, make_process

MAX_OPTIONS = 21
MAX_SEGMENTS = 1_000


class _Segment(NamedTuple):
    """The families on an open interval, or at one value if its ends are equal, by class."""

    low: Algebraic
    high: Algebraic
    families: dict[bytes, EnumeratedFamily]

    @property
    def verdicts(self) -> dict[bytes, tuple[Stability, int]]:
        return {key: (found.stability, found.dimension) for key, found in self.families.items()}


def bifurcations(
    model: ProcessLike, symbol: Any = None, interval: tuple[Any, Any] | None = None
) -> Bifurcations:
    """Find the exact values at which a family of equilibria appears, vanishes or changes.

    Parameters
    ----------
    model : Game, Model or UrnProcess
        With two choices, and one sympy symbol in its probabilities or payoffs. Each of those is a
        ratio of polynomials in it. A game is taken as its ``.model``. A process must have the
        paper's rule.
    symbol : sympy symbol or its name, optional
    interval : (low, high), optional
        The ends are left out. By default it runs from 0 until a probability or a payoff turns
        negative.

    Returns
    -------
    Bifurcations
        The `critical` values, the `changes` at them, and the families on the `intervals` between.

    Examples
    --------
    >>> import mfode, sympy
    >>> c = sympy.Symbol("c")
    >>> bifurcations(mfode.models.costly_signal(cost=c), c, (0, 3)).critical
    [Fraction(1, 2), Fraction(2, 1)]
    """
    process = make_process(model)
    require_papers_rule(process, "bifurcations")
    model = process.model
    require_independent_choices(model, "bifurcations")
    symbol = _resolve_symbol(model, symbol)
    check_two_choices(model, MAX_OPTIONS, "bifurcations are found")
    require_nonnegative_payoffs(model, "stability")
    segments = _partition_interval(model, symbol, *_resolve_interval(model, symbol, interval))
    changes: list[Change] = []
    intervals, start = [], 0
    for index in range(1, len(segments), 2):
        if changed := _find_changes(model, *segments[index - 1 : index + 2]):
            intervals.append(_build_interval(model, segments[start:index:2]))
            changes, start = changes + changed, index + 1
    intervals.append(_build_interval(model, segments[start::2]))
    return Bifurcations(model, symbol, tuple(intervals), tuple(changes))


def _resolve_symbol(model: Model, requested: Any) -> Any:
    known = {str(symbol): symbol for symbol in model.symbols}
    if not known:
        raise InputError(
            f"the {model} has no symbol to vary: put one in place of a probability or a payoff"
        )
    name = min(known) if requested is None else str(requested)
    if name not in known:
        raise InputError(f"there is no symbol {name}, only {', '.join(sorted(known))}")
    require_numbers(model.symbols - {known[name]}, f"bifurcations in {name}")
    return known[name]


def _resolve_interval(model: Model, symbol: Any, interval: Any) -> tuple[Algebraic, Algebraic]:
    """Return the endpoints, between which no probability or payoff is negative or infinite."""
    tables = [("probability", move.probabilities) for move in model.chances]
    tables += [("payoff", table) for each in model.payoffs.values() for table in each.factors]
    low, high = _read_interval(interval) if interval is not None else (Algebraic((0, 1)), None)
    violations = []
    for quantity_name, value in {
        (w, v) for w, table in tables for v in table.values if is_symbolic(v)
    }:
        poles = find_real_roots(to_polynomial_ratio(value, symbol)[1])
        violations += [(x, f"the {quantity_name} {value} is infinite at") for x in poles if low < x]
        if start := find_first_negative(value, symbol, low):
            violations.append((start, f"the {quantity_name} {value} is negative just above"))
    first, violation = min(violations, default=(None, ""))
    if first is not None and (first == low or (high is not None and first < high)):
        raise InputError(f"{violation} {symbol} = {first.exact}: give an interval that avoids this")
    if (end := high or first) is None:
        raise InputError(f"{symbol} has no natural upper end: give an interval, from low to high")
    return low, end


def _read_interval(interval: Any) -> tuple[Algebraic, Algebraic]:
    if isinstance(interval, str) or not np.iterable(interval) or len(ends := list(interval)) != 2:
        raise InputError(f"the interval must be two numbers, low and high, not {interval!r}")
    low, high = (to_fraction(end, "an end of the interval") for end in ends)
    if low >= high:
        raise InputError(f"the interval must run from low to high, not from {low} to {high}")
    return Algebraic.of(low), Algebraic.of(high)


def _partition_interval(
    model: Model, symbol: Any, low: Algebraic, high: Algebraic
) -> list[_Segment]:
    """Partition (`low`, `high`) into open segments that alternate with single values."""
    players, keys = build_players(model), {}

    def compute_census(probe: Probe) -> dict[bytes, EnumeratedFamily]:
        families = {}
        for found in find_families(model, convert_gains(players, probe.number)):
            used = tuple(each.tobytes() for each in found.support.values())
            if used not in keys:
                keys[used] = classify_pattern(model, found.support).key
            families[keys[used]] = found
        return families

    segments: list[_Segment] = []
    gaps = [(low, high)]
    while gaps:
        if len(segments) > 2 * MAX_SEGMENTS:
            raise LimitError(
                f"over {MAX_SEGMENTS:,} values of {symbol} must be tested: give a shorter interval"
            )
        left, right = gaps.pop()
        probe = Probe(symbol, Algebraic.of(left.find_fraction_before(right)))
        families, roots = compute_census(probe), probe.roots()
        start = max([left, *(root for root in roots if root <= probe.at)])
        end = min([right, *(root for root in roots if root >= probe.at)])
        segments.append(_Segment(start, end, families))
        for root in {start, end} - {left, right, probe.at}:
            segments.append(_Segment(root, root, compute_census(Probe(symbol, root))))
        gaps += [gap for gap in ((left, start), (end, right)) if gap[0] != gap[1]]
    return sorted(segments, key=lambda segment: (segment.low, segment.high))


def _find_changes(model: Model, *segments: _Segment) -> list[Change]:
    verdicts = [segment.verdicts for segment in segments]
    changes = []
    for key, found in (segments[0].families | segments[2].families | segments[1].families).items():
        if len({each.get(key) for each in verdicts}) > 1:
            before, at, after = (each[key][0] if key in each else None for each in verdicts)
            label = format_support(model, found.support)
            changes.append(Change(segments[1].low.exact, label, before, at, after))
    return changes


def _build_interval(model: Model, segments: list[_Segment]) -> Interval:
    """Merge `segments`, with one branch for each run on which a family's point has one formula."""
    branches = []
    for key in segments[0].families:
        family_branches = []
        formulas = [_format_formulas(segment.families[key]) for segment in segments]
        for _, indices in groupby(range(len(segments)), formulas.__getitem__):
            run = [segments[index] for index in indices]
            _, point, dimension, stability, note, _ = run[0].families[key]
            point = {name: np.frompyfunc(to_expression, 1, 1)(each) for name, each in point.items()}
            family_branches.append(
                Branch(model, point, dimension, stability, note, ends=(run[0].low, run[-1].high))
            )
        branches.append(tuple(family_branches))
    return Interval.of(segments[0].low.exact, segments[-1].high.exact, branches)


def _format_formulas(found: EnumeratedFamily) -> list[str]:
    return [found.note, *(str(entry) for each in found.point.values() for entry in each.flat)]

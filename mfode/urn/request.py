"""The parameters of a simulation, validated before any work starts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, singledispatch
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.formatting import format_count, format_round_count, format_run_count
from mfode.base.numbers import to_count
from mfode.base.runtime.memory import check_memory
from mfode.base.seeds import RandomSource, to_seed
from mfode.errors import InputError, LimitError
from mfode.model.model import count_weights
from mfode.process import GameProcess, NetworkEdgeProcess, UrnProcess, make_process
from mfode.process.factory import ProcessLike, RuleLike
from mfode.process.ranges import compute_payoff_range
from mfode.rules.fingerprint import compute_rule_identity
from mfode.rules.rule import require
from mfode.rules.serialization import SavedRule
from mfode.urn.method_selection import find_leap_obstacle, is_too_short_to_leap

# The prefix of the arrays that hold a run at its recorded rounds.
RECORDED_PREFIX = "recorded_"
METHODS = ("auto", "step", "leap")
MAX_ROUNDS = 10**15
MAX_STEPPED_ROUNDS = 10**12
MAX_TOTAL_STEPPED_ROUNDS = 10**14  # weeks on one core
MAX_RUN_NUMBER = 10**15
MAX_RECORDS = 10**7

Rounds = NDArray[np.int64]
Recording = int | str | Iterable[Any] | None

_MAX_WEIGHT_RATIO = 1e50
_RECORDS_PER_DECADE = 10
_WORKING_COPIES = 3
_MEASURES_PER_RUN = 8
_BUFFERED_BATCH_COUNT = 2  # held by the workers, as well as by the result
# Large runs are stepped this many at a time, as long as they fit in this many bytes.
_MIN_STEPPED_BATCH_SIZE, _MAX_STEPPED_BATCH_BYTES = 32, 2**28


@dataclass(frozen=True, eq=False)
class Request:
    """Rounds `start` + 1 to `stop` of `runs` runs, numbered from `first_run`."""

    process: UrnProcess
    rule_identity: str
    method: str
    seed: int
    first_run: int
    runs: int
    start: int
    stop: int
    record_rounds: Rounds
    history: bool
    # Whether the whole job, of which this may be a batch, has so few and such long runs that they
    # are stepped one at a time. This does not change the results.
    is_single: bool = False

    @cached_property
    def is_stepped(self) -> bool:
        """Whether the rounds are simulated one at a time."""
        if self.method == "step" or find_leap_obstacle(self.process):
            return True
        return self.method == "auto" and is_too_short_to_leap(self.process, self.stop)

    @cached_property
    def bytes_per_run(self) -> int:
        """The memory that one run's results take, with the arrays derived for saving."""
        process, model = self.process, self.process.model
        array_sizes = (
            math.prod(model[d].size for d in dims) for dims in process.state_schema.values()
        )
        sample_size = sum(array_sizes) + process.entry_count
        float_count = (
            sample_size * (1 + len(self.record_rounds)) + process.entry_count + _MEASURES_PER_RUN
        )
        float_count += _WORKING_COPIES * count_weights(model) if process.needs_working_state else 0
        return 8 * float_count + (2 * len(model.moves) * self.stop if self.history else 0)

    @property
    def min_batch_size(self) -> int:
        """The number of runs that a batch may hold, even if they are large."""
        fitting_count = min(_MAX_STEPPED_BATCH_BYTES // self.bytes_per_run, self.runs)
        return max(1, min(fitting_count, _MIN_STEPPED_BATCH_SIZE)) if self.is_stepped else 1


def check_request(
    game: ProcessLike,
    rounds: Any,
    runs: Any = 1,
    *,
    rng: RandomSource = None,
    rule: RuleLike = None,
    method: str = "auto",
    record: Recording = None,
    history: bool = False,
    first_run: Any = 0,
    start: int = 0,
) -> Request:
    """Validate the arguments of `simulate`, without simulating, and return their `Request`."""
    process = make_process(game, rule)
    process.require_numbers("a simulation")
    stop = to_count(rounds, "rounds", minimum=0, maximum=MAX_ROUNDS)
    require(
        stop >= start,
        f"rounds={stop:,} is too few: the runs have {format_round_count(start)} already",
    )
    request = Request(
        process=process,
        rule_identity=compute_rule_identity(process.rule),
        method=method,
        seed=to_seed(rng),
        first_run=to_count(first_run, "first_run", minimum=0, maximum=MAX_RUN_NUMBER),
        runs=to_count(runs, "runs", maximum=MAX_RUN_NUMBER),
        start=start,
        stop=stop,
        record_rounds=parse_record_rounds(record, start, stop),
        history=bool(history),
    )
    _check_method(request)
    _check_rule(process)
    check_memory(
        (request.runs + _BUFFERED_BATCH_COUNT * request.min_batch_size) * request.bytes_per_run,
        f"{format_run_count(request.runs)}, as recorded,",
        "request fewer runs (first_run starts the next block), or record less",
    )
    check_stepped_rounds([request], request.runs)
    return request


def check_stepped_rounds(requests: list[Request], runs: int) -> None:
    """Raise `LimitError` if `runs` runs of each request have too many stepped rounds in total."""
    stepped = [request for request in requests if request.is_stepped]
    total = runs * sum(request.stop - request.start for request in stepped)
    if total > MAX_TOTAL_STEPPED_ROUNDS:
        obstacle = find_leap_obstacle(stepped[0].process)
        is_by_method = not obstacle and stepped[0].method == "step"
        cause = f"{obstacle or 'a run so short'} cannot"
        cause = "the method step does not" if is_by_method else cause
        remedy = "leave the method as auto" if is_by_method else "request fewer rounds or runs"
        raise LimitError(
            f"{cause} leap, so this job would step {format_round_count(total)} one by one, and the "
            f"limit is {format_count(MAX_TOTAL_STEPPED_ROUNDS)} (weeks on one core): {remedy}"
        )


def log_spaced(rounds: Any, count: Any = None, *, first: int = 1) -> Rounds:
    """Return rounds from `first` to `rounds`, evenly spaced on a log scale.

    There are `count` of them, if that many fit. By default there are ten to a decade, among them
    the powers of ten.
    """
    last = to_count(rounds, "rounds", minimum=0, maximum=MAX_ROUNDS)
    if last <= first:
        return np.array([last])
    if count is None:
        steps = np.arange(math.ceil(_RECORDS_PER_DECADE * math.log10(last)))
        decades, decade_steps = np.divmod(steps, _RECORDS_PER_DECADE)
        spaced = np.rint(10**decades * 10 ** (decade_steps / _RECORDS_PER_DECADE)).astype(np.int64)
        return np.unique([*spaced[(first <= spaced) & (spaced < last)], last])
    count = min(to_count(count, "the record count", maximum=MAX_RECORDS), last - first + 1)
    spaced = np.rint(np.geomspace(last, first, count)[::-1]).astype(np.int64)
    # Make the rounds strictly increasing where rounding produced duplicates.
    indices = np.arange(count)
    return np.minimum(np.maximum.accumulate(spaced - indices), last - count + 1) + indices


def parse_record_rounds(record: Recording, start: int, stop: int) -> Rounds:
    """Return the sorted, distinct rounds that the argument `record` specifies."""
    if record is None or record is False:
        return np.zeros(0, np.int64)
    if record is True or (isinstance(record, str) and record == "log"):
        return log_spaced(stop, first=start + 1)
    if isinstance(record, str) or not isinstance(record, Iterable):
        return log_spaced(stop, record, first=start + 1)
    sorted_rounds = np.sort(_to_round_array(record))
    distinct_rounds = np.concatenate(
        [sorted_rounds[:1], sorted_rounds[1:][sorted_rounds[1:] != sorted_rounds[:-1]]]
    )
    out_of_range = distinct_rounds[(distinct_rounds < start) | (distinct_rounds > stop)]
    if len(out_of_range):
        raise InputError(
            f"cannot record round {out_of_range[0]:,}: only {start:,} to {stop:,} are simulated"
        )
    return distinct_rounds


def _to_round_array(record: Any) -> Rounds:
    """Return `record` as an array. Entries are parsed singly unless all are valid integers."""
    is_array = isinstance(record, np.ndarray)
    entries: Any = np.ravel(record) if is_array else list(islice(record, MAX_RECORDS + 1))
    if len(entries) > MAX_RECORDS:
        raise LimitError(f'the record count can be at most {MAX_RECORDS:,}; try record="log"')
    if entries.dtype.kind in "iuf" if is_array else set(map(type, entries)) <= {int, float}:
        numbers = np.asarray(entries)
        if np.all((numbers >= 0) & (numbers <= MAX_ROUNDS)) and not np.any(numbers % 1):
            return numbers.astype(np.int64)
    counts = [to_count(r, "an entry of record", minimum=0, maximum=MAX_ROUNDS) for r in entries]
    return np.array(counts, dtype=np.int64)


def _check_method(request: Request) -> None:
    method, rule = request.method, request.process.rule
    require(method in METHODS, f"the method must be auto, step or leap, not {method!r}")
    require(
        rule.is_papers or method != "leap",
        f"only the paper's rule can leap, not {rule}: leave the method as auto",
    )
    obstacle = find_leap_obstacle(request.process)
    if method == "leap" and obstacle:
        raise InputError(f"{obstacle} cannot leap: leave the method as auto")
    require(
        request.is_stepped or not request.history,
        'a history needs method="step", because a leap does not sample individual rounds',
    )
    if request.is_stepped and request.stop > MAX_STEPPED_ROUNDS:
        limit = f"at most {format_count(MAX_STEPPED_ROUNDS)} rounds can be stepped one by one"
        if rule.is_papers and obstacle:
            raise LimitError(f"{limit}, and {obstacle} cannot leap")
        raise LimitError(
            f"{limit}; only the paper's rule can leap, and with the method auto goes on to "
            f"{format_count(MAX_ROUNDS)}"
        )


def _check_rule(process: UrnProcess) -> None:
    rule = process.rule
    require(
        not isinstance(rule, SavedRule),
        f"the file holds no code for the rule {rule.name}: pass it as mfode.load(path, rule=...)",
    )
    rule.check_payoffs(*compute_payoff_range(process.model))
    if _compute_weight_to_gain_ratio(process) >= 2.0**53:
        raise LimitError(
            "an initial weight is 2⁵³ or more times its reward, so in doubles a success would not "
            "change it: use a smaller weight, or mfode.flow, which such an urn follows"
        )


@singledispatch
def _compute_weight_to_gain_ratio(process: UrnProcess) -> Fraction | float:
    """Return the greatest ratio of an initial weight to the largest payoff that can change it."""
    model = process.model
    gains = {
        c: np.abs(compute_payoff_range(model, model.payoffs[c.name])).max() for c in model.choices
    }
    return max(
        (max(c.initial.values) / Fraction(gain) for c, gain in gains.items() if gain), default=0
    )


@_compute_weight_to_gain_ratio.register
def _compute_game_ratio(process: GameProcess) -> float:
    sizes = np.stack([process.source.initial_array, process.source.reward_array])
    return _compute_edge_ratio(sizes, process.rule.is_papers)


@_compute_weight_to_gain_ratio.register
def _compute_network_ratio(process: NetworkEdgeProcess) -> float:
    sizes = np.array([process.network.initial, process.network.rewards], float)
    return _compute_edge_ratio(sizes, has_edge_leap=True)


def _compute_edge_ratio(sizes: NDArray[np.float64], has_edge_leap: bool) -> float:
    """Return the greatest ratio of ``sizes[0]``, the initial weights, to the rewards."""
    if has_edge_leap and sizes.max() > _MAX_WEIGHT_RATIO * sizes.min():
        raise LimitError(
            "initial weights and rewards can be at most a factor of 1e50 apart, or doubles could "
            f"not represent the probability ratios; they range from {sizes.min():.3g} to "
            f"{sizes.max():.3g}"
        )
    return float(np.max(sizes[0] / sizes[1]))

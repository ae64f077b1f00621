"""Finishing *absorbed* runs, in which no round that is still possible can change an urn.

Their remaining rounds are independent, with one law over the *paths* that a round can take. The
rounds are divided among the paths in blocks, by binomial draws. A block that holds a recorded
round, or a history, is shuffled by a second stream, so that recording changes nothing.
"""

from typing import NamedTuple

import numpy as np

from mfode.base.jit import kernel
from mfode.model.model import Model
from mfode.model.moves import Choice, Lookup
from mfode.model.payoffs import Payoff
from mfode.process import UrnProcess
from mfode.process.state import Array, Arrays
from mfode.rules.traits import get_traits
from mfode.urn.sampling.discrete import sample_binomial
from mfode.urn.sampling.streams import allocate_stream, sample_uniform, seed_stream
from mfode.urn.stepping.records import Floats

_MIN_BLOCK_ROUNDS, _MAX_BLOCK_ROUNDS, _BLOCKS_PER_DOUBLING = 2**12, 2**22, 2**10


class Paths(NamedTuple):
    """The possible paths of some runs, sorted by `run`.

    `values` is ``[path, move]``. A path adds `amounts` to `entries`, both ``[path, tally]``.
    """

    run: Array
    values: Array
    probability: Floats
    entries: Array
    amounts: Floats


def find_absorbed_paths(process: UrnProcess, strategies: Arrays, max_paths: int) -> Paths:
    """Return the paths of the absorbed runs that have at most `max_paths` of them.

    `strategies` holds the probabilities of each choice, ``[run, ...]``.
    """
    model, run_count = process.model, len(next(iter(strategies.values())))
    run, probability = np.arange(run_count), np.ones(run_count)
    values, is_certain = np.zeros((run_count, 0), np.int64), np.zeros((run_count, 0), bool)
    for move in model.moves:
        if isinstance(move, Lookup):
            value = move.indices[tuple(values[:, model.names.index(n)] for n in move.dims[:-1])]
            values = np.c_[values, np.broadcast_to(value, len(run))]
            is_certain = np.c_[is_certain, np.ones(len(run), bool)]
            continue
        table = strategies[move.name] if isinstance(move, Choice) else move.table.floats
        table, row = table.reshape(-1, move.size), run * isinstance(move, Choice)
        for seen in move.sees:
            row = row * seen.size + values[:, model.names.index(seen.name)]
        options, widths = np.nonzero(table)[1], np.count_nonzero(table, axis=1)
        branch_counts = widths[row] * (np.bincount(run, widths[row], run_count) <= max_paths)[run]
        parent = np.repeat(np.arange(len(run)), branch_counts)
        rank = np.arange(len(parent)) - (branch_counts.cumsum() - branch_counts)[parent]
        run, row = run[parent], row[parent]
        value = options[(widths.cumsum() - widths)[row] + rank]
        probability, values = probability[parent] * table[row, value], np.c_[values[parent], value]
        is_certain = np.c_[is_certain[parent], widths[row] == 1]

    can_change = np.zeros(run_count, bool)
    ignores_losses = get_traits(process.rule).ignores_failures
    for name, payoff in model.payoffs.items():
        is_win = _evaluate_payoff(model, payoff, values) > 0
        is_unchanged = np.where(is_win, is_certain[:, model.names.index(name)], ignores_losses)
        can_change[run[~is_unchanged]] = True
    kept = ~can_change[run]
    values = np.ascontiguousarray(values[kept])
    return Paths(run[kept], values, probability[kept], *_evaluate_tallies(process, values))


def _evaluate_tallies(process: UrnProcess, values: Array) -> tuple[Array, Floats]:
    model, offset, shape = process.model, 0, (len(values), len(process.tallies))
    entries, amounts = np.zeros(shape, np.int64), np.zeros(shape)
    for column, tally in enumerate(process.tallies.values()):
        indices = tuple(values[:, model.names.index(name)] for name in tally.moves)
        entries[:, column] = offset + np.ravel_multi_index(indices, tally.get_shape(model))
        amounts[:, column] = _evaluate_payoff(model, tally.payoff, values)
        offset += tally.count_entries(model)
    return entries, amounts


def _evaluate_payoff(model: Model, payoff: Payoff, values: Array) -> Floats:
    amounts = np.ones(len(values))
    for factor in payoff.factors:
        amounts *= factor.floats[tuple(values[:, model.names.index(name)] for name in factor.moves)]
    return amounts


@kernel
def finish_absorbed_runs(
    paths: Paths,
    streams: Array,
    tallies: Floats,
    sampled_tallies: Floats,
    history: Array,
    record_rounds: Array,
    start: int,
    played: int,
    stop: int,
    control: Floats,
) -> None:
    """Add the rounds after `played` to the tallies, their samples and the history."""
    shuffle_stream, running_tally, end = allocate_stream(), np.zeros(tallies.shape[1]), 0
    path_counts, tails = np.zeros(len(paths.run), np.int64), np.zeros(len(paths.run) + 1)
    while end < len(paths.run):
        first, run = end, paths.run[end]
        while end < len(paths.run) and paths.run[end] == run:
            end += 1
        tails[end] = 0.0
        for path in range(end - 1, first - 1, -1):
            tails[path] = tails[path + 1] + paths.probability[path]
        now, sample = played, 0
        while sample < len(record_rounds) and record_rounds[sample] <= played:
            sample += 1
        while now < stop and control[0] == 0:
            length = min(max(now // _BLOCKS_PER_DOUBLING, _MIN_BLOCK_ROUNDS), _MAX_BLOCK_ROUNDS)
            pause = min(now + length, stop)
            remaining = pause - now
            for path in range(first, end - 1):
                share, rest = paths.probability[path] / tails[path], tails[path + 1] / tails[path]
                path_counts[path] = sample_binomial(streams[run], remaining, share, rest)
                remaining -= path_counts[path]
            path_counts[end - 1] = remaining
            seed_stream(shuffle_stream, streams[run], now, 1)
            is_sampled = sample < len(record_rounds) and record_rounds[sample] <= pause
            for entry in range(len(running_tally) if is_sampled else 0):
                running_tally[entry] = tallies[run, entry]
            for path in range(first, end):
                _add_path(paths, path, path_counts[path], tallies[run])
            while now < pause and (
                len(history) or (sample < len(record_rounds) and record_rounds[sample] <= pause)
            ):
                position, path = int(sample_uniform(shuffle_stream) * (pause - now)), first
                while position >= path_counts[path]:
                    position -= path_counts[path]
                    path += 1
                path_counts[path] -= 1
                _add_path(paths, path, 1, running_tally)
                for move in range(history.shape[2] if len(history) else 0):
                    history[run, now - start, move] = paths.values[path, move]
                now += 1
                if sample < len(record_rounds) and record_rounds[sample] == now:
                    for entry in range(len(running_tally)):
                        total = tallies[run, entry] if now == pause else running_tally[entry]
                        sampled_tallies[run, sample, entry] = total
                    sample += 1
            now = pause


@kernel(_nrt=False)
def _add_path(paths: Paths, path: int, round_count: int, tally: Floats) -> None:
    for column in range(paths.entries.shape[1]):
        tally[paths.entries[path, column]] += round_count * paths.amounts[path, column]

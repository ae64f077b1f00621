"""Describing a process by the arrays that the stepping kernels read."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.model.moves import Chance, Choice, Lookup
from mfode.model.tables import NumberTable
from mfode.model.urn_arrays import align_dims
from mfode.process import UrnProcess
from mfode.process.invention import OPTION_COUNT_PREFIX
from mfode.process.ranges import compute_payoff_range
from mfode.rules.traits import get_traits
from mfode.urn.stepping.blocks import list_region_moves
from mfode.urn.stepping.mirrors import choose_storage_owners, make_mirror, tabulate_copies
from mfode.urn.stepping.records import (
    FACTOR,
    FAN_OUT,
    FAN_OUT_BITS,
    LANES,
    MAX_MOVES,
    MAX_ROOT_WIDTH,
    MOVE,
    REGION,
    TALLY,
    WHOLE_ROW_SHIFT,
    Floats,
    Indices,
    ModelArrays,
)

_CACHE_LINE_BYTES = 64
_CACHE_LINE_ENTRIES = _CACHE_LINE_BYTES // 8
# Searching a narrower urn costs no more than reading its cached draw, or its mark.
_MIN_CACHED_SIZE, _MIN_MARKED_SIZE = 4, 9


def allocate_aligned(size: int, dtype: Any = float) -> NDArray[Any]:
    """Return `size` zeros that start on a cache line."""
    byte_count = size * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + _CACHE_LINE_BYTES, np.uint8)
    return buffer[-buffer.ctypes.data % _CACHE_LINE_BYTES :][:byte_count].view(dtype)


class Layout:
    """The arrays that describe one process, and the positions of a run's weights.

    Parameters
    ----------
    process : UrnProcess
    is_superlinear : bool
        Whether intensities grow faster than weights, so that one option soon dominates.
    has_blocks : bool
        Whether the lanes hold consecutive rounds of one run, and not separate runs.

    Attributes
    ----------
    arrays : ModelArrays
    run_length : int
        The number of entries in the rows of one run.
    entry_indices : array
        The index in those rows of each weight, with the arrays of the urns' owners flattened
        and joined in order.
    """

    def __init__(self, process: UrnProcess, is_superlinear: bool, has_blocks: bool = False) -> None:
        self._is_superlinear, self._has_blocks = is_superlinear, has_blocks
        self._process, self._model = process, process.model
        self._traits = get_traits(process.rule)
        tallies = process.tallies.values()
        self._payoffs = list(
            dict.fromkeys([*self._model.payoffs.values(), *(t.payoff for t in tallies)])
        )
        self._tables: list[Floats] = []
        self._indices = [np.zeros(0, np.intp)]
        self._moves = moves = np.zeros(len(self._model.moves), MOVE)
        moves["option_stride"], self.run_length = 1, 0
        self._storage_owners = choose_storage_owners(self._model, self._traits)
        for record, move in zip(moves, self._model.moves, strict=True):
            if isinstance(move, Choice):
                self._describe_choice(record, move)
            elif isinstance(move, Lookup):
                self._describe_lookup(record, move)
            else:
                self._describe_chance(record, move)
        is_random = ~moves["is_lookup"]
        moves["variate_slot"] = is_random.cumsum() - is_random
        moves["row_slot"], moves["source_move"] = np.arange(len(moves)), -1
        moves["option_slot"] = moves["row_slot"] + MAX_MOVES * moves["has_forbidden_options"]
        # An odd number of cache lines keeps the lanes out of each other's cache sets.
        self.run_length = (-(-self.run_length // _CACHE_LINE_ENTRIES) | 1) * _CACHE_LINE_ENTRIES
        moves["lane_stride"][moves["player"] >= 0] = self.run_length
        factors, tally_records = self._describe_factors(), self._describe_tallies()
        regions, region_count = self._describe_regions()
        for records in (moves, factors, tally_records, regions):
            records["lane_stride"] *= not has_blocks
            lane_starts = np.outer(records["lane_stride"], np.arange(LANES))
            records["lane_offsets"] = records["offset"][:, None] + lane_starts
        self._positions, *options = self._index_options()
        positions = [indices.ravel() for indices in self._positions.values()]
        self.entry_indices = np.concatenate(positions).astype(np.uint32)
        updates = np.array([*self._describe_updates()], MOVE)
        self.arrays = ModelArrays(
            moves,
            factors,
            tally_records,
            updates,
            regions,
            np.zeros(region_count, np.int64),
            int(is_random.sum()),
            np.concatenate(self._tables),
            np.concatenate(self._indices).astype(np.uint32),
            *options,
        )

    def pack_entries(self, entries: Floats) -> Floats:
        """Return the flat rows of the runs whose weights are `entries`, ``[run, entry]``."""
        rows = allocate_aligned(len(entries) * self.run_length)
        rows.reshape(-1, self.run_length)[:, self.entry_indices] = entries
        return rows

    def unpack_entries(self, rows: Floats) -> Floats:
        """Invert `pack_entries`."""
        return rows.reshape(-1, self.run_length).take(self.entry_indices, axis=1)

    def has_consistent_sums(self, intensities: Floats) -> bool:
        """Return whether every stored sum in the flat rows equals the sum of its options."""
        intensities = intensities.reshape(-1, self.run_length)
        for move in self._moves[self._moves["row_count"] > 0]:
            rows = move["offset"] + move["row_length"] * np.arange(move["row_count"])[:, None]
            for level in range(move["level_count"]):
                starts = np.arange(0, move["size"], 2 ** move["level_shifts"][level])
                sums = np.add.reduceat(
                    intensities[:, rows + np.arange(move["size"])], starts, axis=-1
                )
                stored = intensities[
                    :, rows + move["level_offsets"][level] + np.arange(len(starts))
                ]
                if not np.allclose(stored, sums, rtol=1e-9, atol=0):
                    return False
        return True

    def _get_record(self, move: Choice) -> Any:
        return self._moves[self._model.names.index(move.name)]

    def _describe_lookup(self, record: Any, move: Lookup) -> None:
        record["player"], record["is_lookup"] = -1, True
        record["offset"] = _append_array(self._indices, move.indices)
        self._describe_index(record, move.dims[:-1])

    def _describe_chance(self, record: Any, move: Chance) -> None:
        record["player"], record["is_uniform"] = -1, len(move.probabilities.values) == 1
        header_length = self._describe_rows(record, move, _list_level_shifts(move.size))
        if record["is_uniform"]:
            return
        self._describe_index(record, move.dims[:-1], int(record["row_length"]))
        rows = np.zeros((move.situations, record["row_length"]))
        options = rows[:, header_length:]
        options[:, : move.size] = move.probabilities.floats.reshape(-1, move.size)
        for offset, shift in zip(
            record["level_offsets"], _list_level_shifts(move.size), strict=False
        ):
            sums = np.add.reduceat(options, np.arange(0, move.size, 2**shift), axis=1)
            rows[:, header_length + offset :][:, : sums.shape[1]] = sums
        record["offset"] = _append_array(self._tables, rows) + header_length

    def _describe_choice(self, record: Any, move: Choice) -> None:
        model, storage_owner = self._model, self._storage_owners[self._model.urn_owners[move.name]]
        if move is storage_owner:
            self._allocate_rows(record, move)
        else:
            self._moves[model.names.index(move.name)] = self._get_record(storage_owner)
            record["row_count"] = 0  # so that a pass over all the rows visits each only once
        *seen, option = align_dims(move, storage_owner)
        self._describe_index(record, seen, int(record["row_length"]))
        if option != move.name:
            self._transpose_index(record, move, option)
        record["player"] = model.choices.index(move)
        record["is_sender"] = move is not model.choices[-1]
        record["payoff"] = self._payoffs.index(model.payoffs[move.name])
        has_negatives = compute_payoff_range(model, model.payoffs[move.name])[0] < 0
        record["has_losses"] = has_negatives or not self._traits.ignores_failures
        if move.invention:
            record["invention"] = move.invention
            record["initial_offset"] = _append_array(self._tables, move.initial.floats)
            tally_offsets = _locate_tallies(self._process)
            record["option_count_entry"] = tally_offsets[OPTION_COUNT_PREFIX + move.name]

    def _transpose_index(self, record: Any, move: Choice, row_axis: str) -> None:
        """Make `record` draw along the axis of `move`, in rows that run along `row_axis`."""
        names, count = self._model.names, record["source_count"]
        source = record["sources"][:count].tolist().index(names.index(move.name))
        record["option_stride"] = record["strides"][source]
        record["sources"][source], record["strides"][source] = names.index(row_axis), 1
        record["size"] = record["root_width"] = move.size

    def _allocate_rows(self, record: Any, move: Choice) -> None:
        model, traits = self._model, self._traits
        record["row_count"] = move.situations
        record["has_forbidden_options"] = not move.allowed.all()
        # An urn gains from the cache only if one option soon takes it over.
        concentrates = traits.forgets or self._is_superlinear or not traits.ignores_failures
        is_cached = traits.updates_one_weight and move.size >= _MIN_CACHED_SIZE and concentrates
        # The cache relies on a row changing only at the option last drawn from it.
        is_cached &= not (move.is_shared or move.invention or self._has_blocks)
        marks_certainty = traits.is_absorbing and move.size >= _MIN_MARKED_SIZE
        record["has_marks"] = traits.only_resets or marks_certainty
        target = self._process.target_moves.get(move.name)
        is_searched = traits.only_resets or self._is_superlinear or not traits.ignores_failures
        if target is None or is_searched or not self._ignores_other_options(move, target):
            record["has_cache"] = is_cached or record["has_marks"]
            header_length = self._describe_rows(record, move, _list_level_shifts(move.size))
        else:
            record["has_cache"] = record["has_marks"]
            header_length = self._describe_rows(record, move, [WHOLE_ROW_SHIFT])
            record["target_move"] = model.names.index(target)
        start = -(-self.run_length // _CACHE_LINE_ENTRIES) * _CACHE_LINE_ENTRIES
        record["offset"] = start + header_length
        self.run_length = start + move.situations * int(record["row_length"])

    def _ignores_other_options(self, move: Choice, target: str) -> bool:
        """Return whether no payoff or tally tells apart the options that are not the `target`."""

        def is_diagonal(factor: NumberTable) -> bool:
            is_square = set(factor.moves) == {move.name, target}
            return is_square and np.count_nonzero(factor.floats) == np.count_nonzero(
                factor.floats.diagonal()
            )

        is_index = any(move.name in tally.moves for tally in self._process.tallies.values())
        payoffs = (payoff for payoff in self._payoffs if move.name in payoff.moves)
        return not is_index and all(any(map(is_diagonal, payoff.factors)) for payoff in payoffs)

    def _describe_rows(self, record: Any, move: Chance | Choice, shifts: list[int]) -> int:
        """Fill in the shape of a move's rows. Return the number of slots before the options."""
        widths = [((move.size - 1) >> shift) + 1 for shift in (*shifts, 0)]
        record["size"], record["root_width"], record["target_move"] = move.size, widths[0], -1
        is_tree = bool(shifts) and shifts != [WHOLE_ROW_SHIFT]
        if is_tree:  # every child of a node is read
            widths[1:] = [FAN_OUT * width for width in widths[:-1]]
        cache_length = int(record["has_cache"])
        record["level_count"], record["level_shifts"][: len(shifts)] = len(shifts), shifts
        for level in range(len(shifts)):
            record["level_offsets"][level] = -cache_length - sum(widths[: level + 1])
        header_length = cache_length + sum(widths[:-1])
        header_length += -header_length % _CACHE_LINE_ENTRIES if is_tree else 0
        record["row_length"] = header_length + widths[-1]
        return header_length

    def _describe_index(self, record: Any, move_names: Sequence[str], stride: int = 1) -> None:
        """Make `record` index a row-major array with an axis for each of `move_names`."""
        record["source_count"] = len(move_names)
        for source, name in enumerate(reversed(move_names)):
            record["sources"][source] = self._model.names.index(name)
            record["strides"][source] = stride
            stride *= self._model[name].size

    def _describe_factors(self) -> NDArray[Any]:
        records = np.zeros(sum(len(payoff.factors) for payoff in self._payoffs), FACTOR)
        pairs = ((payoff, k) for payoff in self._payoffs for k in range(len(payoff.factors)))
        for record, (payoff, position) in zip(records, pairs, strict=True):
            factor = payoff.factors[position]
            self._describe_index(record, factor.moves)
            record["offset"] = _append_array(self._tables, factor.floats)
            record["payoff"] = self._payoffs.index(payoff)
            record["is_first"] = position == 0
            record["diagonal"] = _find_identity_multiple(factor.floats)
        return records

    def _describe_tallies(self) -> NDArray[Any]:
        tallies, offsets = self._process.tallies, _locate_tallies(self._process)
        records = np.zeros(len(tallies), TALLY)
        for record, (name, tally) in zip(records, tallies.items(), strict=True):
            self._describe_index(record, tally.moves)
            record["offset"], record["payoff"] = offsets[name], self._payoffs.index(tally.payoff)
        records["lane_stride"] = sum(tally.count_entries(self._model) for tally in tallies.values())
        return records

    def _describe_regions(self) -> tuple[NDArray[Any], int]:
        """Return the record of each choice's regions, and the number of regions in all tables."""
        model, choices = self._model, self._model.choices if self._has_blocks else ()
        records, offsets, count = np.zeros(len(choices), REGION), {}, 0
        for record, choice in zip(records, choices, strict=True):
            names = list_region_moves(model, choice)
            if choice.weights.name not in offsets:
                offsets[choice.weights.name] = count
                count += math.prod(model[name].size for name in names)
            self._describe_index(record, names)
            record["offset"] = offsets[choice.weights.name]
            for field in ("payoff", "has_losses"):
                record[field] = self._get_record(choice)[field]
        return records, count

    def _index_options(self) -> tuple[dict[Choice, NDArray[Any]], Indices, Indices]:
        """Return the index ``[urn, option]`` of each owner's weights among the rows of one run.

        The `option_values` and `option_counts` of `ModelArrays` follow.
        """
        values, counts = np.zeros((2, self.run_length), np.uint32)
        positions: dict[Choice, NDArray[Any]] = {}
        for owner, storage_owner in self._storage_owners.items():
            if storage_owner is not owner:
                axes = [align_dims(owner, storage_owner).index(dim) for dim in owner.dims]
                positions[owner] = (
                    positions[storage_owner].reshape(storage_owner.shape).transpose(axes)
                )
                continue
            rows, allowed = self._list_rows(owner), owner.allowed.reshape(-1, owner.size)
            counts[rows[:, 0]] = allowed.sum(axis=1)
            # The allowed options come first, and each group keeps its order.
            forbidden_ranks = counts[rows] + (~allowed).cumsum(axis=1)
            positions[owner] = rows + np.where(allowed, allowed.cumsum(axis=1), forbidden_ranks) - 1
            values[positions[owner]] = np.arange(owner.size)
        return positions, values, counts

    def _list_rows(self, owner: Choice) -> NDArray[Any]:
        record = self._get_record(owner)
        return record["offset"] + record["row_length"] * np.arange(owner.situations)[:, None]

    def _describe_updates(self) -> Iterator[Any]:
        for choice in self._model.choices:
            yield self._get_record(choice)
            for other in dict.fromkeys(self._storage_owners.values()):
                is_same = other is self._storage_owners[self._model.urn_owners[choice.name]]
                if other.weights.name == choice.weights.name and not is_same:
                    yield self._describe_mirror(choice, other)

    def _describe_mirror(self, choice: Choice, other: Choice) -> Any:
        """Return the record that repeats the updates of `choice` in the urns that `other` owns."""
        owner = self._model.urn_owners[choice.name]
        copies = tabulate_copies(owner, other, self._positions, self._list_rows(other))
        offset = _append_array(self._indices, copies) - 2 * self._positions[owner].min()
        return make_mirror(self._get_record(choice), self._get_record(other), offset)


def _locate_tallies(process: UrnProcess) -> dict[str, int]:
    """Return the index of each tally's first entry, when they are flattened and joined."""
    sizes = [tally.count_entries(process.model) for tally in process.tallies.values()]
    return dict(zip(process.tallies, accumulate([0, *sizes]), strict=False))


def _append_array(parts: list[NDArray[Any]], array: NDArray[Any]) -> int:
    """Append the flattened `array` to `parts`, and return its offset once they are joined."""
    parts.append(array.ravel())
    return sum(map(len, parts[:-1]))


def _find_identity_multiple(table: Floats) -> float:
    """Return c if `table` is c times an identity matrix, and otherwise 0."""
    is_diagonal = table.ndim == 2 and np.count_nonzero(table) == len(table) == table.shape[1]
    return float(table[0, 0]) if is_diagonal and np.all(table.diagonal() == table[0, 0]) else 0.0


def _list_level_shifts(size: int) -> list[int]:
    """Return the shifts of the levels of sums above `size` options, from the root down."""
    shifts = [0]
    while (size - 1) >> shifts[0] >= MAX_ROOT_WIDTH:
        shifts.insert(0, shifts[0] + FAN_OUT_BITS)
    return shifts[:-1]

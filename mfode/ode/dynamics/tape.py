"""A tape: arithmetic recorded as instructions, which one compiled kernel can replay.

A formula that works on arrays of objects is traced once on `Tracer`s. So the flow of any model
under any rule is computed by the formulas of its field, and costs no compilation.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mfode.errors import LimitError
from mfode.model.formulas import Array

MAX_PRODUCTS = 2_000_000
# A table is multiplied as a matrix if this many of its entries, and this share, are not 0.
_MIN_NONZERO_COUNT, _MIN_DENSITY = 64, 1 / 8

SUM, MATRIX, DIVIDE, POWER, EXP, LOG, TANH, SINH, COSH, SIN, COS, ATAN = range(12)
_CODES = {"Pow": POWER, "exp": EXP, "log": LOG, "tanh": TANH, "sinh": SINH, "cosh": COSH}
_CODES |= {"sin": SIN, "cos": COS, "atan": ATAN}


class Tape(NamedTuple):
    """Instructions on an array of slots: the inputs, the constants, and one for each instruction.

    Instructions come in `batches`, within which none reads another. A batch is a row of four: the
    code, the number of instructions, the number of `pairs` of slots that each reads, and a width.
    A `SUM` adds up the products of its pairs, and a function has one pair. A `MATRIX` batch is of
    sums too, which together are the product of two blocks of slots. These begin at its first pair,
    and the second, of that width, lies among the `matrices`, which follow the other constants.
    """

    constants: Array
    matrices: Array
    batches: Array
    pairs: Array
    outputs: Array


@dataclass(eq=False)
class _MatrixProduct:
    """Terms ``[row, k]`` times numbers ``[k, column]``. `slot` is that of the first entry."""

    terms: Array
    numbers: Array
    slot: int | None = None


class Tracer:
    """A placeholder for a number during tracing: an instruction's `code` and its operands.

    The sum of two terms has the code None. Sums and products get a slot only when something else
    needs them, so that a whole inner product becomes one instruction. A `MATRIX` term reads a
    `_MatrixProduct`, and its index there.
    """

    __slots__ = ("code", "left", "right", "slot")

    def __init__(self, code: int | None, left: Any, right: Any, slot: int | None = None) -> None:
        self.code, self.left, self.right, self.slot = code, left, right, slot

    def __add__(self, other: Any) -> Any:
        return self if type(other) is not Tracer and not other else Tracer(None, self, other)

    def __mul__(self, other: Any) -> Any:
        if type(other) is Tracer or (other and other != 1):
            return Tracer(SUM, self, other)
        return self if other else 0

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Any) -> Any:
        return self + other * -1

    def __truediv__(self, other: Any) -> "Tracer":
        return Tracer(DIVIDE, self, other)

    def __rtruediv__(self, other: Any) -> "Tracer":
        return Tracer(DIVIDE, other, self)

    def __pow__(self, exponent: int) -> Any:
        if exponent < 0:
            return 1 / self**-exponent
        half = exponent // 2
        return self**half * self ** (exponent - half) if half else self

    @staticmethod
    def apply(function: Any, *arguments: Any) -> "Tracer":
        """Record the sympy `function` of `arguments`, which are tracers or numbers."""
        return Tracer(_CODES[function.__name__], arguments[0], arguments[-1])

    @staticmethod
    def matrix_product(left: Array, right: Array) -> Array:
        """Return ``left @ right``, as one batch if either is a large, dense table of numbers."""
        if _is_constant_array(left):
            return (
                Tracer.matrix_product(right.T, left.T).T
                if not _is_constant_array(right)
                else left @ right
            )
        if not _is_constant_array(right):
            return left @ right
        numbers = right.astype(float)
        if np.count_nonzero(numbers) < max(_MIN_NONZERO_COUNT, _MIN_DENSITY * numbers.size):
            return left @ right
        product, shape = _MatrixProduct(left, numbers), (len(left), numbers.shape[1])
        entries = [Tracer(MATRIX, product, index) for index in range(shape[0] * shape[1])]
        return np.array(entries, dtype=object).reshape(shape)


def make_input_tracers(count: int) -> Array:
    """Return tracers for the first `count` slots."""
    return np.array([Tracer(SUM, None, None, slot) for slot in range(count)], dtype=object)


def record_tape(outputs: Iterable[Any], input_count: int) -> Tape:
    """Return the tape of instructions that compute `outputs`."""
    recorder = _TapeRecorder(input_count)
    return recorder.build_tape([recorder.assign_slot(term) for term in outputs])


class _TapeRecorder:
    """A recorder that numbers distinct instructions in order, and constants from −1 down."""

    def __init__(self, input_count: int) -> None:
        self._input_count = input_count
        self._constants: dict[float, int] = {}
        self._slots: dict[tuple[int, tuple[int, ...]], int] = {}
        # How many instructions lie on the longest path to each slot.
        self._depths = [0] * input_count
        # The slots and their operands, by depth, code, pair count, and any product's index.
        self._batches: dict[tuple[int, ...], list[tuple[int, ...]]] = defaultdict(list)
        self._products: list[_MatrixProduct] = []

    def assign_slot(self, term: Any) -> int:
        if type(term) is not Tracer:
            return self._constants.setdefault(float(term), -1 - len(self._constants))
        if term.slot is None and term.code == MATRIX:
            term.slot = self._assign_product_slots(term.left) + term.right
        elif term.slot is None:
            operands = tuple(
                [
                    self.assign_slot(operand)
                    for pair in _collect_operand_pairs(term)
                    for operand in pair
                ]
            )
            key = term.code or SUM, operands
            if key not in self._slots:
                self._slots[key] = self._append_instruction(
                    self._find_max_depth(operands) + 1, *key
                )
            term.slot = self._slots[key]
        return term.slot

    def build_tape(self, outputs: list[int]) -> Tape:
        """Return the tape, with batches sorted by depth and slots renumbered in that order."""
        matrices = np.concatenate([[], *(product.numbers.ravel() for product in self._products)])
        constant_count = len(self._constants)
        first_matrix_slot = self._input_count + len(self._constants)
        # Indexed from its end, this gives the final slots of the constants.
        final_slot = np.arange(len(self._depths) + constant_count)
        final_slot[len(self._depths) :] = first_matrix_slot - 1 - np.arange(constant_count)
        matrix_sizes = [product.numbers.size for product in self._products]
        starts = first_matrix_slot + np.cumsum([0, *matrix_sizes])
        first, batches, pairs = starts[-1], [], [np.empty(0, int)]
        for (_, code, pair_count, product_index), rows in sorted(self._batches.items()):
            table, width = np.array(rows), 0
            final_slot[table[:, 0]] = first + np.arange(len(table))
            if code == MATRIX:
                width = self._products[product_index].numbers.shape[1]
                row, column = np.divmod(np.arange(len(table))[:, None], width)
                left = final_slot[table[0, 1]] + row * pair_count + np.arange(pair_count)
                right = starts[product_index] + np.arange(pair_count) * width + column
                pairs.append(np.stack([left, right], axis=-1).ravel())
            else:
                pairs.append(final_slot[table[:, 1:]].ravel())
            batches.append((code, len(table), pair_count, width))
            first += len(table)
        return Tape(
            np.array(list(self._constants)),
            matrices,
            np.array(batches, int).reshape(-1, 4),
            np.concatenate(pairs),
            final_slot[outputs],
        )

    def _find_max_depth(self, slots: Iterable[int]) -> int:
        return max([self._depths[slot] for slot in slots if slot >= 0], default=0)

    def _append_instruction(
        self, depth: int, code: int, operands: tuple[int, ...], product: int = -1
    ) -> int:
        slot = len(self._depths)
        terms = len(self._products[product].numbers) if code == MATRIX else len(operands) // 2
        self._batches[depth, code, terms, product].append((slot, *operands))
        self._depths.append(depth)
        return slot

    def _assign_product_slots(self, product: _MatrixProduct) -> int:
        """Copy the product's terms into a block of slots, and return its first result slot."""
        if product.slot is None:
            slots = [self.assign_slot(term) for term in product.terms.flat]
            one = self.assign_slot(1)
            depth, number = self._find_max_depth(slots), len(self._products)
            self._products.append(product)
            block = [
                self._append_instruction(depth + 1, SUM, (slot, one), number) for slot in slots
            ]
            product.slot = len(self._depths)
            for _ in range(len(product.terms) * product.numbers.shape[1]):
                self._append_instruction(depth + 2, MATRIX, (block[0],), number)
        return product.slot


def check_product_count(count: int) -> None:
    """Raise `LimitError` if `count` multiplications exceed `MAX_PRODUCTS`."""
    if count > MAX_PRODUCTS:
        raise LimitError(
            f"a flow is limited to fields of {MAX_PRODUCTS:,} multiplications, and this one has "
            f"about {count:,}; use mean_field(model).numeric.F with scipy's solve_ivp"
        )


def _is_constant_array(array: Array) -> bool:
    return Tracer not in map(type, array.flat)


def _collect_operand_pairs(term: Tracer) -> Iterable[tuple[Any, Any]]:
    if term.code is not None:
        return [(term.left, term.right)]
    pairs, pending = [], [term.right, term.left]
    while pending:
        part = pending.pop()
        if type(part) is not Tracer or part.slot is not None or part.code not in (None, SUM):
            pairs.append((part, 1))
        elif part.code is None:
            pending += part.right, part.left
        else:
            pairs.append((part.left, part.right))
    return pairs

"""The right-hand side of any model's ODE, compiled once: it replays a recorded `Tape`.

The tape gives the mean steps g. It is replayed on doubles where they suffice, and else on signs
and logarithms. An urn that is seldom reached has a mass and steps that both fall below 1e-308,
while their ratio, which decides what it learns, stays of order 1.
"""

import math

import numpy as np

from mfode.base.jit import kernel
from mfode.model.formulas import Array
from mfode.ode.dynamics.tape import (
    COS,
    COSH,
    DIVIDE,
    EXP,
    LOG,
    MATRIX,
    POWER,
    SIN,
    SINH,
    SUM,
    TANH,
    Tape,
)
from mfode.ode.solver.system import Context, System
from mfode.ode.solver.vector_math import combine_rows, exp, select_max_abs

# A log weight this low is negligible while every divisor is above this share of every constant.
_MIN_LOG_WEIGHT, _MIN_DIVISOR = -230.0, 1e-40
# A term this far below the greatest, in logarithms, does not change a sum.
_MIN_LOG_RATIO = -40.0
_MAX_LOG_RATE = 695.0
# The first entries of `indices`, and of `numbers`.
_SCALARS, _CONSTANTS, _BATCHES, _IN_LOGS, _HAS_LIMITS, _HEADER = range(6)
_DECAY, _MIN_SPEED, _DIVISOR, _VALUES = range(4)


def build_model_system(
    tape: Tape,
    decay: float,
    min_speed: float,
    min_error_scale: float,
    in_logs: bool,
    keeps_faces: bool,
) -> System:
    """Return the system dx/dt = g(x) − decay x, in the weights or their logarithms.

    If the rule `keeps_faces` and is rational, the rate of a weight's logarithm has a limit as the
    weight tends to 0.
    """
    constants, batches = np.append(tape.constants, tape.matrices), tape.batches
    has_limits = keeps_faces and (batches[:, 0] <= DIVIDE).all()
    divisor = _MIN_DIVISOR * abs(constants).max(initial=1)
    with np.errstate(divide="ignore"):
        logs = np.log(abs(constants))
    numbers = np.concatenate([[decay, min_speed, divisor], constants, logs])
    header = [len(tape.constants), len(constants), len(batches), in_logs, has_limits]
    indices = np.concatenate([header, tape.outputs, batches.ravel(), tape.pairs])
    slots = len(tape.outputs) + len(constants) + batches[:, 1].sum()
    return System(compute_model_rates, numbers, indices, (2, slots), min_error_scale)


@kernel(_nrt=False)
def compute_model_rates(state: Array, rates: Array, context: Context) -> float:
    """Compute the derivative of the weights, or of their logarithms, and return the speed."""
    numbers, indices, scratch = context
    size, in_logs = len(state), indices[_IN_LOGS]
    values, signs, outputs = scratch[0], scratch[1], indices[_HEADER:]
    if _replay_tape(state, context):
        for index in range(size):
            rates[index] = values[np.uint64(outputs[index])]
        for index in range(size if in_logs else 0):
            rates[index] /= values[index]
    else:
        _replay_tape_in_logs(state, context)
        for index in range(size):
            log_rate = values[outputs[index]] - (state[index] if in_logs else 0.0)
            rates[index] = signs[outputs[index]] * math.exp(min(log_rate, _MAX_LOG_RATE))
    decay, speed = numbers[_DECAY], numbers[_MIN_SPEED]
    if in_logs:
        for index in range(size):
            is_zero = state[index] == -np.inf
            speed = select_max_abs(speed, 0.0 if is_zero else rates[index])
            rates[index] = 0.0 if is_zero else rates[index] - decay
    else:
        for index in range(size):
            rates[index] -= decay * state[index]
    return speed


@kernel(_nrt=False, forceinline=True)
def _unpack_instructions(size: int, indices: Array) -> tuple[Array, Array]:
    """Return the flattened batches and their operand pairs."""
    first = _HEADER + size
    return indices[first:], indices[first + 4 * indices[_BATCHES] :]


@kernel(_nrt=False)
def _replay_tape(state: Array, context: Context) -> bool:
    """Fill in the slots, and return whether their values are representable as doubles."""
    numbers, indices, scratch = context
    values, size, has_near_zero = scratch[0], len(state), False
    if indices[_IN_LOGS]:
        for index in range(size):
            is_near_zero = (state[index] > -np.inf) & (state[index] < _MIN_LOG_WEIGHT)
            values[index] = exp(_MIN_LOG_WEIGHT if is_near_zero else state[index])
            has_near_zero |= is_near_zero
    else:
        for index in range(size):
            values[index] = state[index]
    if has_near_zero and not indices[_HAS_LIMITS]:
        return False
    for index in range(indices[_SCALARS]):
        values[size + index] = numbers[_VALUES + index]
    batches, pairs = _unpack_instructions(size, indices)
    slot, min_divisor, is_representable = size + indices[_CONSTANTS], numbers[_DIVISOR], True
    for batch in range(0, 4 * indices[_BATCHES], 4):
        code, count, pair_count = batches[batch], batches[batch + 1], batches[batch + 2]
        results = values[slot : slot + count]
        if code == SUM and pair_count == 1:
            for index in range(count):
                left, right = _get_operand_slots(pairs, index)
                results[index] = values[left] * values[right]
        elif code == SUM:
            for index in range(count):
                total, pair = 0.0, index * pair_count
                while pair < (index + 1) * pair_count:
                    left, right = _get_operand_slots(pairs, pair)
                    total, pair = total + values[left] * values[right], pair + 1
                results[index] = total
        elif code == MATRIX:
            first, width = _VALUES + pairs[1] - size, batches[batch + 3]
            matrix = numbers[first : first + pair_count * width].reshape(pair_count, width)
            for row in range(count // width):
                entries = results[row * width : (row + 1) * width]
                combine_rows(values[pairs[0] + row * pair_count :], pair_count, matrix, entries)
        elif code == DIVIDE:
            for index in range(count):
                left, right = _get_operand_slots(pairs, index)
                is_representable &= abs(values[right]) >= min_divisor
                results[index] = values[left] / values[right]
        else:
            for index in range(count):
                left, right = _get_operand_slots(pairs, index)
                results[index] = _apply_function(code, values[left], values[right])
        slot, pairs = slot + count, pairs[2 * count * pair_count :]
    results = values[size + indices[_CONSTANTS] :]
    for index in range(len(results)):
        is_representable &= abs(results[index]) < np.inf
    return is_representable


@kernel(_nrt=False)
def _replay_tape_in_logs(state: Array, context: Context) -> None:
    """Fill in the logarithm of each slot's magnitude, and its sign."""
    numbers, indices, scratch = context
    logs, signs, size = scratch[0], scratch[1], len(state)
    for index in range(size):
        logs[index], signs[index] = (
            (state[index], 1.0) if indices[_IN_LOGS] else _split_log_and_sign(state[index])
        )
    for index in range(indices[_CONSTANTS]):
        logs[size + index] = numbers[_VALUES + indices[_CONSTANTS] + index]
        signs[size + index] = math.copysign(1.0, numbers[_VALUES + index])
    batches, pairs = _unpack_instructions(size, indices)
    slot, first = size + indices[_CONSTANTS], 0
    for batch in range(0, 4 * indices[_BATCHES], 4):
        code, pair_count = batches[batch], batches[batch + 2]
        for _ in range(batches[batch + 1]):
            left, right = _get_operand_slots(pairs, first)
            if code <= MATRIX:
                log, sign = _sum_in_logs(logs, signs, pairs, first, first + pair_count)
            elif code == DIVIDE:
                log, sign = logs[left] - logs[right], signs[left] * signs[right]
            elif code == POWER:
                exponent = signs[right] * math.exp(logs[right])
                log, sign = logs[left] * exponent, signs[left] ** exponent
            elif code == EXP:
                log, sign = signs[left] * math.exp(logs[left]), 1.0
            elif code == LOG:
                log, sign = _split_log_and_sign(logs[left])
            else:
                log, sign = _split_log_and_sign(
                    _apply_function(code, signs[left] * math.exp(logs[left]), 0.0)
                )
            logs[slot], signs[slot], slot, first = log, sign, slot + 1, first + pair_count


@kernel(_nrt=False, forceinline=True)
def _sum_in_logs(
    logs: Array, signs: Array, pairs: Array, first: int, last: int
) -> tuple[float, float]:
    max_log, total = -np.inf, 0.0
    for pair in range(first, last):
        left, right = _get_operand_slots(pairs, pair)
        max_log = max(max_log, logs[left] + logs[right])
    for pair in range(first, last):
        left, right = _get_operand_slots(pairs, pair)
        log_ratio = logs[left] + logs[right] - max_log
        if log_ratio > _MIN_LOG_RATIO:
            total += signs[left] * signs[right] * (math.exp(log_ratio) if log_ratio else 1.0)
    log, sign = (0.0, 1.0) if total == 1 else _split_log_and_sign(total)
    return max_log + log, sign


@kernel(_nrt=False, forceinline=True)
def _get_operand_slots(pairs: Array, pair: int) -> tuple[np.uint64, np.uint64]:
    """Return the slots of `pair`, unsigned so that numba skips its test for negative indices."""
    return np.uint64(pairs[np.uint64(2 * pair)]), np.uint64(pairs[np.uint64(2 * pair + 1)])


@kernel(_nrt=False, forceinline=True)
def _split_log_and_sign(value: float) -> tuple[float, float]:
    return math.log(abs(value)), math.copysign(1.0, value)


@kernel(_nrt=False)
def _apply_function(code: int, x: float, y: float) -> float:
    if code == POWER:
        return x**y
    if code in (EXP, LOG):
        return math.exp(x) if code == EXP else math.log(x)
    if code in (TANH, SINH, COSH):
        return math.tanh(x) if code == TANH else math.sinh(x) if code == SINH else math.cosh(x)
    return math.sin(x) if code == SIN else math.cos(x) if code == COS else math.atan(x)

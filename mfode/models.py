"""Standard models from the literature. Each is a few lines, to be used as it is or copied."""

import reprlib
from fractions import Fraction
from typing import Any

import numpy as np

from mfode.base.numbers import to_count
from mfode.base.reading.coercion import is_table, read_array
from mfode.base.reading.labelled_array import is_numbering
from mfode.errors import InputError
from mfode.model.model import MAX_MOVES, Model
from mfode.model.move_values import is_sequence, read_values
from mfode.model.moves import Chance, Choice, Lookup
from mfode.model.payoffs import Payoff
from mfode.model.settings import format_prior, omit_defaults
from mfode.model.tables import read_table, to_number
from mfode.model.weight_table import WeightTable

__all__ = [
    "chain",
    "costly_signal",
    "invention",
    "logic",
    "negation",
    "sender_receiver",
    "sim_max",
    "two_senders",
]

# The correct act for the bits 00, 01, 10 and 11.
_GATES = {"and": "0001", "or": "0111", "xor": "0110", "nand": "1110", "nor": "1000", "iff": "1001"}


def sender_receiver(
    payoff: Any, signals: Any, prior: Any = None, sender_payoff: Any = None
) -> Model:
    """Build a model in which a sender signals the state, and a receiver acts on the signal.

    This is the paper's Definition 1.1. Values without names are numbered from 1, as in a `Game`.

    Parameters
    ----------
    payoff : nested lists, array, data frame or Path
        Both players' payoff, ``[state, act]`` or ``[state, signal, act]``. A long table has
        columns ``state``, ``act``, ``payoff`` and, if the payoff depends on it, ``signal``.
    signals : int or list of str
    prior : list of numbers, optional
        The probability of each state; uniform by default.
    sender_payoff : optional
        The sender's own payoff, given like `payoff`.
    """
    signals = read_values(signals, "signal", first=1)
    axes: dict[str, Any] = {"state": None, "signal": signals, "act": None}
    payoff = _read_entries_and_update_axes(payoff, "payoff", axes)
    if sender_payoff is not None:
        sender_payoff = _read_entries_and_update_axes(sender_payoff, "sender_payoff", axes)
    if is_table(prior):
        prior = _read_entries_and_update_axes(prior, "prior", axes)
    state = Chance("state", axes["state"], prior)
    signal = Choice("signal", axes["signal"], sees=[state])
    act = Choice("act", axes["act"], sees=[signal])
    if sender_payoff is not None:
        own_payoff = _read_payoff_table(sender_payoff, "sender_payoff", state, signal, act)
        signal = Choice("signal", signal.values, sees=[state], payoff=own_payoff)
    common_payoff = _read_payoff_table(payoff, "payoff", state, signal, act)
    name = f"{state.size}×{signal.size}×{act.size} sender-receiver game"
    settings = omit_defaults(
        sender_receiver,
        payoff=common_payoff.factors[0],
        prior=format_prior(state),
        sender_payoff=signal.payoff and signal.payoff.factors[0],
    )
    return Model([state, signal, act], common_payoff, name).with_settings(**settings)


def sim_max(states: Any = 20, signals: Any = 3, width: Any = 2, prior: Any = None) -> Model:
    """Build a model with states on a line, where an act at distance d pays 1 / (1 + (d/width)²)."""
    width = to_number(width, "width")
    if width == 0:
        raise InputError("width must be positive, not 0")
    state = Chance("state", to_count(states, "states"), prior)
    signal = Choice("signal", signals, sees=[state])
    act = Choice("act", state.size, sees=[signal])
    return Model(
        [state, signal, act],
        payoff=lambda state, act: 1 / (1 + ((state - act) / width) ** 2),
        name=f"similarity game with {state.size} states and {signal.size} signals",
    ).with_settings(**omit_defaults(sim_max, width=width, prior=format_prior(state)))


def two_senders(states: Any = 4, signals: Any = 2, prior: Any = None) -> Model:
    """Build a model in which two senders signal the state to a receiver, who must guess it."""
    state = Chance("state", states, prior)
    left = Choice("left", signals, sees=[state])
    right = Choice("right", signals, sees=[state])
    act = Choice("act", state.values, sees=[left, right])
    model = Model([state, left, right, act], lambda state, act: state == act, "two-sender game")
    sizes = {"states": state.size, "signals": left.size}
    return model.with_settings(**omit_defaults(two_senders, **sizes, prior=format_prior(state)))


def logic(gate: str = "nand") -> Model:
    """Build a model in which two senders each see a fair bit, and the act is a function of both.

    The `gate` is ``and``, ``or``, ``xor``, ``nand``, ``nor`` or ``iff``.
    """
    truth_table = _GATES.get(str(gate).lower())
    if truth_table is None:
        raise InputError(f"there is no gate {gate!r}; choose from {', '.join(_GATES)}")
    a, b = Chance("a", 2), Chance("b", 2)
    left, right = Choice("left", 2, sees=[a]), Choice("right", 2, sees=[b])
    act = Choice("act", 2, sees=[left, right])
    return Model(
        [a, b, left, right, act],
        payoff=lambda a, b, act: act == int(truth_table[2 * a + b]),
        name=f"{gate.upper()} game",
    )


def chain(length: Any = 3, states: Any = 2, signals: Any = 2, prior: Any = None) -> Model:
    """Build a chain of `length` players, in which the last must guess the state.

    The first player observes the state, and each later player observes the preceding signal. The
    moves are ``state``, ``signal1``, ``signal2``, … and ``act``.
    """
    player_count = to_count(length, "length", minimum=2, maximum=MAX_MOVES - 1)
    state = Chance("state", states, prior)
    moves: list[Chance | Choice] = [state]
    for signal_number in range(1, player_count):
        moves.append(Choice(f"signal{signal_number}", signals, sees=[moves[-1]]))
    moves.append(Choice("act", moves[0].values, sees=[moves[-1]]))
    model = Model(moves, lambda state, act: state == act, f"chain of {player_count} players")
    sizes = {"states": state.size, "signals": moves[1].size}
    return model.with_settings(**omit_defaults(chain, **sizes, prior=format_prior(state)))


def costly_signal(
    cost: Any = 1, high_cost: Any = "1/2", prior: Any = "1/3", benefit: Any = 2, base: Any = 4
) -> Model:
    """Build a model in which a sender of high or low quality may pay to signal high quality.

    The quality is high with the probability `prior`; a list gives both probabilities. The receiver
    gains 1 for guessing the quality. The sender gains `base`, plus `benefit` if the receiver
    guesses high. The costly signal costs a high-quality sender `high_cost`, and a low-quality
    sender `cost`.
    """
    costs = {"high": to_number(high_cost, "high_cost"), "low": to_number(cost, "cost")}
    base, benefit = to_number(base, "base"), to_number(benefit, "benefit")
    if not (prior is None or is_sequence(prior) or is_table(prior)):
        prior = [to_number(prior, "prior"), 1 - to_number(prior, "prior")]

    def compute_sender_payoff(state: str, signal: str, act: str) -> Fraction:
        return base + benefit * int(act == "high") - costs[state] * int(signal == "costly")

    state = Chance("state", ["high", "low"], prior)
    signal = Choice("signal", ["costly", "free"], sees=[state], payoff=compute_sender_payoff)
    act = Choice("act", ["high", "low"], sees=[signal])
    model = Model([state, signal, act], lambda state, act: state == act, "costly signalling game")
    settings = omit_defaults(
        costly_signal,
        cost=costs["low"],
        high_cost=costs["high"],
        prior=state.table.exact[0],
        benefit=benefit,
        base=base,
    )
    return model.with_settings(**settings)


def invention(states: Any = 3, weight: Any = 1, capacity: Any = 100, prior: Any = None) -> Model:
    """Build a model in which the sender starts with no signals, and invents them.

    This is the game of Alexander, Skyrms and Zabell. Each of the sender's urns tries a new signal
    with the given `weight`. A simulation fails if a run invents `capacity` signals.
    """
    if (weight := to_number(weight, "weight")) == 0:
        raise InputError("weight must be positive, not 0")
    state = Chance("state", states, prior)
    signal = Choice("signal", to_count(capacity, "capacity"), sees=[state], invention=weight)
    act = Choice("act", state.values, sees=[signal])
    model = Model([state, signal, act], lambda state, act: state == act, "invention game")
    settings = {"states": state.size, "weight": weight, "capacity": signal.size}
    return model.with_settings(**omit_defaults(invention, **settings, prior=format_prior(state)))


def negation(signals: Any = 2) -> Model:
    """Build Steinert-Threlkeld's game with twice as many states, in a cycle, as `signals`.

    The sender draws a signal or ``not``. After ``not`` it draws a signal from the urn of the
    previous state, and the receiver's act is moved one state on.
    """
    signal_count = to_count(signals, "signals")
    state_count, names = 2 * signal_count, range(signal_count)

    def is_success(state: int, first: Any, act: int) -> bool:
        return bool(state == (act + (first == "not")) % state_count)

    table, state = WeightTable("sender"), Chance("state", state_count)
    first = Choice("first", [*names, "not"], sees=[state], weights=table["state", "first"])
    previous = Lookup("previous", state_count, np.roll(state.values, 1), sees=[state])
    # Every round has every move, so this draw is paid only in the rounds that use it.
    second = Choice(
        "second",
        signal_count,
        sees=[previous],
        payoff=lambda state, first, act: first == "not" and is_success(state, first, act),
        weights=table["previous", "second"],
    )
    sent = [*([name] * signal_count for name in names), names]
    signal = Lookup("signal", signal_count, sent, sees=[first, second])
    act = Choice("act", state_count, sees=[signal])
    model = Model([state, first, previous, second, signal, act], is_success, "negation game")
    return model.with_settings(**omit_defaults(negation, signals=signal_count))


def _read_entries_and_update_axes(source: Any, argument_name: str, axes: dict[str, Any]) -> Any:
    """Return the entries of `source`, and copy its labels to the unlabelled `axes`, in place.

    In a long table, the entries are in the column named `argument_name`.
    """
    if is_table(source):
        moves = ["state"] if argument_name == "prior" else list(axes)
        labels = {move: axes[move] and tuple(map(str, axes[move])) for move in moves}
        table = read_array(source, argument_name, labels, argument_name, optional_axis="signal")
        source, axis_specs = table.entries, table.sides
    else:
        axis_specs = _read_payoff_shape(source, argument_name)
    moves = {1: ["state"], 2: ["state", "act"], 3: list(axes)}[len(axis_specs)]
    for move, axis_spec in zip(moves, axis_specs, strict=True):
        size = axis_spec if isinstance(axis_spec, int) else len(axis_spec)
        axis_labels = axes[move]
        if axis_labels is None:
            axes[move] = axis_labels = range(1, size + 1)
        is_labelled = not (isinstance(axis_spec, int) or is_numbering(axis_spec))
        if is_labelled and len(axis_labels) == size and axis_spec != tuple(map(str, axis_labels)):
            axes[move] = axis_spec
    return source


def _read_payoff_shape(payoff: Any, argument_name: str) -> tuple[int, ...]:
    try:
        shape = np.shape(payoff)
    except ValueError:
        raise InputError(
            f"the rows of {argument_name} must be equally long, not {reprlib.repr(payoff)}"
        ) from None
    if len(shape) not in (2, 3):
        raise InputError(
            f"{argument_name} must be a table by state and act, or by state, signal and act, "
            f"not an array of shape {shape}"
        )
    return shape


def _read_payoff_table(
    payoff: Any, argument_name: str, state: Chance, signal: Choice, act: Choice
) -> Payoff:
    moves = (
        (state, act)
        if len(_read_payoff_shape(payoff, argument_name)) == 2
        else (state, signal, act)
    )
    return Payoff((read_table(payoff, argument_name, {move.name: move.labels for move in moves}),))

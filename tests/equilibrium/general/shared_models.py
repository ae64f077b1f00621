"""Models whose choices share weight tables or invent options, for the tests of several packages."""

import numpy as np

from mfode import Chance, Choice, Lookup, Model, WeightTable


def make_lexicon_model(state_count, signal_count, prior=None, initial=1):
    """Return the paper's game, in which the receiver draws from the sender's columns."""
    lexicon, state = WeightTable("lexicon", initial), Chance("state", state_count, prior)
    signal = Choice("signal", signal_count, [state], weights=lexicon["state", "signal"])
    act = Choice("act", state_count, [signal], weights=lexicon["act", "signal"])
    return Model([state, signal, act], lambda state, act: state == act, "lexicon game")


def make_self_play_model(payoffs):
    """Return the model in which one urn is drawn twice, and both draws gain `payoffs`."""
    urn, option_count = WeightTable("urn"), len(payoffs)
    first = Choice("first", option_count, weights=urn["first"])
    second = Choice("second", option_count, weights=urn["second"])
    return Model([first, second], np.asarray(payoffs).tolist(), "self-play")


def make_inventing_model(state_count, capacity, invention=1):
    """Return the paper's game, in which the sender invents its signals."""
    state = Chance("state", state_count)
    signal = Choice("signal", capacity, [state], invention=invention)
    act = Choice("act", state_count, [signal])
    return Model([state, signal, act], lambda state, act: state == act, "inventing game")


def make_negation_model(signal_count):
    """Return the negation game: after ``not``, the previous state's signal means one state on."""
    state_count, signals = 2 * signal_count, [f"s{k}" for k in range(signal_count)]
    table, state = WeightTable("sender"), Chance("state", state_count)
    previous = Lookup("previous", state_count, np.roll(range(state_count), 1), [state])
    first = Choice("first", [*signals, "not"], [state], weights=table["state", "first"])
    second = Choice(
        "second",
        signals,
        [previous],
        payoff=lambda state, first, act: first == "not" and state == (act + 1) % state_count,
        weights=table["previous", "second"],
    )
    sent = [[k] * signal_count for k in range(signal_count)] + [list(range(signal_count))]
    signal = Lookup("signal", signals, sent, [first, second])
    act = Choice("act", state_count, [signal])
    return Model(
        [state, previous, first, second, signal, act],
        lambda state, first, act: state == (act + (first == "not")) % state_count,
        "negation game",
    )

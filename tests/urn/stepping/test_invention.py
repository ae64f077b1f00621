"""Invention against its definition, and its errors."""

import itertools
from collections import Counter, defaultdict

import numpy as np
import pytest
from scipy import stats

import mfode
from mfode import Chance, Choice, InputError, LimitError, rules
from mfode.urn.stepping.faults import check_capacity

PRIOR, THETA = (0.7, 0.3), 1.5
RULES = [rules.RothErev(), rules.RothErev(forgetting=0.4, punishment=0.5, floor=0.2)]


def make_model(capacity=12, invention=THETA):
    state = Chance("state", 2, PRIOR)
    initial = 1 + np.arange(2 * capacity).reshape(2, -1) % 5 / 4
    signal = Choice("signal", capacity, [state], initial, invention=invention)
    act = Choice("act", 2, [signal])
    return mfode.Model([state, signal, act], lambda state, act: (state == act) * (1 + state))


def apply_round(model, rule, urns, state, signal, act):
    """Return the sender's table, with a column for each invented signal, and the receiver's."""
    sender, receiver = (table * (1 - rule.forgetting) for table in urns)
    payoff = (state == act) * (1 + state)
    if signal == sender.shape[1] and payoff:
        sender = np.c_[sender, model["signal"].initial.floats[:, signal]]
    for table, entry in [(sender, (state, signal)), (receiver, (signal, act))]:
        if entry[1] < table.shape[1]:
            punished = max(table[entry] - rule.punishment, min(table[entry], rule.floor))
            table[entry] = table[entry] + payoff if payoff else punished
    return sender, receiver


def make_initial_urns(model):
    return np.zeros((2, 0)), model["act"].initial.floats


def hash_urns(sender, receiver):
    factors = np.sqrt(np.pi + np.arange(2 * receiver.shape[-2]).reshape(2, -1))
    sender_part = (sender * factors[:, : sender.shape[-1]]).sum(axis=(-2, -1))
    return np.round(sender_part + (receiver * np.log(factors.T)).sum(axis=(-2, -1)), 6)


def compute_exact_law(model, rule, rounds):
    law, states = {0: 1.0}, {0: make_initial_urns(model)}
    for _ in range(rounds):
        earlier, law = [(law[key], states[key]) for key in law], defaultdict(float)
        for before, (sender, receiver) in earlier:
            weights = np.c_[sender, [THETA] * 2]
            for state, signal, act in itertools.product((0, 1), range(weights.shape[1]), (0, 1)):
                after = apply_round(model, rule, (sender, receiver), state, signal, act)
                states[key := hash_urns(*after)] = after
                sent = weights[state, signal] / weights[state].sum()
                taken = receiver[signal, act] / receiver[signal].sum()
                law[key] += before * PRIOR[state] * sent * taken
    return law


def compute_p_value(runs, law):
    observed = Counter(hash_urns(runs.urns["signal"].values, runs.urns["act"].values).tolist())
    assert observed.keys() <= law.keys()
    cells = np.array([(observed[key], probability * len(runs)) for key, probability in law.items()])
    rare = cells[:, 1] < 10
    return stats.chisquare(*np.vstack([cells[~rare], cells[rare].sum(0)]).T).pvalue


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_short_runs_have_exact_law(rule):
    law = compute_exact_law(make_model(), rule, 4)
    runs = mfode.simulate(make_model(), 4, 30_000, rng=1, rule=rule)
    extended = mfode.simulate(make_model(), 2, 30_000, rng=2, rule=rule).extend(4)
    perturbed = mfode.simulate(make_model(invention=1.25), 4, 30_000, rng=1, rule=rule)
    assert min(compute_p_value(runs, law), compute_p_value(extended, law)) > 1e-4
    assert compute_p_value(perturbed, law) < 1e-4


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_long_history_follows_definition(rule):
    model, rounds = make_model(400), 600
    runs = mfode.simulate(model, rounds, rng=1, rule=rule, history=True, record=range(rounds + 1))
    urns, counts = make_initial_urns(model), [0]
    for path in runs.arrays["history"][0]:
        assert path[1] <= counts[-1]
        urns = apply_round(model, rule, urns, *path)
        counts.append(urns[0].shape[1])
    assert runs.record.option_counts["signal"][0].tolist() == counts
    assert runs.measure("option_count_of_signal").tolist() == counts[-1:]
    sender = np.pad(urns[0], [(0, 0), (0, 400 - counts[-1])])
    np.testing.assert_allclose(runs.urns["signal"][0], sender, rtol=1e-9)
    sender[:, counts[-1]] = THETA
    strategy = sender / sender.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(runs.strategies["signal"][0], strategy, rtol=1e-9)


@pytest.mark.parametrize(
    ("rounds", "runs", "mean", "error"), [(10**4, 1000, 11.52, 0.06), (10**5, 128, 14.0, 0.2)]
)
def test_mean_number_of_signals_matches_plain_loop(rounds, runs, mean, error):
    counts = mfode.simulate(mfode.models.invention(), rounds, runs, rng=1).option_counts["signal"]
    assert counts.mean() == pytest.approx(mean, abs=3 * np.hypot(error, stats.sem(counts)))


def test_reaching_capacity_raises_at_once():
    with pytest.raises(LimitError, match=r'capacity of 4 options .* Choice\("signal", 8, \.\.\.\)'):
        mfode.simulate(make_model(4), 10**11, 3, rng=1)


def test_maximum_capacity_is_not_offered_as_remedy():
    process = mfode.process.make_process(make_model(2000))
    with pytest.raises(LimitError, match="that is the maximum for a choice, so lower invention"):
        check_capacity(process, np.array([[0.0, 2000.0]]), [0], 10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "softmax"}, "invention needs a rule that draws in proportion"),
        ({"rule": "bush-mosteller"}, "invention needs a rule that draws in proportion"),
        ({"method": "leap"}, "a model with invention cannot leap"),
    ],
)
def test_unsuitable_rule_or_method_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        mfode.simulate(make_model(), 10, **options)

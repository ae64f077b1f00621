"""Every rule against a direct reference implementation of its formula."""

import functools
import itertools
import math
from collections import Counter, defaultdict

import networkx as nx
import numpy as np
import pytest
from numba.core import event
from scipy import stats

import mfode
from mfode import Chance, Choice, Lookup, WeightTable, rules
from mfode.process import make_process
from mfode.urn import scheduling
from mfode.urn.request import check_request
from mfode.urn.sampling.streams import derive_stream_key, make_run_streams, sample_uniform
from mfode.urn.stepping import blocks, faults, stages


def make_irregular_model(prior=0.7, rare=0):
    """Return a model with noise, unequal payoffs, a loss, and forbidden or `rare` options."""
    state = Chance("state", 2, [prior, 1 - prior])
    signal = Choice(
        "signal",
        3,
        sees=[state],
        initial=[[1, 2, 0.5], [rare, 1, 3]],
        payoff=lambda state, signal, act: (act == 0) * (1 + state) - (signal == 2) / 2,
    )
    heard = Chance("heard", 2, [[0.9, 0.1], [0, 1], [0.5, 0.5]], sees=[signal])
    act = Choice("act", 3, sees=[heard], initial=[[2, rare, 1], [1, 1, rare]])
    return mfode.Model([state, signal, heard, act], lambda state, act: state == act % 2)


def make_transposed_model(signal_count=3, rare=0, cost=0.5):
    """Return a game with one table, whose players' unequal payoffs can hit the same weight."""
    initial = 1 + np.arange(2 * signal_count).reshape(2, -1) % 3 / 2
    initial[1, 0] = rare
    table, state = WeightTable("lexicon", initial), Chance("state", 2, [0.6, 0.4])
    signal = Choice(
        "signal",
        signal_count,
        [state],
        payoff=lambda state, signal, act: (act == 0) * (1 + state) - (signal == 2) * cost,
        weights=table["state", "signal"],
    )
    act = Choice("act", 2, [signal], weights=table["act", "signal"])
    return mfode.Model([state, signal, act], lambda state, act: state == act)


def make_repeated_draw_model():
    """Return a model in which both choices draw from one urn in half of the rounds."""
    table, state = WeightTable("shared", [[1, 2, 1, 1], [3, 1, 0, 1]]), Chance("state", 2)
    first = Choice("first", 4, [state], weights=table["state", "first"])
    parity = Lookup("parity", 2, [0, 1, 0, 1], [first])
    second = Choice(
        "second",
        4,
        [parity],
        payoff=lambda first, second: first <= second,
        weights=table["parity", "second"],
    )
    return mfode.Model([state, first, parity, second], lambda state, second: state != second % 2)


def make_partial_axis_model():
    """Return a model whose second choice has two of the first's options, in another order."""
    table, state = WeightTable("shared", [[1, 2, 3], [2, 1, 1]]), Chance("state", 2)
    first = Choice("first", ["a", "b", "c"], [state], weights=table["state", "first"])
    other = Lookup("other", 2, [1, 0], [state])
    second = Choice("second", ["c", "a"], [other], weights=table["other", "second"])
    return mfode.Model([state, first, other, second], lambda first, second: first != second)


TRANSPOSED, REPEATED = make_transposed_model(), make_repeated_draw_model()
WIDE_TRANSPOSED = make_transposed_model(11, rare=0.25)
MODEL = make_irregular_model()
SMALL = make_irregular_model(rare=0.25)
GAME = mfode.Game(2, 3, reward=[[1, 2, 1], [0.5, 1, 1]], initial=[[1, 2, 0.5]] * 2)
WIDE = mfode.Game(3, 11, initial=1 + np.arange(33).reshape(3, 11) % 4)


class Hybrid(rules.Rule):
    """A rule with whole-urn updates, forgetting, its own intensities, and resets."""

    power = 2
    forgetting = 0.25

    def update(self, urn, play):
        if play.success:
            urn *= 0.5
            urn[play.choice] += play.payoff * (1 + play.chooser)
        elif play.is_sender:
            return rules.Changed.TO_UNIFORM
        return None

    def chances(self, urn, out):
        out[:] = (urn / urn.sum()) ** self.power

    def retained_each_round(self):
        return 1 - self.forgetting


class Saturating(rules.Rule):
    """A rule that updates one weight, possibly downwards, and omits the trait for failures."""

    forgetting = 0.0

    def update(self, urn, play):
        if play.success:
            urn[play.choice] = urn[play.choice] / 4 + play.payoff * (1 + play.chooser)

    def retained_each_round(self):
        return 1 - self.forgetting

    def updates_one_weight(self):
        return True


RULES = [
    rules.RothErev(floor=0.75),
    rules.RothErev(forgetting=0.4, punishment=0.5, floor=0.2, power=1.5),
    rules.BushMosteller(0.5, punishment=0.2),
    rules.Softmax(2),
    rules.WinStayLoseRandomise(),
    rules.WinStayLoseInaction(),
    Hybrid(),
]
CASES = [
    *((MODEL, rule) for rule in RULES),
    (SMALL, rules.RothErev(forgetting=0.4, punishment=0.5, floor=0.2)),
    (SMALL, Saturating(0.25)),
    *((TRANSPOSED, rule) for rule in (*RULES[:2], RULES[3], Saturating(0.25))),
    (WIDE_TRANSPOSED, rules.RothErev(forgetting=0.4, punishment=0.5, floor=0.2)),
    (make_transposed_model(rare=0.25, cost=0), RULES[0]),
    *((REPEATED, rule) for rule in (*RULES, rules.RothErev(forgetting=0.3))),
    *((make_partial_axis_model(), rule) for rule in RULES[:2]),
    (GAME, rules.RothErev()),
    (GAME, rules.BushMosteller(0.3)),
    (WIDE, Saturating()),
    (WIDE, rules.Softmax(0.5)),
    (WIDE, rules.RothErev(punishment=0.75, power=0.8)),
    (WIDE, rules.RothErev(punishment=0.75, floor=0.6)),
    (WIDE, rules.RothErev(forgetting=0.3)),
]


def make_initial_urns(model, rule):
    urns = [table.initial.floats for table in model.weight_tables.values()]
    if isinstance(rule, rules.RothErev | rules.Softmax | Hybrid | Saturating):
        return urns
    return [table / table.sum(-1, keepdims=True) for table in urns]


def index_urn(model, choice, path):
    """Return the index, in its table, of the urn that `choice` uses on `path`."""
    return tuple(
        positions if name == choice.name else positions[path[name]]
        for name, positions in locate_values(choice, model.moves).items()
    )


@functools.cache
def locate_values(choice, moves):
    labels, axes = {move.name: move.labels for move in moves}, choice.weights.axes.values()
    return {
        name: np.array([axis.index(label) for label in labels[name]])
        for name, axis in zip(choice.subscripts, axes, strict=True)
    }


def get_table(model, choice, urns):
    return urns[list(model.weight_tables).index(choice.weights.name)]


def compute_strategy(rule, allowed, urns):
    if isinstance(rule, rules.Softmax):
        urns = np.where(allowed, urns, -np.inf)
        urns = np.exp((urns - urns.max(-1, keepdims=True)) / rule.temperature)
    urns = (urns / urns.max(-1, keepdims=True)) ** getattr(rule, "power", 1)
    return urns / urns.sum(-1, keepdims=True)


def compute_choice_strategy(model, rule, choice, urns):
    paths = (dict(zip(choice.dims, seen, strict=False)) for seen in np.ndindex(choice.shape[:-1]))
    table = get_table(model, choice, urns)
    rows = [table[index_urn(model, choice, path)] for path in paths]
    return compute_strategy(rule, choice.allowed, np.reshape(rows, choice.shape))


def update_urn(rule, urn, allowed, choice, payoff, player):
    chosen = 1.0 * (np.arange(len(urn)) == choice)
    uniform = allowed / allowed.sum()
    match rule, bool(payoff > 0):
        case (rules.RothErev(), True) | (rules.Softmax(), _):
            urn[choice] += payoff
        case rules.RothErev(), False if urn[choice] > rule.floor:
            urn[choice] = max(urn[choice] - rule.punishment - abs(payoff), rule.floor)
        case rules.BushMosteller(), True:
            urn += rule.rate * payoff * (chosen - urn)
        case rules.BushMosteller(), False:
            urn += rule.punishment * ((allowed - chosen) / (allowed.sum() - 1) - urn)
        case (rules.WinStayLoseRandomise() | rules.WinStayLoseInaction(), True):
            urn[:] = chosen
        case rules.WinStayLoseRandomise(), False:
            urn[:] = uniform
        case Saturating(), True:
            urn[choice] = urn[choice] / 4 + payoff * (1 + player)
        case Hybrid(), True:
            urn[:] = urn / 2 + payoff * (1 + player) * chosen
        case Hybrid(), False if player == 0:
            urn[:] = uniform


def compute_payoff(payoff, path):
    return math.prod(f.floats[tuple(path[name] for name in f.moves)] for f in payoff.factors)


def apply_round(model, rule, urns, path):
    urns = [table * (1 - getattr(rule, "forgetting", 0)) for table in urns]
    for player, choice in enumerate(model.choices):
        table, index = get_table(model, choice, urns), index_urn(model, choice, path)
        urn, payoff = table[index], compute_payoff(model.payoffs[choice.name], path)
        update_urn(rule, urn, choice.weights.allowed[index], path[choice.name], payoff, player)
        table[index] = urn
    return urns


def enumerate_paths(model, rule, urns):
    tables = {chance.name: chance.probabilities.floats for chance in model.chances}
    tables |= {c.name: compute_choice_strategy(model, rule, c, urns) for c in model.choices}
    for values in itertools.product(*(range(move.size) for move in model.moves)):
        path = dict(zip(model.names, values, strict=True))
        if probability := math.prod(tables[m.name][*map(path.get, m.dims)] for m in model.moves):
            yield path, probability


def hash_urns(urns):
    """Return a number that distinguishes urns, but ignores their rounding errors."""
    all_weights = np.concatenate([table.reshape(*table.shape[:-2], -1) for table in urns], -1)
    return np.round(all_weights @ np.sqrt(np.arange(all_weights.shape[-1]) + np.pi), 6)


def compute_exact_law(model, rule, rounds):
    law, states = {0: 1.0}, {0: make_initial_urns(model, rule)}
    for _ in range(rounds):
        earlier, law = [(law[key], states[key]) for key in law], defaultdict(float)
        for before, urns in earlier:
            for path, probability in enumerate_paths(model, rule, urns):
                after = apply_round(model, rule, urns, path)
                states[key := hash_urns(after)] = after
                law[key] += before * probability
    return law


def get_urn_arrays(measures):
    return [table.to_numpy() for table in measures.urns.values()]


def compute_p_value(runs, law):
    observed = Counter(hash_urns(get_urn_arrays(runs)).tolist())
    if not observed.keys() <= law.keys():
        return 0.0
    cells = np.array([(observed[key], probability * len(runs)) for key, probability in law.items()])
    rare = cells[:, 1] < 10
    cells = np.vstack([cells[~rare], *([cells[rare].sum(0)] if rare.any() else [])])
    return stats.chisquare(*cells.T).pvalue


def simulate_stepped(source, rounds, runs=1, **options):
    return mfode.simulate(source, rounds, runs, method="step", **{"rng": 1} | options)


@pytest.mark.parametrize(("source", "rule"), CASES, ids=str)
def test_short_runs_have_exact_law(source, rule):
    rounds = 2 if source in (WIDE, WIDE_TRANSPOSED, REPEATED) else 3
    law = compute_exact_law(getattr(source, "model", source), rule, rounds)
    assert compute_p_value(simulate_stepped(source, rounds, 50_000, rule=rule), law) > 1e-4
    assert (
        compute_p_value(simulate_stepped(source, 1, 50_000, rng=2, rule=rule).extend(rounds), law)
        > 1e-4
    )


def test_chi_square_test_rejects_perturbed_model():
    runs = simulate_stepped(make_irregular_model(0.68), 3, 50_000, rule=RULES[0])
    assert 0 < compute_p_value(runs, compute_exact_law(MODEL, RULES[0], 3)) < 1e-4


@pytest.mark.parametrize(("source", "rule"), CASES, ids=str)
def test_long_history_follows_reference_formula(source, rule):
    model, rounds = getattr(source, "model", source), 1100  # before the formula underflows
    runs = simulate_stepped(source, rounds, rule=rule, history=True, record=range(rounds + 1))
    urns, earned = [make_initial_urns(model, rule)], 0
    for values in runs.arrays["history"][0]:
        path = dict(zip(model.names, values, strict=True))
        urns.append(apply_round(model, rule, urns[-1], path))
        earned += compute_payoff(model.payoff, path)
    tolerances = {"rtol": 1e-9, "atol": 1e-39 if isinstance(rule, rules.BushMosteller) else 1e-100}
    for index, name in enumerate(model.weight_tables):
        expected = np.array([tables[index] for tables in urns])
        np.testing.assert_allclose(runs.record.urns[name][0], expected, **tolerances)
    for choice in model.choices:
        probabilities = compute_choice_strategy(model, rule, choice, urns[-1])
        np.testing.assert_allclose(
            runs.strategies[choice.name][0], probabilities, rtol=1e-9, atol=1e-30
        )
    assert runs.cumulative_payoff[0] * rounds == pytest.approx(earned)


@pytest.mark.parametrize(
    ("game", "rule"), [*CASES[-5:], (WIDE, rules.BushMosteller(0.5, punishment=0.2))], ids=str
)
def test_optimized_draws_match_inverse_cdf(game, rule):
    rounds = 3000
    runs = simulate_stepped(game, rounds, 3, rule=rule, history=True, record=range(rounds))
    for run, stream in enumerate(make_run_streams(derive_stream_key(1, 0), 0, 3)):
        positions = np.array([sample_uniform(stream) for _ in range(3 * rounds)])[1::3]
        states, signals, _ = runs.arrays["history"][run].T
        ends = runs.record.sender_strategy[run, range(rounds), states].cumsum(axis=1)
        np.testing.assert_array_equal(signals, (ends <= positions[:, None]).sum(axis=1))


@pytest.mark.parametrize(
    "rule",
    [
        rules.RothErev(),
        rules.RothErev(forgetting=0.3),
        rules.RothErev(punishment=0.75, floor=0.6),
        rules.RothErev(forgetting=0.4, punishment=0.5, floor=0.2),
        rules.BushMosteller(0.3),
        *RULES[3:6],
    ],
    ids=str,
)
def test_rule_follows_formula_after_hundred_million_rounds(rule):
    game, rounds = mfode.Game(2, 3), 10**8
    runs = simulate_stepped(
        game, rounds, rng=4, rule=rule, record=[rounds // 2, *range(rounds - 20, rounds + 1)]
    )
    model, record = game.model, runs.record
    for strategies in (record.sender_strategy, record.receiver_strategy):
        np.testing.assert_allclose(strategies.sum(axis=-1), 1)
    urns = list(zip(record.weights[0], record.receiver_weights[0], strict=True))[1:]
    for before, after in itertools.pairwise(urns):
        paths = (dict(zip(model.names, values, strict=True)) for values in np.ndindex(2, 3, 2))
        assert any(
            all(np.allclose(*pair, rtol=1e-12) for pair in zip(outcome, after, strict=True))
            for outcome in (apply_round(model, rule, before, path) for path in paths)
        )
    late_rate = (runs.successes[0] - record.successes[0, 0]) / (rounds / 2)
    assert late_rate == pytest.approx(runs.expected_success[0], abs=1e-3)
    if isinstance(rule, rules.Softmax):
        np.testing.assert_array_equal(runs.weights, 1 + runs.counts)
    if getattr(rule, "forgetting", 0):  # a reward of 1 in each round, shrinking geometrically
        assert runs.weights.sum() == pytest.approx(1 / rule.forgetting)


@pytest.mark.parametrize("rule", [RULES[0], RULES[1], RULES[4]], ids=str)
def test_run_depends_only_on_seed_and_run_number(rule, monkeypatch):
    batch = simulate_stepped(MODEL, 700, 75, rule=rule)
    monkeypatch.setattr(scheduling, "_MIN_SINGLE_ROUNDS", 700 if rule is RULES[4] else 10**6)
    single_run = simulate_stepped(MODEL, 700, rule=rule, first_run=41, record=9, history=True)
    for name, values in batch.arrays.items():
        np.testing.assert_array_equal(single_run.arrays[name][0], values[41])


@pytest.mark.parametrize("game", [mfode.Game(2, 3, reward=0.1), make_partial_axis_model()], ids=str)
def test_single_run_kernel_matches_batch_kernel(game, monkeypatch):
    rule = rules.RothErev(forgetting=0.3)
    batch = simulate_stepped(game, 5000, 7, rule=rule)
    monkeypatch.setattr(scheduling, "_MIN_SINGLE_ROUNDS", 5000)
    single_run = simulate_stepped(game, 5000, rule=rule, first_run=6)
    for name, values in batch.arrays.items():
        np.testing.assert_array_equal(single_run.arrays[name][0], values[6])


RING = mfode.networks.make_population_model(nx.cycle_graph(40), GAME)
SHARED_RING = mfode.networks.make_population_model(nx.cycle_graph(40), GAME, shared=True)


@pytest.mark.parametrize(
    "rule", [RULES[0], RULES[3], rules.RothErev(punishment=0.75, floor=0.6)], ids=str
)
def test_blocks_of_rounds_give_the_same_runs(rule, monkeypatch):
    for model in (RING, SHARED_RING, MODEL, WIDE, TRANSPOSED, REPEATED, make_partial_axis_model()):
        results = []
        for length in (0, 16):
            monkeypatch.setattr(stages, "choose_block_length", lambda _, length=length: length)
            results.append(simulate_stepped(model, 5000, 3, rule=rule, record=[1, 77]).arrays)
        np.testing.assert_equal(*results)


def test_blocks_are_chosen_only_for_few_runs_whose_rounds_seldom_interfere():
    def choose_length(graph, runs, **options):
        model = mfode.networks.make_population_model(graph, GAME)
        return blocks.choose_block_length(check_request(model, 10**5, runs, **options))

    ring = nx.cycle_graph(100)
    assert choose_length(ring, 1) == 16
    assert choose_length(ring, 32) == choose_length(nx.star_graph(100), 1) == 0
    for options in (
        {"history": True},
        {"rule": "roth-erev:forgetting=0.1"},
        {"rule": Saturating()},
    ):
        assert choose_length(ring, 1, **options) == 0


def test_long_single_run_matches_batched_run():
    batch = simulate_stepped(WIDE, 10**6, 3)
    np.testing.assert_array_equal(
        simulate_stepped(WIDE, 10**6, first_run=2).counts[0], batch.counts[2]
    )


def test_new_model_shape_needs_no_compilation():
    simulate_stepped(GAME, 10, 3, workers=1)
    with event.install_recorder("numba:compile") as compilations:
        for model in (MODEL, WIDE, mfode.models.chain(31), mfode.models.sim_max(100)):
            simulate_stepped(model, 100, 10, record=2, history=True, workers=1)
    assert not compilations.buffer


def test_three_level_search_tree_has_exact_law():
    weights = np.arange(150) % 7  # a zero forbids an option
    state = Chance("state", 150, weights[::-1] / weights.sum())
    model = mfode.Model([state, Choice("act", 150, initial=weights)], lambda act: 50 * (act % 2))
    states, acts = simulate_stepped(model, 2, 30_000, history=True).history
    after_win = weights + np.diag(50 * (np.arange(150) % 2))
    second_law = weights @ (after_win / after_win.sum(axis=1, keepdims=True))
    for drawn, law in [
        (states[:, 0], weights[::-1]),
        (acts[:, 0], weights),
        (acts[:, 1], second_law),
    ]:
        counts = np.bincount(drawn, minlength=150)
        assert not counts[law == 0].any()
        assert stats.chisquare(counts[law > 0], law[law > 0] * 30_000 / law.sum()).pvalue > 1e-3


def test_rescaled_intensities_are_correct_and_independent_of_recording():
    rule, rounds = rules.Softmax(0.5), 200_000  # the intensities leave their range repeatedly
    runs = simulate_stepped(WIDE, rounds, 9, rule=rule)
    recorded = simulate_stepped(WIDE, rounds, 9, rule=rule, record=range(0, rounds, 997))
    np.testing.assert_array_equal(recorded.weights, runs.weights)
    expected = compute_strategy(rule, WIDE.model["signal"].allowed, recorded.record.weights)
    np.testing.assert_allclose(recorded.record.sender_strategy, expected, rtol=1e-9, atol=1e-250)


def test_history_has_incorrect_acts_in_expected_proportions():
    game = mfode.Game(3, 1, initial=[[1], [2], [5]])
    states, _, acts = simulate_stepped(game, 1, 30_000, history=True).history
    seen = np.bincount((3 * states + acts).ravel())
    assert stats.chisquare(seen, np.tile([1, 2, 5], 3) * 30_000 / 24).pvalue > 1e-3


def test_forgetting_reaches_its_closed_form():
    certain = simulate_stepped(mfode.Game(1, 11), 10**5, 8, rule=rules.RothErev(forgetting=0.3))
    np.testing.assert_allclose(certain.weights.sum(axis=(1, 2)), 1 / 0.3)


def test_unrewarded_urn_keeps_proportions_under_forgetting():
    model = mfode.models.sender_receiver([[1, 0], [0, 0]], 2)
    model = model.with_initial({"signal": [[1, 1], [1, 3]]})
    runs = simulate_stepped(model, 10**4, rule=rules.RothErev(forgetting=0.5))
    for stage in (runs, runs.extend(10**5)):
        assert stage.urns["signal"][0, 1].values.tolist() == [0, 0]
        np.testing.assert_allclose(stage.strategies["signal"][0, 1], [0.25, 0.75])


def test_unrewarded_column_keeps_proportions_beside_rewarded_rows():
    table, state = WeightTable("lexicon", [[1, 1], [1, 3]]), Chance("state", 2)
    signal = Choice("signal", 2, [state], weights=table["state", "signal"])
    act = Choice("act", 2, [signal], weights=table["act", "signal"])
    model = mfode.Model([state, signal, act], lambda signal: signal == 0)
    runs = simulate_stepped(model, 10**4, 5, rule=rules.RothErev(forgetting=0.3))
    for stage in (runs, runs.extend(10**5)):
        assert not stage.urns["lexicon"].sel(signal=1).any()
        np.testing.assert_allclose(stage.strategies["act"].sel(signal=1), [[0.25, 0.75]] * 5)


@pytest.mark.parametrize(
    ("rule", "message"),
    [(RULES[2], "keeps each urn's sum at 1"), (Hybrid(), "must use only the weight drawn")],
    ids=str,
)
def test_whole_urn_rule_is_refused_where_urns_overlap(rule, message):
    with pytest.raises(mfode.InputError, match=message):
        simulate_stepped(TRANSPOSED, 10, rule=rule)


def test_disagreeing_copies_of_a_weight_are_detected():
    process = make_process(TRANSPOSED)
    table = TRANSPOSED.weight_tables["lexicon"].initial.floats
    faults.check_copies(process, np.append(table, table.T)[None])
    with pytest.raises(mfode.InputError, match="used or changed others"):
        faults.check_copies(process, np.append(table, 2 * table.T)[None])


@pytest.mark.parametrize("rule", [None, rules.BushMosteller(0.3)], ids=str)
@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (3, 1)])
def test_degenerate_game_succeeds_at_uniform_rate(rule, shape):
    runs = simulate_stepped(mfode.Game(*shape), 1000, 40, rule=rule)
    assert runs.cumulative_success.mean() == pytest.approx(1 / shape[0], abs=0.01)


def test_stepped_model_agrees_with_edge_leap():
    stepped = simulate_stepped(GAME.model, 10**4, 1000)
    leapt = mfode.simulate(GAME, 10**4, 1000, rng=2, method="leap")
    assert stats.ks_2samp(stepped.expected_payoff, leapt.expected_payoff).pvalue > 1e-3
    assert stats.ks_2samp(simulate_stepped(GAME, 10**4, 1000).H, leapt.H).pvalue > 1e-3


def test_nand_matches_published_figures():
    # Barrett (2025) has 0.71, 0.62 and 0.50 above these levels, and LaCroix a mean of 0.9053.
    success = simulate_stepped(mfode.models.logic("nand"), 10**6, 256).cumulative_payoff
    shares = [np.mean(success > level) for level in (0.8, 0.9, 0.95)]
    assert shares == pytest.approx([0.71, 0.62, 0.50], abs=0.09)
    assert success.mean() == pytest.approx(0.9053, abs=0.02)


class TestAbsorbedRuns:
    RULE = rules.WinStayLoseInaction()

    def test_absorbed_runs_finish_without_stepping(self):
        runs = simulate_stepped(GAME, 10**10, 4, rule=rules.BushMosteller(0.3))
        np.testing.assert_allclose(runs.cumulative_success, runs.expected_success, atol=3e-5)

    def test_population_is_absorbed(self):
        model = mfode.networks.make_population_model(nx.cycle_graph(4), mfode.Game(2, 2))
        runs = simulate_stepped(model, 10**10, 4, rule=rules.BushMosteller(0.3))
        np.testing.assert_allclose(runs.cumulative_payoff, runs.expected_payoff, atol=3e-5)

    def test_unabsorbed_runs_keep_changing(self):
        runs = simulate_stepped(
            MODEL, 30_000, 20, rule=rules.WinStayLoseRandomise(), record=[20_000, 29_000]
        )
        assert np.any(np.diff(runs.record.expected_payoff))

    def test_totals_have_binomial_law(self):
        runs = simulate_stepped(MODEL, 30_000, 500, rule=self.RULE, record=[10_000, 10_700])
        probability, earned = runs.expected_payoff, runs.record.arrays["earned"]
        later = runs.arrays["earned"] - earned[:, 1]
        for wins, rounds in [(np.diff(earned)[:, 0], 700), (later, 19_300)]:
            jitter = np.random.default_rng(1).random(len(wins))
            law = stats.binom(rounds, np.minimum(probability, 1))
            assert stats.kstest(law.cdf(wins) - jitter * law.pmf(wins), "uniform").pvalue > 1e-3

    def test_records_and_history_agree_with_the_totals(self):
        plain = simulate_stepped(MODEL, 30_000, 3, rule=self.RULE)
        recorded = simulate_stepped(
            MODEL, 30_000, 3, rule=self.RULE, history=True, record=range(0, 30_001, 512)
        )
        np.testing.assert_array_equal(recorded.arrays["earned"], plain.arrays["earned"])
        wins = (recorded.history["state"] == recorded.history["act"] % 2).cumsum(axis=1)
        np.testing.assert_array_equal(wins[:, -1], plain.arrays["earned"])
        np.testing.assert_array_equal(wins[:, 511::512], recorded.record.arrays["earned"][:, 1:])
        np.testing.assert_array_equal(recorded.record.urns["act"][:, -1], plain.urns["act"])

from fractions import Fraction

import pytest

from mfode import InputError, LimitError
from mfode.proofs import (
    M1,
    M2,
    Sum,
    T,
    V,
    any_prior,
    array,
    define,
    different,
    evaluate,
    log,
    paper,
    parameter,
    partial,
    pi,
    prove,
    prove_at_least,
    same,
    signal_indices,
    state_indices,
    w,
    weighted,
    x,
)

i, k, m = state_indices("i k m")
j, n, s = signal_indices("j l n")
H, N, y = paper.H, paper.N, paper.y
a, c = array("a", i), array("c")


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (Sum(x[i, j], j), x[i]),
        (Sum(V[j, i], i, j), T),
        (Sum(pi[i] + 1, i), 1 + M1),
        (Sum(c, i, j), c * M1 * M2),
        (Sum(x[i] * N[i], i), H),
        (Sum(x[i, j] * x[j] / (x[j] + 1), j) + Sum(x[i, j] / (x[j] + 1), j), x[i]),
        (same(i, k) * same(k, m) * x[m], same(m, i) * same(k, i) * x[i]),
        (Sum(different(i, k), i, k), M1 * (M1 - 1)),
        (Sum(x[i] / (x[i] + x[k]), i, k), M1**2 / 2),
        (Sum(x[i, j] * y[i, j] / N[i], i, j), 1),
        (paper.rate(log(H)), paper.p / H),
        (paper.rate(H**2 - 1 / H), (2 * H + H**-2) * paper.p),
        ((H**2 - 1) / (H + 1), H - 1),
        (1 / (x[i] * x[j] + x[i]), 1 / x[i] / (1 + x[j])),
        (log(12 * x[i] ** 2), 2 * log(2 * x[i]) + log(3)),
        (
            paper.I,
            Sum(x[i, j] * log(x[i, j]), i, j) - Sum(x[i] * log(x[i]), i) - Sum(x[j] * log(x[j]), j),
        ),
        (paper.expected_change(log(T)), H / M1 * log(1 + 1 / T)),
        (any_prior.expected_change(V[i]), pi[i] * x[i] * N[i]),
        (partial(x[k] ** 2, i, j), 2 * same(i, k) * x[i]),
        (weighted.rate(log(x[i])), weighted.N[i] - weighted.H),
        (
            Sum(x[i] * x[k] * (a[i] - a[k]) ** 2, i, k) / 2,
            Sum(x[i] * a[i] ** 2, i) - Sum(x[i] * a[i], i) ** 2,
        ),
    ],
)
def test_identity_is_proved_and_its_perturbation_refuted(left, right):
    assert prove(left, right).verdict == "proved"
    perturbed = right * Fraction(1001, 1000)
    refutation = prove(left, perturbed)
    assert refutation.verdict == "refuted"
    assert evaluate(left - perturbed, refutation.counterexample) != 0


def test_logarithms_are_evaluated_without_cancellation():
    tiny = Fraction(1, 10**30)
    assert evaluate((log(T + tiny) - log(T)) / tiny, {"V": [[4]]}) == pytest.approx(0.25)


def test_cycles_of_equal_degrees_are_distinguished():
    (r,), (t,) = state_indices("r"), signal_indices("t")
    square = Sum(x[i, j] * x[k, j] * x[k, n] * x[i, n], i, j, k, n)

    def build_cycle(states, signals):
        term = 1
        for position, state in enumerate(states):
            term *= x[state, signals[position]] * x[state, signals[position - 1]]
        return Sum(term, *states, *signals)

    assert prove(
        build_cycle([i, k, m, r], [j, n, s, t]), build_cycle([m, i, r, k], [t, j, s, n])
    ).holds
    assert prove(build_cycle([i, k, m, r], [j, n, s, t]), square**2).verdict == "refuted"


def test_definition_does_not_capture_its_argument():
    overlap = define("overlap", Sum(x[i, j] * x[k, j], k, j) * x[i], i)
    assert prove(overlap[k], Sum(x[k, j] * x[j], j) * x[k]).holds


def test_identity_true_only_in_small_games_is_refuted():
    assert prove((M1 - 1) * (M1 - 2) * (M1 - 3), 0).counterexample["V"][3]
    never_small = (M1 - 1) * (M1 - 2) * (M1 - 3) * (M1 - 4) * (M1 - 5)
    assert prove(never_small, 0).verdict == "refuted"
    assert prove(never_small * (M1 - 12), 0).verdict == "refuted"
    assert prove_at_least(M1 + M2, 3).counterexample["V"][1:] == []


def test_certificate_must_be_defined_wherever_the_claim_is():
    difference = x[i] - x[k]
    assert prove_at_least(1, 2 * same(i, k), difference**2 / difference**2).verdict == "refuted"
    triples = Sum(different(i, k) * different(k, m) * different(i, m), i, k, m)
    assert prove_at_least(M1, 2, triples / Sum(different(i, k), i, k)).verdict == "refuted"
    # The claim needs only this difference to be non-zero, but the certificate needs all of them to
    # be.
    assert not prove_at_least(
        M1**2 / difference**2, 0, Sum(difference**2 / difference**2, i, k) / difference**2
    ).holds
    assert prove_at_least(1 + 1 / difference**2, 1, 1 / difference**2).holds
    assert prove_at_least(c**2, 0, (c**2 + c**4) / (1 + c**2)).holds
    assert prove_at_least(paper.rate(log(H)), 0, paper.p / H).holds
    pairs = Sum((a[i] - a[k]) * (log(a[i]) - log(a[k])), i, k) / 2
    assert prove_at_least(M1 * Sum(a[i] * log(a[i]), i), Sum(a[i] * log(a[k]), i, k), pairs).holds


def test_claim_with_empty_domain_is_undecided():
    difference = x[i] - x[k]
    for proof in (
        prove(Sum(different(i, k) * difference / difference, i, k), M1**2),
        prove(Sum(difference / difference, i, k), M1**2),
        prove_at_least(log(-x[i]) ** 2, 0),
    ):
        assert proof.verdict == "undecided" and "divides by 0" in proof.steps[-1].text
    proof = prove(difference / difference, 1)
    assert proof.holds and "where both sides are defined" in proof.steps[-1].text


@pytest.mark.parametrize(
    ("left", "right", "certificate", "verdict"),
    [
        (H, 0, None, "proved"),
        ((x[i] + 1) ** 2, 1, None, "proved"),
        (1, x[i], Sum(different(i, k) * x[k], k), "proved"),
        ((x[i] - x[k]) * (log(x[i]) - log(x[k])), 0, None, "proved"),
        ((x[k] - x[i]) * (log(x[i]) - log(x[k])), 0, None, "refuted"),
        ((x[i] - x[k]) * (log(x[i]) - log(x[m])), 0, None, "refuted"),
        (H, 1, None, "proved"),
        (H, 1, H - 1, "undecided"),
        (H, 1, paper.p, "undecided"),
        (H, 2, Sum(x[i] * x[j] * (y[i, j] - 1) ** 2, i, j), "refuted"),
        (a[i] ** 2, 0, None, "proved"),
        (a[i] ** 3, 0, None, "refuted"),
        (log(x[i]), 0, None, "refuted"),
    ],
)
def test_inequality_requires_certificate_of_valid_form_and_value(left, right, certificate, verdict):
    assert prove_at_least(left, right, certificate).verdict == verdict


def test_efficiency_bound_is_refuted_with_weights():
    proof = prove_at_least(weighted.N[i], 1)
    assert proof.verdict == "refuted"
    assert evaluate(weighted.N[i], proof.counterexample) < 1


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda: x[i, k], r"not \[state, state\]"),
        (lambda: w[i], r"w takes \[state, signal\]"),
        (lambda: x[0, 1], "expected one index"),
        (lambda: Sum(x[i]), "needs one or more"),
        (lambda: Sum(x[i], i, i), "different indices"),
        (lambda: Sum(x, i), "needs indices"),
        (lambda: same(i, j), "cannot be compared"),
        (lambda: H ** x[i], "must be a constant"),
        (lambda: H ** (1 / 3), "has been rounded"),
        (lambda: parameter("a", 1, 1), "is empty"),
        (lambda: parameter("a", 0, M1), "must be numbers"),
        (lambda: evaluate(parameter("a", 0, 1), {"V": [[1]], "a": 1}), "strictly between"),
        (lambda: prove(H == 1, 0), "two sides"),
        (lambda: prove("H", 1), "expected a number or an expression"),
        (lambda: prove(1 / (Sum(x[i], i) - 1), 1), "divides by zero"),
        (lambda: prove(1 / (x[i] - x[k] + same(i, k)), 1), "manifestly positive"),
        (lambda: define("q", x[i, j], i), "each free index"),
        (lambda: array("x", i), "taken"),
        (lambda: array("a}", i), "letters"),
        (lambda: state_indices("i_1"), "lowercase letters"),
        (lambda: paper.rate(V[i]), "in x"),
        (lambda: weighted.expected_change(H), "unit rewards"),
        (lambda: evaluate(x[i], {"V": [[1]]}), "no value was given for i"),
        (lambda: evaluate(x[i], {"V": [[1]], "i": 1}), "below 1"),
        (lambda: evaluate(weighted.H, {"V": [[1, 2]], "w": [[1]]}), "shape"),
        (lambda: evaluate(H, {"V": [[1, 0]]}), "not defined"),
        (lambda: evaluate(1 / log(H), {"V": [[1, 1]]}), "not defined"),
        (lambda: evaluate(H, {"V": [[1, -2]]}), "no negative entry"),
        (lambda: evaluate(any_prior.H, {"V": [[1], [2]], "pi": [1, 1]}), "sum to 1"),
    ],
)
def test_invalid_input_raises_specific_error(invalid_call, message):
    with pytest.raises(InputError, match=message):
        invalid_call()


def test_oversized_expression_raises_limit_error():
    with pytest.raises(LimitError):
        H**1000
    with pytest.raises(LimitError, match="partial fractions"):
        prove((V[i] ** 40) ** 40 / (V[i] + 1) ** 40, 0)
    with pytest.raises(LimitError):
        prove((x[i] + x[k] + x[m] + x[j] + x[n] + x[s]) ** 6 * (a[i] + a[k] + a[m] + c) ** 6, 0)


def test_cumulative_work_limit_raises_limit_error(monkeypatch):
    monkeypatch.setattr("mfode.proofs.calculus.expansion.MAX_WORK", 500)
    with pytest.raises(LimitError, match="in all"):
        prove((x[i] + x[j]) ** 40, 0)


@pytest.mark.parametrize(
    ("expression", "latex"),
    [
        (1 - (x[i] - 1) * x[j], r"1 - x_{j} \left(x_{i} - 1\right)"),
        (1 - (x[i] - 1), r"1 - \left(x_{i} - 1\right)"),
        (Sum(x[i], i) * Sum(x[j], j), r"\left(\sum_{i} x_{i}\right) \sum_{j} x_{j}"),
        (-Sum(x[i] - 1, i) / 2, r"- \frac{1}{2} \sum_{i} \left(x_{i} - 1\right)"),
        (log(x[i]) ** 2, r"\left(\log x_{i}\right)^{2}"),
        (x[i] / (2 * (T + 1)), r"\frac{x_{i}}{2 \left(T + 1\right)}"),
        (1 / (-2 * T), r"\frac{1}{\left(- 2\right) T}"),
        ((x[i] ** 2) ** 3, r"\left(x_{i}^{2}\right)^{3}"),
    ],
)
def test_latex_brackets_preserve_precedence(expression, latex):
    assert expression.to_latex() == latex

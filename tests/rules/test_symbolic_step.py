"""The rules' compiled methods, run on symbols to give their formulas."""

import numpy as np
import pytest
import sympy

from mfode import rules
from mfode.rules.arithmetic import compute_numeric_power
from mfode.rules.rule import copy_with_parameters
from mfode.rules.symbolic_step import apply_update, compute_intensities

URN = a, b, c = sympy.symbols("a b c", positive=True)
RATE = sympy.Symbol("rate", positive=True)
HALF, THIRD = sympy.Rational(1, 2), sympy.Rational(1, 3)


def compute_strategy(rule, urn):
    """Return the probability of each option in `urn`. Plain numbers are not converted to sympy."""
    intensities = np.array(urn, dtype=object)
    if any(isinstance(weight, sympy.Expr) for weight in urn):
        intensities = compute_intensities(rule, urn)
    elif not rule.is_proportional:
        weights, intensities = intensities, 0 * intensities
        rule.chances(weights, intensities)
    return intensities / intensities.sum()


@pytest.mark.parametrize(
    ("rule", "payoff", "expected"),
    [
        (rules.RothErev(), 2, [a, b + 2, c]),
        (rules.RothErev(), 0, [a, b, c]),
        (rules.Softmax(), -1, [a, b - 1, c]),
        (
            copy_with_parameters(rules.BushMosteller(), rate=HALF / 2),
            2,
            [a / 2, (b + 1) / 2, c / 2],
        ),
        (
            copy_with_parameters(rules.BushMosteller(), punishment=HALF),
            0,
            [(a + HALF) / 2, b / 2, (c + HALF) / 2],
        ),
        (rules.WinStayLoseInaction(), 1, [0, 1, 0]),
        (rules.WinStayLoseRandomise(), 0, [THIRD] * 3),
    ],
)
def test_update_on_symbols_gives_expected_weights(rule, payoff, expected):
    assert (
        list(apply_update(rule, URN, rules.Play(1, payoff, payoff > 0, 1, True, None))) == expected
    )


def test_strategy_and_retention_on_symbols_match_formulas():
    assert compute_strategy(rules.RothErev(), URN)[0] == a / (a + b + c)
    powered = copy_with_parameters(rules.RothErev(), power=RATE, forgetting=THIRD)
    assert compute_strategy(powered, URN)[0] == a**RATE / (a**RATE + b**RATE + c**RATE)
    assert powered.retained_each_round() == 2 * THIRD
    intensities = [sympy.exp(weight / RATE) for weight in URN]
    assert compute_strategy(copy_with_parameters(rules.Softmax(), temperature=RATE), URN)[
        0
    ] == intensities[0] / sum(intensities)
    assert list(compute_strategy(rules.RothErev(power=200), [1e9, 1e9, 1.0])) == [0.5, 0.5, 0]


def test_subclass_can_override_default_power():
    class SquaredRothErev(rules.RothErev):
        power: float = 2

    assert list(compute_strategy(SquaredRothErev(), [1, 3])) == pytest.approx([0.1, 0.9])


@pytest.mark.parametrize("power", [1e-3, 0.5, 1.5, 7, 1000])
def test_power_series_is_accurate_to_last_digit(power):
    for offset in np.geomspace(1e-16, 0.05, 300):
        for base in (1 - offset, 1 + offset):
            assert compute_numeric_power(base, power) == pytest.approx(
                base**power, rel=3e-16, abs=0
            )

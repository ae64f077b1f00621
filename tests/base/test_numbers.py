from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mfode import InputError
from mfode.base.intervals import compute_wilson_interval
from mfode.base.numbers import find_simplest_fraction, to_count, to_fraction
from mfode.cli.options import parse_matrix_option
from mfode.model.game import parse_size

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.mark.parametrize(
    "value",
    ["1/3", " 1 / 3 ", 1 / 3, "0.3333333333333333", sympy.Rational(1, 3), np.float64(1 / 3)],
)
def test_to_fraction_parses_each_notation_of_one_third(value):
    assert to_fraction(value, "it") == Fraction(1, 3)


def test_to_fraction_parses_percentage():
    assert to_fraction("12.5 %", "it") == Fraction(1, 8)


@pytest.mark.parametrize(
    "value",
    [
        "1e6",
        "1E6",
        "1_000_000",
        "1,000,000",
        "10^6",
        "10**6",
        "10⁶",
        "1000000.0",
        1e6,
        np.int64(1e6),
    ],
)
def test_to_count_parses_each_notation_of_one_million(value):
    assert to_count(value, "rounds") == 10**6


@pytest.mark.parametrize(
    "value", [2.5, "2.5", "1e-3", "5/2", "2,5", "0,500", 10**14 + 0.5, "", None, "1e999999999"]
)
def test_to_count_rejects_non_integer(value):
    with pytest.raises(InputError, match="rounds"):
        to_count(value, "rounds")


@seeded
@given(st.fractions(0, 3, max_denominator=60), st.fractions(0, 1, max_denominator=60))
def test_simplest_fraction_matches_brute_force_search(low, width):
    candidates = (Fraction(p, q) for q in range(1, 61) for p in range(4 * q + 1))
    assert find_simplest_fraction(low, low + width) == next(
        candidate for candidate in candidates if low <= candidate <= low + width
    )


@seeded
@given(st.text("0123456789.,;/eE+-−_x×[] n²٣%^*\0", max_size=14))
def test_arbitrary_text_gives_value_or_input_error(text):
    for parse in (parse_size, parse_matrix_option, lambda value: to_fraction(value, "it")):
        try:
            assert parse(text) is not None
        except InputError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (3, 10), (10, 10), (1000, 10**9)])
def test_wilson_interval_matches_scipy(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(0.9, method="wilson")
    assert compute_wilson_interval(successes, trials, 0.9) == pytest.approx(
        tuple(expected), rel=1e-7
    )

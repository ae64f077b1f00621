from fractions import Fraction

from mfode.base.formatting import (
    count_significant_digits,
    format_decimal,
    format_exact_or_rounded,
    format_interval,
    format_large_count,
    format_latex_powers,
    format_percentage,
    format_quantity,
)


def test_fraction_is_exact_or_marked_as_rounded():
    assert format_exact_or_rounded(Fraction(-5, 2)) == "-5/2"
    assert format_exact_or_rounded(Fraction(1000, 3001), 3, max_length=7) == "about 0.333"
    assert format_exact_or_rounded(Fraction(10**5000 + 1, 3 * 10**5000)) == "about 0.333333"
    assert format_exact_or_rounded(0.25) == "0.25"


def test_large_counts_are_rounded():
    assert format_large_count(12345 * 10**5000 + 1) == "about 1.235e+5004"
    assert format_quantity(2 * 10**30, "class", "classes") == "about 2.000 × 10³⁰ classes"
    assert (format_quantity(1, "run"), format_quantity(1000, "run")) == ("1 run", "1,000 runs")


def test_small_numbers_keep_significant_digits():
    values = [0, 0.5, 0.00147, -0.00147, 0.0099999, 1.47e-7, 1234.5, float("inf")]
    expected = "0.0000 0.5000 0.00147 -0.00147 0.0100 1.47e-07 1234.5000 inf"
    assert list(map(format_decimal, values)) == expected.split()
    assert list(map(format_percentage, [0, 0.00147, 0.0147, 0.9996])) == [
        "0%",
        "0.15%",
        "1.5%",
        "99.96%",
    ]


def test_precision_resolves_interval_width():
    assert count_significant_digits(1000.12, 1000.46, minimum=4) == 6
    assert count_significant_digits(0.2, 0.9, minimum=4) == 4
    assert format_interval(0.999, 0.99436, 0.99982, 3) == "0.9990 (0.9944, 0.9998)"
    assert format_interval(1.47e-7, 1.4691e-7, 1.4712e-7, 3).endswith("(1.4691e-07, 1.4712e-07)")
    assert count_significant_digits(1, 1, minimum=4) == 4


def test_exponents_become_latex_powers_of_ten():
    assert format_latex_powers("2.5e-07, 3, 1e+12") == r"2.5 \times 10^{-7}, 3, 1 \times 10^{12}"

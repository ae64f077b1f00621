"""Numbers and text as both the summary and the page format them."""

import textwrap
from fractions import Fraction

from mfode.base.formatting import (
    format_exact_or_rounded,
    format_percentage,
    format_percentage_range,
)
from mfode.outcomes import Outcome

_LINE_WIDTH = 88


def format_number(value: Fraction) -> str:
    """Return a short fraction as it is, and a long one rounded and marked with ``≈``."""
    return format_exact_or_rounded(value, 4, max_length=9, rounded_prefix="≈ ").replace("-", "−")


def format_equality(value: Fraction) -> str:
    """Return text such as ``= 5/2``, or ``≈ 2.517`` for a long fraction."""
    text = format_number(value)
    return text if text.startswith("≈") else f"= {text}"


def format_share(outcome: Outcome) -> str:
    """Return the share of `outcome` as a percentage."""
    return format_percentage(outcome.share)


def format_interval(outcome: Outcome) -> str:
    """Return the confidence interval of `outcome`, such as ``89.9–91.0%``."""
    return format_percentage_range(outcome.low, outcome.high)


def wrap_text(text: str, heading: str = "") -> str:
    """Wrap `text` for the terminal, after `heading` and indented by its length."""
    return textwrap.fill(
        text,
        _LINE_WIDTH,
        break_on_hyphens=False,
        initial_indent=heading,
        subsequent_indent=" " * len(heading),
    )

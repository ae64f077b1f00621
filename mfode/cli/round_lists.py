"""Lists of rounds on the command line, where a comma could also group digits."""

import re

from mfode.base.option_parser import split_numbers
from mfode.errors import InputError

_GROUPED_DIGITS = r"[1-9]\d{0,2}(,\d{3})+"


def split_rounds(text: str, option: str) -> list[str]:
    """Split ``1e4,1e6`` into entries. Reject ``1,500``, which could be one number or two."""
    for word in text.strip("[]() ").split():
        if re.fullmatch(rf"({_GROUPED_DIGITS}(,|$))+", word) or re.search(r"\d,0\d\d\b", word):
            raise InputError(
                f"in {option} {text}, a comma could group digits or separate rounds: write one "
                'number as 1e6 or 1500, and a list as 1e2,5e2 or "100, 500"'
            )
    return split_numbers(text)

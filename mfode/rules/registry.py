"""Rules by name: ``softmax:temperature=10``, or ``my_rule.py:Cautious:step=2`` from a file."""

import inspect
import re
import reprlib
from typing import Any

from mfode.base.option_parser import split_settings
from mfode.base.runtime.module_loader import load_subclasses
from mfode.errors import InputError
from mfode.model.tables import require_numbers
from mfode.rules.bush_mosteller import BushMosteller
from mfode.rules.roth_erev import RothErev
from mfode.rules.rule import Rule, require
from mfode.rules.softmax import Softmax
from mfode.rules.win_stay_lose_inaction import WinStayLoseInaction
from mfode.rules.win_stay_lose_randomise import WinStayLoseRandomise

RULES: dict[str, type[Rule]] = {
    rule.name: rule
    for rule in (RothErev, BushMosteller, Softmax, WinStayLoseRandomise, WinStayLoseInaction)
}

_FILE_RULE_PATTERN = re.compile(r"(?P<path>.+\.py)(:(?P<name>\w+))?(:(?P<settings>.*))?")


def to_rule(
    rule: Rule | type[Rule] | str | None,
    operation_name: str = "simulation",
    *,
    symbolic: bool = False,
) -> Rule:
    """Return the rule meant by a ``rule=`` argument. None means the paper's.

    Unless `symbolic` is True, a free symbol raises an error that names `operation_name`.
    """
    if rule is None:
        return RothErev()
    if isinstance(rule, str):
        return parse_rule(rule)
    if inspect.isclass(rule) and issubclass(rule, Rule):
        return rule.from_parameters({})
    if not isinstance(rule, Rule):
        raise InputError(f"expected a rule such as rules.RothErev(), not {reprlib.repr(rule)}")
    if not symbolic:
        require_numbers(rule.symbols, operation_name)
    return rule


def parse_rule(text: str) -> Rule:
    """Return the rule that `text` names: ``NAME[:SETTINGS]`` or ``FILE.py[:CLASS][:SETTINGS]``.

    Settings are separated by commas, as in ``roth-erev:forgetting=0.01,punishment=1``.
    A file is run as Python. Its class need not be named if it is the only rule there.
    """
    path, name, settings = split_rule(text)
    rule = _load_rule_class(path, name) if path else _find_built_in_rule(name or "")
    return rule.from_parameters(settings)


def split_rule(text: str) -> tuple[str | None, str | None, dict[str, Any]]:
    """Split `text` into the path of its file, the name of its rule, and its settings."""
    if match := _FILE_RULE_PATTERN.fullmatch(text.strip()):
        return match["path"], match["name"], split_settings(match["settings"] or "", "rule")
    name, _, settings = text.partition(":")
    return None, name, split_settings(settings, "rule")


def _find_built_in_rule(name: str) -> type[Rule]:
    def normalise_name(spelling: str) -> str:
        return re.sub(r"[^a-z0-9]", "", spelling.lower()).replace("ize", "ise")

    for rule_name, rule in RULES.items():
        if normalise_name(rule_name) == normalise_name(name):
            return rule
    raise InputError(
        f"there is no rule {reprlib.repr(name)}; choose from {', '.join(RULES)}, or FILE.py:CLASS"
    )


def _load_rule_class(path: str, name: str | None) -> type[Rule]:
    rules = load_subclasses(path, Rule)
    require(rules, f"{path} defines no subclass of mfode.rules.Rule")
    if name is None and len(rules) == 1:
        (name,) = rules
    if name not in rules:
        raise InputError(f"name one of the rules in {path}, as {path}:CLASS: {', '.join(rules)}")
    return rules[name]

"""Rules in files, which hold names and numbers but never code."""

import json
from typing import Any

from mfode.rules.registry import RULES
from mfode.rules.rule import Rule


class SavedRule(Rule):
    """A user's rule, known only from the description that was saved with its runs."""

    description: str = "{}"

    def __post_init__(self) -> None:
        vars(self).update(name=str(self.to_dict()["name"]))

    @property
    def parameters(self) -> dict[str, Any]:
        """The rule's numerical parameters, by name."""
        return self._get_non_default_parameters()

    def to_dict(self) -> dict[str, Any]:
        """Return the parsed `description`."""
        return json.loads(self.description)

    def _get_non_default_parameters(self) -> dict[str, Any]:
        return {name: value for name, value in self.to_dict().items() if name != "name"}

    def __reduce__(self) -> tuple[Any, ...]:
        return SavedRule, (self.description,)


def describe_rule(rule: Rule) -> dict[str, Any]:
    """Return JSON data from which `restore_rule` can rebuild a built-in rule, or name another."""
    return {"built_in": RULES.get(rule.name) is type(rule), "settings": rule.to_dict()}


def restore_rule(description: dict[str, Any]) -> Rule:
    """Return the built-in rule described, or else a `SavedRule`."""
    settings = dict(description["settings"])
    if description["built_in"]:
        return RULES[settings.pop("name")].from_parameters(settings)
    return SavedRule(json.dumps(settings))

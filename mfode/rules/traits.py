"""The traits that a rule declares, from which the simulator selects its optimisations."""

from typing import NamedTuple

from mfode.rules.rule import Rule, is_built_in


class Traits(NamedTuple):
    """What may be assumed of a rule. Most fields are named after the `Rule` method that says so.

    Attributes
    ----------
    forgets : bool
        Whether `Rule.retained_each_round` is below 1.
    is_absorbing : bool
        Whether an urn with one positive weight draws that option, and keeps it after a win.
    """

    is_proportional: bool
    forgets: bool
    ignores_failures: bool
    updates_one_weight: bool
    adds_payoff: bool
    only_resets: bool
    has_separable_chances: bool
    is_absorbing: bool


def get_traits(rule: Rule) -> Traits:
    """Return the traits on which the compiled code for `rule` depends."""
    is_proportional, forgets = rule.is_proportional, rule.retained_each_round() != 1
    is_drawn_as_stored = is_proportional and not forgets
    return Traits(
        is_proportional,
        forgets,
        _is_declared(rule, "ignores_failures", "update"),
        _is_declared(rule, "updates_one_weight", "update"),
        _is_declared(rule, "adds_payoff", "update"),
        is_drawn_as_stored and _is_declared(rule, "only_resets", "update"),
        not is_proportional and _is_declared(rule, "has_separable_chances", "chances"),
        is_drawn_as_stored
        and bool(rule.holds_chances())
        and _is_declared(rule, "keeps_certainty", "update"),
    )


def uses_memory(rule: Rule) -> bool:
    """Return whether the rule's update may use ``play.memory``, as only a user's does."""
    return not is_built_in(type(rule).update)


def _is_declared(rule: Rule, trait_name: str, method_name: str) -> bool:
    """Return whether `rule` has a trait, which is a guarantee about one of its methods.

    A subclass that overrides the method does not inherit the guarantee.
    """
    for rule_class in type(rule).__mro__:
        if trait_name in vars(rule_class):
            return bool(getattr(rule, trait_name)())
        if method_name in vars(rule_class):
            break
    return False

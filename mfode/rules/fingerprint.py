"""Identification of a rule's version, for saved runs, resumed jobs and workers.

A rule's *identity* is a digest of all that reaches its runs besides its parameters: the snapshot
from which its methods are compiled, and what its other methods return. It is computed when a job is
created, is passed to workers, results and files, and is compared wherever the rule is run.
"""

import inspect
import sys

import numpy as np

from mfode.rules.rule import Rule, is_built_in, require

# The identity of every built-in rule, which is known by its name. Saved sweeps hold this text.
BUILT_IN_IDENTITY = "4f53cda18c2b"
# Each version of Python has its own instructions, so only its own identities can be compared.
_PYTHON_VERSION = "Python {}.{}".format(*sys.version_info)
# They count only where a user defines them, so the identity of any other rule does not name them.
_SHORTCUT_TRAITS = (
    "updates_one_weight",
    "adds_payoff",
    "only_resets",
    "has_separable_chances",
    "keeps_certainty",
)


def compute_rule_identity(rule: Rule) -> str:
    """Return a string that changes with anything in the rule's code that affects its runs."""
    if is_built_in(type(rule)):
        return BUILT_IN_IDENTITY
    from mfode.rules.closure_snapshot import ClosureSnapshot, NumbaHelper, digest_values

    methods = {name: getattr(type(rule), name) for name in ("update", "chances")}
    user_methods = {name: method for name, method in methods.items() if not is_built_in(method)}
    for name, method in user_methods.items():
        is_function = inspect.isfunction(method) or NumbaHelper.from_value(method)
        require(is_function, f"{name} of the rule {rule.name} must be a function")
    inherited = [
        method.__qualname__ for name, method in methods.items() if name not in user_methods
    ]
    method_results = [
        float(rule.retained_each_round()),
        *map(bool, (rule.holds_chances(), rule.ignores_failures(), rule.is_proportional)),
    ]
    method_results += [
        f"{name}={bool(getattr(rule, name)())}"  # type: ignore[misc]
        for name in _SHORTCUT_TRAITS
        if not is_built_in(getattr(type(rule), name))
    ]
    for name, value in rule.constants().items():
        if value is not rule.parameters.get(name):
            method_results += [name, np.asarray(value)]  # type: ignore[list-item]
    code = ClosureSnapshot(user_methods.values()).compute_digest(rounded=True)
    digest = digest_values([*user_methods, *inherited, code, *method_results], rounded=True)
    return f"{_PYTHON_VERSION}: {digest}"


def check_same_rule(rule: Rule, identity: str | None, run_description: str) -> None:
    """Raise `InputError` unless `rule` has `identity`, which is None in files of format 1.

    `run_description` names the runs or the job in the message.
    """
    if identity is None or identity == compute_rule_identity(rule):
        return
    python = identity.partition(":")[0]
    require(
        identity == BUILT_IN_IDENTITY or python == _PYTHON_VERSION,
        f"only {python} can verify that the rule {rule.name} matches that of {run_description}, "
        f"and this is {_PYTHON_VERSION}",
    )
    require(
        False,
        f"the rule {rule.name} differs from that of {run_description}: its code, or a constant "
        "or a helper that it reads, has changed",
    )

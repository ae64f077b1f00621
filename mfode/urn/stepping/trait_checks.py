"""The checks, before a simulation, that a user's rule has the traits that the stepper relies on."""

from contextlib import suppress
from typing import Any

import numpy as np

from mfode.process import UrnProcess
from mfode.process.ranges import compute_payoff_range
from mfode.rules.rule import Changed, Play, Rule, require
from mfode.rules.traits import get_traits
from mfode.urn.stepping.compilation import CompiledRule
from mfode.urn.stepping.records import Floats

# The errors that compiled code can raise.
RULE_ERRORS = (ArithmeticError, AssertionError, LookupError, RuntimeError, ValueError)
_TRIAL_OPTION_COUNT = 8
_TRIAL_SCALES = 2.0 ** np.array([0, 4, -20, 20, -300, 300])


def check_traits(process: UrnProcess, compiled: CompiledRule) -> None:
    """Try the rule on sample urns, and raise `InputError` if it lacks a trait that is relied on."""
    rule, traits, choices = process.rule, get_traits(process.rule), process.model.choices
    player, choice = max(enumerate(choices), key=lambda pair: pair[1].size)
    urn = np.linspace(0.1, 0.9, choice.size)
    urn /= urn.sum()
    win = Play(
        choice.size - 1, 0.5, True, 1, choice is not choices[-1], np.zeros(choice.size), player
    )
    if traits.forgets and not traits.is_proportional:
        _check_scale_invariance(rule, compiled, choice.size)
    restriction = describe_update_restriction(process)
    if traits.only_resets or traits.updates_one_weight or restriction:
        for option in np.unique(np.linspace(0, choice.size - 1, _TRIAL_OPTION_COUNT, dtype=int)):
            for payoff in (win.payoff, 0.0):
                play = win._replace(choice=int(option), payoff=payoff, success=payoff > 0)
                _check_partial_urn(rule, compiled, urn, play, traits.only_resets, restriction)
    certain = np.eye(1, choice.size, win.choice)[0]
    for trait_name, is_declared, trial_urn in [
        ("adds_payoff", traits.adds_payoff, urn),
        ("keeps_certainty", traits.is_absorbing, certain),
    ]:
        require(
            not (is_declared and _is_memory_written(compiled, trial_urn, win)),
            f"the rule {rule.name} declares {trait_name}, but a win changes play.memory",
        )
    if traits.adds_payoff:
        expected = 3 * urn + win.payoff * certain
        require(
            np.array_equal(_apply_update(compiled, 3 * urn, win), expected),
            f"the rule {rule.name} declares adds_payoff, but a win does something else",
        )
    if traits.has_separable_chances:
        _check_separability(rule, compiled, urn)
    if traits.is_absorbing:
        require(
            np.allclose(_apply_update(compiled, certain, win), certain, rtol=1e-12, atol=0),
            f"the rule {rule.name} declares keeps_certainty, but a win changes a certain urn",
        )
        after_loss = _apply_update(compiled, urn, win._replace(payoff=-0.5, success=False))
        require(
            not traits.ignores_failures
            or compute_payoff_range(process.model)[0] >= 0
            or np.array_equal(after_loss, urn),
            f"the rule {rule.name} declares keeps_certainty and ignores_failures, but a negative "
            "payoff changes an urn",
        )


def _check_partial_urn(
    rule: Rule, compiled: CompiledRule, urn: Floats, play: Play, only_resets: bool, restriction: str
) -> None:
    """Check that the update does to its chosen weight alone, or to none, what it does to `urn`."""
    expected, actual = urn.copy(), urn.copy()
    part = actual[play.choice : play.choice + (not only_resets)]
    partial_play = play._replace(choice=0, memory=np.zeros(0))
    changed = _call_update(compiled, expected, play)
    is_same = changed == _call_update(compiled, part, partial_play)
    trait_name = "only_resets" if only_resets else "updates_one_weight"
    claim = restriction or f"the rule {rule.name} declares {trait_name}"
    require(
        is_same and np.array_equal(expected, actual, equal_nan=True),
        f"{claim}, but its update depends on other weights, on play.choice or on play.memory",
    )
    require(
        not restriction or changed not in (Changed.TO_CERTAIN, Changed.TO_UNIFORM),
        f"{restriction}, but its update resets the urn",
    )


def describe_update_restriction(process: UrnProcess) -> str:
    """Return why the rule may use only the weight drawn, or an empty string if it may use all."""
    model, need = process.model, f"the rule {process.rule.name} must use only the weight drawn"
    if model.has_overlapping_urns:
        return f"since the urns of the {model} overlap, {need}"
    return f"since the {model} has invention, {need}" if model.has_invention else ""


def _check_separability(rule: Rule, compiled: CompiledRule, urn: Floats) -> None:
    """Check that changing one weight scales its intensity as `chances` on its two values says."""
    changed_urn = np.append(urn[:-1], 3 * urn[-1])
    before, after, pair = (
        compute_sample_intensities(compiled, weights)
        for weights in (urn, changed_urn, np.array([urn[-1], changed_urn[-1]]))
    )
    require(
        np.allclose(after[:-1] * before[-1] * pair[1], before[:-1] * after[-1] * pair[0], 1e-9, 0),
        f"the rule {rule.name} declares has_separable_chances, but its probabilities are not "
        "proportional to one function of each option's own weight",
    )


def _check_scale_invariance(rule: Rule, compiled: CompiledRule, size: int) -> None:
    for urn in (np.linspace(0.1, 0.9, size), np.geomspace(1e-9, 1, size)):
        intensities = np.array(
            [compute_sample_intensities(compiled, scale * urn) for scale in _TRIAL_SCALES]
        )
        intensities = intensities[
            (intensities.max(axis=1) > 1e-250) & (intensities.max(axis=1) < 1e250)
        ]
        shares = intensities / intensities.sum(axis=1, keepdims=True)
        require(
            np.allclose(shares, shares[:1], rtol=1e-9, atol=1e-30),
            f"chances of the rule {rule.name} must use only the proportions in an urn, such as "
            "urn / sum(urn), because urns that forget are stored in other units",
        )


def _call_update(compiled: CompiledRule, urn: Floats, play: Play) -> Any:
    """Return what the update returns, or the type of its error, which a simulation would report."""
    try:
        return compiled.update(compiled.constants, urn, play._replace(memory=0 * play.memory))
    except RULE_ERRORS as error:
        return type(error)


def _is_memory_written(compiled: CompiledRule, urn: Floats, play: Play) -> bool:
    memory = np.zeros(len(urn))
    with suppress(*RULE_ERRORS):
        compiled.update(compiled.constants, urn.copy(), play._replace(memory=memory))
    return bool(memory.any())


def _apply_update(compiled: CompiledRule, urn: Floats, play: Play) -> Floats:
    urn = urn.copy()
    changed = _call_update(compiled, urn, play)
    if changed == Changed.TO_CERTAIN:
        return np.eye(1, len(urn), play.choice)[0]
    return np.full(len(urn), 1 / len(urn)) if changed == Changed.TO_UNIFORM else urn


def compute_sample_intensities(compiled: CompiledRule, urn: Floats) -> Floats:
    """Return the rule's intensities for one `urn`, or zeros if it raises an error."""
    intensities = np.zeros(len(urn))
    with suppress(*RULE_ERRORS):
        compiled.chances(compiled.constants, urn, intensities)
    return intensities

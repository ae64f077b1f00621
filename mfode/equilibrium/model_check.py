"""The checks that a model has the structure that an algorithm assumes.

If each choice has a table of its own, the strategies vary independently and the expected payoff is
multilinear in them. Every exact method for a `Model` relies on that.
"""

from mfode.errors import InputError
from mfode.model.model import Model, list_inventing_choices


def has_independent_choices(model: Model) -> bool:
    """Return whether each choice has a table of its own, and a fixed set of options."""
    return not (model.has_shared_weights or model.has_invention)


def require_fixed_options(model: Model, operation_name: str, remedy: str = "") -> None:
    """Raise `InputError` for `operation_name` if a choice of `model` invents its options."""
    for choice in list_inventing_choices(model):
        remedy = remedy or "simulate the model, or build it without invention="
        raise InputError(
            f"{operation_name} needs a fixed set of options, but {choice.name} invents its "
            f"options: {remedy}"
        )


def require_independent_choices(model: Model, operation_name: str, remedy: str = "") -> None:
    """Raise `InputError` for `operation_name` unless `has_independent_choices`."""
    require_fixed_options(model, operation_name, remedy)
    for table in (choice.weights for choice in model.choices if choice.is_shared):
        names = [choice.name for choice in model.choices if choice.weights.name == table.name]
        remedy = remedy or (
            "use classify for one point, find_rest_points for a numerical search, or basins"
        )
        raise InputError(
            f"{operation_name} needs a separate table for each choice, but the weight table "
            f"{table.name} is used by {' and '.join(names)}: {remedy}"
        )

"""The selection of the method that enumerates a model's families."""

from mfode.equilibrium.general.census import ModelCensus
from mfode.equilibrium.general.stability.gains import has_common_interest
from mfode.equilibrium.general.stable.enumeration import enumerate_stable_families
from mfode.equilibrium.general.two_player_census import enumerate_nash_families
from mfode.equilibrium.model_check import require_independent_choices
from mfode.model.model import Model
from mfode.model.tables import require_numbers


def enumerate_model_equilibria(model: Model, stable: bool) -> ModelCensus:
    """List all families of Nash equilibria, or if `stable` only the attracting ones."""
    require_independent_choices(model, "equilibria")
    require_numbers(model.symbols, "equilibria")
    if stable and has_common_interest(model):
        return enumerate_stable_families(model)
    return enumerate_nash_families(model, stable)

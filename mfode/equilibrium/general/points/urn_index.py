"""The maps between the weights, the options and the urns of a mean field.

A *weight* is an allowed entry of a weight table, and an *option* is one of a choice's strategy. The
two correspond one to one, unless tables are shared: several options then draw on one weight.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.fields.drift import Drift


class UrnIndex:
    """Index arrays in the orders of `Drift.flatten` and `Drift.flatten_strategies`.

    Attributes
    ----------
    weight_of, urn_of : array [option]
    option_of : array [weight]
        The first option that draws on each weight.
    urn_starts : array [urn]
        The first option of each urn.
    uses : array [option, weight]
        1 where the option draws on the weight, and else 0.
    same_urn : array [weight, weight]
        1 where some urn has both weights, and else 0.
    """

    def __init__(self, drift: Drift) -> None:
        choices = drift.model.choices
        self.weight_of = drift.flatten_strategies(drift.choice_coordinates)
        self.option_of = np.unique(self.weight_of, return_index=True)[1]
        sizes = np.concatenate([choice.allowed.sum(axis=-1).ravel() for choice in choices])
        self.urn_of = np.repeat(np.arange(len(sizes)), sizes)
        self.urn_starts = np.cumsum(sizes) - sizes
        self.uses = np.eye(drift.size)[self.weight_of]
        members = np.add.reduceat(self.uses, self.urn_starts)
        self.same_urn = (members.T @ members > 0).astype(float)

    def reduce_urns(self, values: NDArray[Any], operation: np.ufunc = np.add) -> NDArray[Any]:
        """Return for each option the reduction of `values`, ``[..., option]``, over its urn."""
        return operation.reduceat(values, self.urn_starts, -1)[..., self.urn_of]

    def select_empty_urns(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        """Mark the options of the urns in which `values`, ``[..., weight]``, are all 0."""
        return self.reduce_urns(values[..., self.weight_of] == 0, np.logical_and)

    def select_weights(self, is_marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Mark the weights on which some marked option draws."""
        return is_marked @ self.uses > 0

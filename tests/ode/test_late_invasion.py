"""Two vanishing vertices that invade together long after their masses have become negligible."""

import networkx as nx
import numpy as np
import pytest

from mfode import Game
from mfode.networks import make_network_model
from mfode.ode import basins, flow

# Beside the edge 0–1, the vertices 2 and 3 grow like t^(1/3) and t^(5/9), so their edge blows up.
NETWORK = make_network_model(
    nx.Graph((k, (k + 1) % 4, {"weight": reward}) for k, reward in enumerate([9, 3, 1, 5]))
)


def test_blow_up_is_not_mistaken_for_a_rest_point():
    result = basins(NETWORK, [1, 1e-3, 1e-3, 1e-30])
    assert result.settled and np.argwhere(np.triu(result.graphs)).tolist() == [[0, 1], [2, 3]]
    model, x = Game(2, 2, reward=[[9, 3], [5, 1]]).model, np.array([[1, 1e-3], [1e-3, 1e-30]])
    assert pytest.approx([5]) == flow(model, {"signal": x, "act": x.T}, [5_000]).H


def test_negligible_edge_between_small_masses_decays():
    # Its efficiency is about 1e-130 / 1e-110, so its weight falls by the factor e in unit time.
    weights = flow(NETWORK, [4.5, 1e-55, 1e-55, 1e-130], [1]).x["links"]
    assert weights[0, 2, 3] / 1e-130 == pytest.approx(np.exp(-1), rel=1e-6)

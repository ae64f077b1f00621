"""The field of a network in edge coordinates, against its table's field and differentiation."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy

from mfode import InputError, LimitError, mean_field
from mfode.networks import make_network_model
from tests.fields.shared_models import build_weighted_network


def to_table(network, x):
    table = np.zeros((len(network.vertices),) * 2, object)
    table[tuple(network.edges.T)] = x
    return {"links": table + table.T}


@pytest.mark.parametrize("weights", [(3, 1, 4, 2), (3, 0, 4, 0)])
def test_edge_field_equals_table_field_on_symmetric_weights(weights):
    field, x = mean_field(build_weighted_network()), [Fraction(w, 7) for w in weights]
    edges, table = field.edges, to_table(field.edges.network, x)
    assert list(edges.exact.F(x)) == list(edges.network.select_edges(field.exact.F(table)["links"]))
    assert (edges.exact.H(x), edges.exact.p(x)) == (field.exact.H(table), field.exact.p(table))
    assert edges.numeric.p([x, x]) == pytest.approx([float(edges.exact.p(x))] * 2)


def test_symbolic_jacobian_and_p_are_derivatives():
    edges = mean_field(build_weighted_network()).edges
    x = [sympy.Rational(w, 7) for w in (3, 1, 4, 2)]
    point = dict(zip(edges.x, x, strict=True))
    jacobian = edges.F.jacobian(edges.x).xreplace(point)
    assert edges.jacobian.xreplace(point) == jacobian == sympy.Matrix(edges.exact.jacobian(x))
    assert edges.numeric.jacobian([x, x])[1] == pytest.approx(np.array(jacobian, float))
    rate = (sympy.Matrix([edges.H]).jacobian(edges.x) * edges.F)[0]
    assert edges.p.xreplace(point) == rate.xreplace(point) == edges.exact.p(x) > 0


def test_symbolic_reward_enters_closed_form():
    reward = sympy.Symbol("r", positive=True)
    edges = mean_field(make_network_model(nx.Graph([(0, 1, {"weight": reward}), (1, 2)]))).edges
    a, b = edges.x
    assert sympy.cancel(edges.F[0] - (2 * reward / 3 * a / (a + b) - a)) == 0
    with pytest.raises(InputError, match="number for r"):
        edges.numeric.F([1, 1])


def test_invalid_requests_raise():
    field = mean_field(build_weighted_network())
    with pytest.raises(InputError, match=r"shape \(4,\), by edge"):
        field.edges.numeric.F([1, 2, 3])
    with pytest.raises(InputError, match="select_edges"):
        field.edges.numeric.F({"links": np.ones((4, 4))})
    with pytest.raises(InputError, match="vertex has no weight"):
        field.edges.numeric.jacobian([1, 1, 1, 0])
    with pytest.raises(LimitError, match="144 edges"):
        _ = mean_field(make_network_model(nx.cycle_graph(145))).edges.jacobian

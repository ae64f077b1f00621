"""Reading a point of a network as its table of weights, ``[vertex, vertex]``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mfode.base.reading.coercion import as_array, is_table, read_array
from mfode.equilibrium.game.point_input import to_floats
from mfode.errors import InputError
from mfode.graphs.networkx_conversion import is_networkx
from mfode.model.formulas import Array
from mfode.networks.subgraphs import to_adjacency_matrix
from mfode.process.network import NetworkProcess


def read_network_table(process: NetworkProcess, x: Any) -> Array:
    """Return the table of `x`: edge weights, a matrix, a graph, or a dictionary of one of these."""
    network, choice = process.network, process.model.choices[0]
    size, name = len(network.vertices), network.table_name
    if isinstance(x, Mapping) and name in x and len(x) == 1:
        x = x[name]
    if is_networkx(x):
        x = to_adjacency_matrix(network, x, "weight", "x")
    if not is_table(x) and (vector := as_array(x, "x")).ndim == 1:
        if len(vector) != len(network.edges):
            raise InputError(
                f"x has {len(vector):,} entries, but the network has {len(network.edges):,} edges"
            )
        return network.to_table(vector.astype(object) if vector.dtype.kind == "U" else vector)
    table = read_array(x, "x", dict.fromkeys(choice.dims, choice.labels)).entries
    if table.shape != (size, size):
        raise InputError(
            f"x is {'×'.join(map(str, table.shape))}, but the network has {size:,} vertices"
        )
    for tail, head in np.argwhere((to_floats(table) != 0) & ~choice.allowed)[:1]:
        raise InputError(
            f"x has a weight from {network.vertices[tail]!r} to {network.vertices[head]!r}, "
            "which is not an edge of the network"
        )
    return table

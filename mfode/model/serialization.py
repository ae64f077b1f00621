"""The moves, weight tables and payoffs of a model as JSON data."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mfode.base.numbers import format_exact_fraction
from mfode.model.moves import Chance, Choice, Lookup, Move
from mfode.model.payoffs import Payoff
from mfode.model.tables import NumberTable
from mfode.model.weight_table import WeightTable


def serialise_moves(moves: Iterable[Chance | Choice]) -> dict[str, Any]:
    """Return the entry ``moves``, and ``weight_tables`` if any choice has ``weights=``."""
    entries, tables = [], {}
    for move in moves:
        entry: dict[str, Any] = {
            "name": move.name,
            "values": [value if type(value) is int else str(value) for value in move.values],
            "sees": list(move.dims[:-1]),
        }
        if isinstance(move, Lookup):
            entry["indices"] = move.indices.tolist()
        elif isinstance(move, Chance):
            entry["probabilities"] = move.probabilities.to_dict()
        elif move.is_shared:
            entry |= {"weights": move.weights.name, "subscripts": list(move.subscripts)}
            tables[move.weights.name] = move.weights
        else:
            entry["initial"] = move.initial.to_dict()
            entry |= {"invention": format_exact_fraction(move.invention)} if move.invention else {}
        entries.append(entry | serialise_payoff(getattr(move, "payoff", None)))
    initials = {name: table.initial.to_dict() for name, table in tables.items()}
    return {"moves": entries} | ({"weight_tables": initials} if initials else {})


def deserialise_moves(data: Mapping[str, Any]) -> list[Move]:
    """Invert `serialise_moves`."""
    tables = {
        name: WeightTable(name, NumberTable.from_dict(initial))
        for name, initial in data.get("weight_tables", {}).items()
    }
    moves: dict[str, Move] = {}
    for entry in data["moves"]:
        name, values, sees = entry["name"], entry["values"], [moves[n] for n in entry["sees"]]
        payoff = deserialise_payoff(entry)
        if "indices" in entry:
            moves[name] = Lookup(name, values, np.array(entry["indices"]), sees)
        elif "probabilities" in entry:
            moves[name] = Chance(name, values, NumberTable.from_dict(entry["probabilities"]), sees)
        elif "weights" in entry:
            weights = tables[entry["weights"]][tuple(entry["subscripts"])]
            moves[name] = Choice(name, values, sees, payoff=payoff, weights=weights)
        else:
            initial, invention = NumberTable.from_dict(entry["initial"]), entry.get("invention", 0)
            moves[name] = Choice(name, values, sees, initial, payoff, invention=invention)
    return list(moves.values())


def serialise_payoff(payoff: Payoff | None) -> dict[str, Any]:
    """Return the entry ``payoff``, or no entry for None."""
    return {"payoff": [factor.to_dict() for factor in payoff.factors]} if payoff else {}


def deserialise_payoff(data: Mapping[str, Any]) -> Payoff | None:
    """Invert `serialise_payoff`."""
    return Payoff(tuple(map(NumberTable.from_dict, data["payoff"]))) if "payoff" in data else None

"""Any signalling model: a round of chance moves and learned choices, with payoffs."""

import copy
import html
import itertools
import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mfode.base.attributes import convert_property_errors
from mfode.base.formatting import format_large_count
from mfode.base.reading.coercion import is_table, read_array
from mfode.base.reading.labelled_array import LabelledArray
from mfode.errors import InputError, LimitError, escape_controls
from mfode.model.choice_tables import read_weight_tables
from mfode.model.moves import Chance, Choice, Lookup, Move, count_paths, replace_move
from mfode.model.payoffs import Payoff, read_payoff
from mfode.model.serialization import (
    deserialise_moves,
    deserialise_payoff,
    serialise_moves,
    serialise_payoff,
)
from mfode.model.settings import format_prior, format_setting
from mfode.model.shared_weights import bind_shared_tables
from mfode.model.tables import NumberTable, merge_labels, read_substitution, to_number
from mfode.model.weight_table import WeightTable

MAX_MOVES = 32
MAX_ROUND_PATHS = 10**15


@convert_property_errors
@dataclass(frozen=True, init=False, repr=False, eq=False)
class Model:
    """A round of moves, checked once and then immutable.

    Parameters
    ----------
    moves : list of Chance and Choice
        In the order of play. Each observes only earlier ones.
    payoff : function, nested lists or array, optional
        The payoff of each player that has none of its own. A function names the moves that
        it depends on, and receives their values. A table has an axis for every move. If every
        player has its own payoff, this is by default the last one's. Runs are scored by it.
    name : str, optional
        The model's name in headings. They add its `settings`, which `with_settings` records.

    Notes
    -----
    Numbers are kept as fractions, and floats are read as for a `Game`. A number may also be a
    sympy expression; `subs` then gives the model at a value.

    Examples
    --------
    >>> state = Chance("state", 3)
    >>> signal = Choice("signal", 2, sees=[state])
    >>> act = Choice("act", 3, sees=[signal])
    >>> Model([state, signal, act], payoff=lambda state, act: state == act)
    <Model: state (3), signal (2) seeing state, act (3) seeing signal>
    """

    moves: tuple[Chance | Choice, ...]
    payoff: Payoff
    name: str | None
    settings: Mapping[str, str]

    def __init__(self, moves: Iterable[Move], payoff: Any = None, name: str | None = None) -> None:
        moves_by_name = bind_shared_tables(_validate_moves(moves))
        choices = [move for move in moves_by_name.values() if isinstance(move, Choice)]
        own_payoffs = {
            choice.name: read_payoff(choice.payoff, f"the payoff of {choice.name}", moves_by_name)
            for choice in choices
            if choice.payoff is not None
        }
        if payoff is None and (
            without_payoff := [choice.name for choice in choices if choice.name not in own_payoffs]
        ):
            raise InputError(
                f"{without_payoff[0]} has no payoff: give payoff= to it, or to the Model"
            )
        common_payoff = (
            own_payoffs[choices[-1].name]
            if payoff is None
            else read_payoff(payoff, "the payoff", moves_by_name)
        )
        linked_moves: dict[str, Any] = {}
        for key, move in moves_by_name.items():
            move_payoff = own_payoffs.get(key)
            linked_moves[key] = replace_move(
                move, linked_moves, payoff=None if move_payoff == common_payoff else move_payoff
            )
        vars(self).update(
            moves=tuple(linked_moves.values()),
            payoff=common_payoff,
            name=name and str(name),
            settings={},
        )
        self._check_table_labels()
        if all(
            any(f.values == (0,) for f in choice_payoff.factors)
            for choice_payoff in self.payoffs.values()
        ):
            raise InputError(
                "payoff is 0 on every path of a round, so nothing can be learned; a payoff "
                "function receives a move's names if it has any, and else numbers from 0"
            )

    def __getitem__(self, name: str) -> Chance | Choice:
        """Return the move called `name`."""
        if name not in self.names:
            raise InputError(f"there is no move {name!r}, only {', '.join(self.names)}")
        return self.moves[self.names.index(name)]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the moves, in the order of play."""
        return tuple(move.name for move in self.moves)

    @cached_property
    def choices(self) -> tuple[Choice, ...]:
        """The learned moves."""
        return tuple(move for move in self.moves if isinstance(move, Choice))

    @cached_property
    def chances(self) -> tuple[Chance, ...]:
        """The chance moves."""
        return tuple(move for move in self.moves if isinstance(move, Chance))

    @cached_property
    def weight_tables(self) -> dict[str, WeightTable]:
        """The tables of weights that the choices draw from, by name."""
        return {choice.weights.name: choice.weights for choice in self.choices}

    @property
    def has_shared_weights(self) -> bool:
        """Whether a choice has ``weights=``, so that the strategies may constrain one another."""
        return any(choice.is_shared for choice in self.choices)

    @property
    def has_invention(self) -> bool:
        """Whether a choice invents its options."""
        return any(choice.invention for choice in self.choices)

    @cached_property
    def urn_owners(self) -> dict[str, Choice]:
        """For each choice, by name, the first choice that draws from exactly the same urns."""
        owners: dict[Any, Choice] = {}
        return {c.name: owners.setdefault(_identify_urns(c), c) for c in self.choices}

    @property
    def has_overlapping_urns(self) -> bool:
        """Whether two different urns have a weight in common, as a row and a column do."""
        return len(set(self.urn_owners.values())) > len(self.weight_tables)

    @cached_property
    def payoffs(self) -> dict[str, Payoff]:
        """Each player's payoff, by the name of its move."""
        return {choice.name: choice.payoff or self.payoff for choice in self.choices}

    @property
    def has_one_payoff(self) -> bool:
        """Whether every player receives the model's payoff."""
        return all(choice.payoff is None for choice in self.choices)

    @cached_property
    def _tables(self) -> tuple[NumberTable, ...]:
        factors = (factor for p in (self.payoff, *self.payoffs.values()) for factor in p.factors)
        return (*(move.defining_table for move in self.moves), *factors)

    @cached_property
    def table_labels(self) -> dict[str, Sequence[str]]:
        """The labels by which tables are matched: a move's own, or if numbered, its tables'."""
        return merge_labels({move.name: move.labels for move in self.moves}, self._tables)

    def _check_table_labels(self) -> None:
        """Reject an unlabelled payoff over two moves that have one set of labels in two orders."""
        labels = self.table_labels
        for factor in (table for table in self._tables[len(self.moves) :] if not table.labels):
            relabelled_moves = [name for name in factor.moves if labels[name] != self[name].labels]
            for first, second in itertools.combinations(relabelled_moves, 2):
                if labels[first] != labels[second] and {*labels[first]} == {*labels[second]}:
                    raise InputError(
                        f"the tables list the labels of {first} and {second} in different orders: "
                        "give both moves a list of names in place of a count"
                    )

    @cached_property
    def symbols(self) -> frozenset[Any]:
        """The sympy symbols among the model's numbers."""
        return frozenset().union(*(table.symbols for table in self._tables))

    def subs(self, numbers: Mapping[Any, Any]) -> "Model":
        """Return the model with `numbers` substituted. Each key is a symbol or its name."""
        exact = read_substitution(numbers, self.symbols)

        def substitute_payoff(payoff: Payoff | None) -> Payoff | None:
            return payoff and Payoff(tuple(factor.subs(exact) for factor in payoff.factors))

        moves: dict[str, Move] = {}
        for move in self.moves:
            own_payoff = substitute_payoff(getattr(move, "payoff", None))
            table = move.defining_table.subs(exact)
            moves[move.name] = replace_move(move, moves, table, own_payoff)
        values = {str(symbol): value for symbol, value in exact.items()}
        return self._derive_model(moves.values(), substitute_payoff(self.payoff), values)

    def with_settings(self, /, **settings: Any) -> "Model":
        """Return an equal model whose heading also lists `settings`, as in ``game (cost=2)``."""
        texts = {name: format_setting(value) for name, value in settings.items()}
        return self._replace_settings({**self.settings, **texts})

    def without_settings(self, *names: str) -> "Model":
        """Return an equal model whose heading omits the settings in `names`."""
        return self._replace_settings({k: v for k, v in self.settings.items() if k not in names})

    def with_initial(self, initial: Any) -> "Model":
        """Return the model with other initial weights.

        `initial` is a dictionary by the names of `weight_tables`, or one number for every option
        that is not forbidden.
        """
        base, weight = self, None
        if not isinstance(initial, Mapping):
            weight = to_number(initial, "initial")
            base = self.without_settings(*(f"initial {name}" for name in self.weight_tables))
            initial = {
                name: table.initial.map(lambda w: w if w == 0 else weight)
                for name, table in self.weight_tables.items()
            }
        for move in (self[name] for name in initial if name not in self.weight_tables):
            if isinstance(move, Choice):
                raise InputError(f"{move.name} takes its initial weights from {move.weights.name}")
            raise InputError(f"{move.name} is a chance move, and has no initial weights")
        initial, labels = read_weight_tables(self, initial, "the initial weights", "initial")
        for name in initial if labels != self.table_labels else ():
            table = self.weight_tables[name]
            if np.shape(initial[name]) == table.shape:
                axis_labels = tuple(tuple(labels[move]) for move in table.dims)
                initial[name] = LabelledArray(np.asarray(initial[name], object), axis_labels)
        moves: dict[str, Chance | Choice] = {}
        for move in self.moves:
            given = initial.get(move.weights.name) if isinstance(move, Choice) else None
            moves[move.name] = replace_move(move, moves, given, getattr(move, "payoff", None))
        model = base._derive_model(moves.values(), self.payoff, {})
        tables = {f"initial {name}": model.weight_tables[name].initial for name in initial}
        settings = tables if weight is None else {"initial": weight}
        return self if model == self else model.with_settings(**settings)

    @property
    def prior_move(self) -> Chance:
        """The one chance move that observes nothing, whose probabilities are the prior.

        A move that a `Lookup` sees, such as the edge of a population, counts only if it is alone.
        """
        roots = [move for move in self.chances if not move.sees]
        keys = {name for move in self.chances if isinstance(move, Lookup) for name in move.dims}
        moves = [move for move in roots if move.name not in keys] or roots
        if len(moves) != 1:
            raise InputError(
                f"a prior needs just one chance move that sees nothing, and the {self} has "
                f"{len(moves)}: make its probabilities a parameter"
            )
        return moves[0]

    def with_prior(self, prior: Any) -> "Model":
        """Return the model with other probabilities for `prior_move`. None makes them uniform."""
        name = self.prior_move.name
        if is_table(prior):
            axes = {name: self.table_labels[name]}
            prior = read_array(prior, f"the probabilities of {name}", axes, "probability")
        state = Chance(name, self.prior_move.values, prior)
        moves = (state if move.name == state.name else move for move in self.moves)
        model = self._derive_model(moves, self.payoff, {"prior": format_prior(state)})
        return self if model == self else model

    def plot(self, ax: Any = None) -> Any:
        """Draw the moves, and which earlier moves each observes."""
        from mfode import plots

        return plots.model_diagram(self, ax=ax)

    def to_dict(self) -> dict[str, Any]:
        """Return the model as JSON data, with numbers and no code; `from_dict` reads it back."""
        settings = {"settings": dict(self.settings)} if self.settings else {}
        moves, payoff = serialise_moves(self.moves), serialise_payoff(self.payoff)
        return {"name": self.name, **settings, **moves, **payoff}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Model":
        """Return the model that `to_dict` described."""
        model = cls(deserialise_moves(data), deserialise_payoff(data), data["name"])
        return model._replace_settings(data.get("settings", {}))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._comparison_key == other._comparison_key

    def __hash__(self) -> int:
        return hash(self._comparison_key)

    def __str__(self) -> str:
        name = self.name or f"model of {', '.join(self.names)}"
        settings = ", ".join(f"{key}={text}" for key, text in self.settings.items())
        return escape_controls(f"{name} ({settings})" if settings else name)

    def __repr__(self) -> str:
        return f"<Model{f' {self}' if self.name else ''}: {self._format_moves()}>"

    def _repr_html_(self) -> str:
        return html.escape(repr(self)[1:-1])

    @cached_property
    def _comparison_key(self) -> tuple[Any, ...]:
        moves = ((type(move), move.name, move.labels, move.defining_table) for move in self.moves)
        uses = ((c.dims, c.weights.name, c.subscripts, c.invention) for c in self.choices)
        return (*moves, *uses, self.payoff, *self.payoffs.values())

    def _derive_model(
        self, moves: Iterable[Move], payoff: Payoff | None, settings: Mapping[str, Any]
    ) -> "Model":
        model = Model(moves, payoff, self.name)
        return model._replace_settings(self.settings).with_settings(**settings)

    def _replace_settings(self, settings: Mapping[str, str]) -> "Model":
        model = copy.copy(self)
        vars(model).update(settings=dict(settings))
        return model

    def _format_moves(self) -> str:
        return ", ".join(
            f"{move.name} ({move.size})"
            + (f" seeing {' and '.join(move.dims[:-1])}" if move.sees else "")
            + (_format_weights(move) if isinstance(move, Choice) else "")
            + (" with its own payoff" if getattr(move, "payoff", None) else "")
            for move in self.moves
        )


def _validate_moves(moves: Iterable[Move]) -> dict[str, Move]:
    move_list = list(moves) if isinstance(moves, Iterable) else [moves]
    if not all(isinstance(move, Chance | Choice) for move in move_list):
        raise InputError(f"a model is a list of Chance and Choice moves, not {reprlib.repr(moves)}")
    if len(move_list) > MAX_MOVES:
        raise LimitError(f"a model can have at most {MAX_MOVES} moves, not {len(move_list)}")
    if (path_count := count_paths(move_list)) > MAX_ROUND_PATHS:
        raise LimitError(
            f"a round can have at most 10¹⁵ paths, not {format_large_count(path_count)}: "
            "use fewer moves or fewer values"
        )
    earlier_moves: dict[str, Move] = {}
    for move in move_list:
        if move.name in earlier_moves:
            raise InputError(f"two moves are both named {move.name!r}")
        for seen in move.sees:
            if seen.name not in earlier_moves:
                is_later = any(other.name == seen.name for other in move_list)
                cause = "which is played later" if is_later else "which is not in the model"
                raise InputError(f"{move.name} sees {seen.name}, {cause}")
            if earlier_moves[seen.name].labels != seen.labels:
                raise InputError(
                    f"{move.name} sees a {seen.name} with other values than the model's"
                )
        earlier_moves[move.name] = move
    if not any(isinstance(move, Choice) for move in move_list):
        raise InputError(
            f"moves must include at least one Choice, not only {reprlib.repr(list(earlier_moves))}"
        )
    return earlier_moves


def _identify_urns(choice: Choice) -> tuple[Any, ...]:
    """Return a key that is equal for two choices if they have the same urns and option order."""
    if not choice.is_shared:
        return (choice.name,)
    in_table_order = choice.entry_indices.transpose(*map(choice.dims.index, choice.subscripts))
    option_axis = choice.subscripts.index(choice.name)
    return choice.weights.name, option_axis, in_table_order.shape, in_table_order.tobytes()


def _format_weights(choice: Choice) -> str:
    if choice.is_shared:
        return f" with weights {choice.weights.name}[{', '.join(choice.subscripts)}]"
    return f" with invention {format_setting(choice.invention)}" if choice.invention else ""


def count_weights(model: Model) -> int:
    """Return the number of weights in all the tables of `model`."""
    return sum(math.prod(table.shape) for table in model.weight_tables.values())


def list_inventing_choices(model: Model) -> list[Choice]:
    """Return the choices of `model` that invent their options."""
    return [choice for choice in model.choices if choice.invention]

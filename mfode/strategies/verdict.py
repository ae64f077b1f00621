"""The result of `classify_strategy`."""

import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from mfode.base.escaping import to_json_data
from mfode.base.formatting import format_inline_matrix
from mfode.base.numbers import format_short_fraction
from mfode.base.table import Table
from mfode.errors import InputError
from mfode.model.formulas import Array
from mfode.model.game import Game
from mfode.strategies.inputs import CheckedStrategy, Strategy
from mfode.strategies.psi import invert_psi

MAX_DISPLAYED_ENTRIES = 100


@dataclass(frozen=True, repr=False, eq=False)
class StrategyVerdict:
    """Whether a strategy (P, Q) is Nash, neutrally stable and evolutionarily stable.

    Attributes
    ----------
    game : Game
    strategy : Strategy
        The classified strategy. Under a tolerance, its rows are rescaled to sum to 1.
    payoff : Fraction or float
        Σ w_ij P_ij Q_ji, which is tr(PQ) in the paper's game.
    nash, neutrally_stable, evolutionarily_stable : bool
        Definitions 6.1, 6.3 and 6.2. Each implies the one before it.
    reason : str
        The explanation of the verdict.
    invader : Strategy or None
        Unless neutrally stable: a better reply, or else a best reply that earns more against
        itself than (P, Q) earns against it.
    neutral_mutant : Strategy or None
        If neutrally but not evolutionarily stable: another strategy that earns just as much,
        against (P, Q) and against itself.
    tolerance : float
        The maximum error allowed in each entry; 0 for an exact verdict.
    """

    game: Game
    strategy: Strategy
    payoff: Fraction | float
    nash: bool
    neutrally_stable: bool
    evolutionarily_stable: bool
    reason: str
    invader: Strategy | None
    neutral_mutant: Strategy | None
    tolerance: float

    @property
    def better_reply(self) -> Strategy | None:
        """Unless Nash: a strategy that earns more against (P, Q) than (P, Q) does."""
        return None if self.nash else self.invader

    @cached_property
    def point(self) -> Array | None:
        """The x with Ψ(x) = (P, Q) that `point_of` gives, or None if there is none."""
        try:
            return invert_psi(
                CheckedStrategy(self.strategy, self.game, (self.tolerance, self.tolerance))
            )
        except InputError:
            return None

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as JSON data, with fractions as strings.

        ``H``, ``in_gamma``, ``in_lambda`` and ``stable`` describe `point`, by Proposition 6.4,
        and are None without one.
        """
        point_fields = {
            "point": self.point,
            "H": self.payoff,
            "in_gamma": self.nash,
            "in_lambda": self.nash,
            "stable": self.neutrally_stable,
        }
        fields = {
            "payoff": self.payoff,
            "nash": self.nash,
            "neutrally_stable": self.neutrally_stable,
            "evolutionarily_stable": self.evolutionarily_stable,
            "reason": self.reason,
            "better_reply": self.better_reply and self.better_reply._asdict(),
            "invader": self.invader and self.invader._asdict(),
            "neutral_mutant": self.neutral_mutant and self.neutral_mutant._asdict(),
            "tolerance": self.tolerance,
            **(dict.fromkeys(point_fields) if self.point is None else point_fields),
        }
        return {"game": self.game.to_dict(), **to_json_data(fields)}

    def __bool__(self) -> bool:
        raise TypeError(
            "a strategy has several verdicts: use .nash, .neutrally_stable or "
            ".evolutionarily_stable"
        )

    def __repr__(self) -> str:
        precision = f"each entry to within {self.tolerance:g}" if self.tolerance else "exact"
        fields = {
            "payoff": _format_number(self.payoff),
            "Nash": "yes" if self.nash else "no",
            "neutrally stable": "yes" if self.neutrally_stable else "no",
            "evolutionarily stable": "yes" if self.evolutionarily_stable else "no",
        }
        lines = [f"A strategy in the {self.game} ({precision})"]
        lines += [f"  {name:<23}{value}" for name, value in fields.items()]
        lines.append(self.reason)
        witness = self.invader or self.neutral_mutant
        if witness and witness.P.size <= MAX_DISPLAYED_ENTRIES:
            kind = "Invader" if self.nash else "Better reply"
            lines.append("Neutral mutant:" if self.neutrally_stable else f"{kind}:")
            lines.append(textwrap.indent(_format_matrices(witness, self.game), "  "))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _format_number(number: Any) -> str:
    return f"{number:.4g}" if isinstance(number, float) else format_short_fraction(number)


def _format_matrices(strategy: Strategy, game: Game) -> str:
    """Format P and Q on a line each, or as tables if the game has names."""
    numbered = Game(*game.shape)
    if (game.states, game.signals) == (numbered.states, numbered.signals):
        return f"P = {_format_inline_matrix(strategy.P)}\nQ = {_format_inline_matrix(strategy.Q)}"
    sender = _tabulate_matrix("P", strategy.P, game.states, game.signals)
    return f"{sender}\n\n{_tabulate_matrix('Q', strategy.Q, game.signals, game.states)}"


def _tabulate_matrix(
    corner_label: str, matrix: Array, rows: Sequence[str], columns: Sequence[str]
) -> Table:
    body = [[name, *map(_format_number, row)] for name, row in zip(rows, matrix, strict=True)]
    return Table([corner_label, *columns], body)


def _format_inline_matrix(matrix: Array) -> str:
    return f"[{format_inline_matrix(matrix, _format_number)}]"

"""The base class of symbolic mean fields, and the paper's field of one game."""

import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mfode.base.attributes import convert_property_errors
from mfode.base.latex import encode_unicode, escape_latex
from mfode.errors import LimitError
from mfode.model import formulas
from mfode.model.assumptions import Assumptions, find_assumptions
from mfode.model.contraction import compute_expected_payoff, normalise_weights
from mfode.model.formulas import Array
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.model.numeric import NumericField

MAX_SYMBOLIC_EDGES = 1_600
MAX_SYMBOLIC_JACOBIAN_EDGES = 144
MAX_SQUARES_IN_P = 35_000

DEFINITIONS = {
    "y": r"y_{ij} = \frac{x_{ij}}{x_i x_j}",
    "H": r"H(x) = \sum_{i,j} w_{ij} x_{ij} y_{ij}",
    "F": r"F_{ij}(x) = x_{ij} \left( w_{ij} y_{ij} - H(x) \right)",
    "N": r"N_i(x) = \sum_j \frac{x_{ij}}{x_i} w_{ij} y_{ij}",
    "p": (
        r"p(x) = \frac{1}{2} \sum_{i,j,k} \frac{x_{ij} x_{ik}}{x_i}"
        r" \left( w_{ij} y_{ij} - w_{ik} y_{ik} \right)^2"
    ),
}


@convert_property_errors
class SymbolicField(ABC):
    """A mean-field ODE dx/dt = F(x) in sympy."""

    @property
    @abstractmethod
    def model(self) -> Model:
        """The model."""

    @property
    @abstractmethod
    def assumptions(self) -> Assumptions:
        """The conditions on the symbols under which the formulas hold."""

    @property
    @abstractmethod
    def _strategies(self) -> dict[str, Array]:
        """σ as numpy arrays of expressions."""

    @cached_property
    def strategies(self) -> dict[str, Any]:
        """σ: the probability of each option in each urn, by choice."""
        return to_sympy_arrays(self._strategies)

    @cached_property
    def payoffs(self) -> dict[str, Any]:
        """The mean of each player's payoff, by the name of its move."""
        import sympy

        sigma, payoff_by_choice = self._strategies, self.model.payoffs
        means = {
            payoff: compute_expected_payoff(self.model, sigma, payoff)
            for payoff in set(payoff_by_choice.values())
        }
        return {name: sympy.sympify(means[payoff]) for name, payoff in payoff_by_choice.items()}

    @abstractmethod
    def definitions(self) -> dict[str, str]:
        """Return LaTeX for the equations that define the field, by symbol."""

    def to_latex(self) -> str:
        """Return the definitions as an ``aligned`` block of amsmath, to be set in math mode."""
        return encode_unicode(_align_equations(self.definitions().values(), self.assumptions))

    def _repr_latex_(self) -> str:
        return f"$${_align_equations(self.definitions().values(), self.assumptions)}$$"


@convert_property_errors
@dataclass(frozen=True)
class MeanField(SymbolicField):
    """The mean-field ODE dx/dt = F(x) of a game. Each expression is built on first use.

    The sympy expressions hold off ∂Δ. To evaluate anywhere on Δ, use `numeric` or `exact`.
    """

    game: Game

    @property
    def model(self) -> Model:
        """The game as a `Model`."""
        return self.game.model

    @cached_property
    def assumptions(self) -> Assumptions:
        """The conditions on the game's symbols under which the formulas hold."""
        return find_assumptions(self.game)

    @cached_property
    def numeric(self) -> NumericField:
        """The same formulas as functions of float arrays ``[..., states, signals]``."""
        return NumericField(self.game)

    @cached_property
    def exact(self) -> NumericField:
        """The same formulas as functions of exact matrices, giving fractions."""
        return NumericField(self.game, exact=True)

    @cached_property
    def x(self) -> Any:
        """The matrix of positive symbols ``x_1_1``, ``x_1_2``, …, with states as rows."""
        import sympy

        self._check_size("formulas", MAX_SYMBOLIC_EDGES)
        return sympy.ImmutableMatrix(
            *self.game.shape, lambda i, j: sympy.Symbol(f"x_{i + 1}_{j + 1}", positive=True)
        )

    @cached_property
    def variables(self) -> tuple[Any, ...]:
        """The symbols of `x` in the order of the Jacobian, which is row-major."""
        return tuple(self.x)

    @cached_property
    def w(self) -> Any:
        """The matrix w_ij = m π_i a_ij."""
        return type(self.x)(self.game.w)

    @cached_property
    def y(self) -> Any:
        """The matrix of efficiencies x_ij / (x_i x_j)."""
        return self._to_matrix(self._apply_formula(lambda x, _: formulas.compute_efficiency(x)))

    @cached_property
    def N(self) -> Any:
        """The column of the states' efficiencies, followed by the signals'."""
        return self._to_matrix(
            np.concatenate(self._apply_formula(formulas.compute_vertex_efficiencies))
        )

    @cached_property
    def F(self) -> Any:
        """The mean field (6), a matrix shaped like `x`."""
        return self._to_matrix(self._apply_formula(formulas.compute_field))

    @cached_property
    def H(self) -> Any:
        """The communication potential (Definition 2.2)."""
        return self._apply_formula(formulas.compute_potential)

    @cached_property
    def p(self) -> Any:
        """The derivative of H along the flow (Proposition 4.1), as a sum of squares."""
        states, signals = self.game.shape
        if states * signals * (states + signals - 2) // 2 > MAX_SQUARES_IN_P:
            raise LimitError(
                f"a symbolic p is limited to {MAX_SQUARES_IN_P:,} squares (a 33×33 game); "
                "use .numeric instead"
            )
        return self._apply_formula(formulas.compute_potential_rate)

    @cached_property
    def I(self) -> Any:  # noqa: E743
        """Σ x_ij log(w_ij y_ij), a strict Lyapunov function."""
        import sympy

        return self._apply_formula(
            lambda x, w: formulas.compute_information(x, w, np.frompyfunc(sympy.log, 1, 1))
        )

    @cached_property
    def jacobian(self) -> Any:
        """∂F_e/∂x_f in row e and column f, with edges in row-major order."""
        self._check_size("Jacobians", MAX_SYMBOLIC_JACOBIAN_EDGES)
        return self._to_matrix(self._apply_formula(formulas.compute_jacobian))

    def definitions(self) -> dict[str, str]:
        """Return LaTeX for y, H, F, N and p, with w left out where it is 1.

        In N and p, i runs over states and signals alike, and j and k over the other side.
        """
        return {name: omit_unit_w(self.game, latex) for name, latex in DEFINITIONS.items()}

    @cached_property
    def _strategies(self) -> dict[str, Array]:
        x = np.array(self.x, dtype=object)
        return normalise_weights({"signal": x, "act": x.T})

    def _apply_formula(self, formula: Callable[[Array, Array], Any]) -> Any:
        return formula(np.array(self.x, dtype=object), np.array(self.w, dtype=object))

    def _to_matrix(self, entries: Array) -> Any:
        return type(self.x)(entries.tolist())

    def _check_size(self, result_name: str, limit: int) -> None:
        states, signals = self.game.shape
        if states * signals > limit:
            raise LimitError(
                f"symbolic {result_name} are limited to {limit:,} edges, and a "
                f"{self.game.size} game has {states * signals:,}; use .numeric instead"
            )


def to_sympy_arrays(arrays: dict[str, Array]) -> dict[str, Any]:
    """Convert each of `arrays` to an immutable sympy array."""
    import sympy

    return {
        name: sympy.ImmutableDenseNDimArray(list(array.flat), array.shape)
        for name, array in arrays.items()
    }


def _align_equations(equations: Iterable[str], assumptions: Assumptions) -> str:
    lines = [latex.replace(" = ", " &= ", 1) for latex in equations]
    lines += [rf"&\text{{{escape_latex(line)}}}" for line in textwrap.wrap(str(assumptions))]
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def omit_unit_w(game: Game, latex: str) -> str:
    """Return a formula with its factors w left out, if they are all 1 in `game`."""
    return latex if game.is_weighted else re.sub(r"w_\{\w+\} (?=[xyV]_)", "", latex)

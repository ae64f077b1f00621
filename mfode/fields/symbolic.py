"""The mean field of a model in sympy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from mfode.base.attributes import convert_property_errors
from mfode.base.latex import escape_latex, format_math
from mfode.errors import InputError, LimitError
from mfode.fields import formulas
from mfode.fields.drift import Drift, Time
from mfode.fields.numeric import NumericModelField
from mfode.model.assumptions import Assumptions
from mfode.model.contraction import Array
from mfode.model.model import Model
from mfode.model.payoffs import Payoff
from mfode.model.symbolic import (
    MAX_SYMBOLIC_EDGES,
    MAX_SYMBOLIC_JACOBIAN_EDGES,
    SymbolicField,
    to_sympy_arrays,
)
from mfode.rules.rule import Rule


@convert_property_errors
@dataclass(frozen=True, repr=False, eq=False)
class ModelField(SymbolicField):
    """The mean-field ODE dx/dt = F(x) of a model under a rule. Expressions are built on first use.

    They hold where no urn is empty. To evaluate them at points, use `numeric` or `exact`.
    """

    rule: Rule
    drift: Drift

    @property
    def model(self) -> Model:
        """The model."""
        return self.drift.model

    @property
    def time(self) -> Time:
        """The scaling of t and x to the rounds and weights of the urns."""
        return self.drift.time

    @property
    def assumptions(self) -> Assumptions:
        """The conditions on the symbols of the model and the rule under which the formulas hold."""
        return self.drift.assumptions

    @cached_property
    def numeric(self) -> NumericModelField:
        """The same formulas as functions of dictionaries of float arrays."""
        return NumericModelField(self.drift)

    @cached_property
    def exact(self) -> NumericModelField:
        """The same formulas as functions of dictionaries of exact arrays, giving fractions."""
        return NumericModelField(self.drift, exact=True)

    @cached_property
    def x(self) -> dict[str, Any]:
        """The symbols of each table: ``x["act"][0, 1]`` is ``act_0_1``, or 0 if forbidden."""
        return to_sympy_arrays(self._x)

    @cached_property
    def variables(self) -> tuple[Any, ...]:
        """The symbols of `x` in the order of the Jacobian: by table, and then row-major."""
        return tuple(entry for array in self._x.values() for entry in array.flat if entry != 0)

    @cached_property
    def F(self) -> dict[str, Any]:
        """The mean field, shaped like `x`."""
        return to_sympy_arrays(formulas.compute_field(self.drift, self._x))

    @cached_property
    def H(self) -> Any:
        """The mean of the model's payoff. Where interests differ, it need not rise."""
        return sympy.sympify(formulas.compute_potential(self.drift, self._x))

    @cached_property
    def p(self) -> Any:
        """∇H · F: a sum of variances under the paper's rule, with one payoff and disjoint urns."""
        return sympy.sympify(formulas.compute_potential_rate(self.drift, self._x))

    @cached_property
    def jacobian(self) -> Any:
        """∂F_e/∂x_f in row e and column f, in the order of `variables`."""
        self._check_size("Jacobians", MAX_SYMBOLIC_JACOBIAN_EDGES)
        return sympy.ImmutableMatrix(formulas.compute_jacobian(self.drift, self._x).tolist())

    def get_mean(self, payoff: Payoff) -> Any:
        """Return the mean of the model's `payoff`, or of a player's, as `H` or `payoffs` has it."""
        if payoff == self.model.payoff:
            return self.H
        return next(self.payoffs[name] for name, own in self.model.payoffs.items() if own == payoff)

    def definitions(self) -> dict[str, str]:
        """Return LaTeX for σ, G, F, H and p, in which o is an urn, and c and d are its options."""
        lines = {"σ": r"\sigma_{oc} = \frac{x_{oc}}{x_o}, \quad x_o = \sum_d x_{od}"}
        lines["G"] = r"G_{oc} = \mathbb{P}(o) \, \mathbb{E}[\text{the player's payoff} \mid o, c]"
        lines["F"] = r"F_{oc}(x) = \sigma_{oc} G_{oc} - x_{oc}"
        if not self.drift.adds_payoffs:
            rule = escape_latex(str(self.rule))
            lines["σ"] = rf"\sigma_{{oc}} = \text{{the probability of $c$ in $o$ under {rule}}}"
            del lines["G"]
            rate = (
                "" if self.time.decays or self.time.rate == 1 else format_math(1 / self.time.rate)
            )
            lines["F"] = (
                rf"F_{{oc}}(x) = {rate} \mathbb{{E}}[\text{{the step of the weight of $c$ in $o$}}]"
                + (" - x_{oc}" if self.time.decays else "")
            )
        if len(self.model.weight_tables) < len(self.model.choices):
            lines |= self._define_shared_weights()
        lines["H"] = r"H(x) = \mathbb{E}[\text{the model's payoff}]"
        lines["p"] = r"p(x) = \nabla H \cdot F" + (
            r" = \sum_o \frac{\operatorname{Var}_{\sigma_o}(G_o)}{x_o}"
            if self.drift.has_variance_rate
            else ""
        )
        return lines

    def __repr__(self) -> str:
        assumptions_text = f". {self.assumptions}" if self.assumptions else ""
        return f"<Mean field of the {self.model}, rule {self.rule}: {self.time}{assumptions_text}>"

    def __str__(self) -> str:
        p_remark = ", a sum of variances, so H never falls" if self.drift.has_variance_rate else ""
        payoff_remark = "" if self.model.has_one_payoff else ", which not every player receives"
        return (
            f"Mean field of the {self.model}, under the rule {self.rule}\n"
            f"dx/dt = F(x) in {self.drift.size:,} weights, where {self.time}.\n"
            f"H is the mean of the model's payoff{payoff_remark}.\n"
            f"p is dH/dt{p_remark}.\n{self.assumptions}"
        ).rstrip()

    def _define_shared_weights(self) -> dict[str, str]:
        """Return the definitions that differ if several choices use one table."""
        if not self.drift.adds_payoffs:
            return {}
        payoff = r"\mathbb{E}[\text{the player's payoff} \mid o, c]"
        if self.model.has_overlapping_urns:
            uses = r"\sum_{(o, c) \text{ that use the weight } e}"
            return {"F": rf"F_e(x) = {uses} \sigma_{{oc}} G_{{oc}} - x_e"}
        uses = r"\sum_{\text{choices that draw from } o}"
        return {"G": rf"G_{{oc}} = {uses} \mathbb{{P}}(o) \, {payoff}"}

    @cached_property
    def _strategies(self) -> dict[str, Array]:
        return formulas.compute_strategies(self.drift, self._x)

    @cached_property
    def _x(self) -> dict[str, Array]:
        self._check_size("formulas", MAX_SYMBOLIC_EDGES)
        is_positive = all(urns.formulas.weights[0].is_positive for urns in self.drift.urns)
        assumptions = {"positive" if is_positive else "real": True}
        used_names = set(map(str, self.model.symbols))
        arrays = {}
        for table in self.model.weight_tables.values():
            arrays[table.name] = np.full(table.shape, sympy.S.Zero, dtype=object)
            for index in zip(*np.nonzero(table.allowed), strict=True):
                name = "_".join(map(str, (table.name, *index)))
                if name in used_names:
                    raise InputError(f"two symbols would be named {name}: rename {table.name}")
                used_names.add(name)
                arrays[table.name][index] = sympy.Symbol(name, **assumptions)
        return arrays

    def _check_size(self, result_name: str, limit: int) -> None:
        if self.drift.size > limit:
            raise LimitError(
                f"symbolic {result_name} are limited to {limit:,} weights, and the {self.model} "
                f"has {self.drift.size:,}; use .numeric instead"
            )

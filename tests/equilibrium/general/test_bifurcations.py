"""The values of a symbol at which a model's families change."""

import json
from fractions import Fraction

import numpy as np
import pytest
import sympy
import xarray

import mfode
from mfode import Game, InputError, LimitError, bifurcations, equilibria
from mfode.cli.app import run
from mfode.models import costly_signal, sender_receiver, sim_max, two_senders

c, p = sympy.symbols("c p")


@pytest.fixture(scope="module")
def costly_bifurcations():
    return bifurcations(costly_signal(cost=c), c, (0, 3))


def test_costly_signal_has_known_critical_costs(costly_bifurcations):
    assert costly_bifurcations.critical == [Fraction(1, 2), 2]
    kinds = [
        {(f.kind, f.stability) for f in each.families} for each in costly_bifurcations.intervals
    ]
    pooling = {("pooling", "unstable")}
    assert kinds == [
        {("pooling", "dependent on idle urns")},
        pooling | {("hybrid", "neutral")},
        pooling | {("separating", "stable")},
    ]
    events = [
        (each.value, each.event)
        for each in costly_bifurcations.changes
        if each.before or each.after
    ]
    assert events == [
        (0.5, "turns from dependent on idle urns to unstable"),
        (0.5, "appears, neutral"),
        (2, "vanishes, was neutral"),
        (2, "appears, stable"),
    ]


def test_hybrid_point_and_spectrum_are_formulas(costly_bifurcations):
    [hybrid] = [
        family for family in costly_bifurcations.intervals[1].families if family.kind == "hybrid"
    ]
    assert hybrid.point["act"][0, 0] == c / 2
    at_one = {sympy.sympify(value).subs(c, 1) for value in hybrid.spectrum}
    assert at_one == {sympy.I / 4, -sympy.I / 4, sympy.Rational(-1, 9), -1}
    assert hybrid.rho == 8 / (2 * c + 7)


def test_payoff_scale_factor_has_no_critical_value():
    row = mfode.Choice("row", 2, payoff=[[c, 0], [0, 0]])
    model = mfode.Model([row, mfode.Choice("column", 2)], [[1, 0], [0, 0]])
    assert bifurcations(model, c, (0, 3)).critical == []


def test_symbolic_prior_has_known_critical_values():
    found = bifurcations(Game(2, 2, prior=[p, 1 - p]))
    assert found.critical == [Fraction(1, 3), Fraction(1, 2), Fraction(2, 3)]
    assert found.changes[-1].event == "turns from dependent on idle urns to stable"


def test_irrational_and_nearly_equal_critical_values_are_exact():
    root = sympy.sqrt(2)
    # At 0 the cost touches 0 and turns back, so only the value itself differs.
    found = bifurcations(costly_signal(cost=c**2), "c", (-2, 2))
    assert found.critical == [-root, -root / 2, 0, root / 2, root]
    tiny = sympy.Rational(1, 10**40)
    found = bifurcations(costly_signal(cost=c, high_cost=2 - tiny), c, (1, 3))
    assert found.critical == [2 - Fraction(1, 10**40), 2]


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_branches_match_census_at_sampled_values(seed):
    rng = np.random.default_rng(seed)
    payoffs = rng.integers(0, 3, (2, 2, 2, 3)) + np.where(rng.random((2, 2, 2, 3)) < 0.3, c, 0)
    model = sender_receiver(payoffs[0], 2, [c / 3, 1 - c / 3], payoffs[seed % 2])
    found = bifurcations(model, c, (0, 3))
    assert found.critical
    for value in (Fraction(k, 23) for k in range(1, 69, 4)):
        census = equilibria(model.subs({c: value}))
        branches = [b for each in found.intervals for b in each.branches if b.low < value < b.high]
        assert sum(branch.copies for branch in branches) == census.labelled
        for branch in branches:
            family = census.find(branch.support)
            assert (family.stability, family.dimension) == (branch.stability, branch.dimension)
            assert sympy.sympify(branch.H).subs(c, value) == family.H


@pytest.mark.parametrize(
    ("model", "arguments", "error", "message"),
    [
        (costly_signal(), (c, (0, 1)), InputError, "no symbol to vary"),
        (costly_signal(c), (p, (0, 1)), InputError, "no symbol p, only c"),
        (costly_signal(c, prior=p), (c, (0, 1)), InputError, "a number for p"),
        (costly_signal(c), (c, (3, 1)), InputError, "from low to high"),
        (costly_signal(c), (c, 3), InputError, "two numbers"),
        (costly_signal(c), (c, (0, 5)), InputError, "4 - c is negative just above c = 4"),
        (costly_signal(base=4 + (c - 1) ** -2), (c, (0, 2)), InputError, "infinite at c = 1"),
        (costly_signal(sympy.sqrt(c)), (c, (0, 1)), InputError, "ratio of polynomials"),
        (costly_signal(benefit=c), (), InputError, "no natural upper end"),
        (sim_max(8, 3, c), (c, (1, 2)), LimitError, "21 options"),
        (two_senders(2, 2, [p, 1 - p]), (), LimitError, "two choices"),
    ],
)
def test_invalid_arguments_raise_with_cause(model, arguments, error, message):
    with pytest.raises(error, match=message):
        bifurcations(model, *arguments)


def test_diagram_draws_branches_and_runs():
    game = Game(2, 2, prior=[p, 1 - p])
    found = bifurcations(game)
    runs = mfode.simulate(game.subs({p: 0.9}), 10**4, runs=50, rng=1)
    with mfode.plots.off_screen():
        ax = found.plot(runs={0.9: runs})
        with pytest.raises(InputError, match="signal or act"):
            found.plot(payoff="state")
    curves = [line.get_xydata() for line in ax.lines if len(line.get_xdata()) > 2]
    assert len(curves) == len(found.table())
    assert all(
        np.allclose(y, 1) or np.allclose(y, np.maximum(x, 1 - x))
        for x, y in map(np.transpose, curves)
    )
    [circles] = ax.collections
    mean = np.average(circles.get_offsets(), axis=0, weights=circles.get_sizes())
    assert np.allclose(mean, [0.9, runs.expected_payoff.mean()])


def test_diagram_with_other_sweep_measure_adds_axis(costly_bifurcations):
    values = {
        f"{name}{end}": ("c", [4.1, 4.4])
        for name in ("expected_payoff_of_signal", "share")
        for end in ("", "_low", "_high")
    }
    sweep = xarray.Dataset(values, {"c": [1.0, 2.5]}, {"confidence": 0.95})
    with mfode.plots.off_screen():
        same = costly_bifurcations.plot(sweep=sweep)
        other = costly_bifurcations.plot(sweep=sweep, measure="share")
    assert (len(same.figure.axes), len(other.figure.axes)) == (1, 2)
    for ax in (same, other.figure.axes[1]):
        assert ax.lines[-1].get_xydata().tolist() == [[1, 4.1], [2.5, 4.4]]


@pytest.mark.parametrize(
    ("arguments", "critical"),
    [
        ("costly-signal:cost=c", ["1/2", "2"]),
        ("costly-signal:cost=2c --between 0.5,2", ["1"]),
        ("2x2 --prior (1-p),p", ["1/3", "1/2", "2/3"]),
        ("2x2 --payoff 1,0,s;0,1,s --between 0,2", ["1/2", "1"]),
    ],
)
def test_command_parses_formulas(arguments, critical, capsys):
    assert run(["bifurcations", *arguments.split(), "--json", "--spectra"]) == 0
    assert json.loads(capsys.readouterr().out)["critical"] == critical


def test_command_rejects_malformed_formula(capsys):
    assert run(["bifurcations", "2x2", "--prior", "p,(1-p"]) == 2
    assert "cannot read '(1-p'" in capsys.readouterr().err

"""The guards on a user's rule cover its helpers, and no inherited parameter is ignored."""

import random
from types import ModuleType

import numba
import numpy as np
import pytest
from numpy import random as numpy_random
from numpy.random import rand

import mfode
from mfode import InputError
from mfode.rules import BushMosteller, RothErev, Rule, Softmax

GAME = mfode.Game(3, 3)


def make_rule(helper):
    class UsesHelper(Rule):
        def update(self, urn, play):
            helper(urn, play.choice)

    return UsesHelper()


@numba.njit
def add_numpy_noise(urn, index):
    urn[index] += np.random.random()


@numba.njit
def add_python_noise(urn, index):
    urn[index] += random.uniform(0, 1)


@numba.njit
def add_aliased_noise(urn, index):
    urn[index] += numpy_random.rand()


@numba.njit
def add_imported_noise(urn, index):
    urn[index] += rand()


@numba.njit
def add_inner_noise(urn, index):
    urn[index] += sum([np.random.rand() for _ in range(2)])


@numba.vectorize
def perturb_weight(weight):
    return weight + np.random.rand()


@numba.njit
def add_vectorized_noise(urn, index):
    urn[index] = perturb_weight(urn[index])


USER_MODULE = ModuleType("user_module")
USER_MODULE.add_noise = add_numpy_noise


@numba.njit
def add_noise_from_module(urn, index):
    USER_MODULE.add_noise(urn, index)


@pytest.mark.parametrize(
    "helper",
    [
        add_numpy_noise,
        add_python_noise,
        add_aliased_noise,
        add_imported_noise,
        add_inner_noise,
        add_vectorized_noise,
        add_noise_from_module,
    ],
    ids=lambda helper: helper.__name__,
)
def test_random_numbers_in_helper_raise(helper):
    with pytest.raises(InputError, match="draws random numbers"):
        mfode.simulate(GAME, 10, rng=1, rule=make_rule(helper))


COSTS = np.ones(2)


@numba.njit(boundscheck=False)
def write_past_index(urn, index):
    urn[index + 1] += 1


@numba.njit(parallel=True)
def write_in_parallel(urn, index):
    for offset in numba.prange(2):
        urn[index + offset] += 1


@numba.vectorize
def get_cost(index):
    return COSTS[index]


@numba.njit
def add_cost(urn, index):
    urn[index] += get_cost(index)


def test_out_of_bounds_index_in_helper_raises():
    class Overrun(Rule):
        helper_index: int = 0

        def update(self, urn, play):
            if self.helper_index == 0:
                write_past_index(urn, play.choice)
            else:
                write_in_parallel(urn, play.choice)

    for helper_index in range(2):
        with pytest.raises(InputError, match="raised IndexError"):
            mfode.simulate(GAME, 100, 4, rng=1, rule=Overrun(helper_index))
    with pytest.raises(InputError, match=r"get_cost .* uses an index"):
        mfode.simulate(GAME, 100, 4, rng=1, rule=make_rule(add_cost))


def add_double_payoff(self, urn, play):
    urn[play.choice] += 2 * play.payoff


def copy_weights(self, urn, out):
    out[:] = urn


@pytest.mark.parametrize(
    ("base", "members", "parameter"),
    [
        (RothErev, {"update": add_double_payoff}, "forgetting"),
        (RothErev, {"update": add_double_payoff}, "punishment"),
        (RothErev, {"update": add_double_payoff}, "floor"),
        (RothErev, {"retained_each_round": lambda self: 0.9}, "forgetting"),
        (RothErev, {"chances": copy_weights}, "power"),
        (BushMosteller, {"update": add_double_payoff}, "rate"),
        (Softmax, {"chances": copy_weights}, "temperature"),
    ],
)
def test_inherited_parameter_without_effect_raises(base, members, parameter):
    rule_class = type("Subclass", (base,), dict(members))
    assert str(rule_class()) == "subclass"
    with pytest.raises(InputError, match=f"{parameter}=0.5 would have no effect"):
        rule_class(**{parameter: 0.5})
    with pytest.raises(InputError, match=f"{parameter}=0.5 would have no effect"):
        type("NewDefault", (base,), members | {parameter: 0.5})()


@numba.njit
def get_loss(rule):
    return rule.punishment


def test_inherited_parameter_read_by_any_method_or_helper_is_accepted():
    class Reader(RothErev):
        def update(self, urn, play):
            urn[play.choice] += play.payoff * self.scale - get_loss(self)

        def constants(self):
            return self.parameters | {"scale": 1 / self.floor}

        def retained_each_round(self):
            return 1 - self.forgetting

    rule = Reader(forgetting=0.5, punishment=0.5, floor=0.5, power=2)
    assert str(rule) == "reader:forgetting=0.5,punishment=0.5,floor=0.5,power=2"

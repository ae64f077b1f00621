"""The stable families of models, compared with a search through every support."""

from functools import partial
from itertools import product

import numpy as np
from scipy.optimize import linprog

from benchmarks.timing import format_duration, format_speedup, measure_seconds, run_sections
from mfode import Model, equilibria, models


def count_by_supports(payoff: np.ndarray, signals: int) -> int:
    """Count the labelled families of a sender and a receiver, by trying each sender's support."""
    states = len(payoff)
    by_signal = np.einsum("ia,jk->ijka", payoff, np.eye(signals))
    by_act = np.einsum("ia,jk->jaik", payoff, np.eye(signals))
    rows = [row for row in product([False, True], repeat=signals) if any(row)]
    rng, count = np.random.default_rng(0), 0
    for sender_support in map(np.array, product(rows, repeat=states)):
        # Acts that tie at a random point of the sender's face tie on all of it.
        mixed = sender_support * rng.uniform(1, 2, sender_support.shape)
        gains = (mixed / mixed.sum(axis=1, keepdims=True)).T @ payoff
        ties = [np.unique(np.isclose(row[:, None], row, 0, 1e-12), axis=0) for row in gains]
        for receiver_support in map(np.array, product(*ties)):
            payoffs = (
                payoff[i, receiver_support[sender_support[i]].any(axis=0)] for i in range(states)
            )
            if any(
                np.ptp(payoff_row)
                for payoff_row, row in zip(payoffs, sender_support, strict=True)
                if row.sum() > 1
            ):
                continue
            count += has_supporting_strategy(
                by_act, receiver_support, sender_support
            ) and has_supporting_strategy(by_signal, sender_support, receiver_support)
    return count


def has_supporting_strategy(gains: np.ndarray, own: np.ndarray, other: np.ndarray) -> bool:
    """Return whether a strategy within `other` makes the options `own` the only best replies."""
    urns, options = np.nonzero(~own)
    losses = gains[urns, options] - gains[urns, own.argmax(axis=1)[urns]]
    if (np.where(other, losses, np.inf).min(axis=2).sum(axis=1) > -1e-9).any():
        return False
    losses = losses[:, other]
    sums = np.nonzero(other)[0] == np.arange(len(other))[:, None]
    upper, equal = np.c_[losses, np.ones(len(losses))], np.c_[sums, np.zeros(len(sums))]
    best = linprog([0] * other.sum() + [-1], upper, 0 * urns, equal, [1] * len(sums), (0, 1))
    return bool(best.success and best.fun < -1e-9)


def count_labelled_families(model: Model) -> int:
    return equilibria(model, stable=True).labelled


def time_sizes() -> None:
    print(
        "Every stable family, with its orbit size; the targets are 5 s and 10 s for the first two"
    )
    for model in (models.two_senders(), models.sim_max(), models.logic(), models.chain(5)):
        print(
            f"  {model}: "
            f"{format_duration(measure_seconds(partial(count_labelled_families, model), 1))}"
        )


def compare_with_support_enumeration() -> None:
    model = models.sim_max(6, 2)
    plain = partial(count_by_supports, model.payoff.array(["state", "act"]), 2)
    assert plain() == count_labelled_families(model)
    mfode_time = measure_seconds(partial(count_labelled_families, model))
    enumeration_time = measure_seconds(plain, 1)
    print(
        f"The {model}: {format_duration(mfode_time)}; "
        f"every support {format_duration(enumeration_time)}: "
        f"{format_speedup(enumeration_time, mfode_time)}"
    )


def main() -> None:
    run_sections({"sizes": time_sizes, "supports": compare_with_support_enumeration})


if __name__ == "__main__":
    main()

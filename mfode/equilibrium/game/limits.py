"""The size limits of a census, which are checked before any search."""

from mfode.errors import LimitError
from mfode.graphs.symmetry import get_symmetry_group
from mfode.model.game import Game

# Each table gives, for a number of states or signals, the maximum size of the other side.
CONSTANT_W_LIMITS = {1: 2_000, 2: 300, 3: 100, 4: 30, 5: 16, 6: 11, 7: 7}
# w depends only on the shorter side, as with an uneven prior and no more states than signals.
SHORT_SIDE_WEIGHTED_LIMITS = {1: 2_000, 2: 200, 3: 50, 4: 16, 5: 9}
SHORT_SIDE_FEW_WEIGHTS_LIMITS = SHORT_SIDE_WEIGHTED_LIMITS | {6: 7}
MAX_FEW_WEIGHTS = 3
LONG_SIDE_WEIGHTED_LIMITS = {1: 200, 2: 100, 3: 20, 4: 9, 5: 6}
GENERAL_W_LIMITS = {2: 12, 3: 7, 4: 5}

MAX_STABLE_CLASSES = 50_000
MAX_STABLE_ENTRIES = 20_000_000
MAX_SIDE_FOR_MEMBERS = 8


def check_census(game: Game) -> None:
    """Raise `LimitError` if `game` exceeds the size limit of a census."""
    short, long = sorted(game.shape)
    limits, weighting = _select_size_limits(game)
    if long <= limits.get(short, 0):
        return
    sizes = ", ".join(f"{short_size}×{long_size:,}" for short_size, long_size in limits.items())
    raise LimitError(
        f"the {game.size} census exceeds the size limit: {weighting}the maximum is {sizes}, or "
        "transposed. Request the stable equilibria (--stable, --stable --count, "
        "mfode.stable_graphs), or test one point or support "
        "(classify, mfode.equilibrium.check_support)"
    )


def check_stable_listing(game: Game, class_count: int) -> None:
    """Raise `LimitError` if `class_count` stable classes are too many to list."""
    states, signals = game.shape
    max_count = min(MAX_STABLE_CLASSES, MAX_STABLE_ENTRIES // (states * signals))
    if class_count > max_count:
        raise LimitError(
            f"the {game.size} game has more than {max_count:,} stable classes, too many to list; "
            "count them with --stable --count, or index and sample them with mfode.stable_graphs"
        )


def check_members(game: Game) -> None:
    """Raise `LimitError` if the shorter side of `game` has too many permutations to list."""
    if min(game.shape) > MAX_SIDE_FOR_MEMBERS:
        raise LimitError(
            f"relabellings are listed for at most {MAX_SIDE_FOR_MEMBERS} states or as few "
            f"signals, not {game.size}; mfode.stable_graphs iterates over the stable graphs at "
            "any size"
        )


def _select_size_limits(game: Game) -> tuple[dict[int, int], str]:
    if game.has_constant_w:
        return CONSTANT_W_LIMITS, ""
    group = get_symmetry_group(game)
    states, signals = game.shape
    if len(group.signal_twins) == 1:
        weighted_size, uniform_size = states, signals
    elif len(group.state_twins) == 1:
        weighted_size, uniform_size = signals, states
    else:
        return GENERAL_W_LIMITS, "with these rewards "
    if weighted_size > uniform_size:
        return LONG_SIDE_WEIGHTED_LIMITS, "with the longer side weighted "
    if len(group.state_twins) * len(group.signal_twins) <= MAX_FEW_WEIGHTS:
        return SHORT_SIDE_FEW_WEIGHTS_LIMITS, "with these weights "
    return SHORT_SIDE_WEIGHTED_LIMITS, f"with more than {MAX_FEW_WEIGHTS} distinct weights "

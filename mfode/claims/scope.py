"""The scope of a ledger: the games that each kind of check covers, and shared computations."""

from collections.abc import Callable
from functools import cached_property
from itertools import product

from mfode.claims.claim import Finding
from mfode.claims.family_checks import ExactEquilibrium
from mfode.claims.lagging_edges import LaggingEdgeRounds
from mfode.claims.one_round import Round
from mfode.claims.round_checks import enumerate_small_urns
from mfode.claims.statistical import StatisticalTests
from mfode.claims.strategy_checks import StrategyGrid
from mfode.equilibrium import equilibria
from mfode.equilibrium.game.limits import check_census
from mfode.errors import LimitError
from mfode.model.game import Game
from mfode.proofs import prove_game
from mfode.proofs.result import Proof

MAX_CENSUS_SIZE = 6
MAX_GRID_SIZE = 3
# The maximum edge count at which a game's families are checked. Unequal weights give more families.
MAX_EDGES_CONSTANT_W, MAX_EDGES_ANY_PRIOR, MAX_EDGES_ANY_REWARD = 36, 25, 16


class Scope:
    """One game, or the paper as a whole if `game` is None. Without `trials`, the urn is not run.

    The lists of games are empty where a kind of check does not apply.
    """

    def __init__(self, game: Game | None, trials: StatisticalTests | None = None) -> None:
        self.game, self.trials = game, trials
        # Several statements can depend on one test.
        self.findings: dict[object, Finding] = {}
        self._game_proofs = () if game is None else prove_game(game)
        self.grid_games, self.grid_sizes = self._select_games(MAX_GRID_SIZE, _fits_grids)
        self.census_games, self.census_sizes = self._select_games(
            MAX_CENSUS_SIZE, _has_small_census
        )

    def find_proofs(self, *ids: str) -> list[Proof]:
        """Return the proofs of the statements `ids`, omitting those that do not apply."""
        if self.game is not None:
            return [proof for proof in self._game_proofs if proof.id in ids]
        return [prove() for id, prove in self._all_size_provers if id in ids]

    @cached_property
    def rounds(self) -> list[Round]:
        """The next round from the small urns of each game."""
        return [Round(enumerate_small_urns(game)) for game in self.grid_games]

    @cached_property
    def lagging_edge_rounds(self) -> list[LaggingEdgeRounds]:
        """The rounds of each game from which the small-step bounds of §5 hold."""
        return [LaggingEdgeRounds(game) for game in self.grid_games]

    @cached_property
    def strategy_grids(self) -> list[StrategyGrid]:
        """The pairs of strategies of each game."""
        return [StrategyGrid(game.shape) for game in self.grid_games]

    @cached_property
    def equilibria(self) -> list[ExactEquilibrium]:
        """One point of each family of each game."""
        return [
            ExactEquilibrium(family) for game in self.census_games for family in equilibria(game)
        ]

    @cached_property
    def _all_size_provers(self) -> list[tuple[str, Callable[[], Proof]]]:
        from mfode.claims.auxiliary_identities import generate_auxiliary_claims
        from mfode.proofs.all_sizes import generate_sum_claims

        return [
            (sides.statement.id, sides.prove)
            for sides in (*generate_sum_claims(), *generate_auxiliary_claims())
        ]

    def _select_games(
        self, max_size: int, is_supported: Callable[[Game], bool]
    ) -> tuple[list[Game], str]:
        if self.game is not None:
            is_selected = not self.game.symbols and is_supported(self.game)
            return [self.game] if is_selected else [], "of this game"
        shapes = product(range(1, max_size + 1), repeat=2)
        return [Game(*shape) for shape in shapes], f"up to {max_size}×{max_size}"


def _fits_grids(game: Game) -> bool:
    return game.has_uniform_prior and not game.is_weighted and max(game.shape) <= MAX_GRID_SIZE


def _has_small_census(game: Game) -> bool:
    try:
        check_census(game)
    except LimitError:
        return False
    max_edges_nonconstant_w = (
        MAX_EDGES_ANY_PRIOR if game.has_constant_reward else MAX_EDGES_ANY_REWARD
    )
    max_edges = MAX_EDGES_CONSTANT_W if game.has_constant_w else max_edges_nonconstant_w
    return game.w_array.size <= max_edges

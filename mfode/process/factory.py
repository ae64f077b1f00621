"""Selection of the process class. No package above this one tests whether it has a `Game`."""

import copy

from mfode.model.game import Game, as_model
from mfode.model.model import Model
from mfode.networks.network import find_network
from mfode.networks.population import find_population
from mfode.process.game import EdgeProcess, GameProcess
from mfode.process.general import UrnProcess
from mfode.process.network import NetworkEdgeProcess, NetworkProcess
from mfode.process.population import PopulationProcess
from mfode.rules.registry import to_rule
from mfode.rules.rule import Rule

ProcessLike = Game | Model | UrnProcess
RuleLike = Rule | type[Rule] | str | None

_SPECIALISED_CLASSES = (
    GameProcess,
    EdgeProcess,
    NetworkProcess,
    NetworkEdgeProcess,
    PopulationProcess,
)


def make_process(game: ProcessLike, rule: RuleLike = None) -> UrnProcess:
    """Pair a game or a model with a rule.

    Parameters
    ----------
    game : Game, Model or UrnProcess
        A process is returned as it is, unless `rule` replaces its own.
    rule : Rule or str, optional
        The default is the paper's.

    Returns
    -------
    UrnProcess
        For a `Game` it is a `GameProcess`, and under the paper's rule an `EdgeProcess`. For a
        network it is a `NetworkProcess` or a `NetworkEdgeProcess`, and for a population a
        `PopulationProcess`.

    Examples
    --------
    >>> make_process(Game(2, 2), "softmax")
    <GameProcess: 2×2 game under softmax>
    """
    if isinstance(game, UrnProcess):
        if rule is None:
            return game
        return rebuild_process(game, game.source, to_rule(rule, symbolic=True))
    rule = to_rule(rule, symbolic=True)
    if isinstance(game, Game):
        return EdgeProcess(game, rule) if rule.is_papers else GameProcess(game, rule)
    if find_network(as_model(game)):
        return NetworkEdgeProcess(game, rule) if rule.is_papers else NetworkProcess(game, rule)
    return PopulationProcess(game, rule) if find_population(game) else UrnProcess(game, rule)


def rebuild_process(process: UrnProcess, source: Game | Model, rule: Rule) -> UrnProcess:
    """Return a process like `process`, with another `source` of the same type and another `rule`.

    An instance of a subclass keeps its class and its attributes, and drops its cached properties.
    """
    if type(process) in _SPECIALISED_CLASSES:
        return make_process(source, rule)
    process.check_rule(rule)
    rebuilt = copy.copy(process)
    rebuilt.source, rebuilt.rule = source, rule
    return rebuilt


def is_built_in_process(process: UrnProcess) -> bool:
    """Return whether `process` has the class that `make_process` gives its source and rule."""
    return type(process) is type(make_process(process.source, process.rule))

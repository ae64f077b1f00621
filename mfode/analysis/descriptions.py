"""Descriptions of the game or the model, for titles and for the summary."""

from functools import singledispatch

from mfode.base.formatting import format_quantity
from mfode.model.model import Model, list_inventing_choices
from mfode.model.moves import Chance, Lookup, Move
from mfode.process import GameProcess, NetworkProcess, PopulationProcess, UrnProcess

_MAX_DESCRIPTION_LENGTH = 72
_MAX_MOVES_DESCRIBED = 8


@singledispatch
def describe_source(process: UrnProcess) -> str:
    """Return the game or the model in one line."""
    return str(process.model)


@describe_source.register
def _describe_game(process: GameProcess) -> str:
    game = process.source
    if len(text := str(game)) <= _MAX_DESCRIPTION_LENGTH:
        return text
    asymmetries = {
        "a non-uniform prior": not game.has_uniform_prior,
        "unequal rewards": not game.has_constant_reward,
        "unequal initial weights": not isinstance(game.to_dict()["initial"], str),
    }
    features = [feature for feature, is_present in asymmetries.items() if is_present]
    return f"{game.size} game" + (f" with {' and '.join(features)}" if features else "")


@singledispatch
def describe_topic(process: UrnProcess) -> str:
    """Return the start of the report's title."""
    return "Learning to signal"


@describe_topic.register
def _describe_network_topic(process: NetworkProcess) -> str:
    return "Learning whom to call"


@singledispatch
def format_source_name(process: UrnProcess) -> str:
    """Return the name of the game or the model, with its article."""
    return f"the {process.model}"


@format_source_name.register
def _format_game_name(process: GameProcess) -> str:
    return f"a {process.source.size} game"


@singledispatch
def describe_round(process: UrnProcess) -> str:
    """Return sentences on the moves of one round."""
    model = process.model
    return " ".join([_describe_moves(model, "In each round"), *_describe_weights(model)])


@describe_round.register
def _describe_network_round(process: NetworkProcess) -> str:
    network = process.network
    edges = format_quantity(len(network.edges), "edge")
    return (
        f"The graph has {len(network.vertices):,} vertices and {edges}. In each round a random "
        "vertex calls a neighbour, which then calls a neighbour of its own. If the call is "
        "returned, both gain the reward of their edge."
    )


@describe_round.register
def _describe_population_round(process: PopulationProcess) -> str:
    population = process.population
    sentences = [
        f"There are {len(population.agents):,} agents on a graph with "
        f"{format_quantity(len(population.edges), 'edge')}. In each round a random edge pairs a "
        "speaker, who makes the first choice of a game, with a hearer, who makes the second.",
        _describe_moves(population.game, "In that game"),
        *_describe_weights(population.game),
    ]
    if len(process.model.weight_tables) == 1:
        return " ".join([*sentences, "Each agent speaks and hears with one table of weights."])
    return " ".join([*sentences, "Each agent has its own weights for each of the two roles."])


@describe_round.register
def _describe_game_round(process: GameProcess) -> str:
    state_count, signal_count = process.source.shape
    return (
        f"In each round a sender sees the state of the world (one of {state_count:,}) and sends a "
        f"signal (one of {signal_count:,}), from which a receiver guesses the state."
    )


@singledispatch
def describe_signalling_limits(process: UrnProcess) -> list[str]:
    """Return sentences on any known reason why signalling cannot be perfect."""
    return []


@describe_signalling_limits.register
def _describe_game_limits(process: GameProcess) -> list[str]:
    state_count, signal_count = process.source.shape
    if state_count <= signal_count:
        return []
    return ["With fewer signals than states, signalling cannot be perfect."]


def _describe_moves(model: Model, opening: str) -> str:
    if len(model.moves) > _MAX_MOVES_DESCRIBED:
        choices = format_quantity(len(model.choices), "choice")
        return f"A round has {len(model.moves)} moves, of which players make {choices}."
    return f"{opening}, {'; '.join(map(_describe_move, model.moves))}."


def _describe_weights(model: Model) -> list[str]:
    """Return a sentence for each shared table, and for each choice that invents its options."""
    sentences = []
    for name in model.weight_tables:
        if len(users := [f"“{c.name}”" for c in model.choices if c.weights.name == name]) > 1:
            sentences.append(f"The choices {' and '.join(users)} share one table of weights.")
    return sentences + [
        f"The choice “{choice.name}” starts with no options, and invents them."
        for choice in list_inventing_choices(model)
    ]


def _describe_move(move: Move) -> str:
    observed = " and ".join(f"“{observed_move.name}”" for observed_move in move.sees)
    if isinstance(move, Lookup):
        return f"“{move.name}” is {f'determined by {observed}' if observed else 'fixed'}"
    if isinstance(move, Chance):
        return f"a chance move draws “{move.name}”"
    return f"a player{observed and ' who sees '}{observed} chooses “{move.name}”"

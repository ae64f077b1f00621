"""Proofs for one game, by polynomial arithmetic.

They share only the definitions with the sum calculus, and so are an independent check of it. Each
generator below yields residuals that are zero if and only if its statement is true.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from mfode.errors import LimitError
from mfode.model.assumptions import find_assumptions
from mfode.model.formulas import compute_entry_field
from mfode.model.game import Game, check_game
from mfode.proofs import statements
from mfode.proofs.polynomial_field import PolynomialField, Vertex
from mfode.proofs.rational import RationalSum
from mfode.proofs.result import Proof, Step, Verdict, build_assumption_steps
from mfode.proofs.statements import Statement

MAX_EDGES = 256
MAX_SIDE = 64

Residuals = Iterator[RationalSum]


def _generate_tangency_residuals(field: PolynomialField) -> Residuals:
    yield field.substitute_potential(field.sum_all(field.F.values()))


def _generate_success_residuals(urn: PolynomialField) -> Residuals:
    yield urn.sum_all(urn.success_probabilities.values()) - urn.H / urn.scale


def _generate_mean_step_residuals(urn: PolynomialField) -> Residuals:
    yield from _generate_success_residuals(urn)
    total, next_total = urn.T, urn.T + 1
    for edge, entry in urn.x.items():
        edge_probability, share = urn.success_probabilities[edge], entry / total
        direct_change = edge_probability * ((entry + 1) / next_total - share)
        indirect_change = (urn.h / urn.scale - edge_probability) * (entry / next_total - share)
        # A term of H is the same for V as for x = V/T.
        yield (
            direct_change
            + indirect_change
            - compute_entry_field(share, urn.gains[edge], urn.h) / next_total / urn.scale
        )


def _generate_rate_residuals(field: PolynomialField) -> Residuals:
    p = field.sum_all(field.sum_pairwise_squares(vertex) / vertex.mass for vertex in field.vertices)
    yield field.rate(field.H) - p


def _generate_variance_residuals(field: PolynomialField) -> Residuals:
    yield field.rate(field.H) - field.sum_all(
        field.sum_squared_deviations(
            field.N[vertex], ((field.x[e], field.fitness[e]) for e in vertex.edges)
        )
        for vertex in field.vertices
    )


def _generate_variance_difference_residuals(field: PolynomialField) -> Residuals:
    edges = field.sum_squared_deviations(
        field.h, ((field.x[e], field.fitness[e]) for e in field.edges)
    )
    vertices = field.sum_squared_deviations(field.h, ((v.mass, field.N[v]) for v in field.vertices))
    yield field.rate(field.H) - (2 * edges - vertices)


def _generate_increment_residuals(urn: PolynomialField) -> Residuals:
    drift = urn.sum_all(
        urn.success_probabilities[edge] * urn.compute_potential_jump(edge) for edge in urn.edges
    )
    terms = [urn.sum_pairwise_squares(vertex) / vertex.incremented_mass for vertex in urn.vertices]
    for edge, entry in urn.x.items():
        state, signal = urn.get_endpoints(edge)
        cross_terms = (state.mass - entry) * (signal.mass - entry)
        terms.append(
            urn.fitness[edge] ** 2 * cross_terms / state.incremented_mass / signal.incremented_mass
        )
    yield drift - urn.sum_all(terms) / urn.scale


def _generate_lower_bound_residuals(field: PolynomialField) -> Residuals:
    squares = []
    for edge in field.edges:
        state, signal = field.get_endpoints(edge)
        squares.append(state.mass * signal.mass * (field.y[edge] - 1) ** 2)
    yield field.H - 1 - field.sum_all(squares)


def _generate_upper_bound_residuals(field: PolynomialField) -> Residuals:
    for side, other_side in ((field.states, field.signals), (field.signals, field.states)):
        slack_terms = (
            field.y[edge] * (vertex.mass - field.x[edge])
            for vertex in other_side
            for edge in vertex.edges
        )
        yield len(side) - field.H - field.sum_all(slack_terms)


def _generate_vertex_bound_residuals(field: PolynomialField) -> Residuals:
    def generate_squares(vertex: Vertex, other_side: list[Vertex]) -> Iterable[RationalSum]:
        for edge, other in zip(vertex.edges, other_side, strict=True):
            yield other.mass * (field.y[edge] - 1) ** 2

    for side, other_side in ((field.states, field.signals), (field.signals, field.states)):
        for vertex in side:
            yield field.N[vertex] - 1 - field.sum_all(generate_squares(vertex, other_side))


def _generate_efficiency_rate_residuals(field: PolynomialField) -> Residuals:
    for edge, y in field.y.items():
        state, signal = field.get_endpoints(edge)
        yield field.rate(y) - y * (field.fitness[edge] - field.N[state] - field.N[signal] + field.h)


def _generate_information_residuals(field: PolynomialField) -> Residuals:
    yield from _generate_tangency_residuals(field)
    # x_ij times the rate of log y_ij is x_i x_j times the rate of y_ij.
    rates = []
    for edge, y in field.y.items():
        state, signal = field.get_endpoints(edge)
        rates.append(
            ((field.rate(y) * state.mass).cancel_fractions() * signal.mass).cancel_fractions()
        )
    yield field.sum_all(rates) + field.sum_all(field.F.values())


Identities = dict[Statement, Callable[[PolynomialField], Residuals]]

_FLOW_IDENTITIES: Identities = {
    statements.TANGENT: _generate_tangency_residuals,
    statements.RATE: _generate_rate_residuals,
    statements.RATE_AS_VARIANCE: _generate_variance_residuals,
    statements.RATE_AS_DIFFERENCE: _generate_variance_difference_residuals,
    statements.EFFICIENCY_RATE: _generate_efficiency_rate_residuals,
    statements.INFORMATION: _generate_information_residuals,
    statements.LOWER_BOUND: _generate_lower_bound_residuals,
    statements.UPPER_BOUNDS: _generate_upper_bound_residuals,
    statements.VERTEX_BOUND: _generate_vertex_bound_residuals,
}
_URN_IDENTITIES: Identities = {
    statements.SUCCESS: _generate_success_residuals,
    statements.MEAN_STEP: _generate_mean_step_residuals,
    statements.INCREMENT: _generate_increment_residuals,
    statements.SUBMARTINGALE: _generate_increment_residuals,
}


def prove_game(game: Game) -> tuple[Proof, ...]:
    """Prove the paper's identities for one game, at its size and with its weights.

    Every game gets the tangency of F, (9), (13), (14), Lemma 5.2 along the flow, and the growth of
    the weighted information I, which for w = 1 is the mutual information. Equal rewards add (3),
    (5), (16) and Theorem 2.1, and w = 1 adds the bounds of Lemmas 2.1 and 4.2. A statement that
    does not apply to the game is left out.

    Raises
    ------
    LimitError
        Past 256 edges, or 64 states or signals. `prove_all_sizes` covers those games too.

    Examples
    --------
    >>> from mfode import Game
    >>> prove_game(Game(2, 3, prior=[0.9, 0.1]))[1]
    <Proof (9): proved at this size>
    """
    states, signals = check_game(game, symbolic=True).shape
    if states * signals > MAX_EDGES or max(game.shape) > MAX_SIDE:
        raise LimitError(
            f"proofs for one game are limited to {MAX_EDGES} edges and {MAX_SIDE} states or "
            f"signals; the proofs for all sizes (mfode verify, with no size) cover {game.size}"
        )
    assumption_steps = build_assumption_steps(find_assumptions(game))
    proofs: list[Proof] = []
    for identities, on_simplex in ((_FLOW_IDENTITIES, True), (_URN_IDENTITIES, False)):
        if claimed := {key: value for key, value in identities.items() if key.covers(game)}:
            proofs += decide_identities(claimed, PolynomialField(game, on_simplex=on_simplex))
    return tuple(replace(proof, steps=(*assumption_steps, *proof.steps)) for proof in proofs)


def decide_identities(identities: Identities, field: PolynomialField) -> list[Proof]:
    """Prove or refute each statement for the game of `field`."""
    holds = {
        generate_residuals: all(residual.is_zero() for residual in generate_residuals(field))
        for generate_residuals in dict.fromkeys(identities.values())
    }
    return [
        _build_proof(claim, field, holds[generate_residuals])
        for claim, generate_residuals in identities.items()
    ]


def _build_proof(claim: Statement, field: PolynomialField, holds: bool) -> Proof:
    steps = list(claim.argument)
    reward = field.game.reward[0][0]
    if not field.ring.on_simplex and reward != 1:
        steps.append(
            Step(f"Every reward is {reward}: count V and T in rewards, and divide w by {reward}.")
        )
    outcome = "cancels to 0" if holds else "is not 0"
    steps.append(
        Step(
            f"Written out in the {len(field.edges)} entries of this {field.game.size} game, the "
            f"difference of the two sides is a rational function that {outcome}."
        )
    )
    verdict: Verdict = "proved" if holds else "refuted"
    statement = claim.format_wording(field.game)
    title = claim.weighted_title if field.game.is_weighted else ""
    return Proof(claim.id, statement, claim.formula, verdict, "this size", (*steps,), title=title)

"""The paper's statements in its own order, each with its text and all of its checks.

Equations (1), (2) and (6) are definitions, though (6) relies on F being tangent to the simplex.
The provers lie in a lower layer, so a statement that they word too is taken from there.
"""

import re
import reprlib

from mfode.claims import family_checks, lagging_edges, round_checks, strategy_checks, table_checks
from mfode.claims.checks import (
    Check,
    make_derived_check,
    make_erratum_check,
    make_family_check,
    make_lagging_edge_check,
    make_maximal_inequality_check,
    make_nash_check,
    make_proof_check,
    make_round_check,
    make_simplex_point_check,
    make_skipped_check,
    make_statistical_check,
    make_strategy_check,
    make_unequal_reward_check,
)
from mfode.claims.claim import Claim, Finding
from mfode.claims.misprints import static, stochastic
from mfode.claims.scope import Scope
from mfode.claims.statistical import StatisticalTests
from mfode.errors import InputError
from mfode.proofs import statements
from mfode.proofs.statements import Statement

_NO_CONSTANTS = "Its constants are not given, so no finite computation can confirm or refute it."
_INFINITE_RUNS = "It concerns the whole of an infinite run, and gives no rate that could be tested."
_BY_READING = "It appears to be misprinted, but that was found by reading alone."
_NOT_APPLICABLE = Finding.unchecked(
    "Not checked for this game. For the paper's model, with equally likely states and unit "
    "rewards, see mfode verify with no size."
)


def run_checks(statement: Statement, scope: Scope) -> list[Claim]:
    """Return a row for each check that applies, or one unchecked row if none does."""
    id, default_description = statement.id, statement.format_wording()
    rows = [row for check in statement.checks for row in check(id, default_description, scope)]
    return [
        Claim(id=id, statement=description, **vars(finding))
        for description, finding in rows or [(default_description, _NOT_APPLICABLE)]
    ]


def _make_statement(id: str, description: str, *checks: Check) -> Statement:
    return Statement(id, description, checks=checks)


_BOUNDS_ON_Y = make_round_check(round_checks.check_bounds_on_y)
# Since F sums to 0, Lemma 5.5 says that F tends to 0, as Theorem 2.2 does.
_F_VANISHES = make_statistical_check(StatisticalTests.check_field_vanishes)

_ORDERED_STATEMENTS = (
    statements.SUCCESS.with_checks(make_proof_check()),
    _make_statement(
        "Lemma 2.1",
        "H has the minimum 1 and the maximum min(M1, M2).",
        make_erratum_check(
            "proof",
            static.refute_extremum_cases,
            "(a) H = 1 exactly when the graph is complete, with all weights 1. (b) H is greatest "
            "exactly when each vertex of the larger side has one edge.",
        ),
        make_proof_check(),
        make_simplex_point_check(
            table_checks.check_potential_bounds,
            "H stays within its bounds on ∂Δ too, and reaches both.",
        ),
        make_simplex_point_check(
            table_checks.check_potential_minimum,
            "(a) On all of Δ, H = 1 exactly when x_ij = x_i x_j throughout.",
        ),
        make_simplex_point_check(
            table_checks.check_potential_maximum,
            "(b) On all of Δ, H is greatest exactly when no vertex of the larger side has two "
            "edges, and each of the smaller side has at least one.",
        ),
    ),
    _make_statement(
        "Theorem 2.1",
        "H is a bounded submartingale, and so converges.",
        make_proof_check(),
        make_unequal_reward_check(),
        make_statistical_check(StatisticalTests.check_submartingale),
    ),
    _make_statement("Theorem 2.2", "A run converges to the set of equilibria.", _F_VANISHES),
    _make_statement(
        "Theorem 2.3",
        "Each graph with (P) is the limit graph with positive probability.",
        make_statistical_check(StatisticalTests.check_every_graph_appears),
    ),
    _make_statement(
        "(4)",
        "A success on the edge e moves x by (e − x)/(1 + T).",
        make_round_check(round_checks.check_step),
    ),
    statements.MEAN_STEP.with_checks(make_proof_check()),
    statements.TANGENT.with_checks(make_proof_check()),
    _make_statement(
        "Lemma 3.1",
        "The noise η in a step of x has length at most 2/(1 + T).",
        make_round_check(round_checks.check_noise_bound),
    ),
    _make_statement(
        "(7)",
        "A step of x is F/(M1 (1 + T)) plus a noise η with mean 0.",
        make_round_check(round_checks.check_noise_mean),
    ),
    _make_statement(
        "(8)",
        "A step of x has length at most 1/(1 + T).",
        make_erratum_check("proof", stochastic.refute_step_length),
        make_proof_check(corrected=True),
    ),
    _make_statement(
        "Lemma 3.2",
        "In the long run, the success rate lies between 1/M1 and min(M1, M2)/M1.",
        make_erratum_check(
            "text",
            stochastic.refute_success_rate,
            "The success rate has the limit of H (in the remark after the lemma).",
        ),
        make_statistical_check(StatisticalTests.check_success_rate_bounds),
    ),
    statements.LYAPUNOV.with_checks(
        make_proof_check(),
        make_derived_check("(9)", description="H has the derivative p, a sum of squares."),
    ),
    statements.RATE.with_checks(make_proof_check()),
    statements.RATE_IN_TWO_PARTS.with_checks(make_proof_check()),
    statements.CANCELLING_PART.with_checks(make_proof_check()),
    statements.REMAINING_PART.with_checks(make_proof_check()),
    _make_statement(
        "Lemma 4.1",
        "The derivative of H is a variance of efficiencies, in the forms (13) and (14).",
        make_derived_check("(13)", "(14)"),
    ),
    statements.RATE_AS_VARIANCE.with_checks(make_proof_check()),
    statements.RATE_AS_DIFFERENCE.with_checks(make_proof_check()),
    statements.VERTEX_BOUND.with_checks(make_proof_check()),
    _make_statement(
        "(15)",
        "The Cauchy-Schwarz inequality bounds 1 by a product that equals N.",
        make_erratum_check("proof", static.refute_total_mass),
        make_proof_check(corrected=True),
    ),
    _make_statement(
        "Lemma 4.3",
        "p is 0 exactly when any two edges that meet have the same efficiency.",
        make_simplex_point_check(table_checks.check_zero_rate_criterion),
    ),
    _make_statement(
        "(16)",
        "The expected increment of H in one round is P + Q.",
        make_erratum_check("proof", stochastic.refute_increment),
        make_proof_check(corrected=True),
    ),
    statements.FIRST_PART.with_checks(make_proof_check()),
    _make_statement(
        "(18)",
        "The second part of the increment of H is never negative.",
        make_erratum_check(
            "proof",
            stochastic.refute_second_part,
            "The second part of the increment of H simplifies to 2Q.",
        ),
        make_proof_check(corrected=True),
        make_round_check(
            round_checks.check_second_part,
            "Corrected: The second part of the increment of H simplifies to Q.",
        ),
    ),
    _make_statement(
        "Proposition 4.2",
        "Along a run, p tends to 0.",
        make_erratum_check(
            "proof",
            static.refute_level_set_distance,
            "The sets p > ε and p ≤ ε/2 lie a positive distance δ apart.",
        ),
        make_erratum_check("proof", stochastic.refute_first_part, "P equals p/(2T)."),
        make_round_check(
            round_checks.check_drift_lower_bound,
            "Corrected: If no V_i is below 1, P is at least p/(2T), and H drifts by at least "
            "p/(2 M1 T).",
        ),
        make_statistical_check(StatisticalTests.check_rate_vanishes),
    ),
    _make_statement(
        "Corollary 4.1",
        "The success rate tends to the limit of H/M1.",
        make_statistical_check(StatisticalTests.check_success_rate_limit),
    ),
    _make_statement(
        "Lemma 5.1",
        "Where p is small, an edge with some mass is about as efficient as its two ends.",
        make_proof_check(),
    ),
    _make_statement(
        "Lemma 5.2",
        "A step of y is a drift given by the flow, a small remainder r and a noise ζ.",
        make_proof_check(),
        _BOUNDS_ON_Y,
    ),
    _make_statement(
        "(19)",
        "The expected step of y is y (y − N_i − N_j + H)/(M1 T), plus a remainder r.",
        make_proof_check(),
    ),
    _make_statement(
        "(20)",
        "The noise ζ and the remainder r in a step of y obey the printed bounds.",
        _BOUNDS_ON_Y,
    ),
    _make_statement(
        "(21)",
        "The numerator of a step of y has six terms, and is at most 6 T V_i V_j.",
        make_erratum_check(
            "proof",
            stochastic.refute_expansion,
            "The numerator of a step of y expands into the six printed terms.",
        ),
        make_erratum_check(
            "proof",
            stochastic.refute_numerator_mean,
            "Its mean, over (V_i V_j)², is the leading term of (19).",
        ),
        make_proof_check(corrected=True),
        make_round_check(
            round_checks.check_expansion,
            "Corrected: The numerator of a step of y has six terms and, if no V_i is below 1, is "
            "at most 6 T V_i V_j.",
        ),
    ),
    _make_statement(
        "(22)",
        "A step of y is the product of (21) and (22).",
        make_round_check(round_checks.check_factorisation),
    ),
    _make_statement(
        "(23)",
        "A step of y is at most 6/(T x_i x_j).",
        make_round_check(round_checks.check_y_step_bound),
    ),
    _make_statement(
        "Lemma 5.3",
        "While an edge with some mass lags behind H, its y rises and its x falls.",
        make_erratum_check(
            "statement",
            stochastic.refute_supermartingale,
            "(a) For small ε, S, with its term ε/m, is a supermartingale.",
        ),
        make_proof_check(corrected=True),
        make_lagging_edge_check(
            lagging_edges.check_efficiency_drift,
            "(a) For small ε, R is a submartingale from round 144 M1/ε⁴ on.",
        ),
        make_lagging_edge_check(
            lagging_edges.check_share_drift,
            "(a) Corrected: For small ε, S is a supermartingale from round 144 M1/ε⁴ on, with "
            "ε²/(2 M1 m) in place of ε/m.",
        ),
        make_skipped_check(_INFINITE_RUNS, "(b) Late falls of R and late rises of S tend to 0."),
    ),
    _make_statement(
        "Lemma 5.4",
        "After round 24 M1/ε³, a round that moves H by less than ε/2 leads from U(ε) into U(2ε).",
        make_lagging_edge_check(lagging_edges.check_lag_growth),
    ),
    _make_statement(
        "Lemma 5.5",
        "In the limit, no edge with mass is less efficient than H.",
        _F_VANISHES,
        make_skipped_check(
            _BY_READING, "In the proof: the stopping time τ seems to need ∈ in place of ∉."
        ),
    ),
    _make_statement(
        "(24)",
        "From some round on, R never falls by more than ε/2, and S never rises by more.",
        make_skipped_check(_INFINITE_RUNS),
    ),
    _make_statement(
        "Section 5.2",
        "On Λ, H is the sum of the weights k over states, and of k' over signals.",
        make_erratum_check(
            "text",
            static.refute_summation_limits,
            "On Λ, H is a sum of M2 weights k, and of M1 weights k'.",
        ),
        make_family_check(
            family_checks.check_weight_sums,
            "Corrected: At an equilibrium, H is the sum of k over the M1 states, and of k' over "
            "the M2 signals.",
        ),
    ),
    _make_statement(
        "Lemma 5.6",
        "H is constant on the equilibria with one support.",
        make_proof_check(),
        make_family_check(
            family_checks.check_interior_potential,
            domain_description="two exact points of every family of equilibria off ∂Δ",
        ),
    ),
    _make_statement(
        "Proposition 5.1",
        "H is constant on each connected component of Γ.",
        make_family_check(
            family_checks.check_extreme_point_potential,
            "H keeps its value out to the corners of a family, where it meets other families.",
            domain_description="the corners of every family of equilibria off ∂Δ",
        ),
    ),
    _make_statement(
        "(25)",
        "At an equilibrium, ∂F_ij/∂x_ij is H (1 − x_ij/x_i − x_ij/x_j) if x_ij > 0.",
        make_proof_check(),
        make_family_check(family_checks.make_jacobian_test("(25)")),
    ),
    _make_statement(
        "(26)",
        "At an equilibrium, ∂F_ik/∂x_ij is −H x_ik/x_i for another signal k, if x_ij > 0.",
        make_proof_check(),
        make_family_check(family_checks.make_jacobian_test("(26)")),
    ),
    _make_statement(
        "(27)",
        "At an equilibrium, ∂F_lj/∂x_ij is −H x_lj/x_j for another state l, if x_ij > 0.",
        make_proof_check(),
        make_family_check(family_checks.make_jacobian_test("(27)")),
    ),
    _make_statement(
        "(28)",
        "At an equilibrium, ∂F_lk/∂x_ij is 0 if the two edges do not meet and x_ij > 0.",
        make_proof_check(),
        make_family_check(family_checks.make_jacobian_test("(28)")),
    ),
    _make_statement(
        "(29)",
        "At an equilibrium, ∂F_ij/∂x_ij is −H if x_ij = 0.",
        make_proof_check(),
        make_family_check(family_checks.make_jacobian_test("(29)")),
    ),
    _make_statement(
        "(30)",
        "At an equilibrium, ∂F_lk/∂x_ij is 0 for two different entries that are both 0.",
        make_proof_check(),
        make_family_check(family_checks.make_jacobian_test("(30)")),
    ),
    _make_statement(
        "Proposition 5.2",
        "(a) An equilibrium off ∂Δ is linearly stable exactly when its graph has (P).",
        make_erratum_check(
            "statement",
            stochastic.refute_constant_direction,
            "(c) Near an unstable equilibrium, there is noise in every direction θ that has a "
            "positive entry on the support.",
        ),
        make_family_check(family_checks.check_stability_criterion),
        make_family_check(
            family_checks.check_instability_within_support,
            "(b) An unstable equilibrium has a growing eigenvector within its support.",
        ),
        make_family_check(
            family_checks.check_noise_nondegeneracy,
            "(c) Corrected: At an unstable equilibrium, the noise has a positive variance in "
            "every direction θ that is not constant on the support.",
        ),
    ),
    _make_statement(
        "Lemma 5.7",
        "An equilibrium's graph without (P) has a component in which no vertex is a leaf.",
        make_family_check(
            family_checks.check_leafless_component,
            domain_description="the graph of every equilibrium off ∂Δ",
            needs_constant_w=True,
        ),
    ),
    _make_statement(
        "Lemma 5.8",
        "If two values a and b each have chance p, the variance is at least p (b − a)²/4.",
        make_proof_check(),
    ),
    _make_statement(
        "(31)",
        "The variance of W·θ is bounded below through the values that W·θ takes.",
        make_erratum_check(
            "proof",
            stochastic.refute_projection,
            "After a success on (i, j), W·θ is (1 − x_ij) θ_ij.",
        ),
        make_round_check(
            round_checks.check_projection,
            "Corrected: After a success on (i, j), W·θ is θ_ij − x·θ.",
        ),
    ),
    _make_statement(
        "(32)",
        "Near an unstable equilibrium, the variance of W·θ stays above a positive constant.",
        make_family_check(
            family_checks.check_noise_nondegeneracy,
            "Corrected as Proposition 5.2(c) is: At an unstable equilibrium, W·θ has a positive "
            "variance if θ is not constant on the support.",
        ),
    ),
    _make_statement(
        "Corollary 5.1",
        "A perfect signalling system is asymptotically stable.",
        make_family_check(
            family_checks.check_signalling_system_spectrum,
            "A perfect signalling system has the single eigenvalue −H, so it is asymptotically "
            "stable.",
            domain_description="every perfect signalling system",
        ),
    ),
    _make_statement(
        "Definition 6.2",
        "An evolutionarily stable strategy beats every other against that other.",
        make_erratum_check("statement", static.refute_evolutionary_stability),
    ),
    _make_statement(
        "Proposition 6.1",
        "With no zero column, (P, Q) is Nash exactly when P and Q have matching supports and no "
        "column holds two different positive values.",
        make_strategy_check(strategy_checks.check_nash_criterion),
    ),
    _make_statement(
        "Proposition 6.2",
        "A Nash strategy is neutrally stable exactly when P or Q has no zero column, and a column "
        "with several positive entries holds only 0 and 1.",
        make_erratum_check("statement", static.refute_neutral_stability),
        make_nash_check(
            strategy_checks.check_neutral_stability_criterion,
            "Corrected: A Nash strategy is neutrally stable exactly when P or Q has no zero "
            "column, and no column has a repeated maximum strictly between 0 and 1.",
        ),
    ),
    _make_statement(
        "Proposition 6.3",
        "With Definition 6.2 corrected, the evolutionarily stable strategies are the permutation "
        "matrices P, with Q their transpose.",
        make_nash_check(strategy_checks.check_evolutionary_stability_criterion),
    ),
    _make_statement(
        "Proposition 6.4",
        "Ψ maps Λ, the stable equilibria and the signalling systems onto the Nash, neutrally "
        "stable and evolutionarily stable strategies with no zero column.",
        make_simplex_point_check(
            table_checks.check_nash_exactly_on_lambda,
            "(a) Off ∂Δ, Ψ(x) is Nash exactly when x is in Λ.",
        ),
        make_nash_check(
            strategy_checks.check_equilibrium_preimage,
            "A Nash strategy with no zero column is Ψ of an equilibrium: one with (P) if it is "
            "neutrally stable, and a signalling system if it is evolutionarily stable.",
        ),
        make_family_check(
            family_checks.check_image_under_psi,
            "Ψ of an equilibrium off ∂Δ is Nash; it is neutrally stable exactly for a stable one, "
            "and evolutionarily stable exactly for a signalling system.",
        ),
    ),
    _make_statement(
        "Theorem 7.1",
        "With positive probability, a run ends near any given stable equilibrium, and on its "
        "graph.",
        make_statistical_check(StatisticalTests.check_every_neighbourhood_appears),
    ),
    _make_statement(
        "Proposition 7.1",
        "A run that is close to a graph with (P), late enough, stays so for ever with a chance "
        "that is bounded below.",
        make_skipped_check(_NO_CONSTANTS),
    ),
    _make_statement(
        "(33)",
        "In such a run, no edge off the graph is reinforced again.",
        make_skipped_check(_NO_CONSTANTS),
    ),
    _make_statement(
        "(34)",
        "In such a run, the shares within each star change little.",
        make_skipped_check(_NO_CONSTANTS),
    ),
    _make_statement(
        "(35)",
        "In such a run, the weight of each star grows linearly.",
        make_skipped_check(_NO_CONSTANTS),
    ),
    _make_statement(
        "Lemma 7.1",
        "With a chance that is bounded below, (33) is not the first to break.",
        make_erratum_check(
            "statement",
            stochastic.refute_stopping_time_order,
            "Each of (33) to (35) may break strictly later than another.",
        ),
        make_skipped_check(_NO_CONSTANTS),
    ),
    _make_statement(
        "Lemma 7.2",
        "With a chance near 1, (34) is not the first to break.",
        make_skipped_check(_NO_CONSTANTS),
        make_skipped_check(_BY_READING, "In the proof: the last event seems to be reversed."),
    ),
    _make_statement(
        "(36)",
        "Until one of them breaks, a star's edges hold nearly all the weight of its vertices.",
        make_skipped_check(_NO_CONSTANTS),
    ),
    _make_statement(
        "Lemma 7.3",
        "With a chance near 1, (35) is not the first to break.",
        make_skipped_check(_NO_CONSTANTS),
        make_skipped_check(
            _BY_READING, "In the proof: the bounds seem to give the slope 1/M1 − 2η."
        ),
    ),
    _make_statement(
        "Lemma 7.4",
        "For λ > 0, a martingale with steps of at most γ ever gains λ with chance at most "
        "exp(−λ²/(2 Σγ²)).",
        make_erratum_check(
            "statement", stochastic.refute_negative_gain, "The bound of the lemma holds for any λ."
        ),
        make_maximal_inequality_check(),
    ),
    _make_statement(
        "Mutual information",
        "Beyond the paper: Σ x log(w y), which is the mutual information when w = 1, never falls "
        "along the flow.",
        make_proof_check(),
    ),
)
STATEMENTS = {statement.id: statement for statement in _ORDERED_STATEMENTS}


def find_id(text: object) -> str:
    """Return the id that ``"lemma 4.2"``, ``"Prop. 4.1"``, ``"Lemma 2.1(a)"`` or ``16`` means."""
    normalized = str(text).strip().lower().replace("§", "section")
    if equation := re.fullmatch(r"(?:eq[a-z]*\.? *)?\(?(\d+)\)?", normalized):
        matches = [id for id in STATEMENTS if id == f"({equation[1]})"]
    elif named := re.fullmatch(r"([a-z]*)[. _-]*(\d+\.\d+) *(?:\([a-c]\))?", normalized):
        kind = "theorem" if named[1] == "thm" else named[1]
        matches = [
            id for id in STATEMENTS if id.lower().startswith(kind) and id.endswith(f" {named[2]}")
        ]
    else:
        matches = [id for id in STATEMENTS if id.lower() == normalized]
    if len(matches) > 1:
        raise InputError(f"{reprlib.repr(text)} could be {' or '.join(matches)}")
    if not matches:
        raise InputError(
            f"the ledger has no claim {reprlib.repr(text)}; name one as the paper does, "
            'such as "Lemma 4.2" or "(16)"'
        )
    return matches[0]

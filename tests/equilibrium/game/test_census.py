import csv
import io
import json
import pickle
from fractions import Fraction
from unittest.mock import Mock

import numpy as np
import pytest
from brute_force import (
    WEIGHTED_GAMES,
    compute_orbit,
    find_equilibrium_supports,
    is_on_boundary,
    list_supports,
    parse_support,
)
from known_census import CLASSES_BY_H, COUNTS, FAMILIES

from mfode import Game, InputError, LimitError, equilibria, stable_graphs
from mfode.equilibrium import check_support
from mfode.equilibrium.game.cores import find_cores
from mfode.graphs.column_codes import ColumnCoding

UNWEIGHTED_GAMES = [Game(1, 1), Game(4, 1), Game(2, 4), Game(3, 3, reward=2), Game(3, 4)]


def get_counts(census):
    return census.classes, census.labelled, census.stable_classes, census.stable_labelled


@pytest.mark.parametrize("shape", COUNTS)
def test_counts_match_known_values_for_shape_and_transpose(shape):
    pairs = (entry.split(":") for entry in CLASSES_BY_H[shape].split())
    by_H = {Fraction(H): int(count) for H, count in pairs}
    for game in {Game(*shape), Game(*shape[::-1])}:
        assert (get_counts(equilibria(game)), get_counts(equilibria(game, "boundary"))) == COUNTS[
            shape
        ]
        assert equilibria(game).classes_by_H == by_H


@pytest.mark.parametrize(("text", "copies", "H", "dimension", "in_lambda", "signs"), FAMILIES)
def test_families_match_known_values(text, copies, H, dimension, in_lambda, signs):
    support = parse_support(text)
    game = Game(len(support), len(support[0]))
    family = equilibria(game).find(support)
    assert (family.copies, family.H, family.dimension) == (copies, Fraction(H), dimension)
    assert (family.spectrum.positive, family.spectrum.zero, family.spectrum.negative) == signs
    assert family.stable == (signs[0] == 0)
    assert (
        equilibria(game, "lambda").find(support).dimension == family.lambda_dimension == in_lambda
    )


@pytest.mark.parametrize("game", UNWEIGHTED_GAMES + WEIGHTED_GAMES, ids=str)
def test_census_matches_brute_force(game):
    listed = []
    for kind in ("interior", "boundary"):
        for family in equilibria(game, kind):
            members = [member.support for member in family.members()]
            assert set(members) == compute_orbit(game, family.support)
            assert len(members) == family.copies
            assert family.on_boundary == is_on_boundary(family.support) == (kind == "boundary")
            listed += [(support, family.H) for support in members]
    assert sorted(listed) == sorted(find_equilibrium_supports(game).items())


@pytest.mark.parametrize("game", [Game(3, 3), *WEIGHTED_GAMES[:5]], ids=str)
def test_find_returns_class_of_each_labelled_support(game):
    censuses = equilibria(game), equilibria(game, "boundary")
    stable = equilibria(game, stable=True)
    for support in list_supports(game.shape):
        family = censuses[is_on_boundary(support)].find(support)
        assert (family is not None) == (support in find_equilibrium_supports(game))
        assert family is None or family.support in compute_orbit(game, support)
        is_stable = family is not None and family.stable and not family.on_boundary
        assert (stable.find(support) is not None) == is_stable


def test_7x7_census_matches_stable_graphs_and_check_support():
    game = Game(7, 7)
    census, graphs = equilibria(game), stable_graphs(game)
    # Also found by listing every class with no nested lines, and solving each by least squares.
    assert (census.classes, census.labelled) == (7_849, 67_573_158_031)
    assert (census.stable_classes, census.stable_labelled) == (graphs.classes.count, graphs.count)
    generator = np.random.default_rng(7)
    for index in generator.choice(len(census), 40):
        family = census[index]
        shuffled = generator.permutation(generator.permutation(family.support), axis=1)
        direct_family = check_support(game, shuffled).family
        assert (direct_family.H, direct_family.dimension, direct_family.copies) == (
            family.H,
            family.dimension,
            family.copies,
        )
        assert census.find(shuffled) is family
        assert census.find(shuffled.T).copies == family.copies


def test_square_core_counts_match_known_values():
    shapes = [
        (len(core.row_types), len(core.masks))
        for core in find_cores(ColumnCoding(Game(6, 6)), Mock())
    ]
    assert [shapes.count((order, order)) for order in range(1, 7)] == [1, 0, 1, 3, 11, 90]


def test_narrow_game_counts_match_closed_forms():
    # Two states split the signals between them, or both send all of them.
    assert get_counts(equilibria(Game(2, 30))) == (16, 2**30 - 1, 15, 2**30 - 2)
    # Three states: three pairs; a pair and a 2×k block or bottleneck; a hexagon; all edges.
    onto_three, onto_two = 3**12 - 3 * 2**12 + 3, 2**12 - 2
    assert equilibria(Game(12, 3)).labelled == 2 * onto_three + 3 * onto_two + 1


@pytest.mark.parametrize(
    "game",
    [
        Game(5, 5, prior=[0.3, 0.2, 0.2, 0.2, 0.1]),
        Game(4, 4, reward=np.eye(4, dtype=int) + 1),
        Game(7, 3, prior=[0.2, 0.2, 0.2, 0.1, 0.1, 0.1, 0.1]),
        Game(5, 6),
    ],
    ids=str,
)
def test_stable_census_equals_stable_subset_of_census(game):
    census, stable = equilibria(game), equilibria(game, stable=True)
    assert get_counts(stable) == 2 * (census.stable_classes, census.stable_labelled)
    for family in stable:
        actual = census.find(family.support)
        assert (actual.H, actual.dimension, actual.copies) == (
            family.H,
            family.dimension,
            family.copies,
        )


def test_unequal_states_pool_only_on_boundary():
    assert not equilibria(Game(2, 1, prior=[0.6, 0.4]))
    game = Game(3, 3, prior=[0.5, 0.3, 0.2])
    assert [family.label for family in equilibria(game, stable=True)] == ["perfect signalling"]
    assert equilibria(game, "boundary").find(parse_support("110 001 000")).can_resist_invasion


@pytest.mark.parametrize(
    "game",
    [Game(8, 8), Game(2000, 2000), Game(3, 500), Game(5, 5, reward=np.eye(5) + 1)],
    ids=lambda game: game.size,
)
def test_oversized_census_raises_with_alternative(game):
    with pytest.raises(LimitError, match="stable_graphs"):
        equilibria(game)


def test_too_many_stable_classes_raises():
    with pytest.raises(LimitError, match="--count"):
        equilibria(Game(40, 40), stable=True)


def test_invalid_arguments_raise():
    with pytest.raises(InputError, match="kind must be one of"):
        equilibria(Game(2, 2), "inside")
    with pytest.raises(InputError, match="expected a game"):
        equilibria("3x3")


def test_census_exports_csv_json_and_latex(tmp_path):
    census = equilibria(Game(3, 3))
    rows = list(csv.DictReader(io.StringIO(census.to_csv())))
    assert [row["H"] for row in rows] == ["3", "2", "2", "1.5", "1"]
    assert [parse_support(row["support"][1:-1]) for row in rows] == [f.support for f in census]
    assert [record["copies"] for record in json.loads(census.to_json())] == [6, 9, 9, 6, 1]
    census.save(tmp_path / "table.tex")
    assert (tmp_path / "table.tex").read_text(encoding="utf-8") == census.to_latex()
    assert sum(" & " in line for line in census.to_latex().splitlines()) == 6


def test_html_escapes_state_names():
    game = Game(["<b>", "b"], 2, prior=[0.9, 0.1])
    census = equilibria(game, "boundary")
    assert "&lt;b&gt;" in census._repr_html_()
    assert (
        "<b>"
        not in census._repr_html_() + census[0]._repr_html_() + census[-1].invasion._repr_html_()
    )


def test_census_with_cached_spectra_survives_pickling():
    census = equilibria(Game(3, 3))
    spectra = [list(family.spectrum) for family in census]
    copy = pickle.loads(pickle.dumps(census))
    assert copy == census
    assert [list(family.spectrum) for family in copy] == spectra

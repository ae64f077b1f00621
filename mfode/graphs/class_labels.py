"""Short names for the classes of star forests.

A name is true of every graph in its class: states that a relabelling can exchange are never
named singly ("one of states 2, 3 dropped out"). Distinct classes of a game get distinct names.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mfode.base.formatting import inflect_noun
from mfode.graphs.canonical import Groups
from mfode.graphs.supports import Star
from mfode.graphs.symmetry import get_symmetry_group
from mfode.model.game import Game


class _LabelSide(NamedTuple):
    """The states or the signals, with the sets that relabellings exchange."""

    noun: str
    names: Sequence[str]
    orbits: Groups

    @property
    def is_single_orbit(self) -> bool:
        return len(self.orbits) == 1

    def describe_vertices(self, vertices: Sequence[int]) -> str:
        if self.is_single_orbit:
            return f"{len(vertices)} {inflect_noun(len(vertices), self.noun)}"
        named_vertices: list[int] = []
        phrases = []
        for orbit in self.orbits:
            count = len(set(vertices).intersection(orbit))
            if count == len(orbit):
                named_vertices += orbit
            elif count:
                phrases.append(f"{'one' if count == 1 else count} of {self._format_names(orbit)}")
        if named_vertices:
            phrases.insert(0, self._format_names(sorted(named_vertices)))
        return " and ".join(phrases)

    def _format_names(self, vertices: Sequence[int]) -> str:
        names = ", ".join(self.names[index] for index in vertices)
        return f"{inflect_noun(len(vertices), self.noun)} {names}"


def label_forest(
    game: Game, stars: Sequence[Star], dropped: Sequence[int], unused: Sequence[int]
) -> str:
    """Return the label of a forest's class, given its `dropped` states and `unused` signals."""
    group = get_symmetry_group(game)
    state_orbits, signal_orbits = group.orbits
    states = _LabelSide("state", game.states, state_orbits)
    signals = _LabelSide("signal", game.signals, signal_orbits)
    synonyms = [(star.signals, star.states) for star in stars if len(star.signals) > 1]
    bottlenecks = [(star.states, star.signals) for star in stars if len(star.states) > 1]

    phrases = [] if bottlenecks or dropped else ["perfect signalling"]
    if synonyms:
        phrases.append(_describe_stars("synonym", synonyms, signals, states))
    if bottlenecks:
        phrases.append(_describe_stars("bottleneck", bottlenecks, states, signals))
    if dropped:
        phrases.append(f"{states.describe_vertices(dropped)} dropped out")
    if unused:
        phrases.append(f"{signals.describe_vertices(unused)} unused")
    if len(group.state_twins) > 1 and len(group.signal_twins) > 1:
        # The rewards then depend on which state has which signal.
        edges = sorted((i, j) for star in stars for i in star.states for j in star.signals)
        pairs = " ".join(f"{game.states[i]}-{game.signals[j]}" for i, j in edges)
        phrases.append(f"paired like {pairs}")
    return ", ".join(phrases)


def _describe_stars(
    noun: str,
    stars: list[tuple[tuple[int, ...], tuple[int, ...]]],
    leaf_side: _LabelSide,
    centre_side: _LabelSide,
) -> str:
    """Describe the synonyms or the bottlenecks, each given as its leaves and its centre."""
    stars = sorted(stars, key=lambda star: -len(star[0]))
    if leaf_side.is_single_orbit and centre_side.is_single_orbit:
        details = " + ".join(str(len(leaves)) for leaves, _ in stars) + f" {leaf_side.noun}s"
    elif centre_side.is_single_orbit:
        details = "; ".join(leaf_side.describe_vertices(leaves) for leaves, _ in stars)
    else:
        details = "; ".join(
            f"{leaf_side.describe_vertices(leaves)} for {centre_side.describe_vertices(centre)}"
            for leaves, centre in stars
        )
    return f"{noun} ({details})" if len(stars) == 1 else f"{len(stars)} {noun}s ({details})"

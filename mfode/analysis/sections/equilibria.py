"""The sections that list the equilibria and their stability."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

from mfode import plots
from mfode.analysis import cost_model
from mfode.analysis.findings import Findings, Omissions
from mfode.analysis.section import Results, Section, record_omission
from mfode.analysis.sections import boundary
from mfode.base.formatting import format_count_in_prose, format_quantity
from mfode.base.table import Table
from mfode.equilibrium import Census, equilibria
from mfode.equilibrium.model_check import has_independent_choices
from mfode.errors import LimitError
from mfode.graphs.stable_graphs import StableGraphs, stable_graphs
from mfode.process import EdgeProcess

_MAX_MODEL_FAMILIES_SHOWN = 8
_MAX_GAME_FAMILIES_DRAWN = 24
_MAX_FAMILIES_WITH_SPECTRA = 100

_DEFINITION = (
    "An equilibrium is a rest point of learning, where the players' strategies do not change on "
    "average. It is stable if small perturbations do not grow. Equilibria that use the same "
    "options, up to relabelling, form a class."
)


class ModelEquilibriaSection(Section):
    """A model's stable families, or all its families if payoffs differ and none may be stable."""

    template = "model/equilibria.html"
    file_titles: ClassVar[dict[str, str]] = {"equilibria": "The families of equilibria"}

    def compute_theory(self, analysis: Findings) -> Results:
        from mfode.equilibrium.general.rest_point import has_negative_payoff

        model, omissions = self.process.model, analysis.omissions
        message = "The equilibria are not listed, since {cause}"
        if not self.process.rule.is_papers:
            cause = "stability is computed only for the default rule."
        elif model.has_invention:
            cause = "a model that invents its options has no fixed set of strategies."
        elif not has_independent_choices(model):
            cause = (
                "the exact search needs a separate table of weights for each choice. For a "
                "numerical search, try mfode.equilibrium.find_rest_points."
            )
        elif has_negative_payoff(model):
            cause = "stability needs payoffs that are never negative."
        elif not (model.has_one_payoff or cost_model.can_list_nash(model)):
            cause = (
                "the players' payoffs differ, and a report then lists them only for a small model "
                "with two choices. For a larger one with two choices, try mfode equilibria."
            )
        else:
            with record_omission(omissions, "equilibria", message + "."):
                return {"census": equilibria(model, stable=model.has_one_payoff)}
            return {}
        omissions["equilibria"] = message.format(cause=cause)
        return {}

    def summarise_theory(self, analysis: Findings) -> dict[str, str]:
        census = analysis.census
        if census is None:
            return {}
        sentences = [_DEFINITION]
        if census.only_stable:
            sentences += self._describe_stable_families(analysis)
        else:
            sentences.append(f"The equilibria form {_describe_classes(census)}.")
        if not census.complete:
            sentences.append("The list may be incomplete.")
        return {"Equilibria": " ".join(sentences)}

    def export_data(self, analysis: Findings) -> dict[str, Any]:
        return {} if analysis.census is None else {"equilibria": analysis.census.to_dict()}

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        if census := analysis.census:
            with suppress(LimitError):  # too many states to draw; the table still has the families
                displayed_census = replace(census, families=tuple(self._select_families(census)))
                yield "equilibria", plots.atlas(displayed_census)

    def build_tables(self, analysis: Findings) -> Iterator[tuple[str, Table]]:
        if analysis.census:
            yield "equilibria", analysis.census.table()

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        from mfode.equilibrium.general.family import format_choice_support

        return {"select_families": self._select_families, "urns_label": format_choice_support}

    def _select_families(self, census: Any) -> list[Any]:
        """Return the families that the page shows: the best stable ones, or a sample of all."""
        from mfode.plots.atlases import choose_families

        if census.only_stable:
            return list(census[:_MAX_MODEL_FAMILIES_SHOWN])
        return choose_families(census, _MAX_MODEL_FAMILIES_SHOWN)

    def _describe_stable_families(self, analysis: Findings) -> Iterator[str]:
        census = analysis.census
        count = census.stable_classes
        yield (
            f"There {_get_verb(count)} {format_quantity(count, 'class', 'classes')} of stable "
            "equilibria."
        )
        if dependent_count := census.classes - count:
            yield (
                f"Whether {dependent_count:,} more {_get_verb(dependent_count)} stable depends "
                "on the strategies at information sets (what a player observes) that are off-path "
                "(never reached) or have zero payoff."
            )
        if len(census):
            low, high = (analysis.score.format_value(float(census[k].H)) for k in (-1, 0))
            span = f"is {low}" if low == high else f"ranges from {low} to {high}"
            yield f"The payoff of these equilibria {span}."


class GameEquilibriaSection(Section):
    """The equilibria of the paper's game off ∂Δ, and those on ∂Δ that trials can reach."""

    process: EdgeProcess
    template = "game/equilibria.html"
    file_titles: ClassVar[dict[str, str]] = {
        "equilibria": "The equilibria off the boundary",
        "stable-graphs": "The stable graphs, counted by potential",
        "boundary": "The boundary equilibria that can resist invasion or were reached",
    }

    def compute_theory(self, analysis: Findings) -> Results:
        graphs = self._count_stable_graphs(analysis.omissions)
        return {"stable_graphs": graphs, "census": self._list_families(graphs, analysis.omissions)}

    def evaluate_trials(self, analysis: Findings) -> Results:
        families = boundary.find_families(
            self.process.source, analysis.outcomes, analysis.basins, analysis.omissions
        )
        return {"boundary": families}

    def summarise_theory(self, analysis: Findings) -> dict[str, str]:
        sentences = [self._describe_interior(analysis)]
        if analysis.boundary:
            count = sum(bool(family.can_resist_invasion) for family in analysis.boundary)
            sentences.append(
                "Of those that leave a state or a signal unused, "
                f"{format_quantity(count, 'class', 'classes') if count else 'none'} can resist "
                "every invasion, which is a small weight given to the unused state or signal."
            )
        sentences.append(boundary.describe_invadable_limits(self.process.source, analysis))
        text = " ".join(filter(None, sentences))
        return {"Equilibria": text and f"{_DEFINITION} {text}"}

    def export_data(self, analysis: Findings) -> dict[str, Any]:
        census, graphs, data = analysis.census, analysis.stable_graphs, {}
        if census is not None and not census.only_stable:
            can_list = cost_model.can_list_families(self.process.source, len(census))
            data["equilibria"] = census.to_dict(families=can_list)
        if graphs is not None:
            data["stable_graphs"] = {"classes": graphs.classes.count, "labelled": graphs.count}
        if analysis.boundary is not None:
            data["boundary"] = [family.to_dict() for family in analysis.boundary]
        return data

    def draw_figures(self, analysis: Findings) -> Iterator[tuple[str, Any]]:
        from mfode.analysis.report.markup import can_draw_graphs

        if analysis.census and can_draw_graphs(self.process.source):
            yield "equilibria", plots.atlas(analysis.census, most=_MAX_GAME_FAMILIES_DRAWN)

    def build_tables(self, analysis: Findings) -> Iterator[tuple[str, Table]]:
        game, census = self.process.source, analysis.census
        if census and cost_model.can_list_families(game, len(census)):
            yield "equilibria", census.table(spectra=len(census) <= _MAX_FAMILIES_WITH_SPECTRA)
        if analysis.stable_graphs:
            yield "stable-graphs", analysis.stable_graphs.table()
        if analysis.boundary:
            table = Census(game, "boundary", analysis.boundary, only_stable=True).table()
            title = "Stable classes on the boundary that can resist invasion, or that were reached"
            yield "boundary", replace(table, caption=f"{title}, {game}")

    def build_context(self, analysis: Findings) -> dict[str, Any]:
        from mfode.analysis.report.markup import build_game_context
        from mfode.plots.atlases import choose_families

        game = self.process.source
        return build_game_context(game) | {
            "choose_families": choose_families,
            "invadable_limits": boundary.describe_invadable_limits(game, analysis),
            "locked": boundary.find_locked_run(game, analysis),
        }

    def _count_stable_graphs(self, omissions: Omissions) -> StableGraphs | None:
        message = "The game is too large for its stable graphs to be counted here."
        if cost_model.can_count_stable_graphs(self.process.source):
            with record_omission(omissions, "stable_graphs", message):
                graphs = stable_graphs(self.process.source)
                graphs.table()  # raises LimitError here, and not while the page is rendered
                return graphs
        omissions["stable_graphs"] = message
        return None

    def _list_families(self, graphs: StableGraphs | None, omissions: Omissions) -> Census | None:
        """Return all the equilibria off ∂Δ, or else the stable ones if they are few enough."""
        game = self.process.source
        message = "The game is too large for its unstable equilibria to be listed."
        with record_omission(omissions, "equilibria", message):
            return equilibria(game)
        if graphs is not None and cost_model.can_list_families(game, graphs.classes.count):
            return equilibria(game, stable=True)
        return None

    def _describe_interior(self, analysis: Findings) -> str:
        census, graphs = analysis.census, analysis.stable_graphs
        interior = "equilibria that use every state and signal"
        if census is not None and not census.only_stable:
            if not census.classes:
                return "No equilibrium uses every state and signal."
            return f"The {interior} form {_describe_classes(census)}."
        if graphs is None:
            return ""
        if not graphs.count:
            return f"None of the {interior} is stable."
        return (
            f"The stable {interior} form "
            f"{format_quantity(graphs.classes.count, 'class', 'classes')}."
        )


def _describe_classes(census: Any) -> str:
    """Return the number of classes in `census`, and how many of them are stable."""
    class_count, stable_count = len(census), census.stable_classes
    if class_count == 1:
        stability = "which is stable" if stable_count else "which is unstable"
    elif stable_count in (0, class_count):
        stability = "all stable" if stable_count else "none of them stable"
    else:
        stability = (
            f"of which {format_count_in_prose(stable_count)} {_get_verb(stable_count)} stable"
        )
    return f"{format_quantity(class_count, 'class', 'classes')}, {stability}"


def _get_verb(count: int) -> str:
    return "is" if count == 1 else "are"

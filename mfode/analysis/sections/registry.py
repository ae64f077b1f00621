"""The sections of each kind of process, in the order of the page. List a new section here."""

from functools import singledispatch

from mfode.analysis.section import Section
from mfode.analysis.sections import network, population
from mfode.analysis.sections.connections import ConnectionsSection
from mfode.analysis.sections.equilibria import GameEquilibriaSection, ModelEquilibriaSection
from mfode.analysis.sections.invention import InventionSection
from mfode.analysis.sections.learning import GameLearningSection, LearningSection
from mfode.analysis.sections.ode import GameOdeSection, ModelOdeSection
from mfode.analysis.sections.outcomes import LimitGraphSection, SnapshotSection
from mfode.analysis.sections.overview import (
    AbstractSection,
    GameAbstractSection,
    TheoryOverviewSection,
)
from mfode.analysis.sections.proofs import GameProofsSection, ModelProofsSection
from mfode.analysis.sections.reproduction import GameReproductionSection, ReproductionSection
from mfode.analysis.sections.specification import GameSection, ModelSection
from mfode.analysis.sections.stable_graphs import StableGraphSection
from mfode.process import (
    EdgeProcess,
    NetworkEdgeProcess,
    NetworkProcess,
    PopulationProcess,
    UrnProcess,
)


@singledispatch
def list_sections(process: UrnProcess) -> list[Section]:
    """Return the sections of an analysis of `process`."""
    return [
        AbstractSection(process),
        SnapshotSection(process),
        LearningSection(process),
        InventionSection(process),
        TheoryOverviewSection(process),
        ModelSection(process),
        ModelOdeSection(process),
        ModelProofsSection(process),
        ModelEquilibriaSection(process),
        ReproductionSection(process),
    ]


@list_sections.register
def _list_edge_sections(process: EdgeProcess) -> list[Section]:
    return [
        GameAbstractSection(process),
        LimitGraphSection(process),
        GameLearningSection(process),
        TheoryOverviewSection(process),
        GameSection(process),
        GameOdeSection(process),
        GameProofsSection(process),
        GameEquilibriaSection(process),
        ConnectionsSection(process),
        GameReproductionSection(process),
    ]


@list_sections.register
def _list_network_sections(process: NetworkProcess) -> list[Section]:
    return [
        AbstractSection(process),
        network.SubgraphSection(process),
        LearningSection(process),
        TheoryOverviewSection(process),
        network.NetworkSection(process),
        ModelOdeSection(process),
        ModelProofsSection(process),
        ModelEquilibriaSection(process),
        ReproductionSection(process),
    ]


@list_sections.register
def _list_network_edge_sections(process: NetworkEdgeProcess) -> list[Section]:
    return [
        AbstractSection(process),
        network.NetworkLimitSection(process),
        LearningSection(process),
        TheoryOverviewSection(process),
        network.NetworkSection(process),
        network.NetworkOdeSection(process),
        network.NetworkProofsSection(process),
        StableGraphSection(process),
        ReproductionSection(process),
    ]


@list_sections.register
def _list_population_sections(process: PopulationProcess) -> list[Section]:
    return [
        AbstractSection(process),
        population.ConventionSection(process),
        LearningSection(process),
        InventionSection(process),
        TheoryOverviewSection(process),
        population.PopulationSection(process),
        ModelOdeSection(process),
        ModelProofsSection(process),
        population.PopulationEquilibriaSection(process),
        ReproductionSection(process),
    ]

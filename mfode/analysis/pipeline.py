"""The function `analyze`: argument validation, the stages of the sections, and the report."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mfode.analysis import cost_model
from mfode.analysis.findings import add_results
from mfode.analysis.output_directory import PAGE_FILE, prepare_directory, publish_report
from mfode.analysis.result import Analysis
from mfode.analysis.section import TrialOptions
from mfode.analysis.sections.registry import list_sections
from mfode.base.files.atomic_write import PathLike
from mfode.base.numbers import to_count
from mfode.base.runtime.executor import preload_modules
from mfode.base.seeds import RandomSource, to_seed
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.process import UrnProcess, make_process
from mfode.process.ranges import compute_payoff_range
from mfode.rules.rule import Rule
from mfode.urn.request import MAX_ROUNDS, check_request

# These take about a second to import, which overlaps with the simulation.
_REPORT_MODULES = (
    "scipy.integrate",
    "mfode.analysis.report.html",
    "mfode.plots.atlases",
    "matplotlib.backends.backend_pdf",
    "fontTools.subset",
)


def analyze(
    game: Game | Model | UrnProcess,
    out: PathLike | None = "report",
    *,
    rule: Rule | type[Rule] | str | None = None,
    rounds: Any = None,
    runs: Any = None,
    rng: RandomSource = None,
    overwrite: bool = False,
    progress: bool = True,
    typed: Sequence[str] = (),
) -> Analysis:
    """Analyse one game or model in full, and write the results to ``report.html``.

    Learning is simulated and compared with the mean-field ODE, the identities of that ODE are
    proved, and the equilibria are listed. A part that is too large, or does not apply, is omitted
    with the reason.

    Parameters
    ----------
    game : Game, Model or UrnProcess
    out : path or None
        The directory for the report, its figures and its tables. Another job's report there moves
        to a subdirectory such as ``earlier-1``, and no other file is deleted. None writes nothing.
    rule : Rule or str, optional
        The learning rule; by default the paper's. Under another, a `Game` is studied as a model.
    rounds : int, optional
        The length of each run. By default 10⁹, or less for a model whose runs are costly. A
        population has 10³ to 10⁵ rounds for each agent.
    runs : int, optional
        By default 10,000, or fewer where runs are costly. The default depends on the game, the
        rule and `rounds`, never on the machine.
    rng : int or numpy.random.Generator, optional
        The seed. By default one is chosen, and printed in the report.
    overwrite : bool
        Whether to replace another job's report, instead of keeping it.
    progress : bool
        Whether to show the stages of the work on a terminal, and the progress of long runs.
    typed : list of str
        The arguments that name a model and its rule in a shell, for the report to repeat.

    Returns
    -------
    Analysis
        Printing it gives a short summary.

    Examples
    --------
    >>> import mfode
    >>> analysis = mfode.analyze(mfode.Game(2, 2), out=None, runs=100, rng=1)
    >>> analysis.census.stable_labelled, analysis.outcomes.imperfect.count
    (2, 0)
    """
    process, seed = make_process(game, rule), to_seed(rng)
    process.require_numbers("an analysis")
    process.rule.check_payoffs(*compute_payoff_range(process.model))
    if rounds is None:
        rounds = cost_model.choose_rounds(process)
    rounds = to_count(rounds, "rounds", maximum=MAX_ROUNDS)
    if runs is not None:
        runs = check_request(process, rounds, runs).runs
    directory = None if out is None else prepare_directory(out)

    sections = tuple(list_sections(process))
    analysis = Analysis(process=process, seed=seed, rounds=rounds, typed=typed, sections=sections)
    with preload_modules(() if directory is None else _REPORT_MODULES):
        analysis = _run_stages(analysis, TrialOptions(runs, progress))
    if directory is None:
        return analysis
    _print_stage("Writing the report", progress)
    from mfode.analysis.report.html import build_report_files

    set_aside = publish_report(directory, build_report_files(analysis), overwrite)
    return replace(analysis, report=directory / PAGE_FILE, set_aside=set_aside)


def _run_stages(analysis: Analysis, options: TrialOptions) -> Analysis:
    _print_stage("Proving the identities and finding the equilibria", options.progress)
    for section in analysis.sections:
        analysis = add_results(analysis, section.compute_theory(analysis))
    _print_stage("Simulating the urn and the ODE (their first use compiles them)", options.progress)
    for section in analysis.sections:
        analysis = add_results(analysis, section.run_trials(analysis, options))
    for section in analysis.sections:
        analysis = add_results(analysis, section.evaluate_trials(analysis))
    return analysis


def _print_stage(stage: str, progress: bool) -> None:
    if progress and sys.stderr.isatty():
        print(f"{stage}...", file=sys.stderr, flush=True)

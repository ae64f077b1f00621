"""``mfode simulate``: runs of a game or a model, with their tables and figures."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mfode.base.option_parser import split_numbers
from mfode.cli.model_arguments import build_game_or_model
from mfode.cli.options import GameOptions, Numbers
from mfode.cli.output import print_json
from mfode.cli.round_lists import split_rounds
from mfode.errors import InputError

if TYPE_CHECKING:
    from mfode.base.table import Table
    from mfode.process import Measure, UrnProcess
    from mfode.urn.runs import Runs

_DEFAULT_ROUNDS, _DEFAULT_RUNS, _DEFAULT_MAX_OUTCOMES = "1e6", "1000", "10"
_GROUPING_BY_TABLE = {"outcomes": None, "graphs": "graph", "play": "play", "families": "family"}


def command(
    size: str,
    /,
    *,
    rounds: Numbers = None,
    runs: Numbers = None,
    seed: Numbers = None,
    rule: str | None = None,
    method: Literal["auto", "step", "leap"] | None = None,
    record: str | None = None,
    first_run: Numbers = None,
    above: Numbers = None,
    measure: str | None = None,
    confidence: str = "0.95",
    out: str | None = None,
    overwrite: bool = False,
    table: Literal["outcomes", "graphs", "play", "families", "means", "runs"] | None = None,
    plot: str | None = None,
    most: Numbers = None,
    workers: Numbers = None,
    scheduler: str | None = None,
    json: bool = False,
    game: GameOptions | None = None,
) -> None:
    """Simulate a game or a model under any learning rule, and report the runs' outcomes.

    Parameters
    ----------
    size
        STATESxSIGNALS, such as 3x3; a model, such as two-senders, chain:length=3 or FILE.py; a
        network's graph, such as petersen, cycle:10 or edges.csv; or a .nc file of saved runs,
        to show or extend to --rounds.
    rounds
        The length of each run, up to 1e15. 1e6 by default.
    runs
        The number of runs. 1000 by default.
    seed
        The seed. By default that of the work being resumed, or else one is chosen and printed.
    rule
        roth-erev (the default), bush-mosteller, softmax, win-stay-lose-randomise,
        win-stay-lose-inaction or FILE.py:CLASS, with any settings after a colon, as in
        roth-erev:forgetting=0.01,punishment=1.
    method
        Whether to play every round or to leap over many. The law is the same. auto by default.
    record
        What to record for a .nc file or for --plot: rounds such as 100,1e4, a number of log-spaced
        rounds, or log.
    first_run
        The number of the first run. With --runs 1, it plays that run alone.
    above
        Thresholds, such as 0.8,0.95: report the share of runs with the measure above each.
    measure
        The measure for --above and --plot, such as cumulative_payoff; an unknown name lists them
        all. By default expected success, or a model's expected payoff, but H in a figure of the
        paper's rule.
    confidence
        The level of the intervals.
    out
        A .nc file for the runs themselves, or a .csv, .tex, .html or .json file for a table.
        Runs are saved as they end, and the same command resumes the work.
    overwrite
        Replace a file that this command did not write, or that has been edited since.
    table
        The table to print or save: classes of limit graphs, labelled graphs, modal strategy
        profiles (play), the stable families that runs are near, means, or each run. The outcomes
        of runs without limit graphs are their modal strategy profiles.
    plot
        A .pdf, .svg or .png file, for a figure of the measure along the recorded rounds. With no
        record, or with --table outcomes, graphs or play, it shows the shares of the outcomes.
    most
        The maximum number of outcomes that --plot draws separately, by frequency. 10 by default.
    workers
        The number of threads. By default, one for each core.
    scheduler
        The address of a Dask scheduler whose workers are to play the runs.
    json
        Print one JSON document.
    """
    from mfode import plots
    from mfode.base.files.checkpoint import open_checkpoint
    from mfode.base.intervals import compute_normal_quantile
    from mfode.base.netcdf import is_netcdf
    from mfode.base.numbers import to_fraction
    from mfode.process import make_process
    from mfode.sweeps.cluster import connect
    from mfode.urn import simulation
    from mfode.urn.request import check_request
    from mfode.urn.runs import execute_request, make_extension_request

    confidence_level = float(to_fraction(confidence, "--confidence"))
    compute_normal_quantile(confidence_level)
    thresholds = split_numbers(above) if above else []
    _check_output_options(out, record, plot)
    recording = split_rounds(record.rstrip(","), "--record") if record and "," in record else record

    saved: Any = None
    make_request: Any
    if is_netcdf(size):
        if any((runs, seed, method, first_run, game not in (None, GameOptions()))):
            raise InputError(f"{size} fixes the game, --runs, --seed, --method and --first-run")
        if record and rounds is None:
            raise InputError(f"--record needs --rounds, the round to which {size} is extended")
        saved = simulation.load(size, rule=rule)
        process, is_recorded = saved.process, bool(record or saved.record)
        make_request = partial(make_extension_request, saved, rounds)
    else:
        process, is_recorded = make_process(build_game_or_model(size, game), rule), bool(record)
        make_request = partial(
            check_request,
            process,
            _DEFAULT_ROUNDS if rounds is None else rounds,
            _DEFAULT_RUNS if runs is None else runs,
            rng=seed,
            method=method or "auto",
            first_run=first_run or 0,
        )
    process.require_numbers("a simulation")
    measure_name = process.resolve_measure_name(measure)
    estimates = (confidence_level, thresholds, measure_name)
    _check_estimates(process, table, *estimates[1:])
    shows_curves = is_recorded and table not in _GROUPING_BY_TABLE
    _check_plot(plot, most, process.get_measure(measure_name), shows_curves)
    saves_runs = out is not None and is_netcdf(out)
    has_curves, has_means = plot is not None and shows_curves, json or table in (None, "means")
    for option, is_ignored, remedy in (
        ("--measure", measure and not (above or has_curves), "--above, or --plot with --record"),
        ("--above", above and not has_means, "--table means or --json"),
        ("--record", record and not (saves_runs or has_curves), "--out FILE.nc, or no --table"),
        (
            "--confidence",
            confidence_level != 0.95 and table == "runs" and not json and (has_curves or not plot),
            "another --table",
        ),
    ):
        if is_ignored:
            raise InputError(f"{option} has no effect here: it needs {remedy}")
    request = None if saved and rounds is None else make_request(record=recording)
    if plot is not None and shows_curves:
        _check_curve_rounds(saved, request)
    is_table_saved = out is not None and not saves_runs

    with open_checkpoint(simulation.SIMULATION_JOB, [out, plot], overwrite) as checkpoint:
        if request is None:
            checkpoint.start_or_resume(simulation.fingerprint_runs(saved))
            result = saved
        else:
            request = simulation.begin_simulation(checkpoint, request, saved, bool(seed or saved))
            if checkpoint.is_resumed:
                print(
                    f"mfode: resuming {checkpoint.path}, with seed {request.seed}", file=sys.stderr
                )
            result = None
            if out and not is_table_saved:
                result = simulation.load_finished_runs(checkpoint, Path(out).expanduser(), request)
            if result is None:
                with nullcontext() if scheduler is None else connect(scheduler) as executor:
                    result = execute_request(request, saved, workers, executor, True, checkpoint)
        try:
            if out and is_table_saved:
                default_table = (
                    "outcomes" if result.has_limit_graphs and not thresholds else "means"
                )
                output_table = _add_heading(
                    result, _build_table(result, table or default_table, *estimates)
                )
                checkpoint.write(out, output_table.save)
            elif out:
                checkpoint.write(out, result.save)
            if plot is not None:
                with plots.off_screen():
                    if shows_curves:
                        figure = result.plot(measure=measure)
                    else:
                        by = _GROUPING_BY_TABLE.get(table or "outcomes")
                        figure = result.outcomes(confidence_level, by=by).plot(
                            most=most or _DEFAULT_MAX_OUTCOMES
                        )
                    checkpoint.write(plot, partial(plots.save, figure))
        finally:  # print the summary and the seed even if the disk is full
            _print_results(result, None if is_table_saved and not json else table, estimates, json)


def _add_heading(runs: "Runs", table: "Table") -> "Table":
    """Return `table` with the game, the rule and the seed in its caption, for a separate file."""
    from mfode.urn.runs import format_heading

    lines = dict.fromkeys([format_heading(runs), table.caption])
    return replace(table, caption="\n".join(f"{line}." for line in lines))


def _print_results(
    runs: "Runs", table: str | None, estimates: tuple[float, Any, str], json: bool
) -> None:
    from mfode.urn.runs import build_summary_tables, format_heading

    title, (level, thresholds, measure) = format_heading(runs), estimates
    if json:
        table_entry = {"table": _build_table(runs, table, *estimates).records()} if table else {}
        print_json(runs.to_dict(level, thresholds=thresholds, measure=measure) | table_entry)
    elif table:
        selected_table = _build_table(runs, table, *estimates)
        print(*([] if selected_table.caption == title else [title]), selected_table, sep="\n\n")
    else:
        print(
            title,
            *build_summary_tables(runs, level, thresholds=thresholds, measure=measure),
            sep="\n\n",
        )


def _check_output_options(out: str | None, record: str | None, plot: str | None) -> None:
    from mfode.base.netcdf import check_result_path, is_netcdf

    if record and not (plot or (out and is_netcdf(out))):
        raise InputError("--record needs --out FILE.nc or --plot FILE, to save the record")
    if out is not None:
        check_result_path(out)


def _check_estimates(
    process: "UrnProcess", table: str | None, thresholds: list[str], measure: str
) -> None:
    from mfode.process.measure import parse_threshold

    if table == "graphs" and "graphs" not in process.exported_arrays:
        process.require_edge_weights("limit graphs")
    if table == "families":
        from mfode.outcomes.families import check_family_counting

        check_family_counting(process.model)
    for threshold in thresholds:
        parse_threshold(threshold, [process.get_measure(measure)])


def _check_plot(
    plot: str | None, max_outcomes: str | None, measure: "Measure", shows_curves: bool
) -> None:
    if max_outcomes is not None and (plot is None or shows_curves):
        raise InputError("--most needs a --plot of outcomes")
    if plot is None:
        return
    from mfode.plots.bars import parse_max_rows
    from mfode.plots.saving import check_figure_path

    check_figure_path(plot)
    parse_max_rows(max_outcomes or _DEFAULT_MAX_OUTCOMES)
    if shows_curves and measure.is_sampled:
        raise InputError(
            f"{measure.title} is measured after the last round, so has no curve to plot"
        )


def _check_curve_rounds(*stages: Any) -> None:
    """Raise `InputError` if `stages`, the saved runs and the request, record too few rounds."""
    rounds = set().union(*(stage.record_rounds for stage in stages if stage is not None))
    if len(rounds - {0}) < 2:
        raise InputError(
            "--plot of a curve needs two or more recorded rounds after round 0, not "
            f"{len(rounds - {0})}: use --record log"
        )


def _build_table(
    runs: "Runs", name: str, confidence: float, thresholds: Any, measure: str
) -> "Table":
    if name == "runs":
        return runs.table()
    if name == "means":
        return runs.summary(confidence, thresholds=thresholds, measure=measure)
    return runs.outcomes(confidence, by=_GROUPING_BY_TABLE[name]).table()

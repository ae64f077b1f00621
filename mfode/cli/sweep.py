"""``mfode sweep``: simulation over a grid of settings."""

import re
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from mfode.base.option_parser import is_file_name, split_list, split_numbers, split_settings
from mfode.cli.model_arguments import (
    build_game_or_model,
    check_population_options,
    is_size,
    make_population_factory,
    parse_model_factory,
)
from mfode.cli.options import GameOptions, Numbers, parse_matrix_option, parse_prior
from mfode.cli.output import print_json
from mfode.cli.round_lists import split_rounds
from mfode.cli.settings import parse_setting
from mfode.errors import InputError

RepeatedOption = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)]


def command(
    sizes: list[str],
    /,
    *,
    rounds: RepeatedOption = None,
    prior: RepeatedOption = None,
    initial: RepeatedOption = None,
    reward: Numbers = None,
    payoff: Numbers = None,
    sender_payoff: Numbers = None,
    population: RepeatedOption = None,
    shared: bool = False,
    rule: RepeatedOption = None,
    parameter: RepeatedOption = None,
    runs: Numbers = "1000",
    seed: Numbers = None,
    measure: RepeatedOption = None,
    threshold: Numbers = None,
    judged_by: str | None = None,
    confidence: str = "0.95",
    out: RepeatedOption = None,
    overwrite: bool = False,
    plot: str | None = None,
    against: str | None = None,
    heat_map: bool = False,
    workers: Numbers = None,
    scheduler: str | None = None,
    json: bool = False,
) -> None:
    """Simulate over a grid of sizes or models, parameters, rules and horizons.

    Parameters
    ----------
    sizes
        One or more sizes, such as 3x3 4x4 8x8. A single number is a square game. Or models, such as
        sim-max:states=20, two-senders or FILE.py. Or the networks on graphs, such as cycle:10.
    rounds
        The horizons, such as 1e6,1e12. The same runs are measured at each. 1e6 by default.
    prior
        A prior such as 0.9,0.1, a file, or uniform. Repeat the option for more.
    initial
        Initial weights, such as 0.01,1,100. Or a matrix such as "1,2;2,1", or a file. For a model,
        one setting by weight table, such as signal=10,act=weights.csv. Repeat for more.
    reward
        The reward in every game: a number, or by state and signal a matrix or a file.
    payoff
        Both players' payoff, by state (row) and act (column): a matrix or a file. With it, each
        size gives the states and signals of a sender-receiver model.
    sender_payoff
        The sender's own payoff, in the same format as --payoff.
    population
        A graph whose vertices are agents that play each game with their neighbours, such as
        grid:20x20 or a file. Repeat for more.
    shared
        Give each agent of a population one table, with which it both sends and receives.
    rule
        A rule, named as for mfode simulate; FILE.py:CLASS is one of your own. Repeat for more.
    parameter
        Values for a parameter of the rules or the models, such as forgetting=0,0.001,0.01 or
        signals=2,3,4. Repeat for more.
    runs
        The number of runs of each setting.
    seed
        The seed. By default that of the sweep being resumed, or else one is chosen and printed.
    measure
        What to report, such as expected_payoff or failure; an unknown name lists them all. A model
        has failure only with --threshold.
    threshold
        The success at or below which a run fails. By default, halfway from the best possible to
        losing one state. For a model it is a payoff, and has no default.
    judged_by
        The success or payoff that decides signalling, failure and pooling: expected (the default)
        or cumulative.
    confidence
        The level of the intervals.
    out
        A .nc, .csv, .json, .tex or .html file. Repeat for more. Work is saved as it is done, and
        the same command resumes it.
    overwrite
        Replace a file that this command did not write, or that has been edited since.
    plot
        A .pdf, .svg or .png file, for a figure of the first measure.
    against
        The figure's horizontal axis: size, model, prior, initial, rule, rounds or a parameter.
    heat_map
        Draw a heat map instead of curves.
    workers
        The number of threads. By default, one for each core.
    scheduler
        The address of a Dask scheduler whose workers are to play the runs.
    json
        Print one JSON document.
    """
    from mfode import plots, sweeps
    from mfode.base.netcdf import check_result_path
    from mfode.sweeps.cluster import connect
    from mfode.sweeps.dataset import make_placeholder_dataset
    from mfode.sweeps.runner import execute_sweep, open_sweep_checkpoint, plan_sweep
    from mfode.sweeps.tables import build_sweep_document, save_sweep

    if plot is not None:
        from mfode.plots.saving import check_figure_path

        check_figure_path(plot)
    elif against or heat_map:
        raise InputError("--against and --heat-map need --plot FILE")
    measures = measure and _split_entries(measure)
    options = GameOptions(payoff=payoff, sender_payoff=sender_payoff)
    check_population_options(sizes, population, shared)
    if population:
        factories = _parse_game_factories(sizes, replace(options, reward=reward))
        sources = [
            make_population_factory(f, graph, shared) for f in factories for graph in population
        ]
        reward = None
    else:
        sources = _parse_sources(sizes, options)
    paths = [check_result_path(path) for path in out or []]
    plan = plan_sweep(
        sources,
        rounds=[
            horizon for text in rounds or ["1e6"] for horizon in split_rounds(text, "--rounds")
        ],
        priors=prior and [parse_prior(text) for text in prior],
        initial=initial
        and [weights for text in initial for weights in _parse_initial_weights(text)],
        reward=reward and parse_matrix_option(reward),
        rules=rule,
        parameters=_parse_parameters(parameter or [], sources),
        runs=runs,
        rng=seed,
        measures=measures,
        threshold=threshold,
        judged_by=judged_by,
        confidence=confidence,
        has_checkpoint=bool(paths) or plot is not None,
    )
    if plot is not None:
        draw = partial(plots.sweep_heat_map if heat_map else plots.sweep_curves, x=against)
        with plots.off_screen():  # a figure that cannot be drawn raises before the sweep starts
            draw(make_placeholder_dataset(plan))
    with (
        open_sweep_checkpoint([*paths, plot], overwrite) as checkpoint,
        nullcontext() if scheduler is None else connect(scheduler) as executor,
    ):
        result = execute_sweep(plan, checkpoint, workers, executor, progress=True)
        try:
            for path in paths:
                checkpoint.write(path, partial(save_sweep, result))
            if plot is not None:
                with plots.off_screen():
                    checkpoint.write(plot, partial(plots.save, draw(result)))
        finally:  # print the table even if a file cannot be written
            if json:
                print_json(build_sweep_document(result))
            else:
                print(sweeps.sweep_table(result, measures))


def _split_entries(texts: list[str]) -> list[str]:
    return [entry for text in texts for entry in split_numbers(text)]


def _parse_sources(texts: list[str], options: GameOptions) -> list[Any]:
    """Return sizes as text, a model for each size with payoffs, and factories for other models."""
    sources: list[Any] = []
    for text in texts:
        if options != GameOptions():
            sources += [build_game_or_model(size, options) for size in split_numbers(text)]
        else:
            sources += split_numbers(text) if is_size(text) else [parse_model_factory(text)]
    return sources


def _parse_game_factories(texts: list[str], options: GameOptions) -> list[Any]:
    """Return a model factory for each size and each model in `texts`."""
    from mfode.model.factory import ModelFactory
    from mfode.model.game import as_model

    def make_constant_factory(text: str) -> ModelFactory:
        name = f"{text}x{text}" if text.isdigit() else text
        game = build_game_or_model(name, options)
        return ModelFactory(name, lambda: as_model(game), {})

    factories: list[ModelFactory] = []
    for text in texts:
        if is_size(text) or options != GameOptions():
            factories += map(make_constant_factory, split_numbers(text))
        else:
            factories.append(parse_model_factory(text))
    return factories


def _parse_initial_weights(text: str) -> list[Any]:
    """Parse ``--initial``: one row is a list of weights, and several rows are one matrix."""
    if re.match(r"\s*\w+\s*=", text) and not is_file_name(text):
        settings = split_settings(text, "weight table")
        return [{name: parse_matrix_option(value) for name, value in settings.items()}]
    parsed = parse_matrix_option(text)
    return parsed[0] if isinstance(parsed, list) and len(parsed) == 1 else [parsed]


def _parse_parameters(texts: list[str], sources: list[Any]) -> dict[str, list[Any]]:
    functions = [source.function for source in sources if callable(source)]
    parameters: dict[str, list[Any]] = {}
    for text in texts:
        name, equals, values = text.partition("=")
        if not equals:
            raise InputError(f"--parameter takes NAME=VALUES, such as forgetting=0,0.1, not {text}")
        name = name.strip().replace("-", "_")
        column = parameters.setdefault(name, [])
        column += [parse_setting(name, value, functions) for value in split_list(values)]
    return parameters

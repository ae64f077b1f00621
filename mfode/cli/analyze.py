"""``mfode analyze``: the full analysis of one game or model."""

from dataclasses import asdict

from mfode.cli.model_arguments import build_game_or_model
from mfode.cli.options import GameOptions, Numbers
from mfode.cli.output import print_json

EXIT_FAILED_PROOF = 1


def command(
    size: str,
    /,
    *,
    out: str = "report",
    overwrite: bool = False,
    rule: str | None = None,
    rounds: Numbers = None,
    runs: Numbers = None,
    seed: Numbers = None,
    json: bool = False,
    game: GameOptions | None = None,
) -> int | None:
    """Analyse what is learned in a game or a model, and why, and write a report.

    Parameters
    ----------
    size
        STATESxSIGNALS, such as 3x3; a model, such as two-senders, chain:length=3 or FILE.py; or a
        network's graph, such as petersen, cycle:10 or edges.csv.
    out
        The output directory for report.html, with its figures and tables.
    overwrite
        Replace another job's report, instead of keeping it in a subdirectory.
    rule
        The learning rule, as for mfode simulate. roth-erev by default.
    rounds
        The length of each run, up to 1e15. By default 1e9, or less for a costly model or rule.
        A population has 1e3 to 1e5 for each agent.
    runs
        The number of runs. By default 10,000, or fewer where runs are costly.
    seed
        The seed. By default one is chosen, and printed.
    json
        Print one JSON document in place of the summary.
    """
    source = build_game_or_model(size, game)
    from mfode.analysis import analyze
    from mfode.analysis.sections.reproduction import format_options

    typed_arguments = [size, *format_options(asdict(game or GameOptions()) | {"rule": rule})]
    analysis = analyze(
        source,
        out,
        rule=rule,
        rounds=rounds,
        runs=runs,
        rng=seed,
        overwrite=overwrite,
        typed=typed_arguments,
    )
    if json:
        set_aside = {str(old): str(new) for old, new in analysis.set_aside.items()}
        print_json(analysis.to_dict() | {"report": str(analysis.report), "set_aside": set_aside})
    else:
        print(analysis)
    return EXIT_FAILED_PROOF if analysis.failed_proofs else None

"""The functions `simulate` and `load`."""

import json
from concurrent.futures import Executor
from dataclasses import replace
from functools import singledispatch
from pathlib import Path
from typing import Any

from mfode import __version__
from mfode.base.files.atomic_write import PathLike
from mfode.base.files.checkpoint import Checkpoint, open_checkpoint
from mfode.base.files.checkpoint_lines import fingerprint_document
from mfode.base.seeds import RandomSource
from mfode.model.model import Model
from mfode.model.settings import omit_settings
from mfode.process import GameProcess, UrnProcess, make_process
from mfode.process.factory import ProcessLike
from mfode.rules.fingerprint import check_same_rule, compute_rule_identity
from mfode.rules.registry import to_rule
from mfode.rules.rule import Rule, require
from mfode.urn.request import Recording, Request, check_request
from mfode.urn.runs import Runs, execute_request

SIMULATION_JOB = "simulation"
VERSION_KEY = "version of mfode"


def simulate(
    game: ProcessLike,
    rounds: Any,
    runs: Any = 1,
    *,
    rng: RandomSource = None,
    rule: Rule | type[Rule] | str | None = None,
    method: str = "auto",
    record: Recording = None,
    history: bool = False,
    first_run: Any = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Runs:
    """Simulate independent runs of the urn (§1.5), or of any model under any learning rule.

    Run number k depends on the seed, k, the game, the rule, `rounds` and `method`, and on nothing
    else: not on the number of runs or workers, nor on what is recorded.

    Parameters
    ----------
    game : Game, Model or UrnProcess
    rounds : int
        The length of each run: up to 10¹⁵ by leaps, and 10¹² by steps.
    runs : int
        Stepped runs can have 10¹⁴ rounds in total.
    rng : int or numpy.random.Generator, optional
        The seed. By default it is that of the simulation being resumed, or else one is chosen.
        It is kept in the result.
    rule : Rule or str, optional
        From `mfode.rules`. The default is the paper's.
    method : {"auto", "step", "leap"}
        A leap samples many rounds at once, which is possible only for the paper's rule. ``"auto"``
        leaps wherever that is faster. All three have the same law, except on an event of
        probability under 2⁻⁶⁴ in each leap with concentration bands.
    record : list of int, int or "log", optional
        The rounds at which to record the urns, or a number of log-spaced rounds, or ``"log"`` for
        ten to a decade.
    history : bool
        Whether to keep every move of every round. The runs must be stepped.
    first_run : int
        The number of the first run, for one run alone or for a further block of runs.
    out : path, optional
        A .nc file for the runs. They are saved as they end, in this path plus ``.progress``. The
        same call resumes from there; another is refused, and so is replacing a file that the
        simulation did not write, or that has been edited since.
    overwrite : bool
        Whether to replace whatever `out` holds. An unfinished simulation with the same settings
        is still resumed.
    workers : int, optional
        The number of threads: by default, one for each core. With `executor`, the number of its
        workers, as a guide to the size of tasks.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Where to simulate the runs, instead of on threads.
    progress : bool
        Whether long work shows its progress on standard error.

    Returns
    -------
    Runs

    Examples
    --------
    >>> import mfode
    >>> runs = mfode.simulate(mfode.Game(3, 3), 10**9, runs=100, rng=1)
    >>> runs.weights.shape
    (100, 3, 3)
    """
    request = check_request(
        game,
        rounds,
        runs,
        rng=rng,
        rule=rule,
        method=method,
        record=record,
        history=history,
        first_run=first_run,
    )
    if out is None:
        return execute_request(request, None, workers, executor, progress)
    from mfode.urn.storage import check_runs_path

    path = check_runs_path(out)
    with open_checkpoint(SIMULATION_JOB, [path], overwrite) as checkpoint:
        request = begin_simulation(checkpoint, request, None, rng is not None)
        result = load_finished_runs(checkpoint, path, request) or execute_request(
            request, None, workers, executor, progress, checkpoint
        )
        checkpoint.write(path, result.save)
    return result


def load(path: PathLike, *, rule: Rule | type[Rule] | str | None = None) -> Runs:
    """Read the runs that `Runs.save` wrote.

    Parameters
    ----------
    path : str or path
    rule : Rule, optional
        A user-defined rule is saved by name and parameters, without its code. Its runs can be
        measured as they are, but to extend or replay them, pass the rule again.

    Raises
    ------
    InputError
        If the file is missing, damaged, of a newer format, or not made by `Runs.save`.
    """
    from mfode.urn.storage import read_fields

    fields = read_fields(path)
    if rule is not None:
        given_rule, saved_rule = to_rule(rule, "load"), fields["process"].rule
        is_same = json.dumps(given_rule.to_dict()) == json.dumps(saved_rule.to_dict())
        require(
            is_same, f"the runs in {path} were made with the rule {saved_rule}, not {given_rule}"
        )
        check_same_rule(given_rule, fields["rule_identity"], f"the runs in {path}")
        fields["process"] = make_process(fields["process"], given_rule)
    return Runs(**fields)


def begin_simulation(
    checkpoint: Checkpoint, request: Request, earlier: Runs | None, is_seeded: bool
) -> Request:
    """Start or resume `request` in `checkpoint`, and return it with the checkpoint's seed."""
    if checkpoint.path is None:
        return request
    rule = request.process.rule
    settings = {
        **(fingerprint_runs(earlier) if earlier else {}),
        **_describe_source_settings(request.process),
        "rule": str(rule),
        "rounds": request.stop,
        "runs": request.runs,
        "first run": request.first_run,
        "method": request.method,
        "seed": request.seed if is_seeded else None,
        "history": request.history,
        "fingerprint of the recorded rounds": fingerprint_document(request.record_rounds),
        **fingerprint_rules([rule]),
    }
    process = request.process
    if process.state_schema != make_process(process.source, rule).state_schema:
        settings["saved arrays"] = list(process.state_schema)
    return replace(request, seed=checkpoint.start_or_resume(settings)["seed"])


@singledispatch
def _describe_source_settings(process: UrnProcess) -> dict[str, Any]:
    return fingerprint_models([process.model])


@_describe_source_settings.register
def _describe_game_settings(process: GameProcess) -> dict[str, Any]:
    return process.source.to_dict()


def load_finished_runs(checkpoint: Checkpoint, path: Path, request: Request) -> Runs | None:
    """Return the runs in `path` if this simulation has already written them, or else None."""
    if not checkpoint.has_written(path):
        return None
    return replace(load(path), process=request.process)


def fingerprint_runs(runs: Runs) -> dict[str, Any]:
    """Return the checkpoint settings that identify the saved `runs` from which a job starts."""
    description = [omit_settings(runs.game.to_dict()), runs.rule.to_dict(), runs.seed, runs.stages]
    return {
        "fingerprint of the runs it starts from": fingerprint_document(
            [description, runs.run_numbers, runs.arrays]
        )
    }


def fingerprint_models(models: list[Model]) -> dict[str, Any]:
    """Return the checkpoint settings that identify the `models` of a job."""
    digests = [fingerprint_document(omit_settings(model.to_dict())) for model in models]
    return {"fingerprint of what is played": fingerprint_document(digests)}


def fingerprint_rules(rules: list[Rule]) -> dict[str, Any]:
    """Return the checkpoint settings that identify the `rules` and the version of mfode."""
    versions = dict.fromkeys((type(rule), compute_rule_identity(rule)) for rule in rules)
    return {
        "fingerprint of the rules' settings": fingerprint_document(
            [rule.to_dict() for rule in rules]
        ),
        "fingerprint of the rules' code": fingerprint_document(
            [identity for _, identity in versions]
        ),
        VERSION_KEY: __version__,
    }

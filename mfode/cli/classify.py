"""``mfode classify``: classification of a point, a table of counts or a pair of strategies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mfode.cli.model_arguments import build_game_or_model
from mfode.cli.options import GameOptions, Numbers, build_game, parse_names
from mfode.cli.output import print_json
from mfode.errors import InputError

_ROW_SUM_TOLERANCE = 0.025


def command(
    file: Path,
    /,
    *more: Path,
    model: str | None = None,
    rule: str | None = None,
    columns: str | None = None,
    each: str | None = None,
    receiver: Path | None = None,
    tolerance: Numbers = None,
    json: bool = False,
    options: GameOptions | None = None,
) -> None:
    """Classify a point, a table of counts or a pair of strategies, and give the reason.

    Files are CSV, TSV, spaced text, JSON, .xlsx or .npy, with or without names.

    Parameters
    ----------
    file
        A point x or a table of counts, with states as rows; or a long table or log of rounds, with
        columns headed state and signal. With --receiver, the sender's P.
    more
        With --model, a table for each later choice; the first file is that of the first choice.
        Each has a row for each urn, and holds probabilities or weights. Choices that share a weight
        table have one file between them.
    model
        A model's name such as two-senders, a FILE.py, or a size such as 3x3. Asks whether the
        tables are a rest point of it, a Nash equilibrium with each choice as its own player, and
        stable. Given one log of rounds, with a column for each move that is chosen or seen, it
        reports the modal strategy profile.
    rule
        Any rule that has a mean field, such as roth-erev:power=2. Without --model, one file holds
        the weights of both players, and with --receiver each player has its own table.
    columns
        The titles of a log's state and signal columns, and of its counts if it has any, such as
        meaning,word.
    each
        The title of a column of the log, such as pair. Reports each pair's modal strategy profile,
        instead of classifying all the rounds together.
    receiver
        The receiver's Q, with signals as rows. Asks whether (P, Q) is Nash, NSS and ESS; or,
        with --rule, whether it is a stable rest point.
    tolerance
        The maximum error of each entry. By default, fractions are exact and 0.333 is rounded.
    json
        Print one JSON document.
    """
    from mfode.base.reading.coercion import read_array

    if model is not None:
        from mfode.model.game import as_model

        files = [file, *more, *filter(None, [receiver])]
        source = as_model(build_game_or_model(model, options))
        if not (columns or each or len(files) == 1 < len(source.weight_tables)):
            verdict = _classify_in_model(files, source, rule, tolerance)
            print_json(verdict.to_dict()) if json else print(verdict)
        elif len(files) > 1 or rule or tolerance:
            raise InputError(
                "a model's log of rounds is one file, with no --rule or --tolerance; for one "
                "table of a game's weights, omit --model"
            )
        else:
            _print_modal_profiles(file, source, columns, each, json)
        return
    if more or (options and (options.payoff or options.sender_payoff)):
        raise InputError("several files and --payoff require --model, as in --model 3x3")
    if each is not None and (receiver or tolerance or rule):
        raise InputError(
            "--each reports modal strategy profiles, and takes no --receiver, --tolerance or --rule"
        )
    options = options or GameOptions()
    axes = {
        "state": parse_names(options.states, None, "states"),
        "signal": parse_names(options.signals, None, "signals"),
    }
    name, value = (str(file), "count") if receiver is None else ("P", "probability")
    table = read_array(file, name, axes, value, columns=columns, group=each, warn=bool(receiver))
    size, labels = "{}x{}".format(*table.shape[-2:]), table.labels[-2:]
    result: Any
    if each is not None:
        _print_modal_profiles(table, build_game(size, options, *labels), columns, each, json)
        return
    from mfode.equilibrium import classify

    if receiver is None:
        game = build_game(size, options, *labels)
        result = classify(table, game, rule=rule, tolerance=tolerance)
    else:
        from mfode.strategies import classify_strategy

        receiver_table = read_array(receiver, "Q", {"signal": labels[1], "act": labels[0]}, value)
        if receiver_table.shape == table.shape[::-1]:
            labels = receiver_table.labels[::-1]
        game = build_game(size, options, *labels)
        if rule is None:
            result = classify_strategy(table, receiver_table, game, tolerance=tolerance)
        else:
            result = classify((table, receiver_table), game, rule=rule, tolerance=tolerance)
    if json:
        print_json(result.to_dict())
    else:
        print(result)
        is_point = receiver is None and table.layout != "log"
        if is_point and _is_row_stochastic(table.entries.tolist()):
            print(
                "Every row sums to 1, but the table was read as a point x. If it is a sender's "
                "strategy P, give the receiver's Q with --receiver FILE."
            )


def _classify_in_model(files: list[Path], model: Any, rule: str | None, tolerance: Any) -> Any:
    from mfode.equilibrium import classify
    from mfode.equilibrium.model_check import require_fixed_options
    from mfode.model.choice_tables import read_weight_tables
    from mfode.model.labelling import select_values

    require_fixed_options(model, "classify")
    names = list(model.weight_tables)
    if len(files) != len(names):
        raise InputError(f"the {model} needs a file for each of {', '.join(names)}, in that order")
    tables, labels = read_weight_tables(model, dict(zip(names, files, strict=True)), "the files")
    # The moves that index a shared table are matched by their names, so they cannot be renamed.
    model = model if model.has_shared_weights else select_values(model, labels=labels)
    return classify(tables, model, rule=rule, tolerance=tolerance)


def _print_modal_profiles(
    log: Any, game: Any, columns: str | None, group_column: str | None, json: bool
) -> None:
    from mfode.outcomes import observed_play

    outcomes = observed_play(log, game, columns=columns, each=group_column)
    if json:
        print_json({"each": outcomes.by_trial().records(), **outcomes.to_dict()})
    elif group_column is None:
        print(outcomes.by_trial(), *outcomes.remarks, sep="\n")
    else:
        print(outcomes.by_trial(), outcomes, sep="\n\n")


def _is_row_stochastic(rows: Sequence[Sequence[Any]]) -> bool:
    return len(rows) > 1 and all(
        max(row) <= 1 and abs(sum(map(float, row)) - 1) < _ROW_SUM_TOLERANCE for row in rows
    )

"""Each kind of table, in each file format, through each argument: the reference result or an error.

Rows and columns are shuffled wherever the file keeps their labels, so that matching by position
gives a wrong result.
"""

import csv
import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import mfode
from mfode import Chance, Choice, Game, InputError, Model, models
from mfode.cli import classify as classify_command
from mfode.cli.model_arguments import build_game_or_model
from mfode.cli.options import GameOptions
from mfode.outcomes import observed_play
from mfode.sweeps.arguments import list_priors

pytestmark = pytest.mark.filterwarnings("ignore:in .*, skipped")

LABELS = {
    "words": {"state": ["hawk", "snake", "cat"], "signal": ["caw", "hiss", "purr"]},
    "numbers": {"state": ["1", "2", "3"], "signal": ["1", "2", "3"]},
}
RNG = np.random.default_rng(7)
COUNTS = RNG.permutation(9).reshape(3, 3) + 4
PAYOFFS = RNG.permutation(27).reshape(3, 3, 3) / 4
PRIOR = np.array([0.5, 0.125, 0.375])
# A strict Nash equilibrium, which any other order of rows or columns destroys.
SENDER = np.eye(3, dtype=int)[[1, 2, 0]]


class TableCase(NamedTuple):
    """The axes, value title and entries of a table, and the functions that take its path."""

    axes: tuple[str, ...]
    value: str
    entries: np.ndarray
    consumers: dict


def build_options(labels, **options):
    names = {f"{axis}s": ",".join(labels[axis]) for axis in ("state", "signal")}
    return GameOptions(**names, **{name: str(value) for name, value in options.items()})


def build_game(labels, **settings):
    return Game(labels["state"], labels["signal"], **settings)


def run_classify(*files, keys, **options):
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()):
        classify_command.command(*files, json=True, **options)
    return [json.loads(output.getvalue())[key] for key in keys]


def write_other_player_table(path, labels, axes):
    """Write the reference table of the other player beside `path`."""
    entries = SENDER if axes == ("state", "signal") else SENDER.T
    other_path = path.with_name("partner.csv")
    pd.DataFrame(entries, *(labels.get(axis, labels["state"]) for axis in axes)).to_csv(other_path)
    return other_path


def get_payoffs(labels, **options):
    model = build_game_or_model("3x3", build_options(labels, **options))
    # The acts have the labels of the states, in the order of the file, or else are numbered.
    acts = [label.lower() for label in model["act"].labels]
    order = [*map(acts.index, labels["state"])] if {*acts} == {*labels["state"]} else [0, 1, 2]
    return model.payoffs["signal"].array(model.names)[..., order].tolist()


def get_sender_payoffs(path, labels):
    receiver = write_other_player_table(path, labels, ("state", "act"))
    return get_payoffs(labels, payoff=receiver, sender_payoff=path)


def get_model_payoffs(path, labels):
    state = Chance("state", labels["state"])
    signal = Choice("signal", labels["signal"], [state])
    return Model([state, signal, Choice("act", labels["state"], [signal])], path)


def classify_strategies(path, labels, role, **options):
    """Classify with `path` as the table of `role`, and the other player's reference table."""
    axes = ("signal", "act") if role == "sender" else ("state", "signal")
    sender, receiver = [path, write_other_player_table(path, labels, axes)][
        :: 1 if role == "sender" else -1
    ]
    return run_classify(sender, receiver=receiver, keys=["nash", "H"], **options)


def build_strategy_consumers(role):
    return {
        "--receiver": lambda path, labels: classify_strategies(path, labels, role),
        "--model": lambda path, labels: classify_strategies(path, labels, role, model="3x3"),
    }


TABLE_CASES = {
    "counts": TableCase(
        ("state", "signal"),
        "count",
        COUNTS,
        {
            "command": lambda path, labels: run_classify(path, keys=["H"]),
            "classify": lambda path, labels: mfode.classify(path, build_game(labels)).x.tolist(),
            "observed_play": lambda path, labels: observed_play(path).payoffs.round(12).tolist(),
            "field": lambda path, labels: mfode.mean_field(build_game(labels)).numeric.F(path),
        },
    ),
    "prior": TableCase(
        ("state",),
        "prior",
        PRIOR,
        {
            "--prior": lambda path, labels: build_game_or_model(
                "3x3", build_options(labels, prior=path)
            ),
            "model": lambda path, labels: models.two_senders(labels["state"], prior=path),
            "sweep": lambda path, labels: [build_game(labels, prior=p) for p in list_priors(path)],
        },
    ),
    "reward": TableCase(
        ("state", "signal"),
        "reward",
        COUNTS / 4,
        {
            "--reward": lambda path, labels: build_game_or_model(
                "3x3", build_options(labels, reward=path)
            )
        },
    ),
    "initial": TableCase(
        ("state", "signal"),
        "initial",
        COUNTS,
        {
            "Game": lambda path, labels: build_game(labels, initial=path),
            "Model": lambda path, labels: build_game(labels).model.with_initial({"signal": path}),
        },
    ),
    "payoff by act": TableCase(
        ("state", "act"),
        "payoff",
        PAYOFFS[:, 0],
        {
            "--payoff": lambda path, labels: get_payoffs(labels, payoff=path),
            "--sender-payoff": get_sender_payoffs,
        },
    ),
    "payoff by signal and act": TableCase(
        ("state", "signal", "act"),
        "payoff",
        PAYOFFS,
        {
            "--payoff": lambda path, labels: get_payoffs(labels, payoff=path),
            "--sender-payoff": get_sender_payoffs,
            "Model": get_model_payoffs,
        },
    ),
    "sender": TableCase(
        ("state", "signal"), "probability", SENDER, build_strategy_consumers("sender")
    ),
    "receiver": TableCase(
        ("signal", "act"), "probability", SENDER.T, build_strategy_consumers("receiver")
    ),
}


def build_frames(kind, labels, shuffle):
    """Return the table in each layout, with the labels of the rows in the index."""
    axis_labels = [labels.get(axis, labels["state"]) for axis in kind.axes]
    axis_labels = [
        [int(label) if label.isdigit() else label for label in own_labels]
        for own_labels in axis_labels
    ]
    index = pd.MultiIndex.from_product(axis_labels, names=kind.axes)
    series = pd.Series(kind.entries.ravel(), index, name=kind.value)
    order, rng = [2, 0, 1] if shuffle else [0, 1, 2], np.random.default_rng(1)
    if len(kind.axes) == 1:
        return {"wide": series.reset_index().set_index("state").iloc[order]}
    long = series.iloc[rng.permutation(len(series))] if shuffle else series
    frames = {"long": long.to_frame()}
    if len(kind.axes) == 2:
        wide = pd.DataFrame(
            kind.entries, pd.Index(axis_labels[0], name=kind.axes[0]), axis_labels[1]
        )
        frames["wide"] = wide.iloc[order, order[::-1] if shuffle else order]
    if kind.value == "count":
        log = long.index.repeat(long).to_frame(index=False)
        frames["log"] = log.assign(round=log.index + 1).set_index(list(kind.axes))
    return frames


def write_like_r(frame, path, separator=",", decimal=".", has_corner=True):
    """Write as R's write.csv, write.csv2 and write.table do, with quoted names of rows."""
    if frame.index.nlevels > 1:
        frame = frame.reset_index().rename(index=lambda number: number + 1)

    def format_cell(cell):
        return f'"{cell}"' if isinstance(cell, str) else f"{cell:g}".replace(".", decimal)

    header = [""] * has_corner + list(map(str, frame.columns))
    rows = [[str(label), *row] for label, *row in frame.itertuples()]
    path.write_text("".join(separator.join(map(format_cell, x)) + "\n" for x in [header, *rows]))


def write_text(transform):
    return lambda frame, path: path.write_bytes(transform(frame.to_csv()).encode())


def write_workbook_with_hidden_sheet(frame, path):
    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        (frame * 2).iloc[::-1].to_excel(writer, sheet_name="Old")
        frame.to_excel(writer, sheet_name="New")
        writer.book["Old"].sheet_state = "hidden"
        writer.book.active = 1


def write_markdown(frame, path):
    header, *rows = [f"| {line.replace(',', ' | ')} |" for line in frame.to_csv().splitlines()]
    path.write_text("\n".join([header, "|---" * (header.count("|") - 1) + "|", *rows]))


def write_with_totals(frame, path):
    flat = frame.reset_index()
    totals = ["Total", *[""] * (frame.index.nlevels - 1), *frame.sum()]
    path.write_text(flat.to_csv(index=False) + ",".join(map(str, totals)))


# These must be read. The suffix of each name is that of the file.
COMMON_WRITERS = {
    "pandas.csv": lambda frame, path: frame.to_csv(path),
    "pandas_flat.tsv": lambda frame, path: frame.reset_index().to_csv(path, sep="\t", index=False),
    "pandas_quoted.csv": lambda frame, path: frame.to_csv(path, quoting=csv.QUOTE_ALL),
    "pandas.xlsx": lambda frame, path: frame.to_excel(path, engine="openpyxl", startrow=1),
    "pandas_records.json": lambda frame, path: frame.reset_index().to_json(path, orient="records"),
    "pandas_row_numbers.csv": lambda frame, path: frame.reset_index().to_csv(path),
    "r.csv": write_like_r,
    "r_csv2.csv": lambda frame, path: write_like_r(frame, path, ";", ","),
    "excel_utf8.csv": write_text(lambda text: "\ufeff" + text.replace("\n", ",\r\n") + ",,\r\n"),
    "excel_german.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "hidden_sheet.xlsx": write_workbook_with_hidden_sheet,
    "title.csv": write_text(lambda text: f"Study of calls\n\n{text}"),
    "spaces.csv": write_text(lambda text: text.replace(",", ", ")),
    "capitals.csv": write_text(str.upper),
    "markdown.md": write_markdown,
    "totals.csv": write_with_totals,
}
# These may be rejected.
OTHER_WRITERS = {
    "pandas_printed.txt": lambda frame, path: path.write_text(frame.to_string()),
    "pandas_default.json": lambda frame, path: frame.reset_index().to_json(path),
    "pandas_split.json": lambda frame, path: frame.to_json(path, orient="split"),
    "pandas_transposed.csv": lambda frame, path: frame.T.rename_axis(columns=None).to_csv(path),
    "columns.json": lambda f, path: path.write_text(json.dumps(f.reset_index().to_dict("list"))),
    "r_table.txt": lambda frame, path: write_like_r(frame, path, " ", has_corner=False),
    "metadata.csv": write_text(lambda text: f"Exported,2026-05-01\nRun,7\n\n{text}\nSource: lab\n"),
    "group_header.csv": write_text(lambda text: f"Design,Data\n{text}"),
    "stray_quote.csv": write_text(lambda text: text.replace("\n", '\n"', 2).replace('"', "", 1)),
    "utf16.csv": lambda frame, path: frame.to_csv(path, encoding="utf-16"),
}
# These lose labels, so they are written in the order of the game. They may be rejected.
UNLABELLED_WRITERS = {
    "no_index.csv": lambda frame, path: frame.to_csv(path, index=False),
    "no_header.csv": lambda frame, path: frame.to_csv(path, header=False),
    "pandas_array.csv": lambda frame, path: pd.DataFrame(frame.to_numpy()).to_csv(path),
    "pandas_bare.csv": lambda frame, path: pd.DataFrame(frame.to_numpy()).to_csv(path, index=False),
    "savetxt.txt": lambda frame, path: np.savetxt(path, frame.to_numpy()),
    "array.npy": lambda frame, path: np.save(path, frame.to_numpy()),
}


def is_applicable(writer_name, layout, kind, label_style):
    """Return False where a writer destroys what any reader would need."""
    if writer_name == "pandas_transposed.csv":
        return (layout, label_style) == ("wide", "words") and kind.axes != ("state", "act")
    if writer_name == "no_header.csv":
        return layout != "wide" or label_style == "words"
    return layout == "wide" or writer_name not in UNLABELLED_WRITERS


def compute_result(consumer, path, labels):
    try:
        result = consumer(path, labels)
    except InputError as error:
        return error
    return result.round(12).tolist() if isinstance(result, np.ndarray) else result


def compute_reference_results(kind, labels, directory):
    np.save(directory / "reference.npy", kind.entries)
    consumers = kind.consumers.items()
    return {
        name: compute_result(consumer, directory / "reference.npy", labels)
        for name, consumer in consumers
    }


@pytest.mark.parametrize("label_style", LABELS)
@pytest.mark.parametrize("kind", TABLE_CASES.values(), ids=TABLE_CASES)
def test_saved_table_gives_reference_result_or_input_error(tmp_path, kind, label_style):
    labels, failures = LABELS[label_style], []
    expected = compute_reference_results(kind, labels, tmp_path)
    assert not any(isinstance(result, InputError) for result in expected.values())
    shuffled, ordered = (build_frames(kind, labels, shuffle) for shuffle in (True, False))
    for name, write in (COMMON_WRITERS | OTHER_WRITERS | UNLABELLED_WRITERS).items():
        for layout, frame in (ordered if name in UNLABELLED_WRITERS else shuffled).items():
            if not is_applicable(name, layout, kind, label_style):
                continue
            write(frame, tmp_path / name)
            for consumer_name, consumer in kind.consumers.items():
                result = compute_result(consumer, tmp_path / name, labels)
                may_be_rejected = isinstance(result, InputError) and name not in COMMON_WRITERS
                if not may_be_rejected and result != expected[consumer_name]:
                    failures.append(f"{layout} {name} through {consumer_name}: {result}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("kind", TABLE_CASES.values(), ids=TABLE_CASES)
def test_shuffled_table_without_labels_gives_different_result(tmp_path, kind):
    labels = LABELS["words"]
    expected = compute_reference_results(kind, labels, tmp_path)
    np.save(tmp_path / "shuffled.npy", kind.entries[[2, 0, 1]])
    for name, consumer in kind.consumers.items():
        if name not in ("command", "observed_play"):  # these report nothing that depends on order
            assert compute_result(consumer, tmp_path / "shuffled.npy", labels) != expected[name]

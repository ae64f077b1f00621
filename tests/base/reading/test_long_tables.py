"""Long tables and logs of rounds, from files of each kind and from data frames."""

import re
import zipfile
from fractions import Fraction

import numpy as np
import openpyxl
import pandas as pd
import pytest

import mfode
from mfode.base.reading import parse_matrix, read_matrix
from mfode.errors import InputError

STATES, SIGNALS, COUNTS = ("hawk", "snake"), ("caw", "cry", "hiss"), [[2, 1, 0], [0, 0, 3]]
LONG = pd.DataFrame(
    {"state": ["hawk", "hawk", "snake"], "signal": list(SIGNALS), "count": [2, 1, 3]}
)
LOG = LONG.loc[LONG.index.repeat(LONG["count"]), ["state", "signal"]].assign(round=range(6))
WIDE = pd.DataFrame(COUNTS, index=pd.Index(STATES, name="state"), columns=SIGNALS)

WRITERS = {
    "default.csv": lambda frame, path: frame.to_csv(path),
    "plain.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "quoted.csv": lambda frame, path: frame.to_csv(path, sep=";", quoting=1),
    "spaced.txt": lambda frame, path: path.write_text(frame.to_string(index=False)),
    "records.json": lambda frame, path: frame.to_json(path, orient="records"),
    "split.json": lambda frame, path: frame.to_json(path, orient="split"),
    "book.xlsx": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1),
}


def get_contents(matrix):
    return *matrix.labels, matrix.entries.tolist()


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("frame", [LONG, LOG, WIDE.reset_index()], ids=["long", "log", "wide"])
def test_every_layout_is_read_from_every_file_format(tmp_path, frame, name):
    WRITERS[name](frame, tmp_path / name)
    assert get_contents(read_matrix(tmp_path / name)) == (STATES, SIGNALS, COUNTS)


@pytest.mark.parametrize(
    "frame",
    [
        LONG,
        LOG,
        WIDE,
        WIDE.reset_index(),
        WIDE.reset_index().reset_index(names="Unnamed: 0"),
        LOG.groupby(["state", "signal"]).size(),
        pd.crosstab(LOG["state"].to_numpy(), LOG["signal"].to_numpy(), margins=True),
    ],
)
def test_data_frame_in_each_layout_is_read(frame):
    assert get_contents(read_matrix(frame)) == (STATES, SIGNALS, COUNTS)
    result = mfode.classify(frame)
    assert (result.game.states, result.H, result.stable) == (STATES, 2, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("state,signal,count\n1,1,50\n2,2,30\n3,3,20", np.diag([50, 30, 20]).tolist()),
        ("State,Signal,n\n10,1,5\n2,2,3", [[0, 3], [5, 0]]),
        (
            '"","state","signal","Freq"\n"1","1","1",2\n"2","2","1",0\n"3","2","2",4',
            [[2, 0], [0, 4]],
        ),
        ("state signal Freq\n1 a x 2\n2 b y 4", [[2, 0], [0, 4]]),
        ("Study 2\n\nstate;signal;count\na;x;1/2\na;x;0,25\n\nSee notes", [[Fraction(3, 4)]]),
        ("state,signal,count\na,x,1\nb,y,2\nTotal,,3", [[1, 0], [0, 2]]),
        ("state,signal\na,x\nb,y\n\nExported by,Ann", [[1, 0], [0, 1]]),
        ("state,signal,correct\na,x,1\na,x,NA\nb,y,0", [[2, 0], [0, 1]]),
        ("state,signal,reward\na,x,1\na,x,0\nb,y,1", [[2, 0], [0, 1]]),
    ],
)
def test_long_table_text_is_parsed(text, expected):
    assert parse_matrix(text).entries.tolist() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("state,signal,uses\na,x,5\nb,y,3", "--columns state,signal,uses"),
        ("n,state,signal\n1,a,x\n2,a,x", "'n' may hold counts"),
        ("state,signal,count\na,x,1\n,y,2\nb,y,1", "line 3: the state is missing"),
        ("state,signal\na,x\nstate,signal\nb,y", "keep only one header"),
        ("state,signal\n2027-01-02,x\nb,y", "is a date"),
        ("state,signal,count,freq\na,x,1,2", "'freq' may hold counts"),
        ("state,signal,success\na,x,5\na,x,0", "'success' may hold counts"),
        ("state,signal\nhawk,x\nHawk,y", "may be one state or two"),
        ("state,signal,count\na,x,\nb,y,1", "line 2: a number is missing under 'count'"),
        ("state,signal,count\na,x,1,5\nb,y,1", "line 2 has 4 cells"),
        ("state,signal,count\na,x,5\na,x,-1", "negative"),
        ("state,signal,signal\na,x,y", "one column headed 'signal'"),
    ],
)
def test_invalid_long_table_error_names_cause(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        parse_matrix(text)


@pytest.mark.parametrize("name", [*WRITERS, "frame"])
@pytest.mark.parametrize("first", [0, 1])
def test_numeric_log_is_not_parsed_as_matrix(tmp_path, name, first):
    log = pd.DataFrame({"object": [0, 1, 1, 0, 1], "sound": [0, 1, 2, 0, 1]}) + first

    def write_source(frame):
        if name == "frame":
            return frame
        WRITERS[name](frame, tmp_path / name)
        return tmp_path / name

    with pytest.raises(InputError, match=r"may number states and signals.* --columns"):
        read_matrix(write_source(log))
    assert read_matrix(write_source(log), "object,sound").entries.tolist() == [[2, 0, 0], [0, 2, 1]]
    assert read_matrix(write_source(log), value="reward").shape == (5, 2)
    assert read_matrix(write_source(log * 7)).shape == (5, 2)
    log.insert(0, "state", range(1, 6))
    assert read_matrix(write_source(log)).shape == (5, 2)


def test_log_is_counted_over_requested_columns(tmp_path):
    (tmp_path / "log").write_text("pair,say,sent\n2,a,x\n1,a,x\n2,b,y\n2,b,y")
    keys = ["pair", "say", "sent"]
    table = read_matrix(tmp_path / "log", axes=keys)
    assert table.labels == (("1", "2"), ("a", "b"), ("x", "y"))
    assert table.entries.tolist() == [[[1, 0], [0, 0]], [[1, 0], [0, 2]]]


def test_long_table_is_zero_padded_to_game_shape():
    game = mfode.Game(["snake", "hawk"], ["hiss", "hum", "cry", "caw"])
    assert (6 * mfode.classify(LONG, game).x).tolist() == [[3, 0, 0, 0], [0, 0, 1, 2]]
    with pytest.raises(InputError, match="'hawk' is not among"):
        mfode.classify(LONG, mfode.Game(["a", "b"], SIGNALS))


def test_npy_file_preserves_dtype_and_rejects_invalid_array(tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, np.float32(COUNTS))
    entries = read_matrix(path).entries
    assert (entries.tolist(), entries.dtype) == (COUNTS, np.float32)
    for array, cause in (np.ones((2, 2, 2)), "indexed by state, signal"), ([[{}]], "of numbers"):
        np.save(path, array)
        with pytest.raises(InputError, match=cause):
            mfode.classify(path)


def test_workbook_is_read_unless_cells_or_sheets_are_ambiguous(tmp_path):
    path, workbook = tmp_path / "x.xlsx", openpyxl.Workbook()
    workbook.active.append(["Notes on the study"])
    sheet = workbook.create_sheet("Counts")
    sheet.append([1.234, "1/3"])
    workbook.save(path)
    assert list(map(str, read_matrix(path).entries[0])) == ["1.234", "1/3"]
    for row, cause in (["=A1", 1], "formula"), ([1, "1.234"], "decimal or thousands"):
        sheet["A2"], sheet["B2"] = row
        workbook.save(path)
        with pytest.raises(InputError, match=cause):
            read_matrix(path)
    sheet.delete_rows(2)
    workbook.active.append([1, 2])
    workbook.save(path)
    with pytest.raises(InputError, match="'Sheet' and 'Counts'"):
        read_matrix(path)
    path.write_text("1,2")
    with pytest.raises(InputError, match="not an Excel workbook"):
        read_matrix(path)


def test_exported_history_is_read_as_log(tmp_path):
    game = mfode.Game(STATES, SIGNALS)
    history = mfode.simulate(game, 40, 2, rng=1, method="step", history=True).history
    log = history.to_frame()
    assert log["act"].tolist() == [STATES[act] for act in history.acts.ravel()]
    assert log[["run", "round"]].iloc[[0, 39, 40]].to_numpy().tolist() == [[0, 1], [0, 40], [1, 1]]
    counts = np.zeros(game.shape, int)
    np.add.at(counts, (history.states[1], history.signals[1]), 1)
    log[log["run"] == 1].to_csv(tmp_path / "log.csv")
    for source in (log[log["run"] == 1], tmp_path / "log.csv"):
        assert (40 * mfode.classify(source, game).x == counts).all()


def rewrite_workbook(path, *replacements):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            for pattern, replacement in replacements:
                content = re.sub(pattern, replacement, content)
            archive.writestr(name, content)


def test_formula_is_read_only_if_spreadsheet_calculated_it(tmp_path):
    path, workbook = tmp_path / "x.xlsx", openpyxl.Workbook()
    workbook.active.append([3, "=A1*2"])
    empty_value, stale_flag = rb"<v ?/>|<v></v>", rb'fullCalcOnLoad="1"'
    # As openpyxl and XlsxWriter write it, and as a program that sets no flag does.
    for replacements in ([], [(empty_value, b"<v>0</v>")], [(stale_flag, b"")]):
        workbook.save(path)
        rewrite_workbook(path, *replacements)
        with pytest.raises(InputError, match="cell B1 has a formula"):
            read_matrix(path)
    rewrite_workbook(path, (empty_value, b"<v>6</v>"))
    assert read_matrix(path).entries.tolist() == [[3, 6]]


def test_date_cell_is_rejected_unless_its_column_is_unused(tmp_path):
    path, date = tmp_path / "x.xlsx", pd.Timestamp("2026-01-03")
    pd.DataFrame([[date, date], [0.5, 0.5]]).to_excel(path, header=False, index=False)
    with pytest.raises(InputError, match=r"line 1: .* is a date"):
        read_matrix(path)
    LOG.assign(day=date).to_excel(path)
    assert get_contents(read_matrix(path)) == (STATES, SIGNALS, COUNTS)


def test_hidden_sheet_is_never_read(tmp_path):
    path, workbook = tmp_path / "x.xlsx", openpyxl.Workbook()
    workbook.create_sheet("Old").append([1, 2])
    workbook["Old"].sheet_state = "hidden"
    workbook.save(path)
    with pytest.raises(InputError, match="unhide the hidden sheet 'Old'"):
        read_matrix(path)
    workbook.active.append([3, 4])
    workbook.save(path)
    table = read_matrix(path)
    assert (table.entries.tolist(), table.skipped.notes) == ([[3, 4]], ("the hidden sheet 'Old'",))


def test_row_counts_are_never_used_as_payoffs():
    for source in (LOG.rename(columns={"signal": "act"}), read_matrix(LOG)):
        with pytest.raises(InputError, match="column headed 'payoff'"):
            mfode.models.sender_receiver(source, 2)
    with pytest.raises(InputError, match="every combination"):
        mfode.models.sender_receiver(LONG.set_axis(["state", "act", "payoff"], axis=1), 2)

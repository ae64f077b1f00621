"""Parsing of handwritten and exported tables, to the expected entries or a specific error."""

import json
import re
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mfode import InputError, LimitError
from mfode.base.reading import parse_matrix, read_matrix, readers

VALUES = [[Fraction(1, 2), Fraction(1, 2), 0], [0, Fraction(1, 4), Fraction(3, 4)]]
STATES, SIGNALS = ("hawk", "snake"), ("a", "b", "c")

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)


def to_fractions(matrix):
    return [[Fraction(entry) for entry in row] for row in matrix.entries]


@pytest.mark.parametrize(
    "text",
    [
        "0.5,0.5,0\n0,0.25,0.75",
        "0.5, 0.5, 0,\r\n\r\n0, .25, .75,\r\n",
        "0,5;0,5;0\r0;0,25;0,75",
        "sep=;\n0,5;0,5;0\n;;\n0;0,25;0,75",
        '"0,5","0,5",0\n0,"0,25","0,75"',
        "0,5 0,5 0\n0 0,25 0,75",
        "1/2\t1/2\t0\n0\t1 / 4\t3/4",
        "  ½  ½  0\n  0  ¼  ¾",
        "50%,50 %,0%\n0,25%,75%",
        "# saved by numpy\n5.0e-01 5.0e-01 0.0e+00\n0.0e+00 2.5e-01 7.5e-01",
        "Table 1\n0.5 0.5 0\n0 0.25 0.75\n\nSource: run 7",
        "Sender, 2024\n,,,\n,0.5,0.5,0\n,0,0.25,0.75",
        "[[0.5  0.5  0.  ]\n [0.   0.25\n  0.75]]",
        "array([[0.5 , 0.5 , 0.  ],\n       [0.  , 0.25, 0.75]])",
        "P = [1/2 1/2 0; 0 1/4 3/4];",
        "[['1/2', '1/2', 0], [0, 1/4, 3/4]]",
        "\\begin{pmatrix}\n0.5 & 0.5 & 0 \\\\\n0 & 0.25 & 0.75\n\\end{pmatrix}",
        '[[0.5, "1/2", 0], [0, 2.5e-1, 0.75]]',
        '{"rounds": 5, "x": [[0.5, 0.5, 0], [0, 0.25, 0.75]]}',
    ],
)
def test_unlabelled_table_is_parsed(text):
    matrix = parse_matrix(text)
    assert (to_fractions(matrix), *matrix.labels) == (VALUES, None, None)


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\nhawk,0.5,0.5,0\nsnake,0,0.25,0.75",
        "My study\nExported,2024\n\nstate,a,b,c\n\nhawk,.5,.5,0\nsnake,0,.25,.75\n\nSee notes",
        "Zustand;a;b;c\nhawk;0,5;0,5;0\nsnake;0;0,25;0,75",
        '"a" "b" "c"\n"hawk" 0.5 0.5 0\n"snake" 0 0.25 0.75',
        "| | a | b | c |\n|---|--:|--:|--:|\n| hawk | .5 | .5 | 0 |\n| snake | 0 | .25 | .75 |",
        ",a,b,c,Total\nhawk,.5,.5,0,1\nsnake,0,.25,.75,1\nTotal,.5,.75,.75,2",
        "state,a,b,c,remark\nhawk,.5,.5,0,checked\nsnake,0,.25,.75,",
        "a,b,c,state\n.5,.5,0,hawk\n0,.25,.75,snake",
        '"the\nstate",a,b,c\nhawk,.5,.5,0\nsnake,0,.25,.75',
        '"","state","a","b","c"\n"1","hawk",0.5,0.5,0\n"2","snake",0,0.25,0.75',
        "signal a b c\nstate\nhawk .5 .5 0\nsnake 0 .25 .75",
        ",state,a,b,c\n0,hawk,0.5,0.5,0\n1,snake,0,0.25,0.75",
        ",meaning,a,b,c\n4,hawk,0.5,0.5,0\n9,snake,0,0.25,0.75",
        '{"columns":["a","b","c"],"index":["hawk","snake"],"data":[[0.5,0.5,0],[0,0.25,0.75]]}',
        '{"states":["hawk","snake"],"signals":["a","b","c"],"P":[[0.5,0.5,0],[0,0.25,0.75]]}',
        '{"signals":["hawk","snake"],"acts":["a","b","c"],"Q":[[0.5,0.5,0],[0,0.25,0.75]]}',
        '[{"s":"hawk","a":0.5,"b":0.5,"c":0},{"s":"snake","a":0,"b":0.25,"c":0.75}]',
        '[["","a","b","c"],["hawk",0.5,0.5,0],["snake",0,0.25,0.75]]',
    ],
)
def test_labelled_table_is_parsed(text):
    matrix = parse_matrix(text)
    assert (to_fractions(matrix), *matrix.labels) == (VALUES, STATES, SIGNALS)


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        (",0,1,2\n0,0.5,0.5,0.0\n1,0.0,0.25,0.75", ("0", "1"), ("0", "1", "2")),
        ("   0    1    2\n0  .5  .5  0\n1  0  .25  .75", ("0", "1"), ("0", "1", "2")),
        ("state\\signal,1,2,3\n1,.5,.5,0\n2,0,.25,.75", ("1", "2"), ("1", "2", "3")),
        ("state,1,2,3\nhawk,.5,.5,0\nsnake,0,.25,.75", STATES, ("1", "2", "3")),
        ("state,a,b,c\n7,.5,.5,0\n9,0,.25,.75", ("7", "9"), SIGNALS),
        ("a,b,c\n.5,.5,0\n0,.25,.75", None, SIGNALS),
        ("state 1,.5,.5,0\nstate 2,0,.25,.75", ("state 1", "state 2"), None),
        ('"red hawk" .5 .5 0\nsnake 0 .25 .75', ("red hawk", "snake"), None),
    ],
)
def test_numeric_or_partial_labels_are_parsed(text, rows, columns):
    matrix = parse_matrix(text)
    assert (to_fractions(matrix), *matrix.labels) == (VALUES, rows, columns)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7", [[7]]),
        ("1\n1", [[1], [1]]),
        ("0,1\n1,0", [[0, 1], [1, 0]]),
        ("hawk,0,1\nsnake,1,0", [[0, 1], [1, 0]]),
        ("0,1,2\n3,4,5", [[0, 1, 2], [3, 4, 5]]),
        ("1,2\n2,1", [[1, 2], [2, 1]]),
        ("0,1,1\n1,0,0", [[0, 1, 1], [1, 0, 0]]),
        ("a,b,c\n1,2,3\n30,0,0", [[1, 2, 3], [30, 0, 0]]),
        ("[1 2 3; 30 0 0]", [[1, 2, 3], [30, 0, 0]]),
        (",a,b\nx,1,0\ny,0,1\n\nTotal,1,1", [[1, 0], [0, 1]]),
        ("Run 1 2024\nhawk, 298, 292\nsnake, 309, 356", [[298, 292], [309, 356]]),
        ("Run 1 2024\n\nhawk,100,433,272", [[100, 433, 272]]),
        ("5 100\n7 200", [[5, 100], [7, 200]]),
        ("1,200\t1,234,567", [[1200, 1234567]]),
        ("1.200;0,5\n1 000;1’000", [[1200, Fraction(1, 2)], [1000, 1000]]),
        ("[1, 2]", [[1, 2]]),
        ("Table 2; 2024\n\n1,0,0", [[1, 0, 0]]),
        ("x\t1\t0,0\ny\t0\t1,0\n\nRounded, 2024", [[1, 0], [0, 1]]),
        ("hawk;0,5", [[Fraction(1, 2)]]),
        ("Results, run 3\n1,0\n0,1", [[1, 0], [0, 1]]),
        ("1,0.5\n2,1", [[1, 0.5], [2, 1]]),
        ("0,50,0\n1,0,40\n2,0,30", [[0, 50, 0], [1, 0, 40], [2, 0, 30]]),
        (",run,all\nsome,1,1\nall,1,1", [[1, 1], [1, 1]]),
        ("0,27\n0,73", [[0, 27], [0, 73]]),
        ('{"hawk": [1, 2], "snake": [3, 4]}', [[1, 2], [3, 4]]),
        ("Results\n0 1\n1 0", [[0, 1], [1, 0]]),
        ("state a b\n1 0 1\n2 1 0", [[0, 1], [1, 0]]),
        ('"a" "b"\n"1" 0 1\n"2" 1 0', [[0, 1], [1, 0]]),
        ("Run 1 2024\n\nhawk,100,433,272\n\nSource: run 7", [[100, 433, 272]]),
        ("a,b\n0.41,0.59\n\nprior 0.5 0.5", [[Fraction(41, 100), Fraction(59, 100)]]),
        ("hawk\t0,5\nsnake\t1,5", [[0.5], [1.5]]),
    ],
)
def test_small_table_entries_are_parsed(text, expected):
    assert to_fractions(parse_matrix(text)) == expected


def test_decimals_and_exact_numbers_have_distinct_types():
    assert list(map(type, parse_matrix("1,1/3,0.333").entries[0])) == [Fraction, Fraction, Decimal]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no table"),
        ("a,b\n", "no table"),
        ("0,1\n0.5,0.5\n0,1", "line 1 may be a header"),
        ("1,2,3\n.5,.5,0\n0,.25,.75", "line 1 may be a header"),
        ("state,a,b\n,1,2\nx,5,0\ny,0,5", "lines 1 and 2 may each be the header"),
        ("state,a,prior\nx,5,0.5\ny,1,0.5", "'prior' is not a column of a matrix"),
        ('[{"a": 1},]', "invalid JSON"),
        ("3-Jan,3-Feb\n0.5,0.5", "'3-Jan' is a date"),
        ("state,a,b\nx,1,0\ny,0,1\nMean,.5,.5", "'Mean' may hold totals or means"),
        ('{"P": [[1, 0]], "prior": [1]}', "must name just the rows and the columns"),
        ("1,0\n0,1,0\n0,0,1", "line 1 has 2 cells"),
        ("1,0,0\n0,1,0\n\n0,1", "line 4 has 2 cells"),
        ("1 0\n0 1\n1", "line 3 has 1 cells"),
        ("1,O\n0,1", "line 1: 'O' is not a number"),
        ("O,1\n0,1", "line 1: 'O' is not a number"),
        ("1 0\n0 l", "line 2: 'l' is not a number"),
        ("hawk,1,0\nsnake,x,y", "line 2: 'x' is not a number"),
        ("\ta\tb\nhawk\tabout 12\t3\nsnake\t7\t1", "line 2: 'about 12' is not a number"),
        (",a,b\nhawk,1\nsnake,0,1\ncat,0,1", "lines 1 and 2 may each be the header"),
        ("NaN,NaN\n0,1", "line 1: 'NaN' is not a number"),
        ("#DIV/0!,#DIV/0!\n0,1", "line 1: '#DIV/0!' is not a number"),
        ("1,,0\n0,1,0", "line 1: a number is missing"),
        ("1/0,1", "'1/0' is not a number"),
        ("1,234\t5", "write 1,2340 or 1234"),
        ("1.234;5", "write 1.2340 or 1234"),
        ("0,5;0.5", "decimal comma"),
        ("Signal counts\n0 1\n1 0", "'counts' is not a column of a matrix"),
        ("meaning,word,uses\nhawk,caw,5\ncat,hiss,3", "--columns"),
        ("meaning,word,count\nhawk,1,5\ncat,2,3", "--columns"),
        ("meaning word uses\nhawk caw 5\ncat hiss 3", "--columns"),
        ("meaning,word\nhawk,caw\ncat,hiss", "--columns"),
        ("state,prior\nhawk,\nsnake,.3\ncat,.2", "lines 1 and 2 may each be the header"),
        ('{"0":{"0":1,"1":2},"1":{"0":5,"1":1}}', 'orient="split"'),
        ("Zustand;1;2\nhawk;0,5;0\nsnake;0;0,5", "line 1 may be a header"),
        ("Zustand,a,b\n1,500,3\n2,4,600", "'Zustand' may be a numbering"),
        ("Run 1 2024 5 6\n\nhawk,100,433", "line 3"),
        ("state,a,b\nx,1,0\ny,0,1\nz,,", "line 4: a number is missing"),
        ("state,a,b\nx,,\ny,0,1\nz,1,1", "give each row all its numbers"),
        ("X,state,a,b\n1,x,1,0\n2,y,0,1", "'X' may be a numbering"),
        ("meaning,word\n1,2\n2,1\n1,2", "--columns"),
        ("1,030,5\n2,000,7", "030 may be the end of the number before it"),
        ("1,0\n0,1\n1;1", "line 3"),
        ("Reward table\n1 2 3\n2 4 6\n3 6 9", "a title or a header"),
        (",a,b\nhawk,1,0\nsnake,0,1\n\nprior,.5,.5", "line 5 may be a caption"),
        ("My title\n0 1 0\n1 0 0", "a title or a header"),
        ("a,1,0\na,0,1", "both named 'a'"),
        ("a,1,0\nTotal,0,1", "does not hold the totals"),
        ("a,b\n1,0\n0,1\n\nc,d\n1,0\n0,1", "line 5"),
        ('{"P": [[1]], "Q": [[1]]}', "several tables"),
        ("[[1, 0], [1]]", "row 2"),
        ("[[1, null]]", "'null' is not a number"),
        ("[[1, true]]", "not a number"),
        ('{"a": [1], "a": [2]}', "twice"),
        ('{"states": ["a"], "x": [[1], [1]]}', "1 names for 2 rows"),
        ("[[1, 0], [0, 1]", "invalid JSON"),
        pytest.param("[" * 100_000, "nested", id="deep"),
    ],
)
def test_invalid_table_error_names_cause(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        parse_matrix(text)


def test_file_is_read_unless_missing_oversized_or_not_utf8(tmp_path, monkeypatch):
    path = tmp_path / "table.csv"
    with pytest.raises(InputError, match="No such file"):
        read_matrix(path)
    path.write_text("é,1,0\r\n", encoding="utf-8-sig")
    assert read_matrix(path).labels[0] == ("é",)
    monkeypatch.setattr(readers, "MAX_CHARACTERS", 4)
    with pytest.raises(LimitError):
        read_matrix(path)
    path.write_text("é,1,0", encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        read_matrix(path)


CELLS = st.one_of(
    st.integers(0, 999).map(str),
    st.integers(0, 9999).map(lambda hundredths: f"{hundredths / 100:.2f}"),
    st.fractions(0, 1, max_denominator=12).map(str),
)
TABLES = st.integers(2, 4).flatmap(
    lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), min_size=2, max_size=4)
)


@seeded
@given(
    TABLES,
    st.sampled_from([",", ", ", ";", "\t", " ", "   ", " | "]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["", "Results\n", "Table 2: the sender\n\n", "# 1 2 3\n"]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
def test_generated_table_round_trips(
    table, separator, line_end, title, header, names, decimal_comma
):
    expected = [[Fraction(cell) for cell in row] for row in table]
    assert to_fractions(parse_matrix(json.dumps(table))) == expected
    mark = "," if decimal_comma and "," not in separator else "."
    lines = [[cell.replace(".", mark) for cell in row] for row in table]
    if header:
        lines.insert(0, [f"m{j}" for j in range(len(table[0]))])
    if names:
        lines = [[f"s{i}", *line] for i, line in enumerate(lines)]
    try:
        matrix = parse_matrix(title + line_end.join(map(separator.join, lines)))
    except InputError as error:
        assert re.search("may be a (header|title|numbering|separator)", str(error))
    else:
        assert to_fractions(matrix) == expected


@seeded
@given(TABLES, st.sampled_from(",;\t "), st.sampled_from(["x", "1x", "NaN", "0..5"]), st.data())
def test_corrupt_cell_always_raises(table, separator, corrupt_cell, data):
    row = data.draw(st.sampled_from(table))
    row[data.draw(st.integers(0, len(row) - 1))] = corrupt_cell
    with pytest.raises(InputError):
        parse_matrix("\n".join(map(separator.join, table)))


TEXT_FRAGMENTS = [
    *'0112,,;\t \n\n"/.-e%[]{}:|#&\\½',
    "a",
    "state",
    "Total",
    "NaN",
    "0.5",
    '"a"',
    "null",
]
DOCUMENTS = st.recursive(
    st.sampled_from([None, True, 0, 1, 0.5, "", "a", "1/3"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["a", "x", "states", "signals"]), inner, max_size=3)
    ),
)


@settings(seeded, max_examples=1500)
@given(
    st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=30).map("".join)
    | st.text(max_size=20)
    | DOCUMENTS.map(json.dumps)
)
def test_arbitrary_text_gives_matrix_or_one_line_error(text):
    try:
        matrix = parse_matrix(text)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert {len(row) for row in matrix.entries} == {matrix.shape[1]} != {0}

import csv
import errno
import io
import json
from fractions import Fraction

import pytest

from mfode import InputError
from mfode.base.files.atomic_write import check_writable, write_atomically
from mfode.base.table import Table

TABLE = Table(
    ["name", "H", "share"],
    [["<b>", Fraction(5, 2), 0.123456789], ["=1+1", -3, float("nan")], ["50%_$x$", None, 2e-7]],
)


def test_special_characters_are_escaped_in_each_format():
    assert "&lt;b&gt;" in TABLE.to_html() and "<b>" not in TABLE.to_html()
    assert r"50\%\_\$x\$ &  & $2.00 \times 10^{-7}$ \\" in TABLE.to_latex()
    assert list(csv.reader(io.StringIO(TABLE.to_csv())))[1:3] == [
        ["<b>", "2.5", "0.123456789"],
        ["'=1+1", "-3", "nan"],
    ]


def test_json_has_null_for_nan_and_strings_for_fractions():
    assert json.loads(TABLE.to_json())[:2] == [
        {"name": "<b>", "H": "5/2", "share": 0.123456789},
        {"name": "=1+1", "H": -3, "share": None},
    ]


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_failed_write_preserves_existing_file(tmp_path, error):
    path = tmp_path / "table.csv"
    TABLE.save(path)
    with pytest.raises(type(error)), write_atomically(path) as temporary:
        temporary.write_text("half")
        raise error
    assert path.read_text(encoding="utf-8") == TABLE.to_csv()
    assert list(tmp_path.iterdir()) == [path]


def test_replaced_file_retains_permissions(tmp_path):
    path = tmp_path / "table.csv"
    path.touch()
    path.chmod(0o600)
    private_mode = path.stat().st_mode
    TABLE.save(path)
    assert (
        path.stat().st_mode == private_mode and path.read_text(encoding="utf-8") == TABLE.to_csv()
    )


def test_invalid_output_path_raises_input_error(tmp_path):
    with pytest.raises(InputError, match="no directory"):
        check_writable(tmp_path / "missing" / "table.csv")
    with pytest.raises(InputError, match="is a directory"):
        check_writable(tmp_path)
    with pytest.raises(InputError, match="saved as"):
        TABLE.save(tmp_path / "table.xlsx")

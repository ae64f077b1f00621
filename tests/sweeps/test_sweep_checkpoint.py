"""The checkpoint of a sweep: incremental saving, resuming, and rejection of other settings."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from xarray.testing import assert_identical

from mfode import InputError, sweep

SETTINGS = {"sizes": [2, 3], "initial": [0.5, 1, 2], "rounds": [100, 1000], "runs": 20}


class CountingExecutor(ThreadPoolExecutor):
    def __init__(self):
        super().__init__(1)
        self.task_count = 0

    def submit(self, *arguments):
        self.task_count += 1
        return super().submit(*arguments)


def test_resume_simulates_only_missing_or_corrupt_blocks(tmp_path):
    out, checkpoint = tmp_path / "grid.csv", tmp_path / "grid.csv.progress"
    expected = sweep(**SETTINGS, out=out)
    written = out.read_bytes()
    header, *lines = checkpoint.read_text().splitlines()
    checkpoint.write_text("\n".join([header, lines[0].replace("0.", "1.", 1), *lines[1:4]])[:-9])
    out.unlink()
    for expected_tasks in (4, 0):
        with CountingExecutor() as executor:
            assert_identical(sweep(**SETTINGS, out=out, executor=executor), expected)
        assert executor.task_count == expected_tasks
        assert out.read_bytes() == written


@pytest.fixture(scope="module")
def finished_directory(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("finished")
    sweep(**SETTINGS, rng=1, out=output_directory / "grid.nc")
    return output_directory


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"runs": 21}, "runs: 20 there, 21 here"),
        ({"rng": 2}, "seed"),
        ({"sizes": [3, 2]}, "size"),
        ({"rounds": [1000]}, "rounds"),
        ({"reward": 2}, "reward"),
        ({"threshold": 0.8}, "threshold"),
        ({"rules": "roth-erev:forgetting=0.1"}, "rule"),
    ],
)
def test_changed_settings_raise_and_preserve_files(finished_directory, tmp_path, change, message):
    settings = SETTINGS | {"rng": 1, "out": tmp_path / "grid.nc"}
    shutil.copytree(finished_directory, tmp_path, dirs_exist_ok=True)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        sweep(**settings | change)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
    overwritten = sweep(**settings | change, overwrite=True)
    assert_identical(overwritten, sweep(**settings | change | {"out": None}))
    assert_identical(overwritten, sweep(**settings | change))


def test_changed_report_options_need_no_simulation(tmp_path):
    sweep(**SETTINGS, rng=1, out=tmp_path / "grid.tex")
    report = {"measures": "pooling", "confidence": 0.5, "rng": 1}
    with CountingExecutor() as executor:
        resumed = sweep(**SETTINGS, **report, out=tmp_path / "grid.tex", executor=executor)
    assert executor.task_count == 0
    assert_identical(resumed, sweep(**SETTINGS, **report))


@pytest.mark.parametrize("name", ["grid.csv", "grid.csv.progress"])
def test_unrelated_file_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xff my own data")
    with pytest.raises(InputError, match="overwrite"):
        sweep(**SETTINGS, out=tmp_path / "grid.csv")
    assert (tmp_path / name).read_bytes() == b"\xff my own data"


def test_settings_mismatch_error_states_completion_and_remedy(tmp_path):
    settings, checkpoint = SETTINGS | {"out": tmp_path / "a.tex"}, tmp_path / "a.tex.progress"
    sweep(**settings)
    with pytest.raises(InputError, match=r"a finished sweep.*add --overwrite"):
        sweep(**settings | {"runs": 21})
    checkpoint.write_text("\n".join(checkpoint.read_text().splitlines()[:2]))
    with pytest.raises(InputError, match=r"an unfinished sweep.*add --overwrite"):
        sweep(**settings | {"runs": 21})


@pytest.mark.parametrize("name", ["a.tex", "added.csv"])
def test_rerun_preserves_edited_or_unrelated_file(tmp_path, name):
    output_paths = [tmp_path / "a.tex", tmp_path / name]
    sweep(**SETTINGS, out=output_paths[0])
    output_paths[1].write_text("my own words")
    with pytest.raises(InputError, match=f"{name} has been edited.*rename or delete"):
        sweep(**SETTINGS, out=output_paths)
    assert output_paths[1].read_text() == "my own words"
    output_paths[1].unlink()
    with CountingExecutor() as executor:
        sweep(**SETTINGS, out=output_paths, executor=executor)
    assert executor.task_count == 0 and output_paths[1].exists()


def test_interrupted_overwrite_resumes_over_old_file(tmp_path):
    out, checkpoint = tmp_path / "a.csv", tmp_path / "a.csv.progress"
    out.write_text("old")
    expected = sweep(**SETTINGS, out=out, overwrite=True)
    checkpoint.write_text("\n".join(checkpoint.read_text().splitlines()[:2]))
    out.write_text("old")
    assert_identical(sweep(**SETTINGS, out=out), expected)

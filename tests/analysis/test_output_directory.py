import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import mfode
from mfode.analysis.output_directory import MANIFEST_FILE, publish_report
from mfode.analysis.sections.proofs import GameProofsSection
from mfode.base.files import lock

OLD_FILES = {"report.html": b"old page", "runs.svg": b"old runs", "connections.svg": b"old arrows"}
NEW_FILES = {"report.html": b"new page", "runs.svg": b"new runs", "basins.csv": b"new basins"}


def read_files(directory):
    files = (path for path in directory.iterdir() if not path.match("earlier-*"))
    return {path.name: path.read_bytes() for path in files if path.name != MANIFEST_FILE}


@pytest.fixture
def directory(tmp_path):
    publish_report(tmp_path, OLD_FILES)
    return tmp_path


def test_stale_files_are_removed_and_user_files_kept(directory):
    (directory / "notes.txt").write_bytes(b"user data")
    assert publish_report(directory, NEW_FILES) == {}
    assert read_files(directory) == NEW_FILES | {"notes.txt": b"user data"}


@pytest.mark.parametrize("name", ["runs.svg", "connections.svg", "basins.csv"])
def test_unowned_file_is_renamed(directory, name):
    path = directory / name
    existing_backup, preserved = (
        path.with_stem(f"{path.stem}.earlier-{number}") for number in (1, 2)
    )
    path.write_bytes(b"user data")
    existing_backup.write_bytes(b"more user data")
    assert publish_report(directory, NEW_FILES) == {path: preserved}
    assert read_files(directory) == NEW_FILES | {
        existing_backup.name: b"more user data",
        preserved.name: b"user data",
    }


def test_other_jobs_report_is_archived_intact(tmp_path):
    first = OLD_FILES | {"analysis.json": b"seed 1"}
    second = NEW_FILES | {"analysis.json": b"seed 2"}
    publish_report(tmp_path, first)
    assert publish_report(tmp_path, first) == {}
    (tmp_path / "runs.svg").write_bytes(b"edited")
    moved = publish_report(tmp_path, second)
    assert moved == {tmp_path / "report.html": tmp_path / "earlier-1" / "report.html"}
    assert read_files(tmp_path / "earlier-1") == first | {"runs.svg": b"edited"}
    assert read_files(tmp_path) == second
    publish_report(tmp_path, first)
    assert read_files(tmp_path / "earlier-2") == second
    assert publish_report(tmp_path, second, overwrite=True) == {}
    assert read_files(tmp_path) == second and not (tmp_path / "earlier-3").exists()


def test_concurrent_reports_do_not_mix(tmp_path):
    reports = [dict.fromkeys(["report.html", "analysis.json"], b"%d" % n) for n in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda files: publish_report(tmp_path, files), reports))
    preserved = [read_files(directory) for directory in (tmp_path, *tmp_path.glob("earlier-*"))]
    assert sorted(preserved, key=lambda files: files["report.html"]) == reports


def test_symlink_target_is_not_overwritten(directory, tmp_path_factory):
    target = tmp_path_factory.mktemp("elsewhere") / "thesis.csv"
    target.write_bytes(b"user data")
    (directory / "basins.csv").symlink_to(target)
    publish_report(directory, NEW_FILES)
    assert target.read_bytes() == b"user data"
    assert (directory / "basins.csv").read_bytes() == b"new basins"


def test_corrupt_manifest_loses_no_file(directory):
    (directory / MANIFEST_FILE).write_bytes(b"\xff\xfe nonsense")
    publish_report(directory, NEW_FILES)
    assert {*OLD_FILES.values(), *NEW_FILES.values()} == set(read_files(directory).values())


def test_full_disk_preserves_earlier_report(directory, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match=r"No space.*runs\.svg"):
        publish_report(directory, NEW_FILES)
    assert read_files(directory) == OLD_FILES


@pytest.mark.parametrize("step", range(4))
def test_interrupt_leaves_one_complete_report(directory, monkeypatch, step):
    rename, steps = Path.replace, iter(range(100))

    def replace_or_interrupt(path, target):
        if next(steps) == step:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", replace_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        publish_report(directory, NEW_FILES)
    assert read_files(directory) == (NEW_FILES if step else OLD_FILES)
    assert publish_report(directory, OLD_FILES) == {}
    assert read_files(directory) == OLD_FILES


def test_interrupted_analysis_preserves_earlier_report(directory, monkeypatch):
    def raise_interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(mfode.urn, "simulate", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        mfode.analyze(mfode.Game(2, 2), directory)
    assert read_files(directory) == OLD_FILES


@pytest.mark.parametrize(
    ("out", "message_pattern"),
    [
        ("file", "it is a file"),
        ("file/below", "cannot write into"),
        ("blocked", "it is a directory"),
        ("page.html", "must be a directory"),
        ("", "name of a directory"),
        (3, "name of a directory"),
    ],
)
def test_invalid_directory_raises_before_computation(tmp_path, monkeypatch, out, message_pattern):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    Path("blocked/report.html").mkdir(parents=True)
    monkeypatch.setattr(
        GameProofsSection, "compute_theory", lambda *_: pytest.fail("the work began")
    )
    with pytest.raises(mfode.InputError, match=message_pattern):
        mfode.analyze(mfode.Game(3, 3), out)


def test_non_expiring_lock_raises_before_computation(tmp_path, monkeypatch):
    (tmp_path / ".report.html.mfode-lock").touch()
    monkeypatch.setattr(lock, "_LEASES_PER_TIMEOUT", 0)
    monkeypatch.setattr(
        GameProofsSection, "compute_theory", lambda *_: pytest.fail("the work began")
    )
    with pytest.raises(mfode.InputError, match=r"delete \.report\.html\.mfode-lock"):
        mfode.analyze(mfode.Game(3, 3), tmp_path)

import _thread
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mfode import InputError
from mfode.base.runtime.executor import call_on_thread, preload_modules, resolve_pool, run_tasks


def test_every_result_is_delivered_with_its_key():
    results = {}
    run_tasks(((k, lambda control, k=k: k * k) for k in range(5000)), 3, results.__setitem__)
    assert results == {k: k * k for k in range(5000)}


def test_pending_result_count_is_bounded():
    submitted, saved, backlogs = [], [], []

    def generate_tasks():
        for k in range(40):
            submitted.append(k)
            yield k, lambda control: time.sleep(0.002)

    def save_result(key, result):
        backlogs.append(len(submitted) - len(saved))
        saved.append(key)

    run_tasks(generate_tasks(), 2, save_result)
    assert len(saved) == 40 and max(backlogs) < 10


def test_task_error_stops_other_tasks():
    started, stopped = threading.Event(), threading.Event()

    def run_until_stopped(control):
        started.set()
        while not control[0]:
            time.sleep(0.001)
        stopped.set()

    def raise_error(control):
        started.wait()
        raise InputError("no")

    with pytest.raises(InputError):
        run_tasks(enumerate([run_until_stopped, raise_error]), 2, print)
    assert stopped.wait(60)


def test_interrupt_returns_without_waiting_for_compiling_thread():
    release, finished = threading.Event(), threading.Event()

    def compile_slowly():
        _thread.interrupt_main()
        release.wait(60)
        finished.set()

    with pytest.raises(KeyboardInterrupt):
        call_on_thread(compile_slowly)
    assert not finished.is_set()
    release.set()
    assert finished.wait(60)


@pytest.mark.parametrize("executor", [4, "threads", ThreadPoolExecutor])
def test_invalid_executor_raises_input_error(executor):
    with pytest.raises(InputError, match="executor"):
        resolve_pool(None, executor)


def test_modules_are_preloaded_only_after_task_reports_progress(tmp_path, monkeypatch):
    (tmp_path / "preloaded_module.py").touch()
    monkeypatch.syspath_prepend(tmp_path)

    def task(control):
        time.sleep(0.15)  # as if compiling
        was_early, control[1] = "preloaded_module" in sys.modules, 1
        for _ in range(1000):
            if "preloaded_module" in sys.modules:
                return "early" if was_early else "during_task"
            time.sleep(0.01)
        return "never"

    results = {}
    with preload_modules(["preloaded_module"]):
        run_tasks([(0, task)], 1, results.__setitem__)
    assert results == {0: "during_task"}

import re
import subprocess
import sys
from importlib import import_module
from inspect import isfunction
from pathlib import Path

import numba
import pytest
from numba.core import event

import mfode
from mfode.base.jit import callee, find_callable_sources
from mfode.base.numba_pipeline import redirect_calls

PACKAGE = Path(mfode.__file__).parent

CALLER = """
from callee import get_constant
from mfode.base.jit import kernel

@kernel(_nrt=False, forceinline=True)
def call_callee():
    return get_constant()

print(call_callee(), sum(call_callee.stats.cache_hits.values()))
"""
CALLEE = "from mfode.base.jit import kernel\n@kernel\ndef get_constant():\n    return {}\n"


CONSTANT = 0x1122334455667788
COMPILED, LOADED = [str(CONSTANT), "0"], [str(CONSTANT), "1"]


@pytest.fixture
def run_caller(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(CONSTANT))

    def run(preamble=""):
        command = [sys.executable, "-B", "-c", f"{preamble}\nimport caller"]
        return subprocess.check_output(command, text=True, cwd=tmp_path).split()

    return run


def test_cache_is_invalidated_when_callee_file_changes(run_caller, tmp_path):
    assert [run_caller(), run_caller()] == [COMPILED, LOADED]
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    assert run_caller() == ["2", "0"]


def test_closure_as_callee_raises_type_error():
    with pytest.raises(TypeError, match="is a closure"):
        callee(lambda number: number)


STEPPING_SCRIPT = """
import mfode
from numba.core import event

with event.install_recorder("numba:compile") as compilations:
    for rule in ("softmax", "roth-erev:power=2"):
        runs = mfode.simulate(mfode.Game(3, 3), 100, 3, rng=1, rule=rule, workers=1)
        print(runs.weights.tolist())
print(len(compilations.buffer))
"""


def test_subprocess_loads_each_rule_stepper_from_cache():
    expected = [
        str(mfode.simulate(mfode.Game(3, 3), 100, 3, rng=1, rule=rule, workers=1).weights.tolist())
        for rule in ("softmax", "roth-erev:power=2")
    ]
    output = subprocess.check_output([sys.executable, "-c", STEPPING_SCRIPT], text=True)
    assert output.splitlines() == [*expected, "0"]


def test_cached_kernel_loads_without_importing_numba_linalg(run_caller, tmp_path):
    parts = f"import numpy\nPARTS = numpy.array([{CONSTANT}, 0])\n"
    (tmp_path / "callee.py").write_text(parts + CALLEE.format("PARTS.sum()"))
    at_exit = "import atexit, sys; atexit.register(lambda: print('numba.np.linalg' in sys.modules))"
    assert run_caller(at_exit) == [*COMPILED, "True"]
    assert run_caller(at_exit) == [*LOADED, "False"]


def test_full_disk_or_corrupt_cache_causes_recompilation(run_caller, tmp_path):
    pytest.importorskip("resource")
    limit_file_size = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert [run_caller(limit_file_size), run_caller()] == [COMPILED, COMPILED]
    files = sorted((tmp_path / "__pycache__").iterdir())
    assert len(files) == 1  # the callee has no machine code of its own
    corruptions = [
        lambda content: content[: len(content) // 2],
        # These two leave a valid pickle: one returns a wrong value, and one crashes LLVM.
        lambda content: content.replace(CONSTANT.to_bytes(8, "little"), bytes(8)),
        lambda content: content.replace(b".text", b"\xff" * 5).replace(b"\x7fELF", bytes(4)),
    ]
    for corrupt in corruptions:
        before = [file.read_bytes() for file in files]
        for file, content in zip(files, before, strict=True):
            file.write_bytes(corrupt(content))
        is_corrupt = before != [file.read_bytes() for file in files]  # not on every processor
        assert run_caller() == (COMPILED if is_corrupt else LOADED)
    assert run_caller() == LOADED


def test_callee_compiles_once_for_all_constants_and_stays_callable():
    @numba.njit
    def add_halves():
        return halve(2) + halve(6)

    halve = numba.njit(lambda number: number // 2)
    redirect_calls(halve, {})
    with event.install_recorder("numba:compile") as compilations:
        assert add_halves() == 4
    assert sum(item.is_start for _, item in compilations.buffer) == 2
    assert not halve.signatures
    assert halve(10) == 5


def find_called_sources(kernel):
    """Return the package's files that define the functions which `kernel` references."""
    function = kernel.py_func
    referenced = [function.__globals__.get(name) for name in function.__code__.co_names]
    plain = filter(isfunction, (getattr(item, "py_func", item) for item in referenced))
    return {path for f in plain if (path := Path(f.__code__.co_filename)).is_relative_to(PACKAGE)}


def test_kernels_call_only_sources_in_their_cache_key():
    called_elsewhere = set()
    for path in PACKAGE.glob("**/*.py"):
        if not re.search(r"\n@(inline_)?kernel", path.read_text("utf-8")):
            continue
        module = import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
        for kernel in (item for item in vars(module).values() if hasattr(item, "py_func")):
            directory = Path(kernel.py_func.__code__.co_filename).parent
            called = find_called_sources(kernel)
            assert called <= find_callable_sources(directory), kernel
            called_elsewhere |= {source.name for source in called if source.parent != directory}
    assert {"streams.py", "discrete.py"} <= called_elsewhere


@pytest.mark.parametrize(
    ("directory", "others"),
    [("sampling", set()), ("leaping", {"sampling"}), ("stepping", {"sampling", "rules"})],
)
def test_cache_key_covers_only_callable_directories(directory, others):
    tracked = {source.parent.name for source in find_callable_sources(PACKAGE / "urn" / directory)}
    assert tracked == {directory, "model", *others}


DISABLED_JIT_SCRIPT = """
from mfode import Game, InputError, flow
from mfode.cli.app import run

print(run(["equilibria", "2x2", "--count"]), run(["simulate", "2x2"]))
try:
    flow(Game(2, 2), [[1, 2], [3, 4]], [1])
except InputError as error:
    print(error)
"""


def test_disabled_jit_raises_one_error_when_kernel_is_called(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    process = subprocess.run(
        [sys.executable, "-c", DISABLED_JIT_SCRIPT], capture_output=True, text=True, check=True
    )
    *_, exit_codes, flow_error = process.stdout.splitlines()
    assert exit_codes == "0 2"
    assert flow_error.startswith("NUMBA_DISABLE_JIT is set")
    assert flow_error in process.stderr and "Traceback" not in process.stderr

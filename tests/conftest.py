import gc
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

# Packages that the exports require, and that a minimal TeX installation may lack.
MISSING_PACKAGE_PATTERN = re.compile(
    r"File `(standalone|tikz|geometry|amsmath|amssymb|array|longtable|t2aenc)\.\w+' not found"
)


# These start first, so that no worker is still running one at the end. The first two compile
# different kernels, which the others then find on disk.
SLOW_FILES = [
    "test_gallery.py",
    "test_rule_laws.py",
    "test_edge_leap_law.py",
    "test_check_lyapunov.py",
    "test_examples.py",
    "test_user_rules.py",
    "test_sweep_cluster.py",
]


def pytest_configure():
    # Each core has a worker already, and idle BLAS threads busy-wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Otherwise each of the many subprocesses would byte-compile the package again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # numba and sympy hold millions of objects, which the garbage collector would scan repeatedly.
    gc.set_threshold(100_000)


def pytest_unconfigure():
    # One collection finds what the tests left open, and Python need not repeat it as it exits.
    gc.collect()
    gc.freeze()


def pytest_collection_modifyitems(items):
    ranks = {name: rank for rank, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: ranks.get(item.path.name, len(ranks)))


@pytest.fixture(scope="session", autouse=True)
def restore_sigint_handler():
    """Restore the SIGINT handler: a background job ignores it, and interrupt tests would hang."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def pdflatex(tmp_path):
    """Return a function that compiles document.pdf and returns the log. Skip if TeX is lacking."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")

    def compile_document(source):
        (tmp_path / "document.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "document.tex"]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
        log = process.stdout.decode(errors="replace")
        if missing := MISSING_PACKAGE_PATTERN.search(log):
            pytest.skip(f"needs the LaTeX package {missing[1]}")
        assert process.returncode == 0, log[-800:]
        return log

    return compile_document


@pytest.fixture
def full_disk():
    """Return a context manager, ``full_disk(max_bytes)``, that limits the size of every file."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limit_file_size(max_bytes):
        previous_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, previous_limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, previous_limits)

    return limit_file_size

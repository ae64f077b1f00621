"""Availability of every name in the manual after ``import mfode``."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]

# An import elsewhere would bind a module in its package, and so hide that the package does not
# export it. So each attribute is resolved through the package's own lazy `__getattr__`.
FIND_MISSING_SCRIPT = """
import sys, mfode
for name in sys.argv[1:]:
    owner = mfode
    try:
        for part in name.split(".")[1:]:
            lookup = getattr(owner, "__dict__", {}).get("__getattr__")
            owner = lookup(part) if lookup else getattr(owner, part)
    except AttributeError:
        print(name)
"""


def find_missing_names(names):
    command = [sys.executable, "-Xutf8", "-c", FIND_MISSING_SCRIPT, *names]
    return subprocess.check_output(command, encoding="utf-8").split()


def test_every_documented_name_resolves_after_import():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    names = set(re.findall(r"(?<![\w/])mfode(?:\.[A-Za-z]\w*)+", text))
    assert {"mfode.urn", "mfode.equilibrium.stable", "mfode.base.reading"} <= names
    unexported = ["mfode.absent", "mfode.model.game"]
    assert find_missing_names([*sorted(names), *unexported]) == unexported

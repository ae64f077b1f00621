"""The layer order of imports, the absence of import cycles, and lazy imports of heavy libraries."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx
import pytest

import mfode

# A subpackage may import from earlier layers, and from its own layer if no cycle results.
LAYERS = [
    {"errors"},
    {"base"},
    {"model", "graphs"},
    {"rules", "models", "networks"},
    {"process"},
    {"fields"},
    {"equilibrium", "strategies", "proofs"},
    {"outcomes"},
    {"urn", "ode"},
    {"claims"},
    {"plots"},
    {"analysis", "sweeps", "gallery"},
    {"cli"},
    {"__main__"},
]
LAYER_INDEX = {part: index for index, layer in enumerate(LAYERS) for part in layer}


def iterate_imports(node, package, function=None):
    """Yield (module, name, enclosing function) for each import in `node`."""
    if isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        yield from ((module, alias.name, function) for alias in node.names)
    elif isinstance(node, ast.Import):
        yield from ((alias.name, None, function) for alias in node.names)
    enclosing_function = node.name if isinstance(node, ast.FunctionDef) else function
    for child in ast.iter_child_nodes(node):
        yield from iterate_imports(child, package, enclosing_function)


def build_import_graph(sources):
    """Build the graph of imports between modules from `sources`, the text of each file by path.

    A name that a package exports counts as an import of the module that defines it. A result's
    ``plot`` method is the only permitted import from a later layer, and is omitted.
    """
    imports, exports = {}, {}
    for path, text in sources.items():
        *directories, stem = Path(path).with_suffix("").parts
        package = ".".join(directories)
        names = list(iterate_imports(ast.parse(text), package))
        if stem == "__init__":
            exports |= {(package, name): module for module, name, _ in names if module != package}
        else:
            imports[f"{package}.{stem}"] = names
    graph = nx.DiGraph()
    for importer, names in imports.items():
        for module, name, function in names:
            while (module, name) in exports:
                module = exports[module, name]
            if f"{module}.{name}" in imports or (module == "mfode" and name in LAYER_INDEX):
                module = f"{module}.{name}"
            is_plot_import = function == "plot" and module.startswith("mfode.plots")
            if module.startswith("mfode.") and not is_plot_import:
                graph.add_edge(importer, module)
    return graph


def find_layer_violations(graph):
    def get_layer(module):
        return LAYER_INDEX[module.split(".")[1]]

    return [
        (importer, module)
        for importer, module in graph.edges
        if get_layer(module) > get_layer(importer)
    ]


def find_import_cycles(graph):
    """Return the groups of sibling modules or subpackages that import each other."""
    entries = nx.DiGraph()
    for edge in graph.edges:
        paths = [module.split(".") for module in edge]
        for depth, (one, other) in enumerate(zip(*paths, strict=False), 1):
            if one != other:
                entries.add_edge(*(".".join(path[:depth]) for path in paths))
                break
    groups = nx.strongly_connected_components(entries)
    return sorted(sorted(group) for group in groups if len(group) > 1)


@pytest.fixture(scope="module")
def graph():
    package = Path(mfode.__file__).parent
    paths = [*package.glob("**/*.py"), *package.glob("**/*.pyi")]
    return build_import_graph({p.relative_to(package.parent): p.read_text("utf-8") for p in paths})


def test_imports_respect_layer_order(graph):
    assert not find_layer_violations(graph)


def test_no_directory_has_import_cycle(graph):
    assert not find_import_cycles(graph)


def test_import_from_later_layer_is_detected():
    graph = build_import_graph(
        {
            "mfode/__init__.pyi": "from .urn import simulate as simulate",
            "mfode/model/game.py": "def f():\n    from mfode import simulate",
            "mfode/urn/runs.py": "import mfode.plots.curves\ndef plot(): import mfode.plots",
        }
    )
    assert sorted(find_layer_violations(graph)) == [
        ("mfode.model.game", "mfode.urn"),
        ("mfode.urn.runs", "mfode.plots.curves"),
    ]


@pytest.mark.parametrize(
    "cyclic_import",
    [
        "from mfode.urn.a import A",
        "from . import a",
        "from mfode.urn import A",
        "def f():\n    import mfode.urn.a",
        "if TYPE_CHECKING:\n    from mfode.urn.a import A",
    ],
)
def test_import_cycle_is_detected(cyclic_import):
    sources = {
        "mfode/urn/__init__.pyi": "from .a import A as A",
        "mfode/urn/a.py": "from mfode.urn.inner.b import B",
        "mfode/urn/inner/b.py": "from mfode.urn.c import C",
    }
    assert not find_import_cycles(build_import_graph(sources))
    cyclic_graph = build_import_graph(sources | {"mfode/urn/c.py": cyclic_import})
    assert find_import_cycles(cyclic_graph) == [["mfode.urn.a", "mfode.urn.c", "mfode.urn.inner"]]


@pytest.mark.parametrize(
    ("code", "forbidden_module"),
    [
        ("import mfode", "numpy"),
        ("from mfode.cli.app import run; run(['--help'])", "numpy"),
        ("from mfode.cli.app import run; run(['equilibria', '3x3'])", ""),
    ],
)
def test_lightweight_commands_import_no_heavy_library(code, forbidden_module):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-Xutf8", "-c", script], encoding="utf-8")
    heavy = {"sympy", "numba", "scipy", "matplotlib", "xarray", "networkx", forbidden_module}
    assert not heavy & set(loaded.splitlines()[-1].split())

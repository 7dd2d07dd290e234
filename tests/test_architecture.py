"""Rules that hold for the package as a whole."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sigpca

PACKAGE = Path(sigpca.__file__).parent
LAYERS = ["base", "core", "recording", "io", "decomposition", "sensors eeg", "upgrade", "loading"]
LAYERS += ["synth", "plot", "primers", "report", "explorer", "study", "estimators", "cli", "__main__"]
LEVEL = {name: level for level, layer in enumerate(LAYERS) for name in layer.split()}
FILES = [
    path.relative_to(PACKAGE) for path in sorted(PACKAGE.rglob("*.py")) if path != PACKAGE / "__init__.py"
]
MODULES = {
    ".".join(["sigpca", *file.with_suffix("").parts]).removesuffix(".__init__"): file for file in FILES
}


def imports(file):
    package = ".".join(["sigpca", *file.parts[:-1]])
    for node in ast.walk(ast.parse((PACKAGE / file).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for name in (f"{module}.{alias.name}" for alias in node.names):
                yield name if name in MODULES or module == "sigpca" else module


def test_a_module_imports_only_from_the_layers_below_it():
    wrong = []
    for file in FILES:
        own = file.parts[0].removesuffix(".py")
        for module in imports(file):
            top, layer, *_ = [*module.split("."), ""]
            above = top == "sigpca" and layer != own and LEVEL.get(layer, -1) >= LEVEL[own]
            if above:
                wrong.append((file.as_posix(), module))
    assert not wrong


def test_no_imports_form_a_cycle_even_inside_functions():
    order = TopologicalSorter({module: set(imports(file)) for module, file in MODULES.items()}).static_order()
    assert MODULES.keys() <= set(order)


def test_the_private_names_of_other_libraries_are_in_one_file():
    trees = {file: ast.parse((PACKAGE / file).read_text(encoding="utf-8")) for file in FILES}
    nodes = [(file, node) for file, tree in trees.items() for node in ast.walk(tree)]
    ours = {"_asdict", "_fields", "_replace"}
    ours |= {node.name for _, node in nodes if isinstance(node, ast.FunctionDef)}
    ours |= {ast.unparse(node.target) for _, node in nodes if isinstance(node, ast.AnnAssign)}
    stored = (
        node for _, node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    )
    ours |= {node.attr for node in stored if ast.unparse(node.value) == "self"}
    users = {
        (file.as_posix(), node.attr)
        for file, node in nodes
        if isinstance(node, ast.Attribute) and node.attr[0] == "_" != node.attr[-1] and node.attr not in ours
        if ast.unparse(node.value) != "self"
    }
    # Dask documents _meta.
    assert {file for file, name in users if name != "_meta"} == {"io/mne_private.py"}


def test_the_core_knows_nothing_of_containers():
    used = {module.partition(".")[0] for file in FILES if file.parts[0] == "core" for module in imports(file)}
    assert used - sys.stdlib_module_names <= {"sigpca", "numpy", "scipy", "threadpoolctl"}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import sigpca.cli", "numpy"),
        (
            "import sigpca, numpy; sigpca.decompose(numpy.eye(9, 4), 2).reconstruct()",
            "scipy pandas mne matplotlib",
        ),
    ],
)
def test_libraries_are_imported_on_first_use(code, unwanted):
    listed = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not set(listed.split()) & set(unwanted.split())


@pytest.mark.parametrize("name", dir(sigpca))
def test_every_public_name_resolves_and_is_documented(name):
    assert getattr(sigpca, name).__doc__

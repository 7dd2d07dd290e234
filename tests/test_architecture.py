"""Rules that hold for the package as a whole."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sigpca

PACKAGE = Path(sigpca.__file__).parent
LAYERS = ["base", "core", "recording", "io", "decomposition", "sensors eeg", "upgrade", "loading"]
LAYERS += ["synth", "plot", "primers", "report", "estimators", "cli", "__main__"]
LEVEL = {name: level for level, layer in enumerate(LAYERS) for name in layer.split()}
# Recording.to_mne and Recording.to_pandas.
EXCEPTIONS = {
    ("recording/recording.py", "sigpca.io.mne_objects"),
    ("recording/recording.py", "sigpca.io.frames"),
}
FILES = [
    path.relative_to(PACKAGE) for path in sorted(PACKAGE.rglob("*.py")) if path != PACKAGE / "__init__.py"
]


def imports(file):
    package = ".".join(["sigpca", *file.parts[:-1]])
    for node in ast.walk(ast.parse((PACKAGE / file).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from [f"sigpca.{alias.name}" for alias in node.names] if module == "sigpca" else [module]


def test_a_module_imports_only_from_the_layers_below_it():
    wrong = []
    for file in FILES:
        own = file.parts[0].removesuffix(".py")
        for module in imports(file):
            top, layer, *_ = [*module.split("."), ""]
            above = top == "sigpca" and layer != own and LEVEL.get(layer, -1) >= LEVEL[own]
            if above and (file.as_posix(), module) not in EXCEPTIONS:
                wrong.append((file.as_posix(), module))
    assert not wrong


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

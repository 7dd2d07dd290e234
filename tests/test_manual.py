"""Run every code block of the manual and the docstrings, every example script and every notebook."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from click.testing import CliRunner
from nbclient import NotebookClient

import sigpca
from sigpca.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "data/README.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]
RUNNABLE = re.compile(r"^```(python|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def named(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.relative_to(ROOT).as_posix())


def text(path):
    return path.read_text(encoding="utf-8")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    plt.close("all")


def run_command(line):
    result = CliRunner().invoke(main, shlex.split(line, comments=True), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@named([page for page in PAGES if RUNNABLE.search(text(page))])
def test_code_blocks_run(path, scratch):
    names = {"__name__": "__main__"}
    for language, code in RUNNABLE.findall(text(path)):
        if language == "python":
            exec(compile(code, path.name, "exec"), names)
        else:
            for line in re.findall(r"^\$ sigpca (.*)", code.replace("\\\n", " "), re.MULTILINE):
                run_command(line)


def test_the_main_command_of_the_readme_ends_with_the_explorer(scratch):
    run_command(re.search(r"^python3 -m venv .*bin/sigpca (.*)", text(ROOT / "README.md"), re.MULTILINE)[1])
    assert "IC8" in text(Path("out.html"))


def test_docstring_examples_run(scratch):
    failed = attempted = 0
    for module in pkgutil.walk_packages(sigpca.__path__, "sigpca."):
        result = doctest.testmod(importlib.import_module(module.name))
        failed, attempted = failed + result.failed, attempted + result.attempted
        plt.close("all")
    assert attempted > 100
    assert not failed


@named(PAGES)
def test_links_lead_somewhere(path):
    prose = re.sub(r"```.*?```|`[^`]*`", "", text(path), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (path.parent / link).exists()] == []


def test_the_reference_names_every_command_option():
    reference = text(ROOT / "docs/commands.md")
    flags = {flag for command in main.commands.values() for param in command.params for flag in param.opts}
    assert [flag for flag in flags if flag.startswith("--") and flag not in reference] == []


@named(sorted((ROOT / "examples").glob("*.py")))
def test_example_scripts_run(path, scratch, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [path.name])
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out


@named(sorted((ROOT / "notebooks").glob("*.ipynb")))
def test_notebooks_run_and_keep_small_outputs(path, scratch):
    notebook = nbformat.read(path, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells)
    assert path.stat().st_size < 600_000
    (scratch / "notebooks").mkdir()
    NotebookClient(notebook, timeout=180, resources={"metadata": {"path": scratch / "notebooks"}}).execute()

"""Every example in the manual and in the docstrings runs, and the reference misses nothing."""

import ast
import doctest
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import collocus as co
from collocus.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|toml|json) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    """A block with a file name after its language is written to that file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, file, code in BLOCK.findall(page.read_text()):
        if file:
            Path(file).write_text(code)
        elif language == "python":
            exec(code, names)
        else:
            ended = subprocess.run(["sh", "-ec", code], capture_output=True, text=True, check=False)
            assert ended.returncode == 0, ended.stderr


def test_docstring_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sources = [p for p in (ROOT / "python/collocus").rglob("*.py") if ">>> " in p.read_text()]
    assert len(sources) > 3
    for path in sources:
        name = ".".join(path.relative_to(ROOT / "python").with_suffix("").parts)
        found = doctest.testmod(importlib.import_module(name.removesuffix(".__init__")))
        assert found.attempted > found.failed == 0, name


def test_links_lead_somewhere():
    links = [(p, link) for p in PAGES for link in re.findall(r"\]\(([^)#:]+)[#)]", p.read_text())]
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_references_are_complete():
    python, commands = (
        (ROOT / "docs" / name).read_text() for name in ("python.md", "command-line.md")
    )
    assert [
        name
        for name in co.__all__
        if getattr(co, name) and not re.search(rf"`(co\.)?{name}\b", python)
    ] == []
    tree = typer.main.get_command(app).commands
    leaves = [*tree.values(), *tree["reproduce"].commands.values()]
    options = {p.opts[0] for command in leaves for p in command.params if p.opts[0].startswith("-")}
    assert [word for word in (*tree, *options) if word not in commands] == []


LAYERS = [
    ["cli", "__main__"],
    ["reproduce"],
    ["study", "comparison"],
    ["report"],
    ["plot", "grids"],
    ["summaries"],
    ["rules", "regions"],
]


def test_imports_run_one_way():
    level = {name: depth for depth, names in enumerate(LAYERS) for name in names}
    package, upward = ROOT / "python/collocus", []
    for path in set(package.rglob("*.py")) - {package / "__init__.py", package / "__main__.py"}:
        own = path.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("collocus"):
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upward += [
                    (path.name, u)
                    for u in used
                    if u != own and level.get(u, 99) <= level.get(own, 98)
                ]
    assert upward == []


def test_importing_loads_only_numpy():
    script = (
        "import collocus, sys; print({'scipy', 'pandas', 'matplotlib', 'rich', 'pyarrow'} & "
        "set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"

"""The shape of the code, as docs/architecture.md describes it, and the links between the docs."""

import os
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter

import grimp
import pytest
from support import REPOSITORY

from decal.commands.main import COMMANDS

PACKAGES = ("decal", "synth", "train")
PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])


@pytest.fixture(scope="module")
def imports():
    """What each module imports, at its top or inside a function."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_imports_go_one_way():
    code = "from importlinter.cli import lint_imports_command; lint_imports_command()"
    result = subprocess.run(
        [sys.executable, "-c", code, "--no-cache"],
        cwd=REPOSITORY,
        env=os.environ | {"PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_no_modules_import_each_other_in_a_circle(imports):
    in_order = TopologicalSorter(imports).static_order()  # Its CycleError lists the circle.
    assert set(in_order) == set(imports)


def test_nothing_imports_a_command(imports):
    commands = {module for module, _ in COMMANDS.values()}
    assert commands <= set(imports)
    assert not {module: used & commands for module, used in imports.items() if used & commands}


def test_no_folder_has_over_14_modules():
    modules = (path for name in PACKAGES for path in (REPOSITORY / name).rglob("*.py"))
    counts = Counter(path.parent for path in modules if path.name != "__init__.py")
    assert not {folder: count for folder, count in counts.items() if count > 14}


def test_the_tests_mirror_the_folders():
    tests = REPOSITORY / "tests"
    folders = {path.parent.relative_to(tests) for path in tests.rglob("test_*.py")}
    assert not [folder for folder in folders if not (REPOSITORY / folder).is_dir()]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken

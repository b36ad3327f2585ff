"""Imports point inward, in the order that ARCHITECTURE.md lists the folders."""

import ast
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = re.findall(r"^\| `(\w+)/`", (ROOT / "ARCHITECTURE.md").read_text(), re.MULTILINE)


def imports_of(folder):
    for path in (ROOT / "src/onward" / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from ((path.name, f"{node.module}.{alias.name}") for alias in node.names)


def test_every_folder_is_listed():
    assert sorted(LAYERS) == sorted(path.parent.name for path in ROOT.glob("src/onward/*/__init__.py"))


@pytest.mark.parametrize("folder", LAYERS)
def test_imports_point_inward(folder):
    outer = tuple(f"onward.{name}." for name in LAYERS[: LAYERS.index(folder)])
    assert {each for each in imports_of(folder) if f"{each[1]}.".startswith(outer)} == set()


def test_the_agent_needs_only_the_standard_library():
    assert {name.partition(".")[0] for _, name in imports_of("agent")} <= sys.stdlib_module_names

"""The table in docs/tags.md is what both engines select."""

import re
from pathlib import Path

import pytest

from tests.support import ANSIBLE, ONWARD

PAGE = (Path(__file__).parents[2] / "docs/tags.md").read_text()
HEADING, *ROWS = (
    [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in re.findall(r"^\| (?:Sel|\(none|`--).*", PAGE, re.M)
)


@pytest.mark.parametrize("row", ROWS, ids=[row[0] for row in ROWS])
def test_each_row(project, row):
    tasks = "".join(
        f"    - {{name: '{tags}', debug: , tags: [{tags.replace('No tag', '')}]}}\n" for tags in HEADING[1:]
    )
    project.write({"site.yml": f"- hosts: a\n  gather_facts: false\n  tasks:\n{tasks}"})
    expected = [tags for tags, cell in zip(HEADING[1:], row[1:], strict=True) if cell]
    for engine in (ONWARD, ANSIBLE):
        assert project.run(*row[0].replace("(none)", "").split(), engine=engine).tasks_of("a") == expected

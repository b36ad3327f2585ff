"""Finding one's way around the `onward` command."""

import subprocess

import pytest

from tests.support import SCRIPTS


@pytest.mark.parametrize(
    ("word", "hint"),
    [("relanch", "`onward relaunch`?"), ("site.yml", "`onward playbook`?"), ("xyz", "`onward --help` lists them.")],
)
def test_an_unknown_command_gets_a_hint(word, hint, project):
    run = project.onward(word)
    assert (run.code, run.err.endswith(f" {hint}\n")) == (2, True), run.text


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("pl", "playbook"),
        ("playbook site.yml --strict", "--strict-never"),
        ("compare --run-t", "--run-twice"),
        ("doctor --lim", "--limit"),
        ("handlers rel", "release"),
        ("workflow ", "run check list preview"),
        ("workflow preview --m", "--mermaid"),
        ("relaunch ", ""),
    ],
)
def test_completion(line, offered, project):
    words = ["onward", *line.split(" ")]
    script = 'eval "$(onward completion)"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _onward; echo "${COMPREPLY[@]}"'
    environment = project.environment | {"PATH": f"{SCRIPTS}:{project.environment['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script, "bash", *words], env=environment, text=True) == f"{offered}\n"

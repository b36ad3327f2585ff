"""Each scenario gives the same output and exit code under Onward as under ansible-playbook, cold and warm.

A scenario is one file. Lines of the form `# run: ARGUMENTS` at its top each make a test, and a line of the form
`#### NAME` starts another file of the project. What comes before the first of those is `site.yml`.
"""

import difflib
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support import ANSIBLE

SCENARIOS = Path(__file__).parent / "scenarios"
VARYING = [
    (r'"(start|end|delta|stop|[acm]time|inode|elapsed)": ("[^"]*"|[\d.]+)', r'"\1": _'),
    (r'/[^ "]*(ansible-tmp-|ansible-local-)[^ "\n]*', "TEMPORARY"),
    (r"\bj\d+\.\d+", "JOB"),
    (r"\[WARNING\]: Module remote_tmp .*", ""),
    (r"^Handlers still owed:\n(  .*\n)+|^\[WARNING\]: The tag .* matches no task.*", ""),  # Onward's own additions.
    (r"^To go on from here: onward resume \d+$", ""),
]


def runs():
    for path in sorted(SCENARIOS.glob("*.yml")):
        for arguments in re.findall(r"^# run:(.*)", path.read_text(), re.MULTILINE) or [""]:
            yield pytest.param(path, shlex.split(arguments), id=f"{path.stem}{arguments}")


def comparable(text):
    """Hosts finish in any order, so lines are sorted between banners."""
    for pattern, replacement in VARYING:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    sections = re.split(r"^(.*\*{3})$", text, flags=re.MULTILINE)
    return [line for section in sections for line in sorted(filter(None, section.splitlines()))]


@pytest.mark.parametrize(("path", "arguments"), list(runs()))
def test_scenario(project, linger, path, arguments):
    parts = re.split(r"^#### (.+)\n", path.read_text(), flags=re.MULTILINE)
    project.write({"site.yml": parts[0]} | dict(zip(parts[1::2], parts[2::2], strict=True)))
    # With one fork, the order of Ansible's includes does not depend on which host answers first.
    expected = project.run(*arguments, engine=ANSIBLE, ANSIBLE_PIPELINING="1", ANSIBLE_FORKS="1")
    assert "Traceback" not in expected.text

    for start in ("cold", "warm"):
        project.empty_scratch()
        shutil.rmtree(project.environment["ONWARD_HOME"], ignore_errors=True)
        observed = project.run(*arguments, "--profile", ANSIBLE_PIPELINING="1")

        for ours, theirs in ((observed.out, expected.out), (observed.err.partition("Profile: ")[0], expected.err)):
            lines = difflib.unified_diff(comparable(theirs), comparable(ours), "ansible", "onward", n=1)
            assert not (difference := "\n".join(lines)), difference
        assert observed.code == expected.code
        assert observed.start[0] == start or "vars_prompt" in parts[0]

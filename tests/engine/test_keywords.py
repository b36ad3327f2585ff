"""Every keyword and flag that ansible-core knows is accounted for, so a new release cannot add one unnoticed."""

import re
import subprocess
from pathlib import Path

import ansible
import pytest
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.loop_control import LoopControl
from ansible.playbook.play import Play
from ansible.playbook.role_include import IncludeRole

import onward
from tests.support import ANSIBLE, ONWARD

SCENARIOS = "".join(path.read_text() for path in Path(__file__).with_name("scenarios").glob("*.yml"))
WRITTEN_AS = {"async_val": "async", "loop_with": r"with_\w+"}


@pytest.mark.parametrize("kind", [Play, Block, Handler, IncludeRole, LoopControl])
def test_every_keyword_is_in_a_scenario_that_runs_under_both_engines(kind):
    assert len(names := [WRITTEN_AS.get(name, name) for name in kind.fattributes]) > 3
    assert [name for name in names if not re.search(rf"\b{name}:", SCENARIOS)] == []


def test_every_flag_of_ansible_playbook_exists(project):
    def flags(engine):
        text = subprocess.run([*engine, "--help"], capture_output=True, text=True, env=project.environment).stdout
        return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", text))

    assert len(theirs := flags(ANSIBLE)) > 50
    assert theirs <= flags(ONWARD)


def test_the_actions_that_bypass_the_host_loop():
    actions = Path(ansible.__file__).with_name("plugins") / "action"
    theirs = {path.name for path in actions.glob("*.py") if "BYPASS_HOST_LOOP = True" in path.read_text()}
    source = Path(onward.__file__).with_name("upstream") / "keywords.py"
    assert theirs == set(re.findall(r'"(\w+\.py)"', source.read_text()))


def test_a_strategy_plugin_is_refused_before_any_task(project):
    first = "- {hosts: a, gather_facts: false, tasks: [{debug: {}}]}\n"
    run = project.play(first + "- {hosts: a, strategy: mitogen_linear}")
    assert (run.code, "mitogen_linear" in run.err, run.events) == (1, True, [])


def test_another_ansible_core_is_refused(project):
    project.write(
        {"site.yml": "[]", "other/ansible/__init__.py": "", "other/ansible/release.py": "__version__ = '2.18.3'"}
    )
    for seconds in ("0", "1"):
        run = project.run(PYTHONPATH=str(project.folder / "other"), ONWARD_LINGER=seconds)
        assert (run.code, run.err) == (
            1,
            "ERROR: Onward needs ansible-core 2.21 or 2.22, and this environment has 2.18.3.\n",
        )

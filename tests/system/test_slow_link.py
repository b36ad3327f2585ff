"""Loops over a link that is slow enough for their items to be scouted."""

import sys
from pathlib import Path

import pytest

DELAY = Path(__file__).parents[2] / "bench/delay.py"
PLAY = """
- hosts: web
  gather_facts: false
  become: true
  handlers: [{name: Note, debug: {}}]
  tasks:
    - ping:
    - {%s, loop: %s, notify: Note, register: done}
    - debug: {msg: "changes={{ done.results | map(attribute='changed') | map('int') | join }}"}
"""
LINES = "lineinfile: {path: /etc/lines, regexp: '^{{ item[0] }}', line: '{{ item }}'}"


@pytest.fixture
def far(hosts, project):
    project.write({"proxy": f"#!/bin/sh\nexec {sys.executable} {DELAY} $1 $2 0.06"})
    host = hosts.add(ansible_ssh_extra_args=f'-o ProxyCommand="{project.folder}/proxy %h %p"')
    host.write("/etc/lines", "a1\nb1\nc1\n")
    return host


@pytest.mark.parametrize(
    ("items", "changes", "lines"),
    [
        ("[a1, b1, c1]", "000", "a1 b1 c1"),
        ("[a1, b2, b1, c1]", "0110", "a1 b1 c1"),  # The third item had nothing to do when it was scouted.
        ("[a1, b1, c2]", "001", "a1 b1 c2"),
    ],
)
def test_an_item_sees_what_earlier_items_did(project, far, items, changes, lines):
    run = project.play(PLAY % (LINES, items)).succeeded()
    assert f"changes={changes}" in run.out
    assert far.read("/etc/lines").split() == lines.split()
    assert bool(run.handlers) == ("1" in changes)


def test_scouts_do_not_act(project, far):
    far.shell("mkdir /srv/gone")
    task = "file: {path: '/srv/{{ item }}', state: absent}, when: done.changed | default(false) or item == 'other'"
    project.play(PLAY % (task, "[other, gone]")).succeeded()
    assert far.path("/srv/gone").exists()


@pytest.mark.parametrize(
    "task", [LINES.replace("{{ item }}", "a1").replace("item[0]", '"a"'), "copy: {content: x, dest: /etc/x}"]
)
def test_settled_items_share_a_round_trip(project, far, task):
    far.write("/etc/x", "x")
    run = project.play(PLAY % (task, list(range(300))), "--profile").succeeded()
    assert "changes=" + "0" * 300 in run.out
    network = float(run.err.splitlines()[-1].split()[2])
    assert network < 300 * 0.06 / 3  # Only idle time counts, so a busy machine makes this smaller.

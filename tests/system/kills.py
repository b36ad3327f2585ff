"""Rounds of a run that is killed and a run that follows it, for the tests and for the long form in bench/."""

import sys
import uuid
from collections import Counter
from pathlib import Path

from tests.support import finish, wait_until

SERVICES = ("one", "two")
PLAYBOOK = """
- hosts: all
  strategy: free
  gather_facts: false
  become: true
  vars: {files: "/srv/{{ inventory_hostname }}"}
  tasks:
    - {copy: {content: "{{ version }}\\n", dest: "{{ files }}.one"}, notify: load one}
    - {lineinfile: {line: "{{ version }}", regexp: ., path: "{{ files }}.two", create: true}, notify: load two}
  handlers:
    - {name: load one, shell: "cat {{ files }}.one >>{{ files }}.one.loaded"}
    - {name: load two, shell: "cat {{ files }}.two >>{{ files }}.two.loaded"}
  post_tasks:
    - file: {path: "{{ files }}.done-{{ version }}", state: touch}
"""


class Range:
    """One machine under many names. Each name has its own files, link and agent."""

    def __init__(self, project, hosts, size):
        self._project, self._plans = project, project.scratch
        self._host = hosts.add("machine")
        self._prefix = f"python-{uuid.uuid4().hex[:8]}"  # So that the relay finds no other test's agents.
        self.names = [f"h{number}" for number in range(size)]
        for name in self.names:
            self._host.path(f"/srv/{self._prefix}{name}").symlink_to("/usr/bin/python3")
            hosts.alias(name, self._host, ansible_python_interpreter=f"/srv/{self._prefix}{name}")
        relay = Path(__file__).with_name("relay.py").read_text()
        project.write({"site.yml": PLAYBOOK, "relay": f"#!{sys.executable} -IS\n{relay}"})
        project.environment |= {"ANSIBLE_SSH_EXECUTABLE": str(project.folder / "relay"), "RELAY": str(self._plans)}
        seen = self._file(self.names[0], "seen")
        for version in ("cold", "warm"):
            seen.write_text("")
            finish(self._start(self.names[:1], version)).succeeded()
            self.points = int(wait_until(seen.read_text))  # The messages of a whole session.

    def _file(self, name, suffix):
        return self._plans / f"{self._prefix}{name}.{suffix}"

    def _start(self, names, version, **environment):
        return self._project.start("-l", ",".join(names), "-f", "50", "-e", f"version={version}", **environment)

    def round(self, victim, stops, keeps_ledger=True):
        """Kill at each (message, delay), run again, and count the kills and the lost and repeated handlers."""
        version, names = uuid.uuid4().hex, self.names[: len(stops)]
        waits = victim == "controller" and len(names) > 1  # It dies once, when every host is at its point.
        for name, (point, delay) in zip(names, stops, strict=True):
            self._file(name, "reached").unlink(missing_ok=True)
            self._file(name, "plan").write_text(f"{'waiting-controller' if waits else victim} {point} {delay}")
        self._project.write({"group_vars/all.yml": f"onward_durable_handlers: {keeps_ledger}"})
        process = self._start(names, version)
        if waits:
            wait_until(lambda: all(self._has_stopped(name, version) for name in names), seconds=120)
            process.kill()
        assert "Traceback" not in (killed := finish(process)).text, killed.text
        wait_until(lambda: not self._host.processes())
        finish(self._start(names, version)).succeeded()
        loads = [self._host.read(f"/srv/{name}.{each}.loaded").count(version) for name in names for each in SERVICES]
        reached = sum(self._file(name, "reached").exists() for name in names)
        return Counter(
            kills=1 if waits else reached,
            points=reached,
            handlers=len(loads),
            lost=loads.count(0),
            repeated=sum(count > 1 for count in loads),
            left_owed=len(self._host.debts()),
        )

    def _has_stopped(self, name, version):
        return self._file(name, "reached").exists() or self._host.path(f"/srv/{name}.done-{version}").exists()

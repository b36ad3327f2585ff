"""Rounds of a run that is harmed and a run that follows it, for the tests and for the long form in bench/."""

import contextlib
import fcntl
import json
import os
import subprocess
import sys
import time
import uuid
from collections import Counter
from pathlib import Path

import psutil

from onward.agent.server import SILENCE_SECONDS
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
"""
KILLS = ("controller", "agent", "link")
OTHER_HARMS = ("keeper", "reboot", "power cut", "frozen controller", "frozen keeper", "frozen agent", "frozen link")
MUST_BE_ZERO = ("missed", "lost", "twice_in_a_run", "left_owed")


class Range:
    """One machine under many names. Each name has its own files, link and agent.

    The run that follows a harmed one leaves its agents to the next round, which halves the cost of a round.
    """

    def __init__(self, project, hosts, linger, size=19):
        self.project, self.host, self._linger = project, hosts.add("machine"), linger
        self._prefix = f"python-{uuid.uuid4().hex[:8]}"  # So that the relay finds no other test's agents.
        self.names = [f"h{number}" for number in range(size)]
        for name in self.names:
            self.host.path(f"/srv/{self._prefix}{name}").symlink_to("/usr/bin/python3")
            hosts.alias(name, self.host, ansible_python_interpreter=f"/srv/{self._prefix}{name}")
        relay = Path(__file__).with_name("relay.py").read_text()
        project.write({"site.yml": PLAYBOOK, "relay": f"#!{sys.executable} -IS\n{relay}"})
        project.environment |= {"ANSIBLE_SSH_EXECUTABLE": str(project.folder / "relay"), "RELAY": str(project.scratch)}

    def points(self):
        """Run unharmed, and return the points of a session."""
        (seen := self._file(self.names[0], "seen")).write_text("")
        finish(self._start(self.names[:1], uuid.uuid4().hex)).succeeded()
        return sorted(seen.read_text().splitlines())

    def withhold_answers_to_writes_until(self, point):
        self._file(self.names[0], "withhold").write_text(point)

    @contextlib.contextmanager
    def ledger_on_a_disk(self):
        """For power cuts. The image holds only what ext4 has written. The changed files lie elsewhere, and survive."""
        self.host.power_off()
        self._on_disk("mkfs.ext4 -q -d lib disk 32M; mount -o loop,commit=600 disk lib")
        try:
            self.host.boot()
            yield
        finally:
            self.host.power_off()
            self._on_disk("umount lib")

    def _on_disk(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.host.path("/var"), check=True, stdout=subprocess.DEVNULL)

    def round(self, harm, stops):
        """Harm one name at each (point, delay), run again, and count what became of the handlers.

        An agent or a link is killed by itself. Any other harm is done once, when every name is held at its point.
        """
        version, names = uuid.uuid4().hex, self.names[: len(stops)]
        is_held = harm not in ("agent", "link")
        for name, stop in zip(names, stops, strict=True):
            self._file(name, "plan").write_text(json.dumps(["hold" if is_held else harm, *stop]))
        process = self._start(names, version)
        with contextlib.ExitStack() as thawing:
            if is_held:
                wait_until(lambda: not self._files("plan") or process.poll() is not None, seconds=120)
                self._harm(harm, process, thawing)
                self._remove("reached")
            self.harmed = finish(process)
            assert "Traceback" not in self.harmed.text, self.harmed.text
            if harm == "power cut":  # The controller's copy must not make up for a debt that the disk lost.
                for path in Path(self.project.environment["ONWARD_HOME"]).glob("ledger*/*"):
                    path.unlink()
            if harm != "frozen keeper":
                thawing.close()
            wait_until(self._is_unlocked)
            counts = Counter(points=len(names), missed=self._remove("plan"))
            self._remove("reached")
            before = self._loads(names, version)
            finish(self._start(names, version)).succeeded()
        if harm in ("reboot", "power cut") and (held := len(self.host.debts())):  # Their handlers may have caused it.
            counts["held"] = held
            self.project.onward("handlers", "release", "--all").succeeded()
            finish(self._start(names, version)).succeeded()
        loads = self._loads(names, version)
        counts.update(
            handlers=len(loads),
            lost=loads.count(0),
            repeated=sum(count > 1 for count in loads),
            twice_in_a_run=sum(max(first, both - first) > 1 for first, both in zip(before, loads, strict=True)),
            left_owed=len(self.host.debts()),
        )
        return counts

    def _harm(self, harm, process, thawing):
        def freeze(processes):
            for each in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.suspend()
                    thawing.callback(_thaw, each)

        match harm:
            case "controller":
                process.kill()
                process.wait()
            case "keeper":
                self._keeper().kill()
            case "reboot" | "power cut":
                self.host.power_off()
                if harm == "power cut":
                    self._on_disk("cp disk written; umount lib; mv written disk; mount -o loop,commit=600 disk lib")
                for path in self.host.temporary_files():  # What another boot has left is removed after a day.
                    os.utime(path, (0, 0))
                self.host.boot()
            case "frozen controller":
                freeze(self._keeper().children())
                self._remove("reached")
                time.sleep(SILENCE_SECONDS + 5)  # Its agents give up on it.
                thawing.close()
            case "frozen keeper":
                freeze([self._keeper()])
            case "frozen agent":
                freeze(self.host.agents())
            case "frozen link":
                freeze(self.host.sessions())

    def leftovers(self):
        """Run every name once more, end the keeper, and return the files and debts that stay behind."""
        finish(self._start(self.names, uuid.uuid4().hex)).succeeded()
        for process in self._linger.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        wait_until(lambda: not self.host.processes())
        at_home = [*Path(self.project.environment["ANSIBLE_HOME"]).glob("tmp/*")]
        at_home += Path(self.project.environment["ONWARD_HOME"]).glob("ledger*/*")
        # A module that is stopped between making its own folder and arranging to remove it leaves that empty.
        on_host = [path for path in self.host.temporary_files() if "moduletmp" not in path.name or any(path.iterdir())]
        return on_host + at_home

    def _keeper(self):
        """Return the keeper that has forked a run."""
        own = self._linger.processes()
        return next(parent for each in own if (parent := each.parent()) in own)

    def _file(self, name, suffix):
        return self.project.scratch / f"{self._prefix}{name}.{suffix}"

    def _files(self, suffix):
        return list(self.project.scratch.glob(f"*.{suffix}"))

    def _remove(self, suffix):
        for path in (paths := self._files(suffix)):
            path.unlink(missing_ok=True)
        return len(paths)

    def _start(self, names, version):
        return self.project.start("-l", ",".join(names), "-f", "50", "-e", f"version={version}")

    def _loads(self, names, version):
        return [self.host.read(f"/srv/{name}.{each}.loaded").count(version) for name in names for each in SERVICES]

    def _is_unlocked(self):
        """An agent keeps its run's debts from other runs until it has stopped its modules."""
        try:
            for path in self.host.path("/var/lib/onward").glob("*.lock"):
                with contextlib.suppress(FileNotFoundError), path.open() as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def _thaw(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        process.resume()

"""Projects on disk, and runs of them under Onward or under ansible-playbook, the oracle."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from onward.upstream import recording

SCRIPTS = Path(sysconfig.get_path("scripts"))
ONWARD = (str(SCRIPTS / "onward"), "playbook")
ANSIBLE = (str(SCRIPTS / "ansible-playbook"),)

LOCAL_HOSTS = """
[web]
a
b
c

[all:vars]
ansible_connection=local
ansible_python_interpreter="{{ ansible_playbook_python }}"
"""


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def recap(self):
        rows = re.findall(r"^(\S+)\s+: (ok=.*)$", self.out, re.MULTILINE)
        return {host: {key: int(n) for key, n in re.findall(r"(\w+)=(\d+)", counts)} for host, counts in rows}

    @property
    def events(self):
        """(task, host, status) for each result line, sorted within a task. A loop counts once for each status."""
        events = []
        for name, body in re.findall(
            r"^(?:TASK|RUNNING HANDLER) \[(.*)\] \*+\n((?:(?!TASK|RUNN|PLAY).*\n)*)", self.out, re.M
        ):
            rows = re.findall(r"^(ok|changed|skipping|fatal|failed): \[([^] ]+)", body, re.MULTILINE)
            events += [(name, host, status) for host, status in sorted({(host, status) for status, host in rows})]
        return events

    @property
    def handlers(self):
        """(handler, host) for each handler that ran."""
        names = set(re.findall(r"^RUNNING HANDLER \[(.*)\]", self.out, re.MULTILINE))
        return [(name, host) for name, host, status in self.events if name in names and status != "skipping"]

    @property
    def start(self):
        """What `--profile` says: "warm" or "cold", and how many agents were started and reused."""
        kind, *counts = re.search(r"^Profile: (\w+) start, (\d+) agents started, (\d+)", self.err, re.M).groups()
        return kind, *map(int, counts)

    def tasks_of(self, host):
        return [name for name, each, status in self.events if each == host and status != "skipping"]

    def succeeded(self):
        assert self.code == 0, self.text
        return self


class Project:
    def __init__(self, folder):
        self.folder = folder / "project"
        self.scratch = folder / "scratch"
        self.scratch.mkdir(parents=True)
        self.environment = {
            **{name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ},
            "HOME": str(folder / "home"),
            "LC_ALL": "C.UTF-8",
            "ONWARD_HOME": str(folder / "onward"),
            "ONWARD_LINGER": "0",
            "ANSIBLE_HOME": str(folder / "ansible"),
            "XDG_CACHE_HOME": str(folder.parent / "cache"),  # Tests share it, to start sooner.
            "ANSIBLE_ASYNC_DIR": str(folder / "async"),
            "PYTHONWARNINGS": "ignore:DSA is deprecated",
        }
        (folder / "home").mkdir()
        self.write({"hosts": LOCAL_HOSTS})

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"))
            if text.lstrip().startswith("#!"):
                path.chmod(0o755)
        return self

    def start(self, *arguments, engine=ONWARD, stdin=subprocess.DEVNULL, **environment):
        command = [*engine, "-i", "hosts", "-e", f"scratch={self.scratch}", "site.yml", *arguments]
        return self._start(command, stdin, environment)

    def run(self, *arguments, engine=ONWARD, typed=None, **environment):
        stdin = subprocess.DEVNULL if typed is None else subprocess.PIPE
        return finish(self.start(*arguments, engine=engine, stdin=stdin, **environment), typed)

    def play(self, playbook, *arguments, **options):
        return self.write({"site.yml": playbook}).run(*arguments, **options)

    def results(self, *arguments, engine=ONWARD, **environment):
        """Run, and return each task's whole result as `onward compare` records it."""
        (record := self.folder.with_name("record")).write_text("")
        recorder = Path(recording.__file__).with_name("recorder")
        environment |= {"ANSIBLE_CALLBACK_PLUGINS": str(recorder), "ONWARD_RECORD": str(record)}
        run = self.run(*arguments, engine=engine, ANSIBLE_PIPELINING="1", **environment)
        assert record.read_text(), run.text
        return [json.loads(line) for line in record.read_text().splitlines()]

    def empty_scratch(self):
        shutil.rmtree(self.scratch)
        self.scratch.mkdir()

    def onward(self, *arguments, **environment):
        return finish(self._start([ONWARD[0], *arguments], subprocess.DEVNULL, environment))

    def _start(self, command, stdin, environment):
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment | environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )


class Linger:
    """Lets a project's runs linger, and finds their keepers."""

    def __init__(self, project):
        self.folder = Path(tempfile.mkdtemp(prefix="linger-"))  # Short enough for a socket.
        project.environment.update(ONWARD_LINGER="60", XDG_RUNTIME_DIR=str(self.folder))

    def processes(self):
        """The keepers, and the runs that they have forked."""
        everything = psutil.process_iter(["cmdline"])
        return [each for each in everything if any(w.startswith(f"{self.folder}/") for w in each.info["cmdline"] or ())]

    def end(self):
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        shutil.rmtree(self.folder)


def finish(process, typed=None, timeout=200):
    try:
        out, err = process.communicate(typed, timeout=timeout)
    finally:
        process.kill()
    return Run(process.returncode, out, err)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False

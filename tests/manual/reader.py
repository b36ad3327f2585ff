"""Types a page's commands into bash, one after another, in a scratch project that holds both examples."""

import json
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.manual.output import fits
from tests.manual.pages import ROOT
from tests.support import SCRIPTS, finish, wait_until

HARMLESS = re.compile(r"(\w+=\S* )*(onward|awx|api|make|cd|export|eval|printf)\b")
SETS_UP_THE_SHELL = re.compile(r"cd |\w+\(\) ")
KEEPS_RUNNING = re.compile(r"onward (serve|worker)\b(?!.*--openapi)")
# These need a package registry. tests/test_install.py installs the wheel without one.
INSTALLS = re.compile(r"python3 -m venv |pip install |uv tool install ")


class Reader:
    def __init__(self, project, database=None):
        self.project, self.database = project, database
        self.setup, self.services, self.url = [], [], None
        for example, copy in ("release", ""), ("service", ""), ("", "examples"):
            source, ignore = ROOT / "examples" / example, shutil.ignore_patterns("site")
            shutil.copytree(source, project.folder / copy, dirs_exist_ok=True, ignore=ignore)
        service, release = ((ROOT / "examples" / name / "inventory.ini").read_text() for name in ("service", "release"))
        project.write({"hosts": service, "inventory.ini": release + service})
        key = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
        project.write({"../home/.ssh/deploy": key.decode()})
        project.environment |= {"PATH": f"{SCRIPTS}:{project.environment['PATH']}", "TOKEN": "a secret"}

    def read(self, page):
        for command, shown in page.commands:
            self.type(command, shown)

    def type(self, command, shown=""):
        if INSTALLS.match(command):
            return
        assert HARMLESS.match(command), f"$ {command}\nThis might act outside the scratch project. Give it a scene."
        for pattern, scene in SCENES.items():
            if re.search(pattern, f"{command}\n{shown}"):
                command = scene(self, command)
        if KEEPS_RUNNING.match(command):
            self.start(command, shown)
        elif command.startswith("export "):  # Once, since a value may come from a command.
            exported = self.shell(f"{command}; env -0").split("\0")[:-1]
            self.project.environment |= dict(each.split("=", 1) for each in exported)
        else:
            check(command, shown, self.shell(f"exec 2>&1\n{command}"))
        if SETS_UP_THE_SHELL.match(command):
            self.setup.append(command)

    def shell(self, command, code=0):
        run = finish(self._bash(command, subprocess.PIPE), "what the reader types\n", timeout=120)
        assert run.code == code, f"$ {command}\n{run.text}"
        return run.out

    def start(self, command, shown=""):
        log = self.project.scratch / f"service-{len(self.services)}"
        log.touch()
        is_server = " serve" in command
        service = self._bash(f"exec {command} {'--port 0' * is_server} >'{log}' 2>&1", subprocess.DEVNULL)
        self.services.append(service)
        ready = wait_until(
            lambda: service.poll() is not None or re.search(r"at (http\S+)\n|takes jobs", log.read_text()), 60
        )
        assert service.poll() is None, f"$ {command}\n{log.read_text()}"
        self.url = ready[1] or self.url
        with suppress(AssertionError):  # The check below says what is missing.
            wait_until(lambda: not shown or fits(shown, log.read_text()))
        check(command, shown, log.read_text())

    def close(self):
        for service in self.services:
            service.send_signal(signal.SIGTERM)
        assert [finish(service, timeout=60).code for service in self.services] == [0] * len(self.services)

    def _bash(self, command, stdin):
        return self.project._start(["bash", "-eo", "pipefail", "-c", "\n".join([*self.setup, command])], stdin, {})

    # A scene brings about what a command takes for granted, and puts real numbers and addresses in place of the page's.

    def during_an_outage(self, command):
        return f"mkdir -p site; touch site/web2-outage\n{exiting_with(2, command)}\nrm site/web2-outage"

    def after_a_failed_run(self, command):
        self.shell(self.during_an_outage(f"onward playbook -i inventory.ini -e workers={time.time_ns()} site.yml"))
        return command

    def with_an_old_python(self, command):
        old = self.project.write({"old": "#!/bin/sh\necho SyntaxError >&2; exit 1"}).folder / "old"
        self.project.write({"host_vars/web2.yml": f"ansible_python_interpreter: {old}"})
        return f"{exiting_with(1, command)}\nrm host_vars/web2.yml"

    def with_a_held_debt(self, command):
        self.after_a_failed_run(command)
        debt = json.loads(self.shell("onward handlers list --json"))[0]
        for entry in self.project.folder.parent.glob("onward/ledger/*.*.*"):
            entry.write_text(f'{entry.read_text()}{{"time": 1}}\n')
        return re.sub(r"\b[0-9a-f]{12}\b", debt["id"], command)

    def after_a_failed_workflow(self, command):
        outage = self.project.write({"site/west-outage": ""}).folder / "site/west-outage"
        job = json.loads(self.shell("onward workflow run release -e version=1 --json", code=2))["id"]
        outage.unlink()
        return re.sub(r"(?<=[ /])\d+\b(?!\.)", str(job), command)

    def with_a_server(self, command):
        if not self.url:
            self.start("onward serve")
        return command.replace("http://127.0.0.1:8000", self.url).replace("curl ", "curl --fail-with-body ")

    def with_a_database(self, command):
        command = re.sub(r"postgresql://\S+", f"'{self.database}'", command)
        return command.replace("/etc/onward", str(self.project.scratch))

    def without_acting(self, command):
        return command.replace("make ", f"make -C '{ROOT}' --dry-run ")


# Each pattern is sought in a command and the output shown under it.
SCENES = {
    r"Handlers still owed|To go on from here": Reader.during_an_outage,
    r"PROBLEM web2": Reader.with_an_old_python,
    r"^onward resume": Reader.after_a_failed_run,
    r"^onward handlers (release|drop)": Reader.with_a_held_debt,
    r"^onward (relaunch|logs|jobs) .*\d|^api jobs/": Reader.after_a_failed_workflow,
    r"^.*(curl |:8000)": Reader.with_a_server,
    r"postgresql://": Reader.with_a_database,
    r"^make ": Reader.without_acting,
}


def exiting_with(code, command):
    return f"code=0; {command} || code=$?; test $code = {code}"


def check(command, shown, printed):
    assert not shown or fits(shown, printed), f"$ {command}\nThe page shows:\n{shown}\nIt printed:\n{printed}"


def needs_a_database(page):
    return any("postgresql://" in command for command, _ in page.commands)

"""Types a page's commands into bash, one after another, in a scratch project that has what they name."""

import json
import re
import shutil
import signal
import subprocess
import time

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.manual.pages import ROOT
from tests.support import SCRIPTS, finish, wait_until

SITE = """
    - hosts: web
      gather_facts: false
      tasks:
        - name: Write nginx.conf
          copy: {content: "{{ lookup('env', 'OUTAGE') }}", dest: "{{ inventory_hostname }}.conf"}
          notify: Restart nginx
        - name: Check the licence server
          fail:
          when: lookup('env', 'OUTAGE') != '' and inventory_hostname == 'web2'
      handlers:
        - {name: Restart nginx, debug: }
"""
HARMLESS = re.compile(r"(\w+=\S* )*(onward|awx|api|make|cd|export|eval|printf)\b")
SETS_UP_THE_SHELL = re.compile(r"cd |\w+\(\) ")
KEEPS_RUNNING = re.compile(r"onward (serve|worker)\b(?!.*--openapi)")
# These need a package registry. tests/test_install.py installs the wheel without one.
INSTALLS = re.compile(r"python3 -m venv |pip install |uv tool install ")


class Reader:
    def __init__(self, project, database=None):
        self.project, self.database = project, database
        self.setup, self.services, self.url = [], [], None
        for folder in ROOT / "examples/release", ROOT / "examples":
            copy = project.folder / ("examples" if folder.name == "examples" else "")
            shutil.copytree(folder, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns("site"))
        hosts = (project.folder / "inventory.ini").read_text() + "\n[web]\nweb1\nweb2\n"
        project.write({"hosts": hosts, "inventory.ini": hosts, "site.yml": SITE})
        key = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
        project.write({"../home/.ssh/deploy": key.decode()})
        project.environment |= {"PATH": f"{SCRIPTS}:{project.environment['PATH']}", "TOKEN": "a secret"}

    def type(self, command):
        if INSTALLS.match(command):
            return
        assert HARMLESS.match(command), f"$ {command}\nThis might act outside the scratch project. Give it a scene."
        for pattern, scene in SCENES.items():
            if re.search(pattern, command):
                command = scene(self, command)
        if KEEPS_RUNNING.match(command):
            self.start(command)
        elif command.startswith("export "):  # Once, since a value may come from a command.
            exported = self.shell(f"{command}; env -0").split("\0")[:-1]
            self.project.environment |= dict(each.split("=", 1) for each in exported)
        else:
            self.shell(command)
        if SETS_UP_THE_SHELL.match(command):
            self.setup.append(command)

    def shell(self, command, code=0):
        run = finish(self._bash(command, subprocess.PIPE), "what the reader types\n", timeout=120)
        assert run.code == code, f"$ {command}\n{run.text}"
        return run.out

    def start(self, command):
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

    def close(self):
        for service in self.services:
            service.send_signal(signal.SIGTERM)
        assert [finish(service, timeout=60).code for service in self.services] == [0] * len(self.services)

    def _bash(self, command, stdin):
        return self.project._start(["bash", "-eo", "pipefail", "-c", "\n".join([*self.setup, command])], stdin, {})

    # A scene brings about what a command takes for granted, and puts real numbers and addresses in place of the page's.

    def after_a_failed_run(self, command):
        self.shell(f"OUTAGE={time.time()} onward playbook -i inventory.ini site.yml", code=2)
        return command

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


SCENES = {
    r"^onward resume": Reader.after_a_failed_run,
    r"^onward handlers (release|drop)": Reader.with_a_held_debt,
    r"^onward (relaunch|logs|jobs) .*\d|^api jobs/": Reader.after_a_failed_workflow,
    r"curl |:8000": Reader.with_a_server,
    r"postgresql://": Reader.with_a_database,
    r"^make ": Reader.without_acting,
}


def needs_a_database(page):
    return any("postgresql://" in command for command in page.commands)

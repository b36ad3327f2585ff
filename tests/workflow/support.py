"""Builders for workflow files, and a scratch project that is driven through the `onward` command."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml
from hypothesis import settings

from onward.workflow import files
from onward.workflow.model import Settings
from tests.support import wait_until

CASES = Path(__file__).with_name("cases")
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)
ONWARD = [sys.executable, "-m", "onward"]
# Notes that it ran and with what, hands on `gives`, waits while `hold-NAME` exists and fails while `fail-NAME` does.
STEP = """
- hosts: localhost
  gather_facts: false
  vars: {here: "{{ lookup('env', 'SCRATCH') }}"}
  tasks:
    - debug: {msg: "{{ lookup('pipe', 'echo ' ~ step | quote ~ ' >> ' ~ here ~ '/trace') }}"}
    - copy:
        content: "{{ dict(sees | zip(query('vars', *sees, default='unset'))) | to_json }}"
        dest: "{{ here }}/saw-{{ step }}"
      when: sees is defined
    - set_stats: {data: "{{ gives }}"}
      when: gives is defined
    - shell: echo $$ > "{{ here }}/pid-{{ step }}"; while [ -e "{{ here }}/hold-{{ step }}" ]; do sleep 0.05; done
      when: (here ~ '/hold-' ~ step) is exists
    - fail:
      when: (here ~ '/fail-' ~ step) is exists
"""


def node(identifier, target="step.yml", *, sees=None, gives=None, success=(), failure=(), always=(), **keys):
    data = {"step": identifier} | ({"sees": sees} if sees else {}) | ({"gives": gives} if gives else {})
    links = {"success_nodes": list(success), "failure_nodes": list(failure), "always_nodes": list(always)}
    extra_data = data | keys.pop("extra_data", {})
    return {"identifier": identifier, "unified_job_template": target, "extra_data": extra_data, **links, **keys}


def approval(identifier, *, success=(), failure=(), **keys):
    return node(identifier, None, success=success, failure=failure, approval_node={"name": f"{identifier}?", **keys})


def workflow(name, *nodes, **keys):
    return {"name": name, "simplified_workflow_nodes": list(nodes), **keys}


def survey(*questions):
    spec = [{"question_name": each["variable"].title(), "type": "text", "required": True} | each for each in questions]
    return {"survey_enabled": True, "survey_spec": {"name": "", "description": "", "spec": spec}}


def statuses(job):
    return {each["identifier"]: each["status"] for each in job["nodes"]}


def child(job, identifier):
    return next(each for each in job["nodes"] if each["identifier"] == identifier)


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


@dataclass
class Project:
    folder: Path
    started: list
    environment: dict | None = None

    def write(self, name, content=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return path

    def remove(self, name):
        (self.folder / name).unlink()

    def define(self, *workflows, **sections):
        self.write("workflows/main.yml", {"controller_workflows": list(workflows), **sections})

    def commit(self, contents):
        """Commit files to the repository `origin`, and return the commit."""
        for name, content in contents.items():
            self.write(f"origin/{name}", content)
        for arguments in ["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Change"]:
            git(self.folder / "origin", *arguments)
        return git(self.folder / "origin", "rev-parse", "HEAD").strip()

    def catalog(self, *named):
        return files.read_catalog(self.folder, named, checkout=None)

    def problems(self, severity, *named):
        catalog = self.catalog(*named)
        found = catalog.file_problems + [problem for form in catalog.forms for problem in form.report.problems]
        found += [problem for each in catalog.definitions for problem in catalog.problems(each, Settings())]
        return [str(problem) for problem in found if problem.severity == severity]

    def start(self, *arguments, user="ana", **options):
        environment = (self.environment or os.environ) | {"LOGNAME": user}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        process = subprocess.Popen(
            [*ONWARD, *map(str, arguments)], cwd=self.folder, env=environment, text=True, **streams
        )
        self.started.append(process)
        return process

    def finish(self, process, expect=0):
        output, messages = process.communicate(timeout=90)
        assert "Traceback" not in messages
        assert process.returncode == expect, output + messages
        return output, messages

    def text(self, *arguments, expect=0, user="ana"):
        return self.finish(self.start(*arguments, user=user), expect)[0]

    def typing(self, typed, *arguments, expect=0):
        process = self.start(*arguments, stdin=subprocess.PIPE)
        output, messages = process.communicate(typed, timeout=90)
        assert process.returncode == expect, output + messages
        return output + messages

    def json(self, *arguments, expect=0, user="ana"):
        return json.loads(self.text(*arguments, "--json", expect=expect, user=user))

    def refusal(self, *arguments, user="ana"):
        output, messages = self.finish(self.start(*arguments, "--json", user=user), expect=1)
        assert output == ""
        return messages

    def run(self, *arguments, expect=0):
        return self.json("workflow", "run", *arguments, expect=expect)

    def until(self, process, words):
        """Read what a command started with --json shows, until these words appear."""
        shown = ""
        while words not in shown:
            line = process.stderr.readline()
            assert line, shown
            shown += line
        return shown

    def launch(self, *arguments, until):
        process = self.start(*arguments, "--json")
        self.until(process, until)
        return process

    def result(self, process, expect=0):
        return json.loads(self.finish(process, expect)[0])

    def held(self, step):
        """Wait until a step is in its held task, and return that task's process id."""
        path = self.folder / f"pid-{step}"
        return int(wait_until(lambda: path.exists() and path.read_text()))

    def trace(self):
        """Return the steps that ran since the last call."""
        path = self.folder / "trace"
        steps = path.read_text().splitlines() if path.exists() else []
        path.write_text("")
        return steps

    def saw(self, step):
        return json.loads((self.folder / f"saw-{step}").read_text())

"""What a job's process can be asked to do. Each action runs in a fork of its own, with the job's output on 1 and 2."""

import json
import os
import resource
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct

from onward.jobs import plain
from onward.jobs.model import Result
from onward.jobs.secrets import ssh_agent
from onward.jobs.secrets.credentials import Credential, Login
from onward.jobs.sources.repositories import Mirror
from onward.journal.runs.entries import Launch
from onward.journal.runs.journal import Journal
from onward.key import read_key
from onward.transport.parking import Lot
from onward.workflow import limits, slices, variables
from onward.workflow.model import Repository, Status, Variable, Variables


class Journaled(Struct, frozen=True):
    """Where a job keeps its journal. If the file is there, the job resumes the one that wrote it."""

    job: int
    file: str
    key_file: str

    def open(self) -> Journal:
        journal = Journal(Path(self.file), read_key(Path(self.key_file)), Launch(str(self.job), [], {}, os.getcwd()))
        if journal.path.exists():
            journal.open_for_resume()
        return journal


class RunPlaybook(Struct, frozen=True, tag=True):
    arguments: list[str]
    variables: Variables
    secrets: list[str]
    slice: tuple[int, int] | None
    variables_file: str
    login: Login
    journal: Journaled | None = None
    family: str = ""
    """Names the jobs that may use this one's local agent after it."""

    def run(self, lot: Lot) -> Result:
        from onward.upstream import strict_inventory
        from onward.upstream.workflow_support import supply_passwords

        strict_inventory.require(is_named=any(each.startswith("--inventory=") for each in self.arguments))
        fields = self.login.fields
        supply_passwords(fields.get("password"), fields.get("become_password"), self.login.vaults)
        with ssh_agent.holding(fields) as agent, _own_connections(self.login):
            os.environ.update(agent)
            return self._play(lot)

    def _play(self, lot: Lot) -> Result:
        from onward.run.entry import run_playbook

        arguments = self.arguments
        if evaluated := {name: each.value for name, each in self.variables.items() if each.evaluated}:
            Path(self.variables_file).write_text(yaml.dump(evaluated, Dumper=_TagDumper, sort_keys=False))
            arguments = [f"--extra-vars=@{self.variables_file}", *arguments]
        summary = run_playbook(
            arguments,
            data={name: each.value for name, each in self.variables.items() if not each.evaluated},
            secrets=self.secrets,
            hosts=self._hosts if self.slice else None,
            lot=lot,
            journal=self.journal.open() if self.journal else None,
        )
        secrets = tuple(summary.secrets)
        if len(json.dumps(summary.artifacts)) > limits.ARTIFACT_BYTES:
            most = limits.ARTIFACT_BYTES // limits.MEBIBYTE
            explanation = f"The artifacts of {os.path.normpath(arguments[-1])} are larger than the limit of {most} MiB."
            return Result(Status.FAILED, explanation, {}, secrets)
        hidden = summary.hidden_artifacts
        artifacts = {name: Variable(value, hidden=name in hidden) for name, value in summary.artifacts.items()}
        if summary.exit_code == 0:
            return Result(Status.SUCCESSFUL, "", artifacts, secrets)
        if summary.exit_code == plain.INTERRUPTED:
            return Result(Status.ERROR, "A signal stopped the job's process.", artifacts, secrets)
        return Result(Status.FAILED, f"The playbook ended with exit code {summary.exit_code}.", artifacts, secrets)

    def _hosts(self, names: list[str]) -> list[str]:
        assert self.slice
        return slices.hosts_of(names, *self.slice)


@contextmanager
def _own_connections(login: Login) -> Iterator[None]:
    """Keep a connection that a stored login opened from serving a job that does not have that login."""
    if not login.fields.keys() & {"password", "ssh_key"}:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="onward-") as folder:
        os.environ["ANSIBLE_SSH_CONTROL_PATH_DIR"] = folder
        yield


class _TagDumper(yaml.SafeDumper):
    """Writes `!unsafe` and `!vault` back as the author wrote them."""

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, dict) and len(data) == 1 and (key := next(iter(data))) in variables.TAGS:
            return yaml.ScalarNode(variables.TAGS[key], data[key], style='"')
        return super().represent_data(data)


class CountHosts(Struct, frozen=True, tag=True):
    inventory: str | None
    login: Login

    def run(self) -> Result:
        from onward.upstream.workflow_support import inventory_hosts, supply_passwords

        supply_passwords(None, None, self.login.vaults)
        return Result(Status.SUCCESSFUL, reply=slices.census(inventory_hosts(self.inventory)))


class CheckOut(Struct, frozen=True, tag=True):
    repository: Repository
    project: str
    ref: str | None
    fetch: bool
    credential: Credential | None

    def run(self) -> Result:
        mirror = Mirror(self.repository, Path(self.project), self.credential, say=lambda text: print(text, end=""))
        commit = mirror.commit(self.ref, fetch=self.fetch)
        print(f'The repository "{self.repository.name}" is at {commit}.')
        return Result(Status.SUCCESSFUL, reply=commit)


class RenderContext(Struct, frozen=True, tag=True):
    template: str
    data: dict[str, Any]

    def run(self) -> Result:
        from jinja2 import StrictUndefined
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        signal.alarm(limits.CONTEXT_SECONDS)  # Nothing handles it, so it ends even a long step inside C code.
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 + limits.CONTEXT_MEMORY
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        try:
            text = ImmutableSandboxedEnvironment(undefined=StrictUndefined).from_string(self.template).render(self.data)
        except Exception:  # A template can raise anything, and none of it may fail the approval.
            text = ""
        return Result(Status.SUCCESSFUL, reply=text if len(text) <= limits.CONTEXT_CHARACTERS else "")


type Action = RunPlaybook | CountHosts | CheckOut | RenderContext


class Move(Struct, frozen=True):
    """Where a job runs, if that is not where its fork server was started."""

    root: str
    configuration: str | None

    def run(self) -> None:
        from onward.upstream import moving

        os.chdir(self.root)
        if self.configuration:
            os.environ["ANSIBLE_CONFIG"] = self.configuration
        moving.settle()


class Request(Struct, frozen=True):
    action: Action
    output_file: str
    result_file: str
    key_file: str
    name: str
    """What the process is known by to `home.is_alive`."""
    move: Move | None

"""Check the installation and, given an inventory, SSH access and each host's Python."""

import argparse
import itertools
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from onward import key
from onward.cli.shared import command, recorded
from onward.home import database_url, onward_home
from onward.workflow.problems import Refused

type Finding = tuple[bool, str]

PLAY = {
    "hosts": "all",
    "gather_facts": False,
    "become": False,
    "vars": {"onward_durable_handlers": False},
    "tasks": [{"ansible.builtin.setup": {"gather_subset": ["!all", "!min", "python"]}}],
}
THIS_MACHINE = ["-i", "localhost,", "-c", "local", "-e", json.dumps({"ansible_python_interpreter": sys.executable})]
TOO_OLD = "its Python is older than 3.9. Install a newer one, and name it in ansible_python_interpreter"
MARGIN = 8


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="onward doctor",
        usage="%(prog)s [-i INVENTORY] [ARGUMENT ...]",
        description=f"{__doc__} It takes the arguments of ansible-playbook, and changes nothing.",
    )
    rest = parser.parse_known_args(arguments)[1]
    return command.execute(lambda _: _report(itertools.chain(_installation(), _hosts(rest))), argparse.Namespace())


def _report(findings: Iterator[Finding]) -> int:
    is_well = True
    for is_good, text in findings:
        is_well = is_well and is_good
        print(f"{'ok' if is_good else 'PROBLEM':<{MARGIN}}{text}".replace("\n", "\n" + " " * MARGIN), flush=True)
    return 0 if is_well else 1


def _installation() -> Iterator[Finding]:
    python = ".".join(map(str, sys.version_info[:3]))
    yield True, f"onward {version('onward')}, ansible-core {version('ansible-core')}, Python {python}"
    yield bool(ssh := shutil.which("ssh")), f"ssh is {ssh}" if ssh else "ssh is not on PATH: install OpenSSH's client"
    try:
        (home := onward_home()).mkdir(0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
        yield True, f"ONWARD_HOME is {home}"
    except OSError as error:
        yield False, f"ONWARD_HOME cannot be written: {error}"
    try:
        if (path := key.key_file()).exists():
            key.read_key(path)
            yield True, f"the key is {path}"
    except (OSError, Refused) as error:
        yield False, str(error)
    if database_url():
        yield _database()


def _database() -> Finding:
    import psycopg

    from onward import postgresql

    try:
        postgresql.connect().close()
    except Refused as refusal:
        return False, str(refusal)
    except psycopg.Error as error:
        return False, f"the database of ONWARD_DATABASE does not answer: {error}"
    return True, "the database of ONWARD_DATABASE answers"


def _hosts(arguments: list[str]) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory(prefix="onward-doctor-") as folder:
        (playbook := Path(folder, "doctor.yml")).write_text(json.dumps([PLAY]))
        check = [*recorded.ONWARD, "--check", *(arguments or THIS_MACHINE), str(playbook)]
        try:
            run = recorded.run(check, only_looks=True)
        except Exception as error:  # ansible-core's own, about the configuration.
            yield False, str(error)
            return
    if not run.entries:
        yield False, run.complaint or "the inventory has no hosts"
    for entry in sorted(run.entries, key=lambda entry: entry["host"]):
        is_good, text = _verdict(entry["result"])
        yield is_good, f"{entry['host']}: {text}"


def _verdict(result: Mapping[str, Any]) -> Finding:
    if python := result.get("ansible_facts", {}).get("ansible_python"):
        return True, f"Python {'.'.join(map(str, python['version_info'][:3]))} at {python['executable']}"
    message, output = str(result.get("msg")), f"{result.get('module_stderr', '')}{result.get('module_stdout', '')}"
    if "Ansible requires Python" in message or "SyntaxError" in output:  # Before 3.7 it cannot even parse the check.
        return False, TOO_OLD
    return False, f"{message.removeprefix('Task failed: ').strip()}\n{output[-300:]}".strip()

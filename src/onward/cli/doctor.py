"""`onward doctor`: checks the installation and, given an inventory, SSH access and each host's Python."""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from onward.cli.shared import recorded
from onward.home import onward_home

type Finding = tuple[bool, str]

OLDEST_PYTHON = [3, 9]
PLAY = {
    "hosts": "all",
    "gather_facts": False,
    "become": False,
    "vars": {"onward_durable_handlers": False},
    "tasks": [{"ansible.builtin.setup": {"gather_subset": ["!all", "!min", "python"]}}],
}


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="onward doctor",
        usage="%(prog)s [-i INVENTORY] [ARGUMENT ...]",
        description=f"{__doc__} It takes the arguments of ansible-playbook, and changes nothing.",
    )
    rest = parser.parse_known_args(arguments)[1]
    is_well = True
    for is_good, text in (*_installation(), *_hosts(rest)):
        is_well = is_well and is_good
        print(f"{'ok' if is_good else 'PROBLEM':<8}{text}")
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


def _hosts(arguments: list[str]) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory(prefix="onward-doctor-") as folder:
        (playbook := Path(folder, "doctor.yml")).write_text(json.dumps([PLAY]))
        hosts = arguments or ["-i", "localhost,", "-c", "local", "-e", f"ansible_python_interpreter={sys.executable}"]
        try:
            run = recorded.run([*recorded.ONWARD, "--check", *hosts, str(playbook)], only_looks=True)
        except Exception as error:  # ansible-core's own, about the configuration.
            yield False, str(error)
            return
    if not run.entries:
        yield False, run.errors.strip() or "the inventory has no hosts"
    for entry in sorted(run.entries, key=lambda entry: entry["host"]):
        host, result = entry["host"], entry["result"]
        if python := result.get("ansible_facts", {}).get("ansible_python"):
            number = ".".join(map(str, python["version_info"][:3]))
            yield python["version_info"][:2] >= OLDEST_PYTHON, f"{host}: Python {number} at {python['executable']}"
        else:
            yield False, f"{host}: {str(result.get('msg')).strip()} {result.get('module_stderr', '')[-300:]}".strip()

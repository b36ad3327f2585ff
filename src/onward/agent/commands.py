"""Answers some of the commands that built-in modules run to look at the host, without starting them.

Each function returns exit status, output and error output, or None to have the command run after all.
"""

from __future__ import annotations

import contextlib
import glob
import os
import re
import sys
from typing import Any, Callable, Optional

from .wire import Header

Answer = Optional[tuple[int, str, str]]
Run = Callable[[list[str]], tuple[int, str, str]]

UNIT_FOLDERS = ("/etc/systemd/system", "/run/systemd/system")
IS_ENABLED = re.compile(r"\S+/systemctl is-enabled '([\w-]+)(?:\.service)?' -l")

running: Header = {}  # The request that this worker performs. `run_command` has no way to pass it along.


def answer(module: Any, command: object, run: Run) -> Answer:
    name = running["module"].removeprefix("ansible.modules.")
    if name in ("systemd", "systemd_service") and isinstance(command, str):
        return _is_enabled(command)
    if name == "setup" and isinstance(command, list) and command[1:3] == ["addr", "show"]:
        return _addresses(vars(module), command, run)
    if name == "pip" and isinstance(command, list) and "install" in command and not running["result_is_read"]:
        return _pip_install(command)
    return None


def _pip_install(command: list[str]) -> Answer:
    """pip's own output has advice too, and its order differs between releases. So no playbook may rely on this one."""
    from . import settled_pip

    with contextlib.suppress(Exception):
        return 0, settled_pip.output_of(command, vars(sys.modules["__main__"])["parse_requirement"]), ""
    return None


def _is_enabled(command: str) -> Answer:
    """A service is enabled if a target wants it by its own name, and nothing masks or replaces it."""
    if not (match := IS_ENABLED.fullmatch(command)) or any(name.startswith("SYSTEMD_") for name in os.environ):
        return None
    unit = f"{match[1]}.service"
    if any(os.path.lexists(f"{folder}/{unit}") for folder in UNIT_FOLDERS):
        return None
    for link in glob.glob(f"{UNIT_FOLDERS[0]}/*.target.wants/{unit}"):
        folder, name = os.path.split(target := os.path.realpath(link))
        if name == unit and folder.endswith("/lib/systemd/system") and os.path.isfile(target):
            return (0, "enabled\n", "") if os.path.getsize(target) else None
    return None


def _addresses(memory: dict[str, Any], command: list[str], run: Run) -> Answer:
    """Facts ask about each network device two or three times. One listing of all has the same lines."""
    if "_addresses" not in memory:
        status, listing, _ = run(command[:3])
        blocks = re.findall(r"^(\d+: ([^\s:@]+)[@:].*\n(?:[ \t].*\n)*)", listing, re.MULTILINE)
        is_simple = status == 0 and "".join(block for block, _ in blocks) == listing
        memory["_addresses"] = {device: block for block, device in blocks} if is_simple else None
    if memory["_addresses"] is None or command[-2] != "dev":
        return None
    if (block := memory["_addresses"].get(command[-1])) is None:
        return None if any(f" {command[-1]}\n" in each for each in memory["_addresses"].values()) else (1, "", "")
    if re.search(r"\b(secondary|temporary)\b", block):
        return None
    return 0, "" if command[3] == "secondary" else block, ""

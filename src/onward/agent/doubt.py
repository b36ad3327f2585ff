"""What the settled checks share: on anything that they do not know for certain, the real module runs."""

from __future__ import annotations

import os
import re
import subprocess
from typing import Any

Arguments = dict[str, Any]

QUERY_SECONDS = 2  # The agent's loop waits for it.
SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Doubt(Exception):
    pass


def require(condition: object) -> None:
    if not condition:
        raise Doubt


def output_of(*query: str) -> str:
    """Ask a program that only looks. Any complaint is a doubt."""
    environment = {**os.environ, "LC_ALL": "C"}
    try:
        done = subprocess.run(query, capture_output=True, timeout=QUERY_SECONDS, errors="replace", env=environment)
    except subprocess.TimeoutExpired:
        raise Doubt from None
    require(done.returncode == 0 and not done.stderr)
    return done.stdout


def switch(value: object) -> bool:
    value = SWITCHES.get(value.lower()) if isinstance(value, str) else value
    require(isinstance(value, bool))
    return bool(value)


def number(value: Any) -> int:
    require(type(value) is int or (isinstance(value, str) and re.fullmatch(r"[0-9]{1,9}", value)))
    require(0 <= int(value) < 10**9)
    return int(value)


def package_names(arguments: Arguments, aliases: tuple[str, ...], plain: re.Pattern[str]) -> list[str]:
    """Take the list of packages out of the arguments."""
    listed = [arguments.pop(name) for name in aliases if name in arguments] or [[]]
    require(len(listed) == 1 and isinstance(listed[0], (str, list)))
    packages = listed[0].split(",") if isinstance(listed[0], str) else listed[0]
    require(all(isinstance(name, str) and plain.fullmatch(name) for name in packages))
    return packages

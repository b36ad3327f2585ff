"""The settled check of `pip`. It runs inside the real module, and answers its `pip install` from installed metadata."""

from __future__ import annotations

import configparser
import os
import re
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator
from importlib import metadata
from typing import Any, Callable

from .doubt import require, switch

# These matter only once something is to be fetched.
IDLE_SETTINGS = frozenset(
    "break-system-packages cache-dir cert client-cert default-timeout disable-pip-version-check extra-index-url "
    "find-links index-url no-cache-dir no-index proxy retries root-user-action timeout trusted-host".split()
)
CONFIGURATION = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf")
PLAIN_REQUIREMENT = re.compile(r"\w[\w.-]*(?<!\.whl)(?<!\.gz)(?<!\.zip)(\[[\w.,-]+\])?([<>=!~]=?[\w.*,<>=!~]+)?")


def output_of(command: list[str], parse: Callable[[str], Any]) -> str:
    """Return what `pip install` says of requirements that are satisfied. `parse` is the module's own parser."""
    program, wanted = command[: command.index("install")], command[command.index("install") + 1 :]
    require(wanted and all(map(PLAIN_REQUIREMENT.fullmatch, wanted)))
    folders = _package_folders(_interpreter_of(program))
    _installed("pip", folders)
    return "".join(dict.fromkeys(_satisfied([parse(each) for each in wanted], folders, parse)))


def _interpreter_of(program: list[str]) -> str:
    if program == [sys.executable, "-m", "pip"]:
        return sys.executable
    require(len(program) == 1)
    with open(program[0], "rb") as file:
        script = file.read(2000).decode()
    require(script.startswith("#!/") and "from pip._internal.cli.main import main" in script)
    return script[2:].split()[0]


def _package_folders(python: str) -> list[str]:
    """Markers are evaluated here, so pip must run on this very Python, in a virtual environment or not."""
    require(os.path.realpath(python) == os.path.realpath(sys.executable))
    require(not any(name.startswith(("PYTHONPATH", "PYTHONHOME", "XDG_CONFIG")) for name in os.environ))
    prefix = os.path.dirname(os.path.dirname(python))
    settings = _settings(prefix)
    if os.path.exists(f"{prefix}/pyvenv.cfg"):
        return [f"{prefix}/lib/python{sysconfig.get_python_version()}/site-packages"]
    require(sys.prefix == sys.base_prefix)
    if os.path.exists(f"{sysconfig.get_path('stdlib')}/EXTERNALLY-MANAGED"):
        require(switch(settings.get("break-system-packages")))
    return sys.path


def _settings(prefix: str) -> dict[str, str]:
    parser = configparser.RawConfigParser()
    parser.read([*map(os.path.expanduser, CONFIGURATION), f"{prefix}/pip.conf"], "utf-8")
    pairs = [pair for section in ("global", "install") if parser.has_section(section) for pair in parser.items(section)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    settings = {name.lower().replace("_", "-"): value for name, value in pairs}
    require(settings.keys() <= IDLE_SETTINGS)
    return settings


def _installed(name: str, folders: list[str]) -> metadata.Distribution:
    found = next(filter(None, (list(metadata.distributions(name=name, path=[each])) for each in folders)), [])
    require(len(found) == 1)
    return found[0]


def _satisfied(wanted: list[Any], folders: list[str], parse: Callable[[str], Any]) -> Iterator[str]:
    """Yield pip's line for each package that is needed, directly or not."""
    queue = deque((requirement, "") for requirement in wanted)
    followed: dict[str, set[str]] = {}  # The extras of each package whose needs are in the queue.
    while queue:
        requirement, chain = queue.popleft()
        package = _installed(requirement.name, folders)
        version, name = package.version, package.metadata["Name"]
        require(not requirement.url and requirement.specifier.contains(version, prereleases=True))
        require({*requirement.extras} <= {*package.metadata.get_all("Provides-Extra", ())})
        text = str(requirement).partition(";")[0]
        if name not in followed:
            source = f" (from {chain})" if chain else ""
            yield f"Requirement already satisfied: {text} in {package.locate_file('')}{source} ({version})\n"
        extras = {"", *requirement.extras} - followed.setdefault(name, set())
        followed[name] |= extras
        for need in map(parse, package.requires or ()) if extras else ():
            if any(not need.marker or need.marker.evaluate({"extra": extra}) for extra in extras):
                queue.append((need, f"{text}->{chain}" if chain else text))

"""Cheap looks at the host that prove that a module has nothing to do.

A check returns the module's own unchanged result, or None on any doubt. It never changes the host.
"""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import sys
import time
from typing import Any

Arguments = dict[str, Any]

DPKG = "/var/lib/dpkg"
APT_STATE = "/var/lib/apt"
APT_CACHE = "/var/cache/apt/pkgcache.bin"
APT_SOURCES = ("/etc/apt/sources.list", "/etc/apt/sources.list.d")
PYTHON_APT = "/usr/lib/python3/dist-packages/apt/__init__.py"

# Where these find nothing to change in check mode, a real run finds nothing either and gives the same result.
EXACT_IN_CHECK_MODE = frozenset(
    f"ansible.modules.{name}" for name in "blockinfile file lineinfile replace stat".split()
)
DOUBTFUL_KEYS = frozenset({"failed", "skipped", "warnings"})

APT_NAMES = ("name", "package", "pkg")
# These matter only once something is to be installed or removed.
APT_IDLE_SWITCHES = frozenset(
    "allow_change_held_packages allow_downgrade allow_unauthenticated fail_on_autoremove force force_apt_get "
    "install_recommends".split()
)
APT_IDLE_NUMBERS = frozenset({"lock_timeout", "update_cache_retries", "update_cache_retry_max_delay"})
PLAIN_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]")
SOURCE_LINE = re.compile(rb"\s*(#.*|deb(-src)?\s+(\[[^]]*\]\s+)?\w[\w+]*:\S+\s+(\S+/|\S+\s+\S.*))?\s*")
SWITCHES = {"true": True, "yes": True, "false": False, "no": False}


class _Doubt(Exception):
    pass


def result_of(module: str, parameters: bytes, environment: dict[str, str]) -> bytes | None:
    """Return what the module would print, if it is certain that it would change nothing."""
    if not (check := CHECKS.get(module)):
        return None
    arguments = json.loads(parameters)["ANSIBLE_MODULE_ARGS"]
    given = {name: value for name, value in arguments.items() if not name.startswith("_ansible_")}
    try:
        _require(not arguments.get("_ansible_inject_invocation"))
        _require(not any(name.startswith(("APT_", "DPKG_")) for name in (*environment, *os.environ)))
        return json.dumps(check(given, arguments["_ansible_check_mode"] is True)).encode()
    except (_Doubt, OSError):
        return None


def as_trial(module: str, parameters: bytes) -> bytes | None:
    """Return parameters with which the module changes nothing, and finds out whether it would."""
    if module not in EXACT_IN_CHECK_MODE:
        return None
    whole = json.loads(parameters)
    whole["ANSIBLE_MODULE_ARGS"]["_ansible_check_mode"] = True
    return json.dumps(whole).encode()


def changed_nothing(answer: Arguments, output: bytes) -> bool:
    """Return whether a trial's result can stand for the real one."""
    try:
        result = json.loads(output)
    except ValueError:
        return False
    return answer.get("rc") == 0 and result.get("changed") is False and not result.keys() & DOUBTFUL_KEYS


def _require(condition: object) -> None:
    if not condition:
        raise _Doubt


def _switch(value: object) -> bool:
    value = SWITCHES.get(value.lower()) if isinstance(value, str) else value
    _require(isinstance(value, bool))
    return bool(value)


def _number(value: Any) -> int:
    _require(type(value) is int or (isinstance(value, str) and re.fullmatch(r"[0-9]{1,9}", value)))
    _require(0 <= int(value) < 10**9)
    return int(value)


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return b"\n\n" + file.read() + b"\n\n"


def _stanzas(database: bytes, package: str) -> list[dict[str, str]]:
    """Return the fields of a package's entries in one of dpkg's or apt's files: one for each architecture."""
    found, start, heading = [], 0, f"\n\nPackage: {package}\n".encode()
    while (start := database.find(heading, start)) >= 0:
        text = database[start : (start := database.find(b"\n\n", start + 2))].decode(errors="replace")
        found.append(dict(re.findall(r"^([\w-]+): (.*)$", text, re.MULTILINE)))
    return found


def _apt(arguments: Arguments, check_mode: bool) -> Arguments:
    listed = [arguments.pop(name) for name in APT_NAMES if name in arguments] or [[]]
    _require(len(listed) == 1 and isinstance(listed[0], (str, list)))
    packages = listed[0].split(",") if isinstance(listed[0], str) else listed[0]
    _require(all(isinstance(name, str) and PLAIN_PACKAGE.fullmatch(name) for name in packages))
    state, purge = arguments.pop("state", "present"), _switch(arguments.pop("purge", False))
    update, valid = _switch(arguments.pop("update_cache", False)), _number(arguments.pop("cache_valid_time", 0))
    _require(state in ("present", "absent") and arguments.pop("default_release", "") == "")
    for name, value in arguments.items():
        _require(name in APT_IDLE_SWITCHES or name in APT_IDLE_NUMBERS)
        _switch(value) if name in APT_IDLE_SWITCHES else _number(value)

    _require(check_mode or os.geteuid() == 0)  # For any other user, the module's `apt-mark` may fail.
    _require_working_apt()
    stamp, lists = f"{APT_STATE}/periodic/update-success-stamp", f"{APT_STATE}/lists"
    updated = os.stat(stamp if os.path.exists(stamp) else lists).st_mtime
    unchanged = {"changed": False, "cache_updated": False, "cache_update_time": int(updated)}
    if update or valid:
        # The module compares local times, so an hour's margin covers a change of the clocks.
        shifted = time.localtime(updated).tm_isdst != time.localtime().tm_isdst
        _require(updated + valid - 3600 * shifted > time.time() + 1)
        if not packages:
            return unchanged
    status = _read(f"{DPKG}/status")
    if state == "absent":
        gone = ("not-installed",) if purge else ("not-installed", "config-files")
        _require(all(each.get("Status", "").endswith(gone) for name in packages for each in _stanzas(status, name)))
        return {"changed": False}
    _require_installed(packages, status, must_be_manual=not check_mode)
    return unchanged


def _require_installed(packages: list[str], status: bytes, must_be_manual: bool) -> None:
    """The module marks a package as manually installed, which keeps a later `autoremove` from deleting it."""
    native = {"all", *(each.get("Architecture") for each in _stanzas(status, "dpkg"))}
    marks = _read(path) if os.path.exists(path := f"{APT_STATE}/extended_states") else b""
    for name in packages:
        ours = [each for each in _stanzas(status, name) if each.get("Architecture") in native]
        _require(len(ours) == 1 and ours[0].get("Status") in ("install ok installed", "hold ok installed"))
        _require(not must_be_manual or all(each.get("Auto-Installed") == "0" for each in _stanzas(marks, name)))


def _require_working_apt() -> None:
    """The module would install its own library, and fail on sources that apt cannot read."""
    _require(sys.platform == "linux" and os.path.exists(PYTHON_APT) and shutil.which("apt-mark"))
    _require(os.path.isdir(f"{APT_STATE}/lists") and not os.listdir(f"{DPKG}/updates"))
    sources = [path for path in (*APT_SOURCES, *glob.glob(f"{APT_SOURCES[1]}/*")) if os.path.exists(path)]
    if os.path.exists(APT_CACHE):  # apt has read them if it has built its cache since.
        _require(max((os.stat(path).st_ctime_ns for path in sources), default=0) < os.stat(APT_CACHE).st_mtime_ns)
    for path in (path for path in sources if path.endswith(".list")):
        _require(all(map(SOURCE_LINE.fullmatch, _read(path).splitlines())))


CHECKS = {"ansible.modules.apt": _apt}

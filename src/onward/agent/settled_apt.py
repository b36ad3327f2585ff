"""The settled check of `apt`: dpkg's status file, in place of the package cache."""

from __future__ import annotations

import glob
import os
import re
import shutil
import sys
import time

from .doubt import Arguments, number, output_of, package_names, require, switch

DPKG = "/var/lib/dpkg"
APT_STATE = "/var/lib/apt"
APT_CACHE = "/var/cache/apt/pkgcache.bin"
APT_SOURCES = ("/etc/apt/sources.list", "/etc/apt/sources.list.d")
PYTHON_APT = "/usr/lib/python3/dist-packages/apt/__init__.py"

# These matter only once something is to be installed or removed.
APT_IDLE_SWITCHES = frozenset(
    "allow_change_held_packages allow_downgrade allow_unauthenticated fail_on_autoremove force force_apt_get "
    "install_recommends".split()
)
APT_IDLE_NUMBERS = frozenset({"lock_timeout", "update_cache_retries", "update_cache_retry_max_delay"})
PLAIN_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+](=[0-9][A-Za-z0-9.+:~-]*)?")
NEWEST = re.compile(r"^(\S+):\n  Installed: (\S+)\n  Candidate: \2\n  Version table:\n \*\*\* ", re.MULTILINE)
SOURCE_LINE = re.compile(rb"\s*(#.*|deb(-src)?\s+(\[[^]]*\]\s+)?\w[\w+]*:\S+\s+(\S+/|\S+\s+\S.*))?\s*")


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


def check(arguments: Arguments, check_mode: bool, environment: dict[str, str]) -> Arguments:
    require(not any(name.startswith(("APT_", "DPKG_")) for name in (*environment, *os.environ)))
    packages = package_names(arguments, ("name", "package", "pkg"), PLAIN_PACKAGE)
    state, purge = arguments.pop("state", "present"), switch(arguments.pop("purge", False))
    update, valid = switch(arguments.pop("update_cache", False)), number(arguments.pop("cache_valid_time", 0))
    require(state == "present" or (state in ("absent", "latest") and not any("=" in each for each in packages)))
    require(arguments.pop("default_release", "") == "")
    for name, value in arguments.items():
        require(name in APT_IDLE_SWITCHES or name in APT_IDLE_NUMBERS)
        switch(value) if name in APT_IDLE_SWITCHES else number(value)

    require(check_mode or os.geteuid() == 0)  # For any other user, the module's `apt-mark` may fail.
    _require_working_apt()
    stamp, lists = f"{APT_STATE}/periodic/update-success-stamp", f"{APT_STATE}/lists"
    updated = os.stat(stamp if os.path.exists(stamp) else lists).st_mtime
    unchanged = {"changed": False, "cache_updated": False, "cache_update_time": int(updated)}
    if update or valid:
        # The module compares local times, so an hour's margin covers a change of the clocks.
        shifted = time.localtime(updated).tm_isdst != time.localtime().tm_isdst
        require(updated + valid - 3600 * shifted > time.time() + 1)
        if not packages:
            return unchanged
    status = _read(f"{DPKG}/status")
    if state == "absent":
        gone = ("not-installed",) if purge else ("not-installed", "config-files")
        require(all(each.get("Status", "").endswith(gone) for name in packages for each in _stanzas(status, name)))
        return {"changed": False}
    _require_installed(packages, status, must_be_manual=not check_mode)
    if state == "latest" and packages:
        _require_newest(packages)
    return unchanged


def _require_installed(packages: list[str], status: bytes, must_be_manual: bool) -> None:
    """The module marks a package as manually installed, which keeps a later `autoremove` from deleting it."""
    native = {"all", *(each.get("Architecture") for each in _stanzas(status, "dpkg"))}
    marks = _read(path) if os.path.exists(path := f"{APT_STATE}/extended_states") else b""
    for name, _, version in (each.partition("=") for each in packages):
        ours = [each for each in _stanzas(status, name) if each.get("Architecture") in native]
        require(len(ours) == 1 and ours[0].get("Status") in ("install ok installed", "hold ok installed"))
        require(not version or ours[0].get("Version") == version)
        require(not must_be_manual or all(each.get("Auto-Installed") == "0" for each in _stanzas(marks, name)))


def _require_newest(packages: list[str]) -> None:
    """apt must know no later version, and no pin may prefer an earlier one. Without its cache, apt is no quicker."""
    require(os.path.exists(APT_CACHE))
    newest = NEWEST.findall(output_of("apt-cache", "policy", *packages))
    require([name for name, _ in newest] == packages)


def _require_working_apt() -> None:
    """The module would install its own library, and fail on sources that apt cannot read."""
    require(sys.platform == "linux" and os.path.exists(PYTHON_APT) and shutil.which("apt-mark"))
    require(os.path.isdir(f"{APT_STATE}/lists") and not os.listdir(f"{DPKG}/updates"))
    sources = [path for path in (*APT_SOURCES, *glob.glob(f"{APT_SOURCES[1]}/*")) if os.path.exists(path)]
    if os.path.exists(APT_CACHE):  # apt has read them if it has built its cache since.
        require(max((os.stat(path).st_ctime_ns for path in sources), default=0) < os.stat(APT_CACHE).st_mtime_ns)
    for path in (path for path in sources if path.endswith(".list")):
        require(all(map(SOURCE_LINE.fullmatch, _read(path).splitlines())))

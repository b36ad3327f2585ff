"""The settled check of `dnf`: one question to rpm, in place of loading every repository."""

from __future__ import annotations

import configparser
import glob
import os
import re
import shutil
import time
from collections.abc import Mapping

from .doubt import Arguments, Doubt, output_of, package_names, require, switch

CONFIGURATION = "/etc/dnf/dnf.conf"
REPOSITORY_FOLDERS = ("/etc/yum.repos.d", "/etc/yum/repos.d", "/etc/distro.repos.d")
CACHE = "/var/cache/dnf"
LIBRARY = "/usr/lib/python3*/*-packages/dnf/__init__.py"
RELEASE_FILES = ("/etc/system-release", "/etc/dnf/vars/releasever")

# These matter only once something is to be installed.
IDLE_SWITCHES = frozenset("allow_downgrade allowerasing disable_gpg_check install_weak_deps skip_broken".split())
IDLE_SETTINGS = frozenset(
    "best clean_requirements_on_remove fastestmirror gpgcheck install_weak_deps installonly_limit keepcache "
    "localpkg_gpgcheck max_parallel_downloads metadata_expire proxy skip_if_unavailable timeout tsflags".split()
)
PLAIN_PACKAGE = re.compile(r"\w[\w+.-]*(?<!\.rpm)", re.ASCII)
UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def check(arguments: Arguments, check_mode: bool, environment: dict[str, str]) -> Arguments:
    packages = package_names(arguments, ("name", "pkg"), PLAIN_PACKAGE)
    require(packages and arguments.pop("state", None) in (None, "present", "installed"))
    require(not switch(arguments.pop("update_cache", False)))
    for name, value in arguments.items():
        require(name in IDLE_SWITCHES)
        switch(value)
    require(os.geteuid() == 0 and not any(name.startswith(("DNF", "RPM")) for name in (*environment, *os.environ)))
    require(glob.glob(LIBRARY) and any(map(os.path.exists, RELEASE_FILES)))
    _require_fresh_repositories()
    require(set(packages) == _installed(packages))
    return {"changed": False, "msg": "Nothing to do", "results": [], "rc": 0}


def _installed(packages: list[str]) -> set[str]:
    rpm = shutil.which("rpm") or "/usr/bin/rpm"
    return set(output_of(rpm, "--query", "--queryformat", "%{NAME}\\n", *packages).splitlines())


def _sections(path: str) -> dict[str, Mapping[str, str]]:
    parser = configparser.RawConfigParser()
    try:
        parser.read(path, "utf-8")
    except (configparser.Error, ValueError):
        raise Doubt from None
    return {name: parser[name] for name in parser.sections()}


def _require_fresh_repositories() -> None:
    """The module would fetch the metadata that is due, and fail on a repository that does not answer."""
    configuration = _sections(CONFIGURATION)
    main = configuration.pop("main", {})
    require(not configuration and main.keys() <= IDLE_SETTINGS)
    if os.path.exists(expired := f"{CACHE}/expired_repos.json"):
        with open(expired, "rb") as file:
            require(file.read().strip() == b"[]")
    for path in (path for folder in REPOSITORY_FOLDERS for path in glob.glob(f"{folder}/*.repo")):
        for name, repository in _sections(path).items():
            if switch(repository.get("enabled", "1")):
                lifetime = _seconds(repository.get("metadata_expire", main.get("metadata_expire", "48h")))
                fetched = glob.glob(f"{CACHE}/{glob.escape(name)}-{'[0-9a-f]' * 16}/repodata/*primary.xml*")
                require(len(fetched) == 1)
                edited = max(os.stat(each).st_ctime for each in (path, CONFIGURATION))
                require(edited < (checked := os.stat(fetched[0]).st_mtime) and time.time() + 1 < checked + lifetime)


def _seconds(text: str) -> float:
    if text in ("-1", "never"):
        return float("inf")
    if not (match := re.fullmatch(r"([0-9]{1,9})([smhd]?)", text)):
        raise Doubt
    return int(match[1]) * UNITS[match[2]]

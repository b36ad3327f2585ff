"""Who and where this process is."""

from __future__ import annotations

import os
import pwd


def own_home() -> str:
    """Return the home folder of the account itself; $HOME may still be that of the user who ran sudo."""
    try:
        return pwd.getpwuid(os.geteuid()).pw_dir
    except KeyError:
        return os.path.expanduser("~")


def own_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name if os.geteuid() else "root"
    except KeyError:
        return str(os.geteuid())


def boot_id() -> str:
    return _first_line("/proc/sys/kernel/random/boot_id")


def machine_id() -> str:
    return _first_line("/etc/machine-id")


def _first_line(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.readline().strip()
    except OSError:
        return ""

"""Notices when a new login, sudo or interpreter would differ from this running one."""

from __future__ import annotations

import os
import pwd
import site
import sys

from .machine import own_home

ACCOUNT_FILES = ("/etc/passwd", "/etc/group")
SESSION_FILES = (
    "/etc/sudoers",
    "/etc/security/limits.conf",
    "/etc/security/pam_env.conf",
    "/etc/environment",
    "/etc/default/locale",
    "/etc/locale.conf",
    "/usr/lib/locale/locale-archive",
    "/etc/localtime",
    "/etc/login.defs",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/debian_version",
    "/etc/lsb-release",
    "/etc/redhat-release",
    "/etc/profile",
    "/etc/bash.bashrc",
    "/etc/selinux/config",
)
SESSION_FOLDERS = ("/etc/sudoers.d", "/etc/security/limits.d")
SHELL_FILES = (".bashrc", ".bash_profile", ".profile", ".zshenv", ".pam_environment")


def stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _with_entries(folder: str) -> list[str]:
    try:
        return [folder, *(entry.path for entry in os.scandir(folder))]
    except OSError:
        return [folder]


def _identity() -> object:
    """Return the accounts and groups of this user and of the one who became it."""
    try:
        accounts = [pwd.getpwuid(os.geteuid()), pwd.getpwuid(int(os.environ.get("SUDO_UID", os.geteuid())))]
        return [(account, sorted(os.getgrouplist(account.pw_name, account.pw_gid))) for account in accounts]
    except (KeyError, ValueError, OSError):
        return None


class Freshness:
    def __init__(self) -> None:
        # Installing a Python package changes one of these folders, and what an import would find.
        packages = {*sys.path, *site.getsitepackages(), site.getusersitepackages(), sys.executable}
        self._paths = [
            *SESSION_FILES,
            *(path for folder in SESSION_FOLDERS for path in _with_entries(folder)),
            *(os.path.join(own_home(), name) for name in SHELL_FILES),
            "/etc/profile.d",
            *packages,
        ]
        self._stamps = [stamp(path) for path in self._paths]
        self._account_stamps = [stamp(path) for path in ACCOUNT_FILES]
        self._identity = _identity()

    def is_stale(self) -> bool:
        account_stamps = [stamp(path) for path in ACCOUNT_FILES]
        if account_stamps != self._account_stamps:
            if _identity() != self._identity:
                return True
            self._account_stamps = account_stamps  # Somebody else's account changed.
        return [stamp(path) for path in self._paths] != self._stamps

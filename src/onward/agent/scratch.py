"""Temporary folders that do not stay for ever when their process is killed. They may hold secrets.

A folder is locked while its process lives, and a later process removes those that are not. Several machines may share
a home folder without sharing its locks, so a folder of another boot is judged by its age instead.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
import tempfile
import time

from .machine import boot_id

OTHER_BOOT_SECONDS = 86400
_BOOT = boot_id()[:8]
_NAME = re.compile(r".*onward-([0-9a-f]{8}|)-\w{8}")


class Scratch:
    def __init__(self, parent: str, prefix: str = "") -> None:
        while True:  # A sweep may come between making the folder and locking it.
            self.path = tempfile.mkdtemp(prefix=f"{prefix}onward-{_BOOT}-", dir=parent)
            with contextlib.suppress(FileNotFoundError):
                self._fd = os.open(self.path, os.O_RDONLY)
                with contextlib.suppress(OSError):  # Where there are no locks, nothing is swept either.
                    fcntl.flock(self._fd, fcntl.LOCK_SH)
                if os.path.isdir(self.path):
                    return
                os.close(self._fd)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._fd)


def sweep(parent: str) -> None:
    """Remove the folders that this user's dead processes have left here."""
    with contextlib.suppress(OSError):
        for name in os.listdir(parent):
            if "onward-" in name and (found := _NAME.fullmatch(name)):
                with contextlib.suppress(OSError):
                    _remove_if_abandoned(os.path.join(parent, name), is_of_this_boot=found[1] == _BOOT)


def _remove_if_abandoned(path: str, is_of_this_boot: bool) -> None:
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(fd)
        if status.st_uid == os.geteuid() and (is_of_this_boot or status.st_mtime < time.time() - OTHER_BOOT_SECONDS):
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(path)
    finally:
        os.close(fd)

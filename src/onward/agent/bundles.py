"""The host's cache of module code: one folder for each bundle, named by its hash."""

from __future__ import annotations

import contextlib
import io
import os
import shutil
import stat
import tempfile
import time

from .machine import own_home
from .scratch import Scratch

UNUSED_SECONDS = 30 * 86400


def _is_ours_alone(path: str) -> bool:
    status = os.stat(path)
    return status.st_uid == os.geteuid() and not status.st_mode & stat.S_IWOTH


def _lasting_folder(may_create: bool) -> str | None:
    parent = os.path.join(own_home(), ".cache")
    folder = os.path.join(parent, "onward")
    try:
        if may_create and not os.path.exists(parent) and _is_ours_alone(own_home()):
            os.makedirs(parent, 0o700, exist_ok=True)
        if not _is_ours_alone(parent):
            return None
        os.makedirs(folder, 0o700, exist_ok=True)
        status = os.lstat(folder)
    except OSError:
        return None
    private = status.st_uid == os.geteuid() and stat.S_ISDIR(status.st_mode) and not status.st_mode & 0o077
    return folder if private and os.access(folder, os.W_OK) else None


class Bundles:
    """Bundles live in `~/.cache/onward`, or for this agent's life in a temporary folder if that is unsafe or full.

    A service account's home is often a web root or the target of a clone, so `~/.cache` is not created there.
    """

    def __init__(self, is_service_account: bool) -> None:
        self._spare: Scratch | None = None
        self._in_spare: set[str] = set()
        self._folder = _lasting_folder(may_create=not is_service_account) or self._spare_folder()
        self._used: set[str] = set()

    @property
    def is_temporary(self) -> bool:
        return self._spare is not None

    def _spare_folder(self) -> str:
        self._spare = self._spare or Scratch(tempfile.gettempdir())
        return self._spare.path

    def path(self, digest: str) -> str:
        return os.path.join(self._spare_folder() if digest in self._in_spare else self._folder, digest)

    def has(self, digest: str) -> bool:
        if not os.path.isdir(self.path(digest)):
            return False
        if digest not in self._used:
            self._used.add(digest)
            with contextlib.suppress(OSError):
                os.utime(self.path(digest))
        return True

    def install(self, digest: str, archive: bytes) -> None:
        try:
            self._unpack(digest, archive)
        except OSError:
            self._in_spare.add(digest)
            self._unpack(digest, archive)

    def _unpack(self, digest: str, archive: bytes) -> None:
        """Unpack beside the final place and rename, so that no agent ever sees half a bundle."""
        import zipfile

        os.makedirs(folder := os.path.dirname(self.path(digest)), 0o700, exist_ok=True)
        self._prune()
        unpacked = tempfile.mkdtemp(dir=folder)
        try:
            zipfile.ZipFile(io.BytesIO(archive)).extractall(unpacked)
            os.rename(unpacked, self.path(digest))
        except OSError:
            shutil.rmtree(unpacked, ignore_errors=True)
            if not self.has(digest):
                raise

    def _prune(self) -> None:
        for entry in os.scandir(self._folder):
            with contextlib.suppress(OSError):
                if entry.stat().st_mtime < time.time() - UNUSED_SECONDS:
                    shutil.rmtree(entry.path)

    def close(self) -> None:
        if self._spare:
            self._spare.remove()

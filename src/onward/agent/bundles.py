"""The host's cache of module code: one folder for each bundle, named by its hash."""

from __future__ import annotations

import contextlib
import io
import os
import pwd
import shutil
import stat
import tempfile
import time

UNUSED_SECONDS = 30 * 86400


def own_home() -> str:
    """Return the home folder of the account itself; $HOME may still be that of the user who ran sudo."""
    try:
        return pwd.getpwuid(os.geteuid()).pw_dir
    except KeyError:
        return os.path.expanduser("~")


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
    """Bundles live in `~/.cache/onward`, or for this agent's life in a temporary folder if that is not safe.

    A service account's home is often a web root or the target of a clone, so `~/.cache` is not created there.
    """

    def __init__(self, is_service_account: bool) -> None:
        lasting = _lasting_folder(may_create=not is_service_account)
        self.is_temporary = lasting is None
        self._folder = lasting or tempfile.mkdtemp(prefix="onward-")
        self._used: set[str] = set()

    def path(self, digest: str) -> str:
        return os.path.join(self._folder, digest)

    def has(self, digest: str) -> bool:
        if not os.path.isdir(self.path(digest)):
            return False
        if digest not in self._used:
            self._used.add(digest)
            with contextlib.suppress(OSError):
                os.utime(self.path(digest))
        return True

    def install(self, digest: str, archive: bytes) -> None:
        """Unpack beside the final place and rename, so that no agent ever sees half a bundle."""
        import zipfile

        os.makedirs(self._folder, 0o700, exist_ok=True)
        self._prune()
        unpacked = tempfile.mkdtemp(dir=self._folder)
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
        if self.is_temporary:
            shutil.rmtree(self._folder, ignore_errors=True)

"""Short hashes of values and files, by which a resume tells what has been edited."""

import hashlib
import os
import stat
import time

MISSING = b""
SOURCE_FOLDERS = frozenset({"defaults", "files", "templates", "vars"})
SOURCE_SUFFIXES = (".j2",)
SETTLED_SECONDS = 2  # A file that is younger may change again within one tick of its clock.


def of_text(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()


def portable(path: str, folder: str) -> str:
    """Name a file so that another worker, which has the project in another folder, finds it too."""
    return os.path.normpath(os.path.join(folder, path)).removeprefix(folder + os.sep)


class FileMarks:
    """Reads each version of a file once."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[object, bytes]] = {}

    def of(self, path: str) -> bytes:
        try:
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):
                return self._of_folder(path)
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if (known := self._known.get(path)) and known[0] == stamp:
                return known[1]
            mark = _of_file(path, status)
        except OSError:
            return MISSING
        if time.time() - status.st_ctime > SETTLED_SECONDS:
            self._known[path] = stamp, mark
        return mark

    def _of_folder(self, path: str) -> bytes:
        found = [
            (os.path.relpath(file := os.path.join(folder, name), path), self.of(file))
            for folder, _, names in os.walk(path)
            for name in names
        ]
        return of_text(repr(sorted(found)))


def _of_file(path: str, status: os.stat_result) -> bytes:
    if not stat.S_ISREG(status.st_mode):
        return of_text("special")
    with open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").digest()[:8]


def is_edited(path: str, when_read: bytes, at_end: bytes | None, now: bytes) -> bool:
    """A run may itself rewrite or remove a file that it has read, such as an archive that it built and sent.

    That is no edit. But somebody may fix a source while the run goes on, so of a source only the removal is forgiven.
    `at_end` is None if the run was killed.
    """
    is_source = path.endswith(SOURCE_SUFFIXES) or not SOURCE_FOLDERS.isdisjoint(path.split(os.sep)[-4:-1])
    if now == MISSING:
        return when_read != MISSING and not (at_end == MISSING or (at_end is None and not is_source))
    return now != when_read and (is_source or now != at_end)

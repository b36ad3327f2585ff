"""Reads and writes the text files of one folder, and nothing outside it."""

import hashlib
import os
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from onward.jobs import home
from onward.jobs.sources import snapshots
from onward.workflow import limits
from onward.workflow.problems import Conflict, Forbidden, InvalidField, Missing, Refused

MOST_FILES = 20_000


@dataclass(frozen=True)
class Workspace:
    root: Path

    def paths(self) -> list[str]:
        root = self.root.resolve()
        found = (path.relative_to(root) for path in snapshots.files_of(root))
        shown = [str(path) for path in found if not _is_hidden(path) and str(path).isprintable()]
        return [path for path in shown if os.path.isfile(root / path) and self._is_open(path)][:MOST_FILES]

    def locate(self, path: str) -> Path:
        """Return where a file really is. Hidden ones are closed, since they hold git's state and often passwords."""
        if not path or not path.isprintable() or os.path.isabs(path):
            raise Refused(InvalidField("path", "must be a file's path from the top of the project"))
        if not self._is_open(path):
            raise Forbidden(InvalidField("path", "is hidden, or leads out of the project"))
        return Path(os.path.realpath(self.root / path))

    def read(self, path: str) -> tuple[str, str]:
        """Return the text, with any byte order mark and carriage returns, and its version."""
        if (content := self._content(self.locate(path))) is None:
            raise Missing(f"there is no file {path}")
        try:
            return content.decode(), _version(content)
        except UnicodeError:
            raise Refused(f"{path} is not UTF-8 text") from None

    def write(self, path: str, text: str | None, version: str | None) -> str:
        """Replace a file, or remove it, if it is still at this version. None is a file that is not there."""
        target, content = self.locate(path), (text or "").encode()
        if len(content) > limits.FILE_BYTES:
            raise Refused(InvalidField("text", f"is larger than {limits.FILE_BYTES // limits.MEBIBYTE} MiB"))
        with home.locked(home.folder() / "editing.lock"):
            before = self._content(target)
            if (before is not None and _version(before)) != (version or False):
                change = "is gone" if before is None else "has changed on disk" if version else "already exists"
                raise Conflict(f"{path} {change}. Open it again")
            try:
                target.unlink() if text is None else _replace(target, content)
            except OSError as error:
                raise Refused(f"cannot write {path}: {error.strerror}") from None
        return _version(content)

    def _is_open(self, path: str) -> bool:
        root, real = self.root.resolve(), Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(root) or _is_hidden(Path(path)) or _is_hidden(real.relative_to(root)):
            return False
        # A repository's working copy lies in ONWARD_HOME itself.
        return not any(
            real.is_relative_to(each) and not root.is_relative_to(each) for each in snapshots.private_paths()
        )

    def _content(self, target: Path) -> bytes | None:
        try:
            if not stat.S_ISREG((status := target.stat()).st_mode) or status.st_size > limits.FILE_BYTES:
                raise Refused(InvalidField("path", "is a folder, or too large to edit"))
            return target.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Refused(InvalidField("path", f"cannot be read: {error.strerror}")) from None


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _version(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _replace(target: Path, content: bytes) -> None:
    """A job that starts just now sees the old file or the new one, and never a part."""
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o644
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".onward-", delete_on_close=False) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
        os.chmod(draft.name, mode)
        os.replace(draft.name, target)

"""The user's key, which seals the journals and whatever the job store keeps secret."""

import base64
import contextlib
import os
import tempfile
from pathlib import Path

from onward.home import onward_home
from onward.workflow.problems import Refused

SIZE = 32


def key_file() -> Path:
    named = os.environ.get("ONWARD_KEY_FILE")
    return Path(named).expanduser().absolute() if named else onward_home() / "secret.key"


def read_key(path: Path) -> bytes:
    """Return the key as it is written, in base64, after making it if there is none."""
    if not path.exists():
        _create(path)
    if path.stat().st_mode & 0o077:
        raise Refused(f"other users have access to the key {path}. Run: chmod 600 {path}")
    written = path.read_bytes().strip()
    with contextlib.suppress(ValueError):
        if len(base64.urlsafe_b64decode(written)) == SIZE:
            return written
    raise Refused(f"{path} does not hold a key. Restore it from a backup")


def _create(path: Path) -> None:
    onward_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", buffering=0) as draft:
        draft.write(base64.urlsafe_b64encode(os.urandom(SIZE)))
        os.fsync(draft.fileno())
        with contextlib.suppress(FileExistsError):  # Another process was quicker, and its key stands.
            os.link(draft.name, path)

"""The files that jobs keep in ONWARD_HOME beside the database, and the locks on them."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from onward.home import database_url, onward_home

WORKERS = "workers"
"""The owner of every job in PostgreSQL."""


def server_of(project: str) -> str:
    """Return the owner of the jobs that a project's server runs. Unlike a command's, it outlasts the process."""
    return f"server-{_digest(project)}"


def is_server(owner: str) -> bool:
    return owner.startswith("server-")


def folder(name: str = "") -> Path:
    onward_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    path = onward_home() / name
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def spool(job: int | str, suffix: str) -> Path:
    """Return a file in which a process leaves output or a result until the store has it."""
    return _spool_folder(job) / f"{job}.{suffix}"


def clear_spool(job: int | str) -> None:
    for path in _spool_folder(job).glob(f"{job}.*"):
        path.unlink(missing_ok=True)


def spooled_jobs() -> set[int]:
    names = (name.partition(".")[0] for name in os.listdir(_spool_folder(0)))
    return {int(name) for name in names if name.isdecimal()}


def _spool_folder(job: int | str) -> Path:
    """Each database counts its jobs from 1, and the workers of several may share a home."""
    url = database_url() if isinstance(job, int) else None
    return folder(f"spool-{_digest(url)}" if url else "spool")


def process_of(job: int | str) -> str:
    """Return the name that a job's process owns while it lives."""
    return f"{_spool_folder(job).name}-{job}"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f"{path.name}.draft")
    draft.write_bytes(content)
    draft.replace(path)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def ownership(owner: str = "") -> Iterator[str]:
    """Yield a name under which to own jobs. Its lock goes with this process, however that ends."""
    owner = owner or os.urandom(16).hex()
    _owned.add(owner)
    try:
        with _owner_lock(owner) as file:
            try:
                yield owner
            finally:
                Path(file.name).unlink(missing_ok=True)
    finally:
        _owned.remove(owner)


def _owner_lock(owner: str) -> BinaryIO:
    while True:
        file = (folder("owners") / owner).open("wb")
        # Unlike flock, this lock is not inherited, so a fork that lingers cannot keep a dead owner alive.
        fcntl.lockf(file, fcntl.LOCK_EX)
        if os.fstat(file.fileno()).st_nlink:
            return file
        file.close()  # `is_alive` found it before it was locked, and removed it.


def is_alive(owner: str) -> bool:
    if owner in _owned:
        return True  # Testing our own lock would release it.
    path = folder("owners") / owner
    try:
        with path.open("rb") as file:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            if os.fstat(file.fileno()).st_nlink:
                os.unlink(path)
                return False
    except FileNotFoundError:
        return False
    except (BlockingIOError, PermissionError):
        return True
    return is_alive(owner)  # That file was removed meanwhile, and the one now at its path is a new owner's.


def forget_the_dead() -> None:
    for owner in os.listdir(folder("owners")):
        is_alive(owner)


_owned: set[str] = set()

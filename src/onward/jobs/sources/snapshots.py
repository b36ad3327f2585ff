"""Carries the project folder to workers, as it was at the launch: committed files and uncommitted ones alike."""

import hashlib
import io
import os
import shutil
import socket
import stat
import tarfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from onward.home import onward_home
from onward.jobs import home, sealing
from onward.jobs.store import Store
from onward.jobs.tables import snapshots
from onward.key import key_file
from onward.workflow import limits
from onward.workflow.problems import Refused

LEFT_OUT = frozenset({".git", "node_modules", "__pycache__"})


def private_paths() -> tuple[str, ...]:
    return os.path.realpath(onward_home()), os.path.realpath(key_file())


def files_of(project: Path) -> Iterator[Path]:
    """Yield a project's files and links, without Onward's own state and without what tools generate."""
    private = private_paths()
    for folder, subfolders, names in project.resolve().walk():
        subfolders[:] = sorted(
            name
            for name in subfolders
            if name not in LEFT_OUT
            and str(folder / name) not in private
            and not os.path.exists(folder / name / "pyvenv.cfg")
        )
        yield from (
            folder / name for name in sorted(names) if name not in LEFT_OUT and str(folder / name) not in private
        )


def take(jobs: Store, project: Path) -> str:
    """Store the project unless it is unchanged since it was last stored, and return its digest."""
    project = project.resolve()
    found = dict(_statuses(project))
    if sum(each.st_size for each in found.values()) > limits.SNAPSHOT_BYTES:
        most = limits.SNAPSHOT_BYTES // limits.MEBIBYTE
        raise Refused(f"{project} is larger than the {most} MiB that can go to a worker. Move files to a repository")
    marks = [(str(path), each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for path, each in found.items()]
    digest = hashlib.sha256(sealing.to_json([socket.gethostname(), marks])).hexdigest()[:32]
    with jobs.writing() as session:
        if session.execute(snapshots.update().where(snapshots.c.digest == digest), {"used": time.time()}).rowcount:
            return digest
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for path in found:
            with suppress(FileNotFoundError):
                archive.add(path, str(path.relative_to(project)), recursive=False)
    sealed = jobs.seal.encrypt(packed.getvalue())
    with jobs.writing() as session:
        session.insert_if_absent(snapshots, digest=digest, sealed=sealed, used=time.time())
    return digest


def _statuses(project: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for path in files_of(project):
        with suppress(FileNotFoundError):  # An editor's or the designer's draft comes and goes.
            if stat.S_IFMT((status := path.lstat()).st_mode) in (stat.S_IFREG, stat.S_IFLNK):
                yield path, status


def latest(jobs: Store) -> str | None:
    with jobs.reading() as session:
        digest: str | None = session.execute(
            sa.select(snapshots.c.digest).order_by(snapshots.c.used.desc()).limit(1)
        ).scalar()
    return digest


def unpacked(jobs: Store, digest: str) -> Path:
    folder = home.folder("snapshots") / digest
    if not folder.exists():
        with home.locked(folder.with_name("turn")):
            if not folder.exists():
                _unpack(jobs, digest, folder)
    os.utime(folder)  # Pruning goes by this.
    return folder


def _unpack(jobs: Store, digest: str, folder: Path) -> None:
    with jobs.reading() as session:
        sealed = session.execute(sa.select(snapshots.c.sealed).where(snapshots.c.digest == digest)).scalar()
    if sealed is None:
        raise Refused("the project's files are no longer stored")
    draft = folder.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    with tarfile.open(fileobj=io.BytesIO(jobs.seal.decrypt(sealed))) as archive:
        archive.extractall(draft, filter="tar")
    draft.rename(folder)

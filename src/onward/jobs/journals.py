"""Moves the journals of playbook nodes between a worker's spool and the store.

A job and those that resume it share one journal, which is stored under the first of them.
"""

import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa

from onward.jobs import home, store
from onward.jobs.model import Job
from onward.jobs.store import Session, Store
from onward.jobs.tables import journals
from onward.journal.runs import journal
from onward.journal.runs.history import History
from onward.journal.runs.sealed import Sealed
from onward.workflow.model import UNFINISHED, Status
from onward.workflow.problems import Conflict, Refused

CHUNK_BYTES = 1 << 20


def spool(job: int) -> Path:
    return home.spool(job, "journal")


def copy_spool(session: Session, job: int) -> None:
    """Store what the job's process has appended since the last call."""
    with suppress(FileNotFoundError), spool(job).open("rb") as file:
        first = session.find(job, store.JOURNAL_OF) or job
        file.seek(_size(session, first))
        while chunk := file.read(CHUNK_BYTES):
            row = {"job_id": first, "stop": file.tell(), "written": time.time(), "chunk": chunk}
            session.execute(journals.insert(), row)


def note_end(session: Session, job: int, status: Status) -> None:
    """A process that ran here and left no journal has given it up, so what is stored of it has a gap."""
    if status is Status.SUCCESSFUL or (home.spool(job, "out").exists() and not spool(job).exists()):
        _remove(session, session.find(job, store.JOURNAL_OF) or job)
    else:
        copy_spool(session, job)


def can_resume(jobs: Store, job: int) -> bool:
    """Return whether a failed playbook job has a journal. Refuse one that must not be used."""
    with jobs.reading() as session, tempfile.TemporaryDirectory(dir=home.folder()) as folder:
        return _restore(session, job, Path(folder, "journal")) is not None


def take_over(jobs: Store, job: Job, resumed: int) -> bool:
    """Put the journal of the job that is resumed into this job's spool. Return False if there is none."""
    with jobs.writing(job.root_id) as session:
        session.lock("journals")
        if (first := _restore(session, resumed, spool(job.id))) is None:
            return False
        session.put(first, store.LAST_RESUME, job.id)
        session.put(job.id, store.JOURNAL_OF, first)
        if spool(job.id).stat().st_size != _size(session, first):  # Its end was cut off.
            _remove(session, first)
            copy_spool(session, job.id)
        return True


def prune(session: Session) -> None:
    newest = sa.select(journals.c.job_id, sa.func.max(journals.c.written)).group_by(journals.c.job_id)
    for first, written in session.execute(newest).all():
        if journal.has_expired(written):
            _remove(session, first)


def _restore(session: Session, job: int, path: Path) -> int | None:
    """Write the job's journal to a file, up to its last whole record. Return the job that it is stored under."""
    while not (first := session.find(job, store.JOURNAL_OF)) and (earlier := session.get(job, store.ORDER).resumes):
        if _size(session, job):
            break
        job = earlier  # It ended before it could take the journal over.
    last = session.job(session.find(first := first or job, store.LAST_RESUME) or first)
    if last.status in UNFINISHED or last.status is Status.SUCCESSFUL:
        raise Conflict(f"job {last.id} {'is resuming it' if last.status in UNFINISHED else 'has finished its work'}")
    if journal.has_expired(last.finished or last.created):
        raise Refused("its journal has expired")
    if not _size(session, first):
        return None
    rows = sa.select(journals.c.stop).where(journals.c.job_id == first).order_by(journals.c.stop)
    chunk = sa.select(journals.c.chunk).where(journals.c.job_id == first, journals.c.stop == sa.bindparam("at"))
    with path.open("wb") as file:
        for stop in session.execute(rows).scalars().all():
            file.write(session.execute(chunk, {"at": stop}).scalar_one())
    try:
        with closing(Sealed.open(path, session.seal.key)) as sealed:
            if (history := History(sealed)).was_overtaken(str(job)):
                raise Conflict(f"job {history.furthest} has resumed it and got further. Relaunch job {last.root_id}")
            sealed.drop_cut_off_end()
    except Refused:
        path.unlink()
        raise
    return first


def _size(session: Session, first: int) -> int:
    return session.execute(sa.select(sa.func.max(journals.c.stop)).where(journals.c.job_id == first)).scalar() or 0


def _remove(session: Session, first: int) -> None:
    session.execute(journals.delete().where(journals.c.job_id == first))

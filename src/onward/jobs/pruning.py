"""Removes old jobs, and the copies of files that no job needs any more. The audit log stays."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from onward.jobs import audit, environment, home, journals, store
from onward.jobs.store import Session, Store
from onward.jobs.tables import jobs, snapshots, tokens
from onward.workflow.model import UNFINISHED, Kind

DAY = 86_400
EVERY_SECONDS = 3600
COPIES_KEPT_SECONDS = 7 * DAY
TREES_AT_ONCE = 50


def prune_now_and_then(jobs_store: Store) -> None:
    days, stamp = environment.keep_days(), home.folder() / "pruned"
    if not stamp.exists() or time.time() - stamp.stat().st_mtime > EVERY_SECONDS:
        stamp.touch()
        if days:
            prune_jobs(jobs_store, days)
        prune_leftovers(jobs_store)


def prune_jobs(jobs_store: Store, days: float) -> int:
    """Remove the trees that ended more than `days` ago, and return how many. A relaunch keeps the job that it
    came from, whose output its carried nodes point to.
    """
    part, later = jobs.alias(), jobs.alias()
    is_relaunched = sa.exists().where(part.c.root_id == jobs.c.id, later.c.relaunch_of == part.c.id)
    old = sa.select(jobs.c.id).where(
        jobs.c.finished < time.time() - days * DAY, jobs.c.id == jobs.c.root_id, ~is_relaunched
    )
    removed = 0
    while True:
        with jobs_store.writing() as session:
            session.lock("pruning")
            if not (roots := session.execute(old.limit(TREES_AT_ONCE)).scalars().all()):
                return removed
            tree = sa.select(jobs.c.id).where(jobs.c.root_id.in_(roots)).order_by(jobs.c.id.desc())
            # Children first, since SQLite limits the depth of a cascade and nesting has no limit.
            rows = [{"job": job} for job in session.execute(tree).scalars()]
            session.execute(jobs.delete().where(jobs.c.id == sa.bindparam("job")), rows)
        removed += len(roots)


def record(jobs_store: Store, by: str, removed: int, days: int) -> None:
    with jobs_store.writing() as session:
        audit.record(session, by, "prune", f"{removed} jobs", f"older than {days} days")


def prune_leftovers(jobs_store: Store) -> None:
    with jobs_store.writing() as session:
        session.lock("pruning")
        in_use = _in_use(session)
        session.execute(
            snapshots.delete().where(snapshots.c.used < time.time() - DAY, snapshots.c.digest.not_in(in_use))
        )
        journals.prune(session)
        session.execute(tokens.delete().where(tokens.c.expires < time.time()))
    _remove_unused([*home.folder("snapshots").glob("*/"), *home.folder("repositories").glob(f"*/{'?' * 40}*/")], in_use)


def clear_what_the_killed_left(jobs_store: Store) -> None:
    """A worker that is killed leaves output, not yet masked, of jobs that another one ends."""
    spooled = home.spooled_jobs()
    with jobs_store.reading() as session:
        unfinished = session.execute(sa.select(jobs.c.id).where(jobs.c.status.in_(sorted(UNFINISHED)))).scalars().all()
    for job in spooled.difference(unfinished):
        home.clear_spool(job)
    home.forget_the_dead()


def _in_use(session: Session) -> set[str]:
    """Return the snapshots and commits of unfinished jobs."""
    roots = [root.id for root in session.unfinished_roots() if root.kind is Kind.WORKFLOW]
    commits = {commit for root in roots for commit in session.get(root, store.COMMITS).values()}
    return commits | {session.get(root, store.TREE).snapshot or "" for root in roots}


def _remove_unused(folders: Iterable[Path], in_use: set[str]) -> None:
    for folder in folders:
        with suppress(OSError), home.locked(folder.with_name("turn")):
            if folder.name not in in_use and time.time() - folder.stat().st_mtime > COPIES_KEPT_SECONDS:
                draft = folder.with_name("draft")
                shutil.rmtree(draft, ignore_errors=True)
                shutil.rmtree(folder.rename(draft))  # Half a folder must never pass for a whole one.

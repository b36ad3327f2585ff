"""Launches schedules. The row that holds a due time moves on in the transaction that makes the job, so a time fires
once, however many servers there are and whenever one is killed.
"""

import logging
import time
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace

from onward.jobs import audit, launch
from onward.jobs.model import Job
from onward.jobs.store import Session
from onward.jobs.tables import schedules
from onward.server.site import Site
from onward.workflow import recurrence
from onward.workflow.model import Launch, Schedule
from onward.workflow.problems import Conflict, Refused, Unavailable

ON_TIME_SECONDS = 60

log = logging.getLogger(__name__)


def start(site: Site, schedule: Schedule, username: str, also: Callable[[Session, Job], None] | None = None) -> Job:
    """onward.yml is an admin's file, so a schedule needs no `ask_*` flag, like a command."""
    choice = launch.choose(site.project, schedule.workflow, None, schedule.settings, fetch=True, jobs=site.store)
    submission = launch.prepare(choice, Launch(username, answers=schedule.variables, settings=schedule.settings))
    return site.scheduler.submit(replace(submission, launch_type="scheduled" if also else "manual"), site.owner, also)


def states(site: Site, defined: dict[str, Schedule]) -> dict[str, Any]:
    """Return each schedule's row, after bringing the rows in line with onward.yml."""
    with site.store.reading() as session:
        rows = _rows(session, site)
    if {name: row.rule for name, row in rows.items()} == {name: _rule(each) for name, each in defined.items()}:
        return rows
    changed = [each for name, each in defined.items() if name not in rows or rows[name].rule != _rule(each)]
    due = {each.name: recurrence.following(each, time.time()) if each.enabled else None for each in changed}
    with site.store.writing() as session:
        session.lock("schedules")
        session.execute(schedules.delete().where(schedules.c.owner == site.owner, schedules.c.name.not_in(defined)))
        for each in changed:
            session.insert_if_absent(schedules, owner=site.owner, name=each.name, rule="")
            outdated = schedules.update().where(_this(site, each), schedules.c.rule != _rule(each))
            session.execute(outdated, {"rule": _rule(each), "due": due[each.name]})
        return _rows(session, site)


def tick(site: Site) -> None:
    defined = site.configuration().schedules
    for name, row in states(site, defined).items():
        if name in defined and row.due is not None and row.due <= time.time() and not site.stopping.is_set():
            _fire(site, defined[name], row.due)


def _fire(site: Site, schedule: Schedule, due: float) -> None:
    """However many times have passed, at most one is made up for."""
    now = time.time()
    upcoming = recurrence.following(schedule, now)

    def move_on(session: Session, job: Job | None, problem: str = "") -> None:
        outcome = {"due": upcoming, "last_due": due, "last_job": job and job.id, "last_problem": problem}
        if not session.execute(
            schedules.update().where(_this(site, schedule), schedules.c.due == due), outcome
        ).rowcount:
            raise Conflict("another server was quicker")

    try:
        recent = recurrence.following(schedule, max(due - 1, now - max(schedule.catch_up, ON_TIME_SECONDS)))
        if recent is None or recent > now:
            raise Refused(f"it was missed, since no server ran within {schedule.catch_up} seconds of its time")
        start(site, schedule, f"schedule:{schedule.name}", move_on)
    except (Conflict, Unavailable):
        return
    except OSError as error:  # It is tried again, and holds no other schedule up.
        log.warning('The schedule "%s" cannot launch just now: %s', schedule.name, error)
    except Refused as reason:
        log.warning('The schedule "%s" launched nothing: %s', schedule.name, reason)
        with site.store.writing() as session:
            move_on(session, None, str(reason))
            audit.record(session, f"schedule:{schedule.name}", "schedule.miss", schedule.workflow, str(reason))


def _rule(schedule: Schedule) -> str:
    return f"{schedule.cron or schedule.rrule} {schedule.timezone} {schedule.enabled}"


def _this(site: Site, schedule: Schedule) -> sa.ColumnElement[bool]:
    return (schedules.c.owner == site.owner) & (schedules.c.name == schedule.name)


def _rows(session: Session, site: Site) -> dict[str, Any]:
    return {row.name: row for row in session.execute(sa.select(schedules).where(schedules.c.owner == site.owner))}

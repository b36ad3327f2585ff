"""The record of who did what. An entry is written in the transaction of the deed, where that has one."""

import time

import sqlalchemy as sa
from msgspec import Struct

from onward.jobs.store import Session
from onward.jobs.tables import audit

LONGEST_TEXT = 2000


class Entry(Struct, frozen=True):
    id: int
    time: float
    username: str
    action: str
    subject: str
    job: int | None
    detail: str


def record(
    session: Session, username: str, action: str, subject: str, detail: str = "", job: int | None = None
) -> None:
    texts = {"subject": subject[:LONGEST_TEXT], "detail": detail[:LONGEST_TEXT]}
    session.execute(audit.insert(), {"time": time.time(), "username": username, "action": action, "job": job} | texts)


def newest(session: Session, limit: int, before: int | None = None, **equal: object) -> list[Entry]:
    query = sa.select(audit).filter_by(**{name: value for name, value in equal.items() if value is not None})
    if before is not None:
        query = query.where(audit.c.id < before)
    return session.all(query.order_by(audit.c.id.desc()).limit(limit), Entry)

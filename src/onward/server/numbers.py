"""Numbers for what files define by name. They survive restarts and edits, and are never given twice."""

from collections.abc import Iterable

import sqlalchemy as sa

from onward.jobs.store import Session, Store
from onward.jobs.tables import numbers


def known(session: Session, kind: str) -> dict[str, int]:
    return dict(session.execute(sa.select(numbers.c.key, numbers.c.id).filter_by(kind=kind)).all())


def of(store: Store, kind: str, keys: Iterable[str]) -> dict[str, int]:
    with store.reading() as session:
        found = known(session, kind)
    if new := [key for key in keys if key not in found]:
        with store.writing() as session:
            session.lock("numbers")
            for key in new:
                session.insert_if_absent(numbers, kind=kind, key=key)
            found = known(session, kind)
    return found

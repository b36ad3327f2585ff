"""Numbers for what files define by name. They survive restarts and edits, and are never given twice."""

import hashlib
from collections.abc import Iterable

import sqlalchemy as sa

from onward.jobs.store import Session, Store
from onward.jobs.tables import numbers

LONGEST_KEY_BYTES = 2500


def known(session: Session, kind: str) -> dict[str, int]:
    return dict(session.execute(sa.select(numbers.c.key, numbers.c.id).filter_by(kind=kind)).all())


def of(store: Store, kind: str, names: Iterable[str]) -> dict[str, int]:
    keys = {name: _key(name) for name in names}
    with store.reading() as session:
        found = known(session, kind)
    if new := [key for key in keys.values() if key not in found]:
        with store.writing() as session:
            session.lock("numbers")
            for key in new:
                session.insert_if_absent(numbers, kind=kind, key=key)
            found = known(session, kind)
    return {name: found[key] for name, key in keys.items()}


def _key(name: str) -> str:
    """A file's name may be no valid text, and a workflow's too long for an index."""
    written = name.encode(errors="backslashreplace")
    return written.decode() if len(written) <= LONGEST_KEY_BYTES else hashlib.sha256(written).hexdigest()

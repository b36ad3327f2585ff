"""The stored credentials."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import replace

from onward.jobs import audit, tables
from onward.jobs.secrets import credentials
from onward.jobs.secrets.credentials import Credential
from onward.jobs.store import Session, Store
from onward.workflow import variables
from onward.workflow.problems import Missing, Refused

_ROWS = tables.credentials


class Stored(Struct, frozen=True):
    """A credential as it may be shown."""

    id: int
    name: str
    kind: credentials.CredentialKind
    description: str
    fields: dict[str, str]
    changed: float


class Keyring:
    def __init__(self, jobs: Store | None = None) -> None:
        """Without a store, each look-up opens one."""
        self._store = jobs

    def find(self, name: str) -> Credential | None:
        with self._opened() as jobs, jobs.reading() as session:
            return _find(session, name)

    def get(self, name: str) -> Credential:
        if (credential := self.find(name)) is None:
            raise Missing(f'there is no credential "{name}". Store it with `onward credential set`')
        return credential

    def secret(self, name: str) -> str:
        if (credential := self.get(name)).kind != "secret":
            raise Refused(f'the credential "{name}" must be of the kind secret, not {credential.kind}')
        return credential.fields["value"]

    def listed(self) -> list[Stored]:
        with self._opened() as jobs, jobs.reading() as session:
            rows = session.execute(sa.select(_ROWS).order_by(_ROWS.c.name))
            return [_shown(row.id, jobs.seal.open(row.sealed, Credential), row.changed) for row in rows]

    def put(self, credential: Credential, by: str) -> Stored:
        """Add or replace a credential. A field that reads `$encrypted$` keeps its value."""
        with self._opened() as jobs, jobs.writing() as session:
            session.lock("credentials")
            old = _find(session, credential.name)
            kept = old.fields if old and old.kind == credential.kind else {}
            fields = {
                name: kept.get(name) if text == variables.MASK else text for name, text in credential.fields.items()
            }
            credential = replace(credential, fields={name: text for name, text in fields.items() if text})
            credentials.check(credential)
            write = _ROWS.update().where(_ROWS.c.name == credential.name) if old else _ROWS.insert()
            row = {"name": credential.name, "sealed": jobs.seal.close(credential), "changed": (now := time.time())}
            session.execute(write, row)
            number = session.execute(sa.select(_ROWS.c.id).filter_by(name=credential.name)).scalar_one()
            audit.record(session, by, "credential.set", credential.name, credential.kind)
            return _shown(number, credential, now)

    def remove(self, name: str, by: str) -> None:
        with self._opened() as jobs, jobs.writing() as session:
            if not session.execute(_ROWS.delete().where(_ROWS.c.name == name)).rowcount:
                raise Missing(f'there is no credential "{name}"')
            audit.record(session, by, "credential.delete", name)

    @contextmanager
    def _opened(self) -> Iterator[Store]:
        if self._store:
            yield self._store
        else:
            with closing(Store()) as jobs:
                yield jobs


def _find(session: Session, name: str) -> Credential | None:
    sealed = session.execute(sa.select(_ROWS.c.sealed).where(_ROWS.c.name == name)).scalar()
    return None if sealed is None else session.seal.open(sealed, Credential)


def _shown(number: int, credential: Credential, changed: float) -> Stored:
    fields = {
        name: value if name in credentials.PUBLIC_FIELDS else variables.MASK
        for name, value in credential.fields.items()
    }
    return Stored(number, credential.name, credential.kind, credential.description, fields, changed)

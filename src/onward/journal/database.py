"""The controller's ledger of owed handlers, kept in PostgreSQL so that any worker can pay what another left.

It behaves as `onward.agent.ledger.Ledger` does on a folder: a row stands for a file, and an advisory lock for the
lock file of a run.
"""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg

from onward import postgresql
from onward.agent.ledger import Operation, Record, parse
from onward.workflow.problems import Unavailable

PATIENCE_SECONDS = 20
RELOCK_SECONDS = 1
AFTER_RESTART_SECONDS = 5
"""A restart of PostgreSQL drops every lock. For this long, the debts from before it count as those of live runs."""

type Connection = psycopg.Connection[Any]

# The first migration of the job store makes the same table, under the same lock.
_TABLE = "CREATE TABLE IF NOT EXISTS debts (book text, name text, record text NOT NULL, PRIMARY KEY (book, name))"
_STATEMENTS = {
    "create": "INSERT INTO debts VALUES (%(book)s, %(name)s, %(given)s) "
    "ON CONFLICT (book, name) DO UPDATE SET record = excluded.record",
    "amend": "UPDATE debts SET record = record || %(given)s WHERE book = %(book)s AND name = %(name)s",
    # It finds the new name too, in case it is repeated after its commit went unanswered.
    "rename": "UPDATE debts SET name = %(given)s WHERE book = %(book)s AND name IN (%(name)s, %(given)s)",
    "remove": "DELETE FROM debts WHERE book = %(book)s AND name = %(name)s",
}


class DatabaseLedger:
    def __init__(self, book: str, run: str, durable: bool = True) -> None:
        self._book, self._run, self._durable = book, run, durable
        self._connection: Connection | None = None
        self._turn = threading.Lock()
        self._closed = threading.Event()
        self._relocker: threading.Thread | None = None

    def read(self) -> list[Record]:
        return self._perform(self._read)

    def apply(self, operations: list[Operation]) -> list[str | None]:
        if self._durable and self._relocker is None and any(kind in ("create", "rename") for kind, *_ in operations):
            self._relocker = threading.Thread(target=self._keep_locked, daemon=True)
            self._relocker.start()
        try:
            return (
                self._perform(lambda connection: [self._apply(connection, *each) for each in operations])
                if operations
                else []
            )
        except Unavailable as reason:
            return [str(reason)] * len(operations)

    def close(self) -> None:
        self._closed.set()
        with self._turn:
            if self._connection:
                self._connection.close()

    def _read(self, connection: Connection) -> list[Record]:
        rows = connection.execute(
            "SELECT name, record FROM debts WHERE book = %s ORDER BY name", [self._book]
        ).fetchall()
        [(up_since, now)] = connection.execute(
            "SELECT extract(epoch FROM pg_postmaster_start_time())::float, extract(epoch FROM now())::float"
        )
        runs = {name.partition(".")[0] for name, _ in rows} - {self._run}
        live = {run for run in runs if not self._is_unlocked(connection, run)}
        entries = []
        for name, text in rows:
            (record, is_whole), run = parse(text.encode()), name.partition(".")[0]
            may_relock = run in runs and record.get("time", 0) < up_since > now - AFTER_RESTART_SECONDS
            entries.append({"name": name, "record": record, "whole": is_whole, "live": run in live or may_relock})
        return entries

    def _is_unlocked(self, connection: Connection, run: str) -> bool:
        """Readers share the lock, so that one does not take another for the run."""
        [(got_it,)] = connection.execute("SELECT pg_try_advisory_xact_lock_shared(%s)", [self._key(run)])
        return bool(got_it)

    def _apply(self, connection: Connection, kind: str, name: str, given: Any = None) -> str | None:
        values = {"book": self._book, "name": name, "given": given if kind == "rename" else f"{json.dumps(given)}\n"}
        return None if connection.execute(_STATEMENTS[kind], values).rowcount else "gone"

    def _key(self, run: str) -> int:
        return postgresql.lock_key(f"{self._book} {run}")

    def _keep_locked(self) -> None:
        while not self._closed.wait(RELOCK_SECONDS):
            with suppress(psycopg.Error):
                self._attempt(lambda connection: self._closed.is_set() or connection.execute("SELECT 1"))

    def _perform[T](self, work: Callable[[Connection], T]) -> T:
        """Wait out a short outage, but only of a database that this run has reached before."""
        deadline = time.monotonic() + PATIENCE_SECONDS * (self._durable and self._connection is not None)
        while True:
            try:
                return self._attempt(work)
            except psycopg.errors.UndefinedTable:
                self._attempt(_make_table)
                return self._attempt(work)
            except psycopg.Error as error:
                if not isinstance(error, psycopg.OperationalError) or time.monotonic() >= deadline:
                    raise Unavailable(f"cannot use the ledger in the database of ONWARD_DATABASE: {error}") from None
                time.sleep(0.25)

    def _attempt[T](self, work: Callable[[Connection], T]) -> T:
        with self._turn:
            if self._connection is None or (self._connection.closed and not self._closed.is_set()):
                self._connection = postgresql.connect()
                self._connection.autocommit = True
                if self._durable:
                    self._connection.execute("SELECT pg_advisory_lock(%s)", [self._key(self._run)])
            with self._connection.transaction():
                return work(self._connection)


def _make_table(connection: Connection) -> None:
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [postgresql.lock_key("schema")])
    connection.execute(_TABLE)

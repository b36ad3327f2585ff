"""Opens the database and brings its schema up to date."""

import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from onward.home import database_url
from onward.jobs import home, tables
from onward.workflow.problems import Refused

BUSY_SECONDS = 120
WAL_BYTES_KEPT = 16 << 20
OLDEST_SQLITE = (3, 32)  # Enterprise Linux 9 has 3.34, so no statement may use RETURNING, which came in 3.35.
POOL = {"pool_size": 5, "max_overflow": 15}


def is_shared() -> bool:
    return database_url() is not None


def describe() -> str:
    """The URL may hold a password."""
    return "the database of ONWARD_DATABASE" if is_shared() else f"the database in {home.folder()}"


def read_only() -> dict[str, Any]:
    """Return the options of a transaction that only reads, and sees one state throughout."""
    return {"isolation_level": "REPEATABLE READ"} if is_shared() else {"read_only": True}


def connect() -> sa.Engine:
    return _postgresql() if is_shared() else _sqlite()


def lock(connection: sa.Connection, name: str) -> None:
    from onward.postgresql import lock_key

    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.literal(lock_key(name), sa.BigInteger))))


def insert(connection: sa.Connection, table: sa.Table) -> Any:
    """Return an INSERT that can say what happens on a conflict."""
    return getattr(sa.dialects, connection.dialect.name).insert(table)


def _postgresql() -> sa.Engine:
    from onward import postgresql
    from onward.jobs.workers import queue

    engine = sa.create_engine(
        "postgresql+psycopg://", creator=postgresql.connect, pool_pre_ping=True, hide_parameters=True, **POOL
    )
    with engine.begin() as connection:
        if _revision(connection) == tables.REVISION:
            return engine
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        lock(connection, "schema")
        upgrade(connection)
        queue.install(connection)
    return engine


def _sqlite() -> sa.Engine:
    """Return an engine whose transactions take the write lock at once, unless opened with `read_only`."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        raise Refused(f"this Python has SQLite {sqlite3.sqlite_version}, and jobs need {needed} or ONWARD_DATABASE")
    path = home.folder() / "onward.db"
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
        hide_parameters=True,
        **POOL,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # FULL, since a node that ended must not run again after a power cut.
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA journal_size_limit = {WAL_BYTES_KEPT}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        connection.exec_driver_sql(
            "BEGIN" if connection.get_execution_options().get("read_only") else "BEGIN IMMEDIATE"
        )

    with home.locked(home.folder() / "database.lock"):
        if not path.exists():
            path.touch(mode=0o600)
        with engine.execution_options(read_only=True).begin() as connection:
            outdated = _revision(connection) != tables.REVISION
        if outdated:
            with engine.begin() as connection:
                upgrade(connection)
    return engine


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision


def upgrade(connection: sa.Connection) -> None:
    from alembic import command, config, util  # Slow to import, and rarely needed.

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        command.upgrade(settings, "head")
    except util.CommandError:
        raise Refused(f"a newer Onward wrote {describe()}. Upgrade Onward") from None

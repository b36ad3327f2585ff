"""Opens the database and brings its schema up to date."""

import os
import sqlite3
from pathlib import Path

import sqlalchemy as sa

from onward.jobs import home, tables
from onward.workflow.problems import Refused

BUSY_SECONDS = 120


def connect() -> sa.Engine:
    """Return an engine whose transactions take the write lock at once, unless opened with `read_only`."""
    if os.environ.get("ONWARD_DATABASE"):
        raise Refused("ONWARD_DATABASE is set, but this version keeps jobs only in SQLite, in ONWARD_HOME")
    path = home.folder() / "onward.db"
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)), connect_args={"timeout": BUSY_SECONDS, "isolation_level": None}
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # FULL, since a node that ended must not run again after a power cut.
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")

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
        raise Refused(f"a newer Onward wrote the database in {home.folder()}. Upgrade Onward") from None

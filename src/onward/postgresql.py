"""How to reach PostgreSQL. This needs no SQLAlchemy, so a plain playbook run can afford it."""

import hashlib
from typing import Any

import psycopg

from onward.home import database_url
from onward.workflow.problems import Refused

# A process that is cut off must notice before its leases end.
DEFAULTS = {"connect_timeout": 3, "tcp_user_timeout": 8000, "keepalives_idle": 5, "keepalives_interval": 2}
# From a database in SQL_ASCII, which initdb makes under the C locale, text would otherwise come as bytes.
ENCODING = {"client_encoding": "utf8"}
# A frozen process must not keep a tree of jobs locked, nor a dead machine its locks.
SESSION = """
    SET idle_in_transaction_session_timeout = '8s';
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3
"""


def options() -> dict[str, Any]:
    url = database_url() or ""
    if not url.startswith(("postgresql://", "postgres://")):
        raise Refused("ONWARD_DATABASE must start with postgresql://. Leave it unset for SQLite")
    try:
        return DEFAULTS | psycopg.conninfo.conninfo_to_dict(url) | ENCODING
    except psycopg.Error:
        raise Refused("cannot read the URL in ONWARD_DATABASE") from None  # Its message could quote the password.


def connect() -> psycopg.Connection[Any]:
    connection = psycopg.connect(**options())
    connection.execute(SESSION)
    connection.commit()
    return connection


def lock_key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8], signed=True)

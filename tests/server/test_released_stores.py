"""What a release has stored opens whole, and its jobs go on.

Each folder of `released/` holds a project, and for each database a dump and the replies that the release gave from it.
Its key, tokens and passwords are for this test alone. A release adds a folder, and never changes one.
"""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from procrastinate.schema import SchemaManager

from onward.jobs import home
from tests.server.support import PASSWORD
from tests.workflow.support import statuses

RELEASES = sorted(Path(__file__).with_name("released").iterdir())
WRITTEN_IN = "/srv/project"


def restore(server, release):
    """The dump is moved to the test's project folder, and otherwise loaded as it is."""
    kind, project = "postgresql" if server.database else "sqlite", server.project.folder
    shutil.copytree(release / "project", project, dirs_exist_ok=True)
    shutil.copy(release / "test.key", key := server.folder / "secret.key")
    key.chmod(0o600)
    dump = (release / f"{kind}.sql").read_text().replace(WRITTEN_IN, str(project))
    if server.database:
        # The dump leaves out Procrastinate's tables, which held no rows. Any other schema needs a migration.
        queue = SchemaManager.get_schema()
        assert hashlib.sha256(queue.encode()).hexdigest() == (release / "procrastinate.sha256").read_text().strip()
        with psycopg.connect(server.database) as connection:
            connection.execute(queue)
            connection.execute(dump)
    else:
        server.home.mkdir()
        with closing(sqlite3.connect(server.home / "onward.db")) as connection:
            connection.executescript(dump.replace(home.server_of(WRITTEN_IN), home.server_of(str(project))))
    return json.loads((release / f"{kind}.json").read_text())


def as_far_as(recorded, reply):
    """Leave out the keys that have been added since."""
    if isinstance(recorded, dict):
        return {key: as_far_as(value, reply[key]) for key, value in recorded.items()}
    if isinstance(recorded, list):
        return [as_far_as(*each) for each in zip(recorded, reply, strict=True)]
    return reply


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_store_opens_whole_and_goes_on(new_server, release):
    server = new_server(ONWARD_KEEP_DAYS=0, WINDOW="open")
    recorded = restore(server, release)
    admin = server.start(token=recorded["tokens"]["admin"]).admin
    for path, reply in recorded["replies"].items():
        assert as_far_as(reply, admin.read(path)) == reply, path
    events = [list(each) for each in admin.events(f"jobs/{recorded['failed']}/events") if each[0] == "node"]
    assert as_far_as(recorded["events"], events) == recorded["events"]

    server.client(recorded["tokens"]["leo"]).ask("POST", f"approvals/{admin.waiting(recorded['waiting'])}/approve")
    assert set(statuses(admin.ended(recorded["waiting"])).values()) == {"successful"}
    again = server.client(auth=("ana", PASSWORD)).ask("POST", f"jobs/{recorded['failed']}/relaunch", {})["job"]["id"]
    assert statuses(admin.ended(again)) == {"build": "carried", "sign-off": "carried", "deploy": "successful"}
    deployed = [admin.read(f"jobs/{job}/artifacts")["deployed"] for job in (recorded["waiting"], again)]
    assert deployed == ["café-2.0.tar", "café-1.0.tar"]

"""The database, its key, and runs that are recorded without it."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.dialects import postgresql

from onward.jobs import database, home, plain, tables
from tests.workflow.support import node, workflow


def test_the_migrations_build_the_declared_schema(project):
    engine = database.connect()
    with engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert (context.get_current_revision(), compare_metadata(context, tables.metadata)) == (tables.REVISION, [])
    engine.dispose()


@pytest.mark.parametrize("table", tables.metadata.sorted_tables, ids=str)
def test_the_schema_compiles_for_postgresql(table):
    assert f"CREATE TABLE {table.name}" in str(sa.schema.CreateTable(table).compile(dialect=postgresql.dialect()))


def test_commands_that_start_together_share_a_new_store(project):
    project.define(workflow("w'; DROP TABLE jobs; --", node("a")))
    running = [project.start("workflow", "run", "main.yml", "--json") for _ in range(3)]
    assert len({project.result(each)["id"] for each in running}) == 3


def test_a_store_that_cannot_be_used_is_refused_with_the_reason(project, tmp_path):
    project.define(workflow("w", node("a", gives={"x": 1})))
    project.run("w")
    key, path = tmp_path / "home/secret.key", tmp_path / "home/onward.db"
    key.chmod(0o644)
    assert "chmod 600" in project.refusal("jobs")
    key.rename(tmp_path / "kept").chmod(0o600)
    assert "is not the key" in project.refusal("jobs", 1)
    (tmp_path / "kept").replace(key)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Onward" in project.refusal("jobs")
    path.write_text("not a database" * 100)
    assert "cannot use the database" in project.refusal("jobs")


@pytest.mark.parametrize(("ending", "status"), [("0", "successful"), ("2", "failed"), ("os._exit(0)", "error")])
def test_a_plain_run_becomes_a_job_without_importing_the_store(project, ending, status):
    script = f"""
import os, sys
from onward.jobs import plain
plain.record(["-i", "hosts.yml", "-e", "@vars.yml", "site.yml"], lambda owner: print("PLAY RECAP") or {ending})
assert not {{"sqlalchemy", "alembic", "cryptography"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert [(job["name"], job["status"]) for job in project.json("jobs")] == [("site.yml", status)]
    assert project.text("logs", 1) == "PLAY RECAP\n"


def test_onward_playbook_is_a_job_unless_it_runs_nothing(project):
    project.text("playbook", "step.yml", "--syntax-check")
    shown = project.text("playbook", "step.yml", "-e", "step=a")
    assert [(job["name"], job["type"], job["status"]) for job in project.json("jobs")] == [
        ("step.yml", "job", "successful")
    ]
    assert shown in project.text("logs", 1)


def test_plain_runs_keep_a_bounded_spool(project, monkeypatch, capsys):
    for name, small in {"RUNS_KEPT": 8, "HEAD_BYTES": 10, "TAIL_BYTES": 6}.items():
        monkeypatch.setattr(plain, name, small)
    for number in range(30):
        plain.record([f"{number}.yml"], lambda owner: print("PLAY [all]" + "x" * 1000 + "RECAP") or 0)
    jobs = project.json("jobs")
    assert (len(jobs) <= 8, jobs[0]["name"]) == (True, "29.yml")
    assert project.text("logs", jobs[0]["id"]) == "PLAY [all]\n[1,000 bytes of output were not kept]\nRECAP\n"


def test_the_jobs_of_two_databases_never_share_a_spool_file(project, monkeypatch):
    files = set()
    for url in "", "postgresql:///one", "postgresql:///two":
        monkeypatch.setenv("ONWARD_DATABASE", url)
        files.add(home.spool(1, "result"))
    assert len(files) == 3

"""Several workers, and what happens when one of them or the database goes away."""

import signal
import time
from contextlib import closing

import psutil
import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from onward.jobs import tables
from tests.server.support import Server
from tests.server.test_running import NOTIFYING, once_at
from tests.support import is_running, wait_until
from tests.system.server.cluster import Cluster
from tests.workflow.support import Project, approval, node, statuses, workflow


def worker_of(server, job):
    [pid] = [each["pid"] for each in server.admin.read("workers")["workers"] if job in each["jobs"]]
    return psutil.Process(pid)


@pytest.mark.parametrize(("number", "variables"), [(signal.SIGKILL, {}), (signal.SIGSTOP, {"ONWARD_LEASE_SECONDS": 4})])
def test_a_lost_workers_job_ends_in_error_and_nothing_runs_twice(new_server, number, variables):
    server = new_server(**variables).start(workers=2)
    server.project.define(
        workflow(
            "w", node("a", success=["b"]), node("b", success=["never"], failure=["mend"]), node("never"), node("mend")
        )
    )
    server.scratch.write("hold-b")
    job = server.admin.launch("w")
    task = server.scratch.held("b")
    (victim := worker_of(server, server.admin.node(job, "b")["job"])).send_signal(number)
    wait_until(lambda: server.admin.node(job, "b")["status"] == "error", seconds=30)
    assert not is_running(task)
    expected = {"a": "successful", "b": "error", "never": "do_not_run", "mend": "successful"}
    assert statuses(server.admin.ended(job)) == expected
    if number == signal.SIGSTOP:  # Once thawed, it changes nothing of that job, and works again.
        victim.resume()
        next(each for each in server.workers if each.pid != victim.pid).kill()
        server.scratch.remove("hold-b")
        assert (server.scratch.trace(), server.admin.run("w")["status"]) == (["a", "b", "mend"], "successful")
        assert statuses(server.admin.ended(job)) == expected
    else:
        assert server.scratch.trace() == ["a", "b", "mend"]


def test_a_restart_of_postgresql_loses_no_job_no_result_and_no_approval(tmp_path):
    with closing(Cluster()) as cluster, closing(Server(tmp_path, cluster.new_database())) as server:
        ends, lasts = node("ends", gives={"x": 1}, success=["next"]), node("lasts")
        server.project.define(
            workflow("w", ends, lasts, approval("gate", success=["last"]), node("next", sees=["x"]), node("last"))
        )
        server.scratch.write("hold-ends"), server.scratch.write("hold-lasts")
        waiting = server.start(workers=2).admin.waiting(job := server.admin.launch("w"))
        ending, _ = server.scratch.held("ends"), server.scratch.held("lasts")
        cluster.stop()
        server.scratch.remove("hold-ends")
        wait_until(lambda: not is_running(ending))
        assert (server.admin.get("/health").status_code, server.admin.get("jobs").status_code) == (503, 503)
        time.sleep(3)  # The outage itself.
        cluster.start()
        wait_until(lambda: server.admin.node(job, "next")["status"] == "successful")
        server.admin.ask("POST", f"approvals/{waiting}/approve")
        server.scratch.remove("hold-lasts")
        assert set(statuses(server.admin.ended(job)).values()) == {"successful"}
        assert (sorted(server.scratch.trace()), server.scratch.saw("next")) == (
            ["ends", "last", "lasts", "next"],
            {"x": 1},
        )


def test_a_debt_that_one_worker_left_is_paid_by_another(new_server):
    server = new_server().start(workers=0)
    server.add_worker("--queue", "one"), server.add_worker("--queue", "two")
    server.project.write("site.yml", NOTIFYING)
    server.project.write("hosts", "localhost ansible_connection=local")
    server.project.define(
        *(workflow(name, node("a", "site.yml", queue=name, inventory="hosts")) for name in ("one", "two"))
    )
    server.scratch.write("fail")
    assert (server.admin.run("one")["status"], server.scratch.trace()) == ("failed", [])
    assert [each["handler"] for each in server.project.json("handlers", "list")] == ["Reload"]
    server.workers[0].kill()
    server.scratch.remove("fail")
    server.project.write("README", "A change, so that the files lie in another folder of the worker.")
    assert (server.admin.run("two")["status"], server.scratch.trace()) == ("successful", ["reload"])
    assert server.admin.read("handlers") == []


def test_a_job_waits_for_its_queue_and_runs_the_files_of_its_launch(new_server):
    server = new_server().start()
    server.project.define(workflow("w", node("near", success=["far"]), node("far", queue="dmz")))
    job = server.admin.launch("w")
    wait_until(lambda: server.admin.read("workers")["queues"] == [{"name": "dmz", "waiting": 1, "served": False}])
    server.project.write("step.yml", "broken: [")
    with psycopg.connect(server.database) as connection:
        connection.execute("DELETE FROM procrastinate_jobs")  # As if a worker had fetched the hint and died.
    server.add_worker("--queue", "dmz")
    assert (server.admin.ended(job)["status"], server.scratch.trace()) == ("successful", ["near", "far"])


def test_workers_share_a_wide_workflow_and_run_each_node_once(new_server):
    server = new_server().start(workers=2)
    names = [f"n{number}" for number in range(24)]
    wide = [node(name, gives={name: 1}, success=["join"]) for name in names]
    server.project.define(workflow("w", *wide, node("join", sees=names, all_parents_must_converge=True)))
    assert server.project.run("w")["status"] == "successful"
    assert (sorted(server.scratch.trace()), server.scratch.saw("join")) == (
        sorted([*names, "join"]),
        dict.fromkeys(names, 1),
    )
    assert all(list((server.folder / f"worker-{number}/snapshots").glob("*/step.yml")) for number in (0, 1))


SHOWS_PROJECT = """
- hosts: all
  gather_facts: false
  roles: [shown]
"""
SHOWN = """
- set_stats:
    data: "{{{{ {{step: ['{edition}', 0 | edition, inventory_hostname, ansible_forks, 0 | fork_server]}} }}}}"
"""
FILTERS = """
import psutil

class FilterModule:
    def filters(self):
        loaded = [each.pid for each in psutil.Process().parents() if "onward.jobs.processes.server" in each.cmdline()]
        return {{"edition": lambda _: "{edition}", "fork_server": lambda _: loaded[-1]}}
"""


def test_a_loaded_engine_runs_each_edit_of_the_project_and_a_new_configuration_gets_its_own(new_server):
    server = new_server().start()
    project, fork_servers = server.project, []
    project.write("onward.yml", {"repositories": {"code": {"url": "origin"}}})
    project.write("shows.yml", SHOWS_PROJECT)
    project.commit({"shows.yml": SHOWS_PROJECT})
    project.define(workflow("w", node("own", "shows.yml"), node("pulled", "shows.yml", playbook_repository="code")))
    for edition, forks in ("one", 7), ("two", 7), ("three", 8):
        paths = "inventory = parts/hosts\nroles_path = parts/roles\nfilter_plugins = parts/filters"
        project.write("ansible.cfg", f"[defaults]\nforks = {forks}\n{paths}")
        project.write("parts/hosts", f"{edition} ansible_connection=local")
        project.write("parts/roles/shown/tasks/main.yml", SHOWN.format(edition=edition))
        project.write("parts/filters/edition.py", FILTERS.format(edition=edition))
        seen = server.admin.read(f"jobs/{server.admin.run('w')['id']}/artifacts")
        assert seen["own"][:4] == seen["pulled"][:4] == [edition, edition, edition, forks]
        fork_servers.append({seen["own"][4], seen["pulled"][4]})
    assert fork_servers[0] == fork_servers[1]
    assert not fork_servers[1] & fork_servers[2]


def test_two_servers_fire_a_schedule_once(new_server):
    server = new_server().start(workers=0)
    assert "Onward serves" in server.project.start("serve", "--port", 0).stdout.readline()
    server.project.define(workflow("w", approval("gate")))
    for name, delay in ("first", 2), ("second", 4):
        server.admin.ask("PUT", f"schedules/{name}", {"workflow": "w", "rrule": once_at(time.time() + delay)})
    wait_until(lambda: all(each["last_job"] for each in server.admin.read("schedules")))
    assert sorted(job["username"] for job in server.admin.read("jobs")["jobs"]) == ["schedule:first", "schedule:second"]


def test_a_worker_with_another_key_does_not_start(server, tmp_path):
    server.project.environment["ONWARD_KEY_FILE"], ours = (
        str(tmp_path / "key"),
        server.project.environment["ONWARD_KEY_FILE"],
    )
    try:
        assert "is not the key" in server.project.finish(server.project.start("worker"), expect=1)[1]
    finally:
        server.project.environment["ONWARD_KEY_FILE"] = ours


def assert_declared_schema(server):
    engine = sa.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(server.database))
    with engine.connect() as connection:
        options = {"include_name": lambda name, *_: not (name or "").startswith("procrastinate")}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), tables.metadata) == []
        key = sa.inspect(connection).get_pk_constraint("debts")["constrained_columns"]  # Alembic compares no keys.
        assert key == tables.debts.primary_key.columns.keys()
    engine.dispose()


def test_the_migrations_build_the_declared_schema(server):
    assert_declared_schema(server)


def test_a_database_in_sql_ascii_works(tmp_path):
    with closing(Cluster(encoding="SQL_ASCII")) as cluster, closing(Server(tmp_path, cluster.new_database())) as server:
        server.project.typing("größe", "credential", "set", "café", "secret", "value")
        assert [each["name"] for each in server.project.json("credential", "list")] == ["café"]


def test_a_plain_run_may_be_the_first_to_use_a_database(new_server):
    server = new_server()
    server.project.write("site.yml", NOTIFYING)
    server.scratch.write("fail")
    server.project.text("playbook", "site.yml", expect=2)
    assert [each["handler"] for each in server.start(workers=0).admin.read("handlers")] == ["Reload"]
    assert_declared_schema(server)


def test_debts_from_before_the_move_to_postgresql_are_not_passed_over_in_silence(new_server):
    server = new_server()
    server.project.write("site.yml", NOTIFYING)
    server.scratch.write("fail")
    before = Project(
        server.project.folder, server.project.started, server.project.environment | {"ONWARD_DATABASE": ""}
    )
    before.text("playbook", "site.yml", expect=2)
    assert "1 owed handler" in server.start(workers=0).log

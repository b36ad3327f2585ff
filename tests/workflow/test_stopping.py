"""Cancels, signals and killed processes."""

import signal
import sqlite3
from contextlib import closing

import psutil
import pytest

from onward.jobs import home
from tests.support import wait_until
from tests.workflow.support import approval, child, node, statuses, workflow


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def held(project):
    """A run whose first node has ended and whose second is in the middle of a task."""
    project.define(
        workflow("w", node("a", gives={"x": 1}, success=["b"]), node("b", always=["c"]), node("c", sees=["x"]))
    )
    project.write("hold-b")
    running = project.start("workflow", "run", "w", "--json")
    project.held("b")
    return running


def test_cancel_stops_nested_jobs_and_approvals_and_starts_nothing(project):
    nest = node("nest", "inner", always=["after"]) | {"extra_data": {}}
    project.define(
        workflow("w", nest, approval("gate", failure=["after"]), node("after")), workflow("inner", node("slow"))
    )
    project.write("hold-slow")
    running = project.start("workflow", "run", "w", "--json")
    task = psutil.Process(project.held("slow"))
    assert "has not ended" in project.refusal("relaunch", 1)
    assert project.json("cancel", 1)["status"] == "canceled"
    assert statuses(project.result(running, expect=2)) == {
        "nest": "canceled",
        "gate": "canceled",
        "after": "do_not_run",
    }
    assert wait_until(lambda: is_gone(task), 5)
    assert "already ended" in project.refusal("cancel", 1)


def test_canceling_one_node_leaves_the_other_branches_running(project):
    project.define(
        workflow(
            "w", node("a", max_retries=2, always=["never"]), approval("gate", success=["b"]), node("b"), node("never")
        )
    )
    project.write("hold-a")
    running = project.start("workflow", "run", "w", "--json")
    project.held("a")
    project.json("cancel", child(project.json("jobs", 1), "a")["job"])
    project.json("approve", 1)
    job = project.result(running, expect=2)
    assert (job["status"], project.trace()) == ("canceled", ["a", "b"])


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, "canceled"), (signal.SIGKILL, "error")])
def test_a_stopped_command_leaves_an_ended_job_that_goes_on_where_it_was(project, held, number, status):
    descendants = psutil.Process(held.pid).children(recursive=True)
    held.send_signal(number)
    held.wait(30)
    assert wait_until(lambda: all(map(is_gone, descendants)), 5)
    job = project.json("jobs", 1)
    assert (job["status"], statuses(job)) == (status, {"a": "successful", "b": status, "c": "do_not_run"})
    assert "PLAY" in project.text("logs", child(job, "b")["job"])
    project.remove("hold-b")
    project.json("relaunch", 1)
    assert (project.trace(), project.saw("c")) == (["a", "b", "b", "c"], {"x": 1})


def test_a_playbook_that_ended_just_before_the_kill_is_not_run_again(project, held):
    [server] = psutil.Process(held.pid).children()
    held.send_signal(signal.SIGSTOP)
    project.remove("hold-b")
    wait_until(lambda: not server.children())
    held.kill()
    held.wait(30)
    assert statuses(project.json("relaunch", 1)) == {"a": "carried", "b": "carried", "c": "successful"}


@pytest.mark.parametrize("victim", ["server", "job"])
def test_a_lost_process_ends_its_node_in_error_and_the_links_fire(project, held, victim):
    [server] = psutil.Process(held.pid).children()
    [job] = server.children()
    (server if victim == "server" else job).kill()
    assert statuses(project.result(held)) == {"a": "successful", "b": "error", "c": "successful"}
    assert is_gone(job)


def test_a_result_that_a_power_cut_left_empty_reads_as_lost(project, held, tmp_path):
    held.kill(), held.wait(30)
    wait_until(lambda: not home.is_alive(home.process_of(3)))
    (tmp_path / "home/spool/3.result").write_bytes(b"")
    (tmp_path / "home/spool/2.out").write_text("Left between the end of a job and the clearing of its spool.")
    assert statuses(project.json("jobs", 1)) == {"a": "successful", "b": "error", "c": "do_not_run"}
    assert [*(tmp_path / "home/spool").iterdir(), *(tmp_path / "home/owners").iterdir()] == []


def test_a_result_that_cannot_be_stored_ends_its_job_and_is_not_retried(project, tmp_path):
    project.define(workflow("w", node("a", max_retries=1, gives={"x": 1})))
    project.text("jobs")
    with closing(sqlite3.connect(tmp_path / "home/onward.db")) as connection:
        refusal = "WHEN new.name = 'artifacts' BEGIN SELECT raise(ABORT, 'no'); END"
        connection.execute(f"CREATE TRIGGER refuse BEFORE INSERT ON parts {refusal}")
    assert (statuses(project.run("w", expect=2)), project.trace()) == ({"a": "error"}, ["a"])


@pytest.mark.parametrize("is_patient", [True, False])
def test_ctrl_c_is_not_lost_while_the_store_is_away(project, held, tmp_path, is_patient):
    with closing(sqlite3.connect(tmp_path / "home/onward.db", timeout=30)) as connection:
        connection.execute("ALTER TABLE audit RENAME TO away")
        held.send_signal(signal.SIGINT)
        project.until(held, "canceled once the store is back")
        if not is_patient:
            held.send_signal(signal.SIGINT)
            project.finish(held, expect=130)
        connection.execute("ALTER TABLE away RENAME TO audit")
    held.wait(30)
    assert project.json("jobs", 1)["status"] == ("canceled" if is_patient else "error")

"""Cancels, signals and killed processes."""

import signal

import psutil
import pytest

from tests.workflow.support import approval, child, eventually, node, statuses, workflow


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
    assert eventually(lambda: is_gone(task), 5)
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
    assert eventually(lambda: all(map(is_gone, descendants)), 5)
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
    eventually(lambda: not server.children())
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

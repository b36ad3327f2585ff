"""Approvals, from another command and on the terminal."""

import os
import pty
import re

from tests.workflow.support import approval, child, node, statuses, survey, workflow


def test_approving_and_denying_side_by_side(project):
    project.define(
        workflow(
            "w",
            node("first", gives={"quote": 42}, success=["yes"]),
            approval("yes", success=["go"], context_template="It costs {{ quote }}."),
            approval("no", success=["never"], failure=["undo"]),
            *(node("go", sees=["quote"]), node("never"), node("undo")),
        )
    )
    running = project.launch("workflow", "run", "w", until="It costs 42.")
    waiting = project.json("jobs", 1)
    assert (waiting["status"], statuses(waiting)["yes"]) == ("running", "pending")
    assert "waiting for approval" in project.text("jobs")
    assert "--node" in project.refusal("approve", 1)
    project.json("deny", 1, "--node", "no", "--comment", "not today")
    assert "already decided" in project.refusal("approve", 1, "--node", "no")
    project.json("approve", 1)
    job = project.result(running)
    assert list(statuses(job).values()) == [
        "successful",
        "successful",
        "failed",
        "successful",
        "do_not_run",
        "successful",
    ]
    assert project.saw("go") == {"quote": 42}
    [answer] = project.json("jobs", child(job, "no")["job"])["answers"]
    assert (answer["user"], answer["approved"], answer["comment"]) == ("ana", False, "not today")


def test_a_quorum_counts_distinct_users_in_a_nested_workflow_too(project):
    project.define(workflow("w", node("nest", "inner")), workflow("inner", approval("gate", required_approvals=2)))
    running = project.launch("workflow", "run", "w", until="waiting for approval")
    assert project.json("approve", 1)["status"] == "running"
    assert "already answered" in project.refusal("deny", 1)
    project.json("approve", 1, user="ben")
    assert project.result(running)["status"] == "successful"


def test_time_outs_and_templates_that_misbehave(project):
    templates = [
        "{{ nothing }}",
        "{{ ''.__class__.__mro__ }}",
        "{{ 'x' * 10**10 }}",
        "{{ 'x' * 70000 }}",
        "{{ 9 ** (9 ** 10) }}",
    ]
    gates = [
        approval(f"t{n}", timeout=1, on_timeout="approve", context_template=each) for n, each in enumerate(templates)
    ]
    project.define(workflow("w", approval("denies", timeout="1"), *gates))
    job = project.run("w", expect=2)
    assert list(statuses(job).values()) == ["failed"] + ["successful"] * 5
    approvals = [each for each in project.json("jobs", "--all") if each["type"] == "workflow_approval"]
    assert [(each["timed_out"], each["context"]) for each in approvals] == [(True, "")] * 6


def test_a_terminal_asks_and_shows_live_timers(project, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    questions = survey({"variable": "count", "type": "integer", "max": 5}, {"variable": "word", "type": "password"})
    project.define(workflow("w", approval("gate", success=["go"]), node("go", sees=["count", "word"]), **questions))
    ours, theirs = pty.openpty()
    running = project.start("workflow", "run", "w", stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    os.close(theirs)
    screen = ""
    for prompt, reply in [
        *[("Count: ", "9\n"), ("at most 5", "3\n"), ("Word: ", "sesame\n")],
        *[(r"waiting for approval\S* +\S*1\.\ds", "y\n"), ("Workflow job 1: successful", "")],
    ]:
        while not re.search(prompt, screen):
            screen += os.read(ours, 65536).decode(errors="replace")
        os.write(ours, reply.encode())
    assert running.wait(30) == 0
    os.close(ours)
    assert (project.saw("go"), "sesame" in screen) == ({"count": 3, "word": "sesame"}, False)

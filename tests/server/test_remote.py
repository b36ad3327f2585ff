"""Nodes on a runner: a second Onward, and a mock of AWX."""

import re
import signal

import pytest

from tests.server.mock_awx import PREFIX, TOKEN, MockAwx
from tests.server.support import listening
from tests.support import wait_until
from tests.workflow.support import child, node, statuses, survey, workflow

RUNNING = {"status": "running", "event_processing_finished": False}


@pytest.fixture
def far():
    with listening(mock := MockAwx()) as mock.url:
        yield mock


def launch(server, far, target="Far", **settings):
    server.credential("far", "awx", token=TOKEN)
    server.project.write(
        "onward.yml", {"runners": {"far": {"url": far.url, "credential": "far", "api_prefix": PREFIX}}}
    )
    remote = node("remote", target, runner="far", extra_data={"shop": "mill"}, success=["after"], **settings)
    server.project.define(workflow("w", remote, node("after", sees=["quote"])))
    return server.admin.launch("w")


def outcome(server, job):
    remote = child(server.admin.ended(job), "remote")
    return remote["status"], server.admin.output(remote["job"])


def test_a_node_on_a_second_server_returns_its_artifacts(server, new_server):
    second = new_server().start()
    nest = node("nest", "inner") | {"extra_data": {}}
    second.project.define(
        workflow(
            "Quote",
            node("a", sees=["shop"], gives={"quote": 1, "by": "a"}, success=["nest"]),
            nest,
            **survey({"variable": "shop"}),
        ),
        workflow("inner", node("b", gives={"quote": 2})),
    )
    server.credential("second", "awx", token=second.token)
    server.admin.ask("PUT", "runners/second", {"url": second.url, "credential": "second"})
    assert server.admin.ask("POST", "runners/second/check") == {"username": "admin"}
    remote = node("remote", "Quote", runner="second", extra_data={"shop": "mill"}, success=["after"])
    server.project.define(workflow("w", remote, node("after", sees=["quote", "by"])))
    status, output = outcome(server, server.admin.launch("w"))
    assert (status, output.count("PLAY RECAP")) == ("successful", 2), output
    assert (second.scratch.saw("a"), server.scratch.saw("after")) == ({"shop": "mill"}, {"quote": 2, "by": "a"})


def test_late_and_reordered_events_are_printed_once_and_in_order(server, far):
    finished, far.job, far.counters = far.job, far.job | RUNNING, [1, 2, 3, 5, 6]
    far.replies = {"jobs/50/": [(502, {}), None], "credentials/": [(503, {})]}
    job = launch(server, far, credentials=["portal", "staging"], inventory="shops", limit="web")
    wait_until(lambda: "event 3" in server.admin.output(job))
    assert "event 5" not in server.admin.output(job)
    far.job, far.counters = finished | {"event_processing_finished": False}, [*far.counters, 4, 8]
    wait_until(lambda: "event 6" in server.admin.output(job))
    far.job = finished
    status, output = outcome(server, job)
    assert (status, re.findall(r"event (\d) \.+ whole", output)) == ("successful", list("1234568"))
    assert far.launches == [{"credentials": [11, 12, 2], "extra_vars": {"shop": "mill"}}]
    assert ('does not get "step"' in output, 'ignored "late"' in output) == (True, True)
    assert server.scratch.saw("after") == {"quote": 5}


@pytest.mark.parametrize(
    ("settings", "replies", "words"),
    [
        ({"limit": "one"}, {}, "ask_limit_on_launch"),
        ({"job_type": "check"}, {}, "ask_job_type_on_launch"),
        ({"target": "Twin"}, {}, "has 2 job_templates"),
        ({"target": "Nothing"}, {}, "no job template or workflow"),
        ({"inventory": "nowhere"}, {}, '"nowhere"'),
        ({}, {"job_templates/": [(403, {})]}, "403"),
        ({}, {"job_templates/": [(200, {"results": [], "next": "http://127.0.0.1:1/more"})]}, "another host"),
        ({}, {"job_templates/": [(200, {"results": 1})]}, "cannot read"),
    ],
)
def test_nothing_is_launched_that_would_not_run_as_asked(server, far, settings, replies, words):
    far.replies = replies
    status, output = outcome(server, launch(server, far, **settings))
    assert (status, words in output, far.launches) == ("error", True, []), output


@pytest.mark.parametrize(
    ("replies", "words", "launches"),
    [
        ({"launch": [None]}, "not repeated", 1),
        ({"launch": [(504, {})]}, "not repeated", 1),
        ({"jobs/50/": [(404, {})]}, "was lost", 1),
        ({"launch": [(400, {"shop": ["too short"]})] * 2}, "too short", 2),
    ],
)
def test_only_a_launch_that_surely_started_nothing_is_retried(server, far, replies, words, launches):
    far.replies = {route: list(each) for route, each in replies.items()}
    status, output = outcome(server, launch(server, far, max_retries=1))
    assert (status, words in output, len(far.launches)) == ("error", True, launches), output


def test_hidden_artifacts_are_none(server, far):
    far.job["artifacts"] = "$hidden due to Ansible no_log flag$"
    assert "no_log" in outcome(server, launch(server, far))[1]
    assert server.scratch.saw("after") == {"quote": "unset"}


def test_a_cancel_reaches_the_runner(server, far):
    far.job |= RUNNING
    far.replies = {"jobs/50/cancel/": [(500, {})]}
    job = launch(server, far)
    wait_until(lambda: far.launches)
    server.admin.ask("POST", f"jobs/{job}/cancel")
    assert (outcome(server, job)[0], far.job["status"]) == ("canceled", "canceled")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_remote_job_is_followed_again_after_a_restart(new_server, far, number):
    server, finished, far.job = new_server(ONWARD_LEASE_SECONDS=3).start(), far.job, far.job | RUNNING
    job = launch(server, far)
    wait_until(lambda: "event 1" in server.admin.output(job))
    for process in server.process, *server.workers:
        process.send_signal(number), process.wait(30)
    far.job, far.counters = finished, [1, 2]
    server.start(workers=2)
    assert re.findall(r"event (\d)", outcome(server, job)[1]) == ["1", "2"]
    assert (len(far.launches), set(statuses(server.admin.ended(job)).values())) == (1, {"successful"})

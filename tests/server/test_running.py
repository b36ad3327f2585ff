"""Restarts, stops, schedules, webhooks, owed handlers and pruning."""

import hashlib
import hmac
import json
import random
import signal
import time
from datetime import UTC, datetime

from tests.server.support import listening
from tests.support import wait_until
from tests.workflow.support import approval, node, statuses, workflow

NOTIFYING = """
- hosts: localhost
  gather_facts: false
  vars: {here: "{{ lookup('env', 'SCRATCH') }}"}
  tasks:
    - {name: Configure, copy: {content: new, dest: "{{ here }}/config"}, notify: Reload}
    - {name: Break, fail: {}, when: (here ~ '/fail') is exists}
  handlers:
    - {name: Reload, shell: "echo reload >> {{ here }}/trace"}
"""


def once_at(moment):
    return f"DTSTART:{datetime.fromtimestamp(moment, UTC):%Y%m%dT%H%M%S}Z RRULE:FREQ=DAILY;COUNT=1"


def test_a_killed_server_loses_no_job_and_no_approval(new_server):
    server = new_server().start()
    server.project.define(
        workflow(
            "w",
            node("a", success=["gate", "b"]),
            approval("gate", success=["c"]),
            node("b", always=["after"]),
            node("c"),
            node("after"),
        )
    )
    server.scratch.write("hold-b")
    waiting = server.admin.waiting(job := server.admin.launch("w"))
    server.scratch.held("b")
    server.stop(signal.SIGKILL)
    assert server.project.json("jobs", job)["status"] == "running"
    server.start().scratch.remove("hold-b")
    server.admin.ask("POST", f"approvals/{waiting}/approve")
    lost = "successful" if server.database else "error"  # A worker does not die with the server.
    assert statuses(server.admin.ended(job)) == dict.fromkeys(["a", "gate", "c", "after"], "successful") | {"b": lost}
    assert sorted(server.scratch.trace()) == ["a", "after", "b", "c"]


def test_a_stop_lets_running_jobs_end_and_starts_nothing(new_server):
    server = new_server().start()
    server.project.define(workflow("w", node("a", success=["b"]), node("b")))
    server.scratch.write("hold-a")
    job = server.admin.launch("w")
    server.scratch.held("a")
    runner = server.workers[0] if server.database else server.process
    runner.terminate()
    wait_until(lambda: server.admin.read("workers")["workers"][0]["stopping"])
    server.scratch.remove("hold-a")
    assert (runner.wait(30), server.scratch.trace()) == (0, ["a"])
    server.add_worker() if server.database else server.start()
    assert statuses(server.admin.ended(job)) == {"a": "successful", "b": "successful"}


def test_a_schedule_fires_once_across_restarts(new_server):
    server = new_server().start()
    server.project.define(workflow("w", node("a", sees=["who"])))
    due = int(time.time()) + 3
    server.admin.ask("PUT", "schedules/night", {"workflow": "w", "rrule": once_at(due), "extra_vars": {"who": "clock"}})
    server.admin.ask("PUT", "schedules/astray", {"workflow": "gone", "rrule": once_at(due)})
    assert {datetime.fromisoformat(each["due"]).timestamp() for each in server.admin.read("schedules")} == {due}
    server.stop(signal.SIGKILL)
    wait_until(lambda: time.time() > due)
    server.start()
    job = server.admin.ended(wait_until(lambda: server.admin.read("schedules")[0]["last_job"]))
    assert (job["launch_type"], job["username"], server.scratch.saw("a")) == (
        "scheduled",
        "schedule:night",
        {"who": "clock"},
    )
    server.stop(signal.SIGKILL)
    server.start().admin.ask("PUT", "schedules/often", {"workflow": "gone", "cron": "* * * * * *"})
    wait_until(lambda: server.admin.read("schedules")[2]["last_due"])
    night, astray, _ = server.admin.read("schedules")
    assert (night["due"], '"gone"' in astray["last_problem"], len(server.admin.read("jobs")["jobs"])) == (None, True, 1)


def test_a_webhook_arrives_signed_even_if_the_receiver_fails_at_first(server):
    calls = []

    def receive(request):
        calls.append(request)
        return 500 if len(calls) == 1 else 204, b""

    with listening(receive) as url:
        server.credential("hook-key", "secret", value="signing key")
        server.credential("hook-url", "secret", value=f"{url}/private")
        hook = {"url_credential": "hook-url", "credential": "hook-key", "events": ["approval", "failed"]}
        server.admin.ask("PUT", "webhooks/chat", hook)
        server.admin.ask("PUT", "webhooks/other", {"url": url, "workflows": ["another"]})
        server.project.define(workflow("w", approval("gate")))
        waiting = server.admin.waiting(job := server.admin.launch("w"))
        wait_until(lambda: len(calls) == 2)
        server.admin.ask("POST", f"approvals/{waiting}/deny")
        wait_until(lambda: len(calls) == 3)
    first, again, last = (json.loads(call.body) for call in calls)
    assert (first, first["approval"]["id"]) == (again, waiting)
    assert (last["event"], last["job"]["id"], {call.route for call in calls}) == ("failed", job, {"/private"})
    assert (
        calls[2].headers["X-Onward-Signature"]
        == f"sha256={hmac.digest(b'signing key', calls[2].body, hashlib.sha256).hex()}"
    )


def test_an_owed_handler_is_listed_and_dropped(server):
    server.project.write("site.yml", NOTIFYING)
    server.project.define(workflow("w", node("a", "site.yml")))
    server.scratch.write("fail")
    server.admin.run("w")
    [debt] = server.admin.read("handlers")
    assert (debt["host"], debt["handler"], debt["tasks"]) == ("localhost", "Reload", ["Configure"])
    server.admin.ask("POST", f"handlers/{debt['id']}/release")
    server.admin.ask("DELETE", f"handlers/{debt['id']}")
    server.scratch.remove("fail")
    assert (server.admin.run("w")["status"], server.admin.read("handlers"), server.scratch.trace()) == (
        "successful",
        [],
        [],
    )


def test_pruning_removes_what_has_ended_and_keeps_the_audit_log(server):
    server.project.define(workflow("done", node("a")), workflow("waits", approval("gate")))
    done, waits = server.admin.run("done"), server.admin.launch("waits")
    again = server.admin.ask("POST", f"jobs/{done['id']}/relaunch", {"start": "first"})["job"]["id"]
    server.admin.ended(again)
    assert server.project.json("prune", "--days", 1) == {"removed": 0}
    assert server.admin.ask("POST", "prune", {"days": 0})["removed"] >= 2
    assert [job["id"] for job in server.admin.read("jobs")["jobs"]] == [waits]
    assert server.admin.get(f"jobs/{done['nodes'][0]['job']}").status_code == 404
    assert server.admin.read("audit", job=done["id"])[0]["action"] == "launch"


def test_a_command_calls_webhooks_itself_and_an_undelivered_call_outlasts_it(new_server):
    server, statuses_to_give, bodies = new_server(), [200, 503], []

    def receive(request):
        bodies.append(json.loads(request.body))
        return statuses_to_give.pop() if statuses_to_give else 200, b""

    with listening(receive) as url:
        server.project.write("onward.yml", {"webhooks": {"chat": {"url": url}}})
        server.project.define(workflow("<b>", node("a")))
        if server.database:
            server.add_worker()
        server.project.run("<b>")
        assert wait_until(lambda: bodies)[0]["text"] == 'Workflow job 1 "&lt;b&gt;" ended successful.'
        server.start()
        wait_until(lambda: not statuses_to_give)
    assert len({body["id"] for body in bodies}) == 1


def test_pruning_keeps_a_tree_while_a_part_of_it_has_been_relaunched(server):
    inner = workflow("inner", node("a", success=["gate"]), approval("gate"))
    server.project.define(workflow("w", node("nest", "inner") | {"extra_data": {}}), inner)
    server.admin.ask("POST", f"approvals/{server.admin.waiting(job := server.admin.launch('w'))}/deny")
    [nest] = server.admin.ended(job)["nodes"]
    again = server.admin.ask("POST", f"jobs/{nest['job']}/relaunch", {})["job"]["id"]
    server.admin.ask("POST", "prune", {"days": 0})
    assert "PLAY RECAP" in server.admin.output(server.admin.node(again, "a")["job"])


def test_names_too_long_for_an_index_run(server):
    name = random.Random(1).randbytes(3000).hex()
    gate = approval("gate") | {"approval_node": {"name": name}}
    server.project.define(workflow("w", node("nest", name)), workflow(name, gate))
    server.admin.ask("POST", f"approvals/{server.admin.waiting(job := server.admin.launch('w'))}/approve")
    assert server.admin.ended(job)["status"] == "successful"

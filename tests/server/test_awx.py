"""AWX's REST subset, through the real `awx` command and awxkit's objects."""

import json
import subprocess

import pytest
from awxkit import api, config, exceptions
from awxkit.api.client import Connection
from awxkit.utils import PseudoNamespace

from tests.server.support import PASSWORD
from tests.support import SCRIPTS, wait_until
from tests.workflow.support import approval, node, survey, workflow


def awx(server, *arguments, expect=0, **login):
    login = login or {"CONTROLLER_OAUTH_TOKEN": server.token}
    environment = server.project.environment | {"CONTROLLER_HOST": server.url, "CONTROLLER_COLOR": "f"} | login
    done = subprocess.run([SCRIPTS / "awx", *arguments], env=environment, capture_output=True, text=True, timeout=90)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout


def connect(server, username):
    config.base_url, config.credentials = server.url, PseudoNamespace({"default": {}})
    return api.Api(connection=Connection(server.url)).load_session(username, PASSWORD).get().available_versions.v2.get()


def test_the_awx_command_launches_and_monitors_on_a_fresh_server(new_server):
    server = new_server()
    server.project.write("hosts", "localhost ansible_connection=local")
    server.project.write("onward.yml", {"inventories": {"lab": "hosts"}})
    asks = {"ask_inventory_on_launch": True, "ask_limit_on_launch": True}
    step = node("a", sees=["version", "ansible_limit", "inventory_file"])
    server.project.define(workflow("Ship it", step, **asks, **survey({"variable": "version"})))
    launch = (
        "workflow_job_templates",
        "launch",
        "Ship it",
        "--extra_vars",
        "version: '1.2'",
        "--monitor",
        "--interval",
        "1",
    )
    shown = awx(server.start(), *launch, "--inventory", "lab", "--limit", "localhost")
    assert "step.yml successful" in shown
    saw = server.scratch.saw("a")
    assert (saw["version"], saw["ansible_limit"], saw["inventory_file"].endswith("/hosts")) == (
        "1.2",
        "localhost",
        True,
    )
    server.scratch.write("fail-a")
    awx(server, *launch, expect=1)
    assert [job["status"] for job in json.loads(awx(server, "workflow_jobs", "list"))["results"]] == [
        "successful",
        "failed",
    ]
    assert json.loads(awx(server, "jobs", "get", "2"))["event_processing_finished"]
    assert "PLAY RECAP" in awx(server, "jobs", "stdout", "2")
    number = server.admin.template("Ship it")
    server.stop()
    server.project.write("workflows/another.yml", {"controller_workflows": [workflow("Another", node("a"))]})
    assert json.loads(awx(server.start(), "workflow_job_templates", "get", "Ship it"))["id"] == number


def test_awx_login_and_me(server):
    server.user("ana")
    login = {"CONTROLLER_USERNAME": "ana", "CONTROLLER_PASSWORD": PASSWORD}
    token = json.loads(awx(server, "login", "--conf.scope", "read", **login))["token"]
    assert json.loads(awx(server, "me", CONTROLLER_OAUTH_TOKEN=token))["results"][0]["username"] == "ana"
    assert server.client(token).post("/api/v2/users/ana/personal_tokens/").status_code == 403


def test_awxkits_objects_approve_deny_cancel_and_relaunch(server):
    steps = node("a", gives={"x": 1}, success=["gate"]), approval("gate", success=["b"], description="Go?"), node("b")
    server.project.define(workflow("w", *steps, roles=["ops"], approval={"roles": ["ops"]}))
    server.user("ana", "ops"), server.user("ben", "ops")
    ana, ben = connect(server, "ana"), connect(server, "ben")

    def waiting(user):
        return wait_until(lambda: user.workflow_approvals.get(status="pending").results)[0]

    job = ana.workflow_job_templates.get(name="w").results[0].launch()
    with pytest.raises(exceptions.Forbidden):
        waiting(ana).approve()
    gate = waiting(ben)
    assert (gate.description, gate.can_approve_or_deny, gate.summary_fields.source_workflow_job.id) == (
        "Go?",
        True,
        job.id,
    )
    gate.deny()
    assert "already decided" in server.admin.ask("POST", gate.related.approve, expect=400)["error"]
    assert (job.get().status, job.failed, job.artifacts) == ("failed", True, {"x": 1})

    reply = server.user("ana", "ops").post(f"{job.url}relaunch", json={"nodes": "failed"})
    waiting(ben).approve()
    server.admin.ended(reply.json()["id"])
    nodes = server.admin.read(f"{reply.headers['Location']}workflow_nodes/")["results"]
    assert [(each["prior_run_succeeded"], each["job"] is None) for each in nodes] == [
        (True, True),
        *[(False, False)] * 2,
    ]
    assert nodes[0]["success_nodes"] == [nodes[1]["id"]]

    again = job.relaunch()
    waiting(ben)
    assert (again.launch_type, again.cancel().status) == ("relaunch", "canceled")
    assert "not allowed" in server.admin.ask("POST", again.related.cancel, expect=405)["detail"]


def test_a_launch_is_refused_in_awxs_words(server):
    server.project.define(workflow("w", node("a"), **survey({"variable": "n", "type": "integer"})))
    path = f"/api/v2/workflow_job_templates/{server.admin.template('w')}/launch"
    assert server.admin.read(path)["variables_needed_to_start"] == ["n"]
    for body, fields in [
        ({"extra_vars": '{"n": "1"}'}, {"variables_needed_to_start"}),
        ({"extra_vars": {"other": 1}, "limit": "web"}, {"variables_needed_to_start", "extra_vars", "limit"}),
        ({"extra_vars": "n: 1", "job_type": "check"}, {"job_type"}),
        ({"extra_vars": "[1"}, {"detail"}),
    ]:
        assert set(server.admin.ask("POST", path, body, expect=400)) == fields
    options = server.user("outsider").request("OPTIONS", "/api/v2/workflow_job_templates/999/launch/")
    assert options.json()["actions"]["POST"]["extra_vars"]["type"] == "json"


def test_lists_page_filter_and_order(server):
    server.project.define(workflow("paged", approval("gate")))
    first, second, third = (server.admin.launch("paged") for _ in range(3))
    server.admin.post(f"/api/v2/workflow_jobs/{second}/cancel/")

    def ids(**query):
        return [each["id"] for each in server.admin.read("/api/v2/workflow_jobs/", name="paged", **query)["results"]]

    page = server.admin.read("/api/v2/workflow_jobs", name="paged", page_size=2, order_by="-id")
    last = server.admin.read(page["next"])
    assert (page["count"], last["results"][0]["id"], last["next"]) == (3, first, None)
    assert (ids(id__gt=first), ids(id__in=f"{first},{third}")) == ([second, third], [first, third])
    assert (ids(status__in="canceled,error"), ids(order_by="finished")) == ([second], [second, first, third])
    for query in {"colour": "red"}, {"order_by": "owner"}, {"id": "9" * 30}:
        server.admin.ask("GET", "/api/v2/workflow_jobs/", expect=400, **query)
    server.admin.ask("GET", "/api/v2/workflow_jobs/", expect=404, page=99_999)


def test_events_add_up_to_the_output(server):
    server.project.define(workflow("w", node("a")))
    step = server.admin.run("w")["nodes"][0]["job"]
    events = server.admin.read(f"/api/v2/jobs/{step}/job_events/", order_by="start_line", page_size=200)["results"]
    text = server.admin.get(f"/api/v2/jobs/{step}/stdout/?format=ansi").text
    assert "".join(f"{each['stdout']}\n" for each in events) == text
    assert [0, *(each["end_line"] for each in events)] == [*(each["start_line"] for each in events), text.count("\n")]

"""Launching, following, approving, canceling and relaunching through Onward's own API."""

import pytest

from tests.support import wait_until
from tests.workflow.support import approval, child, node, statuses, survey, workflow

FORM = {
    "name": "Order",
    "workflow": "w",
    "roles": ["ops"],
    "fields": [
        {"name": "size", "type": "number", "required": True, "maxValue": 9, "model": "disk[0].size"},
        {"name": "pin", "type": "password", "default": "default-pin"},
        {"name": "why", "type": "text", "dependencies": [{"name": "size", "values": [9]}], "required": True},
    ],
}


def test_a_form_is_drawn_checked_and_launched(server):
    server.project.define(workflow("w", node("a", sees=["disk", "pin", "awx_user_name"], gives={"x": 1})))
    server.project.write("forms/order.yml", FORM)
    ana = server.user("ana", "ops")
    [listed] = ana.read("templates")
    questions = ana.read(f"templates/{listed['id']}")["questions"]
    assert [(each["name"], each["default"]) for each in questions] == [
        ("size", None),
        ("pin", "$encrypted$"),
        ("why", None),
    ]
    bad = {"extra_vars": {"size": 9, "other": 1}, "limit": "web"}
    refusal = ana.ask("POST", f"templates/{listed['id']}/launch", bad, expect=400)
    assert {each["field"] for each in refusal["fields"]} == {"other", "limit", "why"}
    job = ana.run("Order", extra_vars={"size": 2, "pin": "$encrypted$"})
    assert server.scratch.saw("a") == {"disk": [{"size": 2}], "pin": "default-pin", "awx_user_name": "ana"}
    assert ana.read(f"jobs/{job['id']}/extra-vars") == {"disk": [{"size": 2}], "pin": "$encrypted$"}
    assert ana.read(f"jobs/{job['id']}/artifacts") == {"x": 1}
    assert server.project.json("jobs", job["id"])["status"] == "successful"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"extra_vars": {"ansible_host": "elsewhere"}}, "ansible_host"),
        ({"extra_vars": {"till": {"ansible_connection": "local"}}}, "till"),
        ({"inventory": "elsewhere,"}, "inventory"),
        ({"limit": "@ansible.cfg"}, "limit"),
    ],
)
def test_a_launch_cannot_steer_the_connection(server, body, field):
    asks = {f"ask_{name}_on_launch": True for name in ("variables", "inventory", "limit")}
    server.project.define(workflow("w", node("a", extra_vars_key="till"), **asks))
    refusal = server.admin.ask("POST", f"templates/{server.admin.template('w')}/launch", body, expect=400)
    assert [each["field"] for each in refusal["fields"]] == [field]


def test_answers_are_never_templated(server):
    server.project.define(workflow("w", node("a", sees=["text"]), **survey({"variable": "text"})))
    server.admin.run("w", extra_vars={"text": "{{ 6 * 7 }}"})
    assert server.scratch.saw("a") == {"text": "{{ 6 * 7 }}"}


def test_events_have_no_gap_and_resume_where_they_stopped(server):
    server.project.define(workflow("w", node("a", success=["b"], failure=["never"]), node("b"), node("never")))
    job = server.admin.launch("w")
    events = list(server.admin.events(f"jobs/{job}/events"))
    changes = [(int(number), data) for name, number, data in events if name == "node"]
    assert [number for number, _ in changes] == list(range(1, len(changes) + 1))
    assert [data["status"] for _, data in changes if data["identifier"] == "b"] == ["pending", "running", "successful"]
    assert (events[-2][2]["status"], events[-1][0]) == ("successful", "end")
    again = server.admin.events(f"jobs/{job}/events", **{"Last-Event-ID": "3"})
    assert [int(number) for name, number, _ in again if name == "node"] == [number for number, _ in changes[3:]]
    assert server.admin.node(job, "a")["fired"] == [0]


def test_output_comes_live_in_colour_and_by_host_and_task(server):
    server.project.define(workflow("w", node("a")))
    server.scratch.write("hold-a"), server.scratch.write("fail-a")
    job = server.admin.launch("w")
    server.scratch.held("a")
    step, text = server.admin.node(job, "a")["job"], ""
    for _, _, data in server.admin.events(f"jobs/{step}/output/events"):
        text += data.get("text", "")
        if "TASK [shell]" in text:
            (server.scratch.folder / "hold-a").unlink(missing_ok=True)
    assert text == server.admin.read(f"jobs/{step}/output")["text"]
    assert "\x1b[" in text
    found = server.admin.read(f"jobs/{step}/tasks")
    assert [task["results"]["localhost"]["outcome"] for task in found["tasks"]] == [
        "ok",
        "skipped",
        "skipped",
        "changed",
        "failed",
    ]
    assert server.admin.output(step).split("\n")[found["first_failure_line"]].startswith("fatal: [localhost]")


def test_an_approval_needs_a_second_person(server):
    rules = {"roles": ["ops"], "approval": {"roles": ["ops", "boss"]}}
    gate = approval("gate", success=["b"], required_approvals=2, context_template="Ship {{ x }}?")
    server.project.define(workflow("w", node("a", gives={"x": 7}, success=["gate"]), gate, node("b"), **rules))
    ana, ben, cho, dan = (server.user(*each) for each in [("ana", "ops"), ("ben", "ops"), ("cho", "boss"), ("dan",)])
    waiting = ana.waiting(job := ana.launch("w"))
    assert wait_until(lambda: cho.read("approvals")[0]["context"]) == "Ship 7?"
    assert next(cho.events("events"))[2] == {"approvals": 1}
    assert (dan.read("approvals"), cho.get(f"jobs/{job}").status_code) == ([], 403)
    seen = ana.read(f"approvals/{waiting}")
    assert (seen["can_approve"], seen["can_deny"]) == (False, True)
    for user, status in (ana, 403), (dan, 403), (ben, 200), (ben, 409), (cho, 200), (server.admin, 409):
        user.ask("POST", f"approvals/{waiting}/approve", {"comment": "fine"}, expect=status)
    assert ana.ended(job)["status"] == "successful"
    entries = server.admin.read("audit", job=waiting)
    assert [(each["username"], each["action"]) for each in entries] == [("cho", "approve"), ("ben", "approve")]


def test_the_launcher_may_deny_and_a_time_out_needs_nobody(server):
    server.project.define(workflow("w", approval("gate"), approval("late", timeout=1), roles=["public"]))
    ana = server.user("ana")
    job = ana.launch("w")
    ana.ask("POST", f"approvals/{ana.node(job, 'gate')['job']}/deny")
    ended = ana.ended(job)
    assert statuses(ended) == {"gate": "failed", "late": "failed"}
    assert ana.read(f"approvals/{child(ended, 'late')['job']}")["timed_out"]


def test_a_relaunch_is_previewed_and_carries_what_succeeded(server):
    steps = node("a", gives={"x": 1}, success=["b"]), node("b", always=["c"], sees=["x", "v"]), node("c")
    server.project.define(workflow("w", *steps, roles=["ops"], **survey({"variable": "v"})))
    server.scratch.write("fail-b")
    ana = server.user("ana", "ops")
    first = ana.run("w", extra_vars={"v": "kept"})
    assert first["can_relaunch_from_failed"]
    preview = ana.ask("POST", f"jobs/{first['id']}/relaunch/preview", {})
    assert (list(preview["carried"]), list(preview["later"])) == (["a"], ["c"])
    assert preview["starting"] == ["b"]
    server.scratch.remove("fail-b")
    second = ana.ended(ana.ask("POST", f"jobs/{first['id']}/relaunch", {})["job"]["id"])
    assert statuses(second) == {"a": "carried", "b": "successful", "c": "successful"}
    assert child(second, "a")["elapsed"] == child(first, "a")["elapsed"]
    assert (server.scratch.trace(), server.scratch.saw("b")) == (["a", "b", "c", "b", "c"], {"x": 1, "v": "kept"})
    assert "nothing to rerun" in ana.ask("POST", f"jobs/{second['id']}/relaunch", {}, expect=400)["detail"]
    server.project.define(workflow("w", *steps, roles=["others"]))
    ana.ask("POST", f"jobs/{second['id']}/relaunch", {"start": "first"}, expect=403)


def test_only_an_admin_reruns_a_nested_workflow_without_its_parent(server):
    nest = node("nest", "inner") | {"extra_data": {}}
    server.project.define(workflow("w", nest, roles=["ops"]), workflow("inner", node("a"), roles=["ops"]))
    inner = child(server.user("ana", "ops").run("w"), "nest")["job"]
    server.user("ana", "ops").ask("POST", f"jobs/{inner}/relaunch", {"start": "first"}, expect=403)
    again = server.admin.ask("POST", f"jobs/{inner}/relaunch", {"start": "first"})["job"]["id"]
    assert statuses(server.admin.ended(again)) == {"a": "successful"}


def test_cancel_stops_the_process_and_is_recorded(server):
    server.project.define(workflow("w", node("a", always=["b"]), node("b")))
    server.scratch.write("hold-a")
    job = server.admin.launch("w")
    server.scratch.held("a")
    server.admin.ask("POST", f"jobs/{job}/cancel", expect=202)
    assert statuses(server.admin.ended(job)) == {"a": "canceled", "b": "do_not_run"}
    server.admin.ask("POST", f"jobs/{job}/cancel", expect=409)
    assert [each["action"] for each in server.admin.read("audit", job=job)] == ["cancel", "launch"]


def test_runs_that_may_not_overlap_take_turns(server):
    server.project.define(workflow("w", approval("gate"), allow_simultaneous=False))
    jobs = [server.admin.launch("w") for _ in range(3)]
    for job in jobs:
        waiting = server.admin.waiting(job)
        assert {server.admin.read(f"jobs/{other}")["job"]["status"] for other in jobs if other > job} <= {"pending"}
        server.admin.ask("POST", f"approvals/{waiting}/approve")
    assert server.admin.ended(jobs[-1])["status"] == "successful"


def test_slices_pulls_and_retries(server):
    server.project.write("hosts", "[all]\nh1\nh2\nh3\n[all:vars]\nansible_connection=local\n")
    play = {"hosts": "all", "gather_facts": False, "tasks": [{"set_stats": {"data": {"{{ inventory_hostname }}": 1}}}]}
    server.project.commit({"each.yml": [play]})
    server.project.write("onward.yml", {"repositories": {"code": "origin"}})
    sliced = node("sliced", "each.yml", playbook_repository="code", inventory="hosts", job_slice_count=2)
    pull = node("pull", {"name": "code", "type": "project"}, success=["sliced"])
    server.project.define(workflow("w", pull, sliced, node("flaky", max_retries=1)))
    server.scratch.write("fail-flaky")
    job = server.admin.run("w")
    assert statuses(job) == {"pull": "successful", "sliced": "successful", "flaky": "failed"}
    assert server.admin.read(f"jobs/{job['id']}/artifacts") == {"h1": 1, "h2": 1, "h3": 1}
    assert [each["attempt"] for each in server.admin.read("jobs", parent_id=job["id"], node="flaky")["jobs"]] == [2, 1]


def test_lists_page_and_show_only_what_the_roles_allow(server):
    server.project.define(*(workflow(f"100% {role}", approval("gate"), roles=[role]) for role in ("red", "blue")))
    red = [server.admin.launch("100% red") for _ in range(3)]
    server.admin.launch("100% blue")
    ana = server.user("ana", "red")
    page = ana.read("jobs", search="0% ", limit=2)
    rest = ana.read("jobs", search="0% ", before=page["next"])
    assert ([job["id"] for job in page["jobs"] + rest["jobs"]], rest["next"]) == (red[::-1], None)
    assert ana.read("jobs", search="1%red")["jobs"] == []


def test_an_edit_of_ansible_cfg_reaches_the_next_job(server):
    server.project.define(workflow("w", node("a", sees=["ansible_forks"])))
    for forks in 3, 4:
        with (server.project.folder / "ansible.cfg").open("a") as file:
            file.write(f"forks = {forks}\n")
        server.admin.run("w")
        assert server.scratch.saw("a") == {"ansible_forks": forks}
        server.project.write(
            "ansible.cfg", (server.project.folder / "ansible.cfg").read_text().replace("forks = 3\n", "")
        )


def test_a_command_and_the_server_share_their_jobs(server):
    server.project.define(workflow("w", approval("gate", success=["a"]), node("a")))
    running = server.project.launch("workflow", "run", "w", until="To answer")
    job = server.admin.read("jobs")["jobs"][0]["id"]
    server.admin.ask("POST", f"approvals/{server.admin.waiting(job)}/approve")
    assert server.project.result(running)["id"] == job
    server.project.json("approve", other := server.admin.launch("w"))
    assert server.admin.ended(other)["status"] == "successful"


def test_the_server_goes_on_with_a_killed_commands_workflow(server):
    server.project.define(workflow("w", approval("gate", success=["a"]), node("a")))
    running = server.project.launch("workflow", "run", "w", until="To answer")
    running.kill(), running.wait()
    job = server.admin.read("jobs")["jobs"][0]["id"]
    server.project.json("approve", job)
    assert statuses(server.admin.ended(job)) == {"gate": "successful", "a": "successful"}

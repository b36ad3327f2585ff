"""`onward relaunch --resume`."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.resume.support import log, play
from tests.support import ONWARD, finish, wait_until
from tests.workflow.support import child, statuses, workflow


def step(name, *more, hosts="a:b"):
    stats = {"set_stats": {"data": {name: "{{ first.rc }}"}, "aggregate": False}}
    return [
        play(
            log(f"{name}1", register="first", text="{{ awx_job_id > 0 and '' }}"),
            stats,
            *more,
            log(f"{name}2"),
            hosts=hosts,
        )
    ]


def node(name, target=None, **keys):
    return {"identifier": name, "unified_job_template": target or f"{name}.yml", "inventory": "hosts", **keys}


class Flow:
    def __init__(self, job):
        self.job = job
        job.write(
            **{f"{name}.yml": step(name) for name in "xyz"}, **{"group_vars/all.yml": {"scratch": str(job.scratch)}}
        )

    def define(self, *workflows):
        self.job.write(**{"workflows/main.yml": {"controller_workflows": list(workflows)}})
        return self

    def ask(self, *arguments, code=0, **environment):
        self.last = self.job.project.onward(*map(str, arguments), "--json", **environment)
        assert (self.last.code, "Traceback" in self.last.text) == (code, False), self.last.text
        return json.loads(self.last.out) if code != 1 else self.last.err

    def fail(self, *places, **environment):
        self.job.break_at(*places)
        failed = self.ask("workflow", "run", "w", code=2, **environment)
        self.job.break_at().logs()
        return failed

    def stored(self, statement="SELECT count(*) FROM journals"):
        (path,) = (self.job.project.folder.parent / "onward").glob("*.db")
        with closing(sqlite3.connect(path)) as connection, connection:
            return connection.execute(statement).fetchone()


@pytest.fixture
def flow(job):
    chain = node("x", success_nodes=["y"]), node("y", success_nodes=["z"], extra_data={"v": "{{ 1 }}"}), node("z")
    return Flow(job).define(workflow("w", *chain))


def test_a_failed_playbook_node_goes_on_at_its_task_with_its_artifacts(flow):
    flow.fail("b.y2")
    assert "nothing can be resumed" in flow.ask("relaunch", 1, "--resume", "--from", "first", code=1)
    assert "onward relaunch --resume 1" in flow.job.refusal("3")
    done = flow.ask("relaunch", 1, "--resume")
    assert statuses(done) == {"x": "carried", "y": "successful", "z": "successful"}
    assert (flow.job.logs(), done["artifacts"]) == ({"a": "z1 z2", "b": "y2 z1 z2"}, dict.fromkeys("xyz", 0))
    said = flow.job.project.onward("logs", str(child(done, "y")["job"])).out
    assert ("b: 2 tasks carried; live from 'y2'" in said, "Files changed" in said) == (True, False)
    assert flow.stored() == (0,)
    assert "has finished its work" in flow.ask("relaunch", 1, "--resume", code=1)


def test_resumes_follow_one_another_and_only_the_furthest_counts(flow):
    flow.fail("b.y1")
    flow.job.break_at("b.y2")
    second = flow.ask("relaunch", 1, "--resume", code=2)
    assert f"got further. Relaunch job {second['id']}" in flow.ask("relaunch", 1, "--resume", code=1)
    (flow.job.project.folder / "y.yml").rename(away := flow.job.scratch / "away")
    flow.job.write(**{"y.yml": "- hosts: [broken"})
    third = flow.ask("relaunch", second["id"], "--resume", code=2)
    away.rename(flow.job.project.folder / "y.yml")
    flow.job.break_at()
    flow.ask("relaunch", third["id"], "--resume")
    assert flow.job.logs() == {"a": "z1 z2", "b": "y1 y2 z1 z2"}


def test_a_nested_node_goes_on_from_its_own_failed_nodes(flow):
    inner = workflow("inner", node("x", success_nodes=["y"]), node("y"))
    flow.define(workflow("w", node("nest", "inner", success_nodes=["z"]), node("z")), inner).fail("b.y2")
    assert flow.ask("relaunch", 1, "--resume")["artifacts"] == dict.fromkeys("xyz", 0)
    assert flow.job.logs() == {"a": "z1 z2", "b": "y2 z1 z2"}


@pytest.mark.parametrize("alone", [False, True], ids=["in its workflow", "on its own"])
def test_a_sliced_node_goes_on_from_its_failed_slices_unless_its_hosts_have_changed(flow, alone):
    flow.job.write(**{"y.yml": step("y", hosts="all")})
    failed = flow.define(workflow("w", node("y", job_slice_count=3))).fail("b.y2")
    job, inventory = child(failed, "y")["job"] if alone else 1, (flow.job.project.folder / "hosts").read_text()
    flow.job.write(hosts=inventory.replace("\na\n", "\nd\n"))
    refused = flow.ask("relaunch", job, "--resume", code=1 if alone else 2)
    assert "its hosts or its slices have changed" in flow.last.err
    flow.job.write(hosts=inventory)
    flow.ask("relaunch", job if alone else refused["id"], "--resume")
    assert flow.job.logs() == {"b": "y2"}


def test_a_node_behind_new_work_starts_again_and_a_possible_rollback_is_named(flow):
    flow.define(workflow("w", node("x", always_nodes=["y", "z"]), node("y"), node("z"))).fail("a.x2", "a.y2")
    flow.ask("relaunch", 1, "--resume")
    assert '"z" ran after "x" failed' in flow.last.err
    assert sorted(flow.job.logs()["a"].split()) == ["x2", "y1", "y2", "z1", "z2"]


def test_a_retry_of_a_resumed_node_resumes_too(flow):
    flow.define(workflow("w", node("y", max_retries=1))).fail("a.y1")
    flow.job.break_at("a.y2")
    flow.ask("relaunch", 1, "--resume", code=2)
    assert flow.job.logs() == {"a": "y1"}


def test_a_killed_commands_node_is_resumed(flow):
    slow = {"shell": "test -e {{ scratch }}/started || { touch {{ scratch }}/started; sleep 60; }"}
    flow.define(workflow("w", node("y"))).job.write(**{"y.yml": step("y", slow, hosts="a")})
    process = flow.job.project._start([*ONWARD[:1], "workflow", "run", "w"], None, {})
    wait_until((flow.job.scratch / "started").exists)
    process.kill()
    finish(process)
    wait_until(lambda: flow.job.project.onward("relaunch", "1", "--resume").code == 0)
    assert flow.job.logs() == {"a": "y1 y2"}


def test_a_node_without_a_journal_starts_again_with_a_warning(flow):
    flow.fail("b.x2", ONWARD_JOURNAL_DAYS="0")
    flow.ask("relaunch", 1, "--resume")
    assert '"x" has no journal' in flow.last.err
    assert flow.job.logs()["b"].startswith("x1 x2")


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("UPDATE journals SET chunk = zeroblob(length(chunk))", "its journal is damaged"),
        ("UPDATE jobs SET finished = finished - 8 * 86400", "its journal has expired"),
    ],
)
def test_a_bad_journal_is_refused_and_a_plain_relaunch_still_works(flow, statement, reason):
    flow.fail("b.y2")
    flow.stored(statement)
    assert f'the node "y" cannot be resumed: {reason}' in flow.ask("relaunch", 1, "--resume", code=1)
    flow.ask("relaunch", 1)
    assert flow.job.logs()["b"] == "y1 y2 z1 z2"


def test_old_journals_are_pruned(flow):
    flow.fail("b.y2")
    flow.stored("UPDATE journals SET written = written - 8 * 86400")
    assert flow.stored() == (1,)
    (flow.job.project.folder.parent / "onward/pruned").unlink()
    flow.ask("jobs")
    assert flow.stored() == (0,)

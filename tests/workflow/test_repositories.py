"""Pulls and playbooks from git."""

import socket

import pytest

from tests.workflow.support import STEP, approval, child, git, node, statuses, workflow

BROKEN = "[{hosts: localhost, gather_facts: no, tasks: [fail: ]}]"
IN_REPOSITORY = {"playbook_repository": "code"}


def reads_version(version):
    task = {"set_stats": {"data": "{{ {step: lookup('file', 'version')} }}"}}
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [task]}
    return {"version": version, "read.yml": STEP + f"- {play}\n"}


@pytest.fixture(autouse=True)
def configured(project):
    project.write("onward.yml", {"repositories": {"code": {"url": "origin"}}})


def test_later_nodes_see_a_pull_and_running_jobs_keep_their_revision(project):
    project.commit(reads_version("one"))
    project.define(
        workflow(
            "w",
            node("early", "read.yml", **IN_REPOSITORY),
            approval("gate", success=["pull"]),
            node("pull", "code", success=["late"]),
            node("late", "read.yml", **IN_REPOSITORY),
        )
    )
    project.write("hold-early")
    running = project.start("workflow", "run", "w", "--json")
    project.held("early")
    commit = project.commit(reads_version("two"))
    project.json("approve", 1)
    project.until(running, "late: successful")
    project.remove("hold-early")
    job = project.result(running)
    assert job["artifacts"] == {"early": "one", "late": "two"}
    assert project.json("jobs", child(job, "pull")["job"])["commit"] == commit


def test_a_relaunch_fetches_the_fix_and_asks_for_its_approval(project):
    project.commit({"build.yml": STEP, "ship.yml": BROKEN})
    nodes = [node("pull", "code", success=["gate"]), approval("gate", success=["build"])]
    nodes += [node("build", "build.yml", success=["ship"], **IN_REPOSITORY), node("ship", "ship.yml", **IN_REPOSITORY)]
    project.define(workflow("w", *nodes))
    running = project.launch("workflow", "run", "w", until="waiting for approval")
    project.json("approve", 1)
    project.result(running, expect=2)
    assert list(statuses(project.json("relaunch", 1, expect=2)).values()) == ["carried"] * 3 + ["failed"]
    project.commit({"ship.yml": STEP})
    running = project.launch("relaunch", 1, until="waiting for approval")
    project.json("approve", project.json("jobs")[0]["id"])
    assert list(statuses(project.result(running)).values()) == ["carried", "successful", "carried", "successful"]
    assert project.trace() == ["build", "ship"]


def test_branches_tags_and_commits_and_a_repository_that_no_node_pulls(project):
    first = project.commit(reads_version("one"))
    project.commit(reads_version("two"))
    git(project.folder / "origin", "tag", "1.10")
    refs = {"commit": first, "tag": "1.10", "default": None, "option": "--output=x"}
    project.define(
        workflow("w", *(node(name, "read.yml", scm_branch=ref, **IN_REPOSITORY) for name, ref in refs.items()))
    )
    project.run("w", expect=2)
    project.commit(reads_version("three"))
    job = project.run("w", expect=2)
    assert (job["artifacts"], statuses(job)["option"]) == ({"commit": "one", "tag": "two", "default": "three"}, "error")


def test_a_git_failure_fails_the_pull_and_shows_no_secret(project, monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://user:planted-secret@127.0.0.1:{closed.getsockname()[1]}/x.git"
        projects = [{"name": "far", "scm_url": url}, {"name": "odd", "scm_url": "--upload-pack=touch x:y"}]
        project.define(workflow("w", node("pull", "far"), node("odd", "odd")), projects=projects)
        assert statuses(project.run("w", expect=2)) == {"pull": "failed", "odd": "failed"}
    assert "unable to access" in project.text("logs", 1)
    assert not any(b"planted-secret" in path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())


def test_workflows_in_a_repository_and_recursion_that_a_pull_brings(project):
    project.write("onward.yml", {"repositories": {"code": {"url": "origin", "workflows": True}}})
    project.commit({"flows/w.yml": {"controller_workflows": [workflow("inner", node("a"))]}, "junk.yml": "{"})
    nodes = approval("gate", success=["pull"]), node("pull", "code", success=["nest"]), node("nest", "inner")
    project.define(workflow("outer", *nodes))
    assert project.run("inner")["status"] == "successful"
    running = project.launch("workflow", "run", "outer", until="waiting for approval")
    project.commit({"flows/w.yml": {"controller_workflows": [workflow("inner", node("back", "outer"))]}})
    project.json("approve", 3)
    assert statuses(project.result(running, expect=2))["nest"] == "error"
    assert "inner -> outer -> inner" in project.text("logs", 3)

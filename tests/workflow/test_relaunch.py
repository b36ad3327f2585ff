"""`onward relaunch`, with real playbooks."""

from tests.workflow.support import approval, child, node, statuses, survey, workflow


def release(**keys):
    sees = ["package", "version", "token"]
    return workflow(
        "release",
        node("build", gives={"package": "shop.tgz"}, success=["test"]),
        node("test", success=["east"]),
        node("east", success=["west"]),
        node("west", sees=sees, success=["notify"]),
        node("notify", sees=sees),
        **survey({"variable": "version"} | keys, {"variable": "token", "type": "password"}),
    )


def test_only_the_failed_node_and_what_follows_run_again(project):
    project.define(release())
    project.write("fail-west")
    assert '"token" is required' in project.refusal("workflow", "run", "release", "-e", "version=1.2")
    first = project.run("release", "-e", "version=1.2 token=s3cret-token", expect=2)
    assert (first["status"], project.trace()) == ("failed", ["build", "test", "east", "west"])

    second = project.json("relaunch", first["id"], expect=2)
    assert project.trace() == ["west"]
    project.remove("fail-west")
    output, shown = project.finish(project.start("relaunch", second["id"]))
    assert 'To be carried: "build", "test", "east"' in output + shown
    third = project.json("jobs")[0]
    assert project.trace() == ["west", "notify"]
    assert list(statuses(third).values()) == ["carried"] * 3 + ["successful"] * 2
    assert (
        project.saw("west")
        == project.saw("notify")
        == {"package": "shop.tgz", "version": "1.2", "token": "s3cret-token"}
    )
    assert child(third, "build") == child(first, "build") | {"status": "carried"}
    assert (third["artifacts"], third["relaunch_of"]) == ({"package": "shop.tgz"}, second["id"])
    assert project.json("jobs", first["id"]) == first

    assert "nothing to rerun" in project.refusal("relaunch", third["id"])
    project.json("relaunch", third["id"], "--from", "first")
    assert project.trace() == ["build", "test", "east", "west", "notify"]


def test_each_refusal_gives_its_reason_and_makes_no_job(project):
    project.define(release())
    project.write("fail-build")
    job = project.run("release", "-e", "version=1.2 token=x", expect=2)
    assert "there is no job 99" in project.refusal("relaunch", 99)
    assert "Relaunch its workflow job, 1" in project.refusal("relaunch", child(job, "build")["job"])
    project.define(release(min=5))
    assert "no longer satisfy" in project.refusal("relaunch", 1)
    project.define(workflow("release", node("a", success=["a"])))
    assert "has errors" in project.refusal("relaunch", 1, "--from", "first")
    project.remove("workflows/main.yml")
    assert "is gone" in project.refusal("relaunch", 1)
    assert len(project.json("jobs")) == 1


def test_a_missing_playbook_must_be_there_first(project):
    project.write("elsewhere/w.yml", {"controller_workflows": [workflow("w", node("a", "late.yml"))]})
    project.run("elsewhere/w.yml", expect=2)
    assert "relaunching cannot recover this" in project.refusal("relaunch", 1)
    project.write("late.yml", (project.folder / "step.yml").read_text())
    assert project.json("relaunch", 1)["status"] == "successful"


def test_keep_succeeded_and_pruning(project):
    project.define(workflow("w", node("deploy", always=["cleanup"], failure=["undo"]), node("cleanup"), node("undo")))
    project.write("fail-deploy")
    project.run("w")
    project.remove("fail-deploy")
    assert list(statuses(project.json("relaunch", 1)).values()) == ["successful", "successful", "do_not_run"]
    assert list(statuses(project.json("relaunch", 1, "--keep-succeeded")).values()) == [
        "successful",
        "carried",
        "do_not_run",
    ]


def test_a_form_keeps_its_answers(project):
    project.define(workflow("w", node("a", sees=["db"])))
    fields = [
        {"name": "word", "type": "password", "model": "db.word"},
        {"name": "same", "type": "password", "sameAs": "word", "noOutput": True},
    ]
    project.write("forms/f.yml", {"name": "f", "type": "workflow", "workflow": "w", "fields": fields})
    project.write("fail-a")
    project.run("forms/f.yml", "-e", "word=sesame same=sesame", expect=2)
    for name in "fail-a", "saw-a":
        project.remove(name)
    project.json("relaunch", 1)
    assert project.saw("a") == {"db": {"word": "sesame"}}


def test_an_approval_is_asked_again_only_if_the_definition_changed(project):
    nodes = [approval("gate", success=["build"]), node("build", success=["ship"]), node("ship")]
    project.define(workflow("w", *nodes))
    project.write("fail-ship")
    running = project.launch("workflow", "run", "w", until="waiting for approval")
    project.json("approve", 1)
    project.result(running, expect=2)
    project.write("workflows/main.yml", "# A comment.\n" + (project.folder / "workflows/main.yml").read_text())
    second = project.json("relaunch", 1, expect=2)
    assert statuses(second)["gate"] == "carried"
    project.remove("fail-ship")
    project.define(workflow("w", *nodes, extra_vars={"new": 1}))
    running = project.launch("relaunch", second["id"], until="waiting for approval")
    project.json("approve", project.json("jobs")[0]["id"])
    assert statuses(project.result(running)) == {"gate": "successful", "build": "carried", "ship": "successful"}

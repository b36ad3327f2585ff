"""A node that failed on one worker is resumed, through the API, on another."""

import pytest

from tests.support import wait_until
from tests.system.server.test_workers import worker_of
from tests.workflow.support import child, node, statuses, workflow


@pytest.mark.parametrize("is_lost", [False, True], ids=["it failed", "its worker was lost"])
def test_any_worker_resumes_a_node(new_server, is_lost):
    server = new_server(ONWARD_LEASE_SECONDS=4).start(workers=1)
    server.project.define(workflow("w", node("a", gives={"x": 1}, success=["b"]), node("b", sees=["x"])))
    server.scratch.write("hold-a"), server.scratch.write("fail-a")
    job = server.admin.launch("w")
    server.scratch.held("a")
    first = server.admin.node(job, "a")["job"]
    worker = worker_of(server, first)
    wait_until(lambda: "TASK [shell]" in server.project.text("logs", first))
    if not is_lost:
        server.scratch.remove("hold-a")
        server.admin.ended(job)
    worker.kill()
    server.add_worker()
    assert child(server.admin.ended(job), "a")["status"] == ("error" if is_lost else "failed")
    for path in (*server.scratch.folder.glob("hold-a"), *server.scratch.folder.glob("fail-a")):
        path.unlink()

    assert server.admin.ask("POST", f"jobs/{job}/relaunch/preview", {"resume": True})["resumed"] == ["a"]
    again = server.admin.ask("POST", f"jobs/{job}/relaunch", {"resume": True})["job"]["id"]
    assert statuses(server.admin.ended(again)) == {"a": "successful", "b": "successful"}
    assert (server.scratch.trace(), server.scratch.saw("b")) == (["a", "b"], {"x": 1})
    assert (
        "has finished its work"
        in server.admin.ask("POST", f"jobs/{job}/relaunch", {"resume": True}, expect=409)["detail"]
    )

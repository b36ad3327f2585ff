"""Sends 1,000 playbook jobs through one server, and looks for leaks of memory, descriptors, processes and files.

Its workflows fail and are relaunched, wait for approvals, and have viewers. Exits 1 if anything grows.
"""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))

from bench.server import STORES, prepared
from bench.workflows import Figure, report
from tests.server.support import Server
from tests.workflow.support import approval, node, workflow

JOBS, WARM_UP, JOBS_A_TURN, AT_ONCE = 1000, 100, 5, 4
FAILS_AT_FIRST = [{"assert": {"that": "awx_workflow_job_id | int != first_job | int"}}]
NOTES_ITS_JOB = [{"set_stats": {"data": {"first_job": "{{ awx_workflow_job_id }}"}}}]


def turn(server: Server, template: int, _: int) -> None:
    """Run five playbook jobs, of which one fails."""
    with server.client(server.token) as user:
        job = user.ask("POST", f"templates/{template}/launch", {})["job"]["id"]
        for name, _id, data in user.events(f"jobs/{job}/events"):
            if name == "job" and data["waiting_approvals"]:
                user.post(f"approvals/{data['waiting_approvals'][0]}/approve")
        again = user.ask("POST", f"jobs/{job}/relaunch", {})["job"]["id"]
        assert list(user.events(f"jobs/{again}/events"))[-2][2]["status"] == "successful"
        assert "PLAY RECAP" in user.output(again)


def usage(server: Server) -> dict[str, float]:
    time.sleep(1)
    services = [psutil.Process(each.pid) for each in (server.process, *server.workers)]
    processes = services + [child for each in services for child in each.children(recursive=True)]
    return {
        "memory (RSS), MB": sum(each.memory_info().rss for each in processes) / 1e6,
        "descriptors": sum(each.num_fds() for each in processes),
        "threads": sum(each.num_threads() for each in processes),
        "processes": len(processes),
        "spool, lock and temporary files": sum(
            len(list(server.folder.glob(pattern))) for pattern in ("*/spool*/*", "*/owners/*", "tmp/*", "ansible/tmp/*")
        ),
    }


def soak(kind: str) -> Iterator[Figure]:
    with prepared(kind, 1) as server, ThreadPoolExecutor(AT_ONCE) as threads:
        for name, tasks in {"note": NOTES_ITS_JOB, "once": FAILS_AT_FIRST, "agent": [{"command": "true"}]}.items():
            server.project.write(f"{name}.yml", [{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
        nodes = [node("a", "note.yml", success=["gate", "b"]), approval("gate", success=["c"]), node("b", "agent.yml")]
        server.project.define(workflow("w", *nodes, node("c", "once.yml", success=["d"]), node("d", "note.yml")))
        one_turn = partial(turn, server, server.start().admin.template("w"))
        list(threads.map(one_turn, range(WARM_UP // JOBS_A_TURN)))
        before, began = usage(server), time.perf_counter()
        list(threads.map(one_turn, range(JOBS // JOBS_A_TURN)))
        took, after = time.perf_counter() - began, usage(server)
        count = server.admin.read("/api/v2/jobs/")["count"] - WARM_UP
        yield Figure(f"{STORES[kind]}: {count:,} playbook jobs, after {WARM_UP} to warm up", took, "s")
        # Pools of threads and of database connections swell and shrink with the load.
        for name, slack in zip(before, (10, 10, 10, 0, 0), strict=True):
            yield Figure(f"  {name}, from {before[name]:.0f}", after[name], "", at_most=round(before[name] + slack, 1))


if __name__ == "__main__":
    sys.exit(report({kind: partial(soak, kind) for kind in STORES}))

"""Measures the server against its speed targets, on SQLite and on a throwaway PostgreSQL. Exits 1 if one is missed."""

import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest import mock

import psutil
import sqlalchemy as sa

sys.path.insert(0, str(Path(__file__).parent.parent))

from bench.workflows import TASKS, Figure, Part, percentiles, proportional_size, report
from onward.jobs import store, tables
from tests.server.support import Server
from tests.system.server.cluster import Cluster
from tests.workflow.support import workflow

STORES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
LISTS = {
    "newest": "jobs",
    "failed": "jobs?status=failed",
    "running": "jobs?status=running&status=pending",
    "by name": "jobs?name=w7",
    "search without a match": "jobs?search=nothing",
    "deep page": "jobs?before=500",
    "approvals": "approvals",
    "AWX workflow jobs": "/api/v2/workflow_jobs/?order_by=-id",
    "AWX failed jobs": "/api/v2/jobs/?status=failed",
    "AWX by end": "/api/v2/unified_jobs/?order_by=-finished",
    "AWX children": "/api/v2/unified_jobs/?unified_job_node__workflow_job=50001&order_by=finished",
}


@contextmanager
def prepared(kind: str, chain: int) -> Iterator[Server]:
    """Yield a server that is not yet started. Its workflow `w` is a chain whose tasks each read the clock."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = stack.enter_context(closing(Cluster())).new_database() if kind == "postgresql" else None
        server = stack.enter_context(closing(Server(folder, database)))
        server.project.write("clock.yml", [{"hosts": "localhost", "gather_facts": False, "tasks": [TASKS["clock"]]}])
        nodes = [{"identifier": f"n{number}", "unified_job_template": "clock.yml"} for number in range(chain)]
        for parent, child in pairwise(nodes):
            parent["success_nodes"] = [child["identifier"]]
        server.project.define(workflow("w", *nodes, roles=["ops"]))
        yield server


def clock_readings(server: Server, job: int) -> list[float]:
    assert list(server.admin.events(f"jobs/{job}/events"))[-2][2]["status"] == "successful"
    return server.admin.read(f"jobs/{job}/artifacts")["times"]


def start() -> Iterator[Figure]:
    firsts, laters = [], []
    for _ in range(3):
        with prepared("sqlite", 1) as server:
            for samples in firsts, laters:
                began = time.perf_counter()
                process = server.project.start("serve", "--port", 0)
                server.url = process.stdout.readline().split()[-1]
                server.client().get("/health").raise_for_status()
                samples.append(time.perf_counter() - began)
                time.sleep(2 * (len(laters) == 3))  # Only the last is left to become idle.
                own = psutil.Process(process.pid)
                alone, together = own.memory_info().rss, sum(map(proportional_size, [own, *own.children(True)]))
                process.terminate(), process.wait()
    yield Figure("Ready, at the first start", statistics.median(firsts), "s", at_most=2)
    yield Figure("Ready, at a later start", statistics.median(laters), "s", at_most=2)
    yield Figure("Idle memory of the server (RSS)", alone / 1e6, "MB", at_most=150)
    yield Figure("  with its preloaded engine (PSS)", together / 1e6, "MB", at_most=150)


def latency(kind: str) -> Iterator[Figure]:
    with prepared(kind, 1) as server:
        path, samples = f"templates/{server.start().admin.template('w')}/launch", []
        for number in range(61):
            if number > 40:
                server.project.write("edited.yml", str(number))
            began = time.time()
            samples.append(clock_readings(server, server.admin.ask("POST", path, {})["job"]["id"])[0] - began)
        yield Figure(f"{STORES[kind]}: first launch to its first task", samples[0] * 1000, "ms")
        yield from percentiles(f"{STORES[kind]}: later launch to its first task", samples[1:41], 200)
        yield from percentiles(f"{STORES[kind]}: the same after an edit", samples[41:], 200)
    with prepared(kind, 100) as server:
        times = clock_readings(server, job := server.start(workers=2).admin.launch("w"))
        steps = server.admin.read("jobs", parent_id=job, limit=200)["jobs"][::-1]
        ends = [datetime.fromisoformat(each["finished"]).timestamp() for each in steps]
        gaps = [task - end for end, task in zip(ends, times[1:], strict=False)]
        yield from percentiles(f"{STORES[kind]}: a node's end to the next one's first task", gaps, 100)
        yield from percentiles(f"{STORES[kind]}: one task to the next", [b - a for a, b in pairwise(times)], None)


def fill(server: Server, count: int) -> None:
    """Copy a workflow job of four nodes, with all its rows, until there are `count` jobs."""
    chance = random.Random(1)
    with mock.patch.dict(os.environ, server.project.environment), closing(store.Store()) as jobs:
        with jobs.reading() as session:
            originals = {
                table: session.execute(table.select()).mappings().all()
                for table in (tables.jobs, tables.parts, tables.nodes)
            }
        size = len(originals[tables.jobs])
        for first in range(size, count, 2000):
            with jobs.writing() as session:
                for table, rows in originals.items():
                    copies = []
                    for offset in range(first, min(first + 2000, count), size):
                        varied = {
                            "name": f"w{offset // size % 100}",
                            "status": chance.choice(["successful"] * 9 + ["failed"]),
                        }
                        for row in rows:
                            moved = {
                                key: row[key] + offset
                                for key in ("id", "root_id", "parent_id", "job_id", "child_id", "finished")
                                if row.get(key)
                            }
                            copies.append({**row, **moved, **(varied if table is tables.jobs else {})})
                    session.execute(table.insert(), sorted(copies, key=lambda row: row.get("id", 0)))
        if jobs.is_shared:
            with jobs.writing() as session:
                session.execute(sa.text("ANALYZE"))  # As autovacuum would have, over the months.


def lists(kind: str) -> Iterator[Figure]:
    with prepared(kind, 4) as server:
        server.start().admin.run("w")
        fill(server, 100_000)
        assert server.admin.read("/api/v2/unified_jobs/")["count"] == 100_000
        users = [server.admin, server.user("member", "ops"), server.user("outsider", "others")]
        for name, path in LISTS.items():
            slowest = max(
                statistics.median(user.get(path).raise_for_status().elapsed.total_seconds() for _ in range(5))
                for user in users
            )
            yield Figure(f"{STORES[kind]}: list of 100,000, {name}", slowest * 1000, "ms", at_most=50)


def crowd(kind: str) -> Iterator[Figure]:
    def follow(job: int) -> list[int]:
        with server.client(server.token) as viewer:
            return [int(number) for name, number, _ in viewer.events(f"jobs/{job}/events") if name == "node"]

    with prepared(kind, 5) as server, ThreadPoolExecutor(150) as threads:
        path = f"templates/{server.start(workers=2).admin.template('w')}/launch"
        began = time.perf_counter()
        jobs = list(threads.map(lambda _: server.admin.ask("POST", path, {})["job"]["id"], range(50)))
        seen = list(threads.map(follow, jobs * 2))
        took, ended = time.perf_counter() - began, [server.admin.ended(job) for job in jobs] * 2
        wrong = sum(numbers != list(range(1, job["sequence"] + 1)) for numbers, job in zip(seen, ended, strict=True))
        yield Figure(f"{STORES[kind]}: 50 workflows of 5 nodes, with 100 viewers", took, "s")
        yield Figure(
            "  workflows that did not succeed", sum(job["status"] != "successful" for job in ended), "", at_most=0
        )
        yield Figure("  events received", sum(map(len, seen)), "")
        yield Figure("  viewers with a lost or repeated event", wrong, "", at_most=0)


PARTS: dict[str, Part] = {"start": start} | {
    f"{part.__name__}-{kind}": partial(part, kind) for part in (latency, lists, crowd) for kind in STORES
}

if __name__ == "__main__":
    sys.exit(report(PARTS))

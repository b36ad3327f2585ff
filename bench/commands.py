"""Times the commands about jobs, from start to exit, on a store of 5 jobs and on one of 100,000."""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from bench.server import fill, prepared
from bench.workflows import ROUNDS, Figure, report
from tests.server.support import Server

WITHOUT_THE_STORE = ("--help", "workflow list", "workflow check", "workflow preview w")
WITH_THE_STORE = ("jobs", "jobs --json", "jobs 1", "logs 1", "user list", "token list", "credential list")


def timed(server: Server, command: str, note: str = "") -> Figure:
    def once() -> float:
        began = time.perf_counter()
        server.project.text(*command.split())
        return time.perf_counter() - began

    return Figure(f"onward {command}{note}", statistics.median(once() for _ in range(ROUNDS)) * 1000, "ms")


def commands() -> Iterator[Figure]:
    with prepared("sqlite", 4) as server:
        server.project.run("w")
        yield from (timed(server, command) for command in WITHOUT_THE_STORE)
        yield from (timed(server, command, ", 5 jobs") for command in WITH_THE_STORE)
        fill(server, 100_000)
        yield from (timed(server, command, ", 100,000 jobs") for command in WITH_THE_STORE)


if __name__ == "__main__":
    sys.exit(report({"commands": commands}))

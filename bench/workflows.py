"""Measures workflows against their speed targets, in a scratch folder. Exits 1 if one is missed."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from onward.jobs import home, launch, recovery
from onward.jobs.claims import Worker
from onward.jobs.model import Job, Result
from onward.workflow.model import Launch, Settings, Status

BIN = Path(sys.executable).parent
ROUNDS = 3
TASKS = {
    "debug": {"debug": {"msg": "hello"}},
    "command": {"command": "/bin/true"},
    "clock": {"set_stats": {"data": {"times": "{{ times | default([]) + [now().timestamp()] }}"}}},
}


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def missed(self) -> bool:
        return not (self.at_least or 0) <= self.value <= (float("inf") if self.at_most is None else self.at_most)

    def __str__(self) -> str:
        bounds = {"at most": self.at_most, "at least": self.at_least}
        target = " ".join(f"{words} {bound}" for words, bound in bounds.items() if bound is not None)
        return f"{self.name:<62}{self.value:>8.1f} {self.unit:<3} {target}{'  MISSED' * self.missed}".rstrip()


type Part = Callable[[], Iterator[Figure]]


def define(shape: str, size: int, task: str) -> str:
    play = {"hosts": "all", "gather_facts": False, "tasks": [TASKS[task]]}
    Path(f"{task}.yml").write_text(json.dumps([play]))
    nodes: list[dict[str, Any]] = [{"identifier": f"n{n}", "unified_job_template": f"{task}.yml"} for n in range(size)]
    if shape == "chain":
        for parent, child in pairwise(nodes):
            parent["success_nodes"] = [child["identifier"]]
    else:
        nodes[0]["success_nodes"] = [node["identifier"] for node in nodes[1:]]
    Path("workflow.json").write_text(json.dumps({"controller_workflows": [{"name": shape, "workflow_nodes": nodes}]}))
    return "workflow.json"


def start(*command: object) -> psutil.Popen:
    with open("output", "w") as output:
        return psutil.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.DEVNULL)


def seconds(*command: object) -> float:
    began = time.perf_counter()
    if start(*command).wait() != 0:
        sys.exit(f"{command} failed: {Path('output').read_text()[-2000:]}")
    return time.perf_counter() - began


def workflow_command(shape: str, size: int, task: str) -> tuple[object, ...]:
    return BIN / "onward", "workflow", "run", define(shape, size, task), "--json"


def percentiles(name: str, samples: list[float], at_most: float | None) -> Iterator[Figure]:
    yield Figure(f"{name}, median", statistics.median(samples) * 1000, "ms", at_most)
    yield Figure(f"{name}, 95th percentile", statistics.quantiles(samples, n=20)[-1] * 1000, "ms", at_most)


def scheduler_hand_off() -> Iterator[Figure]:
    """Time the two transactions between jobs: recording a result, and claiming what follows."""
    choice = launch.choose(Path.cwd(), define("chain", 1000, "debug"), None, Settings(), fetch=False)
    samples = []
    with recovery.open_scheduler() as scheduler, home.ownership() as owner:

        def claim() -> list[Job | None]:
            with scheduler.store.reading() as session:
                queued = session.queued(owner, 1)
            return [scheduler.claim(job, Worker(owner, 1)) for job in queued]

        scheduler.submit(launch.prepare(choice, Launch()), owner)
        claimed = claim()
        while claimed:
            began = time.perf_counter()
            scheduler.finish(*claimed, Result(Status.SUCCESSFUL))
            claimed = claim()
            samples.append(time.perf_counter() - began)
    yield from percentiles("Hand-off in the scheduler", samples, 20)


def whole_hand_off() -> Iterator[Figure]:
    """Each node's only task reads the clock, so a gap holds all from one task to the next."""
    seconds(*workflow_command("chain", 100, "clock"))
    times = json.loads(Path("output").read_text())["artifacts"]["times"]
    yield from percentiles("Hand-off in all", [after - before for before, after in pairwise(times)], 100)


def against_a_shell_loop(task: str) -> Iterator[Figure]:
    ours = workflow_command("chain", 20, task)
    loop = "sh", "-ec", 'for _ in $(seq 20); do "$0" "$1"; done', BIN / "ansible-playbook", f"{task}.yml"
    onward, ansible = statistics.median(seconds(*ours) for _ in range(ROUNDS)), seconds(*loop)
    yield Figure(f"Chain of 20 `{task}` playbooks", onward, "s")
    yield Figure("  as a shell loop of ansible-playbook", ansible, "s")
    yield Figure("  speed-up", ansible / onward, "x", at_least=5)


def watched(shape: str, size: int) -> tuple[float, float, float]:
    """Return the seconds, and the peak megabytes of the command alone (RSS) and with all its processes (PSS)."""
    began, alone, together = time.perf_counter(), 0, 0
    process = start(*workflow_command(shape, size, "debug"))
    while True:
        try:
            if process.wait(0.25) != 0:
                sys.exit(f"the {shape} of {size} failed")
            return time.perf_counter() - began, alone / 1e6, together / 1e6
        except psutil.TimeoutExpired:
            alone = max(alone, process.memory_info().rss)
            together = max(together, sum(map(proportional_size, [process, *process.children(recursive=True)])))


def proportional_size(process: psutil.Process) -> int:
    try:
        return int(process.memory_full_info().pss)
    except psutil.Error:
        return 0


def growth(shape: str) -> Iterator[Figure]:
    (small, _, _), (large, alone, together) = watched(shape, 100), watched(shape, 1000)
    yield Figure(f"{shape.capitalize()} of 100", small, "s")
    yield Figure(f"{shape.capitalize()} of 1,000", large, "s")
    yield Figure("  ratio", large / small, "x", at_most=12)
    yield Figure("  peak memory of the command", alone, "MB", at_most=300)
    yield Figure("  peak memory with all its processes", together, "MB", at_most=300)


PARTS: dict[str, Part] = {
    "scheduler": scheduler_hand_off,
    "hand-off": whole_hand_off,
    **{task: partial(against_a_shell_loop, task) for task in ("debug", "command")},
    **{shape: partial(growth, shape) for shape in ("chain", "fan-out")},
}


def report(parts: dict[str, Part]) -> int:
    """Print the figures of the parts that the command line names, or of all."""
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"There is no part {', '.join(unknown)}. The parts are {', '.join(parts)}.")
    missed = False
    for name in sys.argv[1:] or parts:
        for figure in parts[name]():
            print(figure, flush=True)
            missed |= figure.missed
    return int(missed)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(ONWARD_HOME=f"{scratch}/home", ONWARD_LINGER="0", ANSIBLE_CONFIG=f"{scratch}/ansible.cfg")
        os.environ.pop("ONWARD_DATABASE", None)
        Path("ansible.cfg").write_text(f"[defaults]\ninventory = hosts\nremote_tmp = {scratch}/tmp\n")
        Path("hosts").write_text(f"local ansible_connection=local ansible_python_interpreter={sys.executable}\n")
        return report(PARTS)


if __name__ == "__main__":
    sys.exit(main())

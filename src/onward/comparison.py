"""Finds the tasks whose results differ between two recorded runs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

type Entry = dict[str, Any]

ABSENT = "(nothing)"
# Keys that differ between any two runs of one engine: clocks, counters, sets, and a login's own environment.
VOLATILE = re.compile(
    r"start|end|stop|delta|elapsed|[am]time|date|expires|invocation|exception|_ansible_.*|ansible_job_id|results_file"
    r"|(ansible_)?(date_time|uptime_seconds|loadavg|mem(free|ory)_mb|swapfree_mb|env|interfaces|virtualization_tech_\w+)"
    r"|(size|block|inode)_(available|used)|(CPUUsage|Memory|Tasks|IO|IP|Watchdog)\w*|StatusText"
)
TEMPORARY = re.compile(r"/[^\s\"']*ansible-(tmp|local)-[^\s\"']*")


@dataclass(frozen=True)
class Difference:
    task: str
    place: str
    host: str
    values: list[tuple[str, Any, Any]]  # What differs, and its value in each run.


def differences(ours: Iterable[Entry], theirs: Iterable[Entry]) -> list[Difference]:
    left, right = _by_step(ours), _by_step(theirs)
    found = []
    for step in {**right, **left}:
        one, other = left.get(step, {"status": "not run"}), right.get(step, {"status": "not run"})
        if one["status"] != other["status"]:
            values = [("status", one["status"], other["status"])]
        else:
            values = list(_unequal("", one["result"], other["result"]))
        if values:
            found.append(Difference((other | one)["task"], step[0], step[1], values))
    return found


def _by_step(entries: Iterable[Entry]) -> dict[tuple[str, str, int], Entry]:
    """A step is one time that one host reached the task that is written at one place."""
    times: Counter[tuple[str, str]] = Counter()
    steps = {}
    for entry in entries:
        times[where := (entry["place"], entry["host"])] += 1
        steps[*where, times[where]] = entry
    return steps


def _unequal(path: str, one: Any, other: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(one, dict) and isinstance(other, dict):
        for key in (key for key in one | other if not VOLATILE.fullmatch(key)):
            yield from _unequal(f"{path}.{key}".removeprefix("."), one.get(key, ABSENT), other.get(key, ABSENT))
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        if path.endswith("ansible_mounts"):  # Ansible lists them in the order in which they answer.
            one, other = (
                sorted(mounts, key=lambda each: each["mount"] if isinstance(each, dict) else "")
                for mounts in (one, other)
            )
        for index, pair in enumerate(zip(one, other, strict=True)):
            yield from _unequal(f"{path}[{index}]", *pair)
    elif one != other and TEMPORARY.sub("", str(one)) != TEMPORARY.sub("", str(other)):
        yield path, one, other

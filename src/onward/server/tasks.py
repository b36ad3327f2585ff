"""Reads each host's result for each task out of the output of Ansible's default callback."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

type Outcome = Literal["skipped", "ok", "changed", "ignored", "failed", "unreachable"]

_BY_WORD: dict[str, Outcome] = {
    "skipping": "skipped",
    "ok": "ok",
    "changed": "changed",
    "failed": "failed",
    "fatal": "failed",
}
_RISING: list[Outcome] = ["skipped", "ok", "changed", "ignored", "failed", "unreachable"]
_BANNER = re.compile(r"(PLAY|TASK|RUNNING HANDLER) \[(.*)\](?: \[CHECK MODE\])? \*+")
_RESULT = re.compile(r"(ok|changed|skipping|failed|fatal): \[([^\] ]+)[^\]]*\](: UNREACHABLE!)?")


@dataclass
class HostResult:
    outcome: Outcome
    line: int


@dataclass
class Task:
    play: str
    name: str
    is_handler: bool
    line: int
    results: dict[str, HostResult] = field(default_factory=dict)


def read(lines: Iterable[str]) -> list[Task]:
    """Lines count from 0. A loop gets the gravest outcome of its items."""
    tasks: list[Task] = []
    play, last = "", None
    for number, line in enumerate(lines):
        if banner := _BANNER.fullmatch(line):
            if banner[1] == "PLAY":
                play = banner[2]
            else:
                tasks.append(Task(play, banner[2], banner[1] != "TASK", number))
        elif tasks and (found := _RESULT.match(line)):
            result = HostResult("unreachable" if found[3] else _BY_WORD[found[1]], number)
            known = tasks[-1].results.get(found[2], result)
            tasks[-1].results[found[2]] = best = max(known, result, key=lambda each: _RISING.index(each.outcome))
            last = best if best.outcome in ("failed", "unreachable") else last
        elif line == "...ignoring" and last:
            last.outcome = "ignored"
    return tasks

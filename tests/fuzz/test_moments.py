"""A run is killed at any moment, and resumed. Every task runs, and none twice unless the resume has named it."""

import re
import time
from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.resume.support import Job, log, play
from tests.support import finish, wait_until

NAMES = ["t1", "t2", "t3", "t4"]
GATE = {"name": "gate", "shell": "until test -e {{ scratch }}/open; do sleep 0.02; done"}
SITE = play(*(log(name, notify="h") for name in NAMES), GATE, handlers=[log("h")], hosts="all", strategy="free")


@settings(max_examples=max(3, settings.default.max_examples // 80), suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=True))
def test_a_kill_at_any_moment(project, linger, seeded):
    job, lines = Job(project).write(SITE), seeded.randint(1, 3 * len(NAMES))
    project.empty_scratch()
    process = project.start()
    wait_until(lambda: sum(path.read_text().count("\n") for path in project.scratch.glob("*.log")) >= lines)
    time.sleep(seeded.uniform(0, 0.02))
    process.kill()
    assert "Traceback" not in finish(process).text
    (project.scratch / "open").touch()
    named = re.findall(r"^  (.*): '(\w+)' \S+ gave no answer", job.resume().succeeded().out, re.MULTILINE)
    may_repeat = {(host, task) for hosts, task in named for host in hosts.split(", ")}
    ran = Counter((host, task) for host, tasks in job.logs().items() for task in tasks.split())
    assert ran.keys() == {(host, task) for host in "abc" for task in (*NAMES, "h")}
    assert all(count == 1 or (count == 2 and step in may_repeat) for step, count in ran.items()), job.last.out
    assert project.onward("handlers", "list").out == "No handler is owed.\n"

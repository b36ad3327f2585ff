"""Measures the ledger, the journal and `onward tags` against their targets. Exits 1 if one is missed.

`--overhead` also times the headline workloads with and without each. That needs root and `bench/fleet up 10`.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playbooks import COMMON, FLEET, HEADLINE, SCRIPTS, WORKLOADS, fleet
from workflows import Figure

PASSES = 5
HOSTS = "[many]\nn[1:100] ansible_connection=local\n"
GATE = "  - fail:\n    when: go is undefined\n"


def measured(*arguments, exit_code=0, **environment):
    """Return the seconds and the peak megabytes of one command."""
    started = time.perf_counter()
    null = subprocess.DEVNULL
    process = subprocess.Popen(arguments, env=os.environ | environment, stdin=null, stdout=null, stderr=null)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != exit_code:
        sys.exit(f"{arguments} ended with exit code {process.returncode}")
    return time.perf_counter() - started, usage.ru_maxrss / 1000


def onward(*arguments, **options):
    return measured(SCRIPTS / "onward", *arguments, ONWARD_LINGER="0", **options)


def tags():
    task = "  - name: task {0}\n    copy:\n      dest: /srv/{0}\n      content: hello\n    tags: [tag{1}]\n"
    Path("tags.yml").write_text("- hosts: all\n  tasks:\n" + "".join(task.format(n, n % 40) for n in range(2000)))
    seconds = statistics.median(onward("tags", "tags.yml")[0] for _ in range(PASSES))
    yield Figure("onward tags, 2,000 tasks", seconds * 1000, "ms", at_most=1000)


def resume_after(tasks, passes=PASSES):
    """Fail behind these tasks on 100 hosts. Return a resume's seconds and megabytes, and the journal's megabytes."""
    Path("hosts").write_text(HOSTS)
    Path("site.yml").write_text(f"- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}{GATE}")
    onward("playbook", "-i", "hosts", "site.yml", exit_code=2)
    size = max(path.stat().st_size for path in Path(os.environ["ONWARD_HOME"], "journals").iterdir()) / 1e6
    each = [onward("resume", "--check", "-e", "go=1") for _ in range(passes)]
    onward("resume", "-e", "go=1")
    return *map(statistics.median, zip(*each, strict=True)), size


def carrying():
    def tasks(count, width):
        return f'  - debug: {{msg: "{{{{ inventory_hostname * {width} }}}}"}}\n    register: last\n' * count

    nothing = resume_after("")[0]
    seconds, little_memory, little = resume_after(tasks(100, 1))
    yield Figure("Carrying 10,000 registered results", (seconds - nothing) * 1000, "ms", at_most=1000)
    yield Figure("The whole resume, start-up included", seconds * 1000, "ms")
    yield Figure(f"Memory of a resume, journal of {little:.0f} MB", little_memory, "MB")
    for width in (1000, 10_000):
        _, memory, size = resume_after(tasks(100, width), passes=1)
        yield Figure(f"Memory of a resume, journal of {size:.0f} MB", memory, "MB", at_most=round(little_memory + 16))


def overhead(passes):
    off = {"journal": ({"ONWARD_JOURNAL_DAYS": "0"}, "true"), "ledger": ({}, "false"), None: ({}, "true")}
    start = [FLEET, "run", SCRIPTS / "onward", "playbook", "-i", fleet("inventory"), "-i", WORKLOADS / "many.ini"]

    def seconds(workload, without):
        environment, ledger = off[without]
        variables = f"{{stamp: r{time.time_ns()}, onward_durable_handlers: {ledger}}}"
        return measured(*start, "-f", "10", "-e", variables, WORKLOADS / f"{workload}.yml", **COMMON | environment)[0]

    for workload in HEADLINE:
        for part in ("journal", "ledger") if workload in ("site", "deploy") else ("journal",):
            pairs = [(seconds(workload, None), seconds(workload, part)) for _ in range(passes + 1)][1:]
            with_it, without = map(statistics.median, zip(*pairs, strict=True))
            yield Figure(
                f"{workload}: time with the {part}, of that without", with_it / without * 100, "%", at_most=105
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--overhead", type=int, nargs="?", const=9, metavar="PASSES")
    options, missed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(ONWARD_HOME=f"{folder}/home", ONWARD_LINGER="5")
        for figures in (tags(), carrying(), overhead(options.overhead) if options.overhead else ()):
            for figure in figures:
                print(figure, flush=True)
                missed |= figure.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

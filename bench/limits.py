"""Measures time and memory at a usual size, at ten times that, near each limit and past it. Exits 1 on a miss.

Past a limit, the refusal must name the file, and come in under 5 seconds within 1 GB.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path

from onward.workflow import limits

ONWARD = Path(sys.executable).with_name("onward")
HEAD = "controller_workflows:\n- name: w\n"
ONE_NODE = f"{HEAD}  workflow_nodes: [{{identifier: a, unified_job_template: step.yml}}]\n"
STEP = [{"hosts": "localhost", "gather_facts": False, "tasks": [{"set_stats": {"data": {"x": "{{ 'x' * size }}"}}}]}]


def chain(size):
    """Each node also leads to one shared rollback, which is the hardest shape to check."""
    node = "  - {{identifier: n{}, unified_job_template: step.yml, success_nodes: [{}], failure_nodes: [n0]}}\n"
    links = [*pairwise(range(1, size)), (size - 1, None)]
    nodes = "".join(node.format(own, f"n{child}" if child else "") for own, child in links)
    return f"{HEAD}  workflow_nodes:\n{nodes}  - {{identifier: n0, unified_job_template: step.yml}}\n"


def text(size):
    return f"{ONE_NODE}  extra_vars:\n" + "".join(f"    v{n:07}: {'x' * 85}\n" for n in range(size // 100))


def nested(levels):
    return f"{ONE_NODE}  extra_vars: {{deep: {'[' * (levels - 4)}{']' * (levels - 4)}}}\n"


def aliases(values):
    return f"{ONE_NODE}  extra_vars:\n    a: &a [{'x,' * 99}]\n    b: [{'*a,' * (values // 100)}]\n"


def values(count):
    return f"{ONE_NODE}  extra_vars: {{a: [{'1,' * count}]}}\n"


def artifacts(size):
    nodes = [{"identifier": name, "unified_job_template": "step.yml"} for name in "ab"]
    nodes[0]["success_nodes"] = ["b"]
    return json.dumps({"controller_workflows": [{"name": "w", "extra_vars": {"size": size}, "workflow_nodes": nodes}]})


# The usual size, ten times that, one near the limit and one past it.
ROWS = {
    "nodes": (chain, "check", (100, 1000, limits.NODES, limits.NODES + 1)),
    "bytes": (text, "check", (100_000, 1_000_000, limits.FILE_BYTES - 1000, limits.FILE_BYTES + 1000)),
    "levels": (nested, "check", (6, 60, limits.NESTING, 10 * limits.NESTING)),
    "values": (values, "check", (10_000, 100_000, limits.VALUES - 1000, 5 * limits.VALUES)),
    "values-by-alias": (aliases, "check", (10_000, 100_000, limits.VALUES - 1000, 100 * limits.VALUES)),
    "artifact-bytes": (artifacts, "run", (10_000, 100_000, limits.ARTIFACT_BYTES - 100, limits.ARTIFACT_BYTES + 1)),
}


def save(write, size):
    Path("w.yml").write_text(write(size))


def measured(action):
    """Return the exit code, the output, the seconds and the peak megabytes of the command's largest process."""
    began = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen([ONWARD, "workflow", action, "w.yml"], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        return process.returncode, output.read(), time.perf_counter() - began, usage.ru_maxrss / 1000


def main():
    missed = False
    # A command's peak memory starts from that of this process, so another one makes the files.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as writer:
        os.chdir(scratch)
        os.environ["ONWARD_HOME"] = f"{scratch}/home"
        Path("step.yml").write_text(json.dumps(STEP))
        for name in sys.argv[1:] or ROWS:
            write, action, sizes = ROWS[name]
            for size in sizes:
                writer.submit(save, write, size).result()
                code, output, seconds, megabytes = measured(action)
                is_refused = (
                    code != 0 and "the limit of" in output and ("step.yml" if action == "run" else "w.yml:") in output
                )
                is_right = is_refused and seconds < 5 and megabytes < 1000 if size == sizes[-1] else code == 0
                verdict = ("refused" if code else "") + "  MISSED" * (not is_right)
                print(f"{name:<16}{size:>12,}{seconds:>7.2f} s{megabytes:>6.0f} MB  {verdict}".rstrip(), flush=True)
                missed |= not is_right
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

"""Random playbooks, failed or killed at a random step: the resume ends where a run that never failed does."""

import random
import shutil
from collections import Counter

import pytest

from tests.resume.support import play
from tests.support import finish, wait_until

FILE = "{{ scratch }}/{{ inventory_hostname }}"


class RandomPlaybook:
    """Each task writes a file and extends `sum`, which every later task depends on."""

    def __init__(self, seeded):
        self._random = seeded
        self.files = {"group_vars/all.yml": {"sum": ""}}
        self.blocks = {}  # For each task, the tasks of the outermost block with a rescue or always around it.
        self.plays = [self._play(number) for number in range(2)]

    def _play(self, number):
        self._handlers = [f"h{number}{letter}" for letter in "xy"]
        handlers = [self._shell(name, "") for name in self._handlers]
        self.blocks |= {name: set() for name in self._handlers}
        how = self._random.choice([{}, {}, {"serial": 1}, {"serial": 2}, {"any_errors_fatal": True}])
        last = {"copy": {"content": "{{ sum }}", "dest": f"{FILE}.sum"}}
        tasks = [step for _ in range(3) for step in self._steps(0, None)]
        return play(*tasks, name=f"p{number}", hosts="all", handlers=handlers, post_tasks=[last], **how)

    def _shell(self, name, content, file=FILE, place=None):
        place = f"{name}{{{{ turn | default('') }}}}{place or ''}"
        script = (
            f"if [ -e {FILE}.{place}.fail ]; then exit 1; fi; "
            f"if [ -e {FILE}.{place}.hang ]; then touch {{{{ scratch }}}}/hanging; sleep 60; fi; "
            f"echo {place} >>{FILE}.log; echo '{content}' >{file}.{place}.out; echo {name}"
        )
        return {"name": name, "shell": script}

    def _steps(self, depth, block, may_loop=True):
        pick = self._random
        match pick.choice(["task", "task", "loop", "once", "flush"] + ["block", "include"] * 2 * (depth < 2)):
            case "flush":
                return [{"meta": "flush_handlers"}]
            case "block":
                block = {*self._handlers} if block is None else block
                body = [*self._steps(depth + 1, block, may_loop), *self._steps(depth + 1, block, may_loop)]
                if pick.random() < 0.5:
                    return [{"block": body, "rescue": [{"fail": None}]}]
                return [{"block": body, "always": self._steps(depth + 1, block, may_loop)}]
            case "include":
                loops = may_loop and pick.random() < 0.5
                steps = [step for _ in range(2) for step in self._steps(depth + 1, block, may_loop and not loops)]
                self.files[name := f"i{len(self.files)}.yml"] = steps
                return [
                    {"include_tasks": name}
                    | ({"loop": ["p", "q"], "loop_control": {"loop_var": "turn"}} if loops else {})
                ]
            case kind:
                return self._task(kind, block)

    def _task(self, kind, block):
        self.blocks[name := f"t{len(self.blocks)}_"] = set() if block is None else block
        self.blocks[name].update([name] if block is not None else [])
        if kind == "once":
            task = self._shell(name, "", "{{ scratch }}/once") | {"run_once": True}
        elif kind == "loop":
            task = self._shell(name, "{{ sum }}", place="{{ item }}") | {"loop": [1, 2, 3]}
        else:
            task = self._shell(name, "{{ sum }}") | {"notify": self._random.choice(self._handlers)}
        value = "r.results | map(attribute='stdout') | join" if kind == "loop" else "r.stdout"
        return [task | {"register": "r"}, {"set_fact": {"sum": f"{{{{ sum ~ ({value}) }}}}"}}]


def outcome(job):
    """Return the hosts' files, and how often each step ran on each host."""
    ran = Counter((host, step) for host, steps in job.logs().items() for step in steps.split())
    files = {path.name: path.read_text() for path in job.scratch.iterdir() if path.suffix in (".out", ".sum")}
    shutil.rmtree(job.scratch)
    job.scratch.mkdir()
    return files, ran


def by_step(ran):
    """Which host runs a `run_once` task depends on which are left, so steps are counted over all hosts."""
    return Counter(step for _, step in ran.elements())


def task_of(step):
    return step[: step.index("_") + 1] if "_" in step else step[:3]


def check(job, seed):
    seeded = random.Random(seed)
    playbook = RandomPlaybook(seeded)
    job.write(*playbook.plays, **playbook.files).project.run().succeeded()
    expected_files, expected_ran = outcome(job)
    for harm in ("fail", "hang"):
        host, step = seeded.choice(sorted(expected_ran))
        (fault := job.scratch / f"{host}.{step}.{harm}").touch()
        process = job.project.start()
        if harm == "hang":
            wait_until((job.scratch / "hanging").exists)
            process.kill()
        assert finish(process).code in (2, -9)
        fault.unlink()
        job.resume().succeeded()
        files, ran = outcome(job)
        assert files == expected_files
        assert not by_step(expected_ran) - by_step(ran)
        repeated = {task_of(each) for each in by_step(ran) - by_step(expected_ran)}
        # A kill also catches the other hosts in that task.
        assert repeated <= ({task_of(step)} if harm == "hang" else playbook.blocks[task_of(step)])


@pytest.mark.parametrize("seed", range(10))
def test_a_resumed_run_equals_one_that_never_failed(job, seed):
    check(job, seed)

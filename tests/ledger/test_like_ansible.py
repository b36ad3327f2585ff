"""Random plays: the ledger adds no handler to a run without failures, and loses none in one that fails.

Several plays and hosts share one run, because starting the oracle is what takes the time.
"""

import random

import pytest
import yaml

from tests.support import ANSIBLE

HANDLERS = ("h0", "h1", "h2", "h3")
HOSTS = "abc"


class RandomPlay:
    """A task that notifies reports a change until `done` names it, as a real one does until it has run."""

    def __init__(self, seeded, name, files):
        self._random, self._name, self._files = seeded, name, files
        self.tasks = []

    def play(self):
        pick = self._random
        handlers = [{"name": f"{self._name} {each}", "debug": None, "changed_when": True} for each in HANDLERS]
        for index, handler in enumerate(handlers):
            if pick.random() < 0.4:
                handler["listen"] = "topic"
            if index < 3 and pick.random() < 0.3:
                handler["notify"] = pick.choice(handlers[index + 1 :])["name"]
        handlers[0]["listen"] = "topic"
        sections = {section: self._steps(0) for section in ("pre_tasks", "tasks", "post_tasks")}
        how = pick.choice([{}, {}, {"serial": 2}, {"force_handlers": True}])
        return {"name": self._name, "hosts": "all", "gather_facts": False, **how, **sections, "handlers": handlers}

    def _steps(self, depth):
        return [self._step(depth) for _ in range(self._random.randint(1, 3))]

    def _step(self, depth):
        pick = self._random
        match pick.choice(["task"] * 5 + ["flush"] + ["block", "include"] * (depth < 2)):
            case "flush":
                return {"meta": "flush_handlers"}
            case "block":
                return {"block": self._steps(depth + 1), "always": self._steps(depth + 1)}
            case "include":
                steps = self._steps(depth + 1)
                self._files[name := f"included{len(self._files)}.yml"] = yaml.safe_dump(steps)
                return {"include_tasks": name}
        self.tasks.append(name := f"{self._name} t{len(self.tasks)}")
        task = {
            "name": name,
            "debug": None,
            "notify": pick.sample(["topic", *(f"{self._name} {each}" for each in HANDLERS)], pick.randint(1, 2)),
            "changed_when": f"inventory_hostname in {pick.sample(HOSTS, pick.randint(0, 3))}"
            f" and '{name}' not in done[inventory_hostname]",
            "failed_when": f"'{name}' in failing[inventory_hostname]",
        }
        return task | pick.choice([{}, {}, {"loop": [1, 2]}, {"when": f"inventory_hostname != '{pick.choice(HOSTS)}'"}])


def write_plays(project, seed):
    seeded, files = random.Random(seed), {}
    plays = [RandomPlay(seeded, f"p{number}", files) for number in range(3)]
    project.write({"site.yml": yaml.safe_dump([each.play() for each in plays], sort_keys=False)} | files)
    return seeded, [name for each in plays for name in each.tasks]


def run(project, done=(), failing=(), **options):
    state = {
        key: {host: [name for name, each in pairs if each == host] for host in HOSTS}
        for key, pairs in (("done", done), ("failing", failing))
    }
    return project.write({"group_vars/all.yml": yaml.safe_dump(state)}).run(**options)


@pytest.mark.parametrize("seed", range(8))
def test_random_plays(project, seed):
    seeded, tasks = write_plays(project, seed)
    expected = run(project, engine=ANSIBLE).succeeded().handlers
    assert expected
    assert run(project).succeeded().handlers == expected

    for _ in range(3):
        failed = run(project, failing=[(seeded.choice(tasks), host) for host in HOSTS])
        done = [(name, host) for name, host, status in failed.events if status == "changed"]
        again = run(project, done).succeeded()
        assert {*failed.handlers, *again.handlers} == set(expected)
        assert "still owed" not in again.out
    assert run(project, [(name, host) for name in tasks for host in HOSTS]).succeeded().handlers == []

"""Random plays and roles: a failed run and the run after it together run every handler that a clean run does."""

import json
import random
import re
import shutil

SEEDS = 12
DEEPEST = 2


class Author:
    """Every step prints what it is, fails when `failing` names it, and changes unless `done` does."""

    def __init__(self, seed):
        self.chance, self.files, self.steps, self._roles = random.Random(seed), {}, [], []
        self.files["site.yml"] = [self._play(number) for number in range(self.chance.randint(1, 2))]

    def _sometimes(self, share, **keywords):
        return keywords if self.chance.random() < share else {}

    def _step(self, message):
        self.steps.append(name := f"s{len(self.steps)}")
        return name, {"debug": {"msg": message.replace("STEP", name)}, "failed_when": f"failing == '{name}'"}

    def _handler(self, name, later):
        step, body = self._step("ran STEP {{ inventory_hostname }} {{ number }}")
        if self.chance.random() < 0.2:
            self.files[f"{step}.yml"] = [body]
            body = {"include_tasks": f"{{{{ playbook_dir }}}}/{step}.yml"}
        elif later:
            body |= self._sometimes(0.25, changed_when=True, notify=later[0])
        return {"name": name, **body, **self._sometimes(0.4, listen="topic")}

    def _handlers(self, names):
        return [self._handler(name, names[index + 1 :]) for index, name in enumerate(names)]

    def _role(self, depth):
        if self._roles and self.chance.random() < 0.4:
            return self.chance.choice(self._roles)
        names = self.chance.sample(["one", "two", "three", "four"], self.chance.randint(1, 2))
        role = f"r{len(self.steps)}"
        self.files[f"roles/{role}/handlers/main.yml"] = self._handlers(names)
        self.files[f"roles/{role}/tasks/main.yml"] = self._tasks(depth + 1, [*names, f"{role} : {names[0]}"])
        self._roles.append(role)
        return role

    def _task(self, depth, names):
        match self.chance.choice(["change"] * 3 + ["flush"] + ["role", "role", "block"] * (depth < DEEPEST)):
            case "flush":
                return {"meta": "flush_handlers"}
            case "role":
                return {self.chance.choice(["include_role", "import_role"]): {"name": self._role(depth)}}
            case "block":
                return {"block": self._tasks(depth + 1, names), "always": self._tasks(depth + 1, names)}
        step, body = self._step("did STEP{{ inventory_hostname }}{{ number }}")
        body |= {"name": step, "changed_when": f"'{step}' ~ inventory_hostname ~ number not in done"}
        body |= self._sometimes(0.15, run_once=True) | self._sometimes(0.15, when="inventory_hostname == 'b'")
        return body | {"notify": self.chance.choice([*names, "topic"])}

    def _tasks(self, depth, names):
        return [self._task(depth, names) for _ in range(self.chance.randint(1, 2))]

    def _play(self, number):
        handlers = self._handlers(names := ["one", "two"])
        handlers[0]["listen"] = "topic"
        play = {"name": f"play {number}", "hosts": "a,b", "gather_facts": False, "vars": {"number": number}}
        play |= {"tasks": self._tasks(0, names), "post_tasks": self._tasks(0, names), "handlers": handlers}
        return play | self.chance.choice([{}, {}, {"serial": 1}, {"force_handlers": True}])


def test_no_handler_is_lost_whichever_step_fails(project, linger):
    def run(failing="", done=()):
        ended = project.run("-e", json.dumps({"failing": failing, "done": done}))
        ran = set(re.findall(r'(?:ok|changed): \[\w\] => \{\s+"msg": "ran (.*)"', ended.out))
        return ended, ran, re.findall(r'changed: \[\w\] => \{\s+"msg": "did (\w+)"', ended.out)

    made_up_for = 0
    for seed in range(SEEDS):
        shutil.rmtree(f"{project.environment['ONWARD_HOME']}/ledger", ignore_errors=True)
        author = Author(seed)
        project.write({name: json.dumps(content) for name, content in author.files.items()})
        clean, expected, _ = run()
        assert "still owed" not in clean.succeeded().text, seed
        _, before, done = run(failing=author.chance.choice(author.steps))
        again, after, _ = run(done=done)
        assert (again.code, expected - before - after) == (0, set()), seed
        made_up_for += "owed by" in again.text
    assert made_up_for

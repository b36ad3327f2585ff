"""Playbooks whose tasks write their names to a log for each host, so that a test sees what really ran."""

import re

import yaml


def log(name, **keywords):
    """A task that logs its name, unless the file `broken.HOST.NAME` makes it fail first."""
    command = f"test ! -e {{{{ scratch }}}}/broken.{{{{ inventory_hostname }}}}.{name} && echo {name}"
    text = keywords.pop("text", "")
    return {"name": name, "shell": f"{command}{text} >>{{{{ scratch }}}}/{{{{ inventory_hostname }}}}.log", **keywords}


def play(*tasks, **keywords):
    return {"name": "site", "hosts": "a", "gather_facts": False, "tasks": list(tasks), **keywords}


class Job:
    def __init__(self, project):
        self.project, self.scratch = project, project.scratch

    def write(self, *plays, **files):
        for name, each in (files | ({"site.yml": list(plays)} if plays else {})).items():
            self.project.write({name: each if isinstance(each, str) else yaml.dump(each, sort_keys=False, width=999)})
        return self

    def break_at(self, *places):
        """Each place is `HOST.NAME`."""
        for path in self.scratch.glob("broken.*"):
            path.unlink()
        for place in places:
            (self.scratch / f"broken.{place}").touch()
        return self

    def fail(self, *places, arguments=(), **options):
        """Run with these places broken, mend them, and forget the logs."""
        self.failed = self.break_at(*places).project.run(*arguments, **options)
        assert self.failed.code in (2, 4), self.failed.text
        self.number = number_in(self.failed)
        self.break_at().logs()
        return self

    def resume(self, *arguments, **environment):
        self.last = self.project.onward("resume", *arguments, **environment)
        assert "Traceback" not in self.last.text, self.last.text
        return self.last

    def resumed(self, *arguments):
        """Resume, which must succeed, and return what ran."""
        self.resume(*arguments).succeeded()
        return self.logs()

    def logs(self):
        """Return each host's log since the last call."""
        found = {}
        for path in sorted(self.scratch.glob("*.log")):
            found[path.stem] = " ".join(path.read_text().split())
            path.unlink()
        return found

    def refusal(self, *arguments, **environment):
        run = self.resume(*arguments, **environment)
        assert (run.code, self.logs()) == (1, {}), run.text
        return run.err

    def journals(self):
        return sorted((self.project.folder.parent / "onward/journals").glob("*"))


def number_in(run):
    return re.search(r"onward resume (\d+)\n$", run.err)[1]

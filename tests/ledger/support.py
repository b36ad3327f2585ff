"""Short playbooks that leave debts. The same tests run over the local connection and over SSH."""

import json
import textwrap

CONFIGURE = "{name: configure, copy: {content: '{{ v | default(1) }}', dest: '{{ dir }}.conf'}, notify: restart}"
BREAK = "{name: break, fail: , when: broken | default(false)}"
RESTART = "{name: restart, command: 'true'}"
BROKEN = ("-e", '{"broken": true}')


def task(base, **keywords):
    """Add keywords to a task in flow style."""
    return base[:-1] + "".join(f", {name}: {json.dumps(value)}" for name, value in keywords.items()) + "}"


def play(*tasks, handlers=(RESTART,), **keywords):
    lines = [f"{name}: {value}" for name, value in ({"name": "site", "hosts": "a"} | keywords).items()]
    lines += ["gather_facts: false", f"tasks: [{', '.join(tasks)}]", f"handlers: [{', '.join(handlers)}]"]
    return "-" + textwrap.indent("\n".join(lines), "  ")[1:] + "\n"


class Site:
    """A project with the hosts a and b. `dir` is a prefix for each host's files, which the test finds in `files`."""

    def __init__(self, project, files, files_on_host, ledger):
        self.project, self.files, self._ledger = project, files, ledger
        project.write({"group_vars/all.yml": f"dir: '{files_on_host}/{{{{ inventory_hostname }}}}'"})

    def write(self, playbook, **files):
        self.project.write({"site.yml": playbook} | files)
        return self

    def run(self, *arguments, **options):
        return self.project.run(*arguments, **options)

    def fail(self, playbook=None, *arguments):
        """Run until `break`, which leaves what was notified so far owed."""
        run = self.write(playbook or play(CONFIGURE, BREAK)).run(*BROKEN, *arguments)
        assert (run.code, run.handlers) == (2, []), run.text
        return self

    def handlers(self, *arguments):
        """Run, and return the names of the handlers that ran."""
        return [name for name, _ in self.run(*arguments).succeeded().handlers]

    def owed(self, *arguments):
        return json.loads(self.project.onward("handlers", "list", "--json", *arguments).succeeded().out)

    def entries(self):
        """Return the files that keep the debts."""
        return sorted(path for path in self._ledger.glob("*") if path.suffix != ".lock")

    def amend(self, **fields):
        for path in self.entries():
            path.write_text(f"{path.read_text()}{json.dumps(fields)}\n")

    @property
    def is_clear(self):
        return not self._ledger.exists()

"""Each way around ansible-core's own code gives that code's result."""

import json
import random
import re
import sys

from onward.comparison import differences
from onward.upstream.secrets import MASKS_SECRETS
from tests.support import ANSIBLE, ONWARD

VARIABLES = {
    "text": "plain",
    "empty": "",
    "number": 7,
    "real": 1.5,
    "yes_": True,
    "nothing": None,
    "lines": "a\n\n",
    "again": "{{ text }}-{{ number }}",
    "alias": "{{ nested }}",
    "filtered": "{{ text | upper }}",
    "cycle": "{{ cycle }}",
    "broken": "{{ missing }}",
    "listed": [1, "{{ text }}", {"key": "{{ number }}"}],
    "omitting": {"a": "{{ omit }}", "b": 1},
    "nested": {"key": "{{ again }}", "items": 3, "deep": {"key": False}, "{{ text }}": 1},
}
NAMES = [*VARIABLES, "missing", "nested.key", "nested.items", "nested.deep.key", "alias.key", "text.key", "raw", "true"]
TEXTS = ["", "", "", " ", "/", "\\n", "}}", "{", "\n", "é", "{# c #}", "0"]


def same_under_both(project, *arguments):
    theirs = project.results(*arguments, engine=ANSIBLE)
    project.empty_scratch()
    ours = project.results(*arguments)
    assert differences(ours, theirs) == []
    return ours


def write_play(project, tasks, **keywords):
    project.write(
        {"site.yml": json.dumps([{"hosts": "a", "gather_facts": False, "tasks": tasks, **keywords}], indent=1)}
    )


def test_random_templates(project):
    choose = random.Random(1).choice

    def template():
        places = [f"{choose(TEXTS)}{{{{{choose(['', ' '])}{choose(NAMES)} }}}}" for _ in range(choose([1, 1, 2, 3]))]
        return "".join(places) + choose(TEXTS)

    sources = {f"v{number}": template() for number in range(400)} | {f"n{n}": f"{{{{ {n} }}}}" for n in VARIABLES}
    show = {"msg": ["{{ lookup('vars', item) }}", "{{ lookup('vars', item) | type_debug }}"]}
    tasks = [{"debug": show, "loop": list(sources), "ignore_errors": True}]
    tasks += [{"debug": {"msg": source}, "ignore_errors": True} for source in list(sources.values())[-60:]]
    tasks += [{"debug": {"msg": "{{ item }}"}, "loop": ["{{ listed }}", "{{ nested }}", "{{ raw }}", "{{ omitting }}"]}]
    write_play(project, tasks, vars=VARIABLES | sources)
    project.write({"group_vars/all.yml": "raw: !unsafe '{{ text }}'"})

    assert {entry["status"] for entry in same_under_both(project)} == {"ok", "failed"}


def test_random_file_edits_with_and_without_a_change(project):
    """With `notify`, these are tried in check mode first, and `copy` expects to find its file unchanged."""
    choose = random.Random(2).choice

    def task():
        path, mode = "{{ scratch }}/" + choose(["f", "f", "g", "d", "d/", "link"]), choose(["0644", "0700", None])
        word, common = choose(["one", "two"]), {"mode": mode} if mode else {}
        module, arguments = choose(
            [
                ("copy", {"dest": path, "content": word, "follow": choose([True, False])}),
                ("copy", {"dest": path, "src": "source", "force": choose([True, True, False])}),
                ("template", {"dest": path, "src": "source"}),
                ("file", {"path": path, "state": choose(["absent", "directory", "file", "touch"])}),
                ("file", {"path": "{{ scratch }}/link", "state": "link", "src": "{{ scratch }}/f", "force": True}),
                ("file", {"path": path, "owner": "no-such-user"}),
                ("lineinfile", {"path": path, "line": word, "create": choose([True, False])}),
                ("blockinfile", {"path": path, "block": word, "state": choose(["present", "absent"])}),
                ("replace", {"path": path, "regexp": "one", "replace": "two"}),
            ]
        )
        return {module: arguments | common, "notify": "Note", "ignore_errors": True, "loop": [1, 2]}

    listing = {"shell": "cd {{ scratch }}; find . -printf '%p %y %m\\n' | sort; grep -r . | sort"}
    write_play(project, [*(task() for _ in range(28)), listing], handlers=[{"name": "Note", "debug": {}}])
    project.write({"source": "one"})
    project.environment["ANSIBLE_REMOTE_TMP"] = str(project.folder)  # Whichever engine made it would warn.

    assert {entry["status"] for entry in same_under_both(project, "--diff")} == {"ok", "changed", "failed"}


def test_random_secrets_that_overlap_and_repeat_are_masked_alike(project):
    chance = random.Random(1)

    def text(shortest, longest):
        return "".join(chance.choices('qzé"', k=chance.randint(shortest, longest)))

    hide = [{"uri": {"url": "x:", "url_password": text(2, 6)}, "failed_when": False} for _ in range(5)]
    write_play(project, [*hide, {"debug": {"msg": [text(0, 60) for _ in range(200)]}}])
    ours, theirs = (project.run(engine=engine).succeeded().out.partition("[debug]")[2] for engine in (ONWARD, ANSIBLE))
    assert ours == theirs and ("$REDACTED$" in ours) == MASKS_SECRETS


def test_facts_are_the_same_each_time(project):
    write_play(project, [{"setup": {}}, {"setup": {"gather_subset": "!all"}}, {"setup": {}}])
    assert len(same_under_both(project)[-1]["result"]["ansible_facts"]) > 80


def test_a_compiled_template_does_not_show_its_text(project):
    del project.environment["XDG_CACHE_HOME"]
    write_play(project, [{"debug": {"msg": "hunter2-{{ 1 + 1 }}"}}])
    for _ in range(2):
        assert "hunter2-2" in project.run().succeeded().out
    entries = list(project.folder.with_name("home").glob(".cache/onward-controller/templates-*/*"))
    assert entries
    for entry in entries:
        assert b"hunter2" not in entry.read_bytes()
        entry.write_bytes(entry.read_bytes()[:-3])
    assert "hunter2-2" in project.run().succeeded().out


def test_profile_tells_the_hosts_time_from_the_controllers(project):
    write_play(
        project, [{"ping": {}}, {"name": "There", "command": "sleep 0.5"}, {"name": "Here", "pause": {"seconds": 1}}]
    )
    rows = {line.split()[4]: [*map(float, line.split()[1:4])] for line in project.run("--profile").err.splitlines()[2:]}
    assert max(rows["There"]) == rows["There"][2] >= 0.4
    assert max(rows["Here"]) == rows["Here"][0] >= 1


def test_many_hosts_get_the_same_results_on_several_cores(project):
    number = "inventory_hostname[1:] | int"
    tasks = [
        {
            "set_fact": {"mine": "{{ mine | default([]) + [item * (" + number + ")] }}"},
            "loop": [1, 2],
            "register": "set",
        },
        {
            "debug": {"msg": "{{ mine }} {{ set.results | length }} of {{ groups.many | length }}"},
            "when": "mine[0] is odd",
        },
        {"include_tasks": "{{ ['even', 'odd'][mine[0] % 2] }}.yml"},
        {"debug": {"msg": "{{ hostvars.n3.mine }} {{ lookup('pipe', 'echo x') if mine[0] == 150 else '' }}"}},
        {"debug": {"msg": "{{ hidden }}"}, "no_log": "{{ mine[0] > 100 }}"},
        {
            "block": [{"assert": {"that": "mine[0] % 7 > 0"}}],
            "rescue": [{"debug": {"var": "ansible_failed_task.args"}}],
        },
        {"debug": {"msg": "{{ missing if mine[0] > 190 else lookup('env', 'HOME') }}"}},
    ]
    write_play(project, tasks, hosts="many", vars={"hidden": "x"})
    project.write({"hosts": "[many]\nn[1:200]", "even.yml": "- debug: {msg: even}", "odd.yml": "- debug: {msg: odd}"})

    def results(forks):
        return sorted(json.dumps(each, sort_keys=True) for each in project.results("--forks", forks))

    assert len(alone := results("1")) > 1400
    assert results("5") == alone


def test_verbose_output_names_the_interpreter_of_an_async_job_and_its_polls(project):
    (python := project.scratch / "own-python").symlink_to(sys.executable)
    task = {"ping": {}, "async": 30, "poll": 1, "delegate_to": "other"}
    write_play(project, [task])
    project.write({"hosts": f"a\nother ansible_connection=local ansible_python_interpreter={python}"})
    lines = re.findall(r"RUN ansible\.modules\.(\w+) WITH (.*)", project.run("-vvv").succeeded().out)
    assert set(lines) == {("ping", str(python)), ("async_status", str(python))}

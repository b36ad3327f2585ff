"""`onward tags`: each tag's reach, and each hazard with its file and line."""

import re

import pytest

from tests.support import ANSIBLE

FILES = {
    "site.yml": """
        - hosts: all
          gather_facts: false
          roles: [{role: db, tags: database}]
          tasks:
            - {name: migrate, command: migrate, tags: always}
            - {name: say hello, debug: , tags: always}
            - {name: look, command: uptime, changed_when: false, tags: always}
            - {name: forgotten, debug: }
            - {name: reserved, debug: , tags: [tagged]}
            - block:
                - {name: risky, debug: , tags: deploy}
              rescue:
                - {name: roll back, debug: , tags: undo}
            - block: [{name: covered, debug: }]
              rescue: [{name: covered too, debug: }]
              tags: deploy
            - {name: bring more, include_tasks: more.yml, tags: more}
            - {name: bring any, include_tasks: "{{ which }}.yml", tags: more, when: which is defined}
    """,
    "more.yml": """
        - {name: behind the include, debug: , tags: inner}
        - {name: named with it, debug: , tags: more}
    """,
    "roles/db/tasks/main.yml": """
        - {name: wipe, debug: , tags: [never, wipe]}
        - {name: reset, debug: , tags: [never, reset], when: sure | default(true)}
        - {name: nameless, debug: , tags: never}
    """,
}


def sections(run):
    parts = (part.splitlines() for part in run.succeeded().out.split("\n\n"))
    return {lines[0]: [line.strip() for line in lines[1:]] for lines in parts}


def test_each_hazard_names_its_tasks_with_file_and_line(project):
    found = sections(project.write(FILES).onward("tags", "site.yml"))
    places = {title: [row.rsplit(": ", 1)[0] for row in rows] for title, rows in found.items()}
    role = "roles/db/tasks/main.yml"
    assert places["`always` tasks that can change a host:"] == ["site.yml:5: migrate"]
    assert places["`never` tasks without a name of their own:"] == [f"{role}:3: db : nameless"]
    assert places["Tasks that no tag reaches:"] == ["site.yml:8: forgotten", "more.yml:1: behind the include"]
    assert places["Reserved selectors used as tags:"] == ["site.yml:9: reserved"]
    assert places["Tagged tasks whose rescue the same selection drops:"] == ["site.yml:11: risky"]
    assert found["Includes that only a run can read:"] == ["site.yml:18: bring any"]
    wipe, reset, _ = found["`never` tasks that an inherited tag opens:"]
    assert wipe.startswith(f"{role}:1: db : wipe: opened by 'database'; no `when` guards it. Add a confirmation")
    assert reset == f"{role}:2: db : reset: opened by 'database'; a `when` guards it"


@pytest.mark.parametrize("tag", ["database", "deploy", "inner", "more"])
def test_reach_is_what_ansible_runs(project, tag):
    report = project.write(FILES).onward("tags", "site.yml").succeeded().out
    run = project.run("-l", "a", "--tags", tag, "--skip-tags", "always", engine=ANSIBLE).succeeded()
    unentered_rescues = 1 if tag == "deploy" else 0
    assert int(re.search(rf"^  {tag} +(\d+) task", report, re.M)[1]) == run.out.count("TASK [") + unentered_rescues


def test_a_clean_playbook_has_no_hazards_and_needs_no_inventory(project):
    run = project.write({"site.yml": "[{hosts: web, tasks: [{ping: , tags: a}]}]"}).onward("tags", "site.yml")
    assert (run.code, run.err) == (0, "")
    assert run.out.endswith("a  1 task in site.yml\n\nNo hazards found.\n")


def test_a_file_that_includes_itself_is_read_once(project):
    project.write({"site.yml": "[{hosts: all, tasks: [include_tasks: again.yml], tags: a}]"})
    project.write({"again.yml": "[{include_tasks: again.yml, when: more}]"})
    assert "a  3 tasks" in project.onward("tags", "site.yml").succeeded().out


@pytest.mark.parametrize(("text", "message"), [(None, "could not be found"), ("- hosts: [", "site.yml:2")])
def test_bad_input(project, text, message):
    run = project.write({"site.yml": text} if text else {}).onward("tags", "site.yml")
    assert run.code != 0
    assert message in run.err
    assert "Traceback" not in run.text

"""What a run says of its selection: tags that match nothing, and `never` tasks that an inherited tag opens."""

import pytest

from tests.support import ONWARD

WIPE = "{name: wipe, debug: , tags: [never, wipe]}"
FIRST = "- {hosts: a, gather_facts: false, tasks: [{name: first, debug: , tags: [always, setup]}]}\n"
FILES = {
    "wipe.yml": f"[{WIPE}]",
    "roles/db/tasks/main.yml": f"[{WIPE}]",
    "roles/outer/meta/main.yml": "dependencies: [db]",
}
INHERITED = {
    "play": f"tags: db, tasks: [{WIPE}]",
    "block": f"tasks: [{{block: [{WIPE}], tags: db}}]",
    "role": "roles: [{role: db, tags: db}]",
    "dependency": "roles: [{role: outer, tags: db}]",
    "import_tasks": "tasks: [{import_tasks: wipe.yml, tags: db}]",
    "import_role": "tasks: [{import_role: {name: db}, tags: db}]",
    "include_tasks": "tasks: [{include_tasks: {file: wipe.yml, apply: {tags: db}}, tags: db}]",
    "include_role": "tags: db, tasks: [include_role: {name: db}]",
    "never on a block": "tags: db, tasks: [{block: [{name: wipe, debug: }], tags: never}]",
    "never on a role": "tags: db, roles: [{role: plain, tags: never}]",
    "template": f"vars: {{t: db}}, tasks: [{{block: [{WIPE}], tags: '{{{{ t }}}}'}}]",
}


def play(project, body, *arguments):
    project.write(FILES | {"roles/plain/tasks/main.yml": "[{name: wipe, debug: }]"})
    return project.play(f"{FIRST}- {{hosts: a, gather_facts: false, {body}}}", *arguments)


def has_wiped(run):
    return any(name.endswith("wipe") for name in run.tasks_of("a"))


@pytest.mark.parametrize("body", INHERITED.values(), ids=INHERITED)
def test_an_inherited_tag_opens_never_with_a_notice_unless_strict(project, body):
    run = play(project, body, "--tags", "db").succeeded()
    assert has_wiped(run)
    assert run.err.count("wipe' is selected only because it inherits 'db'") == 1
    refused = play(project, body, "--tags", "db", "--strict-never")
    assert (refused.code, refused.tasks_of("a")) == (1, [])
    assert "--strict-never refuses" in refused.err


@pytest.mark.parametrize(
    ("body", "arguments", "wipes"),
    [
        (INHERITED["role"], ["--tags", "db,wipe"], True),
        (INHERITED["role"], ["--tags", "never"], True),
        (INHERITED["role"], ["--tags", "db", "--skip-tags", "never"], False),
        (INHERITED["role"], [], False),
        ("tasks: [{block: [{name: wipe, debug: , tags: inner}], tags: never}]", ["--tags", "inner"], True),
        ("roles: [{role: plain, tags: [never, db]}]", ["--tags", "db"], True),
        ("tasks: [{include_tasks: wipe.yml, tags: db}]", ["--tags", "db"], False),
    ],
)
def test_a_never_task_that_is_asked_for_or_left_out_needs_no_notice(project, body, arguments, wipes):
    run = play(project, body, "--strict-never", *arguments).succeeded()
    assert (has_wiped(run), run.err) == (wipes, "")


def test_an_inherited_always_is_announced_before_any_task(project):
    project.write({"site.yml": f"{FIRST}- {{hosts: a, gather_facts: false, tags: always, tasks: [{WIPE}]}}"})
    run = project.run(engine=("sh", "-c", 'exec "$@" 2>&1', "-", *ONWARD))
    assert run.out.index("inherits 'always'") < run.out.index("TASK [first]")


def test_an_include_with_a_templated_name_is_checked_when_it_is_read(project):
    body = "tags: db, tasks: [include_tasks: '{{ \"wipe\" }}.yml']"
    assert "wipe.yml:1: the `never` task" in play(project, body, "--tags", "db").succeeded().err
    refused = play(project, body, "--tags", "db", "--strict-never")
    assert (refused.code, has_wiped(refused)) == (1, False)


@pytest.mark.parametrize(
    ("arguments", "warning"),
    [
        (["--tags", "setpu"], "The tag 'setpu' in --tags matches no task. Did you mean 'setup'?"),
        (["--skip-tags", "WIPE"], "The tag 'WIPE' in --skip-tags matches no task. Did you mean 'wipe'?"),
        (["--tags", "setup,xyzzy", "--list-tasks"], "The tag 'xyzzy' in --tags matches no task. `onward tags`"),
        (["--tags", "untagged,wipe"], None),
    ],
)
@pytest.mark.parametrize("file", ["wipe.yml", "'{{ \"wipe\" }}.yml'"])
def test_a_tag_that_matches_nothing_is_a_warning(project, file, arguments, warning):
    run = play(project, f"tasks: [{{include_tasks: {file}, tags: always}}]", *arguments).succeeded()
    is_unknowable = "--list-tasks" in arguments and "{{" in file
    assert warning in run.err if warning and not is_unknowable else run.err == ""


def test_a_tag_of_a_later_playbook_is_known(project):
    project.write({"later.yml": "[{hosts: a, gather_facts: false, tasks: [{debug: , tags: late}]}]"})
    assert project.play(FIRST, "later.yml", "--tags", "late").succeeded().err == ""

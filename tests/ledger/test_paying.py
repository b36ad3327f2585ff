"""Which run pays a debt, and where."""

import shutil

import pytest

from tests.ledger.support import BREAK, BROKEN, CONFIGURE, RESTART, play, task

ROLE = {"roles/web/tasks/main.yml": f"[{CONFIGURE}]", "roles/web/handlers/main.yml": f"[{RESTART}]"}


def step(name):
    return f"{{name: {name}, debug: }}"


def test_a_debt_is_paid_at_the_flush_after_its_task(site):
    flush = "meta: flush_handlers"
    site.fail(play(flush, step("before"), task(CONFIGURE, when="v is undefined"), BREAK, flush, step("after")))
    assert site.run("-e", "v=skip").tasks_of("a") == ["before", "restart", "after"]


@pytest.mark.parametrize("tasks", [[CONFIGURE], []], ids=["the task is there", "the task is gone"])
def test_a_rolling_update_pays_before_post_tasks(site, tasks):
    rolling = {"hosts": "a:b", "pre_tasks": f"[{step('drain')}]", "post_tasks": f"[{step('serve')}]"}
    site.fail(play(CONFIGURE, BREAK, **rolling))
    run = site.write(play(*tasks, serial=1, **rolling)).run().succeeded()
    events = [(name, host) for name, host, _ in run.events if name != "configure"]
    assert events == [(name, host) for host in "ab" for name in ("drain", "restart", "serve")]


def test_a_task_behind_a_skipped_include_is_paid_for_by_its_own_play_alone(site):
    own = play("{include_tasks: c.yml, when: broken is defined}", BREAK)
    site.write("", **{"c.yml": f"[{CONFIGURE}]"}).fail(play(step("other"), name="other") + own)
    run = site.run().succeeded()
    assert run.handlers == [("restart", "a")]
    assert run.out.index("PLAY [site]") < run.out.index("RUNNING HANDLER")


def test_any_playbook_that_runs_the_roles_task_pays_a_roles_handler(site):
    site.write("", **ROLE, **{"roles/web/tasks/nothing.yml": "[debug: ]"}).fail(play(BREAK, roles="[web]", handlers=()))
    assert site.write(play("import_role: {name: web, tasks_from: nothing}", name="other")).handlers() == []
    site.write("[]", **{"other.yml": play("include_role: {name: web}", name="other", handlers=())})
    assert site.project.onward("playbook", "-i", "hosts", "other.yml").handlers == [("web : restart", "a")]


def test_a_plays_handler_belongs_to_its_playbook_wherever_the_checkout_is(site):
    site.fail().write(play(CONFIGURE, BREAK), **{"other.yml": play(CONFIGURE)})
    assert site.project.onward("playbook", "-i", "hosts", "other.yml").succeeded().handlers == []
    site.project.folder = shutil.move(site.project.folder, site.project.folder.with_name("moved"))
    assert site.handlers() == ["restart"]


@pytest.mark.parametrize(
    ("arguments", "pays"),
    [
        (["--tags", "other"], False),
        (["--skip-tags", "config"], False),
        (["--start-at-task", "other"], False),
        (["--tags", "config"], True),
    ],
)
def test_a_narrowed_run_pays_only_for_the_tasks_that_it_selected(site, arguments, pays):
    site.fail(play(task(CONFIGURE, tags="config"), task(step("other"), tags="other"), BREAK))
    assert site.handlers(*arguments) == ["restart"] * pays
    assert site.is_clear == pays


def test_tags_all_narrows_nothing(site):
    assert site.fail().write(play(step("other"))).handlers("--tags", "all") == ["restart"]


def test_a_never_tasks_debt_waits_for_a_run_that_selects_it(site):
    site.fail(play(task(CONFIGURE, tags=["never", "rare"]), BREAK), "--tags", "all,rare")
    assert site.handlers() == []
    assert site.handlers("--tags", "rare") == ["restart"]


def test_the_handler_reads_the_registered_result_as_it_was(site):
    files = "{name: files, copy: {content: '{{ v[item] }}', dest: '{{ dir }}.{{ item }}'}, loop: [x, y, z]}"
    handler = (
        "{name: restart, shell: 'echo {{ item.item }}{{ now }} >>{{ dir }}.log', when: files is changed,"
        " loop: '{{ files.results | select(\"changed\") }}'}"
    )
    playbook = play(task(files, register="files", notify="restart"), BREAK, step("end"), handlers=[handler])
    site.write(playbook).run("-e", "{v: {x: 1, y: 1, z: 1}, now: 1}").succeeded()
    site.fail(playbook, "-e", "{v: {x: 1, y: 2, z: 1}, now: 2}")
    site.run("-e", "{v: {x: 1, y: 2, z: 3}, now: 3}").succeeded()
    assert (site.files / "a.log").read_text().split() == ["x1", "y1", "z1", "y3", "z3"]


def test_only_the_handler_sees_the_restored_result(site):
    after = "[assert: {that: config is not changed}]"
    handler = task(RESTART, when="config is changed")
    site.fail(play(task(CONFIGURE, register="config"), BREAK, handlers=[handler], post_tasks=after))
    assert site.handlers() == ["restart"]


@pytest.mark.parametrize("check_mode", [{}, {"check_mode": False}], ids=["", "a handler that ignores check mode"])
def test_check_mode_shows_what_would_be_paid_and_pays_nothing(site, check_mode):
    handler = task("{name: restart, file: {path: '{{ dir }}.restarted', state: touch}}", **check_mode)
    site.fail(play(CONFIGURE, BREAK, handlers=[handler]))
    before = [path.read_text() for path in site.entries()]
    assert "a: would run" in site.run("--check").succeeded().out
    assert not (site.files / "a.restarted").exists()
    assert [path.read_text() for path in site.entries()] == before
    assert site.handlers() == ["restart"]


def test_the_switch_turns_paying_off_too(site):
    assert site.fail().handlers("-e", "onward_durable_handlers=false") == []
    assert site.handlers() == ["restart"]


def test_every_listener_is_owed_and_they_run_in_their_order(site):
    handlers = [f"{{name: {name}, debug: , listen: restart}}" for name in ("stop", "start")]
    assert site.fail(play(CONFIGURE, BREAK, handlers=handlers)).handlers() == ["stop", "start"]


def test_force_handlers_pays_although_the_run_fails(site):
    assert site.fail().run(*BROKEN, "--force-handlers").handlers == [("restart", "a")]
    assert site.is_clear


def test_the_free_strategy_pays_too(site):
    site.fail(play(CONFIGURE, BREAK, hosts="a:b", strategy="free"))
    assert sorted(site.run().handlers) == [("restart", "a"), ("restart", "b")]


def test_a_handler_that_runs_anyway_settles_what_it_was_owed(site):
    other = task(CONFIGURE.replace("configure", "other").replace(".conf", ".other"), tags="other")
    assert site.fail(play(CONFIGURE, BREAK, other)).handlers("--tags", "other") == ["restart"]
    assert site.is_clear


def test_another_callbacks_output_stays_clean(site):
    run = site.write(play(CONFIGURE, BREAK)).run(*BROKEN, ANSIBLE_STDOUT_CALLBACK="minimal")
    assert ("still owed" in run.out, "still owed" in run.err) == (False, True)

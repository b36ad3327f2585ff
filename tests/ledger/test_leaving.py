"""When a task leaves a debt, and when a handler strikes it off."""

import pytest

from tests.ledger.support import BREAK, BROKEN, CONFIGURE, RESTART, play, task

FAILS_CHANGED = "{name: try, command: 'false', notify: restart}"
FAILS_UNCHANGED = task(FAILS_CHANGED, changed_when=False)
ONE_ITEM_CHANGES = "{name: try, command: '{{ item }}', loop: ['true', 'false'], notify: restart}"


def rescued(body, rescue="debug: "):
    return f"{{block: [{body}], rescue: [{rescue}]}}"


def test_a_failure_leaves_a_debt_that_the_next_run_pays_once(site):
    second = CONFIGURE.replace("configure", "second").replace(".conf", ".second")
    failed = site.write(play(CONFIGURE, second, BREAK)).run(*BROKEN)
    assert failed.out.index("PLAY RECAP") < failed.out.index("a: restart: 'configure' changed the host")
    site.fail(play(CONFIGURE, second, BREAK), "-e", "v=2")
    paid = site.run("-e", "v=2").succeeded()
    assert paid.handlers == [("restart", "a")]
    assert "a: owed by an earlier run ('configure' at " in paid.out.partition("RUNNING HANDLER [restart]")[2]
    assert "still owed" not in paid.out
    assert site.is_clear
    assert site.handlers("-e", "v=2") == []


def test_an_unchanged_result_drops_its_own_intent_alone(site):
    site.fail().fail()
    assert len(site.entries()) == 1


@pytest.mark.parametrize(
    ("first", "arguments", "is_owed"),
    [
        pytest.param(task(CONFIGURE, when=False), (), False, id="skipped"),
        pytest.param(CONFIGURE, ("--check",), False, id="check mode"),
        pytest.param(task(CONFIGURE, check_mode=True), (), False, id="check_mode: true"),
        pytest.param(task(CONFIGURE, check_mode=False), ("--check",), True, id="check_mode: false"),
        pytest.param(FAILS_CHANGED, (), True, id="failed with a change"),
        pytest.param(FAILS_UNCHANGED, (), False, id="failed with no change"),
        pytest.param(task(FAILS_CHANGED, ignore_errors=True), (), False, id="ignored"),
        pytest.param(task(ONE_ITEM_CHANGES, ignore_errors=True), (), True, id="ignored after an item changed"),
        pytest.param(rescued(FAILS_CHANGED, "fail: "), (), True, id="its rescue fails"),
        pytest.param("{command: sleep 60, timeout: 1, notify: restart}", (), True, id="timed out"),
        pytest.param("{stat: {path: /}, changed_when: true, notify: restart}", (), True, id="changed_when"),
        pytest.param("{raw: 'true', notify: restart}", (), True, id="raw"),
        pytest.param(task(CONFIGURE, vars={"onward_durable_handlers": False}), (), False, id="switched off"),
    ],
)
def test_what_a_task_leaves(site, first, arguments, is_owed):
    site.fail(play(first, BREAK), *arguments)
    assert (len(site.owed()), site.is_clear) == (is_owed, not is_owed)


def test_a_rescued_failure_leaves_a_debt_only_for_items_that_changed(site):
    assert site.write(play(rescued(FAILS_CHANGED))).handlers() == []
    assert site.is_clear
    site.write(play(rescued(ONE_ITEM_CHANGES)))
    assert site.handlers() == []
    assert site.handlers() == []  # It failed again, so the debt is not due.
    site.write(play(rescued(task(ONE_ITEM_CHANGES, changed_when=False, failed_when=False))))
    assert site.handlers() == ["restart"]


def test_a_debt_of_a_failed_task_is_not_due_while_the_task_fails(site):
    site.write(play(FAILS_CHANGED))
    assert [site.run("--force-handlers").handlers for _ in range(2)] == [[], []]
    assert len(site.entries()) == 1
    assert site.write(play(task(FAILS_UNCHANGED, failed_when=False))).handlers() == ["restart"]


@pytest.mark.parametrize(
    ("handler", "stays_owed"),
    [
        pytest.param("{name: restart, command: 'false'}", True, id="failed"),
        pytest.param("{name: restart, command: 'false', ignore_errors: true}", False, id="ignored"),
        pytest.param(task(RESTART, when=False), False, id="skipped by its when"),
        pytest.param(task(RESTART, check_mode=True), True, id="only checked"),
        pytest.param("{name: restart, include_tasks: good.yml}", False, id="included tasks"),
        pytest.param("{name: restart, include_tasks: bad.yml}", True, id="an included task fails"),
        pytest.param("{name: restart, include_tasks: rescued.yml}", False, id="an included task is rescued"),
        pytest.param("{name: restart, include_tasks: missing.yml}", True, id="the included file is missing"),
        pytest.param("{name: restart, meta: reset_connection}", False, id="meta"),
    ],
)
def test_what_strikes_a_debt_off(site, handler, stays_owed):
    files = {"good.yml": "[debug: ]", "bad.yml": "[debug: , fail: ]", "rescued.yml": f"[{rescued('fail: ')}]"}
    run = site.write(play(CONFIGURE, handlers=[handler]), **files).run()
    assert "Traceback" not in run.text
    assert (len(site.entries()), "still owed" in run.out) == (stays_owed, stays_owed)


@pytest.mark.parametrize("ending", ["end_host", "end_batch", "end_play"])
def test_a_handler_that_is_cut_off_stays_owed(site, ending):
    assert site.write(play(CONFIGURE, f"{{meta: {ending}, when: v is undefined}}")).handlers() == []
    assert site.handlers("-e", "v=1") == ["restart"]


def test_a_run_once_handler_settles_every_host_that_notified_it(site):
    site.fail(play(CONFIGURE, BREAK, handlers=[task(RESTART, run_once=True)], hosts="a:b"))
    assert [debt["host"] for debt in site.owed()] == ["a", "b"]
    assert site.handlers() == ["restart"]
    assert site.is_clear


def test_a_handler_that_notifies_leaves_a_debt_of_its_own(site):
    second = "{name: second, command: 'true', failed_when: broken is defined}"
    site.write(play(CONFIGURE, handlers=[task(RESTART, notify="second"), second])).run(*BROKEN)
    assert [debt["handler"] for debt in site.owed()] == ["second"]
    assert site.handlers() == ["second"]
    assert site.is_clear


def test_a_debt_recorded_after_its_handler_started_outlives_it(site):
    later = CONFIGURE.replace("configure", "later").replace(".conf", ".later")
    run = site.write(play(CONFIGURE, "meta: flush_handlers", later, BREAK)).run(*BROKEN)
    assert run.handlers == [("restart", "a")]
    assert [debt["tasks"] for debt in site.owed()] == [["later"]]


def test_an_entry_holds_no_arguments_or_results(site):
    loop = "{name: 'set {{ word }}', command: 'echo {{ item }}', loop: ['{{ word }}'], register: r, notify: restart}"
    site.fail(play(loop, BREAK), "-e", "word=hunter2")
    (entry,) = site.entries()
    assert '"version": 1' in entry.read_text()
    assert "hunter2" not in entry.read_text()
    assert entry.stat().st_mode & 0o077 == 0

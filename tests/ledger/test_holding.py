"""Debts that are not paid unasked, `onward handlers`, and ledgers that are damaged or busy."""

import signal
import time

import pytest

from tests.ledger.support import BREAK, CONFIGURE, RESTART, play, task
from tests.support import finish, wait_until

WAIT = "shell: 'touch {{ dir }}.waiting; while [ ! -e {{ dir }}.go ]; do sleep 0.02; done'"


def assert_held(site, reason):
    run = site.run().succeeded()
    assert run.handlers == []
    assert f"a: restart: held: {reason}" in run.out
    assert [(debt["held"], reason in debt["reason"]) for debt in site.owed()] == [(True, True)]


def start_and_wait(site, *arguments):
    (site.files / "a.waiting").unlink(missing_ok=True)
    process = site.project.start(*arguments)
    wait_until(lambda: (site.files / "a.waiting").exists() or process.poll() is not None)
    return process


def test_an_old_debt_is_held_until_it_is_released(site):
    site.fail().amend(time=time.time() - 31 * 86400)
    assert_held(site, "it is over 30 days old")
    assert "Released 'restart' of a" in site.project.onward("handlers", "release").succeeded().out
    assert site.handlers() == ["restart"]
    assert site.owed() == []


def test_a_held_debt_is_settled_when_a_new_change_runs_its_handler(site):
    site.fail().amend(time=time.time() - 31 * 86400)
    assert site.handlers("-e", "v=2") == ["restart"]
    assert site.is_clear


def test_a_handler_that_went_unanswered_twice_is_held(site):
    site.write(play(CONFIGURE, handlers=["{name: restart, command: sleep 60, timeout: 1}"]))
    assert [site.run().handlers for _ in range(2)] == [[("restart", "a")]] * 2
    assert_held(site, "its handler went unanswered twice")


def test_a_handler_that_fails_again_and_again_is_not_held(site):
    site.write(play(CONFIGURE, handlers=["{name: restart, command: 'false'}"]))
    assert [site.run().handlers for _ in range(3)] == [[("restart", "a")]] * 3


def test_a_handler_that_a_later_run_skips_is_held(site):
    site.fail(play(CONFIGURE, BREAK, handlers=[task(RESTART, when="wanted is defined")]))
    assert_held(site, "its handler's `when` skipped it")
    assert site.handlers("-e", "wanted=1") == []
    site.project.onward("handlers", "release", "a", "restart").succeeded()
    assert site.handlers("-e", "wanted=1") == ["restart"]


def test_a_renamed_handler_is_held_and_paid_once_it_is_back(site):
    site.fail().write(play(CONFIGURE, BREAK).replace("restart", "reload"))
    assert_held(site, "its handler no longer exists")
    assert site.write(play(CONFIGURE, BREAK)).handlers() == ["restart"]


def test_a_delegated_handler_is_held_unless_the_host_reaches_a_task_that_notifies_it(site):
    handlers = [task(RESTART, delegate_to="b")]
    site.fail(play(CONFIGURE, BREAK, handlers=handlers)).write(play("ping: ", handlers=handlers))
    assert_held(site, "its handler is delegated")
    assert site.write(play(CONFIGURE, handlers=handlers)).handlers() == ["restart"]


def test_drop_chooses_by_id_host_or_handler(site):
    handlers = [RESTART, "{name: reload, debug: , listen: restart}"]
    site.fail(play(CONFIGURE, BREAK, hosts="a:b", handlers=handlers))
    for arguments, message in [
        (["drop"], "4 debts qualify"),
        (["drop", "typo"], "no debt has the id, host or handler 'typo'"),
        (["drop", "--host", "c"], "there is no such debt"),
        (["release"], "there is no held debt"),
    ]:
        refused = site.project.onward("handlers", *arguments)
        assert (refused.code, message in refused.err) == (1, True)
    site.project.onward("handlers", "drop", "a", "--handler", "reload").succeeded()
    site.project.onward("handlers", "drop", site.owed("b", "restart")[0]["id"]).succeeded()
    assert site.run().handlers == [("restart", "a"), ("reload", "b")]
    assert site.is_clear
    assert site.project.onward("handlers", "list").out == "No handler is owed.\n"


@pytest.mark.parametrize("kept", [0, 40, -10])
def test_an_entry_that_was_cut_off_still_counts(site, kept):
    (entry,) = site.fail().entries()
    entry.write_bytes(entry.read_bytes()[:kept])
    assert "is cut off or damaged" in site.run("-e", "{broken: true}").err
    assert site.handlers() == ["restart"]
    assert site.is_clear


def test_an_entry_of_a_newer_release_is_held_and_left_alone(site):
    site.fail().amend(version=2)
    before = [(path, path.read_text()) for path in site.entries()]
    assert_held(site, "a newer release of Onward recorded it")
    assert "Upgrade" in site.project.onward("handlers", "release").err
    assert [(path, path.read_text()) for path in site.entries()] == before


def test_a_live_runs_debt_is_neither_paid_nor_dropped_by_another(site):
    site.write(play(CONFIGURE, f"{{{WAIT}, when: slow is defined}}"))
    slow = start_and_wait(site, "-e", "slow=1")
    other = site.run().succeeded()
    assert (other.handlers, "a: restart: another run is at work on it" in other.out) == ([], True)
    assert site.handlers("-e", "v=2") == ["restart"]
    assert len(site.entries()) == 1
    (site.files / "a.go").touch()
    assert finish(slow).handlers == [("restart", "a")]
    assert site.is_clear


def test_two_runs_do_not_both_pay_one_debt(site):
    site.fail(play(CONFIGURE, BREAK, handlers=[f"{{name: restart, {WAIT}}}"]))
    paying = start_and_wait(site)
    assert site.handlers() == []
    (site.files / "a.go").touch()
    assert finish(paying).handlers == [("restart", "a")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_first_interrupt_lets_the_task_end_and_starts_nothing_new(site, number):
    site.write(play(CONFIGURE, f"{{name: wait, {WAIT}, changed_when: false, notify: restart}}", "{name: next, ping: }"))
    process = start_and_wait(site)
    process.send_signal(number)
    assert "Stopping once" in process.stderr.readline() + process.stderr.readline()
    (site.files / "a.go").touch()
    run = finish(process)
    assert (run.code, run.tasks_of("a"), run.recap["a"]["ok"]) == (99, ["configure", "wait"], 2)
    assert [debt["tasks"] for debt in site.owed()] == [["configure"]]
    assert site.handlers() == ["restart"]


def test_the_second_interrupt_stops_the_task_and_its_intent_is_a_debt(site):
    process = start_and_wait(site.write(play(f"{{name: wait, {WAIT}, changed_when: false, notify: restart}}")))
    process.send_signal(signal.SIGINT)
    assert "Stopping once" in process.stderr.readline() + process.stderr.readline()
    process.send_signal(signal.SIGINT)
    run = finish(process, timeout=20)
    assert (run.code, "'wait' gave no answer" in run.out, "Traceback" in run.text) == (99, True, False)
    (site.files / "a.go").touch()
    assert site.handlers() == ["restart"]


@pytest.mark.parametrize("use", ["command: 'echo {{ touched }}'", "command: 'true', loop: '{{ touched }}'"])
def test_a_handler_that_needs_a_fact_of_the_first_run_is_held(site, use):
    remember = "{set_fact: {touched: [x]}, when: config is changed}"
    site.fail(play(task(CONFIGURE, register="config"), remember, BREAK, handlers=[f"{{name: restart, {use}}}"]))
    for _ in range(2):
        assert_held(site, "its handler needs a variable that a later run did not set")
    assert site.handlers("-e", "v=2") == ["restart"]


def test_an_undefined_variable_still_fails_a_handler_of_this_run(site):
    site.fail(play(CONFIGURE, BREAK, handlers=["{name: restart, command: 'echo {{ missing }}'}"]))
    assert site.run("-e", "v=2").code == 2

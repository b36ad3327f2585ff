"""The debts that ONWARD_HOME keeps."""

import signal
import socket

from tests.ledger.support import BREAK, CONFIGURE, play, task
from tests.support import LOCAL_HOSTS, finish, wait_until


def test_hosts_of_one_name_in_two_inventories_are_different_hosts(site):
    site.fail().write(play(CONFIGURE, BREAK), production=LOCAL_HOSTS)
    assert site.project.onward("playbook", "-i", "production", "site.yml").succeeded().handlers == []
    assert site.handlers() == ["restart"]


def test_a_task_fails_before_it_changes_anything_if_no_home_can_be_written(site):
    run = site.write(play(CONFIGURE)).run(ONWARD_HOME=str(site.project.folder / "site.yml/home"))
    assert run.code == 2
    assert "The task was not run, because the handlers that it notifies could not be recorded" in run.text
    assert not (site.files / "a.conf").exists()


def test_a_killed_run_leaves_its_intent(site):
    command = "touch {{ dir }}.started; sleep {{ v | default(60) }}"
    slow = task("{name: slow, changed_when: false, notify: restart}", shell=command)
    process = site.write(play(slow)).project.start()
    wait_until((site.files / "a.started").exists)
    assert "a run is at work on 'restart' of a" in site.project.onward("handlers", "drop").err
    process.send_signal(signal.SIGKILL)
    finish(process)
    assert site.handlers("-e", "v=0") == ["restart"]


def test_a_handler_that_rebooted_the_controller_is_held(site):
    site.write(play(CONFIGURE, handlers=["{name: restart, command: sleep 60, timeout: 1}"])).run()
    site.amend(started_boot="the boot before this one")
    assert "held: its handler went unanswered, and the host has rebooted since" in site.run().succeeded().out


def test_a_database_that_is_down_stops_the_run_with_its_reason(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://u@127.0.0.1:{closed.getsockname()[1]}/x"
        run = project.play("- {hosts: a, gather_facts: false, tasks: [{debug: }]}", ONWARD_DATABASE=url)
    assert (run.code, run.events, "Traceback" in run.err) == (1, [], False)
    assert "database" in run.err

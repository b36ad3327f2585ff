"""Processes that die or freeze, links that go silent and disks that fill. bench/kills.py is the long form."""

import random
import signal
import subprocess

import pytest

from tests.ledger.support import BREAK, BROKEN, CONFIGURE, play
from tests.support import finish, wait_until
from tests.system.disks import small_disk
from tests.system.kills import MUST_BE_ZERO, Range

HEAD = "- hosts: all\n  gather_facts: false\n  become: true\n  tasks:\n"


@pytest.mark.parametrize("harm", ["keeper", "frozen keeper", "reboot"])
def test_a_fault_loses_no_handler_and_leaves_nothing_behind(project, hosts, linger, harm):
    shooting, seeded = Range(project, hosts, linger, 4), random.Random(harm)
    counts = shooting.round(harm, [(point, 0) for point in seeded.sample(shooting.points(), 4)])
    assert {key: counts[key] for key in MUST_BE_ZERO} == dict.fromkeys(MUST_BE_ZERO, 0)
    assert shooting.harmed.code == (0 if "keeper" in harm else 4)
    assert shooting.leftovers() == []


def test_a_run_that_was_frozen_until_its_agent_ended_goes_on(project, host):
    waiting = "shell: touch /srv/started; until test -e /srv/go; do sleep 0.05; done"
    process = project.write({"site.yml": f"{HEAD}    - {waiting}\n    - ping:"}).start()
    wait_until(host.path("/srv/started").exists)
    process.send_signal(signal.SIGSTOP)
    host.write("/srv/go", "")
    wait_until(lambda: not host.processes(), seconds=60)
    process.send_signal(signal.SIGCONT)
    finish(process).succeeded()


def test_a_link_that_goes_silent_during_an_upload_does_not_hang_the_run(project, host):
    project.write({"big": "x" * 40_000_000})
    process = project.write({"site.yml": f"{HEAD}    - copy: {{src: big, dest: /srv/big}}"}).start("-T", "2")
    wait_until(host.temporary_files)
    for session in host.sessions():
        session.suspend()
    run = finish(process, timeout=60)
    assert (run.code, "no answer for" in run.text) == (4, True)


def test_a_shared_connection_that_has_gone_silent_does_not_hang_the_next_run(project, host):
    project.play(f"{HEAD}    - {{ping: , become: false}}").succeeded()
    for session in host.sessions():
        session.suspend()
    run = finish(project.start("-T", "1"), timeout=60)
    assert (run.code, "Timeout" in run.text) == (4, True)


@pytest.mark.parametrize("user", ["root", "app"])
def test_what_a_killed_agent_had_staged_goes_with_the_next_one(project, host, user):
    copy = f"{{copy: {{content: secret, dest: /srv/x, validate: '{{{{ check }}}} %s'}}, become_user: {user}}}"
    process = project.write({"site.yml": f"{HEAD}    - {copy}"}).start("-e", "check='tail -f'")
    wait_until(lambda: any(each.name() == "tail" for each in host.processes()))
    staged = host.temporary_files()
    project.run("-e", "check=true").succeeded()
    assert staged and all(path.exists() for path in staged)  # Their agent still lives.
    host.reboot()
    finish(process)
    host.shell("touch -d '2 days ago' /tmp/* /root/.ansible/tmp/* /home/*/.ansible/tmp/* 2>/dev/null || true")
    host.path("/srv/x").unlink()
    project.run("-e", "check=true").succeeded()
    assert host.temporary_files() == []


@pytest.mark.parametrize("pages", [1, 2, 3, 4, 5, 6])
def test_wherever_onward_home_fills_up_a_change_gets_its_handler(project, pages):
    project.write({"group_vars/all.yml": f"dir: {project.scratch}/a"})
    with small_disk(home := project.environment["ONWARD_HOME"], f"{4 * pages}k"):
        run = project.play(play(CONFIGURE, BREAK), *BROKEN)
        assert (run.code, "Traceback" in run.text) == (2, False), run.text
        assert (project.scratch / "a.conf").exists() != ("could not be recorded" in run.text)
        assert "Traceback" not in (resumed := project.onward("resume", "--check")).text, resumed.text
        subprocess.run(["mount", "-o", "remount,size=1m", home], check=True)
        assert project.run().succeeded().handlers == [("restart", "a")]


@pytest.mark.parametrize("size", ["4k", "200k"])
def test_a_full_cache_on_the_controller_costs_only_time(project, size):
    playbook = play("{copy: {content: '{{ 6 * 7 }}', dest: '{{ scratch }}/x'}}", "{assert: {that: 6 * 7 == 42}}")
    with small_disk(cache := str(project.scratch / "cache"), size):
        for _ in range(2):
            project.play(playbook, XDG_CACHE_HOME=cache).succeeded()
    assert (project.scratch / "x").read_text() == "42"


def test_a_host_whose_home_is_full_can_still_be_cleaned_up(project, host):
    host.shell("mount -t tmpfs -o size=64k,mode=700 tmpfs /root; head -c 64k /dev/zero >/root/fill")
    project.play(f"{HEAD}    - file: {{path: /root/fill, state: absent}}").succeeded()
    assert (host.shell("ls /root"), host.temporary_files()) == ("", [])

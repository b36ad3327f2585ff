"""What happens to agents when hosts die, accounts change and descriptors run short."""

import json
import signal

import pytest

from tests.support import ANSIBLE, ONWARD, finish, wait_until
from tests.system.hosts import PASSWORD

HEAD = """
- hosts: all
  gather_facts: false
  become: true
  tasks:
"""
SLOW_ON_A = f"""{HEAD}
    - shell: echo ran >>/srv/started; {{{{ 'sleep 600' if inventory_hostname == 'a' else 'true' }}}}
    - {{copy: {{content: done, dest: /srv/after}}}}
"""


def test_a_changed_host_key_is_refused_as_in_ansible(project, hosts):
    changed, _ = hosts.add(), hosts.add()
    changed.shell("rm /etc/ssh/host_key*; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/host_key")
    changed.reboot()
    run = project.play(f"{HEAD}    - ping:")
    expected = project.run(engine=ANSIBLE)
    assert "REMOTE HOST IDENTIFICATION HAS CHANGED" in run.text
    assert (run.code, run.recap) == (expected.code, expected.recap)
    assert (run.code, changed.logins, run.recap["b"]["ok"]) == (4, 0, 1)


def test_a_host_that_dies_mid_task_is_unreachable_and_the_other_goes_on(project, hosts):
    dying, other = hosts.add(), hosts.add()
    process = project.write({"site.yml": SLOW_ON_A}).start()
    wait_until(lambda: dying.read("/srv/started"))
    dying.power_off()
    run = finish(process)
    assert (run.code, run.recap["a"]["unreachable"]) == (4, 1), run.text
    assert other.read("/srv/after") == "done"
    assert "Traceback" not in run.text


def test_a_host_that_goes_silent_mid_task_does_not_hang_the_run(project, host):
    process = project.write({"site.yml": SLOW_ON_A}).start("-T", "1")
    wait_until(lambda: host.read("/srv/started"))
    for session in host.sessions():
        session.suspend()
    run = finish(process)
    assert run.code == 4
    assert "no answer for" in run.text


def test_a_task_whose_answer_was_lost_is_not_sent_again(project, host):
    process = project.write({"site.yml": SLOW_ON_A}).start(ANSIBLE_SSH_RETRIES="3")
    wait_until(lambda: host.read("/srv/started"))
    host.agents()[0].kill()
    assert finish(process).code == 4
    assert host.read("/srv/started") == "ran\n"
    wait_until(lambda: not host.processes())


def test_a_run_leaves_no_process_and_no_temporary_file(project, host):
    project.write({"big": "x" * 3_000_000, "script": "#!/bin/sh\necho hello\n"})
    playbook = f"""{HEAD}
    - setup:
    - {{copy: {{src: big, dest: /srv/big}}, notify: restart}}
    - {{copy: {{src: big, dest: /srv/apps}}, become_user: app}}
    - {{copy: {{content: x, dest: /srv/login}}, become: false}}
    - {{copy: {{content: x, dest: /srv/invalid, validate: "false %s"}}, ignore_errors: true}}
    - {{script: script, become_user: app}}
    - fetch: {{src: /srv/login, dest: "{{{{ scratch }}}}"}}
    - {{command: sleep 600, timeout: 1, ignore_errors: true}}
    - fail:
  handlers: [{{name: restart, command: "true"}}]
"""
    run = project.play(playbook, "--force-handlers")
    assert run.recap["a"] == run.recap["a"] | {"ok": 9, "ignored": 2, "failed": 1}, run.text
    assert host.read("/srv/apps") == "x" * 3_000_000
    assert (host.processes(), host.temporary_files()) == ([], [])


@pytest.mark.parametrize("needs_terminal", [False, True], ids=["", "requiretty"])
def test_no_module_outlives_a_killed_controller(project, host, needs_terminal):
    task = "copy: {content: x, dest: /srv/x, validate: 'sh -c \"sleep 600\" %s'}"
    if needs_terminal:
        host.write("/etc/sudoers.d/terminal", "Defaults requiretty\n")
    process = project.write({"site.yml": f"{HEAD}    - {task}"}).start()
    wait_until(lambda: any(each.name() == "sleep" for each in host.processes()))
    process.send_signal(signal.SIGKILL)
    finish(process)
    wait_until(lambda: not host.processes())
    assert host.temporary_files() == []


@pytest.mark.parametrize("variables", [{}, {"ansible_user": "careful", "ansible_become_password": PASSWORD}])
def test_become_sees_a_group_that_the_last_task_added(project, host, variables):
    playbook = f"""{HEAD}
    - {{command: id -Gn, become_user: app, register: before}}
    - group: {{name: crew}}
    - user: {{name: app, groups: crew, append: true}}
    - {{command: id -Gn, become_user: app, register: after}}
    - assert: {{that: ["'crew' not in before.stdout", "'crew' in after.stdout"]}}
"""
    project.play(playbook, "-e", json.dumps(variables)).succeeded()


def test_become_obeys_a_sudo_rule_that_the_last_task_removed(project, host):
    run = project.play(f"{HEAD}    - file: {{path: /etc/sudoers.d/tests, state: absent}}\n    - ping:")
    assert (run.code, run.recap["a"]["ok"]) == (2, 1)
    assert "Missing sudo password" in run.text


@pytest.mark.parametrize(
    "removal", ["user: {name: app, state: absent, remove: true}", "command: userdel app", "raw: userdel app"]
)
def test_a_user_whose_agent_ran_can_be_removed(project, host, removal):
    project.play(f"{HEAD}    - {{command: id, become_user: app}}\n    - {removal}").succeeded()
    assert "\napp:" not in host.read("/etc/passwd")


def test_reset_connection_logs_in_again(project, host):
    playbook = f"""{HEAD}
    - user: {{name: deploy, groups: adm, append: true}}
    - {{command: id -Gn, become: false, register: before}}
    - meta: reset_connection
    - {{command: id -Gn, become: false, register: after}}
    - assert: {{that: ["'adm' not in before.stdout", "'adm' in after.stdout"]}}
"""
    project.play(playbook).succeeded()
    assert host.logins == 2


def test_a_run_goes_on_after_a_reboot(project, host):
    host.write("/srv/shutdown", "#!/bin/sh\ntouch /srv/going-down\n")
    host.path("/srv/shutdown").chmod(0o755)
    playbook = f"""{HEAD}
    - ping:
    - reboot: {{search_paths: [/srv]}}
    - wait_for_connection:
    - copy: {{content: done, dest: /srv/after}}
"""
    process = project.write({"site.yml": playbook}).start()
    wait_until(lambda: host.path("/srv/going-down").exists() or process.poll() is not None)
    host.reboot()
    finish(process).succeeded()
    assert host.read("/srv/after") == "done"


def test_a_session_that_ended_between_tasks_is_opened_again(project, host):
    waiting = "{wait_for: {path: '{{ scratch }}/go', sleep: 0}, delegate_to: localhost, become: false}"
    playbook = f"{HEAD}    - copy: {{content: x, dest: /srv/x}}\n    - {waiting}\n    - ping:"
    process = project.write({"site.yml": playbook}).start()
    for line in process.stdout:
        if "wait_for" in line:
            break
    host.reboot()
    (project.scratch / "go").touch()
    finish(process).succeeded()


def test_a_descriptor_limit_does_not_cap_the_inventory(project, hosts):
    host = hosts.add()
    for number in range(60):  # Different options make each name a host of its own, with its own ssh and agent.
        hosts.alias(f"h{number}", host, ansible_ssh_extra_args=f"-o SetEnv=NAME={number}")
    playbook = f"{HEAD}    - shell: echo {{{{ inventory_hostname }}}} >>/srv/seen"
    project.play(playbook, engine=("prlimit", "--nofile=110:110", *ONWARD)).succeeded()
    assert len(set(host.read("/srv/seen").split())) == 61


def test_a_host_without_python_can_be_given_one(project, host):
    playbook = f"""{HEAD}
    - raw: ln -s /usr/bin/python3 /srv/python
    - ping:
"""
    project.play(playbook, "-e", "ansible_python_interpreter=/srv/python").succeeded()


def test_a_test_host_cannot_write_to_the_machines_programs(host):
    assert host.shell("for folder in /opt /usr/local/bin /etc; do [ ! -w $folder ] || echo $folder; done") == "/etc\n"

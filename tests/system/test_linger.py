"""Agents that wait between runs."""

import subprocess

import pytest

from tests.support import wait_until
from tests.system.hosts import PASSWORD

PLAY = "- {hosts: web, gather_facts: false, become: true, tasks: [%s]}"
WHO = PLAY % "{command: id -Gn, register: who}, {debug: {var: who.stdout}}"


def twice(project, *arguments, **environment):
    return [project.play(WHO, "--profile", *arguments, **environment).succeeded().start for _ in range(2)][1]


def test_the_next_run_reuses_the_agent_and_sees_the_host_as_it_is(project, linger, host):
    copy = PLAY % "{copy: {content: x, dest: /etc/thing}}"
    assert project.play(copy, "--profile").succeeded().start == ("cold", 1, 0)
    host.write("/etc/thing", "edited")
    run = project.play(copy, "--profile").succeeded()
    assert (run.start, run.recap["a"]["changed"], host.read("/etc/thing")) == (("warm", 0, 1), 1, "x")


def test_agents_end_with_the_keeper(project, linger, host):
    project.play(WHO, ONWARD_LINGER="2").succeeded()
    assert host.agents()
    wait_until(lambda: not host.processes() and not linger.processes())


@pytest.mark.parametrize(
    "variables",
    [
        {"ansible_user": "careful", "ansible_become_password": PASSWORD},
        {"ansible_password": PASSWORD},
        {"ansible_become_user": "app"},
    ],
)
def test_an_agent_that_would_grant_more_ends_with_its_run(project, linger, hosts, variables):
    host = hosts.add(**variables)
    assert twice(project) == ("warm", 1, 0)
    wait_until(lambda: not host.agents(), seconds=5)


def test_an_agent_with_a_forwarded_ssh_agent_ends_with_its_run(project, linger, hosts):
    hosts.add(ansible_ssh_extra_args="-A")
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket := linger.folder.with_suffix(".agent")]) as agent:
        try:
            wait_until(socket.exists)
            assert twice(project, SSH_AUTH_SOCK=str(socket)) == ("warm", 1, 0)
        finally:
            agent.terminate()


@pytest.mark.parametrize("change", ["ansible_become=false", "ansible_user=root", "ansible_ssh_extra_args=-4"])
def test_other_settings_get_another_agent(project, linger, host, change):
    assert twice(project) == ("warm", 0, 1)
    assert project.run("--profile", "-e", change).succeeded().start == ("warm", 1, 0)
    # A command may edit accounts, so it ends the agents of other logins.
    assert project.run("--profile").succeeded().start == ("warm", *((1, 0) if "root" in change else (0, 1)))


def test_an_edited_ssh_configuration_gets_another_agent(project, linger, hosts):
    project.write({"ssh/config": f"Include {project.folder}/ssh/more", "ssh/more": "Compression no"})
    hosts.add(ansible_ssh_extra_args=f"-F {project.folder}/ssh/config")
    assert twice(project) == ("warm", 0, 1)
    assert project.write({"ssh/more": "Compression yes"}).run("--profile").start == ("warm", 1, 0)


def test_what_happened_to_the_host_meanwhile(project, linger, host):
    twice(project)
    host.shell("groupadd late; usermod -aG late root")
    assert "late" in project.run().succeeded().out
    host.reboot()
    assert project.run("--profile").succeeded().start == ("warm", 1, 0)
    host.write("/etc/sudoers.d/tests", "")
    assert "Missing sudo password" in project.run().out


def test_a_parked_agent_has_let_go_of_its_debts(project, linger, host):
    play = PLAY.replace("tasks:", "handlers: [{name: Pay, command: touch /srv/paid}], tasks:")
    write = "{copy: {content: x, dest: /etc/thing}, notify: Pay}"
    assert project.play(play % f"{write}, {{fail: {{}}}}").code == 2
    assert project.play(play % write, ONWARD_LINGER="0").succeeded().handlers == [("Pay", "a")]
    assert project.run("--profile").succeeded().handlers == []
    assert host.debts() == []


def test_two_hundred_connections_at_once(project, hosts):
    host = hosts.add()
    for number in range(199):
        hosts.alias(f"n{number}", host, ansible_ssh_extra_args=f"-o SetEnv=N={number}")
    tasks = "{ping: {}}, {shell: 'grep -la onward[-] /proc/*/cmdline | wc -l', run_once: true, register: n}"
    check = "{assert: {that: n.stdout | int >= 200}, run_once: true}"
    play = (PLAY % f"{tasks}, {check}").replace("become: true, ", "")
    assert project.play(play, "--profile", "-f", "20").succeeded().start == ("cold", 200, 0)

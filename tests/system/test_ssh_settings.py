"""Settings of sshd and sudo that matter to a long session, or to many at once."""

import json
import random
import socket

import pytest

from tests.system.hosts import PASSWORD

HEAD = "- hosts: all\n  gather_facts: false\n  tasks:\n"


def configure_sshd(host, keyword, value):
    host.write(
        "/etc/ssh/sshd_config", host.read("/etc/ssh/sshd_config").replace(f"{keyword} 200", f"{keyword} {value}")
    )
    host.reboot()


def test_logins_that_max_startups_turns_away_are_tried_again(project, hosts):
    configure_sshd(host := hosts.add(), "MaxStartups", 2)
    for number in range(7):
        hosts.alias(f"h{number}", host, ansible_ssh_extra_args=f"-o SetEnv=NAME={number}")
    project.play(f"{HEAD}    - ping:", "-f", "8", ANSIBLE_SSH_ARGS="-o ControlPath=none").succeeded()
    assert "MaxStartups" in host.read("/var/log/sshd")


@pytest.mark.parametrize(("user", "code"), [("deploy", 0), ("nobody-here", 4)])
def test_a_jump_host_is_tried_again_when_it_is_crowded_and_not_when_it_refuses(project, hosts, user, code):
    jump, target = hosts.add(), hosts.add()
    if not code:
        configure_sshd(jump, "MaxStartups", 1)
    project.write({"jump": f"#!/bin/sh\nexec ssh {hosts.ssh_options} -p {jump.port} -W $1 {user}@127.0.0.1"})
    for number in range(3):
        hosts.alias(f"h{number}", target, ansible_ssh_extra_args=f'-o "ProxyCommand=./jump %h:%p {number}"')
    run = project.play(f"{HEAD}    - ping:", "-l", "h*", ANSIBLE_SSH_ARGS="-o ControlPath=none")
    log = jump.read("/var/log/sshd")
    assert (run.code, "MaxStartups" in log, log.count("Invalid user")) == (code, not code, 3 if code else 0), run.text


def test_the_keywords_port_and_remote_user_choose_the_login(project, host):
    inventory = (project.folder / "hosts").read_text()
    project.write({"hosts": inventory.replace(f"ansible_port={host.port}", "").replace("ansible_user=deploy", "")})
    tasks = [{"shell": "id -un >>/tmp/users"}, {"shell": "id -un >>/tmp/users", "remote_user": "root"}]
    play = {"hosts": "all", "gather_facts": False, "port": host.port, "remote_user": "deploy", "tasks": tasks}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        project.play(json.dumps([play]), ANSIBLE_REMOTE_PORT=str(closed.getsockname()[1])).succeeded()
    assert host.read("/tmp/users") == "deploy\nroot\n"


def test_max_sessions_does_not_limit_the_agents_of_a_host(project, host):
    configure_sshd(host, "MaxSessions", 1)
    tasks = ["ping: ", "{ping: , become: true}", "{ping: , become: true, become_user: app}", "raw: id", "ping: "]
    project.play(HEAD + "".join(f"    - {task}\n" for task in tasks)).succeeded()


@pytest.mark.parametrize("defaults", ["use_pty,requiretty", "use_pty,log_input,log_output", "requiretty,log_input"])
@pytest.mark.parametrize("variables", [{}, {"ansible_user": "careful", "ansible_become_password": PASSWORD}])
def test_every_byte_passes_through_sudos_terminal_and_log(project, host, defaults, variables):
    host.write("/etc/sudoers.d/more", f"Defaults {defaults}\n")
    (project.folder / "bytes").write_bytes(content := random.Random(1).randbytes(300_000))
    tasks = "    - copy: {src: bytes, dest: /srv/bytes}\n    - {slurp: {src: /srv/bytes}, register: back}\n"
    tasks += "    - debug: {msg: '{{ back.content | length }}'}\n"
    run = project.play(HEAD + tasks, "-b", "-vvv", "-e", json.dumps(variables)).succeeded()
    assert host.path("/srv/bytes").read_bytes() == content
    assert ('"msg": 400000' in run.out, "No agent can run" in run.text) == (True, False)
    assert host.processes() == []


def test_retries_do_not_repeat_a_wrong_password(project, hosts):
    login = {"ansible_password": "wrong", "ansible_ssh_password_mechanism": "sshpass"}
    host = hosts.add(ansible_ssh_extra_args="-o PubkeyAuthentication=no", **login)
    assert project.play(f"{HEAD}    - ping:", ANSIBLE_SSH_RETRIES="2").code == 4
    assert host.read("/var/log/sshd").count("Failed password") == 1


@pytest.mark.parametrize(
    ("complaint", "retries", "code"),
    [
        ("ssh: connect to host 127.0.0.1 port 22: Connection refused", "0", 4),
        ("ssh: connect to host 127.0.0.1 port 22: Connection refused", "1", 0),
        ("mux_client_hello_exchange: write packet: Broken pipe", "0", 0),  # ControlPersist ran out at that moment.
    ],
)
def test_a_connection_that_fails_once(project, host, complaint, retries, code):
    once = f"mkdir {project.scratch}/failed 2>/dev/null && {{ echo '{complaint}' >&2; exit 255; }}"
    project.write({"ssh": f'#!/bin/sh\n{once}\nexec ssh "$@"'})
    run = project.play(f"{HEAD}    - ping:", ANSIBLE_SSH_EXECUTABLE="./ssh", ANSIBLE_SSH_RETRIES=retries)
    assert run.code == code, run.text

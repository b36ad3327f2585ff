"""Logging in and becoming another user, against a real sshd, sudo and su."""

import json

import pytest

from tests.support import ANSIBLE
from tests.system.hosts import PASSWORD

WHO = """
- hosts: all
  gather_facts: false
  tasks:
    - {command: id -un, register: who}
    - copy: {content: "{{ who.stdout }} {{ '~.\\n~.' * 3 }}", dest: /srv/who}
    - {raw: id -un, register: raw}
    - assert: {that: raw.stdout_lines | last == who.stdout}
"""
SUDO_PASSWORD = {"ansible_user": "careful", "ansible_become_password": PASSWORD}
SU = {"ansible_become_method": "su", "ansible_become_password": PASSWORD}
TO_APP = {"ansible_become_user": "app"}
NO_KEY = {"ansible_ssh_extra_args": "-o PubkeyAuthentication=no"}


def assert_ran_as(host, user):
    assert host.read("/srv/who").split()[0] == user
    assert host.shell("stat -c %U /srv/who") == f"{user}\n"


@pytest.mark.parametrize(
    ("variables", "user"),
    [
        pytest.param({}, "root", id="sudo"),
        pytest.param(TO_APP, "app", id="sudo to an unprivileged user"),
        pytest.param(SUDO_PASSWORD, "root", id="sudo with a password"),
        pytest.param(SUDO_PASSWORD | TO_APP, "app", id="sudo with a password to an unprivileged user"),
        pytest.param({"ansible_become_password": PASSWORD}, "root", id="a password that sudo never reads"),
        pytest.param({"ansible_become_flags": "-i"}, "root", id="sudo with a login shell"),
        pytest.param({"ansible_user": "root"} | TO_APP, "app", id="from root"),
        pytest.param(SU, "root", id="su"),
        pytest.param(SU | TO_APP, "app", id="su to an unprivileged user"),
    ],
)
@pytest.mark.parametrize("needs_terminal", [False, True], ids=["", "requiretty"])
def test_become(project, host, variables, user, needs_terminal):
    if needs_terminal:
        host.write("/etc/sudoers.d/terminal", "Defaults requiretty\n")
    run = project.play(WHO, "-b", "-vvv", "-e", json.dumps(variables)).succeeded()
    assert_ran_as(host, user)
    assert "No agent can run" not in run.text
    assert PASSWORD not in run.text


@pytest.mark.parametrize("mechanism", ["ssh_askpass", "sshpass"])
def test_login_with_a_password(project, host, mechanism):
    variables = NO_KEY | SUDO_PASSWORD | {"ansible_password": PASSWORD, "ansible_ssh_password_mechanism": mechanism}
    run = project.play(WHO, "-b", "-vvv", "-e", json.dumps(variables)).succeeded()
    assert_ran_as(host, "root")
    assert "Accepted password for careful" in host.read("/var/log/sshd")
    assert "No agent can run" not in run.text


@pytest.mark.parametrize("variables", [{}, SUDO_PASSWORD, SU], ids=["sudo", "sudo with a password", "su"])
@pytest.mark.parametrize("verbosity", ["-v", "-vvvvvv"])
def test_banners_and_talkative_shells_do_not_reach_the_stream(project, host, variables, verbosity):
    host.write("/etc/banner", "Authorized use only. Never share your password: we do not ask for it.\n")
    host.write("/etc/ssh/sshd_config", "Banner /etc/banner\n" + host.read("/etc/ssh/sshd_config"))
    host.write("/etc/sudoers.d/lecture", "Defaults lecture=always\n")
    for user in ("deploy", "careful"):
        host.write(f"/home/{user}/.bashrc", "echo 'Welcome {\"failed\": true}'; echo Careful >&2; printf 'no end'\n")
    host.reboot()
    project.play(WHO.partition("    - {raw")[0], "-b", verbosity, "-e", json.dumps(variables)).succeeded()
    assert_ran_as(host, "root")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (SUDO_PASSWORD | {"ansible_become_password": "wrong"}, "Incorrect sudo password"),
        ({"ansible_user": "careful"}, "Missing sudo password"),
        (SUDO_PASSWORD | {"ansible_user": "app"}, "not in the sudoers file"),
        (SU | {"ansible_become_password": "wrong"}, "Incorrect su password"),
        (NO_KEY | {"ansible_password": "wrong"}, "Permission denied"),
        (NO_KEY | {"ansible_password": "wrong", "ansible_ssh_password_mechanism": "sshpass"}, "incorrect password"),
        ({"ansible_user": "nobody-here"}, "Permission denied"),
    ],
)
def test_a_refusal_ends_as_in_ansible_and_the_other_host_goes_on(project, hosts, variables, message):
    refusing, _ = hosts.add(**variables), hosts.add()
    project.write({"site.yml": "[{hosts: all, gather_facts: false, become: true, tasks: [ping: ]}]"})
    run = project.run()
    attempts = refusing.read("/var/log/sshd").count("Failed password")
    expected = project.run(engine=ANSIBLE)
    assert message in expected.text
    assert message in run.text
    assert "Traceback" not in run.text
    assert (run.code, run.recap) == (expected.code, expected.recap)
    assert run.recap["b"]["ok"] == 1
    assert attempts <= 1  # More would lock the account sooner than Ansible does.

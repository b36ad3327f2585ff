import socket

import pytest


def test_a_healthy_installation(project):
    run = project.onward("doctor").succeeded()
    assert "ok      localhost: Python 3." in run.out
    assert project.onward("jobs", "--json").succeeded().out.strip() == "[]"


def test_each_host_gets_a_line(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        far = f"far ansible_connection=ssh ansible_host=127.0.0.1 ansible_port={closed.getsockname()[1]}"
        project.write({"more": f"{far}\nbare ansible_connection=local ansible_python_interpreter=/no/python"})
        run = project.onward("doctor", "-i", "hosts", "-i", "more", "-l", "a,far,bare")
    lines = {line.split()[1]: line for line in run.out.splitlines()}
    assert run.code == 1
    assert lines["a:"].startswith("ok")
    assert lines["far:"].startswith("PROBLEM")
    assert "/no/python" in lines["bare:"]


@pytest.mark.parametrize(
    "answer",
    [
        "echo 'SyntaxError: future feature annotations is not defined' >&2",  # Python 3.6
        """echo '{"failed": true, "msg": "Ansible requires Python 3.9 or newer on the target."}'""",  # Python 3.8
    ],
)
def test_an_old_python_is_named(answer, project):
    project.write({"old": f"#!/bin/sh\n{answer}\nexit 1\n"})
    run = project.onward("doctor", "-i", "hosts", "-l", "a", "-e", f"ansible_python_interpreter={project.folder}/old")
    assert (run.code, "PROBLEM a: its Python is older than 3.9." in run.out) == (1, True), run.text


def test_faults_of_the_controller_get_a_line_each(project):
    (key := project.scratch / "key").touch()
    key.chmod(0o644)
    run = project.onward("doctor", "--bogus", ONWARD_KEY_FILE=str(key), ONWARD_DATABASE="mysql://")
    assert run.code == 1
    assert run.out.splitlines()[3:] == [
        f"PROBLEM other users have access to the key {key}. Run: chmod 600 {key}",
        "PROBLEM ONWARD_DATABASE must start with postgresql://. Leave it unset for SQLite",
        "PROBLEM unrecognized arguments: --bogus",
    ]

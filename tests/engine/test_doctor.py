import socket
import subprocess

from tests.support import SCRIPTS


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


def test_completion(project):
    def complete(*words):
        script = f"""eval "$(onward completion)"; COMP_WORDS=(onward {" ".join(words)}); COMP_CWORD={len(words)}
            _onward; echo "${{COMPREPLY[@]}}" """
        environment = project.environment | {"PATH": f"{SCRIPTS}:{project.environment['PATH']}"}
        return subprocess.check_output(["bash", "-c", script], env=environment, text=True).split()

    assert complete("pl") == ["playbook"]
    assert complete("playbook", "--strict") == ["--strict-never"]
    assert complete("handlers", "rel") == ["release"]

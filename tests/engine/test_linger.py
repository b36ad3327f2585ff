"""The lingering controller: what it must notice, what it must not hold, and when it must stay out of the way."""

import os
import pty
import select
import signal
import subprocess

import psutil
import pytest

from tests.support import ONWARD, finish, is_running, wait_until

SAY = """
- hosts: a
  gather_facts: false
  roles: [say]
"""
FILES = {
    "site.yml": SAY,
    "roles/say/tasks/main.yml": "- debug: {msg: \"task-1 {{ word }} {{ 'x' | mark }} {{ lookup('template', 't') }}\"}",
    "roles/say/templates/t": "template-1",
    "group_vars/all.yml": "word: variable-1",
    "filter_plugins/mark.py": """
        class FilterModule:
            def filters(self):
                return {"mark": lambda value: "plugin-1"}
    """,
}
SLEEP = """
- hosts: a
  gather_facts: false
  tasks:
    - shell: echo $$ > {{ scratch }}/pid; until [ -e {{ scratch }}/go ]; do sleep 0.02; done
    - file: {path: "{{ scratch }}/after", state: touch}
"""


@pytest.fixture
def warm(project, linger):
    assert project.write(FILES).run("--profile").succeeded().start[0] == "cold"
    return project


@pytest.mark.parametrize("name", [name for name in FILES if name != "site.yml"])
def test_an_edit_between_runs_is_noticed(warm, name):
    run = warm.write({name: FILES[name].replace("-1", "-edited")}).run("--profile").succeeded()
    assert run.start[0] == "warm"
    assert (run.out.count("-edited"), run.out.count("-1")) == (1, 3)


def test_a_filter_that_changes_how_it_is_called_is_compiled_again(warm):
    edited = FILES["filter_plugins/mark.py"].replace("lambda value:", '__import__("jinja2").pass_context(lambda c, v:')
    assert "plugin-1" in warm.write({"filter_plugins/mark.py": edited.replace('-1"', '-1")')}).run().succeeded().out


def test_a_new_configuration_or_environment_starts_cold(warm):
    assert warm.run("--profile", OTHER="1").start[0] == "cold"
    run = warm.write({"ansible.cfg": "[defaults]\nstdout_callback = minimal\n"}).run("--profile").succeeded()
    assert run.start[0] == "cold"
    assert "a | SUCCESS" in run.out
    assert warm.run("--profile").start[0] == "warm"


def test_a_configuration_may_name_any_variable(project, linger):
    project.write(FILES | {"ansible.cfg": "[defaults]\nroles_path = $ELSEWHERE\n"})
    (project.folder / "roles").rename(project.scratch / "roles")
    assert "task-1" in project.run(ELSEWHERE=str(project.scratch / "roles")).succeeded().out


def test_a_bad_configuration_is_reported(project, linger):
    run = project.write(FILES | {"ansible.cfg": "[defaults]\nforks = many\n"}).run()
    assert run.code == 5
    assert "DEFAULT_FORKS" in run.err


@pytest.mark.parametrize("arguments", [["--step"], ["-bK"], ["--vault-id", "x@prompt"], ["-e", "@/dev/fd/0"]])
def test_a_run_that_prompts_or_reads_a_descriptor_starts_cold(warm, arguments):
    assert warm.run("--profile", *arguments, typed="a: c\nc\n").start[0] == "cold"


def keeper_and_spare(linger):
    def when_idle():
        found = sorted(linger.processes(), key=lambda each: each.pid != os.getsid(each.pid))
        return len(found) == 2 and all(each.status() == psutil.STATUS_SLEEPING for each in found) and found

    return wait_until(when_idle)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_run_goes_on_without_a_killed_keeper_or_spare(warm, linger, victim):
    warm.run().succeeded()
    before = keeper_and_spare(linger)
    before[victim].kill()
    assert warm.run().succeeded().out.count("task-1") == 1
    wait_until(lambda: not is_running(before[1].pid))


def test_the_keeper_holds_nothing_of_its_caller(project, linger):
    secret = f"secret-{os.urandom(8).hex()}"
    project.write(FILES | {"group_vars/all.yml": f"word: {secret}-file"})
    environment = {"CLOUD_TOKEN": f"{secret}-environment", "ANSIBLE_BECOME_PASS": f"{secret}-become"}
    for start in ("cold", "warm"):
        assert project.run("--profile", "-e", f"x={secret}", **environment).succeeded().start[0] == start
    for process in keeper_and_spare(linger):
        assert secret not in str(process.environ()) + str(process.cmdline())
        assert process.cwd() == "/"
        held = {os.readlink(entry) for entry in os.scandir(f"/proc/{process.pid}/fd")}
        assert all(name == "/dev/null" or name.startswith(("socket:", "anon_inode:")) for name in held), held
    assert (linger.folder / f"onward-linger-{os.geteuid()}").stat().st_mode & 0o777 == 0o700


def test_a_folder_that_others_can_enter_is_not_used(project, linger):
    (linger.folder / f"onward-linger-{os.geteuid()}").mkdir(0o755)
    project.write(FILES).run().succeeded()
    assert linger.processes() == []


def test_the_keeper_ends_by_itself(project, linger):
    project.write(FILES).run(ONWARD_LINGER="1").succeeded()
    assert linger.processes()
    wait_until(lambda: not linger.processes())
    assert list(linger.folder.glob("*/*")) == []


@pytest.mark.parametrize("value", ["soon", "-1", "nan", "1e9"])
def test_a_bad_time_is_refused(project, value):
    run = project.write(FILES).run(ONWARD_LINGER=value)
    assert (run.code, "ONWARD_LINGER" in run.err, run.out) == (5, True, "")


def start_sleeping(project):
    process = project.write({"site.yml": SLEEP}).start()
    pid = project.scratch / "pid"
    return process, int(wait_until(lambda: pid.exists() and pid.read_text()))


def test_killing_the_command_kills_the_run_and_its_module(warm):
    process, module = start_sleeping(warm)
    process.kill()
    finish(process)
    wait_until(lambda: not is_running(module))
    assert not (warm.scratch / "after").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_reaches_the_run(warm, number):
    process, _ = start_sleeping(warm)
    process.send_signal(number)
    assert "Stopping" in process.stderr.readline() + process.stderr.readline()
    (warm.scratch / "go").touch()
    run = finish(process)
    assert (run.code, run.recap["a"]["ok"], (warm.scratch / "after").exists()) == (99, 1, False)


def test_suspending_the_command_suspends_the_run(warm, linger):
    process, _ = start_sleeping(warm)
    process.send_signal(signal.SIGTSTP)
    wait_until(lambda: any(each.status() == psutil.STATUS_STOPPED for each in linger.processes()))
    wait_until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
    (warm.scratch / "go").touch()
    process.send_signal(signal.SIGCONT)
    finish(process).succeeded()


def test_runs_overlap(warm):
    process, _ = start_sleeping(warm)
    assert warm.write(FILES).run("--profile").succeeded().start[0] == "warm"
    (warm.scratch / "go").touch()
    finish(process).succeeded()


def test_a_warm_run_has_colour_and_can_pause_on_a_terminal(project, linger):
    tasks = "[{pause: {prompt: Say}, register: said}, {debug: {var: said.user_input}}]"
    project.write({"site.yml": f"- {{hosts: a, gather_facts: false, tasks: {tasks}}}"})
    for start in (b"cold", b"warm"):
        ours, theirs = pty.openpty()
        process = subprocess.Popen(
            ["setsid", "--ctty", "--wait", *ONWARD, "-i", "hosts", "site.yml", "--profile"],
            cwd=project.folder,
            env=project.environment | {"TERM": "xterm"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        screen = b""
        while b"  all" not in screen:
            if select.select([ours], [], [], 0.3)[0]:
                screen += os.read(ours, 65536)
            elif b"Say" in screen:
                os.write(ours, b"typed\r")
        assert process.wait() == 0
        os.close(ours)
        os.close(theirs)
        assert b'"said.user_input": "typed"' in screen
        assert b"\x1b[0;32m" in screen
        assert b"Profile: " + start in screen


def test_a_report_that_a_callback_leaves_open_is_written(warm):
    plugin = """
        from ansible.plugins.callback import CallbackBase

        class CallbackModule(CallbackBase):
            def v2_playbook_on_stats(self, stats):
                CallbackModule.report = open("report", "w")
                self.report.write("done")
    """
    warm.write({"callback_plugins/report.py": plugin})
    for seconds in ("60", "0"):
        warm.run(ONWARD_LINGER=seconds).succeeded()
        assert (warm.folder / "report").read_text() == "done"
        (warm.folder / "report").unlink()


def test_a_rotated_log_is_opened_again(project, linger):
    project.write(FILES | {"ansible.cfg": "[defaults]\nlog_path = run.log\n"})
    for start in ("cold", "warm"):
        assert project.run("--profile").succeeded().start[0] == start
        assert "task-1" in (project.folder / "run.log").read_text()
        (project.folder / "run.log").unlink()

"""Hosts overlap where Ansible's do, and never see each other's values."""

import pytest

from tests.support import is_running, wait_until

# Ends only once all three hosts are inside it.
MEET = "touch {{ scratch }}/{{ inventory_hostname }}; until [ $(ls {{ scratch }} | wc -l) = 3 ]; do sleep 0.02; done"
KEEPER_OF_STATE = """
    import subprocess
    from ansible.plugins.action import ActionBase

    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            ActionModule.host = task_vars["inventory_hostname"]
            subprocess.run(self._task.args["script"], shell=True)
            return {"failed": ActionModule.host != task_vars["inventory_hostname"]}
"""


def play(project, tasks, *arguments, **keywords):
    header = "".join(f"  {name}: {value}\n" for name, value in keywords.items())
    project.write({"action_plugins/stateful.py": KEEPER_OF_STATE, "group_vars/all.yml": f"meet: '{MEET}'"})
    return project.play(f"- hosts: web\n  gather_facts: false\n{header}  tasks: [{tasks}]", *arguments)


@pytest.mark.parametrize(
    "task",
    [
        "shell: '{{ meet }}'",
        "shell: '{{ meet }}', delegate_to: a",
        "raw: '{{ meet }}'",
        """debug: {msg: "{{ lookup('pipe', meet) }}"}""",
        "stateful: {script: '{{ meet }}'}",
        "shell: '{{ meet }}', async: 30, poll: 1",
    ],
)
def test_slow_work_overlaps(project, task):
    assert len(play(project, f"{{{task}}}").succeeded().events) == 3


@pytest.mark.parametrize(("keyword", "arguments"), [("throttle: 1", ()), ("throttle: 0", ("--forks", "1"))])
@pytest.mark.parametrize("strategy", ["linear", "free", "host_pinned"])
def test_limits_hold(project, keyword, arguments, strategy):
    task = f"{{shell: 'mkdir {{{{ scratch }}}}/x && sleep 0.1 && rmdir {{{{ scratch }}}}/x', {keyword}}}"
    assert len(play(project, task, *arguments, strategy=strategy).succeeded().events) == 3


@pytest.mark.parametrize("task", ["shell: 'SCRIPT'", "stateful: {script: 'SCRIPT'}"])
def test_a_timeout_fires_and_ends_what_was_running(project, task):
    task = task.replace("SCRIPT", "echo $$ > {{ scratch }}/{{ inventory_hostname }}; exec sleep 100")
    run = play(project, f"{{{task}, timeout: 3}}")
    assert (run.code, run.out.count('"timedout"')) == (2, 3)
    if "shell" in task:
        wait_until(lambda: not any(is_running(int(path.read_text())) for path in project.scratch.iterdir()))


def test_linear_keeps_its_barrier(project):
    first = (
        "{shell: 'sleep 0.{{ 5 if inventory_hostname == \"c\" else 0 }}; touch {{ scratch }}/{{ inventory_hostname }}'}"
    )
    play(project, first + ", {command: 'test -e {{ scratch }}/c'}").succeeded()


def test_a_module_leaves_nothing_for_the_next(project):
    look = "{shell: 'env | sort; pwd; umask; ls /proc/self/fd', register: %s}"
    steps = [
        "{command: {cmd: 'true', chdir: /}, environment: {LEFT: over}}",
        "{file: {path: '{{ scratch }}/d', state: directory, mode: '0700'}}",
        "{copy: {content: x, dest: '{{ scratch }}/f', validate: 'true %s'}}",
        "{lineinfile: {path: '{{ scratch }}/f', line: y}}",
        "{blockinfile: {path: '{{ scratch }}/f', block: z}}",
        "{replace: {path: '{{ scratch }}/f', regexp: y, replace: w}}",
        "{find: {paths: '{{ scratch }}'}}, {stat: {path: /}}, {slurp: {src: '{{ scratch }}/f'}}",
        "{getent: {database: passwd}}, {ping: {}}, {setup: {}}",
        "{user: {name: nobody}, check_mode: true}, {group: {name: root}, check_mode: true}",
        "{systemd_service: {name: none, state: started}, check_mode: true, failed_when: false}",
    ]
    same = "{assert: {that: before.stdout == after.stdout}}"
    play(project, ", ".join([look % "before", *steps, look % "after", same]), "-l", "a").succeeded()


def test_the_last_flush_goes_on_and_a_handlers_include_can_rescue(project):
    project.write({"risky.yml": "- {block: [{fail: {}}], rescue: [{name: Rescued, debug: {}}]}"})
    handlers = "[{name: First, include_tasks: risky.yml}, {name: Second, command: 'true', notify: First}]"
    run = play(project, "", "-l", "a", handlers=handlers, post_tasks="[{command: 'true', notify: Second}]")
    assert run.succeeded().tasks_of("a")[-1] == "Rescued"


def test_an_unknown_connection_is_unreachable(project):
    run = play(project, "{block: [{ping: {}}], always: [{debug: {}}]}", "-l", "a", "-e", "ansible_connection=none")
    assert (run.code, run.recap["a"]["unreachable"], run.recap["a"]["ok"]) == (4, 1, 0)


def test_hosts_that_a_run_once_failure_drops_are_named(project):
    run = play(project, "{block: [{fail: {}, run_once: true}], rescue: [{debug: {}}]}")
    assert (run.code, "b, c left the play" in run.err) == (2, True)

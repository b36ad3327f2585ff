import pytest

from onward.comparison import differences

PLAY = "- hosts: a,b\n  gather_facts: false\n  tasks:\n"
REAL = "- {name: Look, shell: 'echo x >> {{ scratch }}/ran', check_mode: false, tags: look}\n"


def compare(project, tasks, *arguments):
    project.write({"site.yml": PLAY + "".join(f"    {line}\n" for line in tasks.splitlines()), "more.yml": REAL})
    return project.onward("compare", "site.yml", "-i", "hosts", "-e", f"scratch={project.scratch}", *arguments)


def test_equal_results_and_both_times(project):
    tasks = "- setup:\n- copy: {content: x, dest: '{{ scratch }}/f'}\n- command: date\n- {debug: {}, loop: [1, 2]}"
    run = compare(project, tasks).succeeded()
    assert "All 8 results are the same." in run.out
    assert "s, ansible-playbook " in run.out
    assert list(project.scratch.iterdir()) == []


def test_a_difference_is_shown_with_its_place(project):
    run = compare(project, "- debug:\n- {name: Whose, debug: {msg: \"{{ lookup('pipe', 'echo $$') }}\"}}")
    assert run.code == 1
    assert "site.yml:5: 'Whose' differs on a\n  msg\n" in run.out
    assert "2 of 4 results differ." in run.out


@pytest.mark.parametrize("tasks", [REAL, "- include_tasks: more.yml", "- {block: [{shell: ':'}], check_mode: no}"])
def test_a_task_that_would_really_run_is_refused(project, tasks):
    run = compare(project, tasks)
    assert (run.code, ".yml:" in run.err, "--run-twice" in run.err) == (2, True, True)
    assert list(project.scratch.iterdir()) == []


def test_it_goes_on_when_told_to_or_when_the_task_is_not_selected(project):
    compare(project, f"{REAL}- debug:", "--skip-tags", "look").succeeded()
    compare(project, REAL, "--run-twice", "-l", "a").succeeded()
    assert (project.scratch / "ran").read_text() == "x\nx\n"


def test_a_playbook_that_does_not_load(project):
    run = compare(project, "- no_such_module:")
    assert (run.code, "no_such_module" in run.err, "Traceback" in run.err) == (2, True, False)


def test_a_step_that_only_one_engine_ran():
    entry = {"task": "t", "place": "p:1", "host": "a", "status": "ok", "result": {}}
    assert [each.values for each in differences([entry], [entry, entry])] == [[("status", "not run", "ok")]]

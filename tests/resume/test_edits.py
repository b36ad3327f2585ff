"""What counts as an edit, and what `onward resume` adds to the old command line."""

import json
import os

import pytest

from tests.resume.support import log, number_in, play

ONE, TWO, THREE, LAST = log("one"), log("two"), log("three"), log("last")
OUT = "{{ scratch }}/{{ inventory_hostname }}.conf"


def test_a_fixed_template_is_rendered_again_before_the_service_starts(job):
    tasks = ONE, {"name": "render", "template": {"src": "app.j2", "dest": OUT}}, TWO, {"command": f"grep good {OUT}"}
    job.write(play(*tasks), **{"templates/app.j2": "bad"}).fail().write(**{"templates/app.j2": "good"})
    assert job.resumed() == {"a": "two"}
    assert "live from 'render' (site.yml:7), because the file templates/app.j2 has changed" in job.last.out
    assert "Files changed since:\n  templates/app.j2\n" in job.last.out


@pytest.mark.parametrize(
    ("cleanup", "again"),
    [(log("clean"), "setup twonew clean last"), (log("clean", when=False, register="x"), "twonew last")],
    ids=["ran", "skipped"],
)
def test_an_edit_in_a_block_whose_always_ran_starts_the_block_again(job, cleanup, again):
    def site(text):
        return play(ONE, {"block": [log("setup"), {"block": [log("two", text=text)]}], "always": [cleanup]}, LAST)

    job.write(site("old")).fail("a.last").write(site("new"))
    assert job.resumed() == {"a": again}
    assert job.last.out.count("live from") == 1


def echo(text, **keywords):
    return {"debug": {"msg": text}, **keywords}


V = "group_vars/all.yml"
TEMPLATE = {"template": {"src": "t.j2", "dest": OUT}}
# The task, the files before, and the files that are then rewritten.
EDITS = {
    "a variable": (echo("{{ v }}"), {V: {"v": 1}}, {V: {"v": 2}}),
    "a variable in a variable": (
        echo("{{ w | upper }}"),
        {V: {"w": "x{{ v }}", "v": 1}},
        {V: {"w": "x{{ v }}", "v": 2}},
    ),
    "a variable in a condition": (echo("", when="v"), {V: {"v": False}}, {V: {"v": True}}),
    "a variable that was undefined": (echo("{{ v | default(1) }}"), {}, {V: {"v": 2}}),
    "a loop's variable": (echo("", loop="{{ v }}"), {V: {"v": [1]}}, {V: {"v": [1, 2]}}),
    "a variable that is looked up": (echo("{{ lookup('vars', 'v' ~ 1) }}"), {V: {"v1": 1}}, {V: {"v1": 2}}),
    "a variable in vars": (echo("{{ vars['v'] }}"), {V: {"v": 1}}, {V: {"v": 2}}),
    "another host's": (echo("{{ hostvars.c.v }}"), {"host_vars/c.yml": {"v": 1}}, {"host_vars/c.yml": {"v": 2}}),
    "a variable that set_fact replaces": ({"set_fact": {"v": "{{ v + 1 }}"}}, {V: {"v": 1}}, {V: {"v": 2}}),
    "a variable in a process of its own": (echo("{{ lookup('pipe', 'true') }}{{ v }}"), {V: {"v": 1}}, {V: {"v": 2}}),
    "a template's variable": (TEMPLATE, {"t.j2": "{{ v }}", V: {"v": 1}}, {V: {"v": 2}}),
    "an included template": (TEMPLATE, {"t.j2": "{% include 'u.j2' %}", "u.j2": "1"}, {"u.j2": "2"}),
    "a source": ({"copy": {"src": "f", "dest": OUT}}, {"files/f": "1"}, {"files/f": "2"}),
    "a source folder": ({"copy": {"src": "d", "dest": "{{ scratch }}"}}, {"files/d/f": "1"}, {"files/d/g": "2"}),
    "a script": ({"script": "s"}, {"s": "#!/bin/sh\n"}, {"s": "#!/bin/sh\ntrue\n"}),
    "a file that is looked up": (echo("{{ lookup('file', 'f') }}"), {"f": "1"}, {"f": "2"}),
    "included variables": ({"include_vars": "v.yml"}, {"v.yml": {"v": 1}}, {"v.yml": {"v": 2}}),
    "a task's text": ({"include_tasks": "i.yml"}, {"i.yml": [echo(1)]}, {"i.yml": [echo(2)]}),
    "an inherited keyword": (
        {"import_tasks": "i.yml"},
        {"i.yml": [{"block": [echo(1)]}]},
        {"i.yml": [{"block": [echo(1)], "when": "true"}]},
    ),
    "a new task": ({"import_tasks": "i.yml"}, {"i.yml": [echo(1)]}, {"i.yml": [echo(1), echo(2)]}),
    "a removed task": ({"import_tasks": "i.yml"}, {"i.yml": [echo(1), echo(2)]}, {"i.yml": [echo(1)]}),
}
NO_EDITS = {
    "the time": (echo("{{ v }}"), {V: {"v": "{{ now() }}{{ 10**9 | random }}"}}, {}),
    "an unused variable": (echo("{{ v.w }}"), {V: {"v": {"w": 1}, "w": 1}}, {V: {"w": 2, "v": {"w": 1}}}),
    "a comment": ({"include_tasks": "i.yml"}, {"i.yml": "- debug:"}, {"i.yml": "# New.\n\n- debug:"}),
    "the same content": (TEMPLATE, {"t.j2": "{{ template_path }}"}, {"t.j2": "{{ template_path }}"}),
    "who is in the play": (echo("{{ ansible_play_hosts }}{{ ansible_check_mode }}"), {}, {}),
}


@pytest.mark.parametrize("case", [*EDITS, *NO_EDITS])
def test_an_edit_makes_a_host_go_live_there_unless_it_had_finished(job, case):
    task, before, after = (EDITS | NO_EDITS)[case]
    job.write(play(ONE, task, TWO, LAST, hosts="a:b"), **before).fail("a.last").write(**after)
    assert job.resumed() == {"a": "two last" if case in EDITS else "last"}
    assert ("It has the old version" in job.last.out) == (case in EDITS)


def test_a_large_file_that_keeps_its_size_and_time_is_still_edited(job):
    def build(letter):
        job.write(**{"files/image": letter * 17_000_000})
        os.utime(job.project.folder / "files/image", (0, 0))  # As in a reproducible build.

    build("1")
    job.write(play({"copy": {"src": "image", "dest": OUT}}, ONE, LAST)).fail("a.last")
    build("2")
    assert job.resumed() == {"a": "one last"}


def test_a_file_that_the_run_itself_removed_is_no_edit(job):
    archive = "{{ scratch }}/archive"
    tasks = [{"copy": {"content": "x", "dest": archive}}, {"copy": {"src": archive, "dest": OUT}}, ONE]
    job.write(play(*tasks, {"file": {"path": archive, "state": "absent"}}, LAST))
    assert job.fail("a.last").resumed() == {"a": "last"}


def test_a_finished_host_keeps_its_variables_whatever_became_of_its_tasks(job):
    def site(*tasks):
        once = log("once", run_once=True)
        return play(ONE, *tasks, once, log("last", text="{{ hostvars.a.r.rc }}"), hosts="a:b")

    job.write(site(log("old", register="r"))).fail("b.one")
    job.write(site(log("added"), log("renamed", register="r")), play(THREE, name="new", hosts="a:b"))
    assert job.resumed() == {"b": "one added renamed last0 three"}


def test_an_edit_counts_for_a_host_with_a_play_ahead_of_it(job):
    def site(word):
        return play(log("one", text=word), hosts="a"), play(TWO, name="b", hosts="b"), play(THREE, name="c", hosts="a")

    assert job.write(*site("")).fail("b.two").write(*site("!")).resumed() == {"a": "one! three", "b": "two"}


def test_a_new_or_readdressed_host_gets_no_other_hosts_results(job):
    inventory = (job.project.folder / "hosts").read_text()
    job.write(play(ONE, TWO, hosts="all")).fail("a.two", "b.two")
    job.write(hosts=inventory.replace("\nb\n", "\nb ansible_host=127.0.0.2\nd\n"))
    assert job.resumed() == {"a": "two", "b": "one two", "d": "one two"}
    assert "its address has changed" in job.last.out
    assert "Files changed since:\n  hosts\n" in job.last.out


def test_from_goes_live_earlier_and_never_later(job):
    job.write(play(ONE, TWO, THREE, LAST, hosts="a:b")).fail("a.three")
    for name in ("last", "no such task"):
        assert "--from matches no task" in job.refusal("--from", name)
    assert job.resumed("--from", "two") == {"a": "two three last"}


def test_added_variables_win_and_stay_for_the_next_resume(job):
    job.write(play(ONE, log("two", text="{{ v }}"), log("three", text="{{ v }}"))).fail(
        "a.two", arguments=["-e", "v=1"]
    )
    assert job.break_at("a.three").resume("-e", "v=2").code == 2
    assert job.break_at().resumed() == {"a": "two2 three2"}


def test_check_shows_what_would_run_and_leaves_the_job_as_it_was(job):
    job.write(play(ONE, TWO, {"name": "write", "copy": {"content": "x", "dest": OUT}})).fail("a.two")
    before = [path.read_bytes() for path in job.journals()]
    assert job.resume("--check").succeeded().events == [("two", "a", "skipping"), ("write", "a", "changed")]
    assert (list(job.scratch.iterdir()), [path.read_bytes() for path in job.journals()]) == ([], before)
    assert job.resumed() == {"a": "two"}


def test_the_old_folder_arguments_and_ansible_settings_apply_from_anywhere(job):
    job.write(play(ONE, TWO, log("three", tags="extra"), hosts="all"))
    job.fail("a.two", arguments=["-l", "a"], ANSIBLE_SKIP_TAGS="extra")
    job.project.folder = job.scratch
    assert "no run that failed in this folder" in job.refusal()
    assert job.resumed(job.number) == {"a": "two"}


def test_a_job_that_got_further_takes_the_place_of_the_old_one(job):
    job.write(play(ONE, TWO, THREE)).fail("a.two")
    assert job.break_at("a.two").resume().code == 2
    further = job.break_at("a.three").resume(job.number)
    assert job.break_at().logs() == {"a": "two"}
    assert f"got further. Resume that one: onward resume {number_in(further)}" in job.refusal(job.number)
    assert job.resumed(number_in(further)) == {"a": "three"}
    assert "by a job that succeeded" in job.refusal(job.number)
    assert "no run that failed in this folder" in job.refusal()


def test_a_job_is_named_by_its_id_and_its_resume_is_a_new_job(job):
    job.write(play(ONE, TWO)).fail("a.two")
    assert job.resumed("1") == {"a": "two"}
    jobs = json.loads(job.project.onward("jobs", "--json").out)
    assert [(each["id"], each["status"]) for each in jobs] == [(2, "successful"), (1, "failed")]
    for number, reason in (("1", "by a job that succeeded"), ("2", "it succeeded"), ("3", "no job 3")):
        assert reason in job.refusal(number)


def test_a_later_success_retires_the_failed_run(job):
    job.write(play(ONE, TWO, hosts="a:b")).fail("a.two")
    job.project.run("--check").succeeded()
    job.project.run("-l", "b").succeeded()
    job.logs()
    assert f"succeeded. For the one that failed: onward resume {job.number}" in job.refusal()
    job.project.run().succeeded()
    assert job.journals() == []

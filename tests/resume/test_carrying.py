"""What a resume carries, and where each host goes live."""

import signal

import pytest

from tests.resume.support import log, number_in, play
from tests.support import finish, wait_until

ONE, TWO, THREE = log("one"), log("two"), log("three")
RESTART = log("restart")


@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_each_host_goes_on_from_its_own_failed_task(job, strategy):
    job.write(play(ONE, TWO, THREE, hosts="all", strategy=strategy)).fail("b.two", "c.three")
    assert job.resumed() == {"b": "two three", "c": "three"}
    start = job.last.out.partition("PLAY [")[0]
    assert "a: had finished and is not contacted; 3 tasks carried." in start
    assert "b: 1 task carried; live from 'two' (site.yml:7), because it failed." in start
    assert "TASK [one]" not in job.last.out
    assert job.last.out.count("live from") == 2
    assert job.journals() == []


def test_variables_facts_stats_and_the_inventory_are_restored(job):
    first = play(
        {"setup": {"gather_subset": "!all,!min,date_time"}},
        {"command": "date +%N", "register": "clock"},
        {"set_fact": {"lucky": "{{ 10**9 | random }}"}},
        {"include_vars": "more.yml"},
        {"set_stats": {"data": {"built": "{{ lucky }}"}}},
        {"add_host": {"name": "added", "groups": "late", "ansible_connection": "local", "gift": "{{ lucky }}"}},
        {"group_by": {"key": "chosen"}},
        log("before", text="{{ seen }}"),
        hosts="a",
    )
    seen = "-{{ A.clock.stdout }}-{{ A.lucky }}-{{ A.ansible_facts.date_time.iso8601_micro }}-{{ A.included }}"
    files = {"more.yml": {"included": "yes"}, "group_vars/all.yml": {"A": "{{ hostvars.a }}", "seen": seen}}
    files["group_vars/late.yml"] = {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    second = play(log("after", text="{{ seen }}-{{ gift | default(A.lucky) }}"), name="second", hosts="chosen:late")
    run = job.write(first, second, **files).break_at("a.after", "added.after").project.run()
    values = job.break_at().logs()["a"].removeprefix("before")
    lucky = values.split("-")[2]
    resumed = job.resume(number_in(run), ANSIBLE_SHOW_CUSTOM_STATS="1").succeeded()
    assert job.logs() == dict.fromkeys(["a", "added"], f"after{values}-{lucky}")
    assert (f'"built": {lucky}' in resumed.out, resumed.err) == (True, "")


def test_a_restart_guarded_by_a_registered_change_still_happens(job):
    configure = {"copy": {"content": "new", "dest": "{{ scratch }}/conf"}, "register": "config"}
    assert job.write(play(configure, ONE, log("restart", when="config is changed"))).fail("a.one").resumed() == {
        "a": "one restart"
    }


def test_it_goes_live_inside_roles_and_looped_includes(job):
    files = {
        "roles/r/tasks/main.yml": [ONE, {"include_tasks": "inner.yml", "loop": "{{ ['x', 'y', 'z'] | shuffle }}"}],
        "roles/r/tasks/inner.yml": [log("in{{ item }}"), log("out{{ item }}")],
    }
    job.write(play({"include_role": {"name": "r"}}, THREE), **files).break_at("a.outy").project.run()
    before = job.break_at().logs()["a"].split()
    after = job.resumed()["a"].split()
    assert (after[0], sorted(before + after)) == ("outy", "inx iny inz one outx outy outz three".split())


@pytest.mark.parametrize("keywords", [{}, {"timeout": 60}], ids=["", "in a process of its own"])
def test_a_loop_runs_only_the_items_that_had_not_succeeded(job, keywords):
    loop = log("{{ item }}", loop=["w", "x", "y", "z"], register="all", **keywords) | {"name": "loop"}
    job.write(play(loop, log("sum", text="{{ all.results | map(attribute='rc') | join }}"))).fail("a.x", "a.z")
    assert (job.break_at("a.z").resume().code, job.break_at().logs()) == (2, {"a": "x"})
    assert job.resumed() == {"a": "z sum0000"}


def test_serial_batches_and_later_plays(job):
    job.write(play(ONE, TWO, hosts="all", serial=1), play(THREE, name="later", hosts="all")).fail("b.two")
    assert job.resumed() == {"a": "three", "b": "two three", "c": "one two three"}


def test_a_resume_that_fails_early_keeps_what_later_plays_had_done(job):
    job.write(play(ONE, hosts="a:b"), play(TWO, THREE, name="later", hosts="a:b")).fail("b.one", "a.three")
    job.write(play(ONE, hosts="a:b", any_errors_fatal=True), play(TWO, THREE, name="later", hosts="a:b"))
    assert job.break_at("b.one").resume().code == 2
    assert job.break_at().resumed() == {"a": "three", "b": "one two three"}


@pytest.mark.parametrize("failing", ["a", "b"])
def test_a_run_once_task_that_ran_is_not_run_again_for_a_host_that_missed_it(job, failing):
    once = log("once", run_once=True, register="shared")
    job.write(play(ONE, once, log("use", text="{{ shared.rc }}"), hosts="a:b")).fail(f"{failing}.one")
    assert job.resumed() == {failing: "one use0"}


def test_a_run_once_task_stays_done_when_its_host_has_left_the_inventory(job):
    job.write(play(log("once", run_once=True, register="r"), log("use", text="{{ r.rc }}"), hosts="all")).fail("b.use")
    job.write(hosts=(job.project.folder / "hosts").read_text().replace("\na\n", "\n"))
    assert job.resumed() == {"b": "use0"}
    assert "a: is no longer part of the run" in job.last.out


def test_a_failed_run_once_task_runs_again_for_all(job):
    assert job.write(play(ONE, log("once", run_once=True), TWO, hosts="a:b")).fail("a.once").resumed() == {
        "a": "once two",
        "b": "two",
    }


@pytest.mark.parametrize(
    ("block", "live"),
    [
        ({"block": [TWO, log("bad")]}, "bad"),
        ({"block": [TWO, log("bad")], "always": [log("tidy")]}, "two bad tidy"),
        ({"block": [TWO, log("bad")], "rescue": [log("undo"), {"fail": None}]}, "two bad"),
        ({"block": [TWO, {"block": [log("bad")], "always": [log("in")]}], "always": [log("out")]}, "two bad in out"),
        ({"block": [TWO], "always": [log("tidy"), log("bad")]}, "bad"),
    ],
)
def test_a_rescue_or_always_that_the_failure_ran_takes_the_host_back_to_its_block(job, block, live):
    assert job.write(play(ONE, block, THREE)).fail("a.bad").resumed() == {"a": f"{live} three"}


def test_a_host_that_any_errors_fatal_sent_to_the_rescue_goes_back_too(job):
    block = {"block": [ONE, TWO], "rescue": [log("undo"), {"fail": None}]}
    assert job.write(play(block, hosts="a:b", any_errors_fatal=True)).fail("a.two").resumed() == {
        "a": "one two",
        "b": "one two",
    }


def test_a_finished_hosts_rescued_failure_is_carried(job):
    block = {"block": [ONE], "rescue": [{"set_fact": {"why": "{{ ansible_failed_result.rc }}"}}]}
    job.write(play(block, TWO, log("why", text="{{ hostvars.a.why }}"), hosts="a:b")).fail("a.one", "b.two")
    assert job.resumed() == {"b": "two why1"}


def test_ignored_and_skipped_tasks_are_carried(job):
    tasks = (
        log("one", ignore_errors=True, register="r"),
        log("two", when="'LATER' in lookup('env', 'WHEN')", register="s"),
    )
    job.write(play(*tasks, log("three", when="r is failed and s is skipped"))).fail("a.one", "a.three")
    job.resume(WHEN="LATER").succeeded()
    assert job.logs() == {"a": "three"}


@pytest.mark.parametrize(
    ("tasks", "broken", "arguments", "live"),
    [
        pytest.param([TWO], "two", [], "two restart", id="owed"),
        pytest.param([{"meta": "flush_handlers"}, TWO], "two", [], "two", id="had run"),
        pytest.param([TWO], "two", ["--force-handlers"], "two", id="had been forced"),
        pytest.param([log("two", notify="restart")], "two", ["--force-handlers"], "two restart", id="asked again"),
        pytest.param([TWO], "restart", [], "restart", id="failed"),
        pytest.param([TWO], "two", ["-e", "onward_durable_handlers=false"], "two restart", id="without the ledger"),
    ],
)
def test_handlers(job, tasks, broken, arguments, live):
    job.write(play(log("one", notify="restart"), *tasks, handlers=[RESTART])).fail(f"a.{broken}", arguments=arguments)
    assert job.resumed() == {"a": live}
    assert job.project.onward("handlers", "list", "--json").out == "[]\n"


def test_it_goes_live_inside_what_a_handler_includes(job):
    handlers = [RESTART, {"name": "more", "include_tasks": "more.yml"}]
    job.write(play(log("one", notify=["restart", "more"]), handlers=handlers), **{"more.yml": [TWO, THREE]})
    assert job.fail("a.three").resumed() == {"a": "three"}
    assert job.project.onward("handlers", "list", "--json").out == "[]\n"


def test_a_handler_that_paid_an_older_debt_is_carried(job):
    configure = {"copy": {"content": "new", "dest": "{{ scratch }}/conf"}, "notify": "restart"}
    job.write(play(configure, ONE, {"meta": "flush_handlers"}, TWO, THREE, handlers=[RESTART]))
    assert job.fail("a.one").fail("a.three").resumed() == {"a": "three"}


def test_meta_tasks_take_a_carried_host_the_same_way(job):
    leave = {"meta": "end_host", "when": "inventory_hostname == 'a'"}
    job.write(play(ONE, leave, {"meta": "reset_connection"}, TWO, THREE, hosts="a:b")).fail("b.three")
    assert (job.resumed(), "TASK [meta]" in job.last.out) == ({"b": "three"}, False)


def test_a_fact_cache_does_not_shift_the_steps(job):
    cache = {"ANSIBLE_GATHERING": "smart", "ANSIBLE_CACHE_PLUGIN": "jsonfile"}
    job.write(play(ONE, TWO, gather_facts=True, gather_subset=["!all", "!min"]))
    assert job.fail("a.two", ANSIBLE_CACHE_PLUGIN_CONNECTION=str(job.scratch), **cache).resumed() == {"a": "two"}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_or_interrupted_run(job, number):
    slow = {"name": "slow", "shell": "touch {{ scratch }}/started; until [ -e {{ scratch }}/go ]; do sleep .02; done"}
    process = job.write(play(ONE, slow, TWO)).project.start()
    wait_until((job.scratch / "started").exists)
    assert job.logs() == {"a": "one"}
    assert "it is still running" in job.refusal()
    process.send_signal(number)
    if number == signal.SIGINT:
        process.stderr.readline()
    (job.scratch / "go").touch()
    finish(process)
    assert job.resumed() == {"a": "two"}
    is_named_first = "a: 'slow' (site.yml:7) gave no answer, and may have taken effect" in job.last.out.split("\n")[1]
    assert (is_named_first, "TASK [slow]" in job.last.out) == (number == signal.SIGKILL,) * 2


def test_several_playbooks(job):
    job.write(play(ONE, hosts="a:b"), **{"later.yml": [play(TWO, THREE, hosts="a:b")]})
    job.failed = job.break_at("b.three").project.onward(
        "playbook", "-i", "hosts", "-e", f"scratch={job.scratch}", "site.yml", "later.yml"
    )
    job.break_at().logs()
    assert job.resumed() == {"b": "three"}

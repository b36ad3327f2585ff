"""Debts that hosts keep: across kills, controllers, users, reboots and bad disks."""

import json
import random

import pytest

from tests.ledger.support import BREAK, BROKEN, CONFIGURE, play, task
from tests.support import finish, wait_until
from tests.system.kills import KILLS, MUST_BE_ZERO, Range

ROOT_PLAY = play(CONFIGURE, BREAK, become="true")
PAID = [("restart", "a")]


@pytest.fixture(autouse=True)
def _files_go_to_srv(project):
    project.write({"group_vars/web.yml": "dir: /srv/a"})


def elsewhere(project):
    """The environment of a second controller."""
    return {"ONWARD_HOME": str(project.scratch / "second")}


def owed(project, *arguments, **environment):
    return json.loads(project.onward("handlers", "list", "--json", *arguments, **environment).succeeded().out)


# Each task's intent and its result, each handler's start and each striking off. The first `copy` finds another
# checksum than it expects, and is sent again with its file.
REQUESTS = {"module create": 3, "ledger amend": 2, "module amend": 2, "ledger remove": 2}
POINTS = [
    f"{kind} {n + 1} {end}" for kind, count in REQUESTS.items() for n in range(count) for end in ("sent", "answered")
]
POINTS.append("stage 1 sent")


@pytest.mark.parametrize("victim", KILLS)
def test_a_kill_at_any_point_loses_no_handler(project, hosts, linger, victim):
    shooting, seeded = Range(project, hosts, linger, len(POINTS)), random.Random(victim)
    assert shooting.points() == sorted(POINTS)
    counts = shooting.round(victim, [(point, seeded.uniform(0, 0.005)) for point in POINTS])
    assert {key: counts[key] for key in MUST_BE_ZERO} == dict.fromkeys(MUST_BE_ZERO, 0)
    assert (owed(project), shooting.leftovers()) == ([], [])


@pytest.mark.parametrize("victim", ["controller", "link"])
def test_such_a_kill_does_lose_handlers_without_the_ledger(project, hosts, linger, victim):
    project.write({"group_vars/all.yml": "onward_durable_handlers: false"})
    counts = Range(project, hosts, linger, 1).round(victim, [("module 3 sent", 0)])
    assert (counts["missed"], counts["lost"] > 0) == (0, True)


def test_the_ledger_adds_no_round_trip_to_a_task(project, hosts, linger):
    shooting = Range(project, hosts, linger, 1)
    with_ledger = [point for point in shooting.points() if not point.startswith("ledger")]
    # Nothing waits for the other writes: the handlers start while the answers to these are kept back.
    shooting.withhold_answers_to_writes_until("module amend 2 sent")
    assert shooting.points() == sorted(POINTS)
    project.write({"group_vars/all.yml": "onward_durable_handlers: false"})
    assert len(with_ledger) == len(shooting.points())


@pytest.mark.parametrize(
    ("keywords", "user"),
    [({"become": True}, "root"), ({}, "deploy"), ({"become": True, "become_user": "app"}, "app")],
)
@pytest.mark.parametrize("second_run", ["ok", "skipped"])
def test_a_second_controller_pays_and_the_first_does_not_pay_again(project, host, keywords, user, second_run):
    project.play(play(task(CONFIGURE, when="skipped is undefined", **keywords), BREAK), *BROKEN)
    assert (len(host.debts(user)), [debt["kept"] for debt in owed(project)]) == (1, ["host"])
    assert project.run("-e", f"{second_run}=1", **elsewhere(project)).handlers == PAID
    assert project.run().succeeded().handlers == []
    assert (host.debts(user), owed(project)) == ([], [])


def test_a_second_controller_pays_for_a_task_that_is_gone(project, host):
    project.play(ROOT_PLAY, *BROKEN)
    assert project.play(play("debug: "), **elsewhere(project)).handlers == PAID
    assert not host.path("/var/lib/onward").exists()


def test_a_delegated_tasks_debt_is_kept_by_the_controller(project, hosts):
    machines = hosts.add(), hosts.add()
    project.play(play(task(CONFIGURE, delegate_to="b"), BREAK, become="true"), *BROKEN)
    assert ([each.debts() for each in machines], owed(project)[0]["kept"]) == ([[], []], "controller")
    assert project.run().handlers == PAID


def test_a_handler_that_reboots_does_not_run_on_every_later_run(project, host):
    handler = "{name: restart, shell: 'echo down >>/srv/reboots; sleep 600'}"
    process = project.write({"site.yml": play(CONFIGURE, handlers=[handler], become="true")}).start()
    wait_until(lambda: host.read("/srv/reboots"))
    host.reboot()
    assert finish(process).code == 4
    for environment in ({}, elsewhere(project)):
        assert "the host has rebooted since" in project.run(**environment).succeeded().out
    assert host.read("/srv/reboots") == "down\n"


def test_a_debt_copied_in_an_image_is_held(project, host):
    project.play(ROOT_PLAY, *BROKEN)
    host.write("/etc/machine-id", f"{'f' * 32}\n")
    second = elsewhere(project)
    assert [debt["reason"] for debt in owed(project, "-i", "hosts", **second)] == [
        "held: it was recorded on another machine"
    ]
    assert project.run().succeeded().handlers == []
    project.onward("handlers", "release", "-i", "hosts", **second).succeeded()
    assert project.run().handlers == PAID


def test_with_an_inventory_the_commands_ask_the_hosts(project, hosts):
    first, second = hosts.add(), hosts.add()
    project.play(play(CONFIGURE, BREAK, become="true", hosts="all"), *BROKEN)
    fresh = elsewhere(project)
    assert owed(project, **fresh) == []
    assert [debt["host"] for debt in owed(project, "-i", "hosts", "-l", "b", **fresh)] == ["b"]
    assert project.onward("handlers", "drop", "a", "-i", "hosts", **fresh).out == "Dropped 'restart' of a.\n"
    assert (len(first.debts()), len(second.debts())) == (0, 1)
    second.power_off()
    listed = project.onward("handlers", "list", "--json", "-i", "hosts")
    assert (listed.code, [debt["host"] for debt in json.loads(listed.out)]) == (4, ["b"])
    assert "Could not read the ledger on b" in listed.err


@pytest.mark.parametrize("refusal", ["-o ro", "-o size=4k"], ids=["read-only", "full"])
def test_a_disk_that_refuses_leaves_the_debt_with_the_controller(project, host, refusal):
    host.shell(f"mount -t tmpfs {refusal} tmpfs /var/lib; head -c 4096 /dev/zero 2>/dev/null >/var/lib/fill || true")
    run = project.play(ROOT_PLAY, *BROKEN)
    assert "a cannot record owed handlers in /var/lib/onward" in run.err
    assert (host.read("/srv/a.conf"), owed(project)[0]["kept"]) == ("1", "controller")
    assert project.run().handlers == PAID


def test_with_no_home_that_can_be_written_the_task_changes_nothing(project, host):
    host.shell("mount -t tmpfs -o ro tmpfs /var/lib")
    run = project.play(ROOT_PLAY, ONWARD_HOME=str(project.folder / "hosts/home"))
    assert (run.code, "could not be recorded in /var/lib/onward" in run.text) == (2, True)
    assert not host.path("/srv/a.conf").exists()


def test_a_debt_that_cannot_be_struck_off_says_so(project, host):
    project.play(ROOT_PLAY, *BROKEN)
    host.shell("mount --bind -o ro /var/lib/onward /var/lib/onward")
    run = project.run().succeeded()
    assert (run.handlers, "could not be updated, so a handler may run again" in run.err) == (PAID, True)


def test_a_hosts_ledger_cannot_put_text_or_templates_into_the_run(project, host):
    project.play(ROOT_PLAY, *BROKEN)
    (entry,) = host.debts()
    forged = {"task": "{{ 6 * 7 }}\x1b[2J", "register": "ansible_host", "time": "soon", "items": [1, "x:"]}
    entry.write_text(f"{entry.read_text()}{json.dumps(forged)}\n[1]\n")
    run = project.run().succeeded()
    assert (run.handlers, "'{{ 6 * 7 }}[2J'" in run.out) == (PAID, True)

"""A resume over SSH."""

from tests.resume.support import Job, play
from tests.support import finish, wait_until

ROLE = [
    {"name": "configure", "copy": {"content": "new", "dest": "/srv/conf"}, "notify": "restart", "register": "config"},
    {"name": "migrate", "shell": "echo migrated >>/srv/log"},
    {"name": "check", "command": "test ! -e /srv/broken"},
    {"name": "announce", "shell": "echo announced >>/srv/log", "when": "config is changed"},
    {"meta": "reset_connection"},
]
HANDLERS = [{"name": "restart", "shell": "echo restarted >>/srv/log"}]


def test_one_of_three_hosts_fails_in_a_role_and_the_resume_contacts_only_that_one(project, hosts):
    a, b, c = hosts.add(), hosts.add(), hosts.add()
    job = Job(project).write(
        play(hosts="all", become=True, gather_facts=True, roles=["app"]),
        **{"roles/app/tasks/main.yml": ROLE, "roles/app/handlers/main.yml": HANDLERS},
    )
    b.write("/srv/broken", "")
    job.fail()
    b.path("/srv/broken").unlink()
    for finished in (a, c):
        finished.reboot()  # Without its shared connection, any contact is a login.
    logins = a.logins, c.logins
    run = job.resume().succeeded()
    assert run.tasks_of("b") == ["app : check", "app : announce", "app : restart"]
    assert (a.logins, c.logins) == logins
    assert [each.read("/srv/log") for each in (a, b, c)] == ["migrated\nannounced\nrestarted\n"] * 3
    assert b.debts() == []


def test_a_host_that_was_unreachable_goes_on_and_its_unanswered_task_is_named(project, host):
    cut = {"name": "cut", "shell": "test -e /srv/cut || { touch /srv/cut; sleep 60; }"}
    job = Job(project).write(play({"shell": "echo once >>/srv/log"}, cut))
    process = project.start()
    wait_until(host.path("/srv/cut").exists)
    host.reboot()
    assert finish(process).code == 4
    assert "gave no answer, and may have taken effect" in job.resume().succeeded().out.splitlines()[1]
    assert (job.last.tasks_of("a"), host.read("/srv/log")) == (["cut"], "once\n")

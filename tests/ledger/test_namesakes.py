"""Handlers that share a name, have none, or serve several uses of one role."""

import re

import pytest

from tests.ledger.support import BREAK, BROKEN, CONFIGURE, RESTART, play, task


def listener(file, **keywords):
    return task(f"{{copy: {{content: '', dest: '{{{{ dir }}}}.{file}'}}, listen: restart}}", **keywords)


def test_listeners_without_names_are_each_paid(site):
    site.fail(play(CONFIGURE, BREAK, handlers=[listener("one"), listener("two")]))
    assert (site.handlers(), site.owed()) == (["copy", "copy"], [])


def test_a_handler_does_not_settle_for_a_namesake_that_fails(site):
    second = listener("two", name="same", failed_when="broken is defined").replace("restart", "reload")
    site.write(play(CONFIGURE.replace("restart", "[restart, reload]"), handlers=[listener("one", name="same"), second]))
    assert site.run(*BROKEN).code == 2
    assert (site.handlers(), site.owed()) == (["same", "same"], [])


def test_a_listener_named_after_its_host_is_known_in_every_batch(site):
    handlers = [listener("done", name="restart {{ inventory_hostname }}")]
    site.write(play(CONFIGURE, task(BREAK, when="inventory_hostname == 'b'"), handlers=handlers, hosts="a:b", serial=1))
    assert site.run().code == 2
    assert site.write(play(CONFIGURE, handlers=handlers, hosts="a:b", serial=1)).handlers() == ["restart b"]


INSTANCE = {
    "roles/instance/tasks/main.yml": """
        - {name: configure, copy: {content: '{{ value }}', dest: '{{ dir }}.{{ port }}'}, notify: restart}
        - {fail: , when: broken is defined and port == 2}
        - meta: flush_handlers
        """,
    "roles/instance/handlers/main.yml": "[{name: restart, debug: {msg: 'restarts {{ port }}'}}]",
}


def instance(port, value):
    return f"{{include_role: {{name: instance}}, vars: {{port: {port}, value: {value}}}}}"


@pytest.mark.parametrize(
    ("in_one_play", "first", "restarts"), [(True, "new", ["1", "2"]), (False, "new", ["1", "2"]), (False, "old", ["2"])]
)
def test_another_use_of_the_role_does_not_pay_with_its_own_variables(site, in_one_play, first, restarts):
    def both(value):
        uses = [instance(1, value), instance(2, "old")]
        return play(*uses) if in_one_play else "".join(map(play, uses))

    assert site.write(both("old"), **INSTANCE).run(*BROKEN).code == 2
    assert re.findall(r"restarts (\d)", site.write(both(first)).run().succeeded().out) == restarts
    assert site.owed() == []


@pytest.mark.parametrize(("group", "restarts"), [("b", ["1", "2"]), ("ungrouped", ["1"]), ("made", ["2"])])
def test_a_debt_waits_for_its_play_only_if_that_may_still_have_its_host(site, group, restarts):
    own = play(instance(2, "old"), name="own")
    site.write(play(instance(1, "old"), name="other") + own, **INSTANCE).run(*BROKEN)
    other = play(instance(1, "old"), "group_by: {key: made}", name="other")
    run = site.write(other + own.replace("hosts: a", f"hosts: {group}")).run().succeeded()
    assert (re.findall(r"restarts (\d)", run.out), "still owed" in run.out) == (restarts, False)


@pytest.mark.parametrize(("is_interrupted", "listens"), [(False, False), (True, True)])
def test_a_handler_that_a_later_role_hides_is_paid_by_that_role(site, is_interrupted, listens):
    handlers = f"[{task(RESTART, listen='topic')}]"
    configure = CONFIGURE.replace("restart", "topic") if listens else CONFIGURE
    roles = {f"roles/{name}/handlers/main.yml": handlers for name in ("web", "late")}
    tasks = ["include_role: {name: web}", BREAK, "include_role: {name: late}"]
    site.write(play(*tasks, handlers=()), **roles, **{"roles/web/tasks/main.yml": f"[{configure}]"})
    if is_interrupted:
        assert site.run(*BROKEN).code == 2
    assert (site.handlers(), site.owed()) == (["late : restart"], [])


def test_a_handler_that_failed_stays_owed_when_a_later_role_hides_it(site):
    handlers = {"web": task(RESTART, failed_when=True), "late": RESTART}
    roles = {f"roles/{name}/handlers/main.yml": f"[{handler}]" for name, handler in handlers.items()}
    roles |= {f"roles/{name}/tasks/main.yml": "[{debug: , changed_when: true, notify: restart}]" for name in handlers}
    block = "{block: [include_role: {name: web}, meta: flush_handlers], rescue: [include_role: {name: late}]}"
    assert site.write(play(block, handlers=()), **roles).handlers() == ["web : restart", "late : restart"]
    assert [debt["handler"] for debt in site.owed()] == ["web : restart"]

"""Contacts a host only to read a ledger that none of the play's tasks has brought along."""

import contextlib
import functools
from typing import TYPE_CHECKING

from onward.play.program import Section, Step
from onward.task import probe
from onward.task.job import Outcome
from onward.upstream import actions, identity
from onward.upstream.api import AnsibleError
from onward.upstream.keywords import Prepared

if TYPE_CHECKING:
    from onward.run.batch import Batch

LOGIN = ""
ROOT = "root"


def read_missing_ledgers(batch: "Batch", flush: Step, name: str) -> None:
    """Root is asked for only if its ledger, which any login can list, names a handler of this play."""
    ledger, handlers = batch.ledger, batch.scheduler.handlers.in_running_order
    standing = ledger.of(name)
    account = standing.account
    keys = functools.cache(lambda: {ledger.handler_key(handler) for handler in handlers})
    copies = (
        copy for copy in account.copies.values() if copy.record.play == ledger.play_key or copy.handler_key in keys()
    )
    wanted = {copy.record.user or ROOT: flush.task for copy in copies}
    skipped = [task for task in standing.skipped if not identity.works_elsewhere(task.resolved)]
    like = skipped[-1] if skipped else flush.task
    for task in skipped:
        if (user := _become_user(batch, name, task)) not in (None, ROOT):
            wanted[str(user)] = task
    # A play may well begin by waiting for its hosts, so an empty pre_tasks is no reason to contact them.
    suspects = [*skipped, *(each.task for each in handlers if skipped or flush.section is Section.TASKS)]
    if not account.users and (wanted or any(actions.acts_on_host(task.resolved) for task in suspects)):
        visit(batch, name, like, LOGIN)
    if any(each.split(".")[2] in keys() for each in account.root_names):
        wanted[ROOT] = like
    for user, task in wanted.items():
        if account.users and user not in account.users.values():
            visit(batch, name, task, user)


def _become_user(batch: "Batch", name: str, task: Prepared) -> str | None:
    if task.resolved.become and task.resolved.become_user:
        with contextlib.suppress(AnsibleError):
            return str(batch.templar(batch.variables_for(name, task)).template(task.resolved.become_user))
    return None


def visit(batch: "Batch", name: str, like: Prepared, user: str) -> Outcome | None:
    """Start this user's agent, which sends its ledger, with the connection settings of a task. Once for each user."""
    visited = batch.ledger.of(name).visited
    if user in visited or batch.session.interrupts.stopping:
        return None
    visited.add(user)
    task = probe.task_like(like)
    variables = batch.variables_for(name, task) | {"ansible_become": user != LOGIN, "ansible_become_user": user or ROOT}
    return batch.run_job(name, task, variables, probe.run)

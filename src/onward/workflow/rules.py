"""The link rules, each a pure function. `progress` applies them for runs, relaunches and previews alike."""

import json
from collections.abc import Iterable
from typing import Any

from onward.workflow import settings, variables
from onward.workflow.model import FAILURES, Condition, Kind, Launch, Link, Node, Status, Trigger, Variables, Workflow
from onward.workflow.problems import quoted

_ON_SUCCESS = {Trigger.SUCCESS, Trigger.ALWAYS}
_ON_FAILURE = {Trigger.FAILURE, Trigger.ALWAYS}
FIRED_BY = {
    Status.SUCCESSFUL: _ON_SUCCESS,
    Status.SKIPPED: _ON_SUCCESS,
    Status.CARRIED: _ON_SUCCESS,
    Status.FAILED: _ON_FAILURE,
    Status.ERROR: _ON_FAILURE,
    Status.CANCELED: set(),  # A stop must start no new work, not even behind an always link.
    Status.DO_NOT_RUN: set(),
}


def fires(link: Link, status: Status, passed: Variables) -> bool:
    """Tell whether a link fires, given how its parent ended and the data that it passes on. If not, it is dead."""
    return link.trigger in FIRED_BY[status] and (link.condition is None or holds(link.condition, passed))


def holds(condition: Condition, passed: Variables) -> bool:
    if condition.key not in passed:
        return False
    artifact = passed[condition.key].value
    try:
        equal_as_json = _typed(json.loads(condition.expected)) == _typed(artifact)
    except (ValueError, RecursionError):
        equal_as_json = False
    return bool(equal_as_json or condition.expected == str(artifact)) != condition.negated


def _typed(value: Any) -> Any:
    """Keep `true` from equalling 1."""
    return variables.map_leaves(lambda leaf: (isinstance(leaf, bool), leaf), value)


def is_reached(node: Node, links: int, fired: int) -> bool:
    return fired == links or (fired > 0 and not node.converge)


def is_cut_off(node: Node, links: int, dead: int) -> bool:
    return dead > 0 and (node.converge or dead == links)


def reason_to_skip(workflow: Workflow, node: Node, received: Variables, launch: Launch) -> str | None:
    if node.kind is Kind.SYSTEM_JOB:
        return "Skipped: Onward has no system jobs."
    name = settings.effective(workflow, node, launch.settings).if_extra_var
    if name is None or node.kind is Kind.APPROVAL:
        return None
    variable = variables.for_node(workflow, node, received, launch.values).get(name)
    if variable is None:
        return f'Skipped: if_extra_var names "{name}", which is not set.'
    return None if variables.truth(variable.value) else f'Skipped: if_extra_var names "{name}", which is not true.'


def is_retried(node: Node, status: Status, attempt: int, max_retries: int | None, missing_target: bool) -> bool:
    retriable = node.kind is not Kind.APPROVAL and not missing_target
    return retriable and status in FAILURES and attempt <= (max_retries or 0)


def verdict(ended: Iterable[tuple[Node, Status, Variables]]) -> tuple[Status, str]:
    """Return a workflow's status and its explanation, from each node's status and the data that it passed on."""
    unhandled, canceled = [], []
    for node, status, passed in ended:
        if status in FAILURES and not any(fires(link, status, passed) for link in node.links):
            unhandled.append(node.identifier)
        elif status is Status.CANCELED:
            canceled.append(node.identifier)
    if unhandled:
        return Status.FAILED, f"No failure or always link handles the failure of {quoted(unhandled)}."
    if canceled:
        return Status.CANCELED, f"Canceled: {quoted(canceled)}."
    return Status.SUCCESSFUL, ""

"""A workflow's graph, as templates, jobs, relaunches and the designer all show it."""

from onward.server.shapes import Reply
from onward.workflow import model
from onward.workflow.model import Kind, Trigger


class Condition(Reply):
    key: str
    expected: str
    negated: bool


class Link(Reply):
    target: str
    trigger: Trigger
    condition: Condition | None


class Node(Reply):
    identifier: str
    kind: Kind | None
    target: str | None
    converge: bool
    links: list[Link]


def nodes_of(workflow: model.Workflow) -> list[Node]:
    return list(map(Node.model_validate, workflow.nodes))

"""A compiled play: an immutable list of steps that all hosts share. Only a rescue or an always nests."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


class Kind(Enum):
    TASK = auto()
    SETUP = auto()  # Fact gathering and the play's argument check, which --start-at-task does not skip.
    HANDLER = auto()  # Runs only on hosts that notified it.
    HANDLER_END = auto()  # Follows the tasks that a handler includes.
    FLUSH = auto()  # The flush that ends pre_tasks, tasks or post_tasks.
    FLUSH_AGAIN = auto()  # Ends the last flush, which goes on while a handler is still notified.
    ROLE_END = auto()


class Section(Enum):
    PRE_TASKS = "pre_tasks"
    TASKS = "tasks"
    POST_TASKS = "post_tasks"


@dataclass(frozen=True, eq=False, slots=True)
class Step:
    task: Any  # What to run. The scheduler never looks inside.
    kind: Kind = Kind.TASK
    tags: frozenset[str] = frozenset()
    role: int | None = None  # The same number for every use of a role with the same parameters.
    role_may_repeat: bool = True
    section: Section | None = None  # For a FLUSH, the section that it ends.


@dataclass(frozen=True, eq=False, slots=True)
class Block:
    body: Nodes
    rescue: Nodes = ()
    always: Nodes = ()


type Node = Step | Block
type Nodes = tuple[Node, ...]


def steps_of(nodes: Iterable[Node]) -> Iterator[Step]:
    """Yield every step in written order, those of rescue and always included."""
    for node in nodes:
        if isinstance(node, Step):
            yield node
        else:
            yield from steps_of((*node.body, *node.rescue, *node.always))

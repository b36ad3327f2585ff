"""A host's place in the program, and how success and failure move it through blocks.

A cursor is immutable, so the scheduler can look at a host's next step and leave the host where it is. That
matters: a host that waits for others is still inside its block, and `any_errors_fatal` sends it to that rescue.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, IntEnum, auto
from typing import NamedTuple, cast

from onward.play.program import Block, Kind, Nodes, Step


class Part(IntEnum):
    """What a cursor walks. Within one node, hosts take the parts in this order."""

    BODY = auto()
    RESCUE = auto()
    ALWAYS = auto()
    INCLUDED = auto()
    HANDLERS = auto()


class Failure(Enum):
    RESCUABLE = auto()
    FINAL = auto()  # Passes every rescue. It ends a host that waited on a failed `run_once` task.


class Cursor(NamedTuple):
    nodes: Nodes
    at: int = -1
    part: Part = Part.BODY
    outer: Cursor | None = None
    pending: Failure | None = None  # In an always: the failure that goes on outward when it ends.
    path: tuple[int, ...] = ()

    @property
    def step(self) -> Step:
        return cast(Step, self.nodes[self.at])

    @property
    def position(self) -> tuple[int, ...]:
        """Sorts the cursors of one program in written order."""
        return (*self.path, self.at)

    @property
    def block(self) -> Block | None:
        node = self.outer.nodes[self.outer.at] if self.outer and self.part < Part.INCLUDED else None
        return node if isinstance(node, Block) else None

    @property
    def undoing(self) -> tuple[int, ...]:
        """The position of the outermost written block whose rescue or always a failure runs here, if there is one."""
        found: tuple[int, ...] = ()
        for cursor in self.outward():
            is_forced_flush = cursor.part is Part.ALWAYS and getattr(cursor.nodes[0], "kind", None) is Kind.FLUSH
            if (cursor.part is Part.RESCUE or cursor.pending) and not is_forced_flush:
                found = cursor.path[:-1]
        return found

    def outward(self) -> Iterator[Cursor]:
        cursor: Cursor | None = self
        while cursor:
            yield cursor
            cursor = cursor.outer

    def is_in(self, part: Part) -> bool:
        return any(cursor.part is part for cursor in self.outward())


def enter(outer: Cursor, nodes: Nodes, part: Part, pending: Failure | None = None) -> Cursor:
    """Return the place just before `nodes`, which belong to the node that `outer` is at."""
    return Cursor(nodes, -1, part, outer, pending, (*outer.path, outer.at, part))


def advance(cursor: Cursor | None) -> Cursor | None:
    """Return the place of the next step, or None at the end of the program."""
    while cursor:
        nodes, at = cursor.nodes, cursor.at + 1
        if at == len(nodes):
            cursor = _leave(cursor)
            continue
        cursor = Cursor(nodes, at, *cursor[2:])
        if isinstance(node := nodes[at], Step):
            return cursor
        cursor = enter(cursor, node.body, Part.BODY)
    return None


def _leave(cursor: Cursor) -> Cursor | None:
    if cursor.outer and (block := cursor.block) and block.always and cursor.part is not Part.ALWAYS:
        return enter(cursor.outer, block.always, Part.ALWAYS)
    return unwind(cursor.outer, cursor.pending) if cursor.pending else cursor.outer


def unwind(cursor: Cursor | None, failure: Failure = Failure.RESCUABLE) -> Cursor | None:
    """Return the place just before the rescue or always that a host failing here enters, if there is one."""
    while cursor and cursor.outer:
        if cursor.pending is Failure.FINAL:
            failure = Failure.FINAL
        if block := cursor.block:
            if cursor.part is Part.BODY and block.rescue and failure is Failure.RESCUABLE:
                return enter(cursor.outer, block.rescue, Part.RESCUE)
            if cursor.part is not Part.ALWAYS and block.always:
                return enter(cursor.outer, block.always, Part.ALWAYS, failure)
        cursor = cursor.outer
    return None


def forgive(cursor: Cursor | None) -> Cursor | None:
    """Return the same place, without the failures that would go on outward when an always ends."""
    return cursor and cursor._replace(pending=None, outer=forgive(cursor.outer))


def will_be_rescued(cursor: Cursor | None) -> bool:
    """Return whether a failure here reaches a rescue, perhaps after some always sections."""
    while (cursor := unwind(cursor)) and cursor.pending is Failure.RESCUABLE:
        cursor = cursor.outer
    return cursor is not None and cursor.part is Part.RESCUE

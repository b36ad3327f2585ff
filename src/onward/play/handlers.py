"""Which handlers a notification reaches."""

from collections.abc import Collection, Sequence
from typing import Protocol

from onward.play.program import Kind, Nodes, Section, Step


class Listener(Protocol):
    """What this module reads of a handler step's task."""

    @property
    def name(self) -> str: ...

    @property
    def topics(self) -> Collection[str]: ...

    def is_called(self, name: str) -> bool: ...


class Handlers:
    """The handlers of a play, in the groups in which they were loaded: each role's, then the play's own."""

    def __init__(self, groups: Sequence[Sequence[Step]] = ()) -> None:
        self.in_running_order = tuple(step for group in groups for step in group)
        self._in_search_order = [step for group in reversed(groups) for step in group]
        self._found: dict[str, tuple[Step, ...]] = {}
        self._last_flush: Nodes = ()

    def to_run(self, flush: Step, is_last: bool) -> Nodes:
        """Return the steps of one flush. The last one ends by looking again, since no later one would."""
        if is_last and not self._last_flush:
            self._last_flush = (*self.in_running_order, Step(flush.task, Kind.FLUSH_AGAIN, section=Section.POST_TASKS))
        return self._last_flush if is_last else self.in_running_order

    def reached_by(self, notification: str) -> tuple[Step, ...]:
        """Return the one handler of that name and all that listen to it. A later group hides an earlier one."""
        if notification not in self._found:
            named = next((step for step in self._in_search_order if _listener(step).is_called(notification)), None)
            listening: dict[object, Step] = {}
            for step in self._in_search_order:
                if notification in _listener(step).topics:
                    listening.setdefault(_listener(step).name or step, step)
            self._found[notification] = tuple(dict.fromkeys(filter(None, (named, *listening.values()))))
        return self._found[notification]


def _listener(step: Step) -> Listener:
    listener: Listener = step.task
    return listener

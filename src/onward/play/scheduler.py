"""The state of one batch of hosts in one play, and every rule that changes it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from onward.play.cursor import Cursor, Failure, Part, advance, enter, forgive, unwind, will_be_rescued
from onward.play.handlers import Handlers
from onward.play.program import Block, Kind, Nodes, Section, Step, steps_of


@dataclass
class Standing:
    """What outlasts a play: the hosts that take no further part."""

    failed: set[str] = field(default_factory=set)
    unreachable: set[str] = field(default_factory=set)
    given_up: set[str] = field(default_factory=set)  # Unreachable as a batch ended: revived for one play at most.


@dataclass(slots=True)
class _Host:
    cursor: Cursor | None
    notifications: dict[str, None] = field(default_factory=dict)  # Resolved at the flush, when more may be loaded.
    notified: set[Step] = field(default_factory=set)
    flushed: set[Step] = field(default_factory=set)  # The handlers that ran in the current flush.
    was_rescued: bool = False
    roles_begun: set[int] = field(default_factory=set)
    roles_done: set[int] = field(default_factory=set)


class Scheduler:
    def __init__(
        self,
        program: Nodes,
        hosts: Iterable[str],
        standing: Standing,
        is_needless: Callable[[str, Step], bool] = lambda host, step: False,
    ) -> None:
        self.standing = standing
        self.handlers = Handlers()
        self.removed = standing.failed | standing.unreachable  # Left out of `ansible_play_hosts`.
        self.play_ended = False
        self.stopped: set[str] = set()  # The failures that count towards `max_fail_percentage`.
        self._is_needless = is_needless
        self._hosts = {name: _Host(None if name in standing.failed else Cursor(program)) for name in hosts}
        self._section_ends = [
            (index, step.section) for index, node in enumerate(program) for step in steps_of([node]) if step.section
        ]
        self._size = len(self._hosts)
        self._position: tuple[int, ...] = ()

    @property
    def hosts(self) -> list[str]:
        """The batch without its unreachable hosts."""
        return [name for name in self._hosts if name not in self.standing.unreachable]

    def keep_only(self, hosts: Collection[str]) -> None:
        """Drop the hosts that a refreshed inventory no longer has."""
        self._hosts = {name: host for name, host in self._hosts.items() if name in hosts}

    def cursor(self, name: str) -> Cursor | None:
        return self._hosts[name].cursor

    def section_of(self, name: str) -> Section:
        """Return the section that the host is in: the one that the next implicit flush ends."""
        cursor = self._hosts[name].cursor
        ahead = (section for index, section in self._section_ends if cursor and index >= cursor.position[0])
        return next(ahead, Section.POST_TASKS)

    def was_rescued(self, name: str) -> bool:
        return self._hosts[name].was_rescued

    # Choosing steps

    def next_for(self, name: str) -> Step | None:
        """Move one host to its next step."""
        host = self._hosts.get(name)
        if host is None or name in self.standing.unreachable or not (cursor := self._peek(name)):
            return None
        return self._move(host, cursor)

    def next_in_lockstep(self) -> tuple[Step, list[str]] | None:
        """Move the hosts whose next step comes first to it. The others wait where they are."""
        ahead = {name: (cursor.position, cursor) for name in self.hosts if (cursor := self._peek(name))}
        if not ahead:
            return None
        # A host that `clear_host_errors` revived is behind the rest, and catches up when they have finished.
        positions = {position for position, _ in ahead.values()}
        self._position = min((position for position in positions if position > self._position), default=min(positions))
        chosen = [name for name, (position, _) in ahead.items() if position == self._position]
        step = ahead[chosen[0]][1].step
        chosen = [name for name in chosen if ahead[name][1].step is step]
        for name in chosen:
            self._move(self._hosts[name], ahead[name][1])
        return step, chosen

    def _peek(self, name: str) -> Cursor | None:
        host = self._hosts[name]
        cursor = advance(host.cursor)
        while cursor and self._passes_over(name, host, cursor.step):
            cursor = advance(cursor)
        return cursor

    def _passes_over(self, name: str, host: _Host, step: Step) -> bool:
        match step.kind:
            case Kind.HANDLER:
                return step not in host.notified or step in host.flushed
            case Kind.FLUSH_AGAIN:
                return host.notified <= host.flushed
        return (not step.role_may_repeat and step.role in host.roles_done) or self._is_needless(name, step)

    def _move(self, host: _Host, cursor: Cursor) -> Step:
        host.cursor = cursor
        if (step := cursor.step).kind is Kind.HANDLER:
            host.notified.remove(step)
            host.flushed.add(step)
        return step

    def skip_to(self, is_start: Callable[[Step], bool]) -> bool:
        """For --start-at-task: find the first matching step, and return whether there is one."""
        found = False
        for host in self._hosts.values():
            before = host.cursor
            while (cursor := advance(before)) and not is_start(cursor.step):
                before = cursor
            host.cursor = before if cursor else None
            found = found or cursor is not None
        return found

    def insert(self, name: str, nodes: Nodes) -> None:
        """Run these nodes next. Hosts stay in lockstep if equal nodes have equal places."""
        host = self._hosts[name]
        if host.cursor:
            host.cursor = enter(host.cursor, nodes, Part.INCLUDED)

    def include(self, files: Iterable[tuple[Nodes, Collection[str]]]) -> None:
        """Insert the files that one step included, each for its own hosts."""
        files = list(files)
        by_host: dict[str, list[int]] = {}
        for number, (_, names) in enumerate(files):
            for name in names:
                by_host.setdefault(name, []).append(number)
        shared: dict[tuple[int, ...], Nodes] = {}
        nothing = Block(())
        for name, numbers in by_host.items():
            if (key := tuple(numbers)) not in shared:
                own = {number: Block(files[number][0]) for number in numbers}
                shared[key] = tuple(own.get(number, nothing) for number in range(numbers[-1] + 1))
            self.insert(name, shared[key])

    # Failures

    def will_be_rescued(self, name: str) -> bool:
        return will_be_rescued(self._hosts[name].cursor)

    def fail(self, name: str, failure: Failure = Failure.RESCUABLE) -> None:
        host = self._hosts[name]
        rescued = failure is Failure.RESCUABLE and will_be_rescued(host.cursor)
        host.cursor = unwind(host.cursor, failure)
        host.was_rescued = host.was_rescued or rescued
        if not rescued:
            self.standing.failed.add(name)
            self.removed.add(name)
            if not self._has_work_left(name):
                self.stopped.add(name)

    def _has_work_left(self, name: str) -> bool:
        cursor = advance(self._hosts[name].cursor)
        while cursor and cursor.step.kind is Kind.FLUSH and not self.has_notified(name):
            cursor = advance(cursor)
        return cursor is not None

    def lose(self, name: str) -> None:
        """An unreachable host leaves without rescue or always."""
        self.standing.unreachable.add(name)
        self.removed.add(name)

    def fail_others(self, spared: Collection[str], failure: Failure = Failure.RESCUABLE) -> list[str]:
        """Spread a failure to the rest of the batch, and return the hosts that it reached."""
        others = [name for name in self.hosts if name not in spared and name not in self.standing.failed]
        for name in others:
            self.fail(name, failure)
        self.stopped.update(self.standing.failed.intersection(others))
        return others

    def is_over(self, max_fail_percentage: float) -> bool:
        return len(self.stopped) / self._size > max_fail_percentage / 100

    def clear_errors(self) -> None:
        """Hosts that have left are back for the next play. Unreachable ones, and those in an always, go on now."""
        for host in self._hosts.values():
            host.cursor = forgive(host.cursor)
        for errors in (self.standing.failed, self.standing.unreachable, self.stopped):
            errors.difference_update(self._hosts)

    # Ending early

    def end_host(self, name: str) -> None:
        self._hosts[name].cursor = None
        self.removed.add(name)

    def end_role(self, name: str) -> None:
        host = self._hosts[name]
        role = host.cursor.step.role if host.cursor else None
        while (cursor := advance(host.cursor)) and (cursor.step.kind, cursor.step.role) != (Kind.ROLE_END, role):
            host.cursor = cursor

    def note_role_ran(self, name: str, step: Step) -> None:
        if step.role is not None:
            self._hosts[name].roles_begun.add(step.role)

    def complete_role(self, name: str, step: Step) -> None:
        """A role whose every task was skipped has not run, and runs when it is next asked for."""
        host = self._hosts[name]
        if step.role in host.roles_begun:
            host.roles_done.add(step.role)

    # Handlers

    def is_flushing(self, name: str) -> bool:
        cursor = self._hosts[name].cursor
        return cursor is not None and cursor.is_in(Part.HANDLERS)

    def has_notified(self, name: str) -> bool:
        return bool(self._hosts[name].notifications or self._hosts[name].notified)

    def notified(self, name: str) -> Collection[Step]:
        """Return the handlers that are marked to run."""
        return self._hosts[name].notified

    def save_notification(self, name: str, notification: str) -> None:
        self._hosts[name].notifications[notification] = None

    def notify(self, name: str, handlers: Iterable[Step]) -> list[Step]:
        """Mark the handlers to run, and return those that were not marked yet."""
        notified = self._hosts[name].notified
        new = [handler for handler in dict.fromkeys(handlers) if handler not in notified]
        notified.update(new)
        return new

    def take_notifications(self, name: str) -> list[Step]:
        """Return the handlers that the saved notifications reach now."""
        host = self._hosts[name]
        saved, host.notifications = host.notifications, {}
        return [handler for notification in saved for handler in self.handlers.reached_by(notification)]

    def flush(self, name: str, step: Step) -> None:
        """Send the host through the handlers that are marked for it."""
        host = self._hosts[name]
        if step.kind is not Kind.FLUSH_AGAIN:
            host.flushed.clear()
        if host.cursor and host.notified:
            is_last = step.section is Section.POST_TASKS or (step.kind is Kind.FLUSH and name in self.standing.failed)
            host.cursor = enter(host.cursor, self.handlers.to_run(step, is_last), Part.HANDLERS)

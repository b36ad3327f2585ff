"""Where a journal leaves each host. Results stay on disk: memory holds a few numbers for each step."""

import functools
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from onward.journal.runs import entries
from onward.journal.runs.entries import ItemEntry, Launch, PlayId, StepEntry
from onward.journal.runs.sealed import Sealed
from onward.workflow.problems import Refused

SLOT_BITS = 7  # A step's place is its chunk's offset and its slot there, in one number.
CHUNKS_KEPT = 8


@dataclass
class Trail:
    """One host's steps, in order."""

    address: bytes
    places: array[int] = field(default_factory=lambda: array("Q"))
    statuses: bytearray = field(default_factory=bytearray)
    rewinds: dict[int, int] = field(default_factory=dict)  # Where each rewind was first asked for, by its target.
    items: dict[int, array[int]] = field(default_factory=dict)  # Of the steps that have not succeeded.

    def __len__(self) -> int:
        return len(self.statuses)

    def add(self, number: int, status: int, rewind: int, place: int) -> None:
        if number < len(self):
            del self.places[number:], self.statuses[number:]
            self.rewinds = {target: source for target, source in self.rewinds.items() if source < number}
            self.items = {step: places for step, places in self.items.items() if step <= number}
        if status not in (entries.RESCUED, entries.FAILED, entries.LOST):
            self.items.pop(number, None)  # A step that starts again writes anew the items that it carries.
        self.places.append(place)
        self.statuses.append(status)
        if rewind >= 0:
            self.rewinds.setdefault(rewind, number)

    @property
    def first_failure(self) -> int:
        """The number of the first step that did not succeed, or else of the step after the last."""
        failures = (entries.RESCUED, entries.FAILED, *entries.UNANSWERED, entries.PLAY_LEFT)
        return min((at for status in failures if (at := self.statuses.find(status)) >= 0), default=len(self))

    @property
    def cut(self) -> int:
        """How many steps can be carried at most. A rescue or always may have undone the start of its block."""
        return min([self.first_failure, *self.rewinds])

    @property
    def came_through(self) -> bool:
        """Whether the host ended every play that it began in good order."""
        bad = (entries.FAILED, *entries.UNANSWERED, entries.PLAY_LEFT)
        return self.statuses[-1:] == bytes([entries.PLAY_DONE]) and not any(status in self.statuses for status in bad)


class History:
    def __init__(self, file: Sealed) -> None:
        self.launches: list[Launch] = []
        self.furthest = ""  # The number of the last launch in which a task succeeded.
        self.trails: dict[str, Trail] = {}
        self.plays: dict[int, list[str]] = {}
        self.answers: dict[tuple[PlayId, str], Any] = {}
        self.secrets: set[str] = set()
        self.files: dict[str, bytes] = {}
        self.files_at_end: dict[str, bytes] | None = None  # None after a kill.
        self._boot = ""
        self._chunk = functools.lru_cache(CHUNKS_KEPT)(file.at)
        for offset, chunk in file.chunks():
            for slot, entry in enumerate(chunk):
                self._take(entry, offset << SLOT_BITS | slot)
        if not self.launches:
            raise Refused("its journal was cut off before its first record")

    def _take(self, entry: tuple[Any, ...], place: int) -> None:
        match entry:
            case (entries.STEP, host, number, status, _, _, _, _, rewind, *_):
                self.trails[host].add(number, status, rewind, place)
                if status == entries.OK:
                    self.furthest = self.launches[-1].number
            case (entries.ITEM, host, number, *_):
                self.trails[host].items.setdefault(number, array("Q")).append(place)
            case (entries.HOST, name, address):
                self.trails[name] = Trail(address)
            case (entries.LAUNCH, *launch):
                self.launches.append(Launch(*launch))
                self.files_at_end, self._boot = None, ""
            case (entries.BOOT, boot):
                self._boot = boot
            case (entries.PLAYS, playbook, keys):
                self.plays[playbook] = list(dict.fromkeys([*self.plays.get(playbook, ()), *keys]))
            case (entries.ANSWER, play, name, value):
                self.answers[play, name] = value
            case (entries.SECRETS, secrets):
                self.secrets.update(secrets)
            case (entries.FILES, marks):
                self.files.update(marks)
            case (entries.ENDED, marks):
                self.files_at_end = marks

    def may_lack_steps(self, boot: str) -> bool:
        """A journal is synced only when its run ends. The writes of one that was killed last while its machine does."""
        return self.files_at_end is None and self._boot not in ("", boot)

    def launch(self, number: str | None = None) -> Launch:
        """Return the launch of this number, by default the last, unless a later one has got further."""
        numbers = [launch.number for launch in self.launches]
        if number is None or number not in numbers:
            return self.launches[-1]
        if self.was_overtaken(number):
            later = numbers[-1]
            raise Refused(f"it was already resumed by a job that got further. Resume that one: onward resume {later}")
        return self.launches[numbers.index(number)]

    def was_overtaken(self, number: str) -> bool:
        numbers = [launch.number for launch in self.launches]
        return number in numbers and self.furthest in numbers[numbers.index(number) + 1 :]

    def step(self, trail: Trail, number: int) -> StepEntry:
        return StepEntry._make(self._entry(trail.places[number])[1:])

    def steps(self, trail: Trail, start: int = 0) -> Iterator[StepEntry]:
        return (self.step(trail, number) for number in range(start, len(trail)))

    def items(self, trail: Trail, number: int) -> Iterator[ItemEntry]:
        return (ItemEntry._make(self._entry(place)[1:]) for place in trail.items.get(number, ()))

    def _entry(self, place: int) -> Any:
        return self._chunk(place >> SLOT_BITS)[place & (1 << SLOT_BITS) - 1]

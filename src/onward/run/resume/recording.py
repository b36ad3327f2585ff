"""Writes what each host does into the journal.

A step that has acted outside the process is written at once, and so is its start. All others wait in memory, as
they are, until something else is written: a run that only computes, and succeeds, never writes at all.
"""

import itertools
import os
import pickle
import resource
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from onward.journal.runs import entries, marks
from onward.journal.runs.entries import ItemEntry, Name, PlayId
from onward.journal.runs.journal import Journal
from onward.play.cursor import Part
from onward.play.program import Kind, Step
from onward.run import results
from onward.run.debts.intent import is_answer
from onward.run.resume.definitions import Definitions
from onward.task.job import Outcome
from onward.upstream import effects, reading, secrets
from onward.upstream.api import Result, Task, display
from onward.upstream.reading import Reads
from onward.upstream.variables import Variables, Vars

if TYPE_CHECKING:
    from onward.run.batch import Batch

MAX_WAITING = 20_000
MAX_GROWTH = 48 << 20
_NOTHING = Reads()


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class Recorder:
    def __init__(self, journal: Journal, variables: Variables) -> None:
        self.journal = journal
        self.definitions = Definitions(variables)
        self.folder = os.getcwd()
        self.numbers: dict[str, int] = {}  # Of each host's next step.
        self._waiting: list[Any] = []
        self._room, self._memory_at_start = MAX_WAITING, _peak_memory()
        self._secrets: frozenset[str] = frozenset()
        self._loaded = 0
        self._read: set[str] = set()
        self._as_ended: dict[str, bytes] = {}

    def add(self, *entry: Any) -> None:
        self._waiting.append(entry)

    def add_take(self, take: "Take", is_urgent: bool) -> None:
        self._waiting.append(take)
        if not (count := len(self._waiting)) % 256 and _peak_memory() > self._memory_at_start + MAX_GROWTH:
            self._room = min(self._room, count)  # Large results wait in smaller numbers from now on.
        if is_urgent or count >= self._room:
            self.write()

    def write(self) -> None:
        waiting, self._waiting = self._waiting, []
        if self.journal.is_read_only:
            return
        try:
            ready = (entry for each in waiting for entry in ([each] if type(each) is tuple else each.entries()))
            self.journal.append(itertools.chain(self._news(), ready))
        except Exception as error:  # A full disk, or a plugin's value that cannot be pickled.
            self.journal.abandon()
            display.warning(f"This run cannot be resumed, because its journal cannot be written: {error}")

    def _news(self) -> list[Any]:
        """Secrets go first, so that no result is ever read without them."""
        news: list[Any] = []
        if secrets.count() != len(self._secrets):
            news.append((entries.SECRETS, sorted((known := secrets.known()) - self._secrets)))
            self._secrets = known
        if len(reading.loaded) > self._loaded:
            news.append((entries.FILES, self._marks_of(set(list(reading.loaded)[self._loaded :]))))
            self._loaded = len(reading.loaded)
        return news

    def _marks_of(self, paths: set[str]) -> dict[str, bytes]:
        return {marks.portable(path, self.folder): reading.file_marks.of(path) for path in paths}

    def used(self, values: dict[Name, Any], files: dict[str, bytes]) -> tuple[Any, ...]:
        if files:
            files = {marks.portable(path, self.folder): mark for path, mark in files.items()}
            if new := {path: mark for path, mark in files.items() if path not in self._read}:
                self._read.update(new)
                self.add(entries.FILES, new)
        mark = self.definitions.mark
        return {name: mark(value) for name, value in values.items()}, files

    def keep_as_ended(self, edited: list[str]) -> None:
        """These files were edited before this resume. That must still show if it is resumed in turn."""
        self._as_ended = dict.fromkeys(edited, b"edited")

    def close(self, has_succeeded: bool) -> None:
        if not has_succeeded and self.numbers:
            self.write()
            history = self.journal.history
            at_end = self._marks_of({*self._read, *reading.loaded, *(history.files if history else ())})
            self.add(entries.ENDED, at_end | self._as_ended)
            self.write()
            self.journal.sync()


class Pen:
    """Records the steps of one batch."""

    def __init__(self, batch: "Batch", recorder: Recorder, play: PlayId) -> None:
        self.batch, self.recorder, self.play = batch, recorder, play
        self._starts: dict[str, dict[tuple[int, ...], int]] = {name: {} for name in batch.hosts}

    def count(self, name: str) -> tuple[int, tuple[int, ...], int]:
        """Take the host's next number. Return it, the path to the step, and where a resume would rewind to."""
        scheduler, numbers, starts = self.batch.scheduler, self.recorder.numbers, self._starts[name]
        numbers[name] = (number := numbers[name]) + 1
        cursor = scheduler.cursor(name)
        assert cursor
        starts.setdefault(cursor.path, number)
        if not (scheduler.was_rescued(name) or name in scheduler.removed) or not (block := cursor.undoing):
            return number, cursor.path, -1
        return number, cursor.path, self.first_in(name, block)

    def first_in(self, name: str, block: tuple[int, ...]) -> int:
        """Return the number of the host's first step in the block at this position, which may be its next one."""
        inside = (first for path, first in self._starts[name].items() if path[: len(block)] == block)
        return min(inside, default=self.recorder.numbers[name])

    def note_end_of_play(self, name: str, has_left: bool) -> None:
        status = entries.PLAY_LEFT if has_left else entries.PLAY_DONE
        number = self.recorder.numbers[name]
        self.recorder.numbers[name] += 1
        self.recorder.add(entries.STEP, name, number, status, self.play, (), (), b"", -1, "", False, False)


class Take:
    """One step on one host, from its start until it is written."""

    __slots__ = (
        "_effects", "_files", "_item_reads", "_others", "_pays_debt", "_pen", "_place", "_status", "_step", "_values",
        "_variables", "carried_items", "has_acted", "inventory_changes", "is_once", "name", "reads",
    )  # fmt: skip

    def __init__(self, pen: Pen, name: str, step: Step, waiting: Sequence[str] | None) -> None:
        """`waiting` are the other hosts of a `run_once` task, and None for any other."""
        self._pen, self.name, self._step = pen, name, step
        self._place = pen.count(name)
        self._others = [(other, pen.count(other)) for other in waiting] if waiting else []
        self.is_once = waiting is not None
        self._status = entries.STARTED
        self._values: dict[Name, Any] = {}
        self._effects: effects.Effects | None = None
        self._pays_debt = step.kind is Kind.HANDLER and pen.batch.striking.is_for_earlier_run(name)
        self._item_reads = -1
        self._files: dict[str, bytes] = {}
        self.inventory_changes: list[Any] = []
        self.carried_items: Sequence[ItemEntry] = ()
        self.has_acted = False

    def start(self, variables: Vars) -> None:
        self._variables = variables.copy()  # The task adds to its own.
        self.reads = Reads()

    def acts(self) -> None:
        """The step is about to do something outside this process."""
        if not self.has_acted:
            self.has_acted = True
            recorder = self._pen.recorder
            recorder.journal.has_acted = True
            recorder.add(*self.entries()[0])
            for item in self.carried_items:
                recorder.add(entries.ITEM, *item)
            recorder.write()

    def note_item(self, task: Task, result: Result) -> None:
        """An item of the loop has succeeded. What the task has used so far is written only when it has grown."""
        if self.has_acted:
            recorder, reads = self._pen.recorder, self.reads
            used: tuple[Any, ...] = ({}, {})
            if (size := len(reads.names) + len(reads.of_others) + len(reads.files)) != self._item_reads:
                self._item_reads = size
                used = recorder.used(recorder.definitions.used(self.name, self._variables, reads), reads.files)
            text = effects.about(self._step.task, self._pen.play[1]).text
            kept = pickle.dumps(effects.of_item(task, result))
            recorder.add(
                entries.ITEM, self.name, self._place[0], text, used, marks.of_text(repr(result.loop_item)), kept
            )
            recorder.write()

    def end(self, outcome: Outcome) -> None:
        pen, result = self._pen, outcome.result
        if not results.is_fatal(outcome):
            self._status = entries.OK
        elif pen.batch.scheduler.will_be_rescued(self.name) and result.failed:
            self._status = entries.RESCUED
        else:
            is_unknown = self.has_acted and not all(map(is_answer, results.items_of(result)))
            self._status = entries.LOST if is_unknown else entries.FAILED
        if self.carried_items:
            self.acts()
        self._values = pen.recorder.definitions.used(self.name, self._variables, self.reads)
        if self._status in (entries.OK, entries.RESCUED):
            self._effects = effects.of(outcome.task, result, self._step.task.is_include, self.inventory_changes)
        self._files = self.reads.files if self._status == entries.OK else {}
        self._variables, self.reads = {}, _NOTHING  # It may wait in memory for a long time.
        pen.recorder.add_take(self, self.has_acted)

    def entries(self) -> list[tuple[Any, ...]]:
        pen, status = self._pen, self._status
        about = tuple(effects.about(self._step.task, pen.play[1]))
        used = pen.recorder.used(self._values, self._files)
        packed = pickle.dumps(self._effects) if self._effects else b""
        runner = self.name if self.is_once else ""
        return [
            (
                entries.STEP,
                name,
                number,
                status,
                pen.play,
                about,
                used,
                packed,
                rewind,
                runner,
                in_flush,
                self._pays_debt,
            )
            for name, (number, path, rewind) in ((self.name, self._place), *self._others)
            for in_flush in [Part.HANDLERS in path[1::2]]
        ]

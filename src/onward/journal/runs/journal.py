"""The journal that a run is given: a new one, or that of the run which it resumes."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onward.agent.machine import boot_id
from onward.journal.runs import entries
from onward.journal.runs.entries import Launch
from onward.journal.runs.history import SLOT_BITS, History
from onward.journal.runs.sealed import Sealed
from onward.workflow.problems import Refused

DEFAULT_DAYS = 7.0
EFFECTS = 1 + entries.StepEntry._fields.index("effects")
CHUNK_ENTRIES, CHUNK_BYTES = 1 << SLOT_BITS, 256 << 10


def kept_days() -> float:
    """Return ONWARD_JOURNAL_DAYS. With 0, runs keep no journal."""
    text = os.environ.get("ONWARD_JOURNAL_DAYS", "").strip()
    with contextlib.suppress(ValueError):
        if (days := float(text or DEFAULT_DAYS)) >= 0:
            return days
    raise Refused(f"ONWARD_JOURNAL_DAYS must be a number of days, or 0 for no journal. It is {text!r}")


def has_expired(written: float) -> bool:
    return time.time() - written > (kept_days() or DEFAULT_DAYS) * 86400


@dataclass
class Journal:
    path: Path
    key: bytes
    launch: Launch
    history: History | None = None
    from_task: str | None = None
    is_read_only: bool = False
    on_creation: Callable[[], None] = lambda: None
    _file: Sealed | None = None
    has_begun: bool = False
    has_acted: bool = False  # Some task did more than compute.
    changes_hosts: bool = False  # The run got as far as its plays, and not in check mode.

    def open_for_resume(self) -> History:
        try:
            if has_expired(self.path.stat().st_mtime):
                raise Refused(f"its journal has expired: it is over {kept_days() or DEFAULT_DAYS:g} days old")
            self._file = Sealed.open(self.path, self.key)
        except FileNotFoundError:
            raise Refused("it has no journal") from None
        self.history = History(self._file)
        return self.history

    def append(self, some: Iterable[Any]) -> None:
        """The file is made by the first write, so a run that never needed one costs nothing."""
        if self.is_read_only:
            return
        if not self.has_begun:
            if self._file:
                self._file.drop_cut_off_end()
            else:
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._file = Sealed.create(self.path, self.key)
            self.has_begun = True
            self._file.append([(entries.LAUNCH, *self.launch), (entries.BOOT, boot_id())])
            self.on_creation()
        assert self._file
        chunk, size = [], 0
        for entry in some:
            chunk.append(entry)
            size += len(entry[EFFECTS]) if entry[0] == entries.STEP else 0
            if len(chunk) == CHUNK_ENTRIES or size > CHUNK_BYTES:
                self._file.append(chunk)
                chunk, size = [], 0
        if chunk:
            self._file.append(chunk)

    def abandon(self) -> None:
        """A journal with a gap would have a resume repeat tasks without a word, so none is better."""
        self.is_read_only, self.has_begun = True, False
        if self._file:
            with contextlib.suppress(OSError):
                self._file.spoil()
        with contextlib.suppress(OSError):
            self.path.unlink()

    def sync(self) -> None:
        if self._file and not self.is_read_only:
            with contextlib.suppress(OSError):
                self._file.sync()

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

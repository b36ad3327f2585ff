"""One handler that one host is owed, because of one task."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Self

VERSION = 1
MAX_TEXT = 500


class State(StrEnum):
    STARTED = "started"  # The intent. If no result follows, it is a debt.
    CHANGED = "changed"
    FAILED = "failed"


class Hold(StrEnum):
    """Why a debt is not paid unasked."""

    OLD = "it is over 30 days old"
    OTHER_MACHINE = "it was recorded on another machine"
    UNANSWERED = "its handler went unanswered twice"
    REBOOTED = "its handler went unanswered, and the host has rebooted since"
    SKIPPED = "its handler's `when` skipped it in a later run"
    UNDEFINED = "its handler needs a variable that a later run did not set"
    MISSING = "its handler no longer exists"
    DELEGATED = "its handler is delegated, and the host reached no task that notifies it"
    NEWER = "a newer release of Onward recorded it"


LASTING_HOLDS = (Hold.SKIPPED.name, Hold.UNDEFINED.name)  # Only running the handler shows these, so they are kept.


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def new_id() -> str:
    return os.urandom(6).hex()


@dataclass
class Record:
    """What a debt's file holds: names, hashes, times and ids. Never arguments, results or code."""

    version: int = VERSION
    host: str = ""
    handler: str = "(unknown)"
    task: str = "(unknown)"
    playbook: str = ""
    play: str = ""  # A hash of the playbook's file name and the play's name.
    section: str = ""
    occurrence: int = 1  # Which of the times that the host reached the task in that play.
    never: bool = False
    topic: str = ""  # The notification, and the hashes of the handlers that it reached.
    listeners: list[str] = field(default_factory=list)
    register: str = ""
    items: list[str] = field(default_factory=list)  # "INDEX:HASH" for each loop item that changed.
    state: str = State.STARTED
    time: float = 0.0
    machine: str = ""
    boot: str = ""
    unanswered: int = 0  # How often its handler started and no result came back.
    started_boot: str = ""
    held: str = ""  # The name of a `Hold` that a run found.
    released: float = 0.0
    # These three are only in the controller's copy of a debt that a host keeps.
    user: str = ""
    order: str = ""  # "release" or "drop", until a run carries it to the host.
    released_here: bool = False

    @classmethod
    def parse(cls, data: object) -> Self:
        """Take the fields that have the right type. A host's ledger is not trusted."""
        record = cls()
        for name, value in data.items() if isinstance(data, dict) else ():
            if name in _BLANK and (cleaned := _like(getattr(record, name), value)) is not None:
                setattr(record, name, cleaned)
        return record

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name == "version" or value != _BLANK[name]}


_BLANK = asdict(Record())


def printable(said: object) -> str:
    """Return a host's text in a form that is safe to show."""
    return "".join(filter(str.isprintable, said[:MAX_TEXT])) if isinstance(said, str) else ""


def _like(default: object, value: object) -> object:
    if isinstance(default, str):
        return printable(value) if isinstance(value, str) else None
    if isinstance(default, list):
        return [item for item in value if isinstance(item, str)] if isinstance(value, list) else None
    if not (isinstance(value, int | float) and 0 <= value < 1e11):
        return None
    return float(value) if isinstance(default, float) else value if type(value) is type(default) else None


@dataclass(eq=False)
class Debt:
    run: str  # The run that recorded it or has taken it over.
    host_key: str
    handler_key: str
    task_key: str
    id: str
    record: Record
    is_whole: bool = True
    is_live: bool = False  # Another run is at work on it.

    @property
    def name(self) -> str:
        return f"{self.run}.{self.host_key}.{self.handler_key}.{self.task_key}.{self.id}"

    @classmethod
    def from_entry(cls, entry: dict[str, Any]) -> Self:
        """Make a debt of one entry of `Ledger.read`."""
        run, host, handler, task, number = entry["name"].split(".")
        record = Record.parse(entry.get("record"))
        return cls(run, host, handler, task, number, record, bool(entry.get("whole")), bool(entry.get("live")))

"""Where each host stands in a resume: still carried, or live, and since when and why."""

import fnmatch
from dataclasses import dataclass, field

from onward.journal.runs import entries
from onward.journal.runs.entries import About, StepEntry
from onward.journal.runs.history import History, Trail

FROM = "--from names it"
NOT_REACHED = "the run had not come that far"
BY_STATUS = {
    entries.RESCUED: "it failed",
    entries.FAILED: "it failed",
    entries.LOST: "it gave no answer",
    entries.STARTED: "it gave no answer",
    entries.PLAY_LEFT: "the host left the play there",
}


@dataclass
class Walk:
    trail: Trail
    cut: int  # How many of its steps may be carried, unless one turns out to be edited.
    reason: str  # Why it goes live.
    is_finished: bool = False  # It had nothing left to do, so it stays carried whatever was edited.
    is_live: bool = False
    is_from: bool = False
    carried: int = 0
    first_live: str = ""
    old_versions: list[str] = field(default_factory=list)
    # Handlers that had run behind the cut. They stay carried until a live task notifies them.
    spent: dict[str, StepEntry] = field(default_factory=dict)

    @classmethod
    def afresh(cls, reason: str) -> "Walk":
        return cls(Trail(b""), 0, reason, is_live=True)

    @classmethod
    def of(cls, history: History, trail: Trail, from_task: str | None, is_finished: bool) -> "Walk":
        if is_finished:
            return cls(trail, len(trail), NOT_REACHED, is_finished=True)
        cut, failure = trail.cut, trail.first_failure
        for entry in history.steps(trail) if from_task else ():
            if entry.number <= cut and entry.about and is_named(About(*entry.about), str(from_task)):
                return cls(trail, entry.number, FROM, is_from=True)
        if cut < failure:
            return cls(trail, cut, "a failure ran its block's rescue or always")
        return cls(trail, cut, BY_STATUS[trail.statuses[cut]] if cut < len(trail) else NOT_REACHED)

    def rewind(self, number: int) -> None:
        self.cut, self.reason = number, "its block has an edit, and the block's always had run"

    def summary(self) -> str:
        carried = f"{self.carried} task{'' if self.carried == 1 else 's'} carried"
        if self.is_finished:
            names = list(dict.fromkeys(self.old_versions))
            more = f" and {len(names) - 5} more" if len(names) > 5 else ""
            old = f" It has the old version of {', '.join(names[:5])}{more}." if names else ""
            return f"had finished and is not contacted; {carried}.{old}"
        if not self.first_live:
            return f"{carried}; no task is left to run."
        return f"{carried}; live from {self.first_live}, because {self.reason}."


def is_named(about: About, pattern: str) -> bool:
    names = (about.name, about.name.partition(" : ")[2])
    return any(name and (name == pattern or fnmatch.fnmatch(name, pattern)) for name in names)


def label(about: About) -> str:
    return f"'{about.name}' ({about.place})" if about.place else f"'{about.name}'"

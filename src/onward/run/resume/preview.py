"""What a resume says before it starts. It walks the playbook once in a fork, and stops each host where it goes live."""

import contextlib
from collections.abc import Callable
from typing import Any

from onward.agent.machine import boot_id
from onward.home import onward_home
from onward.journal.runs import entries
from onward.journal.runs.entries import About
from onward.journal.runs.history import History
from onward.run import forks
from onward.run.resume import walks
from onward.run.resume.journaling import Journaling
from onward.upstream.api import AnsibleError, display, settings

MAX_FILES = 20
MACHINE_LOST = (
    "  The machine that ran it went down. Tasks of its last half minute may have taken effect, and run again."
)

type Foreseen = tuple[dict[str, Any], bool, dict[str, int]]


def announce(journaling: Journaling, history: History, walk_all: Callable[[], None], to_stderr: bool) -> None:
    changed = sorted(path for path, mark in history.files.items() if journaling.is_file_edited(path, mark))
    journaling.recorder.keep_as_ended(changed)
    hosts, is_whole, journaling.rewinds = _look_ahead(journaling, walk_all)
    if journaling.rewinds:
        hosts, is_whole, _ = _look_ahead(journaling, walk_all)
    if is_whole and journaling.journal.from_task and not any(is_from for _, _, is_from in hosts.values()):
        raise AnsibleError(
            f"--from matches no task that an unfinished host had reached: {journaling.journal.from_task!r}.",
            help_text="It makes hosts go live earlier, and cannot skip a task.",
        )
    journaling.foreseen = {name: first_live for name, (_, first_live, _) in hosts.items()}
    summaries = {name: summary for name, (summary, _, _) in hosts.items()}
    if is_whole:
        summaries |= dict.fromkeys(history.trails - hosts.keys(), "is no longer part of the run, and is left as it is.")
    lines = [f"Resuming run {history.launches[-1].number}.", *_grouped(_unanswered(history)), *_grouped(summaries)]
    if history.may_lack_steps(boot_id()):
        lines.insert(1, MACHINE_LOST)
    if changed := [path for path in changed if not path.startswith(f"{onward_home()}/")]:  # An earlier job's copies.
        more = [f"and {len(changed) - MAX_FILES} more"] if len(changed) > MAX_FILES else []
        lines += ["Files changed since:", *(f"  {path}" for path in (*changed[:MAX_FILES], *more))]
    display.display("\n".join(lines), color=settings.COLOR_HIGHLIGHT, stderr=to_stderr)


def _look_ahead(journaling: Journaling, walk_all: Callable[[], None]) -> Foreseen:
    foreseen: Foreseen | None = forks.without_effects(lambda: _foresee(journaling, walk_all))
    if foreseen is None:
        raise AnsibleError("The journal cannot be replayed with this version of Onward and ansible-core.")
    return foreseen


def _foresee(journaling: Journaling, walk_all: Callable[[], None]) -> Foreseen:
    journaling.is_preview = journaling.journal.is_read_only = True
    is_whole = False
    with contextlib.suppress(AnsibleError):  # A later play may need what only a live task can set.
        walk_all()
        is_whole = True
    hosts = {
        name: (walk.summary(), walk.first_live, walk.is_from)
        for name, walk in journaling.walks.items()
        if is_whole or walk.first_live or walk.is_finished
    }
    return hosts, is_whole, journaling.rewinds


def _unanswered(history: History) -> dict[str, str]:
    found = {}
    for name, trail in history.trails.items():
        for number in (number for status in entries.UNANSWERED if (number := trail.statuses.find(status)) >= 0):
            label = walks.label(About(*history.step(trail, number).about))
            found[name] = f"{label} gave no answer, and may have taken effect."
    return found


def _grouped(texts: dict[str, str]) -> list[str]:
    hosts: dict[str, list[str]] = {}
    for name, text in texts.items():
        hosts.setdefault(text, []).append(name)
    return [f"  {', '.join(names)}: {text}" for text, names in hosts.items()]

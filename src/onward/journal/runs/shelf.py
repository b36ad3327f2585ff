"""The journals of plain runs, in ONWARD_HOME.

A journal has one name for each run that wrote to it: `FOLDER.PLAYBOOKS.ARGUMENTS.NUMBER`, the first three as keyed
hashes. Empty files beside the shelf remember for a while which work has succeeded since.
"""

import contextlib
import hmac
import os
from collections.abc import Sequence
from pathlib import Path

from onward import key
from onward.home import onward_home
from onward.journal.runs import sealed
from onward.journal.runs.entries import Launch
from onward.journal.runs.journal import Journal, has_expired
from onward.workflow.problems import Refused

DIGITS = 10
NOT_KEPT = ("ANSIBLE_FORCE_COLOR", "ANSIBLE_NOCOLOR", "ANSIBLE_VERBOSITY", "ANSIBLE_STDOUT_CALLBACK")


def run_number(owner: str) -> str:
    """Name a run before the job store has given it an id. It is too long to be taken for one."""
    return str(10 ** (DIGITS - 1) + int.from_bytes(owner.encode()) % (9 * 10 ** (DIGITS - 1) - 1))


class Shelf:
    def __init__(self) -> None:
        self._folder, self._succeeded = onward_home() / "journals", onward_home() / "succeeded"
        self._key = key.read_key(key.key_file())

    def new(self, number: str, arguments: Sequence[str], playbooks: str) -> Journal:
        environment = {
            name: v for name, v in os.environ.items() if name.startswith("ANSIBLE_") and name not in NOT_KEPT
        }
        launch = Launch(number, list(arguments), environment, os.getcwd())
        hashes = (self._hash(launch.folder), self._hash(playbooks), self._hash(repr((launch.arguments, environment))))
        return Journal(self._folder / ".".join((*hashes, number)), self._key, launch)

    def reopen(self, number: str | None) -> Journal:
        """Return the journal of this run, by default of this folder's last one, with its launch as it was."""
        path = self._named(number) if number else self._last_here()
        journal = Journal(path, self._key, Launch("", [], {}, ""))
        journal.launch = journal.open_for_resume().launch(number)
        return journal

    def go_on(self, journal: Journal, number: str, more_arguments: Sequence[str]) -> None:
        """Make the journal that of a new run, which resumes the one before."""
        old = journal.launch.arguments
        end = old.index("--") if "--" in old else len(old)
        journal.launch = journal.launch._replace(number=number, arguments=[*old[:end], *more_arguments, *old[end:]])
        journal.on_creation = lambda: journal.path.with_suffix(f".{number}").hardlink_to(journal.path)

    def note_end(self, journal: Journal, has_succeeded: bool) -> None:
        """Work that has succeeded needs no journal: neither this run's, nor an earlier one's with its arguments."""
        with contextlib.suppress(OSError):
            if has_succeeded and journal.has_begun and not journal.history:
                journal.path.unlink()
            journal.close()
            has_succeeded = has_succeeded and (journal.changes_hosts or (journal.has_begun and bool(journal.history)))
            for path in self._paths():
                if has_succeeded and path.stem == journal.path.stem and not sealed.is_in_use(path):
                    self._remember(path.suffix[1:])
                    path.unlink()
                elif has_succeeded and _playbooks_of(path) == _playbooks_of(journal.path):
                    self._remember(_playbooks_of(path))
            for path in (*self._paths(), *_files_in(self._succeeded)):
                if has_expired(path.stat().st_mtime):
                    path.unlink()

    def _named(self, number: str) -> Path:
        if path := next((path for path in self._paths() if path.suffix == f".{number}"), None):
            return path
        if (self._succeeded / number).exists():
            raise Refused("it was already resumed or run again by a job that succeeded")
        raise Refused("it has no journal. That has expired, or the run ended before its first task")

    def _last_here(self) -> Path:
        here = [path for path in self._paths() if path.name.startswith(self._hash(os.getcwd()))]
        if not here:
            raise Refused("no run that failed in this folder has a journal. One that succeeded leaves none")
        last = max(here, key=lambda path: path.stat().st_mtime_ns)
        success = self._succeeded / _playbooks_of(last)
        if success.exists() and success.stat().st_mtime_ns >= last.stat().st_mtime_ns:
            number = self.reopen(last.suffix[1:]).launch.number
            raise Refused(f"the last run of its playbook succeeded. For the one that failed: onward resume {number}")
        return last

    def _remember(self, name: str) -> None:
        self._succeeded.mkdir(mode=0o700, exist_ok=True)
        (self._succeeded / name).touch()

    def _paths(self) -> list[Path]:
        return _files_in(self._folder)

    def _hash(self, text: str) -> str:
        return hmac.digest(self._key, os.fsencode(text), "sha256").hex()[:12]


def _playbooks_of(path: Path) -> str:
    return path.name.rsplit(".", 2)[0]


def _files_in(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []

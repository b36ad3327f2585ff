"""The journal's part in one run: what is the same for all of its plays."""

import contextlib
from collections.abc import Callable
from typing import Any

from onward.journal.runs import entries, marks
from onward.journal.runs.entries import PlayId, Used
from onward.journal.runs.journal import Journal
from onward.run.resume.recording import Recorder
from onward.run.resume.walks import Walk
from onward.upstream import reading
from onward.upstream.api import AnsibleError, DeferredWarningContext, Host, Play, TemplateEngine, flag
from onward.upstream.plays import LoadedPlaybook
from onward.upstream.quick.templating import is_constant
from onward.upstream.variables import Variables, Vars

ADDRESS = ("ansible_host", "ansible_ssh_host", "ansible_port", "ansible_ssh_port", "ansible_connection")


class Journaling:
    def __init__(self, journal: Journal, inventory: Any, variables: Variables, loader: Any, playbooks: int) -> None:
        self.journal, self.history = journal, journal.history
        self.recorder = Recorder(journal, variables)
        self.walks: dict[str, Walk] = {}
        self.is_preview = False
        self.rewinds: dict[str, int] = {}  # The starts of the blocks in which the preview found an edit.
        self.foreseen: dict[str, str] = {}  # Where the preview said that each host would go live.
        self._inventory, self._variables, self._loader = inventory, variables, loader
        self._playbooks, self._index = playbooks, -1
        journal.changes_hosts = not flag("check")

    def begin_playbook(self, playbook: LoadedPlaybook) -> None:
        self._playbook, self._index = playbook, self._index + 1
        self._hosts_of: dict[str, set[str] | None] = {}
        self.recorder.add(entries.PLAYS, self._index, list(playbook.keys.values()))

    def play_id(self, key: str) -> PlayId:
        return self._index, key

    def is_known(self, play: PlayId) -> bool:
        """Return whether the earlier run had this play, or would have come to its playbook only later."""
        return self.history is not None and play[1] in self.history.plays.get(play[0], play[1:])

    def is_behind(self, old: PlayId, current: PlayId) -> bool:
        """Return whether a play of the earlier run can no longer come."""
        keys = list(self._playbook.keys.values())
        return old[0] < current[0] or (old[0] == current[0] and old[1] not in keys[keys.index(current[1]) :])

    def answer(self, play: Play, name: str, is_private: bool, is_salted: bool, ask: Callable[[], Any]) -> Any:
        """Ask for a prompted variable, unless the earlier run has the answer. It never has a private one."""
        place = self.play_id(self._playbook.keys[play])
        if is_salted or (is_private and self.is_preview):
            self.recorder.definitions.ignored.add(name)
        if self.history and not is_private and (place, name) in self.history.answers:
            return self.history.answers[place, name]
        value = "" if self.is_preview else ask()
        if not is_private:
            self.recorder.add(entries.ANSWER, place, name, value)
        return value

    def meet(self, host: Host) -> None:
        """Find out, when a host first comes up, whether it is one that the earlier run knew."""
        if (name := host.name) in self.recorder.numbers:
            return
        self.recorder.numbers[name] = 0
        address = self._address(host)
        trail = self.history.trails.get(name) if self.history else None
        if self.history and trail is not None and trail.address == address:
            is_finished = trail.came_through and not self._has_play_left(name)
            self.walks[name] = Walk.of(self.history, trail, self.journal.from_task, is_finished)
            if name in self.rewinds:
                self.walks[name].rewind(self.rewinds[name])
            return
        self.recorder.add(entries.HOST, name, address)
        if self.history:
            reason = "the earlier run did not have or reach it" if trail is None else "its address has changed"
            self.walks[name] = Walk.afresh(reason)

    def _address(self, host: Host) -> bytes:
        known, extra = self._variables.from_inventory(host), self._variables.extra_vars
        values = [extra.get(name, known.get(name)) for name in ADDRESS]
        if not is_constant(values):
            with contextlib.suppress(AnsibleError):
                values = TemplateEngine(self._loader, known | extra).template(values)
        return marks.of_text(repr([str(value) for value in values]))

    def _has_play_left(self, name: str) -> bool:
        assert self.history
        trail = self.history.trails[name]
        index, key = self.history.step(trail, len(trail) - 1).play
        later = (keys := self.history.plays[index])[keys.index(key) + 1 :]
        if index < self._playbooks - 1 or index != self._index:
            return index < self._playbooks - 1 or bool(later)
        return any((hosts := self._hosts(each)) is None or name in hosts for each in later)

    def _hosts(self, key: str) -> set[str] | None:
        """Return the hosts of a play that is yet to come, or None if only running up to it can tell."""
        if key not in self._hosts_of:
            self._hosts_of[key] = None
            patterns = [play.hosts for play, each in self._playbook.keys.items() if each == key]
            # A group that a task is yet to make would get a warning here.
            with contextlib.suppress(AnsibleError), DeferredWarningContext(variables={}):
                patterns = TemplateEngine(self._loader, self._variables.get_vars()).template(patterns)
                found = (self._inventory.get_hosts(pattern, ignore_restrictions=True) for pattern in patterns)
                self._hosts_of[key] = {host.name for hosts in found for host in hosts}
        return self._hosts_of[key]

    def edit_of(self, name: str, used: Used, variables: Callable[[], Vars]) -> str | None:
        """Return what has been edited of all that a task used, if anything."""
        for path, mark in used.files.items():
            if self.is_file_edited(path, mark):
                return f"the file {path} has changed"
        edited = used.variables and self.recorder.definitions.first_edited(name, variables(), used.variables)
        return f"the variable {edited} has changed" if edited else None

    def is_file_edited(self, path: str, when_read: bytes) -> bool:
        at_end = (self.history and self.history.files_at_end) or {}
        return marks.is_edited(path, when_read, at_end.get(path), reading.file_marks.of(path))

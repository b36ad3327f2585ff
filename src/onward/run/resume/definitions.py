"""What a variable's definition is. A fact or a result has none: the task that set it answers for it."""

from collections.abc import Iterable
from typing import Any

from onward.journal.runs import marks
from onward.journal.runs.entries import Name
from onward.upstream.reading import ABSENT, Reads
from onward.upstream.variables import Variables, Vars

SET_BY_TASK = type("SetByTask", (), {})
SET_BY_TASK_MARK = b"task"
MAX_REMEMBERED = 10_000
# These describe the run, not the work. They differ between two runs, or between two workers.
OF_THE_RUN = frozenset(
    "_task ansible_check_mode ansible_config_file ansible_current_hosts ansible_diff_mode ansible_facts "
    "ansible_failed_hosts ansible_forks ansible_inventory_sources ansible_limit ansible_parent_role_paths "
    "ansible_play_batch ansible_play_hosts ansible_play_hosts_all ansible_playbook_python ansible_run_tags "
    "ansible_search_path ansible_skip_tags ansible_verbosity ansible_version ansibleforms_user environment hostvars "
    "ansible_dependent_role_names ansible_play_role_names ansible_role_names role_names "
    "inventory_dir inventory_file inventory_hostname omit play_hosts playbook_dir role_path role_uuid vars".split()
) | {
    f"{prefix}_{name}"
    for prefix in ("awx", "tower")
    for name in ("job_id", "workflow_job_id", "workflow_job_name", "user_name")
}


class Definitions:
    def __init__(self, variables: Variables) -> None:
        self.ignored = set(OF_THE_RUN)
        self._variables = variables
        self._marks: dict[int, tuple[Any, bytes]] = {}

    def used(self, host: str, variables: Vars, reads: Reads) -> dict[Name, Any]:
        """Return the values behind what a task read. `variables` are those that it started with."""
        names = variables.keys() if "vars" in reads.names else reads.names  # Any may be read through `vars`.
        return self.values(host, variables, names - self.ignored, reads.of_others)

    def values(
        self, host: str, variables: Vars, names: Iterable[str], of_others: Iterable[tuple[str, str]] = ()
    ) -> dict[Name, Any]:
        found: dict[Name, Any] = {}
        layers = self._variables.set_in_this_run(host)
        for name in names:
            found[name] = value = variables.get(name, ABSENT)
            for layer in layers:
                if layer.get(name, SET_BY_TASK) is value:
                    found[name] = SET_BY_TASK
        by_host: dict[str, list[str]] = {}
        for other, name in of_others:
            by_host.setdefault(other, []).extend([] if name in self.ignored else [name])
        for other, theirs in by_host.items():
            values = self.values(other, self._variables.of_host(other), theirs) if theirs else {}
            found.update({(other, str(name)): value for name, value in values.items()})
        return found

    def mark(self, value: Any) -> bytes:
        if value is ABSENT or value is SET_BY_TASK:
            return marks.MISSING if value is ABSENT else SET_BY_TASK_MARK
        if (known := self._marks.get(id(value))) is None:
            if len(self._marks) >= MAX_REMEMBERED:
                self._marks.clear()
            known = self._marks[id(value)] = value, marks.of_text(repr(value))
        return known[1]

    def first_edited(self, host: str, variables: Vars, then: dict[Name, bytes]) -> str | None:
        """Return the name of a variable whose definition is not the one that was marked."""
        own = [name for name in then if isinstance(name, str) and name not in self.ignored]
        of_others = [name for name in then if not isinstance(name, str)] if len(own) < len(then) else ()
        for name, value in self.values(host, variables, own, of_others).items():
            # Another host may not have come to the task that sets it.
            if self.mark(value) != then[name] and not (value is ABSENT and then[name] == SET_BY_TASK_MARK):
                return name if isinstance(name, str) else f"hostvars[{name[0]}].{name[1]}"
        return None

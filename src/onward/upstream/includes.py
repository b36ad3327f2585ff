"""Finds and loads the files and roles that `include_tasks` and `include_role` name."""

import contextlib
import copy
import functools
import types
from collections.abc import Iterable, Iterator
from typing import Any

from ansible._internal._task import HostTaskResult, UnifiedTaskResult
from ansible.errors import AnsibleError
from ansible.playbook.handler import Handler
from ansible.playbook.helpers import load_list_of_blocks
from ansible.playbook.included_file import IncludedFile

from onward.play.program import Nodes
from onward.upstream import limits
from onward.upstream.plays import Reader
from onward.upstream.variables import Variables


class Include:
    """One file or role with one set of variables, and the hosts that asked for it."""

    def __init__(self, found: Any) -> None:
        self.event = found  # What callbacks get.

    @property
    def hosts(self) -> list[Any]:
        return list(self.event._hosts)

    @property
    def is_role(self) -> bool:
        return bool(self.event._is_role)

    @property
    def is_handler(self) -> bool:
        return isinstance(self.event._task, Handler)

    def for_callbacks(self, names: list[str]) -> Any:
        """Return the event, for those of its hosts that are not carried."""
        if len(names) == len(self.event._hosts):
            return self.event
        event = copy.copy(self.event)
        event._hosts = [host for host in event._hosts if host.name in names]
        return event

    def load(self, reader: Reader, variables: Variables, loader: Any) -> Nodes:
        found, play = self.event, reader.play
        limits.check_nesting_of(found._task)
        parent = found._task.copy(exclude_parent=True)
        parent._parent = found._task._parent
        parent.vars = parent.vars | found._vars
        with _reading_afresh(loader):
            if self.is_role:
                blocks = parent.get_block_list(play=play, variable_manager=variables, loader=loader)[0]
                variables.scopes_changed()
            else:
                tasks = loader.load_from_file(found._filename, trusted_as_template=True)
                if tasks is not None and not isinstance(tasks, list):
                    raise AnsibleError("included task files must contain a list of tasks", obj=tasks)
                blocks = load_list_of_blocks(
                    tasks,
                    play=play,
                    parent_block=parent.build_parent_block(),
                    role=parent._role,
                    use_handlers=self.is_handler,
                    loader=loader,
                    variable_manager=variables,
                )
        return reader.nodes(blocks, functools.cache(lambda: variables.for_task(parent)))

    def fail(self, error: AnsibleError) -> Iterator[tuple[Any, Any, Any]]:
        """Yield host, task and result for each host, with the result turned into this failure."""
        failure = UnifiedTaskResult._create_from_exception(error, source_is_module=False)
        for each in self.event._results:
            each.utr.failed, each.utr.exception, each.utr.msg = True, failure.exception, failure.msg
            each.utr.ignore_errors = False  # It holds for the include's own keywords, not for what it loads.
            yield each.host, each.task, each.utr


@contextlib.contextmanager
def _reading_afresh(loader: Any) -> Iterator[None]:
    """An include sees its files as they are now, even if this run has read or written them before."""
    cache, loader._FILE_CACHE = loader._FILE_CACHE, {}
    try:
        yield
    finally:
        loader._FILE_CACHE = cache


def requested(results: Iterable[tuple[Any, Any, Any]], play: Any, variables: Variables, loader: Any) -> list[Include]:
    """Return what these results (host, task, result) include. Hosts that ask for the same thing share it."""
    includes: list[Any] = []
    alike: dict[str, list[Any]] = {}
    iterator = types.SimpleNamespace(_play=play)
    for host, task, result in results:
        one = [HostTaskResult(host=host, task=task, utr=result)]
        # One host at a time: ansible-core's own merging takes time in the square of the hosts.
        for found in IncludedFile.process_include_results(one, iterator, loader, variables):
            candidates = alike.setdefault(repr((found._filename, found._args, found._vars)), [])
            if shared := next((each for each in candidates if each._hosts[-1] is not host), None):
                shared._hosts.append(host)
                shared._results += found._results
            else:
                candidates.append(found)
                includes.append(found)
    return [Include(found) for found in includes]

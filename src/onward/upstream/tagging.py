"""Reads from parsed plays where each task's tags are written, and what lies behind dynamic includes."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ansible._internal._display_utils import DeferredWarningContext
from ansible._internal._task import UnifiedTaskResult
from ansible.errors import AnsibleError
from ansible.playbook.block import Block as ParsedBlock
from ansible.playbook.role_include import IncludeRole

from onward.play.program import Block, Kind, Node, Nodes, Step
from onward.play.reach import Tagged, Tags
from onward.upstream import includes, keywords
from onward.upstream.plays import LoadedPlaybook, Reader
from onward.upstream.quick.templating import is_constant
from onward.upstream.variables import Variables

ONLY_LOOK = frozenset(
    "add_host assert async_status debug fail fetch find gather_facts getent group_by include_role include_tasks "
    "include_vars meta pause ping set_fact set_stats setup slurp stat validate_argument_spec wait_for "
    "wait_for_connection".split()
)
NAMING_ARGUMENTS = ("_raw_params", "name", "role", *IncludeRole.FROM_ARGS)


def place_of(task: Any) -> str:
    origin = task._origin
    if not (origin and origin.path):
        return "(unknown place)"
    relative = os.path.relpath(origin.path)
    path = origin.path if relative.startswith("..") else relative
    return f"{path}:{origin.line_num}" if origin.line_num else str(path)


def _own_tags(holder: Any) -> Tags:
    tags = getattr(holder, "_tags", None)
    return frozenset(map(str, tags)) if isinstance(tags, list) else frozenset()


def _holders(task: Any) -> Iterator[Any]:
    """Yield the task, then each block, import, role and play that it inherits from, from the inside out."""
    node, roles = task, []
    while node is not None:
        if getattr(node, "statically_loaded", True) or node is task:
            yield node
        if isinstance(node, ParsedBlock) and node._role:
            roles = [node._role, *reversed(node.get_dep_chain() or ())]
        outer = node._parent
        if roles and (outer is None or outer._role is not node._role):
            yield from roles
            roles = []
        node = outer
    yield task.get_play()


def tagged(step: Step, include: Tagged | None = None, rescue: Sequence[Tagged] = ()) -> Tagged:
    task = step.task.task
    tags = frozenset(map(str, step.tags))
    # Only `never` makes it matter where a tag is written.
    levels = (*(_own_tags(holder) & tags for holder in _holders(task)), tags) if "never" in tags else (tags,)
    action = task.action.rpartition(".")[2]
    only_looks = action in ONLY_LOOK or action.endswith(("_info", "_facts"))
    may_change = not (only_looks or task.changed_when in (False, [False]))
    is_guarded = bool(include and include.is_guarded) or (("never" in tags or step.task.is_include) and bool(task.when))
    return Tagged(task.get_name(), place_of(task), levels, may_change, is_guarded, include, rescue)


def mentions_never(play: Any) -> bool:
    """A quick look, which spares most runs the survey."""

    def has_it(holder: Any) -> bool:
        return any(tag == "never" or not is_constant(tag) for tag in _own_tags(holder))

    def in_nodes(nodes: Iterable[Any]) -> bool:
        for node in nodes or ():
            if has_it(node) or (node._parent and has_it(node._parent)):
                return True
            if isinstance(node, ParsedBlock) and any(map(in_nodes, (node.block, node.rescue, node.always))):
                return True
        return False

    roles = [each for role in play.roles for each in (role, *role.get_all_dependencies())]
    blocks = (play.pre_tasks, play.tasks, play.post_tasks, *(role._task_blocks for role in roles))
    return any(map(has_it, (play, *roles))) or any(map(in_nodes, blocks))


@dataclass
class Survey:
    """Every task of some playbooks.

    Reading their includes changes the plays and loads plugins, so no run may follow.
    """

    variables: Variables
    loader: Any
    tasks: list[Tagged] = field(default_factory=list)
    unread: list[Tagged] = field(default_factory=list)  # Includes whose file is known only in a run.

    def add(self, playbook: LoadedPlaybook) -> None:
        for play in playbook.plays:
            playbook.enter(play)
            for entry in play.vars_prompt if isinstance(play.vars_prompt, list) else ():
                play.vars.setdefault(entry["name"], entry.get("default"))
            reader = Reader(play, self.variables)
            for nodes in reader.outline().sections.values():
                self.tasks += self._walk(reader, nodes, None, (), ())

    def _walk(
        self, reader: Reader, nodes: Iterable[Node], include: Tagged | None, rescue: Sequence[Tagged], path: Any
    ) -> Iterator[Tagged]:
        for node in nodes:
            if isinstance(node, Block):
                own_rescue = list(self._walk(reader, node.rescue, include, rescue, path))
                yield from self._walk(reader, node.body, include, own_rescue or rescue, path)
                yield from own_rescue
                yield from self._walk(reader, node.always, include, rescue, path)
            elif node.kind is Kind.TASK:
                yield (task := tagged(node, include, rescue))
                if node.task.is_include and task.place + task.name not in path:  # A file may include itself.
                    if (included := self._read(reader, node.task.task)) is None:
                        self.unread.append(task)
                    yield from self._walk(reader, included or (), task, rescue, (*path, task.place + task.name))

    def _read(self, reader: Reader, task: Any) -> Nodes | None:
        if not all(is_constant(task.args.get(name)) for name in NAMING_ARGUMENTS):
            return None
        once = keywords.clone(task)
        once._loop = None
        result = UnifiedTaskResult.from_action_result_dict({})
        result.include_args = dict(task.args)
        result.include_file = result.include_args.pop("_raw_params", None)
        # The run may write the file first, or never reach the include. If it fails there too, it says why.
        with contextlib.suppress(AnsibleError), DeferredWarningContext(variables={}):
            (found,) = includes.requested([(None, once, result)], reader.play, self.variables, self.loader)
            return found.load(reader, self.variables, self.loader)
        return None

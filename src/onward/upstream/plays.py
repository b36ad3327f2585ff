"""Reads ansible-core's parsed plays, blocks and tasks into the compiler's terms."""

import contextlib
import contextvars
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ansible import constants as C
from ansible._internal._templating._engine import TemplateEngine
from ansible.errors import AnsibleError, AnsibleTemplateError
from ansible.inventory.manager import split_host_pattern
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.playbook import Playbook
from ansible.playbook.block import Block as ParsedBlock
from ansible.playbook.handler import Handler
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.collection_loader._collection_finder import (
    _get_collection_name_from_path,
    _get_collection_playbook_path,
)
from ansible.utils.display import Display

from onward.play.compiler import Outline
from onward.play.handlers import Handlers
from onward.play.program import Block, Kind, Node, Nodes, Section, Step
from onward.play.tags import Selection
from onward.upstream import identity
from onward.upstream.keywords import Prepared
from onward.upstream.quick.templating import is_constant
from onward.upstream.variables import Variables, Vars

display = Display()


class LoadedPlaybook:
    def __init__(self, name: str, variables: Variables, loader: Any) -> None:
        resource = _get_collection_playbook_path(name)
        self.path: str = resource[1] if resource else name
        self._collection = resource[2] if resource else _get_collection_name_from_path(name)
        if self._collection:
            display.v(f"running playbook inside collection {self._collection}")
        AnsibleCollectionConfig.default_collection = self._collection or None
        self._variables, self._loader = variables, loader
        self.playbook = Playbook.load(self.path, variable_manager=variables, loader=loader)
        self.plays: list[Any] = self.playbook.get_plays()
        self.keys = dict(zip(self.plays, identity.play_keys(self.plays), strict=True))

    def enter(self, play: Any) -> None:
        """Make the play's folder the one that relative paths and `group_vars` are found from."""
        folder = self.playbook._basedir if play._included_path is None else play._included_path
        self._loader.set_basedir(folder)
        self._variables.use_folder(folder)

    def templar(self, play: Any) -> Any:
        return TemplateEngine(self._loader, self._variables.get_vars(play=play))

    def copy_for_batch(self, play: Any) -> Any:
        copy = play.copy()
        copy.post_validate(self.templar(play))
        copy.handlers = copy.compile_roles_handlers() + copy.handlers
        return copy


def empty_play(variables: Variables, loader: Any) -> Any:
    """Return a play for all hosts, as if it were written in the current folder."""
    loader.set_basedir(os.getcwd())
    variables.use_folder(os.getcwd())
    play = Play.load({"hosts": "all", "gather_facts": False}, variable_manager=variables, loader=loader)
    play.post_validate(TemplateEngine(loader, variables.get_vars(play=play)))
    return play


def hosts_of(play: Any, inventory: Any) -> set[str] | None:
    """Return the hosts that a play has now, or None if a template or a group that is yet to be made decides that."""
    hosts: set[str] = set()
    if not is_constant(play.hosts):
        return None
    with contextlib.suppress(AnsibleError):
        hosts = {host.name for host in inventory.get_hosts(play.hosts, ignore_restrictions=True)}
    return hosts if hosts or play.finalized or inventory.groups.keys() >= {*split_host_pattern(play.hosts)} else None


def selection(play: Any) -> Selection:
    return Selection(frozenset(play.only_tags), frozenset(play.skip_tags))


class PreparedHandler(Prepared):
    def __init__(self, task: Any, variables: Variables) -> None:
        super().__init__(task)
        self._names: set[str] = set()
        self._variables = variables

    @property
    def topics(self) -> list[str]:
        return list(self.task.listen)

    def render_name(self, templar: Any) -> None:
        self.is_called("")
        identity.keep_name(self.task)
        super().render_name(templar)

    def is_called(self, name: str) -> bool:
        # The question may come from inside a task, whose context would swallow the warning.
        return name in (self._names or contextvars.Context().run(self._find_names, warns=bool(name)))

    def _find_names(self, warns: bool) -> set[str]:
        handler = self.task
        if not handler.name:
            return set()
        if not is_constant(handler.name):
            try:
                handler.name = TemplateEngine(handler._loader, self._variables.for_task(handler)).template(handler.name)
            except AnsibleTemplateError as error:
                if warns and not handler.listen:
                    display.warning(
                        f"Handler '{handler.name}' is unusable because it has no listen topics and the name could not "
                        f"be templated (host-specific variables are not supported in handler names). The error: {error}"
                    )
                return set()
        self._names = {handler.name, *(handler.get_name(include_role_fqcn=whole) for whole in (False, True))}
        return self._names


class Reader:
    """Makes the steps of one batch, those of dynamic includes too."""

    def __init__(self, play: Any, variables: Variables) -> None:
        self.play = play
        self._variables = variables
        self._handler_steps: dict[int, Step] = {}
        self._role_numbers: dict[int, tuple[Any, int]] = {}

    def outline(self) -> Outline:
        play = self.play
        variables = functools.cache(lambda: self._variables.get_vars(play=play))
        sections = {
            Section.PRE_TASKS: play.pre_tasks,
            Section.TASKS: play._compile_roles() + play.tasks,
            Section.POST_TASKS: play.post_tasks,
        }
        return Outline(
            setup=tuple(self._step(task, variables, Kind.SETUP) for task in _setup_tasks(play)),
            sections={section: self.nodes(blocks, variables) for section, blocks in sections.items()},
            flush=Prepared(implicit_meta(play, "flush_handlers")),
            force_handlers=bool(play.force_handlers),
        )

    def nodes(self, parsed: Iterable[Any], variables: Callable[[], Vars]) -> Nodes:
        """`variables` is called only if a tag is a template."""
        return tuple(self._node(each, variables) for each in parsed or ())

    def _node(self, parsed: Any, variables: Callable[[], Vars]) -> Node:
        if isinstance(parsed, ParsedBlock):
            return Block(*(self.nodes(part, variables) for part in (parsed.block, parsed.rescue, parsed.always)))
        is_role_end = parsed.implicit and parsed._get_meta() == "role_complete"
        return self._step(parsed, variables, Kind.ROLE_END if is_role_end else Kind.TASK)

    def _step(self, task: Any, variables: Callable[[], Vars], kind: Kind) -> Step:
        tags = task.tags
        if not all(isinstance(tag, str) and is_constant(tag) for tag in tags):
            task.evaluate_tags((), (), variables())  # Templates and flattens them in place.
            tags = task.tags
        if (role := task._role) and not isinstance(task, Handler):
            may_repeat = role._metadata.allow_duplicates is not False
            return Step(Prepared(task), kind, frozenset(tags), self._role_number(role), may_repeat)
        return Step(Prepared(task), kind, frozenset(tags))

    def _role_number(self, role: Any) -> int:
        if id(role) not in self._role_numbers:
            self._role_numbers[id(role)] = role, id(self.play._get_cached_role(role))
        return self._role_numbers[id(role)][1]

    def handlers(self) -> Handlers:
        """Return the play's handlers, with those that included roles have added so far."""
        return Handlers([[self._handler(task) for task in _tasks_of(block)] for block in self.play.handlers])

    def _handler(self, task: Any) -> Step:
        if id(task) not in self._handler_steps:
            self._handler_steps[id(task)] = Step(PreparedHandler(task, self._variables), Kind.HANDLER)
        return self._handler_steps[id(task)]


def _tasks_of(block: Any) -> Iterator[Any]:
    for each in block.block:
        yield from _tasks_of(each) if isinstance(each, ParsedBlock) else [each]


def _own_task(play: Any, action: str, arguments: Vars) -> Any:
    block = ParsedBlock(play=play)
    block.run_once = False
    task = Task(block=block)
    task.action, task.args = action, arguments
    task.set_loader(play._loader)
    return task


def implicit_meta(play: Any, action: str) -> Any:
    task = _own_task(play, "meta", {"_raw_params": action})
    task.implicit, task._resolved_action, task.tags = True, "ansible.builtin.meta", ["always"]
    return task


def _setup_tasks(play: Any) -> list[Any]:
    tasks = []
    wanted = (
        C.DEFAULT_GATHERING != "explicit" if play.gather_facts is None else boolean(play.gather_facts, strict=False)
    )
    if wanted:
        options = {name: getattr(play, name) for name in ("gather_subset", "gather_timeout", "fact_path")}
        tasks.append(_own_task(play, "gather_facts", {k: v for k, v in options.items() if v is not None}))
        tasks[-1].name = "Gathering Facts"
    if spec := play.validate_argspec:
        about = {"type": "play", "name": spec, "argument_spec_name": spec, "path": play._metadata_path}
        arguments = {"argument_spec": play.argument_spec, "validate_args_context": about}
        tasks.append(_own_task(play, "ansible.builtin.validate_argument_spec", arguments))
        tasks[-1].name = f"Validating arguments against arg spec {spec}"
    for task in tasks:
        if not play.tags:
            task.tags = ["always"]
        if play._included_conditional is not None:
            task.when = list(play._included_conditional)
    return tasks

"""ansible-core's variable manager, with the layers that rarely change kept between calls.

The order of the layers is ansible-core's. Whenever keeping them could give another answer (merged hashes, a
vars plugin of the user's, an error in `vars_files`), the call goes to ansible-core whole.
"""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible import constants as C
from ansible._internal._templating import _lazy_containers, _transform
from ansible._internal._templating._engine import TemplateEngine
from ansible.errors import AnsibleError, AnsibleFileNotFound
from ansible.plugins.loader import cache_loader, vars_loader
from ansible.utils.display import Display
from ansible.utils.vars import combine_vars
from ansible.vars import manager
from ansible.vars.clean import namespace_facts
from ansible.vars.hostvars import HostVars
from ansible.vars.reserved import warn_if_reserved

from onward.upstream import plugins
from onward.upstream.quick.templating import is_constant

type Vars = dict[str, Any]

_SCOPE = "_onward_scope"  # Where a task keeps its scope. Onward's copies of the task inherit it.
_plugins_are_builtin: dict[None, bool] = plugins.cache({})


class _AllVariables:
    """Stands for the deprecated `vars` variable, which is costly to build and seldom read."""

    __slots__ = ("_layers",)

    def __init__(self, layers: list[Vars]) -> None:
        self._layers = layers

    def build(self) -> Vars:
        tag = manager._DEPRECATE_VARS.tag
        built: Vars = tag({name: tag(value) for name, value in _flatten(self._layers).items()})
        return built


def build_deferred(variables: Vars) -> None:
    """Replace the stand-in for `vars` with the real dictionary, for plugins that read it directly."""
    if isinstance(stand_in := variables.get("vars"), _AllVariables):
        variables["vars"] = stand_in.build()


def fact_variables(variables: Vars, facts: Vars) -> Vars:
    """Return the variables that newly returned facts change."""
    changed = {"ansible_facts": combine_vars(variables.get("ansible_facts", {}), _namespaced(facts))}
    return changed | (manager._clean_and_deprecate_top_level_facts(facts) if manager._INJECT_FACTS else {})


def _namespaced(facts: Vars) -> Any:
    return namespace_facts(facts)["ansible_facts"]


@dataclass(frozen=True, slots=True)
class _Scope:
    """What one task adds to every host's variables, from the weakest layer to the strongest."""

    version: int
    defaults: Vars
    play: Vars
    roles_and_task: Vars
    overrides: Vars


class Variables(manager.VariableManager):
    def __init__(self, original: Any) -> None:
        self.__dict__.update(vars(original))
        HostVars(inventory=self._inventory, variable_manager=self, loader=self._loader)
        self._keeps_layers = C.DEFAULT_HASH_BEHAVIOUR == "replace" and C.PLAYBOOK_VARS_ROOT == "top"
        self._version = 0
        self._inventory_layers: dict[str, Vars] = {}
        self._host_layers: dict[str, Vars] = {}
        self._fact_layers: dict[str, Vars] = {}
        self._files: dict[str, tuple[object, list[Vars]]] = {}
        self._folder: str | None = None
        self._play: Any = None
        self._rosters: tuple[list[str], list[str]] = ([], [])
        self._progress: Vars = {}

        self._inventory_only = copy.copy(original)
        self._inventory_only._get_magic_variables = lambda **_: {}
        self._inventory_only._fact_cache = cache_loader.get("ansible.builtin.memory")
        self._inventory_only._extra_vars = {}
        self._inventory_only._vars_cache = self._inventory_only._nonpersistent_fact_cache = {}

    # What the scheduler tells it

    def use_folder(self, folder: str) -> None:
        if folder != self._folder:
            self._folder = folder
            self.inventory_changed()

    def begin_batch(self, play: Any, batch: list[str], all_hosts: list[str]) -> None:
        self._play, self._rosters = play, (batch, all_hosts)
        self.scopes_changed()

    def set_progress(self, removed: set[str], failed: set[str], unreachable: set[str]) -> None:
        """Say which hosts have left the play, for `ansible_play_hosts` and its like."""
        self._play._removed_hosts = removed
        batch = self._rosters[0]
        self._progress = {
            "ansible_current_hosts": [name for name in batch if name not in failed and name not in unreachable],
            "ansible_failed_hosts": [name for name in batch if name in failed],
        }
        self.scopes_changed()

    def scopes_changed(self) -> None:
        self._version += 1

    def inventory_changed(self) -> None:
        self._inventory_layers.clear()
        self._host_layers.clear()
        self.scopes_changed()

    def has_gathered_facts(self, host: str) -> bool:
        return bool(self._facts_gathered_for_host(host))

    def set_host_facts(self, host: str, facts: Mapping[str, Any]) -> None:
        super().set_host_facts(host, facts)
        if facts:
            self._host_layers.pop(host, None)

    def clear_facts(self, hostname: str) -> None:
        super().clear_facts(hostname)
        self._host_layers.pop(hostname, None)

    # What tasks ask it

    def for_task(self, task: Any, host: Any = None) -> Vars:
        """Return the variables of a task of the current batch."""
        batch, all_hosts = self._rosters
        variables = self.get_vars(self._play, host, task, _hosts=batch, _hosts_all=all_hosts)
        variables.update(self._progress)
        return variables

    def get_vars(
        self, play: Any = None, host: Any = None, task: Any = None, include_hostvars: bool = True, **options: Any
    ) -> Vars:
        if host is not None and self._can_keep_layers() and "stage" not in options:
            if play is None and task is None:
                magic = self._get_magic_variables(None, host, None, include_hostvars)
                return {**self._host_layer(host), **self._set_by_tasks(host), **self._extra_vars, **magic}
            is_for_task = play is self._play and task is not None and include_hostvars
            if is_for_task and (variables := self._from_layers(host, task)):
                return variables
        whole: Vars = super().get_vars(play, host, task, include_hostvars, **options)
        return whole

    def _can_keep_layers(self) -> bool:
        if None not in _plugins_are_builtin:
            found = [*vars_loader.all(class_only=True), *map(vars_loader.get, filter(None, C.VARIABLE_PLUGINS_ENABLED))]
            _plugins_are_builtin[None] = all(plugin is None or plugins.builtin_name(plugin) for plugin in found)
        return bool(self._keeps_layers and _plugins_are_builtin[None])

    def _from_layers(self, host: Any, task: Any) -> Vars | None:
        scope = vars(task).get(_SCOPE)
        if scope is None or scope.version != self._version:
            scope = vars(task)[_SCOPE] = self._scope(task)
        layers = [scope.defaults, self._host_layer(host), scope.play]
        if self._play.vars_files and not self._add_vars_files(layers, task):
            return None
        layers += [scope.roles_and_task, self._set_by_tasks(host), scope.overrides]
        variables = _flatten(layers)
        variables["ansible_facts"] = copy.copy(variables["ansible_facts"])  # Interpreter discovery writes to it.
        variables["vars"] = _AllVariables(layers)
        return variables

    def _set_by_tasks(self, host: Any) -> Vars:
        included, facts = self._vars_cache.get(host.name), self._nonpersistent_fact_cache.get(host.name)
        return {**included, **facts} if included and facts else included or facts or {}

    def set_in_this_run(self, host: str) -> tuple[Vars, Vars]:
        """Return the host's registered results and `set_fact` values, and its facts."""
        return self._nonpersistent_fact_cache.get(host) or {}, self._fact_layers.get(host) or {}

    def of_host(self, name: str) -> Vars:
        """Return what `hostvars` has for a host, before templating."""
        host = self._inventory.get_host(name)
        return self.get_vars(host=host, include_hostvars=False) if host else {}

    def from_inventory(self, host: Any) -> Vars:
        if (layer := self._inventory_layers.get(host.name)) is None:
            layer = self._inventory_layers[host.name] = self._inventory_only.get_vars(host=host)
        return layer

    def _host_layer(self, host: Any) -> Vars:
        name = host.name
        if (layer := self._host_layers.get(name)) is None:
            layer = self.from_inventory(host)
            try:
                facts = self._fact_cache.get(name)
            except KeyError:
                facts = {}
            if facts:
                self._fact_layers[name] = fact_variables({}, facts)
                layer = layer | self._fact_layers[name]
                if not manager._INJECT_FACTS:
                    layer["ansible_local"] = facts.get("ansible_local", {})
            self._host_layers[name] = layer
        return layer

    def _magic(self, task: Any) -> Vars:
        magic: Vars = self._get_magic_variables(self._play, None, task, True, *self._rosters)
        return magic

    def _scope(self, task: Any) -> _Scope:
        public = [role for role in self._play.roles if role.public]
        defaults = [role.get_default_vars() for role in public]
        middle = [role.get_vars(include_params=False, only_exports=True) for role in public]
        overrides = []
        if role := task._role:
            chain = task.get_dep_chain()
            defaults.append(role.get_default_vars(dep_chain=chain))
            middle.append(role.get_vars(chain, include_params=False, only_exports=False))
            overrides.append(role.get_role_params(chain))
        middle.append(task.get_vars())
        overrides += [task.get_include_params(), self._extra_vars]
        layers = [_flatten(defaults), self._play.get_vars(), _flatten(middle), _flatten(overrides)]
        warn_if_reserved(_flatten(layers))
        layers[-1] |= self._magic(task) | {"environment": task.environment}
        return _Scope(self._version, *layers)

    def _add_vars_files(self, layers: list[Vars], task: Any) -> bool:
        """Add the play's `vars_files`. Return False to leave an error, and its message, to ansible-core."""
        try:
            for entry in self._play.get_vars_files():
                for name in entry if isinstance(entry, list) else [entry]:
                    if not is_constant(name):
                        variables = _flatten([*layers, self._extra_vars, self._magic(task)])
                        name = TemplateEngine(self._loader, variables).template(name)
                    if not isinstance(name, str):
                        return False
                    if (documents := self._read_vars_file(name)) is not None:
                        layers += documents
                        break
        except AnsibleError:
            return False
        return True

    def _read_vars_file(self, name: str) -> list[Vars] | None:
        try:
            path = self._loader.path_dwim_relative_stack(self._play.get_search_path(), "vars", name)
            status = os.stat(path)
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns)  # A task may rewrite the file.
            if path not in self._files or self._files[path][0] != stamp:
                data = self._loader.load_from_file(path, unsafe=True, cache="vaulted", trusted_as_template=True)
                self._files[path] = stamp, manager.preprocess_vars(data) or []
                warn_if_reserved(_flatten(self._files[path][1]))
        except (AnsibleFileNotFound, FileNotFoundError):
            return None
        Display().vvv(f"Read `vars_file` {path!r}.")
        return self._files[path][1]


def _flatten(layers: list[Vars]) -> Vars:
    merged: Vars = {}
    for layer in layers:
        merged.update(layer)
    return merged


def install() -> None:
    _transform._type_transform_mapping[_AllVariables] = _AllVariables.build
    _lazy_containers.register_known_types(_AllVariables)

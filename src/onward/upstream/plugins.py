"""Remembers where plugins are, and decides which of them may run in the scheduler's own process."""

import functools
import os
import pkgutil
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

import ansible
from ansible import constants as C
from ansible._internal._templating._jinja_plugins import JinjaPluginIntercept
from ansible.plugins import loader

from onward.upstream import hooks

CORE_FOLDER = os.path.dirname(ansible.__file__) + os.sep

# These neither block, nor set alarms, nor keep state between calls. Every other plugin gets its own process.
IN_PROCESS_ACTIONS = frozenset(
    "add_host assemble assert async_status command copy debug dnf fail fetch gather_facts group_by include_vars "
    "normal package service set_fact set_stats shell template unarchive uri validate_argument_spec".split()
)
IN_PROCESS_LOOKUPS = frozenset(
    "config csvfile dict env file fileglob first_found indexed_items ini inventory_hostnames items list nested "
    "random_choice sequence subelements template together unvault varnames vars".split()
)
IN_PROCESS_FILTER_COLLECTIONS = ("ansible.builtin.", "ansible.posix.", "ansible.utils.", "community.general.")

# Settings that are read for every module call, and that nothing changes during a run.
FIXED_SETTINGS = (
    "DEFAULT_NO_TARGET_SYSLOG",
    "DISPLAY_TRACEBACK",
    "INJECT_FACTS_AS_VARS",
    "INJECT_INVOCATION",
    "PYTHON_MODULE_RLIMIT_NOFILE",
    "TARGET_LOG_INFO",
    "_ANSIBALLZ_COVERAGE_CONFIG",
    "_ANSIBALLZ_DEBUGPY_CONFIG",
    "_ANSIBALLZ_PYDEVD_CONFIG",
)

_ACTIONS = "ansible.plugins.action"  # These have no options, so one module can serve both of their names.

_caches: list[Any] = []
_loaded_ahead: dict[tuple[str, str], Any] = {}
_load_source = loader.PluginLoader._load_module_source


def cache[T: dict[Any, Any]](mapping: T) -> T:
    """Register a cache to be emptied when a role or playbook brings plugins of its own."""
    _caches.append(mapping)
    return mapping


def forget(*mappings: dict[Any, Any]) -> None:
    _caches[:] = [cached for cached in _caches if not any(cached is mapping for mapping in mappings)]


def builtin_name(plugin: Any) -> str | None:
    """Return the name of a plugin that ships with ansible-core, or None for any other."""
    return _builtin_name(plugin._original_path)


@functools.cache
def _builtin_name(path: str | None) -> str | None:
    return os.path.basename(path).removesuffix(".py") if path and path.startswith(CORE_FOLDER) else None


def load_ahead(kind: str, names: list[str]) -> None:
    """Run the code of these built-in plugins now. They stay out of `sys.modules`, where they would hide a user's."""
    package, before = f"ansible.plugins.{kind}", set(sys.modules)
    for name in names:
        if not os.path.exists(path := f"{CORE_FOLDER}plugins/{kind}/{name}.py"):
            continue
        full_name = f"{package}.{name}_{abs(hash(path))}" if kind in ("filter", "test") else f"{package}.{name}"
        if full_name not in before:
            _loaded_ahead[full_name, path] = _load_source(None, python_module_name=full_name, path=path)
    for full_name, _ in _loaded_ahead:
        sys.modules.pop(full_name, None)


def _use_loaded_ahead() -> None:
    def load_module_source(plugin_loader: Any, *, python_module_name: str, path: str) -> Any:
        short_name = python_module_name.replace("ansible_collections.ansible.builtin.plugins.action", _ACTIONS)
        if module := _loaded_ahead.get((short_name, path)):
            sys.modules.setdefault(python_module_name, module)
        return _load_source(plugin_loader, python_module_name=python_module_name, path=path)

    loader.PluginLoader._load_module_source = load_module_source


def _remember_paths(plugin_loader: Any) -> None:
    find = plugin_loader.find_plugin_with_context
    found: dict[tuple[object, ...], Any] = cache({})

    def find_plugin_with_context(
        name: str,
        mod_type: str = "",
        ignore_deprecated: bool = False,
        check_aliases: bool = False,
        collection_list: list[str] | None = None,
    ) -> Any:
        key = (name, mod_type, ignore_deprecated, check_aliases, *(collection_list or ()))
        if (context := found.get(key)) is None:
            context = find(name, mod_type, ignore_deprecated, check_aliases, collection_list)
            # A warning must be given each time, and a missing collection may yet be installed by this run.
            is_final = context.resolved or name.startswith(("ansible.builtin.", "ansible.legacy.")) or "." not in name
            if is_final and not (context.deprecated or context.raw_error_list):
                found[key] = context
        return context

    plugin_loader.find_plugin_with_context = find_plugin_with_context


def _isolate_others(plugin_loader: Any, in_process: frozenset[str]) -> None:
    get = plugin_loader.get_with_context
    classes: dict[str, Any] = cache({})

    def get_with_context(name: str, *args: Any, **kwargs: Any) -> Any:
        collections = kwargs.get("collection_list")
        context = plugin_loader.find_plugin_with_context(name, collection_list=collections) if name else None
        if not (context and (path := context.plugin_resolved_path)):
            return get(name, *args, **kwargs)
        if not (found := classes.get(name)) or found.plugin_load_context is not context:
            found = classes[name] = get(name, class_only=True, collection_list=collections)  # Before the forks.
        if kwargs.get("class_only"):
            return found
        if _builtin_name(path) not in in_process:
            hooks.isolate()
        return get(name, *args, **kwargs)

    plugin_loader.get_with_context = get_with_context


def _isolate_unknown_filters() -> None:
    invoke = JinjaPluginIntercept._invoke_plugin

    def invoke_plugin(instance: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not instance.ansible_name.startswith(IN_PROCESS_FILTER_COLLECTIONS):
            hooks.isolate()
        return invoke(instance, *args, **kwargs)

    JinjaPluginIntercept._invoke_plugin = staticmethod(invoke_plugin)


def _remember_filters(jinja_loader: Any) -> None:
    """ansible-core goes through a collection's files of filters for each name, and again for each template file."""
    get = jinja_loader.get_with_context
    found: dict[str, Any] = cache({})

    def get_with_context(name: str, *args: Any, **kwargs: Any) -> Any:
        if args or kwargs or not (known := found.get(name)):
            known = get(name, *args, **kwargs)
            if not (args or kwargs) and is_final(name, known.object):
                found[name] = known
        return known

    def is_final(name: str, plugin: Any) -> bool:
        """A redirect may warn each time, and a collection's missing filter may yet be installed by this run."""
        collection, _, short_name = name.rpartition(".")
        if collection and not (plugin and plugin.ansible_name == name and collection.count(".") == 1):
            return False
        routing = loader._get_collection_metadata(collection or "ansible.builtin").get("plugin_routing") or {}
        return short_name not in (routing.get(jinja_loader.type) or {})

    jinja_loader.get_with_context = get_with_context


@functools.cache
def _builtin_files(folder: str, prefix: str) -> list[Any]:
    return list(pkgutil.iter_modules([folder], prefix))


def _list_files(path: list[str], prefix: str) -> Iterable[Any]:
    is_builtin = len(path) == 1 and path[0].startswith(CORE_FOLDER)
    return _builtin_files(path[0], prefix) if is_builtin else pkgutil.iter_modules(path, prefix)


def _remember_settings() -> None:
    get: Callable[..., Any] = C.config.get_config_value
    definitions = C.config.get_configuration_definitions()
    variable_names = {name: [entry["name"] for entry in definitions[name].get("vars", ())] for name in FIXED_SETTINGS}
    values: dict[str, Any] = {}

    def get_config_value(config: str, *args: Any, variables: Any = None, **kwargs: Any) -> Any:
        names = variable_names.get(config)
        if names is None or args or kwargs.keys() - {"templar"} or (variables and any(n in variables for n in names)):
            return get(config, *args, variables=variables, **kwargs)
        if config not in values:
            values[config] = get(config)
        return values[config]

    C.config.get_config_value = get_config_value


def _clear_with_loaders() -> None:
    clear = loader.PluginLoader._clear_caches

    def clear_caches(plugin_loader: Any) -> None:
        clear(plugin_loader)
        for mapping in _caches:
            mapping.clear()

    loader.PluginLoader._clear_caches = clear_caches


def install() -> None:
    for plugin_loader in (loader.action_loader, loader.module_loader, loader.lookup_loader):
        _remember_paths(plugin_loader)
    _isolate_others(loader.action_loader, IN_PROCESS_ACTIONS)
    _isolate_others(loader.lookup_loader, IN_PROCESS_LOOKUPS)
    _isolate_unknown_filters()
    _remember_filters(loader.filter_loader)
    _remember_filters(loader.test_loader)
    loader.pkgutil = types.SimpleNamespace(**vars(pkgutil) | {"iter_modules": _list_files})
    _remember_settings()
    _clear_with_loaders()
    _use_loaded_ahead()

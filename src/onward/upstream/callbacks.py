"""Loads Ansible's callback plugins and sends them the run's events."""

import contextvars
import os
from collections.abc import Iterator
from typing import Any

from ansible import constants as C
from ansible._internal._errors._handler import ErrorHandler
from ansible._internal._templating._engine import TemplateEngine
from ansible.errors import AnsibleCallbackError, AnsibleError
from ansible.executor.task_result import CallbackTaskResult
from ansible.plugins.loader import callback_loader
from ansible.utils.display import Display

from onward.timing import clock

display = Display()


class Callbacks:
    def __init__(self, loader: Any, extra_vars: dict[str, Any]) -> None:
        self._templar = TemplateEngine(loader, extra_vars)
        self._on_error = ErrorHandler.from_config("_CALLBACK_DISPATCH_ERROR_BEHAVIOR")
        self._listeners: dict[str, list[tuple[Any, str]]] = {}
        # An event may come from inside a task, whose context would swallow the warnings that callbacks print.
        self._context = contextvars.Context()
        stdout = callback_loader.get(C.DEFAULT_STDOUT_CALLBACK) if C.DEFAULT_STDOUT_CALLBACK else None
        if stdout is None:
            raise AnsibleError(f"Could not load {C.DEFAULT_STDOUT_CALLBACK!r} callback plugin.")
        self._plugins = [self._configured(stdout)]
        # Any other may be writing JSON or the like, which a line of ours would spoil.
        self.prints_for_people = any(base.__module__.endswith("callback.default") for base in type(stdout).__mro__)
        for name, plugin_class in _others(stdout):
            try:
                self._plugins.append(self._configured(plugin_class()))
            except Exception as error:
                display.error_as_warning(f"Failed to load callback plugin {name!r}.", exception=error)

    def _configured(self, plugin: Any) -> Any:
        plugin._init_callback_methods()
        names = C.config.get_plugin_vars(plugin.plugin_type, plugin._load_name)
        given = self._templar.available_variables
        plugin.set_options(var_options=self._templar.template({name: given[name] for name in names if name in given}))
        return plugin

    def set_play_context(self, play_context: Any) -> None:
        for plugin in self._plugins:
            plugin.set_play_context(play_context)

    def send(self, event: str, *args: Any, **kwargs: Any) -> None:
        for plugin, method in self._listeners_of(event):
            self._context.run(self._call, plugin, method, event, args, kwargs)

    def send_task(self, event: str, task: Any, *args: Any, **kwargs: Any) -> None:
        """Send an event about a task. Those that Ansible adds by itself go only to plugins that ask for them."""
        if event.endswith("task_start") and not task.implicit:
            place = task.get_path()
            clock.switch((place, task.name), f"{task.get_name()} ({os.path.basename(place)})")
        for plugin, method in self._listeners_of(event):
            if plugin.wants_implicit_tasks or not task.implicit:
                self._context.run(self._call, plugin, method, event, (task, *args), kwargs)

    def send_result(self, event: str, host: Any, task: Any, result: Any, **kwargs: Any) -> None:
        for plugin, method in self._listeners_of(event):
            plugin._current_task_result = view = CallbackTaskResult(host, task, result)  # Plugins edit what they get.
            self._context.run(self._call, plugin, method, event, (view,), kwargs)
            plugin._current_task_result = None

    def _listeners_of(self, event: str) -> list[tuple[Any, str]]:
        if event not in self._listeners:
            self._listeners[event] = [
                (plugin, method)
                for plugin in self._plugins
                for method in (event, "v2_on_any")
                if method in plugin._implemented_callback_methods
            ]
        return self._listeners[event]

    def _call(self, plugin: Any, method: str, event: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if plugin.disabled:
            return
        try:
            getattr(plugin, method)(*args, **kwargs)
        except AssertionError:
            raise
        except Exception as error:
            with self._on_error.handle(AnsibleCallbackError):
                message = f"Callback dispatch {event!r} failed for plugin {plugin._load_name!r}."
                raise AnsibleCallbackError(message) from error


class NoCallbacks(Callbacks):
    """For contacting hosts outside a run, of which no plugin should hear."""

    def __init__(self) -> None:
        self._plugins, self._listeners, self.prints_for_people = [], {}, False


def _others(stdout: Any) -> Iterator[tuple[str, Any]]:
    """Yield the enabled plugins beside the one that owns standard output."""
    found = {plugin.ansible_name: plugin for plugin in callback_loader.all(class_only=True)}
    for name in C.CALLBACKS_ENABLED:
        if plugin := callback_loader.get(name, class_only=True):
            found.setdefault(plugin.ansible_name, plugin)
        else:
            display.warning(f"Skipping callback plugin '{name}', unable to load")
    found.pop(stdout.ansible_name, None)
    for plugin in found.values():
        name = (plugin._redirected_names or [os.path.splitext(os.path.basename(plugin._original_path))[0]])[0]
        is_optional = getattr(plugin, "CALLBACK_NEEDS_ENABLED", getattr(plugin, "CALLBACK_NEEDS_WHITELIST", False))
        if getattr(plugin, "CALLBACK_TYPE", "") == "stdout":
            display.vv(f"Skipping callback '{name}', as we already have a stdout callback.")
        elif not is_optional or name in C.CALLBACKS_ENABLED:
            yield name, plugin

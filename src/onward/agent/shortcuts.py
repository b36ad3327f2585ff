"""Takes needless waiting out of `module_utils`, without changing what any module does."""

from __future__ import annotations

import functools
import runpy
import subprocess
import sys
import time
import types
from collections.abc import Callable
from typing import Any

from . import commands

UTILS = "ansible.module_utils."
MOUNT_POLL_SECONDS = 0.0005


def _standing_in_for(module: types.ModuleType, **replaced: object) -> types.SimpleNamespace:
    return types.SimpleNamespace(**{**vars(module), **replaced})


def _popen(*args: Any, **options: Any) -> Any:
    """`run_command` always passes a function to set the umask, which rules out the cheap vfork."""
    prepare = options.get("preexec_fn")
    if prepare and prepare.__code__.co_freevars == ("umask",) and not prepare.__closure__[0].cell_contents:
        del options["preexec_fn"]
    return subprocess.Popen(*args, **options)


def _start_programs_cheaply(basic: types.ModuleType) -> None:
    vars(basic)["subprocess"] = _standing_in_for(subprocess, Popen=_popen)
    run_command = basic.AnsibleModule.run_command

    @functools.wraps(run_command)
    def run_unless_known(module: Any, args: Any, *more: Any, **options: Any) -> Any:
        def run(command: object) -> Any:
            return run_command(module, command, *more, **options)

        return commands.answer(module, args, run) or run(args)

    basic.AnsibleModule.run_command = run_unless_known


def _poll_mounts_quickly(hardware: types.ModuleType) -> None:
    vars(hardware)["time"] = _standing_in_for(time, sleep=lambda seconds: time.sleep(min(seconds, MOUNT_POLL_SECONDS)))


def _find_module_code_once(loader: types.ModuleType) -> None:
    """A bundle never changes, and a worker that runs a module from another bundle than the core runs no second."""
    vars(runpy)["_get_module_details"] = functools.cache(vars(runpy)["_get_module_details"])


_waiting: dict[str, Callable[[types.ModuleType], None]] = {
    UTILS + "basic": _start_programs_cheaply,
    UTILS + "facts.hardware.linux": _poll_mounts_quickly,
    UTILS + "_internal._ansiballz._loader": _find_module_code_once,
}


def apply() -> None:
    """Patch those of the libraries that have been imported by now."""
    for name in [name for name in _waiting if name in sys.modules]:
        _waiting.pop(name)(sys.modules[name])

"""Takes needless waiting out of `module_utils`, without changing what any module does."""

from __future__ import annotations

import functools
import runpy
import select
import selectors
import subprocess
import sys
import time
import types
from collections.abc import Callable
from typing import Any

from . import commands

UTILS = "ansible.module_utils."
MOUNT_POLL_SECONDS = 0.0005
LARGE_OUTPUT = 1024 * 1024


def _standing_in_for(module: types.ModuleType, **replaced: object) -> types.SimpleNamespace:
    return types.SimpleNamespace(**{**vars(module), **replaced})


class _GrowingReads:
    """`run_command` copies all output so far for each small piece that it reads, which is slow for a large one."""

    def __init__(self, pipe: Any) -> None:
        self._pipe, self._total = pipe, 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._pipe, name)

    def read(self, size: int = -1) -> bytes | None:
        data: bytes | None = self._pipe.read(size)
        if data and self._total > LARGE_OUTPUT:
            more = bytearray(data)
            while len(more) < self._total and select.select([self._pipe], [], [], 0.01)[0]:
                if not (piece := self._pipe.read(LARGE_OUTPUT)):
                    break
                more += piece
            data = bytes(more)
        self._total += len(data or b"")
        return data


class _Selector(getattr(selectors, "PollSelector", selectors.SelectSelector)):  # type: ignore[misc]
    def select(self, timeout: float | None = None) -> Any:
        """If a program ends at the wrong moment, `run_command` waits a whole second on no pipe at all."""
        return super().select(timeout) if self.get_map() else []


def _popen(*args: Any, **options: Any) -> Any:
    """`run_command` always passes a function to set the umask, which rules out the cheap vfork."""
    prepare = options.get("preexec_fn")
    if not (prepare and prepare.__code__.co_freevars == ("umask",)):
        return subprocess.Popen(*args, **options)
    if not prepare.__closure__[0].cell_contents:
        del options["preexec_fn"]
    process: Any = subprocess.Popen(*args, **options)
    process.stdout = _GrowingReads(process.stdout)
    return process


def _start_programs_cheaply(basic: types.ModuleType) -> None:
    vars(basic)["subprocess"] = _standing_in_for(subprocess, Popen=_popen)
    vars(basic)["selectors"] = _standing_in_for(selectors, PollSelector=_Selector)
    run_command = basic.AnsibleModule.run_command

    @functools.wraps(run_command)
    def run_unless_known(module: Any, args: Any, *more: Any, **options: Any) -> Any:
        def run(command: object) -> Any:
            return run_command(module, command, *more, **options)

        return commands.answer(module, args, run) or run(args)

    basic.AnsibleModule.run_command = run_unless_known


def _poll_mounts_quickly(hardware: types.ModuleType) -> None:
    vars(hardware)["time"] = _standing_in_for(time, sleep=lambda seconds: time.sleep(min(seconds, MOUNT_POLL_SECONDS)))
    get_mount_facts = hardware.LinuxHardware.get_mount_facts

    def in_mounted_order(collector: Any) -> Any:
        """They come in the order in which a poll finds them done, which slow polling mostly hides."""
        facts, entries = get_mount_facts(collector), reversed(list(enumerate(collector._mtab_entries())))
        places = {collector._replace_octal_escapes(entry[1]): index for index, entry in entries}
        facts["mounts"].sort(key=lambda each: places.get(each["mount"], 0) if isinstance(each, dict) else 0)
        return facts

    hardware.LinuxHardware.get_mount_facts = in_mounted_order


def _list_only_installed_packages(packages: types.ModuleType) -> None:
    """`package_facts` builds an object for each of the 60,000 packages that apt knows, to see if it is installed."""
    is_available = packages.RespawningLibMgr.is_available

    def prepare(manager: Any, *args: Any, **options: Any) -> Any:
        if manager.LIB == "apt" and commands.running["module"] == "ansible.modules.package_facts":
            manager.list_installed = lambda: sorted(
                each.get_fullname(pretty=True) for each in manager.pkg_cache._cache.packages if each.current_ver
            )
        return is_available(manager, *args, **options)

    packages.RespawningLibMgr.is_available = prepare


def _find_module_code_once(loader: types.ModuleType) -> None:
    """A bundle never changes, and a worker that runs a module from another bundle than the core runs no second."""
    vars(runpy)["_get_module_details"] = functools.cache(vars(runpy)["_get_module_details"])


_waiting: dict[str, Callable[[types.ModuleType], None]] = {
    UTILS + "basic": _start_programs_cheaply,
    UTILS + "facts.hardware.linux": _poll_mounts_quickly,
    UTILS + "facts.packages": _list_only_installed_packages,
    UTILS + "_internal._ansiballz._loader": _find_module_code_once,
}


def apply() -> None:
    """Patch those of the libraries that have been imported by now."""
    for name in [name for name in _waiting if name in sys.modules]:
        _waiting.pop(name)(sys.modules[name])

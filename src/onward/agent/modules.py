"""Runs one Ansible module in this process, as the AnsiballZ wrapper would in a new interpreter."""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import os
import resource
import runpy
import sys
import tempfile
import threading
import traceback

from . import commands, shortcuts
from .wire import Header

LOADER = "ansible.module_utils._internal._ansiballz._loader"
ASYNC_LIBRARIES = ["multiprocessing.connection", "syslog"]


def preload(names: list[str]) -> None:
    """Import what a module will need, so that every later fork has it. The module itself reports a failure."""
    for name in (LOADER, *names):
        if name not in sys.modules:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    shortcuts.apply()


def run(request: Header, parameters: bytes) -> int:
    """Run the module to its end, exit handlers included, and return its exit status."""
    _limit_open_files(request["rlimit_nofile"])
    tempfile.tempdir = None  # The task's environment may name another one.
    commands.running = request
    status = 0
    try:
        call = {"json_params": parameters, "module_fqn": request["module"], "modlib_path": request["path"]}
        if "async_seconds" in request:
            _start_job(request, call | request["loader"])
        else:
            if request["bundle"] != request["core"]:
                _add_bundle(request["path"], request["overrides_core"])
            importlib.import_module(LOADER).run_module(**call, **request["loader"])
    except SystemExit as stop:
        status = _exit_status(stop.code)
    except BaseException:
        traceback.print_exc()
        status = 1
    if not request["reusable"]:
        for thread in threading.enumerate():
            if thread is not threading.current_thread() and not thread.daemon:
                thread.join()
        gc.collect()  # Flushes the files that the module left open.
    atexit._run_exitfuncs()
    return status


def _start_job(request: Header, call: dict[str, object]) -> None:
    """Run Ansible's async wrapper. It starts the module in a new interpreter, and then removes the script's folder."""
    script = f"{request['folder']}/AnsiballZ_{request['module'].rpartition('.')[2]}.py"
    with open(script, "w", encoding="ascii") as file:
        file.write(f"import sys\nsys.path[0] = {request['path']!a}\nimport {LOADER} as loader\n")
        file.write(f"loader.run_module(**{call!a})\n")
    job, seconds = f"j{int.from_bytes(os.urandom(5), 'big') % 10**12}", str(request["async_seconds"])
    sys.argv[1:] = [job, seconds, "false", script, sys.executable, script]
    runpy.run_module("ansible.modules.async_wrapper", run_name="__main__")


def forget_last_run() -> None:
    """Reset what `module_utils` remembers of a module, so that the next one starts as in a new interpreter."""
    utils = "ansible.module_utils."
    vars(sys.modules[utils + "basic"]).update(_ANSIBLE_ARGS=None, _ANSIBLE_PROFILE=None, _PARSED_MODULE_ARGS=None)
    vars(sys.modules[utils + "_internal._traceback"]).update(_module_tracebacks_enabled_events=None)
    sys.modules[utils + "common.warnings"]._global_warnings.clear()
    sys.modules[utils + "common.warnings"]._global_deprecations.clear()
    if platform := sys.modules.get("platform"):
        vars(platform)["_uname_cache"] = None  # A task may rename the host.
    if secrets := sys.modules.get(utils + "_internal._secrets"):
        secrets._secret_masker.__init__()


def _exit_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 0xFF
    print(code, file=sys.stderr)
    return 1


def _limit_open_files(limit: int) -> None:
    if limit:
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(limit, hard), hard))


def _add_bundle(path: str, overrides_core: bool) -> None:
    sys.path.insert(0, path)
    if overrides_core:
        for name in [name for name in sys.modules if name.partition(".")[0] == "ansible"]:
            del sys.modules[name]
    else:
        for package in ("ansible", "ansible.module_utils"):
            sys.modules[package].__path__.append(os.path.join(path, *package.split(".")))
        # A deprecation names its module by where the file lies in the one package that Ansible would have sent.
        deprecator = vars(sys.modules["ansible.module_utils._internal._deprecator"])
        name_of, core = deprecator["_path_as_core_plugininfo"], f"{deprecator['_ANSIBLE_MODULE_BASE_PATH']}/"
        deprecator["_path_as_core_plugininfo"] = lambda file: name_of(file.replace(f"{path}/ansible/", core))

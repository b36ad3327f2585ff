"""Loads ansible-core, applies Onward's patches, and runs its command line with our engine behind it."""

import functools
import importlib
import os
import sys
import sysconfig
import types
from collections.abc import Callable, Sequence
from typing import Any

from ansible.release import __version__

from onward.agent import scratch
from onward.upstream import ini_files
from onward.upstream.quick import parsed

SUPPORTED = ("2.21.", "2.22.")
PATCHES = """
    quick.parsed plugins quick.templating variables modules quick.copying quick.shortcuts quick.values quick.attributes
    reading quick.loading limits secrets ini_files
"""

if not __version__.startswith(SUPPORTED):
    sys.exit(f"ERROR: Onward needs ansible-core 2.21 or 2.22, and this environment has {__version__}.")

_SSH_AGENT = "ansible._internal._ssh._ssh_agent"
_EXECUTOR = "ansible.executor.playbook_executor"


def _put_off_ssh_agent_client() -> None:
    """It loads much of `cryptography`, and only the `ssh_agent` setting needs it."""

    @functools.cache
    def real() -> Any:
        del sys.modules[_SSH_AGENT]
        return importlib.import_module(_SSH_AGENT)

    def attribute(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(real(), name)

    stand_in = sys.modules.setdefault(_SSH_AGENT, types.ModuleType(_SSH_AGENT))
    if not stand_in.__spec__:
        vars(stand_in).update(__getattr__=attribute, SshAgentClient=lambda *args: real().SshAgentClient(*args))


def _read_configuration() -> None:
    """Refuse a bad one with ansible-core's message and exit code, but without its traceback."""
    from ansible.errors import AnsibleError, ExitCode

    try:
        importlib.import_module("ansible.constants")
    except AnsibleError as error:
        print(f"ERROR: {error}", file=sys.stderr)
        stop = SystemExit(str(error))  # A workflow job shows the text.
        stop.code = ExitCode.INVALID_CLI_OPTION
        raise stop from None


def _import_command_line() -> Any:
    """Import `ansible-playbook`'s argument handling without the executor, strategies and workers behind it."""
    import ansible.cli  # noqa: F401  # It checks the locale, so it must come first.

    stand_in = types.ModuleType(_EXECUTOR)
    stand_in.PlaybookExecutor = None  # type: ignore[attr-defined]
    is_ours = sys.modules.setdefault(_EXECUTOR, stand_in) is stand_in
    try:
        import ansible.cli.playbook as command_line
    finally:
        if is_ours:
            del sys.modules[_EXECUTOR]
    return command_line


parsed.install_for_settings()
ini_files.install_for_settings()
_put_off_ssh_agent_client()
_read_configuration()
_command_line = _import_command_line()

from ansible import constants as C  # noqa: E402

for _name in PATCHES.split():
    importlib.import_module(f"onward.upstream.{_name}").install()


@functools.cache
def ansible_parser() -> Any:
    command_line = object.__new__(_command_line.PlaybookCLI)
    command_line.init_parser()
    command_line.parser.prog = "onward playbook"
    return command_line.parser


def run_command_line(arguments: Sequence[str], executor: Callable[..., Any], options: Callable[[Any], None]) -> int:
    """Parse the arguments, load the inventory, call `executor(...).run()` and return the exit code.

    `options` adds Onward's own flags to the parser.
    """

    class CommandLine(_command_line.PlaybookCLI):  # type: ignore[name-defined]
        def init_parser(self) -> None:
            self.parser = ansible_parser()
            ansible_parser.cache_clear()  # This run adds to it.
            options(self.parser)

    _command_line.PlaybookExecutor = executor
    # The ssh plugin looks for its password helper, the `ansible` program, beside this path.
    sys.argv = [os.path.join(sysconfig.get_path("scripts"), "ansible-playbook"), *arguments]
    # A run may be one of many forks of one process, so it has a folder of its own for temporary files.
    shared = C.DEFAULT_LOCAL_TMP
    os.makedirs(parent := os.path.dirname(shared), 0o700, exist_ok=True)
    scratch.sweep(parent)
    C.DEFAULT_LOCAL_TMP = (own := scratch.Scratch(parent, "ansible-local-")).path
    try:
        CommandLine.cli_executor(sys.argv)
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
            return 1
        return int(stop.code or 0)
    finally:
        own.remove()
        C.DEFAULT_LOCAL_TMP = shared
    return 0

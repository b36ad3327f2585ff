"""Prepares ansible-core in the keeper, and fits it to the caller in each fork."""

import atexit
import contextlib
import glob
import importlib
import logging
import os
import re
import shutil
import sys
import sysconfig
import types
import uuid

from ansible import constants as C
from ansible.module_utils.common.json import Direction, get_module_decoder, get_module_encoder
from ansible.utils import color, display, path
from ansible.utils import vars as identifiers

from onward.transport import bootstrap
from onward.upstream import bundles, plugins, startup
from onward.upstream.api import Result
from onward.upstream.quick import parsed

PLUGINS = {
    "action": " ".join(plugins.IN_PROCESS_ACTIONS),
    "become": "sudo",
    "cache": "memory",
    "callback": "default junit minimal oneline tree",
    "connection": "local ssh",
    "doc_fragments": "connection_pipelining default_callback result_format_callback shell_common vars_plugin_staging",
    "filter": "core encryption mathstuff urls urlsplit",
    "inventory": "auto host_list ini script toml yaml",
    "lookup": " ".join(plugins.IN_PROCESS_LOOKUPS),
    "shell": "sh",
    "test": "core files mathstuff uri",
    "vars": "host_group_vars",
}
LIBRARIES = "encodings.idna"
PROMPTING_FLAG = re.compile(r"-[a-zA-Z]*[kKJ].*|--ask.*|--ste.*|(.*[@=])?prompt")


def let_go() -> None:
    """Drop what importing ansible-core took from the caller: its configuration file, log and temporary folder."""
    atexit.unregister(path.cleanup_tmp_file)
    shutil.rmtree(C.DEFAULT_LOCAL_TMP, ignore_errors=True)
    C.config._parsers.clear()  # It reads the file again when it next needs it.
    for handler in logging.root.handlers:
        handler.close()  # So does this.


def warm() -> None:
    """Load what most runs need. All of it ships with ansible-core or Onward."""
    for kind, names in PLUGINS.items():
        plugins.load_ahead(kind, names.split())
    for is_module in (False, True):
        Result.get_result_key_to_resolved_field_mapping(source_is_module=is_module)
        get_module_encoder("legacy", Direction.CONTROLLER_TO_MODULE)
        get_module_decoder("legacy", Direction.MODULE_TO_CONTROLLER)
    for library in LIBRARIES.split():
        importlib.import_module(library)
    startup.ansible_parser()
    sysconfig.get_paths()
    bundles.read_ahead()
    bootstrap.sources()
    parsed.read_ahead()


def take_over(is_foreground: bool) -> None:
    """The process has the caller's streams and environment now."""
    screen = display.Display()
    screen._set_column_width()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="_replacing_warning_handler")  # type: ignore[union-attr]
    if sys.stdout.isatty():
        importlib.reload(color)
    identifiers.random_int = uuid.uuid4().hex[:8]
    # The terminal is not this process's own, so only the caller can tell whether `pause` may read from it.
    display.os = types.SimpleNamespace(**vars(os))
    display.os.tcgetpgrp = lambda fd: os.getpgrp() if is_foreground else -1


def may_prompt(arguments: list[str], has_terminal: bool) -> bool:
    """Return whether the run, or a script that it calls for passwords or hosts, may want the terminal itself."""
    asks = (C.DEFAULT_ASK_PASS, C.DEFAULT_BECOME_ASK_PASS, C.DEFAULT_ASK_VAULT_PASS, C.ENABLE_TASK_DEBUGGER)
    words = [*arguments, *C.DEFAULT_VAULT_IDENTITY_LIST]
    if any(asks) or any(map(PROMPTING_FLAG.fullmatch, words)) or not all(map(os.get_blocking, (0, 1, 2))):
        return True
    words += [C.DEFAULT_VAULT_PASSWORD_FILE, C.BECOME_PASSWORD_FILE, C.CONNECTION_PASSWORD_FILE, *C.DEFAULT_HOST_LIST]
    named = {os.path.expanduser(re.sub(r"^(-i|--[\w-]+=)?([^/]*@)?", "", word)) for word in words if word}
    named |= {file for folder in named if has_terminal and folder for file in glob.glob(f"{glob.escape(folder)}/*")}
    if has_terminal and not C.config.get_config_value("WORKER_SESSION_ISOLATION"):
        return True  # ssh and sudo may then ask, too.
    return any(_asks(file, has_terminal) for file in named if os.path.isfile(file))


def _asks(file: str, has_terminal: bool) -> bool:
    with contextlib.suppress(OSError), open(file, "rb") as content:
        text = content.read(1024 * 1024)
        is_script = os.access(file, os.X_OK) and text.startswith((b"#!", b"\x7fELF"))
        return b"vars_prompt" in text or (has_terminal and is_script)
    return False

"""Fits an imported ansible-core to another copy of the project, beside the first and with the same ansible.cfg.

Only the paths among its settings can differ there, and importing it again would take half a second.
"""

import multiprocessing.process
import os
import sys
from pathlib import Path

from ansible import constants as C
from ansible.config.manager import find_ini_config_file

# Whatever keeps one of these keeps the very list. Of the single paths, nothing keeps those below.
LISTS = ("pathspec", "pathlist")
READ_AFRESH = ("DEFAULT_VAULT_PASSWORD_FILE", "RETRY_FILES_SAVE_PATH", "CONFIG_FILE")


def _paths() -> tuple[list[str], list[str]]:
    """Return the names of the path settings that can follow a move, and of those that the import has put to use."""
    kinds = {name: each.get("type") or "" for name, each in C.config.get_configuration_definitions().items()}
    following = [name for name, kind in kinds.items() if kind in LISTS or name in READ_AFRESH]
    return following, [name for name, kind in kinds.items() if "path" in kind and name not in following]


_FOLLOWING, _IN_USE = _paths()
_CONFIGURED = [name for name in _FOLLOWING if C.config.get_config_value_and_origin(name)[1] != "default"]


def can_leave(*folders: Path) -> bool:
    """Return False if the import has tied this process to one of the folders, as a relative `log_path` does."""
    in_use = [Path(path) for path in (*sys.path, *(vars(C)[name] for name in _IN_USE)) if path]
    places = [*folders, *(folder.resolve() for folder in folders)]
    return not C.config.WARNINGS and not any(path.is_relative_to(place) for path in in_use for place in places)


def settle() -> None:
    """The process has the other copy's working folder and ANSIBLE_CONFIG now."""
    multiprocessing.process.ORIGINAL_DIR = os.getcwd()  # type: ignore[attr-defined]
    C.config._config_file = find_ini_config_file()
    for name in _CONFIGURED:
        value = C.config.get_config_value(name)
        if isinstance(value, list):
            vars(C)[name][:] = value
        else:
            vars(C)[name] = value

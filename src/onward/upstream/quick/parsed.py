"""Keeps what ansible-core parses at every start: its settings, its plugins' options and the routing tables.

An entry is named by its text's hash, so it cannot go out of date. No playbook or variable is ever kept here.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import types
from collections.abc import Callable
from typing import Any

from ansible.release import __version__

from onward.home import cache_folder

_ready: dict[str, Any] = {}


def _folder() -> str | None:
    return cache_folder(f"parsed-{__version__}-{sys.implementation.cache_tag}")


def read_ahead() -> None:
    """For the keeper. Each fork then finds its own copy in memory."""
    if folder := _folder():
        for name in set(os.listdir(folder)) - _ready.keys():
            with contextlib.suppress(Exception):
                _ready[name] = _read(folder, name)


def _read(folder: str, name: str) -> Any:
    with open(f"{folder}/{name}", "rb") as file:
        return pickle.load(file)


def remembered(parse: Callable[[], Any], *source: object) -> Any:
    name = hashlib.sha256(ascii(source).encode()).hexdigest()[:32]
    if name in _ready:
        return _ready.pop(name)  # The caller may change it.
    if not (folder := _folder()):
        return parse()
    with contextlib.suppress(Exception):
        return _read(folder, name)
    value = parse()
    with contextlib.suppress(OSError):
        with open(unready := f"{folder}/{name}.{os.getpid()}", "wb") as file:
            pickle.dump(value, file)
        os.rename(unready, f"{folder}/{name}")
    return value


def install_for_settings() -> None:
    """This must come before `ansible.constants` is imported."""
    from ansible.config import manager

    load = manager.yaml_load
    manager.yaml_load = lambda file: remembered(lambda: load(text), hashlib.sha256(text := file.read()).digest())


def install() -> None:
    from ansible._internal._datatag._tags import Origin
    from ansible.plugins import loader
    from ansible.utils import plugin_docs
    from ansible.utils.collection_loader import _collection_finder

    from onward.upstream.plugins import CORE_FOLDER

    parse_routing = _collection_finder._meta_yml_to_dict
    _collection_finder._meta_yml_to_dict = lambda text, name: remembered(
        lambda: parse_routing(text, name), hashlib.sha256(text).digest()
    )
    yaml = loader.yaml

    def load_documentation(text: Any, **how: Any) -> Any:
        origin = Origin.get_tag(text)
        if isinstance(text, str) and origin and origin.path and origin.path.startswith(CORE_FOLDER):
            return remembered(lambda: yaml.load(text, **how), origin.path, str(text))
        return yaml.load(text, **how)

    loader.yaml = plugin_docs.yaml = types.SimpleNamespace(**vars(yaml) | {"load": load_documentation})

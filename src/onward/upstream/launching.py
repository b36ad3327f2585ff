"""What a launch changes in ansible-core's inventory and loaders, and reads back from its data."""

import json
from collections.abc import Callable
from typing import Any

from ansible import context
from ansible.module_utils._internal._json._profiles import _fallback_to_str
from ansible.plugins.loader import module_loader
from ansible.utils.vars import transform_to_native_types


def add_module_paths() -> None:
    for path in filter(None, context.CLIARGS.get("module_path") or ()):
        module_loader.add_directory(path)


def keep_hosts(inventory: Any, choose: Callable[[list[str]], list[str]]) -> None:
    """Let plays match only the chosen hosts of those there are now. Variables still know the others."""
    dropped = set(inventory.hosts) - set(choose(list(inventory.hosts)))
    get_hosts = inventory.get_hosts
    inventory.get_hosts = lambda *args, **kwargs: [
        host for host in get_hosts(*args, **kwargs) if host.name not in dropped
    ]


def as_json(data: dict[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = json.loads(
        json.dumps(transform_to_native_types(data, redact=False), cls=_fallback_to_str.Encoder)
    )
    return plain

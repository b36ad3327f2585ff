"""Lets `ansible.cfg` and INI inventories start with a byte-order mark, as Windows editors save them.

ansible-core takes one only in YAML. It refuses such a configuration, and finds no hosts in such an inventory.
"""

import configparser
import types
from typing import Any

MARK = "\ufeff"


class _Parser(configparser.ConfigParser):
    def read_string(self, string: str, source: str = "<string>") -> None:
        super().read_string(string.removeprefix(MARK), source)


def install_for_settings() -> None:
    """This must come before `ansible.constants` is imported."""
    from ansible.config import manager

    manager.configparser = types.SimpleNamespace(**vars(configparser) | {"ConfigParser": _Parser})


def install() -> None:
    from ansible.plugins.inventory.ini import InventoryModule

    parse = InventoryModule._parse

    def parse_without_mark(plugin: Any, lines: list[str]) -> None:
        parse(plugin, [line.removeprefix(MARK) for line in lines])  # Files that were joined have one each.

    InventoryModule._parse = parse_without_mark

"""Refuses files that would take ansible-core minutes or gigabytes to read, or crash its YAML parser."""

import math
import os
import re
from typing import Any

from ansible._internal._yaml._errors import AnsibleConstructorError
from ansible._internal._yaml._loader import _YamlParser
from ansible.errors import AnsibleError, AnsibleParserError
from ansible.parsing.dataloader import DataLoader
from ansible.plugins import inventory
from yaml import MappingNode, ScalarNode

MAX_PARSED_BYTES = 64 << 20
MAX_TEXT_BYTES = 256 << 20
MAX_NESTING = 100
MAX_PARENTS = 600  # An include counts twice. ansible-playbook crashes at about 500.
MAX_ALIASED = 5_000_000
CHARACTERS_IN_A_VALUE = 64
MAX_HOSTS_IN_RANGE = 1_000_000

_NUMERIC_RANGE = re.compile(r"\[(\d{0,30}):(\d{1,30})(?::(\d{1,30}))?\]")


def _refuse(node: Any, problem: str) -> Exception:
    refusal: Exception = AnsibleConstructorError(problem=problem, problem_mark=node.start_mark)
    return refusal


def _too_deep(node: Any) -> Exception:
    return _refuse(node, f"Lists and mappings are nested deeper than the limit of {MAX_NESTING} levels.")


def _check_aliases(root: Any) -> None:
    """An alias is the very node that it names, so each node is measured once."""
    measured: dict[int, tuple[int, float]] = {}
    aliased = 0

    def measure(node: Any, parent: Any) -> tuple[int, float]:
        """Return how many values the node stands for, and how deep they go."""
        nonlocal aliased
        if known := measured.get(id(node)):
            if (aliased := aliased + known[0]) > MAX_ALIASED:
                raise _refuse(parent, f"Aliases stand for more than the limit of {MAX_ALIASED:,} values.")
            return known
        if type(node) is ScalarNode:
            size, depth = 1 + len(node.value) // CHARACTERS_IN_A_VALUE, 0.0
        else:
            measured[id(node)] = 1, math.inf  # For an alias inside what it names.
            children = [each for pair in node.value for each in pair] if type(node) is MappingNode else node.value
            parts = [measure(child, node) for child in children]
            size, depth = 1 + sum(part[0] for part in parts), 1 + max((part[1] for part in parts), default=0)
        if depth > MAX_NESTING:
            raise _too_deep(node)
        measured[id(node)] = size, depth
        return size, depth

    measure(root, root)


def _limit_yaml() -> None:
    """The parser tells the resolver of each level that it enters and leaves. Ansible's has no use for that."""
    start, compose = _YamlParser.__init__, _YamlParser.get_single_node

    def __init__(parser: Any, stream: Any) -> None:
        start(parser, stream)
        parser.depth, parser.may_have_aliases = 0, not isinstance(stream, str) or ("*" in stream and "&" in stream)

    def descend_resolver(parser: Any, parent: Any, index: Any) -> None:
        if parser.depth > MAX_NESTING:
            raise _too_deep(parent)
        parser.depth += 1

    def ascend_resolver(parser: Any) -> None:
        parser.depth -= 1

    def get_single_node(parser: Any) -> Any:
        if (root := compose(parser)) and parser.may_have_aliases:
            _check_aliases(root)
        return root

    for method in (__init__, descend_resolver, ascend_resolver, get_single_node):
        setattr(_YamlParser, method.__name__, method)


def _limit_size(method: str, limit: int) -> None:
    read = getattr(DataLoader, method)

    def read_within_limit(loader: Any, file_name: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            size = os.stat(path := loader.path_dwim(file_name)).st_size
        except (OSError, TypeError, ValueError):
            size = 0  # ansible-core says what is wrong.
        if size > limit:
            raise AnsibleParserError(f"The file {path!r} has {size:,} bytes, over the limit of {limit >> 20} MiB.")
        return read(loader, file_name, *args, **kwargs)

    setattr(DataLoader, method, read_within_limit)


def _limit_host_ranges() -> None:
    expand = inventory.expand_hostname_range

    def expand_within_limit(line: Any = None) -> Any:
        ranges = _NUMERIC_RANGE.findall(line or "")
        count = math.prod((int(end) - int(first or 0)) // (int(step or 1) or 1) + 1 for first, end, step in ranges)
        if count > MAX_HOSTS_IN_RANGE:
            raise AnsibleParserError(f"{line} names {count:,} hosts, over the limit of {MAX_HOSTS_IN_RANGE:,}.")
        return expand(line)

    inventory.expand_hostname_range = expand_within_limit


def check_nesting_of(include: Any) -> None:
    """ansible-core follows a task's parents by recursion, for which Python has about 1,000 frames."""
    holder, depth = include, 0
    while holder := holder._parent:
        depth += 1
    if depth > MAX_PARENTS:
        message = f"Includes and blocks are nested deeper than the limit of {MAX_PARENTS} levels."
        raise AnsibleError(message, help_text="Does this file include itself without end?", obj=include.get_ds())


def install() -> None:
    _limit_yaml()
    _limit_size("load_from_file", MAX_PARSED_BYTES)
    _limit_size("_get_file_contents", MAX_TEXT_BYTES)
    _limit_host_ranges()

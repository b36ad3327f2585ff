"""Holds a document to the limits before anything is built, since building recurses and reading expands aliases."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import yaml

from onward.workflow import limits
from onward.workflow.problems import Unreadable

MAY_HOLD_YAML = frozenset({"extra_vars", "extra_data", "default"})


class Extent(NamedTuple):
    """What a value amounts to once its aliases are expanded."""

    values: int
    characters: int
    height: int = 0
    text: str = ""


class _TooMuch(Unreadable):
    pass


def measure(events: Iterable[Any], *, is_embedded: bool = False) -> Extent:
    """The counts run on through the document, so a collection's extent is what they rose by while it was open."""
    anchors: dict[str | None, Extent] = {}
    opened: list[tuple[str | None, int, int, int]] = []
    values = characters = deepest = 0
    text = ""
    for event in events:
        kind, key, text = type(event), text, ""
        if kind is yaml.ScalarEvent:
            text = event.value
            values, characters = values + 1, characters + len(text)
            if event.anchor:
                anchors[event.anchor] = Extent(1, len(text), 0, text)
        elif kind is yaml.AliasEvent:
            if (target := anchors.get(event.anchor)) is None:
                raise Unreadable(_line(event), f"the alias *{event.anchor} has no finished anchor before it")
            values, characters, text = values + target.values, characters + target.characters, target.text
            deepest = max(deepest, len(opened) + target.height)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters, deepest))
            values, deepest = values + 1, len(opened)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before, deepest_before = opened.pop()
            anchors[anchor] = Extent(values - values_before, characters - characters_before, deepest - len(opened))
            deepest = max(deepest, deepest_before)
        if text and key in MAY_HOLD_YAML and not is_embedded:
            inner = _embedded(text)
            values, characters = values + inner.values, characters + max(0, inner.characters - len(text))
        if deepest > limits.NESTING:
            raise Unreadable(_line(event), f"values are nested deeper than the limit of {limits.NESTING} levels")
        if values > limits.VALUES or characters > limits.EXPANDED_BYTES:
            most = f"{limits.VALUES:,} values or {limits.EXPANDED_BYTES // limits.MEBIBYTE} MiB"
            raise _TooMuch(_line(event), f"with its aliases expanded, the file passes the limit of {most}")
    return Extent(values, characters)


def _embedded(text: str) -> Extent:
    """Text that will be read as YAML counts as what it holds. Its reader reports any other fault."""
    try:
        return measure(yaml.parse(text.encode(), yaml.CSafeLoader), is_embedded=True)
    except _TooMuch:
        return Extent(limits.VALUES, 0)
    except (Unreadable, yaml.YAMLError):
        return Extent(len(text) // 2, 0)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1

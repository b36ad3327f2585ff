"""Typed reading of a document. A value of the wrong type is reported and then reads as "not set"."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import yaml

from onward.workflow import variables
from onward.workflow.formats import document
from onward.workflow.model import Variables
from onward.workflow.problems import Report, Unreadable

LARGEST = 2**31 - 1
WITHOUT_EFFECT = (
    *("natural_key", "organization", "lookup_organization", "labels", "instance_groups", "execution_environment"),
    *("schedules", "webhook_*", "notification_templates_*", "state"),
)


@dataclass(frozen=True)
class Item:
    """One value under its key. `node` is None for an absent key, null and empty text."""

    key: str
    node: yaml.Node | None
    line: int
    report: Report

    @classmethod
    def of(cls, key: str, node: yaml.Node, line: int, report: Report) -> "Item":
        unset = node.tag == document.CORE + "null" or node.value == ""
        return cls(key, None if unset else node, line, report)

    def __bool__(self) -> bool:
        return self.node is not None

    @property
    def is_map(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    def must_be(self, expected: str) -> None:
        found = f', not "{self.node.value[:60]}"' if isinstance(self.node, yaml.ScalarNode) else ""
        self.report.error(self.line, f'"{self.key}" must be {expected}{found}')

    def text(self) -> str | None:
        """Return a scalar as it was spelled, so that the branch 1.10 does not become 1.1."""
        if isinstance(self.node, yaml.ScalarNode) and "\0" not in self.node.value:
            return str(self.node.value)
        if self:
            self.must_be("text")
        return None

    def choice(self, allowed: Collection[str]) -> str | None:
        if (text := self.text()) is None or text in allowed:
            return text
        self.must_be(f"one of {', '.join(allowed)}")
        return None

    def flag(self) -> bool | None:
        if (text := self.text()) is None:
            return None
        if (truth := variables.truth(text)) is None:
            self.must_be("true or false")
        return truth

    def number(self) -> float | None:
        if (text := self.text()) is None:
            return None
        if (number := variables.number(text)) is None:
            self.must_be("a number")
        return number

    def integer(self, lowest: int = 0, highest: int = LARGEST) -> int | None:
        if (number := self.number()) is None:
            return None
        if lowest <= number <= highest and number == math.floor(number):
            return int(number)
        self.must_be(f"a whole number from {lowest} to {highest}")
        return None

    def items(self) -> list["Item"]:
        """Return a list's items that are set. A lone value counts as a list of one."""
        if not isinstance(self.node, yaml.SequenceNode):
            return [self] if self and self.node and self.node.value else []
        items = (Item.of(self.key, node, document.line_of(node), self.report) for node in self.node.value)
        return [item for item in items if item]

    def name(self, key: str = "name") -> str | None:
        """Return a reference: text, or a map that holds it under `key`."""
        if not self.is_map:
            return self.text()
        entry = self.entry()
        if (name := entry[key].text()) is None and entry.names():
            self.must_be(f'text or a map with "{key}"')
        return name

    def names(self) -> tuple[str, ...]:
        return tuple(name for item in self.items() if (name := item.name()))

    def joined(self) -> str | None:
        """Return comma-separated text or a list as comma-separated text."""
        return ",".join(text for item in self.items() if (text := (item.text() or "").strip())) or None

    def data(self) -> Any:
        try:
            return document.construct(self.node) if self.node else None
        except Unreadable as error:
            self.report.error(error.line, str(error))
            return None

    def variables(self) -> Variables:
        """Return a map, or YAML or JSON text that holds one."""
        data = self.data()
        try:
            return variables.written(variables.parse_map(data.encode()) if isinstance(data, str) else data)
        except Unreadable as error:
            self.report.error(self.line, f'"{self.key}" must be a map: on line {error.line} of its text, {error}')
        except TypeError:
            self.report.error(self.line, f'"{self.key}" must be a map, or YAML or JSON text that holds one')
        return {}

    def entry(self) -> "Entry":
        if self and not self.is_map:
            self.must_be("a map")
        return Entry(self)

    def entries(self, report: Report | None = None) -> Iterator["Entry"]:
        """Yield a list's maps, without those marked `state: absent`. Problems inside them go to `report`, if given."""
        for item in self.items():
            if not item.is_map:
                item.must_be("a list of maps")
            elif Entry(Item(item.key, item.node, item.line, Report("")))["state"].text() != "absent":
                yield Entry(Item(item.key, item.node, item.line, report or self.report))


class Entry:
    """A map that knows which of its keys were asked for. Keys under `related` count as its own."""

    def __init__(self, item: Item) -> None:
        self.item = item
        self.line = item.line
        self.report = item.report
        self._values: dict[str, list[tuple[int, yaml.Node]]] = {}
        self._asked: set[str] = set()
        self._add(item.node)

    def _add(self, node: yaml.Node | None) -> None:
        try:
            pairs = document.pairs(node) if isinstance(node, yaml.MappingNode) else {}
        except Unreadable as error:
            self.report.error(error.line, str(error))
            assert node is not None
            pairs = {key.value: (key, value) for key, value in node.value if isinstance(key, yaml.ScalarNode)}
        for name, (key, value) in pairs.items():
            if name == "related" and not isinstance(value, yaml.SequenceNode):
                self._add(value)
            else:
                self._values.setdefault(name, []).append((document.line_of(key), value))

    def reporting_to(self, report: Report) -> "Entry":
        return Entry(Item(self.item.key, self.item.node, self.line, report))

    def names(self) -> list[str]:
        return list(self._values)

    def every(self, *keys: str) -> list[Item]:
        """Return all that is set under any of these spellings."""
        self._asked.update(keys)
        items = (Item.of(key, node, line, self.report) for key in keys for line, node in self._values.get(key, ()))
        return [item for item in items if item]

    def first(self, *keys: str) -> Item:
        """Return the first of these spellings that holds anything."""
        filled = (item for item in self.every(*keys) if item.node and item.node.value)
        return next(filled, None) or Item(keys[0], None, self.line, self.report)

    def __getitem__(self, key: str) -> Item:
        return next(iter(self.every(key)), None) or Item(key, None, self.line, self.report)

    def required(self, key: str, owner: str) -> str | None:
        if not self[key]:
            self.report.error(self.line, f'{owner} has no "{key}"')
        return self[key].text()

    def refuse_unknown_keys(self, *accepted: str) -> None:
        """For entries in which a misspelled key could send a secret astray, or start a run that nobody wanted."""
        for key in sorted(self._values.keys() - self._asked - set(accepted)):
            known = ", ".join(sorted(self._asked | set(accepted)))
            self.report.error(self._values[key][0][0], f'unknown key "{key}". The keys are {known}')

    def warn_of_unknown_keys(self, *accepted: str) -> None:
        for key in self._values.keys() - self._asked:
            if not any(fnmatchcase(key, pattern) for pattern in (*accepted, *WITHOUT_EFFECT)):
                self.report.warn(self._values[key][0][0], f'unknown key "{key}" has no effect')

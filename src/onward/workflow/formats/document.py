"""YAML and JSON as a tree that remembers lines and how each scalar was spelled."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml
from yaml.constructor import SafeConstructor

from onward.workflow import limits

CORE = "tag:yaml.org,2002:"
_SCALARS = SafeConstructor()
_TYPED = {CORE + name: SafeConstructor.yaml_constructors[CORE + name] for name in ("null", "bool", "int", "float")}
_TEXTUAL = {CORE + name for name in ("str", "timestamp", "value", "merge")}
_LOOKS_LIKE_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')
_ESCAPE = re.compile(rb"(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\.", re.IGNORECASE)
_MAY_HOLD_YAML = ("extra_vars", "extra_data", "default")
# What pasting leaves behind, and the parser's own message does not name.
_CAUSES = {
    rb"^ *\t": "Indent with spaces, not tabs",
    rb"^```": "Remove the Markdown fence",
    rb":\xc2\xa0": "Replace the no-break space after the colon with a plain one",
}


class Unreadable(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class _TooMuch(Unreadable):
    pass


class Unsafe(str):
    """Text under `!unsafe`."""


class Vault(str):
    """The ciphertext under `!vault`."""


class _JsonLoader(yaml.CSafeLoader):
    """Also reads `1e-05` as a number, which YAML 1.1 does not."""


_JsonLoader.add_implicit_resolver(CORE + "float", re.compile(r"-?\d+(\.\d+)?[eE][-+]?\d+$"), list("-0123456789"))


def parse(source: bytes) -> list[yaml.Node]:
    """Return the documents that hold anything."""
    if len(source) > limits.FILE_BYTES:
        raise Unreadable(1, f"the file is larger than the limit of {limits.FILE_BYTES // limits.MEBIBYTE} MiB")
    loader = yaml.CSafeLoader
    if _LOOKS_LIKE_JSON.match(source):
        loader = _JsonLoader
        # JSON writes an emoji as two escapes, which YAML forbids.
        source = _ESCAPE.sub(lambda found: json.loads(b'"%s"' % found[1]).encode() if found[1] else found[0], source)
    try:
        _measure(yaml.parse(source, loader))
        return [root for root in yaml.compose_all(source, loader) if root.tag != CORE + "null"]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        begun = f" ({error.context} on line {error.context_mark.line + 1})" if error.context_mark else ""
        lines = source.splitlines()
        line = min(line, len(lines))
        cause = next(
            (
                f". {words}"
                for sign, words in _CAUSES.items()
                if re.search(sign, b"\n".join(lines[max(0, line - 2) : line]), re.MULTILINE)
            ),
            "",
        )
        raise Unreadable(line, f"cannot read the YAML: {error.problem}{begun}{cause}") from None
    except yaml.reader.ReaderError as error:
        line = source.count(b"\n", 0, error.position) + 1
        raise Unreadable(line, f"cannot read the text: {error.reason}. Save the file as UTF-8") from None


@dataclass
class _Extent:
    """What a value amounts to once its aliases are expanded."""

    anchor: str | None = None
    values: int = 1
    characters: int = 0
    height: int = 0
    text: str = ""


def _measure(events: Iterator[yaml.Event], *, is_embedded: bool = False) -> _Extent:
    """Measure before building anything, since building recurses and reading expands aliases."""
    anchors: dict[str | None, _Extent] = {}
    open_values, before = [_Extent()], ""
    for event in events:
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.ScalarEvent):
            ended = _Extent(event.anchor, characters=len(event.value), text=event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_values.append(_Extent(event.anchor))
            _check_depth(len(open_values) - 1, line)
            before = ""
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            ended = open_values.pop()
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise Unreadable(line, f"the alias *{event.anchor} has no finished anchor before it")
            ended = anchors[event.anchor]
            _check_depth(len(open_values) - 1 + ended.height, line)
        else:
            continue
        anchors[ended.anchor] = ended
        holder = open_values[-1]
        size = _embedded(ended) if before in _MAY_HOLD_YAML and ended.text and not is_embedded else ended
        before = ended.text
        holder.values += size.values
        holder.characters += max(size.characters, ended.characters)
        holder.height = max(holder.height, ended.height + 1)
        if holder.values > limits.VALUES or holder.characters > limits.EXPANDED_BYTES:
            most = f"{limits.VALUES:,} values or {limits.EXPANDED_BYTES // limits.MEBIBYTE} MiB"
            raise _TooMuch(line, f"with its aliases expanded, the file passes the limit of {most}")
    return open_values[0]


def _embedded(scalar: _Extent) -> _Extent:
    """Text that will be read as YAML counts as what it holds. Its reader reports any other fault."""
    try:
        return _measure(yaml.parse(scalar.text.encode(), yaml.CSafeLoader), is_embedded=True)
    except _TooMuch:
        return _Extent(values=limits.VALUES + 1)
    except (Unreadable, yaml.YAMLError):
        return _Extent(values=1 + scalar.characters // 2)


def _check_depth(depth: int, line: int) -> None:
    if depth > limits.NESTING:
        raise Unreadable(line, f"values are nested deeper than the limit of {limits.NESTING} levels")


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def pairs(node: yaml.MappingNode) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """Return a map's key and value nodes by key, with `<<` merged in. A repeated key would lose a value silently."""
    sources: list[yaml.MappingNode] = []
    own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    for key, value in node.value:
        if key.tag == CORE + "merge":
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(source, yaml.MappingNode):
                    raise Unreadable(line_of(key), "<< can only merge maps")
                sources.append(source)
        elif not isinstance(key, yaml.ScalarNode):
            raise Unreadable(line_of(key), "a key must be text. Quote a value that starts with {{")
        elif key.value in own:
            raise Unreadable(line_of(key), f'the key "{key.value}" is already on line {line_of(own[key.value][0])}')
        else:
            own[key.value] = key, value
    return {name: pair for source in reversed(sources) for name, pair in pairs(source).items()} | own


def construct(node: yaml.Node, unsafe: bool = False) -> Any:
    """Return the value in JSON's types. Keys and dates stay text."""
    unsafe = unsafe or node.tag == "!unsafe"
    if isinstance(node, yaml.MappingNode):
        return {key: construct(value, unsafe) for key, (_, value) in pairs(node).items()}
    if isinstance(node, yaml.SequenceNode):
        return [construct(item, unsafe) for item in node.value]
    if node.tag in ("!vault", "!vault-encrypted"):
        return Vault(node.value)
    if node.tag in _TEXTUAL or node.tag == "!unsafe":
        return Unsafe(node.value) if unsafe else node.value
    try:
        if len(node.value) > limits.NUMBER_CHARACTERS:
            raise Unreadable(line_of(node), "this is too long for a number. Quote it, to make it text")
        return _TYPED[node.tag](_SCALARS, node)
    except (KeyError, ValueError, IndexError, OverflowError):
        raise Unreadable(line_of(node), f"cannot read this value as {node.tag.replace(CORE, '!!')}") from None

"""YAML and JSON as a tree that remembers lines and how each scalar was spelled."""

import gc
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from yaml.constructor import SafeConstructor

from onward.workflow import limits
from onward.workflow.formats import extent
from onward.workflow.problems import Unreadable

CORE = "tag:yaml.org,2002:"
_SCALARS = SafeConstructor()
_TYPED = {CORE + name: SafeConstructor.yaml_constructors[CORE + name] for name in ("null", "bool", "int", "float")}
_TEXTUAL = {CORE + name for name in ("str", "timestamp", "value", "merge")}
_LOOKS_LIKE_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')
_ESCAPE = re.compile(rb"(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\.", re.IGNORECASE)
# What pasting leaves behind, and the parser's own message does not name.
_CAUSES = {
    rb"^ *\t": "Indent with spaces, not tabs",
    rb"^```": "Remove the Markdown fence",
    rb":\xc2\xa0": "Replace the no-break space after the colon with a plain one",
}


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
        extent.measure(yaml.parse(source, loader))
        with _without_collecting():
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


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A tree has no cycles, and searching it for them as it grows would take longer than building it."""
    if was_enabled := gc.isenabled():  # Otherwise another thread may be here, and will turn it on again.
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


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

"""Fills in templates such as `{{ release }}/{{ item.name }}.conf` without compiling them.

Most templates only name variables whose values are plain data. On anything else this gives up, before it has had
any effect, and ansible-core's engine does the work.
"""

import functools
import re
from typing import Any

from ansible._internal._datatag._tags import Origin, TrustedAsTemplate
from ansible._internal._templating._lazy_containers import _AnsibleLazyTemplateDict
from ansible.module_utils._internal._datatag import (
    _AnsibleTaggedDict,
    _AnsibleTaggedInt,
    _AnsibleTaggedList,
    _AnsibleTaggedStr,
)

from onward.upstream.reading import note_variable

type Path = tuple[str, ...]

MAX_DEPTH = 12
_PLACE = re.compile(r"\{\{ *([A-Za-z]\w*(?:\.[A-Za-z]\w*)*) *\}\}", re.ASCII)
_NOT_VARIABLES = frozenset("true false none True False None self not".split())
_METHODS = frozenset(dir(_AnsibleLazyTemplateDict))
_SILENT_TAGS = frozenset({Origin, TrustedAsTemplate})  # Reading a value with another tag may print a warning.
_TAGGED = frozenset({_AnsibleTaggedStr, _AnsibleTaggedInt, _AnsibleTaggedDict, _AnsibleTaggedList})
_TEXTS = (str, _AnsibleTaggedStr)
_NUMBERS = (int, bool, _AnsibleTaggedInt)
_DICTS = (dict, _AnsibleTaggedDict)


class NotPlain(Exception):
    pass


@functools.lru_cache(maxsize=20_000)
def _parts(source: str) -> tuple[str | Path, ...]:
    """Return the texts and variable paths of a template, or nothing if it has more in it."""
    pieces = _PLACE.split(source)
    paths = [tuple(piece.split(".")) for piece in pieces[1::2]]
    has_more = any("{" in text or "\r" in text for text in pieces[::2]) or source.startswith("#jinja2:")
    if has_more or source.endswith("\n") or any(path[0] in _NOT_VARIABLES or _METHODS & {*path[1:]} for path in paths):
        return ()
    return tuple(paths[index // 2] if index % 2 else piece for index, piece in enumerate(pieces) if piece)


def _quiet(value: Any) -> Any:
    if type(value) in _TAGGED and not value._ansible_tags_mapping.keys() <= _SILENT_TAGS:
        raise NotPlain
    return value


def _look_up(path: Path, variables: Any) -> Any:
    note_variable(path[0])
    for name in path:
        if type(variables) not in _DICTS or name not in variables:
            raise NotPlain
        variables = _quiet(variables[name])
    return variables


def _resolve(value: Any, variables: Any, whole: bool, depth: int) -> Any:
    kind = type(value)
    if kind in _TEXTS:
        return render(value, variables, whole, depth + 1) if "{" in value or value.startswith("#jinja2:") else value
    if kind in _NUMBERS:
        return value
    if not whole or depth > MAX_DEPTH:
        raise NotPlain
    if kind in _DICTS and all(type(_quiet(key)) in _TEXTS for key in value):
        copy: Any = {key: _resolve(_quiet(each), variables, True, depth + 1) for key, each in value.items()}
    elif kind in (list, _AnsibleTaggedList):
        copy = [_resolve(_quiet(each), variables, True, depth + 1) for each in value]
    else:
        raise NotPlain
    return kind._instance_factory(copy, value._ansible_tags_mapping) if kind in _TAGGED else copy


def render(source: Any, variables: Any, whole: bool, depth: int = 0) -> Any:
    """Return the template's value, or raise NotPlain. It may be a list or dictionary only if `whole`."""
    tags = source._ansible_tags_mapping if type(source) is _AnsibleTaggedStr else {}
    if TrustedAsTemplate not in tags or depth > MAX_DEPTH or len(source) > 2000 or not (parts := _parts(str(source))):
        raise NotPlain
    whole = whole and len(parts) == 1
    values = [
        part if isinstance(part, str) else _resolve(_look_up(part, variables), variables, whole, depth)
        for part in parts
    ]
    result = values[0] if len(values) == 1 else "".join(map(str, values))
    if type(result) is bool or Origin not in tags or Origin in getattr(result, "_ansible_tags_mapping", ()):
        return result
    return tags[Origin].tag(result)


def value_of(name: str, variables: Any) -> Any:
    """Return a variable's value, with its templates filled in, or raise NotPlain."""
    if name in _NOT_VARIABLES:
        raise NotPlain
    return _resolve(_look_up((name,), variables), variables, True, 0)

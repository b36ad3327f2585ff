"""Quick ways to read, write and copy the keywords of plays, blocks and tasks. A task has about fifty."""

import copy
import functools
from typing import Any

from ansible.module_utils.common.sentinel import Sentinel
from ansible.playbook import attribute, base

_BOOKKEEPING = ("_loader", "_variable_manager", "_origin", "_validated", "_finalized", "_uuid", "_ds")


@functools.cache
def stored_names(kind: Any) -> dict[str, str]:
    """Return each keyword's name by the attribute that holds its value."""
    return {f"_{name}": name for name in kind._fattributes()}


def _read_directly() -> None:
    get_own, get_inherited = attribute.Attribute.__get__, attribute.FieldAttribute.__get__

    def own(keyword: Any, owner: Any, owner_type: Any = None) -> Any:
        if (value := getattr(owner, keyword.stored, Sentinel)) is not Sentinel:
            return value
        return get_own(keyword, owner, owner_type) if callable(keyword.default) else keyword.default

    def inherited(keyword: Any, owner: Any, owner_type: Any = None) -> Any:
        if getattr(owner, "_squashed", False) and (value := getattr(owner, keyword.stored, Sentinel)) is not Sentinel:
            return value
        return get_inherited(keyword, owner, owner_type)

    attribute.Attribute.__get__, attribute.FieldAttribute.__get__ = own, inherited


def _write_directly() -> None:
    put = attribute.Attribute.__set__

    def put_directly(keyword: Any, owner: Any, value: Any) -> None:
        put(keyword, owner, value) if keyword.alias else setattr(owner, keyword.stored, value)

    attribute.Attribute.__set__ = put_directly


def _copy_what_is_set() -> None:
    copy_all = base.FieldAttributeBase.copy

    def copy_directly(original: Any) -> Any:
        own, names = vars(original), stored_names(original.__class__)
        try:
            twin = type(original)()
        except RecursionError:
            return copy_all(original)  # For its message.
        vars(twin).update(dict.fromkeys(names, Sentinel))
        vars(twin).update({name: own[name] for name in _BOOKKEEPING if name in own})
        for stored, value in own.items():
            if value is not Sentinel and stored in names:
                setattr(twin, names[stored], copy.copy(value))
        return twin

    base.FieldAttributeBase.copy = copy_directly


def install() -> None:
    attribute.Attribute.stored = stored = functools.cached_property(lambda keyword: f"_{keyword.name}")
    stored.__set_name__(attribute.Attribute, "stored")
    keywords_of = functools.cache(lambda kind: kind._fattributes())
    type(vars(base.FieldAttributeBase)["fattributes"]).__get__ = lambda _, owner, kind: keywords_of(kind)
    _read_directly()
    _write_directly()
    _copy_what_is_set()

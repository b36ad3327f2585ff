"""Quick ways to tag, untag, copy and wrap plain data. Each leaves any other kind of value to ansible-core."""

import copy
import dataclasses
import itertools
import operator
from collections import deque
from collections.abc import Collection
from typing import Any

from ansible._internal._templating import _lazy_containers
from ansible._internal._templating._utils import TemplateContext
from ansible.module_utils._internal import _datatag
from ansible.utils import vars as variable_utils

LONG_LIST, LONG_LISTS_KEPT = 100, 32

_NATIVE = frozenset({str, int, float, bool, type(None)})
_UNTAGGED = {_datatag._AnsibleTaggedStr: str, _datatag._AnsibleTaggedInt: int, _datatag._AnsibleTaggedFloat: float}
_DICTS = (dict, _datatag._AnsibleTaggedDict)
_LISTS = (list, _datatag._AnsibleTaggedList)


def _tag_texts_directly() -> None:
    tag_any, tagged, mapping = _datatag.AnsibleDatatagBase.tag, _datatag._AnsibleTaggedStr, _datatag._AnsibleTagsMapping

    def tag(new: Any, value: Any) -> Any:
        if (kind := type(value)) is not str and kind is not tagged:
            return tag_any(new, value)
        text = tagged(value)
        text._ansible_tags_mapping = tags = mapping() if kind is str else mapping(value._ansible_tags_mapping)
        tags[type(new)] = new
        return text

    _datatag.AnsibleDatatagBase.tag = tag


def _wrappers(values: Collection[Any]) -> list[Any]:
    """Return a lazy wrapper for each value, without a Python call for each."""
    wrappers = list(map(object.__new__, itertools.repeat(_lazy_containers._LazyValue, len(values))))
    deque(map(_lazy_containers._LazyValue.value.__set__, wrappers, values), 0)
    return wrappers


def _wrap_dictionaries_at_once() -> None:
    """Each use of `ansible_facts` wraps every fact."""

    def lazy_values(values: dict[Any, Any], options: Any) -> Any:
        source = zip(values, _wrappers(values.values()), strict=True)
        templar = TemplateContext.current().templar
        return _lazy_containers._LazyValueSource(source=source, templar=templar, lazy_options=options)

    _lazy_containers._AnsibleLazyTemplateDict._lazy_values = staticmethod(lazy_values)


def _untag_plain_data_directly() -> None:
    """Every result goes through this on its way to a callback."""
    transform = variable_utils.transform_to_native_types

    def transform_to_native_types(value: Any, redact: bool = True) -> Any:
        def native(value: Any) -> Any:
            if (kind := type(value)) in _NATIVE:
                return value
            if kind in _DICTS:
                return {key if type(key) is str else native(key): native(each) for key, each in value.items()}
            if kind in _LISTS:
                return [each if type(each) is str else native(each) for each in value]
            return _UNTAGGED[kind](value) if kind in _UNTAGGED else transform(value, redact)

        return native(value)

    variable_utils.transform_to_native_types = transform_to_native_types


def _copy_tagged_data_directly() -> None:
    """`deepcopy` would pickle each tagged value and its tags, though texts, numbers and tags never change."""

    def copy_container(original: Any, memo: dict[int, Any]) -> Any:
        twin = memo[id(original)] = type(original)()
        twin._ansible_tags_mapping = original._ansible_tags_mapping
        if isinstance(original, dict):
            twin.update((copy.deepcopy(key, memo), copy.deepcopy(each, memo)) for key, each in original.items())
        else:
            twin.extend(copy.deepcopy(each, memo) for each in original)
        return twin

    for kind in _UNTAGGED:
        kind.__copy__ = kind.__deepcopy__ = lambda value, memo=None: value
    vars(copy)["_deepcopy_dispatch"].update(dict.fromkeys((_DICTS[1], _LISTS[1]), copy_container))


def _wrap_long_lists_once() -> None:
    """Each use of `groups.all` wraps every name in it, which for all hosts takes time in the square of their number."""
    lazy_list = _lazy_containers._AnsibleLazyTemplateList
    wrap = lazy_list._lazy_values
    wrapped: dict[int, tuple[list[Any], list[Any]]] = {}

    def lazy_values(values: list[Any], options: Any) -> Any:
        source = wrap(values, options)
        if type(values) is not list or len(values) < LONG_LIST or not isinstance(values[0], str):
            return source
        before, wrappers = wrapped.get(id(values), ([], []))
        if len(before) != len(values) or not all(map(operator.is_, before, values)):
            if len(wrapped) >= LONG_LISTS_KEPT:
                del wrapped[next(iter(wrapped))]
            wrapped[id(values)] = before, wrappers = values.copy(), _wrappers(values)
        return dataclasses.replace(source, source=wrappers)

    lazy_list._lazy_values = staticmethod(lazy_values)


def install() -> None:
    _tag_texts_directly()
    _untag_plain_data_directly()
    _copy_tagged_data_directly()
    _wrap_dictionaries_at_once()
    _wrap_long_lists_once()

"""Quick ways through what ansible-core does for every text of a YAML file and every keyword of a task."""

import functools
from typing import Any

from ansible._internal._datatag._tags import Origin, TrustedAsTemplate
from ansible._internal._yaml._constructor import AnsibleConstructor, AnsibleInstrumentedConstructor
from ansible.module_utils._internal._datatag import _AnsibleTaggedStr, _AnsibleTagsMapping
from ansible.playbook.base import FieldAttributeBase
from yaml import ScalarNode

TEXT = "tag:yaml.org,2002:str"
_TRUSTED = TrustedAsTemplate()


def _origin_of(constructor: Any, node: Any) -> Any:
    """The file's own origin has been validated, and a line and a column need no validation."""
    file, mark, put = constructor._origin, node.start_mark, object.__setattr__
    put(origin := object.__new__(Origin), "path", file.path)
    put(origin, "description", file.description)
    put(origin, "line_num", mark.line + file.line_num)
    put(origin, "col_num", mark.column + 1)
    return origin


def _tag_texts_directly() -> None:
    construct = AnsibleConstructor.yaml_constructors[TEXT]

    def construct_text(constructor: Any, node: Any) -> Any:
        if type(node) is not ScalarNode or type(node.value) is not str:
            return construct(constructor, node)
        text = _AnsibleTaggedStr(node.value)
        text._ansible_tags_mapping = tags = _AnsibleTagsMapping()
        tags[Origin] = _origin_of(constructor, node)
        if constructor.trusted_as_template:
            tags[TrustedAsTemplate] = _TRUSTED
        return text

    pending = [AnsibleConstructor]
    for loader in pending:
        pending += loader.__subclasses__()
        loader.yaml_constructors[TEXT] = construct_text


def _validate_only_what_can_be_wrong() -> None:
    validate = FieldAttributeBase.validate

    @functools.cache
    def checks_of(kind: Any) -> tuple[list[Any], list[str]]:
        fields = kind.fattributes.items()
        own = [(check, field, name) for name, field in fields if (check := getattr(kind, f"_validate_{name}", None))]
        return own, [f"_{name}" for name, field in fields if field.isa == "string"]

    def validate_quickly(holder: Any, all_vars: Any = None) -> None:
        own, texts = checks_of(holder.__class__)
        if holder._validated or any(isinstance(value, list | dict) for value in map(vars(holder).get, texts)):
            validate(holder, all_vars)
            return
        for check, field, name in own:
            check(holder, field, name, getattr(holder, name))
        holder._validated = True

    FieldAttributeBase.validate = validate_quickly


def install() -> None:
    AnsibleInstrumentedConstructor._node_position_info = _origin_of
    _tag_texts_directly()
    _validate_only_what_can_be_wrong()

"""Changes one entry of onward.yml, and keeps the comments and the order of the rest."""

import io
from collections.abc import Mapping
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from onward.workflow import variables
from onward.workflow.problems import Refused

OTHER_SPELLINGS = {"url": "scm_url", "branch": "scm_branch"}
SHORTHAND_FOR = {"inventories": "path", "repositories": "url"}


def with_entry(text: str, section: str, name: str, changes: Mapping[str, Any] | None) -> str:
    """Return the text with these keys of an entry set, or unset where they are None. Without any, the entry goes."""
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 4096
    editor.indent(mapping=2, sequence=4, offset=2)
    editor.explicit_start = text.startswith("---")
    try:
        root, heading = editor.load(text), ""
    except YAMLError as error:
        raise Refused(f"cannot edit onward.yml: {error}") from None
    if root is None:  # It holds comments at most.
        root, heading, editor.explicit_start = CommentedMap(), text.rstrip("\n") + "\n" * bool(text), False
    if not root.get(section):
        root[section] = CommentedMap()
    _change(root[section], name, changes, SHORTHAND_FOR.get(section, ""))
    editor.dump(root, written := io.StringIO())
    return heading + written.getvalue()


def _change(entries: Any, name: str, changes: Mapping[str, Any] | None, shorthand: str) -> None:
    is_list = isinstance(entries, list)
    places = (
        {str(each.get("name")): index for index, each in enumerate(entries)}
        if is_list
        else {str(key): key for key in entries}
    )
    if changes is None:
        del entries[places[name]]
        return
    if name not in places:
        places[name] = len(entries) if is_list else _quoted(name)
        entries.insert(
            len(entries), *([CommentedMap(name=_quoted(name))] if is_list else [places[name], CommentedMap()])
        )
    if not isinstance(entry := entries[places[name]], dict):
        entry = entries[places[name]] = CommentedMap({shorthand: entry})
    for key, value in changes.items():
        entry.pop(OTHER_SPELLINGS.get(key), None)
        if value is None:
            entry.pop(key, None)
        else:
            entry[key] = variables.map_leaves(_quoted, value)


def _quoted(leaf: Any) -> Any:
    """The editor writes YAML 1.2, and Onward reads Ansible's 1.1, in which `no` and `1:30` are not text."""
    if isinstance(leaf, str) and not yaml.safe_dump(leaf, allow_unicode=True, width=1 << 20).startswith(leaf or "\0"):
        return DoubleQuotedScalarString(leaf)
    return leaf

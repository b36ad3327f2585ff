"""Variables: which may be templated, which may be shown, and which wins."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from onward.workflow.formats import document
from onward.workflow.model import Node, Variable, Variables, Workflow
from onward.workflow.problems import Unreadable

MASK = "$encrypted$"
SHORTEST_MASKED_PART = 4
# An evaluated variable keeps its YAML tags as one-key maps, as Ansible's own JSON does.
TAGS = {"__ansible_unsafe": "!unsafe", "__ansible_vault": "!vault"}
_JINJA = re.compile(r"\{[{%#]")
_NUMBER = re.compile(r"[-+]?(\d{1,100}(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_TRUTH = dict.fromkeys(["true", "yes", "on", "y", "t", "1"], True) | dict.fromkeys(
    ["false", "no", "off", "n", "f", "0"], False
)


def truth(value: Any) -> bool | None:
    """Return what a boolean, or text such as `yes`, stands for."""
    return _TRUTH.get(str(value).strip().lower())


def number(text: str) -> float | None:
    text = text.strip()
    if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def parse_map(source: bytes) -> Any:
    roots = document.parse(source)
    if len(roots) > 1:
        raise Unreadable(document.line_of(roots[1]), "there is more than one document")
    return document.construct(roots[0]) if roots else None


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: map_leaves(change, item) for key, item in value.items()}
    return [map_leaves(change, item) for item in value] if isinstance(value, list) else change(value)


def plain(value: Any) -> Any:
    """Drop the marks that `!unsafe` and `!vault` left on text."""
    return map_leaves(lambda leaf: str(leaf) if isinstance(leaf, str) else leaf, value)


def written(values: Any, *, trusted: bool = True) -> Variables:
    """Return a document's map as variables. Jinja is live only if an author wrote it, outside `!unsafe`."""
    if not isinstance(values, dict | None):
        raise TypeError(values)

    def is_live(leaf: Any) -> bool:
        return isinstance(leaf, document.Vault) or (trusted and type(leaf) is str and bool(_JINJA.search(leaf)))

    def tagged(leaf: Any) -> Any:
        if isinstance(leaf, document.Vault):
            return {"__ansible_vault": str(leaf)}
        return {"__ansible_unsafe": str(leaf)} if isinstance(leaf, str) and not is_live(leaf) else leaf

    return {
        name: Variable(map_leaves(tagged, value), evaluated=True)
        if any(map(is_live, leaves(value)))
        else Variable(plain(value))
        for name, value in (values or {}).items()
    }


def untagged(value: Any) -> Any:
    """Return an evaluated variable's value as it was written, but for `!unsafe`."""
    if isinstance(value, dict):
        return value.get("__ansible_unsafe", {key: untagged(item) for key, item in value.items()})
    return list(map(untagged, value)) if isinstance(value, list) else value


def is_withheld(artifact: str) -> bool:
    """A host can influence artifacts, so they must not steer how later nodes connect."""
    return artifact.startswith("ansible_")


def for_node(workflow: Workflow, node: Node, received: Variables, launched: Variables) -> Variables:
    """Merge a node's extra vars, lowest first."""
    return {
        **(node.template.variables if node.template else {}),
        **node.variables,
        **{name: _marked(artifact) for name, artifact in received.items() if not is_withheld(name)},
        **workflow.variables,
        **{name: value for name, value in launched.items() if not re.fullmatch("__.+__", name)},
    }


def _marked(artifact: Variable) -> Variable:
    """A nested workflow gets artifacts as launch values, where `extra_vars_key` could unpack this one."""
    steers = isinstance(artifact.value, dict) and any(map(is_withheld, artifact.value))
    return replace(artifact, from_host=True) if steers else artifact


def narrowed(launched: Variables, key: str | None) -> Variables:
    """Apply `extra_vars_key`."""
    chosen = launched.get(key) if key else None
    if chosen is None or not isinstance(chosen.value, dict) or (chosen.evaluated and chosen.value.keys() & TAGS):
        return launched
    return {
        name: replace(chosen, value=value)
        for name, value in chosen.value.items()
        if not (chosen.from_host and is_withheld(name))
    }


def about_job(job: int, workflow_job: int, workflow_name: str, user: str) -> Variables:
    facts = {"job_id": job, "workflow_job_id": workflow_job, "workflow_job_name": workflow_name, "user_name": user}
    prefixed = {f"{prefix}_{name}": Variable(fact) for prefix in ("awx", "tower") for name, fact in facts.items()}
    return prefixed | {"ansibleforms_user": Variable({"username": user})}


def is_about_job(name: str) -> bool:
    return name in about_job(0, 0, "", "")


def secrets_in(variables: Variables) -> set[str]:
    hidden = [variable.value for variable in variables.values() if variable.hidden]
    return {str(leaf) for leaf in leaves(hidden) if not isinstance(leaf, bool | None)} - {""}


def shown(variables: Mapping[str, Variable], secrets: Collection[str]) -> dict[str, Any]:
    """Return the values with hidden ones masked, and with any secret masked that was copied into another."""
    parts = sorted((secret for secret in secrets if len(secret) >= SHORTEST_MASKED_PART), key=len, reverse=True)

    def masked(leaf: Any) -> Any:
        if not isinstance(leaf, str):
            return MASK if str(leaf) in parts else leaf
        if leaf in secrets:
            return MASK
        for part in parts:
            leaf = leaf.replace(part, MASK)
        return leaf

    return {
        name: MASK if each.hidden else map_leaves(masked, untagged(each.value) if each.evaluated else each.value)
        for name, each in variables.items()
    }

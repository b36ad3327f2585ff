"""What a node needs in order to start. The warnings, the run and the relaunch all ask here."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import msgspec

from onward.workflow import settings as layers
from onward.workflow.model import Kind, Library, Node, Repository, Settings, Workflow
from onward.workflow.problems import quoted

type Exists = Callable[[str], bool]
"""Tells whether a path, taken from the project folder, is there."""


@dataclass(frozen=True)
class Lack:
    message: str
    is_target: bool = False
    """What is lacking is the very thing to run, so that neither a retry nor a relaunch can help."""


def lacks(node: Node, settings: Settings, library: Library, exists: Exists) -> Iterator[Lack]:
    """Yield what keeps a node from starting. Files in a repository can only be looked for once it is checked out."""
    if node.target is None:
        yield Lack("the node has no target", is_target=True)
    elif node.kind is Kind.WORKFLOW and node.target not in library.workflows:
        yield Lack(f'the nested workflow "{node.target}" is unknown or has errors', is_target=True)
    elif node.kind is Kind.PULL and node.target not in library.repositories:
        yield Lack(f'unknown repository "{node.target}"', is_target=True)
    elif node.kind is Kind.PLAYBOOK:
        if settings.runner:
            if settings.runner not in library.runners:
                yield Lack(f'unknown runner "{settings.runner}": it is not named in onward.yml')
        elif not settings.playbook_repository:
            yield from lacking_playbook(node, exists)
            yield from lacking_inventory(settings, library, exists)
        elif settings.playbook_repository not in library.repositories:
            yield Lack(f'unknown repository "{settings.playbook_repository}"', is_target=True)


def stored_credentials(node: Node, settings: Settings, library: Library) -> list[str]:
    """Return the credentials that a node needs from the store. Those that a remote node names are the runner's."""
    if node.kind is Kind.PLAYBOOK and settings.runner:
        return [library.runners[settings.runner].credential] if settings.runner in library.runners else []
    names = list(settings.credentials) if node.kind in (Kind.PLAYBOOK, Kind.WORKFLOW) else []
    repository, _ = revision(node, settings, library) or (None, None)
    return [*names, repository.credential] if repository and repository.credential else names


def lacking_credentials(names: Iterable[str], is_stored: Callable[[str], bool]) -> Iterator[Lack]:
    for name in names:
        if not is_stored(name):
            yield Lack(f'unknown credential "{name}": store it with `onward credential set`')


def lacking_playbook(node: Node, exists: Exists) -> Iterator[Lack]:
    if node.playbook is None:
        yield Lack(f'the job template "{node.target}" has no playbook', is_target=True)
    elif not exists(node.playbook):
        yield Lack(f'unknown playbook or job template "{node.playbook}"', is_target=True)


def lacking_inventory(settings: Settings, library: Library, exists: Exists) -> Iterator[Lack]:
    source = inventory_source(settings, library)
    if source and not exists(source) and "," not in source:
        where = "it is neither named in onward.yml nor a path" if source == settings.inventory else f"{source} is gone"
        yield Lack(f'unknown inventory "{settings.inventory}": {where}')


def inventory_source(settings: Settings, library: Library) -> str | None:
    """Return the path or the comma-separated hosts that the `inventory` setting stands for."""
    return library.inventories.get(settings.inventory, settings.inventory) if settings.inventory else None


def revision(node: Node, settings: Settings, library: Library) -> tuple[Repository, str | None] | None:
    """Return the repository that a node pulls or runs from, and the branch, tag or commit."""
    local = None if settings.runner else settings.playbook_repository
    name = {Kind.PULL: node.target, Kind.PLAYBOOK: local}.get(node.kind or Kind.WORKFLOW)
    repository = library.repositories.get(name or "")
    return (repository, settings.scm_branch or repository.branch) if repository else None


def walk(workflow: Workflow, launched: Settings, library: Library) -> Iterator[tuple[Node, Settings]]:
    """Yield every node that a launch can reach, nested ones too, with its settings."""
    waiting = [(workflow, launched)]
    seen = set()
    while waiting:
        workflow, launched = waiting.pop()
        for node in workflow.nodes:
            yield node, (settings := layers.effective(workflow, node, launched))
            if node.kind is Kind.WORKFLOW and node.target in library.workflows:
                passed = layers.for_nested(settings)
                if (node.target, passed) not in seen:
                    seen.add((node.target, passed))
                    waiting.append((library.workflows[node.target], passed))


def unreached_by(launched: Settings, workflow: Workflow, library: Library) -> Iterator[str]:
    """Warn of a launch's settings that job templates withhold. A limit that is withheld widens the run."""
    playbooks = [(node, each) for node, each in walk(workflow, launched, library) if node.template]
    for name, flag in layers.ASK_FLAGS.items():
        given = getattr(launched, name)
        if given and (nodes := {node.identifier for node, each in playbooks if getattr(each, name) != given}):
            yield f"the launch's {name} does not apply to {quoted(sorted(nodes))}: a job template needs {flag} for that"


def pulled(workflow: Workflow, library: Library) -> set[str | None]:
    """Return the repositories that some node pulls. Any other is fetched at launch, or it would never change."""
    return {node.target for node, _ in walk(workflow, Settings(), library) if node.kind is Kind.PULL}


def digest(workflow: Workflow, library: Library) -> str:
    """Fingerprint a definition with its job templates and nested workflows. Comments and layout do not count."""
    reached = walk(workflow, Settings(), library)
    nested = {
        node.target or "": library.workflows.get(node.target or "") for node, _ in reached if node.kind is Kind.WORKFLOW
    }
    return hashlib.sha256(msgspec.json.encode([workflow, nested], order="deterministic")).hexdigest()

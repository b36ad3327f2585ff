"""Files, and the checks and dry runs of text that is not yet saved."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query
from msgspec.structs import asdict

from onward.jobs.secrets.keyring import Keyring
from onward.jobs.sources.repositories import Mirror
from onward.server.api import graphs
from onward.server.editing.working_copy import WorkingCopy
from onward.server.editing.workspace import Workspace
from onward.server.shapes import Designer, Here, Input, Line, Reply
from onward.server.site import Site
from onward.workflow import answers, files, preview
from onward.workflow.access import Actor
from onward.workflow.catalog import CONFIGURATION, Catalog
from onward.workflow.model import Kind, Launch, Settings, Status, Variable
from onward.workflow.problems import Forbidden, Missing, Problem, Refused, errors
from onward.workflow.progress import Plan

_PLAY = re.compile(r"^(-|\s)\s*(hosts|(ansible\.builtin\.)?import_playbook)\s*:", re.MULTILINE)

router = APIRouter(tags=["designer"])


class Place(Input):
    path: Line
    repository: Line | None = None
    """Unset for the project folder."""


class Draft(Place):
    text: str


class FileChange(Draft):
    version: Line | None = None
    """As the file was read. Unset to make a new file."""


class FileVersion(Place):
    version: Line


class File(Reply):
    text: str
    version: str


class SavedFile(Reply):
    version: str


class DraftNode(graphs.Node):
    line: int


class DraftWorkflow(Reply):
    name: str
    line: int
    nodes: list[DraftNode]


class Check(Reply):
    workflows: list[DraftWorkflow]
    problems: list[Problem]


class PreviewRequest(Draft):
    workflow: Line | None = None
    """Its name, if the file holds several."""
    fail: list[Line] = []
    extra_vars: dict[str, Any] = {}


class PreviewNode(graphs.Node):
    status: Status
    explanation: str
    fired: list[int]


class Preview(Reply):
    status: Status
    explanation: str
    nodes: list[PreviewNode]


class Choices(Reply):
    """What a node can name."""

    playbooks: list[str]
    job_templates: list[str]
    workflows: list[str]
    repositories: list[str]
    inventory_sources: list[str]
    inventories: list[str]
    credentials: list[str]
    runners: list[str]


@router.get("/files")
def list_files(site: Here, _: Designer, repository: Line | None = None) -> list[str]:
    with _workspace(site, repository) as workspace:
        return workspace.paths()


@router.get("/file")
def read_file(site: Here, _: Designer, place: Annotated[Place, Query()]) -> File:
    with _workspace(site, place.repository) as workspace:
        text, version = workspace.read(place.path)
    return File(text=text, version=version)


@router.put("/file")
def save_file(site: Here, actor: Designer, body: FileChange) -> SavedFile:
    """Answer 409 if the file has changed since it was read. Text with errors is saved too, except in onward.yml."""
    return SavedFile(version=write(site, actor, body, body.text, body.version))


@router.delete("/file", status_code=204)
def delete_file(site: Here, actor: Designer, place: Annotated[FileVersion, Query()]) -> None:
    write(site, actor, place, None, place.version)


@router.post("/drafts/check")
def check_draft(site: Here, _: Designer, body: Draft) -> Check:
    try:
        catalog, label = _catalog(site, body)
    except Refused as refusal:
        if not all(isinstance(each, Problem) for each in refusal.args):
            raise
        return Check(workflows=[], problems=list(refusal.args))
    own = [each for each in catalog.definitions if each.workflow.file == label]
    problems = [each for each in catalog.file_problems if each.file == label]
    problems += [problem for each in catalog.forms if each.value.file == label for problem in each.report.problems]
    problems += [problem for each in own for problem in catalog.problems(each, Settings())]
    workflows = [
        DraftWorkflow(
            name=each.workflow.name,
            line=each.line,
            nodes=[
                DraftNode.model_validate(asdict(node) | {"line": each.node_lines[node.identifier]})
                for node in each.workflow.nodes
            ],
        )
        for each in own
    ]
    return Check(workflows=workflows, problems=list(dict.fromkeys(problems)))


@router.post("/drafts/preview")
def preview_draft(site: Here, _: Designer, body: PreviewRequest) -> Preview:
    """Run the real rules, with the nodes of `fail` failing, and launch nothing."""
    catalog, label = _catalog(site, body)
    definition, form = catalog.in_file(label, body.workflow)
    if faults := errors(definition.report.problems):
        raise Refused(*faults)
    given = Launch(answers={name: Variable(value) for name, value in body.extra_vars.items()})
    progress = preview.dry_run(Plan(definition.workflow, answers.assumed(given, definition.workflow, form)), body.fail)
    nodes = [
        PreviewNode.model_validate(asdict(node) | asdict(progress.runs[name]) | {"fired": progress.fired(name)})
        for name, node in progress.nodes.items()
    ]
    status, explanation = progress.verdict()
    return Preview(status=status, explanation=explanation, nodes=nodes)


@router.get("/choices")
def list_choices(site: Here, _: Designer, repository: Line | None = None) -> Choices:
    """The playbooks are those of the repository, or else of the project folder."""
    catalog = site.checkouts().catalog(())
    names = catalog.names()
    with _workspace(site, repository) as workspace:
        playbooks = [path for path in workspace.paths() if _is_playbook(workspace, path)]
    return Choices(
        playbooks=playbooks,
        job_templates=names[Kind.PLAYBOOK],
        workflows=names[Kind.WORKFLOW],
        repositories=names[Kind.PULL],
        inventory_sources=names[Kind.INVENTORY_SOURCE],
        inventories=sorted(catalog.configured.inventories),
        credentials=[each.name for each in Keyring(site.store).listed()],
        runners=sorted(catalog.configured.runners),
    )


def write(site: Site, actor: Actor, place: Place, text: str | None, version: str | None, detail: str = "") -> str:
    with _workspace(site, place.repository) as workspace:
        if workspace.locate(place.path).is_relative_to((site.project / CONFIGURATION).resolve()):
            if not actor.is_admin:
                raise Forbidden(f"only an admin may change {CONFIGURATION}")
            files.read_configuration(site.project, (text or "").encode())
        written = workspace.write(place.path, text, version)
    site.record(actor.username, "file.delete" if text is None else "file.edit", _label(site, place), detail)
    return written


def working_copy(site: Site, name: str, *, with_login: bool = True) -> WorkingCopy:
    if (repository := site.configuration().library.repositories.get(name)) is None:
        raise Missing(f'onward.yml names no repository "{name}"')
    return WorkingCopy(
        repository, site.checkouts().mirror(repository) if with_login else Mirror(repository, site.project)
    )


@contextmanager
def _workspace(site: Site, repository: str | None) -> Iterator[Workspace]:
    if not repository:
        yield Workspace(site.project)
        return
    with (copy := working_copy(site, repository)).opened():
        yield Workspace(copy.folder)


def _label(site: Site, place: Place) -> str:
    label = files.label(site.project, site.project / place.path)
    return files.repository_label(place.repository, label) if place.repository else label


def _catalog(site: Site, draft: Draft) -> tuple[Catalog, str]:
    """Read the project as if the draft were saved. A YAML file counts wherever it lies."""
    with _workspace(site, draft.repository) as workspace:
        workspace.locate(draft.path)
    label = _label(site, draft)
    return site.checkouts().catalog((), drafts={label: draft.text.encode()}), label


def _is_playbook(workspace: Workspace, path: str) -> bool:
    with suppress(Refused):
        text = workspace.read(path)[0] if path.endswith((".yml", ".yaml")) else ""
        return bool(re.search("^- ", text, re.MULTILINE) and _PLAY.search(text))
    return False

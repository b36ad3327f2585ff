"""The forms and workflows that a user may launch."""

from typing import Any, Literal

from fastapi import APIRouter
from msgspec.structs import asdict

from onward.server import launching
from onward.server.api import graphs
from onward.server.api.jobs import Launched, launched
from onward.server.shapes import Anybody, Here, Input, Line, Reply, showable
from onward.workflow import model, variables
from onward.workflow.problems import Problem, errors

router = APIRouter(tags=["launch"])


class Template(Reply):
    id: int
    """It follows the name, and survives restarts."""
    kind: Literal["form", "workflow"]
    name: str
    description: str
    file: str
    workflow: str | None
    node_count: int
    error_count: int
    """With any, it cannot be launched."""


class Dependency(Reply):
    name: str
    values: list[Any]


class Question(Reply):
    name: str
    """The key of its answer in `extra_vars`."""
    type: Literal[
        "text", "textarea", "password", "number", "checkbox", "radio", "enum", "datetime", "yaml",
        "integer", "float", "multiplechoice", "multiselect",
    ]  # fmt: skip
    label: str
    help: str
    placeholder: str
    required: bool
    default: Any
    """A password's reads `$encrypted$`, which as an answer means the default."""
    in_survey: bool
    min_length: float | None
    max_length: float | None
    min_value: float | None
    max_value: float | None
    choices: list[Any]
    multiple: bool
    pattern: str | None
    """In Python's syntax, and found anywhere in the answer."""
    pattern_help: str | None
    same_as: str | None
    dependencies: list[Dependency]
    any_dependency: bool
    """One dependency that holds is enough to show it."""


class LaunchSettings(Input):
    inventory: Line | None = None
    limit: Line | None = None
    job_tags: Line | None = None
    skip_tags: Line | None = None
    scm_branch: Line | None = None


class LaunchRequest(LaunchSettings):
    extra_vars: dict[str, Any] = {}
    """The answers, by question name."""


class TemplateDetail(Template):
    questions: list[Question]
    asks: list[Literal["extra_vars", "inventory", "limit", "job_tags", "skip_tags", "scm_branch"]]
    """What a launch may give besides the answers."""
    defaults: LaunchSettings
    inventories: list[str]
    nodes: list[graphs.Node]
    problems: list[Problem]


@router.get("/templates")
def list_templates(site: Here, actor: Anybody) -> list[Template]:
    return [_summary(each, each.problems()) for each in launching.visible(site, actor)]


@router.get("/templates/{id}")
def get_template(site: Here, actor: Anybody, id: int) -> TemplateDetail:
    template = launching.one(site, actor, id)
    workflow = template.definition.workflow if template.definition else model.Workflow("", ())
    more = {
        "questions": list(map(_question, template.questions())),
        "asks": workflow.asks,
        "defaults": LaunchSettings.model_validate(workflow.settings, from_attributes=True),
        "inventories": sorted(template.catalog.configured.inventories) if "inventory" in workflow.asks else [],
        "nodes": graphs.nodes_of(workflow),
        "problems": (problems := template.problems()),
    }
    return TemplateDetail.model_validate(dict(_summary(template, problems)) | more)


@router.post("/templates/{id}/launch", status_code=201)
def launch(site: Here, actor: Anybody, id: int, body: LaunchRequest) -> Launched:
    """A refusal lists every failure, and names each answer or setting under `fields`."""
    given: dict[str, Any] = {name: getattr(body, name) or None for name in LaunchSettings.model_fields}
    return launched(site, actor, *launching.start(site, actor, id, body.extra_vars, model.Settings(**given)))


def _summary(template: launching.Template, problems: list[Problem]) -> Template:
    workflow = template.definition.workflow if template.definition else None
    return Template(
        id=template.id,
        kind=template.kind,
        name=template.about.name,
        description=template.about.description,
        file=template.about.file,
        workflow=workflow.name if workflow else None,
        node_count=len(workflow.nodes) if workflow else 0,
        error_count=len(errors(problems)),
    )


def _question(question: model.Question) -> Question:
    is_hidden = question.type == "password" and question.default is not None
    shown = {
        "default": variables.MASK if is_hidden else showable(question.default),
        "choices": showable(list(question.choices)),
        "dependencies": [
            Dependency(name=name, values=showable(list(values))) for name, values in question.dependencies
        ],
    }
    return Question.model_validate(asdict(question) | shown)
